"""The player's windows on the projectors."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication, QKeyEvent, QPainter, QScreen
from PySide6.QtWidgets import QWidget

from errant_gui.core.types import Size
from errant_gui.installation.drawing import overlays
from errant_gui.render.scene import BLACK, Scene
from errant_gui.render.warp import Point
from errant_gui.ui.common.scene_view import SceneView
from errant_gui.ui.player.key_bindings import KEY_HELP

BLACK_SCENE = Scene((16, 16), background=BLACK)
_SESSION_END_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class OverlayState:
    """Operator aids drawn over one side's image. By default there are none."""

    notification: str = ""
    counter: str = ""
    show_key_help: bool = False
    selected_position: Point | None = None
    guide_lines: overlays.Polylines = ()
    quarter_turns: int = 0
    """Clockwise rotation that makes the overlay upright on the wall."""


class _AlignmentOverlay(QWidget):
    overlay_state = OverlayState()

    def paintEvent(self, _: object) -> None:
        overlay_state = self.overlay_state
        size = self.size().transposed() if overlay_state.quarter_turns % 2 else self.size()
        width, height = size.width(), size.height()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.width() / 2, self.height() / 2)
            painter.rotate(90 * overlay_state.quarter_turns)
            painter.translate(-width / 2, -height / 2)
            box = QRectF(0, 0, width, height)
            if overlay_state.selected_position:
                overlays.draw_selected_point(
                    painter, box, overlay_state.guide_lines, overlay_state.selected_position
                )
            if overlay_state.counter:
                overlays.draw_notification(
                    painter, QPointF(width / 2, 0.15 * height), overlay_state.counter, height / 14
                )
            if overlay_state.notification:
                font_size = max(min(height / 36, 1.7 * width / len(overlay_state.notification)), 8)
                overlays.draw_notification(
                    painter,
                    QPointF(width / 2, 0.86 * height),
                    overlay_state.notification,
                    font_size,
                )
            if overlay_state.show_key_help:
                overlays.draw_key_help(painter, box, KEY_HELP)


class ProjectorPane:
    """The scene view and overlay of one side."""

    def __init__(self, window: ProjectorWindow) -> None:
        self.scene_view = SceneView(window, needs_vsync=True)
        self.is_busy = False
        """True from `show_scene` until the scene is on screen."""
        widget = self.scene_view.gl_widget
        widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        widget.frameSwapped.connect(self._on_frame_swapped)
        widget.frameSwapped.connect(window.frame_drawn)
        self.overlay = _AlignmentOverlay(window)
        self.overlay.hide()
        self.scene_view.set_scene(BLACK_SCENE)

    def _on_frame_swapped(self) -> None:
        self.is_busy = False

    def show_scene(self, scene: Scene, overlay_state: OverlayState) -> None:
        self.is_busy = True
        self.scene_view.set_scene(scene)
        if overlay_state != self.overlay.overlay_state:
            self.overlay.overlay_state = overlay_state
            self.overlay.setVisible(overlay_state != OverlayState())
            self.overlay.update()


class KeyForwardingWindow(QWidget):
    """Window that emits signals for every key press, including Tab, and for close requests."""

    key_pressed = Signal(QKeyEvent)
    close_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._allow_close_until = 0.0
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.commitDataRequest.connect(self._on_session_ending)

    def _on_session_ending(self) -> None:
        self._allow_close_until = time.monotonic() + _SESSION_END_TIMEOUT_SECONDS

    def focusNextPrevChild(self, _: bool) -> bool:
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.key_pressed.emit(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Refuse to close, unless that would cancel a logout or a shutdown."""
        if time.monotonic() > self._allow_close_until:
            event.ignore()
            self.close_requested.emit()


class ProjectorWindow(KeyForwardingWindow):
    """Shows one output, or several side by side, at the largest size with the right aspect."""

    frame_drawn = Signal()
    resized = Signal()

    def __init__(
        self,
        output_indices: tuple[int, ...],
        is_full_screen: bool,
        title: str,
        output_sizes: Sequence[Size],
    ) -> None:
        super().__init__()
        self.is_full_screen = is_full_screen
        self.setWindowFlag(
            Qt.WindowType.FramelessWindowHint, is_full_screen and sys.platform == "linux"
        )
        self.setWindowTitle(title)
        self.setCursor(Qt.CursorShape.BlankCursor)
        self.panes = {output_index: ProjectorPane(self) for output_index in output_indices}
        self._output_sizes = output_sizes
        self._placement: tuple[str, QRect] | None = None

    def set_output_sizes(self, output_sizes: Sequence[Size]) -> None:
        if output_sizes != self._output_sizes:
            self._output_sizes = output_sizes
            self.resizeEvent(None)

    @property
    def spanned_size(self) -> QSize:
        """Size of the window's outputs side by side, in their own pixels."""
        widths, heights = zip(
            *(self._output_sizes[output_index] for output_index in self.panes), strict=True
        )
        return QSize(sum(widths), max(heights))

    def show_on_screen(self, screen: QScreen) -> None:
        placement = screen.name(), screen.geometry()
        is_misplaced = self.is_full_screen and self.screen() is not screen
        if placement == self._placement and self.isVisible() and not is_misplaced:
            if self.is_full_screen and (self.isMinimized() or not self.isFullScreen()):
                self.showFullScreen()  # Window managers drop this state when screens change.
            return
        self.remove_from_screen()
        self._placement = placement
        self.setWindowState(Qt.WindowState.WindowNoState)
        self.setScreen(screen)
        if self.is_full_screen:
            self.setGeometry(screen.geometry())  # Otherwise it would fill the primary screen.
            self.showFullScreen()
        else:
            available_area = screen.availableGeometry()
            box = QRect(
                available_area.topLeft(),
                self.spanned_size.scaled(
                    available_area.size() * 0.9, Qt.AspectRatioMode.KeepAspectRatio
                ),
            )
            box.moveCenter(available_area.center())
            self.setGeometry(box)
            self.show()
        self.raise_()
        self.activateWindow()

    def remove_from_screen(self) -> None:
        self._placement = None
        self.hide()

    @property
    def is_busy(self) -> bool:
        is_exposed = self.isVisible() and self.windowHandle().isExposed()
        return is_exposed and any(pane.is_busy for pane in self.panes.values())

    def resizeEvent(self, _: object) -> None:
        spanned_size = self.spanned_size
        scale = min(self.width() / spanned_size.width(), self.height() / spanned_size.height())
        pane_sizes = [
            QSize(*(int(length * scale + 1e-6) for length in self._output_sizes[output_index]))
            for output_index in self.panes
        ]
        left = (self.width() - sum(size.width() for size in pane_sizes)) // 2
        top = (self.height() - max(size.height() for size in pane_sizes)) // 2
        for pane, size in zip(self.panes.values(), pane_sizes, strict=True):
            for widget in (pane.scene_view.gl_widget, pane.overlay):
                widget.setGeometry(left, top, size.width(), size.height())
            left += size.width()
        self.resized.emit()

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.black)
