"""A scheduled shot or title card of the running order."""

from dataclasses import dataclass
from enum import Enum
from fractions import Fraction

from errant_gui.installation.programme.model import (
    Clip,
    ProgrammeEntry,
)
from errant_gui.project.film import Film, Shot


class CueState(Enum):
    READY = "ready"
    PENDING = "not analysed yet"
    """The cue plays without streaklines."""
    MISSING = "no longer in the project"
    """The cue is skipped, but stays in the programme in case the film is added again."""


@dataclass(frozen=True, eq=False)
class Cue:
    """A shot or title card scheduled in the running order. Times are in programme frames."""

    entry: ProgrammeEntry
    state: CueState = CueState.READY
    film: Film | None = None
    shot: Shot | None = None
    start: int = 0
    frame_count: int = 0
    transition_in_frames: int = 0
    """Number of frames at its start that its own transition covers."""
    transition_out_frames: int = 0
    """Number of frames at its end that the next cue's transition covers."""
    passage: range = range(0)
    """The film frames that it plays: all of the shot, or a part. Empty if it has no shot."""

    @property
    def speed(self) -> float:
        return self.entry.speed if isinstance(self.entry, Clip) else 1.0

    def get_film_position(self, frame: int, rate: Fraction) -> float:
        """Return the fractional film frame shown `frame` programme frames after the cue's start."""
        assert self.film
        index = self.film.index
        shot_range = self.passage
        seconds = index.get_frame_time(shot_range.start) + frame * self.speed / float(rate)
        film_frame = index.get_frame_at_time(seconds)
        start_seconds = index.get_frame_time(film_frame)
        stop_seconds = index.get_frame_time(film_frame + 1)
        position = round(
            film_frame + (seconds - start_seconds) / max(stop_seconds - start_seconds, 1e-9), 4
        )
        return min(max(position, shot_range.start), shot_range[-1])


@dataclass(frozen=True)
class CueFrame:
    """The contribution of one cue to one programme frame."""

    cue: Cue
    frame: int
    """Offset from the cue's start, in programme frames."""
    weight: float = 1.0
