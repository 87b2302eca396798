"""The network's result for one time as an array, from which nearby times are derived.

The network takes most of the time of a frame, so an export with many frames per interval runs it
at a few times only, and moves those results along their own motion.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from errant_gui.core.types import Float32Array
from errant_gui.slowmo.model.compositing import FlowLayers
from errant_gui.slowmo.model.splatting import splat_values

LAYER_COUNT = 3
MOTION_X, MOTION_Y, BLEND, WEIGHT = range(0, 4 * LAYER_COUNT, LAYER_COUNT)
"""Index of the first layer's channel in each group of `LayerField.planes`."""
OFFSET_X, OFFSET_Y, BLUR, STATIC = range(4 * LAYER_COUNT, 4 * LAYER_COUNT + 4)
CHANNEL_COUNT = STATIC + 1

_MAX_OCCLUSION_LOGIT = 4


@dataclass(frozen=True)
class LayerField:
    """`FlowLayers` and their curvature offset at time `t`, as `planes` (2h, 2w, `CHANNEL_COUNT`).

    Motions and offsets are in pixels of `planes`. Offsets are divided by t·(1 - t), so no channel
    depends on the time except through its position.
    """

    planes: Float32Array
    t: float

    @classmethod
    def from_layers(cls, layers: FlowLayers, offset: Tensor, t: float) -> LayerField:
        layers = layers.resample(offset)
        channels = [
            *(2 * layers.motions).unbind(2),
            layers.blends,
            layers.weights,
            offset * (2 / (t * (1 - t))),
            layers.blur_amount.tanh(),
            layers.static_weight,
        ]
        return cls(torch.cat(channels, 1)[0].permute(1, 2, 0).contiguous().cpu().numpy(), t)

    def splat_to_time(self, t: float) -> tuple[Float32Array, Float32Array]:
        """Return the planes at time `t`, and their density, which is low at disocclusions."""
        weights = self.planes[..., WEIGHT : WEIGHT + LAYER_COUNT]
        motion_x, motion_y, blend = (
            np.einsum("yxk,yxk->yx", weights, self.planes[..., start : start + LAYER_COUNT])
            for start in (MOTION_X, MOTION_Y, BLEND)
        )
        offset_change = t * (1 - t) - self.t * (1 - self.t)
        displacement = (t - self.t) * np.dstack([motion_x, motion_y]) - offset_change * self.planes[
            ..., OFFSET_X : OFFSET_Y + 1
        ]
        # A pixel that is taken from one frame only is background, so others cover it.
        priorities = np.exp(-np.minimum(np.abs(blend), _MAX_OCCLUSION_LOGIT))
        planes, density = splat_values(self.planes, displacement, priorities, 1)
        planes[..., STATIC] = self.planes[..., STATIC]
        return planes, density


def retime_fields(fields: Sequence[LayerField], t: float) -> LayerField:
    """Return the field at time `t` from one field, or from the two on either side of `t`."""
    if len(fields) == 1:
        (field,) = fields
        return field if field.t == t else LayerField(field.splat_to_time(t)[0], t)
    earlier, later = fields
    (planes, earlier_density), (later_planes, later_density) = (
        field.splat_to_time(t) for field in fields
    )
    earlier_weight = (later.t - t) * (np.minimum(earlier_density, 1) + 0.01)
    later_weight = (t - earlier.t) * (np.minimum(later_density, 1) + 0.01)
    later_planes -= planes
    later_planes *= (later_weight / (earlier_weight + later_weight))[..., None]
    planes += later_planes
    return LayerField(planes, t)
