"""Classical optical flows from one frame to another, at a working size.

A cell is 4 × 4 working pixels. Each flow (h, w, 2) is in pixels of its own resolution.
"""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import cast

import cv2
import numpy as np

from errant_gui.core.settings import FlowSettings
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.motion.flow.compute import compute_dense_flow
from errant_gui.slowmo.model.block_matching import match_blocks

CELL_SIZE = 4
MAX_WORKING_AREA = 960 * 576
_MIN_CELLS = 24
_MAX_CELLS = 1024
_ERROR_BLOCK_SIZE = 5
_MAX_MATCH_ADJUSTMENT = 2
"""Largest distance, in cells, by which subpixel refinement may move a block match."""


def get_working_size(size: Size) -> Size:
    """Return `size` rounded to whole cells, rescaled if it is tiny or over `MAX_WORKING_AREA`."""
    scale = min(1, math.sqrt(MAX_WORKING_AREA / math.prod(size))) / CELL_SIZE
    width, height = (min(max(round(side * scale), _MIN_CELLS), _MAX_CELLS) for side in size)
    return CELL_SIZE * width, CELL_SIZE * height


class WorkingFrame:
    """A frame at the working size, at half of it, and at one pixel per cell. Compares by value."""

    def __init__(self, image: ImageArray) -> None:
        working_image = _resize_image(image, get_working_size((image.shape[1], image.shape[0])))
        self.half_size_rgb = downsample_image(working_image)
        self.cell_rgb = downsample_image(self.half_size_rgb)
        self.gray, self.half_size_gray, self.cell_gray = (
            cast(ImageArray, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
            for rgb in (working_image, self.half_size_rgb, self.cell_rgb)
        )
        self._key = working_image.shape, hashlib.sha256(working_image).digest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WorkingFrame) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@dataclass(frozen=True)
class ScoredFlow:
    """A flow (h, w, 2) with the block error (h, w) of each vector, in 8-bit levels."""

    vectors: Float32Array
    errors: Float32Array

    @classmethod
    def from_vectors(
        cls, source: ImageArray, target: ImageArray, vectors: Float32Array
    ) -> ScoredFlow:
        flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        warped = cv2.remap(target, vectors, None, flags, borderMode=cv2.BORDER_REPLICATE)
        block_shape = _ERROR_BLOCK_SIZE, _ERROR_BLOCK_SIZE
        errors = cv2.boxFilter(cv2.absdiff(source, warped), cv2.CV_32F, block_shape)
        return cls(vectors, cast(Float32Array, errors))

    @cached_property
    def confidence(self) -> Float32Array:
        """Weights that fall with the errors, so occluded pixels lose to those that cover them."""
        return cast(Float32Array, 1 / np.square(1 + self.errors / 4))


class DirectedFlows:
    """The flows from `source` to `target`, computed lazily and cached."""

    def __init__(self, source: WorkingFrame, target: WorkingFrame) -> None:
        self.source = source
        self.target = target

    @cached_property
    def smooth(self) -> ScoredFlow:
        """Coarse-to-fine DIS flow, one vector per cell."""
        images = self.source.cell_gray, self.target.cell_gray
        solver = _create_dis_solver(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        return ScoredFlow.from_vectors(*images, _solve_dis_flow(solver, *images, None))

    @cached_property
    def matched(self) -> ScoredFlow:
        """Block matches where their error is below that of `smooth`, and `smooth` elsewhere."""
        images = self.source.cell_gray, self.target.cell_gray
        shifts = match_blocks(self.source.cell_rgb, self.target.cell_rgb)
        solver = _create_dis_solver(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        solver.setCoarsestScale(0)
        solver.setPatchSize(6)
        solver.setPatchStride(2)
        solver.setVariationalRefinementIterations(0)
        refined = _solve_dis_flow(solver, *images, shifts.copy())
        is_near = (np.abs(refined - shifts) <= _MAX_MATCH_ADJUSTMENT).all(2, keepdims=True)
        matches = ScoredFlow.from_vectors(*images, np.where(is_near, refined, shifts))
        is_better = matches.errors < self.smooth.errors
        return ScoredFlow(
            np.where(is_better[..., None], matches.vectors, self.smooth.vectors),
            np.minimum(matches.errors, self.smooth.errors),
        )

    @cached_property
    def fine(self) -> ScoredFlow:
        """DIS flow at half the working size, which takes `matched` as a candidate at each scale."""
        images = self.source.half_size_gray, self.target.half_size_gray
        is_clearly_better = self.matched.errors < self.smooth.errors - 1
        seed = 2 * np.where(is_clearly_better[..., None], self.matched.vectors, self.smooth.vectors)
        solver = _create_dis_solver(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        vectors = _solve_dis_flow(solver, *images, seed.repeat(2, 0).repeat(2, 1))
        return ScoredFlow.from_vectors(*images, vectors)

    @cached_property
    def variational(self) -> ScoredFlow:
        """Brox flow, reduced to half the working size."""
        vectors = compute_dense_flow(self.source.gray, self.target.gray, FlowSettings())
        images = self.source.half_size_gray, self.target.half_size_gray
        return ScoredFlow.from_vectors(*images, downsample_image(vectors) / np.float32(2))


get_directed_flows = lru_cache(maxsize=12)(DirectedFlows)
"""Shares flows between consecutive pairs, each of which is its neighbors' context."""


def downsample_image[Image: (ImageArray, Float32Array)](image: Image) -> Image:
    """Return the mean of each 2 × 2 block of `image`."""
    return _resize_image(image, (image.shape[1] // 2, image.shape[0] // 2))


def _create_dis_solver(preset: int) -> cv2.DISOpticalFlow:
    solver = cv2.DISOpticalFlow.create(preset)
    solver.setFinestScale(0)  # The images are already reduced to the preset's finest scale.
    return solver


def _solve_dis_flow(
    solver: cv2.DISOpticalFlow, source: ImageArray, target: ImageArray, seed: Float32Array | None
) -> Float32Array:
    """Return the flow. It overwrites `seed`."""
    return cast(Float32Array, solver.calc(source, target, seed))  # type: ignore[arg-type]


def _resize_image[Image: (ImageArray, Float32Array)](image: Image, size: Size) -> Image:
    # Area averaging is slow at non-integer ratios, and unnecessary for small reductions.
    interpolation = cv2.INTER_AREA if image.shape[1] > 1.5 * size[0] else cv2.INTER_LINEAR
    return cast(Image, cv2.resize(image, size, interpolation=interpolation))
