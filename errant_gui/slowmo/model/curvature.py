"""The stage that bends straight paths, from the accelerations that four frames give.

A point with acceleration a is at time t displaced by -a·t·(1 - t) / 2 from its straight path. The
frame with curved paths is therefore the frame with straight paths, sampled at the opposite offset.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from errant_gui.ml.hourglass import Hourglass
from errant_gui.slowmo.model.features import (
    FramePairBatch,
    apply_box_blur,
    downsample_2x,
    to_log_error,
)
from errant_gui.slowmo.model.sampling import resize_like, warp_frame_pair

_POOL_SIZES = 1, 3, 8
"""Each estimate is averaged over 3 × 3 pools of these sizes, in cells."""
_ESTIMATE_COUNT = 3


class CurvatureEstimator(nn.Module):
    """Weights the measured accelerations, which occlusions and jolts make unreliable.

    It only scales and averages them, so without neighbor frames, paths are exactly straight.
    """

    def __init__(self) -> None:
        super().__init__()
        in_channels = 6 + 2 * _ESTIMATE_COUNT + 3 + 3
        out_channels = _ESTIMATE_COUNT * (1 + len(_POOL_SIZES))
        self.hourglass = Hourglass(in_channels, out_channels, (16, 24, 32), (2, 2, 3))

    def forward(self, inputs: FramePairBatch, motion: Tensor, accelerations: Tensor) -> Tensor:
        """Return the sampling offset (N, 2, 2h, 2w), in cells, like the live `motion`.

        `accelerations` (N, 2, 5, h, w) is `MotionPriors.compute_accelerations`.
        """
        t = inputs.t
        cell_motion = downsample_2x(motion.detach())
        at_first, at_second = accelerations[:, :, :2].unbind(1)
        # The smaller of the two where their signs agree, and zero elsewhere.
        agreed = at_first.clamp(at_second.clamp(max=0), at_second.clamp(min=0))
        estimates = torch.stack([at_first, at_second, agreed], 1)
        deviations = estimates - torch.unflatten(
            _pool_and_blur(estimates.flatten(1, 2), _POOL_SIZES[1]), 1, (-1, 2)
        )
        others = torch.stack([at_first - at_second, cell_motion, at_first + at_second], 1)
        lengths = torch.cat([estimates, deviations, others], 1).square().sum(2)
        warped_first, warped_second = warp_frame_pair(*inputs.cell_colors, cell_motion, t)
        detail = warped_first - apply_box_blur(warped_first)
        planes = [
            accelerations[:, :, 2:].flatten(1, 2),
            (lengths + 1e-3).log() / 4,
            to_log_error(detail.abs().mean(1, keepdim=True)),
            to_log_error((warped_second - warped_first).abs().mean(1, keepdim=True)),
            (2 * t - 1).expand_as(detail[:, :1]),
        ]
        logits, *gains = self.hourglass(planes)[0][:, :, None].split(_ESTIMATE_COUNT, 1)
        # Long vectors are more often wrong, so they start with less weight in the averages.
        weights = (2 * logits).clamp(-8, 8).exp() * (1 + lengths[:, :_ESTIMATE_COUNT, None]).rsqrt()
        weighted = torch.cat([weights * estimates, weights], 2)
        acceleration = torch.zeros_like(at_first)
        for pool_size, gain in zip(_POOL_SIZES, gains, strict=True):
            sums = _pool_and_blur(weighted.flatten(1, 2), pool_size).view_as(weighted)
            acceleration = acceleration + (gain.tanh() * sums[:, :, :2] / sums[:, :, 2:]).sum(1)
        return resize_like(t * (1 - t) / 2 * acceleration, motion)


def _pool_and_blur(planes: Tensor, pool_size: int) -> Tensor:
    """Return the mean of the 3 × 3 pools of `pool_size` around each pixel."""
    if pool_size == 1:
        return apply_box_blur(planes)
    pooled = functional.avg_pool2d(planes, pool_size, ceil_mode=True)
    return resize_like(apply_box_blur(pooled), planes)
