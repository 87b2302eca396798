"""Numbering of the frames of consecutive video segments, in chunks."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from errant_gui.core.decode_overrides import ReelMode
from errant_gui.core.errors import FilmError
from errant_gui.core.text_format import format_count
from errant_gui.core.timecode import format_frame_rate
from errant_gui.media.container import create_corrupt_film_error
from errant_gui.media.dvd import validate_unencrypted
from errant_gui.media.film_layout import resolve_segments
from errant_gui.media.frame_table import SegmentedTable, SegmentEntry, VideoFrameTable
from errant_gui.media.packet_scanner import continue_packet_scan, start_packet_scan
from errant_gui.media.packets import VideoDemuxer
from errant_gui.media.segment import FilmLayout, Segment
from errant_gui.media.timestamps import compute_stored_timestamps
lazy from errant_gui.media.reel_streams import find_reel_streams

_MIN_INITIAL_FRAME_COUNT = 250
_MAX_PACKETS_BEFORE_FRAME = 2_000
_ASPECT_TOLERANCE = 0.03
_RATE_TOLERANCE = 0.02


@dataclass(frozen=True)
class _Geometry:
    size: tuple[int, int]
    display_aspect: float
    rotation: int

    def __str__(self) -> str:
        rotation_text = f", rotated by {self.rotation}°" if self.rotation else ""
        return f"{self.size[0]} × {self.size[1]} at {self.display_aspect:.2f}:1{rotation_text}"


def _read_geometry(segment: Segment) -> _Geometry:
    with closing(VideoDemuxer(segment)) as demuxer:
        packets = (packet for _, packet in demuxer.iter_from_start())
        for batch in (islice(packets, _MAX_PACKETS_BEFORE_FRAME), [None]):
            for packet in batch:
                for frame in demuxer.decode_packet(packet):
                    pixel_aspect = float(demuxer.stream.sample_aspect_ratio or 1)
                    aspect = pixel_aspect * frame.width / frame.height
                    return _Geometry((frame.width, frame.height), aspect, -frame.rotation % 360)
    raise create_corrupt_film_error(segment.path)


def _format_segment_name(segment: Segment) -> str:
    stream_text = "" if segment.stream_index is None else f", stream {segment.stream_index}"
    return f"“{segment.path.parent.name}/{segment.path.name}”{stream_text}"


def _validate_geometry(segments: Sequence[Segment]) -> None:
    """Raise `FilmError` unless `segments` can be scaled to one size without distortion."""
    expected = _read_geometry(segments[0])
    for segment in segments[1:]:
        actual = _read_geometry(segment)
        aspect_error = abs(actual.display_aspect / expected.display_aspect - 1)
        if aspect_error > _ASPECT_TOLERANCE or actual.rotation != expected.rotation:
            raise FilmError(
                f"{_format_segment_name(segment)} is {actual}, but "
                f"{_format_segment_name(segments[0])} is {expected}. The reels of a film need the "
                "same frame shape and rotation. Open them as separate films, or convert one."
            )


def locate_entry(segments: Sequence[Segment], entry: SegmentEntry) -> Segment:
    return replace(segments[entry.segment_index], stream_index=entry.stream_index)


def start_segment_scan(
    path: Path, layout: FilmLayout | None, mode: ReelMode
) -> VideoFrameTable | SegmentedTable:
    """Scan the start of the video at `path`. `layout` is None for a single file."""
    segments = layout.segments if layout else (Segment(path),)
    warnings = layout.warnings if layout else ()
    entries: list[SegmentEntry] = []
    for segment_index, segment in enumerate(segments):
        if segment.extents:
            validate_unencrypted(segment)
        streams = find_reel_streams(segment, mode)
        warnings += streams.warnings
        entries += [
            SegmentEntry(segment_index, stream_index, streams.is_simultaneous)
            for stream_index in streams.indices
        ] or [SegmentEntry(segment_index, is_dvd_title=bool(segment.extents))]
    if layout is None and len(entries) == 1:
        table = start_packet_scan(segments[0])
        return replace(table, warnings=(*warnings, *table.warnings))
    _validate_geometry([locate_entry(segments, entry) for entry in entries])
    noun = "file" if len(entries) == len(segments) else "video stream"
    description = (layout and layout.description) or f"{format_count(len(entries), noun)}, joined"
    segmented_table = SegmentedTable(tuple(entries), description, warnings)
    while segmented_table.frames < _MIN_INITIAL_FRAME_COUNT and not segmented_table.is_complete:
        segmented_table = _scan_chunk(segments, segmented_table)
    return segmented_table


def continue_segment_scan(path: Path, table: SegmentedTable) -> SegmentedTable:
    """Scan the next chunk of packets and return the extended `table`."""
    return _scan_chunk(resolve_segments(path, table.segment_count), table)


def _scan_chunk(segments: Sequence[Segment], table: SegmentedTable) -> SegmentedTable:
    entries = list(table.segments)
    index, entry = next(
        (index, entry)
        for index, entry in enumerate(entries)
        if entry.table is None or not entry.table.is_complete
    )
    segment = locate_entry(segments, entry)
    if entry.table is None:
        entry = replace(entry, first_frame=table.frames)
        video_table = start_packet_scan(segment)
    else:
        video_table = continue_packet_scan(segment, entry.table)
    entries[index] = replace(entry, table=video_table)
    warnings = table.warnings
    if video_table.is_complete:
        name = _format_segment_name(segment)
        warnings += tuple(f"{name}: {warning}" for warning in video_table.warnings)
        rate, first_rate = (
            compute_stored_timestamps(other_table)[0].rate
            for other_table in (video_table, table.segments[0].table or video_table)
        )
        if abs(rate / first_rate - 1) > _RATE_TOLERANCE:
            warnings += (
                f"{name} runs at {format_frame_rate(rate)} frames a second, and the first reel at "
                f"{format_frame_rate(first_rate)}. Each keeps its rate unless you set one.",
            )
    return replace(table, segments=tuple(entries), warnings=warnings)
