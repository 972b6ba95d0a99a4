"""The vocabulary of schema 1.0: types, ids, times, and which file takes which record."""

import json
import re
from collections.abc import Iterable

from keepd_daemon.text.dates import BadDate, iso_date, parse_time, timestamp
from keepd_protocol.errors import ErrorCode, KeepdError

SCHEMA_VERSION = "1.0"
LAST_NUMBER = 999
PREFIXES = {
    "event": "evt",
    "fact": "fct",
    "state": "st",
    "identity": "id",
    "competence": "cmp",
    "procedure": "prc",
}
LAYERS = {"event": "L2", "fact": "L3", "identity": "L4", "state": "L5", "competence": "agent"}
STATUSES = ("active", "retracted", "deprecated", "corrected")
RELATIONS = ("derived_from", "supersedes", "supports", "caused", "updated")

STATE_FILE = "core/user/state/current.md"
IDENTITY_FILE = "core/user/identity/current.md"
CHANGELOG_FILE = "core/user/identity/changelog.md"

NAME = re.compile(r"[a-z0-9][a-z0-9_-]*")
CLAIM_ID = re.compile(r"claim-[0-9]{8}-[0-9]{3}")
RECORD_ID = re.compile(
    rf"(?P<prefix>{'|'.join(PREFIXES.values())})-(?P<date>[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})-[0-9]{{3}}"
)
_TARGETS = {
    "event": re.compile(r"core/user/timeline/([0-9]{4})/([0-9]{2})/([0-9]{2})\.md"),
    "fact": re.compile(rf"core/user/knowledge/({NAME.pattern})\.md"),
    "state": re.compile(re.escape(STATE_FILE)),
    "identity": re.compile(re.escape(IDENTITY_FILE)),
    "competence": re.compile(rf"core/agents/({NAME.pattern})/(COURSE|PLAYBOOK|PITFALLS|DECISIONS)\.md"),
}
_TYPES = {prefix: name for name, prefix in PREFIXES.items()}
_STANDARD_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d+)?Z)?")


def type_of(record_id: str) -> str:
    return _TYPES.get(record_id.partition("-")[0], "")


def next_id(prefix: str, taken: Iterable[str], remedy: str) -> str:
    """Past the highest, since an id is never given out twice."""
    numbers = (found.removeprefix(prefix) for found in taken if found.startswith(prefix))
    highest = max((int(number) for number in numbers if len(number) == 3 and number.isdecimal()), default=0)
    if highest >= LAST_NUMBER:
        raise KeepdError(ErrorCode.TOO_LARGE, f"The ids {prefix}NNN end at {LAST_NUMBER}.", remedy)
    return f"{prefix}{highest + 1:03}"


def target_parts(record_type: str, target: str) -> tuple[str, ...] | None:
    """The day, the domain, or the role and notebook. None if the type cannot be written there."""
    match = _TARGETS[record_type].fullmatch(target)
    if match is None or (record_type == "event" and parse_time("-".join(match.groups())) is None):
        return None
    return match.groups()


def file_header(record_type: str, target: str, now: str) -> str:
    version = f"schema_version: {quote(SCHEMA_VERSION)}"
    keys = [f"layer: {LAYERS[record_type]}", version]
    parts = target_parts(record_type, target) or ()
    if target == CHANGELOG_FILE:
        title = "Identity Changelog"
    elif record_type == "event":
        title = f"Timeline — {'-'.join(parts)}"
    elif record_type == "fact":
        keys.insert(1, f"domain: {parts[0]}")
        title = " ".join(word.capitalize() for word in re.findall(r"[a-z0-9]+", parts[0]))
    elif record_type == "competence":
        keys = [f"role: {parts[0]}", f"type: {parts[1].lower()}", version]
        title = f"{parts[0]} — {parts[1].capitalize()}"
    else:
        keys.append(f"as_of: {quote(now)}")
        title = f"{record_type.capitalize()}: Current"
    return "\n".join(["---", *keys, f"updated_at: {quote(now)}", "---", f"# {title}\n"])


def quote(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def standard_time(written: str) -> str:
    """As the schema spells it; empty if it is no time, or could be read two ways."""
    if moment := parse_time(written):
        return written if _STANDARD_TIME.fullmatch(written) else timestamp(moment)
    try:
        return iso_date(written)
    except BadDate:
        return ""
