"""Alignment of the frames of two transfers of a film by their images.

Sparse nearest-neighbor anchors propose windows of new frames for each block of old frames. The
Viterbi algorithm then finds the cheapest path through those windows, so time and memory are about
linear in the film's length. A path may repeat or skip frames, jump, or leave old frames unmatched.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.relinking.geometry import (
    CropGeometry,
    estimate_geometry,
    extract_features,
    find_nearest,
    refine_geometry,
)
lazy from errant_gui.relinking.running_median import compute_running_median

type FrameArray = NDArray[np.intp]

UNMATCHED = -1
_BLOCK_FRAMES = 32
_WINDOW_RADIUS = 128
_MAX_STEP = 4
"""Largest advance in new frames per old frame that is not a jump."""
_STEP_PENALTY = 1.0
_JUMP_PENALTY = 10.0
_DISTANCE_FLOOR = 5e-4
"""Squared feature distance that quantization alone can cause."""
_MAX_DISTANCE = 0.35
_CUT_DISTANCE = 0.7
_BIAS_WINDOW_FRAMES = 49
_MOTION_LAG = 3
_MIN_MOTION_CORRELATION = 0.65
_MOTION_ENERGY_FLOOR = 2e-3
_MIN_MOVING_FRACTION = 0.1
_MIN_SEGMENT_FRAMES = 6
_MIN_MATCHED_FRACTION = 0.35
"""Fraction of either film's moving frames that must match."""


@dataclass(frozen=True, eq=False)
class FrameAlignment:
    """The first new frame that shows each old frame, or `UNMATCHED`."""

    new_frames: FrameArray
    geometry: CropGeometry = CropGeometry()  # noqa: RUF009

    @property
    def slope(self) -> float:
        """Mean number of new frames per old frame within continuous segments."""
        segments = split_segments(self.new_frames)
        old_length = sum(len(segment) - 1 for segment in segments)
        new_length = sum(
            self.new_frames[segment[-1]] - self.new_frames[segment[0]] for segment in segments
        )
        return float(new_length / old_length) if old_length and new_length else 1.0


def split_segments(new_frames: FrameArray) -> list[range]:
    """Return the ranges of old frames that are matched without a jump."""
    steps = np.diff(new_frames)
    is_matched = new_frames != UNMATCHED
    is_continued = (steps >= 0) & (steps <= _MAX_STEP) & is_matched[1:] & is_matched[:-1]
    starts = np.flatnonzero(is_matched & ~np.r_[False, is_continued])
    stops = np.flatnonzero(is_matched & ~np.r_[is_continued, False]) + 1
    return list(map(range, starts.tolist(), stops.tolist(), strict=True))


def _list_candidates(
    block: int, anchors: FrameArray, best_frame: int, slope: float, new_count: int
) -> FrameArray:
    """Return the sorted new frames near the best path and near the neighboring anchors."""
    block_length = round(_BLOCK_FRAMES * slope)
    neighbors = np.arange(max(block - 1, 0), min(block + 4, len(anchors)))
    starts = np.r_[anchors[neighbors] + (block - neighbors) * block_length, best_frame]
    frames = np.unique(starts[:, None] + np.arange(-_WINDOW_RADIUS, _WINDOW_RADIUS + block_length))
    return frames[(frames >= 0) & (frames < new_count)]


def _find_path(
    old: Float32Array, new: Float32Array, anchors: FrameArray, slope: float, max_distance: float
) -> FrameArray:
    """Return the new frame of each old frame on the cheapest path."""
    steps = np.arange(_MAX_STEP + 1)
    deviations = np.abs(steps - slope)
    # A row of transition costs per step, then one for a jump and one for leaving `UNMATCHED`.
    penalties = np.r_[
        _STEP_PENALTY * (deviations - deviations.min()), _JUMP_PENALTY, _JUMP_PENALTY / 2
    ][:, None]
    unmatched_cost = np.log(max_distance)
    # `totals[_MAX_STEP + n]` is the cost of the best path that ends at new frame n.
    totals = np.full(len(new) + _MAX_STEP, np.inf)
    unmatched_total = best_total = -_JUMP_PENALTY / 2
    best_frame = UNMATCHED
    previous_slots = np.empty(0, np.intp)
    history = []
    for block, start in enumerate(range(0, len(old), _BLOCK_FRAMES)):
        candidates = _list_candidates(block, anchors, best_frame, slope, len(new))
        slots = candidates + _MAX_STEP
        predecessor_slots = slots - steps[:, None]
        old_block = old[start : start + _BLOCK_FRAMES]
        new_block = new[candidates]
        distances = (
            np.square(old_block).sum(axis=1)[:, None]
            + np.square(new_block).sum(axis=1)
            - 2 * old_block @ new_block.T
        )
        options = np.empty((len(penalties), len(candidates)))
        for costs in np.log(distances.clip(min=0) + _DISTANCE_FLOOR):
            options[:-2] = totals[predecessor_slots]
            options[-2] = best_total
            options[-1] = unmatched_total
            options += penalties
            starts_gap = best_total + _JUMP_PENALTY / 2 < unmatched_total
            backpointers = options.argmin(axis=0).astype(np.uint8)
            history.append((candidates, backpointers, best_frame, starts_gap))
            unmatched_total = min(unmatched_total, best_total + _JUMP_PENALTY / 2) + unmatched_cost
            path_totals = options.min(axis=0) + costs
            totals[previous_slots] = np.inf
            totals[slots] = path_totals
            previous_slots = slots
            best_index = path_totals.argmin()
            best_frame = int(candidates[best_index])
            best_total = path_totals[best_index]
    path = np.empty(len(old), np.intp)
    frame = best_frame if best_total <= unmatched_total else UNMATCHED
    for old_frame in reversed(range(len(old))):
        path[old_frame] = frame
        candidates, backpointers, jump_origin, starts_gap = history[old_frame]
        if frame == UNMATCHED:
            frame = jump_origin if starts_gap else UNMATCHED
        elif (backpointer := int(backpointers[candidates.searchsorted(frame)])) <= _MAX_STEP:
            frame -= backpointer
        else:
            frame = jump_origin if backpointer == _MAX_STEP + 1 else UNMATCHED
    return path


def _compute_distances(old: Float32Array, new: Float32Array, path: FrameArray) -> Float32Array:
    distances = np.square(old - new[path]).sum(axis=1) + _DISTANCE_FLOOR
    return np.where(path == UNMATCHED, np.inf, distances)


def _discard_second_matches(path: FrameArray, distances: Float32Array, slope: float) -> None:
    """Unmatch each old frame whose new frame is much closer to an old frame from elsewhere."""
    matched_frames = np.flatnonzero(path != UNMATCHED)
    worst_first = matched_frames[np.argsort(-distances[matched_frames])]
    best_old_frames = dict(zip(path[worst_first].tolist(), worst_first.tolist(), strict=True))
    closest_frames = np.array(
        [best_old_frames[frame] for frame in path[matched_frames].tolist()], np.intp
    )
    is_distant = np.abs(closest_frames - matched_frames) > max(1 / slope - 0.01, 0)
    is_worse = distances[matched_frames] > 2 * distances[closest_frames]
    path[matched_frames[is_distant & is_worse]] = UNMATCHED


def _correlate_motion(old: Float32Array, new: Float32Array, lag: int) -> tuple[float, float]:
    """Return the correlation of the changes over `lag` frames, and the fraction that move."""
    old_motion = old[lag:] - old[:-lag]
    new_motion = new[lag:] - new[:-lag]
    energies = np.square(old_motion).sum(axis=1) + np.square(new_motion).sum(axis=1) + 1e-9
    # The weight saturates with the energy, so that a cut cannot outweigh the other frames.
    weights = np.square(energies / (energies + _MOTION_ENERGY_FLOOR))
    correlations = 2 * (old_motion * new_motion).sum(axis=1) / energies
    return float(np.average(correlations, weights=weights)), float(weights.mean())


def _discard_unrelated_segments(path: FrameArray, old: Float32Array, new: Float32Array) -> None:
    """Unmatch each segment that is very short, or whose motion differs, as in another take."""
    for segment in split_segments(path):
        frames = np.array(segment)
        if len(frames) < min(_MIN_SEGMENT_FRAMES, len(old)):
            path[frames] = UNMATCHED
        elif len(frames) > _MOTION_LAG:
            correlation, moving_fraction = _correlate_motion(
                old[frames], new[path[frames]], _MOTION_LAG
            )
            if moving_fraction > _MIN_MOVING_FRACTION and correlation < _MIN_MOTION_CORRELATION:
                path[frames] = UNMATCHED


def _subtract_bias(old: Float32Array, new: Float32Array, path: FrameArray) -> Float32Array:
    """Return `old` without its slowly varying difference from the frames that `path` matches.

    A residual error of crop or tone otherwise outweighs the difference between adjacent frames.
    """
    frames = np.flatnonzero(path != UNMATCHED)
    corrected = old.copy()
    for column in range(old.shape[1]):
        residuals = old[frames, column] - new[path[frames], column]
        corrected[frames, column] -= compute_running_median(residuals, _BIAS_WINDOW_FRAMES)
    return corrected


def _refine_geometry_at_cuts(
    old_images: ImageArray, new_images: ImageArray, path: FrameArray, geometry: CropGeometry
) -> CropGeometry:
    """Fit `geometry` to the first frames of shots, where a pan cannot pass for a time offset."""
    old, new = extract_features(old_images, new_images, geometry)
    _select_first_duplicates(path, old, new, 1.0)
    old_cuts = np.flatnonzero(np.square(np.diff(old, axis=0)).sum(axis=1) > _CUT_DISTANCE) + 1
    cuts = old_cuts[path[old_cuts] > 0]
    cuts = cuts[np.square(new[path[cuts]] - new[path[cuts] - 1]).sum(axis=1) > _CUT_DISTANCE][:200]
    if len(cuts) < 2 or geometry == CropGeometry():
        return geometry
    return refine_geometry(old_images[cuts], new_images[path[cuts]], geometry)


def _select_first_duplicates(
    path: FrameArray, old: Float32Array, new: Float32Array, slope: float
) -> None:
    """Move each match back over skipped new frames that are closer to it than to the previous."""
    steps = np.diff(path)
    is_skip = (steps > 1) & (steps <= _MAX_STEP) & (path[:-1] != UNMATCHED)
    for frame in np.flatnonzero(is_skip) + 1:
        while path[frame] - 1 > path[frame - 1]:
            previous, current = np.square(old[[frame - 1, frame]] - new[path[frame] - 1]).sum(1)
            if current >= previous:
                break
            path[frame] -= 1
    # A segment's first frame has no predecessor to compare with.
    for start in (segment.start for segment in split_segments(path)):
        for _ in range(min(math.ceil(slope - 0.01) - 1, path[start])):
            if np.square(new[path[start]] - new[path[start] - 1]).sum() < _DISTANCE_FLOOR:
                path[start] -= 1


def _compute_matched_fraction(features: Float32Array, matched_frames: FrameArray) -> float:
    """Return the weight of `matched_frames`. Static frames, which two takes share, weigh little."""
    energies = np.square(features - np.roll(features, _MOTION_LAG, axis=0)).sum(axis=1)
    is_textured = np.square(features).sum(axis=1) > 0.5
    weights = is_textured * (0.02 + np.square(energies / (energies + _MOTION_ENERGY_FLOOR)))
    return float(weights[matched_frames].sum() / max(weights.sum(), 1e-9))


def align_images(old_images: ImageArray, new_images: ImageArray) -> FrameAlignment | None:
    """Align two transfers, or return None if they are not of the same film.

    Parameters
    ----------
    old_images : ndarray of shape (n_old_frames, 9, 12)
        Frame signatures of the old transfer.
    new_images : ndarray of shape (n_new_frames, 18, 24)
        Gray frames of the new transfer. Their higher resolution allows resampling to any crop.
    """
    geometry = estimate_geometry(old_images, new_images)
    old, new = extract_features(old_images, new_images, geometry)
    anchors, _ = find_nearest(old[::_BLOCK_FRAMES], new)
    path = _find_path(old, new, anchors, 1.0, _MAX_DISTANCE)
    if (path == UNMATCHED).all():
        return None
    geometry = _refine_geometry_at_cuts(old_images, new_images, path, geometry)
    old, new = extract_features(old_images, new_images, geometry)
    # Each pass gives the next one the rate, the noise level and the bias.
    corrected = old
    for _ in range(2):
        slope = min(max(FrameAlignment(path).slope, 1 / _MAX_STEP), _MAX_STEP)
        typical_distance = np.median(_compute_distances(old, new, path)[path != UNMATCHED])
        max_distance = float(np.clip(30 * typical_distance, 0.1, _MAX_DISTANCE))
        path = _find_path(corrected, new, anchors, slope, max_distance)
        _discard_second_matches(path, _compute_distances(corrected, new, path), slope)
        if (path == UNMATCHED).all():
            return None
        corrected = _subtract_bias(old, new, path)
    _discard_unrelated_segments(path, old, new)
    _select_first_duplicates(path, corrected, new, slope)
    is_matched = path != UNMATCHED
    matched_fraction = max(
        _compute_matched_fraction(old, np.flatnonzero(is_matched)),
        _compute_matched_fraction(new, np.unique(path[is_matched])),
    )
    return FrameAlignment(path, geometry) if matched_fraction >= _MIN_MATCHED_FRACTION else None


def align_cuts(
    old_cuts: FrameArray, old_count: int, new_images: ImageArray
) -> FrameAlignment | None:
    """Align by the one constant offset that puts most `old_cuts` on abrupt changes, if any."""
    images = new_images[:, ::2, ::2].reshape(len(new_images), -1).astype(np.int16)
    changes = np.r_[0, np.abs(np.diff(images, axis=0)).mean(axis=1), 0]
    is_cut = changes[1:-1] > 2 * np.maximum(changes[:-2], changes[2:]) + 3
    new_cuts = np.flatnonzero(is_cut) + 1
    offsets, votes = np.unique(new_cuts[:, None] - old_cuts, return_counts=True)
    best_offsets = offsets[votes >= max(0.7 * len(old_cuts), 3, votes.max(initial=0))]
    if len(best_offsets) != 1:
        return None
    new_frames = np.arange(old_count) + best_offsets[0]
    is_inside = (new_frames >= 0) & (new_frames < len(new_images))
    return FrameAlignment(np.where(is_inside, new_frames, UNMATCHED))
