"""Making outside text safe to store or quote: it stays text, and never becomes structure."""

import re
import unicodedata

from keepd_daemon.text.credentials import find_credential, mask
from keepd_daemon.text.privacy import embeddable, public_start, public_text, unclosed_line
from keepd_daemon.text.private_tags import OPEN, escape_tags, find_unclosed_tag
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.plain_text import printable

MAX_TEXT_CHARACTERS = 1024 * 1024

# A credential that starts before a cut is still recognised whole.
_MASKING_MARGIN = 4096


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    prefix = text[: limit - 1]
    if tag := find_unclosed_tag(prefix):  # the cut removed its closing tag, or the backtick that quoted it
        prefix = prefix[: tag.start]
    return prefix.rstrip() + "…"


def captured(text: str, limit: int) -> str:
    """Text that keepd records unasked: private parts gone, credentials masked, at most `limit` long."""
    visible = printable(public_start(text, limit + _MASKING_MARGIN))
    # Filtered again, because dropping a control character can complete a tag.
    return shorten(escape_tags(mask(text if visible == text else public_text(visible))).strip(), limit)


def explicit(text: str, what: str) -> str:
    """Text that someone asked to store. Private blocks stay; what cannot be stored safely is refused."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise KeepdError(
            ErrorCode.TOO_LARGE,
            f"The {what} is longer than {MAX_TEXT_CHARACTERS:,} characters.",
            "Split it, or store a pointer to the file.",
        )
    text = printable(text)
    if line := unclosed_line(text):
        raise KeepdError(
            ErrorCode.UNCLOSED_PRIVATE,
            f"The {what} has an unclosed {OPEN} tag on line {line}, which would hide everything after it.",
            "Close the tag.",
        )
    return embeddable(text.strip("\n").rstrip())


def refuse_credentials(text: str, what: str) -> None:
    if credential := find_credential(text):
        raise KeepdError(
            ErrorCode.CREDENTIAL,
            f"The {what} contains a credential: {credential}. Nothing was saved.",
            "Say where the secret is kept, not what it is.",
        )


def slug(text: str, limit: int = 48) -> str:
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", ascii_text.lower())[:limit].strip("-")


def table_cell(text: str) -> str:
    """For a log line whose fields are split at `|` and quoted with backticks."""
    text = text.replace("\n", " ").replace("\t", " ")
    # Removing either a comment's mark or a private tag can complete the other.
    while (shorter := public_text(text.replace("<!--", "").replace("-->", ""))) != text:
        text = shorter
    return escape_tags(text.replace("|", "\\|").replace("`", "'"))
