"""A Cline or Roo memory bank: which of keepd's working files, and which section, each part belongs in."""

import re
from collections.abc import Collection

from keepd_daemon.memory.notes.page import Page, Part, plain_words
from keepd_daemon.memory.working import files
from keepd_daemon.text.markdown import title_key

DECISION_LOG = "decisionlog"
_FILES = {
    "activecontext": files.ACTIVE_CONTEXT,
    "progress": files.PROGRESS,
    "systempatterns": files.PATTERNS,
    "productcontext": files.PRODUCT_CONTEXT,
    "projectbrief": files.PRODUCT_CONTEXT,
    "techcontext": files.PRODUCT_CONTEXT,
}
_SECTIONS = {
    files.ACTIVE_CONTEXT: (
        ("Current Focus", r"focus|^current (?:work|goal|task|objective)s?$"),
        ("Next Steps", r"^(?:immediate )?next (?:step|action)"),
        ("Recent Decisions", r"decisions"),
        ("Open Questions", r"questions"),
        ("Blockers", r"^(?:current )?block"),
    ),
    files.PROGRESS: (
        ("In Progress", r"^(?:work )?in progress|^current (?:task|work)|^doing"),
        ("Completed (Recent)", r"^(?:recently )?completed|^done|^what works|^work done"),
        ("Backlog", r"^next|left to|^remaining|^to ?do|^planned|^upcoming|^backlog"),
    ),
}
# What the bank's own starter files say of themselves.
_STARTER = re.compile(
    r"[*_ ]*(?:This file (?:tracks|records|documents|provides|is intended)\b.*|It is optional, but recom.*"
    r"|.{0,40} - (?:Log of updates made|Initial creation|Initiali[sz]ed|File created).*"
    r"|\[?YYYY-MM-DD.*|[-*])\s*",
    re.I,
)


def bank_name(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower().rpartition(".")[0])


def is_bank_file(name: str, beside: Collection[str]) -> bool:
    """Any folder may have a `progress.md`."""
    own = bank_name(name)
    others = (bank_name(other) for other in beside if bank_name(other) != "progress")
    return own in _FILES and (own != "progress" or any(other in (*_FILES, DECISION_LOG) for other in others))


def drop_starter_lines(page: Page) -> None:
    page.lines = ["" if _STARTER.fullmatch(line) else line for line in page.lines]


def bank_parts(page: Page) -> list[Part]:
    file, first = _FILES[bank_name(page.name)], page.top.below if page.top else 0
    below = [heading for heading in page.headings if heading.line >= first]
    level = min((heading.level for heading in below), default=0)
    cuts = [
        (heading.line, heading.below, plain_words(heading.title))
        for heading in below
        if heading.level == level
    ]
    ends = [*(cut[0] for cut in cuts), len(page.lines)]
    parts = []
    for (start, text_start, heading), end in zip([(first, first, ""), *cuts], ends, strict=True):
        if re.search(r"\w", text := page.text(text_start, end)):
            known = (
                title for title, words in _SECTIONS.get(file, ()) if re.search(words, title_key(heading))
            )
            parts.append(
                Part(
                    title=f"{page.title}: {heading}" if heading else page.title,
                    body=text,
                    start=start,
                    end=end,
                    key=heading or "top",
                    working_file=file.name,
                    section=next(known, heading or (page.title if cuts else file.sections[0])),
                )
            )
    return parts
