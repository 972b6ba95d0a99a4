"""A million events across 50 projects and 5,000 conversations: the daemon's resources must level off.

It takes half an hour or more, so it runs only when named: `python -m bench soak`.
"""

import time
from collections import deque
from pathlib import Path

import zmq

import keepd
from bench.harness import Result, resident_megabytes
from keepd_protocol.hook import HOOK_TAG
from keepd_protocol.version import VERSION
from tests.support.chat import Chat
from tests.support.history import edited, ran, said
from tests.support.sandbox import Sandbox

ONLY_BY_NAME = True
PROJECTS = 50
CONVERSATIONS = 5000
TURNS, TOOL_CALLS = 11, 16  # with the start and the end, 200 events a conversation
SAMPLES = 20
TRANSCRIPTS_KEPT = 100  # a host deletes one long after history has read it


class WiredChat(Chat):
    """Sends the hook's frames itself, since a million interpreter starts would take hours."""

    dealer = None
    events = 0

    def send(self, event, **fields):
        header = f"{VERSION}\0claude\0{time.time() + 5}\0{0}\0{self.cwd}".encode()
        self.dealer.send_multipart([HOOK_TAG, header, self.payload(event, **fields).encode()])
        WiredChat.events += 1
        return self.dealer.recv()


def converse(sandbox, project, number):
    chat = WiredChat(sandbox, cwd=project)
    assert b"keepd-briefing" in chat.start()
    with keepd.Client(project) as client:
        for turn in range(TURNS):
            request = f"Look at the parser of module {number} once more, step {turn}"
            chat.fill(10 + turn * 8).prompt(request)
            calls = []
            for call in range(TOOL_CALLS):
                path = f"{project}/m{call}.py"
                chat.tool("Edit", file_path=path) if call % 4 else chat.tool(command="make")
                calls.append(edited(path) if call % 4 else ran("make"))
            chat.append(*said(request, "It parses now.", *calls, cwd=str(project)))
            chat.stop()
        client.sync(chat.id, summary=f"Conversation {number} is done")
        client.add("fact", f"Module {number}", "Its parser accepts trailing commas.")
    chat.send("SessionEnd", reason="other")
    return chat.transcript


def resources(sandbox, pid):
    process = Path(f"/proc/{pid}")
    descriptors = lasting(process / "fdinfo")
    state = sandbox.files(sandbox.state).items()  # history and its index are meant to grow
    return {
        "resident MB": resident_megabytes(pid),
        "descriptors": len(descriptors),
        "threads": len(lasting(process / "task")),
        "watches": sum(read_if_open(info).count("inotify wd:") for info in descriptors),
        "state on disk, MB": sum(len(data) for path, data in state if "history-index" not in path.parts)
        / 1e6,
    }


def lasting(folder):
    """The fewest in a second. Work under way holds files, and an index's writer six threads."""
    readings = []
    for _ in range(10):
        readings.append(list(folder.iterdir()))
        time.sleep(0.1)
    return min(readings, key=len)


def read_if_open(path):
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def measure():
    with Sandbox() as sandbox, sandbox.entered(), zmq.Context().socket(zmq.DEALER) as dealer:
        projects = [sandbox.repository(f"p{number}") for number in range(PROJECTS)]
        for project in projects:
            sandbox.keepd("init", cwd=project)
        daemon = sandbox.json("daemon", "status")
        dealer.rcvtimeo, dealer.linger = 60_000, 0
        dealer.connect(f"ipc://{daemon['socket']}")
        WiredChat.dealer = dealer
        samples, transcripts = [], deque()
        for number in range(1, CONVERSATIONS + 1):
            transcripts.append(converse(sandbox, projects[number % PROJECTS], number))
            if len(transcripts) > TRANSCRIPTS_KEPT:
                transcripts.popleft().unlink()
            if number % (CONVERSATIONS // SAMPLES) == 0:
                samples.append(resources(sandbox, daemon["pid"]))
                print(
                    f"    {WiredChat.events:>9,}: {', '.join(f'{v:.0f}' for v in samples[-1].values())}",
                    flush=True,
                )
        with keepd.Client(projects[0]) as client:
            kept = client.history(all_projects=True, limit=2 * CONVERSATIONS)
            turns = [len(client.history_show(each.conversation).turns) for each in kept]
        assert turns == [TURNS] * CONVERSATIONS
        assert sandbox.daemon_pid() == daemon["pid"] and "ERROR" not in sandbox.log(), sandbox.log()
    third, last = samples[SAMPLES // 2 : SAMPLES * 3 // 4], samples[SAMPLES * 3 // 4 :]
    for name in samples[0]:
        before, after = (max(sample[name] for sample in quarter) for quarter in (third, last))
        yield Result(
            f"{name}: peak of the last quarter / of the third",
            after / before,
            at_most=1.1,
            detail=f"{after:.0f} / {before:.0f}",
        )
