"""Ranking and keeping history's index."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.history.index import HistoryIndex
from keepd_daemon.history.passages import PASSAGE_CHARACTERS, passages

WORK, ASIDE, OTHER, APART, TOGETHER, LONG, SHORT = range(7)
FILLER = "Looked at something else for a while.\n"


@pytest.fixture
def index(tmp_path):
    return HistoryIndex(str(tmp_path / "index"))


def found(index, query, limit=5, **options):
    index.commit()
    return [(hit.conversation, hit.turn) for hit in index.search(query, limit, **options)]


@given(st.lists(st.tuples(st.sampled_from(["a", " ", "\n", "word "]), st.integers(1, 2500)), max_size=8))
def test_passages_lose_nothing_and_are_bounded(runs):
    text = "".join(piece * count for piece, count in runs)
    cut = list(passages(text))
    assert "".join(cut) == text and all(0 < len(each) <= PASSAGE_CHARACTERS * 1.5 for each in cut)


def test_the_long_turn_that_did_the_work_beats_a_passing_mention(index):
    index.add(WORK, "/shop", 3, FILLER * 2000 + "Round the sales tax per line.\n" + FILLER * 2000)
    index.add(ASIDE, "/shop", 0, "Is there a tax?\n" + FILLER * 50)
    index.add(OTHER, "/shop", 0, FILLER * 500)
    assert found(index, "round sales tax") == [(WORK, 3), (ASIDE, 0)]
    assert "Round the sales tax" in index.search("sales", 1)[0].passage


def test_words_that_stand_together_count_for_more(index):
    index.add(APART, "/shop", 0, "retry one two three four five budget")
    index.add(TOGETHER, "/shop", 0, "one two three four five retry budget")
    assert found(index, "retry budget")[0] == (TOGETHER, 0)


@pytest.mark.parametrize("query", ["parseConfig", "parse_config", "parseconfig", "config", "cafe", "税金"])
def test_other_spellings(index, query):
    index.add(WORK, "/shop", 0, "Call parseConfig in the café. 税金を直す")
    assert found(index, query) == [(WORK, 0)]


def test_a_long_conversation_does_not_crowd_out_the_rest(index):
    for turn in range(400):
        index.add(LONG, "/shop", turn, "tax tax")
    index.add(SHORT, "/shop", 0, f"tax {FILLER}")
    assert [name for name, _ in found(index, "tax")] == [LONG, SHORT]
    assert found(index, "tax", among=[SHORT]) == [(SHORT, 0)]
    assert found(index, "tax", among=[]) == found(index, '"(*') == []
