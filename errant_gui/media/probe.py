"""Decoding of stored frames and computation of the statistics used for format detection."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import prod

import numpy as np
lazy import cv2

from errant_gui.core.types import Float32Array
from errant_gui.media.frame_converter import resize_image
from errant_gui.media.letterbox import compute_line_profile
from errant_gui.media.picture_edges import convert_to_gray, measure_edges, sample_rows
from errant_gui.media.planes import FramePlanes, PlaneArray
from errant_gui.media.probe_data import FrameMetric, FrameProfile, ProbeSample
from errant_gui.media.source import StoredFrameSource

_PROBE_WIDTH = 384
_MAX_PIXEL_DIFFERENCE = 64
# Downscaling a field to this size preserves motion and removes most noise.
_COARSE_SIZE = (64, 36)
_OVERLAY_ROW_COUNT = 6
_PROFILE_INTERVAL_FRAMES = 12
_MIN_SAMPLE_PIXELS = 20_000_000  # Two seconds of DVD video, or ten HD frames.


@dataclass(frozen=True)
class _FieldFeatures:
    """A frame's bottom field, its prediction from the top field, and both fields downscaled."""

    bottom_field: PlaneArray
    predicted_bottom: PlaneArray
    coarse_fields: tuple[PlaneArray, PlaneArray]
    detail: float


def compute_capped_mse(first: PlaneArray, second: PlaneArray) -> float:
    """Return the mean squared difference, capped per pixel so that a caption cannot dominate it."""
    capped = cv2.threshold(
        cv2.absdiff(first, second), _MAX_PIXEL_DIFFERENCE, _MAX_PIXEL_DIFFERENCE, cv2.THRESH_TRUNC
    )[1]
    return cv2.norm(capped, cv2.NORM_L2SQR) / first.size


def _compute_field_changes(previous: PlaneArray, current: PlaneArray) -> tuple[float, float]:
    """Return the fourth-power mean difference, in which a small moving object outweighs noise.

    The second value omits the `_OVERLAY_ROW_COUNT` consecutive rows that differ most.
    """
    powers = np.square(np.square(current - previous))
    row_sums = powers.sum(axis=1, dtype=np.float64)
    masked_sum = row_sums.sum() - np.convolve(row_sums, np.ones(_OVERLAY_ROW_COUNT)).max()
    return float(powers.mean() ** 0.25), float((max(masked_sum, 0) / powers.size) ** 0.25)


def _average_lines(above: PlaneArray, below: PlaneArray) -> PlaneArray:
    return cv2.addWeighted(above, 0.5, below, 0.5, 0)


def _extract_field_features(planes: FramePlanes) -> _FieldFeatures:
    # Crop burnt-in timecodes and videotape edge noise, which change even in duplicate frames.
    margin = planes.size[1] // 20 * 2
    cropped = planes.arrays[0][margin : planes.size[1] - margin]
    size = _PROBE_WIDTH, max(len(cropped), 8)
    lines = convert_to_gray(planes, cv2.resize(cropped, size, interpolation=cv2.INTER_NEAREST))
    top = lines[::2]
    bottom = lines[1::2]
    # Use an integer scale factor, for which OpenCV's area averaging is fast.
    row_count = len(bottom) // _COARSE_SIZE[1] * _COARSE_SIZE[1] or len(bottom)
    coarse_fields = [
        resize_image(field[:row_count].astype(np.float32), _COARSE_SIZE) for field in (top, bottom)
    ]
    detail = compute_capped_mse(top[1:-1], _average_lines(top[:-2], top[2:]))
    return _FieldFeatures(
        bottom[: len(top) - 1],
        _average_lines(top[:-1], top[1:]),
        (coarse_fields[0], coarse_fields[1]),
        detail,
    )


def _compute_metrics(previous: _FieldFeatures | None, current: _FieldFeatures) -> list[float]:
    if previous is None or previous.bottom_field.shape != current.bottom_field.shape:
        own_comb = compute_capped_mse(current.predicted_bottom, current.bottom_field)
        return [np.nan, np.nan, own_comb, np.nan, np.nan, current.detail, np.nan, np.nan]
    changes, masked_changes = zip(
        *map(_compute_field_changes, previous.coarse_fields, current.coarse_fields, strict=True),
        strict=True,
    )
    return [
        *changes,
        compute_capped_mse(current.predicted_bottom, current.bottom_field),
        compute_capped_mse(current.predicted_bottom, previous.bottom_field),
        compute_capped_mse(previous.predicted_bottom, current.bottom_field),
        current.detail,
        *masked_changes,
    ]


def iter_frame_metrics(
    source: StoredFrameSource, frame_range: range
) -> Iterator[tuple[FramePlanes | None, list[float]]]:
    """Yield each stored frame with its `FrameMetric` values, which are NaN where unknown."""
    previous = None
    for frame_number in frame_range:
        planes = source.read_planes(frame_number)
        current = (
            None
            if planes is None or frame_number in source.corrupt_frames
            else _extract_field_features(planes)
        )
        yield (
            planes,
            [np.nan] * len(FrameMetric) if current is None else _compute_metrics(previous, current),
        )
        previous = current


def to_metrics_array(rows: list[list[float]]) -> Float32Array:
    return np.array(rows, np.float32).reshape(-1, len(FrameMetric))


def compute_frame_profile(planes: FramePlanes, pixel_aspect: Fraction) -> FrameProfile:
    gray = convert_to_gray(planes, planes.arrays[0])
    rows, row_level = compute_line_profile(gray)
    columns, column_level = compute_line_profile(cv2.transpose(gray))
    return FrameProfile(
        planes.size,
        pixel_aspect,
        planes.orientation,
        planes.color_encoding,
        planes.is_rgb,
        planes.flagged_interlaced,
        rows,
        columns,
        (row_level, column_level),
        tuple(measure_edges(planes, sample_rows(planes)).ravel().tolist()),
    )


def probe_frame_range(
    source: StoredFrameSource, frame_range: range, rate: int, deadline: float = np.inf
) -> ProbeSample:
    """Probe `frame_range`, stopping at `deadline` once `_MIN_SAMPLE_PIXELS` have been decoded.

    `rate` is the stored frames per second, or 0 for an image sequence. `deadline` is a
    `time.monotonic` value.
    """
    rows: list[list[float]] = []
    profiles: list[FrameProfile] = []
    for planes, row in iter_frame_metrics(source, frame_range):
        if planes and (len(rows) % _PROFILE_INTERVAL_FRAMES == 0 or not profiles):
            profiles.append(compute_frame_profile(planes, source.pixel_aspect))
        rows.append(row)
        if (
            profiles
            and len(rows) * prod(profiles[0].size) > _MIN_SAMPLE_PIXELS
            and time.monotonic() > deadline
        ):
            break
    corrupt_frame_count = len(source.corrupt_frames.intersection(frame_range[: len(rows)]))
    return ProbeSample(rate, to_metrics_array(rows), tuple(profiles), corrupt_frame_count)
