"""The running order: the programme resolved to frame ranges against the project's current state."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from os import PathLike
from typing import Self

from errant_gui.core.project_settings import ProjectSettings, StreaklineStyle
from errant_gui.core.timecode import parse_frame_rate
from errant_gui.installation.programme.cue import Cue, CueFrame, CueState
from errant_gui.installation.programme.cue_resolution import resolve_cues
from errant_gui.installation.programme.model import (
    Card,
    Clip,
    EntryTransition,
    Programme,
    ProgrammeEntry,
    ProgrammeRate,
)
from errant_gui.installation.venue.model import Venue
from errant_gui.project.edits import FactorOverrides
from errant_gui.project.film import Film
from errant_gui.project.project import Project
from errant_gui.project.results import ResultStore

_DEFAULT_RATE = Fraction(24)
_MIN_RATE = 23
_MAX_RATE = 60


@dataclass(frozen=True, eq=False, repr=False)
class RunningOrder:
    """Immutable, thread-safe snapshot of the programme's timing.

    `frames` is the length of the loop, so frame number `frames` is the same as frame 0.
    """

    programme: Programme
    cues: tuple[Cue, ...]
    rate: Fraction
    frames: int
    settings: ProjectSettings
    results: ResultStore
    dictionary_keys: Mapping[int, object]
    """By film ID, a value that changes whenever its decompositions or their names may change."""
    is_swapped: bool
    """Whether the venue shows the decomposition on the right. Title card text is not swapped."""
    project: Project
    """The corpus in which the Gestus channel searches for matches."""

    @classmethod
    def from_project(cls, project: Project) -> Self:
        programme = project.get_document(Programme)
        settings = project.settings
        films = list(project.films.values())
        results = project.results
        untimed_cues = resolve_cues(programme, films, results, settings)
        rate = (
            _select_frame_rate(untimed_cues)
            if programme.rate is ProgrammeRate.AUTOMATIC
            else parse_frame_rate(programme.rate)
        )
        cues, frame_count = _schedule_cues(untimed_cues, rate)
        analysis_settings = (settings.flow, settings.dictionary)
        uses_shared_dictionary = settings.shared.everywhere
        factor_overrides = uses_shared_dictionary and project.get_document(FactorOverrides)
        dictionary_keys = {
            film.id: (
                analysis_settings,
                factor_overrides,
                uses_shared_dictionary
                and project.shared_dictionaries.compute_dictionary_key(film, settings),
            )
            for film in films
        }
        return cls(
            programme,
            cues,
            rate,
            frame_count,
            settings,
            results,
            dictionary_keys,
            project.get_document(Venue).swap,
            project,
        )

    @property
    def entries(self) -> tuple[ProgrammeEntry, ...]:
        """One entry per cue, adjusted to the current cuts. Edits are applied to these."""
        return tuple(cue.entry for cue in self.cues)

    @property
    def seconds(self) -> float:
        return float(self.frames / self.rate)

    @cached_property
    def playable_cues(self) -> tuple[Cue, ...]:
        return tuple(cue for cue in self.cues if cue.frame_count)

    @cached_property
    def pending_cues(self) -> tuple[Cue, ...]:
        """The cues whose shots are not analyzed yet."""
        return tuple(cue for cue in self.cues if cue.state is CueState.PENDING)

    @property
    def has_synthetic_frames(self) -> bool:
        """Whether any frame is interpolated."""
        return any(cue.speed < 1 for cue in self.playable_cues)

    def override_audio(self, audio: str | PathLike[str] | None) -> Self:
        """Return a copy with `audio` as `Programme.audio`. None keeps the programme's."""
        return (
            self if audio is None else replace(self, programme=self.programme.changed(audio=audio))
        )

    def get_style(self, cue: Cue) -> StreaklineStyle:
        return (isinstance(cue.entry, Clip) and cue.entry.look) or self.settings.look

    def get_frame_at_time(self, seconds: float) -> int:
        """Return the frame shown at `seconds`, modulo the length of the loop."""
        return int(seconds * self.rate + 1e-6) % max(self.frames, 1)

    def find_corresponding_frame(self, old_order: RunningOrder, frame: int) -> int:
        """Return the frame that shows what `old_order` showed at `frame`, before an edit."""
        for cue_frame in old_order.get_cue_frames(frame)[:1]:
            old_cue = cue_frame.cue
            same_time_frame = frame * self.rate / old_order.rate
            matching_cues = (
                cue
                for cue in self.playable_cues
                if cue.shot == old_cue.shot and _get_film_id(cue) == _get_film_id(old_cue)
            )
            if cue := min(
                matching_cues, key=lambda cue: abs(cue.start - old_cue.start), default=None
            ):
                return (
                    cue.start + round(cue_frame.frame * cue.frame_count / old_cue.frame_count)
                ) % self.frames
            return min(int(same_time_frame), max(self.frames - 1, 0))
        return 0

    def get_cue_frames(self, frame: int) -> list[CueFrame]:
        """Return the cue shown at `frame` and, during a dissolve, also the outgoing cue."""
        if not self.frames:
            return []
        frame %= self.frames
        index = bisect_right(self.playable_cues, frame, key=lambda cue: cue.start) - 1
        cue = self.playable_cues[index]
        previous_cue = self.playable_cues[index - 1]
        offset = frame - cue.start
        if offset < cue.transition_in_frames and cue.entry.transition is EntryTransition.DISSOLVE:
            weight = _apply_smoothstep((offset + 1) / (cue.transition_in_frames + 1))
            outgoing = CueFrame(
                previous_cue,
                previous_cue.frame_count - cue.transition_in_frames + offset,
                1 - weight,
            )
            return [CueFrame(cue, offset, weight), outgoing]
        # Dissolve frames belong to the incoming cue, so an outgoing transition here is a fade.
        fade_in = offset / cue.transition_in_frames if offset < cue.transition_in_frames else 1
        fade_out = (cue.frame_count - offset) / (cue.transition_out_frames + 1)
        return [CueFrame(cue, offset, _apply_smoothstep(min(fade_in, fade_out, 1)))]


def _get_film_id(cue: Cue) -> int | None:
    return cue.film.id if cue.film else None


def _apply_smoothstep(fraction: float) -> float:
    return fraction * fraction * (3 - 2 * fraction)


def _select_frame_rate(cues: Iterable[Cue]) -> Fraction:
    """Return the frame rate of most of the footage, scaled into the range that projectors show."""
    frames_by_film: dict[Film, int] = defaultdict(int)
    for cue in cues:
        if cue.film and cue.shot:
            frames_by_film[cue.film] += len(cue.shot.frames)
    seconds_by_rate: dict[Fraction, float] = defaultdict(float)
    for film, frame_count in frames_by_film.items():
        seconds_by_rate[film.index.rate] += frame_count / float(film.index.rate)
    rate = max(seconds_by_rate, key=seconds_by_rate.__getitem__, default=_DEFAULT_RATE)
    rate = rate * math.ceil(_MIN_RATE / rate) / math.ceil(rate / _MAX_RATE)
    return rate if rate.denominator in (1, 1001) else Fraction(round(rate))


def _count_cue_frames(cue: Cue, rate: float) -> int:
    if isinstance(cue.entry, Card):
        return max(round(cue.entry.seconds * rate), 1)
    if cue.film is None or cue.shot is None:
        return 0
    index = cue.film.index
    shot_range = cue.passage
    start_seconds, last_frame_seconds, stop_seconds = map(
        index.get_frame_time, (shot_range.start, shot_range[-1], shot_range.stop)
    )
    # The last frame has no successor to interpolate to, so it is not slowed, which would freeze it.
    seconds = (last_frame_seconds - start_seconds) / cue.speed + (
        stop_seconds - last_frame_seconds
    ) / max(cue.speed, 1)
    return max(int(seconds * rate + 0.5 + 1e-6), 1)


def _schedule_cues(cues: Sequence[Cue], rate: Fraction) -> tuple[tuple[Cue, ...], int]:
    """Assign start frames and return the cues and the total frame count.

    The last cue transitions into the first. A dissolve overlaps two cues; a fade does not.
    """
    float_rate = float(rate)
    lengths = [_count_cue_frames(cue, float_rate) for cue in cues]
    playable_indices = [index for index, length in enumerate(lengths) if length]
    in_frame_counts, out_frame_counts, overlaps = ([0] * len(cues) for _ in range(3))
    for previous_index, index in zip(
        playable_indices[-1:] + playable_indices, playable_indices, strict=False
    ):
        entry = cues[index].entry
        half_lengths = (lengths[previous_index] // 2, lengths[index] // 2)
        transition_frames = max(round(entry.transition_seconds * float_rate), 2)
        if entry.transition is EntryTransition.DISSOLVE:
            overlap = min(transition_frames, *half_lengths)
            overlaps[previous_index] = overlap
            out_frame_counts[previous_index] = overlap
            in_frame_counts[index] = overlap
        elif entry.transition is EntryTransition.FADE:
            out_frame_counts[previous_index], in_frame_counts[index] = (
                min(transition_frames // 2, half_length) for half_length in half_lengths
            )
    scheduled_cues = []
    start = 0
    for cue, length, in_frames, out_frames, overlap in zip(
        cues, lengths, in_frame_counts, out_frame_counts, overlaps, strict=True
    ):
        scheduled_cues.append(
            replace(
                cue,
                start=start,
                frame_count=length,
                transition_in_frames=in_frames,
                transition_out_frames=out_frames,
            )
        )
        start += length - overlap
    return tuple(scheduled_cues), start
