"""The row model of the Films page and the painting of each row."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import cached_property

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from errant_gui.core import text_format
from errant_gui.core.timecode import format_timecode
from errant_gui.core.types import Float64Array
from errant_gui.corpus.film_averages import format_film_average, has_poor_fit
from errant_gui.corpus.film_bands import DIRECTION_BANDS, FilmBands, FilmMetric
from errant_gui.project.film import Film
from errant_gui.project.notes import ResolvedNote, list_notes
from errant_gui.project.processing_notes import describe_processing
from errant_gui.render.qt import style
from errant_gui.render.qt.style import ALIGN_RIGHT, draw_text
from errant_gui.render.tile_layout import get_sub_dictionary_color
from errant_gui.ui.comparison.plots import render_bands, render_shot_lengths
from errant_gui.ui.timeline import note_markers
from errant_gui.ui.timeline.base import VisibleRange, compute_tick_frames, draw_tick

GUTTER_WIDTH = 136
MARGIN = 12
ROW_GAP = 3
_SWATCH_SIZE = 13
AXIS_UNITS_PER_SECOND = 24
"""Units of the page's time axis per second of the longest film."""

METRIC_DESCRIPTIONS = {
    FilmMetric.ACTIVATIONS: "How strongly each factor of the shared dictionary moves. The band "
    "widens with the motion, and each colour takes its factor's share of it.",
    FilmMetric.SHOTS: "A bar for each shot, taller for a longer one. The number is the median "
    "length of the visible shots.",
    FilmMetric.SPEED: "How fast the picture moves, on one scale for all films. The number is the "
    "median of the visible shots, in picture widths per second (w/s).",
    FilmMetric.DIRECTION: "How the motion divides among four directions. From top to bottom: "
    "right, left, up and down. The plot is empty where nothing moves.",
    FilmMetric.ERROR: "The reconstruction error: how much of the motion the shared dictionary "
    "misses. It is high where a movement is small or unusual.",
}
_PLOT_HEIGHTS = dict(zip(FilmMetric, (54, 14, 19, 34, 14), strict=True))


class AuxiliaryRowKind(Enum):
    """The kinds of row that are not plots. Each value is the row's height in pixels."""

    HEADING = 30
    RULER = 17
    NOTES = note_markers.NOTE_TRACK_HEIGHT
    SPACER = 14


@dataclass(frozen=True, eq=False)
class FilmTrack:
    """A film and its plots, mapped onto the page's time axis."""

    film: Film
    plots: FilmBands | None
    frames_per_unit: float
    """Frames of this film per unit of the time axis."""

    @cached_property
    def notes(self) -> list[ResolvedNote]:
        return list_notes(self.film)

    @cached_property
    def shot_boundaries(self) -> list[int]:
        return [*self.film.shot_starts, self.film.index.frames]

    @cached_property
    def shot_lengths(self) -> Float64Array:
        """Shot durations in seconds; NaN where cut detection has not finished."""
        return np.where([shot.is_final for shot in self.film.shots], self.film.shot_lengths, np.nan)

    @cached_property
    def summary_text(self) -> str:
        film = self.film
        descriptions = [
            text_format.format_duration(film.index.duration),
            text_format.format_count(len(film.shots), "shot"),
        ]
        if self.plots:
            descriptions += self.plots.series.flow_quality.list_findings()
        if self.plots and self.plots.series.analyzed_fraction < 1:
            descriptions.append(
                f"{math.floor(self.plots.series.analyzed_fraction * 100)}% analysed"
            )
        return " · ".join(filter(None, descriptions))

    @cached_property
    def warning_text(self) -> str:
        """The reasons for caution when this film is compared with others."""
        is_poor_fit = self.plots and has_poor_fit(self.plots.series)
        fit_text = "poor fit: the factors miss most of its motion" if is_poor_fit else ""
        return " · ".join(filter(None, [describe_processing(self.film), fit_text]))

    def get_visible_frames(self, visible_range: VisibleRange) -> range:
        stop = math.ceil((visible_range.start + visible_range.length) * self.frames_per_unit - 1e-6)
        return range(
            int(visible_range.start * self.frames_per_unit), min(stop, self.film.index.frames)
        )

    def format_average(self, metric: FilmMetric, frame_range: range) -> str:
        """Return the median over shots of `metric` (for the error, the mean), or "" if none."""
        if not frame_range:
            return ""
        shots = self.film.get_shots_in(frame_range)
        if metric is FilmMetric.SHOTS and len(shots) == 1 and shots[0].is_final:
            return text_format.format_duration(self.film.shot_lengths[shots[0].number - 1])
        return format_film_average(self.plots.series, metric, frame_range) if self.plots else ""


@dataclass(frozen=True, eq=False)
class FilmListRow:
    kind: FilmMetric | AuxiliaryRowKind
    track: FilmTrack | None
    """None for the heading, ruler and spacer rows when rows are grouped by metric."""
    title: str = ""

    def compute_height(self, height_scale: float) -> int:
        if isinstance(self.kind, AuxiliaryRowKind):
            return int(self.kind.value)
        return max(round(_PLOT_HEIGHTS[self.kind] * height_scale), 13) + ROW_GAP


def build_rows(tracks: Sequence[FilmTrack], group_by_film: bool) -> list[FilmListRow]:
    """Return the rows for `tracks`, grouped either by film or by metric."""
    rows = []
    if group_by_film:
        for track in tracks:
            rows += [
                FilmListRow(AuxiliaryRowKind.HEADING, track, track.film.caption),
                FilmListRow(AuxiliaryRowKind.RULER, track),
            ]
            if track.notes:
                rows.append(FilmListRow(AuxiliaryRowKind.NOTES, track, "Notes"))
            rows += [FilmListRow(metric, track, metric.value) for metric in FilmMetric]
        return rows
    for metric in FilmMetric:
        rows += [
            FilmListRow(AuxiliaryRowKind.HEADING, None, metric.value),
            FilmListRow(AuxiliaryRowKind.RULER, None),
        ]
        for track in tracks:
            rows.append(FilmListRow(metric, track, track.film.caption))
            if metric is FilmMetric.ACTIVATIONS and track.notes:
                # The spacer separates the notes from the next film's plot.
                rows += [
                    FilmListRow(AuxiliaryRowKind.NOTES, track, "Notes"),
                    FilmListRow(AuxiliaryRowKind.SPACER, None),
                ]
    return rows


def _paint_direction_legend(
    painter: QPainter, left: float, center_y: float, show_names: bool
) -> None:
    swatch_rect = QRectF(left, round(center_y - _SWATCH_SIZE / 2), _SWATCH_SIZE, _SWATCH_SIZE)
    for band in DIRECTION_BANDS:
        painter.fillRect(swatch_rect, style.get_color(band.color))
        draw_text(painter, swatch_rect, band.arrow, "edge", 11, Qt.AlignmentFlag.AlignCenter, True)
        swatch_rect.translate(_SWATCH_SIZE + 1, 0)
        if show_names:
            draw_text(painter, swatch_rect.adjusted(4, 0, 40, 0), band.name, "faint", 11)
            swatch_rect.translate(painter.fontMetrics().horizontalAdvance(band.name) + 16, 0)


@dataclass(frozen=True)
class RowPainter:
    """Paints rows. Its fields are the display options that all rows share."""

    visible_range: VisibleRange
    width: int
    device_pixel_ratio: float
    group_by_film: bool
    same_time_scale: bool
    max_speed: float
    solo: int | None
    matching_note_ids: Collection[str] | None

    @property
    def gutter_width(self) -> int:
        return GUTTER_WIDTH if self.group_by_film else GUTTER_WIDTH + 64

    @property
    def plot_width(self) -> int:
        return max(self.width - self.gutter_width - MARGIN, 2)

    def get_frame_to_x(self, track: FilmTrack) -> note_markers.FrameToX:
        return lambda frame: (
            self.gutter_width
            + self.visible_range.to_x(frame / track.frames_per_unit, self.plot_width)
        )

    def to_axis_position(self, x: float) -> float:
        return self.visible_range.to_frame(
            min(max(x - self.gutter_width, 0), self.plot_width - 0.01), self.plot_width
        )

    def paint_row(self, painter: QPainter, row: FilmListRow, height: int) -> None:
        rect = QRectF(self.gutter_width, 0, self.plot_width, height)
        track = row.track
        if row.kind is AuxiliaryRowKind.HEADING:
            self._paint_heading(
                painter, row, QRectF(MARGIN, 10, self.width - 2 * MARGIN, height - 11)
            )
        elif row.kind is AuxiliaryRowKind.RULER:
            self._paint_ruler(painter, track, rect)
        elif track and isinstance(row.kind, FilmMetric):
            self._paint_plot(painter, track, row.kind, row.title, rect.adjusted(0, 0, 0, -ROW_GAP))
        elif track:
            self._paint_notes(painter, track, row.title, rect)

    def _get_label_rect(self, height: float) -> QRectF:
        return QRectF(MARGIN, 0, self.gutter_width - MARGIN - 8, height)

    def _paint_notes(self, painter: QPainter, track: FilmTrack, title: str, rect: QRectF) -> None:
        label_rect = self._get_label_rect(rect.height())
        frame_to_x = self.get_frame_to_x(track)
        if not self.group_by_film:
            # Indent the title and continue the background of the film's plot above.
            label_rect.setLeft(2 * MARGIN)
            background_rect = QRectF(rect)
            background_rect.setRight(max(frame_to_x(track.film.index.frames), rect.left()))
            painter.fillRect(background_rect & rect, style.get_color("well"))
        draw_text(painter, label_rect, title, "faint", 11)
        note_markers.draw_notes(painter, rect, track.notes, frame_to_x, self.matching_note_ids)

    def _paint_heading(self, painter: QPainter, row: FilmListRow, rect: QRectF) -> None:
        bar_rect = QRectF(rect.right() - 150, rect.center().y() - 3, 150, 6)
        text_rect = rect.adjusted(0, 0, -bar_rect.width() - MARGIN, 0)
        draw_text(painter, text_rect, row.title, "bright", 13, bold=True)
        title_width = painter.fontMetrics().horizontalAdvance(row.title)
        text_rect.setLeft(min(text_rect.left() + title_width + 12, text_rect.right()))
        if row.track is None and row.title == FilmMetric.DIRECTION.value:
            _paint_direction_legend(painter, self.gutter_width, rect.center().y(), show_names=True)
        if row.track:
            draw_text(painter, text_rect, row.track.summary_text, "faint", 11)
            summary_width = painter.fontMetrics().horizontalAdvance(row.track.summary_text)
            text_rect.setLeft(min(text_rect.left() + summary_width + 12, text_rect.right()))
            draw_text(painter, text_rect, row.track.warning_text, "warning", 11)
        for sub_dictionary in row.track.plots.series.parts if row.track and row.track.plots else ():
            segment_rect = QRectF(
                bar_rect.left(),
                bar_rect.top(),
                max(150 * sub_dictionary.share - 1, 0),
                bar_rect.height(),
            )
            painter.fillRect(
                segment_rect, style.get_color(get_sub_dictionary_color(sub_dictionary))
            )
            bar_rect.setLeft(bar_rect.left() + 150 * sub_dictionary.share)

    def _paint_ruler(self, painter: QPainter, track: FilmTrack | None, rect: QRectF) -> None:
        visible_range = self.visible_range
        units_per_pixel = self.visible_range.length / self.plot_width
        if track:
            frame_to_x = self.get_frame_to_x(track)
            film = track.film
            for frame in compute_tick_frames(
                track.get_visible_frames(visible_range),
                float(film.index.rate),
                units_per_pixel * track.frames_per_unit,
            ):
                draw_tick(painter, rect, frame_to_x(frame), film.get_timecode(frame))
            return
        if self.same_time_scale:
            ticks = compute_tick_frames(
                visible_range.frame_range, AXIS_UNITS_PER_SECOND, units_per_pixel
            )
            labels = {
                unit: format_timecode(unit, Fraction(AXIS_UNITS_PER_SECOND), False)
                for unit in ticks
            }
        else:
            units_per_percent = visible_range.total_length / 100
            step = units_per_percent * 10.0 ** math.ceil(
                math.log10(units_per_pixel * 48 / units_per_percent)
            )
            units = (
                np.arange(
                    visible_range.start // step, (visible_range.start + visible_range.length) / step
                )
                * step
            )
            labels = {unit: f"{unit / units_per_percent:g}%" for unit in units}
        for unit, text in labels.items():
            draw_tick(
                painter, rect, self.gutter_width + visible_range.to_x(unit, self.plot_width), text
            )

    def _paint_plot(
        self, painter: QPainter, track: FilmTrack, metric: FilmMetric, title: str, rect: QRectF
    ) -> None:
        label_rect = self._get_label_rect(rect.height())
        average_text = track.format_average(metric, track.get_visible_frames(self.visible_range))
        is_marked = not self.group_by_film and describe_processing(track.film)
        title_color = "warning" if is_marked else "faint"
        draw_text(painter, label_rect, average_text, "text", 11, ALIGN_RIGHT)
        average_width = painter.fontMetrics().horizontalAdvance(average_text)
        draw_text(painter, label_rect.adjusted(0, 0, -average_width - 6, 0), title, title_color, 11)
        if metric is FilmMetric.DIRECTION and self.group_by_film:
            left = label_rect.right() + 1 - len(DIRECTION_BANDS) * (_SWATCH_SIZE + 1)
            _paint_direction_legend(painter, left, label_rect.center().y(), show_names=False)
        width = round(rect.width() * self.device_pixel_ratio)
        height = round(rect.height() * self.device_pixel_ratio)
        frames_per_column = self.visible_range.length * track.frames_per_unit / width
        first_column = self.visible_range.start * track.frames_per_unit / frames_per_column
        # Align the columns to fixed frames, or the plot would shimmer while panning.
        bin_edges = (math.floor(first_column) + np.arange(width + 1.0)) * frames_per_column
        if metric is FilmMetric.SHOTS:
            image = render_shot_lengths(
                track.shot_boundaries, track.shot_lengths, bin_edges, height
            )
        elif track.plots:
            bands = track.plots.compute_bands(metric, bin_edges, self.max_speed, self.solo)
            image = render_bands(*bands, height)
        else:
            painter.fillRect(rect, style.get_color("well"))
            return
        painter.drawImage(
            rect, QImage(image.data, width, height, 3 * width, QImage.Format.Format_RGB888)
        )
        rect.setLeft(
            min(max(self.get_frame_to_x(track)(track.film.index.frames), rect.left()), rect.right())
        )
        # Blank the area after a shorter film's end.
        painter.fillRect(rect, style.get_color("panel"))
        if (
            metric is FilmMetric.ACTIVATIONS
            and track.plots
            and not track.plots.series.analyzed_fraction
        ):
            rect.setLeft(self.gutter_width + MARGIN)
            draw_text(painter, rect, "The plots fill in as shots are analysed.", "faint", 11)
