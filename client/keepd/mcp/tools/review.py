"""Proposing. There is no tool for approving: that is the user's."""

from keepd.mcp.tool import Session, Tool
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import Proposal, Propose


def _propose(session: Session, arguments: Proposal) -> str:
    (offer,) = session.call(Propose(proposals=[arguments], conversation=session.conversation))
    if offer.outcome in ("incomplete", "flawed"):
        raise KeepdError(ErrorCode.INVALID, f"{offer.message}\n{offer.problem}", "Mend it and propose again.")
    lines = [offer.message, offer.problem]
    if offer.outcome == "added":
        lines.append("It is not saved, and not a rule yet. Tell the user that `keepd review` decides it.")
    return "\n".join(filter(None, lines))


TOOLS = [
    Tool(
        "propose",
        "Propose a standing rule or preference that the user stated; it waits for their approval. What you"
        " found out yourself goes to add. Only body is needed. kind memory (default): type user, feedback,"
        " project or reference. kind knowledge: a note for the user's vault; needs source"
        " and excerpt. kind claim: about the user or an agent role, for canon; type fact, event,"
        " state, identity or competence; slug is a fact's domain or a competence's role; supersedes a record"
        " id. source: a file, 'conversation' or 'correction:ID'. excerpt: its exact words, which"
        " keepd checks. scope: public or repo. No secrets or one-off facts.",
        Proposal,
        _propose,
    )
]
