"""Every configuration key: its type, default, range and meaning."""

import os
import re
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta, Struct

from keepd_daemon.text.urls import HIDDEN, shown_url
from keepd_protocol.project import SettingValue

# No host has a window this small, so a cloned configuration that claims one only lowers the block.
SMALLEST_REAL_WINDOW = 100_000
REMOTE_URL_KEYS = ("supabase_url", "postgres_url")
# These decide where a project's memory is sent, and how much of it.
REMOTE_KEYS = (*REMOTE_URL_KEYS, "supabase_service_key", "org_id", "project_id", "push_snapshot_details")

_NO_HISTORY: dict[str, SettingValue] = {"history": False}
_NO_TOOL_LOG: dict[str, SettingValue] = {"observation_hook": False}
# For each privacy setting, the values that apply while it cannot be read. Its default could leak.
SAFER_VALUES: dict[str, dict[str, SettingValue]] = {
    "history": _NO_HISTORY,
    "history_exclude": _NO_HISTORY,
    "observation_hook": _NO_TOOL_LOG,
    "observation_detail": _NO_TOOL_LOG,
    "secret_patterns": _NO_HISTORY | _NO_TOOL_LOG | {"push_snapshot_details": False},
    "project_search_paths": {"project_search_paths": "disabled"},
    **{
        name: {name: False}
        for name in (*REMOTE_URL_KEYS, "push_snapshot_details", "knowledge_workspace", "canon_workspace")
    },
}


def _key(description: str, accepts: str = "", outside: bool = False, **limits: Any) -> Meta:
    """`outside` marks a key that reaches beyond the project, and so waits for `keepd trust` if cloned."""
    return Meta(description=description, extra={"accepts": accepts, "outside": outside}, **limits)


def _percent(description: str) -> Meta:
    return _key(description, "a whole number from 0 to 100", ge=0, le=100)


def _count(description: str, least: int = 0) -> Meta:
    return _key(description, f"a whole number, {least} or more", ge=least, le=10**12)


class Settings(Struct, frozen=True, kw_only=True):
    token_budget: Annotated[
        Literal["economy", "light", "standard", "detailed"],
        _key("Size of the briefing: 2,000, 3,000, 4,000 or 6,000 tokens"),
    ] = "standard"
    output_style: Annotated[
        Literal["quiet", "normal", "explanatory"], _key("How much keepd and the agent say about memory")
    ] = "normal"
    auto_load: Annotated[bool, _key("Brief each conversation at its start")] = True
    suggest_memories: Annotated[bool, _key("Let the agent volunteer things to remember")] = True
    suggest_sync: Annotated[bool, _key("Invite a sync at a commit that follows much unsynced work")] = True
    auto_reflect: Annotated[bool, _key("Reflect after a sync that handled corrections")] = True
    auto_sync_threshold: Annotated[int, _percent("Percent of the limit at which the work is saved")] = 85
    hard_block_threshold: Annotated[int, _percent("Percent at which prompts wait for a sync")] = 95
    context_brackets: Annotated[bool, _key("Add a WARN or CRITICAL note to prompts")] = True
    bracket_warn: Annotated[int, _percent("Percent at which the WARN note starts")] = 85
    bracket_critical: Annotated[int, _percent("Percent at which the CRITICAL note starts")] = 95
    context_window_tokens: (
        Annotated[int, _count("The limit in tokens, in place of the detected one", least=1)] | None
    ) = None
    observation_hook: Annotated[bool, _key("Log tool calls")] = True
    observation_detail: Annotated[
        Literal["full", "stubs_only", "off"], _key("How much of each tool call is logged")
    ] = "full"
    observation_retention_days: Annotated[
        int, _count("Days for which those logs are kept; 0 is for ever")
    ] = 0
    secret_patterns: Annotated[
        list[str],
        _key(
            "Regular expressions for secrets of your own, to mask and refuse",
            r"a list of up to 100 in single quotes, like ['acme_\w{20}']",
            max_length=100,
        ),
    ] = []
    correction_sensitivity: Annotated[
        Literal["low", "medium"], _key("How readily a prompt counts as a correction")
    ] = "low"
    staleness_commits: Annotated[int, _count("Commits after which a working file is stale; 0 is never")] = 5
    auto_clear: Annotated[bool, _key("Prepare a handoff and suggest /clear at `auto_clear_pct`")] = False
    auto_clear_pct: Annotated[int, _percent("Percent at which that handoff is written")] = 90
    handoff_ttl: Annotated[int, _count("Seconds for which a pending handoff is offered")] = 3600
    prompt_recall: Annotated[bool, _key("Add the entries that clearly bear on a prompt")] = True
    edit_recall: Annotated[bool, _key("Show the gotchas that name a file being edited, or a command")] = True
    history: Annotated[bool, _key("Keep conversations, so that they can be searched", outside=True)] = True
    history_exclude: Annotated[
        list[str], _key("Folders whose conversations history leaves out", 'a list like ["~/clients"]')
    ] = []
    history_retention_days: Annotated[
        int,
        _key(
            "Days for which a conversation is kept after its last turn; 0 is for ever",
            "a whole number, 0 or more",
            outside=True,
            ge=0,
            le=10**12,
        ),
    ] = 0
    memory_folders: Annotated[
        list[str],
        _key(
            "Folders of notes that are searched and briefed where they are, and never written",
            'a list of up to 100 like ["docs/adr"]',
            max_length=100,
        ),
    ] = []
    semantic_model: Annotated[
        str | bool,
        _key("The model for search by meaning", "a Hugging Face name, a folder, or false", outside=True),
    ] = "Xenova/all-MiniLM-L6-v2"
    project_search_paths: Annotated[
        list[str] | Literal["disabled"] | None,
        _key(
            "Folders that cross-project search looks in", 'a list like ["~/src"], or disabled', outside=True
        ),
    ] = None
    knowledge_workspace: Annotated[
        str | bool | None, _key("The vault for durable notes", "an absolute path, or false", outside=True)
    ] = None
    canon_workspace: Annotated[
        str | bool | None,
        _key("The canon workspace, in place of the default", "an absolute path, or false", outside=True),
    ] = None
    canon_auto_apply: Annotated[
        bool, _key("Apply and commit a canon batch once all its claims are decided", outside=True)
    ] = False
    supabase_url: Annotated[
        str | bool | None, _key("The Supabase project to push to", "a URL, or false", outside=True)
    ] = None
    supabase_service_key: Annotated[str | None, _key("Its secret key", "a key", outside=True)] = None
    postgres_url: Annotated[
        str | bool | None, _key("The PostgreSQL database to push to", "a URL, or false", outside=True)
    ] = None
    org_id: Annotated[str | None, _key("The tenant's name in the remote", "a name", outside=True)] = None
    project_id: Annotated[str | None, _key("The project's name in the remote", "a name", outside=True)] = None
    push_snapshot_details: Annotated[
        bool, _key("Push whole snapshots, not only their first two lines", outside=True)
    ] = False
    push_quiet_seconds: Annotated[
        int, _count("Seconds of silence after which a conversation is pushed as if ended", least=1)
    ] = 600


class Key(NamedTuple):
    name: str
    type: Any
    default: SettingValue
    description: str
    accepts: str
    outside: bool

    def parse(self, written: str | list[str]) -> SettingValue:
        """Raises ValueError if no reading of the text is one of the key's values."""
        if self.name == "secret_patterns" and isinstance(written, str):
            written = [written]
        if self.name == "memory_folders" and isinstance(written, str):
            written = [name.strip() for name in written.split(",") if name.strip()]
        for candidate in _readings(written):
            try:
                value: SettingValue = msgspec.convert(candidate, self.type)
            except msgspec.ValidationError:
                continue
            if not self.name.endswith("_workspace") or value is False or os.path.isabs(str(value)):
                return value
        raise ValueError(f"{self.name} must be {self.accepts}")

    def shown(self, value: SettingValue) -> SettingValue:
        """The value as it may be printed."""
        if not isinstance(value, str):
            return value
        if self.name in REMOTE_URL_KEYS:
            return shown_url(value)
        return HIDDEN if self.name.endswith("_key") else value

    def needs_trust(self, value: SettingValue, inherited: Settings) -> bool:
        if self.name == "hard_block_threshold":
            return isinstance(value, int) and value < inherited.hard_block_threshold
        if self.name == "memory_folders":
            return isinstance(value, list) and any(map(leaves_project, value))
        if self.name == "context_window_tokens":
            return isinstance(value, int) and value < SMALLEST_REAL_WINDOW
        return self.outside and value not in (False, "disabled", [])


def leaves_project(folder: str) -> bool:
    return folder.startswith(("/", "~")) or ".." in folder.split("/")


_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"\+?(\d{1,13}|\d{1,3}(?:[,_ '\xa0\u202f]\d{3}){1,3})(?:\.0{1,2})?\s?%?")


def _readings(written: str | list[str]) -> list[SettingValue]:
    if isinstance(written, list):
        return [written]
    word = written.strip().lower()
    readings: list[SettingValue] = []
    if word in _BOOLEANS:
        readings.append(_BOOLEANS[word])
    if number := _INTEGER.fullmatch(word):
        readings.append(int(re.sub(r"\D", "", number[1])))
    readings += [written, re.sub(r"[- ]", "_", word)]
    if written.startswith(("/", "~")):
        readings.append([written])
    return readings


def _describe(name: str, annotation: Any, default: SettingValue) -> Key:
    annotated = annotation if get_origin(annotation) is Annotated else get_args(annotation)[0]
    kind, meta = get_args(annotated)
    choices = ("true", "false") if kind is bool else get_args(kind)
    accepts = meta.extra["accepts"] or f"{', '.join(choices[:-1])} or {choices[-1]}"
    return Key(name, annotation, default, meta.description, accepts, meta.extra["outside"])


_hints = get_type_hints(Settings, include_extras=True)
KEYS = {
    name: _describe(name, _hints[name], default)
    for name, default in msgspec.structs.asdict(Settings()).items()
}
