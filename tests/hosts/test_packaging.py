"""keepd installed outside the checkout, below a path with spaces, does its main job."""

import json
import os
import re
import shutil
import sys

import pytest

from tests.support.chat import Chat, HookReply
from tests.support.installing import CHECKOUT, copy_source, installer, registry_settings, succeed
from tests.support.sandbox import BIN, Sandbox

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def user(machine_env):
    """A HOME with a copy of the source, and with no keepd on its PATH."""
    with Sandbox("my home") as user:
        user.env["PATH"] = user.env["PATH"].removeprefix(f"{BIN}:")
        user.source = copy_source(user.repository("keepd"))
        user.commit(cwd=user.source)
        user.registry = registry_settings(machine_env)
        offer_unbuildable_release(user)
        yield user


def offer_unbuildable_release(user):
    """As on macOS 13 and 14, the newest google-re2 is one that has no wheel here, and does not build."""
    name, offers = "google_re2-9999", user.root / "offers"
    user.write(offers / name / "setup.py", "raise SystemExit('abseil is missing')")
    shutil.make_archive(offers / name, "gztar", offers, name)
    shutil.rmtree(offers / name)
    user.registry["PIP_FIND_LINKS"] = f"{user.registry.get('PIP_FIND_LINKS', '')} {offers}".strip()
    user.registry["UV_FIND_LINKS"] = str(offers)


def documented_arguments(program, source):
    (line,) = re.findall(rf"(?m)^    {program} (.* SOURCE)$", (CHECKOUT / "docs/start.md").read_text())
    return [source if word == "SOURCE" else word for word in line.split()]


def registered_hook(user, event, chat, **fields):
    hooks = json.loads((user.home / ".claude/settings.json").read_text())["hooks"]
    command = hooks[event][0]["hooks"][0]["command"]
    assert str(CHECKOUT) not in command
    return HookReply(succeed(user, "sh", "-c", command, stdin=chat.payload(event, **fields)))


def do_the_main_job(user, keepd):
    succeed(user, keepd, "init")
    chat = Chat(user)
    assert "<keepd-briefing" in registered_hook(user, "SessionStart", chat, source="startup").context
    assert registered_hook(user, "UserPromptSubmit", chat.fill(95), prompt="More").blocked
    succeed(user, keepd, "sync", "--summary", "The cache works")
    assert not registered_hook(user, "UserPromptSubmit", chat, prompt="More").blocked
    assert "The cache works" in registered_hook(user, "SessionStart", Chat(user), source="startup").context
    assert (user.home / ".claude/skills/memory-sync/SKILL.md").exists()
    assert "--service" in succeed(user, keepd, "service", "install", "--dry-run")


@pytest.mark.parametrize("form", ["wheel", "git URL"])
def test_pip_installs_it(user, form):
    package = f"git+{user.source.as_uri()}"
    if form == "wheel":  # which is built from the sdist
        succeed(user, sys.executable, "-m", "build", user.source, env=user.registry)
        (package,) = user.source.glob("dist/*.whl")
    venv = user.home / "my venv"
    succeed(user, sys.executable, "-m", "venv", venv)
    succeed(user, venv / "bin/python", "-m", "pip", *documented_arguments("pip", package), env=user.registry)
    shutil.rmtree(user.source)
    succeed(user, venv / "bin/keepd", "setup", "claude")
    do_the_main_job(user, venv / "bin/keepd")

    shutil.rmtree(venv)
    assert registered_hook(user, "UserPromptSubmit", Chat(user).fill(99), prompt="More").raw == {}


@pytest.mark.parametrize("program, backend", [("uv", ""), ("pipx", "pip"), ("pipx", "uv")])
def test_pipx_and_uv_install_it_as_the_manual_says(user, program, backend):
    env = user.registry | {"PIPX_DEFAULT_BACKEND": backend, "PATH": f"{user.env['PATH']}:{BIN}"}
    arguments = documented_arguments(program, user.source)
    if program == "uv":
        plain = user.run(installer("uv"), "tool", "install", user.source, env=env, timeout=600)
        assert "abseil is missing" in plain.stderr
    succeed(user, installer(program), *arguments, env=env)
    shutil.rmtree(user.source)
    succeed(user, user.home / ".local/bin/keepd", "setup", "claude")
    do_the_main_job(user, user.home / ".local/bin/keepd")


def test_the_install_script_installs_connects_and_uninstalls(user):
    settings = user.write(".claude/settings.json", '{"model": "opus"}\n')
    script = user.source / "scripts/install"
    assert user.run(script, "--with", "postgress").returncode == 2
    printed = succeed(user, script, "--with", "postgres", env=user.registry | {"PYTHON": sys.executable})
    succeed(user, user.home / ".local/lib/keepd/bin/python", "-c", "import psycopg")
    assert "scripts/install --with semantic" in succeed(user, user.home / ".local/bin/keepd", "model")
    assert "Claude Code is connected" in printed and "export PATH=" in printed and user.daemon_pid()
    do_the_main_job(user, user.home / ".local/bin/keepd")

    memory = user.files(user.memory).keys()
    succeed(user, script, "--uninstall")
    assert settings.read_text() == '{"model": "opus"}\n' and user.daemon_pid() is None
    assert not any(os.path.lexists(user.home / f".local/{folder}/keepd") for folder in ("bin", "lib"))
    assert user.files(user.memory).keys() >= memory
