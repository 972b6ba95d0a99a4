"""A project as a whole: enabling it, its locations, settings and health."""

from typing import Literal

from msgspec import Struct

from keepd_protocol.context import ContextUsage
from keepd_protocol.daemon import DaemonInfo
from keepd_protocol.envelope import Request

SettingValue = bool | int | str | list[str] | None


class Problem(Struct, frozen=True):
    message: str
    remedy: str = ""


class Moved(Struct):
    old: str
    new: str
    entries: int = 0  # if it was split into a file for each


class Initialized(Struct):
    project: str
    memory: str
    created: list[str]
    layout: str = "plain"
    moved: list[Moved] = []
    notes: list[str] = []
    seen_by: str = ""  # a sentence


class Init(Request[Initialized], tag="init"):
    """Create the project's memory. Existing files are left as they are, and a private memory is shared."""

    layout: Literal["", "private", "team"] = ""
    dry_run: bool = False


class EverywhereState(Struct):
    on: bool
    excluded: str = ""  # the project that this request excluded


class Everywhere(Request[EverywhereState], tag="everywhere"):
    """Give every repository that has no memory a private one, end that rule, or exclude this project."""

    on: bool | None = None
    exclude: bool = False


class Repaired(Struct):
    faults: list[Problem]


class Repair(Request[Repaired], tag="repair"):
    """Mend what merges do to the memory: merge attributes, records with one number, the index of records."""

    dry_run: bool = False


class MovePrivateText(Request[Repaired], tag="move_private_text"):
    """Move private text and likely secrets from the files that git does not ignore to the data directory."""

    dry_run: bool = False


class Locations(Struct):
    project: str
    worktree: str
    memory: str
    config: str
    knowledge: str
    global_memory: str
    store: str
    repo_store: str
    data: str
    state: str
    socket: str
    log: str
    canon: str = ""  # empty if it is switched off
    durable_notes: str = ""  # empty if there is no vault


class Paths(Request[Locations], tag="paths"):
    """Where everything lives. Nothing is created."""


class ProjectStatus(Struct):
    project: str
    enabled: bool
    paused: bool
    memory: str
    last_sync: float | None
    counts: dict[str, int]
    conversations: list[ContextUsage]
    problems: list[Problem]
    daemon: DaemonInfo
    pending_review: int = 0
    unapplied_claims: int = 0  # accepted, and not in canon until the next apply
    layout: str = "plain"  # or private, or team
    advice: list[Problem] = []  # nothing is wrong yet
    learned_limits: list[str] = []  # a sentence for each limit that early compactions have lowered
    other_counts: dict[str, int] = {}  # by kind, what the stores hold besides the knowledge base


class Status(Request[ProjectStatus], tag="status"):
    """What is stored, who is working, and what needs attention."""


class Setting(Struct):
    key: str
    value: SettingValue
    source: str  # default, global or project
    description: str


class Configuration(Struct):
    settings: list[Setting]
    project_file: str
    global_file: str
    problems: list[Problem]


class GetConfig(Request[Configuration], tag="config.get"):
    """Each effective value and its source."""

    global_scope: bool = False


class ConfigChange(Struct):
    key: str
    old: SettingValue
    new: SettingValue
    path: str
    note: str = ""
    written: bool = True  # false if the file was as wanted already


class SetConfig(Request[ConfigChange], tag="config.set"):
    """Change one key, spelled as in the file. A null value removes it."""

    key: str
    value: str | None
    global_scope: bool = False
    dry_run: bool = False  # changes nothing; the reply's `note` says what the change would delete


class Trusted(Struct):
    settings: dict[str, str]
    links: dict[str, str] = {}  # each link that is now followed, and the store behind it


class Trust(Request[Trusted], tag="trust"):
    """Let the present values in the project's git-tracked configuration take effect."""


class PauseState(Struct):
    paused: bool
    everywhere: bool
    elsewhere: list[str] = []  # after a resume, the projects that a pause of their own still holds


class Pause(Request[PauseState], tag="pause"):
    """Stop guard, capture and recall, in every project unless `here` is set."""

    here: bool = False


class Resume(Request[PauseState], tag="resume"):
    """End the pause that applies to this project."""
