"""Checking a new entry, and putting it in the form in which it is stored."""

import re
from collections.abc import Iterable

from msgspec import Struct

from keepd_daemon.memory.knowledge.parser import parse_knowledge_file
from keepd_daemon.memory.knowledge.syntax import render_entry
from keepd_daemon.text.cleaning import explicit, one_line, refuse_credentials, shorten
from keepd_daemon.text.dates import today
from keepd_daemon.text.entry import content_id
from keepd_daemon.text.privacy import public_file, public_text
from keepd_daemon.text.private_tags import OPEN
from keepd_daemon.text.secrets import find_secrets, format_secret_warning, hide_secrets
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.knowledge import KNOWLEDGE_KINDS

MAX_TITLE_CHARACTERS = 500
_MAX_DERIVED_TITLE = 120
_SENTENCE_END = re.compile(r"(?<=\w{3}[.!?])\s|\n")
_AGENT_NAME = re.compile(r"\w[\w .:@+-]{0,99}")


class Draft(Struct, frozen=True):
    """A checked entry, ready to append. Build it with `draft`."""

    kind: str
    agent: str
    text: str
    id: str
    title: str  # without private text
    supersedes: str
    for_me: bool = False
    date: str = ""
    undated_id: str = ""  # a team memory uses it in place of `id`, if `date` can differ between clones
    warning: str = ""  # says that a likely secret became private text


def is_valid_target(kind: str, agent: str) -> bool:
    """Whether `kind` and `agent` name a knowledge file."""
    return bool(_AGENT_NAME.fullmatch(agent)) if kind == "note" else kind in KNOWLEDGE_KINDS and not agent


def title_and_body(text: str) -> tuple[str, str]:
    """For a text that has no title. A short line is its own. The title holds nothing private or secret."""
    shareable = public_text(hide_secrets(text))
    public = one_line(shareable)
    if not text.strip():
        raise KeepdError(ErrorCode.INVALID, "There is nothing to remember.", "Give a sentence.")
    if public == text.strip() and len(public) <= _MAX_DERIVED_TITLE:
        return public, ""
    first = _SENTENCE_END.split(shareable.strip(), 1)[0]
    return shorten(one_line(first), _MAX_DERIVED_TITLE) or "Private note", text


def draft(
    kind: str,
    title: str,
    body: str,
    *,
    agent: str = "",
    date: str = "",
    category: str = "",
    tags: Iterable[str] = (),
    supersedes: str = "",
    source: str = "",
    allow_secret: bool = False,
    for_me: bool = False,
) -> Draft:
    if kind not in KNOWLEDGE_KINDS:
        raise KeepdError(
            ErrorCode.INVALID, f"{kind[:40]!r} is not a kind of entry.", "Use fact, decision, gotcha or note."
        )
    if kind == "note" and not agent:
        raise KeepdError(ErrorCode.INVALID, "A note goes in an agent's scratchpad.", "Add --agent NAME.")
    if agent and kind != "note":
        message = f"A {kind} belongs to the project, and not to one agent."
        raise KeepdError(ErrorCode.INVALID, message, "Leave --agent out, or add a note.")
    if agent and not _AGENT_NAME.fullmatch(agent):
        raise KeepdError(
            ErrorCode.INVALID, f"{agent[:80]!r} cannot name an agent.", "Use letters, digits and -."
        )
    title, body = one_line(explicit(title, "title")), explicit(body, "body")
    if not title or len(title) > MAX_TITLE_CHARACTERS:
        message = f"The title must have 1 to {MAX_TITLE_CHARACTERS} characters."
        raise KeepdError(ErrorCode.INVALID, message, "Put the detail in the body.")
    if not allow_secret:
        _refuse_secrets("\n".join([title, body, category, *tags]))
        _refuse_secret_labels([category, *tags])
    text = render_entry(
        date or today(), title, body, category=category, tags=tags, supersedes=supersedes, source=source
    )
    warning = "" if allow_secret else format_secret_warning(text)
    if warning:
        text = hide_secrets(text)
    entries = list(parse_knowledge_file(text, kind, agent).entries.values())
    if len(entries) > 1 or public_file(text).count("\n<!-- keepd:") > text.count("\n<!-- keepd:"):
        message = "Without its private part, the text would read as more than one entry."
        raise KeepdError(ErrorCode.INVALID, message, f"Put {OPEN} on a line of its own.")
    if not entries:  # private from start to end
        return Draft(kind, agent, text, content_id(kind, text), "", supersedes, for_me, warning=warning)
    return Draft(
        kind,
        agent,
        text,
        entries[0].id,
        entries[0].title,
        supersedes,
        for_me,
        entries[0].date,
        warning=warning,
    )


def _refuse_secrets(text: str) -> None:
    try:
        refuse_credentials(text, "entry")
    except KeepdError as error:
        remedy = f"{error.remedy} If it is no secret, a person can run `keepd add --allow-secret`."
        raise KeepdError(error.code, error.message, remedy) from None


def _refuse_secret_labels(labels: Iterable[str]) -> None:
    """A label is stored as one lower-case word, in which `hide_secrets` cannot recognise a secret."""
    for label in labels:
        if findings := find_secrets(label):
            message = f"A category or tag seems to hold {findings[0].kind}."
            raise KeepdError(ErrorCode.INVALID, message, "Put that in the body, where it stays private.")
