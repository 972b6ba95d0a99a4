"""Large indexes on disk, so that a new daemon need not index the same text again.

A cache holds no text. That comes from the files, and a cached document is used only for a text that they
still hold. Anyone may delete a cache at any time.
"""

import contextlib
import glob
import os
import shutil
import threading
import time
import unicodedata
import zlib
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import Signature, read_text, signature
from keepd_daemon.projects.home import Home
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.privacy import is_private_file, private_spans
from keepd_protocol.errors import KeepdError
from keepd_protocol.version import VERSION

FORMAT = 1  # also raise it when a text comes to be indexed under other terms
FOLDER = ".indexes"  # hidden, so that a purge does not try to edit it
LEAST_BYTES = 512 * 1024  # of the files; less is indexed in a moment
UNUSED_SECONDS = 30 * 86_400
# The words of a removed text stay in tantivy's files, and count in scores, until the index is built anew.
REMOVED_SECONDS = 7 * 86_400
REMOVED_SHARE = 0.1
UNSEALED_SECONDS = 60  # after this long without a change, nobody is writing it

_MADE_BY = f"{FORMAT} {VERSION} {unicodedata.unidata_version}"
_SEAL = "seal"
_UNKNOWN = -1

ReadFile = tuple[StorePath, Signature | None]  # with its signature from before it was read


class Outline(Struct, frozen=True, array_like=True, gc=False):
    """What an index must know of a file to put off reading it."""

    signature: Signature
    numbers: list[int]  # of its documents
    characters: int


class Contents(Struct, frozen=True):
    keys: bytes
    outlines: dict[str, Outline]  # by path


class _Source(Struct, frozen=True, array_like=True):
    root: str
    signature: Signature | None
    private: int  # a checksum of its private text; 0 if it has none


class _Seal(Struct):
    """Written last, and true of one state of the folder only."""

    made_by: str
    built_at: float
    keys: bytes = b""
    documents: int = 0
    removed: int = 0
    checksums: dict[str, int] = {}
    sources: dict[str, _Source] = {}
    outlines: dict[str, Outline] = {}


class Caches:
    """All of the user's."""

    def __init__(self, home: Home) -> None:
        self.folder = f"{home.state}/{FOLDER}"
        self.lock = threading.Lock()
        self.cleared_at = 0.0
        self._looked_at: dict[str, _Source] = {}  # spares each sweep reading a changed file again

    def named(self, name: str) -> IndexCache:
        return IndexCache(self, f"{self.folder}/{content_id(name)}")

    def clear(self) -> None:
        with self.lock:
            self.cleared_at = time.monotonic()
            _delete(self.folder)

    def sweep(self) -> None:
        """Delete those that no query has come to put right."""
        for folder in glob.glob(f"{glob.escape(self.folder)}/*"):
            seal, changed = _read_seal(folder), signature(folder)
            age = time.time() - changed.modified_ns / 1e9 if changed else 0
            if seal is None:
                if age > UNSEALED_SECONDS:
                    _delete(folder)
            elif age > UNUSED_SECONDS or _is_worn(seal) or _is_abandoned(seal) or self._hides_more(seal):
                _delete(folder)

    def _hides_more(self, seal: _Seal) -> bool:
        for location, old in seal.sources.items():
            if (now := signature(location)) and now != old.signature:
                new = self._looked_at.get(location)
                if new is None or new.signature != now:
                    new = self._looked_at[location] = _source(StorePath(old.root, location), now)
                if new.private not in (0, old.private):
                    return True
        return False


class IndexCache:
    """The folder of one index. Only `is_disturbed` may be asked from a second thread."""

    def __init__(self, caches: Caches, folder: str) -> None:
        self.folder = folder
        self._caches = caches
        self._seal = _Seal(_MADE_BY, 0)
        self._signatures: dict[str, Signature | None] = {}  # of its files, as they were sealed

    def open(self) -> Contents | None:
        """What was sealed, if the folder is as it was left."""
        with contextlib.suppress(OSError):
            if (seal := _read_seal(self.folder)) and not _is_worn(seal):
                signatures = self._listing()
                if seal.checksums == {name: self._checksum(name) for name in signatures}:
                    os.utime(self.folder)
                    self._seal, self._signatures = seal, signatures
                    return Contents(seal.keys, seal.outlines)
        self.discard()
        return None

    def start(self, read_at: float) -> None:
        """An empty folder, for text that was read since that monotonic time. Raises OSError."""
        self.discard()
        with self._caches.lock:
            if self._caches.cleared_at >= read_at:
                raise InterruptedError("a purge came while the files were read")
            os.makedirs(self._caches.folder, mode=0o700, exist_ok=True)
            os.mkdir(self.folder, mode=0o700)
        self._seal = _Seal(_MADE_BY, time.time())

    def discard(self) -> None:
        self._signatures = {}
        _delete(self.folder)

    def is_disturbed(self) -> bool:
        return any(signature(f"{self.folder}/{name}") != was for name, was in self._signatures.items())

    def may_keep(self, removed: int, files: Iterable[ReadFile]) -> bool:
        """False if what is being removed may have been made private, which must leave the disk at once."""
        known = self._seal.sources
        for path, seen in files if removed else ():
            old = known.get(path.location)
            if old is None or old.signature != seen:
                new = known[path.location] = _source(path, seen)
                if new.private not in (0, old.private if old else 0):
                    self._caches.sweep()  # other indexes have the same file
                    return False
        self._seal.removed += removed
        return True

    def seal(self, contents: Contents, documents: int, files: Iterable[ReadFile]) -> None:
        """Nothing is synced, since the checksums tell if a crash has lost a part. Raises OSError."""
        seal, signatures = self._seal, self._listing()
        seal.keys, seal.outlines, seal.documents = contents.keys, contents.outlines, documents
        seal.checksums = {
            name: seal.checksums[name] if now == self._signatures.get(name) else self._checksum(name)
            for name, now in signatures.items()
        }
        seal.sources = {
            path.location: seal.sources.get(path.location) or _source(path, seen) for path, seen in files
        }
        data = msgspec.msgpack.encode(seal)
        with open(f"{self.folder}/{_SEAL}", "wb") as file:
            file.write(zlib.crc32(data).to_bytes(4) + data)
        self._signatures = signatures

    def _listing(self) -> dict[str, Signature | None]:
        names = (name for name in os.listdir(self.folder) if name != _SEAL and not name.endswith(".lock"))
        return {name: signature(f"{self.folder}/{name}") for name in names}

    def _checksum(self, name: str) -> int:
        checksum = 0
        with open(f"{self.folder}/{name}", "rb") as file:
            while block := file.read(512 * 1024):
                checksum = zlib.crc32(block, checksum)
        return checksum


def _read_seal(folder: str) -> _Seal | None:
    with contextlib.suppress(OSError, msgspec.DecodeError), open(f"{folder}/{_SEAL}", "rb") as file:
        checksum, data = int.from_bytes(file.read(4)), file.read()
        if zlib.crc32(data) == checksum:
            return msgspec.msgpack.decode(data, type=_Seal)
    return None


def _is_worn(seal: _Seal) -> bool:
    lingers = seal.removed and time.time() - seal.built_at > REMOVED_SECONDS
    return seal.made_by != _MADE_BY or bool(lingers) or seal.removed > REMOVED_SHARE * seal.documents


def _is_abandoned(seal: _Seal) -> bool:
    return not all(map(os.path.isdir, {source.root for source in seal.sources.values()}))


def _source(path: StorePath, seen: Signature | None) -> _Source:
    try:
        file = read_text(path)
    except KeepdError:  # nothing of it may be shown now, as if it were all private
        return _Source(path.root, seen, zlib.crc32(repr(seen).encode()))
    text = file.text if file else ""
    if not path.name.lower().endswith(".md"):  # in JSON, an escape could hide a tag
        private = text if "private" in text else ""
    else:
        private = text if is_private_file(text) else "".join(text[a:b] for a, b in private_spans(text))
    checksum = zlib.crc32(private.encode(errors="replace"))
    # If it has changed again, what was indexed may be private by now.
    return _Source(path.root, seen, checksum if signature(path) == seen or not checksum else _UNKNOWN)


def _delete(folder: str) -> None:
    """Twice, since tantivy may be adding a file. A stray file or link in the folder's place goes too."""
    for _ in range(2):
        shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError):
        os.unlink(folder)
