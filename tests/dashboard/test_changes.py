import contextlib
import json
import os
import signal
import stat
import subprocess
import time

import pytest
import zmq

from keepd.changes import _from_one_daemon
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.status.changes.publisher import MAX_QUEUED
from keepd_protocol.changes import CONNECTED, MISSED, Subscribe
from keepd_protocol.sessions import StartAgent
from tests.support.in_process import InProcessDaemon
from tests.support.proposals import offer
from tests.support.sandbox import BIN, wait_for


class Watch:
    """`keepd watch`, with its output in a file."""

    def __init__(self, process, path):
        self.process = process
        self.path = path
        self._seen = 0

    def changes(self):
        return [json.loads(line) for line in self.path.read_text().split("\n")[:-1]]

    def expect(self, **wanted):
        """The first such change after the one that was last expected."""

        def position():
            later = enumerate(self.changes()[self._seen :], self._seen + 1)
            return next((at for at, change in later if wanted.items() <= change.items()), 0)

        self._seen = wait_for(position)
        return self.changes()[self._seen - 1]


@pytest.fixture
def watch(enabled):
    with contextlib.ExitStack() as stack:

        def start(*options):
            path = enabled.root / f"watch-{len(options)}"
            process = subprocess.Popen(
                [BIN / "keepd", "watch", *options],
                cwd=enabled.project,
                env=enabled.env,
                stdout=stack.enter_context(path.open("w")),
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            wait_for(lambda: "connected" in path.read_text())
            return Watch(process, path)

        yield start


def test_each_kind_of_change_is_told_without_any_text(enabled, client, chat, watch):
    stream, here = watch("--json"), str(enabled.project)
    client.add("fact", "Quayside", "Quayside <private>hunter2</private>")
    stream.expect(topic="memory", project=here)
    offered = offer(client, body="Quayside")
    stream.expect(topic="review", project=here)
    client.approve(offered.id)
    stream.expect(topic="memory")
    client.add_todo("Quayside")
    stream.expect(topic="todo", project=here)
    session = client.start_session("/kon:quick", "<private>hunter2</private> paint").id
    stream.expect(topic="session", project=here, id=session)
    client.record(session, StartAgent("Yui"))
    stream.expect(topic="session", id=session)
    chat.fill(40).prompt("Quayside")
    stream.expect(topic="conversation", id=chat.id, state="working", used=146_800, limit=367_000)
    chat.stop()
    stream.expect(state="waiting")
    chat.fill(96).prompt()
    stream.expect(state="blocked")
    client.sync(chat.id)
    stream.expect(state="waiting", mark="sync")
    chat.compact()
    stream.expect(mark="compaction")
    chat.send("SessionEnd")
    stream.expect(state="ended")
    assert not any(word in stream.path.read_text() for word in ("Quayside", "hunter2"))


def test_edits_by_other_programs_are_told_too(enabled, client, watch):
    stream = watch("--json")
    session = client.start_session("/kon:quick", "Paint").id
    stream.expect(topic="session", id=session)
    client.add_todo("Marks the end of what the session's start caused")
    stream.expect(topic="todo")
    enabled.write(client.session_path(session, "plan.md"), "# Plan\n")
    stream.expect(topic="session", id=session)
    enabled.write(enabled.memory / "harbours.md", "# Harbours\n")
    stream.expect(topic="memory", project=str(enabled.project))
    enabled.write(enabled.project / ".kon/todos.json", '{"version": 1, "items": []}')
    stream.expect(topic="todo")


def test_project_narrows_the_stream_and_lines_are_readable(enabled, client, watch):
    everything, narrow = watch("--json"), watch("--project", enabled.project)
    other = enabled.repository("other")
    enabled.keepd("todo", "add", "--text", "Elsewhere", cwd=other)
    everything.expect(topic="todo", project=str(other))
    client.add("fact", "Here", "Here")
    wait_for(lambda: f"memory        {enabled.project}\n" in narrow.path.read_text())
    assert "todo" not in narrow.path.read_text()


def test_a_watcher_leaves_a_stopped_daemon_stopped_and_follows_the_next(enabled, client, watch):
    stream = watch("--json")
    enabled.keepd("daemon", "stop")
    stream.expect(topic="daemon", state="disconnected")
    assert enabled.daemon_pid() is None and not list(enabled.state.glob("*.sock*"))
    enabled.keepd("daemon", "start")
    stream.expect(state="connected")
    enabled.kill_daemon()
    stream.expect(state="disconnected")
    enabled.keepd("daemon", "start")
    stream.expect(state="connected")
    client.add_todo("Back")
    stream.expect(topic="todo")


def test_the_socket_is_private_and_made_only_on_request(enabled, client):
    assert not list(enabled.state.glob("*.ev"))
    path = client.call(Subscribe()).socket
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o600


def test_a_watcher_that_is_frozen_holds_nobody_up_and_catches_up_afterwards(client, watch):
    frozen, other = watch("--json"), watch("--json", "--project", client.project)
    frozen.process.send_signal(signal.SIGSTOP)
    for number in range(20):
        session = client.start_session("/kon:quick", f"Task {number}").id
    other.expect(id=session)
    assert session not in frozen.path.read_text()
    frozen.process.send_signal(signal.SIGCONT)
    frozen.expect(id=session)


def test_a_subscriber_whose_queue_is_full_is_told_that_it_missed_changes(sandbox, monkeypatch):
    """In this process, where one commit can change the todos of thousands of projects."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    # The daemon's queue fills once the subscriber's own is full, and the socket's buffer between them.
    folder = StorePath.at(sandbox.home).join("/".join(["p" * 200] * 4))
    projects = [folder / str(number) for number in range(3 * MAX_QUEUED)]

    def change(projects):
        daemon.app.writer.commit(lambda plan: [plan.write(p.join(".kon/todos.json"), b"") for p in projects])

    def heard(socket, word):
        return any(word in socket.recv() for _ in iter(lambda: socket.poll(100), 0))

    with sandbox.entered(), InProcessDaemon(sandbox) as daemon:
        changes = _from_one_daemon(daemon, None, everywhere=True, stopped=lambda: False)
        assert next(changes).state == CONNECTED
        with zmq.Context.instance().socket(zmq.SUB) as witness:
            witness.setsockopt(zmq.RCVHWM, 0)
            witness.setsockopt(zmq.SUBSCRIBE, b"")
            witness.connect(f"ipc://{daemon.call(Subscribe()).socket}")
            wait_for(lambda: daemon.call(Subscribe()) and witness.poll(100))
            change(projects)
            # Once another subscriber hears of a later change, all of these have been sent or dropped.
            wait_for(lambda: change([folder / f"z-{time.time_ns()}"]) or heard(witness, b"/z-"))
        received = []
        while (told := next(changes)).state != MISSED:
            received.append(told.project)
            if len(received) % 100 == 0:
                daemon.call(Subscribe())  # its answer comes after the gap, and so shows it
            assert len(received) < len(projects)
        assert len(received) >= MAX_QUEUED // 2
        change([folder / "later"])
        assert any(told.project == str(folder / "later") for told in changes)
        changes.close()
        daemon.app.stopping.set()
