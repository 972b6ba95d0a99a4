"""A person's edit of a canon record is a claim that they have already decided on."""

from collections.abc import Callable

from keepd_daemon.canon.handlers import CanonHandlers
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.server.call import Call
from keepd_daemon.text.dates import today
from keepd_daemon.text.privacy import public_text
from keepd_protocol.canon import CanonApply
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Decided, Offered, Proposal


def enter_canon(
    catalog: Catalog,
    approve: Callable[[Call, str], Decided],
    canon: CanonHandlers,
    call: Call,
    claim: Proposal,
    offer: Callable[[Call, Proposal], Offered],
) -> str:
    """The new record's id. Each step is passed over if an interrupted edit has made it already."""

    def successor() -> str:
        old = catalog.trace(call.project, claim.supersedes, frozenset())
        latest = old.history[-1].id if old and old.history else claim.supersedes
        return "" if latest == claim.supersedes else latest

    if not successor():
        offered = offer(call, claim)
        if offered.outcome == "incomplete":
            raise KeepdError(ErrorCode.INVALID, offered.message, offered.problem)
        if offered.id and (error := approve(call, offered.id).error):
            raise KeepdError(error.code, error.message, error.remedy)
    if problems := canon.apply(call, CanonApply(date=today())).problems:
        message = f"The edit is accepted, but applying it did not go through: {problems[0]}"
        raise KeepdError(ErrorCode.WRITE_FAILED, message, "Run `keepd canon apply`.")
    new = catalog.trace(call.project, successor(), frozenset())
    if new is None:
        raise KeepdError(ErrorCode.CONFLICT, "The new text is not in canon yet.", "Run `keepd canon apply`.")
    if new.body.split() != public_text(claim.body).split():
        message = f"{claim.supersedes} is superseded by {new.id}."
        raise KeepdError(ErrorCode.CONFLICT, message, "Change that entry instead.")
    return new.id
