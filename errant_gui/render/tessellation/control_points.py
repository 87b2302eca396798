"""Reduction of streaklines to the control points of splines, by merging close particles.

Each SIMD lane follows one line. Most particles are merged, and are never visited individually.
"""

from typing import Any

import numpy as np

from errant_gui.core import simd
from errant_gui.core.simd import LANE_COUNT, Vector, absolute, maximum, minimum, select, sqrt
from errant_gui.core.types import Float32Array, Int64Array
from errant_gui.motion.grid import UNIT_WIDTH
from errant_gui.motion.jit import jit_inline, jit_kernel
from errant_gui.render.tessellation.density import CELL_SIZE, MARGIN
from errant_gui.render.tessellation.particles import get_line_columns, load_particles

X, Y, AGE, INTENSITY, SUBDIVISIONS = range(5)
"""Rows of the control points: position in pixels, age as a fraction of the trail, opacity factor,
and the number of spline samples."""
ROW_COUNT = 5
MAX_SUBDIVISIONS = 6
LINES_PER_BATCH = 2 * LANE_COUNT
"""Each step depends on the previous one, so two vectors of lines are interleaved."""

# In logical pixels. Particles closer than _MIN_POINT_SPACING are merged. Where a line deviates
# from straight by less than _MAX_STRAIGHT_DEVIATION, _STRAIGHT_POINT_SPACING applies instead.
_MIN_POINT_SPACING = 3.0
_STRAIGHT_POINT_SPACING = 11.0
_MAX_STRAIGHT_DEVIATION = 0.7
_HALF_FADE_LENGTH = 0.16 * UNIT_WIDTH
"""A segment this long has half the opacity, as the curve between distant particles is unknown."""

f32: Any = np.float32


@jit_inline
def _start_lines(position: Any) -> Any:
    """Return the state of `_visit_particle` in which only the first particle is kept."""
    zero = simd.broadcast(0)
    return position[0], position[1], zero, zero, zero, zero + 1


@jit_inline
def _visit_particle(state: Any, position: Any, particle: int, scale: Any) -> Any:
    """Return `state` after keeping or merging `particle`. `scale` gives logical pixels.

    `state` is the last kept particle's position, heading and index, and the count of kept ones.
    """
    last_x, last_y, heading_x, heading_y, last_particle, kept_count = state
    x, y = position
    dx = (x - last_x) * scale[0]
    dy = (y - last_y) * scale[1]
    squared_distance = dx * dx + dy * dy
    deviation = dx * heading_y - dy * heading_x
    limit = _MAX_STRAIGHT_DEVIATION**2 * (heading_x * heading_x + heading_y * heading_y)
    # Each condition holds where its value is non-negative. `maximum` is OR and `minimum` is AND.
    is_turning = maximum(0 - dx * heading_x - dy * heading_y, deviation * deviation - limit)
    is_kept = maximum(
        squared_distance - _STRAIGHT_POINT_SPACING**2,
        minimum(squared_distance - _MIN_POINT_SPACING**2, is_turning),
    )
    return (
        select(is_kept, x, last_x),
        select(is_kept, y, last_y),
        select(is_kept, dx, heading_x),
        select(is_kept, dy, heading_y),
        select(is_kept, particle, last_particle),
        kept_count + select(is_kept, 1, 0),
    )


@jit_inline
def _link_particles(points: Float32Array, first_line: int, scale: Any, links: Float32Array) -> None:
    """Write the preceding kept particle of each particle of a batch of lines to `links`.

    The first particle has none, so its row receives the count of kept particles before the last.
    """
    low_columns = get_line_columns(points, first_line, 1)
    high_columns = get_line_columns(points, first_line + LANE_COUNT, 1)
    low = _start_lines(load_particles(points, 0, low_columns))
    high = _start_lines(load_particles(points, 0, high_columns))
    for particle in range(1, len(points) - 1):
        low = _visit_particle(low, load_particles(points, particle, low_columns), particle, scale)
        high = _visit_particle(
            high, load_particles(points, particle, high_columns), particle, scale
        )
        simd.store(links, particle + 1, 0, low[4])
        simd.store(links, particle + 1, LANE_COUNT, high[4])
    for lane in range(0, LINES_PER_BATCH, LANE_COUNT):
        simd.store(links, 1, lane, 0)
    simd.store(links, 0, 0, low[5])
    simd.store(links, 0, LANE_COUNT, high[5])


@jit_inline
def _look_up_density(density: Float32Array, x: float, y: float) -> Any:
    rows, columns = density.shape
    row = min(max(int(y * f32(1 / CELL_SIZE)), 0), rows - 2 * MARGIN - 1)
    column = min(max(int(x * f32(1 / CELL_SIZE)), 0), columns - 2 * MARGIN - 1)
    return density[np.uint64(row + MARGIN), np.uint64(column + MARGIN)]


@jit_inline
def _compute_dimming(overdraw: Vector) -> Vector:
    """Return 1.25 (1 + 0.75 `overdraw`) ^ -27/32, so that overlapping lines do not saturate."""
    base = 1 / (1 + 0.75 * overdraw)
    three_quarter_power = sqrt(base * sqrt(base))
    return 1.25 * three_quarter_power * sqrt(sqrt(sqrt(three_quarter_power)))


@jit_inline
def _finish_points(
    controls: Float32Array, stop: int, x_scale: float, line_width: float, pixel_ratio: float
) -> None:
    """Replace the density in the row `INTENSITY`, and the flag in `SUBDIVISIONS`, by the results.

    The flag is negative at the first point of a line.
    """
    for index in range(1, stop, LANE_COUNT):
        x = simd.load(controls, X, index)
        y = simd.load(controls, Y, index)
        in_x = x - simd.load(controls, X, index - 1)
        in_y = y - simd.load(controls, Y, index - 1)
        out_x = simd.load(controls, X, index + 1) - x
        out_y = simd.load(controls, Y, index + 1) - y
        flags = simd.load(controls, SUBDIVISIONS, index)
        squared_length = select(flags, in_x * in_x + in_y * in_y, 0)
        dimming = _compute_dimming(simd.load(controls, INTENSITY, index) * (line_width / x_scale))
        intensity = dimming / (1 + squared_length * (_HALF_FADE_LENGTH * x_scale) ** -2)
        simd.store(controls, INTENSITY, index, intensity)
        polygon_length = absolute(in_x) + absolute(in_y) + absolute(out_x) + absolute(out_y)
        curvature = 4 * absolute(in_x * out_y - in_y * out_x) / (polygon_length + 1e-6)
        subdivisions = maximum(
            polygon_length * (1 / (5 * _STRAIGHT_POINT_SPACING * pixel_ratio)),
            0.7 * sqrt(curvature * (1 / pixel_ratio)),
        )
        simd.store(controls, SUBDIVISIONS, index, subdivisions + 1)


@jit_kernel
def select_control_points(
    points: Float32Array,
    ages: Float32Array,
    density_buffer: Float32Array,
    transform: tuple[float, float, float, float],
    line_width: float,
    pixel_ratio: float,
    links: Float32Array,
    controls: Float32Array,
    line_starts: Int64Array,
) -> None:
    """Write the control points of line i to `controls[:, line_starts[i] : line_starts[i + 1]]`.

    `points` has shape (particles, 2 × lines), with two rows or more. `transform` is (x offset,
    y offset, x scale, y scale), from their units to device pixels. `links` is scratch space of
    shape (particles, `LINES_PER_BATCH`). `controls` needs a column for each particle of each line,
    and `LANE_COUNT + 1` more.
    """
    particle_count = len(points)
    line_count = points.shape[1] // 2
    x_offset, y_offset, x_scale, y_scale = transform
    scale = f32(x_scale / pixel_ratio), f32(y_scale / pixel_ratio)
    start = line_starts[0] = 1
    for first_line in range(0, line_count, LINES_PER_BATCH):
        _link_particles(points, first_line, scale, links)
        for line in range(first_line, min(first_line + LINES_PER_BATCH, line_count)):
            lane = np.uint64(line - first_line)
            stop = start + int(links[0, lane]) + 1
            particle = np.uint64(particle_count - 1)
            for column in range(stop - 1, start - 1, -1):
                index = np.uint64(column)
                x = points[particle, np.uint64(2 * line)]
                y = points[particle, np.uint64(2 * line + 1)]
                controls[X, index] = f32(x_offset) + x * f32(x_scale)
                controls[Y, index] = f32(y_offset) + y * f32(y_scale)
                controls[AGE, index] = ages[particle]
                controls[INTENSITY, index] = _look_up_density(density_buffer[0], x, y)
                controls[SUBDIVISIONS, index] = 0
                particle = np.uint64(np.int64(links[particle, lane]))
            controls[SUBDIVISIONS, start] = -1
            start = line_starts[line + 1] = stop
    _finish_points(controls, start, x_scale, line_width, pixel_ratio)
