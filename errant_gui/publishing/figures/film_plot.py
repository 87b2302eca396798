"""The figure of the Films page: the same plots, on scales that all films share."""

import numpy as np

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import DictionaryScope
from errant_gui.corpus import film_bands
from errant_gui.corpus.film_averages import describe_poor_fits, format_film_average, has_poor_fit
from errant_gui.corpus.film_bands import DIRECTION_BANDS, FilmBands, FilmMetric
from errant_gui.project.export_checks import translate_cache_errors
from errant_gui.project.processing_notes import describe_processing, list_processing_notes
from errant_gui.project.shared_dictionary.series import Series, compute_film_series
from errant_gui.project.velocities import SPEED_UNIT_NAME, format_speed
from errant_gui.publishing.figures import captions
from errant_gui.publishing.figures.axes import PlotAxes
from errant_gui.publishing.figures.page import SMALL_FONT_SIZE, FigurePage
from errant_gui.publishing.figures.source import FigureDataSource
from errant_gui.render import palette
from errant_gui.render.scene import Rect
from errant_gui.render.tile_layout import get_sub_dictionary_color, get_visible_layers
from errant_gui.render.vector.drawing import PolygonsItem, TextItem
from errant_gui.render.vector.text_metrics import elide_text, measure_text_width

_LABEL_WIDTH = 112
"""Width reserved for a row's label and average at the left, in logical pixels."""
_MAX_DETAILED_FILMS = 4
"""With more films than this, the direction and error rows are omitted, to fit on a page."""
_DETAILED_ROW_HEIGHTS = dict(zip(FilmMetric, (52, 16, 22, 32, 14), strict=True))
_COMPACT_ROW_HEIGHTS = {FilmMetric.ACTIVATIONS: 22, FilmMetric.SHOTS: 10, FilmMetric.SPEED: 13}
_WARNING_COLOR = palette.get_palette_color(1)


class _FilmPlot:
    """The plot rows of one film. Frames are averaged in bins about one pixel wide."""

    def __init__(self, page: FigurePage, series: Series, frames: range, solo: int | None) -> None:
        self._page = page
        self.series = series
        self.bands = FilmBands(series)
        self._frames = frames
        self._solo = solo
        self._width = page.width - _LABEL_WIDTH
        self._bin_edges = np.linspace(frames.start, frames.stop, self._width + 1)
        boundaries = np.unique(self._bin_edges.round().astype(int)).tolist()
        times = list(map(series.film.index.get_frame_time, boundaries))
        self._x_limits = times[0], times[-1]
        bin_centers = (self._bin_edges[1:] + self._bin_edges[:-1]) / 2
        self._bin_times = np.interp(bin_centers, boundaries, times)

    def _add_label(self, x: float, y: float, text: str, color: str, align: float = 0) -> None:
        self._page.items.append(TextItem(x, y, text, color, SMALL_FONT_SIZE, align))

    def draw_row(self, metric: FilmMetric, height: float, max_speed: float) -> PlotAxes:
        page = self._page
        box = Rect(page.left + _LABEL_WIDTH, page.bottom + 3, self._width, height)
        axes = PlotAxes(page, box, self._x_limits)
        page.bottom = box.y + height
        axes.draw_grid_line(0)
        y = box.y + height / 2
        self._add_label(page.left, y, metric.value, page.colors.faint_color)
        if average_text := format_film_average(self.series, metric, self._frames):
            self._add_label(box.x - 6, y, average_text, page.colors.text_color, 1)
        if metric is FilmMetric.SHOTS:
            self._draw_shot_lengths(axes)
            return axes
        boundaries, colors = self.bands.compute_bands(
            metric, self._bin_edges, max_speed, self._solo
        )
        fills = [self._map_fill(metric, color) for color in colors]
        edges = [axes.to_page_coordinates(self._bin_times, values) for values in boundaries]
        for index, fill in enumerate(fills):
            # Each band extends under those above it, so that no seam shows between them.
            page.items.append(PolygonsItem([np.vstack([edges[-1], edges[index][::-1]])], fill))
        if metric is FilmMetric.DIRECTION:
            self._draw_direction_legend(box.x - 5, y)
        return axes

    def _draw_direction_legend(self, right: float, y: float) -> None:
        swatch = 5.5 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        for index, band in enumerate(reversed(DIRECTION_BANDS)):
            x = right - 6 - 12 * index
            self._page.items.append(PolygonsItem([swatch + np.array([x, y])], band.color))
            self._add_label(x, y, band.arrow, "#000000", 0.5)

    def _map_fill(self, metric: FilmMetric, color: str) -> str:
        """Return the figure's color for a band. In print, a bright screen gray becomes dark."""
        colors = self._page.colors
        if metric is FilmMetric.DIRECTION:
            return color
        if metric is FilmMetric.ACTIVATIONS or not colors.is_print:
            return colors.map_color(color)
        return colors.blend_with_background(palette.TEXT_COLOR, palette.to_rgb(color)[1])

    def _draw_shot_lengths(self, axes: PlotAxes) -> None:
        film = self.series.film
        shots = film.get_shots_in(self._frames)
        lengths = self.series.shot_lengths[shots[0].number - 1 : shots[-1].number]
        starts = np.array([film.index.get_frame_time(shot.frames.start) for shot in shots])
        gaps = np.minimum(0.15 * lengths, 0.6 * np.ptp(self._x_limits) / self._width)
        left_edges = np.clip(starts + gaps, *self._x_limits)
        right_edges = np.clip(starts + lengths - gaps, *self._x_limits)
        heights = film_bands.scale_shot_lengths(lengths) * [shot.is_final for shot in shots]
        axes.draw_bars(left_edges, right_edges, 0, heights, self._page.colors.rule_color)


def _draw_heading(page: FigurePage, series: Series, title: str) -> None:
    y = page.bottom + 8
    summary = text_format.format_count(sum(shot.is_final for shot in series.film.shots), "shot")
    if series.analyzed_fraction < 1:
        summary += f"; {int(100 * series.analyzed_fraction)}% analysed"
    warnings = [describe_processing(series.film)]
    if has_poor_fit(series):
        warnings.append(f"factors miss {format_film_average(series, FilmMetric.ERROR)}")
    warning = elide_text("; ".join(filter(None, warnings)), SMALL_FONT_SIZE, 0.5 * page.width)
    warning_right = page.right - measure_text_width(summary, SMALL_FONT_SIZE) - 10
    title_width = warning_right - page.left - measure_text_width(warning, SMALL_FONT_SIZE) - 12
    title = elide_text(title, 12, title_width, True)
    colors = page.colors
    page.items += [
        TextItem(page.left, y, title, colors.text_color, bold=True),
        TextItem(page.right, y, summary, colors.faint_color, SMALL_FONT_SIZE, 1.0),
    ]
    if warning:
        color = colors.map_color(_WARNING_COLOR)
        page.items.append(TextItem(warning_right, y, warning, color, SMALL_FONT_SIZE, 1.0))
    page.bottom += 15


def _describe_rows(max_speed: float, is_detailed: bool) -> str:
    detail_text = (
        " Direction shows, from top to bottom, the shares of rightward, leftward, upward and "
        "downward motion. Error, from 0 to 100%, is the motion that the factors miss."
    )
    return (
        "All films share their vertical scales. The band widens with the motion, and is divided "
        f"among the factors. Speed is the mean over the picture, in {SPEED_UNIT_NAME} (w/s), on a "
        f"scale that is logarithmic above {film_bands.LINEAR_SPEED_LIMIT:g} and ends at "
        f"{format_speed(max_speed, 'w/s')}. Shot length is logarithmic, from "
        f"{film_bands.MIN_SHOT_SECONDS:g} to {film_bands.MAX_SHOT_SECONDS:g} s."
        f"{detail_text if is_detailed else ''} Numbers are medians over shots; errors are means."
    )


def draw_film_plots(page: FigurePage, data_source: FigureDataSource) -> tuple[str, str]:
    """Draw the films on `page`, and return the heading and the body of the caption."""
    project = data_source.project
    settings = project.settings
    film_ranges = data_source.snapshot.film_ranges
    solo = data_source.snapshot.view.solo_layer
    if not film_ranges:
        raise ErrantError("Tick at least one film.")
    if not any(
        project.shared_dictionaries.get_shot_groups(project.films[film_id], settings)
        for film_id, _ in film_ranges
    ):
        raise ErrantError("Nothing here is analysed yet. Let the analysis go on, and try again.")
    plots = []
    for film_id, frames in film_ranges:
        film = project.films[film_id]
        with translate_cache_errors(project, film):
            plots.append(_FilmPlot(page, compute_film_series(project, film), frames, solo))
    max_speed = max(film_bands.MIN_FULL_SCALE_SPEED, *(plot.bands.max_speed for plot in plots))
    is_detailed = len(plots) <= _MAX_DETAILED_FILMS
    title = page.settings.title
    for plot in plots:
        series = plot.series
        name = data_source.get_film_title(series.film, None if len(plots) > 1 else title)
        _draw_heading(page, series, name)
        row_heights = _DETAILED_ROW_HEIGHTS if is_detailed else _COMPACT_ROW_HEIGHTS
        for metric, height in row_heights.items():
            axes = plot.draw_row(metric, height * (1.5 if len(plots) == 1 else 1), max_speed)
        axes.draw_timecode_ticks(series.film)
        page.bottom += 22
        if settings.shared.scope is DictionaryScope.FILM or plot is plots[-1]:
            factors = (series.factors[layer] for layer in get_visible_layers(series.factors, solo))
            page.add_legend(
                [
                    (get_sub_dictionary_color(factor), f"{factor.number}  {factor.title}", "")
                    for factor in factors
                ]
            )
        if is_detailed and plot is not plots[-1]:
            page.bottom += 8
    get_title = data_source.get_film_title
    sentences = (
        _describe_rows(max_speed, is_detailed),
        *list_processing_notes((plot.series.film for plot in plots), get_title=get_title),
        describe_poor_fits((plot.series for plot in plots), get_title),
        f"Optical flow: {settings.flow.method}; {captions.describe_shared_dictionary(settings)}.",
    )
    subject = (title or f"{len(plots)} films") if len(plots) > 1 else name
    return f"The movement of {subject}", " ".join(filter(None, sentences))
