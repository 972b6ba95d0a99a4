"""Properties of the text readers."""

import contextlib
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.encoding import decode
from keepd_daemon.text.front_matter import format_value, read_fields, set_field
from keepd_daemon.text.markdown import inert, sections
from keepd_daemon.text.yaml_reader import BadYaml, load_yaml
from keepd_protocol.decoding import NotText

MARKDOWN = st.lists(
    st.sampled_from(
        ["\n", "\n", "# ", "## ", "##", "```", "~~~", "---", "a", " ", "key: ", "*Session: x*", "<!--", "-->"]
    )
).map("".join)
PLAIN = st.text(st.characters(exclude_categories=["Cs", "Cc", "Cn", "Zl", "Zp"], exclude_characters="\ufeff"))


@given(
    st.binary(max_size=40) | st.lists(st.sampled_from([b"\xef\xbb\xbf", b"\r", b"\n", b"a"])).map(b"".join)
)
def test_a_file_that_decodes_is_written_back_byte_for_byte(data):
    with contextlib.suppress(NotText):
        file = decode(data)
        assert file.encode(file.text) == data


def test_mixed_line_ends_survive_an_edit():
    file = decode(b"a\r\nb\nc\r\n")
    assert file.encode(file.text.replace("b\n", "new\nb\n")) == b"a\r\nnew\r\nb\nc\r\n"


@given(MARKDOWN)
def test_sections_follow_one_another(text):
    found = sections(text)
    assert all(section.heading <= section.start <= section.end for section in found)
    assert [section.end for section in found[:-1]] == [section.heading for section in found[1:]]


@given(MARKDOWN)
def test_inert_text_adds_no_section_and_hides_none(text):
    assert [section.title for section in sections(f"## A\n{inert(text)}\n## B\n```\n```")] == ["", "A", "B"]


@given(PLAIN | st.lists(PLAIN, max_size=3))
def test_a_field_reads_back_as_it_was_set_and_leaves_the_others(value):
    before = "---\n# Why\nfirst: 1\nkey:\n  - old\nlast: 'x'  # kept\n---\nkey: body\n"
    after = set_field(before, "key", format_value(value))
    assert {key: field.value() for key, field in read_fields(after).items()} == {
        "first": "1",
        "key": value,
        "last": "x",
    }
    assert set_field(after, "key", None) == before.replace("key:\n  - old\n", "")


@given(
    st.dates(date(1900, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d %B %Y", "%a, %b %d, %Y"]),
)
def test_dates_in_every_spelling(day, spelling):
    assert iso_date(day.strftime(spelling)) == day.isoformat()


@pytest.mark.parametrize("spelling", ["01/02/2026", "2026-02-30", "14:30", ""])
def test_doubtful_dates_are_refused(spelling):
    with pytest.raises(BadDate):
        iso_date(spelling)


def test_yaml_past_its_limits_is_refused():
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
    for text, cause in (
        (bomb, "aliases"),
        ("[" * 5000, "nest"),
        ("a" * 2_000_000, "longer"),
        ("a: [", "not valid"),
    ):
        with pytest.raises(BadYaml, match=cause):
            load_yaml(text)
