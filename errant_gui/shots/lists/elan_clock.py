"""Conversion between the times of an ELAN file and a film's frames."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import FrameRateString
from errant_gui.core.timecode import MAX_FRAME_RATE, NTSC_RATES
from errant_gui.media.frame_clock import FrameClock
from errant_gui.media.index import FilmIndex
from errant_gui.shots.lists.time_bases import create_original_clock

CLOCK_PROPERTY = "errant-clock"
"""Header property that describes the media clock at export. Version 0.2.0 did not write it."""
REEL_PROPERTY = "errant-reel"
"""Header property that holds the `ElanReel` of a document that covers one reel."""

type _Milliseconds = Annotated[int, Field(gt=-(10**10), lt=10**10)]


class ElanReel(BaseModel):
    """Position of one reel in its film, in milliseconds of the film's media clock."""

    origin: _Milliseconds
    """Film time at which the reel's own time is 0."""
    start: _Milliseconds
    stop: _Milliseconds

    def to_frame_range(self, clock: ElanClock) -> range:
        return range(clock.find_frame(self.start / 1000), clock.find_frame(self.stop / 1000))


class _ExportedClock(BaseModel):
    """The parameters of a media clock that can differ between two indexes of one film."""

    start_seconds: float = Field(ge=0, allow_inf_nan=False)
    image_sequence_rate: FrameRateString | None = None


@dataclass(frozen=True)
class ElanClock:
    """Converter of one document's times to frames.

    Version 0.2.0 wrote corrected time. In its files, `legacy_times` are read with `legacy_clock`,
    and every other time was set in ELAN while the video played, so it is media time.
    """

    media_clock: FrameClock
    legacy_clock: FrameClock | None = None
    legacy_times: frozenset[float] = frozenset()

    def find_frame(self, seconds: float) -> int:
        if self.legacy_clock and seconds in self.legacy_times:
            return self.legacy_clock.find_frame_at_time(seconds)
        return self.media_clock.find_frame_at_time(seconds)


def get_frame_milliseconds(clock: FrameClock, frame: int) -> int:
    """Return the time of `frame`, rounded up so that it does not fall on the previous frame."""
    return math.ceil(clock.get_time(frame) * 1000 - 1e-6)


def format_clock_property(index: FilmIndex) -> str:
    clock = index.media_clock
    rate = str(clock.rate) if index.is_image_sequence else None
    exported_clock = _ExportedClock(start_seconds=clock.start_seconds, image_sequence_rate=rate)
    return exported_clock.model_dump_json(exclude_none=True)


def parse_clock_property(text: str, index: FilmIndex) -> ElanClock:
    """Return the clock that `text` describes, or the media clock of `index` if it is invalid."""
    try:
        exported_clock = _ExportedClock.model_validate_json(text)
    except ValidationError, ErrantError:
        return ElanClock(index.media_clock)
    clock = replace(index.media_clock, start_seconds=exported_clock.start_seconds)
    if exported_clock.image_sequence_rate:
        clock = clock.replace_rate(Fraction(exported_clock.image_sequence_rate))
    return ElanClock(clock)


def _infer_rate(clock: FrameClock, end_seconds: float) -> Fraction | None:
    """Return the simplest constant rate at which the film of `clock` ends at `end_seconds`."""
    frame_count = clock.numbering.frames
    if not frame_count / MAX_FRAME_RATE <= end_seconds <= frame_count:
        return None
    exact_rate = frame_count / Fraction(end_seconds)
    rates = [round(exact_rate, 0), *NTSC_RATES, exact_rate.limit_denominator(12)]
    rates += [round(exact_rate, digit_count) for digit_count in (1, 2, 3, 4)]
    end_milliseconds = round(end_seconds * 1000)
    matching_rates = (
        rate
        for rate in rates
        if get_frame_milliseconds(clock.replace_rate(rate), frame_count) == end_milliseconds
    )
    return next(matching_rates, None)


def infer_legacy_clock(
    index: FilmIndex, exported_times: frozenset[float], end_seconds: float, is_end_intact: bool
) -> ElanClock:
    """Return the clock of a file from version 0.2.0, which does not state its rate override.

    Parameters
    ----------
    index
        The film's index, whose override may have changed since the export.
    exported_times
        Start and end times of the exported annotations, which the user may have changed.
    end_seconds
        End of the last exported shot.
    is_end_intact
        True if no shot after `end_seconds` was deleted, so that it is the end of the film.
    """
    original_clock = create_original_clock(index)
    clocks = [original_clock, FrameClock(index, index.clock)]
    # In a short film, several rates give the same end, so test the known rates first.
    end_clocks = [
        clock
        for clock in clocks
        if get_frame_milliseconds(clock, index.frames) == round(end_seconds * 1000)
    ]
    if rate := _infer_rate(original_clock, end_seconds):
        end_clocks.append(original_clock.replace_rate(rate))

    def match_times(clock: FrameClock) -> ElanClock:
        def is_frame_start(seconds: float) -> bool:
            frame = clock.find_frame_at_time(seconds)
            is_exact = get_frame_milliseconds(clock, frame) == round(seconds * 1000)
            return is_exact and frame <= index.frames

        return ElanClock(
            index.media_clock, clock, frozenset(filter(is_frame_start, exported_times))
        )

    candidates = [*end_clocks, *clocks] if is_end_intact else [*clocks, *end_clocks]
    return max(map(match_times, candidates), key=lambda clock: len(clock.legacy_times))
