"""What the filter makes of merge conflicts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.text.conflicts import NOTE, conflict_line
from keepd_daemon.text.privacy import public_file

PLAIN = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> topic\n"


def shown(text):
    return [line for line in public_file(text).split("\n") if line]


@pytest.mark.parametrize(
    "conflict",
    [
        PLAIN,
        "<<<<<<< HEAD\nours\n||||||| base\nolder\n=======\ntheirs\n>>>>>>> topic\n",
        "<<<<<<<\nours\n=======\ntheirs\n>>>>>>>\n",
        "<<<<<<<<<<<< HEAD\nours\n============\ntheirs\n>>>>>>>>>>>> topic\n",
        "<<<<<<< HEAD\nours\n|||||||\n<<<<<<<<< a\n1\n=========\n2\n>>>>>>>>> b\n=======\nx\n>>>>>>> t\n",
        "<<<<<<< Conflict 1 of 1\n%%%%%%% Diff\n-a\n+b\n+++++++ Contents\nc\n>>>>>>> Conflict 1 of 1 ends\n",
        "<<<<<<< HEAD\nours\n=======\ntheirs\n\n> > > > > > > topic\n",
        "<<<<<<< HEAD\n```\nours\n```\n=======\n```\ntheirs\n```\n>>>>>>> topic\n",
        "<<<<<<< HEAD\nours\n=======\ntheirs\n",
        "ours\n=======\ntheirs\n>>>>>>> topic\n",
    ],
)
def test_both_sides_and_the_markers_are_left_out(conflict):
    text = f"## Above\n{conflict}## Below\nkept\n"
    assert shown(text) == ["## Above", NOTE, "## Below", "kept"] and conflict_line(text) == 2


@pytest.mark.parametrize(
    "text",
    [
        f"An example:\n```\n{PLAIN}```\n",
        "Title\n=======\nLook for <<<<<<< and >>>>>>> in the diff.\n",
        "<<<<<<<<<<<<<< IMPORTANT\nRead this.\n>>>>>>>>>>>>>>\n",
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert public_file(text) == text and conflict_line(text) is None


def test_a_fence_does_not_shelter_a_conflict_of_the_same_merge():
    assert shown(f"{PLAIN}```\n{PLAIN}```\n") == [NOTE, "```", NOTE, "```"]


def test_text_below_a_disputed_heading_does_not_join_the_entry_above():
    forget = "<!-- keepd: forget 0123456789ab -->"
    text = f"## A\na\n<<<<<<< HEAD\n## B\n=======\n{forget}\n## C\n>>>>>>> topic\nshared\n### E\n## D\nd\n"
    assert shown(text) == ["## A", "a", forget, "## D", "d"]


def test_a_private_block_that_opens_in_a_conflict_still_hides():
    assert shown("<<<<<<< HEAD\n<private>\n=======\n>>>>>>> topic\nhidden\n</private>\nkept") == ["kept"]


PIECES = [*PLAIN.split("\n"), "## A", "```", "<private>", "</private>", "<<<<<<<<< a", ">>>>>>>>> b"]


@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_lines_keep_their_numbers(lines):
    public = public_file("\n".join(lines)).split("\n")
    assert all(new in (old, "", NOTE) for old, new in zip(lines or [""], public, strict=True))
