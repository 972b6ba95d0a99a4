"""The argument parser that every command and subcommand uses."""

import argparse
import os
from typing import Any

from keepd.cli.commands import GROUPS

_HELP_WIDTH = 100


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # Left to find the width itself, argparse imports shutil for every argument it is given.
        try:
            width = min(os.get_terminal_size().columns or _HELP_WIDTH, _HELP_WIDTH)
        except OSError:
            width = _HELP_WIDTH
        super().__init__(prog, max_help_position=30, width=width)


class Parser(argparse.ArgumentParser):
    """Subparsers are of this class too, so --project and --json are accepted at every level."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"formatter_class": _Formatter, "suggest_on_error": True, **options})
        unset = argparse.SUPPRESS
        self.add_argument(
            "--project", metavar="DIR", default=unset, help="the project (default: this folder)"
        )
        self.add_argument("--json", action="store_true", default=unset, help="print JSON")


class MainParser(Parser):
    """Its help lists the commands by job."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.summaries: dict[str, str] = {}

    def format_help(self, formatter: argparse.HelpFormatter | None = None) -> str:
        formatter = formatter or self._get_formatter()
        formatter.add_usage(self.usage, [], [])
        formatter.add_text(self.description)
        sections = {
            title: [argparse.Action([], name, help=self.summaries.get(name)) for name in names]
            for title, names in GROUPS.items()
        }
        for title, actions in (sections | {"options": self._actions}).items():
            formatter.start_section(title)
            formatter.add_arguments(actions)
            formatter.end_section()
        formatter.add_text(self.epilog)
        return formatter.format_help()


def add_global_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--global",
        dest="global_scope",
        action="store_true",
        default=argparse.SUPPRESS,
        help="use the global memory, not the project's",
    )


def count(text: str) -> int:
    if not text.isdecimal() or len(text) > 12:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)
