"""A new daemon reads a session file only when a query reaches it, and nobody can tell from the answers."""

import os
import random
import shutil

import pytest
from msgspec.structs import replace

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.drift.report import Report
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.memory.entries import memory_collections
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import find_project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.search.cache import FOLDER, LEAST_BYTES, Caches
from keepd_daemon.search.entry_index import EntryIndex
from keepd_daemon.search.finder import Finder
from keepd_daemon.search.indexes import SearchIndexes
from keepd_daemon.search.semantic.service import Meaning
from keepd_protocol.envelope import Caller
from keepd_protocol.errors import KeepdError
from keepd_protocol.recall import Grep, Search, Where
from tests.recall.test_cache import FILLER, on_disk, segments

FILES = LEAST_BYTES // (4 * len(FILLER)) + 10
SESSIONS = Where(sessions=True)


def text(number, word=""):
    return (
        f"# Day {number}\n\n## Asked\n\nticket_{number} {word} {FILLER}\n\n"
        f"## Done\n\n{FILLER * (3 + number % 3)} {'?.' * (number == 9)}\n"
    )


@pytest.fixture
def file(sandbox):
    def named(number):
        return sandbox.memory / f"sessions/2026-01-{1 + number % 28:02}-day{number}.md"

    for number in range(FILES):
        sandbox.write(named(number), text(number, "quokka" * (number == 7)))
    return named


def titles(client, query):
    return [hit.title for hit in client.search(query, sessions=True)]


@pytest.mark.parametrize(
    "ask",
    [
        *(
            lambda client, query=query: client.search(query, sessions=True)
            for query in ("quokka ferry", "quok", "?.")
        ),
        lambda client: client.grep("ticket_12", sessions=True),
        lambda client: client.export(sessions=True),
    ],
)
def test_a_new_daemon_answers_alike(sandbox, client, file, ask):
    before, built = ask(client), segments(sandbox)
    sandbox.kill_daemon()
    assert before and built and ask(client) == before and segments(sandbox) == built


@pytest.mark.parametrize("change", ["edited", "private", "deleted"])
def test_a_change_while_no_daemon_ran_shows_at_once(sandbox, client, file, change):
    assert titles(client, "quokka") == ["Day 7: Asked"]
    sandbox.kill_daemon()
    status = file(7).stat()
    file(7).write_text(text(7, "<private>quokka</private>" if change == "private" else "numbat"))
    os.utime(file(7), ns=(status.st_atime_ns, status.st_mtime_ns))
    if change == "deleted":
        file(7).unlink()
    assert titles(client, "numbat") == ["Day 7: Asked"] * (change == "edited")
    assert on_disk(sandbox, "quokka") == (change != "private")
    assert titles(client, "quokka") == [] and titles(client, "ticket_30")[0] == "Day 30: Asked"


class Daemon:
    """A daemon's search alone, so that the test can see what it reads and act in the middle of a query."""

    def __init__(self, sandbox):
        state = StorePath.at(sandbox.state)
        self.project = find_project(Home(sandbox.home, state, state), Caller(str(sandbox.project)))
        self.indexes = SearchIndexes(Catalog(()), Caches(self.project.home))
        self.indexes.collections = lambda project: [
            replace(found, read=lambda path, read=found.read: self._read(read, path))
            for found in memory_collections(project)
        ]
        self.read, self.before_reading = [], lambda path: None

    def _read(self, read, path):
        self.read.append(path.location)
        self.before_reading(path)
        return read(path)

    def finder(self):
        settings = Settings(semantic_model=False)
        return Finder(self.indexes, Meaning(self.project.home), self.project, lambda: settings, print, Report)

    def search(self, query):
        return self.finder().search(Search(query, where=SESSIONS))


@pytest.fixture
def new_daemon(sandbox):
    started = []

    def start():
        if started:
            started.pop().indexes.close()
        started.append(Daemon(sandbox))
        return started[0]

    yield start
    started[0].indexes.close()


def test_only_the_files_of_hits_are_read(file, new_daemon):
    first = new_daemon()
    assert len(first.search("quokka").hits) == 1 and len(first.read) == FILES
    later = new_daemon()
    assert len(later.search("quokka").hits) == 1 and later.read == [str(file(7))]


@pytest.mark.parametrize("asked", ["search", "grep", "export"])
def test_a_file_that_changes_under_a_query_is_named_and_then_read_again(file, new_daemon, asked):
    new_daemon().finder().grep(Grep("quokka", where=SESSIONS))
    daemon = new_daemon()
    daemon.before_reading = lambda path: file(7).write_text(text(7, "<private>quokka</private> numbat"))
    if asked == "export":
        with pytest.raises(KeepdError, match="changed while it was searched"):
            daemon.finder().entries(SESSIONS)
    else:
        found = (
            daemon.search("quokka")
            if asked == "search"
            else daemon.finder().grep(Grep("quokka", where=SESSIONS))
        )
        assert (found.hits if asked == "search" else found.lines) == []
        assert found.warnings == [f"{file(7)} changed while it was searched, and was left out. Ask again."]
    daemon.before_reading = lambda path: None
    found = daemon.search("numbat")
    assert [hit.title for hit in found.hits] == ["Day 7: Asked"] and not found.warnings


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_changes_and_restarts_leaves_what_a_first_reading_gives(sandbox, file, new_daemon, seed):
    chance, daemon = random.Random(seed), new_daemon()
    for step in range(40):
        number, action = (
            chance.randrange(FILES + 5),
            chance.choice(["write", "delete", "restart"] * 3 + ["clear"]),
        )
        if action == "restart":
            daemon = new_daemon()
        elif action == "clear":
            shutil.rmtree(sandbox.state / FOLDER, ignore_errors=True)
        elif action == "write":
            file(number).write_text(text(number, f"step{step}"))
        else:
            file(number).unlink(missing_ok=True)
        daemon.indexes.hint(str(file(number)))
        for asked in (number, chance.randrange(FILES)):
            found = daemon.search(f"ticket_{asked}")
            assert (found.hits[0].path == str(file(asked))) == file(asked).exists() and not found.warnings
    (index,) = [source.index for source in daemon.finder().sources(SESSIONS) if source.index.count]
    fresh = EntryIndex()
    fresh.refresh(index.collections, watched=False)
    assert (index.count, index.characters) == (fresh.count, fresh.characters)
    assert set(index.read_all().values()) == set(fresh.read_all().values())
