"""`keepd check`: what needs a look, and a person's word that an entry is still right."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.drift.report import Report
from keepd_daemon.drift.watch import CodeWatch
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.upkeep import Upkeep, Upkeeps
from keepd_daemon.hook_priority import give_way
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.paths import PROJECT_KINDS
from keepd_daemon.projects.project import Project
from keepd_daemon.search.conflicts import list_conflicts
from keepd_daemon.search.newer_first import age_key
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.cleaning import shorten
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.likeness import COMPARED_KINDS, REPEAT, Wordings, relation_of_kin, wording
from keepd_daemon.upkeep.divergence import list_divergences
from keepd_daemon.upkeep.editor import AGENT, Editor
from keepd_daemon.upkeep.handlers import who_asks
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.upkeep import Check, Checked, Concern, StillRight

Pairs = dict[tuple[str, str], str]  # the older id and the newer, to their relation


class CheckHandlers:
    def __init__(
        self,
        catalog: Catalog,
        watch: CodeWatch,
        close_in_meaning: Callable[[Call], tuple[list[tuple[str, str]], str]],
    ) -> None:
        self._catalog = catalog
        self._watch = watch
        self._close_in_meaning = close_in_meaning  # pairs of ids, or why there are none
        self._last_pairs: tuple[int, Pairs] = (0, {})

    def routes(self) -> list[Route]:
        return [route(Check, self.check), route(StillRight, self.still_right)]

    def check(self, call: Call, request: Check) -> Checked:
        return self._check(call)[0]

    def still_right(self, call: Call, request: StillRight) -> list[Concern]:
        if who_asks(call) == AGENT:
            remedy = "Ask the user to run this in a terminal, or correct the entry."
            raise KeepdError(ErrorCode.INVALID, "Only a person says that an entry is still right.", remedy)
        editor = Editor(self._catalog, call.project, request.id)
        entry_id, (checked, report) = editor.entry.id, self._check(call)
        own = [concern for concern in checked.concerns if entry_id in (concern.id, concern.other)]
        accepted = {drift.key: drift.times for drift in report.drifts.get(entry_id, ())}
        others = {key for concern in own if concern.other for key in (concern.id, concern.other)} - {entry_id}

        def change(upkeep: Upkeep) -> Upkeep:
            return replace(upkeep, accepted=accepted, distinct=sorted(others.union(upkeep.distinct)))

        def plan(transaction: Transaction) -> list[Concern]:
            editor.change(transaction, change)
            return [concern for concern in own if concern.problem != "dangling"]

        quieted = call.commit(plan)
        self._watch.renew(call.project, entry_id)
        return quieted

    def _check(self, call: Call) -> tuple[Checked, Report]:
        project = call.project
        call.progress("Comparing entries with the code")
        entries = {entry.id: entry for entry in self._watch.entries(project)}
        with ThreadPoolExecutor(1) as beside:  # words are compared while git works
            pairs = beside.submit(self._pairs, entries)
            report, upkeeps = self._watch.fresh(project, list(entries.values())), Upkeeps(project)
        concerns = [
            Concern(key, "renamed" if drift.new else "missing", str(drift), entries[key].title)
            for key, drifts in report.drifts.items()
            for drift in drifts
            if not drift.accepted
        ]
        close, no_meaning = self._close_in_meaning(call)
        concerns += _repeats(pairs.result() | _by_meaning(close, entries), entries, upkeeps)
        conflicts = list_conflicts(self._catalog, project)
        concerns += (Concern("", "conflict", f"{problem.message} {problem.remedy}") for problem in conflicts)
        concerns += list_divergences(KnowledgeBase(project), upkeeps)
        if not conflicts:  # a record may name an entry that a conflict hides
            concerns += self._dangling(project, upkeeps)
        concerns += (Concern("", "unreadable", str(error)) for error in _unreadable(project))
        concerns += (Concern("", "unreadable", str(error)) for error in upkeeps.errors)
        return Checked(
            concerns, len(entries), [*_notes(project, report), *[no_meaning] * bool(no_meaning)]
        ), report

    def _pairs(self, entries: dict[str, Entry]) -> Pairs:
        compared = sorted((entry for entry in entries.values() if entry.kind in COMPARED_KINDS), key=age_key)
        key = hash(tuple((entry.id, entry.title, entry.body) for entry in compared))
        known, pairs = self._last_pairs
        if key != known:
            pairs, earlier = {}, Wordings()
            for entry in compared:
                give_way()
                new = wording(entry.title, entry.body)
                # Only with the latest of a kind, or ten copies would make forty-five lines.
                for old_id, how in earlier.close_to(new):
                    pairs[old_id, entry.id] = how
                    break
                earlier.add(entry.id, new)
            self._last_pairs = key, pairs
        return pairs

    def _dangling(self, project: Project, upkeeps: Upkeeps) -> Iterator[Concern]:
        base = KnowledgeBase(project)
        files = base.files
        known = {key for file in files for key in (*file.entries, *file.aliases, *file.records.purged)}
        for file in files:
            for entry_id, line in list(file.records.lines.items()):
                if entry_id not in known:
                    place = f"{project.display(file.path)}:{line}"
                    yield Concern(entry_id, "dangling", f"the record at {place} names no entry; delete it")
        for entry_id, kind in upkeeps.pinned.items():
            if entry_id not in known and entry_id not in upkeeps.latest_ids:
                try:
                    self._catalog.find(project, entry_id)
                except KeepdError:
                    place = project.display(upkeeps.paths[entry_id][-1])
                    yield Concern(entry_id, "dangling", f"{place} pins a {kind} that is not there; delete it")


def _by_meaning(close: list[tuple[str, str]], entries: dict[str, Entry]) -> Pairs:
    pairs: Pairs = {}
    for ids in close:
        if all(key in entries and entries[key].kind in COMPARED_KINDS for key in ids):
            old, new = sorted(map(entries.__getitem__, ids), key=age_key)
            if how := relation_of_kin(wording(old.title, old.body), wording(new.title, new.body)):
                pairs[old.id, new.id] = how
    return pairs


def _repeats(pairs: Pairs, entries: dict[str, Entry], upkeeps: Upkeeps) -> Iterator[Concern]:
    for (old, new), how in pairs.items():
        if new not in upkeeps.of(old).distinct and old not in upkeeps.of(new).distinct:
            verb = "repeat" if how == REPEAT else "contradict"
            detail = f"the newer {new} may {verb} it: {shorten(entries[new].title, 80)}"
            yield Concern(old, how, detail, entries[old].title, new)


def _unreadable(project: Project) -> Iterator[KeepdError]:
    """A check must not pass because it could not look."""
    for kind in PROJECT_KINDS:
        try:
            KnowledgeBase(project).require_readable(kind)
        except KeepdError as error:
            yield error


def _notes(project: Project, report: Report) -> Iterator[str]:
    if project.repository is None:
        yield "This is no git repository, so no entry was compared with the code."
    if report.unjudged:
        yield (
            f"This clone lacks history, and {report.unjudged:,} paths and symbols are not in its code."
            " A full clone would tell whether they ever were."
        )
