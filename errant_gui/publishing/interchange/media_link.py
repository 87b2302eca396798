"""Links from an exported file to its film that contain no home directory or user name."""

import os
from dataclasses import dataclass
from pathlib import Path

from errant_gui.core.private_paths import find_last_private_index
from errant_gui.media.film_layout import resolve_segments
from errant_gui.media.frame_table import SegmentedTable
from errant_gui.project.film import Film
from errant_gui.project.film_location import get_relative_path


@dataclass(frozen=True)
class MediaLink:
    """Unescaped URLs of a film. Each is None if it would identify a user or does not exist."""

    absolute_url: str | None
    relative_url: str | None


def create_media_link(film_path: Path, output_path: Path) -> MediaLink:
    """Return the link to `film_path`, which may be a path of another operating system."""
    posix_path = film_path.as_posix()
    private_index = find_last_private_index(film_path)
    absolute_url = None
    if private_index < 0:
        is_unc_path = posix_path.startswith("//")
        absolute_url = f"file:{posix_path}" if is_unc_path else f"file:///{posix_path.lstrip('/')}"
    output_directory = Path(os.path.normpath(output_path.absolute().parent))
    relative_path = film_path.is_absolute() and get_relative_path(film_path, output_directory)
    if not relative_path:
        return MediaLink(absolute_url, None)
    # A relative path repeats the parts of `film_path` that follow the common ancestor.
    repeated_count = sum(part != ".." for part in relative_path.split("/"))
    if private_index >= len(film_path.parts) - repeated_count:
        return MediaLink(absolute_url, None)
    prefix = "" if relative_path.startswith("../") else "./"
    return MediaLink(absolute_url, prefix + relative_path)


def describe_continuous_source(film: Film) -> str:
    """Return the warning for an export that refers to the segmented `film` as one source."""
    return (
        f"It refers to {film.name} as one source, whose timecodes run through the whole film. "
        "In the editing program, link a copy that is one video file."
    )


@dataclass(frozen=True)
class LinkedSource:
    """A file that holds `frames` of a film. `timecode` is its own, if it is one of several."""

    path: Path
    frames: range
    timecode: str | None = None
    start_seconds: float = 0.0
    """Time of its first frame in a video player."""


def list_reel_sources(film: Film) -> list[LinkedSource]:
    """Return the files of a film that is joined from whole video files, or [] for other films."""
    index = film.index
    table = index.catalogue
    if not isinstance(table, SegmentedTable) or any(
        entry.is_dvd_title or entry.stream_index is not None for entry in table.segments
    ):
        return []
    segments = resolve_segments(film.path, table.segment_count)
    starts = [
        index.to_film_frame(entry.first_frame - 1) + 1 if entry.first_frame else 0
        for entry, _ in table.scanned
    ]
    return [
        LinkedSource(
            segments[entry.segment_index].path,
            range(start, stop),
            reel_table.timecode,
            reel_table.start_seconds,
        )
        for (entry, reel_table), start, stop in zip(
            table.scanned, starts, [*starts[1:], index.frames], strict=True
        )
    ]
