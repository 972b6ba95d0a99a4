"""Ids through hand edits, clones and moves; large team memories; and adds that must not delay each other."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import keepd
from keepd_daemon.memory.knowledge.drafts import draft
from keepd_daemon.memory.knowledge.entry_directory import MAX_SCANNED_FILES
from keepd_daemon.text.entry import content_id
from tests.support.sandbox import wait_for

BODY = "The harbour office will recieve the seat map by fax, and a clerk types it in before noon."
REWORDED = BODY.replace("a clerk types it in", "someone enters it")


def replace_text(path, old, new):
    path = Path(path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def list_ids(sandbox, **options):
    return [entry["id"] for entry in sandbox.json("list", "fact", **options)]


def clone_project(sandbox):
    sandbox.commit()
    sandbox.git("clone", "-q", str(sandbox.project), str(sandbox.home / "clone"))
    return sandbox.home / "clone"


def test_a_reworded_entry_has_its_id_and_records_in_a_new_clone(enabled, client):
    enabled.commit()
    kept, forgotten = (client.add("fact", title, BODY) for title in ("Seat maps", "Deck plans"))
    client.forget(forgotten.id)
    replace_text(kept.path, BODY, REWORDED)
    assert list_ids(enabled, cwd=clone_project(enabled)) == [kept.id]


def test_an_entry_copied_with_its_end_record_is_another_entry(enabled, client):
    enabled.commit()
    added = client.add("fact", "Seat maps", BODY)
    text = Path(added.path).read_text()
    Path(added.path).write_text(text + text.removeprefix("# Facts\n").replace("Seat maps", "Deck plans"))
    original_id, copy_id = list_ids(enabled, cwd=clone_project(enabled))
    assert original_id == added.id != copy_id


def test_an_edit_back_to_the_text_before_a_hand_edit_leaves_one_entry(enabled, client):
    added = client.add("fact", "Seat maps", BODY)
    replace_text(added.path, BODY, REWORDED)
    client.edit(added.id, body=BODY)
    assert [(entry.id, entry.body) for entry in client.list("fact")] == [(added.id, BODY)]


def test_fingerprints_follow_a_move(enabled, client):
    added = client.add("fact", "Seat maps", BODY)  # before the first commit, so no record states its id
    enabled.keepd("daemon", "stop")
    replace_text(added.path, BODY, REWORDED)
    assert list_ids(enabled, cwd=enabled.project.rename(enabled.home / "ferry")) == [added.id]


def test_fingerprints_that_are_keyed_by_path_are_read_and_moved(enabled, client):
    added = client.add("fact", "Seat maps", BODY)
    enabled.keepd("daemon", "stop")
    (state_path,) = enabled.state.glob("marks/*.json")
    state_path.rename(state_path.with_stem(content_id(added.path)))
    replace_text(added.path, BODY, REWORDED)
    assert list_ids(enabled) == [added.id]
    enabled.keepd("daemon", "stop")
    assert list(enabled.state.glob("marks/*.json")) == [state_path]


def test_only_doctor_searches_for_a_typo_fix(enabled, client):
    old = draft("fact", "Seat maps", BODY)
    text = f"{old.text.replace('recieve', 'receive')}\n<!-- keepd: forget {old.id} -->\n"
    path = enabled.write(enabled.memory / "project/facts.md", text)
    with pytest.raises(keepd.KeepdError, match="no entry"):
        client.add("fact", "Portal", "No more faxes.", supersedes=old.id)
    assert "no longer matches an entry" in enabled.keepd("doctor", status=1).stdout
    assert path.read_text() == text
    enabled.keepd("doctor", "--fix", status=None)
    assert client.list("fact") == [] == client.status().problems


def test_a_large_team_memory_never_briefs_an_entry_as_it_was_before_a_hand_edit(sandbox, client):
    sandbox.keepd("init", "--team")
    for number in range(MAX_SCANNED_FILES + 1):
        sandbox.write(sandbox.memory / f"entries/facts/{number}.md", f"## [2026-01-02] Fact {number}\n")
    added = client.add("fact", "Cap", "Cap number 0.")
    for number in range(5):
        replace_text(added.path, f"number {number}", f"number {number + 1}")
        assert f"Cap number {number + 1}." in client.brief().text


def test_an_add_that_waits_for_git_delays_no_other_add(sandbox, client):
    started, released = sandbox.root / "started", sandbox.root / "released"
    script = f"""#!/bin/sh
case "$*" in *"config user.name")
    touch {started}
    while [ -d {sandbox.home} -a ! -e {released} ]; do sleep 0.05; done;;
esac
exec {shutil.which("git")} "$@"
"""
    slow_git = sandbox.write("bin/git", script)
    slow_git.chmod(0o755)
    sandbox.keepd("init", "--team", env={"PATH": f"{slow_git.parent}:{sandbox.env['PATH']}"})
    with keepd.Client(project=sandbox.repository("other")) as other_client, ThreadPoolExecutor(1) as pool:
        other_client.add("fact", "First", "It loads the file.")
        other_client.add("fact", "Second", "The next add runs on the shared thread.")
        team_add = pool.submit(client.add, "fact", "Team", "It needs the author.")
        try:
            wait_for(started.exists)
            assert other_client.add("fact", "Third", "Not delayed.").created and not team_add.done()
        finally:
            released.touch()
        assert client.show(team_add.result().id).author == "Test"
