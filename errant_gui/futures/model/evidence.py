"""Combine the network's mobility map with what changes in other frames of the still's shot."""

from typing import NamedTuple

import numpy as np

from errant_gui.core.types import Float32Array
from errant_gui.futures.layers import filters

_EVIDENCE_SIZE = 64, 48
_CHANGE_EXPONENT = 4
"""Suppresses pixels that differ in only some frames, where a figure is at another time."""
_CHANGE_FLOOR = 0.03
"""Relative mobility of a pixel that does not change in the other frames."""
_NETWORK_DISCOUNT = 0.4
"""Reduction of the exponent of the network's mobility, when the evidence is fully reliable."""
_MIN_PEAK_CHANGE = 0.1
_MIN_PEAK_MOBILITY = 0.3
_MIN_STATIC_PEAK_MOBILITY = 0.65
"""Peak mobility that a still needs to move: alone, and if its shot shows that nothing changes."""


class ShotEvidence(NamedTuple):
    """Where a still differs from other frames of its shot. It holds no direction of motion."""

    change: Float32Array
    reliability: float
    """From 0 to 1. It rises with the number of frames."""

    @classmethod
    def from_change_map(cls, change_map: Float32Array | None, frame_count: int) -> ShotEvidence:
        """Summarize the result of `compute_change_map` for `frame_count` aligned frames."""
        if change_map is None:
            return NO_EVIDENCE
        change = np.nan_to_num(change_map, nan=float(np.nanmean(change_map))) ** _CHANGE_EXPONENT
        return cls(filters.blur(filters.resize(change, _EVIDENCE_SIZE), 1), 1 - 0.5**frame_count)

    def get_gains(self, shape: tuple[int, ...]) -> Float32Array:
        """Return the factor, at most 1, by which the evidence scales each pixel's speed."""
        change = filters.resize(self.change, (shape[1], shape[0]))
        return np.asarray(np.minimum(_CHANGE_FLOOR + change, 1) ** self.reliability, np.float32)

    def update_mobility(self, mobility: Float32Array) -> Float32Array:
        exponent = 1 - _NETWORK_DISCOUNT * self.reliability
        return np.asarray(mobility**exponent * self.get_gains(mobility.shape), np.float32)

    def allows_motion(self, mobility: Float32Array) -> bool:
        """Return whether anything can move, given the network's own `mobility` map."""
        if self.change.max() >= _MIN_PEAK_CHANGE:
            return True
        threshold = np.interp(
            self.reliability, (0, 1), (_MIN_PEAK_MOBILITY, _MIN_STATIC_PEAK_MOBILITY)
        )
        return bool(mobility.max() >= threshold)


NO_EVIDENCE = ShotEvidence(np.zeros(_EVIDENCE_SIZE[::-1], np.float32), 0)
