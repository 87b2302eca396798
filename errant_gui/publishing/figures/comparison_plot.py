"""The figure of a comparison: box plots, effect sizes and shot lengths. The window shows it too."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errant_gui.core.types import Float64Array
from errant_gui.corpus import report
from errant_gui.corpus.comparison import Comparison, SampleStatistics
from errant_gui.corpus.settings import ShotMeasure
from errant_gui.publishing.figures.axes import PlotAxes
from errant_gui.publishing.figures.page import SMALL_FONT_SIZE, FigurePage
from errant_gui.publishing.figures.settings import FigureSettings
from errant_gui.render import palette
from errant_gui.render.scene import Rect
from errant_gui.render.vector.drawing import PolygonsItem, PolylinesItem, TextItem, VectorDrawing
from errant_gui.render.vector.text_metrics import elide_text, measure_text_width

_ROW_HEIGHT = 34
_TABLE_ROW_HEIGHT = 18
_GAP = 18
_MAX_DOTS = 200
"""A larger sample shows evenly spaced order statistics, which keeps the file small."""
_MIN_WIDE_LAYOUT_WIDTH = 640
"""On a narrower page the effect sizes go below the box plots instead of beside them."""
_MIN_LOGARITHMIC_RATIO = 20
_CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12).view(float).reshape(-1, 2)


@dataclass(frozen=True)
class _ValueScale:
    """The value axis. On a logarithmic axis, 0 is drawn at `low`."""

    low: float
    high: float
    is_logarithmic: bool

    @classmethod
    def from_comparison(cls, comparison: Comparison) -> _ValueScale:
        arrays = [values for item in comparison.samples for values in item.values.values()]
        values = np.concatenate([np.zeros(0), *arrays])
        positive = values[values > 0]
        if not len(positive):
            return cls(0, 1, False)
        low, high = float(positive.min()), float(positive.max())
        is_linear = comparison.measure in (ShotMeasure.SUB_DICTIONARIES, ShotMeasure.CAMERA_SHARE)
        if is_linear or high < _MIN_LOGARITHMIC_RATIO * low:
            return cls(0, 1.05 * high, False)
        return cls(low / (1.2 if len(positive) == len(values) else 3), 1.2 * high, True)

    def to_fraction(self, values: Sequence[float] | Float64Array) -> Float64Array:
        if self.is_logarithmic:
            ratios = np.maximum(values, self.low) / self.low
            return np.asarray(np.log(ratios) / math.log(self.high / self.low))
        return np.asarray(np.divide(values, self.high))

    def list_ticks(self, max_count: int) -> list[float]:
        """Return round values, at most `max_count` of them if possible."""
        if self.is_logarithmic:
            candidates = [
                [factor * 10.0**exponent for exponent in range(-7, 6) for factor in factors]
                for factors in ((1, 2, 5), (1, 3), (1,))
            ]
        else:
            magnitude = 10.0 ** math.floor(math.log10(self.high))
            steps = (0.2, 0.5, 1, 2, 5)
            candidates = [[count * step * magnitude for count in range(51)] for step in steps]
        tick_lists = [
            [tick for tick in ticks if self.low <= tick <= self.high] for ticks in candidates
        ]
        return next((ticks for ticks in tick_lists if len(ticks) <= max_count), tick_lists[-1])


class _ComparisonPainter:
    def __init__(self, page: FigurePage, comparison: Comparison) -> None:
        self._page = page
        self._comparison = comparison
        self._samples = comparison.samples
        texts = [item.sample.name for item in self._samples] + ["Shot lengths (s)"]
        texts += map(report.format_size, self._samples)
        text_width = max(measure_text_width(text, 12, True) for text in texts)
        self._name_width = min(text_width, 0.24 * page.width) + 1

    def _add_text(
        self, x: float, y: float, text: str, is_faint: bool = False, align: float = 0
    ) -> None:
        colors = self._page.colors
        color, size = (colors.faint_color, SMALL_FONT_SIZE) if is_faint else (colors.text_color, 12)
        self._page.items.append(TextItem(x, y, text, color, size, align))

    def _get_color(self, row: int) -> str:
        return self._page.colors.map_color(palette.get_palette_color(row))

    def _add_line(self, points: Sequence[tuple[float, float]], color: str, width: float) -> None:
        self._page.items.append(PolylinesItem([np.array(points)], color, width))

    def _add_name(self, row: int, y: float) -> None:
        title, year, _ = re.split(r"( \(\d{4}\))?$", self._samples[row].sample.name)[:3]
        year = year or ""
        name = elide_text(title, 12, self._name_width - measure_text_width(year, 12)) + year
        self._page.items.append(TextItem(self._page.left, y, name, self._get_color(row)))

    def _draw_panel(
        self, left: float, right: float, titles: tuple[str, str], cells: Sequence[str]
    ) -> PlotAxes:
        """Draw a plot's title and the column of `cells` at its right, and return its axes."""
        page = self._page
        top = page.bottom + 22
        cell_width = max(measure_text_width(cell, 12) for cell in cells)
        box = Rect(left, top, max(right - left - cell_width - 10, 20), _ROW_HEIGHT * len(cells))
        title_width = right - left - measure_text_width(titles[1], SMALL_FONT_SIZE) - 8
        self._add_text(left, top - 12, elide_text(titles[0], SMALL_FONT_SIZE, title_width), True)
        self._add_text(right, top - 12, titles[1], True, 1)
        for row, cell in enumerate(cells):
            self._add_text(right, top + (row + 0.5) * _ROW_HEIGHT, cell, align=1)
        axes = PlotAxes(page, box, (0, 1), (len(cells), 0))
        axes.draw_grid_line(len(cells))
        return axes

    def _draw_tick(self, axes: PlotAxes, fraction: float, label: str) -> None:
        line = axes.to_page_coordinates(fraction, axes.y_limits)
        self._page.items.append(PolylinesItem([line], self._page.colors.rule_color, 0.4))
        axes.draw_x_tick(fraction, label)

    def _draw_box(
        self, axes: PlotAxes, scale: _ValueScale, row: int, item: SampleStatistics
    ) -> None:
        distribution = item.distribution
        if distribution is None:
            return
        color = self._get_color(row)
        low, median, high = scale.to_fraction(
            [distribution.lower_quartile, distribution.median, distribution.upper_quartile]
        )
        corners = axes.to_page_coordinates(
            [low, high, high, low], row + np.array([0.2, 0.2, 0.8, 0.8])
        )
        values = np.sort(np.concatenate(list(item.values.values())))
        values = values[np.linspace(0, len(values) - 1, min(len(values), _MAX_DOTS)).astype(int)]
        offsets = (0.618034 * np.arange(len(values)) + 0.5) % 1 - 0.5  # Low-discrepancy jitter.
        centers = axes.to_page_coordinates(scale.to_fraction(values), row + 0.5 + 0.45 * offsets)
        median_line = axes.to_page_coordinates(median, [row + 0.14, row + 0.86])
        self._page.items += [
            PolygonsItem([corners], color, 0.22),
            PolygonsItem([center + 1.6 * _CIRCLE for center in centers], color, 0.75),
            PolylinesItem([median_line], self._page.colors.text_color, 1.8),
        ]

    def _draw_distributions(self, left: float, right: float) -> _ValueScale:
        comparison = self._comparison
        scale = _ValueScale.from_comparison(comparison)
        cells = [report.format_median(comparison, item) for item in self._samples]
        titles = comparison.column.title_with_unit, report.MEDIAN_TITLE
        axes = self._draw_panel(left, right, titles, cells)
        for tick in scale.list_ticks(int(axes.box.width / 38)):
            self._draw_tick(axes, float(scale.to_fraction([tick])[0]), f"{tick:g}")
        for row, item in enumerate(self._samples):
            self._draw_box(axes, scale, row, item)
        return scale

    def _draw_effects(self, left: float, right: float) -> None:
        cells = [report.format_effect(self._comparison, item) for item in self._samples]
        axes = self._draw_panel(left, right, ("", report.EFFECT_TITLE), cells)
        for fraction, label in ((0, "−1"), (0.5, "0"), (1, "+1")):
            self._draw_tick(axes, fraction, label)
        for row, item in enumerate(self._samples):
            if effect := item.effect:
                deltas = np.array([effect.delta, *(effect.interval or ())])
                points = axes.to_page_coordinates((deltas + 1) / 2, row + 0.5)
                marker, color = points[0] + 3.4 * _CIRCLE, self._get_color(row)
                self._page.items += (
                    [PolylinesItem([points[1:]], color, 1.6), PolygonsItem([marker], color)]
                    if effect.interval
                    else [PolylinesItem([np.vstack([marker, marker[:2]])], color, 1)]
                )

    def _finish_rows(self) -> None:
        """Label the rows of the panels that were just drawn, and advance the page past them."""
        page = self._page
        for row, item in enumerate(self._samples):
            y = page.bottom + 22 + (row + 0.5) * _ROW_HEIGHT
            self._add_name(row, y - 7)
            size_text = elide_text(report.format_size(item), SMALL_FONT_SIZE, self._name_width)
            self._add_text(page.left, y + 7, size_text, True)
        page.bottom += 22 + _ROW_HEIGHT * len(self._samples) + 28

    def _draw_shot_lengths(self) -> None:
        page = self._page
        rows = [report.SHOT_LENGTH_HEADER, *map(report.format_shot_lengths, self._samples)]
        widths = np.array(
            [
                max(measure_text_width(cell, 12) for cell in column)
                for column in zip(*rows, strict=True)
            ]
        )
        padding = (page.width - self._name_width - widths.sum()) / len(widths)
        right_edges = page.left + self._name_width + (widths + padding).cumsum()
        for row, cells in enumerate(rows, -1):
            y = page.bottom + _TABLE_ROW_HEIGHT / 2
            page.bottom += _TABLE_ROW_HEIGHT
            if row < 0:
                self._add_text(page.left, y, "Shot lengths (s)", True)
                rule = (page.left, page.bottom), (page.right, page.bottom)
                self._add_line(rule, page.colors.rule_color, 0.5)
                page.bottom += 3
            else:
                self._add_name(row, y)
            for x, cell in zip(right_edges.tolist(), cells, strict=True):
                self._add_text(x, y, cell, row < 0, 1)

    def draw_all(self) -> str:
        """Draw the panels and the table, and return the sentences that explain the marks."""
        page = self._page
        left = page.left + self._name_width + _GAP
        has_effects = len(self._samples) > 1
        is_side_by_side = has_effects and page.width >= _MIN_WIDE_LAYOUT_WIDTH
        split = page.right - 0.3 * page.width if is_side_by_side else page.right
        scale = self._draw_distributions(left, split)
        if is_side_by_side:
            self._draw_effects(split + 1.5 * _GAP, page.right)
        elif has_effects:
            self._finish_rows()
            self._draw_effects(left, page.right)
        self._finish_rows()
        self._draw_shot_lengths()
        distributions = [item.distribution for item in self._samples if item.distribution]
        text = "Dots are shots"
        if any(item.shot_count > _MAX_DOTS for item in distributions):
            text += f" (at most {_MAX_DOTS} a row, evenly spaced by rank)"
        text += "; a box spans the quartiles, with a line at the median."
        if scale.is_logarithmic:
            has_zero = any(item.minimum == 0 for item in distributions)
            text += f" The scale is logarithmic{', with 0 at its left edge' if has_zero else ''}."
        return text


def draw_comparison(comparison: Comparison, settings: FigureSettings) -> VectorDrawing:
    page = FigurePage(settings)
    marks_text = _ComparisonPainter(page, comparison).draw_all()
    sentences = *report.list_warnings(comparison), marks_text, report.describe_method(comparison)
    return page.to_drawing(report.format_title(comparison), " ".join(sentences))
