"""Parser of free-text opening hours, such as “Tue-Fri 10:00-18:00, Sat 11-17”."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

from errant_gui.core.errors import ErrantError

HOURS_EXAMPLE = "Tue-Fri 10:00-18:00; Sat, Sun 11:00-17:00"
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_ALIASES = {
    "daily": "mon-sun",
    "every day": "mon-sun",
    "weekdays": "mon-fri",
    "weekends": "sat-sun",
}
_MINUTES_PER_DAY = 24 * 60
_NOON = 12 * 60
_TIME_PATTERN = r"\d{1,2}(?:[:.h]\d\d)?(?: ?[ap]m)?"
_TOKEN_PATTERN = re.compile(
    rf"(?P<opens>{_TIME_PATTERN})-(?P<closes>{_TIME_PATTERN})(?!\d)|(?P<closed>closed)"
    r"|(?P<first>[a-z]+)(?:-(?P<last>[a-z]+))?|[\s,;:.&]"
)


class AmbiguousHoursError(ValueError):
    """An interval could be before or after noon."""


def _parse_day(name: str) -> int:
    matches = [
        index for index, day in enumerate(_DAY_NAMES) if day.startswith(name) or name == f"{day}s"
    ]
    if len(matches) != 1:
        raise ValueError(f"“{name}” is not a day of the week")
    return matches[0]


def _parse_time(time: str) -> int:
    """Return `time` as minutes after midnight."""
    numbers = [int(digits) for digits in re.findall(r"\d+", time)]
    hour = numbers[0]
    minute = numbers[1] if len(numbers) > 1 else 0
    if (
        minute > 59
        or hour * 60 + minute > _MINUTES_PER_DAY
        or (time.endswith("m") and not 1 <= hour <= 12)
    ):
        raise ValueError(f"“{time}” is not a time of day")
    if time.endswith("m"):
        hour = hour % 12 + (12 if time.endswith("pm") else 0)
    return hour * 60 + minute


def _is_misread_in_0_2(opening_time: str, closing_time: str) -> bool:
    """Return whether the interval is one of the ambiguous kinds that version 0.2 accepted."""
    if opening_time.endswith("m") or opening_time[0] == "0":
        return False
    start = _parse_time(opening_time)
    stop = _parse_time(closing_time)
    if closing_time.endswith("am"):  # “9-2am” may open at 09:00 or at 21:00.
        return stop < start < _NOON + 60
    if closing_time.endswith("m") or closing_time[0] == "0":
        return False
    if start < stop:  # “1-5” and “9-11” may be after noon, but “9-12” is a morning.
        return stop < _NOON + 60 and start < (10 if stop < _NOON else 8) * 60
    # “14-6” may close at 18:00, unlike “22-2” and “20:00-11:00”.
    is_full_time = len(closing_time) == len("11:00")
    return _NOON + 60 <= start < stop + _NOON <= _MINUTES_PER_DAY and not is_full_time


def _parse_interval(opening_time: str, closing_time: str) -> range:
    start = _parse_time(opening_time)
    stop = _parse_time(closing_time)
    # In “7pm-11”, the suffix also applies to the closing time, unlike in “10pm-2” or “7pm-09”.
    has_implied_pm = opening_time.endswith("pm") and not re.match("0|.*m$", closing_time)
    if has_implied_pm and start < stop + _NOON <= _MINUTES_PER_DAY:
        stop += _NOON
    # “10-6” usually means 10:00-18:00, and “1-5pm” means 13:00-17:00.
    may_close_after_noon = (
        not closing_time.endswith("m") and closing_time[0] != "0" and stop <= start < _NOON + 60
    )
    may_open_after_noon = (
        closing_time.endswith("pm") and not opening_time.endswith("m") and stop - start > _NOON
    )
    if (
        may_close_after_noon
        or may_open_after_noon
        or _is_misread_in_0_2(opening_time, closing_time)
    ):
        raise AmbiguousHoursError(
            f"“{opening_time}-{closing_time}” could be by day or by night, so add am or pm to "
            "both times"
        )
    if start == stop:
        raise ValueError(f"“{opening_time}-{closing_time}” has the same opening and closing time")
    return range(start, stop if stop > start else stop + _MINUTES_PER_DAY)


def _format_12_hour_time(time: str) -> str:
    hour, minute = divmod(_parse_time(time) % _MINUTES_PER_DAY, 60)
    minute_text = f":{minute:02d}" if minute else ""
    return f"{hour % 12 or 12}{minute_text}{'am' if hour < 12 else 'pm'}"


def migrate_stored_hours(text: str) -> str:
    """Return `text` with each ambiguous interval that 0.2 accepted spelled as 0.2 read it.

    A released project or export with “Sat 1-5” thus still opens, and shows “sat 1am-5am”.
    """

    def migrate_interval(token: re.Match[str]) -> str:
        times = token["opens"], token["closes"]
        if token["opens"] and _is_misread_in_0_2(*times):
            return "-".join(map(_format_12_hour_time, times))
        return token[0]

    normalized_text = _normalize_text(text)
    migrated_text = _TOKEN_PATTERN.sub(migrate_interval, normalized_text)
    return text if migrated_text == normalized_text else migrated_text


def _normalize_text(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = re.sub(r" ?[-‐–—−~] ?| to ", "-", text.replace(" and ", ","))
    return re.sub("|".join(_DAY_ALIASES), lambda match: _DAY_ALIASES[match[0]], text)


def _parse_week(text: str) -> dict[int, list[range]]:
    """Return the open intervals in minutes by weekday. A later entry for a day overrides others."""
    intervals_by_day: dict[int, list[range]] = {}
    days: list[int] = []
    days_have_times = False
    position = 0
    while position < len(text):
        if (token := _TOKEN_PATTERN.match(text, position)) is None:
            raise ValueError(f"“{text[position:]}” is neither days nor times")
        position = token.end()
        if token["first"]:
            first_day = _parse_day(token["first"])
            last_day = _parse_day(token["last"] or token["first"])
            token_days = [
                (first_day + offset) % 7 for offset in range((last_day - first_day) % 7 + 1)
            ]
            days = token_days if days_have_times else days + token_days
            days_have_times = False
        elif token["opens"] or token["closed"]:
            if token["closed"] and (days_have_times or not days):
                raise ValueError("“closed” must follow its days")
            days = days or list(range(7))
            intervals = [_parse_interval(token["opens"], token["closes"])] if token["opens"] else []
            intervals_by_day |= {
                day: (intervals_by_day[day] if days_have_times else []) + intervals for day in days
            }
            days_have_times = True
    if not (days_have_times and any(intervals_by_day.values())):
        raise ValueError("some days have no times")
    return intervals_by_day


def parse_day_intervals(text: str) -> tuple[range, ...]:
    """Return one day's open intervals in minutes after midnight, or raise `ValueError`."""
    return tuple(_parse_week(_normalize_text(f"mon {text}"))[0])


@dataclass(frozen=True)
class OpeningHours:
    """Weekly opening hours. The default is always open."""

    _intervals_by_weekday: tuple[tuple[range, ...], ...] = ((range(_MINUTES_PER_DAY),),) * 7

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `text`, or raise `ErrantError`. Blank text means always open."""
        if not text.strip():
            return cls()
        try:
            intervals_by_day = _parse_week(_normalize_text(text))
        except ValueError as error:
            raise ErrantError(
                f"The opening hours cannot be read: {error}. Write them like {HOURS_EXAMPLE}."
            ) from None
        return cls(tuple(tuple(intervals_by_day.get(weekday, ())) for weekday in range(7)))

    def get_day_intervals(self, weekday: int) -> tuple[range, ...]:
        """Return the intervals that start on `weekday` (0 is Monday), in minutes after midnight."""
        return self._intervals_by_weekday[weekday]
