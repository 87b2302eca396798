"""Canvas of the Matches view, and the transparent widgets that handle input for its cells."""

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QWidget

from errant_gui.matching.queries import MatchResult, SegmentMatch
from errant_gui.matching.scene import MatchGrid
from errant_gui.matching.segments import STEPS_PER_SECOND
from errant_gui.matching.settings import MATCH_COUNT
from errant_gui.render.qt import style
from errant_gui.render.scene import Rect
from errant_gui.ui.common.looping_canvas import LoopingCanvas, get_loop_step
from errant_gui.ui.common.message_overlay import MessageOverlay
from errant_gui.ui.common.opengl import NO_OPENGL_MESSAGE
from errant_gui.ui.common.widgets import (
    format_tooltip,
    populate_layout,
)

_ENTER_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter
_VERDICT_KEYS: dict[int, bool] = {Qt.Key.Key_Plus: True, Qt.Key.Key_Minus: False}
_SHIFT = Qt.KeyboardModifier.ShiftModifier

_TIMER_INTERVAL_MS = 14


def _create_cell_button(text: str, tooltip: str) -> QPushButton:
    button = QPushButton(text)
    button.setStyleSheet("padding: 2px 7px; font-size: 11px; min-width: 0")
    button.setToolTip(format_tooltip(tooltip))
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


class MatchCell(QWidget):
    """Transparent widget that handles mouse and keyboard input for one match's cell."""

    query_requested = Signal()
    """Emitted to make this match the query."""
    navigation_requested = Signal()
    """Emitted to leave the Matches view and show this match in its film."""
    verdict_requested = Signal(bool)
    """Emitted with True to keep this match or stop keeping it, and with False to reject it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._button_bar = QWidget(self)
        self.keep_button, self.reject_button, self.go_button = buttons = (
            _create_cell_button("Keep", "Keep this match, or stop keeping it (+)."),
            _create_cell_button("Reject", "Leave this match out of this query's results (−)."),
            _create_cell_button("Go There", "Open this moment in its film (Shift+Enter)."),
        )
        self.keep_button.clicked.connect(lambda: self.verdict_requested.emit(True))
        self.reject_button.clicked.connect(lambda: self.verdict_requested.emit(False))
        self.go_button.clicked.connect(self.navigation_requested)
        populate_layout(QHBoxLayout(self._button_bar), *buttons, spacing=3)
        self._button_bar.hide()

    def show_verdict(self, is_kept: bool) -> None:
        self.keep_button.setText("Kept ✓" if is_kept else "Keep")
        self._position_buttons()

    def _position_buttons(self) -> None:
        self._button_bar.resize(self._button_bar.sizeHint().boundedTo(self.size()))
        self._button_bar.move(max(self.width() - self._button_bar.width() - 6, 0), 6)

    def event(self, event: QEvent) -> bool:
        event_type = QEvent.Type
        is_key_event = event.type() == event_type.ShortcutOverride and isinstance(event, QKeyEvent)
        if is_key_event and event.key() in _VERDICT_KEYS:  # type: ignore[attr-defined]
            event.accept()
            return True
        if event.type() in (
            event_type.Enter,
            event_type.Leave,
            event_type.FocusIn,
            event_type.FocusOut,
        ):
            self._position_buttons()
            self._button_bar.setVisible(self.underMouse() or self.hasFocus())
            self.update()
        return super().event(event)

    def paintEvent(self, _: object) -> None:
        if self.go_button.isVisible():
            with QPainter(self) as painter:
                painter.setPen(QPen(style.get_color("bright"), 2))
                painter.drawRect(self.rect())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._activate(event.modifiers())

    def mouseDoubleClickEvent(self, _: QMouseEvent) -> None:
        """Ignore the second click: the first has already replaced the match in this cell."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER_KEYS:
            self._activate(event.modifiers())
        elif event.key() in _VERDICT_KEYS:
            self.verdict_requested.emit(_VERDICT_KEYS[event.key()])
        else:
            super().keyPressEvent(event)

    def _activate(self, modifiers: Qt.KeyboardModifier) -> None:
        if modifiers & _SHIFT:
            self.navigation_requested.emit()
        else:
            self.query_requested.emit()


class StrokePad(QWidget):
    """Transparent widget over the query's image, on which the user draws strokes or a box."""

    stroke_drawn = Signal(object, bool)
    """Emitted with the stroke, and whether to append it to the existing strokes."""
    box_drawn = Signal(object)
    """Emitted with x, y, width and height, as fractions of the displayed image."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._points: list[QPointF] = []
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("The query")
        self.set_box_mode(False)

    def set_box_mode(self, is_box_mode: bool) -> None:
        self._is_box_mode = is_box_mode
        tooltip = (
            "Drag a box around a figure to search for its gesture. Esc removes the box."
            if is_box_mode
            else "Drag to draw a motion to search for. Shift-drag adds another stroke."
        )
        self.setToolTip(format_tooltip(tooltip))

    def _add_point(self, event: QMouseEvent) -> None:
        x = event.position().x()
        y = event.position().y()
        self._points.append(QPointF(min(max(x, 0), self.width()), min(max(y, 0), self.height())))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._points = []
        self._add_point(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._add_point(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._add_point(event)
        stroke = tuple(
            (point.x() / self.width(), point.y() / self.height()) for point in self._points
        )
        self._points = []
        if self._is_box_mode:
            box = QRectF(QPointF(*stroke[0]), QPointF(*stroke[-1])).normalized()
            self.box_drawn.emit(
                tuple(round(value, 3) for value in (box.x(), box.y(), box.width(), box.height()))
            )
        else:
            self.stroke_drawn.emit(stroke, bool(event.modifiers() & _SHIFT))

    def paintEvent(self, _: object) -> None:
        if self._points:
            with QPainter(self) as painter:
                painter.fillRect(QRectF(self.rect()), style.get_color("canvas", 0.45))
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(style.get_color("bright"), 3, c=Qt.PenCapStyle.RoundCap))
                if self._is_box_mode:
                    painter.drawRect(QRectF(self._points[0], self._points[-1]))
                else:
                    painter.drawPolyline(self._points)


def _describe_match(result: MatchResult, match: SegmentMatch) -> str:
    film = match.segment.film
    frames = match.segment.frames
    odds = result.format_odds(match)
    odds_text = f" Among random pairs of segments, {odds} is this close." if odds else ""
    if match.scale is not None:
        odds_text = f" The figure is {match.scale:.1f} times the size of the query's."
    return (
        f"{film.caption}, shot {match.segment.shot.number}\n"
        f"{film.get_timecode(frames.start)}, frames {frames.start} to {frames[-1]}\n"
        f"Distance {match.distance:#.3g}.{odds_text}\n"
        "Click to make it the query. Shift-click to go there."
    )


class MatchCanvas(LoopingCanvas):
    """Widget that loops the nine cells of a `MatchGrid` in sync."""

    resized = Signal()

    def __init__(self) -> None:
        super().__init__(_TIMER_INTERVAL_MS)
        self.grid: MatchGrid | None = None
        self.step = 0
        self._speed = 0.0
        self.stroke_pad = StrokePad(self)
        self.cells = [MatchCell(self) for _ in range(MATCH_COUNT)]
        self._message_overlay = MessageOverlay(self, margins=(16, 10, 16, 10))
        self.message_label = self._message_overlay.label
        self._animation_timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._animation_timer.timeout.connect(self._on_timer)
        self.show_grid(None, "")

    def set_speed(self, speed: float) -> None:
        """Set the playback speed relative to the film. 0 pauses at the current step."""
        self._speed = speed
        self._set_animating(bool(speed and self.grid and self.grid.segments[0].has_motion))

    def _on_timer(self) -> None:
        step_count = len(self.grid.steps) if self.grid else 1
        step = get_loop_step(STEPS_PER_SECOND * self._speed, step_count)
        if step != self.step and not self.window().isMinimized():
            self.step = step
            self._show_scene()

    def _show_scene(self) -> None:
        if self.scene_view and self.grid:
            self.scene_view.set_scene(self.grid.build_scene(self.step))

    def _to_logical_rect(self, rect: Rect) -> QRect:
        scale = self.devicePixelRatioF()
        return QRectF(*(side / scale for side in vars(rect).values())).toRect()

    def show_grid(self, grid: MatchGrid | None, message: str) -> None:
        self.grid = grid
        self.step = min(self.step, len(grid.steps) - 1) if grid else 0
        self.stroke_pad.setVisible(grid is not None)
        for number, cell in enumerate(self.cells, 1):
            if grid and number < len(grid.segments):
                match = grid.content.result.matches[number - 1]
                description = _describe_match(grid.content.result, match)
                cell.setGeometry(self._to_logical_rect(grid.cell_rects[number]))
                cell.show_verdict(match.verdict is not None)
                cell.setToolTip(format_tooltip(description))
                cell.setAccessibleName(f"Match {number}: {description}")
            elif cell.hasFocus():
                self.setFocus()  # Otherwise Qt would move the focus to a settings control.
            cell.setVisible(grid is not None and number < len(grid.segments))
        if grid:
            self.stroke_pad.setGeometry(self._to_logical_rect(grid.image_rects[0]))
        self._show_message(message if self.scene_view else NO_OPENGL_MESSAGE)
        self.set_speed(self._speed)
        self._show_scene()

    def _show_message(self, message: str) -> None:
        """Show `message` over the cell below the query, or centered if there is no grid."""
        overlay = self._message_overlay
        width = min(self.fontMetrics().horizontalAdvance(message) + 40, 400, self.width())
        overlay.set_message(message, width)
        anchor_rect = self._to_logical_rect(self.grid.cell_rects[7]) if self.grid else self.rect()
        overlay.move_to(anchor_rect.center().y() - overlay.height() // 2)

    def resizeEvent(self, _: object) -> None:
        self.resized.emit()

    def showEvent(self, _: object) -> None:
        self.set_speed(self._speed)
