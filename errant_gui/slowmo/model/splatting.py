"""Forward warping (splatting) of a flow from its source frame to another time."""

import numpy as np

from errant_gui.core.types import Float32Array
from errant_gui.motion.jit import jit_kernel


def splat_values(
    values: Float32Array, flow: Float32Array, weights: Float32Array, t: float
) -> tuple[Float32Array, Float32Array]:
    """Move each pixel of `values` (h, w, c) by `t` times its vector in `flow` (h, w, 2).

    Values that reach the same pixel are averaged by `weights` (h, w). A pixel that receives none
    keeps its original values. Return the new values and the count per pixel (h, w).
    """
    values = np.ascontiguousarray(values)
    height, width, channel_count = values.shape
    sums = np.zeros((height + 2, width + 2, channel_count + 2), np.float32)
    _scatter_values(values, np.ascontiguousarray(flow), weights, np.float32(t), sums)
    splatted = np.empty_like(values)
    _normalize_sums(values, sums, splatted)
    return splatted, sums[1:-1, 1:-1, -1]


@jit_kernel
def _scatter_values(
    values: Float32Array,
    flow: Float32Array,
    weights: Float32Array,
    t: np.float32,
    sums: Float32Array,
) -> None:
    height, width, channel_count = values.shape
    for y in range(height):
        for x in range(width):
            target_x = x + 1 + t * flow[y, x, 0]
            target_y = y + 1 + t * flow[y, x, 1]
            if not (0 <= target_x < width + 1 and 0 <= target_y < height + 1):
                continue
            left = int(target_x)
            top = int(target_y)
            for row in range(top, top + 2):
                for column in range(left, left + 2):
                    bilinear_weight = np.float32(
                        (1 - abs(target_x - column)) * (1 - abs(target_y - row))
                    )
                    weight = bilinear_weight * weights[y, x]
                    for channel in range(channel_count):
                        sums[row, column, channel] += weight * values[y, x, channel]
                    sums[row, column, channel_count] += weight
                    sums[row, column, channel_count + 1] += bilinear_weight


@jit_kernel
def _normalize_sums(values: Float32Array, sums: Float32Array, splatted: Float32Array) -> None:
    fallback_weight = np.float32(1e-6)
    height, width, channel_count = values.shape
    for y in range(height):
        for x in range(width):
            pixel_sums = sums[y + 1, x + 1]
            total_weight = pixel_sums[channel_count] + fallback_weight
            for channel in range(channel_count):
                splatted[y, x, channel] = (
                    pixel_sums[channel] + fallback_weight * values[y, x, channel]
                ) / total_weight
