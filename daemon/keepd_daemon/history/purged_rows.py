"""Masking purged text in rows that reach history after the purge."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from keepd_daemon.entries.tombstones import Forgotten, ItemRedaction
from keepd_daemon.history.archive import Row
from keepd_daemon.projects.project import Project
from keepd_daemon.text.erasing import MARK, DigestEraser, mask_spans


class PurgedRowFilter:
    """Masks, in rows that are about to be archived, what was purged in `project`."""

    def __init__(self, project: Project) -> None:
        purges = Forgotten(project).list_masks()
        digests = [digest for tombstone in purges for digest in tombstone.sentences]
        self._eraser = DigestEraser(digests) if digests else None
        self._redactions: dict[tuple[str, int], list[ItemRedaction]] = defaultdict(list)
        for redaction in (redaction for tombstone in purges for redaction in tombstone.item_redactions):
            self._redactions[redaction.item_id, redaction.field_index].append(redaction)

    def mask_row(self, row: Row) -> Row:
        if not (self._eraser or self._redactions):
            return row
        text, about, error, *task_texts = (
            self._mask_text(text, self._redactions.get((row.id, field_index), []))
            for field_index, text in enumerate(list_row_texts(row))
        )
        tasks = tuple(replace(task, text=text) for task, text in zip(row.tasks, task_texts, strict=True))
        return replace(row, text=text, about=about, error=error, tasks=tasks)

    def _mask_text(self, text: str, redactions: list[ItemRedaction]) -> str:
        if any(redaction.text_length != len(text) for redaction in redactions):
            return MARK  # the offsets no longer apply, for example after a change of `secret_patterns`
        text = mask_spans(text, [span for redaction in redactions for span in redaction.spans])
        return self._eraser.erase(text) if self._eraser else text


def list_row_texts(row: Row) -> Iterable[str]:
    return row.text, row.about, row.error, *(task.text for task in row.tasks)
