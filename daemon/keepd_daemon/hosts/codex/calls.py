"""Joining the tool calls in a Codex transcript to their outcomes."""

import re
import shlex
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from keepd_daemon.hosts.codex.rows import Body, Completed, text_of
from keepd_daemon.hosts.decoding import NOTHING, decode_or
from keepd_daemon.hosts.events import Task, ToolCall
from keepd_daemon.hosts.transcripts.commands import (
    keep_latest,
    located,
    makes_commits,
    outcome,
    patched_files,
)
from keepd_daemon.hosts.transcripts.items import Content, Remark

_SHELLS = frozenset(("exec_command", "shell", "shell_command", "container.exec", "local_shell_call"))
_KNOWN = _SHELLS | {"apply_patch", "write_stdin", "update_plan", "request_user_input"}
# Searched for in the JSON itself, so that the output of a command that worked is never decoded.
_STATUS = re.compile(rb"\\n(?:Process exited with code|Exit code:|Process running with (session) ID) (-?\d+)")
_OLD_STATUS = re.compile(rb'\\"metadata\\": ?\{\\"exit_code\\": ?()(-?\d+)')
_OUTPUT_FOLLOWS = "\nOutput:\n"
_DECLINED = ("rejected by user", "aborted by user")


class _Step(Struct):
    step: str = ""
    status: str = ""


class _Question(Struct):
    id: str = ""
    question: str = ""


class _Arguments(Struct, gc=False):
    cmd: str | list[str] = ""
    command: str | list[str] = ""
    workdir: str | None = None
    input: str = ""
    session_id: int | None = None
    plan: list[_Step] = []
    questions: list[_Question] = []


class _Answer(Struct):
    answers: list[str] = []


class _Output(Struct):
    output: str | None = None
    answers: dict[str, _Answer] = {}


class _Open(NamedTuple):
    name: str
    id: str
    given: _Arguments
    cwd: str


_ARGUMENTS = msgspec.json.Decoder(_Arguments)
_OUTPUT = msgspec.json.Decoder(_Output)


class Calls:
    """Newer files tell of a command twice, as an output and as a completed item. The first one counts."""

    def __init__(self) -> None:
        self._open: dict[str, _Open] = {}
        self._running: dict[int, _Open] = {}  # by the number under which a long command is polled
        self._ended: dict[str, None] = {}

    def any_running(self) -> bool:
        """A command can outlive its turn."""
        return bool(self._running)

    def next_turn(self) -> None:
        """Some providers number their calls anew in each turn."""
        self._ended.clear()

    def begin(self, body: Body, cwd: str) -> None:
        name = body.name or body.type
        if name not in _KNOWN or not body.call_id:
            return
        if body.input is not NOTHING:
            given = _Arguments(input=text_of(body.input))
        else:
            encoded = body.action if body.arguments is NOTHING else text_of(body.arguments).encode()
            given = decode_or(_ARGUMENTS, encoded, _Arguments())
        folder = located(given.workdir, cwd) if given.workdir and given.workdir != cwd else cwd
        keep_latest(self._open, body.call_id, _Open(name, body.call_id, given, folder))

    def end(self, body: Body) -> tuple[str, list[Content]]:
        """The id of the call that this output ends, and what it did."""
        call = self._open.pop(body.call_id or "", None)
        polled = call is not None and call.name == "write_stdin"
        if call and polled:
            call = self._running.get(call.given.session_id or 0)
        if call is None or call.id in self._ended:
            return "", []
        if call.name == "update_plan":
            steps = enumerate(call.given.plan)
            tasks = tuple(Task(str(n), step.step, step.status != "completed") for n, step in steps)
            return call.id, [ToolCall(call.name, "other", call.id, tasks=tasks, replaces_tasks=True)]
        if call.name == "request_user_input":
            return call.id, _answers(call.given.questions, text_of(body.output))
        raw = bytes(body.output)
        status = _OLD_STATUS.search(raw[-200:]) if raw.startswith(b'"{') else _STATUS.search(b"\\n" + raw[1:])
        if polled and not status:
            return "", []  # the poll failed, which says nothing of the command
        if status and status[1]:
            keep_latest(self._running, int(status[2]), call)
            return "", []
        self._close(call.id)
        return call.id, _ended(call, int(status[2]) if status else None, body)

    def complete(self, item: Completed, cwd: str) -> list[Content]:
        if item.id in self._ended or item.status == "declined":
            return []
        if item.id:
            self._close(item.id)
        failed = item.status != "completed"
        if item.type == "FileChange":
            files = tuple(located(path, cwd) for path in item.changes)
            return _patched(item.id, files, (item.stderr or "") if failed else None)
        command = _command_line(item.command)
        output = text_of(item.aggregated_output) if failed or makes_commits(command) else ""
        folder = unquote(item.cwd[7:]) if item.cwd and item.cwd.startswith("file://") else item.cwd or cwd
        return _ran(item.id, command, folder, item.exit_code, failed, output) if command else []

    def _close(self, call_id: str) -> None:
        keep_latest(self._ended, call_id, None)
        if self._running:
            self._running = {number: call for number, call in self._running.items() if call.id != call_id}


def _ended(call: _Open, code: int | None, body: Body) -> list[Content]:
    command = _command_line(call.given.cmd or call.given.command)
    output = _printed(text_of(body.output)) if code != 0 or makes_commits(command) else ""
    if code is None and any(mark in output[:200] for mark in _DECLINED):
        return []  # it never ran, so it did not fail
    if call.name == "apply_patch" or command.startswith("apply_patch"):
        worked = code == 0 or output.startswith("Success")
        return _patched(
            call.id, patched_files(call.given.input or command, call.cwd), None if worked else output
        )
    return _ran(call.id, command, call.cwd, code, code != 0, output) if command else []


def _ran(call_id: str, command: str, cwd: str, code: int | None, failed: bool, output: str) -> list[Content]:
    error = (f"Exit code {code}\n{output}" if code else output) if failed else ""
    return outcome(ToolCall("Bash", "execute", call_id, command, command, (), failed, error), cwd, output)


def _patched(call_id: str, files: tuple[str, ...], error: str | None) -> list[Content]:
    # After its first line, the error quotes the file.
    cause = (error or "").partition("\n")[0]
    return outcome(ToolCall("apply_patch", "write", call_id, "", "", files, error is not None, cause), "")


def _answers(questions: list[_Question], output: str) -> list[Content]:
    given = decode_or(_OUTPUT, output.encode(), _Output()).answers
    answered = ((each.question, given[each.id].answers) for each in questions if each.id in given)
    return [Remark(", ".join(answers), "answer", question) for question, answers in answered if answers]


def _printed(output: str) -> str:
    """Without the lines, or the JSON, that Codex puts around it."""
    if output.startswith("{"):
        return decode_or(_OUTPUT, output.encode(), _Output()).output or ""
    return output.partition(_OUTPUT_FOLLOWS)[2] if _OUTPUT_FOLLOWS in output else output


def _command_line(command: str | list[str]) -> str:
    if isinstance(command, str):
        return command
    return command[-1] if len(command) >= 3 and command[-2] in ("-c", "-lc") else shlex.join(command)
