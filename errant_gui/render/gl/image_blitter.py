"""Display of the software renderer's images, without a shader."""

import ctypes

import cv2
import numpy as np
from vispy import gloo
from vispy.gloo import gl

from errant_gui.core.types import ImageArray
from errant_gui.render.scene import Rect

_GL_READ_FRAMEBUFFER = 0x8CA8


class ImageBlitter:
    """Copies an RGBA image to the current framebuffer. Create it while its context is current.

    Mesa's software drivers turn an unscaled, unflipped blit into a memory copy, which is several
    times faster than shading a textured quad.
    """

    def __init__(self) -> None:
        self._texture = gloo.Texture2D((1, 1, 4))
        self._framebuffer = gloo.FrameBuffer(self._texture)
        self._pixels = np.zeros((1, 1, 4), np.uint8)
        # vispy does not wrap this function, which is in the extension that its FrameBuffer uses.
        self._blit_framebuffer = gl.gl2._get_gl_func(
            "glBlitFramebuffer", None, (ctypes.c_int,) * 8 + (ctypes.c_uint,) * 2
        )

    def set_image(self, image: ImageArray) -> None:
        self._pixels = np.asarray(cv2.flip(image, 0, self._pixels), np.uint8)
        self._texture.set_data(self._pixels)

    def draw(self, viewport: Rect) -> None:
        """Draw the image into `viewport`, in OpenGL window coordinates. Scissoring must be off."""
        with self._framebuffer:
            source_handle = _get_bound_framebuffer()
        target_handle = _get_bound_framebuffer()
        height, width = self._pixels.shape[:2]
        x, y, target_width, target_height = (round(value) for value in vars(viewport).values())
        is_unscaled = (target_width, target_height) == (width, height)
        gl.glBindFramebuffer(_GL_READ_FRAMEBUFFER, source_handle)
        self._blit_framebuffer(
            *(0, 0, width, height),
            *(x, y, x + target_width, y + target_height),
            gl.GL_COLOR_BUFFER_BIT,
            gl.GL_NEAREST if is_unscaled else gl.GL_LINEAR,
        )
        gl.glBindFramebuffer(_GL_READ_FRAMEBUFFER, target_handle)


def _get_bound_framebuffer() -> int:
    gloo.get_current_canvas().context.flush_commands()
    return int(gl.glGetParameter(gl.GL_FRAMEBUFFER_BINDING))
