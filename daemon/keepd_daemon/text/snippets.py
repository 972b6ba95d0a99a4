"""The part of a text that shows why it was found."""

from collections.abc import Callable

from keepd_daemon.text.cleaning import one_line, shorten
from keepd_daemon.text.terms import forms_of, terms_of

SNIPPET_CHARACTERS = 240
_SCANNED_CHARACTERS = 50_000


def snippet_of(
    whole: str,
    weights: dict[str, float],
    size: int = SNIPPET_CHARACTERS,
    terms_in: Callable[[str], list[str]] = terms_of,
) -> str:
    text = one_line(whole[:_SCANNED_CHARACTERS])
    if len(text) <= size:
        return text
    step = size // 2
    starts = [0, *(text.find(" ", at, at + 30) + 1 or at for at in range(step, len(text), step))]
    pieces = (text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))
    wanted = {form: weight for term, weight in weights.items() for form in forms_of(term)}
    found = [wanted.keys() & terms_in(piece) for piece in pieces]

    def worth(position: int) -> tuple[float, bool]:
        shown = set().union(*found[position : position + 2])
        return sum(wanted[term] for term in sorted(shown)), not position or bool(found[position])

    position = max(range(len(starts) - 1), key=worth)
    end = starts[position + 2] if position + 2 < len(starts) else len(text)
    return shorten(
        "…" * bool(position) + text[starts[position] : end].rstrip() + "…" * (end < len(text)), size + 32
    )
