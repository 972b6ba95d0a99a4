"""A file in the middle of a merge: what is read from it, and what a sync does."""

import pytest

from keepd_daemon.text.dates import today
from keepd_protocol.context import DecisionRecord, Note
from tests.support.chat import Chat
from tests.support.sandbox import wait_for

CONFLICT = "<<<<<<< HEAD\n- Otters win\n=======\n- Badgers win\n>>>>>>> topic\n"
FILES = {
    "active-context.md": "## Blockers\n- Undisputed\n",
    "progress.md": "## Backlog\n- Undisputed\n",
    "patterns.md": "## Code Conventions\n- Undisputed\n",
    "project/gotchas.md": "## [2026-01-01] Animals\nUndisputed\n",
    "decisions/ADR-001-animals.md": "# ADR-001: Animals\n## Decision\nUndisputed\n",
}


@pytest.mark.parametrize("name", FILES)
def test_the_disputed_part_is_left_out_and_named(enabled, client, name):
    enabled.write(enabled.memory / name, (FILES[name] + CONFLICT).replace("\n", "\r\n"))
    named = f"{name}:{FILES[name].count(chr(10)) + 1}: a merge conflict is not resolved"
    briefing = Chat(enabled).start().context
    assert "Undisputed" in briefing and named in briefing
    assert not any(text in briefing for text in ("Otters", "Badgers", "<<<<", "===="))
    assert enabled.keepd("status").stdout.count(named) == 1 and named in enabled.keepd("handoff").stdout
    assert client.search("Undisputed") and not client.search("Otters") and not client.search("Badgers")


@pytest.mark.parametrize("name", FILES)
def test_a_lookup_names_the_conflict_until_it_is_resolved(enabled, client, name):
    path = enabled.write(enabled.memory / name, FILES[name] + CONFLICT)
    named = f"{name}:{FILES[name].count(chr(10)) + 1}: a merge conflict is not resolved"
    for command in (["search", "Otters"], ["grep", "Otters"], ["export"]):
        done = enabled.keepd(*command, status=None)
        assert done.stderr.count(named) == 1 and "win" not in done.stdout, command
    path.write_text(f"{FILES[name]}- Otters win\n")
    wait_for(lambda: client.search("Otters"))
    assert named not in enabled.keepd("search", "Otters").stderr and client.export()


def test_an_approved_memory_in_conflict_is_named_too(enabled):
    shelf = f"{enabled.json('paths')['store']}/public/memory"
    enabled.write(f"{shelf}/MEMORY.md", "- [Pets](pets.md) — pets\n")
    enabled.write(f"{shelf}/pets.md", f"---\nname: Pets\ndescription: pets\ntype: user\n---\n{CONFLICT}")
    for text in (enabled.keepd("brief").stdout, enabled.keepd("status").stdout):
        assert "pets.md:6: a merge conflict" in text and "Otters" not in text


def test_a_sync_leaves_such_files_alone_saves_its_work_and_lifts_the_block(chat, enabled, client):
    client.sync(chat.id, focus="Stale focus", next_steps=["Stale step"])
    active = enabled.memory / "active-context.md"
    merged = active.read_text()
    summary = next(enabled.memory.glob(f"sessions/{today()}-sync-*"))
    paths = [*(enabled.memory / name for name in [*FILES, "decisions/INDEX.md"]), summary]
    for path in paths:
        enabled.write(path, (path.read_text() if path.exists() else "") + CONFLICT)
    before = [path.read_bytes() for path in paths]
    assert chat.fill(96).prompt().blocked
    lists = {field: [f"New {field}"] for field in ("next_steps", "blockers", "decisions", "done", "backlog")}
    notes, adrs = [Note("patterns", "New note")], [DecisionRecord("New record", "Do it", supersedes=1)]
    synced = client.sync(chat.id, summary="New summary", focus="New focus", notes=notes, adrs=adrs, **lists)
    assert synced.saved and synced.released == [chat.id] and not chat.prompt().blocked
    assert "active-context.md" in synced.warnings[0] and "merge conflict" in synced.warnings[0]
    assert [path.read_bytes() for path in paths] == before
    briefing = chat.compact().context
    assert all(f"New {part}" in briefing for part in (*lists, "summary", "focus", "note", "record"))
    assert "Stale" not in briefing

    active.write_text(merged)
    assert "New focus" in client.brief(chat.id).text
    client.sync(chat.id, focus="Latest focus", resolved=["New blockers"])
    briefing = client.brief(chat.id).text
    assert "Latest focus" in briefing and "New next_steps" in briefing
    assert "New focus" not in briefing and "New blockers" not in briefing


def test_a_sync_about_conflict_markers_makes_no_conflict(enabled, client):
    client.sync(focus=CONFLICT, summary=CONFLICT, adrs=[DecisionRecord("Markers", CONFLICT)])
    assert not client.status().problems and "Badgers win" in client.brief().text
