"""Choice of the images that a canvas shows: previews while the playhead moves, then exact ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from errant_gui.concurrency.cancellation import CancellationToken
from errant_gui.concurrency.latest_request import MainThreadDispatcher
from errant_gui.core.types import ImageArray, Size
from errant_gui.project.film import Film
from errant_gui.session.display_readers import ExactReader
from errant_gui.session.preview_prefetcher import PreviewPrefetcher, PreviewRequest

_MAX_PLAYBACK_LAG_FRAMES = 48


@dataclass(frozen=True, eq=False)
class Preview:
    """An approximate image of `frame`."""

    frame: int
    image: ImageArray


class FrameSelector:
    """Owns a canvas's decoders and caches. Use it from one thread.

    Where the requested frame has no preview yet, another frame of the same shot substitutes for it
    if it is nearer to the playhead than the frame on screen.
    """

    def __init__(self, dispatch: MainThreadDispatcher) -> None:
        self._exact_reader = ExactReader()
        self._prefetcher = PreviewPrefetcher(dispatch, self._exact_reader)
        self._displayed_frame: tuple[str, int] | None = None

    def close(self) -> None:
        self._prefetcher.close()
        self._exact_reader.close(clears_cache=True)

    def release_film(self, keeps_cache: bool) -> None:
        self._displayed_frame = None
        self._prefetcher.release_film(keeps_proxies=keeps_cache)
        self._exact_reader.close(clears_cache=not keeps_cache)

    def read_exact_frame(
        self, film: Film, frame: int, size: Size, token: CancellationToken
    ) -> ImageArray:
        self._prefetcher.cancel()
        image = self._exact_reader.read_frame(film, frame, size, token)
        self._displayed_frame = film.index.key, frame
        return image

    def get_placeholder(self, request: PreviewRequest) -> Preview | None:
        """Return the cached preview of the requested frame, if the exact one needs a seek."""
        film, frame = request.film, request.frame
        if (
            self._displayed_frame == (film.index.key, frame)
            or self._exact_reader.has_frame(film, frame, request.size)
            or self._exact_reader.get_position(film) in (frame - 1, frame)
        ):
            return None
        image = self._prefetcher.cache.get_preview(film.index, frame, request.size)
        return None if image is None else self._record_preview(film, Preview(frame, image))

    def iter_previews(
        self, request: PreviewRequest, shot_range: range, is_obsolete: Callable[[], bool]
    ) -> Iterator[Preview]:
        """Yield ever nearer previews, until that of the requested frame or until `is_obsolete`.

        Raise `ErrantError` if the film cannot be read.
        """
        self._prefetcher.submit(request)
        while result := self._prefetcher.wait_for_preview(
            request, self._list_substitutes(request, shot_range), is_obsolete
        ):
            yield (preview := self._record_preview(request.film, Preview(*result)))
            if preview.frame == request.frame or is_obsolete():
                return

    def prefetch_proxies(self, request: PreviewRequest) -> None:
        """Store the proxies around a playhead at rest."""
        self._prefetcher.submit(replace(request, is_resting=True))

    def _record_preview(self, film: Film, preview: Preview) -> Preview:
        self._displayed_frame = film.index.key, preview.frame
        return preview

    def _list_substitutes(self, request: PreviewRequest, shot_range: range) -> range:
        """Return the frames of `shot_range` that are nearer to the playhead than the shown one."""
        frame = request.frame
        start, stop = shot_range.start, shot_range.stop
        if request.loop_range:
            # A decoder that is much slower than the film still has its frames shown.
            oldest_frame = min(
                frame - _MAX_PLAYBACK_LAG_FRAMES, self._prefetcher.last_decoded_frame
            )
            start, stop = max(start, oldest_frame, request.loop_range.start), min(stop, frame)
        if self._displayed_frame and self._displayed_frame[0] == request.film.index.key:
            distance = abs(frame - self._displayed_frame[1])
            start, stop = max(start, frame - distance + 1), min(stop, frame + distance)
        return range(start, stop)
