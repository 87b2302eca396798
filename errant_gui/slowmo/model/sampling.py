"""Volume sampling, the differentiable layer that synthesizes a frame from voxel flow.

Images have shape (N, C, H, W), motions (N, 2, H, W) in pixels, and times (N, 1, 1, 1). A blend is
a logit of shape (N, 1, H, W).
"""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

SamplingMode = Literal["bilinear", "bicubic"]


def warp_images(images: Tensor, offsets: Tensor, mode: SamplingMode = "bilinear") -> Tensor:
    """Sample `images` at x + `offsets`, with clamped borders.

    With several offsets per image, (N, K, 2, H, W), the result has shape (N, K, C, H, W).
    """
    batch_size, channels, height, width = images.shape
    offset_x, offset_y = offsets.reshape(batch_size, -1, 2, height, width).unbind(2)
    x = torch.add(_get_pixel_centers(width, images), offset_x, alpha=2 / width)
    y = torch.add(_get_pixel_centers(height, images)[:, None], offset_y, alpha=2 / height)
    grid = torch.stack([x, y], -1).flatten(1, 2)
    sampled = functional.grid_sample(images, grid, mode, "border", align_corners=False)
    if offsets.dim() == 4:
        return sampled
    return sampled.view(batch_size, channels, -1, height, width).transpose(1, 2)


def warp_frame_pair(
    first: Tensor,
    second: Tensor,
    motion: Tensor,
    t: Tensor,
    mode: SamplingMode = "bilinear",
    offset: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `first` and `second`, each warped along `motion` to time `t`, and by `offset`."""
    t = t if motion.dim() == 4 else t[..., None]
    first_offset = -t * motion if offset is None else offset.addcmul(t, motion, value=-1)
    return warp_images(first, first_offset, mode), warp_images(second, first_offset + motion, mode)


def compute_second_frame_weight(blend: Tensor, t: Tensor) -> Tensor:
    """Return the second frame's weight, which is sigmoid(`blend`) at t = 0.5 and 1 for t ≥ 1."""
    return torch.sigmoid(blend + torch.logit(t.clamp(0, 1)))


def sample_volume(
    first: Tensor,
    second: Tensor,
    motion: Tensor,
    blend: Tensor,
    t: Tensor,
    mode: SamplingMode = "bilinear",
    offset: Tensor | None = None,
) -> Tensor:
    """Return the frame at time `t`. An `offset` (N, 2, H, W) moves both samples, to curve a path.

    With bilinear sampling at t = 0.5, this is the Deep Voxel Flow paper's trilinear sampling, where
    (Δx, Δy) is half of `motion` and Δt is sigmoid(`blend`). Bicubic sampling keeps synthesized
    frames as sharp as real ones.
    """
    return torch.lerp(
        *warp_frame_pair(first, second, motion, t, mode, offset),
        compute_second_frame_weight(blend, t),
    )


def compute_out_of_bounds_mask(offsets: Tensor) -> Tensor:
    """Return how far x + `offsets` is outside the image: 0 inside, and 1 from one pixel out."""
    height, width = offsets.shape[-2:]
    x = (_get_pixel_centers(width, offsets) * (width / 2) + offsets[:, :1]).abs() - (width - 1) / 2
    y = (_get_pixel_centers(height, offsets)[:, None] * (height / 2) + offsets[:, 1:]).abs() - (
        height - 1
    ) / 2
    return torch.maximum(x, y).clamp(0, 1)


def resize_like(planes: Tensor, reference: Tensor) -> Tensor:
    """Resize `planes` bilinearly to the height and width of `reference`."""
    if not planes.requires_grad:
        return functional.interpolate(planes, reference.shape[-2:], mode="bilinear")
    # The same resize as two matrix products, whose gradients are much faster on small crops.
    row_matrix, column_matrix = (
        functional.interpolate(torch.eye(old_length).to(planes)[None], new_length, mode="linear")[0]
        for old_length, new_length in zip(planes.shape[-2:], reference.shape[-2:], strict=True)
    )
    return row_matrix.T.contiguous() @ (planes @ column_matrix)


def _get_pixel_centers(pixel_count: int, reference: Tensor) -> Tensor:
    """Return the centers of `pixel_count` pixels that span -1 to 1."""
    return (
        2 * torch.arange(pixel_count, dtype=reference.dtype, device=reference.device) + 1
    ) / pixel_count - 1
