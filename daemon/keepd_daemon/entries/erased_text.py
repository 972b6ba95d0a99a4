"""Masking erased text when a file is read, since git can restore any file to an earlier state.

File caches are keyed by path alone, so the tombstones that apply are looked up from the path.
"""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import MAX_FILE_BYTES, read_text
from keepd_daemon.disk.transaction import Change, Transaction
from keepd_daemon.entries.tombstones import (
    FileExcerpt,
    Forgotten,
    Tombstone,
    TombstoneLog,
    get_entry_log_path,
    read_entry_log,
    replace_tombstones,
)
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import Project, create_home_project, find_project
from keepd_daemon.text.encoding import TextFile
from keepd_daemon.text.entry import Entry, content_id
from keepd_daemon.text.erasing import Digest, DigestEraser, Phrase
from keepd_daemon.text.wording import gist
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError

# A heading's marks or a front matter key, which are in the file and not in the entry.
_LINE_PREFIX = re.compile(r"^\s*(?:#+|description:)\s")
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+')


class ErasedTextFilter:
    """Until `start` is called, nothing is masked."""

    def __init__(self) -> None:
        self._home: Home | None = None
        self._cache_invalidators: Sequence[Callable[[], object]] = ()
        self._applied_masks: list[Tombstone] = []

    def start(self, home: Home, cache_invalidators: Sequence[Callable[[], object]]) -> None:
        """`cache_invalidators` are called whenever an unchanged file may read differently."""
        self._home, self._cache_invalidators = home, cache_invalidators
        self._applied_masks = self._list_masks()

    def on_change(self, change: Change) -> None:
        is_log = self._home is not None and change.path == get_entry_log_path(self._home).location
        if is_log and (masks := self._list_masks()) != self._applied_masks:
            self._applied_masks = masks
            for invalidate_cache in self._cache_invalidators:
                invalidate_cache()

    def get_log(self) -> TombstoneLog | None:
        """Return None if the log is damaged, which `Forgotten` reports."""
        with contextlib.suppress(KeepdError):
            return read_entry_log(self._home) if self._home else None
        return None

    def select_tombstones(self, location: str, tombstones: Iterable[Tombstone]) -> list[Tombstone]:
        """Return those of `tombstones` that apply to the file at `location`."""
        candidates = list(tombstones)
        if not any(tombstone.project_id for tombstone in candidates):
            return candidates
        return list(filter(Forgotten(self._find_owner(location)).is_own, candidates))

    def find_eraser(self, location: str, text: str) -> DigestEraser | None:
        """Return an eraser if `text`, of the file at `location`, has a phrase that was purged there."""
        digests = self._list_phrase_digests(location, text)
        return DigestEraser(digests) if digests else None

    def mask_text(self, path: StorePath, text: str) -> str:
        """Every line keeps its number, unless the whole file was erased."""
        if not (masks := self._list_masks()):
            return text
        path_hash = hash_path(path)
        candidates = [mask for mask in masks if mask.excerpt and mask.excerpt.path_hash == path_hash]
        # A vault belongs to no project, and holds notes of several.
        if candidates and self._find_owner(path.location).enabled:
            candidates = self.select_tombstones(path.location, candidates)
        for tombstone in () if path.private else candidates:
            if tombstone.excerpt and f"keepd: forgotten {tombstone.id}" not in text:
                text = remove_excerpt(text, tombstone.excerpt)
        fragments = self._list_fragments(path)
        if path.name.endswith(".json"):
            if eraser := self.find_eraser(path.location, _unescape_json(text)):
                text = eraser.erase_json(text)
            return DigestEraser(fragments).erase(text) if fragments else text
        # In one pass, since masking one purge's fragment may split another's phrase.
        digests = [*fragments, *self._list_phrase_digests(path.location, text)]
        return DigestEraser(digests).erase(text) if digests else text

    def find_masked_phrases(self, path: StorePath, text: str) -> list[Phrase]:
        """Return the purged phrases and fragments that `text`, of the file at `path`, has."""
        digests = [*self._list_fragments(path), *self._list_phrase_digests(path.location, text)]
        return list(DigestEraser(digests).find_phrases(text).values()) if digests else []

    def mask_phrases(self, path: StorePath, text: str) -> str:
        """For one value `text` of the file at `path`."""
        eraser = self.find_eraser(path.location, text)
        return eraser.erase(text) if eraser else text

    def _list_phrase_digests(self, location: str, text: str) -> list[Digest]:
        masks = self._list_masks()
        eraser = create_eraser(masks)
        if not (eraser and (hashes := eraser.find_phrases(text).keys())):
            return []
        matching = (mask for mask in masks if any(digest.hash in hashes for digest in mask.phrases))
        return [digest for mask in self.select_tombstones(location, matching) for digest in mask.phrases]

    def _list_fragments(self, path: StorePath) -> list[Digest]:
        path_hash = hash_path(path)
        matching = (mask for mask in self._list_masks() if any(key == path_hash for key, _ in mask.fragments))
        masks = self.select_tombstones(path.location, matching)
        return [digest for mask in masks for key, digest in mask.fragments if key == path_hash]

    def _list_masks(self) -> list[Tombstone]:
        log = self.get_log()
        return log.masks[:] if log else []

    def _find_owner(self, location: str) -> Project:
        assert self._home is not None
        with contextlib.suppress(KeepdError):
            return find_project(self._home, Caller(os.path.dirname(location)))
        return create_home_project(self._home)


ERASED_TEXT = ErasedTextFilter()


def read_masked_text(path: StorePath, limit: int = MAX_FILE_BYTES) -> TextFile | None:
    """`read_text` without what was forgotten or purged. For output, never for editing the file."""
    file = read_text(path, limit)
    return file and replace(file, text=ERASED_TEXT.mask_text(path, file.text))


def create_excerpt(entry: Entry, path: StorePath, is_whole_file: bool) -> FileExcerpt:
    heading = [entry.title.rpartition(": ")[2]] if entry.kind == "document" else []
    body_hashes = {_hash_line(line) for line in entry.body.split("\n")} - {""}
    return FileExcerpt(
        hash_path(path), tuple(sorted(body_hashes)), tuple(map(_hash_line, heading)), is_whole_file
    )


def remove_excerpt(text: str, excerpt: FileExcerpt) -> str:
    """Blank the lines of `excerpt` if `text` has more than half of them. Fewer may be a coincidence."""
    lines = text.split("\n")
    hashes = list(map(_hash_line, lines))
    if 2 * len(set(excerpt.line_hashes).intersection(hashes)) <= len(excerpt.line_hashes):
        return text
    if excerpt.is_whole_file:
        return ""
    erased = {*excerpt.line_hashes, *excerpt.heading_hashes}
    return "\n".join(
        "" if line_hash in erased else line for line, line_hash in zip(lines, hashes, strict=True)
    )


def get_project_eraser(project: Project) -> DigestEraser | None:
    """For text that is about to be stored in `project`. None if nothing was purged."""
    with contextlib.suppress(KeepdError):  # `status` reports a damaged log
        return create_eraser(Forgotten(project).list_masks())
    return None


def mask_file_fields[T](path: StorePath, value: T) -> T:
    """Return the Struct `value`, which was read from `path`, with purged phrases masked."""
    encoded = msgspec.json.encode(value).decode()
    return erase_fields(ERASED_TEXT.find_eraser(path.location, _unescape_json(encoded)), value)


def erase_fields[T](eraser: DigestEraser | None, value: T) -> T:
    """Return the Struct `value` with `eraser` applied to all its text."""
    if eraser is None:
        return value
    encoded = msgspec.json.encode(value).decode()
    if not eraser.find_phrases(_unescape_json(encoded)):
        return value
    return msgspec.json.decode(eraser.erase_json(encoded), type=type(value))


def unmask_phrases(transaction: Transaction, project: Project, text: str) -> None:
    """Stop masking the purged phrases that `text` has, since it is being saved on purpose."""
    eraser = get_project_eraser(project)
    if eraser and (restated := eraser.find_phrases(text).keys()):
        updates: dict[Tombstone, Tombstone | None] = {
            mask: replace(
                mask, phrases=tuple(digest for digest in mask.phrases if digest.hash not in restated)
            )
            for mask in Forgotten(project).list_masks()
        }
        replace_tombstones(transaction, project.home, updates)


def create_eraser(tombstones: Iterable[Tombstone]) -> DigestEraser | None:
    digests = [digest for tombstone in tombstones for digest in tombstone.phrases]
    return DigestEraser(digests) if digests else None


def _unescape_json(text: str) -> str:
    """Replace escapes such as `\\n`, which would join the next word, by their characters."""
    return _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)


def hash_path(path: StorePath) -> str:
    return content_id(path.relative.lower())


def _hash_line(line: str) -> str:
    """Empty for a line without words."""
    normalized = gist(_LINE_PREFIX.sub("", line))
    return content_id(normalized) if any(map(str.isalnum, normalized)) else ""
