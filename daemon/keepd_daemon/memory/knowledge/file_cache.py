"""Parsed knowledge files and entry directories, kept current through appends and outside edits."""

import contextlib
import os
import re
import time
import zlib
from functools import partial

from msgspec import Struct

from keepd_daemon.disk.cache import IDLE_SECONDS, FileCache, Growth
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES, closed_folder, decode_file, read_bytes, too_large
from keepd_daemon.disk.transaction import Change
from keepd_daemon.memory.knowledge.chunk_cache import ChunkCache
from keepd_daemon.memory.knowledge.entry_directory import DirectorySnapshot, EntryDirectory, apply_stated_id
from keepd_daemon.memory.knowledge.erased_entries import mask_entries
from keepd_daemon.memory.knowledge.format import KnowledgeFile, Records
from keepd_daemon.memory.knowledge.id_resolver import EntryIdResolver, FingerprintSet
from keepd_daemon.memory.knowledge.parser import KnowledgeParser
from keepd_daemon.memory.knowledge.paths import is_entry_file, kind_and_agent
from keepd_daemon.memory.knowledge.syntax import has_entries
from keepd_daemon.projects.home import Home
from keepd_daemon.text.encoding import TextForm
from keepd_daemon.text.entry import Scope
from keepd_protocol.errors import KeepdError

LARGE_FILE_BYTES = 64 * 1024

_WHOLE_ENTRIES = re.compile(r"\n*(?:<!-- keepd: entry \w+ -->\n)?## \[.*\n", re.S)
# These can change how the text above them is parsed, or require a warning.
_NON_LOCAL_SYNTAX = re.compile(r"private|^[ \t]*(?:---|\.\.\.)|\0|^[<>]{7}", re.I | re.M)


class CachedFile(Struct):
    parser: KnowledgeParser
    fingerprints: FingerprintSet | None  # None if the file states its entry's id
    form: TextForm
    size: int
    checksum: int


class KnowledgeFileCache:
    def __init__(self, id_resolver: EntryIdResolver) -> None:
        self.id_resolver = id_resolver
        growth = Growth(_find_appended_entries, self._extend)
        self._files = {scope: FileCache(partial(self._load, scope), growth) for scope in Scope}
        self._directories: dict[str, EntryDirectory] = {}

    def read(self, path: StorePath, scope: Scope) -> KnowledgeFile:
        return self.get_cached_file(path, scope).parser.file

    def get_cached_file(self, path: StorePath, scope: Scope) -> CachedFile:
        """It costs one stat, unless the file has changed."""
        files = self._files[scope]
        if (cached := files.get(path)).parser.needs_reparse:
            files.discard(path)
            return files.get(path)
        return cached

    def read_directory(self, path: StorePath, scope: Scope) -> DirectorySnapshot:
        if error := closed_folder(path):
            raise error
        directory = self._directories.get(path.location) or self._directories.setdefault(
            path.location, EntryDirectory(path, partial(self.read, scope=scope))
        )
        return directory.get_snapshot()

    def is_loaded(self, path: StorePath, scope: Scope) -> bool:
        """Whether the file or directory at `path` has been read, so that a plan need not parse all of it."""
        directory = self._directories.get(path.location)
        return directory.is_fresh if directory else self._files[scope].earlier(path) is not None

    def parse(self, path: StorePath, text: str) -> KnowledgeFile:
        """Return what `path` would read as if it held `text`. Nothing is cached or saved."""
        return self._parse(path, Scope.PROJECT, text)[0].file

    def retain_fingerprint(self, path: StorePath, scope: Scope, entry_id: str) -> None:
        cached = self.get_cached_file(path, scope)
        if cached.fingerprints:
            self.id_resolver.retain_fingerprint(cached.fingerprints, cached.parser, entry_id)

    def preload(self, path: StorePath, scope: Scope) -> None:
        with contextlib.suppress(KeepdError):  # `status` reports it
            self.read(path, scope)

    def on_change(self, change: Change) -> None:
        for files in self._files.values():
            files.follow(change, self._extend)
        if directory := self._directories.get(os.path.dirname(change.path)):
            directory.apply_change(change.path, change.after)

    def evict_idle_directories(self, idle_seconds: float = IDLE_SECONDS) -> None:
        for location, directory in list(self._directories.items()):
            if time.monotonic() - directory.verified_at >= idle_seconds:
                self._directories.pop(location, None)

    def _load(self, scope: Scope, path: StorePath) -> CachedFile:
        data = read_bytes(path) or b""
        content = decode_file(path, data)
        if len(data) > MAX_DOCUMENT_BYTES and not has_entries(content.text, MAX_DOCUMENT_BYTES):
            raise too_large(path, MAX_DOCUMENT_BYTES)
        previous = self._files[scope].earlier(path)
        parser, fingerprints = self._parse(
            path, scope, content.text, previous.parser.chunks if previous else None
        )
        mask_entries(parser.file, content.text)
        if fingerprints:
            self.id_resolver.schedule_save(fingerprints, parser)
        if directory := self._directories.get(os.path.dirname(path)):
            directory.invalidate_member(path.location)
        return CachedFile(parser, fingerprints, content.form, len(data), zlib.crc32(data))

    def _parse(
        self, path: StorePath, scope: Scope, text: str, previous_chunks: ChunkCache | None = None
    ) -> tuple[KnowledgeParser, FingerprintSet | None]:
        (kind, agent), is_single_entry = kind_and_agent(path), is_entry_file(path)

        def create_file() -> KnowledgeFile:
            return KnowledgeFile(
                path.location, records=Records(is_cumulative=is_single_entry), is_personal=path.private
            )

        if is_single_entry:
            parser = KnowledgeParser(create_file(), kind, agent, scope)
            if apply_stated_id(path, parser.parse(text)):
                return parser, None
        fingerprints = self.id_resolver.load_fingerprints(path)
        parser = KnowledgeParser(create_file(), kind, agent, scope, fingerprints.current)
        parser.parse(text, previous_chunks)
        if is_single_entry:  # a copy under another name is another entry
            parser.stated_ids.clear()
        self.id_resolver.restore_ids(parser, fingerprints)
        return parser, fingerprints

    def _extend(self, cached: CachedFile, appended: bytes) -> None:
        text = cached.form.decode(appended)
        cached.parser.extend(text)
        mask_entries(cached.parser.file, text)
        cached.size, cached.checksum = cached.size + len(appended), zlib.crc32(appended, cached.checksum)
        if cached.fingerprints:
            self.id_resolver.schedule_save(cached.fingerprints, cached.parser)


def get_file_cache(home: Home) -> KnowledgeFileCache:
    """Return the cache that `app.py` registered for this daemon."""
    return home.services.get(KnowledgeFileCache)


def _find_appended_entries(path: StorePath, cached: CachedFile) -> bytes | None:
    """Return the bytes that another program appended, if parsing only those equals parsing the whole file."""
    size, checksum = cached.size, cached.checksum
    if size < LARGE_FILE_BYTES or cached.parser.file.diagnostics.warnings:
        return None
    try:
        appended = read_bytes(path, start=size) or b""
        text = cached.form.decode(appended)
        if not _WHOLE_ENTRIES.fullmatch(text) or _NON_LOCAL_SYNTAX.search(text):
            return None
        data = read_bytes(path) or b""
    except KeepdError, UnicodeDecodeError:
        return None
    ends_with_newline = data.endswith(cached.form.encode("\n"), 0, size)
    is_intact = ends_with_newline and zlib.crc32(memoryview(data)[:size]) == checksum
    return appended if is_intact and data[size:] == appended else None
