"""Adding notes to the memory, once each, and never one that was forgotten."""

import contextlib
from collections.abc import Callable
from functools import partial
from itertools import batched

from msgspec.structs import replace

from keepd_daemon.disk.paths import is_within
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan, Writer
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.erased_text import get_project_eraser
from keepd_daemon.entries.tombstones import Forgotten, hash_source
from keepd_daemon.memory.audience import who_sees
from keepd_daemon.memory.knowledge import base as knowledge
from keepd_daemon.memory.knowledge import drafts
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.drafts import MAX_TITLE_CHARACTERS, Draft
from keepd_daemon.memory.knowledge.parser import parse_knowledge_file
from keepd_daemon.memory.notes.exposed import SHARED_TAG
from keepd_daemon.memory.notes.page import Part
from keepd_daemon.memory.notes.sources import Originals, file_of, source_name
from keepd_daemon.memory.notes.store import placed_notes
from keepd_daemon.merge.registration import with_registration
from keepd_daemon.projects.project import MemoryRoots, Project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.search.importers import passages
from keepd_daemon.search.importers.notes import Found, Note, Source
from keepd_daemon.search.importers.revisions import Revisions
from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.credentials import mask, masking_warnings
from keepd_daemon.text.entry import Entry, content_id
from keepd_daemon.text.erasing import MARK
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.standing import is_current, retired_tags
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS
from keepd_protocol.recall import FileCounts, Imported, Skipped

# Each commit is short, so that other writes get their turn. An import that was cut off is run again.
BATCH = 100
_FORGOTTEN = "It was forgotten, and an import never brings that back."


class Importer:
    """For one run. Without a writer, it only says what it would do."""

    def __init__(
        self, catalog: Catalog, project: Project, roots: MemoryRoots, source: Source, writer: Writer | None
    ) -> None:
        self._project, self._roots, self._source, self._writer = project, roots, source, writer
        self._forgotten = Forgotten(project)
        self._eraser = get_project_eraser(project)
        base = KnowledgeBase(roots)
        own = [base.marked(entry) for file in base.files for entry in list(file.entries.values())]
        gone = [entry for entry in own if entry.id in base.forgotten or entry.id in self._forgotten.hidden]
        self._gone_ids = base.forgotten
        self._gone_texts = {(entry.title, entry.body) for entry in gone}
        self._gone_sources = {entry.source for entry in gone if not entry.superseded_by}
        self._ids = {entry.id for entry in own}
        self._live_ids = self._ids - {entry.id for entry in gone}
        current = [entry for entry in own if entry.id in self._live_ids and not entry.superseded_by]
        self._texts = {(entry.title, entry.body): entry.id for entry in (*own, *current)}
        self._current_ids = {entry.id for entry in current}
        self._mine = {entry.id for entry in current if is_within(entry.path, roots.personal.root)}
        self._my_files = {file_of(entry.source) for entry in current if entry.id in self._mine} - {""}
        self._revisions = Revisions(project, current, source)
        self._originals = Originals(
            [entry for note in placed_notes(project, roots) for entry in note.entries]
        )
        # Ids of documents repeat from project to project, so the body must agree too.
        elsewhere = catalog.entries(project) if roots is project else ()
        self._elsewhere = {(entry.id, entry.body) for entry in elsewhere if entry.id not in self._ids}
        self._barred_files: dict[str, bool] = {}
        self._result = Imported(0, 0, list(source.skipped), list(source.warnings))
        self._changed: set[str] = set()  # files
        self._unchanged: set[str] = set()

    def run(self, audience: str, settings: Settings, progress: Callable[[str], None]) -> Imported:
        found = [self._addressed(item, audience) for item in self._source.found]
        # One that is here already, word for word, must not come again in its masked form.
        found = [_masked(item) for item in found if not self._has_unmasked(item)]
        found = list(map(self._mask_purged_text, found))
        _link_successors([item.note for item in found])
        fresh: list[tuple[Found, Entry]] = []
        working: list[tuple[Found, Part]] = []
        for done, item in enumerate(found):
            if not done % BATCH:
                progress(f"Reading note {done + 1:,} of {len(found):,}")
            # Working files are shared, so what is personal becomes an entry.
            if item.passage and not item.personal and self._roots is self._project:
                working.append((item, item.passage))
            elif entry := self._admitted(item):
                fresh.append((item, entry))
        drafts = self._as_revisions(fresh, audience)
        self._write_passages(working)
        for skipped in self._source.no_notes:
            self._retire(skipped.source, skipped.reason)
        for withdrawals in batched(self._draft_withdrawals(), BATCH, strict=False):
            self._commit(partial(self._append, list(withdrawals)))
        for start in range(0, len(drafts), BATCH):
            progress(f"Importing note {start + 1:,} of {len(drafts):,}")
            batch = drafts[start : start + BATCH]
            self._result.added += self._commit(partial(self._append, batch)) if self._writer else len(batch)
        return self._report(sum(drafted.for_me for drafted in drafts), settings)

    def _mask_purged_text(self, found: Found) -> Found:
        """A note that is barred as a whole is returned unchanged, so that it is still recognised."""
        note = found.note
        if self._eraser is None or self._forgotten.bars(note.id, note.title, note.body):
            return found
        title, body = self._eraser.erase(note.title), self._eraser.erase(note.body)
        return replace(found, note=replace(note, title=title, body=body))

    def _addressed(self, found: Found, audience: str) -> Found:
        """A file that was imported for the user alone stays so, unless they say otherwise."""
        if audience == "team" and found.personal:
            return replace(
                found, personal=False, note=replace(found.note, tags=(*found.note.tags, SHARED_TAG))
            )
        is_mine = audience == "me" or (not audience and source_name(found.file) in self._my_files)
        return replace(found, personal=True) if is_mine else found

    def _report(self, personal: int, settings: Settings) -> Imported:
        result, files = self._result, self._source.files
        result.warnings += self._revisions.leftovers()
        result.for_me = min(personal, result.added)
        groups = {True: result.for_me, False: result.added - result.for_me}
        for for_me, count in groups.items():
            which = f"{count:,} for {'you' if for_me else 'the project'}: " * all(groups.values())
            result.seen_by += [which + who_sees(self._roots, settings, for_me)] * bool(count)
        if files is not None:
            added, unchanged = len(self._changed), len(self._unchanged - self._changed)
            result.files = FileCounts(added, unchanged, len(files) - added - unchanged)
        return result

    def _count_existing(self, found: Found) -> None:
        self._result.existing += 1
        self._unchanged.add(found.file)

    def _has_unmasked(self, found: Found) -> bool:
        note = found.note
        text = (_public_title(note), public_text(note.body).strip())
        if ((note.id, note.body) in self._elsewhere or text in self._texts) and masking_warnings(*text):
            self._revisions.keep(self._texts.get(text, ""))
            self._count_existing(found)
            return True
        return False

    def _admitted(self, found: Found) -> Entry | None:
        """None if the memory has it already, or it cannot come in."""
        try:
            entry = self._new_entry(found)
        except KeepdError as error:
            self._result.skipped.append(Skipped(found.place, error.message))
            return None
        if entry is None:
            self._count_existing(found)
        else:
            self._changed.add(found.file)
            self._result.warnings += _warnings(found)
        return entry

    def _new_entry(self, found: Found) -> Entry | None:
        note = found.note
        if (note.id, note.body) in self._elsewhere:
            return None
        entry = _as_stored(_draft(note))
        text = (entry.title, entry.body)
        if found.file and self._originals.has(entry):
            while copy := self._revisions.at_source(entry):
                self._revisions.keep(copy.id)
            return None
        if entry.id in self._live_ids and (found.own_date or not found.revisable):
            self._revisions.keep(entry.id)
            return None  # even if it was once forgotten, and then added again by hand
        if (
            self._forgotten.bars(note.id, note.title, note.body)
            or self._forgotten.bars(entry.id, *text)
            or entry.id in self._gone_ids
            or text in self._gone_texts
            or (found.revisable and entry.source in self._gone_sources)
            or (found.revisable and self._is_erased_source(entry.source))
            or (MARK in entry.body and not any(map(str.isalnum, entry.body.replace(MARK, ""))))
            or self._file_is_barred(found)
        ):
            raise KeepdError(ErrorCode.CONFLICT, _FORGOTTEN)
        latest = self._revisions.at_source(entry) if found.revisable else None
        # A date that came from a file's time changes when the file is copied, and the id with it.
        dated_for_good = found.own_date and note.kind in KNOWLEDGE_KINDS
        if latest and (latest.title, latest.body) != text and not self._is_current(text):
            if entry.id in self._ids:
                self._revisions.keep(latest.id)
                message = f"It equals entry {entry.id}, so it cannot supersede its last import, {latest.id}."
                raise KeepdError(ErrorCode.CONFLICT, f"{message} Change its wording or its date.")
        elif entry.id in self._ids or (text in self._texts and not dated_for_good):
            self._revisions.keep(self._texts.get(text, entry.id))
            return None
        self._ids.add(entry.id)
        self._texts[text] = entry.id
        return entry

    def _is_erased_source(self, source: str) -> bool:
        """Whether the latest import from `source` was erased. Its entry need not be in this checkout."""
        tombstones = self._forgotten.find_tombstones(hash_source(source))
        is_erased = any(tombstone.id not in self._live_ids for tombstone in tombstones)
        return is_erased and not self._revisions.find_latest_import(source)

    def _is_current(self, text: tuple[str, str]) -> bool:
        return self._texts.get(text) in self._current_ids

    def _file_is_barred(self, found: Found) -> bool:
        """A note that was forgotten as one entry does not come back in sections."""
        if found.whole is None or found.own_date:
            return False
        if found.file not in self._barred_files:
            title, body = found.whole.title, found.whole.body
            self._barred_files[found.file] = (
                source_name(found.file) in self._gone_sources
                or self._forgotten.bars("", title, body)
                or self._forgotten.bars("", mask(title), mask(body))
            )
        return self._barred_files[found.file]

    def _as_revisions(self, fresh: list[tuple[Found, Entry]], audience: str) -> list[Draft]:
        earlier = self._revisions.pair([entry for item, entry in fresh if item.revisable])
        drafts = []
        for item, entry in fresh:
            if old := earlier.get(entry.id):
                item.note.supersedes = old.id
                if (was := file_of(old.source)) != file_of(entry.source):
                    self._result.warnings.append(
                        f"{was} is gone, and {item.place} replaces its entry {old.id}."
                    )
            was_mine = old is not None and old.id in self._mine and audience != "team"
            draft = _draft(item.note, item.personal or was_mine)
            if item.has_file_date or not item.note.date:
                undated_id = content_id(draft.kind, draft.agent, entry.title, entry.body, draft.supersedes)
                draft = replace(draft, undated_id=undated_id)
            drafts.append(draft)
        return drafts

    def _write_passages(self, working: list[tuple[Found, Part]]) -> None:
        """As one change. A working file that cannot be edited costs only its own passages."""
        project, wanted = self._project, []
        for found, part in working:
            if self._file_is_barred(found) or passages.was_forgotten(self._forgotten, project, part):
                self._result.skipped.append(Skipped(found.place, _FORGOTTEN))
            elif self._originals.has_file(source_name(found.file)):
                self._count_existing(found)
            else:
                wanted.append((found, part))

        def plan(transaction: Transaction) -> tuple[list[bool | None], list[KeepdError]]:
            refusals: list[KeepdError] = []
            write = partial(passages.write_passage, project=project)
            steps = (partial(write, found=found, part=part) for found, part in wanted)
            return [transaction.attempt(step, refusals) for step in steps], refusals

        outcomes, refusals = self._commit(plan) if wanted else ([], [])
        for (found, part), written in zip(wanted, outcomes, strict=True):
            if written is None:
                self._result.skipped.append(Skipped(found.place, str(refusals.pop(0))))
                continue
            if written:
                self._result.added += 1
                self._changed.add(found.file)
                self._result.warnings += _warnings(found)
            else:
                self._count_existing(found)
            self._retire(found.file, f"This is now kept in {passages.working_path(project, part).name}.")

    def _retire(self, file: str, why: str) -> None:
        """Supersede the copy that an earlier version made of a whole file, if no new entry does."""
        if old := self._revisions.whole_import(file):
            self._revisions.keep(old.id)
            note = Note(
                title=old.title, body=why, supersedes=old.id, tags=retired_tags("retired"), source="import"
            )
            self._result.warnings.append(f"Entry {old.id}, a copy of {file}, is no longer briefed. {why}")
            self._commit(partial(self._append, [_draft(note, old.id in self._mine)]))

    def _draft_withdrawals(self) -> list[Draft]:
        """Return a superseding entry for each earlier import of a withdrawn row. It repeats no row text."""
        withdrawals = []
        for source in self._source.withdrawn:
            if (old := self._revisions.find_latest_import(source)) and is_current(old):
                reason = f"{source} is now superseded or marked sensitive."
                title, tags = f"Withdrawn: {source}", retired_tags("retired")
                note = Note(title=title, body=reason, supersedes=old.id, tags=tags, source="import")
                self._result.warnings.append(f"Entry {old.id} is no longer briefed: {reason}")
                withdrawals.append(_draft(note, old.id in self._mine))
        return withdrawals

    def _commit[T](self, plan: Plan[T]) -> T:
        if self._writer is None:
            return plan(Transaction())
        return self._writer.commit(with_registration(plan, self._project))

    def _append(self, drafts: list[Draft], transaction: Transaction) -> int:
        """Asks again, since something may have been forgotten while the import ran."""
        forgotten, gone = Forgotten(self._project), KnowledgeBase(self._roots).forgotten
        allowed = [drafted for drafted in drafts if drafted.id not in gone and not forgotten.bars(drafted.id)]
        return sum(knowledge.append_entry(transaction, self._roots, drafted)[1] for drafted in allowed)


def _masked(found: Found) -> Found:
    """Before anything is compared, so that a second import finds the same entry."""
    note = found.note
    texts = [public_text(text) for text in (note.title, note.body, *note.categories, *note.tags)]
    if not (warnings := masking_warnings(*texts)):
        return found
    title, body, *labels = map(mask, texts)
    categories, tags = tuple(labels[: len(note.categories)]), tuple(labels[len(note.categories) :])
    note = replace(note, title=title, body=body, categories=categories, tags=tags)
    return replace(found, note=note, warning=" ".join([found.warning, *warnings]).strip())


def _draft(note: Note, for_me: bool = False) -> Draft:
    """What was reviewed elsewhere has not been reviewed here, so it becomes a plain fact."""
    kind = note.kind if note.kind in KNOWLEDGE_KINDS else "decision" if note.kind == "adr" else "fact"
    title, body = _public_title(note), public_text(note.body)
    if not (title or body.strip()):
        raise KeepdError(ErrorCode.INVALID, "It has no public text.")
    return drafts.draft(
        kind,
        shorten(title, MAX_TITLE_CHARACTERS) or "Untitled",
        body,
        agent=note.agent if kind == "note" else "",
        date=note.date,
        category=public_text(note.categories[0]) if note.categories else "",
        tags=[public_text(tag) for tag in (*note.categories[1:], *note.tags)],
        supersedes=note.supersedes,
        source=public_text(note.source)
        or ("export" if kind == note.kind else f"export of {note.kind} {note.id}"),
        for_me=for_me,
    )


def _public_title(note: Note) -> str:
    return one_line(public_text(note.title))


def _warnings(found: Found) -> list[str]:
    warnings = [found.warning] if found.warning else []
    if len(_public_title(found.note)) > MAX_TITLE_CHARACTERS:
        warnings.append(f"its title is cut at {MAX_TITLE_CHARACTERS} characters; move the rest to its body.")
    return [f"{found.place}: {warning}" for warning in warnings]


def _as_stored(drafted: Draft) -> Entry:
    for entry in parse_knowledge_file(drafted.text, drafted.kind, drafted.agent).entries.values():
        return entry
    raise KeepdError(ErrorCode.INVALID, "It has no public text.")


def _link_successors(notes: list[Note]) -> None:
    """An entry of another store gets a new id here, and whatever superseded it must name that one."""
    by_id = {note.id: note for note in notes if note.id}
    for note in notes:
        if successor := by_id.get(note.superseded_by):
            with contextlib.suppress(KeepdError):  # it is reported in its turn
                successor.supersedes = _draft(note).id
