"""Reading a transcript as it grows."""

import json
import os

from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.hosts.claude.reader import read_facts
from keepd_daemon.hosts.events import Compaction, Summary, ToolCall, Usage, UserRequest
from keepd_daemon.hosts.transcripts import tail
from keepd_daemon.hosts.transcripts.tail import ReadPosition, read_gain
from tests.support.chat import usage_row

BOUNDARY = {"type": "system", "subtype": "compact_boundary"}
NOISE = [
    usage_row(10, model="<synthetic>"),
    usage_row(999_999, isSidechain=True),
    {"type": "attachment", "attachment": {"text": json.dumps(usage_row(5))}},
    {"type": "assistant", "message": {"usage": "unknown"}},
    [1, 2],
]


def lines(*rows):
    return b"".join(json.dumps(row).encode() + b"\n" for row in rows)


def measures(facts):
    return [
        fact.tokens if isinstance(fact, Usage) else "boundary"
        for fact in facts
        if isinstance(fact, Usage | Compaction)
    ]


@given(
    st.lists(st.one_of(st.integers(11, 10**6), st.just("boundary"), st.sampled_from(NOISE)), max_size=12),
    st.lists(st.integers(1, 400), min_size=1, max_size=8),
)
def test_however_it_is_cut_each_row_is_told_once(tmp_path, items, cuts):
    told = [item for item in items if isinstance(item, int | str)]
    data = lines(
        *(
            usage_row(item) if isinstance(item, int) else BOUNDARY if item == "boundary" else item
            for item in items
        )
    )
    path = tmp_path / "transcript"
    path.write_bytes(b"")
    cursor, heard = ReadPosition(), []
    for size in [*cuts, len(data)]:
        with path.open("ab") as file:
            file.write(data[:size])
        data = data[size:]
        gain = read_gain(str(path), cursor, read_facts)
        cursor, heard = gain.cursor, heard + measures(gain.facts)
    assert heard == told


def test_usage_is_found_behind_huge_rows_and_not_behind_a_boundary(tmp_path):
    path = tmp_path / "transcript"
    huge = {"type": "attachment", "text": "x" * (2 * tail.RECENT_BYTES)}
    path.write_bytes(
        lines(usage_row(100), usage_row(200, text="y" * 1_000_000), huge, huge) + b'{"type": "assis'
    )
    assert measures(read_gain(str(path), ReadPosition(), read_facts).facts) == [200]
    path.write_bytes(lines(usage_row(100), BOUNDARY, huge))
    assert measures(read_gain(str(path), ReadPosition(), read_facts).facts) == ["boundary"]


def test_only_the_gain_is_read(tmp_path, monkeypatch):
    path = tmp_path / "transcript"
    path.write_bytes(lines(*[usage_row(100, text="x" * 1000)] * 20_000))
    sizes, pread = [], os.pread
    monkeypatch.setattr(
        os, "pread", lambda descriptor, size, at: sizes.append(size) or pread(descriptor, size, at)
    )
    cursor = read_gain(str(path), ReadPosition(), read_facts).cursor
    assert sum(sizes) < 2 * tail.RECENT_BYTES
    sizes.clear()
    with path.open("ab") as file:
        file.write(lines(usage_row(300)))
    assert measures(read_gain(str(path), cursor, read_facts).facts) == [300] and sum(sizes) < 10_000


def test_a_rewritten_transcript_is_read_again(tmp_path):
    path, cursor = tmp_path / "transcript", ReadPosition()
    for moment, rows in enumerate(([100, 200], [300], [400], [500, 600, 700])):
        path.write_bytes(lines(*map(usage_row, rows)))
        os.utime(path, (moment, moment))
        gain = read_gain(str(path), cursor, read_facts)
        assert measures(gain.facts) == rows and not gain.continuous
        cursor = gain.cursor


def test_the_users_words_and_tool_outcomes_are_told_apart_from_the_hosts():
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "exit 3"}}
    result = {"type": "tool_result", "tool_use_id": "t1", "is_error": True, "content": "Exit code 3"}
    rows = lines(
        {"type": "user", "message": {"content": "hello"}},
        {"type": "user", "message": {"content": "A summary"}, "isCompactSummary": True},
        {"type": "user", "message": {"content": [{"type": "text", "text": "A skill"}]}, "isMeta": True},
        {"type": "user", "message": {"content": "<command-name>/compact</command-name>"}},
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [result]}},
    )
    failed = ToolCall("Bash", "execute", "t1", "exit 3", "exit 3", failed=True, error="Exit code 3")
    assert read_facts(rows.split(b"\n")) == [UserRequest("hello"), Summary("A summary"), failed]
