"""The central widget of the main window."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from errant_gui.analysis.shot_results import ShotState
from errant_gui.core.errors import FilmMissingError
from errant_gui.render.qt.style import ALIGN_RIGHT
from errant_gui.render.view_state import VIEWS_BY_WORKSPACE, CanvasMode, PageKind, Workspace
from errant_gui.session.canvas_controller import CanvasController
from errant_gui.session.scene_worker import SceneResult
from errant_gui.session.session import Session
from errant_gui.ui.common.message_overlay import MessageOverlay
from errant_gui.ui.common.opengl import NO_OPENGL_MESSAGE, has_opengl
from errant_gui.ui.common.page import TIMELINE_DOCK, PageWidget
from errant_gui.ui.common.widgets import (
    CompactStackedWidget,
    ElidedLabel,
    create_styled_frame,
    create_tool_button,
    populate_layout,
)
from errant_gui.ui.slow_motion_bar import SlowMotionBar
lazy from errant_gui.ui.canvas import MainCanvas

_PLAYBACK_TIMER_INTERVAL_MS = 8


class CentralWidget(QWidget):
    """The tab bar above either the canvas, with its message overlay, or a feature page."""

    scene_shown = Signal()

    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        create_page: Callable[[PageKind], PageWidget],
    ) -> None:
        super().__init__()
        self._session = session
        self._create_page = create_page
        self._pages: dict[PageKind, PageWidget] = {}
        self.scene_result: SceneResult | None = None
        self.canvas_controller = CanvasController(session, self._show_scene)
        self.slow_motion_bar = SlowMotionBar(session, actions)

        self.tab_bar = create_styled_frame("tabs")
        self.status_label = ElidedLabel(alignment=ALIGN_RIGHT)
        self._tab_buttons = {
            view: create_tool_button(actions[view.name.lower()])
            for view in (*CanvasMode, *PageKind)
        }
        buttons = self._tab_buttons.values()
        for button in buttons:
            button.setProperty("role", "tab")
        self.workspace_switcher = create_styled_frame("switch")
        workspace_buttons = [
            create_tool_button(actions[workspace.name.lower()]) for workspace in Workspace
        ]
        populate_layout(
            QHBoxLayout(self.workspace_switcher),
            *workspace_buttons,
            margins=(2, 2, 2, 2),
            spacing=0,
        )
        tab_layout = populate_layout(
            QHBoxLayout(self.tab_bar),
            *buttons,
            self.status_label,
            6,
            margins=(8, 0, 8, 0),
            spacing=0,
        )
        tab_layout.addWidget(self.workspace_switcher, alignment=Qt.AlignmentFlag.AlignVCenter)

        self._canvas_area = create_styled_frame("stage")
        self._canvas_area.setMinimumSize(320, 180)
        self.canvas: MainCanvas | None = None
        """Exists once a film has been opened, if OpenGL is available."""
        self.relink_button = QPushButton("Find the Film…")
        self.relink_button.setToolTip(actions["relink"].toolTip())
        self.relink_button.clicked.connect(actions["relink"].trigger)
        self._canvas_layout = QGridLayout(self._canvas_area)
        self._canvas_layout.setContentsMargins(0, 0, 0, 0)
        self._message_overlay = MessageOverlay(self._canvas_area, self.relink_button)
        self.message_label = self._message_overlay.label
        self._canvas_page = QWidget()
        self._page_stack = CompactStackedWidget()
        populate_layout(
            QVBoxLayout(self._canvas_page), self.slow_motion_bar, self._canvas_area, spacing=0
        ).setStretch(1, 1)
        self._page_stack.addWidget(self._canvas_page)
        populate_layout(QVBoxLayout(self), self.tab_bar, self._page_stack, spacing=0).setStretch(
            1, 1
        )

        self._playback_timer = QTimer(
            self, interval=_PLAYBACK_TIMER_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer
        )
        self._playback_timer.timeout.connect(session.advance_playback)
        session.playback.state_changed.connect(self._on_playback_state_changed)
        self._canvas_area.installEventFilter(self)
        session.refreshed.connect(self._ensure_canvas)
        session.refreshed.connect(self._update_status_texts)
        session.view_changed.connect(self._switch_page)
        self._switch_page()

    @property
    def current_page(self) -> PageWidget | None:
        """The page that is shown instead of the canvas, or None."""
        page = self._session.view.page
        return self.get_page_widget(page) if page else None

    def get_page_widget(self, page: PageKind) -> PageWidget:
        """Return the widget of `page`, creating it on first use."""
        if page not in self._pages:
            self._pages[page] = self._create_page(page)
            self._page_stack.addWidget(self._pages[page])
        return self._pages[page]

    def _ensure_canvas(self) -> None:
        """Create the canvas for the first film, so that start-up does not wait for vispy."""
        if self.canvas is None and self._session.film and has_opengl():
            self.canvas = MainCanvas(self._session, self._canvas_area)
            self._canvas_layout.addWidget(self.canvas.gl_widget, 0, 0)
            self.canvas.gl_widget.lower()
            self.canvas.gl_widget.frameSwapped.connect(self.canvas_controller.on_canvas_drawn)
            if self._canvas_area.isVisible():
                self._update_canvas_size()

    def _switch_page(self) -> None:
        for view, button in self._tab_buttons.items():
            button.setVisible(view in VIEWS_BY_WORKSPACE[self._session.view.workspace])
        target_widget = self.current_page or self._canvas_page
        if target_widget is not self._page_stack.currentWidget():
            if self.current_page and TIMELINE_DOCK not in self.current_page.default_docks:
                self._session.playback.pause()
            self.status_label.set_text("")
            self._page_stack.setCurrentWidget(target_widget)
            (self.current_page.focus_target if self.current_page else target_widget).setFocus()
            self._update_status_texts()

    def shut_down(self) -> None:
        for page in self._pages.values():
            page.shut_down()
        self._playback_timer.stop()
        self.canvas_controller.close()
        if self.canvas:
            self.canvas.close()

    def _on_playback_state_changed(self) -> None:
        if self._session.playback.is_playing:
            self._playback_timer.start()
        else:
            self._playback_timer.stop()
        self._update_status_texts()

    def _update_canvas_size(self) -> None:
        device_pixel_ratio = self.devicePixelRatioF()
        if self.canvas:
            size = (
                round(self._canvas_area.width() * device_pixel_ratio),
                round(self._canvas_area.height() * device_pixel_ratio),
            )
            self.canvas_controller.set_canvas_size(size, device_pixel_ratio)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.DevicePixelRatioChange):
            self._update_canvas_size()
            self._update_status_texts()
        return False

    def _show_scene(self, scene_result: SceneResult) -> None:
        if self.canvas and self._session.film:
            self.scene_result = scene_result
            self.canvas.set_scene(scene_result.scene)
            if scene_result.error:
                self._session.playback.pause()
            if (
                scene_result.scene.interpolation
                and scene_result.scene.interpolation.is_extrapolated
            ):
                self.slow_motion_bar.animate_extrapolation()
            self._update_status_texts()
            self.scene_shown.emit()

    def _get_status_texts(self) -> tuple[str, str]:
        """Return the status text for the tab bar and the message for the canvas overlay."""
        session = self._session
        scene_result = self.scene_result
        if not has_opengl():
            return "", NO_OPENGL_MESSAGE
        if session.film is None or session.shot is None:
            return "", ""
        if scene_result and scene_result.error:
            return "", str(scene_result.error)
        shot_label = f"Shot {session.shot.number}"
        if session.view.mode is CanvasMode.SLOW_MOTION and scene_result:
            request = scene_result.request
            if not (
                request.interpolation_interval
                if request.view.extrapolated_frames is None
                else request.extrapolation_fields
            ):
                return "Preparing slow motion…", ""
            if session.shot_analysis is None:
                return shot_label, ""
        if (
            session.analysis.shared_dictionary_worker
            and session.uses_shared_dictionary
            and session.analysis.shared_dictionary_worker.activity
        ):
            return session.analysis.shared_dictionary_worker.activity, ""
        if session.shot_analysis is None:
            status = session.analysis.get_shot_status(session.film, session.shot)
            if status.state is ShotState.READY:  # The shared-dictionary decomposition is pending.
                return shot_label, ""
            if status.state is ShotState.FAILED:
                return shot_label, status.error_message
            if session.analysis.progress.paused:
                return (
                    shot_label,
                    "This shot is not analysed yet. Resume the analysis to see its motion.",
                )
            if scene_result and scene_result.request.draft:
                return f"Rough draft · measuring {status.fraction:.0%}", ""
            if status.state is ShotState.SEARCHING:
                return "", "Finding where this shot begins and ends…"
            return shot_label, f"Measuring the motion of this shot… {status.fraction:.0%}"
        if not session.shot.pairs:
            return f"{shot_label} is a single frame", ""
        if not session.shot_analysis.sub_dictionaries:
            return f"{shot_label} is still: nothing in it moves", ""
        if (
            session.playback.position == session.shot.frames.start
            and not session.playback.is_playing
        ):
            return "Press Space to see the motion", ""
        magnification = scene_result.magnification if scene_result else 1
        descriptions = [shot_label]
        if session.view.mode is CanvasMode.OVERLAY and session.view.zoom > 1:
            descriptions.append(f"zoom {session.view.zoom:.0%}")
        if magnification > 1:
            descriptions.append(f"motion magnified {magnification:g}×")
        return " · ".join(descriptions), ""

    def _update_status_texts(self) -> None:
        if self._session.view.page:  # A page sets the status text itself.
            return
        status_text, message = self._get_status_texts()
        self.status_label.set_text(status_text)
        error = self.scene_result.error if self.scene_result else None
        self._message_overlay.setVisible(bool(message))
        if message:
            self.relink_button.setVisible(isinstance(error, FilmMissingError))
            self._message_overlay.set_message(message, width=300)
            # Center the message on an empty canvas; otherwise put it low, clear of the image.
            self._message_overlay.align_bottom(None if error or not has_opengl() else 26)
