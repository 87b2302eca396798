"""The camera movement of a film's shots and of their segments, with the user's corrections."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from errant_gui.core.project_settings import ProjectSettings
from errant_gui.core.types import BoolArray, Float32Array
from errant_gui.media.index import FilmIndex
from errant_gui.motion.camera_classifier import LabelArray, classify_pairs, combine_labels
from errant_gui.motion.camera_features import CAMERA_FEATURE_COUNT, CameraFeatures, measure_camera
from errant_gui.motion.camera_labels import CAMERA_MOVEMENTS, CameraMovement
from errant_gui.project.array_cache import NamedArrays
from errant_gui.project.edits import CameraCorrection, FilmEdits
from errant_gui.project.film import Film, Shot
from errant_gui.project.shared_dictionary.cached_jobs import (
    JobRunner,
    iter_job_results,
    run_jobs_inline,
)
from errant_gui.project.shared_dictionary.masked_jobs import create_masked_job
from errant_gui.project.shared_dictionary.shot_groups import (
    ShotGroup,
    create_shot_groups,
)
from errant_gui.project.velocities import format_speed
lazy from errant_gui.project.project import Project

CAMERA_VERSION = 2
"""Increment when the same flow gives other features or labels."""


@dataclass(frozen=True)
class CameraSegment:
    """The camera's movement in a whole shot or in part of it, over the included frame pairs."""

    shot: int
    frames: range
    movement: CameraMovement
    is_corrected: bool
    speed: float
    """Mean speed of the image motion that the camera causes, in widths per second."""
    pan: float
    """Net movement to the right, in picture widths."""
    tilt: float
    """Net movement upward, in picture widths."""
    zoom: float
    """Ratio of the last frame's magnification to the first frame's."""
    roll: float
    """Net clockwise rotation of the camera, in degrees."""
    camera_share: float | None
    """The camera's fraction of all motion, or None if nothing moves. A static camera has none."""

    @property
    def figure_share(self) -> float | None:
        return None if self.camera_share is None else 1 - self.camera_share

    def format_extent(self) -> str:
        """Return the components of the net movement that are large enough to see, or ""."""
        texts = [
            f"{abs(value):.2f} widths {names[value > 0]}"
            for value, names in ((self.pan, ("left", "right")), (self.tilt, ("down", "up")))
            if abs(value) >= 0.01
        ]
        if abs(math.log(self.zoom)) >= 0.02:
            texts.append(f"zoom ×{self.zoom:.2f}")
        if abs(self.roll) >= 1:
            texts.append(f"{abs(self.roll):.0f}° {'' if self.roll > 0 else 'anti'}clockwise")
        return ", ".join(texts)

    def __str__(self) -> str:
        texts = [f"{self.movement}{' (corrected)' if self.is_corrected else ''}"]
        if self.movement is not CameraMovement.STATIC:
            texts += [format_speed(self.speed), self.format_extent()]
        if self.camera_share is not None:
            percent = round(100 * self.camera_share)
            texts.append(f"camera {percent}%, figures {100 - percent}% of the motion")
        return "; ".join(filter(None, texts))


def _overlay_corrections(film: Film, shot: Shot, labels: LabelArray) -> LabelArray:
    """Return `labels`, which has one element per pair of `shot`, with the corrections applied."""
    labels = labels.copy()
    for correction in film.edits.camera:
        frames = film.to_frame_slice(correction)
        start, stop = (max(frame - shot.frames.start, 0) for frame in (frames.start, frames.stop))
        labels[start:stop] = correction.movement.code
    return labels


def get_shot_movement(
    film: Film, shot: Shot, settings: ProjectSettings, detected_labels: LabelArray | None
) -> CameraMovement | None:
    """Return the movement of `shot`, or None if no included pair is measured or corrected."""
    if detected_labels is None:
        if not film.edits.camera:
            return None
        detected_labels = np.zeros(len(shot.pairs), np.uint8)
    labels = _overlay_corrections(film, shot, detected_labels)
    return combine_labels(labels[film.get_included_pairs(shot, settings.dictionary)])


def apply_camera_correction(
    film: Film, frames: range, movement: CameraMovement | None
) -> FilmEdits:
    """Return new edits in which `frames` have `movement`, or (None) are left to detection."""
    start, stop, corrections = film.clear_edit_range(film.edits.camera, frames)
    if movement is not None:
        corrections.append(CameraCorrection(start=start, stop=stop, movement=movement))
    return film.edits.changed(camera=tuple(corrections))


@dataclass(frozen=True, eq=False)
class CameraTrack:
    """A film's camera measurements. Row j describes the step from frame j to frame j + 1."""

    features: Float32Array
    """Shape (frames, `CAMERA_FEATURE_COUNT`), in the layout of `CameraFeatures`."""
    labels: LabelArray
    """Detected `CameraMovement.code`, or 0 where the pair is excluded or not measured."""

    def get_detected_labels(self, shot: Shot) -> LabelArray:
        return self.labels[shot.pairs.start : shot.pairs.stop]

    def summarize_shot(
        self, film: Film, shot: Shot, settings: ProjectSettings
    ) -> CameraSegment | None:
        """Return the movement of all of `shot`, or None if it is excluded or not measured."""
        labels = self.get_detected_labels(shot)
        movement = get_shot_movement(film, shot, settings, labels)
        if movement is None or not labels.any():
            return None
        return self._create_segment(film, shot, shot.frames, movement)

    def list_segments(
        self, film: Film, shot: Shot, settings: ProjectSettings
    ) -> list[CameraSegment]:
        """Return the runs of one movement in `shot`, without its excluded frames."""
        detected_labels = self.get_detected_labels(shot)
        labels = _overlay_corrections(film, shot, detected_labels)
        labels *= film.get_included_pairs(shot, settings.dictionary) & (detected_labels > 0)
        segments = []
        for start, stop in pairwise(np.flatnonzero(np.diff(labels, prepend=0, append=0)).tolist()):
            if code := int(labels[start]):
                # The last frame of a shot starts no pair, and belongs to the last segment.
                frames = shot.frames[start : stop + (stop == len(labels))]
                segments.append(
                    self._create_segment(film, shot, frames, CAMERA_MOVEMENTS[code - 1])
                )
        return segments

    def _create_segment(
        self, film: Film, shot: Shot, frames: range, movement: CameraMovement
    ) -> CameraSegment:
        pairs = slice(frames.start, frames.stop)
        is_measured = self.labels[pairs] > 0
        features = CameraFeatures(self.features[pairs][is_measured])
        offset = shot.frames.start
        shot_pairs = slice(frames.start - offset, frames.stop - offset)
        frame_labels = self.labels[offset : shot.frames.stop]
        corrected_labels = _overlay_corrections(film, shot, frame_labels)[shot_pairs]
        is_moving = corrected_labels[is_measured] != CameraMovement.STATIC.code
        pan, tilt, log_zoom, roll = features.steps.sum(axis=0).tolist()
        camera_distance = float(features.camera_distance[is_moving].sum())
        total_distance = camera_distance + float(features.figure_distance.sum())
        corrections = _overlay_corrections(film, shot, np.zeros(len(shot.pairs), np.uint8))
        return CameraSegment(
            shot.number,
            frames,
            movement,
            bool(corrections[shot_pairs].any()),
            float(features.camera_distance.mean()) * _get_shot_rate(film.index, shot),
            pan,
            tilt,
            math.exp(log_zoom),
            math.degrees(roll),
            camera_distance / total_distance if total_distance else None,
        )


def _get_shot_rate(index: FilmIndex, shot: Shot) -> float:
    start_time, stop_time = map(index.get_frame_time, (shot.frames.start, shot.frames.stop))
    return len(shot.frames) / (stop_time - start_time)


def _measure_group(group: ShotGroup, index: FilmIndex, masks: Sequence[BoolArray]) -> NamedArrays:
    features, labels = [], []
    for (shot, shot_flow), included in zip(group.shots, masks, strict=True):
        flow_filter = shot_flow.flow_filter
        shot_features = measure_camera(
            shot_flow.iter_tracked_blocks(),
            flow_filter.aspect_ratio,
            included,
            flow_filter.masked_points,
        )
        features.append(shot_features.values)
        labels.append(classify_pairs(shot_features, _get_shot_rate(index, shot), included))
    return {"features": np.concatenate(features), "labels": np.concatenate(labels)}


def compute_camera_track(
    project: Project, film: Film, settings: ProjectSettings, runner: JobRunner = run_jobs_inline
) -> CameraTrack:
    """Return the track of the shots of `film` whose flow is complete. It is cached on disk."""
    groups = create_shot_groups(project.results, film, settings)
    jobs = [
        create_masked_job("camera", CAMERA_VERSION, _measure_group, group, film, settings)
        for group in groups
    ]
    track = CameraTrack(
        np.zeros((film.index.frames, CAMERA_FEATURE_COUNT), np.float32),
        np.zeros(film.index.frames, np.uint8),
    )
    for group, arrays in zip(groups, iter_job_results(jobs, runner, project.writable), strict=True):
        pairs = np.concatenate([np.array(shot.pairs) for shot, _ in group.shots])
        track.features[pairs] = arrays["features"]
        track.labels[pairs] = arrays["labels"]
    return track
