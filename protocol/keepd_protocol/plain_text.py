"""Making outside text safe to show: it hides nothing from a person, and gives no order to a terminal or host.

The patterns are compiled on first use, because every command imports this module and most text is ASCII.
"""

import re

_PLAIN = b"\t\n" + bytes(range(0x20, 0x7F))
_CONTROLS = r"\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"
_ESCAPE_SEQUENCE = r"\x1b\[[0-9;?]*[A-Za-z]"

# Tag characters, direction overrides and isolates, and the like: text reads as well without them.
_NEEDLESS = r"\u202a-\u202e\u2061-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e00ff"
_NEEDLESS += r"\U000e01f0-\U000e0fff"
_SELECTORS = r"\ufe00-\ufe0f\U000e0100-\U000e01ef"
# Joiners, direction marks, fillers and soft breaks: scripts and emoji need one or two at a time.
_SHAPING = r"\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u2060\u3164\uffa0"
_MAX_SHAPING = 2
_INVISIBLE = _NEEDLESS + _SELECTORS + _SHAPING

_BLACK_FLAG = "\U0001f3f4"
# The only emoji that are spelled with tag characters: the flags of England, Scotland and Wales.
_FLAG_TAGS = tuple(
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
)
_SELECTED = r"[^\x00-\x7f][\ufe00-\ufe0f]|[#*0-9]\ufe0f"
_SELECTED += r"|[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff][\U000e0100-\U000e01ef]"

_OWN_TAG = r"(?i)\s*+/?\s*+(?:keepd|system-reminder|conkeeper|memory-system)"


def printable(text: str) -> str:
    """LF line ends, no control characters, and no invisible ones that the visible text does not need."""
    if text.isascii() and text.isprintable():
        return text
    # Many times quicker than the patterns, which then see only what is not plain ASCII.
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN).decode(errors="surrogatepass")
    if not rest or (rest.isprintable() and not re.search(f"[{_INVISIBLE}]", rest)):
        return text
    text = re.sub(r"\r\n?|[\x0b\x0c\x85\u2028\u2029]", "\n", text)
    text = re.sub(f"{_ESCAPE_SEQUENCE}|[{_CONTROLS}]", "", text)
    return text if text.isascii() else re.sub(f"[{_INVISIBLE}]+", _needed, text)


def without_tags(text: str) -> str:
    """For quoting to an agent: it opens and closes no tag of keepd's or the host's, however padded."""
    return re.sub(r"<(?=([^<]*))", _escaped, text) if "<" in text else text


def _needed(invisible: re.Match[str]) -> str:
    """The part of a run of invisible characters that belongs to the character before it."""
    run, start = invisible[0], invisible.start()
    before = invisible.string[start - 1] if start else " "
    if before == _BLACK_FLAG and run.startswith(_FLAG_TAGS):
        return run[: len(_FLAG_TAGS[0])]
    selector = run[0] if re.match(_SELECTED, before + run[0]) else ""
    shaping = re.sub(f"[^{_SHAPING}]+", "", run)
    return selector + (shaping if len(shaping) <= _MAX_SHAPING else "")


def _escaped(bracket: re.Match[str]) -> str:
    rest = bracket[1]
    if not (rest.isascii() and rest.isprintable()):
        rest = re.sub(f"{_ESCAPE_SEQUENCE}|[{_CONTROLS}{_INVISIBLE}]", "", rest)
    return "&lt;" if re.match(_OWN_TAG, rest) else "<"
