"""Prefetching and caching of slow-motion fields, which are computed in a separate process."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from cachetools import LRUCache
from psygnal import Signal

from errant_gui.concurrency.executors import InferenceExecutor
from errant_gui.concurrency.latest_request import LatestRequestWorker, MainThreadDispatcher
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Float32Array
from errant_gui.project.film import Film
from errant_gui.render.view_state import MAX_EXTRAPOLATED_FRAMES
from errant_gui.slowmo.inference import (
    FilmExcerpt,
    InterpolationInterval,
    compute_extrapolation_fields,
    compute_interpolation_interval,
)

_PREFETCH_AHEAD_FRAMES = 48
_PREFETCH_BEHIND_FRAMES = 12
_CACHE_BYTES = 192 << 20


@dataclass(frozen=True)
class _InterpolationPrefetchRequest:
    film: Film
    frame: int
    loop_range: range
    extrapolate: bool

    def list_frames_by_priority(self) -> list[int]:
        """Return the current frame, the previous one, those ahead in playback, and those behind."""
        frame = self.frame
        loop_range = self.loop_range if frame in self.loop_range else range(self.film.index.frames)
        ahead = islice(
            chain(range(frame, loop_range.stop), range(loop_range.start, frame)),
            _PREFETCH_AHEAD_FRAMES,
        )
        behind = range(max(frame - _PREFETCH_BEHIND_FRAMES, 0), frame)
        return list(dict.fromkeys([frame, *behind[-1:], *ahead, *behind]))


def _get_result_nbytes(result: InterpolationInterval | list[Float32Array]) -> int:
    fields = [result.field] if isinstance(result, InterpolationInterval) else result
    return 1 + sum(field.nbytes for field in fields if field is not None)


class InterpolationPrefetcher:
    """Computes fields around the playhead.

    The cache key includes the film, frame and shot range, so a late result is never misapplied.
    """

    field_computed = Signal()
    failed = Signal(ErrantError)

    def __init__(self, dispatch: MainThreadDispatcher) -> None:
        self._dispatch = dispatch
        self.process = InferenceExecutor()
        self._cache: LRUCache[tuple[object, ...], Any] = LRUCache(_CACHE_BYTES, _get_result_nbytes)
        self._lock = threading.Lock()
        self._current_request: _InterpolationPrefetchRequest | None = None
        self._worker: LatestRequestWorker[_InterpolationPrefetchRequest | None] = (
            LatestRequestWorker("fields", self._handle_request, dispatch)
        )

    def request_fields(self, film: Film, frame: int, loop_range: range, extrapolate: bool) -> None:
        self._submit_request(_InterpolationPrefetchRequest(film, frame, loop_range, extrapolate))

    def cancel_prefetch(self) -> None:
        self._submit_request(None)

    def release_film(self) -> None:
        """Stop the process, which has the film file open, and clear the cached fields."""
        self.cancel_prefetch()
        self.process.stop_process()
        with self._lock:
            self._cache.clear()

    def _submit_request(self, request: _InterpolationPrefetchRequest | None) -> None:
        if request != self._current_request:
            self._current_request = request
            self._worker.submit(request)

    def get_interval(self, film: Film, frame: int) -> InterpolationInterval | None:
        with self._lock:
            return self._cache.get(_get_cache_key(film, frame, compute_interpolation_interval))

    def get_extrapolation_fields(self, film: Film, frame: int) -> list[Float32Array] | None:
        with self._lock:
            return self._cache.get(_get_cache_key(film, frame, compute_extrapolation_fields))

    def close(self) -> None:
        self.process.close()
        self._worker.close()

    def _handle_request(self, request: _InterpolationPrefetchRequest | None) -> None:
        if request is None:
            return
        try:
            if (
                request.extrapolate
                and request.frame > request.film.get_continuous_range(request.frame).start
            ):
                self._compute_and_cache(
                    request.film,
                    request.frame,
                    compute_extrapolation_fields,
                    MAX_EXTRAPOLATED_FRAMES,
                )
            for frame in request.list_frames_by_priority():
                self._worker.token.raise_if_cancelled()
                self._compute_and_cache(request.film, frame, compute_interpolation_interval)
        except ErrantError as error:
            self._dispatch(partial(self.failed.emit, error))

    def _compute_and_cache(
        self, film: Film, frame: int, compute_function: Callable[..., Any], *extra_arguments: int
    ) -> None:
        key = _get_cache_key(film, frame, compute_function)
        with self._lock:
            # Wait for cut detection, to avoid interpolating across an undetected cut.
            if self._cache.get(key) is not None or not film.is_searched_for_cuts(frame):
                return
        excerpt = FilmExcerpt.from_frame(film.path, film.index, frame)
        result = self.process.run(
            partial(
                compute_function, excerpt, frame, film.get_continuous_range(frame), *extra_arguments
            )
        )
        with self._lock:
            self._cache[key] = result
        self._dispatch(self.field_computed.emit)


def _get_cache_key(film: Film, frame: int, compute_function: object) -> tuple[object, ...]:
    return film.index.key, frame, film.get_continuous_range(frame), compute_function
