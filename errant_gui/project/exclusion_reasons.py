"""Combination of detected exclusions with the shot boundaries into a reason for each frame."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from errant_gui.shots.boundaries import BoundaryKind
from errant_gui.shots.exclusions import Exclusion, ExclusionReason, ReasonArray

_MIN_INTERTITLE_FRACTION = 0.7
"""A shot is an intertitle if this fraction of its frames outside fades resembles one."""


class ShotExtent(Protocol):
    """The members of `Shot` that locate it and its transitions."""

    @property
    def frames(self) -> range: ...

    @property
    def opening_kind(self) -> BoundaryKind: ...

    @property
    def dissolve_lengths(self) -> tuple[int, int]: ...

    @property
    def unmixed_pairs(self) -> range: ...


def compute_detected_reasons(
    exclusions: Iterable[Exclusion], shots: Sequence[ShotExtent], frame_count: int
) -> ReasonArray:
    """Return each frame's reason. An intertitle is excluded as a whole shot or not at all."""
    reasons = np.zeros(frame_count, np.uint8)
    for exclusion in exclusions:
        reasons[exclusion.frames.start : exclusion.frames.stop] = exclusion.reason
    is_title = reasons == ExclusionReason.INTERTITLE
    reasons[is_title] = 0
    has_titles = is_title.any()
    for shot_index, shot in enumerate(shots):
        frames = slice(shot.frames.start, shot.frames.stop)
        if shot.dissolve_lengths[0]:
            reasons[frames][: shot.unmixed_pairs.start] = ExclusionReason[shot.opening_kind.name]
        if shot.dissolve_lengths[1]:
            reason = ExclusionReason[shots[shot_index + 1].opening_kind.name]
            reasons[frames][shot.unmixed_pairs.stop + 1 :] = reason
        title_count = is_title[frames].sum() if has_titles else 0
        if title_count and title_count >= _MIN_INTERTITLE_FRACTION * (reasons[frames] == 0).sum():
            reasons[frames] = ExclusionReason.INTERTITLE
    return reasons
