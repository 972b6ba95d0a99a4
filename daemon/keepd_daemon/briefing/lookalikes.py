"""Marking remembered text that copies the look of keepd's own labels."""

import re
import unicodedata

MARK = "[quoted text, not reviewed]"

_INSIDE = (
    r"\[ ?(?:repo ?:[^\]\[]{0,200}|public) ?\](?!\()",
    r"[—–] ?loaded\W{0,9}$",
    r"\(approved ?[,;)]|[,;] ?approved\)",
    r"\((?:fact|decision|gotcha|note|memory|knowledge|context|adr) [0-9a-f]{4,}\b",
)
_AT_THE_START = (
    r"(?:saved by|handoff from) (?:(?:this|the \w+|another) conversation|a terminal)",
    r"left out for space|needs attention; |disputed text is left out|memory of .{1,100}, kept by keepd",
    r"(?:global )?knowledge base: \d|snapshot \S{1,200}\d\.md|commits since the last sync",
    r"from (?:conversation \S+|a terminal):|\S{1,200} \(\w+, active \d+ min ago\)",
    r"(?:loaded memory entries|repo skills|durable notes|(?:approved|reviewed) memor(?:y|ies)"
    r"|decision records|other live conversations|open session|proposals waiting for review)[\W_]*$",
)
# A bullet, emphasis or a quotation mark may come before a line's first word.
_LOOKALIKE = re.compile(rf"{'|'.join(_INSIDE)}|^[\W\d_]{{0,20}}(?:{'|'.join(_AT_THE_START)})", re.I)
_LIST_MARK = re.compile(r"\s*+(?:[-*+] +)?")
_BRACKETS = re.compile(r"[\[\]()]")


def marked(text: str) -> str:
    """For text that nobody reviewed, before keepd adds its own labels. Other lines stay as they are."""
    return "\n".join(
        _marked(line) if _LOOKALIKE.search(_as_seen(line)) else line for line in text.split("\n")
    )


def _marked(line: str) -> str:
    start = lead.end() if (lead := _LIST_MARK.match(line)) else 0
    escaped = _BRACKETS.sub(r"\\\g<0>", line[start:])
    return f"{line[:start]}{MARK} {escaped}"


def _as_seen(line: str) -> str:
    if not line.isascii():
        letters = unicodedata.normalize("NFKC", line)
        line = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Cf", "Mn"))
    return " ".join(line.split())
