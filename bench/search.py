"""Search and grep at 10,000 and 100,000 entries, beside SQLite FTS5, ripgrep and PyYAML."""

import itertools
import random
import shutil
import sqlite3
import statistics
import subprocess
import threading
import time
from types import SimpleNamespace

import yaml

import keepd
from bench.harness import Result, medians, ratio, resident_megabytes, shell
from bench.hook import BARE_START, event_action
from keepd_daemon.search.cache import FOLDER
from tests.support.chat import Chat
from tests.support.sandbox import Sandbox

GLUE = ["the", "a", "of", "to", "in", "is", "we", "and", "when", "for", "it", "on"]
SYLLABLES = [
    first + second for first in "bcdfghklmnprstvw" for second in ("a", "e", "i", "o", "u", "er", "an")
]


class Prose:
    """Made-up words with the frequencies of real ones: a few everywhere, and most of them rare."""

    def __init__(self):
        self.random = random.Random(0)
        self.words = [
            "".join(self.random.choices(SYLLABLES, k=self.random.randint(2, 4))) for _ in range(30_000)
        ]
        self.weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(self.words))))

    def text(self, count):
        words = self.random.choices(self.words, cum_weights=self.weights, k=count)
        return " ".join(self.random.choice(GLUE) if self.random.random() < 0.35 else word for word in words)

    def entry(self, number):
        return self.text(
            5
        ), f"{self.text(20).capitalize()}. See ticket_{number:06}. {self.text(19).capitalize()}."

    def question(self, body):
        words = [word for word in body.lower().split() if word.isalpha() and word not in GLUE]
        return "why did we {} the {} {} when it is in {}?".format(*self.random.sample(words, 4))


def measure():
    small, large = at_scale(10_000), at_scale(100_000)
    yield ratio("100,000 entries: FTS5 / Client.search", large.fts, large.search, at_least=30)
    yield ratio(
        "100,000 entries: ripgrep / Client.grep, an identifier", large.ripgrep, large.grep, at_least=3
    )
    yield ratio(
        "100,000 entries: ripgrep / Client.grep, a phrase",
        large.ripgrep_phrase,
        large.grep_phrase,
        at_least=3,
    )
    yield Result(
        "100,000 entries: resident",
        large.resident,
        "MB",
        at_most=300,
        detail=f"{large.megabytes:.0f} MB of text",
    )
    yield ratio("100,000 entries: prompt hook with recall / bare start", large.hook, large.bare, at_most=2)
    yield ratio(
        "100,000 entries: median prompt hook during the load / bare start", large.loading_hook, large.bare
    )
    yield Result("100,000 entries: slowest prompt hook during the load", 1000 * large.slowest_hook, "ms")
    for cost in ("load", "load_lines", "search", "grep", "add_and_search"):
        yield ratio(
            f"{cost}: 100,000 / 10,000 entries", getattr(large, cost), getattr(small, cost), at_most=10
        )
    yield Result("resident: 100,000 / 10,000 entries", large.resident / small.resident, at_most=10)
    yield ratio("add: 100,000 indexed entries / a new project", large.add, large.add_elsewhere, at_most=1.5)
    yield note_files()


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def cycling(action, values):
    """Each must find something, so that nothing is fast for failing."""
    endless = itertools.cycle(values)

    def next_one():
        assert action(next(endless))

    return next_one


def at_scale(count):
    prose = Prose()
    entries = [prose.entry(number) for number in range(count)]
    asked = prose.random.sample(range(count), 33)
    questions = [prose.question(entries[number][1]) for number in asked]
    tickets = [f"ticket_{number:06}" for number in asked]
    phrases = [" ".join(entries[number][1].split()[3:8]) for number in asked]
    table = sqlite3.connect(":memory:")
    table.execute("CREATE VIRTUAL TABLE notes USING fts5(title, body, tokenize=porter)")
    table.executemany("INSERT INTO notes VALUES (?, ?)", entries)

    def fts(question):
        words = " OR ".join(f'"{word}"' for word in question.rstrip("?").split())
        return table.execute(
            "SELECT title FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10", [words]
        ).fetchall()

    program = shutil.which("rg")
    assert program, "ripgrep is not installed"
    with Sandbox() as sandbox, sandbox.entered(), keepd.Client(sandbox.project) as client:
        text = "".join(
            f"## [2026-{1 + n % 12:02}-{1 + n % 28:02}] {title}\n\n{body}\n\n"
            for n, (title, body) in enumerate(entries)
        )
        facts = sandbox.write(sandbox.memory / "project/facts.md", text)
        loads = [first_load(sandbox, client) for _ in range(3)]
        figures = {name: statistics.median(load[name] for load in loads) for name in loads[0]}
        figures |= {"megabytes": len(text) / 1e6, "slowest_hook": max(load["slowest_hook"] for load in loads)}

        def ripgrep(literal):
            return subprocess.run([program, "-nF", literal, facts], capture_output=True).stdout

        figures |= medians({"fts": cycling(fts, questions), "search": cycling(client.search, questions)}, 30)
        for suffix, literals in (("", tickets), ("_phrase", phrases)):
            grep = cycling(lambda literal: client.grep(literal, fixed=True), literals)
            figures |= medians({f"ripgrep{suffix}": cycling(ripgrep, literals), f"grep{suffix}": grep}, 30)
        figures |= hooks(
            sandbox,
            [f"Look into {ticket}: {entries[n][0]}" for ticket, n in zip(tickets, asked, strict=True)],
        )
        figures["resident"] = resident_megabytes(sandbox.daemon_pid())

        def add(to=client):
            return to.add("fact", prose.text(5), prose.text(40))

        with keepd.Client(sandbox.repository("new")) as new:
            figures |= medians({"add": add, "add_elsewhere": lambda: add(new)}, 200)
        figures |= medians({"add_and_search": lambda: client.search(add().title)}, 20)
        return SimpleNamespace(**figures)


def first_load(sandbox, client):
    """In a new daemon a conversation starts, and its prompts arrive all the while."""
    sandbox.kill_daemon()
    shutil.rmtree(sandbox.state / FOLDER, ignore_errors=True)
    chat = Chat(sandbox)
    client.list("fact", last=1)  # the file is parsed, as after any briefing
    prompt, figures, times = event_action(chat, "UserPromptSubmit", prompt="Carry on"), {}, []
    loading = threading.Thread(target=lambda: figures.update(load=timed(lambda: client.search("anything"))))
    loading.start()
    chat.start()
    while not times or loading.is_alive():
        times.append(timed(prompt))
        loading.join(0.2)
    figures["load_lines"] = timed(lambda: client.grep("anything"))
    return figures | {"loading_hook": statistics.median(times), "slowest_hook": max(times)}


def hooks(sandbox, prompts):
    chat = Chat(sandbox)
    chat.start()
    assert "<keepd-recall>" in chat.prompt(prompts[0]).context
    actions = itertools.cycle([event_action(chat, "UserPromptSubmit", prompt=prompt) for prompt in prompts])
    return medians({"bare": lambda: shell(sandbox, BARE_START), "hook": lambda: next(actions)()}, 60)


def note_files():
    prose = Prose()
    with Sandbox() as sandbox, sandbox.entered(), keepd.Client(sandbox.project) as client:
        front = "---\ntitle: {}\ndate: 2026-03-04\ntags: [api, storage]\nstatus: current\n---\n"
        notes = [f"{front.format(prose.text(4))}# Note\n\n{prose.text(120)} last_{n}\n" for n in range(1000)]
        paths = [sandbox.write(sandbox.memory / f"notes/{n}.md", note) for n, note in enumerate(notes)]
        loads, reads = [], []
        for _ in range(3):
            sandbox.kill_daemon()
            shutil.rmtree(sandbox.state / FOLDER, ignore_errors=True)
            client.config()
            loads.append(timed(cycling(client.search, ["last_999"])))
            reads.append(
                timed(lambda: [yaml.safe_load(path.read_text().split("---\n")[1]) for path in paths])
            )
        name = "1,000 notes: first search / reading them with yaml.safe_load"
        return ratio(name, statistics.median(loads), statistics.median(reads), at_most=3)
