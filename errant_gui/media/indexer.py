"""Incremental film indexing. Each step returns an index that can be saved and used for reading.

Indexing scans the packets, then probes samples from throughout the film. It decodes every frame
only if the samples show pulldown or duplicate frames. Deadlines, which are `time.monotonic` values,
limit how far a step gets but do not affect the final index.
"""

import time
from contextlib import closing
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice
from pathlib import Path

import numpy as np

from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import FilmError
from errant_gui.media.container import (
    create_corrupt_film_error,
    create_modified_film_error,
    open_video_stream,
    validate_duration,
)
from errant_gui.media.content_hash import get_sample_hash
from errant_gui.media.frame_actions import choose_frame_actions
from errant_gui.media.frame_table import (
    FrameTable,
    ImageSequenceTable,
    SegmentedTable,
    list_frame_views,
)
from errant_gui.media.index import FilmIndex
from errant_gui.media.index_assembly import assemble_index, resolve_cadence
from errant_gui.media.metadata_reader import METADATA_OVERRIDE_NAMES, attach_metadata
from errant_gui.media.probe import iter_frame_metrics, probe_frame_range, to_metrics_array
from errant_gui.media.probe_data import INTER_FRAME_METRICS, CadenceTracking, ProbeData, ProbeSample
from errant_gui.media.reel_list import is_reel_list
from errant_gui.media.source import (
    StoredFrameSource,
    build_initial_frame_table,
    compute_fingerprint,
    extend_frame_table,
    open_frame_source,
)
from errant_gui.media.telecine import CONTEXT_FRAMES
from errant_gui.media.timestamps import FrameTimestamps, compute_stored_timestamps

# Actions are chosen in fixed blocks with a fixed context, so that the result does not depend on
# where an indexing step ended.
_BLOCK_FRAMES = 30
_LOOKBEHIND_FRAMES = CONTEXT_FRAMES + 1
_LOOKAHEAD_FRAMES = 30

__all__ = [
    "apply_index_overrides",
    "build_index",
    "build_initial_index",
    "compute_fingerprint",
    "refine_index",
    "restart_probe",
]

DETECTION_OVERRIDE_NAMES = ("extended_repeats", "format_changes")
"""The `DecodeOverrides` that need measurements which the samples of version 0.2 lack."""
INITIAL_STEP_SECONDS = 0.7
REFINE_STEP_SECONDS = 3.0
# (maximum sample count, frames per sample). A video sample spans three of the longest cycles.
_VIDEO_SAMPLING = (16, 80)
_IMAGE_SEQUENCE_SAMPLING = (8, 25)


def track_cadence(
    source: StoredFrameSource,
    frame_table: FrameTable,
    timestamps: FrameTimestamps,
    tracking: CadenceTracking,
    deadline: float,
) -> CadenceTracking:
    """Choose the `FrameAction` of further stored frames: one block, then more until `deadline`."""
    cadence = tracking.cadence
    phases = tracking.phase, tracking.inner_phase
    action_blocks = [tracking.uses]
    window_start = max(len(tracking.uses) - _LOOKBEHIND_FRAMES, 0)
    unread_rows = (
        row for _, row in iter_frame_metrics(source, range(window_start, frame_table.frames))
    )
    rows: list[list[float]] = []
    for start in range(len(tracking.uses), frame_table.frames, _BLOCK_FRAMES):
        if (
            start + _BLOCK_FRAMES + _LOOKAHEAD_FRAMES > frame_table.frames
            and not frame_table.is_complete
        ):
            break
        window = range(
            max(start - _LOOKBEHIND_FRAMES, 0),
            min(start + _BLOCK_FRAMES + _LOOKAHEAD_FRAMES, frame_table.frames),
        )
        rows = rows[window.start - window_start :]
        window_start = window.start
        rows += islice(unread_rows, len(window) - len(rows))
        metrics = to_metrics_array(rows)
        metrics[0, INTER_FRAME_METRICS] = np.nan  # Match the result of a step that starts here.
        # Soft pulldown extends every other frame, so measure the duration of frame pairs.
        times = np.array(
            [
                timestamps.get_frame_time(frame_number)
                for frame_number in range(window.start, window.stop + 2)
            ]
        )
        is_extended = (times[2:] - times[:-2]) * cadence.stored_rate > 2.3
        block = slice(
            start - window_start, min(start + _BLOCK_FRAMES, frame_table.frames) - window_start
        )
        block_actions, phases = choose_frame_actions(metrics, is_extended, block, cadence, phases)
        action_blocks.append(block_actions)
        if time.monotonic() > deadline:
            break
    return CadenceTracking(cadence, np.concatenate(action_blocks), *phases)


def build_initial_index(path: Path, overrides: DecodeOverrides) -> FilmIndex:
    """Index for about `INITIAL_STEP_SECONDS`: all of a short clip, or the start of a long film."""
    deadline = time.monotonic() + INITIAL_STEP_SECONDS
    fingerprint, frame_table = build_initial_frame_table(path, overrides.reels)
    frame_table = attach_metadata(path, frame_table, overrides)
    return _IndexingStep(path, overrides, fingerprint, frame_table, ProbeData()).run_until(deadline)


def refine_index(path: Path, index: FilmIndex) -> FilmIndex:
    """Continue a provisional `index` for about `REFINE_STEP_SECONDS` and return the new index."""
    if not index.provisional:
        return index
    deadline = time.monotonic() + REFINE_STEP_SECONDS
    frame_table = index.catalogue
    if not index.is_image_sequence:
        if compute_fingerprint(path, index.is_segmented) != get_sample_hash(index.fingerprint):
            raise create_modified_film_error(path)
        while not frame_table.is_complete:
            frame_table = extend_frame_table(path, frame_table)
            if time.monotonic() > deadline - REFINE_STEP_SECONDS / 3:
                break
    probe_data = index.evidence
    if frame_table.is_complete and not probe_data.survey:  # `restart_probe` reads no metadata.
        frame_table, probe_data = _reread_metadata(path, frame_table, probe_data, index.settings)
    step = _IndexingStep(path, index.settings, index.fingerprint, frame_table, probe_data)
    return step.run_until(deadline)


def _reread_metadata(
    path: Path, frame_table: FrameTable, probe_data: ProbeData, overrides: DecodeOverrides
) -> tuple[FrameTable, ProbeData]:
    """Return `frame_table` with metadata for `overrides`, and `probe_data` if it still applies."""
    new_table = attach_metadata(path, frame_table, overrides)
    has_same_view = list_frame_views(new_table) == list_frame_views(frame_table)
    return new_table, probe_data if has_same_view else ProbeData()


def build_index(path: Path, overrides: DecodeOverrides) -> FilmIndex:
    """Index the entire film, blocking until the index is complete."""
    index = build_initial_index(path, overrides)
    while index.provisional:
        index = refine_index(path, index)
    return index


def apply_index_overrides(path: Path, index: FilmIndex, overrides: DecodeOverrides) -> FilmIndex:
    """Return `index` with new `overrides`, reusing its frame table and probe data.

    The result is provisional if the cadence or the `FrameView` changes.
    """
    if overrides.reels != index.settings.reels:
        return _apply_reel_mode(path, index, overrides)
    enabled_names = (name for name in DETECTION_OVERRIDE_NAMES if getattr(overrides, name))
    if not all(getattr(index.settings, name) for name in enabled_names):
        index = restart_probe(index, index.settings)
    frame_table = index.catalogue
    probe_data = index.evidence
    if not probe_data.survey or any(
        getattr(overrides, name) != getattr(index.settings, name)
        for name in METADATA_OVERRIDE_NAMES
    ):
        frame_table, probe_data = _reread_metadata(path, frame_table, probe_data, overrides)
    step = _IndexingStep(path, overrides, index.fingerprint, frame_table, probe_data)
    return step.run_until(time.monotonic() + INITIAL_STEP_SECONDS)


def _apply_reel_mode(path: Path, index: FilmIndex, overrides: DecodeOverrides) -> FilmIndex:
    """Index the film again. Raise `FilmError` if its first stored frame would be another one."""
    new_index = build_initial_index(path, overrides)
    first_streams = {
        table.segments[0].stream_index if isinstance(table, SegmentedTable) else None
        for table in (index.catalogue, new_index.catalogue)
    }
    is_same_start = new_index.fingerprint == get_sample_hash(index.fingerprint)
    if is_same_start and len(first_streams) > 1 and path.is_file() and not is_reel_list(path):
        with open_video_stream(path) as (_, stream):
            is_same_start = first_streams <= {None, stream.index}
    if not is_same_start:
        raise FilmError(
            f"With Reels set to “{overrides.reels}”, “{path.name}” is another film with other "
            "frame numbers. Use File ▸ Relink Film to carry your edits over, or add it to a "
            "new project with --reels."
        )
    return replace(new_index, fingerprint=index.fingerprint)


def restart_probe(index: FilmIndex, overrides: DecodeOverrides) -> FilmIndex:
    """Return a provisional copy of `index` with `overrides`. No frame is decoded.

    `refine_index` then reads the metadata and probes again, which may change the frame numbers.
    """
    evidence = replace(
        index.evidence, glance=index.evidence.samples, survey=(), surveyed=False, changes=None
    )
    progress = min(index.progress, 0.5)
    return replace(
        index, settings=overrides, evidence=evidence, provisional=True, progress=progress
    )


def _select_sample_ranges(frame_table: FrameTable) -> list[range]:
    """Return evenly spaced frame ranges to probe, each starting at a key frame if one is near."""
    max_sample_count, sample_length = (
        _IMAGE_SEQUENCE_SAMPLING if isinstance(frame_table, ImageSequenceTable) else _VIDEO_SAMPLING
    )
    frame_count = frame_table.frames
    if frame_count <= 2 * sample_length:
        return [range(frame_count)]
    sample_count = min(
        max_sample_count, frame_count // sample_length, max(frame_count // (3 * sample_length), 3)
    )
    segment_length = frame_count // sample_count
    frame_ranges = [range(sample_length)]
    for segment_start in range(segment_length, sample_count * segment_length, segment_length):
        key_frame = frame_table.find_next_key_frame(
            segment_start + (segment_length - sample_length) // 4
        )
        start = (
            key_frame
            if key_frame + sample_length <= segment_start + segment_length
            else segment_start + (segment_length - sample_length) // 2
        )
        frame_ranges.append(range(start, start + sample_length))
    return frame_ranges


@dataclass
class _IndexingStep:
    """One time-limited step of probing and cadence tracking."""

    path: Path
    overrides: DecodeOverrides
    fingerprint: str
    frame_table: FrameTable
    probe_data: ProbeData

    def run_until(self, deadline: float) -> FilmIndex:
        self._timestamps = compute_stored_timestamps(self.frame_table)[0]
        image_sequence_rate = (
            isinstance(self.frame_table, ImageSequenceTable) and self.overrides.fps
        )
        frame_count = self.frame_table.frames
        seconds = (
            frame_count / Fraction(image_sequence_rate)
            if image_sequence_rate
            else self._timestamps.get_frame_time(frame_count)
        )
        validate_duration(self.path.name, float(seconds))
        with closing(open_frame_source(self.path, self.frame_table)) as source:
            if not self.probe_data.samples:
                self._run_initial_probe(source, deadline)
            elif self.frame_table.is_complete and not self.probe_data.surveyed:
                self._run_full_probe(source, deadline)
            self._track_cadence(source, deadline)
        return assemble_index(
            self.fingerprint,
            self.overrides,
            self.frame_table,
            self.probe_data,
            self._compute_progress(),
        )

    def _probe_range(
        self, source: StoredFrameSource, frame_range: range, deadline: float = np.inf
    ) -> ProbeSample:
        seconds = self._timestamps.get_frame_time(
            frame_range.stop
        ) - self._timestamps.get_frame_time(frame_range.start)
        has_timestamps = not isinstance(self.frame_table, ImageSequenceTable)
        rate = max(round(len(frame_range) / seconds), 1) if has_timestamps else 0
        return probe_frame_range(source, frame_range, rate, deadline)

    def _run_initial_probe(self, source: StoredFrameSource, deadline: float) -> None:
        """Probe until `deadline`. Once the scan is done, complete samples join the full probe."""
        frame_ranges = _select_sample_ranges(self.frame_table)
        samples: list[ProbeSample] = []
        for frame_range in frame_ranges:
            samples.append(self._probe_range(source, frame_range, deadline))
            if time.monotonic() > deadline and any(sample.glimpses for sample in samples):
                break
        if not any(sample.glimpses for sample in samples):
            raise create_corrupt_film_error(self.path)
        self.probe_data = ProbeData(glance=tuple(samples))
        if self.frame_table.is_complete:
            self._add_samples(
                [
                    sample
                    for sample, frame_range in zip(samples, frame_ranges, strict=False)
                    if len(sample.measures) == len(frame_range)
                ]
            )

    def _run_full_probe(self, source: StoredFrameSource, deadline: float) -> None:
        for frame_range in _select_sample_ranges(self.frame_table)[len(self.probe_data.survey) :]:
            self._add_samples([self._probe_range(source, frame_range)])
            if time.monotonic() > deadline:
                break

    def _add_samples(self, samples: list[ProbeSample]) -> None:
        all_samples = (*self.probe_data.survey, *samples)
        if len(all_samples) < len(_select_sample_ranges(self.frame_table)):
            self.probe_data = replace(self.probe_data, survey=all_samples)
        elif any(sample.glimpses for sample in all_samples):
            self.probe_data = replace(self.probe_data, glance=(), survey=all_samples, surveyed=True)
        else:
            raise create_corrupt_film_error(self.path)

    def _track_cadence(self, source: StoredFrameSource, deadline: float) -> None:
        cadence = resolve_cadence(self.probe_data.samples, self.overrides)[1]
        tracking = self.probe_data.tracking
        if tracking.cadence != cadence:
            tracking = CadenceTracking(cadence)
        # Until the full probe confirms the cadence, track only with the time that remains.
        should_track = (
            self.probe_data.surveyed or not len(tracking.uses) or time.monotonic() < deadline
        )
        if cadence.requires_full_decode and should_track:
            tracking = track_cadence(source, self.frame_table, self._timestamps, tracking, deadline)
        self.probe_data = replace(self.probe_data, tracking=tracking)

    def _compute_progress(self) -> float:
        """Return the progress, which is 1 only when complete.

        It decreases if the full probe finds a cadence that requires decoding every frame.
        """
        probe_data = self.probe_data
        probed_fraction = len(probe_data.survey) / len(_select_sample_ranges(self.frame_table))
        scan_and_probe_fraction = (self.frame_table.progress + probed_fraction) / 2
        if not probe_data.tracking.cadence.requires_full_decode:
            return scan_and_probe_fraction
        tracked_fraction = (
            len(probe_data.tracking.uses) / self.frame_table.frames if probe_data.surveyed else 0.0
        )
        return (scan_and_probe_fraction + 7 * tracked_fraction) / 8
