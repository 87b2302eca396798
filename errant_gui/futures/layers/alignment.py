"""Align other frames of a shot with a still, and measure where they differ from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from errant_gui.core.types import Float32Array, Float64Array, ImageArray, Size
from errant_gui.futures.layers import filters

_WORKING_AREA = 384 * 216
_MIN_WORKING_SIDE = 32
_FEATURE_COUNT = 400
_MIN_INLIER_COUNT = 10
_MAX_SCALE_CHANGE = 1.5
_MIN_OVERLAP = 0.4
_MIN_AGREEMENT = 0.5
"""Fraction of the overlap in which a frame must equal the still to count as the same view."""
_TOLERANCE_RANGE = 0.12, 0.35
"""Differences, in standard deviations of the still, between which a change rises from 0 to 1."""
_MIN_CONTRAST = 25
"""Lower bound of that standard deviation, in 8-bit levels, so that noise is not a change."""


class AlignedFrame(NamedTuple):
    """Another frame of the still's shot, with its registration to the still."""

    image: ImageArray
    transform: Float64Array
    """Affine matrix (2, 3) from the still to `image`, in pixels of the working size."""
    gain: float
    """Factor that gives `image` the still's exposure."""
    change: Float32Array
    """At the working size: 0 where the frame equals the still, up to 1, and NaN outside it."""

    def warp_to_still(self, size: Size) -> ImageArray:
        """Return `image` in the coordinates and exposure of the still, at `size`."""
        working_size = filters.get_size(self.change)
        source_size = filters.get_size(self.image)
        transform = (
            _create_resize_matrix(working_size, source_size)
            @ np.vstack([self.transform, (0, 0, 1)])
            @ _create_resize_matrix(size, working_size)
        )
        warped = _warp_affine(self.image, transform[:2], size, cv2.BORDER_REPLICATE)
        return cast(ImageArray, cv2.convertScaleAbs(warped, alpha=self.gain))


def get_working_size(image: ImageArray) -> Size:
    """Return the size, with square pixels, at which `image` is aligned and segmented."""
    height, width = image.shape[:2]
    scale = math.sqrt(_WORKING_AREA / (width * height))
    return (
        max(round(width * scale), _MIN_WORKING_SIDE),
        max(round(height * scale), _MIN_WORKING_SIDE),
    )


def resize_to_working_size(image: ImageArray) -> ImageArray:
    return filters.resize(image, get_working_size(image))


def align_frames(still: ImageArray, frames: Sequence[ImageArray]) -> list[AlignedFrame]:
    """Register the RGB `frames` with `still`, and omit those that show another view."""
    if not frames:
        return []
    reference = resize_to_working_size(still)
    reference_features = _detect_features(reference)
    smooth_reference = cv2.GaussianBlur(reference, (0, 0), 0.8).astype(np.float32)
    aligned_frames = []
    for frame in frames:
        small_frame = resize_to_working_size(frame)
        smooth_frame = cv2.GaussianBlur(small_frame, (0, 0), 0.8).astype(np.float32)
        # Features on a large figure can outnumber those of the background, so a fixed camera
        # is always a candidate.
        candidates = [
            AlignedFrame(
                frame, transform, *_compare_images(smooth_reference, smooth_frame, transform)
            )
            for transform in (
                np.eye(2, 3),
                *_estimate_transforms(reference_features, _detect_features(small_frame)),
            )
        ]
        best = min(candidates, key=lambda candidate: _compute_mean_change(candidate.change))
        if _compute_mean_change(best.change) <= 1 - _MIN_AGREEMENT:
            aligned_frames.append(best)
    return aligned_frames


def compute_change_map(aligned_frames: Sequence[AlignedFrame]) -> Float32Array | None:
    """Return the fraction of the frames that differ from the still at each pixel.

    It is near 1 on a figure that is elsewhere in the other frames, and NaN where no frame overlaps
    the still. The result is None if there are no frames.
    """
    if not aligned_frames:
        return None
    changes = np.stack([frame.change for frame in aligned_frames])
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(changes, 0) / np.isfinite(changes).sum(0), np.float32)


def _detect_features(image: ImageArray) -> tuple[Float32Array, ImageArray | None]:
    detector = cv2.ORB.create(_FEATURE_COUNT, nlevels=3, edgeThreshold=15, fastThreshold=7)
    keypoints, descriptors = detector.detectAndCompute(
        cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None
    )
    points = np.array([keypoint.pt for keypoint in keypoints], np.float32)
    return points, cast(ImageArray | None, descriptors)


def _estimate_transforms(
    source: tuple[Float32Array, ImageArray | None], target: tuple[Float32Array, ImageArray | None]
) -> list[Float64Array]:
    """Return the affine matrix that maps most `source` features to `target`, or an empty list."""
    if source[1] is None or target[1] is None:
        return []
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(source[1], target[1])
    if len(matches) < _MIN_INLIER_COUNT:
        return []
    source_points = source[0][[match.queryIdx for match in matches]]
    target_points = target[0][[match.trainIdx for match in matches]]
    # OpenCV's refinement calls BLAS, which the packaged app omits, so NumPy refits the inliers.
    _, inlier_mask = cv2.estimateAffinePartial2D(
        source_points, target_points, ransacReprojThreshold=2, maxIters=500, refineIters=0
    )
    inliers = np.flatnonzero(inlier_mask)
    if len(inliers) < _MIN_INLIER_COUNT:
        return []
    design_matrix = np.column_stack([source_points[inliers], np.ones(len(inliers))])
    transform = np.linalg.lstsq(design_matrix, target_points[inliers])[0].T
    scales = np.linalg.svd(transform[:, :2], compute_uv=False)
    return [transform] if 1 / _MAX_SCALE_CHANGE < scales[1] <= scales[0] < _MAX_SCALE_CHANGE else []


def _compare_images(
    reference: Float32Array, image: Float32Array, transform: Float64Array
) -> tuple[float, Float32Array]:
    """Return the `gain` and the `change` of an `AlignedFrame`."""
    size = filters.get_size(reference)
    warped = _warp_affine(image, transform, size, cv2.BORDER_REPLICATE)
    coverage = _warp_affine(np.ones(size[::-1], np.float32), transform, size, cv2.BORDER_CONSTANT)
    reference_samples, samples = reference[::4, ::4, 1], warped[::4, ::4, 1]
    gain = float(np.clip(np.median((reference_samples + 8) / (samples + 8)), 0.75, 1.33))
    warped *= gain
    # Compare with the range of each 3 × 3 neighborhood, to tolerate a registration error of 1 px.
    kernel = np.ones((3, 3), np.uint8)
    excess = cv2.max(reference - cv2.dilate(warped, kernel), cv2.erode(warped, kernel) - reference)
    difference = np.maximum.reduce(cv2.split(excess))
    low, high = np.multiply(
        _TOLERANCE_RANGE, max(float(reference_samples.std()), _MIN_CONTRAST)
    ).tolist()
    change = np.clip((difference - low) / (high - low), 0, 1)
    return gain, np.where(coverage > 0.5, change, np.float32(np.nan))


def _compute_mean_change(change: Float32Array) -> float:
    """Return the mean of `change` over the overlap, or 1 if the overlap is too small."""
    values = change[np.isfinite(change)]
    return float(values.mean()) if values.size >= _MIN_OVERLAP * change.size else 1.0


def _warp_affine[Array: np.ndarray](
    image: Array, transform: Float64Array, size: Size, border_mode: int
) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cast(Array, cv2.warpAffine(image, transform, size, flags=flags, borderMode=border_mode))


def _create_resize_matrix(source_size: Size, target_size: Size) -> Float64Array:
    """Return the matrix (3, 3) that maps pixel centers of `source_size` to `target_size`."""
    x_scale, y_scale = np.divide(target_size, source_size)
    return np.array([[x_scale, 0, (x_scale - 1) / 2], [0, y_scale, (y_scale - 1) / 2], [0, 0, 1]])
