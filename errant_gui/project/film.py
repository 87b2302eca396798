"""Immutable snapshots of a project's film and its shots."""

import hashlib
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.settings import DictionarySettings
from errant_gui.core.timecode import parse_timecode
from errant_gui.core.types import BoolArray, Float64Array
from errant_gui.media.frame_clock import FrameClock
from errant_gui.media.index import FilmIndex
from errant_gui.motion.flow_filter import FlowFilter
from errant_gui.project.chunks import get_covering_chunks
from errant_gui.project.edits import CameraCorrection, ExclusionEdit, FilmEdits, ShotOverride
from errant_gui.project.exclusion_reasons import compute_detected_reasons
from errant_gui.project.picture_areas import get_shot_area
from errant_gui.shots.boundaries import (
    BoundaryKind,
    CutMarks,
    ShotBoundary,
    find_gradual_frames,
    merge_boundaries,
    update_marks,
)
from errant_gui.shots.exclusions import Exclusion, ExclusionReason, ReasonArray, iter_exclusions

CUT_SEARCH_CHUNK_SIZE = 600
"""Cut detection runs on aligned chunks of this many frames."""


def get_cut_detection_key(index: FilmIndex) -> str:
    """Return the cache key of detected cuts. It includes the rate, which times transitions."""
    return f"{index.key}@{index.rate}"


def get_pair_mask_key(pairs: range | BoolArray) -> str:
    """Return the cache key suffix for a result of `Film.get_training_pairs`; "" for a range."""
    if isinstance(pairs, range):
        return ""
    return f"-mask-{hashlib.sha256(pairs.tobytes()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Shot:
    """The frames between two consecutive shot boundaries."""

    number: int
    """Position in the film, starting at 1."""
    frames: range
    opening_kind: BoundaryKind
    has_manual_start: bool
    """True if the user placed the cut at its start."""
    is_final: bool
    """False until cut detection has covered all of its frames."""
    dissolve_lengths: tuple[int, int] = (0, 0)
    """Number of frames at its start and at its end that belong to a dissolve, wipe or iris."""

    @property
    def pairs(self) -> range:
        """Indices of its frame pairs: every frame except the last."""
        return self.frames[:-1]

    @property
    def unmixed_pairs(self) -> range:
        """Shot-relative pairs outside transitions, or all pairs if those are under a quarter."""
        unmixed_range = range(self.dissolve_lengths[0], len(self.pairs) - self.dissolve_lengths[1])
        return (
            unmixed_range if 4 * len(unmixed_range) >= len(self.pairs) else range(len(self.pairs))
        )


@dataclass(frozen=True, eq=False)
class Film:
    """Immutable snapshot of a film: its file, frame index, user edits and detected boundaries."""

    id: int
    path: Path
    index: FilmIndex
    edits: FilmEdits = field(default_factory=FilmEdits)
    detected_boundaries: Mapping[range, tuple[ShotBoundary, ...]] = field(default_factory=dict)
    """Boundaries by searched chunk."""
    file_stamp: str = ""
    """Size and timestamps of the file when its content was last verified, or "" if never."""
    sha256: str = ""
    """Hash of the entire content that `index` describes, or "" until it is computed."""
    name_qualifier: str = ""
    """Text that distinguishes the film from others of the same `name` in its project, if any."""
    detected_exclusions: Mapping[range, tuple[Exclusion, ...]] = field(default_factory=dict)
    """Fades, irises and frames that resemble an intertitle, by searched chunk."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def display_name(self) -> str:
        """The file name, followed by `name_qualifier`. It is unique in the project."""
        return f"{self.name} ({self.name_qualifier})" if self.name_qualifier else self.name

    @property
    def caption(self) -> str:
        """The title and year, as in "Modern Times (1936)". The default title is `display_name`."""
        details = self.edits.details
        title = details.title or self.display_name
        return f"{title} ({details.year})" if details.year else title

    @property
    def decode_overrides(self) -> DecodeOverrides:
        return self.index.settings

    @cached_property
    def flow_filter(self) -> FlowFilter:
        """Filter that removes the camera motion and masked areas that the user excluded."""
        return FlowFilter.from_settings(
            self.edits.motion, self.index.aspect, self.index.active_area
        )

    def get_flow_filter(self, frames: range) -> FlowFilter:
        """Return `flow_filter` with a mask on the bars of the shot that consists of `frames`."""
        if not self.index.changes.areas:
            return self.flow_filter
        return self.flow_filter.mask_bars(get_shot_area(self.index, frames))

    @cached_property
    def cut_edits(self) -> dict[int, bool]:
        """Cuts added (True) and removed (False) by frame, omitting frames not yet indexed."""
        index = self.index
        # If two stored frames map to one frame, an added cut takes precedence over a removed one.
        sorted_edits = sorted(self.edits.marks.items(), key=lambda item: item[1])
        return {
            index.to_film_frame(stored_frame): is_cut
            for stored_frame, is_cut in sorted_edits
            if stored_frame < index.stored_frames
        }

    def get_unsearched_chunks(self, frame_range: range) -> list[range]:
        """Return the chunks overlapping `frame_range` that still need cut detection."""
        return [] if self.edits.listed else self.get_undetected_chunks(frame_range)

    def get_undetected_chunks(self, frame_range: range) -> list[range]:
        """Return the chunks overlapping `frame_range` that have no `detected_boundaries`."""
        chunks = get_covering_chunks(frame_range, CUT_SEARCH_CHUNK_SIZE, self.index.frames)
        return [chunk for chunk in chunks if chunk not in self.detected_boundaries]

    def get_unscreened_chunks(self, frame_range: range) -> list[range]:
        """Return the chunks overlapping `frame_range` that still need exclusion detection."""
        chunks = get_covering_chunks(frame_range, CUT_SEARCH_CHUNK_SIZE, self.index.frames)
        return [chunk for chunk in chunks if chunk not in self.detected_exclusions]

    @cached_property
    def shots(self) -> tuple[Shot, ...]:
        detected = (
            []
            if self.edits.listed
            else [
                boundary
                for chunk_boundaries in self.detected_boundaries.values()
                for boundary in chunk_boundaries
            ]
        )
        boundaries = merge_boundaries(detected, self.cut_edits, self.index.frames)
        boundaries.append(ShotBoundary(self.index.frames, BoundaryKind.CUT))
        shots = []
        imported_starts = set(self.edits.listed or ())
        for number, (opening, closing) in enumerate(pairwise(boundaries), 1):
            frames = range(opening.frame, closing.frame)
            dissolve_lengths = (opening.blend_radius, closing.blend_radius)
            has_manual_start = (
                opening.frame in self.cut_edits
                and self.index.to_stored_frame(opening.frame) not in imported_starts
            )
            is_final = not self.get_unsearched_chunks(frames)
            shots.append(
                Shot(number, frames, opening.kind, has_manual_start, is_final, dissolve_lengths)
            )
        return tuple(shots)

    @cached_property
    def shot_starts(self) -> list[int]:
        return [shot.frames.start for shot in self.shots]

    @cached_property
    def shot_lengths(self) -> Float64Array:
        """Duration of each shot in seconds."""
        return np.diff(
            [self.index.get_frame_time(frame) for frame in (*self.shot_starts, self.index.frames)]
        )

    def get_shot_at(self, frame: int) -> Shot:
        return self.shots[max(bisect_right(self.shot_starts, frame) - 1, 0)]

    def get_shots_in(self, frame_range: range) -> tuple[Shot, ...]:
        return self.shots[
            self.get_shot_at(frame_range.start).number - 1 : self.get_shot_at(
                frame_range.stop - 1
            ).number
        ]

    def _find_gradual_imported_starts(self) -> set[int]:
        """Return the imported shot starts inside a detected transition. No kinds are imported."""
        if not self.edits.listed:
            return set()
        fade_ranges = (
            exclusion.frames
            for chunk, exclusions in self.detected_exclusions.items()
            if chunk in self.detected_boundaries  # Otherwise a cut within a fade is unknown.
            for exclusion in exclusions
            if exclusion.reason is not ExclusionReason.INTERTITLE
        )
        boundaries = chain.from_iterable(self.detected_boundaries.values())
        return find_gradual_frames(boundaries, fade_ranges).intersection(
            shot.frames.start for shot in self.shots[1:] if not shot.has_manual_start
        )

    @cached_property
    def continuous_ranges(self) -> list[range]:
        """Frame ranges between hard cuts. Gradual transitions do not end a range."""
        cuts = [shot.frames.start for shot in self.shots if shot.opening_kind is BoundaryKind.CUT]
        hard_cuts = sorted(set(cuts) - self._find_gradual_imported_starts())
        return [range(*bounds) for bounds in pairwise([*hard_cuts, self.index.frames])]

    def get_continuous_range(self, frame: int) -> range:
        return self.continuous_ranges[
            bisect_right(self.continuous_ranges, frame, key=lambda frame_range: frame_range.start)
            - 1
        ]

    def is_searched_for_cuts(self, frame: int) -> bool:
        """Return whether it is known if a cut follows `frame`."""
        return not self.get_unsearched_chunks(range(frame, frame + 2))

    def to_frame_slice(self, edit: ExclusionEdit | CameraCorrection) -> slice:
        """Return the film frames whose first stored frame lies in the range of `edit`."""
        return slice(
            *(
                self.index.to_film_frame(stored_frame - 1) + 1 if stored_frame else 0
                for stored_frame in (edit.start, edit.stop)
            )
        )

    def _overlay_exclusion_edits(self, reasons: ReasonArray) -> ReasonArray:
        for edit in self.edits.exclusions:
            if edit.start < self.index.stored_frames:
                reasons[self.to_frame_slice(edit)] = ExclusionReason.USER if edit.excluded else 0
        reasons.flags.writeable = False
        return reasons

    @cached_property
    def _all_reasons(self) -> ReasonArray:
        exclusions = chain.from_iterable(self.detected_exclusions.values())
        reasons = compute_detected_reasons(exclusions, self.shots, self.index.frames)
        return self._overlay_exclusion_edits(reasons)

    @cached_property
    def _user_reasons(self) -> ReasonArray:
        return self._overlay_exclusion_edits(np.zeros(self.index.frames, np.uint8))

    def get_exclusion_reasons(self, settings: DictionarySettings) -> ReasonArray:
        """Return the `ExclusionReason` of each frame of the film, or 0 if it is included."""
        return self._all_reasons if settings.skip_transitions else self._user_reasons

    def list_exclusions(
        self, settings: DictionarySettings, frames: range | None = None
    ) -> list[Exclusion]:
        """Return the excluded ranges within `frames` (default: the whole film), in order."""
        frames = range(self.index.frames) if frames is None else frames
        reasons = self.get_exclusion_reasons(settings)[frames.start : frames.stop]
        return list(iter_exclusions(reasons, frames.start))

    def get_included_pairs(self, shot: Shot, settings: DictionarySettings) -> BoolArray:
        """Return a mask over `shot.pairs` of the pairs that count in matching and statistics.

        A pair counts if neither of its frames is excluded.
        """
        reasons = self.get_exclusion_reasons(settings)[shot.frames.start : shot.frames.stop]
        return np.logical_not(reasons[:-1] | reasons[1:])

    def is_shot_excluded(self, shot: Shot, settings: DictionarySettings) -> bool:
        """Return whether `shot` has an excluded frame and no included pair."""
        reasons = self.get_exclusion_reasons(settings)[shot.frames.start : shot.frames.stop]
        return bool(reasons.any() and not self.get_included_pairs(shot, settings).any())

    def get_training_pairs(self, shot: Shot, settings: DictionarySettings) -> range | BoolArray:
        """Return the shot-relative pairs that a dictionary is learned from; possibly none.

        The result is the range `shot.unmixed_pairs`, unless exclusions select other pairs.
        """
        unmixed_pairs = shot.unmixed_pairs
        reasons = self.get_exclusion_reasons(settings)[shot.frames.start : shot.frames.stop]
        if not (any(shot.dissolve_lengths) or reasons.any()):
            return unmixed_pairs
        is_unmixed = np.zeros(len(shot.pairs), bool)
        is_unmixed[unmixed_pairs.start : unmixed_pairs.stop] = True
        mask = self.get_included_pairs(shot, settings)
        if not settings.skip_transitions:
            mask &= is_unmixed
        return unmixed_pairs if np.array_equal(mask, is_unmixed) else mask

    def get_fit_pairs(self, shot: Shot, settings: DictionarySettings) -> range | BoolArray:
        """Return the pairs for the shot's own dictionary. An excluded shot keeps one, to view."""
        pairs = self.get_training_pairs(shot, settings)
        return pairs if isinstance(pairs, range) or pairs.any() else shot.unmixed_pairs

    def clear_edit_range[Edit: (ExclusionEdit, CameraCorrection)](
        self, range_edits: Iterable[Edit], frames: range
    ) -> tuple[int, int, list[Edit]]:
        """Return the stored start and stop of `frames`, and `range_edits` without that range."""
        index = self.index
        start = index.to_stored_frame(frames.start)
        is_at_end = frames.stop >= index.frames
        stop = index.stored_frames if is_at_end else index.to_stored_frame(frames.stop)
        edits = [
            remainder
            for edit in range_edits
            for remainder in (
                (edit.changed(stop=start), edit.changed(start=stop))
                if edit.start < stop and start < edit.stop
                else (edit,)
            )
            if remainder.start < remainder.stop
        ]
        return start, stop, edits

    def apply_exclusion(self, frames: range, excluded: bool | None) -> FilmEdits:
        """Return new edits in which `frames` are excluded, included or (None) left to detection."""
        start, stop, edits = self.clear_edit_range(self.edits.exclusions, frames)
        if excluded is not None:
            edits.append(ExclusionEdit(start=start, stop=stop, excluded=excluded))
        return self.edits.changed(exclusions=tuple(edits))

    def apply_exclusions(self, ranges: Iterable[range], excluded: bool | None) -> FilmEdits:
        """Return new edits with `apply_exclusion` applied to each of `ranges`."""
        film = self
        for frames in ranges:
            film = replace(film, edits=film.apply_exclusion(frames, excluded))
        return film.edits

    def is_anchor_in_shot(self, shot: Shot, anchor: int) -> bool:
        """Return whether stored frame `anchor` lies in `shot`."""
        index = self.index
        return anchor < index.stored_frames and index.to_film_frame(anchor) in shot.frames

    @cached_property
    def _shot_overrides(self) -> dict[int, ShotOverride]:
        return {
            self.get_shot_at(self.index.to_film_frame(override.anchor)).number: override
            for override in self.edits.shots
            if override.anchor < self.index.stored_frames
        }

    def get_dictionary_settings(
        self, shot: Shot, project_settings: DictionarySettings
    ) -> DictionarySettings:
        """Return `project_settings` with the user's override for `shot` applied."""
        override = self._shot_overrides.get(shot.number)
        return (
            project_settings
            if override is None
            else project_settings.changed(rank=override.rank, parts=override.parts)
        )

    def apply_shot_override(
        self, shot: Shot, rank: int | None, sub_dictionary_count: int | None
    ) -> FilmEdits:
        """Return new edits in which `shot` has this rank and sub-dictionary count."""
        overrides = [
            override
            for override in self.edits.shots
            if not self.is_anchor_in_shot(shot, override.anchor)
        ]
        if rank or sub_dictionary_count:
            anchor = self.index.to_stored_frame(shot.frames[len(shot.frames) // 2])
            overrides.append(ShotOverride(anchor=anchor, rank=rank, parts=sub_dictionary_count))
        return self.edits.changed(shots=tuple(overrides))

    def apply_cut_changes(self, changes: CutMarks) -> FilmEdits:
        """Return new edits with cuts added (True) or removed (False) at the frames in `changes`."""
        index = self.index
        cut_edits = update_marks({}, self.shot_starts, changes)
        unchanged_edits = {
            stored_frame: is_cut
            for stored_frame, is_cut in self.edits.marks.items()
            if stored_frame >= index.stored_frames
            or index.to_film_frame(stored_frame) not in cut_edits
        }
        new_edits = {index.to_stored_frame(frame): is_cut for frame, is_cut in cut_edits.items()}
        return self.edits.changed(marks=unchanged_edits | new_edits)

    def count_reverted_cut_edits(self, starts: Iterable[int]) -> int:
        """Return how many cut edits a shot list with the shot starts `starts` would revert."""
        new_starts = set(starts)
        return sum(
            (frame in new_starts) != is_cut for frame, is_cut in self.cut_edits.items() if frame
        )

    def apply_shot_list(self, starts: Iterable[int]) -> FilmEdits:
        """Return new edits in which the cuts at `starts` replace all other cuts."""
        stored_starts = tuple(sorted({self.index.to_stored_frame(frame) for frame in (0, *starts)}))
        return self.edits.changed(
            marks=dict.fromkeys(stored_starts[1:], True), listed=stored_starts
        )

    @cached_property
    def _corrected_clock(self) -> FrameClock:
        return FrameClock(self.index, self.index.clock, start_timecode=self.index.start_timecode)

    def get_timecode(self, frame: int) -> str:
        """Return the timecode of `frame`. At a variable rate it is derived from the timestamp."""
        return self._corrected_clock.get_timecode(frame)

    def find_frame_by_timecode(self, timecode: str) -> int:
        """Return the frame at `timecode`. One before the start timecode is taken as an offset."""
        index = self.index
        clock = self._corrected_clock
        timecode_count = parse_timecode(timecode, index.rate, clock.is_drop_frame)
        if timecode_count >= clock.start_count:
            timecode_count -= clock.start_count
        return (
            index.get_frame_at_time(float((timecode_count + 0.49) / index.rate))
            if index.has_variable_rate
            else timecode_count
        )
