"""The registered hook: its framing against libzmq, and that it fails open."""

import os
import shutil
import signal
import subprocess
import venv
from pathlib import Path

import pytest
import zmq

from keepd.hook import hook_command, keepd_hook, stable_python
from keepd_protocol import address
from keepd_protocol.envelope import FORWARDED_VARIABLES, MAX_MESSAGE_BYTES
from keepd_protocol.hook import HOOK_TAG, STATUS_OK, decode_header
from keepd_protocol.version import VERSION
from tests.support.chat import Chat
from tests.support.sandbox import Sandbox, wait_for

COMMAND = hook_command("claude")


def test_its_constants_are_the_protocols():
    assert keepd_hook.VERSION.decode() == VERSION
    assert {name.decode() for name in keepd_hook.FORWARDED_VARIABLES} == set(FORWARDED_VARIABLES)
    assert keepd_hook.MAX_PAYLOAD_BYTES == MAX_MESSAGE_BYTES
    assert keepd_hook.PATIENCE_SECONDS < 2


@pytest.mark.parametrize("home", ["/home/a", "/home/a/", "/home/é" * 30, "/" + "h" * 69, "/" + "h" * 70])
def test_it_finds_the_socket_where_the_clients_do(home, monkeypatch):
    monkeypatch.setenv("HOME", home)
    monkeypatch.setattr(keepd_hook.posix, "environ", {b"HOME": os.fsencode(home)})
    assert keepd_hook.socket_path() == os.fsencode(address.socket_path())
    assert len(keepd_hook.socket_path()) <= address.MAX_SOCKET_PATH_BYTES


@pytest.mark.parametrize("size", [0, 1, 254, 255, 256, 70_000, 3_000_000])
def test_its_frames_are_what_libzmq_reads_and_writes(sandbox, size):
    payload = sandbox.write("payload", (bytes(range(256)) * (size // 256 + 1))[:size])
    env = sandbox.env | {"KEEPD_SOCKET": str(sandbox.root / "s"), "KON_A": "b=c", "SOME_KEY": "made-up"}
    with zmq.Context() as context, context.socket(zmq.ROUTER) as router, payload.open("rb") as stdin:
        router.rcvtimeo = 20_000
        router.bind(f"ipc://{env['KEEPD_SOCKET']}")
        hook = subprocess.Popen(
            ["sh", "-c", COMMAND], stdin=stdin, stdout=subprocess.PIPE, env=env, cwd=sandbox.home
        )
        identity, tag, header, body = router.recv_multipart()
        router.send_multipart([identity, STATUS_OK + body])
        assert hook.communicate()[0] == body == payload.read_bytes()
    sent = decode_header(header)
    assert (tag, sent.host, sent.caller.cwd) == (HOOK_TAG, "claude", str(sandbox.home))
    assert sent.caller.env == {"KEEPD_SOCKET": env["KEEPD_SOCKET"], "KON_A": "b=c"}


def test_it_starts_the_daemon_and_the_briefing_arrives_once(enabled):
    enabled.keepd("daemon", "stop")
    chat = Chat(enabled)
    at_start = chat.start().context
    wait_for(enabled.daemon_pid)
    enabled.keepd("daemon", "start")
    assert (at_start + chat.prompt().context + chat.prompt().context).count("<keepd-briefing") == 1


def test_a_dead_daemon_blocks_nothing_and_its_successor_does(chat, enabled):
    assert chat.fill(96).prompt().blocked
    enabled.kill_daemon()
    assert not chat.prompt().blocked
    wait_for(enabled.daemon_pid)
    enabled.keepd("daemon", "start")
    assert chat.prompt().blocked


def test_a_frozen_daemon_blocks_nothing_and_what_it_missed_goes_out_later(enabled):
    chat = Chat(enabled).fill(86)
    pid = enabled.daemon_pid()
    os.kill(pid, signal.SIGSTOP)
    assert chat.start().raw == {} and chat.prompt().raw == {}
    os.kill(pid, signal.SIGCONT)
    reply = chat.prompt()
    assert reply.context.startswith("<keepd-briefing") and reply.asks_for_sync
    assert enabled.daemon_pid() == pid


@pytest.mark.parametrize("deleted", ["package", "python"])
def test_it_is_silent_once_keepd_is_gone(chat, enabled, deleted):
    folder = str(Path(keepd_hook.__file__).parent)
    copy = shutil.copytree(folder, enabled.root / "copy")
    # This Python has no keepd installed, so the command's second form finds none either.
    python = enabled.root / "venv/bin/python"
    venv.create(python.parents[1], symlinks=True)
    command = COMMAND.replace(folder, str(copy)).replace(stable_python(), str(python))
    payload = chat.fill(99).payload("UserPromptSubmit", prompt="hi")
    assert "block" in enabled.run("sh", "-c", command, stdin=payload).stdout
    shutil.rmtree(copy if deleted == "package" else python.parent)
    done = enabled.run("sh", "-c", command, stdin=payload)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_odd_payloads_are_let_through_and_stop_nothing(chat, enabled):
    pid = enabled.daemon_pid()
    chat.fill(99)
    payloads = [
        "",
        "not json",
        "[]",
        '{"hook_event_name": 7}',
        '{"a":' * 50_000,
        chat.payload("SomethingNew"),
        chat.payload("UserPromptSubmit", prompt="hi", session_id="<x>\n"),
        chat.payload("UserPromptSubmit", prompt="hi", session_id="other", cwd="/no/such/folder"),
        chat.payload("UserPromptSubmit", prompt="hi", session_id="other", transcript_path="/dev/zero"),
        chat.payload(
            "PostToolUse",
            session_id="other",
            transcript_path="",
            tool_name="Bash",
            tool_input={"command": "x " * 25_000_000},
        ),
    ]
    for payload in payloads:
        done = enabled.run("sh", "-c", COMMAND, stdin=payload)
        assert done.returncode == 0 and '"decision"' not in done.stdout
    assert enabled.json("daemon", "start")["pid"] == pid
    assert chat.prompt("half a character: \ud83d, a whole one: 😀").blocked
    assert chat.context()["refused_prompt"] == "half a character: \ufffd, a whole one: 😀"


def test_the_hook_command_does_the_same(chat, enabled):
    assert (
        '"block"' in enabled.keepd("hook", "claude", stdin=chat.fill(96).payload("UserPromptSubmit")).stdout
    )
    assert enabled.keepd("hook", "unheard-of", stdin="{}").stdout == ""


def test_no_daemon_can_start_in_a_sandbox_that_has_ended():
    with Sandbox() as sandbox:
        Chat(sandbox).start()
    assert sandbox.keepd("daemon", "start", cwd="/", status=1).stderr
    assert not sandbox.root.is_dir()
