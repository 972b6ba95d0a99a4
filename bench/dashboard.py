"""The dashboard's views with 10,000 sessions and conversations and 100,000 entries, against 100 of each.

The conversation that is opened has 5,000 turns, against 50.
"""

import contextlib
import json
import time
from functools import partial

import keepd
from bench.harness import Result, medians, ratio
from bench.memory import knowledge
from tests.support.chat import Chat
from tests.support.dashboard import chromium, serving
from tests.support.history import edited, past_conversation, ran, said
from tests.support.proposals import numbered, offer
from tests.support.sandbox import Sandbox

VIEWS = {
    "Now": ("/", "live conversation"),
    "Sessions": ("/view/sessions", "1–40 of"),
    "Waiting": ("/view/waiting", "Plan ready"),
    "Review": ("/view/review", "Rule 0"),
    "Memory": ("/view/memory", "Entry "),
    "Memory search": ("/view/memory?q=entry+word1", "Entry "),
    "History": ("/view/history", "Chore 1"),
    "History search": ("/view/history?q=berth+floo", "Chore "),
    "History filter": ("/view/history?file=src/part3.py", "Chore "),
    "Conversation": ("/view/history?conversation=long&turn=last", "Step "),
}


def populate(sandbox, sessions, entries):
    sandbox.keepd("init")
    sandbox.write(sandbox.memory / "project/facts.md", knowledge(entries))
    row = {"ts": "2026-01-01T10:00:00Z", "agent": "Yui", "summary": "Plan ready"}
    common = {"command": "/kon:quick", "project_path": str(sandbox.project), "started_at": row["ts"]}
    for number in range(sessions):
        state = {"status": "waiting", "checkpoint": row} if number < 3 else {"status": "completed"}
        fields = {"task": f"Task {number}", "steps_completed": ["Yui", "Mio"], "log": [row] * 5}
        sandbox.write(
            f".kon/projects/project/sessions/s{number}/session.json", json.dumps(common | state | fields)
        )
        work = edited(sandbox.project / f"src/part{number % 10}.py"), ran("pytest")
        past_conversation(
            sandbox,
            f"c{number}",
            said(f"Chore {number}", f"Berth {number} floods.", *work, days_ago=number / 30),
        )
    past_conversation(
        sandbox, "long", *(said(f"Step {n}", "Done.", ran("pytest")) for n in range(sessions // 2))
    )
    with sandbox.entered(), keepd.Client(sandbox.project) as client:
        client.history_import()
        for number in range(5):
            offer(client, **numbered(number))
    Chat(sandbox).fill(50).prompt()


def measure():
    with contextlib.ExitStack() as stack:
        browser, sites, pages = stack.enter_context(chromium()), {}, {}
        for size, counts in {"small": (100, 100), "large": (10_000, 100_000)}.items():
            sandbox = stack.enter_context(Sandbox())
            populate(sandbox, *counts)
            sandbox.keepd("daemon", "stop")
            sites[size] = stack.enter_context(serving(sandbox))
            for name in ("Now", "Memory", "History"):
                started = time.perf_counter()
                sites[size].script.get(VIEWS[name][0]).raise_for_status()
                yield Result(
                    f"{name}, {size}: first answer of a new daemon", time.perf_counter() - started, "s"
                )
            pages[size] = stack.enter_context(browser.new_context()).new_page()
            pages[size].goto(sites[size].url)
        for name, (path, expected) in VIEWS.items():
            assert all(expected in site.script.get(path).text for site in sites.values()), name
            times = medians({size: partial(site.script.get, path) for size, site in sites.items()}, 15)
            yield ratio(f"{name}: answer, large / small", times["large"], times["small"])
            times = medians({size: partial(pages[size].goto, sites[size].origin + path) for size in sites}, 5)
            yield ratio(
                f"{name}: open in Chromium, large / small", times["large"], times["small"], at_most=1.5
            )
