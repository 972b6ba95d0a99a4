"""The hosts' settings, with no host installed. `test_real_limits.py` runs the same cases in each host."""

import json

import pytest

from keepd_daemon.hosts.claude import window as claude
from keepd_daemon.hosts.codex import window as codex
from keepd_daemon.hosts.registry import HOSTS
from tests.support import limits
from tests.support.chat import Chat
from tests.support.limits import OFF, OPUS, PROJECT, USER, Case, own, token_limit, window


def limit(sandbox, host, case):
    case.write(sandbox)
    model, roots = case.model or case.env.get("GEMINI_MODEL", OPUS), [str(sandbox.project)] * 2
    with sandbox.entered():
        return HOSTS[host].window(model, None, str(sandbox.home / case.folder), case.env, roots).limit


def trust(sandbox, level="trusted"):
    sandbox.write(".codex/config.toml", f'[projects."{sandbox.project}"]\ntrust_level = "{level}"\n')


@pytest.mark.parametrize(
    ("host", "case"),
    [
        pytest.param(host, case, id=f"{host} {name}")
        for host, cases in {"claude": limits.CLAUDE, "codex": limits.CODEX, "gemini": limits.GEMINI}.items()
        for name, case in cases.items()
    ],
)
def test_the_measured_limits(sandbox, host, case):
    trust(sandbox)
    assert limit(sandbox, host, case) == case.limit


@pytest.mark.parametrize(
    "odd", [None, True, -1, 1.5, "auto", [1], {"a": [1]}, {OPUS: 5}, 10**30 * -1, "\ud83d"]
)
@pytest.mark.parametrize("key", ["model", "modelSettings", "autoCompactEnabled", "env"])
def test_one_odd_value_voids_no_other(sandbox, key, odd):
    assert limit(sandbox, "claude", Case(0, {USER: {key: odd} | window(300_000)})) == 267_000


def test_managed_settings_come_first(sandbox, monkeypatch):
    monkeypatch.setattr(claude, "MANAGED", f"{sandbox.home}/etc")
    files = {limits.LOCAL: own(200_000), "etc/managed-settings.json": window(250_000)}
    assert limit(sandbox, "claude", Case(0, files)) == 217_000
    assert limit(sandbox, "claude", Case(0, {"etc/managed-settings.d/10.json": window(260_000)})) == 227_000


def test_a_moved_configuration_folder_holds_the_state_file_too(sandbox):
    moved = {"CLAUDE_CONFIG_DIR": f"{sandbox.home}/moved"}
    assert limit(sandbox, "claude", Case(0, {"moved/settings.json": own(200_000)}, moved)) == 167_000
    off = {"moved/.claude.json": {"autoCompactEnabled": False}}
    assert limit(sandbox, "claude", Case(0, off, moved)) == 1_000_000


def test_codex_reads_its_system_file_last_and_no_untrusted_project(sandbox, monkeypatch):
    monkeypatch.setattr(codex, "SYSTEM", f"{sandbox.home}/etc")
    trust(sandbox, "untrusted")
    files = {"etc/config.toml": token_limit(80_000), "project/.codex/config.toml": token_limit(150_000)}
    assert limit(sandbox, "codex", Case(0, files)) == 80_000
    odd = f'model_context_window = "large"\n{token_limit(100_000)}'
    assert limit(sandbox, "codex", Case(0, {".codex/config.toml": odd})) == 100_000


def test_gemini_skips_a_system_file_that_others_could_replace(sandbox):
    env = {"GEMINI_CLI_SYSTEM_SETTINGS_PATH": f"{sandbox.home}/system.json"}  # below /tmp
    assert limit(sandbox, "gemini", Case(0, {"system.json": limits.threshold(0.25)}, env)) == 524_288


def test_no_false_block_with_compaction_off(enabled):
    chat = Chat(enabled, env={OFF: "1"})
    assert not chat.use(352_000).prompt().blocked and chat.context()["limit"] == 1_000_000


def test_a_change_of_window_in_mid_conversation_takes_effect_at_once(enabled, chat):
    chat.use(200_000).compact("auto", before=200_000)
    chat.use(10_000).prompt()
    assert chat.use(195_000).stop().asks_for_sync and chat.prompt().blocked
    enabled.write(PROJECT, json.dumps(own(600_000)))
    assert chat.prompt().raw == {} and chat.context()["limit"] == 567_000
    assert chat.use(490_000).prompt().asks_for_sync
