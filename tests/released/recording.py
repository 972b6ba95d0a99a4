"""A HOME as a release left it, in one JSON file that can be laid out in any sandbox."""

import hashlib
import json
import os
import zlib
from datetime import datetime
from pathlib import Path

import msgspec

import keepd

FOLDER = Path(__file__).parent
RECORDINGS = sorted(FOLDER.glob("*.json"))
# As long as a sandbox's root, so that the lengths in the journal stay right.
ROOT = "/SANDBOX-ROOT-16"
JOURNAL = "home/.local/state/keepd/journal"
LAYOUTS = ("team", "private")  # each has a repository of that name
_NOT_KEEPDS = {".claude", ".claude.json", ".gitconfig", "in-the-way"}
_LEFT_OUT = _NOT_KEEPDS | {"daemon.log", "daemon.lock", "launch.lock", "unapplied", "history-index"}
_JOURNAL_HEADER = b"keepd journal 1\n"


def answers(client, conversation):
    """What a user can see of it all. Nothing here depends on the present time."""
    entries = client.export()
    return msgspec.to_builtins(
        {
            "entries": sorted(entries, key=lambda entry: entry.id),
            "superseded": [client.show(entry.id).body for entry in client.list("decision")],
            "forgotten": client.forgotten(),
            "waiting": sorted((item.title, item.state, item.claim) for item in client.review(deferred=True)),
            "decided": client.review_history(),
            "sessions": {
                card.id: client.show_session(card.id).log for card in client.list_sessions().sessions
            },
            "open session": client.open_session(),
            "todos": client.list_todos(),
            "settings": {
                found.key: found.value for found in client.config().settings if found.source != "default"
            },
            "context": {
                name: getattr(client.context(conversation), name)
                for name in ("used", "blocked", "refused_prompt")
            },
            "last sync": client.status().last_sync,
            "versions": {entry.id: client.versions(entry.id) for entry in entries if entry.kind == "fact"},
            "history": [client.history_show(each.conversation) for each in client.history()],
            "layouts": {layout: _entries(Path(client.project).with_name(layout)) for layout in LAYOUTS},
        }
    )


def _entries(project):
    with keepd.Client(project=project) as client:
        return sorted(client.export(), key=lambda entry: entry.id)


def save(path, sandbox, files, conversation, answered):
    """The journal is binary, so every file is kept as Latin-1."""
    texts = {
        str(file.relative_to(sandbox.root)): data.decode("latin-1")
        for file, data in sorted(files.items())
        if not _LEFT_OUT & set(file.parts)
    }
    # Its checksum covers the paths.
    texts[JOURNAL] = texts[JOURNAL][len(_JOURNAL_HEADER) + 4 :]
    text = json.dumps({"conversation": conversation, "files": texts, "answers": answered}, indent=1)
    for placeholder, value in _places(sandbox).items():
        text = text.replace(value, placeholder)
    path.write_text(text + "\n")


def lay_out(path, sandbox):
    """Returns the conversation's id, and the release's answers."""
    text = path.read_text()
    for placeholder, value in _places(sandbox).items():
        text = text.replace(placeholder, value)
    recording = json.loads(text)
    for name in ("other", *LAYOUTS, ".local/share/keepd/canon"):
        sandbox.repository(name)
    day = max(entry["date"] for entry in recording["answers"]["entries"])
    recorded_at = datetime.fromisoformat(f"{day}T00:00").timestamp()
    for name, content in recording["files"].items():
        data = content.encode("latin-1")
        checked = _JOURNAL_HEADER + zlib.crc32(data).to_bytes(4) if name == JOURNAL else b""
        sandbox.write(sandbox.root / name, checked + data)
        if name.endswith(".md"):  # an entry without a date has its file's
            os.utime(sandbox.root / name, (recorded_at, recorded_at))
    return recording["conversation"], recording["answers"]


def _places(sandbox):
    """What depends on where the sandbox is."""
    assert len(str(sandbox.root)) == len(ROOT)
    return {
        ROOT: str(sandbox.root),
        "PROJECT-HASH": _digest(str(sandbox.project)),
        "INBOX-HASH12": _digest(str(sandbox.project), "project"),
    }


def _digest(*parts):
    """Not imported, since a change to keepd's own must fail here."""
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=6).hexdigest()
