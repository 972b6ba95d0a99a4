"""The Model Context Protocol, as far as a server of tools needs it."""

import io
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, field

from keepd.connection import Connection
from keepd.mcp import relay
from keepd.mcp.tool import Answer, Session, Tool
from keepd.mcp.tools import all_tools
from keepd.mcp.wire import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    Id,
    Message,
    Notification,
    Problem,
    Reply,
    Wire,
)
from keepd_protocol.version import VERSION

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

# These are agreed on once, by `initialize`. The later ones are named in every request.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSIONS = ("2026-07-28",)
BATCH_VERSIONS = ("2024-11-05", "2025-03-26")  # later versions forbid JSON-RPC batches
MAX_CALLS_AT_ONCE = 16

_UNSUPPORTED_VERSION = -32022
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CLIENT_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
_SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"
_SERVER_KEY = "io.modelcontextprotocol/serverInfo"
_SERVER = {"name": "keepd", "version": VERSION}
_CAPABILITIES = {"tools": {"listChanged": False}}
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}


class _Parameters(Struct, rename="camel"):
    """Those of every method that is served."""

    meta: dict[str, Any] | None = field(default=None, name="_meta")
    protocol_version: str = ""
    name: str = ""
    arguments: Any = None
    cursor: str | None = None
    notifications: dict[str, Any] | None = None


def serve(project: str) -> None:
    wire = Wire(io.FileIO(sys.stdin.fileno(), closefd=False), sys.stdout.buffer)
    sys.stdout = sys.stderr  # a stray print must not reach the host
    _Server(wire, Connection(project, channel="mcp")).run()


class _Server:
    def __init__(self, wire: Wire, connection: Connection) -> None:
        self._wire = wire
        self._connection = connection
        self._entry_versions: dict[str, str] = {}
        self._tools = all_tools()
        self._relay = relay.Relay()
        self._awaited: set[Id] = set()  # the calls that are neither answered nor cancelled
        self._handshake_version = ""  # empty until `initialize`

    def run(self) -> None:
        for message in self._wire.messages():
            if isinstance(message, list):
                if replies := [reply for item in message if (reply := self._reply_to_batch_item(item))]:
                    self._wire.send(replies)
            elif isinstance(message.id, Id) and _calls_a_tool(message):
                self._awaited.add(message.id)
                self._workers.submit(self._work, message.id, message)
            elif reply := self._reply(message):
                self._wire.send(reply)
            self._relay.pass_on()
        self._workers.shutdown()  # a sync that was sent just before the host left is still saved

    @cached_property
    def _workers(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor  # slow to import, and not needed to start

        return ThreadPoolExecutor(MAX_CALLS_AT_ONCE)

    def _work(self, request_id: Id, message: Message) -> None:
        """A cancelled call is not begun and gets no reply. One that the daemon already has takes effect."""
        if request_id in self._awaited:
            reply = self._reply(message)
            if reply and request_id in self._awaited:
                self._awaited.discard(request_id)
                self._wire.send(reply)

    def _reply_to_batch_item(self, item: Message | Reply) -> Reply | None:
        if isinstance(item, Reply):
            return item
        meta = (item.params or {}).get("_meta")
        is_stateless = isinstance(meta, dict) and _VERSION_KEY in meta
        is_allowed = not is_stateless and self._handshake_version in ("", *BATCH_VERSIONS)
        if item.method and isinstance(item.id, Id) and (item.method == "initialize" or not is_allowed):
            message = f"A batch requires protocol version <= {BATCH_VERSIONS[-1]}, and no `initialize`."
            return Reply(item.id, error=Problem(INVALID_REQUEST, message))
        return self._reply(item)

    def _reply(self, message: Message) -> Reply | None:
        cancelled = (message.params or {}).get("requestId")
        if message.method == "notifications/cancelled" and isinstance(cancelled, Id):
            self._awaited.discard(cancelled)
        if message.method is None or not isinstance(message.id, Id):
            return None
        try:
            parameters = msgspec.convert(message.params or {}, _Parameters)
        except msgspec.ValidationError as error:
            return Reply(message.id, error=Problem(INVALID_PARAMS, f"{error}."))
        meta = parameters.meta or {}
        stateless = self._is_stateless(message.method, meta)
        if stateless and (problem := _validate_meta(meta)):
            return Reply(message.id, error=problem)
        if stateless and message.method == "subscriptions/listen":
            return self._open_subscription(message.id, parameters)
        result = self._result(message.method, parameters, stateless)
        if isinstance(result, Problem):
            return Reply(message.id, error=result)
        if stateless:
            result |= {"resultType": "complete", "_meta": {_SERVER_KEY: _SERVER}}
        return Reply(message.id, result)

    def _is_stateless(self, method: str, meta: dict[str, Any]) -> bool:
        """Whether the request follows `STATELESS_VERSIONS`, even if its `_meta` is incomplete."""
        if method == "initialize":
            return False
        if method == "server/discover" or _VERSION_KEY in meta:
            return True
        return _CLIENT_CAPABILITIES_KEY in meta and not self._handshake_version

    def _open_subscription(self, request_id: Id, parameters: _Parameters) -> Reply | None:
        """Acknowledge with an empty filter, since the tool list is constant. The request stays open."""
        if parameters.notifications is None:
            return Reply(request_id, error=Problem(INVALID_PARAMS, "`notifications` is missing."))
        acknowledgment = {"_meta": {_SUBSCRIPTION_KEY: request_id}, "notifications": {}}
        self._wire.send(Notification("notifications/subscriptions/acknowledged", acknowledgment))
        return None

    def _result(self, method: str, parameters: _Parameters, stateless: bool) -> dict[str, Any] | Problem:
        match method:
            case "tools/call" if parameters.name:
                answer = self._call(parameters.name, parameters.arguments, parameters.meta or {})
                if isinstance(answer, Problem):
                    return answer
                return {"content": [{"type": "text", "text": answer.text}], "isError": answer.failed}
            case "tools/call":
                return Problem(INVALID_PARAMS, "The call names no tool.")
            # A handshake client may serialize an unset cursor as "".
            case "tools/list" if parameters.cursor or (stateless and parameters.cursor is not None):
                return Problem(INVALID_PARAMS, "Invalid cursor: the tool list has a single page.")
            case "tools/list":
                tools = [_describe(tool) for tool in self._tools.values()]
                return {"tools": tools, **(_UNCACHED if stateless else {})}
            case "ping" if not stateless:
                return {}
            case "initialize":
                requested = parameters.protocol_version
                version = requested if requested in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
                self._handshake_version = version
                return {"protocolVersion": version, "capabilities": _CAPABILITIES, "serverInfo": _SERVER}
            case "server/discover":
                return {"supportedVersions": STATELESS_VERSIONS, "capabilities": _CAPABILITIES, **_UNCACHED}
        return Problem(METHOD_NOT_FOUND, "Method not found", method)

    def _call(self, name: str, arguments: Any, meta: dict[str, Any]) -> Answer | Problem:
        if name == relay.TOOL_NAME and relay.MODELS_CALL not in meta:
            return Answer(self._relay.output(arguments if isinstance(arguments, dict) else {}))
        if name not in self._tools:
            return Problem(INVALID_PARAMS, Answer.quoting(f"Unknown tool: {name[:80]}").text)
        conversation = str(meta.get("sessionId") or "") or None
        session = Session(
            self._connection, str(meta.get(relay.MODELS_CALL, "")), conversation, self._entry_versions
        )
        return self._tools[name].call(session, arguments)


def _validate_meta(meta: dict[str, Any]) -> Problem | None:
    """Check the fields that every stateless request must carry."""
    version = meta.get(_VERSION_KEY)
    if not isinstance(version, str):
        return Problem(INVALID_PARAMS, f"`_meta` requires the string `{_VERSION_KEY}`.")
    if version not in STATELESS_VERSIONS:
        versions = {"supported": STATELESS_VERSIONS, "requested": version}
        return Problem(_UNSUPPORTED_VERSION, "Unsupported protocol version", versions)
    if not isinstance(meta.get(_CLIENT_CAPABILITIES_KEY), dict):
        return Problem(INVALID_PARAMS, f"`_meta` requires the object `{_CLIENT_CAPABILITIES_KEY}`.")
    return None


def _calls_a_tool(message: Message) -> bool:
    """Tool events are answered in turn by the thread that reads them, since the host waits for each."""
    return message.method == "tools/call" and (message.params or {}).get("name") != relay.TOOL_NAME


def _describe(tool: Tool[Any]) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.schema(),
        "annotations": tool.build_annotations(),
    }
