"""The notes that one briefing reads in place, in the time that it has."""

import time
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from keepd_daemon.briefing.context import BriefingContext
from keepd_daemon.memory.notes.in_place import PlacedNote
from keepd_daemon.memory.notes.sources import Originals
from keepd_daemon.memory.notes.store import documents_in, live_notes
from keepd_daemon.text.entry import Scope

_LEAST_SECONDS = 0.5


class Placed(NamedTuple):
    by_scope: dict[Scope, list[PlacedNote]]
    originals: Originals
    complete: bool


def placed(context: BriefingContext) -> Placed:
    return _by_briefing.get(context) or _by_briefing.setdefault(context, _read(context))


def _read(context: BriefingContext) -> Placed:
    """Files that were read are cached, so each briefing gets further than the last."""
    project, give_up_at = context.project, time.monotonic() + max(context.git_wait, _LEAST_SECONDS)
    found: dict[Scope, list[PlacedNote]] = {}
    complete = True
    for roots in project.scopes:
        every = chain(documents_in(roots), live_notes(project) if roots is project else ())
        notes = found.setdefault(roots.scope, [])
        for note in every:
            notes.append(note)
            if time.monotonic() > give_up_at:
                complete = False
                break
    read = (note for notes in found.values() for note in notes if not note.is_document)
    return Placed(found, Originals([entry for note in read for entry in note.entries]), complete)


_by_briefing: WeakKeyDictionary[BriefingContext, Placed] = WeakKeyDictionary()
