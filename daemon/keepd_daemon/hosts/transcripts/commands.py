"""What history keeps of a finished tool call: the call, the files that it read and the commits it made."""

import os
import re

from msgspec.structs import replace

from keepd_daemon.hosts.events import ToolCall
from keepd_daemon.hosts.transcripts.errors import telling_end
from keepd_daemon.hosts.transcripts.items import Commit, Content, FileRead
from keepd_daemon.text.privacy import public_text

MAX_OPEN_CALLS = 200

_GIT = r"git(?: +-[cC] +\S+| +--\S+){0,9} +"
_COMMITS = re.compile(rf"{_GIT}(?:commit|cherry-pick|revert)(?![\w-])")
_QUIET_COMMIT = re.compile(rf"(?:^|[;&|(\n]) *{_GIT}commit(?=[^\n;&|]{{0,200}} (?:-a?q[am]*|--quiet)\b)")
_ANNOUNCED = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,40})\] (.*)", re.M)
_MESSAGE = re.compile(
    r"""[^\n]{0,300}?(?:<<-?\s?['"]?\w+['"]?[^\n]*\n| -\w*m ?(?:"(?!\$)([^"\n]+)|'([^'\n]+)))"""
)
_HEREDOC = re.compile(r"""(?<!<)<<-? ?['"\\]?([A-Za-z_]\w*)""")
_WRITES_FILE = re.compile(r"\b(?:tee|apply_patch)\b|\bcat\b[^|;&]{0,300}>")
_PATCHED_FILE = re.compile(r"\n\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)")
_SHOWN_FILE = re.compile(
    r"""(?:cat|nl|head|tail|sed -n \S+)(?: -\w+| \d+){0,4} ([\w./@+][\w./@+-]*+)(?<!\d)(?=$| \||;)"""
)


def keep_latest[K, V](calls: dict[K, V], key: K, call: V) -> None:
    """Calls that never get a result must not pile up."""
    calls[key] = call
    if len(calls) > MAX_OPEN_CALLS:
        del calls[next(iter(calls))]


def makes_commits(command: str) -> bool:
    """Only then, or after a failure, is a command's output worth decoding."""
    return "git" in command and bool(_COMMITS.search(command))


def outcome(call: ToolCall, cwd: str, output: str = "") -> list[Content]:
    call = trimmed(call)
    if call.action != "execute":
        return [call]
    contents: list[Content] = [call]
    if makes_commits(call.command):
        announced = [Commit(sha, subject.strip()) for sha, subject in _ANNOUNCED.findall(public_text(output))]
        contents += (
            announced if announced or call.failed else _quiet_commit(public_text(call.command), output)
        )
    elif not call.failed and "\n" not in call.command:
        for step in call.command.split(" && "):
            if step.startswith("cd "):
                break  # what follows starts from a folder that only the shell knows
            if shown := _SHOWN_FILE.match(step):
                contents.append(FileRead(located(shown[1], cwd)))
    return contents


def finished(call: ToolCall, cwd: str, output: str, reads_file: bool) -> list[Content]:
    """Of a tool that reads one file, only the file is worth keeping."""
    return (
        [FileRead(call.target)]
        if reads_file and call.target and not call.failed
        else outcome(call, cwd, output)
    )


def exit_error(status: int, output: str) -> str:
    """A failed command's error, worded alike for every host."""
    return f"Exit code {status}\n{output.strip()}"


def trimmed(call: ToolCall) -> ToolCall:
    """Without the file contents in its command, and with only the telling end of its error."""
    if "<<" in call.command:
        command = _without_written_files(public_text(call.command))
        call = replace(call, command=command, target=command)
    return replace(call, error=telling_end(call.error)) if call.error else call


def located(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path))


def patched_files(patch: str, cwd: str) -> tuple[str, ...]:
    return tuple(located(path, cwd) for path in _PATCHED_FILE.findall(f"\n{patch}"))


def _quiet_commit(command: str, output: str) -> list[Commit]:
    """Git announces none, but the command has the subject, and often goes on to print the log."""
    commit = _QUIET_COMMIT.search(command)
    message = commit and _MESSAGE.match(command, commit.end())
    if not message:
        return []
    subject = (message[1] or message[2] or command[message.end() :].partition("\n")[0]).strip()
    logged = (line.split()[0] for line in output.splitlines() if subject and line.endswith(f" {subject}"))
    return [Commit(next((sha for sha in logged if re.fullmatch("[0-9a-f]{7,40}", sha)), ""), subject)]


def _without_written_files(command: str) -> str:
    kept: list[str] = []
    end = ""
    for line in command.split("\n"):
        if end and line.strip() != end:
            continue
        kept.append(line)
        heredoc = _HEREDOC.search(line)
        end = heredoc[1] if heredoc and _WRITES_FILE.search(line) else ""
    return "\n".join(kept)
