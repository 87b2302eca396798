"""Random-access decoding of the stored frames of consecutive video segments."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from errant_gui.media.display_decoding import DisplayDecoding
from errant_gui.media.film_layout import resolve_segments
from errant_gui.media.frame_table import SegmentedTable, SegmentEntry
from errant_gui.media.planes import FramePlanes
from errant_gui.media.video_source import VideoSource
lazy from errant_gui.media.segment_scanner import locate_entry

_MAX_OPEN_SOURCES = 2  # Deinterlacing reads on both sides of a segment boundary.


class SegmentedSource:
    """Dispatcher of frame numbers to one `VideoSource` per segment, which it opens on demand."""

    def __init__(
        self,
        path: Path,
        frame_table: SegmentedTable,
        use_threads: bool = False,
        display: DisplayDecoding | None = None,
    ) -> None:
        self._segments = resolve_segments(path, frame_table.segment_count)
        self._frame_table = frame_table
        self._use_threads = use_threads
        self._display = display
        self._sources: dict[SegmentEntry, VideoSource] = {}  # Least recently used first.
        self.corrupt_frames: set[int] = set()

    def close(self) -> None:
        while self._sources:
            self._sources.popitem()[1].close()

    @property
    def pixel_aspect(self) -> Fraction:
        """Pixel width / height of the most recently read segment."""
        return next(reversed(self._sources.values())).pixel_aspect

    def read_planes(self, frame_number: int) -> FramePlanes | None:
        """Return the stored frame, or None if no frame of its segment up to it can be decoded."""
        entry, table = self._frame_table.find_segment(frame_number)
        source = self._sources.pop(entry, None) or VideoSource(
            locate_entry(self._segments, entry),
            replace(table, metadata=entry.metadata),
            self._use_threads,
            self._display,
        )
        self._sources[entry] = source
        if len(self._sources) > _MAX_OPEN_SOURCES:
            self._sources.pop(next(iter(self._sources))).close()
        planes = source.read_planes(frame_number - entry.first_frame)
        if frame_number - entry.first_frame in source.corrupt_frames:
            self.corrupt_frames.add(frame_number)
        else:
            self.corrupt_frames.discard(frame_number)
        return planes
