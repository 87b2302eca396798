"""Search of every frame for format changes, and its result in the film's index.

The indexer's sparse samples cannot see a short passage. The analysis therefore measures each frame
that cut detection decodes, and calls `apply_format_scan` once it has covered the film.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from errant_gui.media.format_changes import AreaPassage, FormatChanges, ScanPassage
from errant_gui.media.format_scanner import FormatScanner, decode_records
from errant_gui.media.index import FilmIndex
from errant_gui.media.index_assembly import assemble_index, resolve_cadence
from errant_gui.media.letterbox import has_gray_bars
from errant_gui.media.passage_detection import detect_area_passages, detect_scan_passages
from errant_gui.media.reader import FilmReader


def attach_format_scanner(reader: FilmReader, frames: range) -> FormatScanner:
    """Return a scanner that measures `frames` when `reader` reads them in ascending order.

    The frame before `frames` must be read first.
    """
    index = reader.index
    previous_frame = index.to_stored_frame(frames.start - 1) if frames.start else None
    scanner = FormatScanner(
        map(index.to_stored_frame, frames), previous_frame, index.look.stored_size
    )
    reader.on_decoded = scanner.add_frame
    return scanner


def apply_format_scan(index: FilmIndex, blocks: Iterable[bytes]) -> FilmIndex:
    """Return the complete `index` with the changes in `blocks`, the records of all its frames.

    Frame numbers are unchanged. The key is unchanged unless a passage was found.
    """
    records = decode_records(blocks)
    samples = index.evidence.samples
    detected, _ = resolve_cadence(samples, index.settings)
    size = detected.typical_frame.size
    profiles = [
        profile for sample in samples for profile in sample.glimpses if profile.size == size
    ]

    def to_stored_frames[T: (AreaPassage, ScanPassage)](passages: list[T]) -> tuple[T, ...]:
        def convert_frame(frame: int) -> int:
            return index.to_stored_frame(frame) if frame < index.frames else index.stored_frames

        return tuple(
            replace(passage, start=convert_frame(passage.start), stop=convert_frame(passage.stop))
            for passage in passages
        )

    areas = (
        [] if has_gray_bars(profiles) else detect_area_passages(records, detected.active_area, size)
    )
    scans = detect_scan_passages(records, detected.cadence.fields)
    changes = FormatChanges(to_stored_frames(areas), to_stored_frames(scans))
    evidence = replace(index.evidence, changes=changes)
    return assemble_index(index.fingerprint, index.settings, index.catalogue, evidence, 1.0)


def has_passages(index: FilmIndex, block: bytes) -> bool:
    """Return whether the records in `block`, taken alone, differ from the format of `index`."""
    records = decode_records([block])
    area = index.look.turn.get_inverse().transform_area(index.active_area)
    return bool(
        detect_area_passages(records, area, index.look.stored_size)
        or detect_scan_passages(records, index.cadence.fields)
    )


def scan_film_format(
    path: Path, index: FilmIndex, on_progress: Callable[[float], None] = lambda fraction: None
) -> FilmIndex:
    """Decode every frame of the complete `index`, and return it with its format changes."""
    if not index.needs_format_scan:
        return index
    with FilmReader(path, index, threads=True) as reader:
        scanner = attach_format_scanner(reader, range(index.frames))
        for frame in range(index.frames):
            reader.read_stored_planes(index.to_stored_frame(frame))
            on_progress(frame / index.frames)
    return apply_format_scan(index, [scanner.encode_records()])
