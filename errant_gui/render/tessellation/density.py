"""Map of the length of line per unit area, by which dense regions are dimmed."""

import math

import numpy as np

from errant_gui.core import simd
from errant_gui.core.simd import LANE_COUNT, Vector, minimum, select
from errant_gui.core.types import Float32Array
from errant_gui.motion.jit import jit_inline, jit_kernel
from errant_gui.render.tessellation.particles import get_line_columns, load_particles

CELL_SIZE = 12.0
"""In pixels of an image 960 pixels wide."""
MARGIN = 5
"""Cells around the image in a density map, which is the radius of the blur."""

_LINE_SAMPLING_STRIDE = 3
"""Density is estimated from one line in this many."""
_BLUR_WEIGHTS = np.exp(-0.5 * (np.arange(-MARGIN, MARGIN + 1, dtype=np.float32) / 1.6) ** 2)
_BLUR_WEIGHTS /= _BLUR_WEIGHTS.sum()


def create_density_buffer(image_size: tuple[float, float]) -> Float32Array:
    """Return two maps (rows, columns) with margins: the result and a scratch map."""
    columns, rows = (math.ceil(length / CELL_SIZE) + 2 * MARGIN for length in image_size)
    return np.zeros((2, rows, columns), np.float32)


@jit_inline
def _add_to_cells(density: Float32Array, cells: Vector, lengths: Vector) -> None:
    for lane in range(LANE_COUNT):
        cell = np.uint64(simd.get_index(cells, lane, density.size - 1))
        density[0, cell] += simd.get_lane(lengths, lane)


@jit_inline
def _accumulate_segment_lengths(points: Float32Array, density: Float32Array) -> tuple[int, int]:
    """Add the length of each sampled segment to the cell that contains its midpoint.

    Return the first and the last row that was reached.
    """
    line_count = points.shape[1] // 2
    rows, columns = density.shape
    min_rows = simd.broadcast(rows - 1)
    max_rows = simd.broadcast(0)
    for first_line in range(0, line_count, LANE_COUNT * _LINE_SAMPLING_STRIDE):
        line_columns = get_line_columns(points, first_line, _LINE_SAMPLING_STRIDE)
        lines = simd.lane_range(0) * _LINE_SAMPLING_STRIDE + first_line
        weights = select(line_count - 1 - lines, _LINE_SAMPLING_STRIDE / CELL_SIZE**2, 0)
        previous_x, previous_y = load_particles(points, 0, line_columns)
        cells = lengths = simd.broadcast(0)
        for particle in range(1, len(points)):
            x, y = load_particles(points, particle, line_columns)
            # A midpoint outside the image is added to the margin, which is overwritten later.
            column = _clamp_to_margin((x + previous_x) * (0.5 / CELL_SIZE), columns)
            row = _clamp_to_margin((y + previous_y) * (0.5 / CELL_SIZE), rows)
            next_cells = row * columns + column
            # Most segments share a cell with their predecessor, and are summed in a register.
            if not simd.are_equal(next_cells, cells):
                _add_to_cells(density, cells, weights * lengths)
                cells = next_cells
                lengths = simd.broadcast(0)
                min_rows = minimum(row, min_rows)
                max_rows = simd.maximum(row, max_rows)
            dx = x - previous_x
            dy = y - previous_y
            lengths += simd.sqrt(dx * dx + dy * dy)
            previous_x = x
            previous_y = y
        _add_to_cells(density, cells, weights * lengths)
    first_row = rows - 1
    last_row = 0
    for lane in range(LANE_COUNT):
        first_row = min(first_row, simd.get_index(min_rows, lane, rows - 1))
        last_row = max(last_row, simd.get_index(max_rows, lane, rows - 1))
    return first_row, last_row


@jit_inline
def _clamp_to_margin(positions: Vector, length: int) -> Vector:
    return minimum(simd.maximum(simd.floor(positions + MARGIN), 0), length - 1)


@jit_inline
def _reflect_margins(density: Float32Array) -> None:
    rows, columns = density.shape
    last_row = rows - MARGIN - 1
    last_column = columns - MARGIN - 1
    for distance in range(1, MARGIN + 1):
        for row in range(MARGIN, last_row + 1):
            density[row, MARGIN - distance] = density[row, min(MARGIN + distance, last_column)]
            density[row, last_column + distance] = density[row, max(last_column - distance, MARGIN)]
    for distance in range(1, MARGIN + 1):
        for column in range(columns):
            density[MARGIN - distance, column] = density[min(MARGIN + distance, last_row), column]
            density[last_row + distance, column] = density[max(last_row - distance, MARGIN), column]


@jit_inline
def _blur_axis(
    source: Float32Array, first_row: int, last_row: int, stride: int, output: Float32Array
) -> None:
    """Blur a range of rows, along the axis whose neighbors are `stride` apart."""
    last_start = (last_row + 1) * source.shape[1] - LANE_COUNT
    for start in range(first_row * source.shape[1], last_start + LANE_COUNT, LANE_COUNT):
        index = min(start, last_start)
        total = simd.broadcast(0)
        for tap in range(2 * MARGIN + 1):
            total = total + _BLUR_WEIGHTS[tap] * simd.load(
                source, 0, index + (tap - MARGIN) * stride
            )
        simd.store(output, 0, index, total)


@jit_kernel
def compute_density(points: Float32Array, buffer: Float32Array) -> None:
    """Write the smoothed density of `points` (particles, 2 × lines) to `buffer[0]`."""
    density = buffer[0]
    for row in range(density.shape[0]):
        for column in range(density.shape[1]):
            density[row, column] = 0
    first_row, last_row = _accumulate_segment_lengths(points, density)
    first_row = max(first_row - MARGIN, MARGIN)
    last_row = min(last_row + MARGIN, len(density) - MARGIN - 1)
    _reflect_margins(density)
    if first_row <= last_row:
        _blur_axis(density, first_row, last_row, density.shape[1], buffer[1])
        _blur_axis(buffer[1], first_row, last_row, 1, density)
