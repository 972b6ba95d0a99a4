"""Stored Markdown and diffs, as HTML that can neither run nor load anything."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from keepd.dashboard.wording import short_path

# Longer text would take seconds to render, so it is shown as it is.
MAX_MARKDOWN_CHARACTERS = 200_000
_WEB_ADDRESS = re.compile(r"https?://", re.I)
_PAGE_HEADING_LEVELS = 2


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_WEB_ADDRESS.match(url))


# Each of these would take characters out of a path, a pattern or a piece of code.
_LOSSY = ["image", "escape", "entity", "reference"]
_parser = _Parser("commonmark", {"html": False, "breaks": True}).enable("table").disable(_LOSSY)


@lru_cache(maxsize=16)
def markdown(text: str) -> Markup:
    """HTML stays text, an image becomes a link, and a link must be to the web."""
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        return Markup("<pre>{}</pre>").format(text)
    blocks = _parser.parse(text)
    for block in blocks:
        _keep_marks(block.children or [])
        for token in (block, *(block.children or ())):
            _confine(token)
    return Markup(_parser.renderer.render(blocks, _parser.options, {}))


def diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line of a unified diff, after its kind: file, hunk, added, removed or same."""
    lines = diff.split("\n")
    starts = {
        at
        for at, header in enumerate(zip(lines, lines[1:], lines[2:], strict=False))
        if all(map(str.startswith, header, ("--- ", "+++ ", "@@ "), strict=False))
    }
    for at, line in enumerate(lines):
        if at - 1 in starts:
            yield "file", short_path((lines[at - 1] if line == "+++ /dev/null" else line)[4:])
        elif at not in starts and at - 2 not in starts:
            yield {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same"), line


def _keep_marks(tokens: list[Token]) -> None:
    """Only `**words**` is emphasis. In `__init__.py` and `**/*.py`, the marks are the text."""
    openers: list[int] = []
    for at, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            openers.append(at)
        elif token.type in ("em_close", "strong_close"):
            start = openers.pop()
            before = tokens[start - 1].content[-1:] if start else ""
            inside = "".join(inner.content for inner in tokens[start:at])
            if token.markup != "**" or before.strip(" (") or not inside[:1].isalnum() or inside.endswith("/"):
                for mark in (tokens[start], token):
                    mark.type, mark.content = "text", mark.markup


def _confine(token: Token) -> None:
    if token.type == "link_open":
        token.attrs |= {"rel": "noopener noreferrer", "target": "_blank", "title": token.attrs["href"]}
    elif token.type in ("heading_open", "heading_close"):
        token.tag = f"h{min(6, int(token.tag[1]) + _PAGE_HEADING_LEVELS)}"
    elif token.type == "list_item_open" and token.info:
        token.attrs["value"] = token.info  # or the browser would count for itself
    elif token.type == "fence":
        token.info = ""  # it would become a class
    elif style := token.attrs.pop("style", None):  # a table's alignment, which the page's policy forbids
        token.attrs["class"] = f"align-{str(style).rpartition(':')[2]}"
