"""A vectorized equivalent of OpenCV's `INTER_AREA` for non-integer factors on 8-bit gray images.

It uses OpenCV's weights and order of operations, without fast math, so the pixels are the same.
"""

from functools import lru_cache

import numpy as np

from errant_gui.core import simd
from errant_gui.core.kernel_cache import jit_cached
from errant_gui.core.simd import LANE_COUNT, WINDOW_SIZE, load, store
from errant_gui.core.types import Float32Array, ImageArray, Size

_MIN_COVERAGE = 1e-3
"""OpenCV ignores a source pixel of which an output pixel covers less than this fraction."""
_SOURCE_ROW, _NARROWED_ROW, _SUM_ROW = range(3)


def downscale_by_area(image: ImageArray, size: Size) -> ImageArray:
    """Return `image` (height, width) reduced to `size` (width, height)."""
    height, width = image.shape
    column_table = _get_area_table(width, size[0])
    rows = np.zeros((3, width + LANE_COUNT + len(column_table)), np.float32)
    result = np.empty(size[::-1], np.uint8)
    # A decoded plane may be read-only or padded, and each such type would be compiled separately.
    source = np.require(image, requirements="C").view()
    source.flags.writeable = False
    _apply_tables(source, _get_area_table(height, size[1]), column_table, rows, result)
    return result


@lru_cache(maxsize=16)
def _get_area_table(source_length: int, length: int) -> Float32Array:
    """Return one column for each output: its first source index, then whole windows of weights."""
    scale = 1 / (length / source_length)
    lower_edges = np.minimum(np.arange(simd.round_up_to_lanes(length)), length - 1) * scale
    window_count = int(np.ceil(scale)) // WINDOW_SIZE + 1
    indices = np.floor(lower_edges) + np.arange(window_count * WINDOW_SIZE)[:, None]
    coverage = np.minimum(indices + 1, lower_edges + scale) - np.maximum(indices, lower_edges)
    coverage[(coverage <= _MIN_COVERAGE) | (indices >= source_length)] = 0
    weights = coverage / np.minimum(scale, source_length - lower_edges)
    return np.vstack([indices[0], weights], dtype=np.float32)


@jit_cached(nogil=True, no_cfunc_wrapper=True, _nrt=False)
def _apply_tables(
    source: ImageArray,
    row_table: Float32Array,
    column_table: Float32Array,
    rows: Float32Array,
    result: ImageArray,
) -> None:
    """Fill `result`, reducing each row of `source` before it is added to an output row."""
    narrowed_y = -1
    for y in range(result.shape[0]):
        for x in range(0, result.shape[1], LANE_COUNT):
            store(rows, _SUM_ROW, x, 0)
        for row_tap in range(len(row_table) - 1):
            weight = row_table[row_tap + 1, y]
            if weight == 0:
                continue
            source_y = int(row_table[0, y]) + row_tap
            if source_y != narrowed_y:
                narrowed_y = source_y
                for x in range(source.shape[1]):
                    rows[_SOURCE_ROW, x] = np.int32(source[np.uint64(source_y), x])
                for tap in range(0, len(column_table) - 1, WINDOW_SIZE):
                    for x in range(0, result.shape[1], LANE_COUNT):
                        starts = load(column_table, 0, x)
                        a, b, c, d = simd.gather_windows(rows, _SOURCE_ROW, tap, 0, starts)
                        total = a * load(column_table, tap + 1, x)
                        if tap:
                            total += load(rows, _NARROWED_ROW, x)
                        total += b * load(column_table, tap + 2, x)
                        total += c * load(column_table, tap + 3, x)
                        total += d * load(column_table, tap + 4, x)
                        store(rows, _NARROWED_ROW, x, total)
            for x in range(0, result.shape[1], LANE_COUNT):
                total = load(rows, _SUM_ROW, x) + weight * load(rows, _NARROWED_ROW, x)
                store(rows, _SUM_ROW, x, total)
        for x in range(result.shape[1]):
            result[y, x] = np.int32(np.rint(rows[_SUM_ROW, x]))
