"""Decoding of previews ahead of a moving playhead, on a thread of its own."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from errant_gui.concurrency.cancellation import CancellationToken
from errant_gui.concurrency.latest_request import LatestRequestWorker, MainThreadDispatcher
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import ImageArray, Size
from errant_gui.project.film import Film
from errant_gui.session.display_readers import ExactReader, PreviewReader
from errant_gui.session.preview_cache import MAX_IMAGE_BYTES, MAX_PROXY_BYTES, PreviewCache

_MIN_PREVIEW_SIDE = 480
_MAX_HALVED_SIDE = 2048
_MAX_READ_AHEAD_FRAMES = 24
_LATE_FRAME_COUNT = 3
"""Playback drops frames while the decoder is this far behind the playhead."""
_MAX_SUBSTITUTE_DISTANCE = 300
_POLL_INTERVAL_SECONDS = 0.004


@dataclass(frozen=True, eq=False)
class PreviewRequest:
    """The playhead's `frame` and movement, for an image that is displayed at `size`."""

    film: Film
    frame: int
    size: Size
    loop_range: range | None = None
    """Set for forward playback at up to normal speed, and None for scrubbing or shuttling."""
    direction: int = 1
    proxy_radius: int = 0
    """Number of frames on each side of `frame` for which scrubbing stores proxies."""
    is_resting: bool = False
    """Whether the exact reader must stay at `frame`, so that a step or playback starts at once."""

    @property
    def preview_size(self) -> Size:
        """The film's size, halved as often as `size` allows, which is the fastest reduction."""
        width, height = self.film.index.size
        while max(width, height) // 2 >= max(*self.size, _MIN_PREVIEW_SIDE):
            width, height = max(width // 2, 1), max(height // 2, 1)
        return (width, height) if max(width, height) <= _MAX_HALVED_SIDE else self.size


class PreviewPrefetcher:
    """Fills `cache` for the latest request, and lets one consumer thread wait for previews."""

    def __init__(self, dispatch: MainThreadDispatcher, exact_reader: ExactReader) -> None:
        self.cache = PreviewCache()
        self.last_decoded_frame = 0
        self._exact_reader = exact_reader
        self._is_releasing = False
        self._reader = PreviewReader(CancellationToken(lambda: self._is_releasing))
        self._dropped_frames: set[int] = set()
        self._upcoming_frames: list[int] = []
        self._progress = threading.Event()
        self._finished_request: PreviewRequest | None = None
        self._failure: tuple[PreviewRequest, ErrantError] | None = None
        self._reader_lock = threading.Lock()
        self._worker: LatestRequestWorker[Callable[[], object]] = LatestRequestWorker(
            "previews", lambda job: job(), dispatch
        )

    def submit(self, request: PreviewRequest) -> None:
        self._worker.submit(partial(self._handle_request, request))

    def cancel(self) -> None:
        self._worker.submit(lambda: None)

    def release_film(self, keeps_proxies: bool) -> None:
        """Stop decoding, close the film file and clear the cache. Call it from the consumer."""
        self.cancel()
        self._is_releasing = True
        with self._reader_lock:
            self._is_releasing = False
            self._finished_request = self._failure = None
            self._reader.close()
            self.cache.clear(keeps_proxies)

    def close(self) -> None:
        self._is_releasing = True
        self._worker.close()
        self._reader.close()
        self.cache.clear()

    def wait_for_preview(
        self, request: PreviewRequest, allowed_frames: range, is_obsolete: Callable[[], bool]
    ) -> tuple[int, ImageArray] | None:
        """Return the number and the preview of the nearest of `allowed_frames` that has one.

        Wait until there is one. Return None if `is_obsolete`, or if decoding ends without one.
        Raise `ErrantError` if the film cannot be read.
        """
        index = request.film.index
        while True:
            self._progress.clear()
            is_finished = request is self._finished_request
            for frame in _iter_by_distance(request.frame, allowed_frames):
                if self.cache.has_preview(index, frame) and (
                    (image := self.cache.get_preview(index, frame, request.size)) is not None
                ):
                    return frame, image
            if (failure := self._failure) and failure[0] is request:
                raise failure[1]
            if is_finished or is_obsolete():
                return None
            self._progress.wait(_POLL_INTERVAL_SECONDS)

    def _handle_request(self, request: PreviewRequest) -> None:
        frames = (
            self._iter_playback_frames(request, request.loop_range)
            if request.loop_range
            else self._iter_scrubbing_frames(request)
        )
        stored_bytes = 0
        with self._reader_lock:
            try:
                for frame in frames:
                    # Beyond half of the cache, distant proxies would evict nearer ones.
                    if self._worker.token.is_cancelled or stored_bytes > MAX_PROXY_BYTES // 2:
                        break
                    stored_bytes += self._decode_preview(request, frame)
                    self._progress.set()
            except ErrantError as error:
                self._failure = request, error
            finally:
                self._finished_request = request
                self._progress.set()

    def _decode_preview(self, request: PreviewRequest, frame: int) -> int:
        """Decode and store `frame`, and return the size of its proxy in bytes."""
        film = request.film
        size = request.preview_size
        # Up to the next key frame, continuing from the frame at rest saves decoding its GOP again.
        seek_limit = film.index.find_key_frame(frame) + 1
        preview_position = self._reader.get_position(film)
        if preview_position <= frame:
            seek_limit = max(seek_limit, preview_position + 1)
        image: ImageArray | None
        if not request.is_resting and seek_limit <= self._exact_reader.get_position(film) <= frame:
            image = self._exact_reader.read_uncached(film, frame, size)
        else:
            # The read-ahead also reaches earlier frames, where it wraps around the loop.
            is_catching_up = bool(request.loop_range) and frame not in self._upcoming_frames
            is_late = is_catching_up and request.frame - frame >= _LATE_FRAME_COUNT
            image = self._reader.read_frame(film, frame, size, is_late)
        if image is None:
            self._dropped_frames.add(frame)
            return 0
        self.last_decoded_frame = frame
        return self.cache.store_preview(film.index, frame, image)

    def _find_resume_frame(self, request: PreviewRequest) -> int:
        """Return the first frame that has to be decoded on the way to the requested one."""
        key_frame = request.film.index.find_key_frame(request.frame)
        positions = (
            reader.get_position(request.film) for reader in (self._reader, self._exact_reader)
        )
        return max([key_frame, *(last + 1 for last in positions if last < request.frame)])

    def _iter_playback_frames(self, request: PreviewRequest, loop_range: range) -> Iterator[int]:
        """Yield the missing frames from the decoder's position to the end of the read-ahead."""
        index = request.film.index
        frame = request.frame
        size = request.preview_size
        capacity = MAX_IMAGE_BYTES // (3 * size[0] * size[1])
        upcoming_frames = list(
            islice(
                chain([frame], range(frame + 1, loop_range.stop), loop_range),
                min(max(capacity - 2, 1), _MAX_READ_AHEAD_FRAMES),
            )
        )
        self._upcoming_frames = upcoming_frames
        self._dropped_frames.intersection_update(upcoming_frames)

        def is_missing(frame: int) -> bool:
            return not (
                frame in self._dropped_frames or self.cache.has_sharp_preview(index, frame, size)
            )

        if is_missing(frame):
            yield from filter(is_missing, range(self._find_resume_frame(request), frame))
        yield from filter(is_missing, upcoming_frames)

    def _iter_scrubbing_frames(self, request: PreviewRequest) -> Iterator[int]:
        """Yield the frames without a proxy: up to the playhead, beyond it, and then behind it."""
        index = request.film.index
        frame = request.frame
        size = request.preview_size

        def is_missing(frame: int) -> bool:
            return not self.cache.has_proxy(index, frame, size)

        def iter_earlier_frames() -> Iterator[int]:
            stop = frame
            while stop > max(frame - request.proxy_radius, 0):
                key_frame = index.find_key_frame(stop - 1)
                yield from range(key_frame, stop)
                stop = key_frame

        if is_missing(frame):
            yield from filter(is_missing, range(self._find_resume_frame(request), frame + 1))
        later_frames = range(frame + 1, min(frame + 1 + request.proxy_radius, index.frames))
        sides = (later_frames, iter_earlier_frames())[:: request.direction]
        yield from filter(is_missing, chain(*sides))


def _iter_by_distance(center: int, frames: range) -> Iterator[int]:
    """Yield `center`, and then the nearby `frames` in order of their distance from it."""
    yield center
    max_distance = max(center - frames.start, frames.stop - 1 - center)
    for distance in range(1, min(max_distance, _MAX_SUBSTITUTE_DISTANCE) + 1):
        yield from (frame for frame in (center - distance, center + distance) if frame in frames)
