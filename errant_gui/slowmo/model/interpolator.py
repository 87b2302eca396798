"""Frame interpolation and extrapolation with the voxel-flow network."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from errant_gui.core import paths
from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.ml.device import select_device
from errant_gui.ml.weights import translate_weight_errors
from errant_gui.slowmo.field import (
    create_field,
    sample_extrapolated_frame,
    sample_interpolated_frame,
)
from errant_gui.slowmo.model.features import FramePairBatch
from errant_gui.slowmo.model.frame_sampler import FrameSampler
from errant_gui.slowmo.model.layer_field import LayerField, retime_fields
from errant_gui.slowmo.model.network import VoxelFlowModel, penalize_out_of_bounds
from errant_gui.slowmo.model.priors import NO_NEIGHBORS, MotionPriors, NeighborFrames
from errant_gui.slowmo.model.sampling import warp_images
from errant_gui.slowmo.settings import InterpolationQuality

VOXEL_FLOW_WEIGHTS_FILENAME = "voxel_flow.safetensors"

_MAX_BLEND_LOGIT = 5
"""Limit of the blend logit, so that the nearer frame dominates as t approaches 0 or 1."""
_MAX_LIVE_BLEND_LOGIT = 2
"""Tighter limit for a live field: it serves all t, but its occlusions are those at t = 0.5."""
_KEY_TIMES = 0.25, 0.5, 0.75
"""The times at which the network runs, if an interval has more frames than this."""


def load_voxel_flow_model(weights_path: Path) -> VoxelFlowModel:
    model = VoxelFlowModel()
    with translate_weight_errors(weights_path, "slow-motion"):
        # The curvature stage is optional: at its initial weights, paths are straight.
        model.load_state_dict(
            model.curvature.state_dict(prefix="curvature.") | load_file(weights_path)
        )
    return model


class FrameInterpolator:
    """Synthesizes uint8 RGB frames of any size. `weights_path` overrides the bundled weights."""

    def __init__(self, weights_path: Path | None = None) -> None:
        self._device = select_device()
        model = load_voxel_flow_model(
            weights_path or paths.get_model_path(VOXEL_FLOW_WEIGHTS_FILENAME)
        )
        self._model = model.requires_grad_(False).to(self._device)

    @torch.inference_mode()
    def compute_live_field(self, first: ImageArray, second: ImageArray) -> Float32Array:
        """Return the field from which `sample_interpolated_frame` computes any frame in between."""
        inputs = self._create_inputs(MotionPriors(first, second), 0.5)
        flow, _ = self._model.live(inputs)
        blend = flow.blend.clamp(-_MAX_LIVE_BLEND_LOGIT, _MAX_LIVE_BLEND_LOGIT)
        blend = penalize_out_of_bounds(blend, flow.motion, inputs.t).clamp(
            -_MAX_BLEND_LOGIT, _MAX_BLEND_LOGIT
        )
        return _to_field(flow.motion, blend.sigmoid()[0, 0].cpu().numpy())

    def interpolate(
        self,
        first: ImageArray,
        second: ImageArray,
        times: Sequence[float],
        quality: InterpolationQuality,
        neighbors: NeighborFrames = NO_NEIGHBORS,
    ) -> Iterator[ImageArray]:
        """Yield the frame at each of `times`, from 0 at `first` to 1 at `second`.

        At best quality, `neighbors` curve the paths.
        """
        if quality == InterpolationQuality.LIVE:
            field = self.compute_live_field(first, second)
            yield from (sample_interpolated_frame(first, second, field, t) for t in times)
            return
        get_field = lru_cache(2)(
            partial(self._compute_layer_field, MotionPriors(first, second, neighbors))
        )
        sampler = FrameSampler(first, second)
        for t in times:
            if 0 < t < 1:
                key_times = [t] if len(times) <= len(_KEY_TIMES) else _select_key_times(t)
                yield sampler.sample_frame(retime_fields(list(map(get_field, key_times)), t))
            else:
                yield (first if t <= 0 else second).copy()

    def compute_extrapolation_fields(
        self, previous: ImageArray, last: ImageArray, step_count: int
    ) -> list[Float32Array]:
        """Return a field for each of the next frames, with the cumulative motion from `last`."""
        return [
            field for field, _ in islice(self._iter_extrapolation_steps(previous, last), step_count)
        ]

    def extrapolate(
        self, previous: ImageArray, last: ImageArray, step_count: int
    ) -> Iterator[ImageArray]:
        """Yield the next `step_count` frames, continuing the motion from `previous` to `last`."""
        return (
            frame for _, frame in islice(self._iter_extrapolation_steps(previous, last), step_count)
        )

    def _iter_extrapolation_steps(
        self, previous: ImageArray, last: ImageArray
    ) -> Iterator[tuple[Float32Array, ImageArray]]:
        """Yield (field, frame), predicted from the two preceding frames but sampled from `last`.

        Predicting several steps at once scores equally well, but fast objects disintegrate.
        """
        pair = (previous, last)
        total_motion = None
        while True:
            step_motion = self._model.beyond(self._create_inputs(MotionPriors(*pair), 2))[0].motion
            total_motion = (
                step_motion
                if total_motion is None
                else step_motion + warp_images(total_motion, -2 * step_motion)
            )
            field = _to_field(total_motion, 1)
            pair = pair[1], sample_extrapolated_frame(last, field, 1)
            yield field, pair[1].copy()

    @torch.inference_mode()
    def _compute_layer_field(self, priors: MotionPriors, t: float) -> LayerField:
        inputs = self._create_inputs(priors, t)
        flow, _ = self._model.live(inputs)
        layers = self._model.fuser(inputs, flow, self._array_to_tensor(priors.compute_fine(t)))
        layers.blends.clamp_(-_MAX_BLEND_LOGIT, _MAX_BLEND_LOGIT)
        accelerations = self._array_to_tensor(priors.compute_accelerations(t))
        offset = self._model.curvature(inputs, flow.motion, accelerations)
        return LayerField.from_layers(layers, offset, t)

    def _create_inputs(self, priors: MotionPriors, t: float) -> FramePairBatch:
        first, second = map(self._image_to_tensor, priors.half_size_frames)
        coarse_priors, prior_cues = map(self._array_to_tensor, priors.compute_coarse(t))
        return FramePairBatch(
            first, second, first.new_full((1, 1, 1, 1), float(t)), coarse_priors, prior_cues
        )

    def _image_to_tensor(self, image: ImageArray) -> Tensor:
        return self._array_to_tensor(image.transpose(2, 0, 1).astype(np.float32, order="C")).div_(
            255
        )

    def _array_to_tensor(self, array: Float32Array) -> Tensor:
        return torch.from_numpy(array)[None].to(self._device)


def _select_key_times(t: float) -> list[float]:
    """Return the key times on either side of `t`, or one if `t` equals it or lies beyond it."""
    earlier = [key_time for key_time in _KEY_TIMES if key_time <= t]
    later = [key_time for key_time in _KEY_TIMES if key_time >= t]
    return sorted({*earlier[-1:], *later[:1]})


def _to_field(motion: Tensor, blend: Float32Array | float) -> Float32Array:
    height, width = motion.shape[-2:]
    return create_field(motion[0].permute(1, 2, 0).cpu().numpy(), blend, (width // 2, height // 2))
