"""A team memory of 10,000 one-file entries, beside the same entries in one file for each kind."""

import itertools
import time
from functools import partial

import keepd
from bench.harness import Result, medians, ratio, shell
from keepd.hook import hook_command
from keepd_daemon.memory.knowledge.syntax import close_entry, render_entry
from keepd_daemon.text.entry import Origin, content_id
from tests.support.chat import Chat
from tests.support.sandbox import Sandbox, wait_for

ENTRIES = 10_000
KINDS = ("fact", "decision", "gotcha")


def fill(sandbox, project, team):
    sandbox.keepd("init", *["--team"] * team, cwd=project)
    files = {}
    for number in range(ENTRIES):
        kind, title, body = (
            KINDS[number % 3],
            f"Entry {number}",
            f"Berth {number} takes a ferry of ordinary length.",
        )
        origin = Origin(content_id(kind, "2026-01-02", title, body), "main", order=(number + 1) * team)
        text = close_entry(render_entry("2026-01-02", title, body), origin)
        name = (
            f"entries/{kind}s/2026-01-02-entry-{number}-{origin.id[:6]}0000.md"
            if team
            else f"project/{kind}s.md"
        )
        files.setdefault(name, []).append(text)
    for name, texts in files.items():
        sandbox.write(project / ".ai/memory" / name, "\n".join(texts))
    sandbox.commit(cwd=project)


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def measure():
    with Sandbox() as sandbox, sandbox.entered():
        projects = {"plain": sandbox.repository("plain"), "team": sandbox.project}
        for name, project in projects.items():
            fill(sandbox, project, name == "team")
        with keepd.Client(projects["plain"]) as plain, keepd.Client(projects["team"]) as team:
            clients, numbers = {"plain": plain, "team": team}, itertools.count()
            first = {name: seconds(client.brief) for name, client in clients.items()}
            yield ratio("first briefing, team / plain", first["team"], first["plain"])
            for client in clients.values():
                client.search("berth")  # as in a conversation, the index is loaded and follows each write
            actions = {
                "warm `Client.brief`": lambda client: client.brief(),
                "warm session start": lambda client: shell(
                    sandbox,
                    hook_command("claude"),
                    Chat(sandbox, client.project).payload("SessionStart", source="startup"),
                ),
                "add": lambda client: client.add(
                    "fact", f"New {next(numbers)}", "A body of ordinary length."
                ),
            }
            for what, action in actions.items():
                times = medians({name: partial(action, client) for name, client in clients.items()}, 40)
                yield ratio(f"{what}, team / plain", times["team"], times["plain"], at_most=1.5)

            sandbox.commit()
            sandbox.git("checkout", "-qb", "other")
            team.add("gotcha", "Quokka", "Only on the other branch.")
            sandbox.commit()
            shows = {
                "a briefing": lambda: "Quokka" in team.brief().text,
                "a search": lambda: bool(team.search("quokka")),
            }
            for what, is_shown in shows.items():
                delays = []
                for branch in ("main", "other") * 3:
                    sandbox.git("checkout", "-q", branch)
                    delays.append(seconds(partial(wait_for, partial(agrees, is_shown, branch == "other"))))
                yield Result(
                    f"until {what} shows a checkout, the longest of six", max(delays), "s", at_most=1
                )


def agrees(is_shown, wanted):
    return is_shown() == wanted
