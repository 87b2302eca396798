"""Functions that run the slow-motion network in a worker process while the user scrubs.

The worker caches its network, its decoder and its most recent frames between calls.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path

from cachetools import LRUCache

from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.media.index import FilmIndex
lazy from errant_gui.media.reader import FilmReader
lazy from errant_gui.slowmo.key_frames import (
    KEY_FRAME_SEARCH_RADIUS,
    find_key_frames,
    get_key_thumbnail_size,
)
lazy from errant_gui.slowmo.model.interpolator import FrameInterpolator

_MAX_LONG_SIDE = 960
_EXCERPT_FRAMES = 2048


@dataclass(frozen=True, eq=False)
class InterpolationInterval:
    """A frame, the next distinct frame, and the field between them (None for a held frame)."""

    first_frame: int
    second_frame: int
    field: Float32Array | None


@dataclass(frozen=True)
class FilmExcerpt:
    """A film's path and part of its index, small enough to pickle for every call."""

    path: Path
    cache_key: tuple[str, int, int]
    index: FilmIndex = field(compare=False)

    @classmethod
    def from_frame(cls, path: Path, index: FilmIndex, frame: int) -> FilmExcerpt:
        start = frame - frame % _EXCERPT_FRAMES
        frame_range = range(
            max(start - 2 * KEY_FRAME_SEARCH_RADIUS, 0),
            min(start + _EXCERPT_FRAMES + 2 * KEY_FRAME_SEARCH_RADIUS, index.frames),
        )
        return cls(path, (index.key, index.frames, start), index.extract_range(frame_range))


class _ExcerptFrameCache:
    """Decodes each frame once, at both sizes, so that reading ahead never causes a seek back."""

    def __init__(self, excerpt: FilmExcerpt) -> None:
        self._reader = FilmReader(excerpt.path, excerpt.index)
        weakref.finalize(self, self._reader.close)
        scale = min(_MAX_LONG_SIDE / max(excerpt.index.size), 1)
        width, height = (max(round(side * scale), 1) for side in excerpt.index.size)
        self._sizes = get_key_thumbnail_size(excerpt.index), (width, height)
        self._cache: LRUCache[int, tuple[ImageArray, ImageArray]] = LRUCache(
            6 * KEY_FRAME_SEARCH_RADIUS
        )

    def _get_frame(self, size_index: int, frame: int) -> ImageArray:
        if frame not in self._cache:
            thumbnail_size, image_size = self._sizes
            read_frame = partial(self._reader.frame, frame)
            self._cache[frame] = read_frame(thumbnail_size, gray=True), read_frame(image_size)
        return self._cache[frame][size_index]

    def prefetch_up_to(
        self, frame: int, shot_range: range
    ) -> tuple[Callable[[int], ImageArray], Callable[[int], ImageArray]]:
        """Decode sequentially up to `frame`. Return getters for gray thumbnails and RGB images."""
        for earlier_frame in range(max(frame - KEY_FRAME_SEARCH_RADIUS, shot_range.start), frame):
            self._get_frame(0, earlier_frame)
        return partial(self._get_frame, 0), partial(self._get_frame, 1)


_get_frame_cache = lru_cache(maxsize=1)(_ExcerptFrameCache)


@cache
def _get_interpolator() -> FrameInterpolator:
    return FrameInterpolator()


def compute_interpolation_interval(
    excerpt: FilmExcerpt, frame: int, shot_range: range
) -> InterpolationInterval:
    """Return the interval that contains `frame`. `shot_range` lies between the enclosing cuts."""
    get_thumbnail, get_image = _get_frame_cache(excerpt).prefetch_up_to(frame, shot_range)
    first, second = find_key_frames(get_thumbnail, frame, shot_range)
    is_held = first == second
    return InterpolationInterval(
        first,
        second,
        None
        if is_held
        else _get_interpolator().compute_live_field(get_image(first), get_image(second)),
    )


def compute_extrapolation_fields(
    excerpt: FilmExcerpt, frame: int, shot_range: range, step_count: int
) -> list[Float32Array]:
    """Return `step_count` fields that extrapolate `frame` from the previous distinct frame."""
    get_thumbnail, get_image = _get_frame_cache(excerpt).prefetch_up_to(frame, shot_range)
    previous_frame, _ = find_key_frames(get_thumbnail, frame - 1, shot_range)
    return _get_interpolator().compute_extrapolation_fields(
        get_image(previous_frame), get_image(frame), step_count
    )
