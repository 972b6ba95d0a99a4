import time

from keepd.connection import Connection
from keepd_protocol.upkeep import (
    Check,
    Checked,
    Concern,
    Edit,
    Edited,
    ListVersions,
    Retract,
    StillRight,
    Version,
)


class UpkeepApi(Connection):
    def edit(
        self,
        id: str,
        *,
        title: str | None = None,
        body: str | None = None,
        pin: bool | None = None,
        reason: str = "",
        version: str = "",
        allow_secret: bool = False,
    ) -> Edited:
        """Correct an entry of any store. What is left out stays, and the old text is kept as a version.

        Raises `conflict` unless the entry is at `version`, which `show` and `search` return.
        """
        return self.call(
            Edit(
                id,
                title,
                body,
                pin,
                reason,
                version=version,
                started_ns=time.monotonic_ns(),
                allow_secret=allow_secret,
            )
        )

    def undo_edit(self, id: str, *, version: str = "") -> Edited:
        """Bring back the text that an entry had before its last edit."""
        return self.call(Edit(id, undo=True, version=version, started_ns=time.monotonic_ns()))

    def pin(self, id: str, pinned: bool = True) -> Edited:
        """Put an entry in every briefing, or with False stop doing so."""
        return self.call(Edit(id, pin=pinned))

    def retract(self, id: str, reason: str) -> Edited:
        """Forget an entry, and keep the reason. `restore` undoes it."""
        return self.call(Retract(id, reason))

    def versions(self, id: str) -> list[Version]:
        """An entry's texts, oldest first. The last is the present one."""
        return self.call(ListVersions(id))

    def check(self) -> Checked:
        """What needs a look: missing files and symbols, repeats, contradictions and stray records."""
        return self.call(Check())

    def still_right(self, id: str) -> list[Concern]:
        """Say that an entry is right as it is. Returns what `check` now keeps quiet about."""
        return self.call(StillRight(id))
