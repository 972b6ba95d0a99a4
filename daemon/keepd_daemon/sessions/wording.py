"""From a prompt or a reply to a task or a row of the log. Whatever leaves here has been filtered."""

import re
from typing import NamedTuple

from keepd_daemon.text.cleaning import captured, one_line, shorten

MAX_ROW = 200
MAX_TASK = 2000
_READ_CHARACTERS = 20_000
_SHORTEST_LINE = 12

_KON_COMMAND = re.compile(r"/kon:[\w-]{1,100}")
_LEADING_COMMAND = re.compile(r"(/[\w:.-]{1,100})(?:\s+|$)")


class Command(NamedTuple):
    name: str
    argument: str

    @property
    def pending(self) -> list[str] | None:
        """The steps, if an option changes them."""
        with_rubric = self.name == "/kon:review" and "--rubric" in self.argument.split()
        return ["Mugi", "Mio"] if with_rubric else None

    @property
    def task(self) -> str:
        return shorten(self.argument, MAX_TASK) or self.name.rpartition(":")[2].lstrip("/").replace("-", " ")


def find_command(prompt: str) -> Command | None:
    """A `/kon:` command anywhere, or another at the start."""
    if "/" not in prompt:
        return None
    text = captured(prompt, _READ_CHARACTERS)
    if found := _KON_COMMAND.search(text):
        return Command(found[0], one_line(f"{text[: found.start()]} {text[found.end() :]}"))
    found = _LEADING_COMMAND.match(text)
    return Command(found[1], one_line(text[found.end() :])) if found else None


def prompt_row(prompt: str, command: Command | None) -> str:
    text = (command.argument or command.name) if command else one_line(captured(prompt, _READ_CHARACTERS))
    return shorten(text, MAX_ROW)


def reply_row(reply: str) -> str:
    """The first line that says something, else the first that is not empty."""
    lines = [one_line(line.lstrip("#* \t")) for line in captured(reply, _READ_CHARACTERS).split("\n")]
    telling = (line for line in lines if len(line) >= _SHORTEST_LINE)
    return shorten(next(telling, next(filter(None, lines), "")), MAX_ROW)
