"""Reading of a directory of images as a film."""

import os
import re
import unicodedata
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, chain, pairwise
from pathlib import Path

import numpy as np
lazy import av

from errant_gui.core.errors import FilmError
from errant_gui.media.container import (
    FilmTooLargeError,
    demux_packets,
    open_video_stream,
    translate_read_errors,
)
from errant_gui.media.frame_table import MAX_SUBSTITUTED_FRAMES, ImageSequenceTable
from errant_gui.media.planes import FramePlanes, apply_orientation, extract_planes
from errant_gui.media.serialization import OffsetArray

# If two files have the same stem, the format listed first is used.
_IMAGE_FORMATS = {
    "dpx": "DPX",
    "cin": "Cineon",
    "exr": "OpenEXR",
    "tif": "TIFF",
    "tiff": "TIFF",
    "png": "PNG",
    "bmp": "BMP",
    "ppm": "PNM",
}
_IMAGE_FORMATS |= {"pgm": "PNM", "jp2": "JPEG 2000", "j2k": "JPEG 2000", "j2c": "JPEG 2000"}
_IMAGE_FORMATS |= {"webp": "WebP", "jpg": "JPEG", "jpeg": "JPEG"}
_DIGITS_PATTERN = re.compile(r"(\d+)")


def _split_file_name(name: str) -> tuple[str, str]:
    stem, _, suffix = name.rpartition(".")
    return stem, suffix.lower()


def get_natural_sort_key(stem: str) -> tuple[str | int, ...]:
    """Return a key that sorts "frame 9" before "Frame 10".

    Strings and integers alternate in the key, which starts and ends with a string.
    """
    parts: list[str | int] = [
        *_DIGITS_PATTERN.split(unicodedata.normalize("NFKC", stem).casefold())
    ]
    parts[1::2] = map(int, parts[1::2])
    return tuple(parts)


def summarize_names(names: list[str]) -> str:
    first_name = os.fsencode(names[0]).decode(errors="replace")
    return f"“{first_name}”" + (f" and {len(names) - 1} more" if len(names) > 1 else "")


def is_image_entry(entry: os.DirEntry[str]) -> bool:
    return (
        entry.name[0] != "."
        and _split_file_name(entry.name)[1] in _IMAGE_FORMATS
        and entry.is_file()
    )


def scan_image_directory(directory: Path) -> tuple[ImageSequenceTable, list[int]]:
    """Return the frame table of the images in `directory`, and each frame's size in bytes."""
    with translate_read_errors(directory), os.scandir(directory) as entries:
        stats = {entry.name: entry.stat() for entry in entries if is_image_entry(entry)}
    sizes = {name: stat.st_size for name, stat in stats.items()}
    if not sizes:
        format_names = ", ".join(dict.fromkeys(_IMAGE_FORMATS.values()))
        raise FilmError(
            f"The folder “{directory.name}” holds no pictures ({format_names}). "
            "Choose the folder with the frames in it, or a video file."
        )
    sort_keys = _select_sequence_files(list(sizes))
    names = sorted(sort_keys, key=lambda name: (sort_keys[name], name))
    warnings = []
    if excluded_names := sorted(sizes.keys() - sort_keys.keys()):
        warnings.append(
            f"Left out, as no part of the numbered series: {summarize_names(excluded_names)}."
        )
    if names_after_gaps := _find_numbering_gaps(names, sort_keys):
        warnings.append(
            f"Pictures are missing from the numbering before {summarize_names(names_after_gaps)}. "
            "Frames are counted without them, so motion jumps there."
        )
    if empty_names := [name for name in names if not sizes[name]]:
        warnings.append(
            f"Empty, and so replaced by the picture before: {summarize_names(empty_names)}."
        )
    format_names = " and ".join(
        sorted({_IMAGE_FORMATS[_split_file_name(name)[1]] for name in names})
    )
    encoded_names = OffsetArray(np.array([os.fsencode(name) for name in names]))
    revision = zlib.crc32(np.array([stats[name].st_mtime for name in names], "<i8").tobytes())
    frame_table = ImageSequenceTable(
        f"Folder of {format_names} pictures", len(names), encoded_names, tuple(warnings), revision
    )
    return frame_table, [sizes[name] for name in names]


def join_image_tables(
    directories: Sequence[Path], tables: Sequence[ImageSequenceTable], warnings: Sequence[str]
) -> ImageSequenceTable:
    """Return the table of the images of all `directories`, whose own tables are `tables`."""
    *starts, frame_count = accumulate((table.frames for table in tables), initial=0)
    directory_warnings = (
        f"{summarize_names([directory.name])}: {warning}"
        for directory, table in zip(directories, tables, strict=True)
        for warning in table.warnings
    )
    return replace(
        tables[0],
        frames=frame_count,
        names=OffsetArray(np.concatenate([table.names.values for table in tables])),
        warnings=(*warnings, *directory_warnings),
        revision=zlib.crc32(repr([table.revision for table in tables]).encode()),
        segment_starts=tuple(starts),
    )


def _select_sequence_files(names: list[str]) -> dict[str, tuple[str | int, ...]]:
    """Map each file of the sequence to its sort key, excluding duplicates, posters and so on."""
    priority = {suffix: index for index, suffix in enumerate(_IMAGE_FORMATS)}
    lowest_priority_first = sorted(
        names, key=lambda name: (priority[_split_file_name(name)[1]], name), reverse=True
    )
    name_by_stem = {_split_file_name(name)[0]: name for name in lowest_priority_first}
    sort_keys = {name: get_natural_sort_key(stem) for stem, name in name_by_stem.items()}
    pattern_counts = Counter(key[::2] for key in sort_keys.values())
    sequence_keys = {name: key for name, key in sort_keys.items() if pattern_counts[key[::2]] > 2}
    return sequence_keys if len(sequence_keys) >= 0.75 * len(sort_keys) else sort_keys


def _find_numbering_gaps(
    names: list[str], sort_keys: dict[str, tuple[str | int, ...]]
) -> list[str]:
    """Return the names whose number exceeds the previous one by more than the typical step."""
    steps = {}
    for previous_name, name in pairwise(names):
        previous_key = sort_keys[previous_name]
        key = sort_keys[name]
        if len(key) > 1 and len(previous_key) > 1 and previous_key[:-2] == key[:-2]:
            steps[name] = int(key[-2]) - int(previous_key[-2])
    typical_step, typical_count = (Counter(steps.values()).most_common(1) or [(0, 0)])[0]
    return (
        [name for name, step in steps.items() if step > typical_step]
        if 2 * typical_count > len(steps)
        else []
    )


class ImageSequenceSource:
    """Source of stored frames from an image sequence, each rotated by its own orientation tag.

    An unreadable image keeps its frame number, is replaced by the previous image and is added to
    `corrupt_frames`.
    """

    def __init__(self, directories: Sequence[Path], frame_table: ImageSequenceTable) -> None:
        self._directories = directories
        self._segment_starts = frame_table.segment_starts or (0,)
        self._names = frame_table.names
        self._view = frame_table.metadata.view
        self.pixel_aspect = self._view.pixel_aspect or Fraction(1)
        self._decode_cached = lru_cache(maxsize=3)(self._decode_image)
        self.corrupt_frames: set[int] = set()
        with translate_read_errors(directories[0]):
            directories[0].stat()

    def close(self) -> None:
        self._decode_cached.cache_clear()

    def read_planes(self, frame_number: int) -> FramePlanes | None:
        """Return the stored frame, or None if neither it nor a recent predecessor is readable."""
        for candidate_frame in range(
            frame_number, max(frame_number - MAX_SUBSTITUTED_FRAMES, -1), -1
        ):
            if candidate_frame not in self.corrupt_frames and (
                planes := self._decode_cached(candidate_frame)
            ):
                return planes
            self.corrupt_frames.add(candidate_frame)
        return None

    def _decode_image(self, frame_number: int) -> FramePlanes | None:
        directory = self._directories[bisect_right(self._segment_starts, frame_number) - 1]
        image_path = directory / os.fsdecode(bytes(self._names[frame_number]))
        with translate_read_errors(image_path):
            image_path.open(
                "rb"
            ).close()  # A missing or locked file is an error, not a corrupt frame.
        try:
            with suppress(av.FFmpegError), open_video_stream(image_path) as (container, stream):
                for frame in chain.from_iterable(
                    map(stream.decode, demux_packets(container, stream))
                ):
                    planes = extract_planes(frame, self._view)
                    return planes.replace_arrays(
                        *(apply_orientation(array, planes.orientation) for array in planes.arrays)
                    )
        except FilmTooLargeError:
            raise
        except FilmError:
            pass
        return None
