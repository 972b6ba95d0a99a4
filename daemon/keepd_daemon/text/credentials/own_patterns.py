"""The user's `secret_patterns`. RE2 runs them, in linear time whatever they are."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from keepd_daemon.text.credentials.finder import MASK, Finding, Verdict

MAX_PATTERN_CHARACTERS = 1000
MAX_MATCH_BYTES = 4096

_in_force: ContextVar[Callable[[], Sequence[str]]] = ContextVar("secret_patterns", default=tuple)


class BadPattern(ValueError):
    pass


@contextlib.contextmanager
def masking_also(patterns: Callable[[], Sequence[str]]) -> Iterator[None]:
    """For the work on one project, with the plans that it commits. They are asked for only when needed."""
    token = _in_force.set(patterns)
    try:
        yield
    finally:
        _in_force.reset(token)


@lru_cache(maxsize=512)
def compiled(pattern: str) -> Any:
    """Raises BadPattern, with a phrase that says why."""
    import re2

    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise BadPattern(f"is longer than {MAX_PATTERN_CHARACTERS:,} characters")
    if not pattern.isprintable():
        raise BadPattern("holds a control character: in double quotes, YAML reads `\\b` as one")
    options = re2.Options()
    options.log_errors = False
    try:
        regex = re2.compile(f"(?m){pattern}".encode(errors="replace"), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").replace("(?m)", "")[:100]
        raise BadPattern(
            f"cannot be read: {cause}. The syntax is RE2's, without lookaround or backreferences"
        ) from None
    if regex.search(b""):
        raise BadPattern("matches an empty text")
    return regex


def findings(text: str) -> Iterator[Finding]:
    """A group named `secret` marks the part to hide. Without one, it is the whole match."""
    if not (patterns := _in_force.get()()):
        return
    data = text.encode(errors="replace")
    for regex in map(compiled, patterns):
        group = next(
            (number for name, number in regex.groupindex.items() if name in ("secret", b"secret")), 0
        )
        offset = characters = 0
        for match in _matches(regex, data):
            start, end = match.span(group)
            if start < end:
                characters += len(data[offset:start].decode(errors="ignore"))
                offset, secret = start, data[start:end].decode(errors="ignore")
                if secret not in (MASK, MASK.strip("[]")):
                    yield Finding(
                        characters, characters + len(secret), "a match of secret_patterns", Verdict.SURE
                    )


def _matches(regex: Any, data: bytes) -> Iterator[Any]:
    """A window at a time, since with a pattern like `a.*z|a` each search would read to the end."""
    position = 0
    while position < len(data):
        match = regex.search(data, position, position + 2 * MAX_MATCH_BYTES)
        if match and match.start() < position + MAX_MATCH_BYTES:
            yield match
            position = max(match.end(), position + 1)
        else:
            position += MAX_MATCH_BYTES
