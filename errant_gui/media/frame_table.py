"""Tables that number a film's stored frames and locate them for random access."""

import operator
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from errant_gui.media.metadata import FrameView, StreamMetadata
from errant_gui.media.serialization import OffsetArray, SerializableArray

NO_FRAME = -1
"""Value in `VideoFrameTable.slots` for a packet that produces no frame."""
MAX_REORDER_DISTANCE = 17
"""Upper bound, for all codecs, on the distance between decode order and display order."""
MAX_SEEK_FALLBACKS = 2
"""Number of earlier seek points to try when a key frame is corrupt."""
MAX_SUBSTITUTED_FRAMES = 250
"""Maximum number of consecutive unreadable images that are replaced by the last readable one."""


class SeekPoint(NamedTuple):
    """Key packet at which decoding can start, identified by its byte position and size."""

    packet_number: int
    timestamp: int
    byte_position: int
    packet_size: int
    first_frame: int = 0
    # Frames before this one may reference frames that precede the key packet.
    first_safe_frame: int = 0


@dataclass(frozen=True)
class ScanCheckpoint:
    """State for resuming a packet scan.

    `entry` is the next seek point. `shown` and `decoded` are the last presentation and decoding
    timestamps, in seconds.
    """

    entry: SeekPoint
    shown: float | None = None
    decoded: float | None = None
    # Whether the timestamps have shown a display order that differs from the decode order.
    reordered: bool = False


@dataclass(frozen=True, eq=False)
class VideoFrameTable:
    """Table of a video stream's packets, in decode order."""

    format: str
    stated_rate: Fraction | None
    timecode: str | None
    # True for broadcast and disc streams, which may be cut anywhere and whose timestamps may jump.
    spliced: bool
    frames: int = 0
    # Stored frame number of each packet, or `NO_FRAME`.
    slots: OffsetArray = field(default_factory=lambda: OffsetArray(np.empty(0, np.int32)))
    # One `SeekPoint` per row.
    entries: SerializableArray = field(
        default_factory=lambda: np.empty((0, len(SeekPoint._fields)), np.int64)
    )
    # Seconds since the previous frame, from the file's timestamps; NaN if unknown.
    steps: SerializableArray = field(default_factory=lambda: np.empty(0, np.float32))
    damaged: int = 0
    warnings: tuple[str, ...] = ()
    bookmark: ScanCheckpoint | None = None
    progress: float = 0.0
    # Time from the start of the file's earliest stream to the first frame.
    start_seconds: Annotated[float, Field(exclude_if=operator.not_)] = 0.0
    metadata: StreamMetadata = field(default_factory=StreamMetadata)

    @property
    def is_complete(self) -> bool:
        return self.progress == 1

    def find_seek_row(self, frame: int) -> int:
        """Return the last row of `entries` from which the stored `frame` can be decoded."""
        return max(int(np.searchsorted(self.entries[:, -1], frame, "right")) - 1, 0)

    def get_seek_point(self, row: int) -> SeekPoint:
        return SeekPoint(*self.entries[row].tolist())

    def find_key_frame(self, frame: int) -> int:
        """Return the last stored frame <= `frame` that is fast to seek to."""
        return min(int(self.entries[self.find_seek_row(frame), -1]), frame)

    def find_next_key_frame(self, frame: int) -> int:
        """Return the first stored frame >= `frame` that is fast to seek to, or `frames` if none."""
        row = int(np.searchsorted(self.entries[:, -1], frame))
        return self.get_seek_point(row).first_safe_frame if row < len(self.entries) else self.frames

    def extract_range(self, start: int, stop: int) -> VideoFrameTable:
        """Return a copy with only the data needed to decode stored frames `start` to `stop`."""
        first_row = max(self.find_seek_row(start) - MAX_SEEK_FALLBACKS, 0)
        last_row = self.find_seek_row(stop)
        first_packet = self.get_seek_point(first_row).packet_number
        slots = self.slots.extract_range(
            first_packet,
            self.get_seek_point(last_row).packet_number
            + self._count_required_packets(last_row, stop),
        )
        return replace(
            self,
            slots=slots,
            entries=self.entries[first_row : last_row + 1].copy(),
            steps=self.steps[:0].copy(),
        )

    def _count_required_packets(self, row: int, stop: int) -> int:
        """Count the packets needed from seek point `row` to decode every frame before `stop`."""
        slots = self.slots.values[self.get_seek_point(row).packet_number - self.slots.first :]
        is_past_stop = slots >= stop + 3 * MAX_REORDER_DISTANCE
        return int(is_past_stop.argmax()) if is_past_stop.any() else len(slots)


@dataclass(frozen=True, eq=False)
class ImageSequenceTable:
    """Ordered file names of an image sequence."""

    format: str
    frames: int
    names: OffsetArray
    warnings: tuple[str, ...]
    revision: int
    """Checksum of the modification times, which detects edits that preserve the file size."""
    metadata: StreamMetadata = field(default_factory=StreamMetadata)
    segment_starts: Annotated[tuple[int, ...], Field(exclude_if=operator.not_)] = ()
    """First frame of each directory, or empty if the images are directly in the film's path."""

    is_complete = True
    progress = 1.0
    start_seconds = 0.0

    @property
    def timecode(self) -> str | None:
        return self.metadata.timecode

    def find_key_frame(self, frame: int) -> int:
        return frame

    def find_next_key_frame(self, frame: int) -> int:
        return frame

    def extract_range(self, start: int, stop: int) -> ImageSequenceTable:
        return replace(self, names=self.names.extract_range(start - MAX_SUBSTITUTED_FRAMES, stop))


@dataclass(frozen=True, eq=False)
class SegmentEntry:
    """One video stream of a `SegmentedTable`. `table` is None if unscanned or not extracted."""

    segment_index: int
    """Index into the segments that the film's path resolves to."""
    stream_index: int | None = None
    is_simultaneous: bool = False
    """Whether the file's streams overlap in its own time, although they play in sequence."""
    is_dvd_title: bool = False
    first_frame: int = 0
    table: VideoFrameTable | None = None
    metadata: StreamMetadata = field(default_factory=StreamMetadata)


@dataclass(frozen=True, eq=False)
class SegmentedTable:
    """Tables of video streams that play in sequence, with continuous frame numbers."""

    segments: tuple[SegmentEntry, ...]
    description: str
    warnings: tuple[str, ...]

    @cached_property
    def scanned(self) -> list[tuple[SegmentEntry, VideoFrameTable]]:
        return [(entry, entry.table) for entry in self.segments if entry.table]

    @property
    def segment_count(self) -> int:
        """Number of files or DVD titles. A file with several streams counts once."""
        return self.segments[-1].segment_index + 1

    @property
    def frames(self) -> int:
        return next((entry.first_frame + table.frames for entry, table in self.scanned[-1:]), 0)

    @property
    def progress(self) -> float:
        return sum(table.progress for _, table in self.scanned) / len(self.segments)

    @property
    def is_complete(self) -> bool:
        return self.progress == 1

    @property
    def damaged(self) -> int:
        return sum(table.damaged for _, table in self.scanned)

    @property
    def first_table(self) -> VideoFrameTable:
        return self.scanned[0][1]

    @property
    def format(self) -> str:
        return self.first_table.format

    @property
    def metadata(self) -> StreamMetadata:
        return self.segments[0].metadata

    @property
    def timecode(self) -> str | None:
        return self.first_table.timecode or self.metadata.timecode

    @property
    def start_seconds(self) -> float:
        return self.first_table.start_seconds

    def _find_row(self, frame: int) -> int:
        return max(bisect_right(self.scanned, frame, key=lambda row: row[0].first_frame) - 1, 0)

    def find_segment(self, frame: int) -> tuple[SegmentEntry, VideoFrameTable]:
        """Return the entry that holds the stored `frame`, and its table."""
        return self.scanned[self._find_row(frame)]

    def find_key_frame(self, frame: int) -> int:
        entry, table = self.find_segment(frame)
        return entry.first_frame + table.find_key_frame(frame - entry.first_frame)

    def find_next_key_frame(self, frame: int) -> int:
        entry, table = self.find_segment(frame)
        key_frame = table.find_next_key_frame(frame - entry.first_frame)
        return entry.first_frame + min(key_frame, table.frames)

    def extract_range(self, start: int, stop: int) -> SegmentedTable:
        """Return a copy with only the data needed to decode stored frames `start` to `stop`.

        The first and last tables remain, because they give the film's header and frame count.
        """
        required = self.scanned[self._find_row(start) : self._find_row(stop) + 1]
        tables = {
            entry: table.extract_range(start - entry.first_frame, stop - entry.first_frame)
            for entry, table in required
        }
        for entry, table in (self.scanned[0], self.scanned[-1]):
            tables.setdefault(entry, table.extract_range(0, 0))
        entries = (replace(entry, table=tables.get(entry)) for entry in self.segments)
        return replace(self, segments=tuple(entries))


FrameTable = VideoFrameTable | ImageSequenceTable | SegmentedTable


def list_frame_views(frame_table: FrameTable) -> list[FrameView]:
    """Return the view of each video segment, or the one view of any other film."""
    owners = frame_table.segments if isinstance(frame_table, SegmentedTable) else [frame_table]
    return [owner.metadata.view for owner in owners]


def describe_segments(frame_table: FrameTable) -> str:
    """Return the text that is shown as the detected value of `DecodeOverrides.reels`."""
    if isinstance(frame_table, SegmentedTable):
        return frame_table.description
    if isinstance(frame_table, ImageSequenceTable) and len(frame_table.segment_starts) > 1:
        return f"{len(frame_table.segment_starts)} folders, joined"
    return "One"
