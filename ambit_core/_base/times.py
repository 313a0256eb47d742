"""Parse times and spans as people type them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from ambit_core._base.errors import AmbitError

_SPAN = re.compile(r"(\d{1,9}) ?([a-z]+)")
_SECONDS = {
    unit: seconds
    for seconds, units in {
        1: "s sec second",
        60: "m min minute",
        3600: "h hr hour",
        86400: "d day",
        7 * 86400: "w week",
        30 * 86400: "mo month",
        365 * 86400: "y year",
    }.items()
    for unit in units.split()
}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def parse_span(text: str) -> timedelta | None:
    """Parse a span such as `30m`, `7d` or `2 weeks`. Return None for any other text."""
    match = _SPAN.fullmatch(text.strip().lower())
    unit = match and (match[2].removesuffix("s") if len(match[2]) > 2 else match[2])
    if match and unit in _SECONDS:
        with suppress(OverflowError):
            return timedelta(seconds=int(match[1]) * _SECONDS[unit])
    return None


def parse_moment(when: str | datetime, now: datetime, *, end_of_day: bool = False) -> datetime:
    """Parse a span before `now`, `today`, `yesterday`, or an ISO date or time.

    A time with no zone is local. A date means the start of that day, or its end with `end_of_day`.
    """
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(when, datetime):
            return when.astimezone()
        text = when.strip().lower().removesuffix(" ago")
        if (span := timedelta() if text == "now" else parse_span(text)) is not None:
            return (now - span).astimezone()
        if day := _day(text, now):
            return datetime.combine(day, time.max if end_of_day else time.min).astimezone()
        return datetime.fromisoformat(text.upper()).astimezone()
    raise AmbitError(f"{when!r} is not a time. Write it like 7d, 12h, yesterday or 2026-03-01.")


def _day(text: str, now: datetime) -> date | None:
    if text in _DAYS_AGO:
        return now.astimezone().date() - timedelta(days=_DAYS_AGO[text])
    with suppress(ValueError):
        return date.fromisoformat(text)
    return None


def period_around(
    period: str, now: datetime, zone: tzinfo | None = None
) -> tuple[datetime, datetime]:
    """Return the start and end of the calendar period, from an hour to a year, around `now`.

    Weeks start on Monday. Without a `zone`, the calendar is the local one.
    """
    now = now.astimezone(zone)
    if period == "hour":
        hour = now.replace(minute=0, second=0, microsecond=0)
        return hour, hour + timedelta(hours=1)
    today = now.date()
    if period in _MONTHS:
        months = _MONTHS[period]
        first = (today.year * 12 + today.month - 1) // months * months
        start, end = (date(month // 12, month % 12 + 1, 1) for month in (first, first + months))
    else:
        start = today - timedelta(days=today.weekday() if period == "week" else 0)
        end = start + timedelta(days=7 if period == "week" else 1)
    return _midnight(start, zone), _midnight(end, zone)


def _midnight(day: date, zone: tzinfo | None) -> datetime:
    return datetime.combine(day, time.min, zone).astimezone(zone)
