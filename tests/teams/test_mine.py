"""What is for me stays with me, and a private memory leaves the working tree alone."""

import shutil

import pytest

from tests.support.chat import Chat


def titles(sandbox, **options):
    return [entry["title"] for entry in sandbox.json("list", "facts", **options)]


def in_tree(sandbox):
    return b"".join(sandbox.files(sandbox.project).values()).decode()


@pytest.mark.parametrize("init", [None, (), ("--private",)])
def test_an_entry_for_me_works_like_any_and_is_never_in_the_tree(sandbox, init):
    if init is not None:
        sandbox.keepd("init", *init)
    added = sandbox.json("remember", "--for", "me", "My quokka database is on port 5544.")
    assert added["seen_by"] == "Only you will see it." and added["title"].endswith("port 5544.")
    assert "port 5544" in sandbox.keepd("brief").stdout
    assert [hit["id"] for hit in sandbox.json("search", "quokka")] == [added["id"]]
    newer = sandbox.json("add", "fact", "Quokka port", "It is 6000 now.", "--supersedes", added["id"])
    assert newer["seen_by"] == "Only you will see it."
    sandbox.keepd("forget", newer["id"])
    assert "6000" not in sandbox.keepd("brief").stdout
    sandbox.keepd("forget", "--purge", added["id"])
    assert not any(b"port 5544" in data for data in sandbox.files().values())
    assert "uokka" not in in_tree(sandbox) and added["id"] not in in_tree(sandbox)
    assert titles(sandbox, cwd=sandbox.repository("elsewhere/project")) == []


@pytest.mark.parametrize(
    ("text", "title", "body"),
    [
        ("Staging is rebuilt on Mondays.", "Staging is rebuilt on Mondays.", ""),
        ("Two lines\nof text", "Two lines", "Two lines\nof text"),
        (
            "Use it, e.g. here. " + "word " * 40,
            "Use it, e.g. here.",
            ("Use it, e.g. here. " + "word " * 40).strip(),
        ),
        ("Ask <private>Kim</private>", "Ask", "Ask"),
    ],
)
def test_remember_needs_no_title(enabled, client, text, title, body):
    shown = client.show(client.remember(text, kind="gotcha").id)
    assert (shown.kind, shown.title, shown.body) == ("gotcha", title, body)


def test_each_reply_says_who_will_see_it(enabled):
    assert "Your team will see it" in enabled.keepd("remember", "One").stdout
    assert "Only you will see it, in every project." in enabled.keepd("remember", "--global", "Two").stdout
    assert "yours alone" in enabled.keepd("remember", "--global", "--for", "team", "x", status=1).stderr
    assert "nothing to remember" in enabled.keepd("remember", " ", status=1).stderr


def test_a_team_entry_that_replaces_mine_does_not_name_it(enabled, client):
    mine = client.remember("Deploys may need a flag.", audience="me")
    client.add("fact", "Deploys need --force", "Always.", supersedes=mine.id, audience="team")
    assert titles(enabled) == ["Deploys need --force"] and mine.id not in in_tree(enabled)


def test_one_text_for_both_is_one_entry(enabled, client):
    entry_id = client.remember("Shared later.", audience="me").id
    assert client.remember("Shared later.").id == entry_id
    assert client.status().counts["fact"] == len(titles(enabled)) == 1
    client.forget(entry_id)
    assert titles(enabled) == [] and f"forget {entry_id}" in in_tree(enabled)


def work_in(sandbox):
    chat = Chat(sandbox)
    chat.start()
    chat.tool(command="make test")
    chat.prompt("No, that's wrong, use the other one")
    chat.sync("--focus", "Cache expiry", "--summary", "Added the cache")
    sandbox.keepd("config", "set", "token_budget", "light")
    return sandbox.json("remember", "Tables change nightly.")


@pytest.mark.parametrize("flag", ["--private", "--everywhere"])
def test_a_private_memory_leaves_the_tree_alone_follows_a_move_and_can_be_shared(sandbox, flag):
    sandbox.keepd("init", flag)
    added = work_in(sandbox)
    sandbox.keepd("remember", "--for", "me", "Mine alone.")
    assert "only you" in added["seen_by"] and sandbox.files(sandbox.project) == {}
    assert Chat(sandbox).fill(96).prompt().blocked
    assert titles(sandbox, cwd=sandbox.repository("elsewhere/project")) == []

    sandbox.project = sandbox.project.rename(sandbox.home / "renamed")
    assert "Cache expiry" in sandbox.keepd("brief").stdout
    assert "Would move" in sandbox.keepd("init", "--dry-run").stdout and sandbox.files(sandbox.project) == {}
    sandbox.keepd("init")
    assert sandbox.json("show", added["id"])["path"].startswith(str(sandbox.project))
    assert "Cache expiry" in in_tree(sandbox) and "Mine alone" not in in_tree(sandbox)
    assert "observations" not in sandbox.git("status", "--short", "-uall")
    assert sorted(titles(sandbox)) == ["Mine alone.", "Tables change nightly."]
    assert sandbox.json("status")["problems"] == []


def test_everywhere_can_be_undone_and_has_exceptions(sandbox):
    other, shared, no_git = sandbox.repository("other"), sandbox.repository("shared"), sandbox.home / "plain"
    no_git.mkdir()
    sandbox.keepd("init", cwd=shared)
    sandbox.keepd("init", "--everywhere", cwd=sandbox.home)
    sandbox.keepd("init", "--exclude", cwd=other)

    def enabled():
        return [sandbox.json("status", cwd=at)["enabled"] for at in (sandbox.project, other, shared, no_git)]

    assert enabled() == [True, False, True, False]
    assert sandbox.json("paths", cwd=shared)["memory"] == str(shared / ".ai/memory")
    sandbox.keepd("remember", "Kept.")
    sandbox.keepd("init", "--everywhere", "--undo")
    assert enabled() == [False, False, True, False] and titles(sandbox) == ["Kept."]
    for folder in (other, no_git):
        sandbox.keepd("init", "--private", cwd=folder)
    (no_git / "src").mkdir()
    assert enabled() == [False, True, True, True] and sandbox.json("status", cwd=no_git / "src")["enabled"]


def test_a_private_memory_reads_the_repositorys_own_and_never_writes_it(enabled):
    theirs = enabled.json("remember", "Theirs.")["id"]
    before = enabled.files(enabled.project)
    enabled.keepd("init", "--private")
    work_in(enabled)
    assert titles(enabled) == ["Theirs.", "Tables change nightly."]
    enabled.keepd("forget", theirs)
    assert titles(enabled) == ["Tables change nightly."]
    enabled.keepd("forget", "--undo", theirs)
    assert len(titles(enabled)) == 2 and enabled.files(enabled.project) == before
    enabled.keepd("init")
    assert titles(enabled) == ["Theirs.", "Tables change nightly."] and "nightly" in in_tree(enabled)


def test_another_repository_in_the_same_place_does_not_inherit(sandbox):
    sandbox.keepd("remember", "--for", "me", "Of the first.")
    shutil.rmtree(sandbox.project)
    assert titles(sandbox, cwd=sandbox.repository("project")) == []
