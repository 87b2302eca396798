"""Formatting of counts, lists and durations for display."""

from collections.abc import Iterable


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    """Return "1 shot" or "1,200 shots". `plural` defaults to `noun` followed by "s"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_list(items: Iterable[str], conjunction: str = "and") -> str:
    """Return "a", "a and b" or "a, b and c". `items` must not be empty."""
    *leading_items, last_item = items
    return f"{', '.join(leading_items)} {conjunction} {last_item}" if leading_items else last_item


def format_eta(seconds: float) -> str:
    """Format an estimated remaining time, with a precision of at best one second."""
    return f"{max(round(seconds), 1)} s" if seconds < 10 else format_duration(seconds)


def format_duration(seconds: float) -> str:
    """Format a duration with a precision that suits its magnitude, such as "2.5 s" or "3 min"."""
    if seconds < 0.25:
        return f"{seconds:.2f} s"
    if seconds < 9.95:
        return f"{seconds:.1f} s"
    if seconds < 99.5:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def format_clock_time(seconds: float) -> str:
    """Format a playback position as "0:07", "30:43" or "1:02:05"."""
    minutes, remaining_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return (
        f"{hours}:{minutes:02}:{remaining_seconds:02}"
        if hours
        else f"{minutes}:{remaining_seconds:02}"
    )


def normalize_choice(text: str, separator: str = " ") -> str:
    """Return the words of `text` in lowercase, joined by `separator`. "-" and "_" divide words."""
    return separator.join(text.lower().replace("-", " ").replace("_", " ").split())
