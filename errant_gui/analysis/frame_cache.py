"""Reusable film readers, and an LRU cache of decoded frames."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from cachetools import LRUCache

from errant_gui.core.errors import ErrantError
from errant_gui.core.types import ImageArray, Size
from errant_gui.media.display_decoding import DisplayDecoding
from errant_gui.project.film import Film
lazy from errant_gui.analysis.content_check import verify_fingerprint
lazy from errant_gui.media.reader import FilmReader

_READER_COUNT = 3
_CACHE_SIZE_BYTES = 64 << 20


class CachedReader:
    """Holder of one open `FilmReader`, which is replaced when another film is requested."""

    def __init__(self, threads: bool, display: DisplayDecoding | None = None) -> None:
        self._display = display
        self._threads = threads
        self._entry: tuple[tuple[object, ...], FilmReader] | None = None

    def get_reader(self, film: Film) -> FilmReader:
        cache_key = film.path, film.index.key, film.index.frames
        if self._entry is None or self._entry[0] != cache_key:
            self.close()
            verify_fingerprint(film)
            self._entry = (
                cache_key,
                FilmReader(film.path, film.index, self._threads, display=self._display),
            )
        return self._entry[1]

    def close(self) -> None:
        if self._entry is not None:
            self._entry[1].close()
            self._entry = None


class FrameCache:
    """LRU cache of decoded frames of any film, with the reader that fills it.

    Parameters
    ----------
    threads
        Whether the decoder uses several threads.
    max_bytes
        Limit on the total size of the cached images.
    max_frame_count
        Limit on the number of cached images, used if `max_bytes` is None.
    """

    def __init__(
        self, *, threads: bool, max_bytes: int | None = None, max_frame_count: int = 1
    ) -> None:
        self._cached_reader = CachedReader(threads)
        self._lock = threading.Lock()
        self._images: LRUCache[tuple[str, int, Size], ImageArray] = (
            LRUCache(max_frame_count)
            if max_bytes is None
            else LRUCache(max_bytes, lambda image: image.nbytes)
        )

    def has_frame(self, film: Film, frame: int, size: Size) -> bool:
        with self._lock:
            return (film.index.key, frame, size) in self._images

    def read_frame(
        self, film: Film, frame: int, size: Size, cached_reader: CachedReader | None = None
    ) -> ImageArray:
        """Return `frame` of `film` at `size` (width, height), decoding it if it is not cached.

        Each additional thread must pass its own `cached_reader`. After a read error the reader is
        closed, so that the next call reopens the file.
        """
        key = film.index.key, frame, size
        with self._lock:
            image = self._images.get(key)
        if image is None:
            cached_reader = cached_reader or self._cached_reader
            try:
                image = cached_reader.get_reader(film).frame(frame, size)
            except ErrantError:
                cached_reader.close()
                raise
            with self._lock:
                self._images[key] = image
        return image

    def clear(self) -> None:
        with self._lock:
            self._images.clear()

    def close(self) -> None:
        """Close the film file. The cached images stay, and a later read reopens the file."""
        self._cached_reader.close()


class ParallelFrameReader:
    """Pool of reader threads that share one `FrameCache`."""

    def __init__(self) -> None:
        self._frame_cache = FrameCache(threads=True, max_bytes=_CACHE_SIZE_BYTES)
        self._idle_readers: SimpleQueue[CachedReader] = SimpleQueue()
        for _ in range(_READER_COUNT):
            self._idle_readers.put(CachedReader(threads=False))
        self._executor = ThreadPoolExecutor(_READER_COUNT, "clips")

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        self._frame_cache.close()
        while not self._idle_readers.empty():
            self._idle_readers.get().close()

    def read_frames(self, film: Film, frames: Sequence[int], size: Size) -> list[ImageArray]:
        """Read on the calling thread, with a reader that stays positioned for later frames."""
        return [self._frame_cache.read_frame(film, frame, size) for frame in frames]

    def submit_read(
        self, film: Film, frames: Sequence[int], size: Size
    ) -> Future[list[ImageArray]]:
        """Read on a pool thread, and return the future of the images."""

        def read_with_idle_reader() -> list[ImageArray]:
            cached_reader = self._idle_readers.get()
            try:
                return [
                    self._frame_cache.read_frame(film, frame, size, cached_reader)
                    for frame in frames
                ]
            finally:
                self._idle_readers.put(cached_reader)

        return self._executor.submit(read_with_idle_reader)
