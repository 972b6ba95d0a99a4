"""The options that `sync` and `handoff` share."""

import argparse
from collections.abc import Iterator

import msgspec

from keepd.cli.invocation import read_input
from keepd_protocol.context import Synced, Update
from keepd_protocol.errors import ErrorCode, KeepdError

_TEXTS = {
    "--summary": ("summary", "what happened"),
    "--focus": ("focus", "what is being worked on now"),
}
_LISTS = {
    "--next": ("next_steps", "a next step"),
    "--done": ("done", "finished work"),
    "--doing": ("in_progress", "work in progress"),
    "--backlog": ("backlog", "work for later"),
    "--decision": ("decisions", "a recent decision"),
    "--question": ("questions", "an open question"),
    "--blocker": ("blockers", "a blocker"),
    "--resolved": ("resolved", "a question or blocker to take off the list"),
    "--drop": ("dropped", "an abandoned task or decision to take off its list"),
    "--handled": ("handled_corrections", "the id of a queued correction that is dealt with"),
}


def add_update_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--conversation", metavar="ID", help="default: the one this shell belongs to, if any")
    for flag, (field, meaning) in _TEXTS.items():
        parser.add_argument(flag, dest=field, metavar="TEXT", help=meaning)
    for flag, (field, meaning) in _LISTS.items():
        parser.add_argument(flag, dest=field, metavar="TEXT", action="append", help=f"{meaning}; repeatable")
    parser.add_argument("--from", dest="file", metavar="FILE", help="a JSON update, or - for standard input")


def read_update(options: argparse.Namespace) -> Update:
    update = read_json(options.file, Update) if options.file else Update()
    given = {field: getattr(options, field) for field, _ in (_TEXTS | _LISTS).values()}
    return msgspec.structs.replace(
        update, **{field: value for field, value in given.items() if value is not None}
    )


def read_json[T](path: str, kind: type[T]) -> T:
    """Unlike the daemon, this refuses an unknown key: in a hand-written file it is a typo that loses text."""
    try:
        fields = msgspec.json.decode(read_input(path), type=dict[str, object])
        if unknown := fields.keys() - set(getattr(kind, "__struct_fields__", ())):
            raise msgspec.ValidationError(f"unknown key {min(unknown)!r}")
        return msgspec.convert(fields, kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise KeepdError(
            ErrorCode.INVALID, f"The JSON input is not usable: {error}.", "See --help."
        ) from None


def describe_sync(synced: Synced) -> Iterator[str]:
    yield from (f"Updated {path}" for path in synced.written)
    yield from filter(None, [synced.seen_by])
    yield from (f"Snapshot {path}" for path in synced.snapshots)
    yield from (f"Released conversation {conversation}" for conversation in synced.released)
    if not (synced.written or synced.snapshots or synced.released or synced.warnings):
        yield "Nothing new to save, and no conversation is blocked."
    if synced.corrections:
        yield "Queued corrections (route or reject each, then pass its id to --handled):"
        yield from (f"  {queued.id}  {queued.kind}: {queued.text}" for queued in synced.corrections)
    if synced.pending_review:
        yield f"Proposals waiting for review: {synced.pending_review}. Run `keepd review`."
    if synced.reflect:
        yield "Corrections were handled: go on with the memory-reflect skill."
