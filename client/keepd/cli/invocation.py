"""What a command is given: its options, the daemon, and a way to print."""

import argparse
import sys
from collections.abc import Callable, Iterable
from functools import cached_property

import msgspec

from keepd.cli.terminal import print_json, print_own
from keepd.connection import Connection
from keepd_protocol.decoding import NotText, decode_text
from keepd_protocol.envelope import MAX_MESSAGE_BYTES, Request
from keepd_protocol.errors import ErrorCode, KeepdError

_CLEAR_LINE = "\r\x1b[K"


class Invocation:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.project: str | None = getattr(options, "project", None)
        self.json: bool = getattr(options, "json", False)
        self.global_scope: bool = getattr(options, "global_scope", False)
        self._progress_shown = False

    @cached_property
    def connection(self) -> Connection:
        return Connection(self.project, channel="cli", on_progress=self._show_progress)

    def call[ReplyT](self, request: Request[ReplyT]) -> ReplyT:
        try:
            return self.connection.call(request)
        finally:
            if self._progress_shown:
                print_own(_CLEAR_LINE, end="", file=sys.stderr)
                self._progress_shown = False

    def show[T](self, result: T, describe: Callable[[T], Iterable[str]]) -> None:
        """Print the result as JSON under --json, else the lines that `describe` makes of it."""
        if self.json:
            sys.stdout.flush()
            print_json(msgspec.json.format(msgspec.json.encode(result)))
        else:
            for line in describe(result):
                print(line)

    def warn(self, *sentences: str) -> None:
        print("keepd: warning:", *filter(None, sentences), file=sys.stderr)

    def _show_progress(self, text: str) -> None:
        if sys.stderr.isatty():
            print_own(_CLEAR_LINE, end="", file=sys.stderr)
            print(text, end="", file=sys.stderr, flush=True)
            self._progress_shown = True


def read_input(path: str) -> str:
    """A text file, or standard input for `-`."""
    with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
        data = file.read(MAX_MESSAGE_BYTES + 1)
    if len(data) > MAX_MESSAGE_BYTES:
        raise KeepdError(ErrorCode.TOO_LARGE, f"The input is over {MAX_MESSAGE_BYTES:,} bytes.", "Split it.")
    try:
        return decode_text(data).text
    except NotText:
        raise KeepdError(ErrorCode.INVALID, "The input is not UTF-8 or UTF-16 text.", "Convert it.") from None


def columns(rows: Iterable[Iterable[object]]) -> list[str]:
    """Rows as aligned lines."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells]
