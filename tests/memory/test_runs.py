"""Reusing the unchanged runs of a file gives what a first reading would."""

import random

import pytest
from msgspec.structs import asdict

from keepd_daemon.memory.knowledge import syntax
from keepd_daemon.memory.knowledge.fingerprints import build_fingerprint
from keepd_daemon.memory.knowledge.format import KnowledgeFile
from keepd_daemon.memory.knowledge.id_matching import restore_ids
from keepd_daemon.memory.knowledge.parser import KnowledgeParser

ODD_LINES = (
    *("## Heading", "## 2026-01-05 By hand", "- An item", "# Title", "---", "```", "", "See #12."),
    *(
        "## [03/04/2026] Unclear",
        "## [YYYY-MM-DD] Starter",
        "## [2026-01-01] Twin",
        "<private>",
        "</private>",
    ),
    *("<!-- @tag: tide -->", "<!-- keepd: end -->", "<!-- keepd: end {id} on main -->"),
    *("<!-- keepd: forget {id} -->", "<!-- keepd: supersedes {id} -->"),
    "<!-- keepd: end {id} -->\n<!-- keepd: end {id} -->",
)


def parse_lines(lines, fingerprints=None, previous=None):
    parser = KnowledgeParser(KnowledgeFile("facts.md"), "fact", fingerprints=fingerprints)
    parser.parse("\n".join(lines), previous and previous.chunks)
    restore_ids(parser, fingerprints or {}, lambda ids: [])
    return parser


def get_results(parser):
    state = parser.heading_counts, parser.stated_ids, parser.has_freeform_entries
    return asdict(parser.file), list(parser.file.entries), state


def plain(count):
    return [line for n in range(count) for line in (f"## [2026-01-01] Entry {n}", f"Berth {n} is free.")]


@pytest.mark.parametrize("seed", range(12))
def test_after_any_edits(monkeypatch, seed):
    monkeypatch.setattr(syntax, "RUN_CHARACTERS", 100)
    monkeypatch.setattr(syntax, "_HEADINGS_PER_PICK", 2)
    chance, lines = random.Random(seed), plain(60)
    parser = parse_lines(lines)
    for _ in range(40):
        at, entries = chance.randrange(len(lines)), list(parser.file.entries.values())
        odd = chance.choice(ODD_LINES).format(id=chance.choice([*parser.file.entries, "0" * 12]))
        lines[at : at + chance.randrange(3)] = chance.choice([[], [odd], [odd], lines[at // 2 :][:6]])
        fingerprints = {entry.id: build_fingerprint(entry) for entry in entries if chance.random() < 0.5}
        parser = parse_lines(lines, fingerprints, parser)
        assert get_results(parser) == get_results(parse_lines(lines, fingerprints))


def test_an_edit_leaves_most_of_a_large_file_unparsed():
    lines = plain(10_000)
    before = parse_lines(lines)
    after = parse_lines([*lines[:999], "A line more.", *lines[999:]], previous=before)
    old_bodies = {id(entry.body) for entry in before.file.entries.values()}
    assert sum(id(entry.body) in old_bodies for entry in after.file.entries.values()) > 9000
