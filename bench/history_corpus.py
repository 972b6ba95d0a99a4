"""The public transcripts, laid out in a HOME as their hosts would keep them. None is part of the project."""

import json
import re
from collections import defaultdict
from pathlib import Path

_UUID_END = re.compile(rb"(?<=-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{8})[0-9a-f]{4}")


def checkpoints(folder):
    """Of entireio/git-sync: each session's fullest transcript, and the sessions of each checkpoint."""
    fullest, sessions = {}, defaultdict(set)
    for path in sorted(Path(folder).glob("*/*/**/full.jsonl"), key=lambda path: (path.stat().st_size, path)):
        session = json.loads(path.with_name("metadata.json").read_bytes())["session_id"]
        fullest[session] = path
        sessions["".join(path.relative_to(folder).parts[:2])].add(session)
    return dict(sorted(fullest.items())), sessions


def is_codex(data):
    return b'"payload"' in data[:200]


def session_path(session, data):
    return (
        f".codex/sessions/rollout-{session}.jsonl"
        if is_codex(data)
        else f".claude/projects/p/{session}.jsonl"
    )


def transcripts(folder):
    """Each one's place in a HOME, and its bytes. The folder holds git-sync, claude-code-log and gemini."""
    for session, path in checkpoints(f"{folder}/git-sync")[0].items():
        yield session_path(session, data := path.read_bytes()), data
    projects = Path(folder, "claude-code-log/test/test_data/real_projects")
    for path in sorted(projects.rglob("*.jsonl")):
        yield f".claude/projects/{path.relative_to(projects)}", path.read_bytes()
    for path in sorted(Path(folder, "gemini/Archives").glob("session-*.json")):
        yield f".gemini/tmp/p/chats/{path.name}", path.read_bytes()


def copier(data):
    """Makes copies with ids of their own, which history cannot take for forks."""
    pieces = _UUID_END.split(data)
    return lambda number: (b"%04x" % number).join(pieces)


def place(home, name, data):
    path = home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path
