"""What a memory in git needs for its merges, and after them."""

from collections.abc import Iterator
from functools import partial

from keepd_daemon.disk.git import try_git
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.knowledge.record_repair import plan_record_repair
from keepd_daemon.memory.working.adr import adr_number, renumber, twins, write_index
from keepd_daemon.merge.attributes import ATTRIBUTES_NAME, update_committed_attributes
from keepd_daemon.merge.registration import list_tracked_roots, register_driver
from keepd_daemon.projects.project import Layout, Project
from keepd_daemon.server.call import Call
from keepd_protocol.project import Problem, Repair, Repaired

FIX = "Run `keepd doctor --fix`."
_COMMITS_LOOKED_AT = 200
_OUTDATED_ATTRIBUTES = Problem(f"The memory's {ATTRIBUTES_NAME} does not select the merge driver.", FIX)
_UNREGISTERED_DRIVER = Problem("This clone's git configuration lacks the current merge driver.", FIX)


def repair(call: Call, request: Repair) -> Repaired:
    project = call.project
    repair_records = plan_record_repair(project)

    def plan(transaction: Transaction) -> Repaired:
        faults = [*twin_problems(project), *(transaction.attempt(repair_records, []) or ())]
        if project.enabled:
            faults += [_OUTDATED_ATTRIBUTES] * write_attributes(transaction, project)
            faults += [_UNREGISTERED_DRIVER] * register_driver(transaction, project)
        renumbered = [new for _, new in renumber(transaction, project.memory)]
        has_index = project.layout is not Layout.TEAM and (project.memory / "decisions" / "INDEX.md").exists()
        index = partial(write_index, memory=project.memory, written=renumbered)
        rewritten = transaction.attempt(index, []) if has_index else None
        if rewritten and not renumbered:
            faults.append(Problem("The index of decision records is out of date.", FIX))
        return Repaired(faults)

    return plan(Transaction()) if request.dry_run else call.commit(plan)


def write_attributes(transaction: Transaction, project: Project) -> bool:
    """Return whether a `.gitattributes` changed. In a team memory, none is created."""
    is_changed = False
    for root in list_tracked_roots(project):
        path = root / ATTRIBUTES_NAME
        is_required = project.layout is Layout.PLAIN and (root == project.knowledge or root.is_dir())
        if is_required or path.exists():
            update = partial(Transaction.edit_text, path=path, edit=update_committed_attributes)
            is_changed |= bool(transaction.attempt(update, []))
    return is_changed


def twin_problems(project: Project) -> Iterator[Problem]:
    for path in twins(project.memory):
        yield Problem(f"{path} is one of several records numbered ADR-{adr_number(path):03}.", FIX)


def advice(project: Project) -> Iterator[Problem]:
    """For `status`, which has the time to ask git."""
    if project.layout is not Layout.PLAIN or not (project.repository and project.enabled):
        return
    root = project.knowledge
    log = try_git(root.location, "log", f"-{_COMMITS_LOOKED_AT}", "--no-merges", "--format=%aN", "--", ".")
    if len(authors := set((log or "").splitlines())) > 1:
        message = f"{len(authors)} people have committed this memory."
        yield Problem(message, "If it goes through pull requests, see `keepd init --team --dry-run`.")
    if authors and register_driver(Transaction(), project):
        yield _UNREGISTERED_DRIVER
