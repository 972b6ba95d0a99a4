"""The generated parts of the manual. `python -m tests.support.references` writes them; a test compares."""

import argparse
import importlib
import json
import pkgutil
import typing
from pathlib import Path

import msgspec

import keepd_protocol
from keepd.cli.main import build_parser, command_names
from keepd.mcp.tools import all_tools
from keepd_daemon.projects.settings import KEYS
from keepd_protocol.envelope import Request

DOCS = Path(__file__).resolve().parents[2] / "docs"
EVERYWHERE = ("help", "project", "json")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def settings():
    def default(key):
        return "unset" if key.default is None else f"`{json.dumps(key.default).strip(chr(34))}`"

    rows = [
        [f"`{key.name}`" + " †" * key.outside, default(key), key.accepts, key.description]
        for key in KEYS.values()
    ]
    return table(["Key", "Default", "Values", "Meaning"], rows)


def usages(words, parser, summary):
    """A row for the command, then for each of its subcommands."""
    parts, subcommands = [], []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            summaries = {choice.dest: choice.help for choice in action._choices_actions}
            subcommands = [
                (name, child, summaries[name]) for name, child in action.choices.items() if name in summaries
            ]
        elif action.dest not in EVERYWHERE and action.help != argparse.SUPPRESS:
            value = action.metavar or (
                "|".join(map(str, action.choices)) if action.choices else action.dest.upper()
            )
            value = "" if action.nargs == 0 else value + " ..." * (action.nargs in ("*", "+"))
            part = f"{action.option_strings[0]} {value}".strip() if action.option_strings else value
            optional = not action.required if action.option_strings else action.nargs in ("?", "*")
            parts.append(f"[{part}]" if optional else part)
    if words:
        yield [f"`{' '.join([*words, *parts])}`", (summary[0].upper() + summary[1:]).rstrip(".")]
    for name, child, text in subcommands:
        yield from usages([*words, name], child, text)


def commands():
    return table(["`keepd` …", "Does"], list(usages([], build_parser(command_names()), "")))


def tools():
    rows = [
        [f"`{name}`", ", ".join(f"`{field}`" for field in tool.schema()["properties"])]
        for name, tool in all_tools().items()
    ]
    return table(["Tool", "Arguments"], rows)


def type_name(kind):
    arguments = typing.get_args(kind)
    if typing.get_origin(kind) is list:
        return f"list of {type_name(arguments[0])}"
    if arguments:
        return " or ".join(map(type_name, arguments))
    return "null" if kind in (None, type(None)) else f"`{kind.__name__}`"


def requests():
    """Every request of the protocol, by its method."""
    for module in pkgutil.iter_modules(keepd_protocol.__path__):
        importlib.import_module(f"keepd_protocol.{module.name}")
    own = (request for request in Request.__subclasses__() if request.__module__.startswith("keepd_protocol"))
    return {request.__struct_config__.tag: request for request in own}


def methods():
    rows = []
    for method, request in sorted(requests().items()):
        fields = [
            f"`{field.encode_name}`" + "?" * (not field.required) for field in msgspec.structs.fields(request)
        ]
        module = request.__module__.removeprefix("keepd_protocol.")
        rows.append(
            [
                f"`{method}`",
                f"`{module}.{request.__name__}`",
                ", ".join(fields),
                type_name(request.reply_type()),
            ]
        )
    return table(["Method", "Class", "Fields", "Reply"], rows)


PAGES = {"configuration.md": [settings], "commands.md": [commands, tools], "protocol.md": [methods]}


def up_to_date(page):
    text = (DOCS / page).read_text()
    for part in PAGES[page]:
        opening, closing = f"<!-- generated: {part.__name__} -->\n", "<!-- end -->"
        before, _, rest = text.partition(opening)
        text = f"{before}{opening}{part()}\n{rest[rest.index(closing) :]}"
    return text


if __name__ == "__main__":
    for name in PAGES:
        (DOCS / name).write_text(up_to_date(name))
