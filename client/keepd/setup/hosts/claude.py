"""Claude Code."""

import contextlib
import os
import re
import shlex
from pathlib import Path

from keepd.hook import keepd_command
from keepd.setup.files import read_file
from keepd.setup.json_file import Items, JsonFile, Member, load_object
from keepd.setup.own_file import OwnFile
from keepd.setup.parts import lookup
from keepd.setup.registration import (
    GUARDED_COMMANDS,
    Registration,
    SetupOptions,
    dropping,
    grouped_hooks,
    host_folder,
    is_our_hook,
    joined,
    mcp_server,
    mcp_tool_names,
    relayed_hook,
    switched_off,
)
from keepd.setup.skills import CONVERSATION_ID, skill_texts
from keepd.setup.versions import Version, dotted, installed_version
from keepd_protocol.address import home_directory
from keepd_protocol.hosts import CLAUDE
from keepd_protocol.project import Problem

# Before this, Claude Code skips the whole of a settings file that has an `mcp_tool` hook.
MINIMUM = (2, 1, 118)
_EVENTS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": "^(Edit|Write|MultiEdit|NotebookEdit|mcp__keepd__.*)$",
    "PostToolUseFailure": "",
    "Stop": "",
    "SubagentStart": "",
    "SubagentStop": "",
    "PreCompact": "",
    "SessionEnd": "",
}
_TOOL_EVENT = "PostToolUse"
# These come too often to start a process for each.
_FREQUENT_EVENTS = {"PreToolUse": "^Bash$", _TOOL_EVENT: ""}
_OUR_STATUSLINE = re.compile(r"(?:'[^']*'|[^\s;|&]+) -P -m keepd statusline 2>/dev/null")


def registration(options: SetupOptions) -> Registration:
    folder = host_folder(CLAUDE)
    settings = folder / "settings.json"
    state = (folder if os.environ.get(CLAUDE.folder_variable) else folder.parent) / ".claude.json"
    allowed = [f"mcp__keepd__{name}" for name in mcp_tool_names()]
    # Wildcards, so that a full path, `python -m` and options in between are all caught.
    asked = [f"Bash(*keepd{form}{command}*)" for command in GUARDED_COMMANDS for form in (" ", " --* ")]
    version = installed_version("claude", Path(home_directory(), ".local/bin"), folder / "local")
    outdated = version if version and version < MINIMUM else None
    present_kinds = _tool_hook_kinds(settings)
    by_command = outdated or "command" in ({options.tool_events} if options.tool_events else present_kinds)
    relayed = [relayed_hook(event, matcher) for event, matcher in _FREQUENT_EVENTS.items()]
    frequent = grouped_hooks("claude", _FREQUENT_EVENTS) if by_command else relayed
    entries: list[Items | Member] = [
        *joined([*grouped_hooks("claude", _EVENTS), *frequent]),
        Items(("permissions", "allow"), allowed, dropping(lambda rule: rule in allowed)),
        Items(("permissions", "ask"), asked, dropping(lambda rule: rule in asked)),
    ]
    notes = []
    present = _statusline(settings)
    if _OUR_STATUSLINE.fullmatch(present) or (options.statusline and not present):
        command = f"{shlex.join(keepd_command('statusline'))} 2>/dev/null"
        entries.append(Member(("statusLine",), {"type": "command", "command": command}))
    elif not present:
        notes.append("For context usage in the status line, run `keepd setup claude --statusline`.")
    elif options.statusline:
        notes.append("Your own status line stays. It can pipe its input to `keepd statusline`.")
    if version is None and not by_command:
        notes.append(f"Its version is unknown. Before {dotted(MINIMUM)}, use `--tool-events command`.")
    server = Member(("mcpServers", "keepd"), {"type": "stdio", **mcp_server()})
    return Registration(
        host=CLAUDE,
        parts=[
            JsonFile(settings, "hooks and permissions", entries),
            JsonFile(state, "MCP server", [server]),
            *_skills(folder / "skills"),
        ],
        project_settings=(".claude/settings.json", ".claude/settings.local.json"),
        obstacles=lambda: [
            *([_skipped(outdated, settings)] if outdated and "mcp_tool" in present_kinds else []),
            *switched_off(settings, ("disableAllHooks",), off=True),
        ],
        warnings=[_too_old(outdated)] if outdated else [],
        notes=notes,
    )


def _skills(folder: Path) -> list[OwnFile]:
    return [
        OwnFile(folder / name / "SKILL.md", "skill", text.replace(CONVERSATION_ID, "${CLAUDE_SESSION_ID}"))
        for name, text in skill_texts().items()
    ]


def _too_old(version: Version) -> Problem:
    return Problem(
        f"Claude Code {dotted(version)} is older than {dotted(MINIMUM)}, the oldest that keepd supports."
        " Setup has it report tool calls by command, which is slower.",
        "Run `claude update`, then `keepd setup claude --tool-events mcp`.",
    )


def _skipped(version: Version, settings: Path) -> Problem:
    return Problem(
        f"Claude Code {dotted(version)} skips all of {settings}, your own permission rules included,"
        " because of keepd's mcp_tool hook.",
        "Run `keepd setup claude`, or `claude update`.",
    )


def _tool_hook_kinds(settings: Path) -> set[str]:
    with contextlib.suppress(OSError, ValueError, RecursionError, TypeError):
        groups = lookup(load_object(read_file(settings).text), ("hooks", _TOOL_EVENT))
        handlers = [handler for group in groups for handler in lookup(group, ("hooks",)) or ()]
        return {handler.get("type") for handler in handlers if is_our_hook(handler)}
    return set()


def _statusline(settings: Path) -> str:
    with contextlib.suppress(OSError, ValueError, RecursionError):  # reported when the file is edited
        line = load_object(read_file(settings).text).get("statusLine")
        return str(lookup(line, ("command",)) or line or "")
    return ""
