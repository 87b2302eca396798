"""Shot boundaries, and the merging of detected boundaries with the user's edits.

An edit is stored as a *mark*, which maps a frame to whether a shot starts there. A mark suppresses
any detected boundary near it, so later detection can neither revert nor duplicate an edit.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

CutMarks = Mapping[int, bool]

MARK_TOLERANCE_FRAMES = 2
"""A detected boundary within this distance of a mark is treated as the same boundary."""


class BoundaryKind(StrEnum):
    """Type of transition between two shots."""

    CUT = "cut"
    FADE = "fade"
    DISSOLVE = "dissolve"
    WIPE = "wipe"
    IRIS = "iris"


@dataclass(frozen=True)
class ShotBoundary:
    """Start of a shot. `frame` is its first frame, or the midpoint of a gradual transition."""

    frame: int
    kind: BoundaryKind
    blend_radius: int = 0
    """Number of frames on each side of `frame` that may show both shots."""

    def overlaps(self, other: ShotBoundary) -> bool:
        """Return whether both are so close that they describe the same transition."""
        return abs(self.frame - other.frame) <= max(self.blend_radius, other.blend_radius) // 2


def merge_boundaries(
    detected: Iterable[ShotBoundary], marks: CutMarks, frame_count: int
) -> list[ShotBoundary]:
    """Return the start of every shot in order, including frame 0."""
    suppressed_frames = {
        frame + offset
        for frame in marks
        for offset in range(-MARK_TOLERANCE_FRAMES, MARK_TOLERANCE_FRAMES + 1)
    }
    boundaries = {
        boundary.frame: boundary for boundary in detected if boundary.frame not in suppressed_frames
    }
    boundaries |= {
        frame: ShotBoundary(frame, BoundaryKind.CUT) for frame, is_cut in marks.items() if is_cut
    }
    boundaries[0] = ShotBoundary(0, BoundaryKind.CUT)
    return [boundaries[frame] for frame in sorted(boundaries) if frame < frame_count]


def find_gradual_frames(
    detected: Iterable[ShotBoundary], transition_ranges: Iterable[range]
) -> set[int]:
    """Return the frames that follow their predecessor within a gradual transition.

    `transition_ranges` are fades and irises. Frames near a detected hard cut are omitted.
    """
    gradual_frames = {frame for frames in transition_ranges for frame in frames[1:]}
    cut_frames = set[int]()
    for boundary in detected:
        radius = max(boundary.blend_radius, MARK_TOLERANCE_FRAMES)
        target_frames = cut_frames if boundary.kind is BoundaryKind.CUT else gradual_frames
        target_frames.update(range(boundary.frame - radius, boundary.frame + radius + 1))
    return gradual_frames - cut_frames


def update_marks(
    marks: CutMarks, shot_starts: Sequence[int], new_marks: CutMarks
) -> dict[int, bool]:
    """Return `marks` updated with `new_marks`.

    Any of `shot_starts` that the new marks would suppress is also marked, so that it is preserved.
    """
    preserved_marks: dict[int, bool] = {}
    existing_cuts = set(shot_starts) - {0}
    pending_frames = list(new_marks)
    while pending_frames:
        frame = pending_frames.pop()
        for nearby_cut in existing_cuts.intersection(
            range(frame - MARK_TOLERANCE_FRAMES, frame + MARK_TOLERANCE_FRAMES + 1)
        ) - set(preserved_marks):
            preserved_marks[nearby_cut] = True
            pending_frames.append(nearby_cut)
    return {**marks, **preserved_marks, **new_marks}
