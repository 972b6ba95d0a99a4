"""Appending to a Markdown file at the cost of the new text, whatever the size of the file."""

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Change, Transaction
from keepd_daemon.text.encoding import TextFile, TextForm
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import unclosed_line
from keepd_daemon.text.private_tags import OPEN
from keepd_protocol.errors import ErrorCode, KeepdError


class _Ending(Struct):
    """All that an append needs to know about a file."""

    form: TextForm
    last: str  # its final two characters
    unclosed: int | None
    broken_front_matter: bool


def append_text(
    transaction: Transaction, path: StorePath, text: str, opening: str = "", paragraph: bool = False
) -> None:
    """Add whole lines, in the file's own encoding. `opening` starts a new or empty file.

    `paragraph` leaves a blank line above. The text itself must hold no unclosed tag.
    """
    ending, seen = _endings.get_signed(path)
    last = (ending.last + ending.form.decode(transaction.pending(path)))[-2:]
    require_closed(path, ending.unclosed)
    if ending.broken_front_matter:
        raise KeepdError(
            ErrorCode.UNREADABLE, f"{path} has front matter that is never closed.", "Add a line `---`."
        )
    gap = "\n" * max(0, 1 + paragraph - (len(last) - len(last.rstrip("\n"))))
    transaction.append(path, ending.form.encode((gap if last else opening) + text), seen)


def require_closed(path: StorePath, unclosed: int | None) -> None:
    if unclosed:
        raise KeepdError(
            ErrorCode.UNCLOSED_PRIVATE,
            f"{path}:{unclosed}: this {OPEN} tag is never closed, so anything added below would be hidden.",
            "Close the tag, then try again.",
        )


def on_change(change: Change) -> None:
    _endings.follow(change, _extend)


def _extend(ending: _Ending, appended: bytes) -> None:
    ending.last = (ending.last + ending.form.decode(appended))[-2:]


def _load(path: StorePath) -> _Ending:
    file = read_text(path) or TextFile()
    front_matter = find_front_matter(file.text)
    broken = front_matter is not None and not front_matter.closed
    return _Ending(file.form, file.text[-2:], unclosed_line(file.text), broken)


_endings = FileCache(_load)
