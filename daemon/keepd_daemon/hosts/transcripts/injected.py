"""Taking out of a message what a host or keepd put into it."""

import re

_OPENING = re.compile(
    r"<(keepd-[a-z-]{1,20}|hook_context|system[-_]reminder|ide_opened_file|ide_selection)"
    r"(?: [^<>\n]{0,300})?>"
)
_EXPANDED = re.compile(r'\s*<keepd-command name="([\w-]+)">(?:(.*?)</keepd-command>)?', re.S)


def unexpanded(prompt: str) -> str:
    """One of keepd's commands as the user typed it, if the host has put its text in its place."""
    command = _EXPANDED.match(prompt)
    return f"/{command[1]} {command[2] or ''}".rstrip() if command else prompt


def without_injected(text: str) -> str:
    """A tag that is never closed stays: someone is talking about it."""
    if "<" not in text:
        return text.strip()
    kept: list[str] = []
    unclosed: set[str] = set()
    start = 0
    for opening in _OPENING.finditer(text) if "</" in text else ():
        if opening.start() < start or opening[1] in unclosed:
            continue
        closing = f"</{opening[1]}>"
        if (end := text.find(closing, opening.end())) < 0:
            unclosed.add(opening[1])
        else:
            kept.append(text[start : opening.start()])
            start = end + len(closing)
    return "".join([*kept, text[start:]]).strip()
