"""Starting a project's memory, and adding to the knowledge base."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from msgspec.structs import replace

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.entries.catalog import whole_id
from keepd_daemon.entries.origins import note_origin
from keepd_daemon.entries.upkeep import Upkeeps, change_upkeep
from keepd_daemon.memory import starting
from keepd_daemon.memory.audience import PRIVATE_TEXT_NOTE, who_sees
from keepd_daemon.memory.folder import stray_memory_warning
from keepd_daemon.memory.knowledge import base as knowledge
from keepd_daemon.memory.knowledge import drafts
from keepd_daemon.memory.knowledge.base import KnowledgeBase
from keepd_daemon.memory.knowledge.file_cache import get_file_cache
from keepd_daemon.memory.knowledge.repeats import close_matches, is_index_loaded
from keepd_daemon.memory.repairing import repair
from keepd_daemon.private_text.storage import PrivateTextStorage
from keepd_daemon.projects.project import Project
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_daemon.text.cleaning import explicit
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.private_tags import has_private_block
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import Add, Added, Remember
from keepd_protocol.project import Everywhere, Init, Repair


def routes(after_add: Callable[[Call, Add, Future[Added]], Future[Added]]) -> list[Route]:
    def add_entry(call: Call, request: Add) -> Future[Added]:
        return after_add(call, request, add(call, request))

    return [
        route(Init, starting.init),
        route(Everywhere, starting.everywhere),
        route(Repair, repair),
        route(
            Remember,
            lambda call, request: add_entry(call, _as_add(request)),
            serial=True,
            get_preparation=_get_preparation,
        ),
        route(Add, add_entry, serial=True, get_preparation=_get_preparation),
    ]


def _get_preparation(call: Call, request: Add | Remember) -> Callable[[], None] | None:
    """Return None if this `add` can run on the shared thread: it needs no git call and no first read."""
    roots = call.project.user if request.global_scope else call.project
    agent = request.agent if isinstance(request, Add) else ""
    if not drafts.is_valid_target(request.kind, agent):
        return None  # the handler refuses it
    repository = knowledge.open_repository(roots, request.kind, agent, request.audience == "me")
    is_ready = repository.is_prepared() and (request.kind == "note" or is_index_loaded(roots))
    return None if is_ready and not request.supersedes else repository.prepare


def _as_add(request: Remember) -> Add:
    title, body = drafts.title_and_body(explicit(request.text, "text"))
    return Add(
        request.kind,
        title,
        body,
        global_scope=request.global_scope,
        allow_secret=request.allow_secret,
        audience=request.audience,
        pin=request.pin,
        supersedes=request.supersedes,
    )


def add(call: Call, request: Add) -> Future[Added]:
    if request.global_scope and request.audience == "team":
        message = "The global memory is yours alone, so it cannot hold an entry for the team."
        raise KeepdError(ErrorCode.INVALID, message, "Leave out --global or --for team.")
    roots = call.project.user if request.global_scope else call.project
    upkeeps = Upkeeps(call.project) if request.supersedes else None
    old = _superseded(KnowledgeBase(roots), upkeeps, request.supersedes) if upkeeps else None
    pin = request.pin or bool(old and upkeeps and upkeeps.of(old.id).pinned)
    replaces_mine = old is not None and KnowledgeBase(roots).is_personal(old.id)
    for_me = request.audience == "me" or (replaces_mine and not request.audience)
    # A shared file must not name an entry that nobody else has, so that one is forgotten instead.
    retired = old if replaces_mine and not for_me else None
    entry = drafts.draft(
        request.kind,
        request.title,
        request.body,
        agent=request.agent,
        category=request.category,
        tags=request.tags,
        supersedes=old.id if old and not retired else "",
        for_me=for_me,
        allow_secret=request.allow_secret,
    )
    if retired and retired.id == entry.id:
        old = retired = None  # the same text, now shared
    if old:
        base = KnowledgeBase(roots)
        _check_supersedes(base, old, base.id_of(entry.id))
        base.retain_fingerprint(old.id)
    place = "" if request.global_scope else _place_warning(call.project, for_me)
    seen_by = who_sees(roots, call.known_settings, for_me)
    if has_private_block(entry.text) and not seen_by.startswith("Only you"):
        seen_by += f" {PRIVATE_TEXT_NOTE}"
    conversation = request.conversation or (call.caller.channel != "dashboard" and call.conversation())
    is_compared = request.kind != "note" and entry.title
    matches = (
        close_matches(roots, entry.id, entry.title, public_text(request.body), old.id if old else "")
        if is_compared
        else []
    )

    def plan(transaction: Transaction) -> Added:
        path, created = knowledge.append_entry(transaction, roots, entry)
        if retired:
            personal = knowledge.open_repository(roots, retired.kind, retired.agent, for_me=True)
            personal.forget(transaction, [retired.id], toggle_count=0)
        entry_id = entry.id if created else get_file_cache(roots.home).read(path, roots.scope).id_of(entry.id)
        if created and conversation:
            note_origin(transaction, call.project.home, entry_id, conversation, request.turn)
        if pin:
            pinned = partial(replace, kind=entry.kind, pinned=True)
            change_upkeep(transaction, call.project, roots.scope, path, entry_id, pinned)
        if request.allow_secret:
            PrivateTextStorage(call.project.home).allow_secrets(transaction, entry.text)
        warning = f"{place} {_format_secret_warning(entry, entry_id)}".strip()
        return Added(
            entry_id, entry.kind, entry.title, str(path), created, warning, seen_by, matches * created
        )

    return call.submit(plan, groupable=True)


def _format_secret_warning(entry: drafts.Draft, entry_id: str) -> str:
    remedy = f"If it is no secret, run `keepd edit {entry_id} --allow-secret` and delete the tags around it."
    return entry.warning and f"{entry.warning} {remedy}"


def _place_warning(project: Project, for_me: bool) -> str:
    if project.base == project.home.path:
        return (
            "This went to the global memory, which every project sees, because it was added from the home"
            " folder. For one project alone, forget it here and add it there."
        )
    return "" if for_me else stray_memory_warning(project)


def _superseded(base: KnowledgeBase, upkeeps: Upkeeps, given: str) -> Entry:
    old_id = base.id_of(whole_id(given, lambda: [*base.ids(), *upkeeps.latest_ids]))
    if old_id in base.forgotten:  # by an edit, perhaps
        old_id = upkeeps.latest_ids.get(old_id, old_id)
    old = base.find(old_id)
    if old is None:
        raise KeepdError(
            ErrorCode.NOT_FOUND,
            f"There is no entry {old_id[:80]!r} to supersede.",
            "`keepd list KIND` shows ids.",
        )
    return old


def _check_supersedes(base: KnowledgeBase, old: Entry, new_id: str) -> None:
    if old.id == new_id or base.successors.get(new_id):
        raise KeepdError(
            ErrorCode.CONFLICT, "That text is the entry being replaced, or an older one.", "Reword it."
        )
    if old.superseded_by not in ("", new_id):
        message = f"{old.id} is already superseded by {old.superseded_by}."
        raise KeepdError(ErrorCode.CONFLICT, message, "Supersede that entry instead.")
