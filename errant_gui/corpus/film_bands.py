"""The geometry of a film's plots, which the Films page and its figure both draw."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from errant_gui.core.types import Float32Array, Float64Array
from errant_gui.project.shared_dictionary.series import Series
from errant_gui.project.velocities import to_widths_per_second
from errant_gui.render.tile_layout import get_sub_dictionary_color, get_visible_layers

MIN_FULL_SCALE_SPEED = 0.025
LINEAR_SPEED_LIMIT = 0.0075
"""Speeds are plotted linearly below this value (widths per second) and logarithmically above it."""
MIN_SHOT_SECONDS = 0.25
MAX_SHOT_SECONDS = 120.0
"""The range of the logarithmic shot-length axis."""
_SMOOTHING_KERNEL = np.array([1, 4, 6, 4, 1], np.float32)
_SPEED_COLOR = "#b3aa9a"
_ERROR_COLOR = "#5c474c"


@dataclass(frozen=True)
class DirectionBand:
    """One band of the direction plot."""

    name: str
    arrow: str
    color: str
    row_index: int
    """The row of `Series.ways` that the band plots."""


DIRECTION_BANDS = (
    DirectionBand("right", "→", "#c9a371", 0),
    DirectionBand("left", "←", "#4f7fb0", 1),
    DirectionBand("up", "↑", "#98bbac", 3),
    DirectionBand("down", "↓", "#94617f", 2),
)
"""From top to bottom. Adjacent bands alternate light and dark, so they also differ in grayscale."""


class FilmMetric(Enum):
    ACTIVATIONS = "Activations"
    SHOTS = "Shot length"
    SPEED = "Speed"
    DIRECTION = "Direction"
    ERROR = "Error"


def scale_shot_lengths(seconds: Float64Array) -> Float64Array:
    """Return the bar heights, from 0 to 1, of shots that last `seconds`. NaN gives 0."""
    levels = np.log(seconds / MIN_SHOT_SECONDS) / np.log(MAX_SHOT_SECONDS / MIN_SHOT_SECONDS)
    return np.asarray(np.nan_to_num(levels.clip(0.06, 1)))


class _FrameSeries:
    """Per-frame values of shape `(row_count, frame_count)`, with NaN in the same columns."""

    def __init__(self, values: Float32Array) -> None:
        values = np.atleast_2d(values)
        is_valid = np.isfinite(values.sum(axis=0))
        # A shot's last frame has no value; repeat the previous one so the plot has no gap.
        source_frames = np.arange(len(is_valid)) - (~is_valid & np.roll(is_valid, 1))
        source_frames[0] = 0
        is_valid = is_valid[source_frames]
        self._rows = np.vstack(
            [np.where(is_valid, values[:, source_frames], 0), is_valid], dtype=np.float32
        )

    def compute_bin_means(self, bin_edges: Float64Array) -> Float32Array:
        """Return the mean in each bin, with shape `(row_count, len(bin_edges) - 1)`.

        `bin_edges` are evenly spaced positions in frames.
        """
        rows = self._rows
        bin_centers = (bin_edges[:-1] + bin_edges[1:]) / 2
        inside_count = int(np.searchsorted(bin_centers, rows.shape[1]))
        sums = np.zeros((len(rows), len(bin_centers)), np.float32)
        if inside_count and bin_edges[1] - bin_edges[0] < 1:
            nearby_frames = np.arange(
                max(int(bin_edges[0]) - 1, 0), min(int(bin_edges[-1]) + 2, rows.shape[1])
            )
            sums[:, :inside_count] = [
                np.interp(bin_centers[:inside_count], nearby_frames + 0.5, row[nearby_frames])
                for row in rows
            ]
        elif inside_count:
            starts = bin_edges[: inside_count + 1].astype(int)
            sums[:, :inside_count] = np.add.reduceat(rows[:, : starts[-1]], starts[:-1], axis=1)
            has_data = sums[-1] > 0
            sums = (
                sliding_window_view(np.pad(sums, ((0, 0), (2, 2))), 5, axis=1)
                @ _SMOOTHING_KERNEL
                * has_data
            )
        means: Float32Array = sums[:-1] / np.maximum(sums[-1], np.float32(1e-9))
        return means


class FilmBands:
    """The plots of one film's series as stacked bands. Speeds are in widths per second."""

    def __init__(self, series: Series) -> None:
        self.series = series
        index = series.film.index
        self._activations = _FrameSeries(to_widths_per_second(series.activations, index, 0))
        self._directions = _FrameSeries(to_widths_per_second(series.ways, index, 0))
        speeds = series.velocities.speed
        self._speed = _FrameSeries(speeds)
        self._error = _FrameSeries(series.error)
        speeds = speeds[np.isfinite(speeds)]
        self.max_speed = float(np.quantile(speeds, 0.99)) if len(speeds) else 0.0

    def compute_bands(
        self, metric: FilmMetric, bin_edges: Float64Array, max_speed: float, solo: int | None
    ) -> tuple[list[Float32Array], list[str]]:
        """Return ascending boundaries from 0 to 1, and the color between each two.

        A boundary has one value per bin of `bin_edges` (in frames). A speed of `max_speed` maps
        to 1. Directions are shares of the motion, so they add up to 1 wherever there is any.
        If `solo` is set, only that factor is included.
        """

        def scale_speed(speed: Float32Array) -> Float32Array:
            return np.asarray(
                np.log1p(speed / LINEAR_SPEED_LIMIT)
                / np.log1p(max(max_speed, MIN_FULL_SCALE_SPEED) / LINEAR_SPEED_LIMIT)
            ).clip(max=1)

        baseline = np.zeros(len(bin_edges) - 1, np.float32)
        if metric is FilmMetric.SPEED:
            speeds = scale_speed(self._speed.compute_bin_means(bin_edges)[0])
            return [baseline, speeds], [_SPEED_COLOR]
        if metric is FilmMetric.ERROR:
            return [baseline, self._error.compute_bin_means(bin_edges)[0]], [_ERROR_COLOR]
        if metric is FilmMetric.DIRECTION:
            bands = DIRECTION_BANDS[::-1]
            speeds = self._directions.compute_bin_means(bin_edges)
            shares = speeds / speeds.sum(axis=0).clip(min=1e-9)
            share_boundaries = np.cumsum(shares[[band.row_index for band in bands]], axis=0)
            return [baseline, *share_boundaries], [band.color for band in bands]
        factors = self.series.factors
        layers = get_visible_layers(factors, solo)[::-1]  # The first is on top, as in the list.
        activations = self._activations.compute_bin_means(bin_edges)[layers]
        total = activations.sum(axis=0)
        thickness = activations / total.clip(min=1e-9) * scale_speed(total / np.float32(2))
        stacked_boundaries = np.cumsum([(1 - thickness.sum(axis=0)) / 2, *thickness], axis=0)
        return list(stacked_boundaries), [
            get_sub_dictionary_color(factors[layer]) for layer in layers
        ]
