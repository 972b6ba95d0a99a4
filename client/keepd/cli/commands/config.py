"""Show or change settings.

examples:
  keepd config
  keepd config set token_budget economy
  keepd config unset hard_block_threshold --global
"""

import argparse
import json
import sys
from collections.abc import Iterator

from keepd.cli.invocation import Invocation, columns
from keepd.cli.parser import add_global_flag
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import ConfigChange, Configuration, GetConfig, SetConfig, SettingValue


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action")
    setter = actions.add_parser("set", help="change one key")
    setter.add_argument("key")
    setter.add_argument("value")
    remover = actions.add_parser("unset", help="return one key to its inherited value")
    remover.add_argument("key")
    remover.set_defaults(value=None)
    for level in (parser, setter, remover):
        add_global_flag(level)


def run(invocation: Invocation) -> None:
    options = invocation.options
    if options.action:
        deletion_note = _confirm_deletion(invocation) if "retention" in options.key.lower() else ""
        change = invocation.call(SetConfig(options.key, options.value, invocation.global_scope))
        invocation.show(change, _describe_change)
        if note := change.note.removeprefix(deletion_note).strip():
            invocation.warn(note)
    else:
        invocation.show(invocation.call(GetConfig(invocation.global_scope)), _describe)


def _confirm_deletion(invocation: Invocation) -> str:
    """Print and return what the change would delete. In a terminal, ask for confirmation."""
    options = invocation.options
    note = invocation.call(SetConfig(options.key, options.value, invocation.global_scope, dry_run=True)).note
    if note:
        print(note, file=sys.stderr if invocation.json else sys.stdout, flush=True)
        if sys.stdin.isatty() and sys.stdout.isatty() and not invocation.json:
            print("Continue? [y/N] ", end="", flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise KeepdError(ErrorCode.INVALID, "The change was not confirmed.", "Nothing was changed.")
    return note


def _describe(config: Configuration) -> Iterator[str]:
    yield from columns((setting.key, _spell(setting.value), setting.source) for setting in config.settings)
    yield f"\nproject: {config.project_file}\nglobal:  {config.global_file}"
    for problem in config.problems:
        yield f"! {problem.message} {problem.remedy}".rstrip()


def _describe_change(change: ConfigChange) -> Iterator[str]:
    if not change.written:
        yield f"Nothing to change in {change.path}: {change.key} is {_spell(change.new)}."
        return
    yield "Configuration updated."
    yield f"- {change.key}: {_spell(change.old)} → {_spell(change.new)}"


def _spell(value: SettingValue) -> str:
    if value is None:
        return "unset"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
