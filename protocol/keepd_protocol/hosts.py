"""The agent hosts that keepd knows.

A host is one row here, the package `keepd_daemon.hosts.NAME` and the module `keepd.setup.hosts.NAME`.
The hook imports nothing, so it keeps a copy of the variables, which a test compares.
"""

from msgspec import Struct


class HostInfo(Struct, frozen=True):
    name: str  # as typed after `keepd setup` and `keepd hook`, and the name of its program
    title: str
    folder: str = ""  # of its settings, under HOME
    folder_variable: str = ""  # names another folder
    home_variable: str = ""  # names another HOME
    limit_variables: tuple[str, ...] = ()  # others that bear on where it compacts
    history_variables: tuple[str, ...] = ()  # others that bear on where its transcripts are
    session_variable: str = ""  # tells a program that it starts which conversation this is
    project_variable: str = ""  # tells it which project
    command_prefix: str = "/"  # what the user types before the name of a skill
    has_own_memory: bool = False  # which `keepd import NAME` reads
    appends_payload: bool = False  # to the hook's command, as a here-document


CLAUDE = HostInfo(
    "claude",
    "Claude Code",
    ".claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    limit_variables=(
        "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
        "CLAUDE_CODE_AUTO_COMPACT_WINDOW",
        "CLAUDE_CODE_DISABLE_1M_CONTEXT",
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
        "DISABLE_AUTO_COMPACT",
        "DISABLE_COMPACT",
    ),
    session_variable="CLAUDE_CODE_SESSION_ID",
    project_variable="CLAUDE_PROJECT_DIR",
    has_own_memory=True,
)
CODEX = HostInfo(
    "codex",
    "Codex",
    ".codex",
    folder_variable="CODEX_HOME",
    session_variable="CODEX_SESSION_ID",
    command_prefix="$",
)
GEMINI = HostInfo(
    "gemini",
    "Gemini CLI",
    ".gemini",
    home_variable="GEMINI_CLI_HOME",
    limit_variables=("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
    session_variable="GEMINI_SESSION_ID",
)
CURSOR = HostInfo("cursor", "Cursor", ".cursor", project_variable="CURSOR_PROJECT_DIR", appends_payload=True)
PI = HostInfo(
    "pi",
    "pi",
    ".pi/agent",
    folder_variable="PI_CODING_AGENT_DIR",
    history_variables=("PI_CODING_AGENT_SESSION_DIR",),
    session_variable="PI_SESSION_ID",
)
OPENCODE = HostInfo(
    "opencode",
    "OpenCode",
    ".config/opencode",
    folder_variable="OPENCODE_CONFIG_DIR",
    history_variables=("OPENCODE_DB", "XDG_DATA_HOME"),
    session_variable="OPENCODE_SESSION_ID",
)
COPILOT = HostInfo(
    "copilot",
    "Copilot CLI",
    ".copilot",
    folder_variable="COPILOT_HOME",
    limit_variables=("COPILOT_BACKGROUND_COMPACTION_THRESHOLD",),
    session_variable="COPILOT_AGENT_SESSION_ID",
    project_variable="COPILOT_PROJECT_DIR",
)

KNOWN_HOSTS = {host.name: host for host in (CLAUDE, CODEX, GEMINI, CURSOR, PI, OPENCODE, COPILOT)}
# Any other agent. It has an adapter, and nothing to set up.
GENERIC = HostInfo("generic", "the agent")
# Stands in where no conversation says which host is meant.
DEFAULT_HOST = CLAUDE

_ROWS = KNOWN_HOSTS.values()
LIMIT_VARIABLES = tuple(
    name
    for host in _ROWS
    for name in (host.folder_variable, host.home_variable, *host.limit_variables, *host.history_variables)
    if name
)
SESSION_VARIABLES = tuple(host.session_variable for host in _ROWS if host.session_variable)
PROJECT_VARIABLES = tuple(host.project_variable for host in _ROWS if host.project_variable)
HOSTS_WITH_MEMORY = tuple(host.name for host in _ROWS if host.has_own_memory)
# Hosts load these by themselves.
INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
