"""Memory through git's merge, rebase, cherry-pick, revert and stash."""

import os
import shlex
import sys

import pytest

from keepd_daemon.merge.command import build_driver_command
from tests.teams.people import people

FACTS = ".ai/memory/project/facts.md"
UNION = "/project/*.md merge=union -whitespace\n"


@pytest.fixture
def ada():
    with people("Ada") as (ada,):
        ada.entry_id = ada.client.add("fact", "Timeout", "30 seconds.").id
        ada.commit()
        yield ada


def diverge(checkout, their_change, our_change):
    """Commit `their_change` on the branch `side`, and `our_change` on `main`."""
    checkout.git("checkout", "-qb", "side")
    their_change()
    checkout.commit("Theirs")
    checkout.git("checkout", "-q", "main")
    our_change()
    checkout.commit("Ours")


def run_merge(checkout):
    return checkout.sandbox.run("git", "merge", "--no-edit", "side", cwd=checkout.path).returncode


def list_titles(checkout):
    return sorted(entry.title for entry in checkout.entries().values())


def replace_text(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def add_on_both_branches(checkout):
    diverge(checkout, lambda: checkout.client.remember("Theirs"), lambda: checkout.client.remember("Ours"))


@pytest.mark.parametrize("command", [("merge", "--no-edit"), ("rebase",)], ids=lambda command: command[0])
def test_a_purged_entry_stays_purged(ada, command):
    diverge(ada, lambda: ada.client.remember("Fog"), lambda: ada.keepd("forget", "--purge", ada.entry_id))
    ada.git(*command, "side")
    assert "30 seconds" not in ada.git("show", f"HEAD:{FACTS}") and list_titles(ada) == ["Fog"]


def test_a_resolved_blocker_stays_resolved(ada):
    ada.sync(blockers=["The ramp is closed"])
    ada.commit()
    diverge(ada, lambda: ada.sync(blockers=["Fog"]), lambda: ada.sync(resolved=["The ramp is closed"]))
    assert run_merge(ada) == 0
    text = (ada.memory / "active-context.md").read_text()
    assert "## Blockers\n- Fog\n" in text and "ramp" not in text


def test_two_syncs_of_one_focus_merge(ada):
    ada.sync(focus="First")
    ada.commit()
    diverge(ada, lambda: ada.sync(focus="Second"), lambda: ada.sync(focus="Third"))
    assert run_merge(ada) == 0
    text = (ada.memory / "active-context.md").read_text()
    assert "First" not in text and "Second" in text and "Third" in text


def test_two_hand_edits_of_one_entry_conflict(ada):
    path = ada.path / FACTS
    diverge(ada, lambda: replace_text(path, "30 s", "60 s"), lambda: replace_text(path, "30 s", "90 s"))
    assert run_merge(ada) == 1 and f"UU {FACTS}" in ada.git("status", "--porcelain")
    our_side, _, their_side = path.read_text().partition("\n=======\n")
    assert "90 seconds" in our_side and "60 seconds" in their_side


def test_a_revert_removes_its_entry(ada):
    for title in ("Wrong", "Later"):
        ada.client.remember(title)
        ada.commit()
    ada.git("revert", "--no-edit", "HEAD~1")
    assert list_titles(ada) == ["Later", "Timeout"]


def test_a_cherry_pick_brings_only_its_entry(ada):
    ada.git("checkout", "-qb", "side")
    for title in ("First", "Second"):
        ada.client.remember(title)
        ada.commit()
    ada.git("checkout", "-q", "main")
    ada.git("cherry-pick", "side")
    assert list_titles(ada) == ["Second", "Timeout"]


def test_a_stash_applies_over_a_new_entry(ada):
    ada.client.remember("Stashed")
    ada.git("stash")
    ada.client.remember("Committed")
    ada.commit()
    ada.git("stash", "pop")
    assert list_titles(ada) == ["Committed", "Stashed", "Timeout"]


def test_a_merge_needs_no_daemon(ada):
    add_on_both_branches(ada)
    ada.keepd("daemon", "stop")
    assert run_merge(ada) == 0 and ada.sandbox.daemon_pid() is None
    assert ada.git("status", "--porcelain") == "" and list_titles(ada) == ["Ours", "Theirs", "Timeout"]


def test_the_first_write_overrides_a_committed_union_in_every_worktree(ada):
    (ada.memory / ".gitattributes").write_text(UNION + "glossary.md merge=ours\n")
    ada.commit()
    clone = ada.sandbox.home / "a 100%A clone"
    ada.git("clone", "-q", ada.path, clone)
    config = (clone / ".git/config").read_bytes() + b"[user]\n\tname = Ada\n# caf\xe9"
    (clone / ".git/config").write_bytes(config)
    (clone / ".git/info/attributes").write_text("progress.md -merge\n")
    ada.sandbox.keepd("brief", cwd=clone)
    assert (clone / ".git/config").read_bytes() == config

    ada.sandbox.keepd("remember", "Fog", cwd=clone)
    ada.sandbox.git("worktree", "add", "-q", "../linked", cwd=clone)
    paths = (FACTS, ".ai/memory/glossary.md", ".ai/memory/progress.md")
    output = ada.sandbox.git("check-attr", "merge", *paths, cwd=clone.parent / "linked")
    assert [line.rpartition(" ")[2] for line in output.splitlines()] == ["keepd", "ours", "unset"]
    assert (clone / ".git/config").read_bytes().startswith(config + b"\n")
    assert "keepd_daemon.merge" in ada.sandbox.git("config", "--local", "merge.keepd.driver", cwd=clone)


def test_doctor_replaces_a_committed_union(ada):
    (ada.memory / ".gitattributes").write_text(UNION + "*.png binary\n")
    ada.keepd("doctor", "--fix", status=None)
    text = (ada.memory / ".gitattributes").read_text()
    assert "union" not in text and text.endswith("/project/*.md merge=keepd\n*.png binary\n")


def test_the_users_own_driver_command_is_kept(ada):
    ada.git("config", "merge.keepd.driver", "true")
    ada.keepd("doctor", "--fix", status=None)
    assert ada.git("config", "--get-all", "merge.keepd.driver") == "true\n"


def test_a_private_memory_leaves_the_git_configuration_alone(ada):
    clone = ada.sandbox.home / "private"
    ada.git("clone", "-q", ada.path, clone)
    config = (clone / ".git/config").read_bytes()
    for arguments in (("init", "--private"), ("remember", "Fog"), ("forget", "--purge", ada.entry_id)):
        ada.sandbox.keepd(*arguments, cwd=clone)
    ada.sandbox.keepd("doctor", "--fix", cwd=clone, status=None)
    assert (clone / ".git/config").read_bytes() == config and not (clone / ".git/info/attributes").exists()


def move_python(checkout, replacement):
    command = checkout.git("config", "merge.keepd.driver").strip()
    checkout.git("config", "merge.keepd.driver", f"{replacement} -BEP{command.partition(' -BEP')[2]}")


@pytest.mark.parametrize("python", ["/missing/python", f"{shlex.quote(sys.executable)} -S"])
def test_git_merges_by_line_after_keepd_is_uninstalled(ada, python):
    ada.client.remember("Later")
    ada.commit()
    diverge(ada, lambda: ada.client.remember("Fog"), lambda: replace_text(ada.path / FACTS, "30 s", "60 s"))
    move_python(ada, python)
    assert run_merge(ada) == 0
    assert all(text in (ada.path / FACTS).read_text() for text in ("60 seconds", "Fog"))


def test_the_fallback_reports_a_conflict(ada):
    add_on_both_branches(ada)
    move_python(ada, "/missing/python")
    assert run_merge(ada) == 1 and "<<<<<<< ours" in (ada.path / FACTS).read_text()


def test_a_write_registers_a_moved_python_again(ada):
    move_python(ada, "/missing/python")
    add_on_both_branches(ada)
    assert run_merge(ada) == 0


def test_a_python_path_with_shell_characters_stays_text(ada, monkeypatch):
    prefix = ada.sandbox.home / "it's 100%A $(false)"
    prefix.symlink_to(sys.prefix)
    add_on_both_branches(ada)
    monkeypatch.setattr(sys, "prefix", str(prefix))
    ada.git("config", "merge.keepd.driver", build_driver_command())
    assert run_merge(ada) == 0


def test_the_driver_runs_no_code_from_the_repository(ada):
    ada.sandbox.write(ada.path / "keepd_daemon/__init__.py", "open('executed', 'w')\n")
    name = "$(touch executed) %A'.md"
    diverge(
        ada,
        lambda: ada.sandbox.write(ada.memory / "agents" / name, "- Theirs\n"),
        lambda: ada.sandbox.write(ada.memory / "agents" / name, "- Ours\n"),
    )
    ada.sandbox.write(ada.path / "msgspec.py", "open('executed', 'w')\n")
    ada.sandbox.git("merge", "--no-edit", "side", cwd=ada.path, env={"PYTHONPATH": "."})
    assert (ada.memory / "agents" / name).read_text() == "- Ours\n- Theirs\n"
    assert not (ada.path / "executed").exists()


@pytest.fixture(params=[(), ("--team",)], ids=["plain", "team"])
def author(request):
    """Has one committed entry, which names a deleted file. A team memory merges without the driver."""
    with people("Ada", init=request.param) as (checkout,):
        checkout.is_team = bool(request.param)
        checkout.change_code("retry.py")
        checkout.entry_id = checkout.client.add("fact", "Timeout", "30 seconds, in `retry.py`.").id
        checkout.commit()
        yield checkout


def merge_as_host(checkout):
    if checkout.is_team:
        (checkout.path / ".git/info/attributes").unlink()
    return run_merge(checkout)


def edit_entry(checkout, *options):
    return lambda: checkout.keepd("edit", checkout.entry_id, *options)


def is_pinned(checkout):
    (entry_id,) = checkout.entries()
    return checkout.client.show(entry_id).pinned


def test_a_pin_and_a_confirmation_merge(author):
    author.git("rm", "-q", "retry.py")
    author.commit()
    author.keepd("check", status=1)
    diverge(
        author, edit_entry(author, "--pin"), lambda: author.keepd("check", "--still-right", author.entry_id)
    )
    assert merge_as_host(author) == 0 and is_pinned(author)
    author.keepd("check", status=0)


def test_a_pin_applies_to_the_other_branchs_new_version(author):
    diverge(author, edit_entry(author, "--pin"), edit_entry(author, "--body", "60 seconds."))
    assert merge_as_host(author) == 0 and is_pinned(author)
    assert "60 seconds" in author.brief().partition("## Pinned")[2]


def test_an_unpin_applies_to_the_other_branchs_new_version(author):
    edit_entry(author, "--pin")()
    author.commit()
    diverge(author, edit_entry(author, "--unpin"), edit_entry(author, "--body", "60 seconds."))
    assert merge_as_host(author) == 0 and not is_pinned(author)


def test_a_pin_in_the_older_format_is_read_and_can_be_removed(ada):
    path = ada.memory / f"upkeep/{ada.entry_id}.json"
    ada.sandbox.write(path, '{"format": 1, "kind": "fact", "pinned": true}')
    assert is_pinned(ada)
    edit_entry(ada, "--unpin")()
    assert not is_pinned(ada) and not path.exists()


def list_concerns(checkout):
    return checkout.sandbox.json("check", cwd=checkout.path, status=None)


@pytest.mark.parametrize(
    "arguments", [("edit", "--body", "90 seconds."), ("forget",), ("forget", "--purge")], ids=" ".join
)
def test_an_edit_that_contradicts_another_branch_is_not_merged_silently(author, arguments):
    edit = edit_entry(author, "--body", "Wait for a minute.")
    diverge(author, edit, lambda: author.keepd(*arguments, author.entry_id))
    if not author.is_team:
        assert run_merge(author) == 1
        assert "Wait for a minute" in (author.path / FACTS).read_text().partition("\n=======\n")[2]
        return
    assert merge_as_host(author) == 0
    (concern,) = [concern for concern in list_concerns(author) if concern["problem"] == "diverged"]
    author.keepd("check", "--still-right", concern["id"])
    assert list_concerns(author) == []


@pytest.mark.parametrize("is_concurrent", [True, False], ids=["concurrent", "sequential"])
def test_check_lists_a_hand_edit_that_another_branch_replaced(is_concurrent):
    with people("Ada", init=["--team"]) as (ada,):
        ada.entry_id = ada.client.add("fact", "Timeout", "30 seconds.").id
        (path,) = (ada.memory / "entries/facts").glob("*.md")
        if not is_concurrent:
            replace_text(path, "30 seconds", "45 seconds")
        ada.commit()
        their_change = (
            (lambda: replace_text(path, "30 seconds", "45 seconds"))
            if is_concurrent
            else (lambda: ada.client.remember("Fog"))
        )
        diverge(ada, their_change, edit_entry(ada, "--body", "90 seconds."))
        assert run_merge(ada) == 0
        if is_concurrent:
            (concern,) = list_concerns(ada)
            assert concern["problem"] == "diverged" and str(path) in concern["detail"]
            assert ada.client.show(concern["id"]).body == "90 seconds."
            ada.keepd("check", "--still-right", concern["id"])
        assert list_concerns(ada) == []


def test_forgetting_one_of_two_diverged_versions_resolves_them():
    with people("Ada", init=["--team"]) as (ada,):
        ada.entry_id = ada.client.add("fact", "Timeout", "30 seconds.").id
        ada.commit()
        diverge(ada, edit_entry(ada, "--body", "A minute."), edit_entry(ada, "--body", "90 seconds."))
        assert run_merge(ada) == 0
        ada.keepd("forget", list_concerns(ada)[-1]["id"])
        assert list_concerns(ada) == [] and len(ada.entries()) == 1


def test_successive_edits_merge_with_an_unrelated_entry(author):
    def edit_twice():
        for body in ("60 seconds.", "90 seconds."):
            edit_entry(author, "--body", body)()

    diverge(author, edit_twice, lambda: author.client.remember("Fog"))
    assert merge_as_host(author) == 0 and list_concerns(author) == []
    assert sorted(entry.body for entry in author.entries().values()) == ["", "90 seconds."]


def test_a_team_entry_that_was_corrected_by_hand_stays_forgotten():
    with people("Ada", init=["--team"]) as (ada,):
        entry_id = ada.client.add("fact", "Timeout", "30 secnods.").id
        ada.commit()
        (path,) = ada.memory.glob("entries/facts/*.md")
        diverge(ada, lambda: replace_text(path, "secnods", "seconds"), lambda: ada.client.forget(entry_id))
        assert run_merge(ada) == 0 and ada.entries() == {}


@pytest.mark.parametrize("init", [(), ("--team",)], ids=["plain", "team"])
def test_two_clones_that_import_one_undated_note_get_one_entry(init):
    with people("Ada", "Ben", init=init) as (ada, ben):
        for checkout, modified_at in ((ada, 1_700_000_000), (ben, 1_750_000_000)):
            path = checkout.path / "notes/ramp.md"
            checkout.sandbox.write(path, "# The ramp\n\nIt ices over in January.\n")
            os.utime(path, (modified_at, modified_at))
            checkout.keepd("import", "notes")
            checkout.commit()
        ben.git("push", "-q")
        ada.git("pull", "-q", "--no-rebase", "--no-edit")
        ada.keepd("import", "notes")
        assert list_titles(ada) == ["The ramp"] and list_concerns(ada) == []
        ada.keepd("forget", *ada.entries())
        assert list_titles(ada) == []


def test_an_earlier_version_stays_forgotten_when_a_purge_changes_its_id(ada):
    secret = "The locker code is K7-4411-Z."
    secret_id = ada.client.add("gotcha", "Locker", secret).id
    quoting_id = ada.client.add("fact", "Key", f"Ask the purser. {secret}").id
    ada.keepd("edit", quoting_id, "--body", "Ask the captain.")
    ada.keepd("forget", "--purge", secret_id)
    assert sorted(entry.body for entry in ada.entries().values()) == ["30 seconds.", "Ask the captain."]
