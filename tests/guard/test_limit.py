"""Where the limit comes from."""

import json

import pytest

from keepd_daemon.hosts.claude.window import claude_window
from tests.support.chat import LIMIT, Chat, usage_row

CAP = "CLAUDE_CODE_AUTO_COMPACT_WINDOW"


@pytest.mark.parametrize(
    "model, env, settings, expected",
    [
        ("claude-opus-5-6", {}, {}, (1_000_000, 367_000)),
        ("", {}, {}, (1_000_000, 367_000)),
        ("claude-sonnet-4-6", {}, {}, (200_000, 167_000)),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", {}, {}, (200_000, None)),
        ("claude-haiku-5-5", {}, {}, (1_000_000, 367_000)),
        ("claude-3-haiku-20240307", {}, {}, (200_000, None)),
        ("claude-sonnet-4-6[1m]", {}, {}, (1_000_000, None)),
        ("something-new", {}, {}, (1_000_000, 967_000)),
        ("", {}, {"model": "claude-opus-4-6"}, (200_000, 167_000)),
        ("claude-opus-5-6", {CAP: "250000"}, {}, (250_000, 217_000)),
        ("claude-opus-5-6", {}, {"env": {CAP: "600000"}}, (600_000, 567_000)),
        ("claude-opus-5-6", {CAP: "lots"}, {"autoCompactWindow": 500_000}, (1_000_000, 467_000)),
        ("claude-sonnet-4-6", {CAP: "900000"}, {}, (200_000, 167_000)),
        ("claude-opus-5-6", {}, {"autoCompactEnabled": False}, (1_000_000, None)),
    ],
)
def test_window_and_compaction_point(tmp_path, model, env, settings, expected):
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(json.dumps(settings))
    window = claude_window(model, None, str(tmp_path / "project"), env)
    assert (window.size, window.compacts_at) == expected


def test_the_hosts_variables_and_reported_window_reach_the_daemon(enabled):
    capped = Chat(enabled, env={CAP: "133000"})
    assert capped.use(95_000).prompt().blocked and capped.context()["limit"] == 100_000
    reported = Chat(enabled, model="something-new").use(1000)
    reported.send("Stop", model="something-new", context_window={"context_window_size": 300_000})
    assert reported.context()["limit"] == 267_000


def test_the_requested_model_keeps_its_suffix(chat):
    chat.append(usage_row(1000, model="claude-sonnet-4-6", requestedModel="claude-sonnet-4-6[1m]"))
    chat.send("Stop", model="claude-sonnet-4-6")
    assert chat.context()["limit"] == 1_000_000


def test_usage_well_past_the_assumed_point_disproves_it(chat):
    assert chat.use(403_700).prompt().blocked
    assert chat.use(403_701).prompt().raw == {} and chat.context()["limit"] == 1_000_000
    assert not chat.use(849_999).prompt().asks_for_sync
    assert chat.use(850_000).prompt().asks_for_sync
    assert not chat.use(949_999).prompt().blocked and chat.use(950_000).prompt().blocked


def test_an_early_automatic_compaction_lowers_this_conversations_limit(chat, enabled):
    chat.use(200_000).compact("manual", before=200_000)
    assert chat.use(240_000).context()["limit"] == LIMIT
    chat.compact("auto", before=250_000)
    assert chat.use(10_000).context()["limit"] == 250_000
    assert chat.use(238_000).prompt().blocked
    assert not Chat(enabled).use(238_000).prompt().blocked


def test_a_configured_limit_is_taken_as_given_and_warned_about_if_out_of_reach(chat, enabled):
    enabled.keepd("config", "set", "context_window_tokens", "100000")
    assert "context_window_tokens" in chat.use(500_000).prompt().reason
    assert not enabled.json("status")["problems"]
    enabled.keepd("config", "set", "context_window_tokens", "1000000")
    fresh = Chat(enabled)
    assert "will compact first" in fresh.start().context
    assert "will compact first" in enabled.keepd("status").stdout
    assert not fresh.use(360_000).prompt().blocked


def test_a_resumed_conversation_is_measured_before_its_transcript_exists(enabled):
    chat = Chat(enabled)
    chat.send("SessionStart", source="fork", context_tokens=360_000)
    assert chat.prompt().blocked


def test_rewinding_arms_the_guard_again(chat):
    chat.fill(96).sync()
    assert chat.fill(60).prompt().raw == {}
    assert chat.fill(96).prompt().blocked
