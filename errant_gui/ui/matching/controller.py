"""Search, decode frames and build streaklines for the Matches view on a worker thread."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, replace
from functools import partial

from errant_gui.analysis.frame_cache import ParallelFrameReader
from errant_gui.concurrency.latest_request import LatestRequestWorker, MainThreadDispatcher
from errant_gui.concurrency.progress import ProgressReporter
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import ImageArray, Size
from errant_gui.matching.index import MatchIndex
from errant_gui.matching.queries import (
    NO_MATCHES_MESSAGE,
    MatchQuery,
    MatchResult,
    create_display_segment,
    find_matches,
)
from errant_gui.matching.scene import MatchGrid, MatchGridContent
from errant_gui.matching.settings import MatchGridStyle
from errant_gui.project.film import Film
from errant_gui.project.project import Project

_DECODE_TIMEOUT_SECONDS = 0.3
"""Time to wait for decoded frames before a grid is shown. The remaining cells fill in later."""
_REPORT_INTERVAL_SECONDS = 0.2


@dataclass(frozen=True)
class MatchRequest:
    """All inputs that determine what the Matches view shows."""

    project: Project
    film: Film
    query: MatchQuery
    style: MatchGridStyle
    aspect_range: tuple[float, float]
    size: Size
    scale: float
    should_search: bool
    """False during playback, when only the frame at the playhead is needed."""
    revision: int
    """Counter that is incremented whenever the project may have changed."""


@dataclass(frozen=True)
class MatchResponse:
    """A partial or final grid for a `MatchRequest`."""

    request: MatchRequest
    grid: MatchGrid
    message: str = ""
    """Text to show instead of matches."""
    is_finished: bool = False
    segment_count: int = 0
    """Number of segments in the index."""


class MatchController:
    """Worker that handles only the latest request. `on_response` runs on the main thread."""

    def __init__(
        self, dispatch: MainThreadDispatcher, on_response: Callable[[MatchResponse], None]
    ) -> None:
        self._dispatch = dispatch
        self._on_response = on_response
        self._frame_reader = ParallelFrameReader()
        self._index: MatchIndex | None = None
        self._revision = -1
        self._cached_result: tuple[object, MatchResult] | None = None
        self._last_grid: MatchGrid | None = None
        self._worker: LatestRequestWorker[Callable[[], object]] = LatestRequestWorker(
            "matches", lambda job: job(), dispatch
        )

    def submit_request(self, request: MatchRequest | None) -> None:
        """Queue `request`. None releases the project, its index and the open film files."""
        self._worker.submit(partial(self._handle_request, request))

    def release_films(self) -> None:
        """Cancel the current request, and release the film files and the decoded frames."""
        self._worker.submit(self._reset_frame_reader)

    def _reset_frame_reader(self) -> None:
        self._frame_reader.close()
        self._frame_reader = ParallelFrameReader()

    def close(self) -> None:
        self._worker.close()
        self._frame_reader.close()

    def _send_response(self, response: MatchResponse) -> None:
        _ = response.grid.ribbons  # Compute the cached property off the main thread.
        self._dispatch(partial(self._on_response, response))

    def _handle_request(self, request: MatchRequest | None) -> None:
        if request is None:
            self._index = self._cached_result = self._last_grid = None
            self._reset_frame_reader()
            return
        placeholder = self._create_placeholder_response(request)
        if not (
            request.should_search
            and self._last_grid
            and self._last_grid.content.result.query == request.query
        ):
            self._send_response(placeholder)
            self._last_grid = placeholder.grid
        if request.should_search:
            self._run_search(placeholder)

    def _create_placeholder_response(self, request: MatchRequest) -> MatchResponse:
        """Return a grid with the playhead's frame, and the first frame of each previous match."""
        result = MatchResult(
            request.query, create_display_segment(request.film, [request.query.frame])
        )
        grid = MatchGrid(
            MatchGridContent(result, request.style, request.aspect_range),
            request.size,
            request.scale,
        )
        if self._last_grid and self._last_grid.cell_rects == grid.cell_rects:
            grid.clips.update(
                {
                    cell_index: clip[:1]
                    for cell_index, clip in self._last_grid.clips.items()
                    if cell_index
                }
            )
        try:
            grid.clips[0] = self._frame_reader.read_frames(
                request.film, [request.query.frame], grid.get_image_size(0)
            )
        except ErrantError as error:
            return MatchResponse(request, grid, str(error), not request.should_search)
        return MatchResponse(request, grid, is_finished=not request.should_search)

    def _update_index(self, placeholder: MatchResponse) -> MatchIndex:
        request = placeholder.request

        def show_progress(fraction: float) -> None:
            message = f"Indexing the motion… {fraction:.0%}"
            self._send_response(replace(placeholder, message=message))

        reporter = ProgressReporter(
            show_progress,
            interval_seconds=_REPORT_INTERVAL_SECONDS,
            delay_seconds=_REPORT_INTERVAL_SECONDS,
            token=self._worker.token,
        )
        if self._index is None or self._index.project is not request.project:
            self._index = MatchIndex(request.project)
            self._revision = -1
        distance = request.query.effective_settings.distance
        if self._revision != request.revision:
            self._index.update(reporter.report_progress, distance)
            self._revision = request.revision
        self._index.prepare_distance(distance, reporter.report_progress)
        return self._index

    def _run_search(self, placeholder: MatchResponse) -> None:
        request = placeholder.request
        self._worker.token.raise_if_cancelled()
        index = self._update_index(placeholder)
        cache_key = request.query, request.revision
        try:
            if self._cached_result is None or self._cached_result[0] != cache_key:
                self._cached_result = cache_key, find_matches(index, request.query)
        except ErrantError as error:
            self._last_grid = grid = placeholder.grid
            grid.clips = {
                cell_index: clip for cell_index, clip in grid.clips.items() if cell_index == 0
            }
            self._send_response(replace(placeholder, message=str(error), is_finished=True))
            return
        self._worker.token.raise_if_cancelled()
        result = self._cached_result[1]
        grid = MatchGrid(
            MatchGridContent(result, request.style, request.aspect_range),
            request.size,
            request.scale,
        )
        self._load_clips(
            MatchResponse(
                request,
                grid,
                "" if result.matches else NO_MATCHES_MESSAGE,
                False,
                index.segment_count,
            )
        )

    def _load_clips(self, response: MatchResponse) -> None:
        grid = response.grid
        deadline = time.monotonic() + _DECODE_TIMEOUT_SECONDS
        message = response.message
        clip_requests = grid.list_clip_requests()
        pending_reads = {
            self._frame_reader.submit_read(*clip_request): cell_index
            for cell_index, clip_request in enumerate(clip_requests)
            if cell_index
        }

        def store_clip(cell_index: int, read_clip: Callable[[], Sequence[ImageArray]]) -> None:
            nonlocal message
            try:
                grid.clips[cell_index] = read_clip()
            except ErrantError as error:
                message = str(error)

        try:
            store_clip(0, partial(self._frame_reader.read_frames, *clip_requests[0]))
            _ = grid.ribbons
            while pending_reads:
                self._worker.token.raise_if_cancelled()
                for future in wait(
                    pending_reads, _REPORT_INTERVAL_SECONDS / 4, FIRST_COMPLETED
                ).done:
                    store_clip(pending_reads.pop(future), future.result)
                if pending_reads and time.monotonic() > deadline:
                    self._last_grid = grid
                    deadline = time.monotonic() + _REPORT_INTERVAL_SECONDS
                    self._send_response(response)
        finally:
            for future in pending_reads:
                future.cancel()
        self._last_grid = grid
        self._send_response(replace(response, message=message, is_finished=True))
