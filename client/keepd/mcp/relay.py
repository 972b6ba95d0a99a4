"""Claude Code's tool events, delivered to the running MCP server so that they start no process.

The tool is not listed, so the model cannot call it.
"""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from keepd.hook.keepd_hook import Link
from keepd.mcp.headroom import Headroom
from keepd.mcp.wire import with_whole_characters
from keepd_protocol.hook import WANTS_CEILING

TOOL_NAME = "host_event"
# Claude Code puts this on every call that the model makes, and on none that a hook makes.
MODELS_CALL = "claudecode/toolUseId"

# The host fills each in as a string: JSON for anything that is not text, and empty if it is missing.
_TEXTS = (
    *("hook_event_name", "session_id", "transcript_path", "cwd", "model"),
    *("tool_name", "tool_use_id", "error", "agent_id", "agent_type"),
)
_OBJECTS = ("tool_input", "context_window")
_TASK_ID = "tool_response.task.id"  # all that is needed of a response, which can be huge
# Events are answered in turn, so those behind one that timed out are let through at once.
_REST_SECONDS = 0.1
# After these, the daemon has nothing to say but what the guard says. A command may be a commit or a proposal.
_QUIET_TOOLS = ("Read", "Grep", "Glob", "WebFetch", "WebSearch", "Edit", "MultiEdit", "Write", "NotebookEdit")
_MAX_POSTED_BYTES = 100_000  # more would fill the socket's buffer, and so wait anyway


def handler_input() -> dict[str, str]:
    """The `input` of the `mcp_tool` hook."""
    return {name: f"${{{name}}}" for name in (*_TEXTS, *_OBJECTS, _TASK_ID)}


class Relay:
    """One thread at a time may use it."""

    def __init__(self) -> None:
        self._link = Link(f"{WANTS_CEILING}=1".encode())
        self._headroom = Headroom()
        self._held = b""
        self._posted = False
        self._resting_until = 0.0

    def output(self, fields: dict[str, Any]) -> str:
        """What the command hook would print. It fails open alike."""
        if fields.get("hook_event_name") not in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
            return ""  # above all, no prompt: a typed command can approve a memory
        if time.monotonic() < self._resting_until:
            return ""
        self.pass_on()
        with self._failing_open():
            return self._send(fields)
        return ""

    def pass_on(self) -> None:
        """Call this once the host has its reply, which waking the daemon would have held up."""
        payload, self._held = self._held, b""
        if payload:
            with self._failing_open():
                self._posted = self._link.post("claude", payload)
                if not self._posted:
                    self._headroom.ceiling = 0
                    self._link.ask("claude", payload, listening=False)

    @contextlib.contextmanager
    def _failing_open(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self._resting_until = time.monotonic() + _REST_SECONDS
        except OSError, ValueError, TypeError, RecursionError:
            pass

    def _send(self, fields: dict[str, Any]) -> str:
        payload = _payload(fields)
        # Only one event is under way at a time, so the daemon sees them in order.
        if self._posted:
            self._posted, self._headroom.ceiling = False, 0
            with contextlib.suppress(ConnectionError):
                self._take(self._link.collect())
        is_far = self._headroom.remains(str(fields.get("transcript_path", "")))
        is_quiet = fields["hook_event_name"] == "PostToolUse" and fields.get("tool_name") in _QUIET_TOOLS
        if is_far and is_quiet and len(payload) <= _MAX_POSTED_BYTES:
            self._held = payload
            return ""
        self._headroom.ceiling = 0
        return self._take(self._link.ask("claude", payload))

    def _take(self, reply: bytes) -> str:
        output, _, ceiling = reply.partition(b"\0")
        self._headroom.ceiling = int(ceiling or 0)
        return output.decode()


def _payload(fields: dict[str, Any]) -> bytes:
    """As the command hook would have read it."""
    payload = {name: fields.get(name, "") for name in _TEXTS}
    payload["tool_response"] = {"task": {"id": fields.get(_TASK_ID, "")}}
    for name in filter(fields.get, _OBJECTS):
        payload[name] = msgspec.json.decode(with_whole_characters(fields[name]), type=Raw)
    return msgspec.json.encode(payload)
