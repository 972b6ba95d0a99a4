"""A new daemon's first answers with the indexes' cache, and a query after an edit, beside the first build.

Each is the daemon's processor time, which other work on the machine disturbs less than the clock.
ENTRIES=20000 makes a quicker run.
"""

import os
import shutil
import statistics
import sys
import time

import keepd
from bench.harness import Result, ratio, resident_megabytes
from bench.hook import cpu_seconds
from bench.search import Prose
from keepd_daemon.search.cache import FOLDER
from keepd_protocol.overview import Browse
from tests.support.sandbox import Sandbox

ENTRIES = int(os.environ.get("ENTRIES", 100_000))
SNAPSHOTS = 2000
ROUNDS = 3


def cost(sandbox, action):
    pid = sandbox.daemon_pid()
    before = cpu_seconds(pid)
    assert action()
    return cpu_seconds(pid) - before


def in_new_daemon(sandbox, client, action):
    sandbox.kill_daemon()
    client.config()
    return cost(sandbox, action)


def first_and_later(sandbox, client, action):
    sandbox.kill_daemon()
    shutil.rmtree(sandbox.state / FOLDER, ignore_errors=True)
    build = in_new_daemon(sandbox, client, action)
    return statistics.median(in_new_daemon(sandbox, client, action) for _ in range(ROUNDS)), build


def knowledge(sandbox, client, prose):
    entries = (prose.entry(number) for number in range(ENTRIES))
    text = "".join(
        f"## [2026-01-{1 + n % 28:02}] {title}\n\n{body}\n\n" for n, (title, body) in enumerate(entries)
    )
    path, middle = sandbox.write(sandbox.memory / "project/facts.md", text), f"ticket_{ENTRIES // 2:06}"
    for name, action in (
        ("grep", lambda: client.grep(middle)),
        ("Memory view", lambda: client.call(Browse()).hits),
        ("search", lambda: client.search(middle)),
    ):
        warm, build = first_and_later(sandbox, client, action)
        yield ratio(f"{ENTRIES:,} entries: first {name} / first build", warm, build, at_most=0.15)
    yield Result("resident, after that search", resident_megabytes(sandbox.daemon_pid()), "MB", at_most=300)

    def edit(word):
        sandbox.write(path, text.replace(middle, f"{middle}\n{word}"))
        time.sleep(1)  # the time in which an outside edit must show
        return client.search(word)

    edits = [cost(sandbox, lambda word=word: edit(word)) for word in ("quokka", "numbat", "wombat")]
    yield ratio(
        "a query after an edit in mid-file / first build", statistics.median(edits), build, at_most=0.1
    )


def snapshots(sandbox, client, prose):
    for number in range(SNAPSHOTS):
        sections = ("Requests", "Decisions", "Changed files", "Last reply")
        body = "".join(
            f"## {name}\n\n" + "".join(f"- {prose.text(25)}\n" for _ in range(6)) + "\n" for name in sections
        )
        sandbox.write(
            sandbox.memory
            / f"sessions/2026-01-{1 + number % 28:02}-{number // 28 % 24:02}{number // 672:02}.md",
            f"# Session snapshot\n\n{body}- last_{number}\n",
        )
    warm, build = first_and_later(sandbox, client, lambda: client.search("last_1999", sessions=True))
    yield ratio(f"{SNAPSHOTS:,} snapshots: first search / first build", warm, build, at_most=0.15)


def measure():
    for part in (knowledge, snapshots) if sys.platform == "linux" else ():
        with Sandbox() as sandbox, sandbox.entered(), keepd.Client(sandbox.project) as client:
            yield from part(sandbox, client, Prose())
