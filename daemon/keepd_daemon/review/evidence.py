"""Checking that an excerpt really occurs in the file or transcript that it cites, outside private text."""

import os
import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache

from keepd_daemon.disk.paths import StorePath, is_within
from keepd_daemon.disk.reading import Signature, read_text, signature
from keepd_daemon.history.evidence import archived_items
from keepd_daemon.hosts.events import AgentReply, UserRequest
from keepd_daemon.hosts.registry import HOSTS
from keepd_daemon.projects.home import Home
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.privacy import is_private_file, public_spans
from keepd_daemon.text.proposals import without_proposals
from keepd_protocol.errors import KeepdError
from keepd_protocol.history import USERS_KINDS

CONVERSATION = "conversation"
CORRECTION = "correction"
MAX_SOURCE_BYTES = 32 * 1024 * 1024
MIN_EXCERPT_CHARACTERS = 4

_PLACE_IN_FILE = re.compile(r"(?::\d+(?:[-:]\d+)?|#[\w-]+|,? \(?lines? \d+(?:[-–]\d+)?\)?)$")


class Finding(Enum):
    """The values are shown to the user."""

    IN_FILE = "the excerpt is in the cited file"
    USERS_WORDS = "the user wrote these words"
    AGENTS_WORDS = "an agent wrote these words, not the user"
    NOT_GIVEN = "no source and excerpt were given"
    TOO_SHORT = "the excerpt is too short to show anything"
    NO_SOURCE = "the source is not a file or transcript that keepd can read"
    ABSENT = "the excerpt does not occur in the cited source"
    PRIVATE = "the excerpt occurs only in private text"

    @property
    def holds(self) -> bool:
        return self in (Finding.IN_FILE, Finding.USERS_WORDS, Finding.AGENTS_WORDS)


def cited_file(source: str, folder: str, home: str) -> str:
    """The path that a source such as `docs/plan.md:12` names.

    Empty if it is in `folder` and a symlink leads out of it, since that may have come with a clone.
    """
    paths = [
        os.path.join(folder, home + name[1:] if name.startswith("~/") else name)
        for name in (source, _PLACE_IN_FILE.sub("", source))
    ]
    path = next(filter(os.path.isfile, paths), paths[-1])
    is_inside = os.path.isfile(path) and is_within(os.path.normpath(path), folder)
    return "" if is_inside and not is_within(os.path.realpath(path), os.path.realpath(folder)) else path


def find_excerpt(path: str, excerpt: str, agent_bytes: int = 0) -> Finding:
    """Line breaks and spacing may differ. In a transcript, an agent's words count up to `agent_bytes`."""
    wanted = one_line(excerpt)
    if len(wanted) < MIN_EXCERPT_CHARACTERS:
        return Finding.TOO_SHORT
    state = signature(path) if os.path.isfile(path) else None
    return _search(path, state, wanted, agent_bytes) if state else Finding.NO_SOURCE


def find_in_history(home: Home, conversation: str, excerpt: str, agent_until: float) -> Finding:
    """For a conversation whose transcript is gone, or that no hook has seen."""
    try:
        items = list(archived_items(home, conversation))
    except OSError, KeepdError:
        items = []
    quoting = [item for item in items if one_line(excerpt) in one_line(item.text)]
    if any(item.kind in USERS_KINDS for item in quoting):
        return Finding.USERS_WORDS
    if any(item.kind == "reply" and item.time <= agent_until for item in quoting):
        return Finding.AGENTS_WORDS
    return Finding.ABSENT if items else Finding.NO_SOURCE


@lru_cache(maxsize=256)
def _search(path: str, state: Signature, wanted: str, agent_bytes: int) -> Finding:
    try:
        texts = _spoken(path, wanted, agent_bytes or state.size) if _is_transcript(path) else _written(path)
        findings = {_find(wanted, text, finding) for finding, text in texts}
    except OSError, KeepdError:
        return Finding.NO_SOURCE
    return next((finding for finding in Finding if finding in findings - {Finding.ABSENT}), Finding.ABSENT)


def _find(wanted: str, text: str, finding: Finding) -> Finding:
    if wanted not in one_line(text):
        return Finding.ABSENT
    public = (text[start:end] for start, end in public_spans(text))
    seen = not is_private_file(text) and any(wanted in one_line(stretch) for stretch in public)
    return finding if seen else Finding.PRIVATE


def _written(path: str) -> Iterator[tuple[Finding, str]]:
    if file := read_text(StorePath.at(path), MAX_SOURCE_BYTES):
        yield Finding.IN_FILE, file.text


def _is_transcript(path: str) -> bool:
    if not path.endswith(".jsonl"):
        return False
    with open(path, "rb") as file:
        rows = file.readlines(1024 * 1024)
    return any(host.facts(rows) for host in HOSTS.values())


def _spoken(path: str, wanted: str, agent_bytes: int) -> Iterator[tuple[Finding, str]]:
    """What was said. Tool calls and proposal blocks are left out, or a proposal would prove itself."""
    # JSON leaves plain letters as they are, so most rows need no parsing.
    clue = max(re.findall(r"[A-Za-z0-9]+", wanted), key=len, default="").encode()
    offset = 0
    with open(path, "rb") as file:
        for row in file:
            offset += len(row)
            if clue not in row:
                continue
            for fact in (fact for host in HOSTS.values() for fact in host.facts([row])):
                if isinstance(fact, UserRequest):
                    yield Finding.USERS_WORDS, fact.text
                elif isinstance(fact, AgentReply) and offset <= agent_bytes:
                    yield Finding.AGENTS_WORDS, without_proposals(fact.text)
