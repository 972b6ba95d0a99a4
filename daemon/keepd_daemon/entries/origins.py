"""The conversation that each entry came from. Like history it is personal, so it is not in the entry."""

import contextlib
import time
from collections.abc import Sequence

import msgspec

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_bytes
from keepd_daemon.disk.state import State
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.home import Home
from keepd_protocol.errors import KeepdError


class Noted(State, kw_only=True):
    entry: str
    conversation: str
    turn: int  # 0 if only the time is known
    time: float


def note_origin(
    transaction: Transaction, home: Home, entry: str, conversation: str, turn: int = 0, at: float = 0
) -> None:
    noted = Noted(entry=entry, conversation=conversation, turn=turn, time=at or time.time())
    with contextlib.suppress(KeepdError):  # the entry is worth keeping without it
        transaction.append(_path(home), msgspec.json.encode(noted) + b"\n")


def origin_of(home: Home, ids: Sequence[str]) -> Noted | None:
    """`ids` are all that one entry has had."""
    with contextlib.suppress(KeepdError, msgspec.DecodeError):
        data = read_bytes(_path(home)) or b""
        for entry_id in ids:
            if (at := data.rfind(b'"entry":' + msgspec.json.encode(entry_id))) >= 0:
                line = data[data.rfind(b"\n", 0, at) + 1 : data.find(b"\n", at)]
                return msgspec.json.decode(line, type=Noted)
    return None


def _path(home: Home) -> StorePath:
    return home.state / "origins.jsonl"
