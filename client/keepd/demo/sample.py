"""Sample data for the dashboard. It runs as a program, since a client finds its daemon through HOME."""

import os
from pathlib import Path

from keepd import Client
from keepd.demo.sample_chats import SCRIPTS, SampleChat
from keepd.demo.sample_history import fill_history
from keepd.demo.stage import Stage
from keepd_protocol.sessions import CompleteAgent, FailAgent, LogTurn, StartAgent, Usage, WaitForUser

BRANCHES = {"ferry": "offline-tides", "kiln": "main", "seed-bank": "sqlite-records"}
WORKFLOWS = """\
/ask: {steps: [Explorer], closing: completed}
/review: {steps: [Reviewer], closing: completed}
/quick: [Builder, Reviewer, Summarizer]
/design: [Explorer, User, Planner]
/team: [Explorer, Planner, User, Builder, Reviewer, Summarizer]
"""
PLAN = """\
# Offline tide tables

The kiosk must show tides for **seven days** without a connection.

1. Fetch each harbour's table at night, into `tides/cache.py`.
2. Serve from the cache first, and refresh in the background.
3. Warn when a table is older than a week.

| Risk | Answer |
|---|---|
| The feed ignores summer time | Store UTC, convert on display |
| The kiosk's disk is 2 GB | Keep two weeks, about 40 kB |
"""
KNOWLEDGE = [
    (
        "ferry",
        "fact",
        "The kiosk runs Chromium in kiosk mode",
        "It restarts at 03:00, so nothing may live only in memory.",
    ),
    (
        "ferry",
        "decision",
        "Cache tide tables in SQLite",
        "One file survives a power cut, which the JSON cache did not.",
    ),
    (
        "ferry",
        "gotcha",
        "Sailings past midnight belong to the day before",
        "Timetables run from 04:00 to 04:00.",
    ),
    ("ferry", "fact", "Fares are stored in cents", "Round once, when the ticket is printed."),
    (
        "kiln",
        "fact",
        "The thermocouple reports every ten seconds",
        "A gap of a minute means that it is unplugged.",
    ),
    ("seed-bank", "decision", "Accession numbers are never reused", "Labels on old packets must stay true."),
]
TODOS = [
    ("ferry", "Ask the harbour office for next year's tide feed"),
    ("kiln", "Calibrate the second thermocouple"),
    ("seed-bank", "Drop the CSV importer after the spring release"),
    ("ferry", "Translate the stale-table warning"),
]


def fill(home: Path) -> None:
    stages = {name: Stage(home, home / name, dict(os.environ)) for name in BRANCHES}
    clients = {name: Client(stage.project) for name, stage in stages.items()}
    for name, stage in stages.items():
        stage.project.mkdir(exist_ok=True)
        stage.run("git", "init", "--quiet")
        stage.run("git", "symbolic-ref", "HEAD", f"refs/heads/{BRANCHES[name]}")
        clients[name].init()
    _remember(clients)
    fill_history(stages, clients["ferry"])
    _propose(clients["ferry"], clients["kiln"])
    for name, host, steps in SCRIPTS:
        SampleChat(stages[name], host, BRANCHES[name]).play(steps, clients[name])
    _track(clients["ferry"], clients["kiln"], clients["seed-bank"])
    first, *_ = [clients[name].add_todo(text) for name, text in TODOS]
    clients["ferry"].set_todo_status(first.id, "done")
    for client in clients.values():
        client.close()


def _remember(clients: dict[str, Client]) -> None:
    ferry = clients["ferry"]
    old = ferry.add("decision", "Refresh tide tables every hour", "The feed is small.")
    for name, kind, title, body in KNOWLEDGE:
        clients[name].add(kind, title, body)
    ferry.add(
        "decision", "Refresh tide tables at night", "The feed allows 50 requests a day.", supersedes=old.id
    )
    ferry.sync(focus="Offline tide tables", next_steps=["Warn on the kiosk when the table is stale"])


def _propose(ferry: Client, kiln: Client) -> None:
    Path(ferry.project, "README.md").write_text(
        "# Ferry\n\nNever deploy to the kiosks while a ferry is boarding.\n"
    )
    ferry.propose(
        name="Deploy between sailings",
        slug="deploy-between-sailings",
        type="project",
        description="A deploy restarts the kiosks, so it waits for a gap in the timetable",
        body="Deploy only when the next sailing is at least 30 minutes away. A restart takes about four.",
        rationale="A deploy during boarding took both kiosks down.",
        uncertainty="The 30 minutes are an estimate.",
        source="README.md:3",
        excerpt="Never deploy to the kiosks while a ferry is boarding.",
    )
    for client, name, kind, description, body in [
        (
            ferry,
            "Metric units",
            "user",
            "Give heights and depths in metres",
            "Never show feet, even if the source does.",
        ),
        (
            ferry,
            "Small commits",
            "feedback",
            "One change for each commit",
            "Keep refactoring apart from behaviour.",
        ),
        (
            kiln,
            "Cone chart",
            "reference",
            "Where firing temperatures come from",
            "Use `data/cones.csv`, not a formula.",
        ),
    ]:
        slug, rationale = name.lower().replace(" ", "-"), "It came up in two conversations."
        client.propose(
            name=name, slug=slug, type=kind, description=description, body=body, rationale=rationale
        )


def _track(ferry: Client, kiln: Client, seeds: Client) -> None:
    for client in (ferry, kiln, seeds):
        Path(client.paths().memory, "workflows.yaml").write_text(WORKFLOWS)

    def run(client: Client, command: str, task: str, **summaries: str) -> str:
        session = client.start_session(f"/{command}", task).id
        for agent, summary in summaries.items():
            client.record(session, CompleteAgent(agent, summary, Usage(len(summary) * 310, len(task) * 42)))
        return session

    run(ferry, "ask", "Where are harbour ids parsed?", Explorer="Traced them to feed/stations.py:41")
    session = run(ferry, "quick", "Round tide heights to 1 cm", Builder="Rounded in the display layer")
    ferry.record(session, FailAgent("Reviewer", "BLOCKED: the printed tickets still show millimetres"))
    session = run(
        ferry,
        "team",
        "Cache tide tables for offline use",
        Explorer="Found that every screen calls the feed directly, from three places",
        Planner="Planned a nightly cache in three steps",
    )
    Path(ferry.session_path(session, "plan.md")).write_text(PLAN)
    ferry.record(session, WaitForUser("Approve the plan: a nightly cache that lasts seven days", "plan"))
    session = run(
        kiln, "design", "Alerts for a stalled firing", Explorer="Listed the four ways a firing stalls"
    )
    kiln.record(session, WaitForUser("Should an alert also switch the kiln off?", "decision"))
    run(seeds, "review", "Review the label printer driver", Reviewer="Found no must-fix, and two nits")
    session = run(
        seeds, "quick", "Move germination records to SQLite", Builder="Wrote the schema and the migration"
    )
    seeds.record(session, LogTurn("User", "Keep the CSV importer for now."))
    seeds.record(session, StartAgent("Reviewer"))


if __name__ == "__main__":
    fill(Path.home())
