"""Mistakes in files of the memory that still parse, and so would pass in silence."""

import contextlib
import re
from collections.abc import Iterator
from itertools import islice

from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES, signature, too_large, walk_files
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.format import MAX_WARNINGS, KnowledgeFile
from keepd_daemon.memory.knowledge.paths import is_knowledge_file
from keepd_daemon.memory.knowledge.record_repair import list_unmatched_records
from keepd_daemon.projects.project import MemoryRoots, Project
from keepd_protocol.errors import KeepdError
from keepd_protocol.project import Problem

_JOINED_RECORD = re.compile(
    r"<!--\s+keepd:\s+(?:forget|supersedes)\s+[0-9a-f]{12}\s+(?:\(now\s+\w+\)\s+)?-->$"
)


def hand_edit_problems(project: Project) -> Iterator[Problem]:
    for roots in project.scopes:
        with contextlib.suppress(KeepdError):  # `memory_problems` names what cannot be read
            yield from _oversized(roots)
            base = KnowledgeBase(roots)
            for _, file in base.single_files():
                for problems in (_unsure(file), _joined(file), _folded(file)):
                    yield from islice(problems, MAX_WARNINGS)
            yield from (record.problem for record in list_unmatched_records(project, base))


def _unsure(file: KnowledgeFile) -> Iterator[Problem]:
    for line in file.diagnostics.ambiguous_heading_lines:
        yield Problem(
            f"{file.path}:{line}: this heading is read as part of the entry above it.",
            "To start an entry, write `## [YYYY-MM-DD] Title`. To keep it there, write `###`.",
        )


def _folded(file: KnowledgeFile) -> Iterator[Problem]:
    for line in file.diagnostics.folded_lines:
        yield Problem(
            f"{file.path}:{line}: a merge has mixed this entry's lines with another's.",
            "Give each its own lines again, with one `keepd: end` line; `git log -p` shows them as written.",
        )


def _joined(file: KnowledgeFile) -> Iterator[Problem]:
    for entry in list(file.entries.values()):
        if entry.body.endswith("-->") and _JOINED_RECORD.search(entry.body):
            message = f"{file.path}:{entry.line}: the record that ends this entry has no effect."
            yield Problem(message, "Put it back on a line of its own.")


def _oversized(roots: MemoryRoots) -> Iterator[Problem]:
    """In the folders that a briefing does not check."""
    for path in (path for root in roots.knowledge_roots for path in walk_files(root, skip=("decisions",))):
        found = signature(path)
        if found and found.size > MAX_DOCUMENT_BYTES and "/" in path.relative and not is_knowledge_file(path):
            error = too_large(path, MAX_DOCUMENT_BYTES)
            yield Problem(error.message, error.remedy)
