"""Sample conversations, played through the real hook as each host would."""

import json
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from keepd import Client
from keepd.demo.sample_rows import Reply, Step, rows
from keepd.demo.stage import Stage
from keepd.hook import hook_command

SYNC, COMPACT, STOP = "sync", "compact", "stop"
_GEMINI_EVENTS = {"UserPromptSubmit": "BeforeAgent", "PostToolUse": "AfterTool", "Stop": "AfterAgent"}

SCRIPTS: list[tuple[str, str, list[Step]]] = [
    (
        "ferry",
        "claude",
        [
            *("Cache the tide tables, so that the kiosk works offline.", 24, 61, 88, 170, 196, 262, 318),
            Reply("The tables are cached in SQLite, and refreshed at night."),
            *(SYNC, 331, 352, "Show a warning on the kiosk when the tide table is more than a week old."),
        ],
    ),
    (
        "kiln",
        "codex",
        [
            "Why does the glaze firing log skip the cooling phase? Find it, but change nothing.",
            14,
            22,
            58,
            66,
            104,
            112,
            Reply("The logger stops when the element switches off, in `log/writer.py`."),
            STOP,
        ],
    ),
    (
        "seed-bank",
        "claude",
        [
            *("Move the germination records from CSV to SQLite, and keep the old importer working.", 30, 96),
            *(150, 248, 315, SYNC, 340, COMPACT, 42, 70, 155, 190, 281, 321),
        ],
    ),
    (
        "ferry",
        "gemini",
        [
            "Write browser tests for the booking form's date picker.",
            18,
            40,
            52,
            Reply("Starting with dates past the timetable's end."),
            131,
            149,
            171,
            236,
        ],
    ),
    (
        "kiln",
        "claude",
        [
            "Chart each firing against its planned schedule.",
            35,
            120,
            205,
            240,
            SYNC,
            266,
            COMPACT,
            38,
            52,
            97,
        ],
    ),
    (
        "seed-bank",
        "codex",
        [
            "Draft release notes for 0.9 from the merged changes.",
            12,
            19,
            24,
            41,
            47,
            Reply("The draft is in `NOTES.md`."),
            STOP,
        ],
    ),
]


@dataclass(frozen=True)
class SampleChat:
    stage: Stage
    host: str
    branch: str
    id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def play(self, steps: list[Step], client: Client) -> None:
        self._send("SessionStart", source="startup")
        for step in steps:
            if step == SYNC:
                client.sync(self.id)
            elif step == COMPACT:
                self._send("SessionStart", source="compact")
            elif step == STOP:
                self._send("Stop")
            elif isinstance(step, str):
                if "decision" not in self._send("UserPromptSubmit", prompt=step):
                    self._write(step)
            else:
                self._write(step)
                self._send("PostToolUse", tool_name="Read", tool_input={})

    def _write(self, step: Step) -> None:
        with (self.stage.home / f"{self.id}.jsonl").open("a") as transcript:
            for row in rows(self.host, step, self.id, str(self.stage.project), self.branch):
                print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **row}), file=transcript)

    def _send(self, event: str, **fields: Any) -> dict[str, Any]:
        fields["hook_event_name"] = _GEMINI_EVENTS.get(event, event) if self.host == "gemini" else event
        fields |= {"session_id": self.id, "cwd": str(self.stage.project)}
        fields["transcript_path"] = f"{self.stage.home}/{self.id}.jsonl"
        printed = self.stage.run("sh", "-c", hook_command(self.host), stdin=json.dumps(fields))
        return dict(json.loads(printed or "{}"))
