"""The main canvas, which translates mouse input into view changes."""

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from errant_gui.render.tile_layout import CAPTION_HEIGHT
from errant_gui.render.view_state import CanvasMode, SlowMotionDisplay
from errant_gui.session.session import Session
from errant_gui.ui.canvas_commands import MAX_ZOOM, set_viewport, set_wipe_position
from errant_gui.ui.common.scene_view import SceneView

_FRAMES_PER_FULL_DRAG = 6
"""In slow motion, a drag across the full image width seeks by this many frames."""


class MainCanvas(SceneView):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._last_drag_point: QPointF | None = None
        self.gl_widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent | QWheelEvent) or not self.scene.panels:
            return False
        point = event.position() * self.gl_widget.devicePixelRatioF()
        if self._session.view.mode is CanvasMode.OVERLAY:
            self._handle_pan_zoom_event(event, point)
        elif self._session.view.mode is CanvasMode.SLOW_MOTION:
            self._handle_slow_motion_event(event, point)
        else:
            self._handle_tile_event(event, point)
        return True

    def _handle_tile_event(self, event: QMouseEvent | QWheelEvent, point: QPointF) -> None:
        panel = self.find_panel_at(point)
        # A caption lies directly below its tile.
        caption_offset = QPointF(0, CAPTION_HEIGHT * self.gl_widget.devicePixelRatioF())
        captioned_panel = None if panel else self.find_panel_at(point - caption_offset)
        caption_layer = captioned_panel.layer if captioned_panel else None
        if caption_layer is not None and caption_layer >= 0:
            self.gl_widget.setCursor(Qt.CursorShape.PointingHandCursor)
            if event.type() == QEvent.Type.MouseButtonPress:
                self._session.select_layer(caption_layer)
            return
        layer = panel.layer if panel else None
        cursor_shape = (
            Qt.CursorShape.ArrowCursor if layer is None else Qt.CursorShape.PointingHandCursor
        )
        self.gl_widget.setCursor(cursor_shape)
        if event.type() == QEvent.Type.MouseButtonPress:
            self._session.set_view(
                enlarged_layer=layer if self._session.view.enlarged_layer is None else None
            )

    def _handle_slow_motion_event(self, event: QMouseEvent | QWheelEvent, point: QPointF) -> None:
        """Seek on wheel events. A drag moves the wipe line if it is shown, and otherwise seeks."""
        session = self._session
        rect = self.scene.panels[0].rect
        self.gl_widget.setCursor(Qt.CursorShape.SizeHorCursor)
        if isinstance(event, QWheelEvent):
            session.playback.pause()
            session.playback.seek(session.playback.position - event.angleDelta().y() / 960)
        elif event.buttons() and session.view.slow_motion_display is SlowMotionDisplay.WIPE:
            set_wipe_position(session, (point.x() - rect.x) / rect.width)
        elif event.buttons() and self._last_drag_point is not None:
            frames = (point.x() - self._last_drag_point.x()) / rect.width * _FRAMES_PER_FULL_DRAG
            session.playback.pause()
            session.playback.seek(session.playback.position + frames)
        self._last_drag_point = point if event.buttons() else None

    def _handle_pan_zoom_event(self, event: QMouseEvent | QWheelEvent, point: QPointF) -> None:
        view = self._session.view
        rect = self.scene.panels[0].rect
        x, y = view.center
        zoom = view.zoom
        if isinstance(event, QWheelEvent):
            zoom = min(max(zoom * 1.0015 ** event.angleDelta().y(), 1.0), MAX_ZOOM)
            # Keep the image point under the pointer fixed.
            x += ((point.x() - rect.x) / rect.width - x) * (1 - view.zoom / zoom)
            y += ((point.y() - rect.y) / rect.height - y) * (1 - view.zoom / zoom)
        elif event.type() == QEvent.Type.MouseButtonDblClick:
            zoom = 1.0
        elif event.type() == QEvent.Type.MouseMove and self._last_drag_point is not None:
            x -= (point.x() - self._last_drag_point.x()) / rect.width
            y -= (point.y() - self._last_drag_point.y()) / rect.height
        self._last_drag_point = point if event.buttons() else None
        set_viewport(self._session, zoom, (x, y))
        self.gl_widget.setCursor(
            Qt.CursorShape.OpenHandCursor if zoom > 1 else Qt.CursorShape.ArrowCursor
        )
