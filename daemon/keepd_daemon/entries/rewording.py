"""Putting a new text where an entry's old one stands in its file. The rest of the file stays."""

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.text.privacy import private_spans, public_spans
from keepd_protocol.errors import ErrorCode, KeepdError


def replaced(path: StorePath, text: str, old: str, new: str) -> str:
    """Only public text is looked at, and `old` must stand there in one piece."""
    if old == new:
        return text
    for first, last in public_spans(text) if old else ():
        if (at := text.find(old, first, last)) >= 0:
            return text[:at] + new + text[at + len(old) :]
    raise edit_by_hand(path, "Its text does not stand there in one piece")


def with_private_parts(new: str, old: str) -> str:
    """Whoever edits was not shown them, so they are not theirs to drop."""
    blocks = (old[start:end] for start, end in private_spans(old))
    return "\n".join([new, *(block for block in blocks if block not in new)])


def edit_by_hand(path: StorePath, cause: str) -> KeepdError:
    return KeepdError(ErrorCode.INVALID, f"{cause}, so nothing was changed.", f"Edit {path} by hand.")
