"""Today's layout through merges, worktrees and stashes."""

import re

import pytest

from keepd_protocol.context import DecisionRecord
from tests.support.chat import Chat
from tests.support.sandbox import wait_for
from tests.teams.people import people


@pytest.fixture
def ada():
    with people("Ada") as (ada,):
        yield ada


def line_of(who, text):
    return next(line for line in who.brief().split("\n") if text in line)


@pytest.mark.parametrize(
    "join", [("merge", "--no-edit"), ("rebase",), ("cherry-pick",)], ids=lambda join: join[0]
)
def test_two_branches_that_add_and_sync_are_joined(join):
    with people("Ada", "Ben") as pair:
        for who, name in zip(pair, ("Ada", "Ben"), strict=True):
            who.client.add(
                "fact", "Retries", f"{name} says three.", category="bugfix", tags=["a", "b", "c", "d"]
            )
            record = DecisionRecord(f"Queue by {name}", "Yes.")
            who.sync(focus=f"{name}'s focus", summary=f"{name}'s day", in_progress=[name], adrs=[record])
            who.commit()
        ada, ben = pair
        ben.git("push", "-q")
        ada.git("fetch", "-q")
        ada.git(*join, "origin/main")

        assert sorted((entry.title, entry.body, entry.tags) for entry in ada.entries().values()) == [
            ("Retries", f"{name} says three.", ("a", "b", "c", "d")) for name in ("Ada", "Ben")
        ]
        own, _, others = ada.brief().partition("Saved in other clones")
        assert "Ada's focus" in own and "Ada's day" in own and "Ben's" not in own and "Ben's focus" in others
        assert len({record.id for record in ada.client.list("adr")}) == 2
        assert "numbered ADR-001" in ada.keepd("status").stdout
        assert "2 people" in ada.keepd("status").stdout
        assert "fixed" in ada.keepd("doctor", "--fix", status=None).stdout
        titles = ["ADR-001: Queue by Ada", "ADR-002: Queue by Ben"]
        assert sorted(record.title for record in ada.client.list("adr")) == titles
        rows = (ada.memory / "decisions/INDEX.md").read_text().splitlines()[4:]
        assert [row[:20] for row in rows] == ["| 001 | Queue by Ada", "| 002 | Queue by Ben"]
        assert ada.client.status().problems == []


@pytest.mark.parametrize("command", [("init",), ("doctor", "--fix")])
def test_an_older_memory_gains_its_attributes(ada, command):
    (ada.memory / ".gitattributes").unlink()
    (ada.path / ".git/info/attributes").unlink()
    assert "merge driver" in ada.keepd("status").stdout
    ada.keepd(*command, status=None)
    assert "merge driver" not in ada.keepd("status").stdout and (ada.memory / ".gitattributes").exists()
    assert "merge: keepd" in ada.git("check-attr", "merge", ".ai/memory/project/facts.md")


def test_two_entries_that_a_union_merge_mixed_are_reported(ada):
    (ada.memory / ".gitattributes").write_text("")
    (ada.path / ".git/info/attributes").write_text("facts.md merge=union\n")
    ada.commit()
    for branch in ("one", "two"):
        ada.git("checkout", "-qb", branch, "main")
        ada.client.add("fact", branch, f"a\nb\nc\nd\ne\n{branch}")
        ada.commit()
    ada.git("merge", "--no-edit", "one")
    assert "a merge has mixed" in ada.keepd("status").stdout


def test_new_text_has_no_entry_record_or_padding(ada):
    ada.client.add("fact", "Build", "a\nb\nc\nd\ne\nf")
    ada.sync(focus="Fares", next_steps=list("abcdef"), blockers=["Fog"], done=["Ramp"], summary="Monday")
    for path in ada.memory.rglob("*.md"):
        assert not re.search(r"keepd: entry|keepd: end of|[ \t]\n|\n{4}", path.read_text()), path


def test_entry_records_and_padding_do_not_change_ids(ada):
    for title in ("Build", "Deploy"):
        ada.client.add("fact", title, "a\nb\nc\nd\ne\nf")
    text = (ada.memory / "project/facts.md").read_text()
    padded = text.replace("## [", "<!-- keepd: entry 0a1b2c -->\n## [").replace(
        "\nb\n", "\nb" + " \t" * 6 + "\t\n"
    )
    other_project = ada.sandbox.home / "other"
    ada.sandbox.write(other_project / ".ai/memory/project/facts.md", padded)
    entries = ada.sandbox.json("list", "facts", cwd=other_project)
    assert {entry["id"]: entry["body"] for entry in entries} == dict.fromkeys(
        ada.entries(), "a\nb\nc\nd\ne\nf"
    )


@pytest.mark.parametrize("committed_first", [False, True])
@pytest.mark.parametrize("end", ["merge", "squash", "abandon"])
def test_an_entry_from_a_worktree_is_marked_until_its_branch_is_merged(ada, end, committed_first):
    side = ada.worktree("digest")
    if committed_first:
        side.change_code("first")
    entry_id = side.client.remember("DigestAuth is gone.").id
    assert ada.client.show(entry_id).branch == "digest" and "branch" not in line_of(side, "DigestAuth")
    assert "from branch digest, not merged here" in line_of(ada, "DigestAuth")
    ada.commit()
    side.change_code("second")
    assert "not merged here" in line_of(ada, "DigestAuth")
    if end != "abandon":
        ada.git("merge", "digest", "--squash" if end == "squash" else "--no-edit")
        ada.commit()
        assert "branch" not in line_of(ada, "DigestAuth")
    ada.git("worktree", "remove", side.path)
    ada.git("branch", "-D", "digest")
    # Of a deleted branch, only the commit that the entry noted is left to compare.
    known = end == "merge" or (end == "squash" and committed_first)
    assert ("not known to be merged" in line_of(ada, "DigestAuth")) != known


def test_an_entry_that_came_with_its_commit_is_not_marked(ada):
    ada.git("checkout", "-qb", "feature")
    ada.change_code("first")
    ada.client.remember("Came along.")
    ada.git("checkout", "-q", "main")
    assert "not merged here" in line_of(ada, "Came along")
    ada.commit()
    assert "branch" not in line_of(ada, "Came along")


@pytest.mark.parametrize("init", [(), ("--team",)], ids=["plain", "team"])
def test_a_stash_of_everything_comes_back_after_a_tool_call(init):
    with people("Ada", init=init) as (ada,):

        def logged(text):
            return any(text in data for data in ada.sandbox.files().values() if b"Observations" in data)

        chat = Chat(ada.sandbox, cwd=ada.path)
        chat.start()
        chat.tool(command="make before")
        chat.prompt("No, that's wrong, use the first one")
        wait_for(lambda: logged(b"make before"))
        ada.client.remember("Not yet committed.")
        ada.git("stash", "-a")
        chat.tool(command="make during")
        chat.prompt("No, that's wrong, use the second one")
        chat.compact()
        wait_for(lambda: logged(b"make during"))
        ada.git("stash", "pop")
        assert logged(b"make before") and logged(b"make during") and "Not yet committed" in ada.brief()
        assert len(ada.sync().corrections) == 2
