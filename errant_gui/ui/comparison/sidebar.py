"""The sidebar of the Films page: a frame preview, and the shared dictionary and its factors."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from errant_gui.core.settings import DictionaryScope, SharedDictionarySettings
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.render.view_state import CanvasMode, ViewState
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.scene_worker import SceneRequest, SceneResult, SceneWorker
from errant_gui.session.session import Session
from errant_gui.ui.common.forms import ComboBoxField, SettingsForm
from errant_gui.ui.common.opengl import has_opengl
from errant_gui.ui.common.scene_view import SceneView
from errant_gui.ui.common.widgets import create_styled_frame, populate_layout
from errant_gui.ui.panels.sub_dictionaries import SubDictionaryPanel

_PREVIEW_STREAKLINE_COUNT = 800
"""Lower than the default density, so that the small preview stays legible."""


class FramePreview(QWidget):
    """A small view of the current frame with the streaklines of the shared factors."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._last_request: SceneRequest | None = None
        self.scene_result: SceneResult | None = None
        self.scene_view = SceneView(self) if has_opengl() else None
        self._scene_worker = SceneWorker(session.dispatch, self._show_scene)
        self.setFixedHeight(196)
        self.setToolTip("The moment under the playhead. Press Enter to explore it.")
        populate_layout(
            QVBoxLayout(self),
            self.scene_view.gl_widget if self.scene_view else create_styled_frame("stage"),
        )
        for signal in (
            session.playback.position_changed,
            session.playback.state_changed,
            session.shot_changed,
            session.view_changed,
        ):
            signal.connect(self._request_scene)

    def showEvent(self, _: object) -> None:
        self._request_scene()

    def hideEvent(self, _: object) -> None:
        self.scene_result = self._last_request = None
        self._scene_worker.release_film()

    def resizeEvent(self, _: object) -> None:
        self._request_scene()

    def shut_down(self) -> None:
        self._scene_worker.close()
        if self.scene_view:
            self.scene_view.close()

    def _request_scene(self) -> None:
        session = self._session
        device_pixel_ratio = self.devicePixelRatioF()
        if self.scene_view and session.film and self.isVisible():
            style = session.view.style.slow_motion_style.changed(density=_PREVIEW_STREAKLINE_COUNT)
            view = ViewState(
                CanvasMode.OVERLAY,
                style=style,
                solo_layer=session.view.solo_layer,
                selected_layer=session.view.selected_layer,
            )
            size = (
                round(self.width() * device_pixel_ratio),
                round(self.height() * device_pixel_ratio),
            )
            request = SceneRequest(
                session.film,
                session.playback.frame,
                session.shot_analysis,
                view,
                size,
                device_pixel_ratio,
                is_playing=session.playback.is_playing,
                speed=session.playback.speed,
                loop_range=session.loop_range,
                is_analyzing=bool(session.analysis.progress.activity),
            )
            if request != self._last_request:
                self._last_request = request
                self._scene_worker.submit(request)

    def _show_scene(self, scene_result: SceneResult) -> None:
        if self.scene_view:
            self.scene_result = scene_result
            self.scene_view.set_scene(scene_result.scene)


class FactorList(SubDictionaryPanel):
    """Lists the shared factors with their shares of the current film's motion."""

    share_scope = "film"

    def get_contents(self) -> tuple[tuple[SubDictionary, ...], str]:
        film = self._session.film
        worker = self._session.analysis.shared_dictionary_worker
        series = (
            worker.get_film_series().get(film.id) if film and worker and self.isVisible() else None
        )
        description = (
            "A factor is an elementary motion, with one number, name and colour in every shot."
        )
        pending_text = " They are listed here once a shot that moves is analysed."
        return (series.parts, description + pending_text) if series else ((), description)

    def showEvent(self, _: object) -> None:
        self.reload_rows()


class FilmsSidebar(QWidget):
    def __init__(self, session: Session, editor: ProjectEditor) -> None:
        super().__init__()
        self._session = session
        self._editor = editor
        self.frame_preview = FramePreview(session)
        self.factor_list = FactorList(session, editor)
        self.form = SettingsForm(
            SharedDictionarySettings(),
            scope=ComboBoxField(
                {"all films": DictionaryScope.CORPUS, "each film alone": DictionaryScope.FILM}
            ),
        )
        self.form.setContentsMargins(12, 4, 12, 2)
        self.form.edited.connect(self._on_field_edited)
        populate_layout(
            QVBoxLayout(self), self.frame_preview, self.form, self.factor_list
        ).setStretch(2, 1)
        session.refreshed.connect(self._update_controls)
        self._update_controls()

    def _on_field_edited(self, name: str) -> None:
        self._editor.set_shared_settings(
            self.form.get_settings(name), "factors" if name == "factors" else None
        )

    def _update_controls(self) -> None:
        if project := self._session.project:
            self.form.set_settings(project.settings.shared)
        self.factor_list.reload_rows()
