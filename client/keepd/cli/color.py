"""Colour, for a terminal whose user has not switched it off."""

import os
import sys

BOLD, RED, YELLOW, CYAN = 1, 31, 33, 36


def paint(text: str, style: int, terminal: bool | None = None) -> str:
    """Print it with `print_own`. `terminal` is for output that reaches one through a pipe."""
    terminal = sys.stdout.isatty() if terminal is None else terminal
    if not terminal or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{style}m{text}\x1b[0m"
