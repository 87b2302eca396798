"""Draw the figures of a still, displaced by their rig, over its reconstructed background."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from errant_gui.core.types import BoolArray, Float32Array, ImageArray
from errant_gui.futures.layers import filters
from errant_gui.futures.layers.alignment import AlignedFrame
from errant_gui.futures.layers.background import fill_background
from errant_gui.futures.layers.rig import Rig, RigMotion, to_vectors
from errant_gui.futures.layers.segmentation import FigureMask
from errant_gui.motion.jit import jit_kernel

_HOLE_MARGIN = 3
"""Pixels of the working size around a figure that are replaced too, to remove its fringe."""
_FRAME_MARGIN = 0.4
"""Fraction of the frame by which a figure that crosses its border is extended."""


class StillLayers(NamedTuple):
    """A still's figures and the background behind them. They apply to the still at any size."""

    rig: Rig
    alpha: Float32Array
    """Opacity of the figures."""
    holes: Float32Array
    """Opacity with which `background` replaces the still."""
    background: ImageArray

    @classmethod
    def create(
        cls, still: ImageArray, mask: FigureMask, aligned_frames: Sequence[AlignedFrame]
    ) -> StillLayers:
        holes = filters.dilate(mask.figures, _HOLE_MARGIN)
        return cls(
            Rig(mask, still.shape[1] / still.shape[0]),
            filters.smoothstep(filters.blur(mask.figures, 1), 0.1, 0.6),
            filters.blur(filters.dilate(mask.figures, _HOLE_MARGIN - 1), 0.7),
            fill_background(still, holes, aligned_frames),
        )

    def render_frame(self, still: ImageArray, motion: RigMotion, frame_offset: float) -> ImageArray:
        """Return `still` after `frame_offset` frames of `motion`. Pixels are resampled once."""
        rig = self.rig
        size = filters.get_size(still)
        displacements = rig.compute_displacements(motion, frame_offset)
        # Layers that have not moved stay transparent, so that the still's own pixels show.
        moved = filters.resize(
            filters.smoothstep(np.abs(displacements), 0, 1.5), filters.get_size(self.alpha)
        )
        image = _blend(still, filters.resize(self.background, size), self.holes * moved)
        # An outer ring of vertices extends the mesh beyond the frame.
        sources = np.pad(to_vectors(rig.vertices), [(1, 1), (1, 1), (0, 0)], "edge")
        extent = np.array([rig.extent.real, rig.extent.imag], np.float32)
        sources[:, [0, -1], 0] += np.multiply((-1, 1), _FRAME_MARGIN * extent[0])
        sources[[0, -1], :, 1] += np.multiply((-1, 1), _FRAME_MARGIN * extent[1])[:, None]
        targets = sources + to_vectors(np.pad(displacements, 1, "edge"))
        pixel_scale = np.array(size, np.float32) / extent
        source_map = np.zeros((*size[::-1], 2), np.float32)
        priorities = np.zeros(size[::-1], np.float32)
        _rasterize_mesh(
            (sources * pixel_scale - 0.5).astype(np.float32),
            (targets * pixel_scale - 0.5).astype(np.float32),
            np.pad(rig.is_active, 1, "edge"),
            np.pad(rig.coverage, 1, "edge"),
            source_map,
            priorities,
        )
        figures = cv2.remap(still, source_map, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        alpha = cv2.remap(
            filters.resize(self.alpha, size),
            source_map,
            None,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REFLECT,
        )
        return _blend(image, cast(ImageArray, figures), alpha * (priorities > 0))


def _blend(lower: ImageArray, upper: ImageArray, opacity: np.ndarray) -> ImageArray:
    opacity = filters.resize(opacity, filters.get_size(lower))
    return cast(ImageArray, cv2.blendLinear(lower, upper, 1 - opacity, opacity))


@jit_kernel
def _rasterize_mesh(
    sources: Float32Array,
    targets: Float32Array,
    is_active: BoolArray,
    coverage: Float32Array,
    source_map: Float32Array,
    priorities: Float32Array,
) -> None:
    """Write the source position of each pixel that a triangle of `targets` covers.

    Where triangles overlap, the one of higher `coverage` wins, so a transparent margin never hides
    a figure. `priorities` stays 0 for other pixels.
    """
    height, width = priorities.shape
    for row in range(is_active.shape[0] - 1):
        for column in range(is_active.shape[1] - 1):
            for corner in range(2):
                a, b, c = (row + corner, column + corner), (row + 1, column), (row, column + 1)
                if not (is_active[a] and is_active[b] and is_active[c]):
                    continue
                x0, y0 = targets[a]
                x1, y1 = targets[b]
                x2, y2 = targets[c]
                area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
                if abs(area) < 1e-6:
                    continue
                left = max(math.ceil(min(x0, x1, x2)), 0)
                right = min(math.floor(max(x0, x1, x2)) + 1, width)
                top = max(math.ceil(min(y0, y1, y2)), 0)
                for y in range(top, min(math.floor(max(y0, y1, y2)) + 1, height)):
                    for x in range(left, right):
                        u = ((x - x0) * (y2 - y0) - (x2 - x0) * (y - y0)) / area
                        v = ((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) / area
                        w = 1 - u - v
                        priority = 1 + w * coverage[a] + u * coverage[b] + v * coverage[c]
                        if min(u, v, w) >= -1e-4 and priority > priorities[y, x] - 0.01:
                            priorities[y, x] = priority
                            for axis in range(2):
                                source_map[y, x, axis] = (
                                    w * sources[a][axis]
                                    + u * sources[b][axis]
                                    + v * sources[c][axis]
                                )
