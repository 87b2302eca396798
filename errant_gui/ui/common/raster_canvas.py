"""A canvas widget for computers whose OpenGL has no GPU."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QWidget

from errant_gui.core.types import ImageArray


class RasterCanvas(QWidget):
    """Paints the RGBA array that `render` returns, with the interface of `QOpenGLWidget`.

    One `QOpenGLWidget` makes Qt composite its whole window with OpenGL at every repaint of any
    widget. In software, that takes longer than rendering the scene.
    """

    frameSwapped = Signal()

    def __init__(self, parent: QWidget, render: Callable[[], ImageArray]) -> None:
        super().__init__(parent)
        self._render = render
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)

    def _render_image(self) -> QImage:
        """Return an image that shares the renderer's array until the next call."""
        pixels = self._render()
        height, width = pixels.shape[:2]
        return QImage(pixels.data, width, height, QImage.Format.Format_RGBX8888)

    def grabFramebuffer(self) -> QImage:
        return self._render_image().convertToFormat(QImage.Format.Format_RGB32)

    def paintEvent(self, _: object) -> None:
        image = self._render_image()
        with QPainter(self) as painter:
            painter.drawImage(self.rect(), image)
        self.frameSwapped.emit()
