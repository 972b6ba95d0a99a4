"""Memory that keepd did not write: read in place, read live, and imported."""

import os
import random
import re

import pytest

import keepd
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.memory.notes.reading import read_note_text

NOTE = "---\nname: Ferry tabs\ndescription: How the pelican indents\ntype: feedback\n---\nUse tabs.\n"
INDEX = "# Memory\n\n- [Ferry tabs](tabs.md) - indentation\n"
RECORDS = {
    "README.md": "# Decisions\n\nWe keep records here.\n\n- [Queue](0001-queue.md)\n",
    "adr-template.md": "# {short title}\n\n## Decision Outcome\n\nChosen option: {option}\n",
    "0001-queue.md": "# 1. Queue in Redis\n\nDate: 2024-02-03\n\n## Status\n\n"
    "Superceded by [2. Queue](0002-queue.md)\n\n## Context\n\nJobs.\n\n"
    "## Decision\n\nRedis holds the queue.\n",
    "0002-queue.md": "# 2. Queue in Postgres\n\nDate: 4 March 2025\n\n## Status\n\nAccepted\n\n"
    "Supersedes [1. Queue](0001-queue.md)\n\n## Context\n\nJobs.\n\n"
    "## Decision\n\nPostgres holds the queue.\n",
    "0003-mongo.md": "---\nstatus: rejected\ndate: 2025-04-01\n---\n"
    "# Use Mongo\n\n## Decision Outcome\n\nMongo.\n",
    "0004-kafka.md": "# Use Kafka\n\n* Status: on hold\n* Date: 2025-05-01\n\n"
    "## Decision Outcome\n\nKafka.\n",
}
LOG = """\
# Decision Log

This file records architectural and implementation decisions using a list format.
2025-01-01 09:00:00 - Log of updates made.

*

## Decision

* [2025-01-02 10:00:00] - Tickets are signed

## Rationale

* [2025-01-02 10:00:00] - Kiosks work offline

[2025-02-03 11:00:00] - Fares are whole cents
Floats drifted.

### [2025-03-04] Timetables load nightly

#### Rationale
They change daily.

## Drop the pager
**Date:** 5 April 2025
**Status:** Rejected
"""
BANK = {
    "activeContext.md": "# Active Context\n\nThis file tracks the project's current status.\n\n"
    "## Current Work Focus\n\n* Refund flow\n\n## Next Steps\n\n* Wire the kiosk\n",
    "progress.md": "# Progress\n\n## What Works\n\n- Booking\n\n## What's Left to Build\n\n- Season passes\n",
    "systemPatterns.md": "# System Patterns\n\n## Coding Patterns\n\n- Handlers are pure\n",
    "decisionLog.md": LOG,
}
LONG = "# Harbour\n\nAn overview.\n\n" + "".join(
    f"## {title}\n\n{f'The {word} matters. ' * 80}\n\n"
    for title, word in (("Berths", "bollard"), ("Fuel", "diesel"), ("Crew", "roster"))
)


def write_all(sandbox, folder, files):
    for name, text in files.items():
        sandbox.write(folder / name, text)
    return folder


def current(client):
    return [entry for entry in client.export() if not entry.superseded_by]


def parts_of(name, text):
    return read_note_text(StorePath("/nowhere", f"/nowhere/{name}"), text).parts


def as_imported_before(sandbox, title, body, source, date="2025-01-01"):
    """As 0.2.0 wrote a whole file."""
    path = sandbox.memory / "project/facts.md"
    before = path.read_text() if path.exists() else "# Facts\n"
    sandbox.write(path, f"{before}\n## [{date}] {title}\n\n{body}\n<!-- keepd: source {source} -->\n")


def test_claudes_notes_are_read_in_place_and_found_once(sandbox, client):
    folder = write_all(sandbox, sandbox.project / ".claude/memory", {"MEMORY.md": INDEX, "tabs.md": NOTE})
    copy = "How the pelican indents\n\nUse tabs.\n<!-- keepd: source ~/elsewhere/tabs.md -->"
    sandbox.write(folder / "project/facts.md", f"## [2025-01-01] Ferry tabs\n\n{copy}\n")
    assert client.brief().text.count("Ferry tabs: How the pelican indents") == 1
    (hit,) = client.search("pelican ferry")
    assert (hit.kind, hit.path) == ("fact", str(folder / "tabs.md"))
    assert [entry.id for entry in client.list("facts")] == [hit.id] and client.status().counts["fact"] == 1
    assert client.import_(sandbox.write("notes/tabs.md", NOTE)).added == 0

    client.forget(hit.id)
    assert client.search("pelican") == [] and "pelican" not in client.brief().text
    assert (folder / "tabs.md").read_text() == NOTE and [gone.id for gone in client.forgotten()] == [hit.id]
    client.restore(hit.id)
    client.forget(hit.id, purge=True)
    assert not (folder / "tabs.md").exists()


def test_ids_from_when_such_files_were_documents_still_show(sandbox, client):
    from keepd_daemon.text.entry import content_id

    files = {"MEMORY.md": INDEX, "tabs.md": f"{NOTE}\n## Why\n\nHabit.\n"}
    write_all(sandbox, sandbox.project / ".claude/memory", files)
    first, second = (content_id("project", "document", "tabs.md", title, "1") for title in ("", "Why"))
    assert client.show(first).id == client.show(second).id == first
    assert "tabs.md" in client.show(content_id("project", "document", "MEMORY.md", "Memory", "1")).body


def test_other_files_in_a_memory_are_read_as_what_they_are(enabled, client):
    text = "# Decisions\n\n## 2025-03-04 Night boats\n\nNone in winter.\n\n## Cash\n\nNot on board.\n"
    write_all(enabled, enabled.memory, {"decisions.md": text, "guide.md": "# Guide\nRead me."})
    night, cash = client.list("decisions")
    assert (night.title, night.date, cash.body) == ("Night boats", "2025-03-04", "Not on board.")
    briefing = client.brief().text
    assert "2 decisions" in briefing and "None in winter" in briefing and "guide.md" in briefing
    client.forget(night.id, purge=True)
    assert (enabled.memory / "decisions.md").read_text() == "# Decisions\n\n## Cash\n\nNot on board.\n"


@pytest.mark.parametrize("way", ["live", "import", "both", "memory"])
def test_only_accepted_records_are_briefed(enabled, client, way):
    folder = enabled.memory / "adr" if way == "memory" else enabled.project / "docs/adr"
    write_all(enabled, folder, RECORDS)
    if way in ("import", "both"):
        result = client.import_(folder)
        assert (result.added, result.files.left_out, client.import_(folder).added) == (4, 2, 0)
    if way in ("live", "both"):
        client.set_config("memory_folders", "docs/adr")
    assert [(entry.title, entry.date) for entry in client.list("decisions")] == [
        ("1. Queue in Redis (superseded)", "2024-02-03"),
        ("2. Queue in Postgres", "2025-03-04"),
        ("Use Mongo (rejected)", "2025-04-01"),
        ("Use Kafka (on hold)", "2025-05-01"),
    ]
    briefing = client.brief().text
    assert briefing.count("Postgres holds the queue") == 1
    assert not re.search("Redis holds|Mongo|Kafka|short title|We keep records", briefing)
    assert [hit.title for hit in client.search("mongo")] == ["Use Mongo (rejected)"]
    if way != "memory":
        old, new = client.list("decisions")[:2]
        assert old.superseded_by == new.id


@pytest.mark.parametrize(
    ("head", "ending"),
    [
        ("**Status:** Accepted | **Date:** 2025-01-02", ""),
        ("STATUS: ✅ Approved", ""),
        ("## Status\n\nAccepted (the cache was rejected)", ""),
        ("## Status\n\nAccepted\n\nAmended by ADR-9", ""),
        ("## Status\n\nAccepted\n\nSuperseded by ADR-9", " (superseded)"),
        ("Status\n------\n\n~~Accepted~~ Deprecated", " (deprecated)"),
        ("## Status: Proposed", " (proposed)"),
        ("- **Status**: Not accepted", " (not accepted)"),
        ("| Status | Rejected |\n|---|---|", " (rejected)"),
        ("| Date | Status |\n|---|---|\n| 2025-01-02 | Draft |", " (draft)"),
    ],
)
def test_a_status_however_it_is_written(head, ending):
    (part,) = parts_of("0007-boats.md", f"# Boats\n\n{head}\n\n## Context\n\nSea.\n\n## Decision\n\nSail.\n")
    assert (part.kind, part.title, "not-in-force" in part.tags) == (
        "decision",
        f"Boats{ending}",
        bool(ending),
    )


def test_a_record_of_another_form_among_keepds_own(enabled, client):
    for name, other in (("ADR-002-queue.md", "0002-queue.md"), ("ADR-004-kafka.md", "0004-kafka.md")):
        enabled.write(enabled.memory / "decisions" / name, RECORDS[other])
    assert [entry.date for entry in client.list("adrs")] == ["2025-03-04", "2025-05-01"]
    assert "Postgres holds" in client.brief().text and "Kafka" not in client.brief().text


def test_a_live_folder_is_followed_and_never_written(enabled, client):
    folder = write_all(
        enabled, enabled.project / "docs/notes", {"CLAUDE.md": "Wombats.", "a.md": "In Dublin."}
    )
    client.set_config("memory_folders", '["docs/notes", "docs", "nowhere"]')
    (hit,) = client.search("dublin")
    assert "nowhere, in memory_folders" in repr(client.status().problems)
    enabled.write(folder / "a.md", "In Oslo.")
    before = enabled.files(folder)
    assert "In Oslo" in client.brief().text and not re.search("Dublin|Wombats", client.brief().text)
    with pytest.raises(keepd.KeepdError, match="never written"):
        client.forget(hit.id, purge=True)
    with pytest.raises(keepd.KeepdError, match="never written"):
        client.edit(hit.id, body="In Bergen.")
    assert "a.md" in repr(client.forget(client.add("fact", "Where", "In Oslo.").id, purge=True).unreachable)
    client.forget(hit.id)
    assert "Oslo" not in client.brief().text and enabled.files(folder) == before


@pytest.mark.parametrize("folder", ["~/diary", "../diary", "link"])
def test_a_clone_cannot_name_a_folder_outside_itself(enabled, client, folder):
    (enabled.project / "link").symlink_to(enabled.write("diary/a.md", "wombat").parent)
    enabled.write(enabled.memory / ".memory-config.md", f'---\nmemory_folders: ["{folder}"]\n---\n')
    enabled.commit()
    assert client.search("wombat") == [] and "memory_folders" in repr(client.status().problems)
    client.trust()
    assert ("wombat" in client.brief().text) == (folder != "link")


@pytest.mark.parametrize("way", ["live", "import"])
def test_a_memory_bank(enabled, client, way):
    folder = write_all(enabled, enabled.project / "memory-bank", BANK)
    if way == "live":
        client.set_config("memory_folders", "memory-bank")
    else:
        assert [client.import_(folder).added for _ in range(2)] == [9, 0]
        assert re.search(r"## Backlog\n.*\n- Season passes", (enabled.memory / "progress.md").read_text())
    assert [(entry.date, entry.title) for entry in client.list("decisions")] == [
        ("2025-01-02", "Tickets are signed"),
        ("2025-02-03", "Fares are whole cents"),
        ("2025-03-04", "Timetables load nightly"),
        ("2025-04-05", "Drop the pager (rejected)"),
    ]
    assert client.search("kiosks offline")[0].title == "Tickets are signed"
    briefing = client.brief().text
    assert not re.search("This file|pager|imported ", briefing)
    assert (
        briefing.index("Refund flow") < briefing.index("Season passes") < briefing.index("Handlers are pure")
    )
    enabled.write(folder / "activeContext.md", BANK["activeContext.md"].replace("Refund flow", "Gift cards"))
    assert client.import_(folder).added == (way == "import")
    assert "Gift cards" in client.brief().text and "Refund flow" not in client.brief().text


def test_a_working_file_in_conflict_costs_a_bank_only_its_own_part(enabled, client):
    disputed = "<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> other\n"
    progress = enabled.write(enabled.memory / "progress.md", disputed)
    result = client.import_(write_all(enabled, enabled.project / "memory-bank", BANK))
    assert (result.added, progress.read_text()) == (7, disputed)
    assert ["conflict" in skipped.reason for skipped in result.skipped] == [True, True]


def test_a_long_note_is_an_entry_a_section(sandbox, client):
    note = sandbox.write("notes/h.md", LONG)
    client.import_(note)
    titles = ["Harbour", "Harbour: Berths", "Harbour: Fuel", "Harbour: Crew"]
    assert [entry.title for entry in client.export()] == titles
    sandbox.write(note, LONG.replace("## Fuel", "## Bunkering").replace("roster", "rota"))
    assert client.import_(note).added == 2 and len(current(client)) == 4


@pytest.mark.parametrize("seed", range(20))
def test_cutting_a_note_loses_no_word(seed):
    chance = random.Random(seed)
    starts = ["", "", "- ", "## ", "### ", "# ", "```\n", "\n", "\n---\n"]
    lines = [f"{chance.choice(starts)}w{n}x\nb{n}x " + "and " * chance.randrange(99) for n in range(120)]
    parts = parts_of("n.md", "Start\n" + "\n".join(lines))
    kept = "".join(part.title + part.body for part in parts)
    assert [n for n in range(120) if f"w{n}x" not in kept or f"b{n}x" not in kept] == []
    assert len({part.key for part in parts}) == len(parts)


def test_an_import_after_an_upgrade_doubles_nothing(enabled, client):
    files = {"h.md": LONG, "tabs.md": NOTE, "0003-mongo.md": RECORDS["0003-mongo.md"]}
    folder = write_all(
        enabled, enabled.home / "notes", files | {"activeContext.md": BANK["activeContext.md"]}
    )
    as_imported_before(enabled, "Harbour", LONG.partition("\n\n")[2].strip(), "~/notes/h.md")
    as_imported_before(enabled, "Ferry tabs", "How the pelican indents\n\nUse tabs.", "~/notes/tabs.md")
    as_imported_before(enabled, "Use Mongo", "## Decision Outcome\n\nMongo.", "~/notes/0003-mongo.md")
    as_imported_before(enabled, "Active Context", "Refund flow", "~/notes/activeContext.md")
    as_imported_before(enabled, "template", "A wombat", "~/notes/template.md")
    enabled.write(folder / "template.md", "A wombat")
    old = client.export()
    assert len(client.import_(folder).warnings) == 2 and "wombat" not in client.brief().text
    assert [bool(client.show(entry.id).superseded_by) for entry in old] == [True, False, True, True, True]
    for word in ("diesel", "pelican", "Mongo.", "Refund"):
        assert sum(word in entry.body for entry in current(client)) == 1
    assert client.import_(folder).added == 0


@pytest.mark.parametrize("purge", [False, True])
def test_a_note_forgotten_whole_does_not_return_in_sections(enabled, client, purge):
    as_imported_before(enabled, "Harbour", LONG.partition("\n\n")[2].strip(), "~/notes/h.md")
    client.forget(client.export()[0].id, purge=purge)
    assert client.import_(enabled.write("notes/h.md", LONG)).added == 0


def test_every_file_of_a_vault_is_accounted_for(sandbox, client):
    files = {
        "Ada.md": "---\naliases: [The Countess]\nrole: navigator\n---\n",
        "plan.md": "Sail at dawn. %% wombat %% `a %% b %% c`\n%%\nwombat\n%%\n",
        "intro.md": "---\nAn introduction to knots.\n---\nThe bowline.\n",
        "tags.md": "Write <private> to hide.\nwombat\n",
        "Templates/day.md": "wombat",
        "Forms/meeting.md": "wombat",
        "daily.md": "# {{title}}\nwombat",
        "map.excalidraw.md": "wombat",
        "empty.md": "",
        "photo.png": "wombat",
        ".obsidian/templates.json": '{"folder": "Forms"}',
    }
    vault = write_all(sandbox, sandbox.home / "vault", files)
    (vault / "linked").symlink_to(sandbox.write("other/a.md", "wombat").parent)
    result = client.import_(vault)
    assert (result.files.added, result.files.unchanged, result.files.left_out) == (4, 0, 8)
    assert len(result.skipped) == 8 and "wombat" not in repr(client.export())
    assert any("tags.md: <private> on line 1" in warning for warning in result.warnings)
    found = [client.search(word)[0].title for word in ("countess", "navigator", "introduction")]
    assert found == ["Ada", "Ada", "intro"] and "`a %% b %% c`" in client.search("dawn")[0].snippet
    assert "Files: 0 added, 4 unchanged, 8 left out." in sandbox.keepd("import", vault).stdout


def test_a_link_in_a_heading_costs_no_section(sandbox, client):
    text = "# Decisions\n\nWhy we keep these.\n\n## Cash\n\nNo.\n\n"
    text += "## [RFC 7](rfc7.md)\n\nYes.\n\n## Dogs\n\nAft.\n"
    client.import_(sandbox.write("notes/decisions.md", text))
    assert [entry.title for entry in client.list("decisions")] == ["Cash", "RFC 7 (rfc7.md)", "Dogs"]
    assert [entry.body for entry in client.list("facts")] == ["Why we keep these."]


@pytest.mark.parametrize("title", ["", "# Region\n"])
@pytest.mark.parametrize("between", [False, True])
def test_a_note_that_was_renamed_and_edited_or_deleted(sandbox, client, title, between):
    notes = write_all(sandbox, sandbox.home / "notes", {"a.md": f"{title}Runs in Dublin", "z.md": "No dogs"})
    client.import_(notes)
    os.rename(notes / "a.md", notes / "b.md")
    if between:
        assert "stays" not in repr(client.import_(notes).warnings)
    sandbox.write(notes / "b.md", f"{title}Runs in Oslo")
    (notes / "z.md").unlink()
    assert any(
        warning.startswith("~/notes/z.md is gone. Entry") for warning in client.import_(notes).warnings
    )
    assert sorted(entry.body for entry in current(client)) == ["No dogs", "Runs in Oslo"]


def claudes_folder(sandbox, project):
    return sandbox.home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(project))


def test_nothing_personal_reaches_git(enabled, client):
    enabled.write(claudes_folder(enabled, enabled.project) / "memory/tabs.md", f"{NOTE}wombat")
    files = {".gitignore": "mine.md\n", "mine.md": "A wombat", "ours.md": "Ferries"}
    notes = write_all(enabled, enabled.project / "notes", files)
    enabled.write("me/role.md", "---\nname: Role\nmetadata:\n  type: user\n---\nThe wombat keeper")
    assert "Only you will see it" in enabled.keepd("import", "claude").stdout
    said = enabled.keepd("import", notes).stdout
    assert "1 for you: Only you" in said and "1 for the project: Your team" in said
    assert client.import_(enabled.home / "me").for_me == 1
    assert len(client.search("wombat")) == 3 and "wombat" not in repr(enabled.files(enabled.memory))
    with keepd.Client(enabled.repository("other")) as other:
        assert other.import_(enabled.write("all.jsonl", enabled.keepd("export").stdout)).for_me == 3
    client.import_(enabled.write("me/b.md", "---\ntype: user\n---\nA quokka"), audience="team")
    assert "quokka" in repr(enabled.files(enabled.memory)) and client.status().problems == []


def test_what_was_imported_for_me_stays_mine_when_it_changes(enabled, client):
    notes = write_all(enabled, enabled.home / "notes", {"a.md": "A wombat in Dublin", "h.md": LONG})
    client.import_(notes, audience="me")
    (notes / "a.md").unlink()
    write_all(enabled, notes, {"b.md": "A wombat in Oslo", "h.md": f"{LONG}## Pets\n\nOne quokka."})
    assert client.import_(notes).for_me == 2 and not (enabled.memory / "project").exists()


def test_doctor_points_out_what_an_earlier_import_exposed(enabled, client):
    enabled.write(enabled.project / ".gitignore", "mine.md\n")
    for source in ("~/.claude/projects/-home-x/memory/role.md", "mine.md", "ours.md"):
        as_imported_before(enabled, source, "Text", source)
    enabled.commit()
    said = enabled.keepd("doctor", status=None).stdout
    assert "is tracked by git" in said
    assert [entry.id in said for entry in client.export()] == [True, True, False]


def test_claudes_folder_of_another_project_is_refused(sandbox):
    own, twin = sandbox.repository("ferry-app"), sandbox.repository("ferry_app")
    folder = claudes_folder(sandbox, own)
    sandbox.write(folder / "memory/tabs.md", NOTE)
    assert f"may be those of {twin}" in sandbox.keepd("import", "claude", cwd=own, status=1).stderr
    sandbox.write(folder / "1.jsonl", f'{{"type": "user", "cwd": "{twin}"}}\n')
    assert f"are those of {twin}" in sandbox.keepd("import", "claude", cwd=own, status=1).stderr
    assert sandbox.json("import", "claude", cwd=twin)["added"] == 1
    sandbox.write(folder / "2.jsonl", f'{{"type": "user", "cwd": "{own}"}}\n')
    assert f"are shared with {twin}" in sandbox.keepd("import", "claude", cwd=own, status=1).stderr
