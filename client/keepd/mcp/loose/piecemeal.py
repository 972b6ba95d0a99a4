"""Saving the rest of an update that the daemon has refused for one of its parts.

A refusal writes nothing, and syncs add up. So the parts are sent one by one, and the rules stay the daemon's.
"""

from collections.abc import Callable, Iterator
from typing import Any

from keepd_protocol.context import Synced, Update
from keepd_protocol.errors import ErrorCode, KeepdError

REFUSALS = (ErrorCode.INVALID, ErrorCode.TOO_LARGE, ErrorCode.UNCLOSED_PRIVATE)


def sync_piecemeal(
    send: Callable[[Update], Synced], update: Update, ignored: list[str]
) -> tuple[Synced, bool]:
    """The replies as one, and whether any part was taken. `ignored` gets a sentence for each that was not."""

    def save(name: str, value: Any, first: int = 0) -> Iterator[Synced]:
        try:
            yield send(Update(**{name: value}))
        except KeepdError as error:
            if error.code not in REFUSALS:
                raise
            # Next steps replace those before them, so they stand or fall together.
            if name == "next_steps" or not isinstance(value, list):
                ignored.append(f"Ignored `{name}`. {error}")
            elif half := len(value) // 2:
                yield from save(name, value[:half], first)
                yield from save(name, value[half:], first + half)
            else:
                ignored.append(f"Ignored item {first + 1} of `{name}`. {error}")

    replies = [send(Update())]  # this lifts the block, or fails if the fault was in no part
    for name in Update.__struct_fields__:
        if (value := getattr(update, name)) != getattr(Update(), name):
            replies += save(name, value)
    whole = replies[-1]
    whole.released = replies[0].released
    whole.saved = all(reply.saved for reply in replies)
    whole.reflect = any(reply.reflect for reply in replies)
    whole.warnings = [*dict.fromkeys(warning for reply in replies for warning in reply.warnings)]
    return whole, len(replies) > 1
