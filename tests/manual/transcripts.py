"""Finds the transcripts in a page of the manual, and plays them against a real daemon.

A transcript is an indented block whose first line starts with `$ ` (a shell command) or `> ` (a prompt
typed into Claude Code, followed by what keepd shows in reply). A command goes on while its line ends in a
backslash or `|`, and to the end of a here-document. A page's transcripts run in order, in `/home/you/ferry`.

Output must match, with standard error after standard output. Any spacing matches any other, `…` stands for
any text, and ids, dates and times need only have the same form. An id that a page shows can be used in its
later commands. What else a page needs is in `pages/`.
"""

import re
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from tests.support.chat import Chat

HOME = "/home/you"
NEVER_END = ("keepd dashboard", "keepd watch")
BLOCK = re.compile(r"(?m)(?<=\n\n)    [$>] .*\n(?:\n*    .*\n)*")
STEP = re.compile(r"([$>]) (.*<<'EOF'\n(?s:.*?)\nEOF|(?:.*[\\|]\n)*.*)\n((?:(?![$>] ).*\n)*)")
CHANGING = (
    r"\d{8}-\d{6}",
    r"\d{4}-\d\d-\d\d-\d{4}",
    r"\d{4}[-/]\d\d[-/]\d\d",
    r"\d\d:\d\d(?::\d\d)?",
    r"\b[0-9a-f]{7,}\b",
)


@dataclass
class Step:
    is_prompt: bool
    typed: str
    shown: str


def steps(page: str) -> list[Step]:
    blocks = [re.sub(r"(?m)^    ", "", block) for block in BLOCK.findall(page)]
    return [Step(sign == ">", typed, shown) for block in blocks for sign, typed, shown in STEP.findall(block)]


def match(shown: str, printed: str) -> dict[str, str] | None:
    """The real value of each id and date that the page shows, or None if the output differs."""
    pattern, values = "", []
    for place, part in enumerate(re.split(f"({'|'.join(CHANGING)})", " ".join(shown.split()))):
        if place % 2:
            values.append(part)
            pattern += f"({next(form for form in CHANGING if re.fullmatch(form, part))})"
        else:
            pattern += ".*?".join(map(re.escape, re.split(" ?… ?", part)))
    found = re.fullmatch(pattern, " ".join(printed.split()))
    return found and dict(zip(values, found.groups(), strict=True))


class Reader:
    """Someone who types in what a page shows."""

    def __init__(self, sandbox, request):
        self.sandbox = sandbox
        self.cleanup = ExitStack()  # for servers that a page needs
        request.addfinalizer(self.cleanup.close)
        self.real_values = {}
        sandbox.project = sandbox.repository("ferry")
        sandbox.memory = sandbox.project / ".ai/memory"

    @cached_property
    def chat(self):
        chat = Chat(self.sandbox)
        chat.start()
        return chat

    def difference(self, step: Step, status: int = 0) -> str | None:
        if step.is_prompt:
            reply = self.chat.prompt(step.typed)
            exited, printed = 0, reply.reason or reply.notice
        else:
            exited, printed = self._run(step)
        printed = printed.replace(str(self.sandbox.home), HOME)
        values = match(step.shown, printed)
        if values is None or exited != status:
            return f"{step.typed}\n-- the page shows:\n{step.shown}-- it exited {exited} after:\n{printed}"
        self.real_values |= values
        return None

    def _run(self, step):
        command = step.typed.replace(HOME, str(self.sandbox.home))
        command = re.sub("|".join(CHANGING), lambda shown: self.real_values.get(shown[0], shown[0]), command)
        if not command.startswith(NEVER_END):
            done = self.sandbox.run("bash", "-o", "pipefail", "-c", command)
            return done.returncode, done.stdout + done.stderr
        with subprocess.Popen(
            ["bash", "-c", f"exec {command}"],
            cwd=self.sandbox.project,
            env=self.sandbox.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            first_line = process.stdout.readline()
            process.terminate()
        return 0, first_line
