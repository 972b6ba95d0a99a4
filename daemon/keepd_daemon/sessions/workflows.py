"""Workflows: the steps that a command starts with, and its status once they have run out."""

import re
from collections.abc import Iterator

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text, unreadable
from keepd_daemon.projects.project import Project
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.privacy import public_file, public_text
from keepd_daemon.text.yaml_reader import BadYaml, load_yaml
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.sessions import Closing, Workflow

FILE_NAMES = ("workflows.yaml", "workflows.yml")
MAX_FILE_BYTES = 256 * 1024

_KON_COMMAND = re.compile(r"/kon:[\w-]{1,100}")
_COMMAND = re.compile(r"/?\w[\w:.-]{0,99}")
_CLOSINGS: dict[str, Closing] = {"completed": "completed", "waiting": "waiting", "in_progress": "in_progress"}
_EXAMPLE = "Write, for example: `/release: {steps: [Build, User, Publish], closing: completed}`."

BUILT_IN = {
    workflow.command: workflow
    for workflow in (
        Workflow("task"),  # no slash, so that no typed command starts it
        Workflow("/kon:ask", ("Azusa",), "completed"),
        Workflow("/kon:hunt", ("Azusa",), "completed"),
        Workflow("/kon:research", ("Jun",), "completed"),
        Workflow("/kon:describe-issue", ("Jun",), "completed"),
        Workflow("/kon:review", ("Mio",), "completed"),
        Workflow("/kon:review-pr", ("Mio",), "completed"),
        Workflow("/kon:team", ("Azusa", "Mugi", "User", "Yui", "Sawako", "Mio", "Nodoka")),
        Workflow("/kon:debug", ("Azusa", "pre-plan-gate", "Mugi", "User", "Yui", "Mio", "Nodoka")),
        Workflow("/kon:design", ("Azusa", "pre-plan-gate", "Mugi", "User")),
        Workflow("/kon:understand-codebase", ("Azusa", "Jun")),
        Workflow("/kon:quick", ("Yui", "Mio", "Nodoka")),
        Workflow("/kon:gc", ("Sawako", "Mio", "Nodoka")),
        Workflow("/kon:begin", (), "in_progress"),
    )
}


def built_in(command: str) -> Workflow:
    return BUILT_IN.get(command) or Workflow(command)


def all_workflows(project: Project) -> dict[str, Workflow]:
    """A project's definition replaces the user's, and that replaces the built-in one."""
    files = (roots.memory / name for roots in reversed(project.scopes) for name in FILE_NAMES)
    return BUILT_IN | {workflow.command: workflow for path in files for workflow in _files.get(path)}


def find_workflow(project: Project, command: str) -> Workflow:
    command = command.strip()
    if workflow := all_workflows(project).get(command):
        return workflow
    if _KON_COMMAND.fullmatch(command):
        return Workflow(command)
    shown = public_text(command)[:120]
    raise KeepdError(ErrorCode.INVALID, f'command must be /kon:<name> (e.g. "/kon:team"), got: {shown!r}')


def _load(path: StorePath) -> list[Workflow]:
    file = read_text(path, MAX_FILE_BYTES)
    if file is None:
        return []
    try:
        return list(_parse(public_file(file.text), str(path)))
    except BadYaml as error:
        raise unreadable(path, str(error), _EXAMPLE) from None
    except ValueError as error:
        raise unreadable(path, f"cannot be used: {error}", _EXAMPLE) from None


def _parse(text: str, source: str) -> Iterator[Workflow]:
    definitions = load_yaml(text) or {}
    if not isinstance(definitions, dict):
        raise ValueError("it must map commands to workflows")
    for command, definition in definitions.items():
        if not isinstance(command, str) or not _COMMAND.fullmatch(command):
            raise ValueError(f"{str(command)[:40]!r} is not a command's name")
        yield _workflow(
            command, {"steps": definition} if isinstance(definition, list) else definition, source
        )


def _workflow(command: str, definition: object, source: str) -> Workflow:
    if not isinstance(definition, dict):
        raise ValueError(f"{command} needs `steps` or `closing`")
    keys = {str(key).strip().lower(): value for key, value in definition.items()}
    inherited = built_in(command)
    steps = keys.pop("steps", inherited.steps) or ()
    closing = _CLOSINGS.get(re.sub("[- ]", "_", str(keys.pop("closing", inherited.closing)).strip().lower()))
    if keys:
        raise ValueError(f"{command} has the unknown key {next(iter(keys))[:40]!r}")
    if not isinstance(steps, list | tuple) or not all(
        isinstance(step, str) and step.strip() for step in steps
    ):
        raise ValueError(f"the steps of {command} must be a list of names")
    if closing is None:
        raise ValueError(f"the closing of {command} must be completed, waiting or in_progress")
    return Workflow(command, tuple(map(one_line, steps)), closing, source)


_files = FileCache(_load)
