"""Properties of placeholders, and of finding an entry's private blocks again."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from keepd_daemon.text import placeholders
from keepd_daemon.text.entry_source import restore_private_blocks
from keepd_daemon.text.privacy import public_part, public_text
from keepd_daemon.text.private_edits import hide_private_words

PUBLIC = st.lists(st.sampled_from(["pier", "gate.", " ", "\n", "é", '"']), max_size=5).map("".join)
PRIVATE = st.lists(st.sampled_from(["quokka", " ", "\n", "\\"]), max_size=4).map("".join)
BLOCKS = st.builds("<{0}>{1}</{0}>".format, st.sampled_from(["private", "PRIVATE"]), PRIVATE)
TEXTS = st.lists(PUBLIC | BLOCKS, max_size=8).map("".join)
SEEDED = settings(derandomize=True, max_examples=200, deadline=None)


def replace_blocks(text):
    return placeholders.replace_spans(
        text,
        placeholders.find_clear_blocks(text),
        lambda block: placeholders.render_placeholder("0" * 16, block.count("\n")),
    )


@SEEDED
@given(TEXTS)
def test_placeholders_change_no_public_text_or_line_number(text):
    replaced = replace_blocks(text)
    assert public_part(replaced) == public_part(text)
    assert "quokka" not in replaced and placeholders.find_clear_blocks(replaced) == []


@SEEDED
@given(st.lists(TEXTS, max_size=3), st.booleans())
def test_each_json_string_is_replaced_by_itself(texts, ensure_ascii):
    replaced = placeholders.replace_values(
        "a.json", json.dumps(texts, ensure_ascii=ensure_ascii), replace_blocks
    )
    assert json.loads(replaced) == list(map(replace_blocks, texts))


@SEEDED
@given(TEXTS)
def test_restoring_an_entry_keeps_every_block_and_adds_no_public_word(body):
    shown = public_part(body).strip()
    title, restored = restore_private_blocks(f"## [2026-01-02] Door\n\n{body}\n", "Door", shown)
    assert title == "Door" and restored.count("quokka") == body.count("quokka")
    assert public_part(restored).split() == shown.split()


@SEEDED
@given(TEXTS)
def test_words_made_private_are_hidden_in_the_earlier_version_and_not_lost(text):
    earlier = placeholders.strip_tags(text.replace("quokka", " quokka "))
    hidden = hide_private_words(earlier, text, {"quokka"})
    assert "quokka" not in public_text(hidden) and placeholders.strip_tags(hidden) == earlier
