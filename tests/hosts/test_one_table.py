"""A host is one daemon package, one setup module and one row in a table. Nothing else names a host."""

import re
from pathlib import Path

import pytest

from keepd.setup.hosts import registration_of
from keepd_daemon.hosts.registry import HOSTS
from keepd_protocol.hosts import KNOWN_HOSTS

ROOT = Path(__file__).parents[2]
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for package in ("protocol", "client", "daemon")
    for path in (ROOT / package).rglob("*")
    if path.suffix in (".py", ".md", ".html", ".js")
}
# Where one host's name may stand, and why.
EXCEPTIONS = {
    "client/keepd/hook/keepd_hook.py": "it imports nothing, and a test compares its copy of the variables",
    "daemon/keepd_daemon/search/importers/databases.py": "another tool, which is named after a host",
    "daemon/keepd_daemon/search/importers/claude_mem.py": "that tool's database",
    "protocol/keepd_protocol/recall.py": "that tool's name",
    "client/keepd/demo/": "sample data",
    "client/keepd/cli/commands/statusline.py": "a command that exists for one host",
    "client/keepd/mcp/relay.py": "a way to deliver events that exists for one host",
    "daemon/keepd_daemon/projects/location.py": "where older tools stored memory",
    "daemon/keepd_daemon/review/durable_notes/vault.py": "the vault format's fixed list of forbidden folders",
    "daemon/keepd_daemon/hosts/claude/adapter.py": "it must tell when another host runs its hooks",
    "client/keepd/setup/hosts/copilot.py": "it runs the hooks in another host's project settings",
}
# The examples in a command's help, and `cursor` as the ordinary word.
NOT_A_MENTION = re.compile(r"""^  keepd .*|(?<!["'`/])(?<!\W\.)(?<!hosts\.)\bcursor\b""", re.M)


def naming(name):
    """The files that name a host, though they are not its own."""
    own = (
        "protocol/keepd_protocol/hosts.py",
        f"client/keepd/setup/hosts/{name}.",
        f"daemon/keepd_daemon/hosts/{name}/",
    )
    mention = re.compile(rf"(?<![a-z]){name}(?![a-z])", re.I)
    return [
        path
        for path, text in SOURCES.items()
        if not path.startswith(own) and name in text.lower() and mention.search(NOT_A_MENTION.sub("", text))
    ]


@pytest.mark.parametrize("name", KNOWN_HOSTS)
def test_nothing_else_names_a_host(name):
    assert [path for path in naming(name) if not path.startswith(tuple(EXCEPTIONS))] == []


def test_every_exception_is_still_needed():
    paths = [path for name in KNOWN_HOSTS for path in naming(name)]
    assert [place for place in EXCEPTIONS if not any(path.startswith(place) for path in paths)] == []


@pytest.mark.parametrize("name", KNOWN_HOSTS)
def test_each_row_has_its_adapter_and_its_setup(name, tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), "PATH": str(tmp_path)})
    assert HOSTS[name].info is registration_of(name).host is KNOWN_HOSTS[name]
