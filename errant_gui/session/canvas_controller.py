"""Scheduling of scene requests for the main canvas."""

import gc
import time
from collections.abc import Callable

from errant_gui.core.heap import HeapTrimmer
from errant_gui.core.types import Size
from errant_gui.render.view_state import CanvasMode, PageKind
from errant_gui.session.draft_prefetcher import DraftPrefetcher
from errant_gui.session.scene_worker import SceneRequest, SceneResult, SceneWorker
from errant_gui.session.session import Session
from errant_gui.slowmo.prefetcher import InterpolationPrefetcher

_DRAW_TIMEOUT_SECONDS = 0.5
"""Maximum time that playback waits for the canvas to draw. A hidden canvas never draws."""
_MAX_UNDRAWN_SCENES = 3
_MAX_REQUEST_DELAY_SECONDS = 0.1
_DRAW_TIME_WEIGHT = 0.1
"""Weight of the latest drawing time in its moving average."""


class CanvasController:
    """Requests a new scene whenever the playhead, the view or the analysis results change."""

    def __init__(self, session: Session, on_result: Callable[[SceneResult], None]) -> None:
        self._session = session
        self._on_result = on_result
        self._scene_worker = SceneWorker(session.dispatch, self._on_scene_built)
        self.interpolation_prefetcher = InterpolationPrefetcher(session.dispatch)
        self.draft_prefetcher = DraftPrefetcher(session.dispatch)
        self._heap_trimmer = HeapTrimmer()
        self._displayed_content: tuple[int | None, object] = None, session.view.active_view
        self._canvas_geometry: tuple[Size, float] | None = None
        self._last_request_key: tuple[object, ...] = ()
        self._last_request_time = 0.0
        self._next_request_time = 0.0
        self._result_time = 0.0
        self._mean_draw_seconds = 0.0
        self._undrawn_scene_count = 0
        playback = session.playback
        for signal in (
            playback.position_changed,
            playback.state_changed,
            session.view_changed,
            session.refreshed,
        ):
            signal.connect(self._request_scene)
        session.shot_changed.connect(self._request_scene)
        self.interpolation_prefetcher.field_computed.connect(self._request_scene)
        self.draft_prefetcher.draft_ready.connect(self._request_scene)
        self.interpolation_prefetcher.failed.connect(self._on_interpolation_failed)

    def warm_up(self) -> None:
        """Preload the code needed for the first streaklines while the user chooses a film."""
        self.draft_prefetcher.warm_up()
        # Without gc.freeze, a full collection over the libraries' objects would stall the window.
        self._scene_worker.warm_up(on_loaded=gc.freeze)

    def close(self) -> None:
        self._scene_worker.close()
        self.interpolation_prefetcher.close()
        self.draft_prefetcher.close()

    def set_canvas_size(self, size: Size, device_pixel_ratio: float) -> None:
        self._canvas_geometry = size, device_pixel_ratio
        self._request_scene()

    def on_canvas_drawn(self) -> None:
        """Record that the canvas has drawn the last scene.

        If drawing takes longer than a frame while the analysis runs, delay the next request by the
        drawing time, so that a slow machine leaves the analysis half of the CPU time.
        """
        film = self._session.film
        if self._undrawn_scene_count and film:
            now = time.monotonic()
            draw_seconds = min(now - self._result_time, _MAX_REQUEST_DELAY_SECONDS)
            self._mean_draw_seconds += _DRAW_TIME_WEIGHT * (draw_seconds - self._mean_draw_seconds)
            is_slow = self._mean_draw_seconds * film.index.rate > 1
            if is_slow and self._session.analysis.progress.activity:
                self._next_request_time = now + self._mean_draw_seconds
        self._undrawn_scene_count = 0

    def _should_drop_frame(self) -> bool:
        now = time.monotonic()
        return now < self._next_request_time or (
            self._undrawn_scene_count >= _MAX_UNDRAWN_SCENES
            and now < self._last_request_time + _DRAW_TIMEOUT_SECONDS
        )

    def _on_scene_built(self, result: SceneResult) -> None:
        self._result_time = time.monotonic()
        self._undrawn_scene_count += 1
        if result.error:
            self._last_request_key = ()
        self._on_result(result)

    def _on_interpolation_failed(self, error: Exception) -> None:
        self._session.set_view(mode=CanvasMode.OVERLAY, extrapolated_frames=None)
        self._session.error_raised.emit(error)

    def _request_scene(self) -> None:
        session = self._session
        playback = self._session.playback
        film = self._session.film
        view = session.view
        frame = playback.frame
        interpolation_interval = extrapolation_fields = None
        if film and view.active_view is CanvasMode.SLOW_MOTION:
            self.interpolation_prefetcher.request_fields(
                film, frame, session.loop_range, view.extrapolated_frames is not None
            )
            interpolation_interval = self.interpolation_prefetcher.get_interval(film, frame)
            extrapolation_fields = self.interpolation_prefetcher.get_extrapolation_fields(
                film, frame
            )
        else:
            self.interpolation_prefetcher.cancel_prefetch()
        content = film.id if film else None, view.active_view
        if content != self._displayed_content:
            self._displayed_content = content
            self._heap_trimmer.schedule_trim()
        # The Futures page runs its model in the same process.
        self.interpolation_prefetcher.process.set_in_use(
            film is not None and view.active_view in (CanvasMode.SLOW_MOTION, PageKind.FUTURES)
        )
        if film is None:
            self._last_request_key = ()
            self._scene_worker.release_film()
            self.interpolation_prefetcher.release_film()
        elif view.page and self._last_request_key:
            self._last_request_key = ()
            self._scene_worker.release_film(keeps_cache=True)
        if film is None or self._canvas_geometry is None or view.page:
            return
        draft = None
        project = session.project
        if project and not session.analysis.progress.paused:
            frames_per_second = (
                playback.speed * float(film.index.rate) if playback.is_playing else 0.0
            )
            draft = self.draft_prefetcher.request_draft(
                film, frame, frames_per_second, project.results, project.settings
            )
            draft = None if session.shot_analysis else draft
        else:
            self.draft_prefetcher.set_idle()
        if playback.is_playing and self._should_drop_frame():
            return
        # During playback, streaklines advance once per frame, or in sub-frame steps below 1×.
        steps_per_frame = max(round(1 / abs(playback.speed)), 1)
        position = (
            int(playback.position * steps_per_frame) / steps_per_frame
            if playback.is_playing
            else playback.position
        )
        state = (
            position,
            session.shot_analysis,
            view,
            *self._canvas_geometry,
            interpolation_interval,
        )
        request_key = (
            film.index,
            film.path,
            *state,
            extrapolation_fields is None,
            playback.is_playing,
            draft,
        )
        if request_key != self._last_request_key:
            self._last_request_key = request_key
            self._last_request_time = time.monotonic()
            self._scene_worker.submit(
                SceneRequest(
                    film,
                    *state,
                    extrapolation_fields,
                    playback.is_playing,
                    draft,
                    playback.speed,
                    session.loop_range,
                    bool(session.analysis.progress.activity),
                )
            )
