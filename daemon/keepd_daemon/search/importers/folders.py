"""Folders of notes as a source. Every file that is met is read, or named with the reason why not."""

import os
from collections.abc import Iterator
from itertools import islice

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import MAX_FOLDER_DEPTH, closed_folder, list_names
from keepd_daemon.memory.notes.exposed import HOSTS_FOLDER
from keepd_daemon.memory.notes.in_place import file_date
from keepd_daemon.memory.notes.reading import SUFFIXES, Form, read_note
from keepd_daemon.memory.notes.sources import ignored_by_git, source_name
from keepd_daemon.projects.project import Project
from keepd_daemon.search.importers.notes import Found, Note, Source
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.recall import Skipped

MAX_FILES = 100_000


def read_notes(project: Project, places: list[StorePath], personal: bool = False) -> Source:
    """Each place is a folder or one note."""
    source = Source(files=set())
    for place in places:
        is_folder = place.is_dir()
        folder = place.location if is_folder else os.path.dirname(place)
        met = list(islice(_walk(place, MAX_FOLDER_DEPTH), MAX_FILES + 1)) if is_folder else [(place, "")]
        if len(met) > MAX_FILES:
            message = f"{place} holds more than {MAX_FILES:,} files."
            raise KeepdError(ErrorCode.TOO_LARGE, message, "Import its folders one by one.")
        source.folders.append(folder)
        source.complete &= is_folder
        ignored = ignored_by_git(folder, [path.location for path, reason in met if not reason])
        for path, reason in met:
            name = project.display(path)
            source.files = source.files or set()
            source.files.add(name)
            mine = personal or path.location in ignored or bool(HOSTS_FOLDER.search(path.location))
            if reason := reason or _read(source, path, name, mine):
                source.skipped.append(Skipped(name, reason))
    # A briefing takes the last entries of a file for the newest.
    source.found.sort(key=lambda found: "" if found.passage else found.note.date)
    return source


def _read(source: Source, path: StorePath, name: str, personal: bool) -> str:
    """Returns why it gave nothing."""
    try:
        reading = read_note(path)
    except KeepdError as error:
        return str(error)
    day, is_list = file_date(path), reading.form is Form.LIST
    for part in reading.parts:
        note = Note(
            title=part.title,
            body=part.body,
            id=name if reading.form is Form.RECORD else "",
            kind=part.kind,
            date=part.date or day,
            categories=part.categories,
            tags=part.tags,
            source=part.source or source_name(name, part.key),
            supersedes=part.supersedes,
            superseded_by=part.successor and os.path.join(os.path.dirname(name), part.successor),
        )
        source.found.append(
            Found(
                f"{name}:{part.start + 1}" if part.key else name,
                note,
                file=name,
                revisable=not part.source,
                own_date=is_list and bool(part.date),
                has_file_date=not part.date,
                personal=personal or reading.personal,
                whole=reading.whole,
                passage=part if part.working_file else None,
            )
        )
    source.warnings += [f"{name}: {warning}" for warning in reading.warnings if reading.parts]
    source.no_notes += [Skipped(name, reading.left_out)] * reading.is_no_note
    return reading.left_out


def _walk(folder: StorePath, depth: int) -> Iterator[tuple[StorePath, str]]:
    """Each file, or folder that is not entered, with the reason if it is not to be read."""
    if closed := closed_folder(folder):
        yield folder, str(closed)
        return
    names = list_names(folder)
    for name in sorted(set(os.listdir(folder)) - set(names)):
        shown = os.fsencode(name).decode(errors="replace").replace("\n", " ")
        yield StorePath(folder.root, f"{folder}/{shown}"), "Its name is not UTF-8, too long, or not one line."
    for name in names:
        path = folder / name
        if name == ".git":
            continue
        if name.startswith("."):
            yield path, "It is hidden."
        elif not path.is_dir():
            broken = "It is a link to nothing." * (not os.path.exists(path))
            yield path, broken or "It is not Markdown." * (not name.lower().endswith(SUFFIXES))
        elif os.path.islink(path):
            yield path, "It is a link to a folder. Import it by its own name."
        elif name == "node_modules":
            yield path, "It holds other people's packages."
        elif not depth:
            yield path, f"It is more than {MAX_FOLDER_DEPTH} folders deep. Import it by its own name."
        else:
            yield from _walk(path, depth - 1)
