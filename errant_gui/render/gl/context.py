"""Creation of an offscreen OpenGL context."""

import os
import sys

from vispy import app, gloo

from errant_gui.core.errors import ErrantError
from errant_gui.core.llvm_isolation import preload_triton_library
from errant_gui.render.gl.renderer_names import is_software_renderer


def is_software_opengl() -> bool:
    """Return whether the current OpenGL context renders on the CPU."""
    return is_software_renderer(gloo.gl.glGetParameter(gloo.gl.GL_RENDERER))


def create_hidden_canvas() -> app.Canvas:
    """Create a context and make it current: surfaceless EGL on Linux, else a hidden Qt window."""
    preload_triton_library()  # The caller may use torch later in this process.
    is_linux = sys.platform == "linux"
    if is_linux:
        os.environ.setdefault("EGL_PLATFORM", "surfaceless")
    try:
        canvas = app.Canvas(
            app=app.Application("egl" if is_linux else "pyside6"), size=(16, 16), dpi=96
        )
        canvas.set_current()
        if not gloo.gl.glGetParameter(gloo.gl.GL_VERSION):  # Qt does not raise on failure.
            raise RuntimeError("no context is current")
    except (RuntimeError, OSError) as error:
        remedy = "Install Mesa (libegl1 and libgl1-mesa-dri)" if is_linux else "Update its driver"
        raise ErrantError(
            f"Drawing streaklines needs OpenGL, which this computer does not offer. {remedy}."
        ) from error
    return canvas
