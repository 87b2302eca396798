"""A widget for drawing masks over a frame and its filtered optical flow."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QWidget

from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.motion.flow_filter import to_active_area_coordinates
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS
from errant_gui.render import palette
from errant_gui.render.qt import style
from errant_gui.ui.common.widgets import draw_image, format_tooltip

_UNIT_RECT = QRectF(0, 0, 1, 1)
_MIN_MASK_SIZE = 0.01
_NUDGE_STEP = 0.01
_HANDLE_RADIUS = 8
_ARROW_KEY_DIRECTIONS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class MaskEditor(QWidget):
    """Shows the active area of a frame. `masks` are in fractions of the full frame, with bars."""

    edited = Signal()

    def __init__(
        self, masks: tuple[NormalizedRect, ...], aspect_ratio: float, active_area: NormalizedRect
    ) -> None:
        super().__init__()
        self.masks = list(masks)
        self._aspect_ratio = aspect_ratio
        self._active_area = active_area
        self.selected_index = len(masks) - 1
        self.image: ImageArray | None = None
        self.flow: Float32Array | None = None
        self.flow_scale = 1.0
        """Length of the line drawn for a speed of 1, in flow grid cells."""
        self._drag_anchor: QPointF | None = None
        self._is_moving = self._is_drawing = False
        self.setMinimumSize(480, 270)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setAccessibleName("Masks")
        self.setToolTip(
            format_tooltip(
                "Drag to draw, move or resize a mask. The arrow keys move the selected mask, and "
                "Shift+arrows resize it. Space selects the next mask, and Delete removes it."
            )
        )

    @property
    def image_rect(self) -> QRectF:
        width = min(self.width(), self.height() * self._aspect_ratio)
        image_rect = QRectF(0, 0, width, width / self._aspect_ratio)
        image_rect.moveCenter(QRectF(self.rect()).center())
        return image_rect

    def add_mask(self, rect: QRectF) -> None:
        """Add and select a mask. `rect` is in fractions of the active area."""
        self.masks.append((0, 0, 1, 1))
        self.selected_index = len(self.masks) - 1
        self._set_selected_rect(rect)

    def remove_selected_mask(self) -> None:
        if self.masks:
            del self.masks[self.selected_index]
            self.selected_index = len(self.masks) - 1
            self.edited.emit()

    def _get_mask_rect(self, mask_index: int) -> QRectF:
        return QRectF(*to_active_area_coordinates(self.masks[mask_index], self._active_area))

    def _set_selected_rect(self, rect: QRectF) -> None:
        """Set the selected mask to `rect`, clamped to lie within the active area."""
        width, height = (
            min(max(side, _MIN_MASK_SIZE), 1) for side in (rect.width(), rect.height())
        )
        x = min(max(rect.x(), 0), 1 - width)
        y = min(max(rect.y(), 0), 1 - height)
        left, top, area_width, area_height = self._active_area
        x = left + x * area_width
        y = top + y * area_height
        width = width * area_width
        height = height * area_height
        self.masks[self.selected_index] = (
            round(x, 4),
            round(y, 4),
            round(width, 4),
            round(height, 4),
        )
        self.edited.emit()

    def _to_widget_rect(self, rect: QRectF) -> QRectF:
        image_rect = self.image_rect
        x = image_rect.x() + rect.x() * image_rect.width()
        y = image_rect.y() + rect.y() * image_rect.height()
        return QRectF(x, y, rect.width() * image_rect.width(), rect.height() * image_rect.height())

    def _get_normalized_position(self, event: QMouseEvent) -> QPointF:
        point = event.position() - self.image_rect.topLeft()
        image_rect = self.image_rect
        x = point.x() / image_rect.width()
        y = point.y() / image_rect.height()
        return QPointF(min(max(x, 0), 1), min(max(y, 0), 1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self._get_normalized_position(event)
        self._drag_anchor = point
        self._is_moving = False
        self._is_drawing = True
        for mask_index in range(len(self.masks)):
            rect = self._get_mask_rect(mask_index)
            corner_pairs = zip(
                _get_corners(self._to_widget_rect(rect)), _get_corners(rect)[::-1], strict=True
            )
            opposite_corners = [
                opposite_corner
                for corner, opposite_corner in corner_pairs
                if QLineF(corner, event.position()).length() < _HANDLE_RADIUS
            ]
            if opposite_corners or rect.contains(point):
                self.selected_index = mask_index
                self._is_drawing = False
                self._is_moving = not opposite_corners
                self._drag_anchor = (
                    opposite_corners[0] if opposite_corners else point - rect.topLeft()
                )
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_anchor is None:
            return
        point = self._get_normalized_position(event)
        rect = QRectF(self._drag_anchor, point).normalized()
        if self._is_drawing:
            if min(rect.width(), rect.height()) > _MIN_MASK_SIZE:  # Ignore a click without a drag.
                self._is_drawing = False
                self.add_mask(rect)
        elif self.masks:
            self._set_selected_rect(
                QRectF(point - self._drag_anchor, self._get_mask_rect(self.selected_index).size())
                if self._is_moving
                else rect
            )

    def mouseReleaseEvent(self, _: QMouseEvent) -> None:
        self._drag_anchor = None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        direction = next(
            (direction for key, direction in _ARROW_KEY_DIRECTIONS.items() if key == event.key()),
            None,
        )
        if direction and self.masks:
            rect = self._get_mask_rect(self.selected_index)
            dx = direction[0] * _NUDGE_STEP
            dy = direction[1] * _NUDGE_STEP
            is_resizing = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._set_selected_rect(
                rect.adjusted(0, 0, dx, dy) if is_resizing else rect.translated(dx, dy)
            )
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.remove_selected_mask()
        elif event.key() == Qt.Key.Key_Space and self.masks:
            self.selected_index = (self.selected_index + 1) % len(self.masks)
            self.update()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), style.get_color("canvas"))
            draw_image(painter, self.image_rect, self.image)
            painter.fillRect(self.image_rect, style.get_color("canvas", 0.42))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.flow is not None:
                painter.setClipRect(self.image_rect)
                self._paint_flow(painter, self.flow)
                painter.setClipping(False)
            for mask_index in range(len(self.masks)):
                rect = self._to_widget_rect(self._get_mask_rect(mask_index).intersected(_UNIT_RECT))
                painter.fillRect(rect, style.get_color("canvas", 0.4))
                painter.setPen(QPen(style.get_color("accent"), 1))
                painter.setBrush(
                    QBrush(style.get_color("accent", 0.45), Qt.BrushStyle.BDiagPattern)
                )
                painter.drawRect(rect)
                for corner in _get_corners(rect) if mask_index == self.selected_index else ():
                    painter.fillRect(
                        QRectF(corner.x() - 3, corner.y() - 3, 6, 6), style.get_color("bright")
                    )

    def _paint_flow(self, painter: QPainter, flow: Float32Array) -> None:
        image_rect = self.image_rect
        cell_width = image_rect.width() / GRID_COLUMNS
        cell_height = image_rect.height() / GRID_ROWS
        vectors = flow * self.flow_scale
        lengths = np.linalg.norm(vectors, axis=2)
        for row, column in np.argwhere(lengths > 0):
            length = float(lengths[row, column])
            start = image_rect.topLeft() + QPointF(
                (column + 0.5) * cell_width, (row + 0.5) * cell_height
            )
            end = start + QPointF(*vectors[row, column].tolist()) * cell_width / max(length, 1)
            color = style.get_color(palette.RECONSTRUCTION_COLOR, min(0.2 + 2 * length, 1))
            painter.setPen(QPen(color, 1.1))
            painter.drawLine(start, end)
            painter.setPen(QPen(color, 2.6, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoint(end)


def _get_corners(rect: QRectF) -> list[QPointF]:
    """Return the corners of `rect`, ordered so that reversing the list gives their opposites."""
    return [rect.topLeft(), rect.topRight(), rect.bottomLeft(), rect.bottomRight()]
