"""The end of `keepd init`: what memory the project has elsewhere, and on a terminal, bringing it in."""

import json
import sys
from collections.abc import Callable
from functools import partial

from keepd.api.recall import data_folders
from keepd.cli.commands import import_
from keepd.cli.commands.history import import_history
from keepd.cli.invocation import Invocation
from keepd_protocol.context import Brief
from keepd_protocol.errors import KeepdError
from keepd_protocol.history import GetHistoryStatus, ImportHistory
from keepd_protocol.project import SetConfig
from keepd_protocol.recall import Import, Offer, Survey


def look_around(invocation: Invocation, may_ask: bool) -> None:
    steps = _steps(invocation)
    if steps:
        print("\nFound here, and not yet in the memory:")
    for offer, _ in steps:
        print(f"  {offer.what}" + f": {offer.command}" * bool(offer.command))
    if not (may_ask and sys.stdin.isatty() and sys.stdout.isatty()):
        return
    for offer, take in steps:
        question = f"Read {offer.what}, with no copy?" if offer.folder else f"Bring in {offer.what}?"
        try:
            if offer.command and _agrees(question):
                take()
        except KeepdError as error:
            invocation.warn(error.message, error.remedy)
    print("\nThe next agent here will be told:\n")
    print(invocation.call(Brief()).text)


def _steps(invocation: Invocation) -> list[tuple[Offer, Callable[[], object]]]:
    steps: list[tuple[Offer, Callable[[], object]]] = []
    try:
        history = invocation.call(GetHistoryStatus())
        if history.on and history.waiting:
            what = f"{history.waiting:,} past conversation{'s' * (history.waiting != 1)}"
            steps.append(
                (Offer(what, "keepd history import"), partial(import_history, invocation, ImportHistory()))
            )
        found = invocation.call(Survey(data_folders()))
    except KeepdError as error:  # the memory is made, and that is what was asked for
        invocation.warn(error.message, error.remedy)
        return steps
    return steps + [(offer, partial(_take, invocation, offer, found.folders)) for offer in found.offers]


def _take(invocation: Invocation, offer: Offer, folders: list[str]) -> None:
    if offer.source:
        import_.send(invocation, Import(offer.source, data_folders=data_folders()))
        return
    folders.append(offer.folder)
    invocation.call(SetConfig("memory_folders", json.dumps(folders, ensure_ascii=False)))
    print(f"Added {offer.folder} to memory_folders.")


def _agrees(question: str) -> bool:
    print(f"\n{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
