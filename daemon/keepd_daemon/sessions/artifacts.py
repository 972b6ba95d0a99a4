"""The files that belong to a session besides its `session.json`."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import walk_files
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.projects.repository import repository_at
from keepd_daemon.sessions.session import FILE_NAME, Place
from keepd_daemon.text.privacy import public_file
from keepd_protocol.errors import KeepdError
from keepd_protocol.sessions import Artifact

MAX_ARTIFACT_BYTES = 4 * 1024 * 1024
MAX_SHOWN_BYTES = 16 * 1024 * 1024
MAX_DEPTH = 3

# Some JSON writers escape the punctuation of a tag, which would hide it from the filter.
_UNESCAPED = {r"\u003c": "<", r"\u003e": ">", r"\/": "/"}
_ESCAPED_TAG = re.compile("|".join(map(re.escape, _UNESCAPED)), re.I)
_IN_PROJECT = (
    *(f"{kind}-{{}}.md" for kind in ("plan", "review", "debug", "design-debate")),
    *("sessions/{}", "sessions/{}.json", "sessions/{}-summary.md"),
)


def artifact_path(place: Place, name: str | None) -> StorePath:
    """The caller will write there itself, so a symlink on the way is refused now."""
    path = place.folder if name is None else place.folder.join(name)
    path.check_writable()
    return path


def public_artifact(path: StorePath) -> str:
    path.check_writable()  # a link could lead to another project's session
    file = read_masked_text(path, MAX_ARTIFACT_BYTES)
    text = file.text if file else ""
    if path.name.lower().endswith(".json"):
        text = _ESCAPED_TAG.sub(lambda found: _UNESCAPED[found[0].lower()], text)
    return public_file(text)


def list_artifacts(place: Place, with_text: bool) -> Iterator[Artifact]:
    room = MAX_SHOWN_BYTES
    for name, path in _named_files(place):
        artifact = Artifact(name, str(path))
        if with_text and room <= 0:
            artifact.problem = "The artifacts before it are already too long to show together."
        elif with_text:
            try:
                artifact.text = public_artifact(path)
                room -= len(artifact.text.encode())
            except KeepdError as error:
                artifact.problem = str(error)
        yield artifact


def files_to_delete(place: Place, project_paths: Iterable[str]) -> list[StorePath]:
    """Older versions of kon left files in the project. Those behind a symlink are not touched."""
    projects = [StorePath.at(path) for path in project_paths if os.path.isabs(path) and os.path.isdir(path)]
    older = (project.join(f".kon/{name.format(place.id)}") for project in projects for name in _IN_PROJECT)
    paths = [place.folder, place.flat_file, _flat_summary(place)]
    paths += [path for path in older if not path.first_symlink()]
    return [path for path in dict.fromkeys(paths) if path.exists()]


def ignore_in_git(transaction: Transaction, repo: StorePath) -> None:
    """Hooks capture text into sessions, and some people keep their store in a repository."""
    path = repo / "sessions" / ".gitignore"
    if not transaction.exists(path) and any(repository_at(str(folder)) for folder in Path(repo).parents):
        transaction.write(path, b"# Sessions hold text that keepd captured\n*\n")


def _named_files(place: Place) -> Iterator[tuple[str, StorePath]]:
    for path in _walk(place.folder, MAX_DEPTH):
        name = path.location.removeprefix(f"{place.folder}/")
        if name != FILE_NAME and name.isprintable():
            yield name, path
    if (summary := _flat_summary(place)).exists():
        yield summary.name, summary


def _walk(folder: StorePath, depth: int) -> Iterator[StorePath]:
    for path in walk_files(folder, suffixes=("",), depth=0):
        if not path.is_dir():
            yield path
        elif depth and not os.path.islink(path):
            yield from _walk(path, depth - 1)


def _flat_summary(place: Place) -> StorePath:
    return place.repo / "sessions" / f"{place.id}-summary.md"
