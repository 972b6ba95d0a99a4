"""A turn of a past conversation, in the parts that a chat shows."""

from itertools import groupby

from msgspec import Struct

from keepd.dashboard.wording import plural
from keepd_protocol.history import USERS_KINDS, HistoryItem, Turn

_ROLES = {
    **dict.fromkeys(USERS_KINDS, "user"),
    **dict.fromkeys(("reply", "plan"), "agent"),
    **dict.fromkeys(("commit", "compaction", "sync", "gap"), "mark"),
    **dict.fromkeys(("summary", "recap"), "summary"),
}


class Part(Struct):
    role: str  # user, agent, mark, summary, or work: the commands, files and subagents between the others
    name: str  # its turn and place, which stay as they are while the conversation grows
    items: list[HistoryItem]

    @property
    def caption(self) -> str:
        """Of work, while it is folded."""
        counts = [
            (sum(item.kind == "command" for item in self.items), "command", ""),
            (len(self._files("edit")), "file", " changed"),
            (len(self._files("read")), "file", " read"),
            (sum(item.kind == "tasks" for item in self.items), "task update", ""),
            (sum(item.kind in _ROLES for item in self.items), "subagent message", ""),
        ]
        return ", ".join(plural(count, noun) + verb for count, noun, verb in counts if count)

    def _files(self, kind: str) -> set[str]:
        return {file for item in self.items if item.kind == kind for file in item.files}


def parts(turn: Turn) -> list[Part]:
    found: list[Part] = []
    for role, group in groupby((item for item in turn.items if item.kind != "title"), _role):
        for items in [list(group)] if role == "work" else ([item] for item in group):
            found.append(Part(role, f"{turn.turn}-{len(found)}", items))
    return found


def _role(item: HistoryItem) -> str:
    return "work" if item.subagent and item.kind != "commit" else _ROLES.get(item.kind, "work")
