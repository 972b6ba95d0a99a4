"""The pinned hosts, installed from npm into .cache/ the first time that a test needs each."""

import fcntl
import os
import platform
import shutil
import subprocess
from pathlib import Path

from tests.support.sandbox import require_program

_BUILD = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
PINS = {
    "claude": "@anthropic-ai/claude-code@2.1.361",
    "codex": "@openai/codex@0.182.0",
    "gemini": "@google/gemini-cli@0.72.0",
    "pi": "@earendil-works/pi-coding-agent@1.12.0",
    # The programs of opencode-ai and @opencode/cli, which would each bring several builds of 200 MB.
    "opencode": f"opencode-{_BUILD}@1.19.6",
    "opencode2": f"@opencode/cli-{_BUILD}@2.2.5",
    "copilot": "@github/copilot@1.0.102",
}
CACHE = Path(__file__).resolve().parents[3] / ".cache/hosts"
# Read at import, before a test replaces HOME: npm needs the machine's settings to reach its registry.
_MACHINE_ENV = dict(os.environ)


def node_modules(host):
    folder = CACHE / f"{host}-{PINS[host].rpartition('@')[2]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{host}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            unfinished = CACHE / f"{host}.partial"
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--no-save"]
            command = [require_program("npm"), "install", "--prefix", unfinished, *flags, PINS[host]]
            done = subprocess.run(command, env=_MACHINE_ENV, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            unfinished.rename(folder)
    return folder / "node_modules"
