"""Importing and searching history, on Linux.

    python -m bench.history FOLDER [COPIES [GIGABYTES]]

The folder holds the public transcripts, as docs/performance.md describes. They are imported as one or more
copies, beside one Codex file of so many gigabytes, which is made of further copies.
"""

import itertools
import json
import os
import re
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import keepd
from bench.harness import Result, interleaved, ratio
from bench.history_corpus import copier, is_codex, place, transcripts
from bench.hook import event_action
from tests.support.chat import Chat
from tests.support.sandbox import Sandbox

QUERIES = [
    "why does the push fail",
    "retry with a timeout",
    "add tests for the parser",
    "README",
    "fix lint errors",
]


def lay_out(home, folder, copies, gigabytes):
    paths, threads = [], []
    for name, data in transcripts(folder):
        if copies == 1:
            paths.append(place(home, name, data))
        copy, rename = copier(data), copier(name.encode())
        for number in range(copies) if copies > 1 else ():
            renamed = rename(number).decode()
            renamed = re.sub(r"(?=\.jsonl?$)", f"-{number}", name) if renamed == name else renamed
            paths.append(place(home, renamed, copy(number)))
        if is_codex(data) and b"subagent" not in data.partition(b"\n")[0]:
            threads.append(data)
    if gigabytes:
        header = copier(threads[0].partition(b"\n")[0] + b"\n")(copies)
        paths.append(place(home, ".codex/sessions/rollout-huge.jsonl", header))
        rows = (row for data in threads for row in data.splitlines() if b'"session_meta"' not in row[:100])
        copy = copier(b"\n".join(rows) + b"\n")
        with paths[-1].open("ab") as file:
            for number in itertools.takewhile(
                lambda _: file.tell() < gigabytes * 1e9, itertools.count(copies)
            ):
                file.write(copy(number))
    return paths


def parse_all(paths):
    for path in paths:
        with path.open("rb") as file:
            for line in [file.read()] if path.suffix == ".json" else file:
                try:
                    json.loads(line)
                except ValueError:
                    continue


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def processor_seconds(pid):
    """Of all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed_both_ways(action, pid):
    before = processor_seconds(pid)
    return timed(action), processor_seconds(pid) - before


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def run(folder, copies=1, gigabytes=0):
    with Sandbox() as sandbox, sandbox.entered(), keepd.Client(sandbox.project) as client:
        paths = lay_out(sandbox.home, folder, int(copies), float(gigabytes))
        client.init()
        client.set_config("semantic_model", "false")
        os.sync()  # or the import's own syncs would wait for the transcripts that were just laid out
        parsing = timed_both_ways(lambda: parse_all(paths), os.getpid())
        importing = timed_both_ways(lambda: client.history_import(all_projects=True), sandbox.daemon_pid())
        kept = client.history_status(all_projects=True).conversations
        volume = f"{sum(path.stat().st_size for path in paths) / 1e6:,.0f} MB, {kept} conversations"
        yield ratio(f"import and indexing / json.loads ({volume})", importing[0], parsing[0], at_most=2)
        yield ratio("the same in processor time, of all threads", importing[1], parsing[1])
        yield Result(
            "the daemon's peak resident memory", peak_megabytes(sandbox.daemon_pid()), "MB", at_most=150
        )

        def search(query):
            return timed(lambda: client.history_search(query, all_projects=True)[0])

        warm = statistics.median(map(search, QUERIES * 20))
        yield Result("a warm search", warm * 1000, "ms", at_most=20)
        firsts = []
        for query in QUERIES:
            sandbox.keepd("daemon", "stop")
            sandbox.keepd("daemon", "start")
            firsts.append(search(query))
        yield ratio("a new daemon's first search / a warm one", statistics.median(firsts), warm, at_most=10)

        chat = Chat(sandbox)
        chat.start()
        hook = {"": event_action(chat, "PostToolUse", tool_name="Bash", tool_input={"command": "make"})}
        idle, busy = statistics.median(interleaved(hook, 100)[""]), []
        with ThreadPoolExecutor(1) as pool:
            while len(busy) < 200:
                shutil.rmtree(sandbox.home / ".local/share/keepd/history")
                running = pool.submit(client.history_import, all_projects=True)
                while not running.done():
                    busy += interleaved(hook, 1)[""]
                running.result()
        p99 = statistics.quantiles(busy, n=100)[-1]
        yield ratio("tool hook's p99 during an import / idle median", p99, idle, at_most=3)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    missed = False
    for result in run(*sys.argv[1:]):
        print(result, flush=True)
        missed |= not result.met
    sys.exit(missed)
