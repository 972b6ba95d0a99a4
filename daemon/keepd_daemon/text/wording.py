"""Recognising a text that is said again, and one that warns of harm."""

import re

_DRESSING = re.compile(r"""[*_`"'“”‘’]|[.,;:!?](?=\s|$)""")
_BULLET = re.compile(r"^\s*(?:[-*+] )?(?:\[ \] )?")
_HARM = re.compile(
    r"\b(?:never|(?:must|do) ?n[o'’]t|data loss|los(?:es?|t|ing)|corrupt\w*|destr[ou]\w*|wip(?:es?|ed)"
    r"|delet(?:es|ed)|truncates|irreversibl\w*|production|prod|outage|security|leak\w*|critical|danger\w*"
    r"|silently|crash\w*|deadlock\w*|breaks?|broke)\b"
)
_WORD = re.compile(r"[^\W_]{3,}")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        "the and for are was with that this from not but all any use when then than into has have its you"
        " always never should must only each every",
    )
)


def gist(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing, emphasis, quotes or stops."""
    return " ".join(_DRESSING.sub("", text.casefold()).split())


def keywords(text: str) -> set[str]:
    return {word.removesuffix("s") for word in _WORD.findall(text.casefold()) if word not in _FILLER}


def item_gist(line: str) -> str:
    """Without its bullet or open box. A ticked box stays, since what is done is another statement."""
    return gist(_BULLET.sub("", line))


def gravity(title: str, body: str) -> float:
    """From 0 to 1, by the words that forbid or that name a harm. Those in the title count twice."""
    in_title, in_body = set(_HARM.findall(title.lower())), set(_HARM.findall(body[:600].lower()))
    return min(1.0, (2 * len(in_title) + len(in_body)) / 5)
