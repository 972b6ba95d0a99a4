"""Each conversation's own focus and next steps, side by side in the active context."""

import time

from msgspec import Struct

from keepd_daemon.memory.working.document import Document, find_blocks
from keepd_daemon.text.markdown import inert, sections, title_key

FOCUS = "Current Focus"
NEXT_STEPS = "Next Steps"

# Older blocks leave the file. Their text is still in that conversation's summary.
KEPT_BLOCKS = 10
KEPT_SECONDS = 14 * 24 * 3600


class Focus(Struct):
    """Text outside every block is the people's, and has no owner."""

    owner: str
    time: int = 0
    focus: str = ""
    next_steps: str = ""


def set_focus(document: Document, owner: str, focus: str, next_steps: list[str] | None) -> None:
    if focus:
        _set_block(document, FOCUS, owner, inert(focus).split("\n"))
    if next_steps is not None:
        steps = ("- " + inert(step).replace("\n", "\n  ") for step in next_steps)
        _set_block(document, NEXT_STEPS, owner, [line for step in steps for line in step.split("\n")])


def read_focuses(*public_texts: str, clone: str = "") -> list[Focus]:
    """Newest first, with the people's own text last. A later file's block replaces an earlier one's.

    The owner of one that was saved in another clone than `clone` keeps its `@CLONE`.
    """
    found: dict[str, Focus] = {}
    for public_text in public_texts:
        _gather(public_text, found, clone)
    return sorted(found.values(), key=lambda focus: focus.time)[::-1]


def _gather(public_text: str, found: dict[str, Focus], clone: str) -> None:
    lines = public_text.split("\n")
    for section in sections(public_text):
        field = {title_key(FOCUS): "focus", title_key(NEXT_STEPS): "next_steps"}.get(title_key(section.title))
        if field is None:
            continue
        unowned = set(range(section.start, section.end))
        for block in sorted(find_blocks(lines, section), key=lambda block: block.time):  # a merge mixes them
            unowned -= set(range(block.start, block.end + 1))
            owner = block.owner.removesuffix(f"@{clone}")
            focus = found.pop(owner, Focus(owner))
            focus.time = max(focus.time, block.time)
            setattr(focus, field, "\n".join(lines[block.start + 1 : block.end]).strip())
            found[owner] = focus
        if text := "\n".join(lines[index] for index in sorted(unowned)).strip():
            setattr(found.setdefault("", Focus("")), field, text)


def _set_block(document: Document, title: str, owner: str, lines: list[str]) -> None:
    now = int(time.time())
    clone = owner.partition("@")[2]
    # A merge can bring back a block that was replaced, and only the time tells which is the later.
    earlier = (block.time for block in document.blocks(title) if clone and block.owner.endswith(f"@{clone}"))
    document.set_block(title, owner, max(now, max(earlier, default=0) + 1), lines)
    for block in reversed(document.blocks(title)[:-KEPT_BLOCKS]):
        if block.time < now - KEPT_SECONDS:
            document.remove_block(block)
