"""Parsing of CMX 3600 edit decision lists. Record timecodes locate each shot in the film."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from errant_gui.core.errors import ShotListError
from errant_gui.core.timecode import parse_frame_rate
from errant_gui.shots.lists.frame_mapper import map_to_frames
from errant_gui.shots.lists.model import (
    ParsedShotList,
    ShotList,
    ShotListEntry,
    ShotListTarget,
    TimeUnit,
)
from errant_gui.shots.lists.source_file import (
    ShotListFile,
    guard_file_access,
    validate_file_size,
    validate_line_count,
)
from errant_gui.shots.lists.time_parser import get_sort_value

_TIMECODE = r"\d\d?[:;.]\d\d[:;.]\d\d[:;.,]\d{2,3}"
_EVENT_START = (
    r"\s*\d+\s+(?:\S.*?\s+)??(?P<track>[ABV][AV\d/]*|NONE)\s+(?P<edit>C|D|W\d+|K(?:\s*[BO])?)\s+"
)
_EVENT_PATTERN = re.compile(
    rf"{_EVENT_START}(?:\(F\)\s+)?(?:(?P<frames>\d+)\s+)?{_TIMECODE}\s+{_TIMECODE}"
    rf"\s+(?P<start>{_TIMECODE})\s+(?P<end>{_TIMECODE})\s*",
    re.IGNORECASE,
)
_LOCATOR_PATTERN = re.compile(rf"\s*\*\s*LOC:\s*({_TIMECODE})")
_MARKER_PATTERN = re.compile(r"\|M:")
"""DaVinci Resolve's comment on an event that is a marker."""
_MAX_LINE_LENGTH = 300
PART_TITLE_TEMPLATE = "ERRANT PART {} OF {}"
"""Title suffix of each file of an EDL that was split because it has too many events for one."""
RATE_COMMENT_PREFIX = "* ERRANT FRAME RATE: "
"""Start of the comment that states the rate of an image sequence, which has none of its own."""


def get_edl_part_path(first_path: Path, part_number: int) -> Path:
    """Return the path of the 1-based `part_number` of a split EDL."""
    return (
        first_path if part_number == 1 else first_path.with_stem(f"{first_path.stem}-{part_number}")
    )


def parse_part_title(line: str) -> tuple[int, int] | None:
    """Return the part number and the part count from the first line of a split EDL, else None."""
    match = re.search(PART_TITLE_TEMPLATE.format(r"(\d{1,3})", r"(\d{1,3})"), line)
    return (int(match[1]), int(match[2])) if match else None


def _find_part_paths(path: Path, lines: Sequence[str]) -> list[Path]:
    """Return the paths of all parts if `path` is one part of an EDL that Errant split, else []."""
    if (title := parse_part_title(lines[0])) is None:
        return []
    part_number, part_count = title
    first_path = path.with_name(path.stem.removesuffix(f"-{part_number}") + path.suffix)
    paths = [get_edl_part_path(first_path, number) for number in range(1, part_count + 1)]
    if path not in paths[part_number - 1 : part_number] or not all(map(Path.is_file, paths)):
        raise ShotListError(
            f"“{path.name}” is part {part_number} of {part_count} of a list. Put all "
            "the parts in one directory, under the names that Errant gave them."
        )
    return paths


def _match_event(line: str) -> re.Match[str] | None:
    """Match with runs of whitespace collapsed, on which the pattern would backtrack."""
    return _EVENT_PATTERN.fullmatch(" ".join(line[:_MAX_LINE_LENGTH].split()))


def is_edl(file: ShotListFile, _: ShotListTarget) -> bool:
    return any(map(_match_event, file.lines[:100]))


def read_edl(file: ShotListFile, target: ShotListTarget) -> ShotList:
    lines = file.lines
    if part_paths := _find_part_paths(file.path, lines):
        with guard_file_access(file.path):
            validate_file_size(file.path, sum(path.stat().st_size for path in part_paths))
        lines = [line for path in part_paths for line in ShotListFile(path).lines]
        validate_line_count(file.path, sum(1 for line in lines if line.strip()))
    return map_to_frames([_parse_events(lines)], target.index, target.unit)


def _is_single_frame(entry: ShotListEntry) -> bool:
    """Return whether the end is the next frame, without knowing the rate."""
    difference = get_sort_value(entry.end) - get_sort_value(entry.start)
    # `get_sort_value` counts a frame as 0.001, so the last frame of a second is almost 1 away.
    is_next_second = 0.9 < difference < 0.98 and entry.end[-2:] in ("00", "02")
    return math.isclose(difference, 0.001, abs_tol=1e-6) or is_next_second


def _find_markers(lines: Sequence[str], events: Sequence[ShotListEntry]) -> list[ShotListEntry]:
    """Return the starts of the shots if the list marks them instead of cutting at them, else []."""
    if any(map(_MARKER_PATTERN.search, lines)) or all(map(_is_single_frame, events)):
        markers = [ShotListEntry(event.line_number, event.start) for event in events]
    else:
        markers = [
            ShotListEntry(line_number, match[1])
            for line_number, line in enumerate(lines, 1)
            if len(events) == 1 and (match := _LOCATOR_PATTERN.match(line))
        ]
        if markers:
            markers.append(ShotListEntry(events[0].line_number, events[0].start))
    return sorted(markers, key=lambda marker: get_sort_value(marker.start))


def _parse_events(lines: Sequence[str]) -> ParsedShotList:
    """Parse the video events, ignoring audio events and keyed overlays."""
    entries = []
    drop_frame = None
    stored_rate = None
    for line_number, raw_line in enumerate(lines, 1):
        line = raw_line[:_MAX_LINE_LENGTH].upper()
        # Only the first FCM line describes the record timecodes; later ones describe the sources.
        if line.lstrip().startswith("FCM") and drop_frame is None:
            drop_frame = "NON" not in line
        if line.startswith(RATE_COMMENT_PREFIX):
            stored_rate = parse_frame_rate(line.removeprefix(RATE_COMMENT_PREFIX))
        if event := _match_event(line):
            is_video = event["track"] == "B" or "V" in event["track"]
            is_overlay = event["edit"][0] == "K" and event["edit"][-1] != "B"
            # A dissolve is preceded by a zero-length event that names the outgoing source.
            if is_video and not is_overlay and event["start"] != event["end"]:
                transition_frames = int(event["frames"] or 0) if event["edit"][0] in "DW" else 0
                entries.append(
                    ShotListEntry(
                        line_number,
                        event["start"],
                        event["end"],
                        transition_frames=transition_frames,
                    )
                )
        elif re.match(r"\s*\d{3,}\s", line):
            raise ShotListError(
                f"Line {line_number}: “{raw_line.strip()[:80]}” is not a complete event, with a "
                "track, an edit type and four timecodes. Export the list again as CMX 3600."
            )
    if not entries:
        raise ShotListError("The edit list has no video events. Export it with its video track.")
    markers = _find_markers(lines, entries)
    return ParsedShotList(
        markers or entries,
        "the markers" if markers else "the record timecodes",
        TimeUnit.TIMECODE,
        stored_rate=stored_rate,
        drop_frame=bool(drop_frame),
        is_edit_list=True,
    )
