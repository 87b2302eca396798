"""Differentiable compositing of several voxel flows into one frame, for best quality."""

from typing import NamedTuple

import torch
from torch import Tensor

from errant_gui.slowmo.model.features import apply_box_blur
from errant_gui.slowmo.model.sampling import resize_like, sample_volume, warp_images

STATIC_DIFFERENCE_SCALE = 6 / 255
"""Frame difference below which a pixel may belong to a static title."""


class FlowLayers(NamedTuple):
    """K voxel flows at 2 × 2 vectors per cell, with the parameters for compositing them.

    Attributes
    ----------
    motions : Shape (N, K, 2, 2h, 2w), in cells.
    blends : Blend logits, of shape (N, K, 2h, 2w).
    weights : Layer weights, of shape (N, K, 2h, 2w), which sum to 1 over K.
    blur_amount : Positive values blur where the motion is uncertain. Negative values sharpen, to
        compensate for resampling.
    static_weight : From 0 to 1, how strongly pixels that are equal in both frames stay unwarped.
    """

    motions: Tensor
    blends: Tensor
    weights: Tensor
    blur_amount: Tensor
    static_weight: Tensor

    def resample(self, offset: Tensor) -> FlowLayers:
        """Return the layers sampled at `offset` (N, 2, 2h, 2w), in cells. Titles do not move."""
        planes = [self.motions.flatten(1, 2), self.blends, self.weights, self.blur_amount]
        motions, blends, weights, blur_amount = torch.split(
            warp_images(torch.cat(planes, 1), 2 * offset), [plane.shape[1] for plane in planes], 1
        )
        return FlowLayers(
            torch.unflatten(motions, 1, (-1, 2)), blends, weights, blur_amount, self.static_weight
        )


def composite_layers(
    first: Tensor, second: Tensor, layers: FlowLayers, offset: Tensor, t: Tensor
) -> Tensor:
    """Return the frame at time `t`, from two frames (N, C, H, W) of any size.

    `offset` is the result of `CurvatureEstimator`.
    """
    layers = layers.resample(offset.detach())
    offset = to_pixel_motion(offset, first)
    composite = torch.zeros_like(first)
    for layer_index in range(layers.weights.shape[1]):
        motion = to_pixel_motion(layers.motions[:, layer_index], first)
        blend, weight = (
            resize_like(planes[:, layer_index : layer_index + 1], first)
            for planes in (layers.blends, layers.weights)
        )
        composite = composite.addcmul(
            weight, sample_volume(first, second, motion, blend, t, "bicubic", offset)
        )
    # The blur fades out towards t = 0 and 1, so that sharpness is continuous at the real frames.
    blur_amount = resize_like(4 * t * (1 - t) * torch.tanh(layers.blur_amount), first)
    composite = torch.lerp(composite, apply_box_blur(composite), blur_amount)
    # The mask uses full-resolution frames, so it resolves title strokes finer than the flows.
    static_mask = torch.exp(
        (second - first).square().mean(1, keepdim=True) / -(STATIC_DIFFERENCE_SCALE**2)
    )
    static_weight = resize_like(layers.static_weight, first) * static_mask
    return torch.lerp(composite, torch.lerp(first, second, t), static_weight)


def to_pixel_motion(motion: Tensor, image: Tensor) -> Tensor:
    """Resize `motion` (N, 2, 2h, 2w) to `image`, and convert it from cells to pixels."""
    scale = [2 * image.shape[axis] / motion.shape[axis] for axis in (-1, -2)]
    return resize_like(motion * motion.new_tensor(scale)[:, None, None], image)
