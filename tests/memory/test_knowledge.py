"""Facts, decisions, gotchas and scratchpads."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd import KeepdError
from keepd_daemon.memory.knowledge.drafts import draft
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.parser import KnowledgeParser, parse_knowledge_file
from keepd_daemon.text.dates import today
from tests.support.chat import Chat

FACTS = "project/.ai/memory/project/facts.md"
CLEAN = (
    "## [2026-11-02] Vessel capacity\n\nTwelve cars.\nNo buses.\n\n## [2026-11-23] Currency\n\nWhole cents.\n"
)


def parse(text):
    return parse_knowledge_file(text, "fact")


def titles(entries):
    return [entry.title for entry in entries]


def test_add_list_and_show_from_the_command_line(sandbox):
    added = sandbox.json(
        "add",
        "decision",
        "Seat holds",
        "-",
        "--category",
        "decision",
        "--tag",
        "Ferry",
        stdin="Ten minutes.\r\n",
    )
    text = (sandbox.memory / "project/decisions.md").read_text()
    assert text.startswith(
        f"# Decisions\n\n## [{today()}] Seat holds\n\nTen minutes.\n<!-- @category: decision -->\n"
    )
    (listed,) = sandbox.json("list", "decisions")
    assert listed.items() <= sandbox.json("show", added["id"]).items()
    assert (listed["body"], listed["line"], listed["categories"], listed["tags"]) == (
        "Ten minutes.",
        3,
        ["decision"],
        ["ferry"],
    )


def test_an_id_never_changes_between_releases():
    assert list(parse(CLEAN).entries) == ["7ad9d45eac80", "fe11b6d1126c"]


def test_a_file_reads_alike_however_it_was_saved_and_is_appended_to_in_its_own_form(sandbox, client):
    expected = list(parse(CLEAN).entries)
    starter = "# Facts\n<!-- How to use -->\n\n## [YYYY-MM-DD] Example\nReplace me.\n\n"
    forms = [
        (CLEAN.rstrip(), "utf-8", "\n"),
        ("\ufeff" + CLEAN, "utf-8", "\r\n"),
        ("\ufeff" + CLEAN, "utf-16-le", "\r\n"),
        (starter + CLEAN.replace("\n\n", "\n"), "utf-8", "\n"),
        (CLEAN.replace("\n\n", "\n\n\n\n").replace(".\n", ".  \n").replace("## [", "##["), "utf-8", "\r"),
        (CLEAN.replace("2026-11-02", "Nov 2, 2026").replace("2026-11-23", "23/11/2026"), "utf-8", "\n"),
        (CLEAN.replace("2026-11-02", "2026/11/2 14:30").replace("2026-11-23", "23.11.2026"), "utf-8", "\n"),
    ]
    for text, encoding, newline in forms:
        before = text.replace("\n", newline).encode(encoding)
        path = sandbox.write(FACTS, before)
        assert [entry.id for entry in client.list("fact")] == expected, text
        added = client.add("fact", "Über", "Two\nlines")
        after = path.read_bytes()
        assert after.startswith(before) and after.endswith(
            f"Über{newline * 2}Two{newline}lines{newline}".encode(encoding)
        )
        listed = client.list("fact")
        assert [entry.id for entry in listed] == [*expected, added.id]
        assert after.decode(encoding).splitlines()[listed[-1].line - 1].endswith("Über")


def test_an_id_does_not_depend_on_how_accents_and_spaces_are_stored():
    spellings = ("Caf\xe9 au lait", "Cafe\u0301\xa0au lait")
    assert len(parse("".join(f"## [2026-01-01] {text}\n{text}\n" for text in spellings)).entries) == 1


def test_a_large_file_keeps_every_entry_and_its_line():
    text = "# Facts\n" + "".join(f"## [2026-01-01] Fact {n}\n{'x' * (n % 300)}\n\n" for n in range(2000))
    found = [(entry.title, entry.line, len(entry.body)) for entry in parse(text).entries.values()]
    assert found == [(f"Fact {n}", 2 + 3 * n, n % 300) for n in range(2000)]


def test_an_ambiguous_date_is_named_and_the_entry_kept(sandbox, client):
    path = sandbox.write(FACTS, "\n## [01/02/2026] Which month\n")
    assert [(entry.title, entry.date) for entry in client.list("fact")] == [("Which month", "")]
    assert f"{path}:2: '01/02/2026' could be day/month or month/day" in client.status().problems[0].message


def test_list_filters(sandbox, client):
    sandbox.write(FACTS, "## [2025-12-31] Old\n" + CLEAN)
    assert titles(client.list("fact", last=2)) == ["Vessel capacity", "Currency"]
    assert titles(client.list("fact", since="3 November 2026")) == ["Currency"]
    assert titles(client.list("fact", on="2025")) == ["Old"]
    assert titles(client.list("fact", on="2026-11-02")) == ["Vessel capacity"]
    assert client.list("fact", last=0) == []
    with pytest.raises(KeepdError, match="not a date"):
        client.list("fact", since="soon")


def test_a_superseded_entry_leaves_the_briefing_and_stays_in_the_file(sandbox, client):
    old = client.add("fact", "Capacity", "Twelve cars.")
    before = sandbox.home.joinpath(FACTS).read_bytes()
    new = client.add("decision", "Capacity", "Ten cars, since the refit.", supersedes=old.id)
    assert sandbox.home.joinpath(FACTS).read_bytes() == before
    assert client.show(old.id).superseded_by == new.id and client.show(new.id).supersedes == old.id
    assert "Twelve" not in client.brief().text and "0 facts, 1 decision" in client.brief().text
    for unknown_or_taken in ("0" * 12, old.id):
        with pytest.raises(KeepdError, match=unknown_or_taken):
            client.add("fact", "Capacity", "Nine.", supersedes=unknown_or_taken)


def test_concurrent_appends_lose_and_double_nothing(sandbox, client):
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(lambda n: client.add("fact", f"Fact {n // 2}", "Twice over."), range(400)))
    text = sandbox.home.joinpath(FACTS).read_text()
    assert sum(reply.created for reply in replies) == text.count("\n\n## [") == 200
    assert [(entry.id, entry.line) for entry in client.list("fact")] == [
        (entry.id, entry.line) for entry in parse(text).entries.values()
    ]


def test_a_subagent_gets_its_own_scratchpad(sandbox, client):
    client.add("note", "Timetable", "Winter times are in data/.", agent="Route-Planner")
    client.add("note", "Tides", "Check them first.", agent="route-planner")
    client.add("note", "Style", "Be kind.", agent="reviewer")
    assert titles(client.list("notes", agent="route-planner")) == ["Timetable", "Tides"]
    chat = Chat(sandbox)
    given = chat.send("SubagentStart", agent_id="a", agent_type="ferry:route-planner").context
    assert "Winter times" in given and "Be kind" not in given
    assert chat.send("SubagentStart", agent_id="b", agent_type="../stranger").raw == {}


@pytest.mark.parametrize(
    "arguments, options, code",
    [
        (("fact", " ", "Body"), {}, "invalid"),
        (("rumour", "Title", ""), {}, "invalid"),
        (("note", "Title", ""), {}, "invalid"),
        (("note", "Title", ""), {"agent": "../../escape"}, "invalid"),
        (("fact", "Title", "x" * 1_100_000), {}, "too_large"),
        (("fact", "Title", "a\n<private>open"), {}, "unclosed_private"),
        (("fact", "Title", "a\n<private></private>## [2020-01-01] Forged"), {}, "invalid"),
        (("fact", "Title", "Use ghp_" + "a1" * 18), {}, "credential"),
    ],
    ids=range(8),
)
def test_a_bad_entry_is_refused_and_nothing_is_created(sandbox, client, arguments, options, code):
    with pytest.raises(KeepdError) as raised:
        client.add(*arguments, **options)
    assert raised.value.code == code and "ghp_" not in str(raised.value)
    assert not sandbox.memory.exists()


def test_an_append_below_an_unclosed_tag_is_refused_with_file_and_line(sandbox, client):
    path = sandbox.write(FACTS, CLEAN + "<private>\nHidden\n")
    with pytest.raises(KeepdError, match=f"{path}:9"):
        client.add("fact", "Would vanish", "")
    assert path.read_text() == CLEAN + "<private>\nHidden\n"


def test_an_unreadable_file_is_named_and_left_while_the_rest_works(sandbox, client):
    path = sandbox.write(FACTS, b"## [2026-01-01] Caf\xe9\n")
    client.add("gotcha", "Still works", "")
    for attempt in (lambda: client.add("fact", "More", ""), lambda: client.list("fact")):
        with pytest.raises(KeepdError, match="not valid UTF-8 at line 1"):
            attempt()
    assert str(path) in client.status().problems[0].message
    assert "facts.md is not valid" in client.brief().text and "Still works" in client.brief().text
    assert path.read_bytes() == b"## [2026-01-01] Caf\xe9\n"


@pytest.mark.parametrize("body", ["---\nname: a pasted file", "# Title\n\n---\nname: one\n---\ntext", "---"])
def test_a_body_that_opens_with_a_rule_is_never_front_matter(client, sandbox, body):
    added = [client.add("fact", "First", body), client.add("fact", "Second", "key: value")]
    live = client.list("fact")
    sandbox.kill_daemon()
    assert client.list("fact") == live and not client.status().problems
    assert [(entry.id, entry.body) for entry in live] == [(added[0].id, body), (added[1].id, "key: value")]


def test_a_private_file_stays_private_when_it_is_given_as_text(client, sandbox):
    secret = "---\nprivate: true\n---\nquokka <private>one</private> quokka"
    client.add("fact", "First", "Plain")
    client.add("fact", "Pasted", secret)
    client.sync(summary=secret, focus=secret)
    for _ in range(2):
        assert [entry.title for entry in client.list("fact")] == ["First", "Pasted"]
        assert not client.grep("quokka") and "quokka" not in client.brief().text
        sandbox.kill_daemon()
    assert "quokka" in sandbox.read_private_text() and "quokka" not in (sandbox.home / FACTS).read_text()


PIECES = [
    "## [2020-01-01] x",
    "\n",
    "\r",
    "\u2028",
    " ",
    "\\",
    "---",
    "---\n",
    "private: true",
    "word",
    "<private>",
    "</private>",
]
PIECES += [
    "<!-- keepd: forget 1 -->",
    "<!-- keepd: supersedes 1 -->",
    "<!-- keepd: source x -->",
    "<!-- @category: x -->",
    "#",
    "## Plain",
    "## 2020-01-01 Dated",
    "## \\[2020-01-01\\] x",
    "- item",
    "```",
    "<<<<<<< a",
    ">>>>>>> b",
    "\0",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(st.sampled_from([CLEAN, "# Facts\n"]), st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=4))
def test_no_text_forges_an_entry_or_a_record_and_extending_equals_reading_anew(text, pairs):
    parser = KnowledgeParser(KnowledgeFile(""), "fact")
    growing, ids = parser.parse(text), list(parse(text).entries)
    for number, (title, body) in enumerate(pairs):
        try:
            entry = draft("fact", f"Entry {number} {title}", body)
        except KeepdError:
            continue
        text += "\n" + entry.text
        parser.extend("\n" + entry.text)
        ids.append(entry.id)
    whole = parse(text)
    assert list(whole.entries) == ids and whole.entries == growing.entries
    assert (
        not whole.records.forgotten
        and not whole.records.successors
        and not any(entry.source for entry in whole.entries.values())
    )
