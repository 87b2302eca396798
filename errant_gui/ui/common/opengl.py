"""Detection of OpenGL support."""

from functools import cache

from PySide6.QtGui import QOffscreenSurface, QOpenGLContext
from PySide6.QtOpenGLWidgets import QOpenGLWidget
from PySide6.QtWidgets import QWidget

from errant_gui.render.gl.renderer_names import is_software_renderer

_GL_RENDERER = 0x1F01

NO_OPENGL_MESSAGE = (
    "Errant cannot draw here, because OpenGL 2.1 is not available. Update the graphics driver, or "
    "on Linux install Mesa (libgl1-mesa-dri). Analysis, editing and export still work, and your "
    "project is saved."
)


@cache
def _get_renderer_name() -> str | None:
    """Return GL_RENDERER, or None if no context of version 2.0 or later can be created."""
    context = QOpenGLContext()
    surface = QOffscreenSurface()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        return None
    name = context.functions().glGetString(_GL_RENDERER)
    context.doneCurrent()
    return str(name) if context.format().majorVersion() >= 2 else None


def has_opengl() -> bool:
    """Return whether an OpenGL context of version 2.0 or later can be created.

    Without one, a GL widget blanks the whole window and reports no error.
    """
    return _get_renderer_name() is not None


def has_gpu() -> bool:
    name = _get_renderer_name()
    return name is not None and not is_software_renderer(name)


def prepare_window_for_opengl(window: QWidget) -> None:
    """Add a hidden GL widget, because Qt recreates a visible window that gets its first one."""
    if has_gpu():
        QOpenGLWidget(window).hide()
