"""The plots of the Films page, rendered as images so that cost is independent of film length."""

from collections.abc import Sequence

import numpy as np

from errant_gui.core.types import Float32Array, Float64Array, ImageArray
from errant_gui.corpus.film_bands import scale_shot_lengths
from errant_gui.render.palette import to_rgb
from errant_gui.render.qt.style import THEME_COLORS

_BACKGROUND_COLOR = THEME_COLORS["well"]
_SHOT_COLOR = "#434954"


def render_bands(
    boundaries: Sequence[Float32Array], colors: Sequence[str], height: int
) -> ImageArray:
    """Return a `(height, width, 3)` image with `colors` filled between consecutive boundaries.

    Each boundary has shape `(width,)`, with values from 0 (bottom) to 1 (top), in ascending order.
    """
    rgb_colors = (
        np.array(
            [to_rgb(color) for color in (_BACKGROUND_COLOR, *colors, _BACKGROUND_COLOR)], np.float32
        )
        * 255
    )
    pixel_tops = np.arange(height, 0, -1, dtype=np.float32)[:, None]
    fraction_above = pixel_tops - np.array(boundaries, np.float32)[:, None, :] * height
    # The fraction of each pixel that lies above each boundary.
    fraction_above.clip(0, 1, out=fraction_above)
    image = fraction_above.reshape(len(boundaries), -1).T @ np.diff(rgb_colors, axis=0) + (
        rgb_colors[0] + 0.5
    )
    return np.asarray(image.reshape(height, -1, 3), np.uint8)


def render_shot_lengths(
    shot_starts: Sequence[int], shot_seconds: Float64Array, bin_edges: Float64Array, height: int
) -> ImageArray:
    """Return a plot with one bar per shot. Shots whose duration is NaN are omitted.

    `shot_starts` has one extra entry, which is the film's frame count.
    """
    cumulative_areas = np.concatenate(
        [[0], np.cumsum(scale_shot_lengths(shot_seconds) * np.diff(shot_starts))]
    )
    bar_heights = (
        np.diff(np.interp(bin_edges, shot_starts, cumulative_areas)) / np.diff(bin_edges)
    ).astype(np.float32)
    cut_columns = np.searchsorted(bin_edges, shot_starts[1:-1], "right") - 1
    cut_columns = cut_columns[(cut_columns >= 0) & (cut_columns < len(bar_heights))]
    if 4 * len(cut_columns) < len(bar_heights):
        bar_heights[cut_columns] = 0
    return render_bands([0 * bar_heights, bar_heights], [_SHOT_COLOR], height)
