"""The merge of one file's three versions, without git or a daemon."""

import json
import random
import re
from collections import Counter

import pytest

from keepd_daemon.merge.__main__ import merge_bytes
from keepd_daemon.merge.markdown import merge_markdown
from keepd_daemon.merge.nodes import render_nodes
from keepd_daemon.merge.parser import parse_document
from keepd_daemon.text.conflicts import conflict_line
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.markdown import section_bodies

FACTS, PROGRESS = ".ai/memory/project/facts.md", ".ai/memory/progress.md"
SECTIONS = ("In Progress", "Completed", "Backlog")
SHARED_BODIES = (
    "Run the tests.",
    "```sh\nmake\n\n- make test\n```",
    "- one\n- two",
    "## Details\n\nSee above.",
)


def render_entry(name, body="Text.", branch="main"):
    return f"\n## [2026-01-02] {name}\n\n{body}\n<!-- keepd: end {content_id(name)} on {branch} -->\n"


def render_record(verb, name, note=""):
    return f"\n<!-- keepd: {' '.join(filter(None, [verb, content_id(name), note]))} -->\n"


def render_edit(old_name, new_name):
    return render_record("forget", old_name, f"(now {content_id(new_name)})") + render_entry(new_name)


def render_progress(sections, date="2026-01-02"):
    bodies = "".join(
        f"## {title}\n" + "".join(f"- {item}\n" for item in items) + "\n"
        for title, items in zip(SECTIONS, sections, strict=True)
    )
    return f"# Progress\n\n{bodies}---\n*Last updated: {date}*\n"


def merge_cleanly(path, base, ours, theirs):
    """Return the result, after checking that the other direction gives the same lines."""
    merged, conflict_count = merge_markdown(path, base, ours, theirs)
    reverse, reverse_count = merge_markdown(path, base, theirs, ours)
    assert (conflict_count, reverse_count) == (0, 0), merged
    assert Counter(filter(None, merged.split("\n"))) == Counter(filter(None, reverse.split("\n")))
    return merged


BASE = "# Facts\n" + render_entry("Timeout", "30 seconds.")
FORGET, RESTORE = render_record("forget", "Timeout"), render_record("restore", "Timeout")
PURGED = "# Facts\n" + render_record("forget", "Timeout", "(gone)")
TASKS = render_progress([[], [], ["Paint the ramp"]])
CONFLICTS = {
    "two edits": (FACTS, BASE, BASE.replace("30 s", "60 s"), BASE.replace("30 s", "90 s")),
    "edit and purge": (FACTS, BASE, BASE.replace("30 s", "60 s"), PURGED),
    "edit and forget": (FACTS, BASE, BASE.replace("30 s", "60 s"), BASE + FORGET),
    "two new versions": (FACTS, BASE, BASE + render_edit("Timeout", "A"), BASE + render_edit("Timeout", "B")),
    "new version and forget": (FACTS, BASE, BASE + render_edit("Timeout", "A"), BASE + FORGET),
    "new version and purge": (FACTS, BASE, BASE + render_edit("Timeout", "A"), PURGED),
    "new version and edit": (FACTS, BASE, BASE + render_edit("Timeout", "A"), BASE.replace("30 s", "60 s")),
    "hand-written entry": (FACTS, *(f"## [2026-01-02] Timeout\n\n{n} seconds\n" for n in (30, 60, 90))),
    "hand-written item": (FACTS, *(f"- Gulls\n- Timeout: {n}\n" for n in (30, 60, 90))),
    "paragraph": (PROGRESS, *(f"## Overview\n\n{text}\n" for text in ("A ferry.", "Boats.", "Tickets."))),
    "table row": (PROGRESS, *(f"| A | B |\n|---|---|\n| Berth | {n} |\n" for n in ("a", "b", "c"))),
    "front matter": (PROGRESS, "", "---\na: 1\n---\n# P\n", "---\na: 2\n---\n# P\n"),
    "two moves": (
        PROGRESS,
        TASKS,
        render_progress([["Paint the ramp"], [], []]),
        render_progress([[], ["Paint the ramp"], []]),
    ),
    "move and delete": (
        PROGRESS,
        TASKS,
        render_progress([["Paint the ramp"], [], []]),
        render_progress([[]] * 3),
    ),
    "section deleted and extended": (PROGRESS, "# P\n## A\n- a\n", "# P\n", "# P\n## A\n- a\n- b\n"),
}


@pytest.mark.parametrize("name", CONFLICTS)
def test_contradictory_changes_conflict(name):
    path, base, ours, theirs = CONFLICTS[name]
    for sides in ((ours, theirs), (theirs, ours)):
        merged, conflict_count = merge_markdown(path, base, *sides)
        assert conflict_count and conflict_line(merged)
        changed_lines = {*ours.split("\n"), *theirs.split("\n")} - set(base.split("\n"))
        assert changed_lines <= set(merged.split("\n"))


def test_a_conflict_covers_only_its_entry():
    ours = BASE.replace("30 s", "60 s") + render_entry("A")
    theirs = BASE.replace("30 s", "90 s") + render_entry("B")
    merged, conflict_count = merge_markdown(FACTS, BASE, ours, theirs, marker_size=9)
    assert conflict_count == 1 and merged.startswith("# Facts\n\n<<<<<<<<< ours\n## [")
    assert merged.endswith(">>>>>>>>> theirs\n" + render_entry("A") + render_entry("B"))


def test_edits_of_distant_lines_in_one_entry_merge():
    base = render_entry("Steps", "a\nb\nc")
    merged = merge_cleanly(FACTS, base, base.replace("\na\n", "\nA\n"), base.replace("\nc\n", "\nC\n"))
    assert merged == render_entry("Steps", "A\nb\nC")


def test_one_entry_added_on_two_branches_is_kept_once():
    merged = merge_cleanly(FACTS, "", *("# Facts\n" + render_entry("A", branch=name) for name in "xy"))
    assert merged.count("# Facts") == merged.count("] A") == 1


@pytest.mark.parametrize(("records", "kept_date"), [("", "01-02"), (render_record("forget", "B"), "03-04")])
def test_a_note_imported_with_two_dates_is_kept_once(records, kept_date):
    ours, theirs = (render_entry(name, "Text.\n<!-- keepd: source a.md -->") for name in "AB")
    merged = merge_cleanly(FACTS, "", ours, theirs.replace("01-02] B", "03-04] A") + records)
    assert re.findall(r"\[2026-(.*)\]", merged) == [kept_date]


def test_a_cherry_picked_entry_stays_purged():
    assert merge_cleanly(FACTS, "# Facts\n", BASE, PURGED) == PURGED


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [(BASE + FORGET + RESTORE, BASE + FORGET, RESTORE), (BASE + FORGET + RESTORE, PURGED, "(gone) -->\n")],
)
def test_the_last_record_is_independent_of_direction(ours, theirs, expected):
    for sides in ((ours, theirs), (theirs, ours)):
        merged, conflict_count = merge_markdown(FACTS, BASE, *sides)
        assert not conflict_count and merged.endswith(expected)


def test_an_entry_record_is_deleted_with_its_entry():
    first, second = (f"\n<!-- keepd: entry 0a1b2{n} -->{render_entry(n)}" for n in "ab")
    assert merge_cleanly(FACTS, first + second, first, first + second + render_entry("c")) == (
        first + render_entry("c")
    )


def test_nothing_is_inserted_into_a_private_block_or_a_fence():
    for block in ("<private>\n- a\n\n## B\n- b\n</private>\n", "```\n- a\n\n## B\n- b\n```\n"):
        base = "## A\n- a\n"
        merged = merge_cleanly(PROGRESS, base, f"{base}\n{block}", f"{base}- b\n")
        assert block in merged and merged.count("- b\n") == 2


def test_a_row_stays_in_its_table():
    base = "## Terms\n| A | B |\n|---|---|\n| a | 1 |\n"
    assert (
        merge_cleanly(PROGRESS, base, base + "\nProse.\n", base + "| b | 2 |\n")
        == base + "| b | 2 |\n\nProse.\n"
    )


def test_a_renamed_section_receives_the_other_sides_item():
    base = "## Todo\n- a\n- b\n"
    assert (
        merge_cleanly(PROGRESS, base, base.replace("Todo", "Next"), base + "- c\n")
        == "## Next\n- a\n- b\n- c\n"
    )


def test_one_sides_order_is_kept():
    for sides in (("- b\n- a\n", "- a\n- b\n- c\n"), ("- a\n- b\n- c\n", "- b\n- a\n")):
        merged, _ = merge_markdown(PROGRESS, "- a\n- b\n", *sides)
        assert merged.index("b") < merged.index("a") and "c" in merged


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("utf-8", "\r")])
@pytest.mark.parametrize("is_converted_by_them", [False, True])
def test_encoding_and_line_endings_are_preserved(encoding, newline, is_converted_by_them):
    def encode(text, is_plain=False):
        return text.encode() if is_plain else text.replace("\n", newline).encode(encoding)

    base = "Über  \n" + BASE
    ours, theirs = base + render_entry("A"), base + render_entry("B")
    versions = encode(base, is_converted_by_them), encode(ours, is_converted_by_them), encode(theirs)
    assert merge_bytes(FACTS, *versions, 7) == (encode(ours + render_entry("B")), 0)


def test_an_unclosed_private_tag_is_left_to_git():
    with pytest.raises(ValueError, match="unclosed"):
        merge_bytes(FACTS, b"", b"<private>\n", BASE.encode(), 7)


def test_upkeep_fields_merge():
    base = {"format": 1, "kind": "fact", "pinned": False, "accepted": {}, "distinct": []}
    ours, theirs = (
        base | {"pinned": True, "distinct": ["a"]},
        base | {"accepted": {"x": 1}, "distinct": ["b"]},
    )
    expected = base | {"pinned": True, "accepted": {"x": 1}, "distinct": ["a", "b"]}
    for base_data in (json.dumps(base).encode(), b""):
        merged, _ = merge_bytes(
            "upkeep/a.json", base_data, json.dumps(ours).encode(), json.dumps(theirs).encode(), 7
        )
        assert json.loads(merged) == expected


FRAGMENTS = (
    *(
        "",
        "",
        " ",
        "# Title",
        "## A",
        "### B",
        "## [2026-01-02] C",
        "- a",
        "  - b",
        "1. c",
        "text",
        "```",
        "---",
    ),
    *(
        "| a | b |",
        "|---|---|",
        "<private>",
        "</private>",
        "*Last updated: 2026-01-02*",
        "<!-- keepd: end -->",
    ),
    *("<!-- keepd: entry 0a1b2c -->", "<!-- keepd: t 1 ab -->", FORGET.strip(), "<!-- @tag: a -->"),
)


@pytest.mark.parametrize("path", [FACTS, PROGRESS])
def test_random_lines_survive_parsing_and_a_one_sided_merge(path):
    generator = random.Random(1)
    for _ in range(1500):
        base, changed = ("\n".join(generator.choices(FRAGMENTS, k=generator.randrange(14))) for _ in range(2))
        nodes, tail = parse_document(changed, path == FACTS, 1)
        assert "\n".join([*render_nodes(nodes), *tail]) == changed
        for versions in ((base, base, changed), (base, changed, base), (base, changed, changed)):
            assert merge_markdown(path, *versions) == (changed, 0)


def apply_random_edits(generator, values, side):
    """Return a copy of `values`, a map from name to value, with random additions, deletions and edits."""
    edited = dict(values)
    for number in range(generator.randrange(5)):
        operation = generator.choice(("add", "add", "add shared", "delete", "edit"))
        if operation.startswith("add"):
            edited[f"{side if operation == 'add' else 'shared'}{number}x"] = "initial"
        elif names := [name for name in edited if name in values]:
            name = generator.choice(names)
            if operation == "delete":
                del edited[name]
            else:
                edited[name] = generator.choice((side, "agreed"))
    return edited


def compute_expected(base, ours, theirs):
    """Return the three-way merge of the maps, or None for a conflict."""
    merged = {}
    for name in ours | theirs:
        changes = {ours.get(name), theirs.get(name)} - {base.get(name)}
        if len(changes) > 1:
            return None
        merged[name] = changes.pop() if changes else base[name]
    return {name: value for name, value in merged.items() if value}


def render_facts(values):
    return "# Facts\n\nIntroduction.\n" + "".join(
        render_entry(name, f"{name} {value}\n{SHARED_BODIES[len(name) % 4]}")
        for name, value in values.items()
    )


def render_items(values):
    items = [
        (int(content_id(name), 16) % 3, f"{name} {name}y {name}z {value}") for name, value in values.items()
    ]
    return render_progress([[text for index, text in items if index == section] for section in range(3)])


@pytest.mark.parametrize(("path", "render"), [(FACTS, render_facts), (PROGRESS, render_items)])
def test_random_edit_scripts_merge_like_maps(path, render):
    """No addition is lost, no deletion is undone, and only order depends on the direction."""

    def list_units(text):
        if path == FACTS:
            return sorted(re.split(r"(?=\n## \[)", text))
        return {title: sorted(body.split("\n")) for title, body in section_bodies(text).items()}

    generator, outcomes = random.Random(2), Counter()
    for _ in range(400):
        base = {f"base{number}x": "initial" for number in range(generator.randrange(6))}
        ours, theirs = (apply_random_edits(generator, base, side) for side in ("ours", "theirs"))
        expected = compute_expected(base, ours, theirs)
        outcomes[expected is None] += 1
        for sides in ((ours, theirs), (theirs, ours)):
            merged, conflict_count = merge_markdown(path, *map(render, (base, *sides)))
            assert bool(conflict_count) == (expected is None), merged
            assert expected is None or list_units(merged) == list_units(render(expected))
    assert min(outcomes[True], outcomes[False]) > 20
