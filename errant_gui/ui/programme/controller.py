"""Playback of the programme preview. Scenes are built on a worker thread."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from psygnal import Signal

from errant_gui.concurrency.latest_request import LatestRequestWorker
from errant_gui.core.errors import ErrantError
from errant_gui.installation.programme.model import Programme
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.installation.venue.canvases import OutputCanvas
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.film import Film
from errant_gui.project.project import Project
from errant_gui.render.scene import Scene
from errant_gui.session.session import Session
from errant_gui.slowmo.prefetcher import InterpolationPrefetcher
lazy from errant_gui.installation.output_scenes import build_canvas_scenes
lazy from errant_gui.installation.programme.scene_builder import ProgrammeSceneBuilder

_BUILD_TIMEOUT_SECONDS = 0.5


@dataclass(frozen=True)
class PreviewResult:
    """The scenes of one programme frame, or the error that prevented building them."""

    order: RunningOrder
    frame: int
    canvases: Sequence[OutputCanvas]
    canvas_scenes: Sequence[Scene] | None
    """One scene for each of `canvases`."""
    error: ErrantError | None = None
    """Set if `canvas_scenes` is None."""


class PreviewController:
    """Plays the programme in real time, dropping frames if the machine is too slow.

    It is inactive until `set_canvases` is called. While playing, call `advance_playback` often.
    """

    order_changed = Signal()
    position_changed = Signal()
    """The frame has changed, or playback has started or stopped."""
    preview_ready = Signal(PreviewResult)

    def __init__(self, session: Session, clock: Callable[[], float] = time.monotonic) -> None:
        self._session = session
        self._clock = clock
        self.order: RunningOrder | None = None
        self.frame = 0
        self.speed = 0.0
        self._canvases: Sequence[OutputCanvas] = ()
        self._position = 0.0
        self._last_tick_time = clock()
        self._next_request_time = 0.0
        self._is_awaiting_field = False
        self._prefetcher = InterpolationPrefetcher(session.dispatch)
        self._scene_builder: ProgrammeSceneBuilder | None = None
        self._order_worker = LatestRequestWorker(
            "running order", self._compute_order, session.dispatch
        )
        self._scene_worker = LatestRequestWorker("preview", self._build_preview, session.dispatch)
        session.refreshed.connect(self._on_session_refreshed)
        self._prefetcher.field_computed.connect(self._on_field_ready)
        self._prefetcher.failed.connect(lambda error: session.error_raised.emit(error))

    def close(self) -> None:
        self._canvases = ()
        self._order_worker.close()
        self._scene_worker.close()
        self._prefetcher.close()
        self._release_scene_builder()

    def _release_scene_builder(self) -> None:
        if self._scene_builder:
            self._scene_builder.close()
            self._scene_builder = None

    def set_canvases(self, canvases: Sequence[OutputCanvas]) -> None:
        """Set the `canvases` to build. Empty `canvases` stop all work and close the films."""
        if canvases == self._canvases:
            return
        was_inactive = not self._canvases
        self._canvases = canvases
        self._prefetcher.process.set_in_use(bool(canvases))
        if not canvases:
            self.play(0)
            self._prefetcher.cancel_prefetch()
            self._scene_worker.submit(None)
        elif was_inactive:
            self._on_session_refreshed()
        else:
            self._request_preview()

    def play(self, speed: float = 1.0) -> None:
        """Play at `speed` times real time. A speed of 0 pauses."""
        self.speed = speed
        self._last_tick_time = self._clock()
        self.seek(self.frame)

    def toggle_playback(self) -> None:
        self.play(0 if self.speed else 1)

    def seek(self, frame: int) -> None:
        self._position = self.frame = frame % max(self.order.frames if self.order else 0, 1)
        self._request_preview()
        self.position_changed.emit()

    def advance_playback(self) -> None:
        elapsed_seconds = self._clock() - self._last_tick_time
        self._last_tick_time = self._clock()
        if self.order and self.order.frames and self.speed:
            self._position += elapsed_seconds * self.speed * float(self.order.rate)
            self._position %= self.order.frames
            if (
                int(self._position) != self.frame
                and self._last_tick_time >= self._next_request_time
            ):
                self.frame = int(self._position)
                self._request_preview()
                self.position_changed.emit()

    @property
    def is_ready(self) -> bool:
        """False while the interpolation field for the current frame is being computed."""
        slow_motion = self._find_slow_motion()
        return slow_motion is None or self._prefetcher.get_interval(*slow_motion[:2]) is not None

    def sync_order(self) -> RunningOrder | None:
        """Apply any programme edit synchronously and return the up-to-date running order."""
        project = self._session.project
        if project and not (self.order and self.order.programme is project.get_document(Programme)):
            self._set_order(RunningOrder.from_project(project))
        return self.order

    def _on_session_refreshed(self) -> None:
        project = self._session.project
        if self.order and not (project and project.results is self.order.results):
            self.order = None
            self.speed = 0.0
            self._prefetcher.release_film()
            self.seek(0)
            self.order_changed.emit()
        if project and self._canvases:
            self._order_worker.submit(project)

    def _compute_order(self, project: Project) -> None:
        self._session.dispatch(partial(self._set_order, RunningOrder.from_project(project)))

    def _set_order(self, order: RunningOrder) -> None:
        project = self._session.project
        if project is None or order.results is not project.results:
            return
        if order.programme is project.get_document(Programme):  # Otherwise `order` is stale.
            old_order = self.order
            self.order = order
            self.frame = order.find_corresponding_frame(old_order, self.frame) if old_order else 0
            self._position = self.frame
            self.order_changed.emit()
            self._request_preview()

    def _find_slow_motion(self) -> tuple[Film, int, range] | None:
        """Return the current (film, film frame, shot range) if it is in slow motion, else None."""
        for cue_frame in self.order.get_cue_frames(self.frame) if self.order else ():
            if self.order and (cue := cue_frame.cue).film and cue.shot and cue.speed < 1:
                return (
                    cue.film,
                    int(cue.get_film_position(cue_frame.frame, self.order.rate)),
                    cue.shot.frames,
                )
        return None

    def _on_field_ready(self) -> None:
        if not self.speed and self._is_awaiting_field and self.is_ready:
            self._request_preview()
            self.position_changed.emit()

    def _request_preview(self) -> None:
        if self.order is None or not self._canvases:
            return
        if slow_motion := self._find_slow_motion():
            self._prefetcher.request_fields(*slow_motion, extrapolate=False)
        else:
            self._prefetcher.cancel_prefetch()
        self._is_awaiting_field = not self.is_ready
        self._next_request_time = self._clock() + _BUILD_TIMEOUT_SECONDS
        self._scene_worker.submit((self.order, self.frame, self._canvases))

    def _build_preview(
        self, request: tuple[RunningOrder, int, Sequence[OutputCanvas]] | None
    ) -> None:
        if request is None:
            self._release_scene_builder()
            return
        order, frame, canvases = request
        self._scene_builder = self._scene_builder or ProgrammeSceneBuilder(
            order, self._prefetcher.get_interval, use_threads=True
        )
        self._scene_builder.order = order
        try:
            scenes = build_canvas_scenes(self._scene_builder, frame, canvases)
            preview = PreviewResult(order, frame, canvases, scenes)
        except ErrantError as error:
            self._scene_builder.close()
            preview = PreviewResult(order, frame, canvases, None, error)
        self._session.dispatch(partial(self._on_preview_built, preview))

    def _on_preview_built(self, preview: PreviewResult) -> None:
        self._next_request_time = 0.0
        if isinstance(preview.error, CorruptCacheError):
            preview.order.results.invalidate_corrupt_file(preview.error)
            self._session.notify_project_changed()
        if self._canvases:
            self.preview_ready.emit(preview)
