"""The fields that keepd needs from the rows of a Gemini CLI transcript."""

import msgspec
from msgspec import Raw, Struct, field

from keepd_daemon.hosts.decoding import NOTHING, decode_or


class Tokens(Struct, gc=False):
    input: int = 0


class Part(Struct, gc=False):
    text: str = ""
    thought: bool | str | None = None


class Call(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Raw = NOTHING
    status: str = ""
    timestamp: str | None = None
    result: Raw = NOTHING


class Patch(Struct, rename="camel"):
    remove_ids: list[str] = []


class Update(Struct, gc=False):
    summary: str | None = None
    messages: list[Raw] = []


class Row(Update, rename="camel", gc=False):
    """A header, a message or an operation. An older file is one header that holds its messages."""

    session_id: str = ""
    kind: str | None = None
    id: str = ""
    type: str = ""
    timestamp: str | None = None
    content: str | Part | list[str | Part] | None = None
    display_content: str | Part | list[str | Part] | None = None
    tool_calls: list[Call] | None = None
    tokens: Tokens | None = None
    model: str | None = None
    patch: Patch | None = field(default=None, name="$patch")
    update: Update | None = field(default=None, name="$set")


class Response(Struct, gc=False):
    output: str = ""
    error: str = ""


class _Function(Struct, gc=False):
    response: Response | None = None


class _Result(Struct, rename="camel", gc=False):
    function_response: _Function | None = None


ROW = msgspec.json.Decoder(Row)
_RESULTS = msgspec.json.Decoder(list[_Result])


def text_of(content: str | Part | list[str | Part] | None) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, Part):
        return "" if content.thought else content.text
    return content or ""


def response_of(call: Call) -> Response:
    functions = (part.function_response for part in decode_or(_RESULTS, call.result, []))
    return next((each.response for each in functions if each and each.response), Response())
