"""Gaussian filtering and bilinear sampling of planes, combined into one table for each axis."""

from functools import lru_cache

import numpy as np

from errant_gui.core import simd
from errant_gui.core.simd import LANE_COUNT, WINDOW_SIZE, load, store
from errant_gui.core.types import Float32Array
from errant_gui.motion.jit import jit_kernel


def resample_planes(
    planes: Float32Array,
    shape: tuple[int, ...],
    scales: tuple[float, float],
    sigma: float = 0.0,
    gain: float = 1.0,
) -> Float32Array:
    """Blur `planes` (n, height, width) by `sigma`, sample them, and multiply them by `gain`.

    On each axis, the result of `shape` (height, width) samples at (index + 1) / scale − 1.
    """
    plane_count, height, width = planes.shape
    row_table = _get_sampling_table(height, shape[0], scales[0], sigma, gain)
    column_table = _get_sampling_table(width, shape[1], scales[1], sigma, 1.0)
    row_size = max(width + len(column_table) + WINDOW_SIZE, column_table.shape[1])
    result = np.empty((plane_count, *shape), np.float32)
    _apply_tables(planes, row_table, column_table, np.zeros((2, row_size), np.float32), result)
    return result


@lru_cache(maxsize=256)
def _get_sampling_table(
    source_length: int, length: int, scale: float, sigma: float, gain: float
) -> Float32Array:
    """Return one column for each output: its first source index, then an even number of weights.

    Borders are replicated, so an index of `source_length` or more has weight 0.
    """
    radius = int(3 * sigma)
    offsets = np.arange(-radius, radius + 1)
    taps = np.exp(-0.5 * (offsets / sigma) ** 2) if radius else np.ones(1)
    outputs = np.arange(simd.round_up_to_lanes(length))
    fractions, lefts = np.modf(((outputs + 1) * (1 / scale) - 1).clip(0, source_length - 1))
    starts = (lefts - radius).clip(0)
    weights = np.zeros((len(taps) + 1, len(outputs)))
    for offset, tap in zip(offsets, gain * taps / taps.sum(), strict=True):
        for step, fraction in enumerate((1 - fractions, fractions)):
            indices = (lefts + offset + step).clip(0, source_length - 1) - starts
            weights[indices.astype(int), outputs] += tap * fraction
    return np.vstack([starts, weights], dtype=np.float32)


@jit_kernel
def _apply_tables(
    planes: Float32Array,
    row_table: Float32Array,
    column_table: Float32Array,
    rows: Float32Array,
    result: Float32Array,
) -> None:
    """Fill `result` row by row. `rows` holds the output of the vertical and the horizontal pass."""
    plane_count, height, width = planes.shape
    tap_count = len(row_table) - 1
    for plane in range(plane_count):
        for y in range(result.shape[1]):
            for tap in range(0, tap_count, 2):
                source_y = int(row_table[0, y]) + tap
                upper = planes[plane, min(source_y, height - 1)]
                lower = planes[plane, min(source_y + 1, height - 1)]
                upper_weight, lower_weight = row_table[tap + 1, y], row_table[tap + 2, y]
                if tap == 0:
                    for x in range(width):
                        rows[0, x] = upper_weight * upper[x] + lower_weight * lower[x]
                else:
                    for x in range(width):
                        rows[0, x] += upper_weight * upper[x] + lower_weight * lower[x]
            for x in range(0, result.shape[2], LANE_COUNT):
                starts = load(column_table, 0, x)
                total = simd.broadcast(0)
                for tap in range(0, tap_count, WINDOW_SIZE):
                    a, b, c, d = simd.gather_windows(rows, 0, tap, 0, starts)
                    total += a * load(column_table, tap + 1, x) + b * load(column_table, tap + 2, x)
                    if tap + 2 < tap_count:
                        total += c * load(column_table, tap + 3, x)
                        total += d * load(column_table, tap + 4, x)
                store(rows, 1, x, total)
            for x in range(result.shape[2]):
                result[plane, y, x] = rows[1, x]
