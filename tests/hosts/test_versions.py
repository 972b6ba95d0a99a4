"""keepd on the oldest libraries that it declares and on the newest Python, and its wheels for macOS."""

import json
import os
import pwd
import re
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.conda import conda_bin
from tests.support.installing import CHECKOUT, copy_source, installer, registry_settings, succeed

pytestmark = pytest.mark.timeout(900)

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
TEST_TOOLS = ("pytest", "pytest-timeout", "hypothesis", "playwright", "mcp")
# Between them, they use every library.
SHORT_SUITE = (
    "tests/test_story.py",
    "tests/daemon/test_mcp.py",
    "tests/dashboard/test_server.py",
    "tests/recall/test_grep.py::test_output_and_exit_codes",
    "tests/recall/test_search.py::test_filters",
    "tests/recall/test_freshness.py::test_outside_changes_show",
    "tests/canon/test_verify.py::test_the_samples_manifest_and_edges",
)
SUITE_OF_EXTRAS = (
    "tests/recall/test_meaning.py",
    "tests/remote/test_merging.py::test_a_wiped_machine_is_restored",
)


def requirements(*extras):
    written = [
        *PROJECT["dependencies"],
        *(text for extra in extras for text in PROJECT["optional-dependencies"][extra]),
    ]
    return [Requirement(text) for text in written]


@pytest.fixture
def uv(sandbox, machine_env):
    def run(*arguments, **env):
        return succeed(sandbox, installer("uv"), *arguments, env=registry_settings(machine_env) | env)

    return run


def install(sandbox, uv, python, *wanted):
    """A copy of the source and the tests, with its own environment in `.venv`."""
    source = copy_source(sandbox.root / "keepd", "tests", "bench", "docs")
    tools = [str(tool) for tool in requirements("dev") if tool.name in TEST_TOOLS]
    uv("venv", "--python", python, source / ".venv")
    uv(
        "pip",
        "install",
        "--python",
        source / ".venv/bin/python",
        source,
        *wanted,
        *tools,
    )
    return source


def run_tests(source, tests, env, **account):
    command = [source / ".venv/bin/python", "-m", "pytest", "-q", "--basetemp", source / "tmp", *tests]
    done = subprocess.run(command, cwd=source, env=env, capture_output=True, text=True, **account)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.semantic
def test_the_lowest_declared_versions_work(sandbox, uv, machine_env):
    lowest = [
        re.sub(r",?<[\d.]+,?", "", str(wanted)).replace(">=", "==")
        for wanted in requirements("postgres", "semantic")
    ]
    assert all("==" in pin for pin in lowest), "every dependency states its lowest version"
    source = install(sandbox, uv, sys.executable, *lowest)
    run_tests(source, SHORT_SUITE + SUITE_OF_EXTRAS, machine_env | {"HOME": str(sandbox.home)})


def test_the_newest_python_works_for_a_user_who_is_not_root(sandbox, uv):
    # Not in .cache, since another user may be unable to reach the checkout.
    python = conda_bin("python", ">=3.15", cache=sandbox.root / "conda") / "python"
    source = install(sandbox, uv, python)
    account = {}
    if os.getuid() == 0:
        nobody = pwd.getpwnam("nobody")
        account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        succeed(sandbox, "chown", "-hR", str(nobody.pw_uid), source, sandbox.home)
        sandbox.root.chmod(0o755)
    env = sandbox.env | {
        "PATH": sandbox.env["PATH"].partition(":")[2],
        "KEEPD_TEST_ALL": os.environ.get("KEEPD_TEST_ALL", ""),
    }
    run_tests(source, (*SHORT_SUITE, "tests/memory/test_permissions.py"), env, **account)


@pytest.mark.parametrize("processor", ["aarch64", "x86_64"])
@pytest.mark.parametrize(
    "macos, python", [("13.0", "3.14"), ("14.0", "3.14"), ("15.0", "3.14"), ("15.0", "3.15")]
)
def test_on_macos_no_library_but_google_re2_must_be_held_to_its_wheels(uv, macos, processor, python):
    """So the options that the manual gives for pipx and uv leave nothing to be built."""

    def resolve_requirements(wheels_only):
        target = ("--python-version", python, "--python-platform", f"{processor}-apple-darwin")
        options = ("--extra", "postgres", "--only-binary", wheels_only, "--no-header", "--no-annotate")
        return uv(
            "pip", "compile", CHECKOUT / "pyproject.toml", *target, *options, MACOSX_DEPLOYMENT_TARGET=macos
        )

    assert "google-re2==" in (resolution := resolve_requirements("google-re2"))
    assert resolution == resolve_requirements(":all:")


@pytest.mark.parametrize(
    "platform, python, extras",
    [
        ("macosx_13_0_x86_64", "3.14", ["postgres"]),
        ("macosx_14_0_arm64", "3.14", ["postgres", "semantic"]),
        ("macosx_15_0_arm64", "3.15", ["postgres"]),
    ],
)
def test_pip_finds_wheels_for_macos(sandbox, machine_env, platform, python, extras):
    expected = requirements(*extras)
    target = ("--platform", platform, "--python-version", python, "--target", sandbox.root / "none")
    options = ("--quiet", "--dry-run", "--only-binary=:all:", "--report", "-")
    command = (sys.executable, "-m", "pip", "install", *options, *target, *expected)
    report = json.loads(succeed(sandbox, *command, env=registry_settings(machine_env)))
    urls = {
        canonicalize_name(package["metadata"]["name"]): package["download_info"]["url"]
        for package in report["install"]
    }
    assert urls.keys() >= {canonicalize_name(requirement.name) for requirement in expected}
    assert "macosx" in urls["google-re2"]
