"""Correcting, pinning and retracting entries, and reading their versions."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from keepd_daemon.canon.entries import KIND as CANON
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.drift.watch import CodeWatch
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.cleaning import captured, one_line, shorten
from keepd_daemon.text.encoding import TextFile
from keepd_daemon.text.entry import Entry, Scope, Trust
from keepd_daemon.text.placeholders import find_references, replace_values
from keepd_daemon.text.privacy import public_text
from keepd_daemon.upkeep.editor import AGENT, PERSON, Editor, build_version_error
from keepd_daemon.upkeep.new_text import build_new_text
from keepd_daemon.upkeep.proposals import CORRECTION, RETRACTION, edit_proposal
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Offered, Proposal
from keepd_protocol.upkeep import Edit, Edited, ListVersions, PrivateView, Retract, ShowPrivate, Version

MAX_REASON_CHARACTERS = 500
_MAX_RECENT_EDITS = 1000


class EditHandlers:
    def __init__(
        self,
        catalog: Catalog,
        watch: CodeWatch,
        offer: Callable[[Call, Proposal], Offered],
        enter_canon: Callable[[Call, Proposal, Callable[[Call, Proposal], Offered]], str],
    ) -> None:
        self._catalog = catalog
        self._watch = watch
        self._offer = offer
        self._enter_canon = enter_canon
        self._canon_lock = threading.Lock()  # a canon edit takes several transactions
        self._edited_at_ns: dict[tuple[str, str], int] = {}  # by project and entry id, oldest first

    def routes(self) -> list[Route]:
        return [
            route(Edit, self.edit),
            route(Retract, self.retract),
            route(ListVersions, self.versions),
            route(ShowPrivate, self.show_private),
        ]

    def edit(self, call: Call, request: Edit) -> Edited:
        started_ns = request.started_ns or time.monotonic_ns()
        editor, by = Editor(self._catalog, call.project, request.id, request.version), who_asks(call)
        entry, reason = editor.entry, _reason(request.reason)
        project_key = str(call.project.base) if entry.scope == Scope.PROJECT else ""
        if entry.kind != CANON:  # where an interrupted edit goes on from a superseded record
            editor.require_current()
        title, body, warning = build_new_text(editor, request)
        if request.allow_secret:
            call.writer.commit(partial(editor.private_text.allow_secrets, text=f"{title}\n{body}"))
        if (title, body) == (editor.editable.title, editor.editable.body):
            return _pin(call, editor, request.pin)
        if call.caller.channel == "mcp" and not reason:
            raise KeepdError(ErrorCode.INVALID, "Nothing was changed.", "Give the reason.")
        if not request.version:
            _require_current_id(call, editor, request.id)
            if self._edited_at_ns.get((project_key, entry.id), 0) > started_ns:
                raise build_version_error(entry.id)
        if entry.kind == CANON:
            with self._canon_lock:
                return self._edit_canon(call, editor, _claim(entry, title, body, reason), request.pin)
        if by == AGENT and entry.trust != Trust.WORKING:
            return _waiting(entry, self._offer(call, edit_proposal(entry, CORRECTION, title, body, reason)))
        edit = editor.edit(title, body, by, reason, request.pin)
        pinned = editor.upkeep.pinned if request.pin is None else request.pin

        def plan(transaction: Transaction) -> Edited:
            entry_id = edit(transaction)
            # Recorded before the commit as well, since a reader may see the new text before `on_commit`.
            self._record_edit(project_key, entry_id)
            transaction.on_commit(partial(self._record_edit, project_key, entry_id))
            edited = _edited(entry, entry_id, title, pinned)
            return replace(edited, message=f"{edited.message}\n{warning}".strip())

        edited = call.commit(plan)
        self._watch.renew(call.project, entry.id)
        return edited

    def _record_edit(self, project_key: str, entry_id: str) -> None:
        """Only the writer's thread calls this."""
        self._edited_at_ns.pop((project_key, entry_id), None)
        self._edited_at_ns[project_key, entry_id] = time.monotonic_ns()
        if len(self._edited_at_ns) > _MAX_RECENT_EDITS:
            del self._edited_at_ns[next(iter(self._edited_at_ns))]

    def retract(self, call: Call, request: Retract) -> Edited:
        editor = Editor(self._catalog, call.project, request.id, request.version)
        entry, reason = editor.entry, _reason(request.reason)
        if not request.version:
            _require_current_id(call, editor, request.id)
        if not reason:
            raise KeepdError(ErrorCode.INVALID, "Nothing was retracted.", "Give the reason.")
        if who_asks(call) == AGENT and entry.trust != Trust.WORKING:
            proposal = edit_proposal(entry, RETRACTION, entry.title, "Retract this entry.", reason)
            return _waiting(entry, self._offer(call, proposal))
        retract = editor.retract(reason)

        def plan(transaction: Transaction) -> Edited:
            retract(transaction)
            message = f"Retracted {entry.kind} {entry.id}. To undo: keepd forget --undo {entry.id}"
            return Edited(entry.id, entry.kind, entry.title, "retracted", message)

        return call.commit(plan)

    def versions(self, call: Call, request: ListVersions) -> list[Version]:
        editor = Editor(self._catalog, call.project, request.id)
        entry = editor.entry
        earlier = [
            replace(old, title=public_text(old.title), body=public_text(old.body))
            for old in editor.upkeep.earlier
        ]
        return [*earlier, Version(entry.id, entry.title, entry.body, entry.date)]

    def show_private(self, call: Call, request: ShowPrivate) -> PrivateView:
        if call.caller.channel == "dashboard" or who_asks(call) == AGENT:
            message = "Private text is shown only to a person at a terminal."
            raise KeepdError(ErrorCode.INVALID, message, "Run the command outside the agent's session.")
        expand = PrivateTextStorage(call.project.home).expand_placeholders
        path = os.path.join(call.caller.cwd, request.id)
        if os.path.isfile(path):
            file = read_text(StorePath.at(path)) or TextFile()
            text = replace_values(path, file.text, expand)
            return PrivateView(request.id, "file", "", text, missing_count=len(find_references(text)))
        found = self._catalog.find(call.project, self._catalog.shown_id(call.project, request.id))
        entry = found.store.read_private_version(call.project, found)
        title, body = expand(entry.title), expand(entry.body)
        return PrivateView(
            entry.id, entry.kind, title, body, found.entry.version, len(find_references(title + body))
        )

    def _edit_canon(self, call: Call, editor: Editor, claim: Proposal, pin: bool | None) -> Edited:
        """Canon changes only by a claim that supersedes the record."""
        entry = editor.entry
        if who_asks(call) == AGENT:
            return _waiting(entry, self._offer(call, claim))
        record_id = self._enter_canon(call, claim, self._offer)

        def plan(transaction: Transaction) -> Edited:
            editor.keep_version(
                transaction,
                record_id,
                PERSON,
                claim.rationale,
                pin,
                editor.build_redactor(claim.name or entry.title, claim.body),
            )
            return _edited(
                entry,
                record_id,
                claim.name or shorten(one_line(claim.body), 80),
                editor.upkeep.pinned if pin is None else pin,
            )

        return call.commit(plan)


def who_asks(call: Call) -> str:
    """A command that an agent runs in its shell is the agent's too."""
    is_agent = call.caller.channel == "mcp" or (call.caller.channel != "dashboard" and call.conversation())
    return AGENT if is_agent else PERSON


def _require_current_id(call: Call, editor: Editor, given_id: str) -> None:
    """An agent's ids may come from an old briefing, so an earlier version's id stands for that version."""
    prefix, entry = given_id.strip().lower(), editor.entry
    is_earlier_id = any(version.id.startswith(prefix) for version in editor.upkeep.earlier)
    if call.caller.channel == "mcp" and is_earlier_id and not entry.id.startswith(prefix):
        raise build_version_error(entry.id)


def _pin(call: Call, editor: Editor, pin: bool | None) -> Edited:
    entry, was = editor.entry, editor.upkeep.pinned
    if pin is None or pin == was:
        how = "is unchanged" if pin is None else "is pinned already" if pin else "is not pinned"
        return Edited(entry.id, entry.kind, entry.title, "unchanged", f"Entry {entry.id} {how}.", was)

    def plan(transaction: Transaction) -> Edited:
        editor.change(transaction, partial(replace, pinned=pin))
        message = f"{'Pinned' if pin else 'Unpinned'} {entry.kind} {entry.id}: {entry.title}"
        return Edited(entry.id, entry.kind, entry.title, "edited", message, pin)

    return call.commit(editor.guard_version(plan))


def _edited(old: Entry, entry_id: str, title: str, pinned: bool) -> Edited:
    renamed = f", which is now {entry_id}" * (entry_id != old.id)
    message = f"Edited {old.kind} {old.id}{renamed}. To undo: keepd edit --undo {entry_id}"
    return Edited(entry_id, old.kind, one_line(public_text(title)), "edited", message, pinned)


def _waiting(entry: Entry, offered: Offered) -> Edited:
    if offered.outcome == "incomplete" or not offered.id:
        raise KeepdError(ErrorCode.INVALID, f"{offered.message} {offered.problem}".strip())
    message = (
        f"{entry.id} is reviewed memory, and stays as it is until the user decides."
        f" The change waits in `keepd review` as {offered.id}. {offered.problem}"
    )
    return Edited(entry.id, entry.kind, entry.title, "waiting", message.strip())


def _claim(entry: Entry, title: str, body: str, reason: str) -> Proposal:
    kind, *domain = entry.categories or ("fact",)
    notebook = entry.path.rpartition("/")[2].removesuffix(".md").lower()
    # A summary that was only the start of the text must not outlive that text.
    is_derived = title == entry.title and entry.body.startswith(title.rstrip("…"))
    return Proposal(
        kind="claim",
        name="" if is_derived else title,
        body=body,
        type=kind,
        slug=f"{entry.agent}/{notebook}" if kind == "competence" else "".join(domain[:1]) * (kind == "fact"),
        tags=list(entry.tags),
        rationale=reason,
        supersedes=entry.id,
    )


def _reason(text: str) -> str:
    return one_line(captured(text, MAX_REASON_CHARACTERS))
