"""A digest: what is needed to go on with one conversation. A snapshot holds it as titled lists."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from keepd_daemon.briefing.layout import Rank, Section
from keepd_daemon.conversations.prompts import is_filler
from keepd_daemon.conversations.state import Activity
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.markdown import inert, without_comments

_TITLES = {
    "requests": "What the user said",
    "later": "Said after the last sync",
    "tasks": "Open tasks",
    "plan": "Plan",
    "pending": "Pending in the host's last summary",
    "reply": "Last reply",
    "touched": "Files touched",
    "changed": "Changed files",
    "commits": "Commits made",
    "failures": "Failing commands",
    "checks": "Commands that worked",
}
_FIELDS = {title: name for name, title in _TITLES.items()} | {"Latest requests": "requests"}  # before 0.3
_SUBSTANTIAL_REQUESTS = 3
_GIT_STATUS = re.compile(r"^[ MADRCUT?]{1,2} ")


class Digest(Struct, frozen=True):
    """Each item is one line, filtered and masked."""

    requests: list[str] = []
    later: list[str] = []
    tasks: list[str] = []
    plan: list[str] = []
    pending: list[str] = []
    reply: list[str] = []
    touched: list[str] = []
    changed: list[str] = []
    commits: list[str] = []
    failures: list[str] = []
    checks: list[str] = []
    other: list[str] = []  # what a person, or another tool, wrote in the snapshot

    @property
    def said(self) -> list[str]:
        return [*self.requests, *self.later]

    @property
    def goal(self) -> str:
        return next((request for request in self.said if not is_filler(request)), "".join(self.said[:1]))

    @property
    def goes_on(self) -> bool:
        """It opened with no more than "continue", so its goal is another conversation's."""
        return bool(self.said) and is_filler(self.said[0])

    @property
    def is_substantial(self) -> bool:
        """More than a question and its answer."""
        did = self.touched or self.commits or self.tasks or self.plan or self.pending or self.failures
        return bool(did) or len(self.said) >= _SUBSTANTIAL_REQUESTS

    def lines(self) -> list[str]:
        lines: list[str] = []
        for name, title in _TITLES.items():
            if items := getattr(self, name):
                lines += ["", f"### {title}", *(f"- {one_line(inert(item))}" for item in items)]
        return lines


def digest_of(activity: Activity, changed: list[str]) -> Digest:
    split = max(0, len(activity.requests) - activity.later)
    requests = activity.requests[:split]
    gap = [f"({activity.dropped} more are left out)"] * bool(activity.dropped)
    return Digest(
        requests=[*requests[:1], *gap, *requests[1:]],
        later=activity.requests[split:],
        tasks=list(activity.tasks.values()),
        plan=[activity.plan] * bool(activity.plan),
        pending=[activity.pending] * bool(activity.pending),
        reply=[activity.last_reply] * bool(activity.last_reply),
        touched=activity.files,
        changed=changed,
        commits=activity.commits,
        failures=[f"`{command}` {error}".rstrip() for command, error in activity.failures.items()],
        checks=[f"`{command}`" for command in activity.checks],
    )


@lru_cache(maxsize=32)
def read_digest(details: str) -> Digest:
    lists: dict[str, list[str]] = {}
    name = "other"
    for line in (line.rstrip() for line in without_comments(details).split("\n") if line.strip()):
        if line.startswith("### "):
            name = _FIELDS.get(line[4:], "other")
            lists.setdefault(name, []).extend([f"{line[4:]}:"] * (name == "other"))
        elif name != "other" and line.startswith("- "):
            lists[name].append(line[2:])
        else:
            lists.setdefault("other", []).append(line)
    return Digest(**lists)


def whole_text_in_history(conversation: str) -> str:
    return f"`keepd history show {conversation}` has the whole text."


def words_section(title: str, words: list[str], cap: int, whole_text: str) -> Section:
    items = [f"- {line}" for line in words]
    return Section(title, Rank.SAVED_WORK, items, cap, elastic=True, if_cut=f"(Shortened. {whole_text})")


def state_sections(
    title: str, headline: list[str], digest: Digest, cap: int, has_summary: bool
) -> Iterator[Section]:
    """`has_summary` is for a reader whose host has just given it a summary of its own."""
    changed = [_GIT_STATUS.sub("", line) for line in digest.changed]
    parts = {
        "Open tasks": "; ".join(digest.tasks),
        "Plan": " ".join(digest.plan),
        "Left to do at its last compaction": "" if has_summary else " ".join(digest.pending),
        "Last reply": " ".join(digest.reply),
        "Uncommitted": ", ".join(changed),
        "Also edited" if changed else "Edited": _listed(
            [name for name in digest.touched if name not in changed]
        ),
        "Commits made, newest first": "; ".join(digest.commits[::-1]),
    }
    items = [*headline, *(f"{label}: {text}" for label, text in parts.items() if text), *digest.other]
    yield Section(title, Rank.SAVED_WORK, items, cap, elastic=True)
    for heading, lines in (
        ("Commands that failed there, and were not seen to pass", digest.failures),
        ("Commands that worked there, for building and testing", digest.checks),
    ):
        yield Section(heading, Rank.SAVED_WORK, [f"- {line}" for line in lines[::-1]], cap * 2 // 3)


def _listed(files: list[str]) -> str:
    """The latest first, and the folder of those outside the project only once."""
    outside = [name for name in files if name.startswith("/")]
    folder = os.path.commonpath(outside) if len(outside) > 1 else "/"
    if folder == "/" or folder in outside:
        return ", ".join(files[::-1])
    inside = ", ".join(name for name in files[::-1] if name not in outside)
    below = ", ".join(name.removeprefix(f"{folder}/") for name in outside[::-1])
    return "; ".join(filter(None, [inside, f"in {folder}: {below}"]))
