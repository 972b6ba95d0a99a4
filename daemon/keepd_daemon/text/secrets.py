"""Turning likely secrets into private text, which stays on this machine."""

from collections.abc import Callable, Iterator

from keepd_daemon.text.credentials import find_credentials
from keepd_daemon.text.credentials.finder import Finding
from keepd_daemon.text.placeholders import FORGOTTEN_OPENING, make_private, replace_spans
from keepd_daemon.text.privacy import private_spans, public_spans
from keepd_daemon.text.private_tags import CLOSE

type SecretFilter = Callable[[str], bool]


def find_secrets(text: str, is_allowed: SecretFilter | None = None) -> list[Finding]:
    """Return the credentials outside private blocks, without those whose value `is_allowed` accepts."""
    findings = [finding for span in public_spans(text) for finding in _scan_span(text, *span)]
    return [f for f in findings if not (is_allowed and is_allowed(text[f.start : f.end]))]


def hide_secrets(text: str, is_allowed: SecretFilter | None = None) -> str:
    """Wrap each result of `find_secrets` in private tags."""
    spans = [(finding.start, finding.end) for finding in find_secrets(text, is_allowed)]
    return replace_spans(text, spans, make_private)


def find_forgotten_secrets(text: str) -> list[Finding]:
    """Return the credentials in forgotten sections, whose text stays in the file."""
    return [
        finding._replace(start=start + finding.start, end=start + finding.end)
        for _, start, end in _find_forgotten_sections(text)
        for finding in find_secrets(text[start:end])
    ]


def hide_forgotten_secrets(text: str, is_allowed: SecretFilter) -> str:
    """Blocks do not nest, so a forgotten section is closed before each secret and reopened after it."""
    for opening, start, end in reversed(list(_find_forgotten_sections(text))):
        for finding in reversed(find_secrets(text[start:end], is_allowed)):
            first, last = start + finding.start, start + finding.end
            text = f"{text[:first]}\n{CLOSE}{make_private(text[first:last])}{opening}\n{text[last:]}"
    return text


def format_secret_warning(*texts: str) -> str:
    """Return a sentence on what `hide_secrets` does to `texts`, or an empty string if it does nothing."""
    kinds = dict.fromkeys(finding.kind for text in texts for finding in find_secrets(text))
    if not kinds:
        return ""
    return f"The text seems to hold {' and '.join(kinds)}, which was stored as private text on this machine."


def _scan_span(text: str, start: int, end: int) -> Iterator[Finding]:
    for finding in find_credentials(text[start:end]):
        first = start + finding.start
        # keepd's own records hold ids, branch names and paths, which can look random.
        if not text.startswith("<!-- keepd: ", text.rfind("\n", 0, first) + 1):
            yield finding._replace(start=first, end=start + finding.end)


def _find_forgotten_sections(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield the opening mark of each forgotten section, and the span of its text."""
    for start, end in private_spans(text):
        if text.startswith(FORGOTTEN_OPENING, start) and (mark := text.find("-->", start, end)) >= 0:
            yield text[start : mark + 3], mark + 3, end - len(CLOSE)
