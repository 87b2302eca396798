"""Estimation of a large translation between two frames, which initializes the solver."""

import cv2
import numpy as np

from errant_gui.core.types import Float32Array
from errant_gui.motion.flow.correlation import apply_band_pass, cross_correlate
from errant_gui.motion.flow.pyramid import PYRAMID_RATIO, ImagePyramid

_LEVEL = 7
"""Pyramid level that is correlated. It is 128 pixels wide for a frame of 960."""
_MIN_LEVEL_SIZE = 16
_MAX_SHIFT_FRACTION = 0.45
"""Largest shift on each axis, as a fraction of the image size."""
_MIN_SHIFT = 2
"""The solver converges from zero for a smaller shift, in pixels of `_LEVEL`."""
_CONTRAST_FLOOR = 0.004
_MIN_PEAK_CORRELATION = 0.15
_MIN_PEAK_RATIO = 1.5
"""The peak must exceed the correlation near zero shift by this factor, which rejects aliases."""


def estimate_global_shift(first: ImagePyramid, second: ImagePyramid) -> tuple[float, float]:
    """Return the dominant translation (x, y) in pixels of level 0; zero if small or ambiguous."""
    level = _select_level(first)
    height, width = first[level].shape
    if min(height, width) < _MIN_LEVEL_SIZE:
        return 0.0, 0.0
    a, b = first.get_feature(_normalize_contrast), second.get_feature(_normalize_contrast)
    radius_x, radius_y = int(_MAX_SHIFT_FRACTION * width), int(_MAX_SHIFT_FRACTION * height)
    correlation = cross_correlate(a, b, radius_x, radius_y)
    _, peak, _, (peak_x, peak_y) = cv2.minMaxLoc(correlation)
    small_shift_peak = correlation[
        radius_y - _MIN_SHIFT + 1 : radius_y + _MIN_SHIFT,
        radius_x - _MIN_SHIFT + 1 : radius_x + _MIN_SHIFT,
    ].max()
    energy = cv2.norm(a) * cv2.norm(b)
    if peak <= max(_MIN_PEAK_CORRELATION * energy, _MIN_PEAK_RATIO * float(small_shift_peak)):
        return 0.0, 0.0
    scale = PYRAMID_RATIO**-level
    return (peak_x - radius_x) * scale, (peak_y - radius_y) * scale


def _select_level(pyramid: ImagePyramid) -> int:
    return min(_LEVEL, pyramid.level_count - 1)


def _normalize_contrast(pyramid: ImagePyramid) -> Float32Array:
    """Return detail of uniform local contrast, so that area and not contrast decides the peak."""
    detail = apply_band_pass(pyramid[_select_level(pyramid)])
    contrast = np.asarray(cv2.blur(abs(detail), (7, 7)), np.float32)
    return np.asarray(detail / (contrast + _CONTRAST_FLOOR), np.float32)
