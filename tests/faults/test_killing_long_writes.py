"""The real daemon, killed during the writes that take several steps, in a team memory."""

import json
import threading
from collections import Counter

import pytest

from keepd_protocol import canon, history, knowledge, recall, remote, review, upkeep
from tests.faults.killing import WORD, Workload
from tests.support.history import archive_of, past_conversation, said
from tests.support.postgres import Postgres

pytestmark = pytest.mark.timeout(3600)


class LongWrites(Workload):
    def __init__(self, sandbox, client, database):
        kinds = [self.shared, self.mine, self.edit, self.notes, self.turn, self.claim, self.pull]
        super().__init__(sandbox, client, dict.fromkeys(kinds, 1))
        self.database = database
        self.transcripts = threading.Lock()

    def shared(self, word):
        self.call(knowledge.Add("fact", word.upper(), word), word)

    def mine(self, word):
        self.call(knowledge.Add("gotcha", word.upper(), word, audience="me"), word)

    def edit(self, word):
        added = self.call(knowledge.Add("decision", word.upper(), f"A draft of {word.upper()}"), word)
        self.call(upkeep.Edit(added.id, body=word, pin=True), word)

    def notes(self, word):
        self.call(recall.Import("-", json.dumps({"title": word.upper(), "body": word})), word)

    def turn(self, word):
        with self.transcripts:
            past_conversation(self.sandbox, word.partition("x")[0], said(word))
        self.call(history.ImportHistory(), word)

    def claim(self, word):
        added = self.call(canon.CanonClaim(canon.ClaimDraft(text=word, summary=word.upper())), word)
        assert self.call(review.Decide([review.Decision(added.item, "approve")]), word)[0].error is None
        self.call(canon.CanonApply(), word)

    def pull(self, word):
        self.database.query(
            "insert into memory (org_id, project_id, memory_type, key, content)"
            " values ('harbour', 'chart', 'project', 'facts', %s)"
            " on conflict (org_id, project_id, memory_type, coalesce(agent_id, ''), key)"
            " do update set content = memory.content || excluded.content",
            f"\n## [2026-01-05] {word.upper()}\n\n{word}\n",
        )
        assert not self.call(remote.Pull(), word).problems


@pytest.fixture
def database(client):
    with Postgres() as server:
        database = server.new_database()
        client.init(layout="team")
        for key, value in {"postgres_url": database.url, "org_id": "harbour", "project_id": "chart"}.items():
            client.set_config(key, value)
        client.remote_schema(apply=True)
        yield database


def test_nothing_acknowledged_is_lost_or_doubled(sandbox, client, database):
    workspace = client.canon_init().workspace
    load = LongWrites(sandbox, client, database)
    load.run_under_kills(12, 12)
    assert {*load.kinds.values()} == {*load.weights}

    client.canon_apply()
    entries = client.export()
    assert Counter(WORD.findall(" ".join(entry.body for entry in entries))) == Counter(
        load.words_of(*load.weights.keys() - {load.turn})
    )
    edited = [entry for entry in entries if entry.kind == "decision"]
    assert sorted(entry.body for entry in edited) == load.words_of(load.edit)
    for entry in edited:
        assert [version.body for version in client.versions(entry.id)] == [
            f"A draft of {entry.title}",
            entry.body,
        ]
    assert client.canon_verify().findings == [] and not sandbox.git("status", "--porcelain", cwd=workspace)

    sandbox.commit()
    assert not {*WORD.findall(sandbox.git("show"))} & {*load.words_of(load.mine)}

    archive = b" ".join(sandbox.files(archive_of(sandbox)).values()).decode()
    assert sorted(WORD.findall(archive)) == load.words_of(load.turn)
    for word in load.words_of(load.turn):
        assert [hit.conversation for hit in client.history_search(word)] == [word.partition("x")[0]]
