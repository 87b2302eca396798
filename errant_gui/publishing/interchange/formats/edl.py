"""Writer of CMX 3600 edit decision lists, with one event per shot."""

import re
import unicodedata
from pathlib import Path

from errant_gui.publishing.interchange.model import InterchangeFormat, InterchangeReport
lazy from errant_gui.core.destinations import OutputFiles
lazy from errant_gui.core.errors import ErrantError
lazy from errant_gui.core.staged_output import staged_output
lazy from errant_gui.core.timecode import parse_timecode
lazy from errant_gui.project.export_checks import get_protected_paths
lazy from errant_gui.project.film import Film
lazy from errant_gui.project.project import Project
lazy from errant_gui.publishing.interchange.media_link import describe_continuous_source
lazy from errant_gui.shots.lists.formats.edl import (
    PART_TITLE_TEMPLATE,
    RATE_COMMENT_PREFIX,
    get_edl_part_path,
    parse_part_title,
)

MAX_EVENTS_PER_FILE = 999
_RESERVED_REEL_NAMES = {"", "AX", "AUX", "BL", "BLK", "BLACK", "BARS"}
"""Editing programs interpret these as black, color bars or no reel."""


def _get_reel_name(film: Film) -> str:
    letters = re.sub("[^A-Z0-9]", "", unicodedata.normalize("NFKD", film.path.stem).upper())[:8]
    return f"FILM{film.id:02d}" if letters in _RESERVED_REEL_NAMES else letters


def write_edl(project: Project, film: Film, output_path: Path, force: bool) -> InterchangeReport:
    """Write as many files as `MAX_EVENTS_PER_FILE` requires."""
    clock = film.index.media_clock
    reel_name = _get_reel_name(film)
    max_timecode_count = parse_timecode("23:59:59:00", clock.rate, clock.is_drop_frame)
    if clock.get_timecode_count(film.index.frames) > max_timecode_count:
        raise ErrantError(
            f"The timecodes of {film.name} run past midnight, which an EDL cannot hold. "
            "Give the film an earlier start timecode, or export OpenTimelineIO."
        )
    timecode_ranges = [
        (clock.get_timecode(shot.frames.start), clock.get_timecode(shot.frames.stop))
        for shot in film.shots
    ]
    # At a variable rate, a very short shot can round to zero length.
    timecode_ranges = [(start, end) for start, end in timecode_ranges if start != end]
    events_by_file = [
        timecode_ranges[first : first + MAX_EVENTS_PER_FILE]
        for first in range(0, len(timecode_ranges), MAX_EVENTS_PER_FILE)
    ]
    paths = [
        get_edl_part_path(output_path, file_number)
        for file_number in range(1, len(events_by_file) + 1)
    ]
    for path in paths[1:]:
        _require_continuation_file(path)
    texts_by_name = {}
    for file_number, (path, events) in enumerate(zip(paths, events_by_file, strict=True), 1):
        title = (
            f"{reel_name} {PART_TITLE_TEMPLATE.format(file_number, len(events_by_file))}"
            if len(events_by_file) > 1
            else reel_name
        )
        lines = [
            f"TITLE: {title}",
            f"FCM: {'DROP' if clock.is_drop_frame else 'NON-DROP'} FRAME",
        ]
        for event_number, (start, end) in enumerate(events, 1):
            lines += [
                "",
                f"{event_number:03d}  {reel_name:<8} V     C        {start} {end} {start} {end}",
            ]
            lines.append(f"* FROM CLIP NAME: {' '.join(film.name.splitlines())}")
            if event_number == 1 and film.index.is_image_sequence:
                lines.append(f"{RATE_COMMENT_PREFIX}{clock.rate}")
        texts_by_name[path.name] = "\n".join([*lines, ""])
    obsolete_paths = [path for path in _list_continuation_files(output_path) if path not in paths]
    destination = OutputFiles(paths, get_protected_paths(project), force, obsolete_paths)
    with staged_output(destination) as staged_directory:
        for name, text in texts_by_name.items():
            (staged_directory / name).write_text(text, "utf-8", "replace", "\r\n")
    warnings = []
    if len(paths) > 1:
        warnings.append(
            f"One EDL holds only {MAX_EVENTS_PER_FILE} shots, so keep these files together."
        )
    if film.index.is_segmented:
        warnings.append(describe_continuous_source(film))
    if clock.has_variable_rate:
        warnings.append("The film's rate varies, so its cuts are at the nearest timecodes.")
    return InterchangeReport(paths, warnings)


def _read_part_title(path: Path) -> tuple[int, int] | None:
    """Return the part number and the part count if `path` is a file of a split EDL."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return parse_part_title(file.readline(200).decode("ascii", "replace"))


def _list_continuation_files(first_path: Path) -> list[Path]:
    """Return the other existing parts of the split EDL that starts at `first_path`, if any."""
    _, part_count = _read_part_title(first_path) or (1, 1)
    return [
        path
        for part_number in range(2, part_count + 1)
        if _read_part_title(path := get_edl_part_path(first_path, part_number))
        == (part_number, part_count)
    ]


def _require_continuation_file(path: Path) -> None:
    """Raise `ErrantError` unless `path` is absent or is a file of a split EDL.

    `force` may overwrite the continuation files of an EDL, but no other file with such a name.
    """
    if path.is_file() and _read_part_title(path) is None:
        raise ErrantError(
            f"The list needs the name {path.name} too, which is taken. Choose another name."
        )


FORMAT = InterchangeFormat(
    name="edl",
    suffix=".edl",
    write=write_edl,
    sort_key=3,
    command_help="Write a film's shots as a CMX 3600 edit list, in one file for each 999.",
    menu_text="Export Edit List (EDL)…",
    menu_description="This film's shots, as CMX 3600.",
)
