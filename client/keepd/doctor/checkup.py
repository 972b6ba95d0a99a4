"""Running every check, and the fixes."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

from msgspec import Struct

from keepd.connection import Connection
from keepd.doctor import hosts, system
from keepd.doctor.finding import Finding, Fixable, when
from keepd.history_text import some
from keepd_protocol.doctor import GetVitals, Vitals
from keepd_protocol.errors import KeepdError
from keepd_protocol.history import GetHistoryStatus
from keepd_protocol.project import MovePrivateText, Problem, Repair, Status

_MAX_NAMED = 10

Check = Callable[[], Iterable[Finding | Fixable]]


class Checkup(Struct):
    ok: bool  # no problem is left; there may be warnings
    findings: list[Finding]


def check_up(connection: Connection, fix: bool = False) -> Checkup:
    findings = _run(partial(system.daemon, connection), fix)
    vitals = None
    if all(finding.level != "problem" for finding in findings):
        vitals = connection.call(GetVitals())
        findings += _run(system.socket_permissions, fix)
        findings += _run(partial(_project, connection, vitals), fix)
        findings += _run(partial(_history, connection), fix)
    findings += _run(partial(hosts.registrations, connection.project, vitals), fix)
    findings += _run(system.watch_limits, fix)
    return Checkup(all(finding.level != "problem" for finding in findings), findings)


def _run(check: Check, fix: bool) -> list[Finding]:
    """A fault counts as fixed only if checking again no longer finds it."""
    results = list(check())
    faults = [result for result in results if fix and isinstance(result, Fixable)]
    for fault in faults:
        fault.fix()
    results = list(check()) if faults else results
    findings = [result.finding if isinstance(result, Fixable) else result for result in results]
    mended = (fault.finding for fault in faults if fault.finding not in findings)
    return [*(Finding(finding.check, "fixed", finding.message) for finding in mended), *findings]


def _project(connection: Connection, vitals: Vitals) -> Iterator[Finding | Fixable]:
    written = vitals.last_write_at
    yield Finding("writes", "ok", f"The last succeeded at {when(written)}." if written else "None so far.")
    try:
        status = connection.call(Status())
    except KeepdError as error:
        yield Finding("project", "problem", error.message, error.remedy)
        return
    if status.enabled:
        yield Finding("project", "ok", f"Its memory is in {status.memory}.")
    else:
        message = f"{status.project} has no memory, so it is not guarded."
        yield Finding("project", "warning", message, "Run `keepd init` in a repository.")
    if status.paused:
        yield Finding("project", "warning", "keepd is paused.", "Run `keepd resume`.")
    mendable: list[Problem] = []
    with contextlib.suppress(KeepdError):  # a memory that cannot be reached is among the problems
        mendable = connection.call(Repair(dry_run=True)).faults
    for fault in mendable:
        finding = Finding(
            "project", "problem" if fault in status.problems else "warning", fault.message, fault.remedy, True
        )
        yield Fixable(finding, partial(connection.call, Repair()))
    with contextlib.suppress(KeepdError):
        exposures = connection.call(MovePrivateText(dry_run=True)).faults
        mendable += exposures
        move = cache(partial(connection.call, MovePrivateText()))  # one request moves them all
        for exposure in exposures:
            yield Fixable(Finding("privacy", "problem", exposure.message, exposure.remedy, True), move)
    for problem in (problem for problem in status.problems if problem not in mendable):
        remedy = problem.remedy or "Mend the cause, then run `keepd doctor` again."
        yield Finding("project", "problem", problem.message, remedy)


def _history(connection: Connection) -> Iterator[Finding]:
    try:
        status = connection.call(GetHistoryStatus(all_projects=True))
    except KeepdError as error:
        yield Finding("history", "problem", error.message, error.remedy)
        return
    for problem in status.problems:
        yield Finding("history", "problem", problem.message, problem.remedy)
    if silent := status.yielded_nothing:
        more = f" and {len(silent) - _MAX_NAMED:,} more" * (len(silent) > _MAX_NAMED)
        message = (
            f"{some(len(silent), 'transcript')} yielded nothing: {', '.join(silent[-_MAX_NAMED:])}{more}."
        )
        remedy = "If one holds a conversation, its host's format has changed: upgrade keepd."
        yield Finding("history", "warning", message, remedy)
