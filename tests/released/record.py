"""Record what a release stores, and what it answers about it: `python -m tests.released.record COMMIT`.

Run it once for each release. A recording is never changed afterwards.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import keepd
from keepd_protocol import sessions, todos
from keepd_protocol.context import DecisionRecord, Retrospective
from keepd_protocol.version import VERSION
from tests.released.code import install
from tests.released.recording import FOLDER, LAYOUTS, answers, save
from tests.support.chat import Chat
from tests.support.faulty_disk import Crash
from tests.support.history import past_conversation, ran, said
from tests.support.in_process import InProcessDaemon
from tests.support.postgres import Postgres
from tests.support.proposals import numbered, offer
from tests.support.sandbox import Sandbox


def knowledge_and_review(sandbox, client):
    client.add("fact", "Berth depth", "Berth 2 is 4 m deep. <private>Gate code otter.</private>")
    old = client.add("decision", "Tide source", "Use the printed tables.")
    client.add("decision", "Tide source, revised", "Use the harbour feed.", supersedes=old.id)
    client.forget(client.add("gotcha", "Fog horn", "It sounds twice.").id)
    client.add("note", "Route order", "North pier first.", agent="planner")
    client.approve(offer(client).id, scope="public")
    client.approve(offer(client, **numbered(1)).id, scope="repo")
    client.forget(client.approve(offer(client, **numbered(2)).id).entry)
    client.reject(offer(client, **numbered(3)).id, reason="It does not")
    client.defer(offer(client, **numbered(4)).id)
    offer(client, **numbered(5))
    sandbox.write("vault/.keep", "")
    client.set_config("knowledge_workspace", str(sandbox.home / "vault"))
    sandbox.write("project/feed.md", "All times are UTC.\n")
    note = {"name": "Zones", "body": "The feed has no zone.", "source": "feed.md", "excerpt": "times are UTC"}
    client.approve(client.propose(kind="knowledge", **note)[0].id)


def upkeep_and_history(sandbox, client):
    edited = client.edit(client.add("fact", "Pier length", "It is 40 m long.").id, body="It is 45 m long.")
    client.pin(edited.id)
    client.retract(client.add("fact", "Crane", "It lifts ten tons.").id, "It was sold")
    client.remember("I read depths in metres.", audience="me")
    for name in ("soundings", "gossip"):
        past_conversation(
            sandbox, name, said(f"Note the {name}", "Noted.", ran("make", "No rule", failed=True))
        )
    client.history_import()
    client.history_forget("gossip")
    for layout in LAYOUTS:
        with keepd.Client(project=sandbox.repository(layout)) as other:
            other.init(layout=layout)
            other.add("fact", "Slipway", f"It is in the {layout} memory.")
            other.sync(summary="Measured the slipway", focus="The slipway")


def canon(client):
    client.canon_init()
    client.approve(client.canon_claim("The harbour is charted.").item)
    client.canon_apply()
    client.canon_verify()
    client.canon_claim("The pier is painted.")


def sessions_and_todos(client):
    client.finish_session(client.start_session("/kon:quick", "Sound the channel").id, "Sounded")
    running = client.start_session("/kon:team", "Chart the harbour").id
    client.record(running, sessions.CompleteAgent("Azusa", "Read the old chart"))
    client.set_todo_status(client.add_todo("Buy rope").id, "done")


def conversation(sandbox, client):
    chat = Chat(sandbox)
    chat.start()
    chat.fill(50).prompt("No, use metres for depths")
    chat.tool(command="make chart")
    client.sync(
        chat.id, summary="Charted", focus="The pier", adrs=[DecisionRecord("Use a cache", "On disk.")]
    )
    client.reflect(chat.id, Retrospective("It went well."))
    assert chat.fill(96).prompt("And the buoys").blocked
    return chat.id


def push(client):
    with Postgres() as server:
        settings = {"postgres_url": server.new_database().url, "org_id": "harbour", "project_id": "chart"}
        for key, value in settings.items():
            client.set_config(key, value)
        client.remote_schema(apply=True)
        assert client.remote_push().entries
        client.set_config("postgres_url", None)


def interrupted_change(sandbox):
    """A todo whose file is written, and whose receipt is still only in the journal."""
    with InProcessDaemon(sandbox) as daemon:
        daemon.on_stop.clear()
        with (
            mock.patch("keepd_daemon.disk.operations.Append.apply", side_effect=Crash),
            contextlib.suppress(Crash),
        ):
            daemon.call(todos.AddTodo("Paint the pier"), request_id="interrupted")
    assert (sandbox.state / "journal").read_bytes()


def record():
    with Sandbox() as sandbox:
        sandbox.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        with sandbox.entered(), keepd.Client(project=sandbox.project) as client:
            client.init()
            client.set_config("hard_block_threshold", 90)
            client.setup("claude")
            knowledge_and_review(sandbox, client)
            upkeep_and_history(sandbox, client)
            canon(client)
            sessions_and_todos(client)
            chat = conversation(sandbox, client)
            push(client)
            sandbox.keepd("pause", "--here", cwd=sandbox.repository("other"))
            sandbox.write("project/.ai/memory/agents/.cook.md.keepd-tmp/in-the-way", "")
            assert sandbox.keepd("add", "note", "--agent", "cook", "Fails", "Fails", status=1)
            sandbox.keepd("daemon", "stop")
            interrupted_change(sandbox)
            files = sandbox.files(sandbox.root) | sandbox.markers()
            save(FOLDER / f"{VERSION}.json", sandbox, files, chat, answers(client, chat))


def main(commit):
    """Runs this module again, with the commit's packages in place of today's."""
    with tempfile.TemporaryDirectory() as code:
        env = os.environ | {"PYTHONPATH": install(code, commit)}
        subprocess.run([sys.executable, "-m", "tests.released.record"], env=env, check=True)


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    elif Path(keepd.__file__).is_relative_to(FOLDER.parents[1]):
        sys.exit(__doc__)
    else:
        record()
