"""Checks of each host's registration."""

import contextlib
from collections.abc import Iterator
from functools import partial

from keepd.doctor.finding import Finding, Fixable, fixable, when
from keepd.setup.connect import set_up
from keepd.setup.hosts import registration_of
from keepd.setup.registration import Registration
from keepd_protocol.doctor import Vitals
from keepd_protocol.hosts import KNOWN_HOSTS

_NAMED_FILES = 3


def registrations(project: str, vitals: Vitals | None) -> Iterator[Finding | Fixable]:
    """`vitals` is None while the daemon is out of reach."""
    installed = [host for host in map(registration_of, KNOWN_HOSTS) if host.is_installed]
    if not installed:
        yield Finding("hosts", "warning", "No host was found.", "Install one, then run `keepd setup`.")
    for host in installed:
        yield from _check(host, project, vitals)


def _check(host: Registration, project: str, vitals: Vitals | None) -> Iterator[Finding | Fixable]:
    (missing,) = set_up([host.name], project, dry_run=True)
    (present,) = set_up([host.name], project, remove=True, dry_run=True)
    for problem in missing.errors:
        yield Finding(host.name, "problem", problem.message.replace(" was left alone", ""), problem.remedy)
    if not present.changes:
        # That may be the user's choice, so it is not for --fix to change.
        message = f"{host.title} is not connected."
        yield Finding(host.name, "warning", message, f"Run `keepd setup {host.name}`.")
        return
    if paths := [change.path for change in missing.changes]:
        named = ", ".join(paths[:_NAMED_FILES]) + " and more" * (len(paths) > _NAMED_FILES)
        message = f"The registration is incomplete, or for another installation, in {named}."
        yield fixable(host.name, message, partial(set_up, [host.name], project))
    obstacles = []
    last_event = vitals.last_event_at.get(host.name, 0) if vitals else 0
    with contextlib.suppress(OSError, ValueError, RecursionError):  # a broken file is reported above
        obstacles = list(host.obstacles()) or list(host.doubts(last_event))
    yield from (Finding(host.name, "problem", found.message, found.remedy) for found in obstacles)
    yield from (Finding(host.name, "warning", found.message, found.remedy) for found in missing.warnings)
    if last_event:
        yield Finding(host.name, "ok", f"{host.title}'s last event arrived at {when(last_event)}.")
    elif vitals and not (missing.errors or paths or obstacles):
        message = f"{host.title} is connected, but has sent no event yet."
        yield Finding(host.name, "warning", message, "Restart it and send a prompt.")
