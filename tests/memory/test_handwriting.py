"""Entries as people write them, and files that are no entries at all."""

import pytest

from keepd import KeepdError
from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES
from keepd_daemon.memory.knowledge.parser import parse_knowledge_file
from keepd_daemon.remote.merging import MergeableFile
from keepd_daemon.text.entry import content_id

FIRST = "# Gotchas\n\n## [2026-01-01] Fog\n\nIt hides the pier.\n"
LIST = """\
---
tags:
- ferry
---
# Gotchas
<!--
- One to a line
-->
Things that bite.

- Otters steal ropes
  at night
  - even wet ones
* **Gulls**: they open the bins
1. 2026-03-14: The ramp ices over

```
- an example
```
"""


def parse(text):
    return parse_knowledge_file(text, "gotcha")


def shown(entries):
    return [(entry.date, entry.title, entry.body) for entry in entries]


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    "heading",
    [
        "## 2026-03-14 Otters",
        "## 2026-03-14: Otters",
        "## 2026/3/14 — Otters ##",
        "## March 14, 2026 - Otters",
        "## Otters (2026-03-14)",
        "## \\[2026-03-14\\] Otters",
        "## \\[2026-03-14] Otters",
    ],
)
def test_a_dated_heading_starts_the_same_entry_however_it_is_spelled(heading):
    expected = parse(f"{FIRST}\n## [2026-03-14] Otters\nThey steal.\n").entries
    assert len(expected) == 2 and parse(f"{FIRST}\n{heading}\nThey steal.\n").entries == expected


def test_plain_headings_and_lists_are_entries_here_and_in_a_push():
    headings = "# Gotchas\n\n## C++ and C#\nText.\n### More\n- item\n```\n## no\n```\n## Top 10 2026\nText.\n"
    assert shown(parse(headings).entries.values()) == [
        ("", "C++ and C#", "Text.\n### More\n- item\n```\n## no\n```"),
        ("", "Top 10 2026", "Text."),
    ]
    assert shown(parse(LIST).entries.values()) == [
        ("", "Otters steal ropes at night", "- even wet ones"),
        ("", "Gulls", "they open the bins"),
        ("2026-03-14", "The ramp ices over", "```\n- an example\n```"),
    ]
    for text in (headings, LIST):
        assert list(parse(MergeableFile("gotcha", "", text).render()).entries) == list(parse(text).entries)


def test_a_list_is_searched_briefed_added_to_and_forgotten_item_by_item(enabled, client):
    path = enabled.write(enabled.memory / "project/gotchas.md", LIST.replace("\n", "\r\n"))
    assert "Gulls: they open the bins" in enabled.keepd("brief").stdout
    client.forget(client.search("otters")[0].id)
    append(path, "- Seals sleep on the slip\n")
    client.add("gotcha", "Fog", "- It hides the pier.")
    append(path, "- Crabs nip\n")
    assert [entry.title[:5] for entry in client.list("gotcha")] == ["Gulls", "The r", "Seals", "Fog", "Crabs"]
    client.forget(client.search("gulls")[0].id, purge=True)
    assert [entry.title[:5] for entry in client.list("gotcha")] == ["The r", "Seals", "Fog", "Crabs"]
    assert client.status().problems == []


@pytest.mark.parametrize("forgotten", [True, False])
def test_a_heading_that_is_added_below_an_entry_starts_another(enabled, client, forgotten):
    fog = client.add("gotcha", "Fog", "It hides the pier.\n\n## Remedy\nWait.").id
    tide = client.add("gotcha", "Tide", "It turns.").id
    if forgotten:
        client.forget(tide)
    append(enabled.memory / "project/gotchas.md", "\n## Otters steal ropes\nTie them twice.\n")
    *above, otters = client.list("gotcha")
    assert [entry.id for entry in above] == [fog] + [tide] * (not forgotten)
    assert (otters.title, otters.body) == ("Otters steal ropes", "Tie them twice.")
    assert client.status().problems == []


def test_a_stored_body_with_a_heading_stays_whole_and_status_names_the_line(enabled, client):
    path = enabled.write(enabled.memory / "project/gotchas.md", f"{FIRST}\n## Remedy\nWait for noon.\n")
    stored_id = content_id("gotcha", "2026-01-01", "Fog", "It hides the pier.\n\n## Remedy\nWait for noon.")
    assert [hit.id for hit in client.search("remedy noon")] == [stored_id]
    (problem,) = client.status().problems
    assert problem.message == f"{path}:7: this heading is read as part of the entry above it."
    append(path, "\n## Otters\nThey steal.\n")
    assert [entry.id == stored_id for entry in client.list("gotcha")] == [True, False]


def test_an_imported_body_keeps_even_its_dated_headings():
    file = parse(f"{FIRST}\n## 2026-03-14 Again\nThick.\n<!-- keepd: source notes.md -->\n")
    assert len(file.entries) == 1 and not file.diagnostics.ambiguous_heading_lines


@pytest.mark.parametrize("name", ["dump.md", "notes/dump.md", "agents/dump.md"])
def test_a_stray_huge_file_is_skipped_by_name(enabled, client, name):
    client.add("fact", "Otters", "They steal.")
    enabled.write(enabled.memory / name, "otters on a line\n" * (MAX_DOCUMENT_BYTES // 16))
    for command in ("search", "grep"):
        done = enabled.keepd(command, "Otters")
        assert "facts.md" in done.stdout and "on a line" not in done.stdout
        assert f"{name} is larger than" in done.stderr
    assert [f"{name} is larger than" in problem.message for problem in client.status().problems] == [True]


def test_a_person_may_store_what_looks_like_a_credential(enabled, client):
    body = "The sample key is " + "ghp_" + "r7Kq2ZxV9mB4tLw8Nc3Hd6Yf1Gs5Pj0AeUiO"
    with pytest.raises(KeepdError) as refusal:
        client.add("fact", "Sample", body)
    assert "--allow-secret" in refusal.value.remedy
    assert client.show(client.add("fact", "Sample", body, allow_secret=True).id).body == body
    assert enabled.json("add", "gotcha", "Sample", body, "--allow-secret")["created"]


def test_an_add_from_the_home_folder_says_that_every_project_sees_it(enabled):
    assert "every project" in enabled.json("add", "fact", "Tides", "They turn.", cwd=enabled.home)["warning"]
    assert enabled.json("add", "fact", "Tides", "They turn.")["warning"] == ""


def test_a_skill_is_listed_once(sandbox, client):
    sandbox.write(sandbox.home / ".kon/projects/project/skills/moor/SKILL.md", "Tie up twice.")
    assert [entry.title for entry in client.list("skill")] == ["moor"]
