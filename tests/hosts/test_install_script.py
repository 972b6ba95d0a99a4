"""Which Python `scripts/install` picks, and what it does with an existing installation."""

import os
import shutil
import sys

import pytest

from tests.support.installing import copy_source, registry_settings, succeed
from tests.support.sandbox import Sandbox

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def user(machine_env):
    """A HOME with a copy of the source. Its PATH has no Python but those linked into `user.bin`."""
    with Sandbox() as user:
        user.bin = user.root / "bin"
        user.bin.mkdir()
        for name in ("cat", "dirname", "git", "ln", "mkdir", "mv", "readlink", "rm", "uname"):
            (user.bin / name).symlink_to(shutil.which(name))
        user.env |= registry_settings(machine_env) | {"PATH": str(user.bin)}
        user.source = copy_source(user.root / "keepd")
        user.script = user.source / "scripts/install"
        user.venv = user.home / ".local/lib/keepd"
        yield user


def link_python(user):
    (user.bin / "python3").symlink_to(os.path.realpath(sys.executable))


def create_unusable_installation(user, *packages):
    """An environment whose interpreter is gone, as after an upgrade of the system's Python."""
    for package in ("keepd", *packages):
        user.write(user.venv / f"lib/python3.11/site-packages/{package}/__init__.py", "")


def test_without_a_supported_python_it_says_how_to_get_one(user):
    result = user.run(user.script)
    assert result.returncode == 1 and "uv python install 3.15" in result.stderr


def test_the_semantic_extra_without_its_python_says_how_to_get_it(user):
    if sys.version_info >= (3, 15):
        link_python(user)
    result = user.run(user.script, "--with", "semantic")
    assert result.returncode == 1 and "uv python install 3.14" in result.stderr
    assert "onnxruntime" in result.stderr and not user.venv.exists()


@pytest.mark.semantic
def test_a_rebuilt_environment_keeps_its_extras(user):
    link_python(user)
    create_unusable_installation(user, "onnxruntime", "psycopg")
    assert "on Python 3.14." in succeed(user, user.script)
    succeed(user, user.venv / "bin/python", "-c", "import keepd_daemon, onnxruntime, psycopg")
    assert os.listdir(user.venv.parent) == ["keepd"]


def test_a_failed_rebuild_restores_the_previous_installation(user):
    link_python(user)
    create_unusable_installation(user)
    files = user.files(user.venv)
    (user.source / "pyproject.toml").write_text("not TOML")
    result = user.run(user.script, timeout=600)
    assert result.returncode == 1 and "previous installation was restored" in result.stderr
    assert user.files(user.venv) == files
