"""Text as agents really write it stays text, and can be named again."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.text.markdown import inert, sections
from keepd_daemon.text.privacy import public_file, public_text, unclosed_line
from keepd_protocol.context import Note

PIECES = ["<private>a</private>", "<private>\n## b\n</private>", "</private>", "## C", "```", *"#` \nd"]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_what_is_left_of_a_text_without_its_private_part_is_no_structure(text):
    public = public_file(f"## First\n{inert(text)}\n## Second\n```\n```\n")
    assert [section.title for section in sections(public, deepest=6)] == ["", "First", "Second"]
    assert unclosed_line(inert(text)) is None
    assert public_text(inert(text)).replace("\\", "") == public_text(text)


def test_a_heading_after_a_private_block_does_not_split_the_file(client, enabled):
    update = {
        "focus": "<private>Acme</private> ## Blockers\nNone",
        "done": ["<private>\nAcme\n</private># Tides"],
    }
    client.sync(**update)
    assert client.sync(**update).written == []
    assert sorted(entry.title for entry in client.list("context")) == [
        "Active Context: Current Focus",
        "Progress Tracker: Completed (Recent)",
    ]


@pytest.mark.parametrize(
    "text", ["1. Wire checkout", "- Wire checkout", "[ ] Wire checkout", "* [ ] Wire checkout"]
)
def test_an_item_with_a_list_mark_of_its_own_is_found_again(client, enabled, text):
    client.sync(in_progress=[text], blockers=[text])
    assert client.sync(done=[text], resolved=[text]).warnings == []
    (entry,) = client.list("context")
    assert entry.title.endswith("Completed (Recent)") and re.fullmatch(
        r"- \[x\] (1. )?Wire checkout", entry.body
    )


def test_items_that_differ_in_their_number_are_both_kept(client, enabled):
    client.sync(backlog=["1. Review", "2. Review"])
    assert client.list("context")[0].body == "- [ ] 1. Review\n- [ ] 2. Review"


def test_an_arrow_reads_back_and_one_that_was_stored_escaped_is_the_same_item(client, enabled):
    enabled.write(enabled.memory / "progress.md", "## In Progress\n- [ ] cart --&gt; checkout\n")
    client.sync(done=["cart --> checkout"])
    assert client.brief().text.count("checkout") == len(client.grep("cart --> checkout")) == 1


def test_private_text_in_a_tag_or_a_section_name_stays_private(client, enabled):
    client.add(
        "fact", "Rates", "Agreed.", category="<private>acme</private>", tags=["deal <private>acme</private>"]
    )
    note = Note("patterns", "Round up", "Rates <private>acme</private>", category="<private>acme</private>")
    client.sync(notes=[note])
    assert client.sync(notes=[note]).written == []
    assert client.grep("acme") == [] and client.list("fact")[0].tags == ("deal",)


def test_a_category_is_found_as_it_was_given(client, enabled):
    added = client.add("fact", "Rates", "Agreed.", category="Bug Fix")
    enabled.write(enabled.memory / "rates.md", "# Rates\nBy hand.\n<!-- @category: Bug Fix -->\n")
    found = [hit.id for hit in client.search("rates", category="Bug Fix")]
    assert added.id in found and len(found) == 2


@pytest.mark.parametrize("above", ["", "Newest last.\n"])
def test_the_briefing_leads_with_the_newest_decisions_whatever_their_form(client, enabled, above):
    old = "".join(f"- Chose berth {number} for the morning crossing\n" for number in range(90))
    enabled.write(enabled.memory / "active-context.md", f"## Recent Decisions\n{above}{old}")
    client.sync(decisions=["Dredge\nbefore spring", "Close the pier"])
    newest = "- Close the pier\n- Dredge\n  before spring\n- Chose berth 89"
    assert f"Recent Decisions:\n{above}{newest}" in client.brief().text
