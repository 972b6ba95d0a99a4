"""What `keepd session` can do."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any, get_args

import msgspec

from keepd.cli.parser import count
from keepd.cli.sessions import drawing
from keepd.cli.sessions.action import Action, Flag, Options, flag
from keepd_protocol import sessions as messages
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.sessions import DEFAULT_SCOPE, DEFAULT_USAGE_SOURCE, TASK_AGENTS, SessionRef


def _json_list(text: str) -> list[Any] | None:
    """Anything else is ignored."""
    try:
        return msgspec.json.decode(text, type=list[Any])
    except ValueError, RecursionError:
        return None


def _model_flags(prefix: str) -> list[Flag]:
    return [
        flag(f"--{prefix}model", "the orchestrator's model", dest="model", default=""),
        flag(f"--{prefix}model-id", "its id", dest="model_id", default=""),
        flag(f"--{prefix}model-params", "its settings", dest="params", metavar="JSON", type=_json_list),
    ]


_ID = flag("--id", "the session", required=True)
_BARE_ID = flag("id", "the same as --id", nargs="?", default=argparse.SUPPRESS)
_AGENT = flag("--agent", "the agent's name", required=True)
_TASK_AGENT = flag(
    "--agent", "one of kon's resumable agents", metavar="AGENT", required=True, choices=TASK_AGENTS
)
_SUMMARY = flag("--summary", "one sentence on what happened", required=True)
_OPTIONAL_SUMMARY = flag("--summary", "one sentence for the log", default="")
_SCOPE = flag("--scope", f"the group of task agents (default: {DEFAULT_SCOPE})", default=DEFAULT_SCOPE)
_USAGE = [
    flag("--input-tokens", "tokens that the agent read", metavar="N", type=int),
    flag("--output-tokens", "tokens that it wrote", metavar="N", type=int),
    flag("--usage-source", "how they were counted", metavar="S", default=DEFAULT_USAGE_SOURCE),
]
_REFRESH = [
    _ID,
    _SCOPE,
    flag("--budget", "a task agent's window, in tokens", metavar="N", type=int),
    flag("--threshold", "the share of it at which to refresh (default: 0.8)", metavar="F", type=float),
]


def _ref(options: Options) -> SessionRef:
    if options.id is None:
        raise KeepdError(ErrorCode.BAD_REQUEST, "--id is required")
    return SessionRef(options.id, anywhere=not hasattr(options, "project"))


def _optional_ref(options: Options) -> SessionRef | None:
    return None if options.id is None else _ref(options)


def _usage(options: Options) -> messages.Usage | None:
    if options.input_tokens is None and options.output_tokens is None:
        return None
    return messages.Usage(options.input_tokens or 0, options.output_tokens or 0, options.usage_source)


def _model(options: Options) -> messages.SetModel:
    return messages.SetModel(options.model, options.model_id, options.params)


def _change(event: Callable[[Options], messages.SessionEvent]) -> Callable[[Options], messages.ChangeSession]:
    return lambda options: messages.ChangeSession(_optional_ref(options), event(options))


def _refresh(clear: bool) -> Callable[[Options], messages.RefreshTaskAgents]:
    return lambda o: messages.RefreshTaskAgents(_ref(o), o.scope, o.budget, o.threshold, clear)


def _id(outcome: messages.Outcome, options: Options) -> Iterable[str]:
    return [outcome.id]


def _text(text: str | None, options: Options) -> Iterable[str]:
    return [text] if text else []


ACTIONS = {
    "init": Action(
        "start a session, superseding the open one, and print its id",
        [
            flag("--command", "task, or another that `workflows` lists", dest="workflow", required=True),
            flag("--task", "what is to be done", required=True),
            flag("--pending", "its steps, in place of the workflow's", metavar="NAME", nargs="*"),
            *_model_flags("orchestrator-"),
        ],
        lambda o: messages.StartSession(o.workflow, o.task, o.pending, _model(o)),
        _id,
    ),
    "start-agent": Action(
        "record that an agent has begun", [_ID, _AGENT], _change(lambda o: messages.StartAgent(o.agent))
    ),
    "complete-agent": Action(
        "record that an agent is done",
        [_ID, _AGENT, _SUMMARY, *_USAGE],
        _change(lambda o: messages.CompleteAgent(o.agent, o.summary, _usage(o))),
    ),
    "fail-agent": Action(
        "record that an agent has failed, which blocks the session",
        [_ID, _AGENT, _SUMMARY, *_USAGE],
        _change(lambda o: messages.FailAgent(o.agent, o.summary, _usage(o))),
    ),
    "log-turn": Action(
        "add a row to the log",
        [_ID, _AGENT, _SUMMARY],
        _change(lambda o: messages.LogTurn(o.agent, o.summary)),
    ),
    "patch-usage": Action(
        "replace the usage on an agent's last row",
        [_ID, _AGENT, _OPTIONAL_SUMMARY, *_USAGE],
        _change(lambda o: messages.PatchUsage(o.agent, _usage(o), o.summary)),
    ),
    "wait-for-user": Action(
        "stop at a gate until the user answers",
        [
            _ID,
            _SUMMARY,
            flag("--after", "what the user is to decide on", required=True, choices=get_args(messages.Gate)),
            flag("--milestone", "its number, with --after milestone", metavar="N", type=int),
        ],
        _change(lambda o: messages.WaitForUser(o.summary, o.after, o.milestone)),
    ),
    "user-continued": Action(
        "pass the gate", [_ID, _OPTIONAL_SUMMARY], _change(lambda o: messages.UserContinued(o.summary))
    ),
    "set-status": Action(
        "set the status, whatever it was",
        [_ID, flag("--status", "the new status", required=True, choices=get_args(messages.Status))],
        _change(lambda o: messages.SetStatus(o.status)),
    ),
    "finish": Action(
        "close a session, and print its id",
        [
            flag("--id", "the session (default: the open one)", type=lambda text: text or None),
            _OPTIONAL_SUMMARY,
        ],
        _change(lambda o: messages.Finish(o.summary)),
        _id,
    ),
    "open": Action("print the open session's id", [], lambda o: messages.FindOpenSession(), _text),
    "active": Action(
        "print the open interactive session's id", [], lambda o: messages.FindOpenSession(True), _text
    ),
    "list": Action(
        "list sessions, the latest change first",
        [
            flag("--status", "which to list", choices=get_args(messages.Selection), default="all"),
            flag("--everywhere", "of every repository", action="store_true"),
            flag("--limit", "at most this many (default: 50)", metavar="N", type=count, default=50),
            flag("--offset", "after skipping this many", metavar="N", type=count, default=0),
        ],
        lambda o: messages.ListSessions(o.status, o.everywhere, o.offset, o.limit),
        drawing.listing,
    ),
    "show": Action(
        "show a session's timeline",
        [
            flag("--id", "the session (default: the open one, else the latest)"),
            _BARE_ID,
            flag("--artifacts", "with the text of its artifacts", action="store_true"),
        ],
        lambda o: messages.ShowSession(_optional_ref(o), o.artifacts),
        drawing.timeline,
    ),
    "delete": Action(
        "delete a session and its artifacts, and print what was removed",
        [flag("--id", "the session"), _BARE_ID],
        lambda o: messages.DeleteSession(_ref(o)),
        lambda reply, o: reply.deleted,
    ),
    "session-dir": Action("print a session's folder", [_ID], lambda o: messages.SessionPath(_ref(o)), _text),
    "artifact-path": Action(
        "print where an artifact goes",
        [_ID, flag("--name", "such as plan.md", required=True)],
        lambda o: messages.SessionPath(_ref(o), o.name),
        _text,
    ),
    "set-task-agent": Action(
        "remember the id with which an agent can be resumed",
        [_ID, _TASK_AGENT, flag("--task-id", "the host's id for it", required=True), _SCOPE],
        _change(lambda o: messages.SetTaskAgent(o.agent, o.task_id, o.scope)),
        lambda reply, o: [o.task_id.strip()],
    ),
    "get-task-agent": Action(
        "print that id",
        [_ID, _TASK_AGENT, _SCOPE],
        lambda o: messages.GetTaskAgent(_ref(o), o.agent, o.scope),
        _text,
    ),
    "clear-task-agents": Action(
        "forget those ids", [_ID, _SCOPE], _change(lambda o: messages.ClearTaskAgents(o.scope))
    ),
    "should-refresh-task-agents": Action(
        "print refresh if a task agent's context is nearly full, else keep",
        _REFRESH,
        _refresh(clear=False),
        lambda due, o: ["refresh" if due else "keep"],
    ),
    "maybe-clear-task-agents": Action(
        "forget the ids if so, and print cleared or kept",
        _REFRESH,
        _refresh(clear=True),
        lambda due, o: ["cleared" if due else "kept"],
    ),
    "patch-orchestrator-model": Action(
        "record the orchestrator's model", [_ID, *_model_flags("")], _change(_model)
    ),
    "get-orchestrator-model": Action(
        "print the orchestrator's model", [_ID], lambda o: messages.GetOrchestratorModel(_ref(o)), _text
    ),
    "workflows": Action(
        "list the workflows that init accepts", [], lambda o: messages.ListWorkflows(), drawing.workflows
    ),
    "paths": Action(
        "print the session and memory folders, or one of them",
        [flag("name", "which one", nargs="?", choices=("sessions", "project-memory", "public-memory"))],
        lambda o: messages.GetStoreFolders(),
        drawing.folders,
    ),
}
