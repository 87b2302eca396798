"""The index that holds everything needed to number, time and read a film's frames."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from operator import attrgetter
from typing import Any

from numpy.typing import NDArray

from errant_gui.core.decode_overrides import DecodeOverrides, ScanMode
from errant_gui.core.settings import NormalizedRect
from errant_gui.core.timecode import clamp_timecode
from errant_gui.core.types import Size
from errant_gui.media.cache_key import (
    format_changes_key_input,
    format_key_input,
    format_view_key_input,
)
from errant_gui.media.format_changes import FormatChanges
from errant_gui.media.frame_clock import FrameClock
from errant_gui.media.frame_format import Cadence, FieldMode, FrameAction, FrameFormat
from errant_gui.media.frame_table import (
    FrameTable,
    ImageSequenceTable,
    SegmentedTable,
    list_frame_views,
)
from errant_gui.media.probe_data import ProbeData
from errant_gui.media.serialization import OffsetArray, deserialize_dataclass, serialize_dataclass
from errant_gui.media.timestamps import FrameTimestamps, compute_stored_timestamps

READER_VERSION = 1
"""Increment this when a change affects the pixels or the numbering of a film's frames."""


@dataclass(frozen=True, eq=False, repr=False)
class FilmIndex:
    """Description of a film as displayed: upright, cropped, and with duplicate frames removed.

    Frames are numbered from 0. "Stored frames" are the frames in the file, including duplicates
    from frame-rate conversion; their numbers do not depend on indexing progress or on `settings`.
    A `provisional` index covers only the start of the film, and `refine_index` extends it.

    The field names are part of the project file format.
    """

    fingerprint: str
    settings: DecodeOverrides
    frames: int
    stored_frames: int
    start_timecode: str | None
    warnings: tuple[str, ...]
    detected: dict[str, str]
    provisional: bool
    progress: float
    look: FrameFormat
    cadence: Cadence
    clock: FrameTimestamps
    catalogue: FrameTable
    evidence: ProbeData
    # Stored frame number and `FrameAction` of each frame. None if all frames are treated alike.
    kept: OffsetArray | None = None
    uses: OffsetArray | None = None
    # The passages that `settings` leave in effect, with areas relative to the upright frame.
    changes: FormatChanges = field(default_factory=FormatChanges)
    version: int = READER_VERSION

    def __repr__(self) -> str:
        status = ", provisional" if self.provisional else ""
        return f"<FilmIndex: {self.frames} frames of {self.size} at {self.rate} fps{status}>"

    @cached_property
    def key(self) -> str:
        """Hash of everything that determines the pixels of each frame, used as a cache key."""
        revision = self.catalogue.revision if isinstance(self.catalogue, ImageSequenceTable) else 0
        if isinstance(self.catalogue, SegmentedTable):  # One file's streams may be joined or not.
            revision = len(self.catalogue.segments)
        text = format_key_input(self.version, self.fingerprint, revision, self.look, self.cadence)
        text += "".join(map(format_view_key_input, list_frame_views(self.catalogue)))
        text += format_changes_key_input(self.changes)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def size(self) -> Size:
        return self.look.size

    @property
    def aspect(self) -> float:
        """Width / height of the active area, excluding letterbox bars."""
        return self.size[0] / self.size[1]

    @property
    def display_aspect(self) -> float:
        """Width / height of the upright frame, including letterbox bars."""
        return self.look.display_aspect

    @property
    def active_area(self) -> NormalizedRect:
        return self.look.active_area

    @property
    def rate(self) -> Fraction:
        """Frames per second; the typical value if the rate is variable."""
        return self.clock.rate

    @property
    def has_variable_rate(self) -> bool:
        return self.clock.times is not None

    @property
    def duration(self) -> float:
        return self.get_frame_time(self.frames)

    @cached_property
    def media_clock(self) -> FrameClock:
        """Clock of the file, which exchanged times and timecodes refer to.

        An image sequence has no timestamps, so its clock runs at the rate that the user set.
        """
        is_retimed = self.settings.fps is not None or self.cadence.kept < 1
        timestamps = (
            compute_stored_timestamps(self.catalogue)[0]
            if is_retimed and not self.is_image_sequence
            else FrameTimestamps(self.rate / self.cadence.kept, self.clock.times)
        )
        start_timecode = self.settings.start_timecode or self.catalogue.timecode
        return FrameClock(
            self,
            timestamps,
            counts_stored_frames=True,
            start_seconds=self.catalogue.start_seconds,
            start_timecode=clamp_timecode(start_timecode, timestamps.rate),
        )

    @property
    def needs_format_scan(self) -> bool:
        """Whether the frames have yet to be searched for format changes. False in an excerpt."""
        evidence = self.evidence
        return self.settings.format_changes and evidence.changes is None and bool(evidence.samples)

    @property
    def is_image_sequence(self) -> bool:
        return isinstance(self.catalogue, ImageSequenceTable)

    @property
    def is_segmented(self) -> bool:
        """Whether the film is a DVD title or is joined from reels."""
        if isinstance(self.catalogue, ImageSequenceTable):
            return bool(self.catalogue.segment_starts)
        return isinstance(self.catalogue, SegmentedTable)

    def has_same_frames(self, other: FilmIndex) -> bool:
        """Return whether `other` numbers and times the frames of the same content identically."""
        get_numbering = attrgetter("fingerprint", "settings", "cadence", "frames")
        return get_numbering(self) == get_numbering(other)

    def get_frame_time(self, frame: int) -> float:
        """Return the corrected time of `frame` in seconds. `frame == frames` returns the end."""
        return self.clock.get_frame_time(frame)

    def get_frame_at_time(self, seconds: float) -> int:
        """Return the frame that is displayed at `seconds`, clamped to the film."""
        return self._clamp_frame(self.clock.get_frame_at_time(min(max(seconds, 0), self.duration)))

    def to_stored_frame(self, frame: int) -> int:
        """Return the number of the first stored frame that contains `frame`."""
        frame = self._clamp_frame(frame)
        return frame if self.kept is None else int(self.kept[frame])

    def to_film_frame(self, stored_frame: int) -> int:
        """Return the film frame that `stored_frame` contains or duplicates."""
        return self._clamp_frame(
            stored_frame if self.kept is None else self.kept.find_floor_index(stored_frame)
        )

    def find_key_frame(self, frame: int) -> int:
        """Return the first frame of the group of pictures that contains `frame`."""
        stored_frame = self.catalogue.find_key_frame(self.to_stored_frame(frame))
        return min(self.to_film_frame(stored_frame - 1) + 1, frame) if stored_frame else 0

    def get_frame_action(self, frame: int) -> FrameAction:
        """Return the action that reconstructs `frame` from its stored frame."""
        if scan := self.changes.get_scan(self.to_stored_frame(frame)):
            return FrameAction.KEEP if scan == ScanMode.PROGRESSIVE else FrameAction.DEINTERLACE
        if self.uses is not None:
            return FrameAction(self.uses[frame])
        return (
            FrameAction.DEINTERLACE
            if self.cadence.fields == FieldMode.INTERLACED
            else FrameAction.KEEP
        )

    def _clamp_frame(self, frame: int) -> int:
        return min(max(int(frame), 0), self.frames - 1)

    def extract_range(self, frame_range: range) -> FilmIndex:
        """Return a small copy that can read and time only `frame_range`, with unchanged numbers."""
        first_and_last = (frame_range[0], frame_range[-1]) if frame_range else (frame_range.start,)
        endpoints = [self._clamp_frame(endpoint) for endpoint in first_and_last]
        clamped_range = range(min(endpoints), max(endpoints) + 1)
        return replace(
            self,
            clock=self.clock.extract_range(clamped_range),
            catalogue=self.catalogue.extract_range(
                self.to_stored_frame(clamped_range[0]) - 1,
                self.to_stored_frame(clamped_range[-1]) + 2,
            ),
            evidence=ProbeData(),
            kept=self.kept and self.kept.extract_range(clamped_range.start, clamped_range.stop + 1),
            uses=self.uses and self.uses.extract_range(clamped_range.start, clamped_range.stop),
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Serialize the index as arrays that `numpy.savez` can store without pickle."""
        return serialize_dataclass(self)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> FilmIndex:
        """Deserialize the output of `to_arrays`.

        Raise `ValueError` if `arrays` is corrupt or has a different `READER_VERSION`.
        """
        try:
            index = deserialize_dataclass(cls, arrays)
        except KeyError as missing_key:
            raise ValueError(f"the saved index lacks {missing_key}") from None
        if index.version != READER_VERSION:
            raise ValueError("the index was saved by another version of Errant")
        stored_settings = index.settings.model_dump(exclude_unset=True)
        settings = DecodeOverrides(**DecodeOverrides.fill_released_values(stored_settings))
        return replace(index, settings=settings)
