"""A tantivy index whose segments have a bounded size, so that rewriting one has a bounded cost.

tantivy keeps a deleted document's text until its segment is merged, and its Python binding cannot control
merges. So no writer ever opens this index: each segment is built in a temporary index and moved in.
"""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import msgspec
from msgspec import Struct
from tantivy import Document, Index, Schema, TextAnalyzer

# Smaller segments make erasure faster and search slower.
MAX_SEGMENT_WEIGHT = 2_400_000
_WRITER_BYTES = 15_000_000  # tantivy's minimum
_MANIFEST_NAME = "meta.json"
_TEMPORARY_PREFIX = "building-"


class Segment(Struct, frozen=True):
    segment_id: str
    max_doc: int
    deletes: None = None
    weight: int = 0  # the sum of its documents' weights; tantivy ignores this key

    @property
    def file_stem(self) -> str:
        return self.segment_id.replace("-", "")


class _SegmentBuilder:
    def __init__(self, parent_directory: str, schema: Schema, analyzer: TextAnalyzer) -> None:
        self.weight = 0
        self._parent_directory = parent_directory
        self._directory = tempfile.mkdtemp(prefix=_TEMPORARY_PREFIX, dir=parent_directory)
        index = Index(schema, self._directory)
        index.config_reader("manual")
        index.register_tokenizer("own", analyzer)
        self.writer = index.writer(_WRITER_BYTES, 1)

    def finish(self) -> list[Segment]:
        """Move the segment's files to the parent directory. There are several if the arena filled up."""
        try:
            self.writer.commit()
        finally:
            self.writer.wait_merging_threads()
        segments = _read_manifest(self._directory)[1]
        stems = {segment.file_stem for segment in segments}
        for name in os.listdir(self._directory):
            if name.partition(".")[0] in stems:
                os.rename(f"{self._directory}/{name}", f"{self._parent_directory}/{name}")
        shutil.rmtree(self._directory)
        weight = self.weight // max(len(segments), 1)
        return [Segment(segment.segment_id, segment.max_doc, weight=weight) for segment in segments]


class SegmentedIndex:
    """Not thread-safe. `segments[n]` is the segment whose ordinal in `searcher` is n."""

    def __init__(self, directory: str, schema: Schema, analyzer: TextAnalyzer) -> None:
        """Raise ValueError if the index in `directory` is corrupt."""
        os.makedirs(directory, mode=0o700, exist_ok=True)
        self._directory, self._schema, self._analyzer = directory, schema, analyzer
        self._index = Index(schema, directory)
        self._index.config_reader("manual")
        self.searcher = self._index.searcher()
        self._manifest, self.segments = _read_manifest(directory)
        self._builder: _SegmentBuilder | None = None
        self._finishing: list[Future[list[Segment]]] = []
        self._executor: ThreadPoolExecutor | None = None

    def add_document(self, document: Document, weight: int) -> None:
        """`weight` estimates the cost of indexing `document`. It is searchable after `commit`."""
        builder = self._builder or _SegmentBuilder(self._directory, self._schema, self._analyzer)
        self._builder = builder
        builder.writer.add_document(document)
        builder.weight += weight
        if builder.weight >= MAX_SEGMENT_WEIGHT:
            if self._finishing:
                self._finishing[-1].result()  # limits the number of arenas to two
            self._executor = self._executor or ThreadPoolExecutor(1, "history-segments")
            self._finishing.append(self._executor.submit(builder.finish))
            self._builder = None

    def commit(self, removed: Collection[Segment] = ()) -> None:
        """Publish the added documents, and delete the files of the `removed` segments."""
        builder, self._builder = self._builder, None
        try:
            last = builder.finish() if builder else []
            added = [*(segment for future in self._finishing for segment in future.result()), *last]
        finally:
            self.close()
        if not (added or removed):
            return
        removed = set(removed)
        self.segments = [*(segment for segment in self.segments if segment not in removed), *added]
        path = f"{self._directory}/{_MANIFEST_NAME}"
        with open(f"{path}.new", "wb") as file:
            file.write(msgspec.json.encode(self._manifest | {"segments": self.segments}))
        os.replace(f"{path}.new", path)
        self._index.reload()
        self.searcher = self._index.searcher()
        if removed:
            self.delete_unreferenced_files()

    def delete_unreferenced_files(self) -> None:
        """Delete replaced segments and whatever a crash left. No documents may be pending."""
        stems = {"", "meta", *(segment.file_stem for segment in self.segments)}
        for name in os.listdir(self._directory):
            if name.startswith(_TEMPORARY_PREFIX):
                shutil.rmtree(f"{self._directory}/{name}")
            elif name.partition(".")[0] not in stems:
                os.unlink(f"{self._directory}/{name}")

    def close(self) -> None:
        """Discard pending documents. Afterwards no thread writes to the directory."""
        builder, self._builder = self._builder, None
        executor, self._executor, self._finishing = self._executor, None, []
        if executor:
            executor.shutdown()
        if builder:
            with contextlib.suppress(ValueError):
                builder.writer.wait_merging_threads()


def _read_manifest(directory: str) -> tuple[dict[str, Any], list[Segment]]:
    with open(f"{directory}/{_MANIFEST_NAME}", "rb") as file:
        manifest = msgspec.json.decode(file.read(), type=dict[str, Any])
    return manifest, msgspec.convert(manifest.get("segments"), list[Segment])
