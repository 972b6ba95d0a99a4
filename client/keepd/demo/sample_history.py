"""Sample conversations from earlier days, and entries that were taken from them, edited or left behind."""

import json
import time
import uuid
from datetime import UTC, datetime

from keepd import Client
from keepd.demo.sample_rows import Compacted, Reply, Run, Step, Write, rows
from keepd.demo.stage import Stage
from keepd_protocol.knowledge import Add

# Each with its project, its branch, and how many days ago it was.
PAST: list[tuple[str, str, int, list[Step]]] = [
    (
        "ferry",
        "main",
        1,
        [
            "The kiosk shows high tide an hour late since Sunday. Find out why.",
            Run("grep -rn astimezone tides/"),
            Run("pytest tests/test_display.py", "AssertionError: 14:05 != 13:05", failed=True),
            Reply(
                "The harbour feed gives **UTC all year**, and `tides/display.py` added the offset twice.\n\n"
                "It only showed once the clocks changed."
            ),
            "Fix it, but keep UTC in the database.",
            Write("tides/display.py"),
            Write("tests/test_display.py"),
            Run("pytest"),
            Run("git commit -am 'Convert tide times once'", "[main 3fa9c21] Convert tide times once"),
            Run("keepd sync"),
            Compacted(),
            Reply("Times are now converted once, on display. A test covers both changes of the clocks."),
        ],
    ),
    (
        "kiln",
        "main",
        1,
        [
            "Why is there a gap in last night's firing log?",
            Run("tail -n 200 logs/firing.csv"),
            Reply("The thermocouple was unplugged from 02:10 to 02:14. The kiln held its temperature."),
        ],
    ),
    (
        "ferry",
        "fares",
        3,
        [
            "Family tickets are one cent off. Where do we round?",
            Write("fares/ticket.py"),
            Reply("Each passenger's fare was rounded, then the sum. Now only the sum is."),
        ],
    ),
    (
        "seed-bank",
        "main",
        6,
        [
            "Can an accession number be reused once its packet is empty?",
            Reply("No. Old labels and the germination records still name it."),
        ],
    ),
]


def fill_history(stages: dict[str, Stage], ferry: Client) -> None:
    ids = [_write(stages[name], branch, days, steps) for name, branch, days, steps in PAST]
    ferry.history_import(all_projects=True)
    text = "The harbour feed is an hour off in summer."
    taken = ferry.call(Add("gotcha", "Tide times are in UTC", text, conversation=ids[0], turn=1))
    text = "The harbour feed ignores summer time. Convert in `tides/display.py` only."
    ferry.pin(ferry.edit(taken.id, body=text, reason="The feed is right, and our conversion was not").id)
    ferry.add("fact", "My test kiosk is in the workshop", "It is the one without a printer.", audience="me")
    _leave_behind(stages["ferry"], ferry)


def _write(stage: Stage, branch: str, days: int, steps: list[Step]) -> str:
    conversation, start = str(uuid.uuid4()), time.time() - days * 86_400 - len(steps) * 300
    path = stage.home / ".claude/projects" / stage.project.name / f"{conversation}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as transcript:
        for number, step in enumerate(steps):
            moment = datetime.fromtimestamp(start + number * 60, UTC).isoformat()
            for row in rows("claude", step, conversation, str(stage.project), branch):
                print(json.dumps({"timestamp": moment, **row}), file=transcript)
    return conversation


def _leave_behind(stage: Stage, ferry: Client) -> None:
    """For `keepd check` to find."""
    commit = ("git", "-c", "user.name=keepd demo", "-c", "user.email=demo@keepd.invalid", "commit", "-qm")
    (stage.project / "tides").mkdir()
    for name in ("display", "json_cache", "feed"):
        (stage.project / f"tides/{name}.py").write_text(f'"""The {name} of the tide tables."""\n')
    stage.run("git", "add", "tides")
    stage.run(*commit, "Show tide tables")
    ferry.add("gotcha", "The cache is lost in a power cut", "`tides/json_cache.py` writes in place.")
    ferry.add("fact", "Harbour ids have four digits", "They are parsed in `tides/feed.py`.")
    stage.run("git", "rm", "-q", "tides/json_cache.py")
    stage.run("git", "mv", "tides/feed.py", "tides/harbours.py")
    stage.run(*commit, "Drop the JSON cache")
