"""Made-up transcript rows in the hosts' shapes, and reading them back."""

import json
import uuid

from keepd_daemon.hosts.transcripts.stream import Stream

TIME = "2026-03-04T05:06:07.000Z"


def encoded(*rows):
    return b"".join(json.dumps(row, separators=(",", ":")).encode() + b"\n" for row in rows)


def written(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(*rows))
    return path


def items_in(reader, *rows):
    return [*(item for row in rows for item in reader.read(encoded(row))), *reader.flush()]


def contents_in(reader, *rows):
    return [item.content for item in items_in(reader, *rows)]


def streamed(source, path):
    return list(Stream(str(path), source.reader(source.identify(str(path)))))


def claude(kind, content=None, **fields):
    message = {} if content is None else {"message": {"content": content}}
    place = {"sessionId": "s1", "cwd": "/shop", "gitBranch": "main"}
    return {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": TIME, **place, **message, **fields}


def claude_call(name, given, output, failed=False, **fields):
    call = {"type": "tool_use", "id": "t1", "name": name, "input": given}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": output, "is_error": failed}
    return [claude("assistant", [call]), claude("user", [result], **fields)]


def queued(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "timestamp": TIME, "content": content}


def codex(kind, payload, timestamp=TIME, **fields):
    return {"timestamp": timestamp, **fields, "type": kind, "payload": payload}


def codex_id(second):
    digits = f"{(1_770_000_000 + second) * 1000:012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"


def codex_header(second, **fields):
    return codex(
        "session_meta", {"id": codex_id(second), "cwd": "/shop", "git": {"branch": "main"}, **fields}
    )


def codex_turn(second, request, *rows, timestamp=TIME):
    turn = codex_id(second)
    repeated = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": request}]}
    return [
        codex("event_msg", {"type": "task_started", "turn_id": turn}, timestamp),
        codex("turn_context", {"turn_id": turn, "cwd": "/shop"}, timestamp),
        codex("response_item", repeated, timestamp),
        codex("event_msg", {"type": "user_message", "message": request}, timestamp),
        *rows,
        codex("event_msg", {"type": "task_complete", "turn_id": turn}, timestamp),
    ]


def codex_call(call_id, name, given, output):
    call = {"type": "function_call", "name": name, "call_id": call_id, "arguments": json.dumps(given)}
    result = {"type": "function_call_output", "call_id": call_id, "output": output}
    return [codex("response_item", call), codex("response_item", result)]


def codex_item(kind, **fields):
    return codex("event_msg", {"type": "item_completed", "item": {"type": kind, **fields}})


GEMINI_HEADER = {"sessionId": "g1", "projectHash": "0" * 64}
GEMINI_TOUCH = {"$set": {"lastUpdated": TIME}}


def gemini(message_id, kind, content, **fields):
    return {"id": message_id, "timestamp": TIME, "type": kind, "content": content, **fields}


def gemini_call(name, given, status="success", **response):
    result = [{"functionResponse": {"response": response}}]
    return {"id": name, "name": name, "args": given, "status": status, "result": result}
