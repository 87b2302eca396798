"""Sampling of splines, and their extrusion into a triangle strip of tapered ribbons.

The samples of many lines are concatenated into a batch, so that short lines fill SIMD vectors too.
"""

import math
from typing import Any

import numpy as np

from errant_gui.core import simd
from errant_gui.core.simd import LANE_COUNT, Vector, load, maximum, minimum, select, sqrt, store
from errant_gui.core.types import Float32Array, Int64Array
from errant_gui.motion.jit import jit_inline, jit_kernel
from errant_gui.render.tessellation.control_points import (
    AGE,
    INTENSITY,
    MAX_SUBDIVISIONS,
    SUBDIVISIONS,
    X,
    Y,
)

_ANTIALIAS_MARGIN = 1.2
"""Pixels by which a ribbon's triangles extend beyond its width, for the antialiased edge."""
_MIN_OPACITY = 0.012
_BATCH_SIZE = 384
"""A batch of this many samples fits in the first-level cache."""

# Rows of a batch, after X, Y, AGE and INTENSITY. Column 0 is padding.
_ARC_LENGTH, _LINE_LENGTH, _LINE_WEIGHT = range(4, 7)
_LEFT_X, _LEFT_Y, _RIGHT_X, _RIGHT_Y, _HALF_WIDTH, _OPACITY, _VISIBILITY = range(7, 14)
_ROW_COUNT = 14

f32: Any = np.float32


def create_sample_buffer(particle_count: int) -> Float32Array:
    """Return a batch with room for one more line of `particle_count` particles."""
    column_count = _BATCH_SIZE + MAX_SUBDIVISIONS * particle_count + 2 * LANE_COUNT
    return np.zeros((_ROW_COUNT, column_count), np.float32)


@jit_inline
def _append_sample(
    controls: Float32Array, columns: Any, t: float, samples: Float32Array, sample_index: int
) -> Any:
    """Write the quadratic B-spline of three `columns` of `controls` at `t`. Return its (x, y)."""
    previous, current, following = columns
    a = f32(0.5) * (f32(1) - t) * (f32(1) - t)
    b = f32(0.5) * t * t
    index = np.uint64(sample_index)
    for row in range(INTENSITY + 1):
        value = controls[row, current]
        samples[row, index] = (
            value + a * (controls[row, previous] - value) + b * (controls[row, following] - value)
        )
    return samples[X, index], samples[Y, index]


@jit_inline
def _sample_line(
    controls: Float32Array, start: int, stop: int, samples: Float32Array, sample_index: int
) -> tuple[int, float]:
    """Append the spline of `controls[:, start:stop]`. Return the next index and its length."""
    first = np.uint64(start)
    x, y = _append_sample(controls, (first, first, first), f32(0), samples, sample_index)
    length = samples[_ARC_LENGTH, np.uint64(sample_index)] = f32(0)
    sample_index += 1
    for column in range(start + 1, stop):
        is_last = column == stop - 1
        step = 0 if is_last else 1
        columns = np.uint64(column - step), np.uint64(column), np.uint64(column + step)
        count = max(min(step * int(controls[SUBDIVISIONS, columns[1]]), MAX_SUBDIVISIONS), 1)
        for subdivision in range(count):
            t = (f32(subdivision) + f32(0.5)) / f32(count)
            next_x, next_y = _append_sample(controls, columns, t, samples, sample_index)
            length += f32(math.sqrt((next_x - x) * (next_x - x) + (next_y - y) * (next_y - y)))
            samples[_ARC_LENGTH, np.uint64(sample_index)] = length
            x = next_x
            y = next_y
            sample_index += 1
    return sample_index, length


@jit_inline
def _clamp(values: Vector, low: float, high: float) -> Vector:
    return minimum(maximum(values, low), high)


@jit_inline
def _get_neighbor_offsets(
    samples: Float32Array, row: int, index: int, is_first: Vector, is_last: Vector
) -> tuple[Vector, Vector]:
    """Return the offsets of the previous and the next sample, which are 0 at a line's ends."""
    values = load(samples, row, index)
    return (
        select(is_first, 0, load(samples, row, index - 1) - values),
        select(is_last, 0, load(samples, row, index + 1) - values),
    )


@jit_inline
def _compute_cross_sections(
    samples: Float32Array, index: int, clip_box: Any, pen: Any, pixel_ratio: float
) -> None:
    """Compute the edges, half-width and opacity of `LANE_COUNT` samples from `index`."""
    left, top, right, bottom = clip_box
    pen_opacity, pen_half_width, unit_length = pen
    x = load(samples, X, index)
    y = load(samples, Y, index)
    arc_length = load(samples, _ARC_LENGTH, index)
    length = load(samples, _LINE_LENGTH, index)
    weight = load(samples, _LINE_WEIGHT, index)
    fraction = arc_length / length
    taper = minimum(sqrt(maximum(fraction * (1 - fraction), 0)) * (2.5 - fraction), 1)
    life = maximum(1 - load(samples, AGE, index), 0)
    border_distance = minimum(minimum(x - left, right - x), minimum(y - top, bottom - y))
    opacity = pen_opacity * (0.5 + 0.5 * weight) * load(samples, INTENSITY, index)
    opacity = opacity * _clamp((length * (1 / unit_length) - 1.5) * (1 / 6), 0, 1)
    opacity = opacity * _clamp(border_distance * (1 / (5 * pixel_ratio)), 0, 1)
    opacity = opacity * minimum(3 * life, 1) * (0.45 + 0.55 * life) * (0.1 + 0.9 * taper)
    store(samples, _VISIBILITY, index, opacity)

    # Each condition holds where its value is non-negative.
    is_first = 0 - arc_length
    is_last = arc_length - length
    back_x, forward_x = _get_neighbor_offsets(samples, X, index, is_first, is_last)
    back_y, forward_y = _get_neighbor_offsets(samples, Y, index, is_first, is_last)
    dx = forward_x - back_x
    dy = forward_y - back_y
    squared_chord = dx * dx + dy * dy + 1e-9
    # Narrow and fade the line at a sharp turn, which would otherwise render as a square end.
    bend_x = forward_x + back_x
    bend_y = forward_y + back_y
    squared_bend = select(maximum(is_first, is_last), 0, bend_x * bend_x + bend_y * bend_y)
    max_half_width = pen_half_width * (0.6 + 0.75 * weight)
    turn_scale = minimum(
        0.3
        + squared_chord / (squared_chord + squared_bend + 0.81 * max_half_width * max_half_width),
        1,
    )
    half_width = max_half_width * (0.45 + 0.55 * taper) * turn_scale
    normal_scale = (half_width + _ANTIALIAS_MARGIN) / sqrt(squared_chord)
    store(samples, _LEFT_X, index, _clamp(x + dy * normal_scale, left, right))
    store(samples, _LEFT_Y, index, _clamp(y - dx * normal_scale, top, bottom))
    store(samples, _RIGHT_X, index, _clamp(x - dy * normal_scale, left, right))
    store(samples, _RIGHT_Y, index, _clamp(y + dx * normal_scale, top, bottom))
    store(samples, _HALF_WIDTH, index, half_width)
    store(samples, _OPACITY, index, minimum(opacity * turn_scale, 1))


@jit_inline
def _append_vertices(
    samples: Float32Array, stop: int, color: Any, vertices: Float32Array, vertex_index: int
) -> int:
    """Append the segments that have a visible end. A repeated vertex separates two ribbons."""
    red, green, blue = f32(color[0]), f32(color[1]), f32(color[2])
    was_drawn = False
    for column in range(1, stop):
        index = np.uint64(column)
        visibility = max(samples[_VISIBILITY, index], samples[_VISIBILITY, np.uint64(column + 1)])
        has_segment = samples[_ARC_LENGTH, index] < samples[_LINE_LENGTH, index]
        is_drawn = has_segment & (visibility > f32(_MIN_OPACITY))
        half_width = samples[_HALF_WIDTH, index]
        offset = half_width + f32(_ANTIALIAS_MARGIN)
        shared = half_width, red, green, blue, samples[_OPACITY, index]
        left = simd.pack((samples[_LEFT_X, index], samples[_LEFT_Y, index], -offset) + shared)  # noqa: RUF005
        right = simd.pack((samples[_RIGHT_X, index], samples[_RIGHT_Y, index], offset) + shared)  # noqa: RUF005
        # Branches would be mispredicted, so vertices are always written, and kept if needed.
        store(vertices, vertex_index, 0, left)
        vertex_index += is_drawn & (not was_drawn)
        store(vertices, vertex_index, 0, left)
        store(vertices, vertex_index + 1, 0, right)
        store(vertices, vertex_index + 2, 0, right)
        vertex_index += 2 * (is_drawn | was_drawn) + (was_drawn & (not is_drawn))
        was_drawn = is_drawn
    return vertex_index


@jit_kernel
def append_ribbons(
    controls: Float32Array,
    line_starts: Int64Array,
    line_indices: Int64Array,
    clip_box: tuple[float, float, float, float],
    color: tuple[float, float, float],
    pen: tuple[float, float, float],
    pixel_ratio: float,
    samples: Float32Array,
    vertices: Float32Array,
    vertex_index: int,
) -> int:
    """Append the lines `line_indices`. Return the next vertex index, or -1 if they do not fit.

    `clip_box` is (left, top, right, bottom). `pen` is (opacity, half-width, unit length for fading
    out short lines). `samples` is from `create_sample_buffer`.
    """
    stop = 1
    for position, line in enumerate(line_indices):
        line_stop, length = _sample_line(
            controls, line_starts[line], line_starts[line + 1], samples, stop
        )
        if length > 1.5 * pen[2]:
            # Vary the opacity and width of each line, so that parallel lines stay distinguishable.
            phase = line * 0.618034
            weight = (phase - np.floor(phase)) ** 3
            for index in range(stop, line_stop, LANE_COUNT):
                store(samples, _LINE_LENGTH, index, length)
                store(samples, _LINE_WEIGHT, index, weight)
            stop = line_stop
        if stop >= _BATCH_SIZE or position == len(line_indices) - 1:
            if vertex_index + 3 * stop + 1 > len(vertices):
                return -1
            for index in range(1, stop, LANE_COUNT):
                _compute_cross_sections(samples, index, clip_box, pen, pixel_ratio)
            vertex_index = _append_vertices(samples, stop, color, vertices, vertex_index)
            stop = 1
    return vertex_index
