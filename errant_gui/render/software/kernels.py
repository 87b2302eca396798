"""Numba kernels that rasterize ribbons and panels with the same arithmetic as the shaders.

A canvas is a uint32 array (height, width) whose bytes are red, green, blue and 255.

Blending several lines of one color over a pixel, in any order, transmits a fraction of the pixel
and replaces the rest with that color. Each line therefore only multiplies one value per pixel, in
the `transmittance` buffer, and each color is blended once.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from errant_gui.core import simd
from errant_gui.core.simd import absolute, maximum, minimum, select_if_non_negative
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.motion.jit import jit_inline, jit_kernel
from errant_gui.render.scene import EDGE_SOFTNESS, FLOATS_PER_VERTEX, LINE_OCCLUSION

PixelBuffer = NDArray[np.uint32]

f32: Any = np.float32
_X, _Y, _SIGNED_OFFSET, _HALF_WIDTH, _RED, _GREEN, _BLUE, _OPACITY = range(FLOATS_PER_VERTEX)


_BLOCK_WIDTH = 64
"""Pixels in a row that are skipped together if no line covers them."""


def create_transmittance_buffer(height: int, width: int) -> Float32Array:
    """Return a buffer of ones, with rows padded so that SIMD writes stay in bounds."""
    return np.ones((height, width + simd.LANE_COUNT), f32)


@jit_inline
def _get_level(pixel: np.uint32, channel: int) -> Any:
    return f32(np.int32(pixel >> 8 * channel & 255))


@jit_inline
def _pack_rgba(red: float, green: float, blue: float) -> np.uint32:
    max_level = f32(255)
    half = f32(0.5)
    red_green = np.int32(min(red + half, max_level)) | np.int32(min(green + half, max_level)) << 8
    return np.uint32(red_green | np.int32(min(blue + half, max_level)) << 16 | 255 << 24)


@jit_inline
def _smoothstep(distance: Any) -> Any:
    t = minimum(maximum(distance * (0.5 / EDGE_SOFTNESS) + 0.5, 0), 1)
    return t * t * (3 - 2 * t)


@jit_inline
def _get_cross_section(
    vertices: Float32Array, vertex_index: int
) -> tuple[float, float, float, float]:
    """Return the midpoint (x, y) of a vertex pair, and the line's tangent (dx, dy) there."""
    x = vertices[vertex_index, _X]
    y = vertices[vertex_index, _Y]
    dx = vertices[vertex_index + 1, _X] - x
    dy = vertices[vertex_index + 1, _Y] - y
    return x + f32(0.5) * dx, y + f32(0.5) * dy, dy, -dx


@jit_inline
def _rasterize_segment(
    vertices: Float32Array, vertex_index: int, transmittance: Float32Array, is_linear: bool
) -> tuple[int, int, int, int]:
    """Rasterize the quad between two vertex pairs. Return its (left, top, right, bottom)."""
    x0, y0, start_tangent_x, start_tangent_y = _get_cross_section(vertices, vertex_index)
    x1, y1, end_tangent_x, end_tangent_y = _get_cross_section(vertices, vertex_index + 2)
    a = vertices[vertex_index]
    b = vertices[vertex_index + 1]
    c = vertices[vertex_index + 2]
    d = vertices[vertex_index + 3]
    half = f32(0.5)
    height = transmittance.shape[0]
    row_stride = transmittance.shape[1]
    left = max(int(min(a[_X], b[_X], c[_X], d[_X]) + half), 0)
    right = min(int(max(a[_X], b[_X], c[_X], d[_X]) + half), row_stride - simd.LANE_COUNT)
    top = max(int(min(a[_Y], b[_Y], c[_Y], d[_Y]) + half), 0)
    bottom = min(int(max(a[_Y], b[_Y], c[_Y], d[_Y]) + half), height)
    inverse_length = f32(1) / f32(
        math.sqrt((x1 - x0) * (x1 - x0) + (y1 - y0) * (y1 - y0) + f32(1e-6))
    )
    direction_x = (x1 - x0) * inverse_length
    direction_y = (y1 - y0) * inverse_length
    # At a sharp turn a tangent can point backwards, which would clip the whole segment.
    if start_tangent_x * direction_x + start_tangent_y * direction_y <= 0:
        start_tangent_x = direction_x
        start_tangent_y = direction_y
    if end_tangent_x * direction_x + end_tangent_y * direction_y <= 0:
        end_tangent_x = direction_x
        end_tangent_y = direction_y
    nonzero_direction_y = direction_y if abs(direction_y) > f32(1e-3) else f32(1e-3)
    slope = direction_x / nonzero_direction_y
    half_extent_x = (max(a[_HALF_WIDTH], c[_HALF_WIDTH]) + f32(EDGE_SOFTNESS)) / abs(
        nonzero_direction_y
    )
    start_half_width = a[_HALF_WIDTH]
    half_width_change = c[_HALF_WIDTH] - a[_HALF_WIDTH]
    start_alpha = f32(LINE_OCCLUSION) * a[_OPACITY]
    end_alpha = f32(LINE_OCCLUSION) * c[_OPACITY]
    if is_linear:
        start_alpha *= np.sqrt(a[_OPACITY])
        end_alpha *= np.sqrt(c[_OPACITY])
    alpha_change = end_alpha - start_alpha
    for row in range(top, bottom):
        y = f32(row) + half - y0
        center_x = x0 + half + y * slope
        column = max(int(center_x - half_extent_x), left)
        stop = min(int(center_x + half_extent_x), right)
        while column < stop:
            x = simd.lane_range(f32(column) + half - x0)
            length_fraction = minimum(
                maximum(x * (direction_x * inverse_length) + y * direction_y * inverse_length, 0), 1
            )
            center_distance = absolute(x * direction_y - y * direction_x)
            half_width = length_fraction * half_width_change + start_half_width
            coverage = maximum(
                _smoothstep(half_width - center_distance)
                + _smoothstep(half_width + center_distance)
                - 1,
                0,
            )
            if not is_linear:
                coverage = simd.sqrt(coverage * simd.sqrt(coverage))
            alpha = (length_fraction * alpha_change + start_alpha) * coverage
            distance_from_start = x * start_tangent_x + y * start_tangent_y
            distance_to_end = (
                (x1 - x0) * end_tangent_x + (y1 - y0 - y) * end_tangent_y - f32(1e-4)
            ) - x * end_tangent_x
            alpha = select_if_non_negative(
                minimum(minimum(distance_from_start, distance_to_end), (f32(right) - x0) - x), alpha
            )
            simd.store(
                transmittance, row, column, simd.load(transmittance, row, column) * (1 - alpha)
            )
            column += simd.LANE_COUNT
    return left, top, right, bottom


@jit_inline
def _blend_row(
    pixels: PixelBuffer, transmittance: Float32Array, red: float, green: float, blue: float
) -> None:
    """Blend a color into a row of pixels, and reset the row's `transmittance` to 1."""
    for column in range(len(pixels)):
        pixel = pixels[column]
        pixel_transmittance = transmittance[column]
        transmittance[column] = 1
        pixels[column] = _pack_rgba(
            red + pixel_transmittance * (_get_level(pixel, 0) - red),
            green + pixel_transmittance * (_get_level(pixel, 1) - green),
            blue + pixel_transmittance * (_get_level(pixel, 2) - blue),
        )


@jit_inline
def _blend_linear(level: float, transmittance: float, light: float) -> Any:
    """Blend the linear `light`, from 0 to 255², into the encoded 8-bit `level`."""
    return np.sqrt(abs(light * (f32(1) - transmittance) + transmittance * level * level))


@jit_inline
def _blend_row_linear(
    pixels: PixelBuffer, transmittance: Float32Array, red: float, green: float, blue: float
) -> None:
    """Like `_blend_row`, with the color in linear light."""
    for start in range(0, len(pixels), _BLOCK_WIDTH):
        block = pixels[start : start + _BLOCK_WIDTH]
        block_transmittance = transmittance[start : start + _BLOCK_WIDTH]
        is_covered = False
        for column in range(len(block)):
            is_covered |= block_transmittance[column] != f32(1)
        if is_covered:
            for column in range(len(block)):
                pixel = block[column]
                pixel_transmittance = block_transmittance[column]
                block_transmittance[column] = 1
                block[column] = _pack_rgba(
                    _blend_linear(_get_level(pixel, 0), pixel_transmittance, red),
                    _blend_linear(_get_level(pixel, 1), pixel_transmittance, green),
                    _blend_linear(_get_level(pixel, 2), pixel_transmittance, blue),
                )


@jit_kernel
def draw_ribbons(
    vertices: Float32Array,
    canvas: PixelBuffer,
    x: int,
    y: int,
    transmittance: Float32Array,
    is_linear: bool,
) -> None:
    """Draw `vertices` on the region of `canvas` at (x, y) that `transmittance` covers."""
    vertex_index = 0
    color_scale = f32(255 / LINE_OCCLUSION)
    light_scale = f32(255**2 / LINE_OCCLUSION)
    while vertex_index < len(vertices) - 3:
        red = vertices[vertex_index, _RED]
        green = vertices[vertex_index, _GREEN]
        blue = vertices[vertex_index, _BLUE]
        left = transmittance.shape[1]
        top = transmittance.shape[0]
        right = 0
        bottom = 0
        while vertex_index < len(vertices) - 3:
            vertex = vertices[vertex_index]
            if vertex[_RED] != red or vertex[_GREEN] != green or vertex[_BLUE] != blue:
                break
            # The offset's sign alternates within a ribbon, but not between two ribbons.
            if (
                vertex[_SIGNED_OFFSET] < 0 < vertices[vertex_index + 1, _SIGNED_OFFSET]
                and vertices[vertex_index + 2, _SIGNED_OFFSET] < 0
            ):
                bounds = _rasterize_segment(vertices, vertex_index, transmittance, is_linear)
                left = min(left, bounds[0])
                top = min(top, bounds[1])
                right = max(right, bounds[2])
                bottom = max(bottom, bounds[3])
                vertex_index += 1
            vertex_index += 1
        for row in range(top, bottom if left < right else top):
            pixels = canvas[y + row][x + left : x + right]
            row_transmittance = transmittance[row][left:right]
            if is_linear:
                _blend_row_linear(
                    pixels,
                    row_transmittance,
                    light_scale * red * red,
                    light_scale * green * green,
                    light_scale * blue * blue,
                )
            else:
                _blend_row(
                    pixels,
                    row_transmittance,
                    color_scale * red,
                    color_scale * green,
                    color_scale * blue,
                )


@jit_kernel
def draw_panel(
    image: ImageArray, canvas: PixelBuffer, x: int, y: int, brightness: float, saturation: float
) -> None:
    """Copy RGB rows (height, 3 × width) to (x, y), adjusting their tone. Bounds are unchecked."""
    color_weight = f32(brightness * saturation)
    luma_weight = f32(brightness * (1 - saturation))
    for row in range(len(image)):
        source = image[row]
        pixels = canvas[y + row][x:]
        for column in range(len(source) // 3):
            red = f32(source[3 * column])
            green = f32(source[3 * column + 1])
            blue = f32(source[3 * column + 2])
            luma = luma_weight * (f32(0.2126) * red + f32(0.7152) * green + f32(0.0722) * blue)
            pixels[column] = _pack_rgba(
                luma + color_weight * red, luma + color_weight * green, luma + color_weight * blue
            )


@jit_kernel
def draw_glyphs(
    atlas: PixelBuffer, left: int, top: int, canvas: PixelBuffer, x: int, y: int, size: Size
) -> None:
    """Blend premultiplied pixels from (left, top) of `atlas` to (x, y). Bounds are unchecked."""
    for row in range(size[1]):
        glyphs = atlas[top + row][left : left + size[0]]
        pixels = canvas[y + row][x:]
        for column in range(len(glyphs)):
            glyph = glyphs[column]
            pixel = pixels[column]
            transparency = f32(1) - _get_level(glyph, 3) * f32(1 / 255)
            pixels[column] = _pack_rgba(
                _get_level(glyph, 0) + transparency * _get_level(pixel, 0),
                _get_level(glyph, 1) + transparency * _get_level(pixel, 1),
                _get_level(glyph, 2) + transparency * _get_level(pixel, 2),
            )


def compile_raster_kernels() -> None:
    canvas = np.zeros((2, 2), np.uint32)
    draw_ribbons(
        np.zeros((0, FLOATS_PER_VERTEX), f32),
        canvas,
        0,
        0,
        create_transmittance_buffer(2, 2),
        False,
    )
    draw_panel(np.zeros((2, 6), np.uint8), canvas, 0, 0, 1.0, 1.0)
    draw_glyphs(canvas, 0, 0, canvas, 0, 0, (0, 0))
