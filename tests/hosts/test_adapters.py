"""Each adapter, on payloads shaped as its host sends them. Cursor's come from its documentation."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd.hook import hook_command
from keepd_daemon.hosts.events import Compaction, Usage, UserRequest
from keepd_daemon.hosts.registry import HOSTS
from keepd_protocol.envelope import Caller
from tests.support.proposals import block
from tests.support.sandbox import wait_for


class Speaker:
    def __init__(self, sandbox, host):
        self.sandbox, self.host = sandbox, host
        self.transcript = sandbox.write("transcript.jsonl", "")

    def send(self, event, hook=None, **fields):
        project = str(self.sandbox.project)
        common = {
            "generic": {"event": event, "conversation": "c1"},
            "cursor": {"conversation_id": "c1", "cursor_version": "2.4", "workspace_roots": [project]},
        }.get(self.host, {"session_id": "c1", "cwd": project, "transcript_path": str(self.transcript)})
        payload = json.dumps({"hook_event_name": event, **common, **fields})
        cwd = self.sandbox.home if self.host == "cursor" else None
        done = self.sandbox.run("sh", "-c", hook_command(hook or self.host), stdin=payload, cwd=cwd)
        return json.loads(done.stdout) if done.stdout else None

    def append(self, *rows):
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def snapshot(self):
        return "".join(path.read_text() for path in self.sandbox.memory.glob("sessions/????-??-??-????.md"))


def codex_usage(total, sent=1):
    info = {
        "last_token_usage": {"input_tokens": sent, "total_tokens": total},
        "model_context_window": 475_000,
    }
    return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}


def gemini_usage(tokens):
    return {"type": "gemini", "content": "", "tokens": {"input": tokens}, "model": "gemini-2.5-pro"}


def facts(host, *rows):
    return HOSTS[host].facts([json.dumps(row).encode() for row in rows])


def test_codex_is_forced_one_turn_and_never_a_loop(enabled):
    codex = Speaker(enabled, "codex")
    codex.append(codex_usage(390_000))
    assert set(codex.send("Stop")) == {"decision", "reason"}
    codex.append(codex_usage(440_000))
    assert [codex.send("Stop", stop_hook_active=True) for _ in range(3)] == [None] * 3
    assert enabled.json("context")["limit"] == 450_000


def test_codex_patches_and_plans_reach_the_snapshot(enabled):
    codex = Speaker(enabled, "codex")
    patch = (
        "*** Begin Patch\n*** Update File: a b.py\n*** Move to: src/c.py\n+*** Add File: no\n*** End Patch"
    )
    codex.send("PostToolUse", tool_name="apply_patch", tool_input={"command": patch})
    plan = [{"step": "Cache", "status": "completed"}, {"step": "Expire", "status": "pending"}]
    codex.send("PostToolUse", tool_name="update_plan", tool_input={"plan": plan})
    codex.send("PreCompact", trigger="manual")
    snapshot = wait_for(codex.snapshot)
    assert "- a b.py\n- src/c.py\n" in snapshot and "Expire" in snapshot and "Cache" not in snapshot


def test_the_estimate_after_a_codex_compaction_is_not_a_measurement():
    rows = [codex_usage(120_050), {"type": "compacted", "payload": {}}, codex_usage(7_602, sent=0)]
    assert facts("codex", *rows) == [Usage(120_050, window=475_000), Compaction(tokens_after=7_602)]


@pytest.mark.parametrize(
    ("host", "name", "content", "point"),
    [
        ("codex", ".codex/config.toml", "model_auto_compact_token_limit = 100_000\n", 100_000),
        ("codex", ".codex/config.toml", "model_auto_compact_token_limit = 900_000\n", 244_800),
        ("codex", ".codex/config.toml", "broken = \n", 244_800),
        ("gemini", ".gemini/settings.json", '{"model": {"compressionThreshold": 0.25} // early\n}', 262_144),
        ("gemini", ".gemini/settings.json", '{"model": "gemini-2.5-pro"}', 524_288),
    ],
)
def test_the_hosts_own_settings_move_the_limit(tmp_path, host, name, content, point):
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(content)
    assert HOSTS[host].window("", None, str(tmp_path / "project"), {}).compacts_at == point


def test_geminis_constant_precompress_counts_only_where_it_compresses(enabled):
    gemini = Speaker(enabled, "gemini")
    gemini.send("BeforeAgent", prompt="Cache the tables")
    gemini.append(gemini_usage(30_000))
    assert gemini.send("PreCompress", trigger="auto") is None
    assert not gemini.snapshot() and enabled.json("context")["limit"] == 524_288
    gemini.append(gemini_usage(530_000))
    gemini.send("PreCompress", trigger="auto")
    assert "Cache the tables" in wait_for(gemini.snapshot)


def test_only_rewritten_history_is_a_gemini_compression():
    removal = {"$patch": {"removeIds": ["1"]}}
    asked = {"type": "user", "content": [{"text": "more"}]}
    kept = {"type": "gemini", "content": [{"text": "Got it."}]}
    used = Usage(30_000, "gemini-2.5-pro")
    assert facts("gemini", gemini_usage(30_000), asked, removal) == [used, UserRequest("more")]
    assert facts("gemini", gemini_usage(30_000), asked, kept, asked, removal) == [used, Compaction()]


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        (
            '<keepd-command name="memory-review">approve 3f</keepd-command>\nSteps',
            "/memory-review approve 3f",
        ),
        ('<hook_context>a\nb</hook_context>\n\n<keepd-command name="memory-sync">\nSteps', "/memory-sync"),
        ('What is <keepd-command name="memory-sync">?', 'What is <keepd-command name="memory-sync">?'),
    ],
)
def test_gemini_prompts_are_seen_as_they_were_typed(sent, typed):
    payload = json.dumps({"hook_event_name": "BeforeAgent", "session_id": "c1", "prompt": sent})
    assert HOSTS["gemini"].parse(payload.encode(), Caller("/")).prompt == typed


def test_cursor_is_briefed_captured_saved_and_briefed_again(enabled):
    cursor = Speaker(enabled, "cursor")
    assert "<keepd-briefing" in cursor.send("sessionStart", session_id="c1")["additional_context"]
    assert cursor.send("beforeSubmitPrompt", prompt="Cache the tables") == {"continue": True}
    write = {"tool_name": "Write", "tool_input": {"file_path": "cache.py"}, "tool_output": "{}"}
    assert cursor.send("postToolUse", **write) == {}
    cursor.send(
        "postToolUseFailure", tool_name="Shell", tool_input={"command": "make"}, error_message="No rule"
    )
    cursor.send("afterAgentResponse", text="It is cached.")
    assert cursor.send("stop", status="completed", loop_count=0) == {}
    assert enabled.json("context")["used"] is None

    cursor.send("preCompact", trigger="auto", context_tokens=127_000, context_window_size=128_000)
    assert cursor.send("beforeSubmitPrompt", prompt="Go on") == {"continue": True}
    briefing = cursor.send("postToolUse", **write)["additional_context"]
    assert all(
        part in briefing
        for part in ("Cache the tables", "Edited: cache.py", "`make` No rule", "It is cached.")
    )
    assert cursor.send("postToolUse", **write) == {}


@pytest.mark.parametrize("event", ["sessionStart", "SessionStart"])
def test_claude_codes_hook_ignores_cursor(enabled, event):
    assert Speaker(enabled, "cursor").send(event, hook="claude", session_id="c1") is None
    assert enabled.json("context")["conversation"] is None and "WARNING" not in enabled.log()


def test_any_agent_gets_the_whole_guard_from_plain_events(enabled):
    agent = Speaker(enabled, "generic")
    assert "<keepd-briefing" in agent.send("start")["context"]
    quiet = {"context": "", "notices": [], "block": False, "reason": "", "continue_with": ""}
    assert agent.send("prompt", prompt="Cache the tables", used=1_000, limit=100_000) == quiet
    edit = {"name": "edit", "action": "write", "files": ["cache.py"]}
    assert "<keepd-sync-request" in agent.send("tool", tool=edit, used=85_000)["context"]
    assert "<keepd-sync-request" in agent.send("stop", reply="Done.")["continue_with"]
    refused = agent.send("prompt", prompt="More", used=95_000)
    assert refused["block"] and "95,000 of 100,000" in refused["reason"]
    enabled.keepd("sync", "--conversation", "c1", "--summary", "The cache works")
    assert not agent.send("prompt", prompt="More")["block"]
    briefing = agent.send("start", source="compact")["context"]
    assert "The cache works" in briefing and "Edited: cache.py" in briefing


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"used": -1}, "$.used"), ({"conversation": "a b"}, "$.conversation"), ({"cwd": "gone"}, "`cwd`")],
)
def test_a_malformed_generic_event_is_explained(enabled, fields, cause):
    assert cause in Speaker(enabled, "generic").send("prompt", **fields)["error"]


KEYS = st.sampled_from(["type", "payload", "item", "info", "content", "tokens", "command", "$patch"])
WORDS = st.sampled_from(["user", "gemini", "assistant", "item_completed", "token_count", "CommandExecution"])
ROWS = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
)


@given(st.lists(ROWS, max_size=4))
def test_odd_rows_never_hide_the_usage_after_them(rows):
    assert facts("codex", *rows, codex_usage(9_050))[-1].tokens == 9_050
    assert facts("gemini", *rows, gemini_usage(9_000))[-1].tokens == 9_000


def test_cursor_answers_a_typed_review_command_to_the_user(enabled):
    cursor = Speaker(enabled, "cursor")
    cursor.send("afterAgentResponse", text=block())
    (item,) = enabled.json("review", "list")
    listed = cursor.send("beforeSubmitPrompt", prompt="/memory-review")
    assert listed["continue"] is False and item["id"] in listed["user_message"]
    cursor.send("beforeSubmitPrompt", prompt=f"/memory-review approve {item['id']}")
    assert enabled.json("review", "list") == []


def test_codex_users_are_pointed_to_a_command_that_they_can_type(enabled):
    notice = Speaker(enabled, "codex").send("Stop", last_assistant_message=block())["systemMessage"]
    assert "$memory-review" in notice and "/memory-review" not in notice


def test_commands_are_named_as_codex_spells_them(enabled):
    codex = Speaker(enabled, "codex")
    replies = [
        codex.send("UserPromptSubmit", prompt="No, use Celsius"),
        codex.send("Stop", last_assistant_message=block()),
        codex.send("SessionStart", source="compact"),
        codex.send("UserPromptSubmit", prompt="$memory-review"),
    ]
    said = json.dumps(replies)
    for words in ("See $memory-review", "next $memory-sync", "with $memory-review", "After $memory-review"):
        assert words in said
    assert " /memory-" not in said
