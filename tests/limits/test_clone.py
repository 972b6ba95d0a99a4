"""A cloned repository cannot make keepd run a command, write outside its stores, or read other files."""

import contextlib
import json
import os
import socket

import pytest

import keepd
from keepd_daemon.merge.attributes import quote_value
from keepd_daemon.merge.command import build_driver_command
from keepd_daemon.review.evidence import Finding
from tests.support.canon import PENDING, WORK, claim
from tests.support.chat import Chat
from tests.support.proposals import offer

SECRET = "quokka"
MEMORY_FILES = (
    *(".memory-config.md", ".gitignore", ".last-sync", "workflows.yaml", "corrections-queue.md"),
    *(f"{name}.md" for name in ("active-context", "product-context", "progress", "patterns", "glossary")),
    *("project/facts.md", "project/gotchas.md", "agents/scout.md", "decisions/ADR-001-a.md"),
    "sessions/2026-01-01-1200.md",
)
MEMORY_FOLDERS = ("project", "agents", "sessions", "decisions", ".handoffs")
ROOTS = (".ai/memory", ".claude/memory", ".cks/control-plane/memory")
PROJECT_FILES = (".gitignore", ".correction-ignore", ".prd/PRD-STATE.md", ".kon/todos.json")
CKS_FILES = (".cks/control-plane/config.yaml", ".cks/control-plane/sync-queue/a.json")
# The only addition to a clone's git configuration. No part of it comes from the clone.
DRIVER_SECTION = (
    f'[merge "keepd"]\n\tname = keepd merge by entry\n\tdriver = {quote_value(build_driver_command())}\n'
).encode()


class Scene:
    """An upstream repository, and beside it a folder of the user's that no clone may reach."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.upstream = sandbox.repository("upstream")
        self.outside = sandbox.home / "outside"
        self.clone = sandbox.home / "clone"
        self.ran = sandbox.home / "ran"
        self.command = f"touch {self.ran}"
        text = f"# {SECRET}\n\n## [2026-01-01] The {SECRET} key\n\n## Current Focus\n\n{SECRET}\n"
        for name in (*MEMORY_FILES, *PROJECT_FILES, *CKS_FILES):
            for root in ROOTS if name in MEMORY_FILES else ():
                sandbox.write(self.outside / root / name, text)
            sandbox.write(self.outside / name, text)
        sandbox.write(self.outside / ".kon/todos.json", json.dumps({"items": [{"id": "a", "text": SECRET}]}))

    def write(self, name, text):
        return self.sandbox.write(self.upstream / name, text)

    def link(self, name, target=None):
        (self.upstream / name).parent.mkdir(parents=True, exist_ok=True)
        (self.upstream / name).symlink_to(target or self.outside / name)

    @contextlib.contextmanager
    def cloned(self):
        self.sandbox.git("add", "-Af", cwd=self.upstream)
        self.sandbox.git("commit", "-qm", "Start", cwd=self.upstream)
        self.sandbox.git("clone", "-q", self.upstream, self.clone)
        before = self._elsewhere()
        with keepd.Client(project=self.clone) as client:
            yield client
        self.sandbox.keepd("daemon", "stop")  # which finishes the writes that nobody waited for
        assert not self.ran.exists()
        assert self._elsewhere() == before
        kept = self.sandbox.files(self.sandbox.home / ".local") | self.sandbox.files(self.clone)
        assert not [path for path in kept if SECRET.encode() in kept[path] and path.resolve() == path]

    def _elsewhere(self):
        stores = (self.clone, self.sandbox.home / ".local")
        found = {
            path: data for path, data in self.sandbox.files().items() if {*stores}.isdisjoint(path.parents)
        }
        git_files = [self.clone / ".git/config", *(self.clone / ".git/hooks").rglob("*")]
        git_contents = {path: path.read_bytes().replace(DRIVER_SECTION, b"", 1) for path in git_files}
        return found, git_contents, sorted(self.outside.rglob("*"))

    def work(self, client):
        """A conversation and every kind of request. Refusals are fine; no answer may hold the secret."""
        client.ping()
        chat = Chat(self.sandbox, cwd=self.clone)
        actions = [
            *(chat.start, client.init, lambda: chat.fill(86).prompt("No, use the key instead")),
            lambda: chat.tool("Edit", file_path=str(self.clone / "a.py")),
            *(chat.stop, chat.compact, lambda: client.add("fact", "Tides", "Two a day.")),
            lambda: client.add("note", "Tides", "Two a day.", agent="scout"),
            lambda: client.sync(chat.id, summary="Did it", focus="Tides", done=["Charts"]),
            *(lambda: client.handoff(chat.id), lambda: client.reflect(chat.id), client.brief, client.status),
            *(client.config, client.export, client.workflows, client.list_todos, client.review),
            *(lambda: client.search("key"), lambda: client.search("key", cross_project=True)),
            *(
                lambda: client.grep("key"),
                lambda: client.add_todo("Dredge"),
                lambda: client.import_("claude"),
            ),
            lambda: client.finish_session(client.start_session("/kon:quick", "Dredge").id),
            lambda: client.keep_project_only(offer(client).id),
            lambda: client.approve(client.propose(kind="knowledge", name="Tides", body="Two.")[0].id),
            *(client.canon_init, client.canon_apply, client.remote_push, client.remote_pull),
            *(lambda: client.set_config("auto_clear", True), lambda: chat.send("SessionEnd")),
        ]
        answers = []
        for action in actions:
            try:
                answer = action()
                answers.append(repr(getattr(answer, "raw", answer)))
            except keepd.KeepdError as error:
                answers.append(str(error))
        assert [answer for answer in answers if SECRET in answer] == []
        return "\n".join(answers)


@pytest.fixture
def scene(sandbox, client):
    return Scene(sandbox)


@pytest.mark.parametrize(
    "links",
    [
        (".ai", ".claude", ".cks", ".kon", ".prd"),
        (".ai/memory", ".claude/memory", ".cks/control-plane"),
        (".cks/control-plane/memory", ".cks/control-plane/sync-queue"),
        *([f"{root}/{name}" for name in MEMORY_FOLDERS] for root in ROOTS),
        *([*(f"{root}/{name}" for name in MEMORY_FILES), *PROJECT_FILES, *CKS_FILES] for root in ROOTS),
    ],
    ids=lambda links: links[0],
)
def test_symlinks_in_every_store_location(scene, links):
    for name in links:
        scene.link(name)
    with scene.cloned() as client:
        assert "symlink" in scene.work(client)


def test_a_store_cannot_be_linked_into_git(scene):
    scene.link(".ai/memory", "../.git/hooks")
    scene.link(".kon", ".git/hooks")
    with scene.cloned() as client:
        assert "symlink" in scene.work(client)


def test_tracked_settings_reach_nothing_until_trusted(scene):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        remote = f"supabase_url: http://{address}\nsupabase_service_key: made-up\norg_id: a\nproject_id: b\n"
        folders = ("knowledge_workspace", "canon_workspace", "project_search_paths", "semantic_model")
        settings = "".join(f"{key}: {scene.outside}\n" for key in folders) + "canon_auto_apply: true\n"
        scene.write(
            ".ai/memory/.memory-config.md", f"---\n{settings}postgres_url: postgres://{address}/a\n---\n"
        )
        scene.write(".cks/control-plane/config.yaml", remote)
        scene.write(".claude/settings.local.json", json.dumps({"autoMemoryDirectory": str(scene.outside)}))
        with scene.cloned() as client:
            assert "keepd trust" in scene.work(client)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    with keepd.Client(project=scene.clone) as client:
        client.set_config("project_search_paths", str(scene.outside))
        assert SECRET in repr(client.search("key", cross_project=True))


def test_text_in_a_clone_stays_text(scene):
    shell = f"$({scene.command})"
    python = f"!!python/object/apply:os.system ['{scene.command}']"
    scene.write(".ai/memory/workflows.yaml", f"/kon:quick: {{steps: ['{shell}', ../../a]}}\n/b: {python}\n")
    scene.write(".ai/memory/.memory-config.md", f"---\nproject_search_paths: [{python}]\n---\n")
    scene.write(".kon/todos.json", json.dumps({"items": [{"id": "../../outside/a", "text": shell}]}))
    scene.write(".gitattributes", f"* filter={shell.replace(' ', '${IFS}')} diff=own merge=own\n")
    scene.write(
        ".gitconfig", f'[core]\nfsmonitor = {scene.command}\n[diff "own"]\ntextconv = {scene.command}\n'
    )
    for module in ("keepd/__init__", "keepd_daemon/__init__", "msgspec", "sitecustomize", "yaml"):
        scene.write(f"{module}.py", f"open({str(scene.ran)!r}, 'w')\n")
    with scene.cloned() as client:
        scene.sandbox.keepd("status", cwd=scene.clone)  # the daemon is started from inside the clone
        assert shell in scene.work(client)
        client.delete_todo("../../outside/a")


def test_a_cited_file_of_the_clone_is_not_followed_out_of_it(scene):
    scene.write("docs/real.md", "Current Focus\n")
    scene.link("docs/alias.md", "real.md")
    scene.link("docs/plan.md", scene.outside / "progress.md")
    scene.link("manual", scene.outside)
    sources = {
        "docs/alias.md": Finding.IN_FILE,
        "docs/plan.md:3": Finding.NO_SOURCE,
        "manual/progress.md": Finding.NO_SOURCE,
        f"{scene.clone}/docs/plan.md": Finding.NO_SOURCE,
    }
    with scene.cloned() as client:
        for source, finding in sources.items():
            (offered,) = client.propose(
                kind="knowledge", name=source, body=f"See {source}", source=source, excerpt="Current Focus"
            )
            assert finding.value in repr(client.review_item(offered.id)), source


def test_a_canon_workspace_in_a_clone_keeps_to_itself(scene):
    targets = ("../../outside/a.md", f"{scene.outside}/a.md", "../.git/hooks/a.md", "core/user/state/a.md")
    claims = [claim(number, target_file=target) for number, target in enumerate(targets, 2)]
    scene.write(f"canon/{PENDING}", claim(1) + "".join(claims))
    scene.write("canon/core/system/CANON.md", '---\nschema_version: "1.0"\n---\n')
    scene.link("canon/core/user/state", scene.outside)
    scene.link("canon/core/user/knowledge/linked.md", scene.outside / "progress.md")
    # These make the folder pass for a bare repository, whose hooks and settings git would obey.
    scene.write("canon/HEAD", "ref: refs/heads/main\n")
    scene.write("canon/config", "[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\n")
    for name in ("objects/keep", "refs/keep", "hooks/pre-commit"):
        scene.write(f"canon/{name}", f"#!/bin/sh\n{scene.command}\n").chmod(0o755)
    with scene.cloned() as client:
        workspace = scene.clone / "canon"
        for action in (client.canon_init, client.canon_apply, client.canon_verify):
            with contextlib.suppress(keepd.KeepdError):
                assert SECRET not in repr(action(workspace=workspace))
        for name in ("HEAD", "core/user/knowledge/linked.md"):
            os.unlink(workspace / name)
        if (workspace / PENDING).exists():
            client.canon_apply(workspace=workspace)
        assert "Body of claim 1" in (workspace / WORK).read_text()
