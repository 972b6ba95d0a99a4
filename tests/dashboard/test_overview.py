from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.conversations.samples import MAX_SAMPLES, record
from keepd_protocol.overview import Browse, ListConversations, ListProjects, TraceEntry
from keepd_protocol.recall import Where
from tests.support.chat import Chat
from tests.support.proposals import offer


def test_history_marks_syncs_and_compactions_and_outlives_the_daemon(enabled, client, chat):
    chat.use(100_000).prompt()
    chat.use(300_000).prompt("Paint the <private>hunter2</private> hull")
    client.sync(chat.id)
    chat.compact()
    chat.use(40_000).tool()
    enabled.keepd("daemon", "stop")
    (live,) = client.call(ListConversations())
    assert [(sample.used, sample.mark) for sample in live.history] == [
        (100_000, ""),
        (300_000, ""),
        (300_000, "sync"),
        (300_000, "compaction"),
        (40_000, ""),
    ]
    assert (live.state, live.branch) == ("working", "main")
    assert "hull" in live.request and "hunter2" not in live.request


@given(st.lists(st.sampled_from(["", "", "", "", "sync", "compaction"]), min_size=1, max_size=300))
def test_history_is_bounded_and_keeps_its_latest_marks(marks):
    history = []
    for used, mark in enumerate(marks):
        record(history, used, mark)
    assert len(history) <= MAX_SAMPLES and history[-1].used == len(marks) - 1
    kept = [(sample.used, sample.mark) for sample in history if sample.mark]
    assert kept == [(used, mark) for used, mark in enumerate(marks) if mark and used >= history[0].used]


def test_conversations_come_most_urgent_first_from_every_project(enabled, client, chat):
    other = enabled.repository("other")
    enabled.keepd("init", cwd=other)
    blocked, idle = Chat(enabled, other), Chat(enabled)
    chat.fill(70).prompt()
    blocked.fill(96).prompt()
    idle.fill(10).stop()
    found = client.call(ListConversations(everywhere=True))
    assert [(live.usage.conversation, live.state) for live in found] == [
        (blocked.id, "blocked"),
        (idle.id, "waiting"),
        (chat.id, "working"),
    ]
    assert len(client.call(ListConversations())) == 2
    offer(client)
    projects = client.call(ListProjects(everywhere=True))
    assert [(known.path, known.pending) for known in projects] == [(str(enabled.project), 1), (str(other), 0)]


def test_browsing_pages_through_the_latest_and_finishes_a_word(enabled, client):
    entries = (f"## [2026-01-{1 + n % 3:02}] Berth {n}\n\nDepth {n}\n\n" for n in range(12))
    enabled.write(enabled.memory / "project/facts.md", "".join(entries))
    client.add("gotcha", "Migrations lock the theme table", "Run them at night.")
    facts = Where(kinds=("fact",))
    paged = [hit.title for at in (0, 5, 10) for hit in client.call(Browse("", 5, at, facts)).hits]
    assert paged == [f"Berth {n}" for n in (11, 8, 5, 2, 10, 7, 4, 1, 9, 6, 3, 0)]
    for typed in ("mi", "Migr", "migrati", "migratio", "migrations", "the", "night mig"):
        assert client.call(Browse(typed)).hits[0].title.startswith("Migrations"), typed
    assert client.call(Browse("zzz")).hits == []


def test_an_entry_is_traced_through_its_versions_and_its_approval(enabled, client):
    first = client.add("fact", "Depth", "4 m")
    second = client.add("fact", "Depth", "5 m", supersedes=first.id)
    client.add("fact", "Depth", "6 m", supersedes=second.id)
    assert [version.body for version in client.call(TraceEntry(second.id)).versions] == ["4 m", "5 m", "6 m"]
    saved = client.approve(offer(client).id)
    (verdict,) = client.call(TraceEntry(saved.entry)).verdicts
    assert (verdict.action, verdict.channel) == ("approve", "api")
