"""What a fuzz target is, and the helpers that targets share."""

from collections.abc import Callable
from typing import NamedTuple

from keepd_daemon.text import encoding


class Target(NamedTuple):
    check: Callable[[str], None]
    seeds: tuple[str, ...]


TARGETS = {}
# Long and odd enough that the fuzzer does not write them itself.
SECRET = "Zq7" * 12
TOKEN = f"ghp_{SECRET}"


def target(*seeds):
    def register(check):
        TARGETS[check.__name__] = Target(check, seeds)
        return check

    return register


def as_read(text):
    """As a store's parser is given it."""
    return encoding.unix_newlines(text.replace("\0", ""))


def around(text, middle):
    return text[: len(text) // 2] + middle + text[len(text) // 2 :]


def with_secret(text):
    return around(text, f"<private>{SECRET}</private>")
