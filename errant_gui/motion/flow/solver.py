"""The flow energy of Brox et al. (2004) in Ce Liu's form, linearized about the current flow.

Rows pass through three stages, each two rows behind the previous one: warping, time derivative
and equation assembly. Small ring buffers connect the stages, so the data stays in the CPU cache.
The channels of an image are its intensity and its x and y derivatives.
"""

from typing import NamedTuple

import cv2
import numpy as np

from errant_gui.core import simd
from errant_gui.core.simd import LANE_COUNT, Vector, load, store
from errant_gui.core.types import Float32Array
from errant_gui.motion.flow import relaxation
from errant_gui.motion.jit import jit_inline, jit_kernel

ALPHA = 0.012
"""Weight of the smoothness term relative to the data term."""

_EPSILON = 1e-6
_DAMPING = 0.05 * ALPHA
_CHANNEL_COUNT = 3
_RADIUS = 2
"""Radius of the derivative and smoothing filters."""
_MARGIN = LANE_COUNT
"""Column of pixel 0 in padded images and in the work buffer. As many columns follow the last."""

# Row layout of the work buffer. A ring holds row y of a channel at start + 8 · channel + y % 8.
_RING_SIZE = 8
_SMOOTHED_RING, _TIME_DERIVATIVE_RING, _BLEND_RING, _FLOW_RING, _WORK_ROWS = (
    ring * _CHANNEL_COUNT * _RING_SIZE for ring in range(5)
)
_X, _IS_PIXEL, _EDGE, _EDGE_DOWN, _BUFFER_ROW_COUNT = range(
    _WORK_ROWS + _CHANNEL_COUNT, _WORK_ROWS + _CHANNEL_COUNT + 5
)


class LevelIterations(NamedTuple):
    """Iteration counts and relaxation factor for one pyramid level."""

    warps: int
    sweeps: int
    """SOR sweeps per warp."""
    omega: float
    """Over-relaxation factor, between 1 and 2."""


def refine_flow(
    first: Float32Array, second: Float32Array, flow: Float32Array, iterations: LevelIterations
) -> None:
    """Refine `flow` (2, height, width) in place, between two images of shape (height, width)."""
    height, width = first.shape
    warps, sweeps, omega = iterations
    system, origin, stride = relaxation.allocate_system(height, width)
    # The kernels also process the system's padding at the end of each row.
    vector_width = simd.round_up_to_lanes(stride)
    borders = _RADIUS, _RADIUS, _MARGIN, vector_width - width + _MARGIN
    source, padded_second = (
        np.asarray(cv2.copyMakeBorder(image, *borders, cv2.BORDER_REPLICATE), np.float32)
        for image in (first, second)
    )
    smoothed = np.empty((height * _CHANNEL_COUNT, vector_width), np.float32)
    target = np.empty((height + 1, vector_width * _CHANNEL_COUNT), np.float32)
    buffer = simd.allocate_aligned(_BUFFER_ROW_COUNT, source.shape[1])
    _prepare_level(source, padded_second, width, smoothed, target, buffer)
    system_rows = system.reshape(-1, system.shape[2])
    for _ in range(warps):
        _linearize(source, smoothed, target, flow, buffer, system_rows, origin, stride, omega)
        relaxation.run_sor_sweeps(system, origin, stride, sweeps, omega, flow)


@jit_kernel
def _prepare_level(
    source: Float32Array,
    padded_second: Float32Array,
    width: int,
    smoothed: Float32Array,
    target: Float32Array,
    buffer: Float32Array,
) -> None:
    """Initialize `buffer`, and compute the channels that do not depend on the flow.

    `smoothed` gets those of `source`, in consecutive rows. `target` gets those of `padded_second`,
    interleaved, and a last row of zeros that bilinear sampling reads with weight 0.
    """
    height = target.shape[0] - 1
    for row in range(_BUFFER_ROW_COUNT):
        for x in range(0, buffer.shape[1], LANE_COUNT):
            store(buffer, row, x, 0)
    for x in range(0, target.shape[1], LANE_COUNT):
        store(target, height, x, 0)
    for x in range(width):
        buffer[_X, _MARGIN + x] = x
        buffer[_IS_PIXEL, _MARGIN + x] = 1
    for y in range(height + _RADIUS):
        if y < height:
            for x in _get_vector_columns(buffer):
                intensity, dx, dy = _load_channels(padded_second, y, x)
                simd.store_interleaved(target, y, (x - _MARGIN) * _CHANNEL_COUNT, intensity, dx, dy)
                intensity, dx, dy = _load_channels(source, y, x)
                store(buffer, _WORK_ROWS, x, intensity)
                store(buffer, _WORK_ROWS + 1, x, dx)
                store(buffer, _WORK_ROWS + 2, x, dy)
            _smooth_work_rows(buffer, y, width)
        if y >= _RADIUS:
            for channel in range(_CHANNEL_COUNT):
                rows = _get_ring_rows(_SMOOTHED_RING + channel * _RING_SIZE, y - _RADIUS, height)
                row = (y - _RADIUS) * _CHANNEL_COUNT + channel
                for x in _get_vector_columns(buffer):
                    store(smoothed, row, x - _MARGIN, _smooth_along_y(buffer, rows, x))


@jit_kernel
def _linearize(
    source: Float32Array,
    smoothed: Float32Array,
    target: Float32Array,
    flow: Float32Array,
    buffer: Float32Array,
    system_rows: Float32Array,
    origin: int,
    stride: int,
    omega: float,
) -> None:
    """Fill `system_rows` with the linear equations for a small increment of `flow`."""
    _, height, width = flow.shape
    for y in range(height + 2 * _RADIUS):
        if y < height:
            for component in range(2):
                row = _FLOW_RING + component * _RING_SIZE + y % _RING_SIZE
                for x in range(width):
                    buffer[row, np.uint64(_MARGIN + x)] = flow[component, y, x]
                _replicate_borders(buffer, row, width)
            _warp_row(source, target, y, width, buffer)
            _smooth_work_rows(buffer, y, width)
        if _RADIUS <= y < height + _RADIUS:
            _compute_time_derivative_row(smoothed, y - _RADIUS, height, width, buffer)
        if y >= 2 * _RADIUS:
            equation_y = y - 2 * _RADIUS
            _compute_edge_weight_row(equation_y, height, buffer)
            row_start = origin + equation_y * stride
            _assemble_equation_row(equation_y, height, buffer, system_rows, row_start, omega)


@jit_inline
def _warp_row(
    source: Float32Array, target: Float32Array, y: int, width: int, buffer: Float32Array
) -> None:
    """Subtract row `y` of `source` from the warped `target`, into the work rows."""
    u_row = _FLOW_RING + y % _RING_SIZE
    for x in _get_vector_columns(buffer):
        target_x = load(buffer, _X, x) + load(buffer, u_row, x)
        target_y = y + load(buffer, u_row + _RING_SIZE, x)
        clamped_x = simd.minimum(simd.maximum(target_x, 0), width - 1)
        clamped_y = simd.minimum(simd.maximum(target_y, 0), target.shape[0] - 2)
        is_inside = simd.compare_equal(target_x, clamped_x) * simd.compare_equal(
            target_y, clamped_y
        )
        left = simd.truncate(clamped_x)
        top = simd.truncate(clamped_y)
        fractions = clamped_x - left, clamped_y - top
        columns = left * _CHANNEL_COUNT
        a = simd.gather_windows(target, 0, 0, top, columns)
        b = simd.gather_windows(target, 0, _CHANNEL_COUNT, top, columns)
        c = simd.gather_windows(target, 1, 0, top, columns)
        d = simd.gather_windows(target, 1, _CHANNEL_COUNT, top, columns)
        intensity, dx, dy = _load_channels(source, y, x)
        intensity = _interpolate(a[0], b[0], c[0], d[0], fractions) - intensity
        dx = _interpolate(a[1], b[1], c[1], d[1], fractions) - dx
        dy = _interpolate(a[2], b[2], c[2], d[2], fractions) - dy
        store(buffer, _WORK_ROWS, x, intensity * is_inside)
        store(buffer, _WORK_ROWS + 1, x, dx * is_inside)
        store(buffer, _WORK_ROWS + 2, x, dy * is_inside)


@jit_inline
def _smooth_work_rows(buffer: Float32Array, y: int, width: int) -> None:
    """Smooth each channel's work row along x, into row `y` of `_SMOOTHED_RING`."""
    for channel in range(_CHANNEL_COUNT):
        row = _WORK_ROWS + channel
        result_row = _SMOOTHED_RING + channel * _RING_SIZE + y % _RING_SIZE
        _replicate_borders(buffer, row, width)
        for x in _get_vector_columns(buffer):
            value = _apply_smoothing_taps(
                load(buffer, row, x - 2) + load(buffer, row, x + 2),
                load(buffer, row, x - 1) + load(buffer, row, x + 1),
                load(buffer, row, x),
            )
            store(buffer, result_row, x, value)


@jit_inline
def _compute_time_derivative_row(
    smoothed: Float32Array, y: int, height: int, width: int, buffer: Float32Array
) -> None:
    """Smooth along y to get row `y` of the time derivative and of the blend of both frames."""
    for channel in range(_CHANNEL_COUNT):
        rows = _get_ring_rows(_SMOOTHED_RING + channel * _RING_SIZE, y, height)
        ring_offset = channel * _RING_SIZE + y % _RING_SIZE
        for x in _get_vector_columns(buffer):
            value = _smooth_along_y(buffer, rows, x)
            blend = load(smoothed, y * _CHANNEL_COUNT + channel, x - _MARGIN) + 0.6 * value
            store(buffer, _TIME_DERIVATIVE_RING + ring_offset, x, value)
            store(buffer, _BLEND_RING + ring_offset, x, blend)
        _replicate_borders(buffer, _BLEND_RING + ring_offset, width)


@jit_inline
def _compute_edge_weight_row(y: int, height: int, buffer: Float32Array) -> None:
    """Compute the smoothness weight that each pixel gives to its right and lower edges."""
    _, _, u_row, u_row_below, _ = _get_ring_rows(_FLOW_RING, y, height)
    for x in _get_vector_columns(buffer):
        sum_of_squares = simd.broadcast(_EPSILON)
        for ring_offset in range(0, 2 * _RING_SIZE, _RING_SIZE):
            value = load(buffer, u_row + ring_offset, x)
            dx = load(buffer, u_row + ring_offset, x + 1) - value
            dy = load(buffer, u_row_below + ring_offset, x) - value
            sum_of_squares += dx * dx + dy * dy
        store(buffer, _EDGE, x, ALPHA / 2 * load(buffer, _IS_PIXEL, x) / simd.sqrt(sum_of_squares))


@jit_inline
def _assemble_equation_row(
    y: int,
    height: int,
    buffer: Float32Array,
    system_rows: Float32Array,
    row_start: int,
    omega: float,
) -> None:
    """Store the equations of row `y` in red-black order, followed by zeros."""
    rows = _get_ring_rows(0, y, height)
    for x in _get_vector_columns(buffer):
        xx = yy = simd.broadcast(_DAMPING)
        xy = xt = yt = simd.broadcast(0)
        for ring_offset in range(0, _CHANNEL_COUNT * _RING_SIZE, _RING_SIZE):
            dx, dy = _differentiate(buffer, _BLEND_RING + ring_offset, rows, x)
            dt = load(buffer, _TIME_DERIVATIVE_RING + ring_offset + rows[2], x)
            weight = 0.5 / _CHANNEL_COUNT / simd.sqrt(dt * dt + _EPSILON)
            xx += weight * dx * dx
            xy += weight * dx * dy
            yy += weight * dy * dy
            xt += weight * dx * dt
            yt += weight * dy * dt
        is_pixel = load(buffer, _IS_PIXEL, x)
        u = load(buffer, _FLOW_RING + rows[2], x) * is_pixel
        v = load(buffer, _FLOW_RING + _RING_SIZE + rows[2], x) * is_pixel
        edge_weight = load(buffer, _EDGE, x)
        weight_right = edge_weight * load(buffer, _IS_PIXEL, x + 1)
        weight_down = edge_weight * np.float32(y < height - 1)
        # The last row leaves zeros in `_EDGE_DOWN`, which the first row of the next warp reads.
        weight_sum = (
            load(buffer, _EDGE, x - 1) + weight_right + load(buffer, _EDGE_DOWN, x) + weight_down
        )
        store(buffer, _EDGE_DOWN, x, weight_down)
        position = row_start + x - _MARGIN
        rhs_u, rhs_v = xx * u + xy * v - xt, yy * v + xy * u - yt
        step_u, step_v = omega * is_pixel / (xx + weight_sum), omega * is_pixel / (yy + weight_sum)
        _store_red_black(system_rows, relaxation.U, position, u)
        _store_red_black(system_rows, relaxation.V, position, v)
        _store_red_black(system_rows, relaxation.RHS_U, position, rhs_u)
        _store_red_black(system_rows, relaxation.RHS_V, position, rhs_v)
        _store_red_black(system_rows, relaxation.STEP_U, position, step_u)
        _store_red_black(system_rows, relaxation.STEP_V, position, step_v)
        _store_red_black(system_rows, relaxation.COUPLING, position, xy)
        _store_red_black(system_rows, relaxation.WEIGHT, position, edge_weight)


@jit_inline
def _store_red_black(system_rows: Float32Array, plane: int, position: int, value: Vector) -> None:
    simd.store_alternate(system_rows, 2 * plane + (position & 1), position >> 1, value, 0)
    simd.store_alternate(system_rows, 2 * plane + (~position & 1), (position + 1) >> 1, value, 1)


@jit_inline
def _get_vector_columns(buffer: Float32Array) -> range:
    return range(_MARGIN, buffer.shape[1] - _MARGIN, LANE_COUNT)


@jit_inline
def _get_ring_rows(ring_start: int, y: int, height: int) -> tuple[int, int, int, int, int]:
    """Return the buffer indices of rows y − 2 to y + 2, replicating the image's border rows."""
    return (
        ring_start + max(y - 2, 0) % _RING_SIZE,
        ring_start + max(y - 1, 0) % _RING_SIZE,
        ring_start + y % _RING_SIZE,
        ring_start + min(y + 1, height - 1) % _RING_SIZE,
        ring_start + min(y + 2, height - 1) % _RING_SIZE,
    )


@jit_inline
def _replicate_borders(buffer: Float32Array, row: int, width: int) -> None:
    last = _MARGIN + width - 1
    buffer[row, _MARGIN - 2] = buffer[row, _MARGIN - 1] = buffer[row, _MARGIN]
    buffer[row, last + 1] = buffer[row, last + 2] = buffer[row, last]


@jit_inline
def _load_channels(padded: Float32Array, y: int, x: int) -> tuple[Vector, Vector, Vector]:
    dx, dy = _differentiate(padded, y, (0, 1, 2, 3, 4), x)
    return load(padded, y + _RADIUS, x), dx, dy


@jit_inline
def _differentiate(
    array: Float32Array, row_offset: int, rows: tuple[int, ...], x: int
) -> tuple[Vector, Vector]:
    """Return the x and y derivatives in the middle one of five `rows`."""
    row = row_offset + rows[2]
    near_x = load(array, row, x + 1) - load(array, row, x - 1)
    far_x = load(array, row, x + 2) - load(array, row, x - 2)
    near_y = load(array, row_offset + rows[3], x) - load(array, row_offset + rows[1], x)
    far_y = load(array, row_offset + rows[4], x) - load(array, row_offset + rows[0], x)
    return 8 / 12 * near_x - 1 / 12 * far_x, 8 / 12 * near_y - 1 / 12 * far_y


@jit_inline
def _smooth_along_y(buffer: Float32Array, rows: tuple[int, ...], x: int) -> Vector:
    return _apply_smoothing_taps(
        load(buffer, rows[0], x) + load(buffer, rows[4], x),
        load(buffer, rows[1], x) + load(buffer, rows[3], x),
        load(buffer, rows[2], x),
    )


@jit_inline
def _apply_smoothing_taps(far_sum: Vector, near_sum: Vector, center: Vector) -> Vector:
    return 0.02 * far_sum + 0.11 * near_sum + 0.74 * center


@jit_inline
def _interpolate(
    top_left: Vector,
    top_right: Vector,
    bottom_left: Vector,
    bottom_right: Vector,
    fractions: tuple[Vector, Vector],
) -> Vector:
    top = top_left + fractions[0] * (top_right - top_left)
    bottom = bottom_left + fractions[0] * (bottom_right - bottom_left)
    return top + fractions[1] * (bottom - top)
