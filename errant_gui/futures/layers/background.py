"""Reconstruct the background behind a still's figures from other frames of its shot."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from errant_gui.core.types import BoolArray, Float32Array, ImageArray
from errant_gui.futures.layers import filters
from errant_gui.futures.layers.alignment import AlignedFrame

_INPAINTING_COST = 1.1
"""Cost above which a frame is taken not to show the background, so that inpainting is used."""
_COST_TEMPERATURE = 0.06
_MIN_FRAME_WEIGHT = 0.02
_MIN_COLOR_SCALE = 20
"""Color difference, in 8-bit levels, that rules out a frame where the surroundings are plain."""
_HOLE_MARGIN = 2
"""Width of the band, in pixels of the costs, in which a hole may already show background."""


def fill_background(
    still: ImageArray, holes: BoolArray, aligned_frames: Sequence[AlignedFrame]
) -> ImageArray:
    """Return an image of the size of `still` that shows the background within `holes`.

    Each pixel comes from the frames in which it is uncovered. Where there is none, it is inpainted
    from the surroundings. `holes` has the working size.
    """
    size = filters.get_size(still)
    cost_size = holes.shape[1] // 2, holes.shape[0] // 2
    small_holes = filters.resize(holes.astype(np.float32), cost_size) > 0
    inpainted = cast(
        ImageArray,
        cv2.inpaint(
            filters.resize(still, cost_size), small_holes.astype(np.uint8), 4, cv2.INPAINT_TELEA
        ),
    )
    background = filters.resize(inpainted, size)
    if not aligned_frames:
        return background
    images = [frame.warp_to_still(size) for frame in aligned_frames]
    costs = _compute_costs(
        np.array([filters.resize(image, cost_size) for image in images], np.float32),
        np.array([filters.resize(frame.change, cost_size) for frame in aligned_frames]),
        small_holes,
        inpainted,
    )
    weights = np.exp((_INPAINTING_COST - costs) / _COST_TEMPERATURE)
    total_weights = 1 + weights.sum(0)
    accumulated_weights = filters.resize(filters.blur(1 / total_weights, 0.7), size) + 1e-4
    for image, frame_weights in zip(images, weights / total_weights, strict=True):
        if frame_weights[small_holes].max(initial=0) > _MIN_FRAME_WEIGHT:
            resized_weights = filters.resize(filters.blur(frame_weights, 0.7), size)
            background = cast(
                ImageArray, cv2.blendLinear(background, image, accumulated_weights, resized_weights)
            )
            accumulated_weights += resized_weights
    return background


def _compute_costs(
    images: Float32Array, changes: Float32Array, holes: BoolArray, inpainted: ImageArray
) -> Float32Array:
    """Return a cost (frames, rows, columns) that is low where a frame shows the background.

    Such a frame differs from the still within `holes` and equals it around them. It also agrees
    with the other frames and with the colors of the surroundings.
    """

    surroundings = inpainted.astype(np.float32)
    local_means, local_squares = (
        filters.blur_within(values, ~holes, 10) for values in (surroundings, surroundings**2)
    )
    local_stds = np.sqrt(np.maximum(local_squares - local_means**2, 0)).max(2)

    def compute_color_cost(reference: np.ndarray) -> Float32Array:
        distances = np.maximum.reduce(list(np.moveaxis(np.abs(images - reference), 3, 0)))
        return np.asarray(np.minimum(distances / (_MIN_COLOR_SCALE + 3 * local_stds), 1))

    is_outside = np.isnan(changes)
    changes = np.nan_to_num(changes)
    spill_costs = [
        (filters.blur_within(change, ~holes, 3) + filters.blur_within(change, ~holes, 8)) / 2
        for change in changes
    ]
    change_costs = np.where(filters.erode(holes, _HOLE_MARGIN), 1 - changes, 0.3 + 0.3 * changes)
    costs = change_costs + spill_costs + 0.9 * compute_color_cost(surroundings)
    weights = np.exp(-4 * costs)[..., None]
    costs += 0.5 * compute_color_cost((weights * images).sum(0) / weights.sum(0))
    return np.array([filters.blur(cost, 1) for cost in costs + 3 * is_outside], np.float32)
