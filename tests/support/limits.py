"""Hosts' settings, each with the point where the real host compacts under it."""

import json
from dataclasses import dataclass, field

OPUS, SONNET = "claude-opus-5-6", "claude-sonnet-4-6"
USER, STATE = ".claude/settings.json", ".claude.json"
PROJECT, LOCAL = "project/.claude/settings.json", "project/.claude/settings.local.json"
CAP, PERCENT = "CLAUDE_CODE_AUTO_COMPACT_WINDOW", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
SMALL, OFF = "CLAUDE_CODE_DISABLE_1M_CONTEXT", "DISABLE_AUTO_COMPACT"


@dataclass
class Case:
    limit: int
    files: dict = field(default_factory=dict)  # by path from HOME: a TOML line, or JSON keys
    env: dict = field(default_factory=dict)
    model: str = ""
    folder: str = "project"  # where the host is started
    compacts: bool = True

    def write(self, sandbox):
        (sandbox.home / self.folder).mkdir(exist_ok=True)
        for name, content in self.files.items():
            path = sandbox.home / name
            old = path.read_text() if path.exists() else ""
            is_toml = isinstance(content, str)
            sandbox.write(
                name, f"{content}\n{old}" if is_toml else json.dumps(json.loads(old or "{}") | content)
            )


def window(size):
    return {"autoCompactWindow": size}


def own(size, model=OPUS):
    return {"modelSettings": {model: window(size)}}


CLAUDE = {
    "default": Case(367_000),
    "per model": Case(167_000, {USER: own(200_000)}),
    "per model, whole window": Case(967_000, {USER: own(1_000_000)}),
    "per alias": Case(167_000, {USER: own(200_000, "opus")}),
    "per model, 1m variant": Case(167_000, {USER: own(200_000)}, model=f"{OPUS}[1m]"),
    "another model's": Case(367_000, {USER: own(200_000, "claude-sonnet-5-6")}),
    "per model over all": Case(167_000, {USER: own(200_000) | window(300_000)}),
    "auto over all": Case(367_000, {USER: own("auto") | window(300_000)}),
    "project over per model": Case(267_000, {USER: own(200_000), PROJECT: window(300_000)}),
    "local over project": Case(167_000, {LOCAL: own(200_000), PROJECT: window(300_000)}),
    "odd value": Case(267_000, {USER: window(300_000), PROJECT: window("auto")}),
    "too small": Case(367_000, {USER: window(50_000)}),
    "quoted": Case(367_000, {USER: window("300000")}),
    "started below the project's": Case(367_000, {PROJECT: window(200_000)}, folder="project/app"),
    "started below the local": Case(167_000, {LOCAL: window(200_000)}, folder="project/app"),
    "variable over settings": Case(267_000, {USER: own(200_000)}, {CAP: "300k"}),
    "variable too small": Case(67_000, env={CAP: "50,000"}),
    "variable in settings": Case(217_000, {PROJECT: {"env": {CAP: 250_000}}}),
    "percent": Case(686_000, env={PERCENT: "70"}),
    "percent in settings": Case(294_000, {USER: {"env": {PERCENT: "30"}}}),
    "percent of a window": Case(266_000, {USER: window(400_000)}, {PERCENT: "70"}),
    "percent of a small model": Case(126_000, env={PERCENT: "70"}, model=SONNET),
    "percent past the margin": Case(967_000, env={PERCENT: "99"}),
    "no percent": Case(367_000, env={PERCENT: "150"}),
    "no 1m": Case(167_000, env={SMALL: "1"}),
    "no 1m in settings": Case(167_000, {LOCAL: {"env": {SMALL: "true"}}}, model=f"{SONNET}[1m]"),
    "short replies": Case(379_000, env={"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}),
    "1m variant": Case(367_000, model=f"{OPUS}[1m]"),
    "older large model": Case(367_000, model="claude-sonnet-5"),
    "unknown model": Case(967_000, model="something-new"),
    "stated window": Case(267_000, env={"CLAUDE_CODE_MAX_CONTEXT_TOKENS": "300000"}, model="something-new"),
    "not off": Case(367_000, env={OFF: "0"}),
    "off": Case(1_000_000, env={OFF: "1", CAP: "200000"}, compacts=False),
    "off in settings": Case(1_000_000, {PROJECT: {"env": {OFF: True}}}, compacts=False),
    "all compaction off": Case(1_000_000, env={"DISABLE_COMPACT": "yes"}, compacts=False),
    "off beside auto": Case(
        1_000_000, {USER: {"autoCompactEnabled": False} | window("auto")}, compacts=False
    ),
    "off in the state file": Case(1_000_000, {STATE: {"autoCompactEnabled": False}}, compacts=False),
}


def token_limit(tokens):
    return f"model_auto_compact_token_limit = {tokens}"


CODEX = {
    "user": Case(100_000, {".codex/config.toml": token_limit(100_000)}),
    "window": Case(90_000, {".codex/config.toml": "model_context_window = 100000"}),
    "project over user": Case(
        150_000,
        {".codex/config.toml": token_limit(100_000), "project/.codex/config.toml": token_limit(150_000)},
        folder="project/app",
    ),
    "nearest folder": Case(
        120_000,
        {
            "project/.codex/config.toml": token_limit(150_000),
            "project/app/.codex/config.toml": token_limit(120_000),
        },
        folder="project/app",
    ),
}


def threshold(share):
    return {"model": {"compressionThreshold": share}}


GEMINI = {
    "quoted": Case(262_144, {".gemini/settings.json": threshold("0.25")}),
    "started below the project's": Case(
        419_430,
        {".gemini/settings.json": threshold(0.4), "project/.gemini/settings.json": threshold(0.25)},
        folder="project/app",
    ),
    "gemma": Case(128_000, env={"GEMINI_MODEL": "gemma-4-31b-it"}),
}
