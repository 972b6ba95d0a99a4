"""Prompts typed while Claude Code was busy.

One that is dequeued becomes an ordinary row. One that is removed goes into the running turn, and only newer
versions then write it as an attachment. Any other was taken back.
"""

from keepd_daemon.hosts.transcripts.items import Item

MAX_WAITING = 100


class PromptQueue:
    def __init__(self) -> None:
        # The host's notices wait in the same line, as None.
        self.waiting: list[tuple[str, Item | None]] = []
        self.removed: list[tuple[str, Item | None]] = []

    def add(self, text: str, item: Item | None) -> None:
        self.waiting = [*self.waiting, (text, item)][-MAX_WAITING:]

    def apply(self, operation: str, text: str) -> None:
        if operation == "popAll":
            self.waiting = []
        elif operation in ("dequeue", "remove") and self.waiting:
            named = (index for index, (queued, _) in enumerate(self.waiting) if queued == text)
            taken = self.waiting.pop(next(named, 0))
            if operation == "remove":
                self.removed.append(taken)

    def written(self, text: str) -> None:
        """A row of its own has this text. If it still seems to wait, an earlier prompt was abandoned."""
        self.waiting = [entry for entry in self.waiting if entry[0] != text]
        self.removed = [entry for entry in self.removed if entry[0] != text]

    def delivered(self) -> list[Item]:
        """Call it when the model speaks again: no attachment can follow."""
        removed, self.removed = self.removed, []
        return [item for _, item in removed if item]
