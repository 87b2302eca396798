"""Location of the picture's four edges in one frame, despite tape noise, subtitles or logos.

A line's "fill" is the fraction of its samples that differ from the bars. The picture starts
where the fill stays high for more lines than a subtitle, VBI data or head-switching noise occupy.
"""

import numpy as np
from numpy.typing import NDArray
lazy import cv2

from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import Float32Array, ImageArray, Int64Array, Size
from errant_gui.media.color_conversion import convert_to_display
from errant_gui.media.planes import FramePlanes, PlaneArray

type EdgeArray = NDArray[np.int16]
"""Shape (..., 2, 2, 2), indexed by axis (x, y), side (start, end) and `THICKNESS` or `STRENGTH`."""

THICKNESS = 0
"""Number of lines between the frame's border and the picture."""
STRENGTH = 1
"""Fill, in percent, inside a straight and sharp edge, or 0 if the picture has no such edge."""

EDGE_TOLERANCE = 0.015
"""Edges that are closer than this fraction of the frame belong to the same picture area."""
MAX_BLACK_LEVEL = 28
"""Brighter bars are not recognized. Black in NTSC video with setup is at about 19."""
_ROW_SAMPLE_COUNT = 128
_COLUMN_SAMPLE_COUNT = 48
_MIN_LINE_COUNT = 48
_SEGMENT_COUNT = 8
_MAX_BAR_FRACTION = 0.375
_BLANKING_FRACTION = 0.03
"""Fraction of lines that may be darker than the bars, as blanking is in video with setup."""
_MIN_PICTURE_FILL = 0.3
_MAX_CONTRAST = 40
"""Contrast with the bars is clipped at this, so that white text cannot outweigh the picture."""


def convert_area_to_bars(area: NormalizedRect, size: Size) -> Int64Array:
    """Return the thickness (axis, side) in lines of the bars around `area` in a frame of `size`."""
    x, y, width, height = area
    fractions = np.array([[x, 1 - x - width], [y, 1 - y - height]])
    return np.asarray(np.rint(fractions * np.array(size)[:, None]), np.int64)


def convert_bars_to_area(bars: Int64Array, size: Size) -> NormalizedRect:
    """Invert `convert_area_to_bars`."""
    (left, right), (top, bottom) = bars.tolist()
    width, height = size
    return left / width, top / height, 1 - (left + right) / width, 1 - (top + bottom) / height


def get_min_strength(area: NormalizedRect, axis: int) -> float:
    """Return the `STRENGTH` at which an edge on `axis` spans most of the picture in `area`."""
    return 60 * area[3 - axis]


def convert_to_gray(planes: FramePlanes, array: PlaneArray) -> ImageArray:
    """Return `array`, which holds samples of the first of `planes`, as full-range 8-bit gray."""
    luma = cv2.cvtColor(array, cv2.COLOR_RGB2GRAY) if planes.is_rgb else array
    return convert_to_display(luma, planes.bit_depth, planes.color_encoding, is_yuv=False)


def sample_rows(planes: FramePlanes) -> ImageArray:
    """Return every row of the frame in gray, subsampled to `_ROW_SAMPLE_COUNT` pixels."""
    size = _ROW_SAMPLE_COUNT, planes.size[1]
    return convert_to_gray(
        planes, cv2.resize(planes.arrays[0], size, interpolation=cv2.INTER_NEAREST)
    )


def measure_edges(planes: FramePlanes, rows: ImageArray) -> EdgeArray:
    """Return the edges (2, 2, 2) of one frame. `rows` is `sample_rows(planes)`."""
    step = max(planes.size[1] // _COLUMN_SAMPLE_COUNT, 1)
    selected_rows = np.ascontiguousarray(planes.arrays[0][step // 2 :: step])
    columns = cv2.transpose(convert_to_gray(planes, selected_rows))
    return np.array([_measure_axis(columns), _measure_axis(rows)], np.int16)


def _compute_line_means(lines: PlaneArray) -> Float32Array:
    sums = cv2.reduce(lines, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return np.asarray(sums[:, 0] / lines.shape[1], np.float32)


def _estimate_bar_level(lines: PlaneArray) -> tuple[int, int]:
    """Return the gray level of the bars, and the distance from it that their noise reaches."""
    outer_count = len(lines) // 8
    outer_lines = np.concatenate([lines[:outer_count], lines[-outer_count:]])
    rank = int(_BLANKING_FRACTION * len(lines))
    line = outer_lines[np.argpartition(_compute_line_means(outer_lines), rank)[rank]]
    low, median = np.sort(line)[[len(line) // 6, len(line) // 2]].tolist()
    # Noise averages out over a segment, unlike a dark picture. Tape noise may cross both ends.
    segments = line[: len(line) - len(line) % _SEGMENT_COUNT]
    segment_means = segments.reshape(_SEGMENT_COUNT, -1).mean(axis=1)[1:-1]
    if median > MAX_BLACK_LEVEL or np.ptp(segment_means) > 2 + min(median - low, 6):
        return 0, 8
    return median, 5 + 3 * min(median - low, 6)


def _measure_axis(lines: PlaneArray) -> list[tuple[int, int]]:
    """Return (thickness, strength) at the start and at the end of `lines` (line, sample)."""
    line_count, sample_count = lines.shape
    if line_count < _MIN_LINE_COUNT or sample_count < _SEGMENT_COUNT:
        return [(0, 0), (0, 0)]
    level, margin = _estimate_bar_level(lines)
    distances = cv2.absdiff(lines, np.full_like(lines, level))
    fill = _compute_line_means(cv2.threshold(distances, margin, 1, cv2.THRESH_BINARY)[1])
    contrast = _compute_line_means(cv2.threshold(distances, _MAX_CONTRAST, 0, cv2.THRESH_TRUNC)[1])
    return [_measure_side(fill[::step], contrast[::step]) for step in (1, -1)]


def _measure_side(fill: Float32Array, contrast: Float32Array) -> tuple[int, int]:
    """Return (thickness, strength) of the bar at index 0."""
    max_thickness = int(_MAX_BAR_FRACTION * len(fill))
    kernel = np.ones((1, len(fill) // 12), np.uint8)
    sustained_fill = cv2.erode(np.ascontiguousarray(fill[None]), kernel, anchor=(0, 0))[0]
    max_fill = float(sustained_fill[:max_thickness].max())
    if max_fill <= _MIN_PICTURE_FILL:
        return max_thickness, 0
    outer_edge = int(np.argmax(sustained_fill > _MIN_PICTURE_FILL))
    # A subtitle that touches the picture extends `outer_edge` by less than two lines of text.
    inner_edge = int(np.argmax(sustained_fill > max(0.6 * max_fill, _MIN_PICTURE_FILL)))
    width = max(len(fill) // 200, 2)
    for edge in (inner_edge, outer_edge):
        strength = float(sustained_fill[edge + width])
        if edge - outer_edge > len(fill) // 8 or strength <= _MIN_PICTURE_FILL:
            continue
        if edge <= width:
            return edge, round(100 * strength)
        outside = edge - width - 1
        step = contrast[edge + width] - contrast[outside]
        if (
            fill[outside] < 0.5 * strength
            and step > 0.55 * contrast[edge + 4 * width]
            and 4 * np.count_nonzero(fill[:edge] < 0.35 * strength) >= edge
        ):
            is_lit = contrast[outside:] >= contrast[outside] + 0.7 * step
            return outside + int(np.argmax(is_lit)), round(100 * strength)
    return outer_edge, 0
