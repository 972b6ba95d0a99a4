"""Transcript rows for the sample conversations, in the shape that each host writes."""

import uuid
from typing import Any, NamedTuple

from keepd.demo.stage import MODEL

Row = dict[str, Any]


class Reply(NamedTuple):
    text: str


class Run(NamedTuple):
    command: str
    output: str = ""
    failed: bool = False


class Write(NamedTuple):
    file: str


class Compacted(NamedTuple):
    pass


# A number is a reply that has used that many thousand tokens, and a text is a prompt.
Step = int | str | Reply | Run | Write | Compacted


def rows(host: str, step: Step, conversation: str, cwd: str, branch: str) -> list[Row]:
    """Tool calls and compactions are Claude Code's only."""
    name = str(uuid.uuid4())
    if host == "codex":
        header = {"id": conversation, "cwd": cwd, "git": {"branch": branch}}
        return [{"type": "session_meta", "payload": header}] * isinstance(step, str) + [_codex(step)]
    if host == "gemini":
        return [{"id": name, **_gemini(step)}]
    place = {"sessionId": conversation, "cwd": cwd, "gitBranch": branch}
    return [{"uuid": f"{name}-{at}", **place, **row} for at, row in enumerate(_claude(step, name, cwd))]


def _codex(step: Step) -> Row:
    body: Row = {"type": "user_message", "message": step}
    if isinstance(step, Reply):
        body = {"type": "agent_message", "message": step.text}
    elif isinstance(step, int):
        used = {"input_tokens": step * 1000, "total_tokens": step * 1000}
        body = {"type": "token_count", "info": {"last_token_usage": used}}
    return {"type": "event_msg", "payload": body}


def _gemini(step: Step) -> Row:
    if isinstance(step, int):
        return {"type": "gemini", "tokens": {"input": step * 1000}}
    return (
        {"type": "gemini", "content": step.text}
        if isinstance(step, Reply)
        else {"type": "user", "content": step}
    )


def _claude(step: Step, name: str, cwd: str) -> list[Row]:
    def said(role: str, content: object) -> Row:
        return {"type": role, "message": {"content": content}}

    def called(tool: str, given: Row, output: str, failed: bool) -> list[Row]:
        call = {"type": "tool_use", "id": name, "name": tool, "input": given}
        result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
        return [said("assistant", [call]), said("user", [result])]

    match step:
        case int():
            return [
                {"type": "assistant", "message": {"model": MODEL, "usage": {"input_tokens": step * 1000}}}
            ]
        case str():
            return [said("user", step)]
        case Reply(text):
            return [said("assistant", [{"type": "text", "text": text}])]
        case Run(command, output, failed):
            return called("Bash", {"command": command}, output, failed)
        case Write(file):
            return called("Write", {"file_path": f"{cwd}/{file}"}, "ok", False)
    return [{"type": "system", "subtype": "compact_boundary", "compactMetadata": {"trigger": "auto"}}]
