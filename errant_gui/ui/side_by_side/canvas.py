"""The canvas of the Side by side page, with its clock and its scene thread."""

import time
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt, Signal

from errant_gui.concurrency.latest_request import LatestRequestWorker
from errant_gui.core.errors import ErrantError
from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.core.types import Size
from errant_gui.project.passages import AlignedPassage, count_steps, get_common_rate
from errant_gui.project.project import Project
from errant_gui.render.passage_scene import PassageSceneBuilder
from errant_gui.render.scene import Scene
from errant_gui.session.session import Session
from errant_gui.ui.common.looping_canvas import LoopingCanvas
from errant_gui.ui.common.message_overlay import MessageOverlay
from errant_gui.ui.common.opengl import NO_OPENGL_MESSAGE

_TIMER_INTERVAL_MS = 14
_EMPTY_MESSAGE = (
    "Play two to four passages in sync.\n\nTo add one, choose a shot or mark a range with I and "
    "O, and then press Ctrl+B. You can also select shots in the Shots view."
)


@dataclass(frozen=True)
class _PassageRequest:
    project: Project
    passages: tuple[AlignedPassage, ...]
    seconds: float
    style: StreaklineStyle
    size: Size
    scale: float


class SideBySideCanvas(LoopingCanvas):
    """Loops `passages`. `step` counts frames at their common rate."""

    position_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(_TIMER_INTERVAL_MS)
        self._session = session
        self.passages: tuple[AlignedPassage, ...] = ()
        self.step = 0
        self.speed = 1.0
        self.is_playing = True
        self._clock_origin = time.monotonic(), 0
        self._message_overlay = MessageOverlay(self)
        self._worker = LatestRequestWorker("side by side", self._build_scene, session.dispatch)
        self._is_closed = False
        # Only the worker thread uses these two.
        self._scene_builder: PassageSceneBuilder | None = None
        self._analysis_key: object = None
        self._animation_timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._animation_timer.timeout.connect(self._on_timer)

    @property
    def seconds(self) -> float:
        return float(self.step / get_common_rate(self.passages))

    def set_passages(self, passages: tuple[AlignedPassage, ...]) -> None:
        has_changed = passages != self.passages
        self.passages = passages
        if has_changed:
            self.seek(self.step)
        else:
            self._request_scene()

    def set_playback(self, is_playing: bool, speed: float) -> None:
        self.is_playing, self.speed = is_playing, speed
        self.seek(self.step)

    def seek(self, step: int) -> None:
        self.step = min(max(step, 0), count_steps(self.passages) - 1)
        self._clock_origin = time.monotonic(), self.step
        self._set_animating(self.is_playing and bool(self.passages))
        self._request_scene()

    def _on_timer(self) -> None:
        start_time, start_step = self._clock_origin
        elapsed_steps = (time.monotonic() - start_time) * get_common_rate(self.passages)
        step = (start_step + int(elapsed_steps * self.speed)) % count_steps(self.passages)
        if step != self.step and not self.window().isMinimized():
            self.step = step
            self._request_scene()

    def _request_scene(self) -> None:
        self.position_changed.emit()
        project = self._session.project
        if not (self.scene_view and project and self.passages):
            self._show_scene(None, "")
        elif self.isVisible():
            size, scale = self.scene_view.pixel_size, self.devicePixelRatioF()
            style = self._session.view.style
            self._worker.submit(
                _PassageRequest(project, self.passages, self.seconds, style, size, scale)
            )

    def _build_scene(self, request: _PassageRequest | None) -> None:
        if request is None:
            self._close_scene_builder()
            return
        project, passages = request.project, request.passages
        if self._scene_builder is None or self._scene_builder.project is not project:
            self._close_scene_builder()
            self._scene_builder = PassageSceneBuilder(project)
        analysis_key = project.settings, tuple(project.films.values())
        if analysis_key != self._analysis_key:
            self._analysis_key = analysis_key
            self._scene_builder.clear_analyses()
        titles = [passage.film.caption for passage in passages]
        scene, message = None, ""
        try:
            scene = self._scene_builder.build_scene(
                passages, titles, request.seconds, request.style, request.size, request.scale
            )
        except ErrantError as error:
            message = str(error)
        self._session.dispatch(partial(self._show_scene, scene, message))

    def _show_scene(self, scene: Scene | None, message: str) -> None:
        if self._is_closed:
            return
        if not self.passages:
            scene, message = None, _EMPTY_MESSAGE
        if self.scene_view:
            self.scene_view.set_scene(scene or Scene(self.scene_view.pixel_size))
        message = message if self.scene_view else NO_OPENGL_MESSAGE
        self._message_overlay.set_message(message, min(400, self.width()))
        self._message_overlay.align_bottom(None)

    def _close_scene_builder(self) -> None:
        if self._scene_builder:
            self._scene_builder.close()
            self._scene_builder = None

    def resizeEvent(self, _: object) -> None:
        self._request_scene()

    def showEvent(self, _: object) -> None:
        self.seek(self.step)

    def hideEvent(self, event: object) -> None:
        super().hideEvent(event)
        self._worker.submit(None)

    def shut_down(self) -> None:
        self._is_closed = True
        self._worker.close()
        self._close_scene_builder()
        super().shut_down()
