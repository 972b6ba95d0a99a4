"""Reading whole transcripts, as they grow and when they are damaged."""

import os
import tracemalloc
from compression import zstd

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.hosts.claude.reader import ClaudeReader
from keepd_daemon.hosts.codex.reader import CodexReader
from keepd_daemon.hosts.gemini.reader import GeminiReader
from keepd_daemon.hosts.transcripts import files
from keepd_daemon.hosts.transcripts.stream import Stream
from tests.support import transcript_rows as made
from tests.support.transcript_rows import claude, encoded, written


def claude_turn(n):
    typed = [made.queued("enqueue", f"also {n}"), made.queued("remove")]
    return [claude("user", "go"), *typed, *made.claude_call("Bash", {"command": "make"}, "no", True)]


def codex_turn(n):
    said = made.codex("event_msg", {"type": "agent_message", "message": "ok"})
    return made.codex_turn(n, "go", said, *made.codex_call("a", "exec_command", {"cmd": "make"}, "no"), said)


def gemini_turn(n):
    said = made.gemini(f"r{n}", "gemini", "ok")
    called = said | {"toolCalls": [made.gemini_call("glob", {})]}
    return [made.gemini(f"u{n}", "user", "go"), made.GEMINI_TOUCH, said, made.GEMINI_TOUCH, called]


HOSTS = [
    (ClaudeReader, [], claude_turn, 9),
    (CodexReader, [made.codex_header(0)], codex_turn, 12),
    (GeminiReader, [made.GEMINI_HEADER], gemini_turn, 9),
]


def texts(stream):
    return [item.content.text for item in stream]


@pytest.mark.parametrize(("reader", "header", "turn", "count"), HOSTS)
@given(cuts=st.lists(st.integers(1, 700), max_size=12))
def test_however_it_grows_the_same_items_are_told_once(tmp_path, reader, header, turn, count, cuts):
    data = encoded(*header, *turn(1), *turn(2), *turn(3))
    path, position, heard = tmp_path / "t.jsonl", None, []
    path.write_bytes(b"")
    for size in [*cuts, len(data)]:
        with path.open("ab") as file:
            file.write(data[:size])
        data = data[size:]
        stream = Stream(str(path), reader(), position)
        heard += stream
        position = stream.position
        assert not stream.skipped
    assert heard == list(Stream(str(path), reader()))
    assert len({item.key for item in heard}) == len(heard) == count


@pytest.mark.parametrize(("reader", "header", "turn", "count"), HOSTS)
def test_carrying_on_reads_no_more_than_the_last_turn_again(tmp_path, reader, header, turn, count):
    path = written(tmp_path / "t.jsonl", *header, *turn(1), *turn(2), *turn(3))
    stream = Stream(str(path), reader())
    assert len(list(stream)) == count
    assert stream.position.offset - stream.position.settled < len(encoded(*turn(3)))
    assert list(Stream(str(path), reader(), stream.position)) == []


def test_a_rewritten_or_truncated_file_is_told_from_its_start(tmp_path):
    path, position = tmp_path / "t.jsonl", None
    for moment, said in enumerate((["a", "b"], ["c"], ["d"], ["e", "f", "g"])):
        os.utime(written(path, *(claude("user", text) for text in said)), (moment, moment))
        stream = Stream(str(path), ClaudeReader(), position)
        assert texts(stream) == said
        position = stream.position


def test_bad_rows_are_counted_and_a_huge_one_is_never_held(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_ROW_BYTES", 100_000)
    path = tmp_path / "t.jsonl"
    bad = b'{"type":"us\n[1]\n\n' + encoded(claude("user", "x" * 5_000_000))
    path.write_bytes(encoded(claude("user", "a")) + bad + encoded(claude("user", "b\ud83d")))
    stream = Stream(str(path), ClaudeReader())
    tracemalloc.start()
    said, peak = texts(stream), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (said, stream.skipped) == (["a", "b\ufffd"], 3) and peak < 1_000_000


def test_a_compressed_file_whole_and_damaged(tmp_path):
    data = encoded(made.codex_header(0), *codex_turn(1))
    path, packed = tmp_path / "t.jsonl.zst", zstd.compress(data)
    path.write_bytes(packed)
    assert len(list(Stream(str(path), CodexReader()))) == 4
    for damaged in (packed[:-9], data):
        path.write_bytes(damaged)
        stream = Stream(str(path), CodexReader())
        assert not list(stream) and stream.problem and not stream.position.size


def test_what_is_no_file_is_a_problem_and_never_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, problem in (("pipe", "not a regular file"), ("gone", "No such file or directory")):
        stream = Stream(str(tmp_path / name), ClaudeReader())
        assert (list(stream), stream.problem) == ([], problem)


def test_a_position_holds_no_text(tmp_path):
    stream = Stream(str(written(tmp_path / "t.jsonl", *claude_turn(1)[:-1])), ClaudeReader())
    assert list(stream) and all(isinstance(each, int) for each in msgspec.structs.astuple(stream.position))


def test_a_command_that_outlives_its_turn_is_told_when_it_ends(tmp_path):
    begun = made.codex_call("a", "exec_command", {"cmd": "make"}, "Process running with session ID 7")
    path = written(tmp_path / "t.jsonl", made.codex_header(0), *made.codex_turn(1, "go", *begun))
    stream = Stream(str(path), CodexReader())
    assert texts(stream) == ["go"]
    polled = made.codex_call("b", "write_stdin", {"session_id": 7}, "Process exited with code 0")
    path.write_bytes(path.read_bytes() + encoded(*made.codex_turn(2, "and?", *polled)))
    _, call = Stream(str(path), CodexReader(), stream.position)
    assert call.content.command == "make"
