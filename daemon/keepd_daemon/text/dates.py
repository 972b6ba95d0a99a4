"""Dates and times: reading the spellings people use, and writing keepd's own."""

import re
import time
from datetime import UTC, date, datetime
from functools import lru_cache

_MONTHS = "january february march april may june july august september october november december"
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})\s*[-/.年–]\s*(\d{{1,2}})\s*[-/.月–]\s*(\d{{1,2}})日?{_TIME}")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.])(\d{{1,2}})[-/.](\d{{4}}){_TIME}")
_DAY_THEN_NAME = re.compile(
    r"(?<![\d:])(?P<day>\d{1,2})(?:st|nd|rd|th)?[-. ]+(?P<month>[a-z]{3,9})[-., ]+(?P<year>\d{4})"
)
_NAME_THEN_DAY = re.compile(r"(?P<month>[a-z]{3,9})[. ]+(?P<day>\d{1,2})(?:st|nd|rd|th)?[, ]+(?P<year>\d{4})")
_AGO = re.compile(r"(?:last |past |an? )?(\d{1,6})? ?((?<=\d)[dwy]|(?:day|week|month|year)s?)(?: ago)?")
_DAYS_IN = {"d": 1, "w": 7, "m": 30, "y": 365}


class BadDate(ValueError):
    pass


@lru_cache(maxsize=4096)
def iso_date(spelling: str) -> str:
    """YYYY-MM-DD. A date that could be read two ways is refused, not guessed."""
    year, month, day = _parts(spelling.strip())
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        raise BadDate(f"'{spelling}' is not a day of the calendar") from None


def today() -> str:
    return date.today().isoformat()


def now() -> str:
    """Local time, for people."""
    return time.strftime("%Y-%m-%d %H:%M:%S")


def parse_time(written: str) -> datetime | None:
    """A time with no zone is UTC, and a bare date is its midnight."""
    try:
        moment = datetime.fromisoformat(written)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError:
        return None


def timestamp(when: datetime | None = None) -> str:
    return (when or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def moment(written: str) -> float:
    """For ordering. Files written by hand have offsets and fractions; a time that is none sorts first."""
    return parsed.timestamp() if (parsed := parse_time(written.strip())) else 0.0


def in_utc(written: str) -> str:
    """As `timestamp` spells it, or as it was written if it cannot be read."""
    return timestamp(parsed) if (parsed := parse_time(written.strip())) else written


def clock(seconds: float) -> str:
    return time.strftime("%H:%M on %Y-%m-%d", time.localtime(seconds))


def _parts(text: str) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if match[2] == "." or first > 12 or first == second:
            return year, second, first
        if second > 12:
            return year, first, second
        raise BadDate(f"'{text}' could be day/month or month/day")
    if match := _DAY_THEN_NAME.search(text.lower()) or _NAME_THEN_DAY.search(text.lower()):
        for number, name in enumerate(_MONTHS.split(), 1):
            if name.startswith(match["month"]):
                return int(match["year"]), number, int(match["day"])
    raise BadDate(f"'{text}' is not a date")


def timestamp_of(seconds: float) -> str:
    return timestamp(datetime.fromtimestamp(seconds, UTC))


def relative_date(spelling: str) -> str | None:
    """YYYY-MM-DD for `7d`, `2 weeks ago`, `yesterday` and the like. As in git, `last week` is 7 days ago."""
    words = " ".join(re.split(r"[\s._-]+", spelling.lower())).strip()
    if match := _AGO.fullmatch({"today": "0d", "yesterday": "1d"}.get(words, words)):
        days = int(match[1] or 1) * _DAYS_IN[match[2][0]]
        return date.fromordinal(
            max(date.today().toordinal() - days, date(1970, 1, 2).toordinal())
        ).isoformat()
    return None
