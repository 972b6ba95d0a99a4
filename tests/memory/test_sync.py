"""What a sync writes, and what it leaves as people wrote it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd import KeepdError
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.memory.working.document import Document
from keepd_daemon.memory.working.focus import set_focus
from keepd_daemon.text.dates import today
from keepd_daemon.text.privacy import public_file
from keepd_protocol.context import DecisionRecord, Note

ACTIVE = "project/.ai/memory/active-context.md"
BY_HAND = """\
# Active Context
A line under the title.

## current focus
Importing readings.

## Recent Decisions
* Chose SQLite
<!-- @category: decision -->
<private>
## Blockers
- The discount is 14 percent
</private>

## Our own section
```
## Open Questions
```

---
*Session: 2020-01-01*
"""
EVERYTHING = {
    "summary": "Cached the tables.\n\nIt took two tries.",
    "focus": "Expiry",
    "next_steps": ["Test it"],
    "decisions": ["Chose SQLite", "Cache for a week"],
    "questions": ["Which timezone?"],
    "blockers": ["No kiosk"],
    "done": ["Cache"],
    "in_progress": ["Expiry"],
    "backlog": ["Metrics"],
    "notes": [
        Note("patterns", "Times are UTC", "code", "convention"),
        Note("glossary", "Slack: still | water"),
    ],
    "adrs": [DecisionRecord("Use a disk cache", "Keep tables on disk.", tags=["cache"])],
}


def markdown(sandbox):
    return {path: data for path, data in sandbox.files(sandbox.memory).items() if path.suffix == ".md"}


def is_subsequence(lines, within):
    remaining = iter(within)
    return all(line in remaining for line in lines)


def test_a_sync_reaches_every_working_file_and_repeating_it_changes_nothing(sandbox, client):
    assert len(client.sync("c1", **EVERYTHING).written) == 7
    first = markdown(sandbox)
    assert client.sync("c1", **EVERYTHING).written == [] and markdown(sandbox) == first
    assert (
        "## Code Conventions\n- Times are UTC\n<!-- @category: convention -->\n"
        in (sandbox.memory / "patterns.md").read_text()
    )
    assert "|---|---|\n| Slack | still \\| water |\n" in (sandbox.memory / "glossary.md").read_text()
    assert int((sandbox.memory / ".last-sync").read_text()) == client.status().last_sync
    briefing = client.brief().text
    for text in (
        "It took two tries.",
        "Test it",
        "Which timezone?",
        "No kiosk",
        "[ ] Metrics",
        "Keep tables on disk.",
        "Slack",
    ):
        assert text in briefing


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_what_people_wrote_is_preserved(sandbox, client, encoding, newline):
    path = sandbox.write(ACTIVE, BY_HAND.replace("\n", newline).encode(encoding))
    client.sync("c1", **EVERYTHING)
    client.sync("c1", focus="Another", resolved=["The discount is 14 percent"])
    lines = path.read_bytes().decode(encoding).split(newline)
    assert is_subsequence(BY_HAND.replace("2020-01-01", today()).split("\n"), lines)
    assert sum("Chose SQLite" in line for line in lines) == 1 and not any("\n" in line for line in lines)
    briefing = client.brief().text
    assert all(
        text in briefing
        for text in ("No kiosk", "Which timezone?", "Cache for a week", "Importing readings.")
    )
    assert "discount" not in briefing


def test_a_sync_replaces_only_its_own_focus_and_next_steps(sandbox, client):
    for name in ("ana", "ben"):
        client.sync(name, focus=f"First by {name}", next_steps=[f"Step by {name}"])
    path = sandbox.home / ACTIVE
    path.write_text(
        path.read_text().replace("First by ana\n", "First by ana\nAdded by hand <private>x</private>\n")
    )
    client.sync("ana", focus="Second by ana", next_steps=[])
    text = path.read_text()
    assert "First by ana" not in text and "Step by ana" not in text
    assert all(
        kept in text
        for kept in ("Second by ana", "First by ben", "Step by ben", "Added by hand <private>x</private>")
    )


def test_work_moves_through_the_progress_file_and_questions_get_resolved(sandbox, client):
    client.sync(backlog=["Cache", "Metrics"], questions=["Which timezone?"])
    client.sync(in_progress=["cache"])
    client.sync(done=["Cache."], resolved=["which timezone?"])
    assert (
        "## In Progress\n\n## Completed (Recent)\n- [x] Cache.\n\n## Backlog\n- [ ] Metrics\n\n"
        in (sandbox.memory / "progress.md").read_text()
    )
    assert "timezone" not in (sandbox.home / ACTIVE).read_text()


def test_adrs_are_numbered_superseded_and_indexed(sandbox, client):
    old = "# ADR-007: Keep it in memory\n\n**Status:** Accepted | **Date:** 2026-01-05 | **Tags:** a, b\n"
    old += "\n## Decision\nRAM only.\n"
    sandbox.write(sandbox.memory / "decisions/ADR-007-memory.md", old)
    sandbox.write(
        sandbox.memory / "decisions/ADR-003-secret.md", "---\nprivate: true\n---\n# ADR-003: Hush\n"
    )
    index = sandbox.write(sandbox.memory / "decisions/INDEX.md", "# Decisions\n\nRead these first.\n")
    client.sync(adrs=[DecisionRecord("Use a disk | cache", "On disk.", supersedes=7)])
    client.sync()
    assert index.read_text().split("\n") == [
        *("# Decisions", "", "Read these first.", ""),
        *("| # | Title | Status | Date | Tags | Superseded By |", "|---|---|---|---|---|---|"),
        "| 007 | Keep it in memory | Superseded | 2026-01-05 | a, b | ADR-008 |",
        f"| 008 | Use a disk \\| cache | Accepted | {today()} | — | — |",
        "",
    ]
    first, second = client.list("adrs")
    assert first.superseded_by == second.id and second.path.endswith("ADR-008-use-a-disk-cache.md")
    assert "RAM only" not in client.brief().text


@pytest.mark.parametrize("broken", [b"\xff\xfe\xfd", b"## Current Focus\n<private>\n", b"---\nkey: value\n"])
def test_a_broken_file_is_left_and_the_rest_is_saved(sandbox, client, broken):
    path = sandbox.write(ACTIVE, broken)
    synced = client.sync(summary="Still saved", focus="Expiry", done=["Cache"])
    assert not synced.saved and str(path) in synced.warnings[0] and path.read_bytes() == broken
    assert all(text in client.brief().text for text in ("Still saved", "[x] Cache", "active-context.md"))


def test_bad_updates_are_refused_whole(sandbox, client):
    for update in ({"summary": "<private>open"}, {"notes": [Note("../x", "Text")]}, {"done": ["x"] * 201}):
        with pytest.raises(KeepdError):
            client.sync(focus="Fine", **update)
    assert (
        "sumary" in sandbox.keepd("sync", "--from", "-", stdin=json.dumps({"sumary": "x"}), status=1).stderr
    )
    assert not sandbox.memory.exists()


def test_credentials_in_a_sync_are_masked_and_do_not_stall_it(sandbox, client):
    assert client.sync(
        summary="Set API_TOKEN=a1b2c3d4e5f6 <private>PASSWORD=x9y8z7w6</private> and ran it"
    ).saved
    assert not any(b"a1b2c3d4" in data or b"x9y8z7" in data for data in sandbox.files().values())
    assert "and ran it" in client.brief().text


LINES = [
    "## Current Focus",
    "## Blockers",
    "- item",
    "text",
    "",
    "```",
    "<private>",
    "</private>",
    "a <private>b",
    "c</private> d",
]
LINES += ["---", "*Session: 2020-01-01*", "<!-- keepd: end -->", "</private>## Blockers"]


@given(st.lists(st.sampled_from(LINES), max_size=12), st.lists(st.sampled_from(LINES), max_size=3))
def test_edits_keep_every_line_are_visible_and_repeatable(existing, written):
    text = "x " + "\n".join(line for line in written if "private>" not in line)

    def edit(content):
        document = Document(StorePath("/", "/file"), content)
        set_focus(document, "me", f"NEW-FOCUS {text}".strip(), None)
        document.add_item("Blockers", f"NEW-ITEM {text}")
        return document.text

    try:
        once = edit("\n".join(existing))
    except KeepdError as error:
        assert error.code in ("unclosed_private", "unreadable")
        return
    assert is_subsequence(existing, once.split("\n"))
    assert "NEW-FOCUS" in public_file(once) and "NEW-ITEM" in public_file(once)
    assert edit(once) == once


def test_a_decision_record_that_repeats_another_still_supersedes(client, enabled):
    def current():
        return [entry.title for entry in client.list("adr") if not entry.superseded_by]

    client.sync(adrs=[DecisionRecord("SQLite", "Use it."), DecisionRecord("DuckDB", "Use it.")])
    client.sync(adrs=[DecisionRecord("DuckDB", "Use it.", supersedes=1)])
    assert current() == ["ADR-002: DuckDB"]
    back = [DecisionRecord("SQLite", "Use it.", supersedes=2)]
    client.sync(adrs=back)
    assert current() == ["ADR-003: SQLite"] and client.sync(adrs=back).written == []
