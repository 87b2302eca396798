"""Gaussian image pyramid, sampled as in Ce Liu's coarse-to-fine optical flow."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy import float32

from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.motion.flow.resampling import resample_planes

PYRAMID_RATIO = 0.75
MIN_WIDTH = 20
_DIRECT_LEVEL_COUNT = int(math.log(0.25) / math.log(PYRAMID_RATIO))
"""Levels up to this are resampled from level 0, and later ones from this many levels finer."""


class ImagePyramid:
    """Lazily computed pyramid of a grayscale frame, with intensities in [0, 1]. 0 is finest."""

    def __init__(self, frame: ImageArray) -> None:
        self.height, self.width = frame.shape
        self.intensity_range = float(frame.min()) / 255, float(frame.max()) / 255
        self.level_count = max(1, int(math.log(MIN_WIDTH / self.width) / math.log(PYRAMID_RATIO)))
        self._levels = {0: np.multiply(frame, float32(1 / 255), dtype=float32, order="C")}
        self._features: dict[object, Any] = {}

    def __getitem__(self, level: int) -> Float32Array:
        if level not in self._levels:
            source = self[max(level - _DIRECT_LEVEL_COUNT, 0)]
            scale = PYRAMID_RATIO**level * self.width / source.shape[1]
            height, width = (max(1, int(length * scale)) for length in source.shape)
            sigma = (1 / PYRAMID_RATIO - 1) * min(level, _DIRECT_LEVEL_COUNT)
            self._levels[level] = resample_planes(
                source[None], (height, width), (scale, scale), sigma
            )[0]
        return self._levels[level]

    def get_feature[T](self, compute: Callable[[ImagePyramid], T]) -> T:
        """Return `compute(self)`, cached, because a frame belongs to two pairs."""
        if compute not in self._features:
            self._features[compute] = compute(self)
        return cast(T, self._features[compute])


def resize_flow(flow: Float32Array, shape: tuple[int, ...], gain: float) -> Float32Array:
    """Resample `flow` (2, height, width) bilinearly to `shape`, and multiply it by `gain`."""
    scales = shape[0] / flow.shape[1], shape[1] / flow.shape[2]
    return resample_planes(flow, shape, scales, gain=gain)


def upsample_flow(flow: Float32Array, shape: tuple[int, ...], level_count: int) -> Float32Array:
    """Resize `flow` (2, height, width) to `shape`, which is `level_count` pyramid levels finer."""
    return resize_flow(flow, shape, PYRAMID_RATIO**-level_count)
