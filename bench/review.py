"""What reviewed memory adds to a briefing, and how an approval's cost grows with the store."""

import contextlib
import itertools
from functools import partial

import keepd
from bench.harness import medians, ratio
from tests.support.proposals import numbered, offer
from tests.support.sandbox import Sandbox

ROUNDS = 25


def _fill(sandbox, count):
    folder = ".kon/public/memory"
    lines = (f"- [Old {number}](old-{number}.md) — On berth {number}\n" for number in range(count))
    sandbox.write(f"{folder}/MEMORY.md", "".join(lines))
    for number in range(count):
        front = f"---\nname: Old {number}\ndescription: On berth {number}\ntype: user\n---\n"
        sandbox.write(f"{folder}/old-{number}.md", f"{front}\nBerth {number} is dry.\n")
        sandbox.write(f"vault/context-keeper/knowledge/Note {number}.md", f"Pier {number} is closed.\n")


def _actions(held, count):
    sandbox = held.enter_context(Sandbox())
    with sandbox.entered():
        client = held.enter_context(keepd.Client(sandbox.project))
        _fill(sandbox, count)
        client.set_config("knowledge_workspace", str(sandbox.home / "vault"))
        client.sync(focus="Repair the pier at berth 7")
        waiting = iter([offer(client, **numbered(number)).id for number in range(ROUNDS + 3)])
    titles = (f"Fact {number}" for number in itertools.count())

    def within(action):
        with sandbox.entered():
            return action()

    actions = {
        "brief": client.brief,
        "approve": lambda: client.approve(next(waiting)),
        "add": lambda: client.add("fact", next(titles), "The tide turns."),
    }
    return {(name, count): partial(within, action) for name, action in actions.items()}


def measure():
    with contextlib.ExitStack() as held:
        times = medians(_actions(held, 100) | _actions(held, 1000), ROUNDS)
    few, many = times["approve", 100], times["approve", 1000]
    yield ratio("an approval among 100 memories / adding a fact", few, times["add", 100])
    yield ratio("an approval among 1,000 memories / among 100", many, few, at_most=1.5)
    name = "a briefing with 1,000 memories and notes / with 100"
    yield ratio(name, times["brief", 1000], times["brief", 100], at_most=12)
