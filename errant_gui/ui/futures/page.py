"""Page of the Futures view."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QVBoxLayout

from errant_gui.core.errors import ErrantError
from errant_gui.futures.frame_source import FrameReference, open_image_file
from errant_gui.futures.queries import FuturesMode, FuturesRequest, FuturesResult, FuturesViewState
from errant_gui.futures.scene import FuturesContent
from errant_gui.futures.settings import FuturesSettings
from errant_gui.project.project import Project
from errant_gui.render.scene import Scene
from errant_gui.session.canvas_controller import CanvasController
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.page import PageWidget
from errant_gui.ui.common.widgets import populate_layout
from errant_gui.ui.futures.adaptation_controller import AdaptationController
from errant_gui.ui.futures.canvas import FuturesCanvas
from errant_gui.ui.futures.controller import FuturesController
from errant_gui.ui.futures.export_dialog import FuturesExportDialog
from errant_gui.ui.futures.panel import FuturesPanel
lazy from errant_gui.publishing.figures.source import ViewSnapshot

_IMAGE_FILE_FILTER = "Pictures (*.png *.jpg *.jpeg *.tif *.tiff *.bmp *.webp *.dpx);;All (*)"


class FuturesPage(PageWidget):
    """Page that shows the sampled futures of the frame at the playhead or of an image file."""

    adaptation_controller: AdaptationController

    def __init__(self, context: AppContext, canvas_controller: CanvasController) -> None:
        super().__init__(context.session, context.editor)
        session = self.session
        self._context = context
        self.view_state = FuturesViewState()
        self.request: FuturesRequest | None = None
        """The most recently submitted request."""
        self._project: Project | None = None
        self.adaptation_controller = AdaptationController(session)
        self.canvas = FuturesCanvas()
        process = canvas_controller.interpolation_prefetcher.process
        self._controller = FuturesController(
            process, session.dispatch, self._on_result, self.canvas.show_scene
        )
        self.settings_panel = self.panel = FuturesPanel(self, context.actions)
        populate_layout(QVBoxLayout(self), self.canvas)
        self._save_timer = QTimer(self, singleShot=True, interval=250)
        self._save_timer.timeout.connect(self._save_settings)
        self.command_overrides = {
            "show_all": self.go_back,
            "loop": lambda: self.set_looping(not self.canvas.is_looping),
            "go_to_zero": partial(self.select_tile, 0),
            **{f"solo_{number}": partial(self.select_tile, number) for number in range(1, 10)},
        }
        self.canvas.scene_requested.connect(self._controller.request_scene)
        self.canvas.tile_clicked.connect(self.select_tile)
        playback = session.playback
        for signal in (playback.position_changed, playback.state_changed, session.shot_changed):
            signal.connect(self._submit_request)
        for signal in (session.refreshed, self.adaptation_controller.changed):
            signal.connect(self._refresh)

    @property
    def content(self) -> FuturesContent | None:
        return self.canvas.result.content if self.canvas.result else None

    def get_scene(self) -> Scene | None:
        return (
            self.canvas.scene_view.scene
            if self.canvas.scene_view and self.canvas.displayed_request
            else None
        )

    def update_view_state(self, **changes: Any) -> None:
        self._set_view_state(replace(self.view_state, **changes))

    def set_settings(self, settings: FuturesSettings) -> None:
        self._set_view_state(self.view_state.replace_settings(settings))
        self._save_timer.start()

    def set_looping(self, looping: bool) -> None:
        self.canvas.is_looping = looping
        self.panel.loop_switch.set_value(looping)
        self.canvas.refresh()

    def switch_mode(self, mode: FuturesMode) -> None:
        self._set_view_state(self.view_state.switch_mode(mode))

    def select_tile(self, number: int | None) -> None:
        """Enlarge tile `number`, or return to the full grid if it is already enlarged or None."""
        view_state = self.view_state
        if view_state.mode is FuturesMode.STEER:
            if number == (view_state.selected_number or 0):
                self.go_back()
            elif number is not None and number < view_state.settings.samples:
                self.update_view_state(selected_number=number)
        elif number is None or number == view_state.selected_number:
            self.update_view_state(selected_number=None)
        elif self.canvas.result and number in self.canvas.result.selectable_numbers:
            self.update_view_state(selected_number=number, steering_offsets=())

    def sample_variations(self) -> None:
        if self.view_state.selected_number is not None:
            self.update_view_state(
                parent_samples=(*self.view_state.parent_samples, self.view_state.selected_number),
                selected_number=None,
            )

    def go_back(self) -> None:
        if self.view_state.can_go_back:
            self._set_view_state(self.view_state.step_back())
        else:
            self._context.controls.reset_view()

    def capture_motion_source(self) -> None:
        self.session.playback.pause()
        self.update_view_state(motion_source=self._get_playhead_reference())

    def prompt_image_file(self) -> None:
        filename, _ = QFileDialog.getOpenFileName(self, "Open a Picture", filter=_IMAGE_FILE_FILTER)
        if filename:
            path = Path(filename)
            self._context.file_operations.submit(
                f"Opening {path.name}…",
                partial(open_image_file, path),
                lambda reference: self.update_view_state(image_file=reference),
            )

    def open_export_dialog(self) -> None:
        self.session.playback.pause()
        FuturesExportDialog(
            self._context.window, self.session, self.canvas, self.view_state.settings
        ).open()

    def _set_view_state(self, view_state: FuturesViewState) -> None:
        self.view_state = view_state
        self._refresh()

    def _refresh(self) -> None:
        project = self.session.project
        if not self.isVisible() or project is None:
            return
        if project is not self._project:
            self._project = project
            self.view_state = FuturesViewState(settings=project.get_document(FuturesSettings))
        self._submit_request()
        self.panel.show_view_state(self.view_state)

    def _save_settings(self) -> None:
        self._save_timer.stop()
        if self._project and self._project is self.session.project:
            with suppress(ErrantError):  # A read-only project can still be viewed.
                self._project.set_document(self.view_state.settings)

    def _get_playhead_reference(self) -> FrameReference | None:
        session = self.session
        film = self.session.film
        project = self.session.project
        if film is None or project is None or session.playback.frame >= film.index.frames:
            return None
        shot = film.get_shot_at(session.playback.frame)
        flow = None
        if session.shot_analysis:
            flow = project.results.get_flow(film, shot, project.settings)
        return FrameReference(film, session.playback.frame, flow)

    def _submit_request(self) -> None:
        session = self.session
        previous_request = self.request
        if not self.isVisible() or (playhead := self._get_playhead_reference()) is None:
            return
        self.panel.adaptation_panel.refresh(self.view_state.image_file is not None)
        use_adaptation = self.view_state.settings.adapted and self.view_state.image_file is None
        weights = self.adaptation_controller.weights if use_adaptation else None
        request = FuturesRequest(
            self.view_state, playhead, session.shot_analysis, weights, session.playback.is_playing
        )
        if (
            previous_request
            and self.view_state.parent_samples
            and request.predictor_key != previous_request.predictor_key
        ):
            self.request = None
            # The indices refer to another frame's futures.
            self.update_view_state(parent_samples=())
        elif request != previous_request:
            self.request = request
            self._controller.submit_request(request)

    def _on_result(self, result: FuturesResult) -> None:
        self.canvas.show_result(result)
        self.panel.steering_sliders.show_patterns(result.steering_patterns)
        self.panel.adaptation_panel.is_adaptation_unused = result.is_adaptation_unused
        self.panel.adaptation_panel.refresh(self.view_state.image_file is not None)
        if result.content is None and result.request is self.request:
            self.request = None  # Retry the failed request at the next change.
        if self.isVisible():
            self._context.show_status(result.status_text)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self.request = None
            self.session.playback.pause()
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._controller.release_film()

    def capture_view(self, snapshot: ViewSnapshot) -> ViewSnapshot:
        content = self.content
        # Until the futures have been sampled, the page shows only the source frame.
        if not (content and content.tiles[1:] and self.canvas.result and self.session.film):
            return snapshot
        source_frame = self.canvas.result.request.source_frame
        if source_frame.film.path != self.session.film.path:
            return replace(snapshot, content=content, content_name=source_frame.film.caption)
        return replace(snapshot, content=content, position=source_frame.frame)

    def shut_down(self) -> None:
        self._save_timer.stop()
        self.adaptation_controller.close()
        self._controller.close()
        self.canvas.shut_down()
