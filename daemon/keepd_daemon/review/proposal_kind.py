"""How a kind of item joins the inbox: it lists its items, and carries out what is decided on them."""

from collections.abc import Callable, Iterable
from difflib import unified_diff
from typing import Protocol

from msgspec import Struct

from keepd_daemon.disk.operations import Append, Replace
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.disk.writer import Plan
from keepd_daemon.projects.config import Config, load_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.project import Project
from keepd_daemon.text.encoding import decode
from keepd_daemon.text.entry import Entry
from keepd_daemon.text.privacy import public_file
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Decided, Decision, EditReview, Offered, Proposal, ReviewItem


class ReviewContext(Struct, frozen=True):
    """Who is at the inbox, and where."""

    project: Project
    config: Config
    channel: str  # cli, api, mcp, dashboard, prompt (typed into a host) or hook (an agent's reply)
    conversation: str | None
    transcript_of: Callable[[str], str]  # a conversation's, or empty
    search: Callable[[str], Iterable[Entry]] | None = None  # None in a hook, which cannot wait for an index


class ProposalKind(Protocol):
    """Made afresh for each request, proposal and decision, so it may cache what it reads.

    Slow work is done before a plan is returned. The plan checks that its item is still as it was.
    """

    kind: str

    def waiting(self) -> list[ReviewItem]:
        """The pending and deferred items. Hooks count them, so this is quick and may leave out details."""

    def examine(self, item: ReviewItem) -> ReviewItem:
        """The item with its destinations, evidence, problem and draft."""

    def propose(self, proposal: Proposal) -> Plan[Offered]:
        """The proposal's text is printable, within limits, and free of credentials."""

    def edit(self, item: ReviewItem, request: EditReview) -> Plan[str]:
        """The plan returns the new id."""

    def decide(self, item: ReviewItem, decision: Decision) -> Plan[Decided]:
        """The action is one of the item's. Raises KeepdError if it cannot be carried out."""


def changed_meanwhile(item_id: str) -> KeepdError:
    return KeepdError(
        ErrorCode.CONFLICT,
        f"Item {item_id} was edited or decided meanwhile, so nothing was done.",
        "`keepd review list` shows what waits now.",
    )


def preview(plan: Plan[object]) -> str:
    """What a plan would change, as a diff of public text. Nothing is written."""
    transaction = Transaction()
    plan(transaction)
    lines: list[str] = []
    for operation in transaction.operations:
        if isinstance(operation, Replace | Append):
            old, new = (
                (operation.old, operation.new) if isinstance(operation, Replace) else (b"", operation.data)
            )
            before, after = ("/dev/null" if data is None else operation.path for data in (old, new))
            lines += unified_diff(_public_lines(old), _public_lines(new), before, after, n=2, lineterm="")
    return "\n".join(lines)


def _public_lines(data: bytes | None) -> list[str]:
    return public_file(decode(data or b"").text).splitlines()


def onlooker(project: Project) -> ReviewContext:
    """For counting and checking, outside any conversation."""
    return ReviewContext(project, load_config(project, REQUEST_WAIT), "api", None, lambda _: "")
