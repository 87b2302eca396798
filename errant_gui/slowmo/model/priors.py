"""The network's candidate motions (priors): classical flows, splatted to the target time.

Motions are in cells per frame interval, and accelerations in cells per squared interval.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.slowmo.model.flows import (
    DirectedFlows,
    ScoredFlow,
    WorkingFrame,
    downsample_image,
    get_directed_flows,
)
from errant_gui.slowmo.model.splatting import splat_values

_MISSING_FRAME_ERROR = 100
"""The block error, in 8-bit levels, that stands for a missing neighbor frame."""


class NeighborFrames(NamedTuple):
    """The frames one interval before and after a pair. One is None at the boundary of a shot."""

    previous: ImageArray | None = None
    following: ImageArray | None = None


NO_NEIGHBORS = NeighborFrames()


class MotionPriors:
    """The priors of one pair of RGB frames. The flows behind them are computed once."""

    def __init__(
        self, first: ImageArray, second: ImageArray, neighbors: NeighborFrames = NO_NEIGHBORS
    ) -> None:
        frames = WorkingFrame(first), WorkingFrame(second)
        self._directions = get_directed_flows(*frames), get_directed_flows(*frames[::-1])
        self._neighbors = neighbors
        self.half_size_frames = [frame.half_size_rgb for frame in frames]
        """Both frames at half the working size, which is the network's input size."""

    def compute_coarse(self, t: float) -> tuple[Float32Array, Float32Array]:
        """Return five motions (5, 2, h, w) at time `t`, one vector per cell, and cues (4, h, w).

        The motions are forward and backward DIS flow, forward and backward block matches, and the
        mean of the DIS flows without splatting. The cues are the splat density of the DIS flows,
        which is low at disocclusions, and the difference between the block matches and DIS flows.
        """
        smooth_motions, matched_motions, densities, disagreements = [], [], [], []
        for is_backward, flows in zip((False, True), self._directions, strict=True):
            smooth, density = _splat_motion(flows.smooth, flows.smooth.confidence, t, is_backward)
            # A match is weighted by its error reduction, so a small object covers its background.
            weights = np.exp(np.minimum(flows.smooth.errors - flows.matched.errors, 60) / 2)
            matched, _ = _splat_motion(flows.matched, weights, t, is_backward)
            smooth_motions.append(smooth)
            matched_motions.append(matched)
            densities.append(np.minimum(density, 3) - 1)
            disagreements.append(np.log1p(np.abs(matched - smooth).sum(0)))
        forward, backward = (flows.smooth.vectors for flows in self._directions)
        unsplatted = (forward - backward).transpose(2, 0, 1) / 2
        return (
            np.stack([*smooth_motions, *matched_motions, unsplatted]),
            np.stack(densities + disagreements),
        )

    def compute_fine(self, t: float) -> Float32Array:
        """Return the DIS and Brox motions (2, 2, 2h, 2w) at time `t`, 2 × 2 vectors per cell."""
        motions, densities = zip(
            *(
                _splat_motion(flows.fine, flows.fine.confidence, t, is_backward)
                for is_backward, flows in zip((False, True), self._directions, strict=True)
            ),
            strict=True,
        )
        # Each direction fills the other's disocclusions.
        forward_weight, backward_weight = (np.minimum(density, 1) + 0.01 for density in densities)
        backward_share = backward_weight / (forward_weight + backward_weight)
        dis_motion = motions[0] + backward_share * (motions[1] - motions[0])
        brox_flow = self._directions[1].variational
        brox_motion, _ = _splat_motion(brox_flow, brox_flow.confidence, t, is_backward=True)
        return np.stack([dis_motion, brox_motion]) * np.float32(0.5)

    def compute_accelerations(self, t: float) -> Float32Array:
        """Return the acceleration at each of the two frames, splatted to time `t`: (2, 5, h, w).

        The planes are its x and y, and three log errors: of the flow within the pair, of the flow
        to the neighbor frame, and of uniform motion to the neighbor frame.
        """
        return np.array(
            [
                splat_values(planes, flow.vectors, flow.confidence, time)[0].transpose(2, 0, 1)
                for (planes, flow), time in zip(self._accelerations, (t, 1 - t), strict=True)
            ]
        )

    @cached_property
    def _accelerations(self) -> list[tuple[Float32Array, ScoredFlow]]:
        return list(map(_measure_acceleration, self._directions, self._neighbors, strict=True))


def _splat_motion(
    flow: ScoredFlow, weights: Float32Array, t: float, is_backward: bool
) -> tuple[Float32Array, Float32Array]:
    """Return the forward motion (2, h, w) at each position at time `t`, and its density."""
    motion, density = splat_values(flow.vectors, flow.vectors, weights, 1 - t if is_backward else t)
    return np.multiply(motion.transpose(2, 0, 1), -1 if is_backward else 1, order="C"), density


def _measure_acceleration(
    flows: DirectedFlows, neighbor: ImageArray | None
) -> tuple[Float32Array, ScoredFlow]:
    """Return the planes (h, w, 5) of `compute_accelerations` at the source frame, and its flow."""
    inner = _reduce_to_cells(flows.fine)
    if neighbor is None:
        errors = np.full_like(inner.errors, _MISSING_FRAME_ERROR)
        outer = uniform = ScoredFlow(-inner.vectors, errors)
    else:
        outer_flows = get_directed_flows(flows.source, WorkingFrame(neighbor))
        outer = _reduce_to_cells(outer_flows.fine)
        images = flows.source.half_size_gray, outer_flows.target.half_size_gray
        uniform = _reduce_to_cells(ScoredFlow.from_vectors(*images, -flows.fine.vectors))
    log_errors = [np.log((flow.errors + 0.5) / 3) for flow in (inner, outer, uniform)]
    return np.dstack([inner.vectors + outer.vectors, *log_errors]), inner


def _reduce_to_cells(flow: ScoredFlow) -> ScoredFlow:
    return ScoredFlow(downsample_image(flow.vectors) / np.float32(2), downsample_image(flow.errors))
