"""Semi-global matching, which finds the small, fast objects that coarse-to-fine flow loses.

Every shift in a window is scored for each block of 2 × 2 pixels. The scores are then aggregated
along four scan lines (Hirschmüller, 2008), so a block with little texture follows its neighbors.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.motion.jit import jit_inline, jit_kernel

SEARCH_RADIUS = 16
"""Shifts run from -SEARCH_RADIUS to SEARCH_RADIUS - 1 blocks on each axis."""

type _CostArray = NDArray[np.int16]

_WINDOW_SIDE = 2 * SEARCH_RADIUS
_SHIFT_COUNT = _WINDOW_SIDE**2
_PLANE_COUNT = 6
_MAX_COST = 120
"""Cost limit in 8-bit levels over all planes, so that an occluded block follows its neighbors."""
_STEP_PENALTY = 12
_JUMP_PENALTY = 160
_MIN_JUMP_PENALTY = 50
_UNREACHABLE_COST = 10_000
_SHIFTS = (
    np.mgrid[-SEARCH_RADIUS:SEARCH_RADIUS, -SEARCH_RADIUS:SEARCH_RADIUS].reshape(2, -1)[::-1].T
)
_SHIFT_PENALTIES = np.ceil(np.hypot(*_SHIFTS.T) / 4).astype(np.int16)
"""A small cost for long shifts, so that uniform areas get zero motion."""


def match_blocks(source: ImageArray, target: ImageArray) -> Float32Array:
    """Return the shift (h, w, 2), in pixels, of each pixel from RGB `source` to `target`."""
    source_planes, target_planes = _to_block_planes(source), _to_block_planes(target)
    _, height, width = source_planes.shape
    padding = (0, 0), (SEARCH_RADIUS, SEARCH_RADIUS), (SEARCH_RADIUS, SEARCH_RADIUS)
    costs, totals = np.empty((2, height, width, _SHIFT_COUNT), np.int16)
    strip = np.empty((_PLANE_COUNT, (height + _WINDOW_SIDE) * _WINDOW_SIDE), np.int16)
    padded_target = np.pad(target_planes, padding, "edge")
    _compute_costs(source_planes, padded_target, _SHIFT_PENALTIES, strip, costs)
    shift_indices = np.empty((height, width), np.intp)
    for is_reversed in (False, True):
        paths = np.full((2, 2, width, _SHIFT_COUNT + 2 * _WINDOW_SIDE), _UNREACHABLE_COST, np.int16)
        paths[..., _WINDOW_SIDE:-_WINDOW_SIDE] = paths[..., 0] = 0
        _aggregate_costs(costs, source_planes, is_reversed, paths, totals, shift_indices)
    shifts = 2 * _SHIFTS.astype(np.float32)[shift_indices]
    return shifts.repeat(2, 0).repeat(2, 1)[: source.shape[0], : source.shape[1]].copy()


def _to_block_planes(image: ImageArray) -> _CostArray:
    """Return each block's four luma values and two doubled chroma values, as (6, h / 2, w / 2)."""
    height, width = image.shape[:2]
    padded = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
    ycrcb = cv2.GaussianBlur(cv2.cvtColor(padded, cv2.COLOR_RGB2YCrCb), (3, 3), 0.7)
    corners = np.stack([ycrcb[y::2, x::2] for y in (0, 1) for x in (0, 1)]).astype(np.int16)
    chroma = corners[..., 1:].sum(0, dtype=np.int16) // 2
    return np.ascontiguousarray(np.concatenate([corners[..., 0], chroma.transpose(2, 0, 1)]))


@jit_kernel
def _compute_costs(
    source: _CostArray,
    padded_target: _CostArray,
    shift_penalties: _CostArray,
    strip: _CostArray,
    costs: _CostArray,
) -> None:
    """Score each shift of each block. `strip` (6, rows × window side) is a buffer.

    It holds the target's columns near x, so that the window of a block is one contiguous range.
    """
    for x in range(costs.shape[1]):
        for plane in range(_PLANE_COUNT):
            for row in range(padded_target.shape[1]):
                strip_row, target_row = (
                    strip[plane, row * _WINDOW_SIDE :],
                    padded_target[plane, row, x:],
                )
                for column in range(_WINDOW_SIDE):
                    strip_row[column] = target_row[column]
        for y in range(costs.shape[0]):
            block_costs = costs[y, x]
            block_costs[:] = 0
            for plane in range(_PLANE_COUNT):
                value, window = source[plane, y, x], strip[plane, y * _WINDOW_SIDE :]
                for index in range(_SHIFT_COUNT):
                    block_costs[index] += max(value, window[index]) - min(value, window[index])
            for index in range(_SHIFT_COUNT):
                capped_cost = min(block_costs[index], np.int16(_MAX_COST))
                block_costs[index] = capped_cost + shift_penalties[index]


@jit_inline
def _extend_path(
    costs: _CostArray, previous: _CostArray, contrast: int, current: _CostArray
) -> None:
    """Write the path costs of a block to `current`, from those of the `previous` block.

    Both arrays are padded by `_WINDOW_SIDE`, and element 0 holds their minimum. A jump in the
    shift costs less across a `contrast` in luma.
    """
    previous_minimum = previous[0]
    jump_cost = np.int16(previous_minimum + max(_JUMP_PENALTY - 4 * contrast, _MIN_JUMP_PENALTY))
    minimum = np.int16(_UNREACHABLE_COST)
    for index in range(_SHIFT_COUNT):
        center = index + _WINDOW_SIDE
        horizontal = min(previous[center - 1], previous[center + 1])
        vertical = min(previous[center - _WINDOW_SIDE], previous[center + _WINDOW_SIDE])
        step_cost = np.int16(min(horizontal, vertical) + _STEP_PENALTY)
        best = min(min(previous[center], step_cost), jump_cost)
        cost = np.int16(costs[index] + best - previous_minimum)
        current[center] = cost
        minimum = min(minimum, cost)
    current[0] = minimum


@jit_kernel
def _aggregate_costs(
    costs: _CostArray,
    planes: _CostArray,
    is_reversed: bool,
    paths: _CostArray,
    totals: _CostArray,
    shift_indices: NDArray[np.intp],
) -> None:
    """Sum the paths from the left and top into `totals` or, if `is_reversed`, add the other two.

    The reversed pass also writes each block's cheapest shift to `shift_indices`.
    """
    height, width = shift_indices.shape
    step = -1 if is_reversed else 1
    for row in range(height):
        y = height - 1 - row if is_reversed else row
        for column in range(width):
            x = width - 1 - column if is_reversed else column
            luma = planes[0, y, x]
            vertical = paths[0, (row + 1) % 2, x]
            contrast = abs(luma - planes[0, y - step, x]) if row else _JUMP_PENALTY
            _extend_path(costs[y, x], paths[0, row % 2, x], contrast, vertical)
            horizontal = paths[1, 0, (column + 1) % 2]
            previous = paths[1, 0, column % 2] if column else paths[1, 1, 0]
            contrast = abs(luma - planes[0, y, x - step]) if column else _JUMP_PENALTY
            _extend_path(costs[y, x], previous, contrast, horizontal)
            block_totals = totals[y, x]
            vertical, horizontal = vertical[_WINDOW_SIDE:], horizontal[_WINDOW_SIDE:]
            if not is_reversed:
                for index in range(_SHIFT_COUNT):
                    block_totals[index] = vertical[index] + horizontal[index]
                continue
            best_key = np.int32(_UNREACHABLE_COST * _SHIFT_COUNT)
            for index in range(_SHIFT_COUNT):
                total = np.int16(block_totals[index] + vertical[index] + horizontal[index])
                best_key = min(best_key, np.int32(np.int32(total) * _SHIFT_COUNT + index))
            shift_indices[y, x] = best_key % _SHIFT_COUNT
