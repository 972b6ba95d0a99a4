"""Bringing each host's files to the state with keepd, or without."""

import contextlib
import json
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from keepd.setup.conflicting_hooks import conflicting_hooks
from keepd.setup.files import TextFile, read_file, replace_file
from keepd.setup.hosts import registration_of
from keepd.setup.json_file import empty_containers
from keepd.setup.own_file import NotOurs, OwnFile
from keepd.setup.parts import Part
from keepd.setup.record import Record, read_record, write_record
from keepd.setup.registration import Registration, SetupOptions
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.hosts import KNOWN_HOSTS
from keepd_protocol.project import Problem


class FileChange(Struct):
    path: str
    action: str  # create, update or delete
    holds: str


class HostSetup(Struct):
    host: str
    title: str
    changes: list[FileChange] = []
    errors: list[Problem] = []  # files that had to be left alone
    warnings: list[Problem] = []
    notes: list[str] = []


def set_up(
    hosts: Sequence[str],
    project: str,
    remove: bool = False,
    dry_run: bool = False,
    statusline: bool = False,
    tool_events: str = "",
) -> list[HostSetup]:
    """With no host named, those that are installed."""
    if unknown := [name for name in hosts if name not in KNOWN_HOSTS]:
        remedy = f"Choose from {', '.join(KNOWN_HOSTS)}."
        raise KeepdError(ErrorCode.INVALID, f"keepd cannot set up {unknown[0]!r}.", remedy)
    options = SetupOptions(statusline, tool_events)
    registrations = (registration_of(name, options) for name in dict.fromkeys(hosts or KNOWN_HOSTS))
    try:
        record, problem = read_record(), None
    except KeepdError as error:
        record, problem = Record(), Problem(error.message, error.remedy)
    results = [
        _set_up(host, Path(project), record, remove, dry_run)
        for host in registrations
        if hosts or host.is_installed
    ]
    if problem and results:
        results[0].warnings.append(problem)
    elif not problem and not dry_run:
        write_record(record)
    return results


def _set_up(host: Registration, project: Path, record: Record, remove: bool, dry_run: bool) -> HostSetup:
    result = HostSetup(host.name, host.title)
    for part in host.parts:
        try:
            old = read_file(part.path)
            new = _without(part, old, record) if remove else part.added(old.text)
            if new == (old.text if old.exists else None):
                continue
            if not dry_run and remove:
                _take_out(part, old, new, record)
            elif not dry_run:
                _put_in(part, old, new, record)
            result.changes.append(_describe(part, old, new))
        except NotOurs as cause:
            remedy = (
                "Delete it if you like." if remove else "For keepd's, move it away and run `keepd setup`."
            )
            result.warnings.append(Problem(f"{part.path} was left alone: {cause}.", remedy))
        except (OSError, ValueError, RecursionError) as error:
            again = f"Mend it, then run `keepd setup {host.name}{' --remove' * remove}`."
            result.errors.append(Problem(f"{part.path} was left alone: {_cause(error)}.", again))
    if not remove:
        result.warnings += [*host.warnings, *conflicting_hooks(host, project)]
        result.notes = host.notes
    return result


def _cause(error: Exception) -> str:
    match error:
        case json.JSONDecodeError():
            return f"it is not valid JSON at line {error.lineno}, column {error.colno}"
        case tomllib.TOMLDecodeError():
            return f"it is not valid TOML: {error}"
        case RecursionError():
            return "it is nested too deeply"
        case OSError() if error.strerror:
            return error.strerror
    return str(error)


def _without(part: Part, old: TextFile, record: Record) -> str | None:
    """None for no file."""
    if not old.exists:
        return None
    text = part.removed(old.text, record.were_empty.get(str(part.path), []))
    ours = isinstance(part, OwnFile) or str(part.path) in record.created
    return None if ours and part.is_blank(text) else text


def _put_in(part: Part, old: TextFile, text: str | None, record: Record) -> None:
    record.created |= {str(path) for path in (part.path, *part.path.parents) if not os.path.lexists(path)}
    if empty := empty_containers(part, old.text):
        record.were_empty[str(part.path)] = empty
    replace_file(part.path, old, text or "")


def _take_out(part: Part, old: TextFile, text: str | None, record: Record) -> None:
    if text is None:
        part.path.unlink()
    else:
        replace_file(part.path, old, text)
    record.were_empty.pop(str(part.path), None)
    record.created.discard(str(part.path))
    with contextlib.suppress(OSError):  # the first folder that holds anything else
        for folder in part.path.parents:
            if str(folder) in record.created:
                folder.rmdir()
                record.created.remove(str(folder))


def _describe(part: Part, old: TextFile, new: str | None) -> FileChange:
    action = "delete" if new is None else "update" if old.exists else "create"
    return FileChange(str(part.path), action, part.holds)
