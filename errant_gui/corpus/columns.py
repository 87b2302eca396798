"""The columns of the shot table: their titles, sort keys and text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from errant_gui.core.errors import ErrantError
from errant_gui.core.text_format import normalize_choice
from errant_gui.corpus.settings import FigureDirection, ShotMeasure
from errant_gui.corpus.summary import ShotSummary
from errant_gui.project.velocities import SPEED_UNIT_NAME, SPEED_UNIT_SYMBOL

_DIRECTION_TEXTS = {
    FigureDirection.RIGHT: "→ right",
    FigureDirection.UP: "↑ up",
    FigureDirection.LEFT: "← left",
    FigureDirection.DOWN: "↓ down",
}


@dataclass(frozen=True)
class ShotColumn:
    name: str
    title: str
    description: str
    get_value: Callable[[ShotSummary], Any]
    """Returns the sort key, or None for an empty cell."""
    format_value: Callable[[Any], str] = str
    unit: str = ""
    is_numeric: bool = False

    @property
    def title_with_unit(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title

    def format_cell(self, summary: ShotSummary) -> str:
        value = self.get_value(summary)
        return "" if value is None else self.format_value(value)


def _create_measure_column(
    measure: ShotMeasure, title: str, unit: str, format_spec: str, description: str
) -> ShotColumn:
    return ShotColumn(
        measure, title, description, attrgetter(measure), format_spec.format, unit, True
    )


def _format_tags(summary: ShotSummary) -> str | None:
    reason = "" if summary.exclusion == "user" else f": {summary.exclusion}"
    exclusion_labels = [f"excluded{reason}"] if summary.exclusion else []
    return ", ".join([*exclusion_labels, *summary.tags]) or None


_COLUMN_LIST = (
    ShotColumn("film", "Film", "The film's title and year.", attrgetter("film.caption")),
    ShotColumn(
        "shot", "Shot", "The shot's number in its film.", attrgetter("shot.number"), is_numeric=True
    ),
    _create_measure_column(ShotMeasure.DURATION, "Duration", "s", "{:.2f}", "The shot's length."),
    ShotColumn("camera", "Camera", "What the camera does.", attrgetter("camera_movement")),
    _create_measure_column(
        ShotMeasure.CAMERA_SHARE,
        "Camera share",
        "",
        "{:.2f}",
        "The camera's share of all motion, from 0 to 1. The rest is the figures'.",
    ),
    _create_measure_column(
        ShotMeasure.SPEED,
        "Speed",
        SPEED_UNIT_SYMBOL,
        "{:.4f}",
        f"The mean speed over the whole picture, in {SPEED_UNIT_NAME}.",
    ),
    _create_measure_column(
        ShotMeasure.FIGURE_SPEED,
        "Figure speed",
        SPEED_UNIT_SYMBOL,
        "{:.4f}",
        "The mean speed over the whole picture once the camera's movement is taken out.",
    ),
    ShotColumn(
        "direction",
        "Figure direction",
        "Where the figures move once the camera's movement is taken out.",
        attrgetter("direction"),
        lambda direction: _DIRECTION_TEXTS.get(direction, str(direction)),
    ),
    _create_measure_column(
        ShotMeasure.TEMPO, "Tempo", "s", "{:.2f}", "The period of a movement that repeats."
    ),
    _create_measure_column(
        ShotMeasure.SUB_DICTIONARIES,
        "Sub-dictionaries",
        "",
        "{:.3g}",
        "The number of sub-dictionaries in the shot's own dictionary.",
    ),
    ShotColumn("tags", "Tags", "The tags of the notes on the shot.", _format_tags),
)
COLUMNS = {column.name: column for column in _COLUMN_LIST}


def sort_summaries(
    summaries: Iterable[ShotSummary], column_name: str, descending: bool = False
) -> list[ShotSummary]:
    """Sort by a column, stably and ignoring case. Empty cells come last in either order."""
    column = COLUMNS.get(normalize_choice(column_name, "_"))
    if column is None:
        raise ErrantError(f"Cannot sort by “{column_name}”. Choose from: {', '.join(COLUMNS)}.")
    get_value = column.get_value
    filled: list[ShotSummary] = []
    empty: list[ShotSummary] = []
    for summary in summaries:
        (empty if get_value(summary) is None else filled).append(summary)
    get_key = get_value if column.is_numeric else lambda summary: get_value(summary).casefold()
    return sorted(filled, key=get_key, reverse=descending) + empty
