"""The band-pass detail of a frame pair, on which candidate flows are compared."""

from functools import lru_cache

import cv2
import numpy as np

from errant_gui.core import simd
from errant_gui.core.simd import LANE_COUNT, Vector, load, store
from errant_gui.core.types import Float32Array
from errant_gui.motion.flow.correlation import apply_band_pass
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS
from errant_gui.motion.jit import jit_inline, jit_kernel


class DetailPair:
    """Both frames at one pyramid level, band-pass filtered. Flows are (2, height, width) pixels."""

    def __init__(self, first: Float32Array, second: Float32Array) -> None:
        self.first = apply_band_pass(first)
        self.second = apply_band_pass(second)
        self.height, self.width = first.shape
        self._padded_second = np.zeros(np.add(first.shape, 1 + simd.WINDOW_SIZE), np.float32)
        self._padded_second[1 : self.height + 1, 1 : self.width + 1] = self.second

    def warp_second(self, flow: Float32Array) -> Float32Array:
        """Return the second frame aligned by `flow`, with the first's values where it has none."""
        return self.sample_second(flow + _get_pixel_coordinates(self.height, self.width))

    def sample_second(self, coordinates: Float32Array) -> Float32Array:
        """Like `warp_second`, given the sum of the flow and each pixel's position."""
        size = self.first.size
        inputs = [coordinates.reshape(2, size), self.first.reshape(1, size)]
        if size < LANE_COUNT:
            inputs = [np.pad(array, ((0, 0), (0, LANE_COUNT))) for array in inputs]
        result = np.empty_like(inputs[1])
        _sample_bilinear(self._padded_second, inputs[0], inputs[1], result)
        return result[0, :size].reshape(self.first.shape)

    def compute_error(self, warped: Float32Array, window_size: int) -> Float32Array:
        """Return the squared difference of `warped` from the first frame, averaged locally."""
        return average_locally(np.square(warped - self.first), window_size)


@jit_kernel
def _sample_bilinear(
    padded: Float32Array, coordinates: Float32Array, default: Float32Array, result: Float32Array
) -> None:
    """Fill `result` (1, n ≥ 8) with samples at `coordinates` (2, n) of the image in `padded`.

    The image starts at (1, 1), within zeros. `default` (1, n) replaces each pixel outside it.
    """
    height, width = padded.shape[0] - simd.WINDOW_SIZE - 1, padded.shape[1] - simd.WINDOW_SIZE - 1
    for start in range(0, result.shape[1], LANE_COUNT):
        index = min(start, result.shape[1] - LANE_COUNT)
        left, fraction_x, coverage_x = _locate_samples(load(coordinates, 0, index), width)
        top, fraction_y, coverage_y = _locate_samples(load(coordinates, 1, index), height)
        upper = simd.gather_windows(padded, 0, 0, top, left)
        lower = simd.gather_windows(padded, 1, 0, top, left)
        left_value = upper[0] + fraction_y * (lower[0] - upper[0])
        right_value = upper[1] + fraction_y * (lower[1] - upper[1])
        value = left_value + fraction_x * (right_value - left_value)
        store(result, 0, index, value + (1 - coverage_x * coverage_y) * load(default, 0, index))


@jit_inline
def _locate_samples(coordinates: Vector, length: int) -> tuple[Vector, Vector, Vector]:
    """Return the padded index, the fraction past it, and the weight that is inside the image."""
    position = simd.minimum(simd.maximum(coordinates + 1, 0), length + 1)
    index = simd.truncate(position)
    return index, position - index, simd.minimum(simd.minimum(position, length + 1 - position), 1)


def average_locally(plane: Float32Array, window_size: int) -> Float32Array:
    """Return the mean of `plane` in a square window around each pixel."""
    return np.asarray(cv2.blur(plane, (window_size, window_size)), np.float32)


def average_cell_products(first: Float32Array, second: Float32Array) -> Float32Array:
    """Return the mean of `first · second` in the non-overlapping cell of each flowpoint: (576,)."""
    height, width = first.shape
    row_sums = np.zeros((GRID_ROWS, width), np.float32)
    _accumulate_row_products(first, second, _get_cell_weights(GRID_ROWS, height), row_sums)
    return (row_sums @ _get_cell_weights(GRID_COLUMNS, width).T).ravel()


def average_cell_squares(plane: Float32Array) -> Float32Array:
    return average_cell_products(plane, plane)


@jit_kernel
def _accumulate_row_products(
    first: Float32Array, second: Float32Array, weights: Float32Array, result: Float32Array
) -> None:
    """Add `weights @ (first * second)` to `result`, skipping the weights that are zero."""
    height, width = first.shape
    for row in range(len(weights)):
        for y in range(height):
            weight = weights[row, y]
            if weight > 0:
                for x in range(width):
                    result[row, x] += weight * first[y, x] * second[y, x]


@lru_cache(maxsize=16)
def _get_cell_weights(cell_count: int, pixel_count: int) -> Float32Array:
    edges = np.arange(pixel_count + 1) * cell_count / pixel_count - np.arange(cell_count)[:, None]
    return np.diff(edges.clip(0, 1)).astype(np.float32)


@lru_cache(maxsize=8)
def _get_pixel_coordinates(height: int, width: int) -> Float32Array:
    return np.indices((height, width), np.float32)[::-1].copy()
