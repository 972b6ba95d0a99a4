"""Which entries a query may return."""

from functools import lru_cache

from msgspec import Struct

from keepd_daemon.disk.reading import Signature
from keepd_daemon.text.entry import Entry, Scope
from keepd_daemon.text.markdown import tag_word


class Selection(Struct, frozen=True, kw_only=True):
    kinds: tuple[str, ...] = ()
    category: str = ""  # as `category_key` gives it
    agent: str = ""  # lower case
    days: tuple[int, int] | None = None  # the first and last, as `day_number` gives them
    scope: Scope | None = None
    changed_after_ns: int = 0  # of the entry's file
    hidden: frozenset[str] = frozenset()  # ids

    def admits(self, entry: Entry, file: Signature | None) -> bool:
        return (
            entry.id not in self.hidden
            and (not self.kinds or entry.kind in self.kinds)
            and (not self.category or self.category in map(category_key, entry.categories))
            and (not self.agent or self.agent == entry.agent.lower())
            and (not self.days or self.days[0] <= day_number(entry.date) <= self.days[1])
            and self._admits_file(entry.scope, file)
        )

    def admits_loose_text(self, scope: Scope, file: Signature | None) -> bool:
        """Text outside any entry, such as a file's title."""
        return not (self.kinds or self.category or self.agent or self.days) and self._admits_file(scope, file)

    def _admits_file(self, scope: Scope, file: Signature | None) -> bool:
        recent = not self.changed_after_ns or (file is not None and file.modified_ns >= self.changed_after_ns)
        return recent and self.scope in (None, scope)


@lru_cache(maxsize=256)
def category_key(name: str) -> str:
    """`Bug Fix` is stored as `bug-fix`, but not by someone who writes the tag by hand."""
    return tag_word(name) or name.strip()


@lru_cache(maxsize=4096)
def day_number(date: str, padding: str = "0") -> int:
    """YYYYMMDD, or 0 for no date. A month or a year is filled up with the padding."""
    digits = date[:10].replace("-", "")
    return int(digits.ljust(8, padding)) if digits.isdecimal() else 0
