"""Finding the command, parsing its arguments, and turning failures into exit statuses."""

import argparse
import importlib
import os
import sys
from types import ModuleType
from typing import NoReturn

from keepd.cli import commands
from keepd.cli.parser import MainParser, Parser
from keepd.cli.terminal import guard_output
from keepd_protocol.errors import KeepdError
from keepd_protocol.version import VERSION

EXIT_INTERRUPTED = 130
EXIT_CLOSED_PIPE = 141


def run() -> NoReturn:
    guard_output()
    try:
        try:
            status = main(sys.argv[1:])
        except SystemExit as usage:
            status = int(usage.code or 0)
        sys.stdout.flush()
    except BrokenPipeError:
        status = EXIT_CLOSED_PIPE
    except KeyboardInterrupt:
        status = EXIT_INTERRUPTED
    sys.stderr.flush()
    os._exit(status)  # tearing the interpreter down would add a tenth to every call


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    name = _command_name(arguments)
    parser = build_parser([name] if name in command_names() else command_names())
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        command = f"keepd {options.command or ''}".strip()
        parser.error(f"unrecognized arguments: {' '.join(unknown)}\nSee `{command} --help`.")
    if options.command is None:
        parser.print_help()
        return 2
    from keepd.cli.invocation import Invocation  # help and usage errors need no socket library

    try:
        return int(_load(options.command).run(Invocation(options)) or 0)
    except KeepdError as error:
        print(f"keepd: {error.message}", file=sys.stderr)
        if error.remedy:
            print(error.remedy, file=sys.stderr)
        return 1
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else error
        print(f"keepd: {cause}", file=sys.stderr)
        if isinstance(error, PermissionError):
            from keepd_protocol.permissions import denial_remedy

            if remedy := denial_remedy(error.filename or os.environ.get("PWD", "/"), ""):
                print(remedy, file=sys.stderr)
        return 1


def build_parser(names: list[str]) -> argparse.ArgumentParser:
    parser = MainParser(
        prog="keepd",
        usage="keepd COMMAND [options]",
        description="Memory for coding agents, and a guard that saves their work before context runs out.",
        epilog="Start with `keepd setup`, then `keepd init` in a repository. `keepd demo` shows it at work.\n"
        "`keepd help COMMAND` gives a command's options, with examples.",
    )
    parser.add_argument("--version", action="version", version=f"keepd {VERSION}")
    subparsers = parser.add_subparsers(
        dest="command", metavar="COMMAND", prog="keepd", parser_class=Parser, help=argparse.SUPPRESS
    )
    for name in names:
        module = _load(name)
        summary, _, details = (module.__doc__ or "").partition("\n")
        command = subparsers.add_parser(name, help=summary, description=summary, epilog=details.strip("\n"))
        parser.summaries[name] = summary
        if configure := getattr(module, "configure", None):
            configure(command)
    return parser


def command_names() -> list[str]:
    return sorted(name for names in commands.GROUPS.values() for name in names)


def _load(name: str) -> ModuleType:
    return importlib.import_module(f"{commands.__name__}.{'import_' if name == 'import' else name}")


def _command_name(arguments: list[str]) -> str:
    """The first word that is neither an option nor the value of --project."""
    for previous, word in zip(["", *arguments], arguments, strict=False):
        if word in ("-h", "--help"):
            break
        if not word.startswith("-") and previous != "--project":
            return word
    return ""
