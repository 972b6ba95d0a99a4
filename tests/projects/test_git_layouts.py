"""Submodules, their worktrees, and repositories that keep their references in a reftable."""

import pytest

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import find_project
from keepd_protocol.envelope import Caller
from tests.support.canon import PENDING, Workspace, claim
from tests.support.chat import Chat
from tests.support.conda import conda_bin


def add_submodule(sandbox, parent, name):
    source = sandbox.repository(f"sources/{name}")
    sandbox.commit(cwd=source)
    sandbox.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", source, name, cwd=parent)
    return parent / name


def add_worktree(sandbox, repository):
    sandbox.git("worktree", "add", "-q", "-b", "side", sandbox.home / "tree", cwd=repository)
    return sandbox.home / "tree"


def superproject(sandbox, folder):
    state = StorePath.at(sandbox.state)
    found = find_project(Home(sandbox.home, state, state), Caller(str(folder))).superproject
    return found and found.base


@pytest.mark.parametrize("name, sparse", [("lib", False), ("third party/bücher", False), ("lib", True)])
def test_a_submodules_worktree_shares_the_submodules_memory(sandbox, name, sparse):
    submodule = add_submodule(sandbox, sandbox.project, name)
    if sparse:  # which moves core.worktree to another file
        sandbox.git("sparse-checkout", "init", cwd=submodule)
    created = sandbox.json("init", cwd=add_worktree(sandbox, submodule))
    assert created["memory"] == str(submodule / ".ai/memory")
    assert not list(sandbox.project.glob(".git/**/.ai"))


def test_a_worktree_whose_main_one_git_does_not_record_keeps_its_own_memory(sandbox):
    main = sandbox.home / "main"
    sandbox.git("init", "-q", "--separate-git-dir", sandbox.home / "elsewhere", main)
    sandbox.commit(cwd=main)
    tree = add_worktree(sandbox, main)
    assert sandbox.json("init", cwd=tree)["memory"] == str(tree / ".ai/memory")


def test_the_worktrees_of_a_bare_repository_meet_in_it(sandbox):
    sandbox.commit()
    bare = sandbox.home / "bare.git"
    sandbox.git("clone", "-q", "--bare", sandbox.project, bare)
    tree = add_worktree(sandbox, bare)
    assert sandbox.json("init", cwd=tree)["memory"] == str(bare / ".ai/memory")
    assert sandbox.json("status", cwd=tree)["problems"] == []


def test_memory_that_an_earlier_version_put_in_the_git_folder_is_read_and_reported(sandbox):
    submodule = add_submodule(sandbox, sandbox.project, "lib")
    tree = add_worktree(sandbox, submodule)
    misplaced = sandbox.project / ".git/modules/lib/.ai"
    sandbox.write(misplaced / "memory/project/facts.md", "## [2026-01-01] Tides\n")
    assert "Tides" in sandbox.keepd("list", "facts", cwd=tree).stdout
    assert f"Move its .ai folder to {submodule}" in sandbox.keepd("status", cwd=tree).stdout
    misplaced.rename(submodule / ".ai")
    assert "Tides" in sandbox.keepd("list", "facts", cwd=tree).stdout
    assert sandbox.json("status", cwd=tree)["problems"] == []


def test_a_submodule_knows_the_nearest_memory_around_it(sandbox):
    outer = add_submodule(sandbox, sandbox.project, "vendor/outer")
    inner = add_submodule(sandbox, outer, "inner")
    assert superproject(sandbox, inner) is None
    sandbox.keepd("init")
    for folder in (outer, inner, add_worktree(sandbox, outer)):
        assert superproject(sandbox, folder) == sandbox.project
    assert superproject(sandbox, sandbox.repository("project/unrelated")) is None
    sandbox.keepd("init", cwd=outer)
    assert superproject(sandbox, inner) == outer


@pytest.fixture
def reftable(sandbox):
    """From now on, the sandbox's new repositories use a reftable."""
    sandbox.env["PATH"] = f"{conda_bin('git', '>=2.47')}:{sandbox.env['PATH']}"
    sandbox.git("config", "--global", "init.defaultRefFormat", "reftable")
    return sandbox


def test_a_reftables_branch_is_named_and_followed(reftable):
    project = reftable.repository("tabled")
    assert ".invalid" in (project / ".git/HEAD").read_text()
    reftable.keepd("init", cwd=project)

    def branch_in_snapshot(folder):
        before = set(project.glob(".ai/memory/sessions/*[0-9].md"))
        chat = Chat(reftable, cwd=folder)
        chat.start()
        chat.prompt("Chart the tides")
        chat.compact()
        (snapshot,) = set(project.glob(".ai/memory/sessions/*[0-9].md")) - before
        return snapshot.read_text().partition("Branch:")[2].partition("|")[0].strip()

    assert branch_in_snapshot(project) == "main"
    reftable.commit(cwd=project)
    tree = add_worktree(reftable, project)
    assert branch_in_snapshot(tree) == "side"
    reftable.git("checkout", "-q", "-b", "feature/tides", cwd=tree)
    assert branch_in_snapshot(tree) == "feature/tides"
    reftable.git("checkout", "-q", "--detach", cwd=tree)
    assert branch_in_snapshot(tree) == ""


def test_canon_waits_for_a_revert_that_a_reftable_records(reftable):
    canon = Workspace(reftable)
    canon.write("note", "one\n")
    canon.commit()
    canon.git("revert", "--no-commit", "HEAD")
    canon.write(PENDING, claim(1))
    apply = ("canon", "apply", "--workspace", canon.root)
    assert "revert is in progress" in reftable.keepd(*apply, status=1).stderr
    canon.git("revert", "--abort")
    reftable.keepd(*apply)
    assert canon.subjects()[-1].startswith("memory: consolidation")
