"""Selection of the two source frames (key frames) between which slow motion is interpolated.

Old transfers reach their frame rate by repeating some frames two or three times, irregularly. In
slow motion each duplicate would appear as a pause. Duplicates are therefore skipped, and the motion
to the next distinct frame is spread over their duration.
"""

from collections.abc import Callable
from functools import cache

lazy import cv2

from errant_gui.core.types import ImageArray, Size
from errant_gui.media.index import FilmIndex
from errant_gui.motion.duplicate_frames import MAX_DUPLICATE_RUN

KEY_FRAME_SEARCH_RADIUS = 2 * MAX_DUPLICATE_RUN + 2
"""`find_key_frames` reads at most this many frames on each side."""

_THUMBNAIL_LONG_SIDE = 192
_PATCH_GRID_SIZE = 16, 10
_MIN_MOTION_DIFFERENCE = 3.0
"""Motion changes some patch by at least this many 8-bit levels. Compression noise rarely does."""
_MAX_DUPLICATE_RATIO = 0.2
"""A duplicate's frame difference is below this fraction of the differences on either side."""
_MIN_CONTINUATION_RATIO = 0.7
"""Minimum difference across a duplicate, relative to one step. A reversal of motion has less."""


def get_key_thumbnail_size(index: FilmIndex) -> Size:
    """Return the (width, height) at which `find_key_frames` compares frames."""
    width, height = index.size
    scale = min(_THUMBNAIL_LONG_SIDE / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def find_key_frames(
    get_thumbnail: Callable[[int], ImageArray], frame: int, shot_range: range
) -> tuple[int, int]:
    """Return the key frames a <= `frame` < b for all positions from `frame` to `frame` + 1.

    `get_thumbnail(n)` returns frame n in grayscale at `get_key_thumbnail_size`. The frames between
    a and b are duplicates of a. The last frame of `shot_range` is held, and returns (frame, frame).
    """
    if frame + 1 >= shot_range.stop:
        return frame, frame

    @cache
    def get_difference(first_frame: int, second_frame: int) -> float:
        return _compute_patch_difference(get_thumbnail(first_frame), get_thumbnail(second_frame))

    def is_duplicate(candidate: int) -> bool:
        candidate_runs = (
            range(start, start + length)
            for length in range(1, MAX_DUPLICATE_RUN + 1)
            for start in range(candidate - length + 1, candidate + 1)
        )
        return any(_is_duplicate_run(get_difference, run, shot_range) for run in candidate_runs)

    first = frame
    second = frame + 1
    while is_duplicate(first):
        first -= 1
    while is_duplicate(second):
        second += 1
    return first, second


def _compute_patch_difference(first: ImageArray, second: ImageArray) -> float:
    """Return the largest mean absolute difference of any patch, in 8-bit levels."""
    # Exclude the top and bottom, where a burnt-in timecode keeps changing in duplicate frames.
    margin = len(first) // 10
    difference = cv2.absdiff(first, second)[margin : len(first) - margin].astype("float32")
    return float(cv2.resize(difference, _PATCH_GRID_SIZE, interpolation=cv2.INTER_AREA).max())


def _is_duplicate_run(
    get_difference: Callable[[int, int], float], run: range, shot_range: range
) -> bool:
    """Return whether the frames of `run` duplicate the preceding frame during continuous motion."""
    original = run.start - 1
    next_distinct = run.stop
    if original not in shot_range or next_distinct not in shot_range:
        return False
    # A duplicate at the start of a shot has no preceding motion to compare with.
    is_shot_start = original == shot_range.start
    step_difference = get_difference(next_distinct - 1, next_distinct)
    if not is_shot_start:
        step_difference = min(step_difference, get_difference(original - 1, original))
    return (
        step_difference > _MIN_MOTION_DIFFERENCE
        and max(get_difference(frame - 1, frame) for frame in run)
        < _MAX_DUPLICATE_RATIO * step_difference
        and (
            is_shot_start
            or get_difference(original - 1, next_distinct)
            > _MIN_CONTINUATION_RATIO * step_difference
        )
    )
