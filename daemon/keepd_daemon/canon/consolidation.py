"""The commit that ends a run. It is worked out from the files alone, so a resumed run makes the same one."""

import re
from collections import Counter
from functools import cache, partial

from keepd_daemon.canon.all_records import CanonRecords
from keepd_daemon.canon.batch import Batch, Section
from keepd_daemon.canon.checkpoint import Checkpoint
from keepd_daemon.canon.documents import Document
from keepd_daemon.canon.private_claims import build_public_batch
from keepd_daemon.canon.records import RecordFile
from keepd_daemon.canon.repository import Repository
from keepd_daemon.canon.schema import CHANGELOG_FILE
from keepd_daemon.canon.workspace import Workspace
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import decode_file
from keepd_daemon.hook_priority import give_way
from keepd_daemon.text.front_matter import find_front_matter, read_fields, set_field
from keepd_protocol.errors import ErrorCode, KeepdError

_TITLE = re.compile(r"\s*+# .*\n?|")


def commit_run(
    workspace: Workspace,
    repository: Repository,
    canon: CanonRecords,
    checkpoint: Checkpoint,
    processed: list[Section],
) -> tuple[str, str]:
    """The commit's id and subject; both empty if nothing changed."""
    intake = [workspace.processed(checkpoint.batch_file), workspace.pending(checkpoint.batch_file)]
    before = Batch(decode_file(intake[0], repository.committed(intake[0].relative) or b"").text)
    earlier = {section.id for section in before.sections if _is_applied(section)}
    applied = [section for section in processed if _is_applied(section) and section.id not in earlier]
    touched = _touched_records(canon, applied)
    if touched and (ignored := repository.ignored(touched)):
        message = f"git ignores {workspace.path(ignored[0])}, so the run cannot be committed."
        raise KeepdError(ErrorCode.GIT_FAILED, message, "Remove the rule that ignores it.")
    counts = Counter(section.claim.annotation.target_type for section in applied)
    subject = (
        f"memory: consolidation {checkpoint.batch_date}"
        f" ({counts['event']} events, {counts['fact']} facts, {counts['competence']} agent updates)"
    )
    others = f"\n\nState records: {counts['state']}. Identity records: {counts['identity']}."
    commit = repository.commit(
        subject + others * bool(counts["state"] or counts["identity"]),
        [*touched, *(path.relative for path in intake)],
        {name: cache(partial(_own_share, workspace.path(name), ids)) for name, ids in touched.items()}
        | {path.relative: cache(partial(build_public_batch, workspace, path)) for path in intake},
    )
    return commit, commit and subject


def _is_applied(section: Section) -> bool:
    return section.settled and section.decision == "accept"


def _touched_records(canon: CanonRecords, applied: list[Section]) -> dict[str, set[str]]:
    touched: dict[str, set[str]] = {}
    for section in applied:
        annotation = section.claim.annotation
        for record_id in (annotation.record_id, annotation.supersedes):
            if holder := canon.holder(record_id):
                touched.setdefault(holder.path.relative, set()).add(record_id)
        if annotation.target_type == "identity":
            touched.setdefault(CHANGELOG_FILE, set()).add(annotation.record_id)
    return touched


def _own_share(path: StorePath, ids: set[str], base_data: bytes | None) -> bytes | None:
    """git's version with these records as they are on disk. None if the user has changed nothing else."""
    on_disk = Document(path).file
    current = RecordFile(on_disk.text)
    base = on_disk if base_data is None else decode_file(path, base_data)
    share = RecordFile(base.text if base_data and base.text.strip() else _bare_head(current.head))
    for record in current.records:
        give_way()
        if record.id not in ids:
            continue
        if (known := share.by_id.get(record.id)) is None:
            share.append(record.id, record.text)
        elif known.parts.fenced and known.body:
            known.set_envelope(record.envelope)
        else:
            known.rewrite(record.text)
    for key, field in read_fields(current.head).items():
        if key in ("as_of", "updated_at"):
            share.head = set_field(share.head, key, field.raw)
    text = share.text
    if text == on_disk.text or _filled_lines(text) == _filled_lines(on_disk.text):
        return None
    return base.encode(text)


def _bare_head(head: str) -> str:
    """Front matter and title."""
    front_matter = find_front_matter(head)
    title = _TITLE.match(head, front_matter.body_start if front_matter else 0)
    return head[: title.end() if title else 0]


def _filled_lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]
