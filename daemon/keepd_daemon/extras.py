"""How to add an optional part of keepd to this installation."""

import sys


def how_to_install(extra: str) -> str:
    """Not `pip install keepd[...]`: the user's pip is seldom this environment's."""
    if sys.prefix.endswith("/.local/lib/keepd"):
        return f"In keepd's source, run `scripts/install --with {extra}`."
    interpreter = " on Python 3.14" if extra == "semantic" else ""  # onnxruntime has no later build
    return f"Install keepd again the same way{interpreter}, with [{extra}] after its source."
