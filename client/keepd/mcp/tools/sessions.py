"""Sessions and todos. The arguments are the command line's, so agents and scripts learn one vocabulary."""

import os
from typing import Any, NoReturn

import msgspec
from msgspec import Struct

from keepd.cli.parser import Parser
from keepd.mcp.tool import Session, Tool
from keepd_protocol.errors import ErrorCode, KeepdError


class SessionArguments(Struct):
    args: list[str]


class _Help(Exception):
    pass


class _QuietParser(Parser):
    """Standard output carries the protocol, and the server must outlive a mistake."""

    def error(self, message: str) -> NoReturn:
        raise KeepdError(ErrorCode.INVALID, f"{message}.", self.format_usage().strip())

    def print_help(self, file: object = None) -> NoReturn:
        raise _Help(self.format_help())


def _as_words(session: Session, given: Any) -> Any:
    from keepd.cli.sessions import session_actions, todo_actions
    from keepd.mcp.loose.command_line import respelled, words_of

    words = words_of(given)
    if words and words[0].lower() in ("todo", "todos"):
        words = ["todo", *respelled(words[1:], todo_actions.ACTIONS)]
    else:
        words = respelled(words, session_actions.ACTIONS)
    if words and given != {"args": words}:
        session.changed.append(f"Took `args` as {[word[:30] for word in words[:12]]}.")
    return {"args": words}


def _session(session: Session, arguments: SessionArguments) -> str:
    from keepd.cli.sessions import session_actions, todo_actions  # the server starts sooner without
    from keepd.cli.sessions.action import add_actions, remarks

    is_todo = arguments.args[:1] == ["todo"]
    words = arguments.args[1:] if is_todo else arguments.args
    actions = todo_actions.ACTIONS if is_todo else session_actions.ACTIONS
    parser = _QuietParser(prog="todo" if is_todo else "session")
    add_actions(parser, actions, words)
    try:
        options = parser.parse_args(words)
    except _Help as help:
        return str(help)
    action = actions[options.action]
    project = os.path.join(session.connection.project, os.path.expanduser(getattr(options, "project", "")))
    reply = session.connection.call(action.request(options), project=project, tool_call=session.tool_call)
    if hasattr(options, "json"):
        return msgspec.json.encode(reply).decode()
    return "\n".join([*action.lines(reply, options), *remarks(reply)]) or "(no output)"


TOOLS = [
    Tool(
        "session",
        'Track a run. args: those of `keepd session` (kon_session.py), e.g. ["init","--command","task",'
        '"--task","..."], which returns the id. With --id: start-agent --agent; complete-agent, fail-agent'
        " or log-turn --agent --summary; wait-for-user --after plan|milestone|decision --summary;"
        " user-continued; artifact-path --name; set-task-agent; get-task-agent; delete. Also open, finish,"
        ' list, show, workflows. Todos: ["todo","add","--text","..."], list, done --id. See --help.',
        SessionArguments,
        _session,
        destructive=True,  # `delete` removes a session's files
        reshape=_as_words,
    )
]
