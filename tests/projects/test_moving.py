"""A moved repository keeps what it had, even when another takes its place."""

import json
import shutil

import pytest

import keepd
from tests.support.chat import Chat
from tests.support.proposals import offer


def move(sandbox):
    """Returns a client for the repository in its new place, and one for a new repository in the old."""
    moved = sandbox.project.rename(sandbox.home / "moved")
    return keepd.Client(moved), keepd.Client(sandbox.repository("project"))


def workspace(client):
    return next(setting.value for setting in client.config().settings if setting.key == "canon_workspace")


def memories(client):
    return [entry.id for entry in client.list("memory")]


def test_trust_follows_a_move_but_no_clone_or_copy(enabled, client):
    enabled.write(enabled.memory / ".memory-config.md", '---\ncanon_workspace: "/canon"\n---\n')
    enabled.commit()
    client.trust()
    enabled.git("clone", "-q", enabled.project, enabled.home / "clone")
    shutil.copytree(enabled.project, enabled.home / "copy")
    assert [workspace(keepd.Client(enabled.home / name)) for name in ("clone", "copy")] == [None, None]
    moved, _ = move(enabled)
    assert workspace(moved) == "/canon"
    enabled.write("moved/.ai/memory/.memory-config.md", '---\ncanon_workspace: "/other"\n---\n')
    assert workspace(moved) is None


def test_a_pause_follows_a_move_and_is_ended_there(enabled, client):
    client.pause(here=True)
    moved, newcomer = move(enabled)
    assert moved.status().paused
    assert moved.resume().elsewhere == []
    assert not moved.status().paused and not newcomer.status().paused


def test_handled_corrections_add_up_and_follow_a_move(enabled, client):
    chat = Chat(enabled)
    for text in ("No, use Celsius", "No, use metres"):
        chat.prompt(text)
        client.sync(handled_corrections=[queued.id for queued in client.sync().corrections])
    moved, newcomer = move(enabled)
    assert [queued.text for queued in moved.reflect().corrections] == ["No, use Celsius", "No, use metres"]
    assert newcomer.reflect().corrections == []


def test_each_of_two_repositories_in_one_place_has_its_own_forgotten_entries(enabled, client):
    entry = client.approve(offer(client, type="project").id).entry
    client.forget(entry)
    moved, newcomer = move(enabled)
    assert memories(moved) == []
    assert newcomer.approve(offer(newcomer, type="project").id).entry == entry
    assert (memories(moved), memories(newcomer)) == ([], [entry])
    newcomer.forget(entry)
    moved.restore(entry)
    assert (memories(moved), memories(newcomer)) == ([entry], [])


def test_a_fresh_clone_that_takes_over_the_memories_takes_over_what_was_forgotten(enabled, client):
    origin = ("remote", "add", "origin", "https://example.invalid/harbour/ferry.git")
    enabled.git(*origin)
    client.forget(client.approve(offer(client, type="project").id).entry)
    for _ in range(2):
        shutil.rmtree(enabled.project)
        enabled.git(*origin, cwd=enabled.repository("project"))
        assert memories(client) == []
        client.add_todo("Claims the folder")
        assert memories(client) == [] and len(client.forgotten()) == 1


@pytest.mark.parametrize("moves", [False, True])
def test_a_tombstone_that_names_only_a_path_still_holds(enabled, client, moves):
    client.forget(client.approve(offer(client, type="project").id).entry)
    data_directory = enabled.home / client.paths().data
    enabled.keepd("daemon", "stop")
    log = data_directory / "forgotten-entries.jsonl"
    tombstone = json.loads(log.read_text().splitlines()[1])
    del tombstone["project_id"]
    legacy = {"tombstones": [tombstone | {"project": str(enabled.project)}]}
    (data_directory / "forgotten.json").write_text(json.dumps(legacy))
    log.unlink()
    assert memories(move(enabled)[0] if moves else client) == []
