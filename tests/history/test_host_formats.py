"""Codex's thread names and attachments, Claude Code's warmups, and Gemini CLI's sandbox directory."""

import pytest

from tests.support.history import at, holding, past_conversation, said
from tests.support.hosts import Gemini, Step
from tests.support.transcript_rows import claude, codex_header, codex_id, codex_turn, encoded


def write_thread(sandbox, request):
    rows = [codex_header(1, cwd=str(sandbox.project)), *codex_turn(2, request)]
    sandbox.write(f".codex/sessions/2027/rollout-{codex_id(1)}.jsonl", encoded(*rows))


def import_titles(sandbox):
    sandbox.keepd("history", "import")
    return [conversation["title"] for conversation in sandbox.json("history")]


def test_codex_title_follows_renames_while_the_rollout_is_unchanged(enabled):
    write_thread(enabled, "Chart the tides")
    assert import_titles(enabled) == ["Chart the tides"]
    index = b"not JSON\n"
    for name in ("Tide tables", "Harbour", "Tide tables"):
        index += encoded({"id": codex_id(1), "thread_name": name, "updated_at": at()})
        index += encoded({"id": codex_id(9), "thread_name": "Another thread", "updated_at": at()})
        enabled.write(".codex/session_index.jsonl", index)
        assert import_titles(enabled) == [name]
        assert enabled.json("history", "import")["transcripts"] == 0


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("\n# Files mentioned by the user:\n\n## a.png: /tmp/a.png\n\n## My request:\nFix it\n", "Fix it"),
        ("Keep the heading\n## My request:\nas it is", "Keep the heading ## My request: as it is"),
    ],
)
def test_codex_attachment_wrapper_is_removed(enabled, message, expected):
    write_thread(enabled, message)
    assert import_titles(enabled) == [expected]


def test_claude_warmup_sidechains_are_not_archived(enabled):
    def build_sidechain(prompt_text, reply_text):
        prompt = claude("user", prompt_text, isSidechain=True, timestamp=at())
        return [prompt, claude("assistant", reply_text, isSidechain=True, parentUuid=prompt["uuid"])]

    past_conversation(enabled, "agent-a1", build_sidechain("Warmup", "Ready, dingo."))
    inline_rows = [*build_sidechain("Warmup", "Ready, dingo."), *build_sidechain("Look", "Found a wombat.")]
    past_conversation(enabled, "c1", inline_rows, said("Warmup"))
    assert enabled.json("history", "import", "--dry-run")["conversations"] == 1
    assert import_titles(enabled) == ["Warmup"]
    assert holding(enabled, "dingo") == [] and holding(enabled, "wombat")
    assert "yielded nothing" not in enabled.keepd("doctor", status=None).stdout


@pytest.mark.real_host
@pytest.mark.timeout(600)
def test_real_gemini_chat_in_the_macos_sandbox_directory_is_imported(enabled):
    host = Gemini(enabled, setup=False)
    host.env["SANDBOX"] = "sandbox-exec"  # set by Gemini CLI for the process that it starts in the sandbox
    run = host.say("Chart the tides", Step("Charted."), flags=["--skip-trust"])
    assert list(enabled.home.glob(".cache/.gemini/tmp/*/chats/session-*")), run.output
    assert import_titles(enabled) == ["Chart the tides"]
