"""What can be shown of macOS without one: a stand-in `launchctl`, and folders that have two names."""

import errno
import json
import os
import sys
import unicodedata
from pathlib import Path

import pytest

from keepd import KeepdError
from keepd.service import install
from keepd.service.managers import launchd
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.memory.folder import memory_problems
from keepd_daemon.memory.knowledge.file_cache import KnowledgeFileCache
from keepd_daemon.memory.knowledge.id_resolver import EntryIdResolver
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import find_project
from keepd_protocol.envelope import Caller
from keepd_protocol.permissions import denial_remedy
from tests.support.sandbox import missing, require_program


@pytest.fixture
def plist(sandbox, client, monkeypatch):
    script = (Path(__file__).parent / "launchctl.py").read_text()
    sandbox.write("bin/launchctl", f"#!{sys.executable}\n{script}").chmod(0o755)
    monkeypatch.setenv("PATH", f"{sandbox.home}/bin:{sandbox.env['PATH']}")
    monkeypatch.setattr(install, "service_manager", launchd)
    return launchd().unit


def test_a_second_install_waits_for_launchd(sandbox, plist):
    install.install_service()
    first = sandbox.json("daemon", "status")
    install.install_service()
    second = sandbox.json("daemon", "status")
    assert plist.exists() and second["service"] and second["pid"] != first["pid"]
    install.uninstall_service()
    assert not plist.exists() and sandbox.daemon_pid() is None


def test_a_job_that_lost_its_plist_is_replaced(sandbox, plist):
    sandbox.write("job-loaded", "")
    install.install_service()
    assert sandbox.json("daemon", "status")["service"]


@pytest.mark.parametrize("earlier", [None, "the earlier plist"])
def test_a_failed_install_leaves_the_plist_as_it_was(sandbox, plist, monkeypatch, earlier):
    monkeypatch.setattr(install, "_RETRY_SECONDS", 0.1)
    sandbox.write("no-login", "")
    if earlier:
        sandbox.write(plist, earlier)
    with pytest.raises(KeepdError, match="Bootstrap failed"):
        install.install_service()
    assert (plist.read_text() if plist.exists() else None) == earlier


@pytest.mark.parametrize(
    "platform, service, status", [("darwin", True, 0), ("darwin", False, 3), ("linux", True, 3)]
)
def test_launchd_is_given_no_reason_to_respawn_a_second_daemon(sandbox, platform, service, status):
    sandbox.keepd("daemon", "start")
    script = (
        f"import sys, keepd_daemon.server.run as d; sys.platform = {platform!r}; "
        f"sys.exit(d.run(None, {service}))"
    )
    done = sandbox.run(sys.executable, "-c", script)
    assert done.returncode == status and "already running" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="bind mounts stand in for the file system of macOS")
def test_every_spelling_of_a_folder_is_one_project(sandbox):
    unshare = (require_program("unshare"), "--map-root-user", "--mount")
    if sandbox.run(*unshare, "true").returncode:
        missing("a mount namespace cannot be made")
    project = sandbox.repository("Café")
    spellings = [project, sandbox.home / "café", sandbox.home / unicodedata.normalize("NFD", "CAFÉ")]
    namesake = sandbox.repository("cAfé")
    script = """
        for name in "$2" "$3"; do mkdir "$name" && mount --bind "$1" "$name" || exit; done
        for name in "$@"; do keepd paths --json --project "$name" | tr -d '\n'; echo; done
        keepd daemon stop >/dev/null
    """
    done = sandbox.run(*unshare, "sh", "-c", script, "sh", *spellings, namesake)
    *same, other = (json.loads(line) for line in done.stdout.splitlines())
    assert same == [same[0]] * 3, done.stderr
    assert other["project"] == str(namesake)


@pytest.mark.parametrize(
    "platform, folder, named",
    [
        *(("darwin", name, True) for name in ("Documents/a", "desktop", "Downloads/a/b")),
        ("darwin", "Documents-old", False),
        ("linux", "Documents/a", False),
    ],
)
def test_a_denial_names_privacy_and_security_where_that_is_the_cause(
    tmp_path, monkeypatch, platform, folder, named
):
    monkeypatch.setattr(sys, "platform", platform)
    assert ("Privacy & Security" in denial_remedy(tmp_path / folder)) == named


def test_a_project_that_macos_keeps_closed_is_reported(tmp_path, monkeypatch):
    folder, state = tmp_path / "Documents/app", StorePath.at(tmp_path / "state")
    folder.mkdir(parents=True)

    def deny(name):
        allowed = getattr(os, name)

        def call(path, *arguments, **options):
            if str(path).startswith(str(folder)):
                raise PermissionError(errno.EPERM, "Operation not permitted", str(path))
            return allowed(path, *arguments, **options)

        monkeypatch.setattr(os, name, call)

    home = Home(tmp_path, state, state)
    home.services.register(KnowledgeFileCache(EntryIdResolver(home)))

    def project():
        return find_project(home, Caller(str(folder)))

    monkeypatch.setattr(sys, "platform", "darwin")
    deny("scandir")
    (problem,) = memory_problems(project())
    assert "Privacy & Security" in problem.remedy
    deny("stat")
    with pytest.raises(KeepdError, match="Privacy & Security"):
        project()
