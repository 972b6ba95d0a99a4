import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

import keepd
from tests.support.chat import Chat
from tests.support.sandbox import Sandbox, missing

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# For the tests that install packages, which need the machine's own settings to reach a registry.
MACHINE_ENV = dict(os.environ)


def pytest_itemcollected(item):
    if item.path.name.startswith("test_real_"):
        item.add_marker("real_host")


def pytest_runtest_setup(item):
    if item.get_closest_marker("semantic") and not importlib.util.find_spec("onnxruntime"):
        missing("the semantic extra is not installed")


@pytest.fixture(autouse=True)
def away_from_the_real_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in list(os.environ):
        if name.startswith(
            (
                "XDG_",
                "KON_",
                "CLAUDE",
                "CODEX",
                "GEMINI",
                "COPILOT",
                "OPENCODE",
                "PI_",
                "GIT_",
                "KEEPD_SOCKET",
                "KEEPD_GUARD",
            )
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def machine_env():
    return dict(MACHINE_ENV)


@pytest.fixture
def sandbox():
    """A HOME with one empty repository, `sandbox.project`. A fault in the daemon's log fails the test."""
    with Sandbox() as sandbox:
        yield sandbox
        log = sandbox.log()
    assert '  File "' not in log, log


@pytest.fixture
def client(sandbox, monkeypatch):
    for name in [name for name in os.environ if not name.startswith(("PYTEST_", "KEEPD_TEST"))]:
        monkeypatch.delenv(name)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    with keepd.Client(project=sandbox.project) as client:
        yield client


@pytest.fixture
def enabled(sandbox):
    """The sandbox after `keepd init`."""
    sandbox.keepd("init")
    return sandbox


@pytest.fixture
def chat(enabled):
    """A conversation that has started."""
    chat = Chat(enabled)
    chat.start()
    return chat
