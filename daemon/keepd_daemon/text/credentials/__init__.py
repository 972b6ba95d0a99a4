"""Recognising credentials: a likely one is masked, and only a sure one is refused."""

from functools import cache

from keepd_daemon.text.credentials import assignments, commands, own_patterns, prose, random_words, shapes
from keepd_daemon.text.credentials.finder import MASK, Finding, Scanner, Verdict
from keepd_daemon.text.credentials.own_patterns import masking_also
from keepd_daemon.text.private_tags import TAG_PATTERN

__all__ = [
    "MASK",
    "credential_kinds",
    "find_credential",
    "find_credentials",
    "mask",
    "masking_also",
    "masking_warnings",
]


def mask(text: str) -> str:
    if not (findings := _findings(text)):
        return text
    pieces = []
    position = 0
    for finding in _distinct(findings):
        # A private tag that went with the secret would uncover or hide the text around it.
        tags = [tag[0] for tag in TAG_PATTERN.finditer(text, finding.start, finding.end)]
        pieces += [text[position : finding.start], MASK, *tags]
        position = finding.end
    return "".join([*pieces, text[position:]])


def find_credentials(text: str) -> list[Finding]:
    """Return the findings that `mask` replaces, in order and without overlaps."""
    return _distinct(_findings(text))


def credential_kinds(text: str) -> list[str]:
    """The kinds of credential that `mask` hides in the text, each once."""
    return list(dict.fromkeys(finding.kind for finding in _distinct(_findings(text))))


def masking_warnings(*texts: str) -> list[str]:
    """What to tell someone who asked to store these texts."""
    kinds = dict.fromkeys(kind for text in texts for kind in credential_kinds(text))
    return [f"Stored with {MASK} in place of {', '.join(kinds)}."] if kinds else []


def find_credential(text: str) -> str | None:
    """The kind of what is surely a credential in the text, as a phrase that does not repeat it."""
    return next((finding.kind for finding in _findings(text) if finding.verdict is Verdict.SURE), None)


def _distinct(findings: list[Finding]) -> list[Finding]:
    """In order. Findings that overlap become one."""
    merged: list[Finding] = []
    for finding in sorted(findings, key=lambda finding: finding.start):
        if merged and finding.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, finding.end))
        else:
            merged.append(finding)
    return merged


def _findings(text: str) -> list[Finding]:
    data = text.encode("ascii", "replace")  # a byte for each character, so offsets agree
    found: list[Finding] = []
    for scanner in _scanners():
        found += scanner.scan(text, data)
    found += own_patterns.findings(text)
    return found


@cache
def _scanners() -> list[Scanner]:
    """Several, since the states of one automaton for all the cues would outgrow RE2's cache."""
    return [
        Scanner(shapes.FINDERS),
        Scanner([*commands.FINDERS, *assignments.FINDERS]),
        Scanner([*prose.FINDERS, *random_words.FINDERS]),
    ]
