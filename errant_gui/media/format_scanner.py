"""Per-frame measurements of picture edges and combing, taken from frames as they are decoded."""

import zlib
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from errant_gui.core.types import ImageArray, Size
from errant_gui.media.picture_edges import THICKNESS, measure_edges, sample_rows
from errant_gui.media.planes import FramePlanes
from errant_gui.media.probe import compute_capped_mse

FRAME_RECORD = np.dtype(
    [("edges", "<i2", (2, 2, 2)), ("scan", "u1"), ("is_combed", "?"), ("change", "u1")]
)
"""An `EdgeArray`, the results of `classify_scan`, and the mean change from the previous frame."""

type FrameRecords = NDArray[Any]

_MIN_RELATIVE_COMB = 0.08
_MIN_COMB = 0.15
"""A difference in combing is noise below `_MIN_RELATIVE_COMB` times the combing, plus this."""
_STRONG_RELATIVE_COMB = 0.25
_STRONG_COMB = 0.5
"""The same for a difference that a few sharp horizontal edges, as in a title, cannot cause."""


class ScanEvidence(IntEnum):
    """The scan type that a frame and its predecessor indicate. The values are stored."""

    NONE = 0
    PROGRESSIVE = 1
    TOP_FIRST = 2
    BOTTOM_FIRST = 3


def _compute_comb(top_frame: ImageArray, bottom_frame: ImageArray) -> float:
    """Return the combing of the top field of one frame woven with the bottom field of another."""
    top, bottom = top_frame[::2], bottom_frame[1::2]
    predicted = cv2.addWeighted(top[:-1], 0.5, top[1:], 0.5, 0)
    return compute_capped_mse(predicted, bottom[: len(predicted)])


def classify_scan(previous: ImageArray, current: ImageArray) -> tuple[ScanEvidence, bool]:
    """Return the scan that consecutive frames indicate, and whether they certainly comb.

    Fields can be paired across the frames in two ways. In interlaced video one pair is one field
    period apart, like a frame's own fields, and the other is three apart. In progressive video both
    are one frame apart, and so comb equally. Fine stripes raise both alike.
    """
    own_comb = (_compute_comb(previous, previous) + _compute_comb(current, current)) / 2
    top_first_comb = _compute_comb(current, previous)
    bottom_first_comb = _compute_comb(previous, current)
    low_comb, high_comb = sorted((top_first_comb, bottom_first_comb))
    noise = _MIN_RELATIVE_COMB * min(own_comb, low_comb) + _MIN_COMB
    asymmetry = high_comb - low_comb
    if asymmetry > max(noise, 0.6 * abs(high_comb - own_comb)):
        is_top_first = top_first_comb < bottom_first_comb
        evidence = ScanEvidence.TOP_FIRST if is_top_first else ScanEvidence.BOTTOM_FIRST
        return evidence, asymmetry > _STRONG_RELATIVE_COMB * low_comb + _STRONG_COMB
    is_progressive = low_comb - own_comb > max(noise, 2 * asymmetry)
    return ScanEvidence.PROGRESSIVE if is_progressive else ScanEvidence.NONE, False


def _crop_tape_noise(rows: ImageArray) -> ImageArray:
    margin = len(rows) // 40 * 2  # An even margin preserves the field parity.
    return rows[margin : len(rows) - margin]


class FormatScanner:
    """Collector of a `FRAME_RECORD` for each of `stored_frames`, in a film of `stored_size`.

    The first is compared with the stored frame `previous_frame`, which is None at the film's start.
    """

    def __init__(
        self, stored_frames: Iterable[int], previous_frame: int | None, stored_size: Size
    ) -> None:
        self._previous_frame = previous_frame
        self._row_indices = {frame: row_index for row_index, frame in enumerate(stored_frames)}
        self._stored_size = stored_size
        self._records = np.zeros(len(self._row_indices), FRAME_RECORD)
        # A frame that cannot be measured is recorded like a black one.
        self._records["edges"][..., THICKNESS] = np.array(stored_size)[:, None] // 2
        self._last_frame = -1
        self._previous_rows: ImageArray | None = None

    def add_frame(self, stored_frame: int, planes: FramePlanes) -> None:
        """Measure a decoded frame. Frames that do not arrive in ascending order are ignored."""
        if stored_frame == self._previous_frame and self._last_frame < 0:
            self._previous_rows = _crop_tape_noise(sample_rows(planes))
        if stored_frame <= self._last_frame or stored_frame not in self._row_indices:
            return
        self._last_frame = stored_frame
        record = self._records[self._row_indices[stored_frame]]
        rows = sample_rows(planes)
        x_scale, y_scale = np.divide(self._stored_size, planes.size)
        if abs(x_scale / y_scale - 1) < 0.02:
            record["edges"] = measure_edges(planes, rows)
            record["edges"][..., THICKNESS] = np.rint(record["edges"][..., THICKNESS] * x_scale)
        rows = _crop_tape_noise(rows)
        previous_rows, self._previous_rows = self._previous_rows, rows
        if previous_rows is not None and previous_rows.shape == rows.shape and len(rows) >= 16:
            record["scan"], record["is_combed"] = classify_scan(previous_rows, rows)
            record["change"] = round(cv2.norm(previous_rows, rows, cv2.NORM_L1) / rows.size)

    def get_record(self, stored_frame: int) -> bytes:
        """Return the record of `stored_frame`, which is empty if that frame is not scanned."""
        row_index = self._row_indices.get(stored_frame)
        return b"" if row_index is None else self._records[row_index].tobytes()

    def encode_records(self) -> bytes:
        return encode_records([self._records.tobytes()])


def encode_records(records: Iterable[bytes]) -> bytes:
    return zlib.compress(b"".join(records))


def decode_records(blocks: Iterable[bytes]) -> FrameRecords:
    """Concatenate results of `encode_records`."""
    return np.frombuffer(b"".join(map(zlib.decompress, blocks)), FRAME_RECORD)
