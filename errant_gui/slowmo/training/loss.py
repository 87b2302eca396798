"""The training loss: that of the Deep Voxel Flow paper, plus terms that speed up convergence."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from errant_gui.slowmo.model.compositing import composite_layers, to_pixel_motion
from errant_gui.slowmo.model.features import FramePairBatch, apply_box_blur, downsample_2x
from errant_gui.slowmo.model.network import (
    CandidateSelection,
    VoxelFlowEstimate,
    VoxelFlowModel,
    penalize_out_of_bounds,
)
from errant_gui.slowmo.model.sampling import (
    compute_second_frame_weight,
    resize_like,
    sample_volume,
    warp_images,
)
from errant_gui.slowmo.training.dataset import ExampleArray

CHARBONNIER_EPSILON = 0.001
MOTION_SMOOTHNESS_WEIGHT = 0.01
BLEND_SMOOTHNESS_WEIGHT = 0.005
_PAPER_MOTION_UNIT = 64
"""The paper's unit of motion (half of 256 pixels in each direction), as total motion in cells."""
_PAPER_ERROR_SCALE = 6
"""Converts an error in one channel in [0, 1] to the paper's sum over three channels in [-1, 1]."""
_SELECTION_LOSS_WEIGHT = 0.3
_SUPERVISION_LOSS_WEIGHT = 0.02
_TYPICAL_ERROR = 0.02


class SlowMotionBatch(NamedTuple):
    """A training batch. `frames` (N, 3, 1, H, W) has one color channel, for a third of the cost."""

    inputs: FramePairBatch
    fine_priors: Tensor | None
    accelerations: Tensor | None
    frames: Tensor
    target_cell_colors: Tensor
    true_motion: Tensor | None
    true_blend: Tensor | None


def create_batch(
    examples: ExampleArray, rng: Generator, device: torch.device | None = None
) -> SlowMotionBatch:
    """Convert `examples` to tensors, with random spatial flips, transposition and time reversal."""
    field_names = examples.dtype.names or ()
    tensors = {
        name: torch.from_numpy(examples[name].copy()).to(device).float() for name in field_names
    }
    motion_names = [name for name in ("coarse", "fine", "true_motion") if name in tensors]
    vector_names = motion_names + ["accelerations"] * ("accelerations" in tensors)
    spatial_names = [name for name in tensors if name != "t"]
    for component, axis in enumerate((-1, -2)):
        if rng.random() < 0.5:
            tensors |= {name: tensors[name].flip(axis) for name in spatial_names}
            for name in vector_names:
                tensors[name][:, :, component] *= -1
    if rng.random() < 0.5:
        tensors |= {name: tensors[name].transpose(-1, -2).contiguous() for name in spatial_names}
        for name in vector_names:
            tensors[name][:, :, :2] = tensors[name][:, :, [1, 0]]
    if "fine" in tensors and rng.random() < 0.5:
        tensors |= {name: -tensors[name] for name in motion_names}
        tensors["t"] = 1 - tensors["t"]
        tensors["true_blend"] = (1 - tensors["true_blend"]) * (tensors["true_blend"] > 0)
        tensors["frames"] = tensors["frames"][:, [1, 0, 2]]
        tensors["coarse"] = tensors["coarse"][:, [1, 0, 3, 2, 4]]
        tensors["cues"] = tensors["cues"][:, [1, 0, 3, 2]]
        tensors["accelerations"] = tensors["accelerations"].flip(1)
    frames = tensors["frames"] / 255
    frames = frames.flip(2) if rng.random() < 0.5 else frames
    first, second, target = downsample_2x(frames).unbind(1)
    t = tensors["t"].view(-1, 1, 1, 1)
    inputs = FramePairBatch(first, second, t, tensors["coarse"], tensors["cues"])
    channels = rng.integers(3, size=len(examples))
    single_channel_frames = frames[np.arange(len(examples)), :, channels, None]
    ground_truth = tensors.get("true_motion"), tensors.get("true_blend")
    priors = tensors.get("fine"), tensors.get("accelerations")
    return SlowMotionBatch(
        inputs, *priors, single_channel_frames, downsample_2x(target), *ground_truth
    )


def compute_loss(
    model: VoxelFlowModel, batch: SlowMotionBatch, supervision_scale: float = 1
) -> tuple[Tensor, dict[str, Tensor]]:
    """Return the loss, and the predicted frames keyed by "live" and "best", or by "beyond".

    `supervision_scale` scales the loss against the ground-truth flow of synthetic examples.
    """
    inputs = batch.inputs
    t = batch.inputs.t
    first, second, target = batch.frames.unbind(1)
    flow, selection = (model.beyond if batch.fine_priors is None else model.live)(inputs)
    planes = torch.cat([flow.motion, penalize_out_of_bounds(flow.blend, flow.motion, t)], 1)
    smoothness_loss = compute_smoothness_loss(flow.motion, flow.blend)
    predictions = {}
    errors = t.new_zeros(len(t))
    pixel_offset = None
    if batch.fine_priors is not None and batch.accelerations is not None:
        layers = model.fuser(inputs, flow, batch.fine_priors)
        offset = model.curvature(inputs, flow.motion, batch.accelerations)
        predictions["best"] = composite_layers(first, second, layers, offset, t)
        smoothness_loss = smoothness_loss + compute_smoothness_loss(layers.motions, layers.blends)
        errors = _compute_curvature_errors(offset, flow, batch)
        # The live stage is scored along the curved paths too, so that it does not learn to blur.
        batch = _straighten_targets(batch, offset.detach())
        planes = warp_images(planes, 2 * offset.detach())
        pixel_offset = to_pixel_motion(offset.detach(), first)
    motion, blend = to_pixel_motion(planes[:, :2], first), resize_like(planes[:, 2:], first)
    live_frame = sample_volume(first, second, motion, blend, t, "bicubic", pixel_offset)
    predictions["beyond" if batch.fine_priors is None else "live"] = live_frame
    errors = errors + _compute_selection_errors(selection, flow, batch)
    for frame in predictions.values():
        # The RMS error penalizes ghosting more than the Charbonnier loss does.
        errors = (
            errors
            + (compute_charbonnier_loss(frame - target) + compute_rms_errors(frame, target)) / 2
        )
    # Down-weight unpredictable examples, such as flames, which would otherwise dominate the loss.
    weights = (
        2 * _TYPICAL_ERROR / (_TYPICAL_ERROR + compute_rms_errors(live_frame.detach(), target))
    )
    loss = (weights * errors).mean() + smoothness_loss / _PAPER_ERROR_SCALE
    return loss + supervision_scale * _compute_supervision_loss(selection, flow, batch), predictions


def compute_charbonnier_loss(x: Tensor) -> Tensor:
    return (x.square() + CHARBONNIER_EPSILON**2).sqrt().mean((1, 2, 3))


def compute_rms_errors(prediction: Tensor, target: Tensor) -> Tensor:
    return ((prediction - target).square().mean((1, 2, 3)) + CHARBONNIER_EPSILON**2).sqrt()


def compute_smoothness_loss(motion: Tensor, blend: Tensor) -> Tensor:
    """Return the weighted total variation of `motion` and `blend`, per pixel of the frame."""
    motion_variation = _compute_total_variation(motion / _PAPER_MOTION_UNIT)
    return (
        MOTION_SMOOTHNESS_WEIGHT * motion_variation
        + BLEND_SMOOTHNESS_WEIGHT * _compute_total_variation(blend.sigmoid())
    )


def _compute_total_variation(planes: Tensor) -> Tensor:
    # Adjacent flow vectors are two pixels apart.
    return (planes.diff(dim=-1).abs().mean() + planes.diff(dim=-2).abs().mean()) / 2


def _compute_curvature_errors(
    offset: Tensor, flow: VoxelFlowEstimate, batch: SlowMotionBatch
) -> Tensor:
    """Return the image error at one pixel per cell, whose gradients reach large offsets."""
    motion, blend = downsample_2x(flow.motion.detach()), downsample_2x(flow.blend.detach())
    straight_frame = sample_volume(*batch.inputs.cell_colors, motion, blend, batch.inputs.t)
    curved_frame = warp_images(straight_frame, downsample_2x(offset))
    return compute_rms_errors(
        apply_box_blur(curved_frame), apply_box_blur(batch.target_cell_colors)
    )


def _straighten_targets(batch: SlowMotionBatch, offset: Tensor) -> SlowMotionBatch:
    """Return `batch` with its low-resolution targets moved onto the straight paths."""
    assert batch.true_motion is not None
    assert batch.true_blend is not None
    return batch._replace(
        target_cell_colors=warp_images(batch.target_cell_colors, -downsample_2x(offset)),
        true_motion=warp_images(batch.true_motion[:, 0], -2 * offset)[:, None],
        true_blend=warp_images(batch.true_blend, -2 * offset),
    )


def _compute_selection_errors(
    selection: CandidateSelection, flow: VoxelFlowEstimate, batch: SlowMotionBatch
) -> Tensor:
    """Return the expected image error under the candidate probabilities.

    The gradients of sampling reach only about one pixel. This term reaches any candidate.
    """
    weight = compute_second_frame_weight(downsample_2x(flow.blend), batch.inputs.t)
    candidate_frames = torch.lerp(selection.warped_first, selection.warped_second, weight[:, None])
    errors = (candidate_frames - batch.target_cell_colors[:, None]).abs().mean(2)
    return _SELECTION_LOSS_WEIGHT * (selection.probabilities * errors).sum(1).mean((1, 2))


def _compute_supervision_loss(
    selection: CandidateSelection, flow: VoxelFlowEstimate, batch: SlowMotionBatch
) -> Tensor | float:
    """Return the distance from the ground-truth voxel flow, for examples that have one.

    With only an image loss, a short training run stretches the background around a moving object,
    and does not learn to sample occluded background from one frame only.
    """
    if batch.true_motion is None or batch.true_blend is None:
        return 0

    def compute_distance(offsets: Tensor) -> Tensor:
        return (2 * offsets.abs().sum(2)).log1p()

    selection_loss = (
        selection.probabilities
        * compute_distance(selection.motions - downsample_2x(batch.true_motion))
    ).sum(1)
    blend_loss = functional.binary_cross_entropy_with_logits(
        flow.blend, batch.true_blend, reduction="none"
    )
    flow_loss = compute_distance(flow.motion[:, None] - batch.true_motion) + 4 * blend_loss
    has_ground_truth = batch.true_blend[:, 0, 0, 0] > 0
    return (
        _SUPERVISION_LOSS_WEIGHT
        * (has_ground_truth * (selection_loss.mean((1, 2)) / 2 + flow_loss.mean((1, 2, 3)))).mean()
    )
