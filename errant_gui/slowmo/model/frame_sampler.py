"""Synthesis of a full-size frame from a `LayerField`.

It is `composite_layers` without gradients, in a fraction of the time and memory. It also skips a
layer where its weight is negligible or its motion equals that of an earlier layer.
"""

from typing import cast

import cv2
import numpy as np

from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.motion.jit import jit_inline, jit_kernel
from errant_gui.slowmo.model.compositing import STATIC_DIFFERENCE_SCALE
from errant_gui.slowmo.model.layer_field import (
    BLEND,
    BLUR,
    CHANNEL_COUNT,
    LAYER_COUNT,
    MOTION_X,
    MOTION_Y,
    OFFSET_X,
    OFFSET_Y,
    STATIC,
    WEIGHT,
    LayerField,
)

_PADDING = 3
_MIN_WEIGHT = np.float32(0.01)
_MIN_MOTION_DIFFERENCE = np.float32(0.4)
"""Layers whose motions differ by fewer pixels are sampled once, at their mean."""
_STATIC_MASKS = np.exp(
    np.arange(1024, dtype=np.float32) / np.float32(-3 * (255 * STATIC_DIFFERENCE_SCALE) ** 2)
)
"""The static mask of `composite_layers`, by the sum of squared differences in 8-bit levels."""
_ONE = np.float32(1)


class FrameSampler:
    """Synthesizes frames between the RGB frames `first` and `second`."""

    def __init__(self, first: ImageArray, second: ImageArray) -> None:
        self._shape = first.shape
        self._first, self._second = _to_padded_rows(first), _to_padded_rows(second)

    def sample_frame(self, field: LayerField) -> ImageArray:
        height, width = self._shape[:2]
        t = field.t
        scale_x, scale_y = width / field.planes.shape[1], height / field.planes.shape[0]
        scales = np.ones(CHANNEL_COUNT, np.float32)
        scales[MOTION_X : MOTION_X + LAYER_COUNT] = scale_x
        scales[MOTION_Y : MOTION_Y + LAYER_COUNT] = scale_y
        scales[[OFFSET_X, OFFSET_Y, BLUR]] = t * (1 - t) * np.array([scale_x, scale_y, 4])
        planes = field.planes * scales
        blends = np.s_[..., BLEND : BLEND + LAYER_COUNT]
        planes[blends] = 1 / (1 + np.exp(-planes[blends]) * ((1 - t) / t))
        image = np.empty(self._shape, np.uint8)
        _sample_rows(
            self._first,
            self._second,
            planes.reshape(len(planes), -1),
            np.float32(t),
            _STATIC_MASKS,
            np.empty(planes[0].size, np.float32),
            np.empty((2, CHANNEL_COUNT), np.float32),
            np.empty((3, width + 2, 6), np.float32),
            image,
        )
        return image


def _to_padded_rows(image: ImageArray) -> ImageArray:
    """Return rows of RGBA bytes, in which the four taps of a bicubic row are one vector."""
    rgba = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    padded = cv2.copyMakeBorder(rgba, _PADDING, _PADDING, _PADDING, _PADDING, cv2.BORDER_REPLICATE)
    return cast(ImageArray, padded.reshape(len(padded), -1))


@jit_inline
def _locate_texel(index: int, length: int, texel_count: int) -> tuple[int, int, np.float32]:
    """Return the two texels around pixel `index` of `length`, and the second one's weight."""
    position = max((index + 0.5) * (texel_count / length) - 0.5, 0)
    lower = int(position)
    return lower, min(lower + 1, texel_count - 1), np.float32(position - lower)


@jit_inline
def _get_cubic_weights(fraction: np.float32) -> tuple[np.float32, ...]:
    """Return the four weights of Keys' bicubic with a = -0.75."""
    complement = _ONE - fraction
    outer = np.float32(-0.75) * fraction * complement
    near = (np.float32(1.25) * fraction - np.float32(2.25)) * fraction * fraction + _ONE
    return outer * complement, near, _ONE - outer - near, outer * fraction


@jit_inline
def _add_bicubic_sample(
    image: ImageArray,
    x: np.float32,
    y: np.float32,
    weight: np.float32,
    taps: Float32Array,
    color: Float32Array,
) -> None:
    """Add the padded `image` at (x, y), times `weight`, to `color`. `taps` is a buffer."""
    x = min(max(x + np.float32(_PADDING - 1), np.float32(0)), np.float32(image.shape[1] // 4 - 4))
    y = min(max(y + np.float32(_PADDING - 1), np.float32(0)), np.float32(image.shape[0] - 4))
    left, top = np.uint32(x), np.uint32(y)
    u, v = _get_cubic_weights(x - np.float32(left)), _get_cubic_weights(y - np.float32(top))
    row_0, row_1, row_2, row_3 = image[top], image[top + 1], image[top + 2], image[top + 3]
    start = np.uint64(4 * left)
    for tap in range(np.uint64(16)):
        i = start + tap
        taps[tap] = v[0] * row_0[i] + v[1] * row_1[i] + v[2] * row_2[i] + v[3] * row_3[i]
    for c in range(3):
        color[c] += weight * (
            u[0] * taps[c] + u[1] * taps[4 + c] + u[2] * taps[8 + c] + u[3] * taps[12 + c]
        )


@jit_inline
def _merge_similar_layers(values: Float32Array) -> None:
    """Move each layer of one pixel's `values` into an earlier one, if it adds nothing to it."""
    for later in range(LAYER_COUNT - 1, 0, -1):
        for earlier in range(later):
            weight = values[WEIGHT + later]
            distance = abs(values[MOTION_X + later] - values[MOTION_X + earlier]) + abs(
                values[MOTION_Y + later] - values[MOTION_Y + earlier]
            )
            if distance < _MIN_MOTION_DIFFERENCE and weight > 0:
                values[WEIGHT + earlier] += weight
                values[WEIGHT + later] = 0
                share = weight / values[WEIGHT + earlier]
                for group in (MOTION_X, MOTION_Y, BLEND):
                    difference = values[group + later] - values[group + earlier]
                    values[group + earlier] += share * difference


@jit_inline
def _sample_pixel(
    first: ImageArray,
    second: ImageArray,
    x: np.float32,
    y: np.float32,
    t: np.float32,
    buffers: Float32Array,
    pixel: Float32Array,
) -> None:
    """Write the color, the blur amount and the static weight, given the planes in `buffers[0]`."""
    values, taps = buffers[0], buffers[1]
    _merge_similar_layers(values)
    pixel[0] = pixel[1] = pixel[2] = total_weight = np.float32(0)
    for layer in range(LAYER_COUNT):
        weight = values[WEIGHT + layer]
        if weight > _MIN_WEIGHT:
            motion_x, motion_y = values[MOTION_X + layer], values[MOTION_Y + layer]
            first_x = x + values[OFFSET_X] - t * motion_x
            first_y = y + values[OFFSET_Y] - t * motion_y
            second_weight = weight * values[BLEND + layer]
            _add_bicubic_sample(first, first_x, first_y, weight - second_weight, taps, pixel)
            second_x, second_y = first_x + motion_x, first_y + motion_y
            _add_bicubic_sample(second, second_x, second_y, second_weight, taps, pixel)
            total_weight += weight
    for channel in range(3):
        pixel[channel] /= total_weight
    pixel[3], pixel[4] = values[BLUR], values[STATIC]


@jit_inline
def _finish_row(
    first_row: ImageArray,
    second_row: ImageArray,
    t: np.float32,
    static_masks: Float32Array,
    rows: tuple[Float32Array, Float32Array, Float32Array],
    image_row: ImageArray,
) -> None:
    """Blur or sharpen the middle of `rows`, restore static pixels, and round it to `image_row`."""
    above, middle, below = rows
    for x in range(len(image_row)):
        start = 4 * (x + _PADDING)
        squared_difference = 0
        for channel in range(3):
            difference = np.int32(first_row[start + channel]) - second_row[start + channel]
            squared_difference += difference * difference
        mask = static_masks[min(squared_difference, len(static_masks) - 1)]
        static_weight = middle[x + 1, 4] * mask
        for channel in range(3):
            total = np.float32(0)
            for column in range(3):
                total += above[x + column, channel] + middle[x + column, channel]
                total += below[x + column, channel]
            color = middle[x + 1, channel]
            color += middle[x + 1, 3] * (total / np.float32(9) - color)
            unwarped = (_ONE - t) * first_row[start + channel] + t * second_row[start + channel]
            color += static_weight * (unwarped - color) + np.float32(0.5)
            image_row[x, channel] = np.uint8(min(max(color, np.float32(0)), np.float32(255)))


@jit_kernel
def _sample_rows(
    first: ImageArray,
    second: ImageArray,
    planes: Float32Array,
    t: np.float32,
    static_masks: Float32Array,
    plane_row: Float32Array,
    buffers: Float32Array,
    ring: Float32Array,
    image: ImageArray,
) -> None:
    """Write `image`. `ring` holds the last three rows, each padded by one pixel."""
    height, width = image.shape[:2]
    for y in range(height + 1):
        if y < height:
            top, bottom, fraction = _locate_texel(y, height, len(planes))
            for i in range(len(plane_row)):
                plane_row[i] = planes[top, i] + fraction * (planes[bottom, i] - planes[top, i])
            row = ring[y % 3]
            for x in range(width):
                left, right, fraction = _locate_texel(x, width, len(plane_row) // CHANNEL_COUNT)
                left_values = plane_row[left * CHANNEL_COUNT :]
                right_values = plane_row[right * CHANNEL_COUNT :]
                for i in range(CHANNEL_COUNT):
                    buffers[0, i] = left_values[i] + fraction * (right_values[i] - left_values[i])
                _sample_pixel(first, second, np.float32(x), np.float32(y), t, buffers, row[x + 1])
            for channel in range(3):
                row[0, channel], row[width + 1, channel] = row[1, channel], row[width, channel]
        if y > 0:
            rows = ring[max(y - 2, 0) % 3], ring[(y - 1) % 3], ring[min(y, height - 1) % 3]
            source_y = y - 1 + _PADDING
            _finish_row(first[source_y], second[source_y], t, static_masks, rows, image[y - 1])
