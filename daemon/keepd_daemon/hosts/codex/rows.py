"""The fields that keepd needs from the rows of a Codex transcript."""

import msgspec
from msgspec import Raw, Struct, field

from keepd_daemon.hosts.decoding import NOTHING, decode_json, decode_or


class Tokens(Struct):
    input_tokens: int = 0
    total_tokens: int = 0


class Info(Struct):
    last_token_usage: Tokens = field(default_factory=Tokens)
    model_context_window: int | None = None


class Git(Struct):
    branch: str | None = None


class Completed(Struct, gc=False):
    type: str = ""
    id: str = ""
    status: str | None = None
    content: Raw = NOTHING
    text: str | None = None
    command: list[str] | str = ""
    cwd: str | None = None
    exit_code: int | None = None
    aggregated_output: Raw = NOTHING
    stderr: str | None = None
    changes: dict[str, Raw] = {}


class Body(Struct, gc=False):
    type: str = ""
    turn_id: str | None = None
    cwd: str | None = None
    message: Raw = NOTHING
    thread_name: str | None = None
    info: Info | None = None
    item: Completed | None = None
    role: str | None = None
    content: Raw = NOTHING
    name: str | None = None
    call_id: str | None = None
    arguments: Raw = NOTHING
    input: Raw = NOTHING
    action: Raw = NOTHING
    output: Raw = NOTHING


class Row(Body, gc=False):
    """The oldest files have no payload: the row is its own body."""

    timestamp: str | None = None
    ordinal: int | None = None
    payload: Body | None = None


class _Spawn(Struct):
    parent_thread_id: str | None = None


class _Subagent(Struct):
    thread_spawn: _Spawn | None = None


class _Source(Struct):
    subagent: str | _Subagent | None = None


class Header(Struct):
    id: str = ""
    session_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git: Git | None = None
    source: str | _Source | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    subagent_history_start_ordinal: int | None = None

    def is_subagent(self) -> bool:
        return isinstance(self.source, _Source) and self.source.subagent is not None

    def conversation(self) -> str:
        """A subagent that names no parent stands alone."""
        if not (isinstance(self.source, _Source) and (subagent := self.source.subagent)):
            return self.id
        spawn = subagent.thread_spawn if isinstance(subagent, _Subagent) else None
        spawner = spawn.parent_thread_id if spawn else None
        named = (self.session_id, self.parent_thread_id, spawner, self.forked_from_id)
        return next((parent for parent in named if parent and parent != self.id), self.id)


class _HeaderRow(Header):
    payload: Header | None = None


class _Part(Struct):
    text: str = ""


ROW = msgspec.json.Decoder(Row)
_HEADER = msgspec.json.Decoder(_HeaderRow)
_TEXT: msgspec.json.Decoder[str | list[_Part]] = msgspec.json.Decoder(str | list[_Part])


def header_of(line: bytes) -> Header:
    row = decode_json(_HEADER, line)
    return row.payload or row


def text_of(content: Raw) -> str:
    text = decode_or(_TEXT, content, "") if content is not NOTHING else ""
    return text if isinstance(text, str) else "\n".join(part.text for part in text if part.text)
