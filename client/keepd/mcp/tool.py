"""How a tool is described: its arguments are a struct, from which the schema is made."""

from collections.abc import Callable
from typing import Any, Self

import msgspec
from msgspec import Struct

from keepd.connection import Connection
from keepd_protocol.envelope import Request
from keepd_protocol.errors import KeepdError
from keepd_protocol.knowledge import EntryDetail
from keepd_protocol.plain_text import printable, without_tags

_MAX_REMARKS = 20


class Answer(Struct):
    text: str
    failed: bool = False

    @classmethod
    def quoting(cls, text: str, failed: bool = False) -> Self:
        """Any result or error may hold stored text, a file name or the agent's own input."""
        return cls(without_tags(printable(text)), failed)


class Session(Struct, frozen=True):
    """The daemon, as one tool call reaches it."""

    connection: Connection
    tool_call: str  # the host's id for this call, if it sends one
    conversation: str | None  # if the host names it
    entry_versions: dict[str, str] = {}  # by id, as this server last showed them to the agent
    changed: list[str] = []  # sentences about the arguments, which end the answer
    ignored: list[str] = []

    def call[ReplyT](self, request: Request[ReplyT]) -> ReplyT:
        return self.connection.call(
            request, tool_call=self.tool_call, conversation=str(self.conversation or "")
        )

    def get_version(self, given_id: str) -> str:
        """Return the version that the agent last saw of the entry whose id starts with `given_id`, if any."""
        prefix = given_id.strip().lower()
        versions = {version for key, version in self.entry_versions.items() if key.lower().startswith(prefix)}
        return versions.pop() if len(versions) == 1 else ""

    def record_version(self, entry: EntryDetail, given_id: str) -> None:
        """`given_id` is how the agent named `entry`: by a prefix, or by an earlier version's id."""
        prefix = given_id.strip().lower()
        known_ids = [key for key in self.entry_versions if key.lower().startswith(prefix)]
        self.entry_versions.update(dict.fromkeys([*known_ids, prefix, entry.id], entry.version))


class Tool[ArgumentsT: Struct](Struct, frozen=True):
    name: str
    description: str
    arguments: type[ArgumentsT]
    run: Callable[[Session, ArgumentsT], str]
    read_only: bool = False
    destructive: bool = False  # it can delete stored data irreversibly
    reshape: Callable[[Session, Any], Any] | None = None  # for loose forms that only this tool has

    def call(self, session: Session, given: Any) -> Answer:
        from keepd.mcp.loose.fitting import Fitting, Unusable  # the server starts sooner without

        failed = True
        try:
            given = self.reshape(session, given) if self.reshape else given
            fitted = Fitting(session.changed, session.ignored).fit(given or {}, self.schema())
            text, failed = self.run(session, msgspec.convert(fitted, self.arguments)), False
        except Unusable as problem:
            text = f"Nothing was done: the call {problem}."
        except RecursionError:
            text = "Nothing was done: the arguments are nested too deeply."
        except KeepdError as error:
            text = str(error)
        except Exception as error:  # the host waits for an answer, whatever went wrong
            text = f"keepd could not serve this call: {error!r}"
        remarks = [*dict.fromkeys([*session.ignored, *session.changed])]
        if len(remarks) > _MAX_REMARKS:
            remarks[_MAX_REMARKS:] = [f"{len(remarks) - _MAX_REMARKS:,} more were ignored or changed."]
        return Answer.quoting("\n".join([text, *[""] * bool(remarks), *remarks]), failed)

    def build_annotations(self) -> dict[str, bool]:
        """Without both hints, MCP's defaults describe a writing tool as destructive and open-world."""
        if self.read_only:
            return {"readOnlyHint": True}
        return {"destructiveHint": self.destructive, "openWorldHint": False}

    def schema(self) -> dict[str, Any]:
        (root,), definitions = msgspec.json.schema_components([self.arguments], ref_template="{name}")
        compact: dict[str, Any] = _compact(root, definitions)
        return compact


def _compact(schema: dict[str, Any], definitions: dict[str, Any]) -> Any:
    """Only what a model needs, since every conversation pays for the tool list."""
    if "$ref" in schema:
        named = {key: value for key, value in definitions[schema["$ref"]].items() if key != "description"}
        return _compact(named | {key: schema[key] for key in schema if key != "$ref"}, definitions)
    choices = [choice for choice in schema.get("anyOf", []) if choice.get("type") != "null"]
    if len(choices) == 1:
        return _compact(choices[0] | {key: schema[key] for key in schema if key != "anyOf"}, definitions)
    kept = {key: schema[key] for key in ("type", "enum", "description", "required") if schema.get(key)}
    if "enum" in kept:
        kept["type"] = "string"
    if "items" in schema:
        kept["items"] = _compact(schema["items"], definitions)
    if "properties" in schema:
        kept["properties"] = {
            name: _compact(field, definitions) for name, field in schema["properties"].items()
        }
    return kept
