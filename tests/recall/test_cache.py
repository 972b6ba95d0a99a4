"""The indexes' cache spares work, and never changes an answer or keeps what must not be kept."""

import os
import shutil
import time
import uuid

import pytest
from tantivy import Index

import keepd
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.projects.home import Home
from keepd_daemon.search.cache import FOLDER, LEAST_BYTES, UNUSED_SECONDS, Caches
from keepd_daemon.search.indexes import MAX_SMALL_INDEXES
from keepd_protocol.overview import Browse
from tests.support.history import live_turn
from tests.support.sandbox import wait_for

FILLER = "The tide turns at noon, and the ferry waits for it. " * 20
COUNT = LEAST_BYTES // len(FILLER) + 1


@pytest.fixture
def path(client, facts):
    """A file that is large enough for a cache, with both its indexes built."""
    middle = ("2026-01-02", "Door", "The quokka door opens late. <private>wombat</private>")
    many = [("2026-01-01", f"N{n}", f"ticket_{n} {FILLER}") for n in range(COUNT)]
    written = facts(*many[:100], middle, *many[100:])
    assert found(client, "quokka") == (["Door"], 1)
    return written


def found(client, word):
    return [hit.title for hit in client.search(word)], len(client.grep(word))


def answers(client):
    hits = [client.search(query) for query in ("quokka door", "ticket_7", "ticket_500 tide", "quok")]
    return hits, client.grep("ticket_12"), client.call(Browse()).hits, client.export()


def folders(sandbox):
    return sorted((sandbox.state / FOLDER).glob("*"))


def segments(sandbox):
    return {file: file.stat().st_mtime_ns for folder in folders(sandbox) for file in folder.glob("*.term")}


def on_disk(sandbox, word):
    """How many caches know the word. Removed documents count too."""
    # On copies: an open index is memory-mapped, so truncating its files would crash this process.
    copies = [shutil.copytree(folder, sandbox.root / uuid.uuid4().hex) for folder in folders(sandbox)]
    searchers = [Index.open(str(copy)).searcher() for copy in copies]
    return sum(any(each.doc_freq(field, word) for field in ("text", "words")) for each in searchers)


def sweep(sandbox):
    state = StorePath.at(sandbox.state)
    Caches(Home(sandbox.home, state, state)).sweep()


def test_a_new_daemon_indexes_nothing_again_and_answers_alike(sandbox, client, path):
    client.add("fact", "Later", "A numbat came.")
    assert found(client, "numbat") == (["Later"], 1)
    before, built = answers(client), segments(sandbox)
    sandbox.kill_daemon()
    assert answers(client) == before and segments(sandbox) == built
    assert len(folders(sandbox)) == 2 and not (sandbox.state / FOLDER).stat().st_mode & 0o077
    assert on_disk(sandbox, "quokka") == 2 and on_disk(sandbox, "wombat") == 0


def test_a_small_memory_has_no_cache(sandbox, client):
    client.add("fact", "Door", "The quokka door opens late.")
    assert found(client, "quokka") == (["Door"], 1) and not (sandbox.state / FOLDER).exists()


@pytest.mark.parametrize("running", [True, False])
def test_an_edit_shows_whatever_its_size_and_time(sandbox, client, path, running):
    built, status = segments(sandbox), path.stat()
    if not running:
        sandbox.kill_daemon()
    path.write_text(path.read_text().replace("quokka", "numbat"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    wait_for(lambda: found(client, "numbat") == (["Door"], 1), 20 if running else 0)
    assert found(client, "quokka") == ([], 0)
    assert built.items() < segments(sandbox).items()  # the rest was not indexed again


def flip(file):
    with file.open("r+b") as opened:
        opened.seek(file.stat().st_size // 2)
        byte = opened.read(1)
        opened.seek(-1, 1)
        opened.write(bytes([byte[0] ^ 0xFF]))


DAMAGE = {
    "a changed byte": lambda folder: flip(next(folder.glob("*.idx"))),
    "a changed seal": lambda folder: flip(folder / "seal"),
    "emptied files": lambda folder: [file.write_bytes(b"") for file in folder.iterdir()],
    "a lost file": lambda folder: next(folder.glob("*.term")).unlink(),
    "deleted": shutil.rmtree,
    "a file in its place": lambda folder: (shutil.rmtree(folder), folder.write_text("x")),
}


@pytest.mark.parametrize("running", [True, False])
def test_a_damaged_cache_is_built_anew(sandbox, client, path, running):
    before = answers(client)
    for name, damage in DAMAGE.items():
        pid = sandbox.daemon_pid()
        if not running:
            sandbox.kill_daemon()
        for folder in folders(sandbox):
            damage(folder)
        assert answers(client) == before, name
        assert on_disk(sandbox, "quokka") == 2 and (sandbox.daemon_pid() == pid) == running, name


def test_search_works_where_no_cache_can_be_written(sandbox, client, path):
    before = answers(client)
    shutil.rmtree(sandbox.state / FOLDER)
    (sandbox.state / FOLDER).write_text("in the way")
    assert answers(client) == before and "is not cached" in sandbox.log()
    client.add("fact", "Later", "A numbat came.")
    assert found(client, "numbat") == (["Later"], 1)


@pytest.mark.parametrize("running", [True, False])
def test_text_that_is_made_private_leaves_every_cache(sandbox, client, path, running):
    if not running:
        sandbox.kill_daemon()
    path.write_text(path.read_text().replace("quokka", "<private>quokka</private>"))
    wait_for(lambda: not client.search("quokka"))
    assert on_disk(sandbox, "quokka") == 0 and on_disk(sandbox, "ticket") == 1
    assert found(client, "quokka") == ([], 0)


@pytest.mark.parametrize("change", ["private", "deleted", "unused"])
def test_a_cache_that_no_query_visits_is_swept(sandbox, path, change):
    sandbox.kill_daemon()
    with path.open("a") as file:
        file.write("## [2026-01-03] Later\n\nA numbat came.\n")
    sweep(sandbox)
    assert len(folders(sandbox)) == 2
    if change == "private":
        path.write_text(f"---\nprivate: true\n---\n{path.read_text()}")
    elif change == "deleted":
        shutil.rmtree(sandbox.project)
    for folder in folders(sandbox) if change == "unused" else ():
        os.utime(folder, (0, time.time() - UNUSED_SECONDS - 1))
    sweep(sandbox)
    assert folders(sandbox) == []


@pytest.mark.parametrize("running", [True, False])
def test_a_purge_reaches_the_caches(sandbox, client, path, running):
    (hit,) = client.search("quokka")
    if not running:
        sandbox.kill_daemon()
    client.forget(hit.id, purge=True)
    assert found(client, "quokka") == ([], 0) and found(client, "ticket_7 ")[1] == 1
    assert on_disk(sandbox, "quokka") == 0


def test_forgetting_a_conversation_reaches_the_cache_of_its_snapshot(chat, sandbox, client):
    sandbox.write(sandbox.memory / "sessions/2026-01-01-tides.md", FILLER * COUNT)
    live_turn(chat, "Feed the quokka")
    wait_for(lambda: client.search("quokka", sessions=True))
    assert on_disk(sandbox, "quokka") == 1
    client.history_forget(chat.id)
    assert on_disk(sandbox, "quokka") == 0 and client.search("quokka", sessions=True) == []


def test_a_small_index_that_made_way_for_others_comes_back_up_to_date(sandbox, client):
    client.add("fact", "Door", "The quokka door opens late.")
    assert len(client.search("quokka")) == 1
    for number in range(MAX_SMALL_INDEXES):
        with keepd.Client(sandbox.repository(f"other-{number}")) as other:
            other.add("fact", "Gate", f"The quokka gate {number}.")
            assert len(other.search("quokka")) == 1
    with (sandbox.memory / "project/facts.md").open("a") as file:
        file.write("\n## [2026-01-02] Hatch\n\nThe quokka hatch.\n")
    assert len(client.search("quokka")) == 2  # at once, as only a new reading can
