"""Conversion of RGBA to YUV 4:2:0 for H.264, several times faster than FFmpeg's scaler."""

from typing import Any

import av
import numpy as np
from numba import njit
from numpy.typing import NDArray

from errant_gui.core.kernel_cache import jit_cached
from errant_gui.core.types import ImageArray

# ITU-R BT.709, from full-range RGB to limited range. Chroma is computed from a sum of four pixels.
_RED_WEIGHT = 0.2126
_BLUE_WEIGHT = 0.0722
_LUMA_WEIGHTS = np.array([_RED_WEIGHT, 1 - _RED_WEIGHT - _BLUE_WEIGHT, _BLUE_WEIGHT])
_Y_COEFFICIENTS = tuple((_LUMA_WEIGHTS * 219 / 255).astype(np.float32))
_U_COEFFICIENTS = tuple(
    (([0, 0, 1] - _LUMA_WEIGHTS) / (2 - 2 * _BLUE_WEIGHT) * 224 / 255 / 4).astype(np.float32)
)
_V_COEFFICIENTS = tuple(
    (([1, 0, 0] - _LUMA_WEIGHTS) / (2 - 2 * _RED_WEIGHT) * 224 / 255 / 4).astype(np.float32)
)


@njit(nogil=True, fastmath=True, inline="always")
def _compute_component(
    red: int, green: int, blue: int, weights: tuple[float, ...], offset: int
) -> np.uint8:
    level = np.float32(np.int32(red)) * weights[0] + np.float32(np.int32(green)) * weights[1]
    level += np.float32(np.int32(blue)) * weights[2] + np.float32(offset + 0.5)
    return np.uint8(np.int32(level))


@jit_cached(nogil=True, fastmath=True)
def _convert_pixels(
    pixels: NDArray[np.uint32], left: int, y: ImageArray, u: ImageArray, v: ImageArray, width: int
) -> None:
    for row in range(len(y)):
        source_row = pixels[row][left : left + width]
        luma_row = y[row]
        for x in range(width):
            luma_row[x] = _compute_component(
                source_row[x] & 255,
                source_row[x] >> 8 & 255,
                source_row[x] >> 16 & 255,
                _Y_COEFFICIENTS,
                16,
            )
        if row % 2:
            previous_row = pixels[row - 1][left : left + width]
            u_row = u[row // 2]
            v_row = v[row // 2]
            for x in range(width // 2):
                a = previous_row[2 * x]
                b = previous_row[2 * x + 1]
                c = source_row[2 * x]
                d = source_row[2 * x + 1]
                red_blue_sums = (a & 0xFF00FF) + (b & 0xFF00FF) + (c & 0xFF00FF) + (d & 0xFF00FF)
                green_sum = ((a & 0xFF00) + (b & 0xFF00) + (c & 0xFF00) + (d & 0xFF00)) >> 8
                u_row[x] = _compute_component(
                    red_blue_sums & 0xFFFF, green_sum, red_blue_sums >> 16, _U_COEFFICIENTS, 128
                )
                v_row[x] = _compute_component(
                    red_blue_sums & 0xFFFF, green_sum, red_blue_sums >> 16, _V_COEFFICIENTS, 128
                )


def convert_to_yuv420(rgba: ImageArray, columns: range) -> av.VideoFrame:
    """Convert `columns` of the contiguous image `rgba`. Both output dimensions must be even."""
    frame = av.VideoFrame(len(columns), len(rgba), "yuv420p")
    planes: Any = frame.planes
    y, u, v = (np.frombuffer(plane, np.uint8).reshape(plane.height, -1) for plane in planes)
    _convert_pixels(
        rgba.view(np.uint32).reshape(rgba.shape[:2]), columns.start, y, u, v, len(columns)
    )
    return frame
