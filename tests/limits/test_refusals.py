"""Past each limit the refusal is clear, and comes from a daemon whose memory and CPU time are capped."""

import contextlib
import json
import os

import pytest
import zmq

from keepd import KeepdError
from keepd_daemon.disk.reading import MAX_FILE_BYTES
from keepd_daemon.memory.working.updates import MAX_ITEMS
from keepd_daemon.review.inbox_kind import MAX_WAITING
from keepd_daemon.review.service import MAX_DECISIONS, MAX_PROPOSALS
from keepd_daemon.server.dispatch import MAX_WAITING_REQUESTS
from keepd_daemon.text.cleaning import MAX_TEXT_CHARACTERS
from keepd_protocol.envelope import MAX_MESSAGE_BYTES
from keepd_protocol.review import Decision
from tests.support.canon import PENDING, WORK, Workspace, claim
from tests.support.chat import Chat
from tests.support.proposals import block, numbered, offer
from tests.support.sandbox import require_program

# Threads' stacks count as data, so they are kept small.
CAPS = "ulimit -s 2048 && ulimit -d 400000 && ulimit -t 30"
LAUGHS = "[&a0 [x, x], " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(60)) + "]"


@pytest.fixture
def capped(sandbox, client):
    """The client. A daemon that broke a cap would be replaced, or log a MemoryError."""
    started = sandbox.run("sh", "-c", f"{CAPS} && keepd daemon start")
    assert started.returncode == 0, started.stderr
    pid = sandbox.daemon_pid()
    client.init()
    yield client
    assert client.ping().pid == pid


def nested(depth):
    return "[" * depth + "]" * depth


def refusal(action, *arguments, **options):
    with pytest.raises(KeepdError) as raised:
        action(*arguments, **options)
    assert raised.value.remedy and len(str(raised.value)) < 500
    return f"{raised.value.code}: {raised.value}"


@contextlib.contextmanager
def dealers(client, count):
    with zmq.Context() as context, contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(context.socket(zmq.DEALER)) for _ in range(count)]
        for dealer in sockets:
            dealer.linger, dealer.rcvtimeo, dealer.rcvhwm = 0, 60_000, 0
            dealer.connect(f"ipc://{client.ping().socket}")
        yield sockets


def test_message(capped, sandbox):
    body = "x" * (MAX_MESSAGE_BYTES + 1)
    assert "too_large: The request is over 67,108,864 bytes" in refusal(capped.add, "fact", "T", body)
    assert "over 67,108,864 bytes" in sandbox.keepd("add", "fact", "T", "-", stdin=body, status=1).stderr
    assert Chat(sandbox).prompt(body).raw == {}
    with dealers(capped, 1) as (dealer,), dealer.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
        dealer.send(body.encode())
        assert monitor.poll(20_000)


def test_nested_message(capped):
    with dealers(capped, 1) as (dealer,):
        dealer.send(b'{"request": %s}' % (b"[" * 5000))
        assert dealer.recv_json()["error"]["code"] == "bad_request"


def test_entry(capped):
    for size in (MAX_TEXT_CHARACTERS + 1, MAX_MESSAGE_BYTES // 2):
        assert "longer than 1,048,576 characters" in refusal(capped.add, "fact", "T", "x" * size)
    assert "1,048,576" in refusal(capped.add_todo, "x" * (MAX_TEXT_CHARACTERS + 1))
    assert "500" in refusal(capped.add, "fact", "x" * 501, "Body")
    assert "100,000" in refusal(offer, capped, body="x" * 100_001)
    capped.canon_init()
    assert "20,000" in refusal(capped.canon_claim, "x" * 20_001)
    capped.add("fact", "T", "x" * MAX_TEXT_CHARACTERS)
    assert [len(entry.body) for entry in capped.list("fact")] == [MAX_TEXT_CHARACTERS]


def test_file(capped, sandbox):
    workspace = Workspace(sandbox)
    readers = {
        sandbox.memory / "project/facts.md": lambda: capped.add("fact", "T", "Body"),
        sandbox.memory / "workflows.yaml": capped.workflows,
        sandbox.project / ".kon/todos.json": lambda: capped.add_todo("One more"),
    }
    size = 8 * MAX_FILE_BYTES  # sparse
    for path, read in readers.items():
        os.truncate(sandbox.write(path, ""), size)
        assert f"{path} is larger than" in refusal(read)
        assert path.stat().st_size == size
    os.truncate(workspace.write(PENDING, ""), size)
    assert "is larger than 268,435,456 bytes" in str(capped.canon_apply(workspace=workspace).problems)
    os.truncate(sandbox.memory / ".memory-config.md", size)
    assert "larger than 262,144 bytes" in sandbox.keepd("status", status=None).stdout
    capped.add("gotcha", "Spring tides", "The other files still work.")
    assert [hit.title for hit in capped.search("spring tides")] == ["Spring tides"]


def test_batch(capped):
    blocks = "".join(block(**numbered(number)) for number in range(MAX_PROPOSALS + 1))
    assert "at most 100 items" in refusal(capped.propose, blocks)
    assert "at most 1,000 items" in refusal(capped.decide, [Decision("abcd", "reject")] * (MAX_DECISIONS + 1))
    assert "over 200" in refusal(capped.sync, done=[f"Task {number}" for number in range(MAX_ITEMS + 1)])
    assert capped.review() == []


@pytest.mark.parametrize(
    ("yaml", "cause"),
    [(nested(33), "more than 32 levels"), (nested(100_000), " nest"), (LAUGHS, "more than 16 aliases")],
    ids=["deep", "very deep", "aliases"],
)
def test_yaml(capped, sandbox, yaml, cause):
    sandbox.write(sandbox.memory / "workflows.yaml", f"/ship: {yaml}\n")
    assert cause in refusal(capped.workflows)

    sandbox.write(sandbox.memory / ".memory-config.md", f"---\nproject_search_paths: {yaml}\n---\n")
    assert "project_search_paths must be a list" in str(capped.config().problems)

    workspace = Workspace(sandbox)
    workspace.write(PENDING, claim(1).replace("decision:", f"links: {yaml}\ndecision:") + claim(2))
    assert "malformed YAML annotation" in str(capped.canon_apply(workspace=workspace))
    assert "Body of claim 2" in workspace.read(WORK) and "Body of claim 1" not in workspace.read(WORK)


def test_inbox(capped, sandbox):
    offer(capped, **numbered(0))
    (path,) = (sandbox.home / ".local/share/keepd/inbox").iterdir()
    inbox = json.loads(path.read_text())
    (item,) = inbox["waiting"]
    inbox["waiting"] = [
        item | {"key": str(number), "proposal": item["proposal"] | numbered(number)}
        for number in range(MAX_PROPOSALS, MAX_WAITING)
    ]
    path.write_text(json.dumps(inbox))
    capped.propose("".join(block(**numbered(number)) for number in range(MAX_PROPOSALS)))
    assert "keepd review" in refusal(offer, capped)


@pytest.fixture
def stall(sandbox):
    """A file that keeps the daemon's git waiting for as long as it exists."""
    flag = sandbox.root / "stall"
    script = f'#!/bin/sh\nwhile [ -e {flag} ]; do sleep 0.1; done\nexec {require_program("git")} "$@"\n'
    sandbox.write("bin/git", script).chmod(0o755)
    sandbox.env["PATH"] = f"{sandbox.home}/bin:{sandbox.env['PATH']}"
    return flag


def test_queue(stall, capped, sandbox):
    # Each request now waits to hear from git whether this file came with a clone.
    sandbox.write(sandbox.memory / ".memory-config.md", "---\ncanon_auto_apply: true\n---\n")
    stall.touch()
    envelope = {"protocol": 1, "caller": {"cwd": str(sandbox.project)}, "request": {"method": "config.get"}}
    count, errors = MAX_WAITING_REQUESTS + 240, {}
    with dealers(capped, 8) as sockets:
        for number in range(count):
            sockets[number % 8].send_json(envelope | {"id": str(number)})
        while len(errors) < count:
            ready = zmq.select(sockets, [], [], timeout=30)[0]
            assert ready, f"only {len(errors)} requests were answered"
            for response in (dealer.recv_json() for dealer in ready):
                if "progress" not in response:
                    errors[response["id"]] = response.get("error")
                if "error" in response:
                    stall.unlink(missing_ok=True)
    refused = [(error["code"], error["message"]) for error in errors.values() if error]
    assert set(refused) == {("busy", "1,024 requests wait already.")}
    assert count - len(refused) >= MAX_WAITING_REQUESTS
