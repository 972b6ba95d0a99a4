"""A failure at every write step of an approval leaves it undone or done, and never half."""

import contextlib
import itertools
import os
import shutil

import pytest

from keepd import KeepdError
from keepd_daemon.disk.writer import Writer
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.projects.config import load_config
from keepd_daemon.projects.home import open_home
from keepd_daemon.projects.project import find_project
from keepd_daemon.review.durable_notes.proposals import NoteProposals
from keepd_daemon.review.memories.proposals import MemoryProposals
from keepd_daemon.review.proposal_kind import ReviewContext
from keepd_daemon.review.service import Review
from keepd_protocol.envelope import Caller
from keepd_protocol.review import Decision, Proposal
from tests.support.faulty_disk import Crash, FaultyDisk
from tests.support.proposals import FIELDS, offer
from tests.support.sandbox import require_program

NOTE = {
    "kind": "knowledge",
    "name": "Zones",
    "body": "Times are UTC.",
    "source": "feed.md",
    "excerpt": "in UTC",
}


@contextlib.contextmanager
def started(home):
    """The daemon's own writer and inbox, in this process, where system calls can be made to fail."""
    state = home / ".local/state/keepd"
    state.mkdir(parents=True, exist_ok=True)
    writer = Writer(str(state))
    writer.start()
    try:
        project = find_project(open_home(writer), Caller(str(home / "project")))
        yield (
            Review(writer, Catalog(()), (MemoryProposals, NoteProposals)),
            ReviewContext(project, load_config(project, 0), "cli", None, lambda _: ""),
        )
    finally:
        writer.close()


def stores(home):
    folders = (home / ".local/share/keepd/store", home / "vault")
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def prepare(home, case):
    (home / "project/.ai/memory").mkdir(parents=True)
    (home / "vault").mkdir()
    (home / "project/feed.md").write_text("All in UTC.")
    (home / "project/.ai/memory/.memory-config.md").write_text(
        f"---\nknowledge_workspace: {home}/vault\n---\n"
    )
    with started(home) as (review, context):
        if case == "overwrite":
            (old,) = review.propose(
                context, [Proposal(**FIELDS | {"description": "Old", "body": "Old text."})]
            )
            review.decide(context, [Decision(old.id, "approve")])
        (waiting,) = review.propose(context, [Proposal(**NOTE if case == "note" else FIELDS)])
        if case == "note":
            review.decide(context, [Decision(waiting.id, "defer")])
    return Decision(waiting.id, "approve", overwrite=case == "overwrite")


@pytest.mark.parametrize("fault", ["ENOSPC", "disk stays broken", "power cut"])
@pytest.mark.parametrize("case", ["new", "overwrite", "note"])
def test_an_approval_is_whole_or_absent(tmp_path, monkeypatch, case, fault):
    home, pristine = tmp_path.resolve() / "home", tmp_path / "pristine"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr("keepd_daemon.review.durable_notes.filing.now", lambda: "2026-11-03 09:00:00")
    decision = prepare(home, case)
    shutil.copytree(home, pristine)
    before = stores(home)
    with started(home) as (review, context):
        assert review.decide(context, [decision])[0].error is None
    after = stores(home)
    assert sum(before.get(path) != after.get(path) for path in {*before, *after}) == 2

    for step in itertools.count(1):
        shutil.rmtree(home)
        shutil.copytree(pristine, home)
        refused = False
        with (
            started(home) as (review, context),
            FaultyDisk(home, fault, step) as disk,
            contextlib.suppress(Crash),
        ):
            refused = review.decide(context, [decision])[0].error is not None
        if refused and fault == "ENOSPC":
            assert stores(home) == before, step
        with started(home) as (review, context):
            waiting = [item.id for item in review.waiting(context)]
            assert (stores(home), waiting) in ((before, [decision.id]), (after, [])), step
            review.decide(context, [decision])
        assert stores(home) == after, step
        if not disk.fired:
            break
    assert step > 20


def test_a_folder_that_cannot_be_written_keeps_the_proposal(sandbox, client, store):
    if os.geteuid() == 0:
        # Without its capabilities, root is held to the permissions of its own files like any owner.
        powerless = (require_program("setpriv"), "--bounding-set=-all", "--inh-caps=-all")
        assert sandbox.run(*powerless, "keepd", "daemon", "start").returncode == 0
    client.approve(offer(client, slug="first", body="The first.").id)
    folder = store / "public/memory"
    waiting = offer(client)
    folder.chmod(0o500)
    before = sandbox.files(store)
    with pytest.raises(KeepdError, match=f"Could not write {folder}"):
        client.approve(waiting.id)
    folder.chmod(0o700)
    assert sandbox.files(store) == before and [item.id for item in client.review()] == [waiting.id]
