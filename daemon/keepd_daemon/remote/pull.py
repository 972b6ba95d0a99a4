"""Pulling: the entries that a file lacks are appended to it, marked as pulled."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import batched

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.entries.erased_text import get_project_eraser
from keepd_daemon.entries.tombstones import Forgotten
from keepd_daemon.memory.gitignore import ignore_personal_files
from keepd_daemon.memory.knowledge.append_log import append_imported_text
from keepd_daemon.memory.knowledge.base import open_repository
from keepd_daemon.memory.knowledge.file_per_entry import write_record_file
from keepd_daemon.memory.knowledge.paths import get_entry_directory, get_log_path, is_entry_file
from keepd_daemon.memory.knowledge.syntax import GONE, render_record, take_records
from keepd_daemon.merge.registration import with_registration
from keepd_daemon.projects.project import Layout, Project
from keepd_daemon.remote import snapshots
from keepd_daemon.remote.files import LocalFiles, files_by_row, kind_of, or_left_out
from keepd_daemon.remote.marks import read_marks
from keepd_daemon.remote.merging import SOURCE, MergeableFile, received, turn_records
from keepd_daemon.remote.table import Row, Table, all_rows
from keepd_daemon.remote.target import Target
from keepd_daemon.text.secrets import hide_secrets
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.remote import Pulled

_TITLE_ALONE = re.compile(r"# .*")


class Pull:
    """One run. One that is cut short leaves whole entries, and the next adds the rest."""

    def __init__(
        self, project: Project, target: Target, table: Table, writer: Writer, progress: Callable[[str], None]
    ) -> None:
        self._project, self._target, self._table = project, target, table
        self._writer, self._progress = writer, progress
        self._result = Pulled(target.shown)
        self._forgotten = Forgotten(project)
        self._eraser = get_project_eraser(project)

    def run(self) -> Pulled:
        self._progress("Reading the remote")
        rows = {row.slot: row for row in all_rows(self._table, with_content=True)}.values()
        knowledge: dict[str, list[Row]] = defaultdict(list)
        sessions: list[Row] = []
        for row in rows:
            if kind_of(row.slot):
                knowledge[row.name].append(row)
            elif snapshots.is_snapshot_slot(row.slot):
                sessions.append(row)
            else:
                self._result.ignored += 1
        self._result.rows = len(rows)
        files = files_by_row(self._project)
        for name, found in knowledge.items():
            with or_left_out(self._result.problems):
                paths = files[name][1] if name in files else []
                self._pull_file(
                    LocalFiles(self._project, found[0].slot, paths, self._forgotten),
                    found,
                )
        self._pull_snapshots(sessions)
        return self._result

    def _pull_file(self, local: LocalFiles, rows: list[Row]) -> None:
        path = get_log_path(self._project.knowledge, local.kind, local.agent)
        if local.private:
            message = f"{path} is private, so nothing is pulled into it."
            raise KeepdError(ErrorCode.INVALID, message, "Remove `private: true` to share it.")
        self._progress(f"Pulling {path.name}")
        theirs, *namesakes = (local.mergeable(received(row.content)) for row in rows)
        for mergeable in namesakes:
            theirs.merge(mergeable)
        ours = local.mergeable()
        for mergeable in local.mergeables.values():
            ours.merge(mergeable)
        team = self._project.layout is Layout.TEAM
        if theirs.preamble and local.blank and not (team and _TITLE_ALONE.fullmatch(theirs.preamble)):
            self._append(path, f"{hide_secrets(theirs.preamble)}\n{render_record('source', SOURCE)}")
        self._follow_turns(local, path, theirs)
        dormant = local.ids - ours.entries.keys()  # forgotten here, and still in the file
        new = ours.merge(theirs, without=local.barred(theirs) | dormant | local.edited)
        entries = {block: theirs.entries[key.id] for key, block in theirs.blocks.items()}
        repository = open_repository(self._project, local.kind, local.agent)
        for blocks in batched(new, repository.import_batch_size, strict=False):
            batch = [(hide_secrets(_marked(block)), entries[block]) for block in blocks]
            self._commit(partial(repository.import_entries, entries=batch))
            self._result.entries += len(batch)

    def _follow_turns(self, local: LocalFiles, written: StorePath, theirs: MergeableFile) -> None:
        """Forget and restore as the remote has, in the file that holds the entry."""
        records: dict[StorePath, list[str]] = defaultdict(list)
        mergeables = {written: local.mergeable()} | local.mergeables
        for entry_id, turns in theirs.turns.items():
            if entry_id in local.edited and entry_id in local.withdrawn:
                continue  # only its earlier text was withdrawn
            here = entry_id in local.ids or entry_id in local.edited
            holders = [path for path, file in mergeables.items() if file.mentions(entry_id)]
            if self._project.layout is Layout.TEAM:
                have = max((mergeables[path].turns.get(entry_id, 0) for path in holders), default=0)
                self._write_turns(local, entry_id, have, turns, here)
                # An older file that says "forgotten" is the one place where that can be undone.
                older = (path for path in holders if not is_entry_file(path))
                holders = [path for path in older if mergeables[path].is_forgotten(entry_id)]
            elif self._project.layout is Layout.PRIVATE:
                holders = [path for path in holders if path.private] or [written]
            else:
                holders = holders or [written]
            for path in holders:
                mergeable = mergeables[path]
                have = mergeable.turns.get(entry_id, 0)
                records[path] += turn_records(entry_id, have, turns, "" if here else GONE)
                if turns > have and (turns - have) % 2 and entry_id in mergeable.entries:
                    self._result.forgotten += turns % 2
                    self._result.restored += have % 2
        for path, lines in records.items():
            if lines:
                self._append(path, "\n".join(lines))

    def _write_turns(self, local: LocalFiles, entry_id: str, have: int, turns: int, here: bool) -> None:
        if turns > have:
            folder, note = (
                get_entry_directory(self._project.memory, local.kind, local.agent),
                "" if here else GONE,
            )
            self._commit(
                partial(write_record_file, directory=folder, ids=[entry_id], toggle_count=turns, note=note)
            )
            if here and (turns - have) % 2:
                self._result.forgotten += turns % 2
                self._result.restored += have % 2

    def _commit(self, plan: Plan[None]) -> None:
        """The one place where a pull commits entries and records."""
        self._writer.commit(with_registration(plan, self._project))

    def _append(self, path: StorePath, text: str) -> None:
        self._commit(partial(append_imported_text, path=path, text=text))

    def _pull_snapshots(self, rows: list[Row]) -> None:
        marks = read_marks(self._project, self._target).snapshots
        namesakes: dict[str, list[StorePath]] = defaultdict(list)
        for path in snapshots.snapshot_paths(self._project):
            namesakes[snapshots.minute_of(path.stem)].append(path)
        for row in sorted(rows, key=lambda row: row.key):
            near = namesakes[snapshots.minute_of(row.key)]
            if not any(marks[path.location].key == row.key for path in near if path.location in marks):
                with or_left_out(self._result.problems):
                    self._pull_snapshot(row, near)

    def _pull_snapshot(self, row: Row, namesakes: list[StorePath]) -> None:
        content = received(row.content)
        if self._eraser:
            content = self._eraser.erase(content)
        pulled = snapshots.pulled_file(row.key, content)
        texts = {path: file.text for path in namesakes if (file := read_text(path))}
        earlier = next((path for path, text in texts.items() if snapshots.pulled_from(text) == row.key), None)
        own = [text for text in texts.values() if not snapshots.pulled_from(text)]
        if earlier and texts[earlier] == pulled:
            _backdate(earlier, row)  # the pull that wrote it may have been cut short before this
            return
        if not pulled or _is_among(content, own):
            return
        if any(snapshots.is_barred(self._forgotten, row.key, text) for text in (content, pulled)):
            return

        def plan(transaction: Transaction) -> StorePath | None:
            if earlier:
                file = transaction.read_text(earlier)
                if file and not snapshots.is_as_pulled(file.text):
                    return None  # someone has edited it here
            folder = self._project.snapshots / "sessions"
            candidates = (folder / f"{key}.md" for key in snapshots.keys_for(row.key))
            path = earlier or next(path for path in candidates if not transaction.exists(path))
            ignore_personal_files(transaction, self._project.snapshots)
            transaction.write(path, pulled.encode())
            return path

        if path := self._writer.commit(plan):
            self._result.snapshots += 1
            _backdate(path, row)


def _backdate(path: StorePath, row: Row) -> None:
    """A briefing leads with the snapshot changed last, which an old one must not become by arriving."""
    with contextlib.suppress(OSError):
        if os.lstat(path).st_mtime != (started_at := snapshots.started_at(row.key)):
            os.utime(path, (started_at, started_at), follow_symlinks=False)


def _marked(block: str) -> str:
    text, records = take_records(block, ("source",))
    first = records[-1][1] if records else ""
    source = first if first.partition(",")[0] == SOURCE else ", ".join(filter(None, [SOURCE, first[:200]]))
    return f"{text.rstrip()}\n{render_record('source', source)}"


def _is_among(content: str, texts: list[str]) -> bool:
    """Whether the row is a copy of one of these files."""
    return any(
        (snapshots.row_content(text) or text.strip()) == (snapshots.row_content(content) or content.strip())
        for text in texts
    )
