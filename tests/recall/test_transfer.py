import json
import os
import re

import pytest

import keepd
from keepd import KeepdError

NOTE = "---\ntitle: Tides\ndate: 4 March 2026\ntags: [sea, Moon]\ntype: gotcha\n---\n# Tides\n\nThey turn.\n"


def test_claudes_memory_of_this_project_only(client, sandbox):
    assert "has no memory of" in sandbox.keepd("import", "claude", status=1).stderr
    folder = f".claude/projects/{re.sub(r'[^a-zA-Z0-9]', '-', str(sandbox.project))}/memory"
    sandbox.write(f"{folder}/MEMORY.md", "# Memory\n\n- [Tabs](tabs.md) — indentation\n")
    sandbox.write(
        f"{folder}/tabs.md", "---\nname: Tabs\ndescription: How to indent\ntype: feedback\n---\nUse tabs."
    )
    sandbox.write(".claude/projects/-other/memory/x.md", "Another project's.")
    before = sandbox.files(sandbox.home / ".claude")
    assert sandbox.json("import", "claude", "--dry-run")["added"] == 1 and not sandbox.memory.exists()
    assert sandbox.keepd("import", "claude").stdout.startswith(
        "Added 1 entry; 0 already there; 1 left out.\n"
    )
    (entry,) = client.export()
    assert (entry.title, entry.body, entry.trust) == ("Tabs", "How to indent\n\nUse tabs.", "working")
    assert entry.source == f"~/{folder}/tabs.md"
    sandbox.write(
        f"{folder}/MEMORY.md", before[sandbox.home / folder / "MEMORY.md"] + b"- Deploy on Fridays\n"
    )
    assert client.import_("claude").added == 1
    assert client.search("deploy")[0].snippet == "- Deploy on Fridays"


def test_a_note_reads_the_same_however_it_was_saved(client, sandbox):
    above = "# Tides\n" + NOTE.replace("# Tides\n", "")
    forms = [NOTE, "\ufeff" + NOTE.replace("\n", "\r\n"), NOTE.encode("utf-16"), f"\n\n{NOTE}\n\n", above]
    for number, form in enumerate(forms):
        sandbox.write(f"notes/{number}/tides.MD", form)
    result = client.import_(sandbox.home / "notes")
    assert (result.added, result.existing, result.skipped) == (1, 4, [])
    (entry,) = client.export()
    assert (entry.kind, entry.date, entry.body, entry.tags) == (
        "gotcha",
        "2026-03-04",
        "They turn.",
        ("sea", "moon"),
    )


def test_an_ambiguous_date_is_not_guessed(sandbox):
    note = sandbox.write("notes/2026-05-06 tides.md", "---\ndate: 01/02/2026\n---\nThey turn.")
    assert "could be day/month or month/day" in sandbox.keepd("import", note).stderr
    assert sandbox.json("list", "facts")[0]["date"] == "2026-05-06"


def test_twice_adds_nothing_and_an_edit_supersedes(client, sandbox):
    note = sandbox.write("notes/a.md", "First.\n## [2026-01-01] Not an entry\n")
    assert client.import_(note.parent).added == 1
    os.utime(note, (0, 0))
    before = sandbox.files(sandbox.memory)
    assert client.import_(note.parent).existing == 1 and sandbox.files(sandbox.memory) == before
    note.write_text("Second.")
    assert client.import_(note).added == 1
    old, new = client.export()
    assert (old.superseded_by, new.body) == (new.id, "Second.")


def test_a_note_that_was_changed_back_is_current_again_or_is_named(client, sandbox):
    for text in ("First.", "Second.", "First."):
        note = sandbox.write("notes/a.md", text)
        os.utime(note, (10**9, 10**9))
        result = client.import_(note)
    assert "cannot supersede its last import" in result.skipped[0].reason
    os.utime(note)
    assert [client.import_(note).added for _ in range(2)] == [1, 0]
    assert [entry.body for entry in client.export() if not entry.superseded_by] == ["First."]


def test_what_cannot_come_in_is_named(client, sandbox):
    sandbox.write("notes/good.md", "Open <private>wombat</private>")
    sandbox.write("notes/diary.md", "---\nprivate: true\n---\nwombat")
    sandbox.write("notes/key.md", "ghp_" + "a1B2" * 9)
    sandbox.write("notes/latin.md", b"caf\xe9")
    (sandbox.home / "notes/link.md").symlink_to(sandbox.write("outside.md", "wombat"))
    result = client.import_(sandbox.home / "notes")
    assert result.added == 2 and result.warnings[0].startswith("~/notes/key.md: Stored with [masked]")
    assert sorted(skipped.source for skipped in result.skipped) == [
        f"~/notes/{name}.md" for name in ("diary", "latin", "link")
    ]
    assert not re.search("wombat|a1B2", repr([result, sandbox.files(sandbox.memory)]))


def test_a_title_that_is_cut_is_named(client, sandbox):
    sandbox.write("notes/fits.md", f"# {'a' * 500}\nBody")
    sandbox.write("notes/long.md", f"# {'b' * 501}\nBody")
    result = client.import_(sandbox.home / "notes")
    (warning,) = result.warnings
    assert result.added == 2 and warning.startswith("~/notes/long.md: its title is cut at 500 characters")


def test_an_export_reads_back(client, sandbox):
    old = client.add("fact", "Old", "line\u2028\n## [2026-01-01] forged", category="bugfix", tags=["a"])
    client.add("decision", "New", "数据", supersedes=old.id)
    client.add("note", "Scratch", "text", agent="planner")
    sandbox.write(sandbox.memory / "guide.md", "# Guide\nRead me.")
    exported = sandbox.keepd("export").stdout
    assert [json.loads(line)["format"] for line in exported.splitlines()] == [1] * 4
    assert sandbox.json("import", "-", stdin=exported) == {
        "added": 0,
        "existing": 4,
        "skipped": [],
        "warnings": [],
    }
    file = sandbox.write("all.jsonl", exported.replace("\n", "\r\n").encode("utf-16"))
    with keepd.Client(sandbox.repository("other")) as other:
        assert [other.import_(file).added for _ in range(2)] == [4, 0]
        kept = ("id", "kind", "title", "body", "date", "agent", "categories", "tags", "superseded_by")
        here, there = (
            {tuple(getattr(entry, name) for name in kept) for entry in side.export()}
            for side in (client, other)
        )
        assert len(here & there) == 3
        assert [(entry[1], entry[3]) for entry in there - here] == [("fact", "Read me.")]


@pytest.mark.parametrize(
    "line",
    [
        '{"title": "cut',
        "[]",
        '{"title": "t", "body": "b", "date": "soon"}',
        '{"title": "t", "body": "b", "format": 2}',
    ],
)
def test_a_bad_line_imports_nothing(client, sandbox, line):
    with pytest.raises(KeepdError, match=r"in\.jsonl:2 "):
        client.import_(sandbox.write("in.jsonl", '{"title": "fine", "body": "b"}\n' + line))
    assert not sandbox.memory.exists()


@pytest.mark.parametrize("flags", [(), ("--purge",)])
def test_an_import_revives_nothing(client, sandbox, flags):
    note = sandbox.write("notes/a.md", "wombat in a note")
    client.import_(note.parent)
    client.add("fact", "Added", "wombat by hand")
    sandbox.write(sandbox.memory / "guide.md", "# Guide\nwombat in a document")
    backup = sandbox.write("all.jsonl", sandbox.keepd("export").stdout)
    for entry in client.export():
        sandbox.keepd("forget", entry.id, *flags)
    os.utime(note, (0, 0))
    results = [client.import_(source) for source in (backup, note.parent)]
    assert [(result.added, len(result.skipped)) for result in results] == [(0, 3), (0, 1)]
    assert client.search("wombat") == []
