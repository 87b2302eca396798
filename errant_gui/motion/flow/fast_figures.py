"""Recovery of figures that move farther than their own size between two frames.

Such a figure is invisible at the pyramid levels where its displacement is small enough for the
solver. Its displacement is found by correlating the detail that the flow leaves unexplained.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from errant_gui.core.types import Float32Array
from errant_gui.motion.flow.correlation import cross_correlate
from errant_gui.motion.flow.detail_pair import DetailPair

_WINDOW_SIZE = 5
_MIN_ERROR = 0.008**2
_MIN_NOISE_RATIO = 8
"""A pixel is unexplained if its error exceeds `_MIN_ERROR` and this multiple of the noise."""
_MIN_PIXEL_COUNT = 30
_SEARCH_RADIUS_FRACTION = 0.12
"""Largest displacement, as a fraction of the longer side."""
_MIN_DISPLACEMENT = 3
_CANDIDATE_COUNT = 3
_MIN_PEAK_CORRELATION = 0.08
_MAX_ERROR_RATIO = 0.35
"""A displacement replaces the flow where it reduces the error to this fraction."""


def recover_fast_figures(
    pair: DetailPair,
    local_flow: Float32Array,
    flow_warped: Float32Array,
    global_warped: Float32Array,
    noise: float,
) -> None:
    """Correct `local_flow`, the deviation from the global motion, and `flow_warped` in place.

    `flow_warped` and `global_warped` are the second frame aligned by the flow and by the global
    motion. `noise` is the squared difference that remains in aligned regions.
    """
    threshold = max(_MIN_ERROR, _MIN_NOISE_RATIO * noise)
    flow_error = pair.compute_error(flow_warped, _WINDOW_SIZE)
    global_error = pair.compute_error(global_warped, _WINDOW_SIZE)
    is_changed = global_error > threshold
    is_unexplained = is_changed & (flow_error > np.maximum(threshold, 0.15 * global_error))
    if np.count_nonzero(is_unexplained) < _MIN_PIXEL_COUNT:
        return
    best_error = np.minimum(flow_error, global_error)
    for dx, dy in _find_displacements(pair.first * is_unexplained, global_warped * is_changed):
        shifted = _shift_plane(global_warped, -dx, -dy)
        error = pair.compute_error(shifted, _WINDOW_SIZE)
        is_match = is_changed & (error < _MAX_ERROR_RATIO * best_error)
        if np.count_nonzero(is_match) < _MIN_PIXEL_COUNT:
            continue
        is_match &= _shift_plane(global_error, -dx, -dy) > threshold
        mask = cv2.morphologyEx(is_match.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        if np.count_nonzero(mask) < _MIN_PIXEL_COUNT:
            continue
        is_match = mask > 0
        # The background that the figure covers has no match, so the solver's flow there is false.
        footprint = cv2.dilate(mask, np.ones((_WINDOW_SIZE,) * 2, np.uint8)).astype(np.float32)
        is_occluded = is_unexplained & (_shift_plane(footprint, dx, dy) > 0)
        local_flow[:, is_occluded] = 0
        flow_warped[is_occluded] = global_warped[is_occluded]
        local_flow[:, is_match] = [[dx], [dy]]
        flow_warped[is_match] = shifted[is_match]
        best_error[is_match] = error[is_match]
        is_unexplained &= ~is_match


def _find_displacements(first: Float32Array, second: Float32Array) -> Iterator[tuple[int, int]]:
    """Yield (dx, dy) of the highest peaks of the cross-correlation."""
    radius = max(int(_SEARCH_RADIUS_FRACTION * max(first.shape)), _MIN_DISPLACEMENT + 1)
    correlation = cross_correlate(first, second, radius, radius)
    min_peak = _MIN_PEAK_CORRELATION * cv2.norm(first) ** 2
    x = y = radius
    for _ in range(_CANDIDATE_COUNT):
        cv2.circle(correlation, (x, y), _MIN_DISPLACEMENT - 1, 0, cv2.FILLED)
        _, peak, _, (x, y) = cv2.minMaxLoc(correlation)
        if peak <= min_peak:
            return
        yield x - radius, y - radius


def _shift_plane(plane: Float32Array, dx: int, dy: int) -> Float32Array:
    """Return `plane` translated by (dx, dy), padded with zeros."""
    margin = max(abs(dx), abs(dy))
    height, width = plane.shape
    padded = cv2.copyMakeBorder(plane, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    return np.asarray(padded[margin - dy :, margin - dx :][:height, :width], np.float32)
