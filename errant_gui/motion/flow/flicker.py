"""Brightness matching of a frame pair, so that flicker and fades are not measured as motion.

In a smooth sky, a 0.1% change in brightness is equivalent to one pixel of motion, so the match
must be accurate. It is fitted on aligned thumbnails, because a pan also changes each pixel's value.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from errant_gui.core.types import Float32Array, Float64Array, Int64Array, Size
from errant_gui.motion.flow.pyramid import ImagePyramid, resize_flow
from errant_gui.motion.flow.solver import LevelIterations, refine_flow
from errant_gui.motion.jit import jit_inline, jit_kernel

_THUMBNAIL_WIDTH = 64
_THUMBNAIL_HEIGHT = 36
_PIXEL_COORDINATES = np.indices((_THUMBNAIL_HEIGHT, _THUMBNAIL_WIDTH), np.float32)[::-1].copy()
_CENTER = _PIXEL_COORDINATES[:, -1:, -1:] / 2
_PATCH_INDICES = (
    _PIXEL_COORDINATES[0] // 8 + _PIXEL_COORDINATES[1] // 6 * (_THUMBNAIL_WIDTH // 8)
).astype(np.int64)
_GAIN_EXPONENTS = ((0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (2, 0))
"""Exponents of y and x in the gain polynomial. On old film the gain varies across the image."""
_PRIOR_SCALES = np.array([0.05, *[0.003] * 5, 0.01, 0.01])
"""Typical magnitudes of the six gain coefficients, the offset and the curvature."""

_MIN_INTENSITY_RANGE = 2 / 255
"""A thumbnail with a smaller intensity range is treated as blank."""
_UNCLIPPED_FRACTION = 0.96
"""Central fraction of a thumbnail's intensity range that is assumed not to be clipped."""
_MIN_SAMPLE_COUNT = 50
_REWEIGHTING_ITERATIONS = 5
_ALIGNMENT_ITERATIONS = LevelIterations(warps=6, sweeps=20, omega=1.9)
_TARGET_CONTRAST = 0.04
"""Standard deviation of the high-pass detail, so that dim and bright frames align equally."""


@dataclass(frozen=True, eq=False)
class FlickerModel:
    """Half the change in intensity I between two frames: offset + gain(x, y)·I + curvature·I²."""

    offset: float
    gain: Float32Array
    """Coefficients (3, 3), indexed by the exponents of y and x, which range from −1 to 1."""
    curvature: float
    first_range: tuple[float, float]
    second_range: tuple[float, float]

    def match_brightness(
        self, first: Float32Array, second: Float32Array
    ) -> tuple[Float32Array, Float32Array]:
        """Return one pyramid level of each frame, adjusted to their mean brightness."""
        height, width = first.shape
        result = np.empty((2, height, width), np.float32)
        _match_brightness(
            first,
            second,
            _get_polynomial_basis(height) @ self.gain,
            np.array([self.offset, self.curvature], np.float32),
            np.array([self.first_range, self.second_range], np.float32),
            result,
        )
        return result[0], result[1]


@jit_kernel
def _match_brightness(
    first: Float32Array,
    second: Float32Array,
    row_gains: Float32Array,
    tone: Float32Array,
    ranges: Float32Array,
    result: Float32Array,
) -> None:
    """Fill `result` (2, height, width). `row_gains` (height, 3) are the coefficients of 1, x, x².

    `tone` is (offset, curvature), and `ranges` (2, 2) holds each frame's extreme intensities.
    """
    height, width = first.shape
    offset, curvature = tone[0], tone[1]
    # Intensities that are clipped in one frame must be clipped in both.
    black_level, white_level = np.float32(-1e9), np.float32(1e9)
    for y in range(height):
        gains = row_gains[y, 0], row_gains[y, 1], row_gains[y, 2]
        # A row's gain is extreme at its ends, or at the pixel that holds the parabola's vertex.
        vertex = -gains[1] / (2 * gains[2]) if abs(gains[1]) < 2 * abs(gains[2]) else 0.0
        for x in (0, min(int((vertex + 1) * width / 2), width - 1), width - 1):
            gain = _evaluate_gain(gains, x, width)
            for frame in range(2):
                low, high = ranges[frame, 0], ranges[frame, 1]
                sign = np.float32(1 - 2 * frame)
                black_level = max(
                    black_level, low + sign * _get_change(low, gain, offset, curvature)
                )
                white_level = min(
                    white_level, high + sign * _get_change(high, gain, offset, curvature)
                )
    for y in range(height):
        gains = row_gains[y, 0], row_gains[y, 1], row_gains[y, 2]
        for x in range(width):
            gain = _evaluate_gain(gains, x, width)
            a = first[y, x] + _get_change(first[y, x], gain, offset, curvature)
            b = second[y, x] - _get_change(second[y, x], gain, offset, curvature)
            result[0, y, x] = min(max(a, black_level), white_level)
            result[1, y, x] = min(max(b, black_level), white_level)


@jit_inline
def _evaluate_gain(gains: tuple[np.float32, ...], column: int, width: int) -> np.float32:
    x = np.float32(np.int32(2 * column + 1 - width)) * np.float32(1 / width)
    return gains[0] + x * (gains[1] + x * gains[2])


@jit_inline
def _get_change(
    intensity: np.float32, gain: np.float32, offset: np.float32, curvature: np.float32
) -> np.float32:
    return offset + intensity * (gain + intensity * curvature)


def estimate_flicker(
    first: ImagePyramid, second: ImagePyramid, global_shift: tuple[float, float] | None = None
) -> FlickerModel | None:
    """Return the brightness change between two frames, or None if either is blank.

    `global_shift` (x, y), in pixels of level 0, initializes the alignment.
    """
    a = first.get_feature(_create_thumbnail)
    b = second.get_feature(_create_thumbnail)
    if min(np.ptp(a), np.ptp(b)) < _MIN_INTENSITY_RANGE:
        return None
    relative_shift = np.divide(global_shift or (0, 0), (first.width, first.height))
    half_flow = _compute_thumbnail_flow(first, second, relative_shift) * np.float32(0.5)
    a = _sample_unclipped(a, _PIXEL_COORDINATES - half_flow)
    b = _sample_unclipped(b, _PIXEL_COORDINATES + half_flow)
    is_valid = np.isfinite(a + b)
    # Regressing on the mean of the two keeps noise from biasing the slope.
    mean_intensity = (a + b)[is_valid] / 2
    half_change = (b - a)[is_valid] / 2
    terms = np.ones((len(_PRIOR_SCALES), len(mean_intensity)))
    terms[:-2] = _get_gain_basis().compress(is_valid.ravel(), axis=1) * mean_intensity
    terms[-1] = mean_intensity**2
    *coefficients, offset, curvature = _fit_robust_regression(
        terms, half_change, _PATCH_INDICES[is_valid]
    )
    gain = np.zeros((3, 3), np.float32)
    gain[tuple(zip(*_GAIN_EXPONENTS, strict=True))] = coefficients
    return FlickerModel(offset, gain, curvature, first.intensity_range, second.intensity_range)


@lru_cache(maxsize=64)
def _get_polynomial_basis(length: int) -> Float32Array:
    """Return 1, x and x² at `length` pixel centers between −1 and 1: (length, 3)."""
    x = (2 * np.arange(length) + 1) / length - 1
    return np.vander(x, 3, increasing=True).astype(np.float32)


@cache
def _get_gain_basis() -> Float32Array:
    """Return the terms of `_GAIN_EXPONENTS` at the pixels of a thumbnail: (6, pixels)."""
    y, x = _get_polynomial_basis(_THUMBNAIL_HEIGHT), _get_polynomial_basis(_THUMBNAIL_WIDTH)
    return np.array([np.outer(y[:, i], x[:, j]).ravel() for i, j in _GAIN_EXPONENTS])


def _create_thumbnail(pyramid: ImagePyramid) -> Float32Array:
    level = pyramid[max(pyramid.level_count - 6, 0)]
    return np.asarray(
        cv2.resize(level, (_THUMBNAIL_WIDTH, _THUMBNAIL_HEIGHT), interpolation=cv2.INTER_AREA)
    )


def _compute_thumbnail_flow(
    first: ImagePyramid, second: ImagePyramid, relative_shift: Float64Array
) -> Float32Array:
    """Return the flow (2, height, width) of the high-pass thumbnails, which have no flicker."""
    flow = np.zeros((2, _THUMBNAIL_HEIGHT // 4, _THUMBNAIL_WIDTH // 4), np.float32)
    # The first resize doubles the values without enlarging the array.
    flow.T[:] = relative_shift * (_THUMBNAIL_WIDTH, _THUMBNAIL_HEIGHT) / 8
    levels = (pyramid.get_feature(_create_high_pass_levels) for pyramid in (first, second))
    for a, b in zip(*levels, strict=True):
        flow = resize_flow(flow, a.shape, 2)
        refine_flow(a, b, flow, _ALIGNMENT_ITERATIONS)
    return flow


def _create_high_pass_levels(pyramid: ImagePyramid) -> list[Float32Array]:
    thumbnail = pyramid.get_feature(_create_thumbnail)
    return [
        _apply_high_pass(thumbnail, (_THUMBNAIL_WIDTH // factor, _THUMBNAIL_HEIGHT // factor))
        for factor in (4, 2, 1)
    ]


def _apply_high_pass(thumbnail: Float32Array, size: Size) -> Float32Array:
    detail = np.asarray(cv2.resize(thumbnail, size, interpolation=cv2.INTER_AREA), np.float32)
    detail -= cv2.GaussianBlur(detail, (0, 0), 1.5, borderType=cv2.BORDER_REPLICATE)
    detail *= _TARGET_CONTRAST / (detail.std() + 1e-3)
    return detail


def _sample_unclipped(thumbnail: Float32Array, coordinates: Float32Array) -> Float32Array:
    """Sample `thumbnail` at `coordinates`. Return NaN outside it and where it may be clipped."""
    values = cv2.remap(
        thumbnail,
        coordinates[0],
        coordinates[1],
        cv2.INTER_LINEAR,
        None,
        cv2.BORDER_REPLICATE,
    )
    is_outside = abs(coordinates - _CENTER) > _CENTER + 0.25
    darkest = thumbnail.min()
    brightest = thumbnail.max()
    is_clipped = abs(2 * values - darkest - brightest) > _UNCLIPPED_FRACTION * (brightest - darkest)
    return np.where(is_outside[0] | is_outside[1] | is_clipped, np.float32("nan"), values)


def _compute_median(values: Float64Array) -> float:
    """Return `np.median(values)`, without its overhead, which exceeds the time of this sort."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _fit_robust_regression(
    terms: Float64Array, values: Float32Array, patch_indices: Int64Array
) -> list[float]:
    """Fit `values` (n,) as a weighted sum of `terms` (8, n), by reweighted least squares."""
    if len(values) < _MIN_SAMPLE_COUNT:
        return [0.0] * len(terms)
    prior_precision = np.diag(_PRIOR_SCALES**-2)
    residuals = values - _compute_median(values / terms[0]) * terms[0]
    for _ in range(_REWEIGHTING_ITERATIONS):
        weights = 1 / (1 + (residuals / (3 * _compute_median(abs(residuals)) + 1e-5)) ** 2) ** 2
        weighted = terms * weights
        normal_matrix = weighted @ terms.T
        moments = weighted @ values
        residuals = (
            values - np.linalg.solve(normal_matrix + 1e-10 * prior_precision, moments) @ terms
        )
    # Grain averages out within a patch and misalignment does not. The larger the remaining
    # residual, the more the fit is regularized towards zero change.
    residual_variance = (
        np.square(np.bincount(patch_indices, weights * residuals)).sum() / weights.sum()
    )
    regularized_matrix = normal_matrix + (residual_variance + 1e-10) * prior_precision
    return [float(term) for term in np.linalg.solve(regularized_matrix, moments)]
