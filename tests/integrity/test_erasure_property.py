"""Random interleavings of erasures with git, moves and imports. KEEPD_TEST_LONG=1 runs more seeds.

Each text has a marker word of its own. Once it is erased, no output may have that word, and after a purge
or an erased conversation, no file that keepd owns either.
"""

import contextlib
import random
import shutil

import pytest

import keepd
from tests.support import erasure
from tests.support.chat import Chat
from tests.support.dashboard import VIEWS, serving
from tests.support.history import holding, live_turn, past_conversation, said
from tests.support.sandbox import LONG, wait_for

SEED_COUNT = 23 if LONG else 1
ROUND_COUNT = 3 if LONG else 1
SURVIVOR = "survivor0"
ENTRY_KINDS = [erasure.add_fact, erasure.add_short_fact, erasure.add_note, erasure.add_edited_fact]


class Scenario:
    def __init__(self, sandbox, seed, clients):
        self.sandbox, self.random, self._clients = sandbox, random.Random(seed), clients
        self.client = self._open_client(sandbox.project)
        self.worktree_client = None
        self.marker_count = 0
        self.entry_ids = {}  # by marker
        self.quoted_markers = set()  # which only a purge erases
        self.chats = {}  # by marker
        self.hidden_markers, self.deleted_markers = set(), set()
        self.commits = []
        self.steps = []

    def _open_client(self, directory):
        return self._clients.enter_context(keepd.Client(project=directory))

    def _create_marker(self):
        self.marker_count += 1
        return f"marker{self.marker_count}x"

    def _try_git(self, *arguments):
        return self.sandbox.run("git", *arguments).returncode == 0

    def _choose_visible_marker(self, excluded_markers=()):
        """Git may have removed every entry, so one is added if necessary."""
        visible_ids = {entry.id for entry in self.client.list("all")}
        markers = [
            marker
            for marker, entry_id in self.entry_ids.items()
            if entry_id in visible_ids and marker not in {*excluded_markers, *self.hidden_markers}
        ]
        return self.random.choice(markers) if markers else self.add_entry()

    def add_entry(self):
        marker = self._create_marker()
        self.entry_ids[marker] = self.random.choice(ENTRY_KINDS)(self.sandbox, self.client, marker)
        self.commit()
        return marker

    def add_quoted_entry(self):
        marker = self._create_marker()
        sentence = erasure.create_sentence(marker)
        self.entry_ids[marker] = erasure.add_fact(self.sandbox, self.client, marker)
        self.quoted_markers.add(marker)
        self.client.add("decision", "Pier staffing", f"Nobody waits. {sentence}")
        self.client.sync(summary=f"Learnt this. {sentence}", done=[sentence])
        past_conversation(self.sandbox, f"older-{self.marker_count}", said(f"I typed {marker} at the pier."))
        self.commit()

    def add_imported_note(self):
        marker = self._create_marker()
        text = f"# Note {self.marker_count}\n\n{erasure.create_sentence(marker)}\n"
        self.sandbox.write(f"notes/{self.marker_count}.md", text)
        self.client.import_(self.sandbox.home / "notes")
        self.entry_ids[marker] = erasure.find_entry_id(self.client, marker)
        self.commit()

    def converse(self):
        marker = self._create_marker()
        self.chats[marker] = chat = Chat(self.sandbox)
        live_turn(chat, f"No, feed the {marker} at dawn")
        chat.send("PreCompact", trigger="manual")

    def fork(self):
        fork = Chat(self.sandbox)
        shutil.copy(self.random.choice(list(self.chats.values())).transcript, fork.transcript)
        fork.start("resume")
        live_turn(fork, "Now groom the numbat")
        fork.send("PreCompact", trigger="manual")

    def forget(self):
        marker = self._choose_visible_marker(self.quoted_markers)
        self.client.forget(self.entry_ids[marker])
        self.hidden_markers.add(marker)

    def purge(self):
        marker = self._choose_visible_marker()
        self.client.forget(self.entry_ids[marker], purge=True)
        self.hidden_markers.add(marker)
        self.deleted_markers.add(marker)
        assert [
            path for path in holding(self.sandbox, marker) if path.is_relative_to(self.sandbox.project)
        ] == []

    def forget_conversation(self):
        marker = self.random.choice(sorted(self.chats.keys() - self.hidden_markers))
        self.client.history_forget(self.chats[marker].id)
        self.hidden_markers.add(marker)
        self.deleted_markers.add(marker)

    def expire_conversation(self):
        marker = self._create_marker()
        transcript = past_conversation(self.sandbox, f"old-{self.marker_count}", said(marker, days_ago=40))
        self.client.history_import()
        assert self.client.history_search(marker)
        self.client.set_config("history_retention_days", 30, global_scope=True)
        wait_for(lambda: not self.client.history_search(marker))
        transcript.unlink()  # or an import would restore it
        self.client.set_config("history_retention_days", None, global_scope=True)
        self.hidden_markers.add(marker)
        self.deleted_markers.add(marker)

    def commit(self):
        self.sandbox.commit()
        self.commits.append(self.sandbox.git("rev-parse", "HEAD").strip())

    def stash(self):
        self.sandbox.git("stash", "--include-untracked")

    def checkout(self):
        self.commit()
        self.sandbox.git(
            "checkout", "-q", "-b", f"branch-{len(self.steps)}", self.random.choice(self.commits)
        )

    def merge(self):
        self.commit()
        if not self._try_git("merge", "--no-edit", self.random.choice(self.commits)):
            self._try_git("checkout", self.random.choice(["--ours", "--theirs"]), ".")
        self.commit()

    def revert(self):
        self.commit()
        if not self._try_git("revert", "--no-edit", "HEAD"):
            self._try_git("revert", "--abort")

    def add_worktree(self):
        directory = self.sandbox.home / f"worktree-{len(self.steps)}"
        self.sandbox.git("worktree", "add", "-q", "--detach", directory, self.random.choice(self.commits))
        self.worktree_client = self._open_client(directory)

    def move(self):
        self.sandbox.project = self.sandbox.project.rename(self.sandbox.home / f"moved-{len(self.steps)}")
        self.sandbox.git("worktree", "repair")
        self.client = self._open_client(self.sandbox.project)

    def import_again(self):
        for note in self.sandbox.home.glob("notes/*.md"):
            note.write_text(note.read_text().replace("ferry", "fery"))
        self.client.import_(self.sandbox.home / "notes")
        self.client.history_import()
        # An edited note has a new entry, and its earlier import is superseded.
        for marker in self.entry_ids.keys() - self.hidden_markers:
            if any(marker in note.read_text() for note in self.sandbox.home.glob("notes/*.md")):
                del self.entry_ids[marker]

    def run_round(self):
        """Run every operation once. Each erasure is followed at once by a random disturbance."""
        for operation in (self.add_entry, self.add_quoted_entry, self.add_imported_note, self.converse):
            self._run_step(operation)
        erasures = [self.forget, self.purge, self.purge, self.forget_conversation, self.expire_conversation]
        disturbances = [self.stash, self.checkout, self.merge, self.revert]
        disturbances += [self.add_worktree, self.fork, self.move, self.import_again]
        self.random.shuffle(erasures)
        self.random.shuffle(disturbances)
        for disturbance in disturbances:
            if erasures:
                self._run_step(erasures.pop())
            self._run_step(disturbance)
            self.check_outputs()

    def _run_step(self, operation):
        self.steps.append(operation.__name__)
        operation()

    def _assert_hidden(self, outputs):
        leaks = [
            (marker, name) for marker in self.hidden_markers for name in outputs if marker in outputs[name]
        ]
        assert leaks == [], self.steps

    def check_outputs(self):
        entry_ids = [self.entry_ids[marker] for marker in self.hidden_markers if marker in self.entry_ids]
        for client in filter(None, [self.client, self.worktree_client]):
            outputs = erasure.collect_outputs(client, [SURVIVOR, *self.hidden_markers], entry_ids)
            assert all(SURVIVOR in outputs[name] for name in ("list", "export", "grep", "search")), self.steps
            self._assert_hidden(outputs)

    def check_hooks_and_dashboard(self):
        self.sandbox.keepd("daemon", "start")  # a hook does not wait for a slow start
        outputs = {
            "hooks": erasure.run_hooks(self.sandbox, "Which door opens after the last ferry has left?")
        }
        with serving(self.sandbox) as served:
            outputs |= {view: served.script.get(view).raise_for_status().text for view in VIEWS}
        assert SURVIVOR in outputs["hooks"] and SURVIVOR in outputs["/view/memory"]
        self._assert_hidden(outputs)

    def check_files(self):
        """The files that git tracks and the imported notes are the user's, and may have the text."""
        self.sandbox.keepd("daemon", "stop")
        ignored = self.sandbox.git("ls-files", "--others", "--ignored", "--exclude-standard").splitlines()
        ignored_paths = {self.sandbox.project / name for name in ignored}
        leaks = [
            (marker, path)
            for marker in self.deleted_markers
            for path in holding(self.sandbox, marker)
            if path in ignored_paths or path.is_relative_to(self.sandbox.home / ".local")
        ]
        assert leaks == [], self.steps


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_erased_text_never_returns(sandbox, client, seed):
    sandbox.keepd("init", *["--team"] * (seed % 2))
    client.set_config("prompt_recall", "true")
    client.add("gotcha", f"Keep {SURVIVOR}", "It is never erased.")
    with contextlib.ExitStack() as clients:
        scenario = Scenario(sandbox, seed, clients)
        scenario.commit()
        for _ in range(ROUND_COUNT):
            scenario.run_round()
            scenario.check_files()
        scenario.check_hooks_and_dashboard()
