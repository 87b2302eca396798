"""What cut detection needs of each frame, kept from flow tasks so that it is decoded only once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from errant_gui.core.types import ImageArray
from errant_gui.media.index import FilmIndex
from errant_gui.project.film import Film

_MAX_FRAME_COUNT = 16_384
"""About 150 MB. Frames beyond this limit are decoded again."""


class FrameDigest(NamedTuple):
    thumbnail: ImageArray
    """Gray image of `THUMBNAIL_SIZE`."""
    signature: ImageArray
    format_record: bytes
    """One `FRAME_RECORD`. It is empty if the film needs no format scan."""


type FrameDigests = Mapping[int, FrameDigest]


class FrameDigestStore:
    """In-memory digests, by film and frame. Losing them costs time, but changes no result."""

    def __init__(self) -> None:
        self._digests: dict[str, dict[int, FrameDigest]] = defaultdict(dict)
        self._changing_films: set[str] = set()

    def add_digests(self, index: FilmIndex, digests: FrameDigests) -> None:
        if sum(map(len, self._digests.values())) + len(digests) <= _MAX_FRAME_COUNT:
            self._digests[index.key].update(digests)

    def get_digests(self, index: FilmIndex, frames: range) -> FrameDigests:
        """Return the digests of those of `frames` that have one."""
        digests = self._digests[index.key]
        return {frame: digests[frame] for frame in frames if frame in digests}

    def discard_unused(
        self, films: Collection[Film], list_used_ranges: Callable[[Film], list[range]]
    ) -> None:
        """Discard the digests outside the frame ranges that `films` will still read."""
        for key, digests in list(self._digests.items()):
            first, last = min(digests, default=0), max(digests, default=0)
            used_frames = {
                frame
                for film in films
                if film.index.key == key
                for frames in list_used_ranges(film)
                for frame in range(max(frames.start, first), min(frames.stop, last + 1))
            }
            for frame in digests.keys() - used_frames:
                del digests[frame]
            if not digests:
                del self._digests[key]

    def mark_format_change(self, index: FilmIndex) -> None:
        """Record that the format scan will probably change the key of `index`."""
        self._changing_films.add(index.key)

    def has_format_change(self, index: FilmIndex) -> bool:
        return index.needs_format_scan and index.key in self._changing_films
