"""Correct an entry of any store, or pin it. With no option, it opens in your editor.

The old id still leads to the entry, and the old text is kept as a version.

examples:
  keepd edit 4f1c09aa73be --body "The cap is 120 seconds."
  keepd edit 4f1c09aa73be --pin
  keepd edit 4f1c09aa73be --versions
"""

import argparse
import contextlib
import re
from collections.abc import Iterator

from keepd import IMPORTED_AT_NS
from keepd.cli.invocation import Invocation, read_input
from keepd.cli.proposals import edited, kept_if_refused
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS, EntryDetail, Show
from keepd_protocol.upkeep import Edit, ListVersions, PrivateView, ShowPrivate, Version


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("--title")
    parser.add_argument("--body", help="the text, or - to read standard input")
    parser.add_argument("--reason", default="", help="why; it is kept with the old text")
    parser.add_argument(
        "--if-version",
        metavar="VERSION",
        default="",
        help="fail unless `show --json` still gives this version",
    )
    parser.add_argument(
        "--allow-secret", action="store_true", help="store it as written, even if it looks like a credential"
    )
    pin = parser.add_mutually_exclusive_group()
    pin.add_argument("--pin", action="store_const", const=True, help="put it in every briefing")
    pin.add_argument("--unpin", action="store_const", const=False, dest="pin", help="stop doing so")
    past = parser.add_mutually_exclusive_group()
    past.add_argument("--undo", action="store_true", help="bring back the text before the last edit")
    past.add_argument("--versions", action="store_true", help="show each text that it has had")


def run(invocation: Invocation) -> None:
    options = invocation.options
    title, body = options.title, read_input("-") if options.body == "-" else options.body
    is_given = (title, body, options.pin) != (None, None, None)
    if options.versions:
        if is_given:
            raise KeepdError(ErrorCode.INVALID, "--versions only shows.", "Nothing was changed.")
        invocation.show(invocation.call(ListVersions(options.id)), _describe_versions)
        return
    draft, version, with_private = "", options.if_version, False
    if not (is_given or options.undo):
        entry = _load_entry(invocation, options.id)
        with_private = isinstance(entry, PrivateView)
        draft, version = edited(f"# {entry.title}\n\n{entry.body}\n"), version or entry.version
        title, body = _title_and_body(draft)
    request = Edit(
        options.id,
        title,
        body,
        options.pin,
        options.reason,
        options.undo,
        version,
        IMPORTED_AT_NS,
        with_private,
        options.allow_secret,
    )
    with kept_if_refused(draft, "give it with --title and --body"):
        invocation.show(invocation.call(request), lambda done: [done.message])


def _load_entry(invocation: Invocation, entry_id: str) -> EntryDetail | PrivateView:
    """A knowledge entry comes with its private text, unless an agent runs the command."""
    entry = invocation.call(Show(entry_id))
    if entry.kind in KNOWLEDGE_KINDS:
        with contextlib.suppress(KeepdError):
            return invocation.call(ShowPrivate(entry.id))
    return entry


def _title_and_body(draft: str) -> tuple[str, str]:
    if not draft.strip():
        remedy = "`keepd forget ID` drops an entry."
        raise KeepdError(ErrorCode.INVALID, "The text is empty, so nothing was changed.", remedy)
    title, _, body = draft.strip().partition("\n")
    return re.sub(r"\A#+\s*", "", title), body


def _describe_versions(versions: list[Version]) -> Iterator[str]:
    for version in versions:
        yield f"{version.id}  [{version.date or 'undated'}] {version.title}"
        yield from (f"    {line}".rstrip() for line in version.body.splitlines())
        if version.changed_at:
            who = "an agent" if version.changed_by == "agent" else "a person"
            yield f"  changed by {who} at {version.changed_at}{': ' * bool(version.reason)}{version.reason}\n"
