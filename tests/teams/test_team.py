"""A team memory: a file for each shared entry, and the rest out of git."""

import pytest

import keepd
from keepd_daemon.memory.knowledge.entry_directory import MAX_SCANNED_FILES
from keepd_protocol.context import DecisionRecord, Note
from tests.support.chat import Chat
from tests.support.proposals import offer
from tests.support.sandbox import wait_for
from tests.teams.people import people


@pytest.fixture
def ada():
    with people("Ada", init=["--team"]) as (ada,):
        yield ada


def changes(who):
    return who.git("status", "--porcelain", "-uall", "--ignored").splitlines()


def test_work_adds_one_file_for_each_shared_thought_and_changes_none(ada):
    chat = Chat(ada.sandbox, cwd=ada.path)
    chat.start()
    chat.tool(command="make")
    synced = ada.sync(focus="Cache expiry", in_progress=["Half a cache"], summary="A start")
    assert changes(ada) == [] and synced.seen_by == "Only you will see it."
    assert "Cache expiry" in ada.brief() and "Half a cache" in ada.brief()

    added = ada.client.add("decision", "Seat holds expire", "Ten minutes.")
    assert "-seat-holds-expire-" in added.path and ada.client.show(added.id).author == "Ada"
    assert (
        "by Ada" in ada.brief()
        and not ada.client.add("decision", "Seat holds expire", "Ten minutes.").created
    )
    ada.sync(adrs=[DecisionRecord("Use files", "Yes.")], notes=[Note("patterns", "Tests use real git.")])
    ada.commit()
    assert [hit.superseded_by for hit in ada.client.search("files", kind="adr")] == [""]
    ada.sync(
        adrs=[DecisionRecord("Use tables", "Yes.", supersedes=1)],
        notes=[Note("patterns", "Tests use real git.")],
    )
    ada.client.forget(added.id)
    assert [line[:2] for line in changes(ada)] == ["??", "??"]
    briefing = ada.brief()
    assert "Use tables" in briefing and "real git" in briefing
    assert "Use files" not in briefing and "Seat holds" not in briefing
    hits = ada.client.search("files", kind="adr")
    assert [hit.title for hit in hits if hit.superseded_by] == ["ADR-001: Use files"]
    assert ada.client.search("seat") == []
    ada.client.restore(added.id)
    assert [hit.id for hit in ada.client.search("seat")] == [added.id]
    assert ada.client.status().problems == []


def test_a_purge_takes_the_file_and_no_merge_revives_it(ada):
    entry_id = ada.client.remember("The quokka door opens after the last ferry.").id
    ada.commit()
    ada.client.forget(entry_id, purge=True)
    assert not any(b"quokka" in data or "quokka" in path.name for path, data in ada.sandbox.files().items())
    ada.git("checkout", "HEAD", "--", ".")
    (problem,) = ada.client.status().problems
    assert ada.entries() == {} and f"keepd forget --purge {entry_id}" in problem.remedy


def test_an_edited_file_keeps_its_id_in_a_new_clone_and_a_copy_is_another_entry():
    with people("Ada", "Ben", init=["--team"]) as (ada, ben):
        added = ada.client.add("fact", "Timeout", "Sixty seconds.")
        (path,) = ada.memory.glob("entries/facts/*")
        text = path.read_text()
        path.write_bytes(
            text.replace("Timeout", "Limit").replace("Sixty", "Two").replace("\n", "\r\n").encode()
        )
        path.with_name("by-hand.md").write_text(text.replace("Timeout", "Other"))
        ada.commit()
        ben.git("pull", "-q", ada.path)
        titles = {entry.id: entry.title for entry in ben.entries().values()}
        assert titles.pop(added.id) == "Limit" and [*titles.values()] == ["Other"]


def test_a_worktree_has_its_own_entries_and_the_same_personal_memory(ada):
    side = ada.worktree("side")
    side.client.remember("DigestAuth is gone.")
    side.client.remember("My port is 5544.", audience="me")
    side.sync(in_progress=["Half a cache"])
    assert changes(ada) == [] and len(changes(side)) == 1
    assert ada.client.search("DigestAuth") == [] and len(side.client.search("DigestAuth")) == 1
    assert "DigestAuth" not in ada.brief() and "5544" in ada.brief() and "Half a cache" in ada.brief()


def test_a_large_folder_follows_a_checkout_and_an_edit_in_place(ada):
    for number in range(MAX_SCANNED_FILES + 1):
        path = ada.sandbox.write(
            ada.memory / f"entries/facts/{number}.md", f"## [2026-01-02] Fact {number}\n"
        )
    ada.commit()
    ada.git("checkout", "-qb", "other")
    added = ada.client.remember("Only on the other branch.").id
    ada.commit()
    assert added in ada.entries()
    ada.git("checkout", "-q", "main")
    assert added not in ada.entries()
    path.write_text("## [2026-01-02] Changed\n")
    wait_for(lambda: "Changed" in {entry.title for entry in ada.entries().values()})


def test_a_rule_reaches_a_teammate_as_the_teams_and_not_as_their_approval():
    with people("Ada", "Ben", init=["--team"]) as (ada, ben):
        item = offer(ada.client, body="Squash every quokka. <private>Ask Kim.</private>")
        assert "Your team will see it" in ada.keepd("review", "approve", item.id, "--scope", "team").stdout
        ada.commit()
        ben.git("pull", "-q", ada.path)
        (line,) = (line for line in ben.brief().split("\n") if "quokka" in line)
        assert "team rule" in line and "approved" not in line and "Kim" not in ben.git("show")
        assert [hit.trust for hit in ben.client.search("quokka")] == ["team"]


@pytest.mark.parametrize("init", [(), ("--private",)], ids=["plain", "private"])
def test_an_existing_memory_loses_nothing_and_keeps_every_id(init):
    with people("Ada") as (ada,):
        if init:
            ada.git("rm", "-rq", ".ai")
            ada.git("clean", "-fdxq")
            ada.keepd("init", *init)
        client = ada.client
        old = client.add("fact", "Timeout", "Sixty seconds at the gate.", tags=["a", "b", "c"])
        client.add("fact", "Limit", "Two minutes. <private>Kim said so.</private>", supersedes=old.id)
        client.forget(gone := client.add("gotcha", "Gone", "Soon.").id)
        client.add("note", "Source", "winter.csv", agent="planner")
        ada.sync(
            focus="Cache expiry",
            done=["A cache"],
            summary="A start",
            adrs=[DecisionRecord("Use files", "Yes.")],
        )
        memory = ada.sandbox.home / client.paths().memory
        facts = memory / "project/facts.md"
        facts.write_text(facts.read_text().replace("Sixty", "Ninety"))
        ada.sandbox.write(
            memory / "project/decisions.md", "# Decisions\r\n\r\nOur own words.\r\n\r\n- One\r\n- Two\r\n"
        )
        ada.sandbox.write(memory / "agents/cook.md", "---\nprivate: true\n---\n## [2026-01-02] Secret\n")

        def everything():
            kinds = ("fact", "decision", "gotcha", "note", "adr", "context", "summary")
            return [
                (one.id, one.title, one.body, one.tags, one.superseded_by)
                for kind in kinds
                for one in client.list(kind)
            ]

        before, files = everything(), ada.sandbox.files(memory)
        assert "Would move" in ada.keepd("init", "--team", "--dry-run").stdout
        assert ada.sandbox.files(memory) == files
        assert "cook.md stays" in ada.keepd("init", "--team").stdout
        assert everything() == before and old.id in ada.entries()
        assert (
            len([*ada.memory.glob("entries/facts/*")]) == 2 and not (ada.memory / "project/facts.md").exists()
        )
        shared = b"".join(ada.sandbox.files(ada.memory).values())
        assert b"Our own words" in shared and b"Kim said so" not in shared
        assert "Kim said so" in ada.sandbox.read_private_text()
        assert "Secret" in shared.decode() + ada.sandbox.read_private_text()
        assert b"Cache expiry" not in shared and "Cache expiry" in ada.brief()
        ada.keepd("doctor", "--fix", status=None)  # for the private file, if it was typed in the tree
        assert client.status().problems == [] and client.restore(gone).id in ada.entries()
        ada.commit()
        ada.keepd("init", "--team")
        assert ada.git("status", "--porcelain") == ""


def test_a_worktree_does_not_walk_away_from_the_memory_that_it_shares():
    with people("Ada") as (ada,), pytest.raises(keepd.KeepdError, match="uses the memory of"):
        ada.worktree("side").client.init(layout="team")
