"""Correcting an entry of the knowledge base.

The new text is appended and the old one forgotten, so that the change merges and is pushed like any other.
"""

from functools import partial

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.entries.store import Found
from keepd_daemon.memory.knowledge import drafts
from keepd_daemon.memory.knowledge.base import KnowledgeBase, append_entry, open_repository
from keepd_daemon.memory.knowledge.private_parts import read_private_version, replace_in_place
from keepd_daemon.projects.project import MemoryRoots
from keepd_daemon.text.private_tags import has_private_block
from keepd_protocol.errors import ErrorCode, KeepdError


def reword_entry(roots: MemoryRoots, found: Found, title: str, body: str) -> Plan[str]:
    old, base = found.entry, KnowledgeBase(roots)
    new = drafts.draft(
        old.kind,
        title,
        body,
        agent=old.agent,
        category=old.categories[0] if old.categories else "",
        tags=(*old.categories[1:], *old.tags),
        supersedes=old.supersedes,
        source=old.source,
        for_me=base.is_personal(old.id),
        allow_secret=True,  # whoever asks for the edit has checked what is new in it
    )
    if new.id in base.successors:
        message = f"That text is entry {new.id}, which {base.successors[new.id]} superseded today."
        raise KeepdError(ErrorCode.CONFLICT, message, "Reword it.")
    is_same = base.id_of(new.id) == old.id  # only private text, or spacing, differs
    # After a hand edit, the new text may be an earlier one of this entry. Appending it would duplicate it.
    is_earlier_text = new.id != next(
        (file.edited[old.id] for file in base.files if old.id in file.edited), old.id
    )
    if is_same and (is_earlier_text or has_private_block(new.text) or read_private_version(base, old) != old):
        return partial(replace_in_place, base=base, entry_id=old.id, entry_text=new.text)
    open_repository(roots, new.kind, new.agent, new.for_me).prepare()

    def plan(transaction: Transaction) -> str:
        if not is_same:
            base.forget(transaction, old, found.ids, base.id_of(new.id))
        append_entry(transaction, roots, new)
        return base.id_of(new.id)

    return plan
