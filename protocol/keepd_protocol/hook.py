"""The hook's message: three frames, which it can write without importing a serializer.

    HOOK_TAG | header | the host's payload, untouched

The header is NUL-separated: version, host, deadline, revived (0 or 1), working directory, then NAME=value
for each forwarded variable. The reply is one frame: a status byte, then the bytes to print.

A sender that adds WANTS_CEILING to the variables may get a NUL and a number after those bytes: the tokens
below which this conversation is far from every threshold. Until then it may post events with a deadline of 0,
and need not wait for their replies.
"""

import os

from msgspec import Struct

from keepd_protocol.envelope import Caller
from keepd_protocol.errors import ErrorCode, KeepdError

HOOK_TAG = b"hook/1"
STATUS_OK = b"."
STATUS_OUTDATED = b"^"  # the hook is newer than the daemon, and starts its replacement
WANTS_CEILING = "WANTS_CEILING"


class HookHeader(Struct):
    version: str
    host: str
    deadline: float  # epoch seconds after which nobody is listening
    revived: bool  # the hook found the daemon dead and started this one
    caller: Caller
    wants_ceiling: bool = False


def decode_header(frame: bytes) -> HookHeader:
    try:
        version, host, deadline, revived, cwd, *variables = os.fsdecode(frame).split("\0")
        env = dict(variable.split("=", 1) for variable in variables)
        wants_ceiling = env.pop(WANTS_CEILING, "") == "1"
        caller = Caller(cwd, env, "hook")
        return HookHeader(version, host, float(deadline), revived == "1", caller, wants_ceiling)
    except ValueError:
        raise KeepdError(ErrorCode.BAD_REQUEST, "A hook's header is malformed.") from None
