"""JSON-RPC over a pair of byte streams, one message to a line."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO, Literal

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

# The longest text that keepd stores still fits with every character escaped.
MAX_LINE_BYTES = 16 * 1024 * 1024

PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602

_CHUNK_BYTES = 256 * 1024
_EDGE_BYTES = 1024
_ID = rb'"id"\s*:\s*(-?\d{1,18}|"[ !#-\[\]-~]*")\s*'
_TEXT_MEMBER = rb'"\w+"\s*:\s*"[^"\\]*"\s*'
_LEADING_ID = rb"\A\s*\{\s*(?:%s,\s*)*%s[,}]" % (_TEXT_MEMBER, _ID)
_TRAILING_ID = rb",\s*%s(?:,\s*%s)*\}\s*\Z" % (_ID, _TEXT_MEMBER)

Id = int | str


class Message(Struct):
    """A request. Without an id it is a notification, and without a method a reply."""

    jsonrpc: Literal["2.0"]
    id: Id | UnsetType | None = UNSET
    method: str | None = None
    params: dict[str, Any] | None = None
    result: Any = UNSET
    error: Any = UNSET

    def __post_init__(self) -> None:
        if self.method is None and self.result is UNSET and self.error is UNSET:
            raise ValueError("`method` is missing")
        if self.method is not None and self.id is None:
            raise ValueError("`id` must be a string or an integer, got null")


class Notification(Struct, tag_field="jsonrpc", tag="2.0"):
    method: str
    params: dict[str, Any]


class Problem(Struct, omit_defaults=True):
    code: int
    message: str
    data: Any = None


class Reply(Struct, tag_field="jsonrpc", tag="2.0", omit_defaults=True):
    id: Id | None
    result: dict[str, Any] | None = None
    error: Problem | None = None


class Wire:
    """One thread reads. Any may send."""

    def __init__(self, source: io.RawIOBase, sink: BinaryIO) -> None:
        self._source = io.BufferedReader(source, _CHUNK_BYTES)
        self._sink = sink
        self._lock = threading.Lock()

    def messages(self) -> Iterator[Message | list[Message | Reply]]:
        """Until the input ends. An invalid line is answered here; an invalid batch item is a `Reply`."""
        while line := self._source.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                line = line[:_EDGE_BYTES] + self._skip_line(line[-_EDGE_BYTES:])
                message = f"The message is over {MAX_LINE_BYTES:,} bytes. Split it."
                self.send(_build_error_reply(line, INVALID_REQUEST, message))
            elif not line.isspace():
                try:
                    yield _decode(line)
                except msgspec.ValidationError as error:
                    self.send(_build_error_reply(line, INVALID_REQUEST, f"This is not a request: {error}."))
                except ValueError, RecursionError:
                    message = "The message is not JSON, or is nested too deeply."
                    self.send(_build_error_reply(line, PARSE_ERROR, message))

    def send(self, reply: Reply | Notification | list[Reply]) -> None:
        with self._lock:
            self._sink.write(msgspec.json.encode(reply) + b"\n")
            self._sink.flush()

    def _skip_line(self, end: bytes) -> bytes:
        """Returns its last bytes."""
        while not end.endswith(b"\n") and (chunk := self._source.readline(_CHUNK_BYTES)):
            end = (end + chunk)[-_EDGE_BYTES:]
        return end


def _build_error_reply(data: bytes, code: int, message: str) -> Reply:
    """A host waits until it sees its id, which it writes either before or after the parameters."""
    match = re.search(_LEADING_ID, data[:_EDGE_BYTES]) or re.search(_TRAILING_ID, data[-_EDGE_BYTES:])
    request_id = None
    with contextlib.suppress(ValueError):
        request_id = msgspec.json.decode(match[1]) if match else None
    return Reply(request_id, error=Problem(code, message))


def with_whole_characters(text: str) -> str:
    """JavaScript cuts strings in the middle of a character, and strict JSON readers refuse what it writes."""
    if "\\ud" in text or "\\uD" in text:
        import json

        with contextlib.suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace").decode()
    return text


_DECODER: msgspec.json.Decoder[Message | list[Raw]] = msgspec.json.Decoder(Message | list[Raw])


def _decode(line: bytes) -> Message | list[Message | Reply]:
    decoded = _DECODER.decode(with_whole_characters(line.decode(errors="replace")))
    if isinstance(decoded, Message):
        return decoded
    if not decoded:
        raise msgspec.ValidationError("the batch is empty")
    return [_decode_batch_item(item) for item in decoded]


def _decode_batch_item(item: Raw) -> Message | Reply:
    try:
        return msgspec.json.decode(item, type=Message)
    except msgspec.ValidationError as error:
        return _build_error_reply(bytes(item), INVALID_REQUEST, f"This is not a request: {error}.")
