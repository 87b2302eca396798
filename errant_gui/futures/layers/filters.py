"""Image filters that the layer modules share."""

from typing import cast

import cv2
import numpy as np

from errant_gui.core.types import BoolArray, Float32Array, Size


def blur(values: np.ndarray, sigma: float) -> Float32Array:
    return cast(Float32Array, cv2.GaussianBlur(values.astype(np.float32), (0, 0), sigma))


def blur_within(values: np.ndarray, mask: BoolArray, sigma: float) -> Float32Array:
    """Return the local mean of the `values` in `mask`, which is 0 far from the mask."""
    weights = mask if values.ndim == 2 else np.dstack([mask] * values.shape[2])
    return np.asarray(blur(values * weights, sigma) / (blur(weights, sigma) + 1e-4), np.float32)


def dilate(mask: BoolArray, radius: int) -> BoolArray:
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return np.asarray(cv2.dilate(mask.astype(np.uint8), kernel), bool)


def erode(mask: BoolArray, radius: int) -> BoolArray:
    return ~dilate(~mask, radius)


def compute_depth(mask: BoolArray) -> Float32Array:
    """Return each pixel's distance from the nearest pixel outside `mask`, at most 10,000."""
    depth = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(np.minimum(depth, 10_000), np.float32)


def resize[Array: np.ndarray](values: Array, size: Size) -> Array:
    """Resize by area averaging when shrinking, and bilinearly when enlarging."""
    interpolation = cv2.INTER_AREA if size[0] < values.shape[1] else cv2.INTER_LINEAR
    return cast(Array, cv2.resize(values, size, interpolation=interpolation))


def get_size(values: np.ndarray) -> Size:
    return values.shape[1], values.shape[0]


def smoothstep(values: np.ndarray, low: float, high: float) -> Float32Array:
    """Return a smooth ramp that is 0 for `values` up to `low`, and 1 from `high`."""
    fractions = np.clip((values - low) / (high - low), 0, 1)
    return np.asarray(fractions * fractions * (3 - 2 * fractions), np.float32)
