"""The few lines of a failure's output that say what went wrong."""

import re
from itertools import islice

from keepd_daemon.hosts.transcripts.injected import without_injected
from keepd_daemon.text.cleaning import shorten
from keepd_daemon.text.credentials import mask
from keepd_daemon.text.privacy import public_text
from keepd_protocol.plain_text import printable

MAX_LINES = 8
LINE_CHARACTERS = 240
_SEARCHED_LINES = 2000

_EXIT_CODE = re.compile(r"Exit code -?\d+")
_PYTEST = re.compile(r"E {2,}\S|(?:FAILED|ERROR) \S+\.py\b")
# Every alternative opens with a plain letter, which makes the search several times faster.
_FAULT = re.compile(
    r"error(?:[:!\[]| ts\d)|exception:|panic(?::|ked)|fatal[:!]|fail(?:ed|ure)?\b|not ok |not found"
    r"|no such file|denied|timed out|✕|✗|●"
)
_LOCATED = re.compile(r"[\w./-]{1,300}\.\w+:\d+(?::\d+)?: ")


def telling_end(output: str) -> str:
    """The exit code, then the last lines that name a fault, or else the last lines. Safe to repeat."""
    # Choosing lines would part a secret from the line that marks it, so those go first.
    text = mask(public_text(printable(public_text(without_injected(output)))))
    first, _, rest = text.partition("\n")
    heading, text = ([first], rest) if _EXIT_CODE.fullmatch(first) else ([], text)
    stripped = (line.strip() for line in text.rsplit("\n", _SEARCHED_LINES)[-_SEARCHED_LINES:])
    lines = list(dict.fromkeys(filter(None, stripped)))
    if len(lines) > MAX_LINES:
        lines = _pytest_lines(lines) or _fault_lines(lines) or lines
    return "\n".join([*heading, *(shorten(line, LINE_CHARACTERS) for line in lines[-MAX_LINES:])])


def error_line(error: str, limit: int) -> str:
    """Of a telling end, as one line. If that is long, the lines that name no fault go."""
    lines = error.split("\n")
    if len(error) > limit // 2 and (faults := causes(error)):
        lines = [*filter(_EXIT_CODE.fullmatch, lines), *faults]
    return shorten(" ".join(lines), limit)


def causes(error: str) -> list[str]:
    lines = error.split("\n")
    return _pytest_lines(lines) or _fault_lines(lines)


def _fault_lines(lines: list[str]) -> list[str]:
    faults = (line for line in reversed(lines) if _LOCATED.match(line) or _FAULT.search(line[:500].lower()))
    return list(islice(faults, MAX_LINES))[::-1]


def _pytest_lines(lines: list[str]) -> list[str]:
    """An explanation opens with its cause, and the list of failed tests must not crowd it out."""
    marked = [line for line in lines if _PYTEST.match(line)]
    tests = [line for line in marked if not line.startswith("E ")][-MAX_LINES // 2 :]
    return [line for line in marked if line.startswith("E ")][: MAX_LINES - len(tests)] + tests
