"""A batch of claims: a preamble, then sections whose bytes are kept. Only skip markers are ever changed."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from keepd_daemon.canon.claims.parse import ANNOTATION_HEADING, Claim, read_claim
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.dates import BadDate, iso_date
from keepd_daemon.text.front_matter import read_fields
from keepd_daemon.text.privacy import is_private_file, public_file, unclosed_line
from keepd_daemon.text.private_tags import CLOSE, OPEN, Tag, find_tags, find_unclosed_tag
from keepd_daemon.text.yaml_reader import BadYaml
from keepd_protocol.errors import ErrorCode, KeepdError

HEADING = re.compile(r"^ {0,3}##[ \t]*(claim-\S*).*", re.M | re.I)
_MARKER = re.compile(r"\[SKIPPED: ?(.*)\]")
_UNSEEN_TAG = re.compile(r"\\(?:u003c|x3c)private", re.I)
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d")


class Section:
    def __init__(self, claim_id: str, text: str, line: int, hidden: bool) -> None:
        self.id = claim_id
        self.line = line
        self.hidden = hidden  # its heading is inside a private block or file
        content = text.rstrip()
        self._gap = text[len(content) :]
        above, _, last_line = content.rpartition("\n")
        marker = _MARKER.fullmatch(last_line.strip())
        self.content = above.rstrip() if marker else content
        self.skipped = (marker[1] or "no reason given") if marker else ""
        self._marker = content[len(self.content) :]

    @property
    def text(self) -> str:
        return self.content + self._marker + self._gap

    @cached_property
    def claim(self) -> Claim:
        if self.hidden:
            return Claim(private=True, curated=bool(ANNOTATION_HEADING.search(self.content)))
        if (unclosed := find_unclosed_tag(self.content)) and not self._tag_follows_the_claim(unclosed.start):
            curated = bool(ANNOTATION_HEADING.search(self.content))
            return Claim(curated=curated, read_error="a private tag is not closed within the claim")
        return read_claim(self.content.partition("\n")[2])

    @property
    def decision(self) -> str:
        return self.claim.annotation.decision

    @property
    def settled(self) -> bool:
        """In a processed batch: applied or rejected, for good."""
        return not self.skipped and self.decision in ("accept", "reject")

    def mark(self, reason: str) -> bool:
        """Set the skip marker, or remove it for an empty reason. True if that changed anything."""
        reason = one_line(reason)
        if reason == self.skipped:
            return False
        self.skipped = reason
        self._marker = f"\n\n[SKIPPED: {reason}]" if reason else ""
        self._gap = self._gap or "\n"
        return True

    def rewritten(self, content: str) -> Section:
        return Section(self.id, content + (self._gap or "\n"), self.line, self.hidden)

    def hides_what_follows(self, tags: Sequence[Tag], start: int) -> bool:
        """Whether a tag left open here reaches past offset `start`, given the batch's `tags`."""
        unclosed = find_unclosed_tag(self.content)
        if self.hidden:
            return bool(unclosed) or not any(tag.is_closing for tag in find_tags(self.content))
        if not unclosed:
            return False
        next_tag = next((tag for tag in tags if tag.start >= start), None)
        return bool(next_tag and next_tag.is_closing) or self._tag_follows_the_claim(unclosed.start)

    def _tag_follows_the_claim(self, start: int) -> bool:
        return self.content[start - 1] == "\n" and not ANNOTATION_HEADING.search(self.content, start)


class Batch:
    def __init__(self, text: str) -> None:
        headings = list(HEADING.finditer(text))
        ends = [*(heading.start() for heading in headings), len(text)]
        self.preamble = text[: ends[0]]
        self.sections: list[Section] = []
        tags = find_tags(text)
        private_file = is_private_file(self.preamble)
        hidden = unclosed_line(self.preamble) is not None
        line = self.preamble.count("\n") + 1
        for heading, end in zip(headings, ends[1:], strict=True):
            section = Section(heading[1].lower(), text[heading.start() : end], line, hidden or private_file)
            self.sections.append(section)
            line += text.count("\n", heading.start(), end)
            hidden = private_file or section.hides_what_follows(tags, end)

    @property
    def text(self) -> str:
        return self.preamble + "".join(section.text for section in self.sections)

    @property
    def curated(self) -> bool:
        return any(section.claim.curated for section in self.sections)

    @property
    def public_text(self) -> str:
        """Of a claim that is private as a whole, or whose tags the filter cannot see, only the heading."""
        pieces = [public_file(self.preamble)]
        for section in self.sections:
            is_plain = not (section.claim.private or _UNSEEN_TAG.search(section.content))
            marker = f"\n\n[SKIPPED: {section.skipped}]" * bool(section.skipped)
            pieces.append(public_file(section.text) if is_plain else f"## {section.id}{marker}\n\n")
        return "".join(pieces)

    def find(self, claim_id: str) -> Section | None:
        return next((section for section in self.sections if section.id == claim_id), None)

    def with_sections(self, sections: Iterable[Section]) -> str:
        """This preamble above other sections, ending in one newline."""
        pieces = [self.preamble if self.preamble[-1:] in ("", "\n") else f"{self.preamble}\n\n"]
        all_hidden = is_private_file(self.preamble)
        hiding = unclosed_line(self.preamble) is not None
        for section in sections:
            # The tags around a section may have stood in sections that are left out.
            if section.hidden != hiding and not all_hidden:
                pieces.append(f"{OPEN if section.hidden else CLOSE}\n\n")
            text = section.text
            pieces.append(text if text.endswith("\n\n") else text.rstrip("\n") + "\n\n")
            hiding = section.hides_what_follows((), 0)
        return "".join(pieces).rstrip() + "\n"


def batch_date(path: StorePath, text: str) -> str:
    """From the file's name, else from its `batch_date`."""
    field = read_fields(HEADING.split(text, 1)[0]).get("batch_date")
    try:
        if _DATED_NAME.fullmatch(path.stem):
            return iso_date(path.stem)
        if field:
            return iso_date(str(field.value()))
        cause = "its name is not a date, and it has no batch_date"
    except (BadDate, BadYaml) as error:
        cause = str(error)
    raise KeepdError(
        ErrorCode.INVALID, f"The batch {path} has no usable date: {cause}.", "Name it YYYY-MM-DD.md."
    )
