"""A working file's text as lines of a briefing."""

from functools import lru_cache

from keepd_daemon.memory.working.diary import items_by_date
from keepd_daemon.memory.working.focus import Focus
from keepd_daemon.text.cleaning import shorten
from keepd_daemon.text.markdown import sections, title_key, without_comments


def text_lines(text: str) -> list[str]:
    return [line.rstrip() for line in without_comments(text).split("\n") if line.strip()]


def labelled(title: str, lines: list[str]) -> list[str]:
    """The first line is led by the title, so that a title is never given without its text."""
    return [f"{title}:\n{lines[0]}", *lines[1:]] if lines and title else lines


@lru_cache(maxsize=16)
def section_lines(public: str, but_for: tuple[str, ...] = (), by_date: bool = False) -> tuple[str, ...]:
    """Each section under its heading as it was written, without the file's own title."""
    lines, skipped = public.split("\n"), {title_key(title) for title in but_for}
    found = sections(public)
    shown: list[str] = []
    for index, section in enumerate(found):
        if not (section.level == 2 and title_key(section.title) in skipped):
            is_title = index == 1 and section.level == 1
            body = text_lines("\n".join(lines[section.start : section.end]))
            body = (items_by_date(body) if by_date else None) or body
            shown += labelled("" if is_title else without_comments(section.title).strip(), body)
    return tuple(shown)


def focus_lines(found: Focus) -> list[str]:
    parts = (("Focus: ", found.focus), ("Next steps:\n", found.next_steps))
    # A long focus is cut short, so that it cannot cost the next steps.
    return [label + shorten("\n".join(lines), 1200) for label, text in parts if (lines := text_lines(text))]
