"""A widget that draws scenes."""

from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QPointF, Qt
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from PySide6.QtWidgets import QWidget
from vispy import app, gloo
lazy import cv2

from errant_gui.core.types import ImageArray, Size
from errant_gui.render.gl.renderer import SceneRenderer
from errant_gui.render.qt.text_atlas import build_text_atlas
from errant_gui.render.scene import ImagePanel, Rect, Scene
from errant_gui.ui.common.opengl import has_gpu
from errant_gui.ui.common.raster_canvas import RasterCanvas


class SceneView(QObject):
    """Displays the most recently set scene. Check `opengl.has_opengl` before creating one.

    Without a GPU, `gl_widget` is a `RasterCanvas` and the OpenGL context is offscreen, unless the
    view `needs_vsync`.
    """

    def __init__(self, parent: QWidget, needs_vsync: bool = False) -> None:
        super().__init__(parent)
        is_raster = not (needs_vsync or has_gpu())
        self._vispy_canvas = app.Canvas(
            app="pyside6",
            parent=None if is_raster else parent,
            autoswap=False,
            vsync=True,
            dpi=96,
            config={"depth_size": 0},
        )
        self._vispy_canvas.events.draw.ignore_callback_errors = False
        self._renderer = SceneRenderer(build_text_atlas, use_software=is_raster or None)
        self.scene = Scene((1, 1))
        self._rendered: tuple[Scene, Size, ImageArray] | None = None
        self._framebuffer = gloo.FrameBuffer(gloo.Texture2D((1, 1, 4)))
        self.gl_widget: QOpenGLWidget | RasterCanvas
        if is_raster:
            self.gl_widget = RasterCanvas(parent, self._get_pixels)
            # If the garbage collector deleted it, that would release another view's context.
            self.destroyed.connect(self._vispy_canvas.native.deleteLater)
        else:
            self.gl_widget = self._vispy_canvas.native
            self._vispy_canvas.events.draw.connect(self._on_draw)
        self.gl_widget.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def pixel_size(self) -> Size:
        """Width and height in device pixels."""
        device_pixel_ratio = self.gl_widget.devicePixelRatioF()
        return round(self.gl_widget.width() * device_pixel_ratio), round(
            self.gl_widget.height() * device_pixel_ratio
        )

    def set_scene(self, scene: Scene) -> None:
        self.scene = scene
        self.gl_widget.update()

    def close(self) -> None:
        self._vispy_canvas.close()

    def find_panel_at(self, point: QPointF) -> ImagePanel | None:
        """Return the panel that contains `point` (in device pixels), or None."""
        matching_panels = (
            panel for panel in self.scene.panels if panel.rect.contains(point.x(), point.y())
        )
        return next(matching_panels, None)

    def _get_pixels(self) -> ImageArray:
        """Return the scene as RGBA. It is rendered once, however often the widget is repainted."""
        width, height = self.pixel_size
        size = max(width, 1), max(height, 1)
        if self._rendered is None or self._rendered[:2] != (self.scene, size):
            pixels = self._renderer.try_render_in_software(self.scene)
            if pixels is None:
                pixels = self._render_offscreen(size)
            elif self.scene.size != size:
                pixels = np.asarray(cv2.resize(pixels, size), np.uint8)
            self._rendered = self.scene, size, pixels
        return self._rendered[2]

    def _render_offscreen(self, size: Size) -> ImageArray:
        hidden_widget: QOpenGLWidget = self._vispy_canvas.native
        if not hidden_widget.isValid():
            hidden_widget.grabFramebuffer()  # This creates the context of a hidden widget.
        self._vispy_canvas.set_current()
        if self._framebuffer.shape != size[::-1]:
            self._framebuffer.resize(size[::-1])
        with self._framebuffer:
            self._renderer.draw(self.scene, Rect(0, 0, *size))
            return np.ascontiguousarray(gloo.read_pixels((0, 0, *size)))

    def _on_draw(self, _: Any) -> None:
        self._renderer.draw(self.scene, Rect(0, 0, *self.pixel_size))
