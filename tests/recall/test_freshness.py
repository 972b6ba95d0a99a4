import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import keepd
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.memory.knowledge.file_cache import KnowledgeFileCache
from keepd_daemon.memory.knowledge.id_resolver import EntryIdResolver
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import find_project
from keepd_daemon.search.cache import Caches
from keepd_daemon.search.entry_index import EntryIndex
from keepd_daemon.search.indexes import Part, SearchIndexes
from keepd_daemon.text.entry import Scope
from keepd_protocol.envelope import Caller
from tests.support.sandbox import missing, require_program, wait_for


def follow_outside_changes(client, sandbox):
    def sees(*words):
        wait_for(
            lambda: sorted(hit.snippet for hit in client.search("mark", 50)) == [f"mark {w}" for w in words],
            10,
        )
        wait_for(
            lambda: sorted(line.text for line in client.grep("mark")) == [f"mark {w}" for w in words], 10
        )

    sees()
    note = sandbox.write(sandbox.memory / "a.md", "mark a\n")
    sees("a")
    sandbox.commit()
    sandbox.write(sandbox.memory / ".a.md.swp", "mark b\n").rename(note)
    sees("b")
    with note.open("a") as file:
        file.write("## More\nmark c\n")
    sees("b", "c")
    sandbox.git("checkout", "--", ".")
    sees("a")
    sandbox.write(sandbox.memory / "x/y/z/deep.md", "mark d\n")
    sees("a", "d")
    note.unlink()
    sees("d")
    (sandbox.memory / "x").rename(sandbox.home / "away")
    sees()
    shutil.rmtree(sandbox.memory)
    sandbox.write(note, "mark e\n")
    sees("e")
    sandbox.write(note, "mark f\n")
    sees("f")
    sandbox.write("project/.cks/control-plane/memory/project/facts.md", "## [2026-01-01] T\nmark g\n")
    sees("f", "g")
    sandbox.write(note, "---\nprivate: true\n---\nmark f\n")
    sees("g")


def test_outside_changes_show(client, sandbox):
    follow_outside_changes(client, sandbox)
    assert "cannot be watched" not in sandbox.log()


def test_outside_changes_show_when_watches_run_out(client, sandbox):
    limited = [require_program("unshare"), "-Ur", "sh", "-c"]
    no_watches = "echo 0 > /proc/sys/user/max_inotify_watches"  # in the new namespace only
    if sandbox.run(*limited, no_watches).returncode:
        missing("user namespaces are not available")
    with subprocess.Popen(
        [*limited, f'{no_watches} && exec "$0" -m keepd_daemon', sys.executable], env=sandbox.env
    ) as daemon:
        try:
            wait_for(sandbox.daemon_pid)
            follow_outside_changes(client, sandbox)
        finally:
            daemon.terminate()
    assert "cannot be watched" in sandbox.log()


def test_each_write_shows_in_the_next_query(client):
    def write_and_find(number):
        added = client.add("fact", f"word{number}", "body")
        assert [hit.id for hit in client.search(f"word{number}")] == [added.id]
        assert len(client.grep(f"word{number}$")) == 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_and_find, range(40)))


def test_queries_wait_for_a_first_load_and_change_nothing(client, sandbox, facts):
    facts(*(("2026-01-01", f"N{n}", f"Some words about ticket_{n}. " * 5) for n in range(20_000)))
    before, progress = sandbox.files(sandbox.project), []
    with (
        keepd.Client(sandbox.project, on_progress=progress.append) as watching,
        ThreadPoolExecutor(3) as pool,
    ):
        found = pool.map(lambda _: watching.search("ticket_19999")[0].title, range(3))
        assert list(found) == ["N19999"] * 3
    assert any(line.startswith("Indexing") for line in progress)
    assert sandbox.files(sandbox.project) == before


def test_a_query_creates_nothing(client, sandbox):
    assert client.search("x", sessions=True, include_global=True) == client.grep("x") == client.export() == []
    assert not (sandbox.project / ".ai").exists() and not (sandbox.home / ".ai").exists()


def test_an_idle_index_is_dropped(tmp_path):
    project = find_project(
        Home(tmp_path, StorePath.at(tmp_path), StorePath.at(tmp_path)), Caller(str(tmp_path))
    )
    indexes = SearchIndexes(Catalog(()), Caches(project.home))
    first = indexes.current(EntryIndex, project, Part(), [])
    indexes.tidy()
    assert indexes.current(EntryIndex, project, Part(), []) is first
    indexes.tidy(idle_seconds=0)
    assert indexes.current(EntryIndex, project, Part(), []) is not first
    indexes.close()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_large_file_reads_the_same_grown_as_afresh(tmp_path, encoding):
    path = StorePath.at(tmp_path) / "project" / "facts.md"
    state = StorePath.at(tmp_path / "state")
    cache = KnowledgeFileCache(EntryIdResolver(Home(tmp_path, state, state)))
    file = Path(path)
    file.parent.mkdir()
    entry = "\n## [2026-01-01] {}\nbody\n"
    text = "".join(map(entry.format, range(3000)))
    steps = [
        ("", entry.format("a") + entry.format("b"), True),
        ("", "more of b\n", False),
        ("", "## [2026-01-01] cut sho", False),
        ("", "## [2026-01-01] rt\n", False),
        ("", entry.format("c").replace("\n", "\r\n"), True),
        ("7", entry.format("after an edit of equal length"), False),
        ("", entry.format("<private>"), False),
        ("", entry.format("hidden"), False),
    ]
    file.write_bytes(text.encode(encoding))
    for edited, appended, extended in steps:
        before = cache.read(path, Scope.PROJECT)
        text = (text.replace(edited, "x", 1) if edited else text) + appended
        file.write_bytes(text.encode(encoding))
        after = cache.read(path, Scope.PROJECT)
        assert after.entries == cache.parse(path, read_text(path).text).entries
        assert (after is before) == extended
