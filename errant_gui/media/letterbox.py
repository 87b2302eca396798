"""Detection of letterbox and pillarbox bars.

A bar is uniform and ends in a straight, stationary edge with image content along its full length.
A dark scene has no such edge, and title or subtitle text does not fill the lines next to one.
"""

from collections.abc import Sequence
from itertools import product
from statistics import median_low

import numpy as np
lazy import cv2

from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import Float64Array, ImageArray, Int64Array
from errant_gui.media.picture_edges import (
    EDGE_TOLERANCE,
    MAX_BLACK_LEVEL,
    STRENGTH,
    THICKNESS,
    EdgeArray,
    convert_area_to_bars,
    convert_bars_to_area,
    get_min_strength,
)
from errant_gui.media.planes import PlaneArray
from errant_gui.media.probe_data import FrameProfile

_CELL_COUNT = 128
_MIN_GRAY_LEVEL = 40
_MAX_BAR_LEVEL = 150
# Fractions of the frame. Videotape can leave a thin bar on one side only.
_MAX_ONE_SIDED_BAR_FRACTION = 0.04
_MIN_ACTIVE_FRACTION = 0.25
# Fractions of the frames that show a picture.
_MIN_AGREEING_FRACTION = 0.3
_MAX_CROPPED_FRACTION = 0.1


def compute_line_profile(gray: PlaneArray) -> tuple[ImageArray, int]:
    """Return the percentage of each row that differs from the bar level, and that gray level.

    The bar level is the median of the top or the bottom edge, whichever is darker.
    """
    width = gray.shape[1]
    cells = cv2.blur(gray, (max(width // _CELL_COUNT, 3), 1))[:, :: max(width // _CELL_COUNT, 1)]
    outer_rows = [cells[:2].astype(np.int16), cells[-2:].astype(np.int16)]
    darker_edge = min(outer_rows, key=lambda rows: float(np.median(rows)))
    edge_level = int(np.median(darker_edge))
    noise = float(np.median(np.abs(darker_edge - edge_level)))
    if edge_level > _MAX_BAR_LEVEL or noise > 6:
        return np.full(len(gray), 100, np.uint8), edge_level
    # The score is continuous, so it rises gradually across a vignette and abruptly at a bar's edge.
    distance = np.abs(cells.astype(np.float32) - edge_level) - (2 + 4 * noise)
    content_score = np.clip(distance / max(0.3 * float(np.quantile(distance[::4], 0.9)), 1), 0, 1)
    return np.round(100 * content_score.mean(axis=1)).astype(np.uint8), edge_level


def _measure_bar_thickness(content_profile: Float64Array, threshold: float) -> int | None:
    """Return the bar thickness in lines at the start of `content_profile`; None for a soft edge.

    The image starts where the content stays above `threshold` times its maximum.
    """
    window_size = max(len(content_profile) // 12, 2)  # Taller than one line of subtitles.
    window_minimum = np.lib.stride_tricks.sliding_window_view(content_profile, window_size).min(
        axis=1
    )
    approximate_edge = int(np.argmax(window_minimum > threshold * window_minimum.max()))
    if approximate_edge == 0:
        return 0
    edge_width = max(len(content_profile) // 200, 2)
    inner_content = content_profile[min(approximate_edge + edge_width, len(content_profile) - 1)]
    edge = approximate_edge + int(
        np.argmax(content_profile[approximate_edge:] >= 0.7 * inner_content)
    )
    is_sharp = content_profile[max(edge - edge_width - 1, 0)] < (threshold + 0.05) * inner_content
    is_sharp &= (
        inner_content > 0.6 * content_profile[min(edge + 4 * edge_width, len(content_profile) - 1)]
    )
    is_flat = (
        np.quantile(content_profile[:edge], 0.25) < 0.15
        and content_profile[:edge].max() < 0.95 * window_minimum.max()
    )
    return edge if is_sharp and is_flat else None


def _measure_bars(content_profile: Float64Array) -> tuple[int | None, int | None]:
    """Return the thickness of both bars.

    Half-filled lines count as image, unless excluding them as subtitles makes the bars equal.
    """
    candidates = [
        [_measure_bar_thickness(side, threshold) for threshold in (0.2, 0.6)]
        for side in (content_profile, content_profile[::-1])
    ]
    for start_bar, end_bar in product(*candidates):
        if start_bar and end_bar and abs(start_bar - end_bar) <= 2:
            return start_bar, end_bar
    return candidates[0][0], candidates[1][0]


def _find_active_lines(
    profiles: Sequence[ImageArray], levels: Sequence[int]
) -> tuple[int, int, float]:
    """Return the first active line, the line after the last, and their median content (0 to 1)."""
    fractions = np.array(profiles) / 100
    line_count = fractions.shape[1]
    has_content = fractions.mean(axis=1) > 0.05
    if line_count < 16 or not has_content.any():
        return 0, line_count, 1
    # Use the 90th percentile over frames, so that a single full-frame logo has no effect.
    content_profile = np.quantile(fractions[has_content], 0.9, axis=0, method="higher")
    start_bar, end_bar = _measure_bars(content_profile)
    bar_levels = np.array(levels)[has_content]
    if np.median(bar_levels) > _MIN_GRAY_LEVEL:
        is_constant_level = np.median(np.abs(bar_levels - np.median(bar_levels))) <= 2
        if not (
            is_constant_level
            and start_bar
            and end_bar
            and abs(start_bar - end_bar) <= _MAX_ONE_SIDED_BAR_FRACTION * line_count
        ):
            return 0, line_count, 1
    # If the image is dark along one edge, assume that the bars are symmetric.
    if start_bar is None and end_bar and content_profile[:end_bar].max() < 0.1:
        start_bar = end_bar
    if end_bar is None and start_bar and content_profile[-start_bar:].max() < 0.1:
        end_bar = start_bar
    start_bar = start_bar or 0
    end_bar = end_bar or 0
    if (
        not (start_bar and end_bar)
        and start_bar + end_bar > _MAX_ONE_SIDED_BAR_FRACTION * line_count
    ):
        return 0, line_count, 1
    if line_count - start_bar - end_bar < _MIN_ACTIVE_FRACTION * line_count:
        return 0, line_count, 1
    return (
        start_bar,
        line_count - end_bar,
        float(np.median(content_profile[start_bar : line_count - end_bar])),
    )


def detect_active_area(profiles: Sequence[FrameProfile]) -> NormalizedRect:
    """Return the area inside the bars, from `profiles` of stored frames of equal size."""
    width, height = profiles[0].size
    top, bottom, row_content = _find_active_lines(
        [profile.rows for profile in profiles], [profile.levels[0] for profile in profiles]
    )
    left, right, column_content = _find_active_lines(
        [profile.columns for profile in profiles], [profile.levels[1] for profile in profiles]
    )
    if row_content < 0.65 * (right - left) / width:
        top = 0
        bottom = height
    if column_content < 0.65 * (bottom - top) / height:
        left = 0
        right = width
    return left / width, top / height, (right - left) / width, (bottom - top) / height


def has_gray_bars(profiles: Sequence[FrameProfile]) -> bool:
    """Return whether `profiles` have bars that are too bright for `measure_edges` to recognize."""
    row_level, column_level = np.median([profile.levels for profile in profiles], axis=0)
    *_, width, height = detect_active_area(profiles)
    return bool(max(row_level * (height < 1), column_level * (width < 1)) > MAX_BLACK_LEVEL)


def _find_common_bars(edges: EdgeArray, length: int, min_strength: float) -> Int64Array | None:
    """Return the two bars on which the `edges` (frame, side, 2) of an axis agree, or None."""
    thickness, strength = edges[..., THICKNESS], edges[..., STRENGTH]
    tolerance = max(EDGE_TOLERANCE * length, 2)
    is_sharp = strength > 0
    picture_count = np.count_nonzero(((thickness < length // 3) | is_sharp).any(axis=1))
    bars = np.array([median_low(thickness[is_sharp[:, i], i].tolist() or [0]) for i in (0, 1)])
    is_agreeing = is_sharp & (abs(thickness - bars) <= 2)
    is_found = is_agreeing.sum(axis=0) >= max(_MIN_AGREEING_FRACTION * picture_count, 1)
    if not is_found.any():
        return None
    # Subtitles may cover one edge throughout. They extend the picture by at most two lines of text.
    if not is_found.all():
        bars[:] = bars[is_found]
        covered_bar = np.median(thickness[:, ~is_found])
        if not max(bars[0] - length // 8, tolerance) < covered_bar <= bars[0] + tolerance:
            return None
    is_centered = is_found.all() and np.ptp(bars) <= tolerance
    cropped_count = (thickness < bars - tolerance).all(axis=1).sum()
    is_plausible = (
        bars.min() > tolerance
        and np.median(strength[is_agreeing]) >= min_strength * (0.7 if is_centered else 1)
        and cropped_count <= _MAX_CROPPED_FRACTION * picture_count
    )
    return bars if is_plausible else None


def detect_refined_area(profiles: Sequence[FrameProfile]) -> NormalizedRect:
    """Return `detect_active_area(profiles)`, also without bars that hold noise, text or a logo.

    The two differ only if the frames' edges agree on two thicker bars on an axis.
    """
    area = detect_active_area(profiles)
    size = profiles[0].size
    edges = np.array([profile.edges for profile in profiles if profile.edges]).reshape(-1, 2, 2, 2)
    bars = convert_area_to_bars(area, size)
    refined_bars = bars.copy()
    for axis, length in enumerate(size):
        common_bars = _find_common_bars(edges[:, axis], length, get_min_strength(area, axis))
        if common_bars is None:
            continue
        tolerance = EDGE_TOLERANCE * length
        # A dark band along one edge of the picture must not unbalance two bars.
        is_unbalanced = bars[axis].all() and np.ptp(common_bars) > np.ptp(bars[axis]) + tolerance
        if (common_bars > bars[axis] + tolerance).any() and not is_unbalanced:
            refined_bars[axis] = common_bars
    return area if (refined_bars == bars).all() else convert_bars_to_area(refined_bars, size)
