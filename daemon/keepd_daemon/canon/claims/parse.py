"""One section of a batch, in block or bullet form, read into a claim and its annotation."""

import json
import re
from typing import Any

from msgspec import Struct

from keepd_daemon.text.front_matter import normal_key
from keepd_daemon.text.privacy import public_text
from keepd_daemon.text.private_tags import has_private_block
from keepd_daemon.text.yaml_reader import BadYaml, load_yaml
from keepd_protocol.plain_text import printable

MALFORMED_ANNOTATION = "malformed YAML annotation"
ANNOTATION_HEADING = re.compile(r"^ {0,3}###[ \t]*curator[- _]annotation[ \t]*$", re.M | re.I)

_BLOCK = re.compile(r"\s*+---[ \t]*\n(.*?)^[ \t]*---[ \t]*$", re.S | re.M)
_BULLET = re.compile(r"^ {0,3}[-*][ \t]+([\w -]{1,40}):[ \t]*(.*)", re.M)
_ABSENT = ("null", "Null", "NULL", "~")
_NOT_PRIVATE = ("", "false", "no", "off", "0")

_Fields = dict[str, Any]


class Link(Struct, frozen=True):
    rel: str
    target: str


class Annotation(Struct, frozen=True):
    decision: str = ""  # lower case; empty if undecided
    target_type: str = ""
    target_file: str = ""
    record_id: str = ""
    summary: str = ""
    supersedes: str = ""
    confidence: str = ""
    links: tuple[Link, ...] = ()
    reason: str = ""
    review_trigger: str = ""


class Claim(Struct, frozen=True):
    """Every value has passed the privacy filter."""

    text: str = ""
    declared_id: str = ""
    source_session: str = ""
    source_agent: str = ""
    source_excerpt: str = ""
    rationale: str = ""
    observed_at: str = ""
    confidence: str = ""
    tags: tuple[str, ...] = ()
    target_layer: str = ""
    target_domain: str = ""
    # What a claim made through keepd suggests to its curator.
    proposed_summary: str = ""
    proposed_supersedes: str = ""
    proposed_notebook: str = ""
    annotation: Annotation = Annotation()
    curated: bool = False  # someone has decided, or tried to
    private: bool = False  # marked so as a whole, or nothing else is left of its text
    read_error: str = ""  # why it could not be read in full


class _Malformed(Exception):
    pass


def read_claim(section: str) -> Claim:
    """`section` is what follows the heading, without a skip marker."""
    own, *annotations = ANNOTATION_HEADING.split(_public(section))
    try:
        fields, text = _own_fields(own)
        annotation, read_error = _annotation(fields, annotations)
        curated = bool(annotation.decision or read_error)
        # With the text gone, a record would be made of the summary, which tells the same.
        all_private = not text and has_private_block(section)
        if all_private or _scalar(fields, "private").lower() not in _NOT_PRIVATE:
            return Claim(annotation=Annotation(annotation.decision), curated=curated, private=True)
        return Claim(
            text=text,
            declared_id=_scalar(fields, "claim_id").lower(),
            source_session=_prose(fields.get("source_session")),
            source_agent=_prose(fields.get("source_agent")),
            source_excerpt=_prose(fields.get("source_excerpt")),
            rationale=_prose(fields.get("rationale")),
            observed_at=_scalar(fields, "observed_at"),
            confidence=_scalar(fields, "confidence").lower(),
            tags=_tags(fields.get("tags")),
            target_layer=_prose(fields.get("target_layer")),
            target_domain=_prose(fields.get("target_domain")),
            proposed_summary=_prose(fields.get("proposed_summary")),
            proposed_supersedes=_prose(fields.get("proposed_supersedes")),
            proposed_notebook=_prose(fields.get("proposed_notebook")),
            annotation=annotation,
            curated=curated,
            read_error=read_error,
        )
    except _Malformed:
        return Claim(curated=bool(annotations), read_error="malformed claim metadata")


def _own_fields(own: str) -> tuple[_Fields, str]:
    if block := _BLOCK.match(own):
        return _yaml_fields(block[1]), _clean(own[block.end() :])
    fields = {normal_key(key): _bullet_value(value.strip()) for key, value in _BULLET.findall(own)}
    if not fields:
        raise _Malformed
    return fields, _scalar(fields, "claim")


def _annotation(own: _Fields, blocks: list[str]) -> tuple[Annotation, str]:
    """A block wins over the bullets above it."""
    if len(blocks) > 1:
        return Annotation(), "more than one curator annotation"
    try:
        fields = own | {"decision": own.get("curator_decision"), "reason": own.get("curator_notes")}
        if blocks:
            if not (block := _BLOCK.match(blocks[0])):
                raise _Malformed
            fields |= _yaml_fields(block[1])
        target = _scalar(fields, "target_file").removeprefix("./")
        annotation = Annotation(
            decision=_scalar(fields, "decision").lower(),
            target_type=_scalar(fields, "target_type").lower(),
            target_file=f"core/{target}" if target.startswith("agents/") else target,
            record_id=_scalar(fields, "draft_record_id"),
            summary=_scalar(fields, "draft_summary"),
            supersedes=_scalar(fields, "supersedes"),
            confidence=_scalar(fields, "draft_confidence").lower(),
            links=_links(fields.get("links")),
            reason=_prose(fields.get("reason")),
            review_trigger=_prose(fields.get("review_trigger")),
        )
    except _Malformed:
        return Annotation(), MALFORMED_ANNOTATION
    return annotation, ""


def read_links(written: str) -> tuple[Link, ...] | None:
    """The YAML after `links:`. None if it is not a list of rel and target."""
    try:
        return _links(load_yaml(written))
    except BadYaml, _Malformed:
        return None


def _links(value: Any) -> tuple[Link, ...]:
    if not value or value in _ABSENT:
        return ()
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise _Malformed
    items = [{normal_key(key): part for key, part in item.items()} for item in value]
    links = tuple(Link(_scalar(item, "rel").lower(), _scalar(item, "target")) for item in items)
    if not all(link.rel and link.target for link in links):
        raise _Malformed
    return links


def _tags(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        value = [] if value in _ABSENT else value.strip("[]").split(",")
    if not isinstance(value, list | None) or not all(isinstance(tag, str) for tag in value or []):
        raise _Malformed
    return tuple(filter(None, map(_clean, value or [])))


def _yaml_fields(block: str) -> _Fields:
    try:
        loaded = load_yaml(block)
    except BadYaml:
        raise _Malformed from None
    if not isinstance(loaded, dict | None):
        raise _Malformed
    return {normal_key(key): value for key, value in (loaded or {}).items()}


def _bullet_value(written: str) -> Any:
    try:
        return json.loads(written) if written.startswith(('"', "[")) else written
    except ValueError, RecursionError:
        return written


def _scalar(fields: _Fields, key: str) -> str:
    value = fields.get(key) or ""
    if not isinstance(value, str):
        raise _Malformed
    return _prose(value)


def _prose(value: Any) -> str:
    return _clean(value) if isinstance(value, str) and value not in _ABSENT else ""


def _clean(value: str) -> str:
    # Filtered once more, since an escape in a quoted value can spell a tag.
    return _public(printable(value)).strip()


def _public(text: str) -> str:
    # The filter would take a leading `---` for a file's front matter.
    return public_text(f".{text}")[1:]
