"""The wrapping that every request and reply shares. Each message is one JSON frame."""

from typing import Any, get_args

from msgspec import Raw, Struct

from keepd_protocol.hosts import LIMIT_VARIABLES, PROJECT_VARIABLES, SESSION_VARIABLES

MAX_MESSAGE_BYTES = 64 * 1024 * 1024

# The daemon's environment is not the caller's, so variables with these prefixes travel with each request.
FORWARDED_VARIABLES = (
    "KEEPD_",
    "KON_",
    *LIMIT_VARIABLES,
    *SESSION_VARIABLES,
    *PROJECT_VARIABLES,
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GNUPGHOME",
    "GPG_TTY",
    "SSH_AUTH_SOCK",
    "XDG_CONFIG_HOME",
)


class Request[ReplyT](Struct, tag_field="method"):
    """A subclass names its method and its reply: `class Add(Request[Added], tag="add")`."""

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Caller(Struct):
    cwd: str
    env: dict[str, str] = {}
    channel: str = "api"  # api, cli, mcp, hook or dashboard
    tool_call: str = ""  # the host's id for the MCP call being served
    conversation: str = ""  # the one that made that call, if the host says


class Envelope(Struct):
    """Sending the same `id` again never repeats a write."""

    protocol: int
    id: str
    caller: Caller
    request: Raw


class Failure(Struct):
    code: str
    message: str
    remedy: str = ""


class Response(Struct, omit_defaults=True):
    """One of a result, an error, or progress. Empty progress only says that the daemon is still at work."""

    id: str
    result: Raw = Raw(b"null")
    error: Failure | None = None
    progress: str | None = None
