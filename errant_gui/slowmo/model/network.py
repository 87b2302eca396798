"""The slow-motion network: three stages, each passing its flow and features to a finer one.

The Deep Voxel Flow paper regresses voxel flow from pixels alone, which takes days of GPU training.
Here the first stage selects among classical flows, and later stages receive aligned frames.
Motions are in cells, and blends are logits. Attribute names are keys in the weights file.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from errant_gui.ml.hourglass import Hourglass
from errant_gui.slowmo.model.compositing import FlowLayers
from errant_gui.slowmo.model.curvature import CurvatureEstimator
from errant_gui.slowmo.model.features import (
    FramePairBatch,
    apply_box_blur,
    compress_range,
    compute_lucas_kanade_step,
    depth_to_space,
    downsample_2x,
    space_to_depth,
    to_log_error,
)
from errant_gui.slowmo.model.sampling import (
    compute_out_of_bounds_mask,
    resize_like,
    warp_frame_pair,
    warp_images,
)

_FEATURE_CHANNELS = 32
_NEIGHBOR_OFFSETS = (3, 0), (-3, 0), (0, 3), (0, -3), (5, 5), (-5, 5), (5, -5), (-5, -5)
_CANDIDATE_COUNT = 5 + 1 + len(_NEIGHBOR_OFFSETS)


class VoxelFlowEstimate(NamedTuple):
    """A stage's voxel flow, and the features from which it was predicted."""

    motion: Tensor
    blend: Tensor
    features: Tensor


class CandidateSelection(NamedTuple):
    """Each candidate motion, its probability (N, K, h, w), and both frames warped by it."""

    probabilities: Tensor
    motions: Tensor
    warped_first: Tensor
    warped_second: Tensor


class CandidateSelector(nn.Module):
    """Weights the candidate motions of each cell: the priors, zero and the neighbors' motions."""

    def __init__(self) -> None:
        super().__init__()
        in_channels = 3 * _CANDIDATE_COUNT + 4 + 11 + 4 + 3
        self.hourglass = Hourglass(
            in_channels, _CANDIDATE_COUNT + 4, (_FEATURE_CHANNELS, 48, 64), (2, 2, 3)
        )
        # A learned bias for each candidate's logit.
        self.leaning = nn.Parameter(torch.zeros(_CANDIDATE_COUNT, 1, 1))

    def forward(self, inputs: FramePairBatch) -> tuple[VoxelFlowEstimate, CandidateSelection]:
        mean_prior = (inputs.coarse_priors[:, 0] + inputs.coarse_priors[:, 1]) / 2
        candidates = _stack_candidates(inputs.coarse_priors, mean_prior)
        warped_first, warped_second = warp_frame_pair(*inputs.cell_colors, candidates, inputs.t)
        errors = (warped_second - warped_first).abs_().mean(2)
        costs = to_log_error(errors)
        smoothed_costs = to_log_error(apply_box_blur(errors))
        planes = [
            costs - smoothed_costs[:, :1],
            compress_range(candidates - mean_prior[:, None]).flatten(1, 2),
            inputs.prior_cues,
            inputs.compute_motion_features(mean_prior),
            inputs.static_difference,
            smoothed_costs[:, :1],
            # How block matches differ from smooth flow. They are right where they add an object.
            compress_range(10 * (warped_second[:, 2:4] - warped_second[:, :1]).abs_().mean(2)),
        ]
        outputs, features = self.hourglass(planes)
        logits, residual, blend, cost_weight = outputs.split([_CANDIDATE_COUNT, 2, 1, 1], 1)
        probabilities = (
            2 * logits + 4 * self.leaning - (2 + cost_weight) * smoothed_costs
        ).softmax(1)
        motion = (probabilities[:, :, None] * candidates).sum(1) + residual / 4
        return VoxelFlowEstimate(motion, 4 * blend, features), CandidateSelection(
            probabilities, candidates, warped_first, warped_second
        )


class FlowRefiner(nn.Module):
    """Refines a flow to subpixel accuracy, and doubles its resolution."""

    def __init__(self) -> None:
        super().__init__()
        self.hourglass = Hourglass(
            11 + 6 + 12 + _FEATURE_CHANNELS, 4 * 6 + 1, (_FEATURE_CHANNELS, 48), (2, 2)
        )

    def forward(self, inputs: FramePairBatch, coarse_flow: VoxelFlowEstimate) -> VoxelFlowEstimate:
        planes, step = _compute_alignment_features(
            inputs, resize_like(coarse_flow.motion.detach(), inputs.first)
        )
        outputs, features = self.hourglass(planes, coarse_flow.features)
        residual, sampling_offset, blend_residual, static_logit = torch.split(
            depth_to_space(outputs[:, 1:]), [2, 2, 1, 1], 1
        )
        motion = resize_like(coarse_flow.motion + (0.5 + outputs[:, :1]) * step, residual)
        # Sampling the motion at a small offset aligns its edges with those of the image.
        motion = (warp_images(motion, 2 * sampling_offset) + residual / 4) * torch.sigmoid(
            5 - 3 * static_logit
        )
        return VoxelFlowEstimate(
            motion, resize_like(coarse_flow.blend, blend_residual) + 2 * blend_residual, features
        )


class FlowFuser(nn.Module):
    """Predicts three flows and their compositing weights from the live flow and the fine priors."""

    def __init__(self) -> None:
        super().__init__()
        in_channels = 11 + 6 + 12 + 2 * (4 + 4 + 2) + _FEATURE_CHANNELS
        self.hourglass = Hourglass(in_channels, 4 * 18, (48, 64, 96), (4, 2, 3))

    def forward(
        self, inputs: FramePairBatch, live_flow: VoxelFlowEstimate, fine_priors: Tensor
    ) -> FlowLayers:
        """Return the layers. `fine_priors` (N, 2, 2, 2h, 2w) is `MotionPriors.compute_fine`."""
        live_motion = live_flow.motion.detach()
        planes, _ = _compute_alignment_features(inputs, live_motion)
        mean, _ = inputs.align_gray_frames(live_motion)
        for prior in fine_priors.unbind(1):
            prior_mean, difference = inputs.align_gray_frames(prior)
            planes.append(
                space_to_depth(compress_range(60 * torch.cat([prior_mean - mean, difference], 1)))
            )
            planes.append(compress_range(4 * downsample_2x(prior - live_motion)))
        outputs, _ = self.hourglass(planes, live_flow.features)
        output_groups = torch.split(depth_to_space(outputs), [6, 2, 3, 3, 2, 1, 1], 1)
        (
            residuals,
            sampling_offset,
            blend_residuals,
            logits,
            prior_logits,
            blur_amount,
            static_logit,
        ) = output_groups
        motion = warp_images(live_flow.motion, 2 * sampling_offset)[:, None]
        prior_motions = torch.lerp(
            motion, fine_priors, torch.sigmoid(1 + 2 * prior_logits)[:, :, None]
        )
        motions = torch.cat([motion, prior_motions], 1) + torch.unflatten(residuals, 1, (3, 2)) / 4
        blends = [
            penalize_out_of_bounds(live_flow.blend + 2 * blend_residual, layer_motion, inputs.t)
            for blend_residual, layer_motion in zip(
                blend_residuals.chunk(3, 1), motions.unbind(1), strict=True
            )
        ]
        layer_weights = (2 * logits).softmax(1)
        return FlowLayers(
            motions,
            torch.cat(blends, 1),
            layer_weights,
            blur_amount,
            torch.sigmoid(3 * static_logit - 3),
        )


class LiveNetwork(nn.Module):
    """Predicts one flow at 2 × 2 vectors per cell. With separate weights, it extrapolates."""

    def __init__(self) -> None:
        super().__init__()
        self.chooser = CandidateSelector()
        self.refiner = FlowRefiner()

    def forward(self, inputs: FramePairBatch) -> tuple[VoxelFlowEstimate, CandidateSelection]:
        coarse_flow, selection = self.chooser(inputs)
        return self.refiner(inputs, coarse_flow), selection


class VoxelFlowModel(nn.Module):
    """The slow-motion networks: `beyond` extrapolates, and the others interpolate."""

    def __init__(self) -> None:
        super().__init__()
        self.live = LiveNetwork()
        self.fuser = FlowFuser()
        self.beyond = LiveNetwork()
        self.curvature = CurvatureEstimator()


def penalize_out_of_bounds(blend: Tensor, motion: Tensor, t: Tensor) -> Tensor:
    """Bias `blend` (2 × 2 values per cell) away from a frame that is sampled out of bounds."""
    shift = 2 * motion.detach()
    return blend + 4 * (
        compute_out_of_bounds_mask(-t * shift) - compute_out_of_bounds_mask((1 - t) * shift)
    )


def _stack_candidates(coarse_priors: Tensor, mean_prior: Tensor) -> Tensor:
    height, width = mean_prior.shape[-2:]
    padded = functional.pad(mean_prior, (5, 5, 5, 5), mode="replicate")
    neighbor_motions = [
        padded[..., 5 + y :, 5 + x :][..., :height, :width] for x, y in _NEIGHBOR_OFFSETS
    ]
    return torch.stack(
        [*coarse_priors.unbind(1), torch.zeros_like(mean_prior), *neighbor_motions], 1
    )


def _compute_alignment_features(
    inputs: FramePairBatch, motion: Tensor
) -> tuple[list[Tensor], Tensor]:
    """Return 29 planes on how well `motion` (N, 2, 2h, 2w) fits, and a Lucas-Kanade step."""
    mean, difference = inputs.align_gray_frames(motion)
    step, step_features = compute_lucas_kanade_step(mean, difference)
    detail = space_to_depth(
        compress_range(60 * torch.cat([mean - apply_box_blur(mean), difference], 1))
    )
    return [
        inputs.compute_motion_features(downsample_2x(motion)),
        step_features,
        detail,
        inputs.static_difference,
    ], step
