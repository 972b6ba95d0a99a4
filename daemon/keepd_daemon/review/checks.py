"""What every proposal passes before it is kept, whatever its kind, and again when a person edits it."""

from collections.abc import Callable

from msgspec.structs import replace

from keepd_daemon.text.cleaning import captured, explicit, refuse_credentials
from keepd_daemon.text.drafts import edited_fields
from keepd_daemon.text.privacy import private_spans, public_text
from keepd_daemon.text.proposals import FIELDS, HEADING, find_proposals, render_proposal, with_fields
from keepd_daemon.text.secrets import find_secrets, hide_secrets
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.review import EditReview, Proposal

MAX_FIELD_CHARACTERS = 100_000
MAX_LIST_ITEMS = 100
# The fields that can hold private text. The others name or verify the proposal.
_PROSE_FIELDS = ("body", "rationale", "uncertainty")


def checked(proposal: Proposal) -> Proposal:
    """One that someone asked to keep. What cannot be stored safely is refused."""

    def check(name: str, text: str) -> str:
        if len(text) > MAX_FIELD_CHARACTERS:
            raise _too_large(f"{name} is longer than {MAX_FIELD_CHARACTERS:,} characters")
        text = explicit(text, name)
        refuse_credentials(text, name)
        if name in _PROSE_FIELDS:
            text = hide_secrets(text)
        elif name != "source" and (secrets := find_secrets(text)):
            message = f"The proposal's {name} seems to hold {secrets[0].kind}. Nothing was saved."
            raise KeepdError(ErrorCode.CREDENTIAL, message, "Leave it out, or move it to the body.")
        return text if name == "body" else text.strip()

    for name in FIELDS:
        if isinstance(value := getattr(proposal, name), list) and len(value) > MAX_LIST_ITEMS:
            raise _too_large(f"{name} are more than {MAX_LIST_ITEMS}")
    proposal = _mapped(proposal, check)
    return replace(
        proposal,
        kind=proposal.kind.lower() or "memory",
        type=proposal.type.lower(),
        scope=proposal.scope.lower(),
    )


def overheard(proposal: Proposal) -> Proposal:
    """One that a hook found in a reply: private text is dropped, and credentials are masked."""
    return _mapped(proposal, lambda _, text: captured(text, MAX_FIELD_CHARACTERS + 1))


def public(proposal: Proposal) -> Proposal:
    return _mapped(proposal, lambda _, text: public_text(text).strip("\n").rstrip())


def _mapped(proposal: Proposal, change: Callable[[str, str], str]) -> Proposal:
    values = {name: getattr(proposal, name) for name in FIELDS}
    changed = {
        name: [change(name, text) for text in value] if isinstance(value, list) else change(name, value)
        for name, value in values.items()
    }
    return replace(proposal, **changed)


def _too_large(fault: str) -> KeepdError:
    return KeepdError(ErrorCode.TOO_LARGE, f"The proposal's {fault}.", "Shorten it, or point to a file.")


def amended(proposal: Proposal, request: EditReview, editable: tuple[str, ...]) -> Proposal:
    if unknown := request.fields.keys() - set(editable):
        message = f"A {proposal.kind} item has no field {min(unknown)[:40]!r}."
        raise KeepdError(ErrorCode.INVALID, message, f"It has {', '.join(editable)}.")
    edited = proposal
    shown = render_proposal(public(proposal), editable)
    if typed := edited_fields(request.draft, shown, editable):
        edited = with_fields(proposal, typed)
    elif request.draft:
        drafts = find_proposals(request.draft) or find_proposals(f"{HEADING}\n{request.draft}")
        if len(drafts) != 1:
            message = f"The draft must hold one `{HEADING}` block."
            raise KeepdError(ErrorCode.INVALID, message, "The item is unchanged.")
        edited = replace(proposal, **{name: getattr(drafts[0], name) for name in editable})
    edited = with_fields(edited, request.fields)
    return checked(replace(edited, body=_with_private_text(edited.body, proposal)))


def _with_private_text(body: str, before: Proposal) -> str:
    """The person editing was not shown it, so it is not theirs to drop."""
    if body in (before.body, public(before).body):
        return before.body
    private = (before.body[start:end] for start, end in private_spans(before.body))
    return "\n".join([body, *(block for block in private if block not in body)])
