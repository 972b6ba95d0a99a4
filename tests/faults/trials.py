"""A scenario's HOME, which can be put back as it was before the act, and compared with an undisturbed run."""

import contextlib
import itertools
import json
import os
import re
import shutil
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from keepd import KeepdError
from keepd_daemon.disk.journal import Journal
from keepd_protocol import context, review
from keepd_protocol.envelope import Request
from tests.support.faulty_disk import Crash, FaultyDisk
from tests.support.in_process import InProcessDaemon

# Times, random ids and checksums differ from run to run.
VARYING = re.compile(r"\b(?:[0-9a-f]{4,}|[0-9a-f]*\d[0-9a-f]*)\b|\d+")
# These say what went wrong, or hold only what a transcript can tell again.
BOOKKEEPING = {"journal", "receipts.jsonl", "failures.json", "unapplied", "conversations", "last-write.json"}
BOOKKEEPING.add("marks")  # saved a little after the entries, and made again if they are lost
BOOKKEEPING.add("projects.json")  # updated by the next request
BOOKKEEPING.add("migrations.json")  # an unrecorded migration runs again
BOOKKEEPING.add("history-index")  # a cache
COMPARED_BYTES = 100_000


class Trials:
    """Call it inside `sandbox.entered()`."""

    def __init__(self, sandbox, scenario, database):
        self.sandbox = sandbox
        self._database = database
        self._ignored = (BOOKKEEPING | set(scenario.ignoring)) - set(scenario.also)
        self._template = sandbox.root / "template"
        with InProcessDaemon(sandbox) as daemon:
            self.act = scenario.prepare(daemon, *[database] * scenario.remote)
        for hooks in sandbox.home.glob("*/.git/hooks"):
            shutil.rmtree(hooks)  # only samples, and slow to copy
        shutil.copytree(sandbox.home, self._template, symlinks=True)
        if database:
            database.query("create table template as table memory")
        self.is_request = isinstance(self.act, Request)

    def reset(self):
        shutil.rmtree(self.sandbox.home)
        shutil.copytree(self._template, self.sandbox.home, symlinks=True)
        if self._database:
            self._database.query("delete from memory; insert into memory table template")

    def run_undisturbed(self):
        """Notes what each transaction changes, and returns the number of filesystem calls."""
        self.reset()
        self.before = self.stored()
        states, commit = [self.before], Journal.commit

        def commit_and_look(journal, operations):
            commit(journal, operations)
            states.append(self.stored())

        with mock.patch.object(Journal, "commit", commit_and_look), self.meeting() as (daemon, disk):
            assert self.succeeds(daemon)
        self.parts = [(old - new, new - old) for old, new in itertools.pairwise(states) if old != new]
        self.after, self.elsewhere = self.stored(), self.beyond_the_writer()
        return disk.calls

    @contextlib.contextmanager
    def meeting(self, fault=None, at=None):
        """A request meets the fault by itself. Anything else does over a daemon's whole life."""
        disk = FaultyDisk(self.sandbox.home, fault, at)
        if self.is_request:
            with InProcessDaemon(self.sandbox) as daemon, disk, daemon if fault else contextlib.nullcontext():
                yield daemon, disk
        else:
            with disk, contextlib.ExitStack() as stack:
                daemon = None
                with contextlib.suppress(Crash, KeepdError):
                    daemon = stack.enter_context(InProcessDaemon(self.sandbox))
                yield daemon, disk

    def succeeds(self, daemon):
        try:
            if not self.is_request:
                return daemon is not None and (self.act(daemon) or True)
            reply = daemon.call(self.act, request_id="the same")
        except KeepdError, Crash:
            return False
        if isinstance(self.act, review.Decide):
            # Of several decisions, those that were made before say so.
            made = {None, "conflict"} if len(reply) > 1 else {None}
            return all((decided.error and decided.error.code) in made for decided in reply)
        if isinstance(reply, context.HandedOff):
            reply = reply.synced
        return getattr(reply, "saved", True) and not getattr(reply, "problems", [])

    def stored(self):
        """Empty folders count, since one can switch a project on or pass for a canon workspace."""
        files = self.sandbox.files() | self.sandbox.markers()
        for folder, folders, names in os.walk(self.sandbox.home):
            files |= {} if folders or names else {Path(folder): b"an empty folder"}
            folders[:] = [name for name in folders if name != ".git"]
        return Counter(
            (self._name(path), VARYING.sub("#", data[:COMPARED_BYTES].decode()))
            for path, data in files.items()
            if not set(path.parts) & self._ignored
        )

    def check_json(self):
        """For the files that `stored` leaves out."""
        for path in self.sandbox.home.rglob("*.json"):
            is_own = path.is_relative_to(self.sandbox.state) and "history-index" not in path.parts
            assert "format" in json.loads(path.read_bytes()) or not is_own

    def is_made_of_whole_parts(self, stored):
        """A series may go on past a part that failed, so any of them may be missing."""
        possible = [self.before]
        for removed, added in self.parts:
            possible += [state - removed + added for state in possible if removed <= state]
        return stored in possible

    def beyond_the_writer(self):
        """What an act changes outside any transaction: the dates of files, git, the remote."""
        last_week = time.time() - 7 * 24 * 3600
        backdated = [self._name(path) for path in self.sandbox.files() if path.stat().st_mtime < last_week]
        workspace, git = self.sandbox.home / "canon", []
        if workspace.exists():
            # Each verify records its own time, and so makes a commit of its own.
            log = ["log", "--format=%s", "--name-status", "--invert-grep", "--grep=manifest update"]
            commands = (log, ["status", "--porcelain"])
            git = [self.sandbox.run("git", *command, cwd=workspace).stdout for command in commands]
        rows = self._database and self._database.query("select key, content from memory order by key")
        return sorted(backdated), git, rows

    def _name(self, path):
        return VARYING.sub("#", str(path.relative_to(self.sandbox.home)))
