"""The release and protocol versions."""

VERSION = "0.4.0"

# Raised only when an existing message changes meaning. New methods and fields need no new number.
PROTOCOL = 1


def is_newer(version: str, than: str) -> bool:
    return _release(version) > _release(than)


def _release(version: str) -> list[int]:
    return [int(part) if part.isdecimal() else 0 for part in version.split(".")]
