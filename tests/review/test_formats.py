"""Proposal blocks, memory files, notes and erasing, as text."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepd_daemon.memory.working.hidden_lines import hide_lines, unhide_lines, without_lines
from keepd_daemon.review.durable_notes.format import Revision, parse_note
from keepd_daemon.review.durable_notes.note_text import as_note, as_proposal, proposal_in
from keepd_daemon.review.memories.format import Memory, index_lines, parse_memory, with_index_line
from keepd_daemon.text.erasing import Eraser
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.proposals import MEMORY_FIELDS, find_proposals, render_proposal, without_proposals
from keepd_protocol.review import Proposal
from tests.support.proposals import FIELDS, block

LINES = [
    "Plain.",
    "",
    "## Heading",
    "# Title",
    "\\## Escaped",
    "name: x",
    "- **type**: y",
    "> quote",
    "  indented",
    "```\n# code\n```",
    "`tick`",
    '"Quoted"',
    "---",
]
bodies = (
    st.lists(st.sampled_from(LINES), min_size=1, max_size=6)
    .map(lambda lines: "\n".join(lines).strip())
    .filter(bool)
)


@pytest.mark.parametrize(
    "form",
    [
        "{}: {}",
        "- {}: {}",
        "-\xa0**{}**:\xa0{}  ",
        "**{}:** {}",
        "* **{}**: {}",
        "- `{}`: {}",
        "`{}:` {}",
        "1. __{}__ : {}",
        '{}: "{}"',
        "{}:\n  {}",
    ],
)
@pytest.mark.parametrize("spell", [str.lower, str.title, str.upper])
def test_fields_are_read_in_any_form(form, spell):
    fields = "\n".join(form.format(spell(key), value) for key, value in reversed(FIELDS.items()))
    text = f"A ```short``` span.\n\n## Memory Propose:\n{fields}\n\n## Orchestrator handoff\nname: not this"
    assert find_proposals(text.replace("\n", "\r\n")) == [Proposal(**FIELDS)]
    assert without_proposals(text) == "A ```short``` span.\n\n## Orchestrator handoff\nname: not this"


def test_a_value_runs_until_the_next_key():
    body = "Here.\n  source: not a key\n```\n## fenced\ntype: z\n```"
    (found,) = find_proposals(block(body=body) + "\n---\n")
    assert (found.type, found.source, found.rationale) == ("user", "", FIELDS["rationale"])
    assert found.body.split() == body.split()
    assert (
        find_proposals(block(body="Pass **name**: or `x`.\n  Then stop."))[0].body
        == "Pass **name**: or `x`.\nThen stop."
    )


def test_fields_may_be_fenced_though_the_heading_may_not():
    fields = "\n".join(f"{key}: {value}" for key, value in FIELDS.items())
    assert find_proposals(f"## Memory propose\n\n```yaml\n{fields}\n```\nAnything else?") == [
        Proposal(**FIELDS)
    ]
    assert find_proposals(f"````\n```\n## Memory propose\n{fields}\n```\n````") == []


@given(bodies)
def test_a_draft_reads_back_as_it_was(body):
    proposal = Proposal(**FIELDS | {"body": body, "name": '"Metric"', "triggers": ["a-b", "c"]})
    assert find_proposals(render_proposal(proposal, (*MEMORY_FIELDS, "triggers", "scope"))) == [proposal]


@given(bodies, bodies, bodies)
def test_a_note_reads_back_as_it_was_proposed(body, excerpt, uncertainty):
    proposal = Proposal(
        kind="knowledge",
        name="A: b",
        body=body,
        source="a b.md:3",
        excerpt=excerpt,
        uncertainty=uncertainty,
        tags=["x"],
    )
    revision = Revision("", proposal.name)
    as_proposal(revision, None, proposal, "creates the note")
    waiting = parse_note(revision.text, "stem")
    assert (proposal_in(waiting), waiting.review_state) == (proposal, "pending")
    as_note(revision, waiting, proposal)
    assert proposal_in(parse_note(revision.text, "stem")) == proposal


def test_a_memorys_values_are_not_strict_yaml():
    text = "---\nName: 'Clock: source'\ndescription: Time rule: see #12\ntype: Project\n"
    text += "triggers:\n  - a-b\n  - c\n---\nText\n"
    assert parse_memory(text) == Memory(
        "Clock: source", "Time rule: see #12", "project", "Text", ("a-b", "c")
    )


def test_rewriting_an_index_line_keeps_private_text_and_prose():
    text = "Prose\n* [A](./a.md) - old <private>mine</private>\n<private>\n- [A](a.md) — x\n</private>\n"
    changed = with_index_line(text, "a.md", Memory("A", "new", "user", ""))
    assert changed == text.replace("* [A](./a.md) - old ", "- [A](a.md) — new\n")
    assert [line.description for line in index_lines(changed)] == ["new"]


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["word ", "\n", "\n\n", "<private>", "</private>"]), max_size=12),
    st.integers(0, 4),
    st.integers(1, 4),
)
def test_veiling_and_cutting_never_expose_text_and_a_veil_comes_off(pieces, start, length):
    text = "".join(f"w{number} " if piece == "word " else piece for number, piece in enumerate(pieces))
    inside = set(
        " ".join(text.split("\n")[start : start + length]).replace("<", " <").replace(">", "> ").split()
    )
    hidden = hide_lines(text, start, start + length, "id")
    assert set(public_text(hidden).split()) == set(public_text(text).split()) - inside
    assert unhide_lines(hidden, "id") == text
    assert set(public_text(without_lines(text, start, start + length)).split()) <= set(
        public_text(text).split()
    )


def test_erasing_takes_copies_and_leaves_chance_likenesses():
    body = "Open the private door at the end of the pier.\nYes.\nThe code is K7-4411-Z today."
    authored, captured = (Eraser("Door", body, fragments) for fragments in (False, True))
    assert Eraser("", "Knock.\n\nThen wait.", False).erase("So: knock.\n\nThen wait") == "So: [purged]\n\n"
    innocent = "Yes. The Door is at the end of the hall, K7."
    assert authored.erase(innocent) == innocent
    assert authored.erase("> OPEN the private door at\n> the end of the *pier*!") == "> [purged]\n*!"
    assert captured.erase("`open the private door at the en…` and k7-4411-z") == "`[purged]…` and [purged]"
    assert "<private>" in captured.erase("Open the <private> door at the end of the pier")
    record = {"path": "/the-code-is-k7-4411-z-today", "said": 'So "the code is K7-4411-Z"\nthen'}
    assert json.loads(captured.erase_json(json.dumps(record))) == record | {"said": 'So "[purged]"\nthen'}
