"""Frame thumbnails, decoded on demand in the background."""

import threading
from functools import partial

from cachetools import LRUCache
from psygnal import Signal

from errant_gui.analysis.frame_cache import CachedReader
from errant_gui.concurrency.executors import SerialExecutor
from errant_gui.concurrency.latest_request import MainThreadDispatcher
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import ImageArray
from errant_gui.project.film import Film, Shot

THUMBNAIL_HEIGHT = 88
_MAX_PENDING_REQUESTS = 64


class ThumbnailCache:
    """LRU cache of thumbnails, filled by a worker thread that serves the newest request first."""

    thumbnail_ready = Signal()

    def __init__(self, dispatch: MainThreadDispatcher) -> None:
        self._dispatch = dispatch
        self._images: LRUCache[tuple[object, ...], ImageArray | None] = LRUCache(800)
        self._pending_requests: list[tuple[Film, range]] = []
        self._lock = threading.Lock()
        self._cached_reader = CachedReader(threads=False)
        self._executor = SerialExecutor("thumbnails", dispatch)

    def get_thumbnail(self, film: Film, frame_range: range) -> ImageArray | None:
        """Return a thumbnail of any frame in `frame_range`, or queue it and return None."""
        key = film.path, film.index.key, frame_range
        if key not in self._images:
            self._images[key] = None
            with self._lock:
                self._pending_requests.append((film, frame_range))
            self.discard_requests(keep_count=_MAX_PENDING_REQUESTS)
            self._executor.submit(self._process_requests)
        return self._images[key]

    def get_shot_thumbnail(self, film: Film, shot: Shot) -> ImageArray | None:
        """Return `get_thumbnail` of the second quarter of `shot`, which is clear of a fade-in."""
        frames = shot.frames
        return self.get_thumbnail(film, frames[len(frames) // 4 : len(frames) // 2 + 1])

    def discard_requests(self, keep_count: int = 0) -> None:
        """Discard all but the `keep_count` newest requests. The next paint event repeats them."""
        with self._lock:
            while len(self._pending_requests) > keep_count:
                film, frame_range = self._pending_requests.pop(0)
                self._images.pop((film.path, film.index.key, frame_range), None)

    def _pop_request(self) -> tuple[Film, range] | None:
        """Pop the earliest request in the newest one's GOP, so that the GOP is decoded once."""
        with self._lock:
            requests = self._pending_requests
            if not requests:
                return None
            index, newest_start = requests[-1][0].index, requests[-1][1].start
            gop_range = range(index.find_key_frame(newest_start), newest_start + 1)
            _, request_index = min(
                (frame_range.start, request_index)
                for request_index, (film, frame_range) in enumerate(requests)
                if film.index.key == index.key and frame_range.start in gop_range
            )
            return requests.pop(request_index)

    def close(self) -> None:
        self._executor.close()
        self._cached_reader.close()

    def _process_requests(self) -> None:
        while not self._executor.token.is_cancelled and (request := self._pop_request()):
            film, frame_range = request
            width, height = film.index.size
            size = (
                min(max(round(THUMBNAIL_HEIGHT * width / height), 1), 4 * THUMBNAIL_HEIGHT),
                THUMBNAIL_HEIGHT,
            )
            key = film.path, film.index.key, frame_range
            try:
                self._dispatch_thumbnail(
                    key,
                    self._cached_reader.get_reader(film).read_thumbnail(
                        frame_range.start, size, frame_range.stop
                    ),
                )
            except ErrantError:  # The canvas reports the error. The next paint event retries.
                self._dispatch(partial(self._images.pop, key, None))
        self._cached_reader.close()  # An open file would prevent its disk from being ejected.

    def _dispatch_thumbnail(self, key: tuple[object, ...], image: ImageArray) -> None:
        def store_thumbnail() -> None:
            self._images[key] = image
            self.thumbnail_ready.emit()

        self._dispatch(store_thumbnail)
