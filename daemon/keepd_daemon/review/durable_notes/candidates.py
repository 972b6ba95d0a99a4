"""`Pending knowledge candidates` in a session file, where deferred notes go if the vault is unavailable."""

import time

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.memory.working.document import edit_document
from keepd_daemon.memory.working.summaries import summary_suffix
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.dates import today
from keepd_daemon.text.markdown import inert
from keepd_protocol.review import Proposal

SECTION = "Pending knowledge candidates"


def list_candidate(
    transaction: Transaction, project: Project, owner: str, key: str, proposal: Proposal, evidence: str
) -> StorePath:
    facts = {
        "Source": proposal.source,
        "Excerpt": proposal.excerpt,
        "Evidence": evidence,
        "Uncertainty": proposal.uncertainty,
    }
    lines = [
        f"- Deferred, not approved: {one_line(inert(f'{proposal.name}: {proposal.body}'))}",
        *(f"  - {label}: {one_line(inert(text))}" for label, text in facts.items() if text),
    ]
    path = project.working / "sessions" / (today() + summary_suffix(owner))
    edit_document(
        transaction,
        path,
        f"# Session: {today()}\n",
        lambda document: document.set_block(SECTION, _owner(key), int(time.time()), lines),
    )
    return path


def unlist_candidate(transaction: Transaction, project: Project, file_name: str, key: str) -> None:
    path = project.working / "sessions" / file_name
    edit_document(transaction, path, "", lambda document: document.set_block(SECTION, _owner(key), 0, []))


def _owner(key: str) -> str:
    return f"candidate-{key}"
