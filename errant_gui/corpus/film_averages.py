"""A film's averages as text, which the Films page, its figure and the command all show."""

from collections.abc import Callable, Iterable
from operator import attrgetter

import numpy as np

from errant_gui.core.text_format import format_duration, format_list
from errant_gui.corpus.film_bands import FilmMetric
from errant_gui.corpus.series_medians import compute_median_shot_length, compute_median_shot_speed
from errant_gui.project.film import Film
from errant_gui.project.shared_dictionary.series import Series
from errant_gui.project.velocities import format_speed

_POOR_FIT_ERROR = 0.5**0.5
"""The relative error above which the residual has more than half of the motion's energy."""
_MAX_NAMED_FILMS = 5


def compute_mean_error(series: Series, frames: range | None = None) -> float | None:
    """Return the mean reconstruction error of the frame pairs in `frames` that have one."""
    errors = series.error if frames is None else series.error[frames.start : frames.stop]
    errors = errors[np.isfinite(errors)]
    return float(errors.mean(dtype=float)) if len(errors) else None


def format_film_average(series: Series, metric: FilmMetric, frames: range | None = None) -> str:
    """Return the median over shots of `metric` (for the error, the mean), or "" if none."""
    if metric is FilmMetric.SHOTS and (length := compute_median_shot_length(series, frames)):
        return format_duration(length)
    if metric is FilmMetric.SPEED:
        speed = compute_median_shot_speed(series, frames)
        return "" if speed is None else format_speed(speed, "w/s")
    if metric is FilmMetric.ERROR and (error := compute_mean_error(series, frames)) is not None:
        return f"{error:.0%}"
    return ""


def has_poor_fit(series: Series) -> bool:
    """Return whether the shared factors miss most of the film's motion."""
    return (compute_mean_error(series) or 0) > _POOR_FIT_ERROR


def describe_poor_fits(
    all_series: Iterable[Series], get_title: Callable[[Film], str] = attrgetter("caption")
) -> str:
    """Return a sentence on the films whose motion the factors mostly miss, or "" if none."""
    all_series = list(all_series)
    names = [
        f"{get_title(series.film)} (error {format_film_average(series, FilmMetric.ERROR)})"
        for series in all_series
        if has_poor_fit(series)
    ]
    if not names:
        return ""
    films_text = (
        format_list(names)
        if len(names) <= _MAX_NAMED_FILMS
        else f"{len(names)} of these {len(all_series)} films (error above {_POOR_FIT_ERROR:.0%})"
    )
    return (
        f"The factors miss most of the motion of {films_text}, so their shares describe only "
        "part of it."
    )
