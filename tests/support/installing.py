"""For tests that install keepd away from the checkout."""

import os
import shutil
import sys
from pathlib import Path

from tests.support.sandbox import BIN, missing

CHECKOUT = Path(__file__).resolve().parents[2]


def copy_source(target, *more):
    for name in ("protocol", "client", "daemon", "scripts", "systemd", "launchd", *more):
        shutil.copytree(CHECKOUT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore", ".python-version"):
        shutil.copy(CHECKOUT / name, target)
    return target


def registry_settings(machine_env):
    """How this machine's pip and uv reach their packages, for those that run in another HOME."""
    prefixes = ("PIP_", "UV_", "SSL_CERT_", "REQUESTS_CA_")
    env = {k: v for k, v in machine_env.items() if k.startswith(prefixes) or k.upper().endswith("_PROXY")}
    for name in (".pip/pip.conf", ".config/pip/pip.conf"):
        if os.path.exists(path := f"{machine_env.get('HOME')}/{name}"):
            env.setdefault("PIP_CONFIG_FILE", path)
    caches = {"PIP_CACHE_DIR": str(CHECKOUT / ".cache/pip"), "UV_CACHE_DIR": str(CHECKOUT / ".cache/uv")}
    env["PYTHONWARNINGS"] = ""  # the installers' own deprecations are not keepd's
    return (
        env | caches | {"UV_PYTHON": sys.executable, "UV_PYTHON_DOWNLOADS": "never", "UV_LINK_MODE": "copy"}
    )


def installer(name):
    return BIN / name if (BIN / name).exists() else missing(f"{name}, from the dev extra, is not installed")


def succeed(user, *command, **options):
    done = user.run(*command, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
