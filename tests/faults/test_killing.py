"""The real daemon, killed again and again under 32 mixed clients and an outside editor."""

import itertools
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from keepd_protocol import context, knowledge, recall, review, sessions, todos
from tests.faults.killing import WORD, Workload
from tests.support.proposals import FIELDS
from tests.support.sandbox import wait_for

pytestmark = pytest.mark.timeout(3600)


class SmallWrites(Workload):
    def __init__(self, sandbox, client):
        kinds = [self.fact, self.decision, self.row, self.progress, self.todo, self.start, self.memory]
        super().__init__(sandbox, client, dict(zip(kinds, [8, 4, 6, 1, 1, 2, 1], strict=True)))
        self.session = client.call(sessions.StartSession("/kon:team", "First")).id

    def fact(self, word):
        self.call(knowledge.Add("fact", word, "<private>so that no repeat is dropped</private>"), word)

    def decision(self, word):
        self.call(knowledge.Add("decision", word, "In the file that the editor works on."), word)

    def progress(self, word):
        assert self.call(context.Sync(word, context.Update(backlog=[word])), word).saved

    def todo(self, word):
        self.call(todos.AddTodo(f"A todo whose id is cut off before its word: {word}"), word)

    def row(self, word):
        self.call(
            sessions.ChangeSession(sessions.SessionRef(self.session), sessions.LogTurn("Yui", word)), word
        )

    def start(self, word):
        self.session = self.call(sessions.StartSession("/kon:team", f"One two three four {word}"), word).id

    def memory(self, word):
        own = {
            "name": word.upper(),
            "slug": word.replace("x", "-"),
            "description": word.upper(),
            "body": word,
        }
        (offered,) = self.call(review.Propose(proposals=[review.Proposal(**FIELDS | own)]), word)
        assert self.call(review.Decide([review.Decision(offered.id, "approve")]), word)[0].error is None

    def edit_outside(self):
        path = self.sandbox.memory / "project/decisions.md"
        for count in itertools.count():
            seen = len(self.acknowledged)
            wait_for(lambda seen=seen: len(self.acknowledged) > seen + 5 or self.stopping.is_set(), 120)
            if self.stopping.is_set():
                return
            with path.open("ab", buffering=0) as file:
                file.write(f"\n## [2026-01-01] w99x{count}\n".encode())
            self.acknowledged.append(f"w99x{count}")


def test_nothing_acknowledged_is_lost_or_doubled(sandbox, client):
    client.init()
    client.add("decision", "First", "")
    store = Path(client.paths().store)
    load = SmallWrites(sandbox, client)
    load.run_under_kills(32, 30, load.edit_outside)

    records = [json.loads(path.read_text()) for path in store.glob("projects/*/sessions/*/session.json")]
    assert [record["status"] for record in records].count("completed") == len(records) - 1
    memories = store / "public/memory"
    indexed = re.findall(r"\]\((.*?)\)", (memories / "MEMORY.md").read_text())
    assert sorted([*indexed, "MEMORY.md"]) == sorted(path.name for path in memories.iterdir())

    files = [*sandbox.memory.glob("project/*"), sandbox.memory / "progress.md", *memories.iterdir()]
    texts = [path.read_text() for path in [*files, sandbox.project / ".kon/todos.json"]]
    assert Counter(WORD.findall(" ".join([*texts, json.dumps(records)]))) == Counter(load.acknowledged)

    listed = {entry.title for kind in ("fact", "decision") for entry in client.list(kind)}
    found = client.call(recall.Grep("^## ", where=recall.Where(kinds=("fact", "decision")))).lines
    assert {line.text.rpartition(" ")[2] for line in found} == listed
    assert listed == {"First", *WORD.findall(" ".join(path.read_text() for path in files[:2]))}
