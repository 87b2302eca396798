"""Weekly opening hours combined with dated exceptions, such as “24-26 Dec” or “1 May 10-14”."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from errant_gui.core.errors import ErrantError
from errant_gui.installation.venue.opening_hours import (
    AmbiguousHoursError,
    OpeningHours,
    parse_day_intervals,
)

HOLIDAYS_EXAMPLE = "24-26 Dec; 2027-03-26; 1 May 2027 10:00-14:00"
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_MONTH_PATTERN = "|".join(f"{name}|{name[:3]}" for name in _MONTH_NAMES) + "|sept"
# The lookahead keeps the hour in “May 1 10-14” or “1 May 10am” from being read as part of a date.
_YEAR_PATTERN = r"(?:,? (?P<year>20\d\d)(?![\d:]))?"
_DATE_PATTERNS = tuple(
    map(
        re.compile,
        (
            r"(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)(?!\d)",
            rf"(?P<day>\d\d?)\.? ?(?P<month>{_MONTH_PATTERN})\b\.?{_YEAR_PATTERN}",
            rf"(?P<month>{_MONTH_PATTERN})\.? (?P<day>\d\d?)(?![\d:]){_YEAR_PATTERN}",
        ),
    )
)
_LEAP_YEAR = 2000
_MAX_SEARCH_DAYS = 731


@dataclass(frozen=True)
class _Holiday:
    """An inclusive range of dates. If `is_annual`, the years of its bounds are ignored."""

    first_date: date
    last_date: date
    is_annual: bool
    intervals: tuple[range, ...]
    """Open intervals in minutes after midnight. Empty if closed."""

    def contains(self, day: date) -> bool:
        if self.is_annual:
            day = day.replace(year=_LEAP_YEAR)
            if self.last_date < self.first_date:  # The range includes New Year.
                return day >= self.first_date or day <= self.last_date
        return self.first_date <= day <= self.last_date


def _parse_date(text: str) -> tuple[int | None, tuple[int, int], str]:
    """Return the year, the (month, day) and the remainder of `text`, which starts with a date."""
    for pattern in _DATE_PATTERNS:
        if match := pattern.match(text):
            month_text = match["month"]
            month = (
                int(month_text)
                if month_text.isdecimal()
                else [name[:3] for name in _MONTH_NAMES].index(month_text[:3]) + 1
            )
            year = int(match["year"]) if match["year"] else None
            return year, (month, int(match["day"])), text[match.end() :]
    raise ValueError("a date needs its month's name, or the form year-month-day")


def _parse_holiday(text: str) -> _Holiday:
    text = re.sub(r"^(\d\d?)-(\d\d?) ([a-z]+)", r"\1 \3-\2 \3", text)
    text = re.sub(r"^([a-z]+)\.? (\d\d?)-(\d\d?)(?![\d:])", r"\1 \2-\1 \3", text)
    first_year, first_day, remainder = _parse_date(text)
    last_year, last_day = first_year, first_day
    if remainder.startswith("-") and remainder != "-closed":
        last_year, last_day, remainder = _parse_date(remainder[1:])
    is_year_inferred = not (first_year and last_year)
    year_count = int(last_day < first_day)
    first_year = first_year or (last_year and last_year - year_count)
    last_year = last_year or (first_year and first_year + year_count)
    try:
        first_date = date(first_year or _LEAP_YEAR, *first_day)
        last_date = date(last_year or _LEAP_YEAR, *last_day)
    except ValueError:
        raise ValueError("there is no such date") from None
    is_reversed_within_month = first_day[0] == last_day[0] and last_day < first_day
    if (first_year and last_date < first_date) or (is_reversed_within_month and is_year_inferred):
        raise ValueError("it ends before it starts")
    if text[0].isalpha() and not first_year and re.match(r", ?\d\d?-\d\d?(?:,|$)", remainder):
        raise ValueError(f"“{remainder.strip(' ,')}” could be days or hours")
    hours_text = remainder.strip(" :,-")
    intervals: tuple[range, ...] = ()
    if hours_text not in ("", "closed"):
        try:
            intervals = parse_day_intervals(hours_text)
        except AmbiguousHoursError:
            raise
        except ValueError:
            raise ValueError(
                f"“{hours_text}” is neither “closed” nor times such as 10:00-14:00"
            ) from None
    return _Holiday(first_date, last_date, first_year is None, intervals)


def _parse_holidays(text: str) -> Iterator[_Holiday]:
    """Parse entries separated by line breaks, semicolons or commas. Parentheses hold comments."""
    text = re.sub(r"\([^()]*\)", " ", unicodedata.normalize("NFKC", text).replace("\ufeff", ""))
    date_start = rf"\d{{4}}-\d\d?-|(?:\d\d?-)?\d\d? (?:{_MONTH_PATTERN})|{_MONTH_PATTERN}"
    for line in re.split(r"[;\r\n]", text):
        entries = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", " ".join(line.lower().split()))
        entries = re.sub(r" ?[-‐–—−] ?| to ", "-", entries)
        for entry in filter(None, re.split(rf"(?:, ?| and )(?={date_start})", entries)):
            try:
                yield _parse_holiday(entry)
            except ValueError as error:
                raise ErrantError(
                    f"The holiday “{line.strip()[:60]}” cannot be read: {error}. Write holidays "
                    f"like {HOLIDAYS_EXAMPLE}, with any name in brackets."
                ) from None


@dataclass(frozen=True)
class Schedule:
    """When the installation plays, in local time. An interval belongs to the day that it starts."""

    weekly_hours: OpeningHours
    holidays: tuple[_Holiday, ...]
    """A later entry overrides an earlier one."""

    def _iter_intervals(self, day: date) -> Iterator[tuple[datetime, datetime]]:
        intervals = next(
            (holiday.intervals for holiday in reversed(self.holidays) if holiday.contains(day)),
            self.weekly_hours.get_day_intervals(day.weekday()),
        )
        midnight = datetime.combine(day, time())
        for interval in intervals:
            yield (
                midnight + timedelta(minutes=interval.start),
                midnight + timedelta(minutes=interval.stop),
            )

    def is_open(self, timestamp: datetime) -> bool:
        return any(
            start <= timestamp < stop
            for day in (timestamp.date() - timedelta(days=1), timestamp.date())
            for start, stop in self._iter_intervals(day)
        )

    def get_next_opening(self, timestamp: datetime) -> datetime | None:
        """Return the first opening at or after `timestamp`, or None if none is within two years."""
        for day_offset in range(_MAX_SEARCH_DAYS):
            intervals = self._iter_intervals(timestamp.date() + timedelta(days=day_offset))
            if starts := [start for start, _ in intervals if start >= timestamp]:
                return min(starts)
        return None

    def format_closure(self, timestamp: datetime) -> str:
        """Return text such as "Closed until Wednesday 10:00"."""
        if (opening := self.get_next_opening(timestamp)) is None:
            return "Closed, with no opening in the next two years"
        is_within_week = (opening.date() - timestamp.date()).days < 7
        date_text = "" if is_within_week else f" {opening.day} {opening:%B},"
        return f"Closed until {opening:%A}{date_text} {opening:%H:%M}"


@lru_cache(maxsize=4)
def parse_schedule(hours: str, holidays: str = "") -> Schedule:
    """Parse both texts, or raise `ErrantError`."""
    return Schedule(OpeningHours.parse(hours), tuple(_parse_holidays(holidays)))
