"""Numbers, times and paths, as a page says them."""

import os
import re
import time
from datetime import UTC, date, datetime

from keepd_protocol.address import home_directory
from keepd_protocol.hosts import KNOWN_HOSTS

_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"))


def host_name(host: str) -> str:
    return KNOWN_HOSTS[host].title if host in KNOWN_HOSTS else "Other agent"


def tokens(count: int) -> str:
    if count < 1000:
        return str(count)
    value, unit = (count / 1e6, "M") if count >= 999_500 else (count / 1e3, "k")
    return f"{value:.3g}{unit}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ago(moment: float | str | None) -> str:
    seconds = _seconds(moment)
    if seconds is None:
        return str(moment or "")
    elapsed = time.time() - seconds
    return next((f"{elapsed // size:.0f} {unit} ago" for size, unit in _UNITS if elapsed >= size), "just now")


def clock(moment: float | str | None, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    seconds = _seconds(moment)
    return str(moment or "") if seconds is None else time.strftime(pattern, time.localtime(seconds))


def day(moment: float | str) -> str:
    then = date.fromisoformat(clock(moment, "%Y-%m-%d"))
    return {0: "Today", 1: "Yesterday"}.get((date.today() - then).days, f"{then:%A}, {then.day} {then:%B %Y}")


def short_path(text: str) -> str:
    """With HOME as `~`, wherever a path in the text starts with it."""
    homes = "|".join(map(re.escape, (os.path.realpath(home_directory()), home_directory())))
    return re.sub(rf"(?<![\w/.])(?:{homes})(?=/|$)", "~", text)


def _seconds(moment: float | str | None) -> float | None:
    """None for a time that a file spells in some other way, which is then shown as it is."""
    if not isinstance(moment, str):
        return moment
    try:
        parsed = datetime.fromisoformat(moment.strip())
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    except ValueError, OverflowError:
        return None
