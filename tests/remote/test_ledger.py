"""Merging, on text made of the pieces most likely to confuse it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from keepd_daemon.remote.merging import MergeableFile
from keepd_daemon.remote.queue import backoff
from keepd_daemon.text.privacy import is_private_file, unclosed_line

(KNOWN_ID,) = MergeableFile("fact", "", "## [2026-01-01] A\n").entries
_PIECES = [
    "## [2026-01-01] A\n",
    "## [2026-01-02] B\n",
    " ## [YYYY-MM-DD] Starter\n",
    "# Facts\n",
    "text",
    "\n",
    "---\n",
    "key: value\n",
    "<private>HIDDEN</private>",
    "<pri",
    "vate>",
    f"<!-- keepd: forget {KNOWN_ID} -->\n",
    f"<!-- keepd: restore {KNOWN_ID} -->\n",
    f"<!-- keepd: supersedes {KNOWN_ID} -->\n",
    "<!-- keepd: source import -->\n",
]
texts = st.lists(st.sampled_from(_PIECES), max_size=14).map("".join)


def pushed(row, file):
    mergeable = MergeableFile("fact", "", row)
    mergeable.merge(MergeableFile("fact", "", file))
    return mergeable.render()


def visible(text):
    mergeable = MergeableFile("fact", "", text)
    return {
        entry_id for entry_id in mergeable.entries if not mergeable.is_forgotten(entry_id)
    }, mergeable.turns


@settings(max_examples=400)
@given(texts, texts)
def test_a_push_keeps_every_entry_of_the_row_and_adds_those_of_the_file(row, file):
    merged = pushed(row, file)
    result = MergeableFile("fact", "", merged)
    assert MergeableFile("fact", "", row).entries.keys() <= result.entries.keys()
    assert all(
        found in result.entries or result.is_forgotten(found)
        for found in MergeableFile("fact", "", file).entries
    )
    assert "HIDDEN" not in merged and not unclosed_line(merged) and not is_private_file(merged)


@settings(max_examples=400)
@given(texts, texts)
def test_order_and_repetition_change_nothing(one, two):
    merged = pushed(one, two)
    assert visible(merged) == visible(pushed(two, one)) == visible(pushed(merged, two))


def test_retries_double_up_to_an_hour():
    assert [backoff(attempts) for attempts in (1, 2, 3, 10, 11, 5000)] == [5, 10, 20, 2560, 3600, 3600]
