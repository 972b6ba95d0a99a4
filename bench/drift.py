"""How well entries are checked against the code, and how fast.

FLASK=FOLDER, a clone of github.com/pallets/flask, adds the replay of its history.
"""

import os
import random
import time
from pathlib import Path

import keepd
from bench.harness import Result, medians, ratio, shell
from tests.support.sandbox import Sandbox

NOTES = Path(__file__).parent / "data/flask_notes.txt"
FILES, ENTRIES, CHANGED = 50_000, 10_000, 200


def measure():
    if flask := os.environ.get("FLASK"):
        yield from replay(flask)
    yield from speed()


def replay(source):
    commits, *rows = (line for line in NOTES.read_text().splitlines() if not line.startswith("#"))
    first, last = commits.split()
    with Sandbox() as sandbox, sandbox.entered(), keepd.Client(project=sandbox.project) as client:
        sandbox.git("fetch", "-q", source, last)
        sandbox.git("checkout", "-q", first)
        notes = [row.split(" | ", 1) for row in rows]
        labels = {
            client.add("gotcha", f"Note {at}", text).id: (label, text)
            for at, (label, text) in enumerate(notes)
        }
        yield Result("entries flagged before the replay", len(client.check().concerns), "", at_most=0)
        steps = sandbox.git("rev-list", "--reverse", "--first-parent", f"{first}..{last}").split()
        for commit in steps:
            sandbox.git("checkout", "-q", commit)
        yield from scores(labels, client.check().concerns, f"after {len(steps)} commits")

        sandbox.git("switch", "-qc", "with-memory")
        sandbox.commit()
        sandbox.git("clone", "-q", "--depth=1", f"file://{sandbox.project}", str(sandbox.home / "ci"))
        with keepd.Client(project=sandbox.home / "ci") as shallow:
            flagged = {found.id for found in shallow.check().concerns}
        for name, is_true, target in (("outdated", False, {}), ("true", True, {"at_most": 2})):
            ids = [key for key, (label, _) in labels.items() if (label == "true") == is_true]
            yield share(f"{name} entries flagged, in a clone of depth 1", ids, flagged.__contains__, **target)


def scores(labels, concerns, when):
    def said(key):
        return [found.detail for found in concerns if found.id == key]

    def followed(key):
        return any(detail.endswith(f"is now {labels[key][0][2:]}") for detail in said(key))

    def flagged_gone(key):
        return any(detail.endswith("is gone") for detail in said(key))

    for name, start, test, target in (
        ("renames followed", ">", followed, {"at_least": 95}),
        ("removals flagged", "gone", flagged_gone, {"at_least": 95}),
        ("true entries flagged", "true", said, {"at_most": 2}),
    ):
        ids = [key for key, (label, _) in labels.items() if label.startswith(start)]
        for key in (key for key in ids if bool(test(key)) == (start == "true")):
            print(f"    wrong: {labels[key][1]} {said(key)}")
        yield share(f"{name}, {when}", ids, test, **target)


def share(name, ids, test, **target):
    count = sum(bool(test(key)) for key in ids)
    return Result(name, 100 * count / len(ids), "%", detail=f"{count} of {len(ids)}", **target)


def speed():
    """Each entry names a file and a symbol. Twenty commits then rename or remove some of the files."""
    rng = random.Random(0)
    words = ["".join(rng.choices("bcdfglmnprstaeiou", k=7)) for _ in range(5000)]
    paths = [f"pkg{at % 50}/part{at % 1000}/module_{at}.py" for at in range(FILES)]
    with Sandbox() as sandbox, sandbox.entered(), keepd.Client(project=sandbox.project) as client:
        for at, path in enumerate(paths):
            lines = (
                f"    {' = '.join(rng.choices(words, k=2))}({', '.join(rng.choices(words, k=3))})\n"
                for _ in range(40)
            )
            sandbox.write(f"project/{path}", f"def handle_{at}():\n{''.join(lines)}")
        sandbox.git("config", "gc.auto", "0")
        sandbox.git("add", "-A", timeout=600)
        sandbox.commit(timeout=600)
        notes = (
            f"## [{time.strftime('%Y-%m-%d')}] {' '.join(rng.choices(words, k=4))}\n\n"
            f"`handle_{at}` in {paths[at]} {' '.join(rng.choices(words, k=15))}.\n\n"
            for at in range(ENTRIES)
        )
        sandbox.write(sandbox.memory / "project/facts.md", "".join(notes))
        for at in range(CHANGED):
            file = sandbox.project / paths[at]
            file.unlink() if at % 2 else file.rename(file.with_name(f"moved_{at}.py"))
            if at % 10 == 9:
                sandbox.commit(timeout=600)
        client.paths()  # starts the daemon, and reads nothing

        started = time.perf_counter()
        flagged = {found.id for found in client.check().concerns}
        first = time.perf_counter() - started
        assert len(flagged) == CHANGED, len(flagged)
        times = medians(
            {
                "grep": lambda: shell(sandbox, "git grep -n handle_4242"),
                "check": lambda: shell(sandbox, "keepd check; test $? = 1"),
            },
            rounds=5,
        )
        size = f"{ENTRIES:,} entries, {FILES:,} files"
        yield ratio(f"check / git grep, {size}", times["check"], times["grep"], at_most=5)
        yield ratio("the same, a daemon's first check", first, times["grep"], at_most=5)
