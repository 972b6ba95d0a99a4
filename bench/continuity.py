"""How much of what the user said reaches the briefing after a compaction, on public transcripts.

TRANSCRIPTS=FOLDER:FOLDER names folders of Claude Code and Codex transcripts. Each conversation is cut at its
first compaction, or else at its end, and meets keepd only there, in a project with a full knowledge base.
"""

import os
import re
import sys
from itertools import compress
from pathlib import Path
from statistics import mean

from bench.harness import Result
from bench.history_corpus import is_codex
from bench.memory import knowledge
from keepd.hook import hook_command
from keepd_daemon.hosts.events import Compaction, Plan, Remark, UserRequest
from keepd_daemon.hosts.registry import HOSTS
from tests.support.chat import Chat, HookReply
from tests.support.sandbox import Sandbox

LEAST_REQUESTS = 5
LONG_REQUEST_WORDS = 10
OPENING_WORDS = 8


def measure():
    folders = list(filter(None, os.environ.get("TRANSCRIPTS", "").split(":")))
    if not folders:
        print("  not run: TRANSCRIPTS names no folder")
        return
    kept = {"after its compaction": [], "in a new conversation": []}
    sizes = []
    cases = conversations(folders)
    with Sandbox() as sandbox:  # one for all, since starting a daemon costs more than the briefings do
        for number, (host, rows, requests) in enumerate(cases, 1):
            long = [len(text.split()) >= LONG_REQUEST_WORDS for text in requests]
            counts = []
            for outcomes, briefing in zip(kept.values(), briefings(sandbox, number, host, rows), strict=True):
                shown = " ".join(words(briefing))
                found = [" ".join(words(text)[:OPENING_WORDS]) in shown for text in requests]
                outcomes.append((found[0], list(compress(found, long))))
                sizes.append(len(briefing.encode()))
                counts.append(str(sum(found)))
            progress = f"{number}/{len(cases)} {host}: {' and '.join(counts)} of {len(requests)} requests"
            print(f"  {progress}", file=sys.stderr)
    for where, outcomes in kept.items():
        openings, others = [first for first, _ in outcomes], [hit for _, hits in outcomes for hit in hits]
        for name, hits, target in (("opening requests", openings, 0.95), ("long requests", others, 0.85)):
            detail = f"{sum(hits)} of {len(hits)}"
            yield Result(f"{name} kept {where}", mean(hits), "", at_least=target, detail=detail)
    yield Result("the largest briefing", max(sizes), "B", at_most=10_000)


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def conversations(folders):
    """Each one's host, its rows up to the cut, and what the user said in them. Of copies, the fullest."""
    fullest = {}
    paths = (path for folder in folders for path in Path(folder).rglob("*.jsonl"))
    for path in sorted(paths, key=lambda path: (path.stat().st_size, path)):
        with open(path, "rb") as file:
            host = "codex" if is_codex(file.readline()) else "claude"
        source = HOSTS[host].history
        transcript = source.identify(str(path))
        if transcript and not transcript.subagent:
            rows, requests = cut(source.reader(transcript), path)
            if len(requests) >= LEAST_REQUESTS:
                fullest[tuple(requests[:LEAST_REQUESTS])] = host, rows, requests
    return [found for _, found in sorted(fullest.items())]


def cut(reader, path):
    rows, requests = [], []
    with open(path, "rb") as file:
        for row in file:
            try:
                contents = [item.content for item in reader.read(row) if not item.subagent]
            except ValueError:
                contents = []
            if any(isinstance(content, Compaction) for content in contents):
                break
            rows.append(row)
            requests += [content.text for content in contents if is_from_user(content)]
    return rows, list(dict.fromkeys(requests))


def is_from_user(content):
    return isinstance(content, UserRequest | Remark) or (
        isinstance(content, Plan) and content.status == "opening"
    )


def briefings(sandbox, number, host, rows):
    project = sandbox.repository(f"project-{number}")
    sandbox.keepd("init", cwd=project)
    for seed, kind in enumerate(("facts", "decisions", "gotchas")):
        sandbox.write(project / f".ai/memory/project/{kind}.md", knowledge(70, seed))

    def send(chat, event, **fields):
        done = sandbox.run("sh", "-c", hook_command(host), stdin=chat.payload(event, **fields), cwd=project)
        return HookReply(done.stdout).context

    chat, another = Chat(sandbox, project), Chat(sandbox, project)
    chat.transcript.write_bytes(b"".join(rows))
    send(chat, "PreCompact", trigger="auto")
    return send(chat, "SessionStart", source="compact"), send(another, "SessionStart", source="startup")
