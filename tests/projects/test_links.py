"""A memory behind the user's own link, and links that are not followed."""

import shutil

import pytest

from tests.support.chat import Chat


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


@pytest.fixture
def notes(sandbox):
    (sandbox.root / "my notes").mkdir()
    return sandbox.root / "my notes"


@pytest.mark.parametrize("name, below", [(".ai", "memory"), (".ai/memory", ""), (".claude/memory", "")])
def test_trust_allows_the_users_own_link(sandbox, notes, name, below):
    made = link(sandbox.project / name, notes)
    assert "keepd trust" in sandbox.keepd("init", status=1).stderr
    assert all(f"{name} is a symlink" in Chat(sandbox).start().context for _ in range(2))
    assert sandbox.json("trust")["links"] == {str(made): str(notes / below)}
    sandbox.keepd("init")
    sandbox.keepd("add", "gotcha", "Otters steal ropes", "Tie them twice.")
    assert "Otters" in (notes / below / "project/gotchas.md").read_text()
    assert "Otters" in sandbox.keepd("search", "ropes").stdout

    chat = Chat(sandbox)
    assert "Otters" in chat.start().context
    assert chat.fill(96).prompt().blocked
    sandbox.keepd("sync", "--conversation", chat.id, "--summary", "Tied the ropes")
    assert not chat.prompt().blocked and "Tied the ropes" in sandbox.keepd("brief").stdout

    sandbox.write(notes / below / ".memory-config.md", "---\nhard_block_threshold: 90\n---\n")
    sandbox.keepd("daemon", "stop")
    moved = sandbox.project.rename(sandbox.home / "moved")
    assert sandbox.json("status", cwd=moved)["problems"] == []


def test_trust_allows_a_link_to_the_global_memory(sandbox, notes):
    link(sandbox.home / ".ai/memory", notes)
    assert "keepd trust" in sandbox.keepd("status").stdout
    sandbox.keepd("trust")
    sandbox.keepd("add", "fact", "Tides", "Two a day.", "--global")
    assert (notes / "project/facts.md").exists()


def test_a_tracked_link_cannot_be_trusted_nor_inherit_trust(sandbox, notes):
    link(sandbox.memory, notes)
    sandbox.keepd("trust")
    sandbox.commit()
    upstream = sandbox.project.rename(sandbox.home / "upstream")
    sandbox.git("clone", "-q", upstream, sandbox.project, cwd=sandbox.home)
    assert "git tracks that link" in sandbox.keepd("trust", status=1).stderr
    assert "not followed" in sandbox.keepd("init", status=1).stderr
    assert list(notes.iterdir()) == []


def test_a_link_that_comes_to_lead_elsewhere_waits_again(sandbox, notes):
    between = link(sandbox.home / "between", notes)
    link(sandbox.memory, between)
    sandbox.keepd("trust")
    between.unlink()
    link(between, sandbox.repository("private"))
    assert "keepd trust" in sandbox.keepd("init", status=1).stderr


@pytest.mark.parametrize("target", ["../..", "../.git/hooks", "../../other/.git"])
def test_no_trust_allows_a_folder_around_the_project_or_a_git_folder(sandbox, target):
    sandbox.repository("other")
    link(sandbox.memory, target)
    assert "Replace it" in sandbox.keepd("trust", status=1).stderr
    sandbox.keepd("init", status=1)


def test_a_trusted_folder_that_is_gone_is_reported_and_not_made_again(sandbox, notes):
    link(sandbox.project / ".ai", notes)
    sandbox.keepd("trust")
    sandbox.keepd("init")
    shutil.rmtree(notes)
    assert "where there is no folder" in sandbox.keepd("add", "fact", "a", "b", status=1).stderr
    assert "where there is no folder" in Chat(sandbox).start().context
    assert not notes.exists()


@pytest.mark.parametrize("name", ["agents", "decisions", "sessions", "design", "agents/scout.md", "lost.md"])
def test_a_link_inside_the_memory_that_is_not_followed_is_reported(enabled, notes, name):
    link(enabled.memory / name, "nowhere" if name == "lost.md" else notes)
    for command in ("status", "brief"):
        assert enabled.keepd(command).stdout.count(f".ai/memory/{name} is a symlink") == 1


def test_status_names_such_links_at_any_depth_and_in_every_store(enabled, notes):
    paths = enabled.json("paths")
    places = [f"{enabled.memory}/a/b/c/d", f"{paths['repo_store']}/memory", f"{paths['canon']}/core/user"]
    links = [link(enabled.home / place, notes) for place in places]
    status = enabled.keepd("status").stdout
    assert [status.count(f"{made} is a symlink") for made in links] == [1, 1, 1]
