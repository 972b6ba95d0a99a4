"""The fields that keepd needs from the rows of a Claude Code transcript."""

import msgspec
from msgspec import Raw, Struct

from keepd_daemon.hosts.decoding import NOTHING, decode_or


class Tokens(Struct, gc=False):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Raw = NOTHING
    tool_use_id: str = ""
    is_error: bool | None = None
    content: Raw = NOTHING


class Message(Struct, gc=False):
    model: str | None = None
    content: str | list[Block] | None = None
    usage: Tokens | None = None


class Boundary(Struct, rename="camel"):
    trigger: str = ""
    pre_tokens: int | None = None
    post_tokens: int | None = None


class Origin(Struct, gc=False):
    kind: str = ""


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    command_mode: str | None = None
    prompt: Raw = NOTHING
    origin: Origin | None = None


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    repeats_compact_summary: bool | None = None
    origin: Origin | None = None
    requested_model: str | None = None
    message: Message | None = None
    compact_metadata: Boundary | None = None
    tool_use_result: Raw = NOTHING
    attachment: Attachment | None = None
    operation: str | None = None
    content: Raw = NOTHING
    ai_title: str | None = None
    custom_title: str | None = None


class Details(Struct):
    """Of the input or the result of a tool that speaks to the user."""

    plan: str | None = None
    answers: dict[str, str | list[str]] = {}


ROW = msgspec.json.Decoder(Row)
DETAILS = msgspec.json.Decoder(Details)
_CONTENT: msgspec.json.Decoder[str | list[Block]] = msgspec.json.Decoder(str | list[Block])


def is_warmup_prompt(row: Row) -> bool:
    """Claude Code 2.0 primed its prompt cache with sidechains whose only prompt is `Warmup`."""
    is_sidechain_root = row.is_sidechain and row.type == "user" and not row.parent_uuid
    return bool(is_sidechain_root and row.message and text_of(row.message.content) == "Warmup")


def text_of(content: str | list[Block] | Raw | None) -> str:
    if isinstance(content, Raw):
        content = decode_or(_CONTENT, content, "")
    if isinstance(content, list):
        return "\n".join([block.text for block in content if block.type == "text"])
    return content or ""
