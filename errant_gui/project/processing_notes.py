"""Descriptions of per-film processing that affects comparisons, for every view and export."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.text_format import format_count, format_list
from errant_gui.core.timecode import format_frame_rate
from errant_gui.project.export_checks import describe_flow_filter
from errant_gui.project.film import Film

_TIMING_OVERRIDE_NAMES = ("scan", "repeats")
_IMAGE_OVERRIDE_NAMES = (
    "rotation",
    "display_aspect",
    "active_area",
    "matrix",
    "levels",
    "transfer",
    "crop_flags",
    "stereo",
    "alpha",
)


def describe_decode_overrides(film: Film, timing_only: bool = False) -> str:
    """Return a phrase such as "rate set to 18 fps", or "" if no override affects the results."""
    overrides = film.decode_overrides
    fields = DecodeOverrides.model_fields
    titles = [
        str(fields[name].title).lower()
        for name in _TIMING_OVERRIDE_NAMES + (() if timing_only else _IMAGE_OVERRIDE_NAMES)
        if getattr(overrides, name) != fields[name].default
    ]
    phrases = [f"rate set to {format_frame_rate(film.index.rate)} fps"] if overrides.fps else []
    if titles:
        phrases.append(f"{format_list(titles)} set by hand")
    return ", ".join(phrases)


def describe_processing(film: Film, timing_only: bool = False) -> str:
    """Return the user's settings for `film` that change its results, or "" if there are none.

    With `timing_only`, only those that change durations are included.
    """
    phrases = [describe_decode_overrides(film, timing_only)]
    if not timing_only:
        if filter_clause := describe_flow_filter(film.edits.motion):
            phrases.insert(0, f"measured{filter_clause.removeprefix(',')}")
        if film.edits.shots:
            phrases.append(
                f"dictionary set by hand in {format_count(len(film.edits.shots), 'shot')}"
            )
    return ", ".join(filter(None, phrases))


def list_processing_notes(
    films: Iterable[Film],
    timing_only: bool = False,
    get_title: Callable[[Film], str] = attrgetter("caption"),
) -> list[str]:
    """Return one sentence for each distinct non-default processing among `films`."""
    titles_by_phrase: dict[str, list[str]] = {}
    for film in {film.id: film for film in films}.values():
        phrase = describe_processing(film, timing_only)
        titles_by_phrase.setdefault(phrase, []).append(get_title(film))
    return [
        f"Processed differently: {format_list(titles)}, {phrase}."
        if len(titles_by_phrase) > 1
        else f"Processing: {phrase}."
        for phrase, titles in titles_by_phrase.items()
        if phrase
    ]
