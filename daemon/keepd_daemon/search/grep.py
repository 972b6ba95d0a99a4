"""Matching lines. RE2 takes linear time and lets other threads run, whatever the pattern."""

import re
import time
from collections.abc import Callable

import re2

from keepd_daemon.search.indexes import Source
from keepd_daemon.search.line_index import Block, LineIndex
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import Grep, Line

MAX_PATTERN_CHARACTERS = 10_000
MAX_SECONDS = 10
MAX_MATCHES = 200_000
MAX_REPLY_CHARACTERS = 32_000_000

_HEADING = re.compile(rb" {0,3}#{1,6}[ \t\[]")
_TEXT_ANCHOR = re.compile(r"\\[Az]")
_NOT_PLAIN = re.compile(r"[|()\[\]{}*?\\]")


class Matcher:
    def __init__(self, request: Grep) -> None:
        if len(request.pattern) > MAX_PATTERN_CHARACTERS or "\n" in request.pattern:
            message = f"A pattern is one line of at most {MAX_PATTERN_CHARACTERS:,} characters."
            raise KeepdError(ErrorCode.INVALID, message, "Shorten it, or use `keepd search`.")
        if request.after < 0 or (request.limit or 0) < 0:
            raise KeepdError(ErrorCode.INVALID, "A count of lines cannot be negative.")
        self._request = request
        self._is_literal = request.fixed or not re.search(r"[.^$+|()\[\]{}*?\\]", request.pattern)
        self._matches = _line_test(request, self._is_literal)
        self._needs_single_lines = not request.fixed and bool(_TEXT_ANCHOR.search(request.pattern))
        self._seconds_left = float(MAX_SECONDS)
        self._room = MAX_REPLY_CHARACTERS
        self._matches_left = MAX_MATCHES if request.limit is None else min(request.limit, MAX_MATCHES)
        self.more = False

    def lines(self, source: Source, index: LineIndex) -> list[Line]:
        candidates = self._list_candidates(source, index)
        found: list[Line] = []
        give_up_at = time.monotonic() + self._seconds_left
        done = ("", 0)
        for candidate in candidates:
            block = candidate if (candidate.path, candidate.position) > done else None
            owed = 0  # lines of context
            while block and not self.more:
                if time.monotonic() > give_up_at:
                    message = f"The pattern took more than {MAX_SECONDS} seconds."
                    raise KeepdError(ErrorCode.TOO_LARGE, message, "Simplify it, or add a literal part.")
                if owed or self._may_match(block):
                    owed = self._collect(source, block, owed, found)
                done = block.path, block.position
                block = index.following(block) if owed else None
        self._seconds_left = give_up_at - time.monotonic()
        return found

    def _list_candidates(self, source: Source, index: LineIndex) -> list[Block]:
        """Return the blocks that may match, of the files that both indexes have read in the same version.

        The entry index decides by line number what is hidden, so another version's lines could leak.
        """
        for is_last_attempt in (False, True):
            with index.lock:
                candidates = index.candidates(self._required())
                signatures = {block.path: index.get_signature(block.path) for block in candidates}
            stale_paths = {
                path
                for path, signature in signatures.items()
                if signature != source.index.get_signature(path)
            }
            if is_last_attempt or not stale_paths:
                break
            for mirror in (index, source.index):
                for path in stale_paths:
                    mirror.hint(path)
                mirror.catch_up()
        return [block for block in candidates if block.path not in stale_paths]

    def _required(self) -> list[str]:
        """Strings that every match holds."""
        pattern = self._request.pattern
        if self._is_literal:
            return [pattern]
        return [] if _NOT_PLAIN.search(pattern) else re.split(r"[.^$+]", pattern)

    def _may_match(self, block: Block) -> bool:
        return self._needs_single_lines or self._matches(block.text)

    def _collect(self, source: Source, block: Block, owed: int, found: list[Line]) -> int:
        for offset, text in enumerate(block.text.split(b"\n")[:-1]):
            match = self._matches(text) and (not self._request.headings or bool(_HEADING.match(text)))
            if not (match or owed):
                continue
            number = block.line + offset * block.verbatim
            with source.index.lock:
                shown = source.index.shows_line(block.path, number, source.selection)
            if not shown:
                owed = 0
            elif self._room <= 0 or (match and not self._matches_left):
                self.more = True
                return 0
            else:
                found.append(Line(block.path, number, text.decode(), match))
                self._matches_left -= match
                self._room -= len(text) + len(block.path)
                owed = self._request.after if match else owed - 1
        return owed


def _line_test(request: Grep, is_literal: bool) -> Callable[[bytes], bool]:
    if is_literal and not request.ignore_case:
        literal = request.pattern.encode()
        return lambda text: literal in text
    regex = _compile(request)
    return lambda text: regex.search(text) is not None


def _compile(request: Grep) -> re2._Regexp:
    options = re2.Options()
    options.log_errors, options.never_capture, options.literal = False, True, request.fixed
    options.case_sensitive = not request.ignore_case
    try:
        return re2.compile((request.pattern if request.fixed else f"(?m){request.pattern}").encode(), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").replace("(?m)", "")[:200]
        raise KeepdError(
            ErrorCode.INVALID,
            f"The pattern is not a regular expression that keepd can run ({cause}).",
            "Use -F for a literal string. Backreferences and lookaround are not supported.",
        ) from None
