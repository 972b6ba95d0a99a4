"""The daily log of tool calls, `sessions/YYYY-MM-DD-observations.md`."""

import contextlib
import re
from datetime import date

from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import list_names
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.appending import append_text
from keepd_daemon.memory.gitignore import ignore_personal_files
from keepd_daemon.text.cleaning import captured, table_cell
from keepd_protocol.errors import KeepdError

MAX_TARGET_BYTES = 120
MAX_COMMAND_BYTES = 80
_STUB_ACTIONS = ("read", "write")
_LOG_NAME = re.compile(r"(\d{4}-\d\d-\d\d)-observations\.md")
_ROW = re.compile(
    r"^[^\S\n]*- \*\*([\d:]+)\*\* \| `(?>(.*?)` \| (\w+) \| `)(?>(.*?)` \| ).* \| (\w+)[^\S\n]*$", re.M
)


class Observation(Struct, frozen=True):
    time: str  # HH:MM:SS
    tool: str
    action: str
    target: str
    failed: bool


def render_observation(observation: Observation, command: str, full: bool) -> str:
    detailed = full and observation.action not in _STUB_ACTIONS
    cells = [
        f"**{observation.time}**",
        f"`{_cut(observation.tool, MAX_TARGET_BYTES)}`",
        observation.action,
        f"`{_cut(observation.target, MAX_TARGET_BYTES)}`",
        f"`{_cut(command, MAX_COMMAND_BYTES)}`" if detailed else "—",
        "failure" if observation.failed else "success",
    ]
    return f"- {' | '.join(cells)}\n"


def observations_path(root: StorePath, day: str) -> StorePath:
    return root / "sessions" / f"{day}-observations.md"


def append_observations(transaction: Transaction, root: StorePath, day: str, rows: list[str]) -> None:
    ignore_personal_files(transaction, root)
    opening = f"# Session Observations — {day}\n<!-- Written by keepd after each tool call -->\n\n"
    append_text(transaction, observations_path(root, day), "".join(rows), opening)


def drop_old_observations(transaction: Transaction, root: StorePath, day: str, kept_days: int) -> None:
    oldest = date.fromordinal(max(1, date.fromisoformat(day).toordinal() - kept_days)).isoformat()
    for name in list_names(root / "sessions"):
        if (log := _LOG_NAME.fullmatch(name)) and log[1] < oldest:
            with contextlib.suppress(KeepdError):  # a link or an unreadable file is not keepd's to remove
                transaction.delete(root / "sessions" / name)


def parse_observations(public: str) -> list[Observation]:
    rows = _ROW.findall(public)
    return [
        Observation(time, tool, action, target, status != "success")
        for time, tool, action, target, status in rows
    ]


def _cut(text: str, limit: int) -> str:
    return table_cell(captured(text, limit + 2).encode()[:limit].decode(errors="ignore")) or "—"
