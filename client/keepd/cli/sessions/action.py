"""A subcommand as data, so that a call builds the parser of only the one it runs."""

import argparse
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from keepd_protocol.errors import ErrorCode, KeepdError

if TYPE_CHECKING:
    from keepd.cli.invocation import Invocation
    from keepd_protocol.envelope import Request

Flag = tuple[str, dict[str, Any]]
Options = argparse.Namespace


class Action:
    def __init__(
        self,
        summary: str,
        flags: Sequence[Flag],
        request: Callable[[Options], Request[Any]],
        lines: Callable[[Any, Options], Iterable[str]] = lambda reply, options: (),
    ) -> None:
        self.summary = summary
        self.flags = flags
        self.request = request
        self.lines = lines


def flag(name: str, help: str, **options: Any) -> Flag:
    return name, {"help": help, **options}


def add_actions(parser: argparse.ArgumentParser, actions: Mapping[str, Action], words: Sequence[str]) -> None:
    """Those that `words` name, or all of them for help or a mistake."""
    subparsers = parser.add_subparsers(dest="action", metavar="ACTION", required=True, prog=parser.prog)
    for name in [name for name in actions if name in words] or actions:
        action = actions[name]
        subparser = subparsers.add_parser(name, help=action.summary, description=action.summary)
        for spelling, options in action.flags:
            subparser.add_argument(spelling, **options)


def run_action(invocation: Invocation, actions: Mapping[str, Action]) -> int:
    """Failures are printed bare, as the scripts that these commands replace print them."""
    options = invocation.options
    action = actions[options.action]
    try:
        reply = invocation.call(action.request(options))
    except KeepdError as error:
        print(*filter(None, (error.message, error.remedy)), sep="\n", file=sys.stderr)
        return 2 if error.code == ErrorCode.BAD_REQUEST else 1
    invocation.show(reply, lambda reply: action.lines(reply, options))
    for remark in remarks(reply):
        invocation.warn(remark)
    return 0


def remarks(reply: object) -> list[str]:
    return [*getattr(reply, "problems", ()), *getattr(reply, "warnings", ())]
