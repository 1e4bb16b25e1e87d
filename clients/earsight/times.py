"""Reads a time as a person types it, in this machine's time zone."""

import re
from contextlib import suppress
from datetime import datetime, time, timedelta

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
AMOUNT = r"(\d+(?:\.\d+)?) ?(second|sec|s|minute|min|m|hour|hr|h|day|d|week|w)(?:(?<=[a-z]{2})s)?"
CLOCK = r"(\d\d?)(?::(\d\d))?(?::(\d\d))? ?([ap]m)?"
DAYS_AGO = {"today": 0, "yesterday": 1}
EXAMPLES = "1h, 30m, yesterday, 22:00, 2027-01-31 or '2027-01-31 22:00'"


def read_time(text: str, now: datetime | None = None) -> datetime:
    """A day means its start, and a time of day the last that has passed."""
    with suppress(ValueError, OverflowError, OSError):
        return _read(" ".join(text.lower().split()), (now or datetime.now()).astimezone())
    raise ValueError(f"{text[:40]!r} is not a time such as {EXAMPLES}")


def zone_name() -> str:
    """A zone that has no IANA name, as in `TZ=JST-9`, goes by its offset."""
    import tzlocal  # Only a summary needs it.

    with suppress(LookupError, ValueError):
        if name := tzlocal.get_localzone_name():
            return name
    return f"{datetime.now().astimezone():%z}"


def _read(text: str, now: datetime) -> datetime:
    if text == "now":
        return now
    if re.fullmatch(rf"({AMOUNT} ?)+(ago)?", text):
        amounts = re.findall(AMOUNT, text)
        return now - timedelta(seconds=sum(float(n) * UNITS[unit[0]] for n, unit in amounts))
    day, _, rest = text.partition(" ")
    if day in DAYS_AGO:
        date = now.date() - timedelta(DAYS_AGO[day])
        return datetime.combine(date, _clock(rest) if rest else time()).astimezone()
    if re.fullmatch(CLOCK, text):
        clock = _clock(text)
        return datetime.combine(now.date() - timedelta(clock > now.time()), clock).astimezone()
    if re.fullmatch(CLOCK, rest):
        return datetime.combine(datetime.fromisoformat(day), _clock(rest)).astimezone()
    return datetime.fromisoformat(text.upper()).astimezone()


def _clock(text: str) -> time:
    """A bare number could as well be a count of hours."""
    match = re.fullmatch(CLOCK, text)
    if not match or not (match[2] or match[4]) or (match[4] and not 1 <= int(match[1]) <= 12):
        raise ValueError(text)
    hour, minute, second = (int(each or 0) for each in match.groups()[:3])
    return time(hour % 12 + 12 * (match[4] == "pm") if match[4] else hour, minute, second)
