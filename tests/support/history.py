"""Made-up conversations where Claude Code keeps its own, and looking for text in all that keepd wrote."""

import time
import uuid
from datetime import UTC, datetime

from keepd_daemon.history.index import HistoryIndex
from tests.support.transcript_rows import claude, claude_call, encoded

DAY = 86_400


def at(days_ago=0):
    return datetime.fromtimestamp(time.time() - days_ago * DAY, UTC).isoformat()


def said(request, reply="Done.", *calls, days_ago=0, **fields):
    rows = [claude("user", request), *(row for call in calls for row in call)]
    rows.append(claude("assistant", [{"type": "text", "text": reply}]))
    return [row | {"timestamp": at(days_ago)} | fields for row in rows]


def ran(command, output="", failed=False):
    return claude_call("Bash", {"command": command}, output, failed)


def edited(path):
    return claude_call("Write", {"file_path": str(path), "content": "file contents"}, "ok")


def past_conversation(sandbox, name, *turns, cwd=None):
    """Appends to the transcript, if there is one."""
    path = sandbox.home / ".claude/projects/some-folder" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    place = {"cwd": str(cwd or sandbox.project), "sessionId": name}
    with path.open("ab") as file:
        file.write(encoded(*(row | place for turn in turns for row in turn)))
    return path


def live_turn(chat, request, reply="Done.", *calls):
    chat.prompt(request)
    chat.append(*(row | {"cwd": str(chat.cwd)} for row in said(request, reply, *calls)))
    chat.stop(reply)


def archive_of(sandbox):
    return sandbox.home / ".local/share/keepd/history"


def holding(sandbox, word):
    """keepd's files that hold a word. The index is compressed, so it is asked too."""
    files = [path for path, data in sandbox.files().items() if word.encode() in data.lower()]
    for folder in sandbox.state.glob("history-index/*/text"):
        searcher = HistoryIndex(str(folder))._searcher
        files += [folder] * bool(searcher.doc_freq("text", word))
    return [path for path in files if not {".claude", ".codex", ".gemini"} & set(path.parts)]


def new_id():
    return str(uuid.uuid4())
