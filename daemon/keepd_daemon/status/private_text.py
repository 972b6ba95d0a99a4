"""Finding private text and likely secrets in the files that git tracks or would add, and moving them out."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from keepd_daemon.canon.batch import Batch
from keepd_daemon.canon.private_claims import find_private_claims, hide_private_claims
from keepd_daemon.canon.workspace import configured_workspace
from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.git import try_git
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.hook_priority import give_way
from keepd_daemon.memory.knowledge.file_per_entry import remove_from_file_name
from keepd_daemon.memory.knowledge.paths import is_entry_file
from keepd_daemon.private_text.extraction import Extractor, extract_all_private_text, find_work_tree
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.projects.home import Home
from keepd_daemon.review.durable_notes.vault import MANAGED
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text import placeholders
from keepd_daemon.text.encoding import unix_newlines
from keepd_daemon.text.front_matter import find_front_matter
from keepd_daemon.text.privacy import is_private_file
from keepd_daemon.text.secrets import find_forgotten_secrets, find_secrets
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import MovePrivateText, Problem, Repaired

_SUFFIXES = (".md", ".json", ".jsonl", ".txt")
_MAX_LISTED_LINES = 10
_PRIVATE_TEXT = "private text"
_REMEDY = "Run `keepd doctor --fix` to move it to this machine's data directory."
_SECRET_REMEDY = " If it is no secret, run `keepd edit ID --allow-secret` instead."


class Exposure(NamedTuple):
    line: int
    kind: str  # `_PRIVATE_TEXT`, or the kind of credential
    text: str


def routes() -> list[Route]:
    return [route(MovePrivateText, move_private_text)]


def move_private_text(call: Call, request: MovePrivateText) -> Repaired:
    problems = find_exposure_problems(call)
    if request.dry_run:
        return Repaired(list(problems.values()))

    def plan(transaction: Transaction) -> Repaired:
        for path in problems:  # a read-only file stays among the problems, and does not stop the others
            transaction.attempt(partial(_repair_file, home=call.project.home, path=path), [])
        return Repaired(list(problems.values()))

    return call.commit(plan)


def _repair_file(transaction: Transaction, home: Home, path: StorePath) -> None:
    secrets = [exposure.text for exposure in _exposures.get(path) if exposure.kind != _PRIVATE_TEXT]
    if _is_public_batch(path, transaction.text(path)):
        extractor = Extractor(PrivateTextStorage(home), transaction, path.name)
        transaction.edit_text(path, lambda text: extractor.extract_from_value(hide_private_claims(text)))
    else:
        extract_all_private_text(transaction, home, path)
    if is_entry_file(path):
        remove_from_file_name(transaction, path, secrets)


def _is_public_batch(path: StorePath, text: str) -> bool:
    """Only a batch's preamble can mark it private, though its first claim may look like front matter."""
    return path.relative.startswith("intake/") and not is_private_file(Batch(text).preamble)


def find_exposure_problems(call: Call) -> dict[StorePath, Problem]:
    storage = PrivateTextStorage(call.project.home)
    problems = {}
    for path in (path for root in dict.fromkeys(_list_roots(call)) for path in _list_unignored_files(root)):
        give_way()
        with contextlib.suppress(KeepdError):  # the file's own store reports it
            if exposures := [found for found in _exposures.get(path) if not storage.is_allowed(found.text)]:
                problems[path] = _describe_exposures(path, exposures)
    return problems


def _list_roots(call: Call) -> Iterator[StorePath]:
    """Yield the directories that keepd writes. Notes that it only reads are their authors' concern."""
    project, settings = call.project, call.config.settings
    for roots in project.scopes:
        with contextlib.suppress(KeepdError):
            yield from (root for root in roots.shared_roots if not root.private)
    yield from project.stores
    yield project.home.data / "inbox"
    if workspace := configured_workspace(project, settings):
        yield workspace.root
    if settings.knowledge_workspace:
        yield StorePath.at(f"{settings.knowledge_workspace}/{MANAGED}")


def _list_unignored_files(root: StorePath) -> Iterator[StorePath]:
    if not (root.is_dir() and find_work_tree(f"{root}/.")):
        return
    listing = try_git(root.location, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
    for name in sorted(set(listing.split("\0"))):
        if name.lower().endswith(_SUFFIXES) and not os.path.basename(name).startswith("."):
            yield StorePath(root.root, f"{root}/{name}", root.private)


def _load_exposures(path: StorePath) -> list[Exposure]:
    file = read_text(path)
    text = file.text if file else ""
    if text.startswith(placeholders.STUB_FRONT_MATTER):
        spans = sorted([*placeholders.find_stub_additions(text), *placeholders.find_clear_blocks(text)])
        return [
            Exposure(text.count("\n", 0, start) + 1, _PRIVATE_TEXT, text[start:end]) for start, end in spans
        ]
    is_batch = _is_public_batch(path, text)
    if path.name.lower().endswith(".md") and not is_batch and is_private_file(text):
        front_matter = find_front_matter(text)
        # Front matter that is never closed is a typo, which the file's store reports.
        return [Exposure(1, _PRIVATE_TEXT, text)] if front_matter and front_matter.closed else []
    claims = find_private_claims(text) if is_batch else ()
    exposures = [
        Exposure(text.count("\n", 0, start) + 1, _PRIVATE_TEXT, text[start:end]) for start, end in claims
    ]
    is_json = placeholders.is_json_file(path.name)
    line, position = 1, 0
    for offset, value in placeholders.iterate_values(path.name, text):
        for start, end, kind in sorted(_find_exposed_spans(value)):
            location = offset if is_json else start
            line, position = line + text.count("\n", position, location), location
            exposures.append(Exposure(line, kind, value[start:end]))
    return exposures


def _find_exposed_spans(value: str) -> Iterator[tuple[int, int, str]]:
    unclosed = placeholders.find_unclosed_block(value)
    yield from ((*span, _PRIVATE_TEXT) for span in placeholders.find_clear_blocks(value) if span != unclosed)
    for finding in [*find_secrets(value), *find_forgotten_secrets(value)]:
        yield finding.start, finding.end, finding.kind


def _describe_exposures(path: StorePath, exposures: list[Exposure]) -> Problem:
    first, *others = dict.fromkeys(exposure.line for exposure in exposures)
    kinds = list(dict.fromkeys(exposure.kind for exposure in exposures))
    names = [kind if kind == _PRIVATE_TEXT else f"what looks like {kind}" for kind in kinds]
    message = f"{path}:{first} holds {' and '.join(names)}, and git does not ignore the file."
    if others:
        listed = ", ".join(map(str, others[:_MAX_LISTED_LINES])) + ", …" * (len(others) > _MAX_LISTED_LINES)
        message += f" See also line{'s' * (len(others) > 1)} {listed}."
    if _is_in_revision(path, "HEAD", exposures):
        message += " It is also in git's history, which keepd does not rewrite."
    elif _is_in_revision(path, "", exposures):
        message += " It is also staged: run `git add` on the file after the fix."
    return Problem(message, _REMEDY + _SECRET_REMEDY * (kinds != [_PRIVATE_TEXT]))


def _is_in_revision(path: StorePath, revision: str, exposures: list[Exposure]) -> bool:
    """Whether git's copy of `path` holds one of `exposures`. An empty `revision` is the index."""
    copy = try_git(os.path.dirname(path), "cat-file", "blob", f"{revision}:./{path.name}") or ""
    values = "\n".join(value for _, value in placeholders.iterate_values(path.name, unix_newlines(copy)))
    return any(placeholders.strip_tags(exposure.text).strip() in values for exposure in exposures if copy)


_exposures = FileCache(_load_exposures)
