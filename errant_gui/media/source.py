"""Common interface of video files and image sequences: frame table, fingerprint and frames."""

import hashlib
import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from errant_gui.core.decode_overrides import ReelMode
from errant_gui.core.errors import FilmError
from errant_gui.media.container import open_regular_file, translate_read_errors
from errant_gui.media.display_decoding import DisplayDecoding
from errant_gui.media.film_layout import find_layout, resolve_segments
from errant_gui.media.frame_table import (
    FrameTable,
    ImageSequenceTable,
    SegmentedTable,
    VideoFrameTable,
)
from errant_gui.media.image_sequence import (
    ImageSequenceSource,
    join_image_tables,
    scan_image_directory,
)
from errant_gui.media.segment import ExtentReader, FilmLayout, Segment
from errant_gui.media.segmented_source import SegmentedSource
from errant_gui.media.video_source import VideoSource
lazy from errant_gui.media.packet_scanner import continue_packet_scan
lazy from errant_gui.media.segment_scanner import continue_segment_scan, start_segment_scan

StoredFrameSource = VideoSource | ImageSequenceSource | SegmentedSource

_HASH_BLOCK_BYTES = 1 << 16
_VIDEO_BLOCK_COUNT = 32


def open_frame_source(
    path: Path,
    frame_table: FrameTable,
    use_threads: bool = False,
    display: DisplayDecoding | None = None,
) -> StoredFrameSource:
    if isinstance(frame_table, SegmentedTable):
        return SegmentedSource(path, frame_table, use_threads, display)
    if isinstance(frame_table, VideoFrameTable):
        return VideoSource(Segment(path), frame_table, use_threads, display)
    segment_count = len(frame_table.segment_starts)
    segments = resolve_segments(path, segment_count) if segment_count else (Segment(path),)
    return ImageSequenceSource([segment.path for segment in segments], frame_table)


def _is_directory(path: Path) -> bool:
    with translate_read_errors(path):
        return path.is_dir()


def _select_evenly_spaced(item_count: int, sample_count: int) -> list[int]:
    return sorted(
        {
            sample_index * (item_count - 1) // (sample_count - 1)
            for sample_index in range(sample_count)
        }
    )


def _hash_blocks(file: io.RawIOBase, block_count: int) -> str:
    """Hash the file size and `block_count` evenly spaced blocks (all of a small file)."""
    size = file.seek(0, os.SEEK_END)
    digest = hashlib.sha256(str(size).encode())
    for block_index in _select_evenly_spaced(-(-size // _HASH_BLOCK_BYTES), block_count):
        file.seek(block_index * _HASH_BLOCK_BYTES)
        digest.update(file.read(_HASH_BLOCK_BYTES) or b"")
    return digest.hexdigest()[:32]


def _hash_file(path: Path, block_count: int) -> str:
    with translate_read_errors(path), open_regular_file(path) as file:
        return _hash_blocks(file, block_count)


def _hash_image_sequence(path: Path, frame_table: ImageSequenceTable, file_sizes: list[int]) -> str:
    digest = hashlib.sha256(
        frame_table.names.values.tobytes() + np.array(file_sizes, "<i8").tobytes()
    )
    for frame_number in _select_evenly_spaced(frame_table.frames, 16):
        if file_sizes[frame_number]:
            digest.update(
                _hash_file(path / os.fsdecode(frame_table.names[frame_number]), 4).encode()
            )
    return digest.hexdigest()[:32]


def _hash_segment(segment: Segment) -> str:
    if segment.extents:
        with translate_read_errors(segment.path), ExtentReader(segment.extents) as reader:
            return _hash_blocks(reader, _VIDEO_BLOCK_COUNT)
    if _is_directory(segment.path):
        return _hash_image_sequence(segment.path, *scan_image_directory(segment.path))
    return _hash_file(segment.path, _VIDEO_BLOCK_COUNT)


def _combine_hashes(layout: FilmLayout | None, hashes: Sequence[str]) -> str:
    """Return the fingerprint of a film with the segment `hashes`.

    A layout of one segment differs from the plain file, because their tables differ in type.
    """
    if layout is None:
        return hashes[0]
    return hashlib.sha256(" ".join(["segments", *hashes]).encode()).hexdigest()[:32]


def compute_fingerprint(path: Path, find_segments: bool = True) -> str:
    """Return a fast hash of the film's content, which moving or renaming it does not change.

    For a film that is already indexed, `find_segments` is `FilmIndex.is_segmented`.
    """
    layout = find_layout(path, find_segments)
    segments = layout.segments if layout else (Segment(path),)
    return _combine_hashes(layout, list(map(_hash_segment, segments)))


def build_layout_table(
    path: Path, layout: FilmLayout | None, mode: ReelMode
) -> tuple[str, FrameTable]:
    """Return the fingerprint of `layout`, and a frame table that covers at least its start."""
    segments = layout.segments if layout else (Segment(path),)
    directories = [segment.path for segment in segments if _is_directory(segment.path)]
    if not directories:
        fingerprint = _combine_hashes(layout, list(map(_hash_segment, segments)))
        return fingerprint, start_segment_scan(path, layout, mode)
    if video_paths := [segment.path for segment in segments if segment.path not in directories]:
        raise FilmError(
            f"“{directories[0].name}” is a directory of images and “{video_paths[0].name}” is a "
            "video file. The reels of a film must be of one kind. Open them as separate films."
        )
    hashes = []
    tables = []
    for directory in directories:
        table, file_sizes = scan_image_directory(directory)
        hashes.append(_hash_image_sequence(directory, table, file_sizes))
        tables.append(table)
    joined_table = join_image_tables(directories, tables, layout.warnings) if layout else tables[0]
    return _combine_hashes(layout, hashes), joined_table


def build_initial_frame_table(path: Path, mode: ReelMode) -> tuple[str, FrameTable]:
    """Return the film's fingerprint, and a frame table that covers at least its start."""
    return build_layout_table(path, find_layout(path, mode is not ReelMode.SINGLE), mode)


def extend_frame_table(path: Path, frame_table: FrameTable) -> FrameTable:
    """Return the incomplete `frame_table` with one more chunk of packets."""
    if isinstance(frame_table, SegmentedTable):
        return continue_segment_scan(path, frame_table)
    assert isinstance(frame_table, VideoFrameTable)
    return continue_packet_scan(Segment(path), frame_table)
