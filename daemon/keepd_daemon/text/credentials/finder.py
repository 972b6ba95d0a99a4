"""What every way of finding a credential has in common."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

MASK = "[masked]"

# In quotes, which may be escaped, or up to whatever starts the next field, line or tag.
VALUE = (
    r"""(?:[bru@]?(?P<quote>\\?["'`])(?:(?P=quote){2})?"""
    r"""(?P<quoted>(?!\s)(?:(?<=\w)''(?=\w)|(?!(?P=quote))(?:\\.|.))++)(?P=quote)"""
    r"""|(?:\\?["'`])?(?P<bare>(?:(?![?&;,][\w-]{1,40}=|&&|[&;,](?:\s|$)|;\w{1,20} \w{1,20}=|\\[nr"]|</)"""
    r"""[!#-&(-_a-~\xa1-\u024f])++))"""
)


class Verdict(IntEnum):
    HARMLESS = 0
    LIKELY = 1
    SURE = 2


class Finding(NamedTuple):
    start: int
    end: int
    kind: str
    verdict: Verdict


class Finder(NamedTuple):
    """`read` is called wherever RE2 finds `cue`, and the search goes on from the end of its finding.

    To keep time linear, it reads only a bounded way past that end. So a long harmless value is a finding too.
    """

    cue: str
    read: Callable[[str, int], Finding | None]


class Scanner:
    """One pass tells which of its finders have anything to read. For most text, none has."""

    def __init__(self, finders: list[Finder]) -> None:
        import re2

        options = re2.Options()
        options.encoding, options.never_capture = re2.Options.Encoding.LATIN1, True
        self._finders = [(re2.compile(finder.cue.encode(), options), finder.read) for finder in finders]
        self._any_cue = re2.Set.SearchSet(options)
        for finder in finders:
            self._any_cue.Add(finder.cue.encode())
        self._any_cue.Compile()

    def scan(self, text: str, data: bytes) -> Iterable[Finding]:
        numbers = self._any_cue.Match(data)
        return self._read(text, data, sorted(numbers)) if numbers else ()

    def _read(self, text: str, data: bytes, numbers: list[int]) -> Iterator[Finding]:
        for number in numbers:
            cue, read = self._finders[number]
            position = 0
            while match := cue.search(data, position):
                start, position = match.span()
                if finding := read(text, start):
                    position = max(start + 1, finding.end)
                    if finding.verdict:
                        yield finding


def value_span(match: re.Match[str]) -> tuple[int, int]:
    """Of a pattern with `VALUE`: without quotes, or the punctuation around a bare value."""
    if match["quoted"]:
        return match.span("quoted")
    start = match.start("bare")
    return start, start + len(match["bare"].rstrip(".,;:)]}*\\") or match["bare"])


def value_finding(match: re.Match[str], kind: str, verdict: Verdict) -> Finding:
    """A harmless value may hold a credential of its own, so it is searched too, unless that is slow."""
    start, end = value_span(match)
    if not verdict:
        end = start if len(match["bare"] or "") < 60 else match.end("bare")
    return Finding(start, end, kind, verdict)
