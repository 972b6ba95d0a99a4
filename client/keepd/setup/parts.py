"""A file that setup touches. Each kind turns the file's text into its text with keepd, or without."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

Keys = tuple[str, ...]
Json = dict[str, Any]


class Part(Protocol):
    """`added` and `removed` raise ValueError for a file that must be left alone."""

    @property
    def path(self) -> Path: ...

    @property
    def holds(self) -> str: ...

    def added(self, text: str) -> str:
        """A missing file is empty text."""

    def removed(self, text: str, were_empty: Sequence[Keys]) -> str:
        """`were_empty` is what `empty_containers` said before `added`."""

    def is_blank(self, text: str) -> bool:
        """Whether this is what `removed` leaves of a file that held only keepd's share."""


def lookup(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
