"""Lists of each shot's first and last frame without a header, as TransNetV2 writes them."""

from collections.abc import Sequence
from itertools import pairwise

from errant_gui.core.errors import ShotListError
from errant_gui.shots.lists.columns import has_time_cells
from errant_gui.shots.lists.frame_mapper import MAX_OVERRUN_SECONDS, map_to_frames
from errant_gui.shots.lists.headers import parse_header
from errant_gui.shots.lists.model import (
    ParsedShotList,
    ShotList,
    ShotListEntry,
    ShotListTarget,
    ShotListUnit,
    TimeUnit,
)
from errant_gui.shots.lists.rows import DELIMITERS, split_rows
from errant_gui.shots.lists.source_file import ShotListFile
from errant_gui.shots.lists.time_parser import MAX_TIME_LENGTH, detect_unit_suffix, parse_integer

MAX_TRANSITION_SECONDS = 4
"""A longer gap between two shots is a shot of its own."""
_SAMPLE_LINE_COUNT = 50
"""Lines that rule out most other tables before the whole file is split."""
_MIN_COVERAGE = 0.9
"""A list that covers less of the film's frames may count seconds, so it is read as a table."""


def _parse_frame_number(text: str) -> int:
    if len(text) > MAX_TIME_LENGTH or text.startswith("-") or detect_unit_suffix(text):
        raise ValueError(text)
    return int(parse_integer(text))


def _split_pairs(lines: Sequence[str], delimiter: str) -> list[tuple[int, int, int]]:
    """Return the pairs, skipping titles and comments, or [] at a header or any other row."""
    pairs = []
    for row in split_rows("\n".join(lines), delimiter):
        cells = list(filter(None, row.cells))
        if has_time_cells(row):
            try:
                first, last = map(_parse_frame_number, cells)
            except ValueError:
                return []
            pairs.append((row.line_number, first, last))
        elif len(cells) == 2 or any(
            parse_header(cell).role or parse_header(cell).unit for cell in cells
        ):
            return []
    return pairs


def _parse_pairs(file: ShotListFile) -> list[tuple[int, int, int]]:
    """Return (line number, first, last) of each shot, or [] if the file has another structure."""
    sample_lines = file.lines[:_SAMPLE_LINE_COUNT]
    delimiter = next((item for item in DELIMITERS if _split_pairs(sample_lines, item)), None)
    pairs = _split_pairs(file.lines, delimiter) if delimiter else []
    is_ordered = all(first <= last for _, first, last in pairs) and all(
        previous[2] < following[1] for previous, following in pairwise(pairs)
    )
    return pairs if is_ordered else []


def is_frame_pair_list(file: ShotListFile, target: ShotListTarget) -> bool:
    if not (pairs := _parse_pairs(file)):
        return False
    if target.unit is not ShotListUnit.AUTOMATIC:
        return target.unit.unit is TimeUnit.FRAMES
    index = target.index
    max_frame = index.stored_frames + MAX_OVERRUN_SECONDS * index.media_clock.rate
    covers_film = _MIN_COVERAGE * index.frames <= pairs[-1][2] + 1 <= max_frame
    return covers_film or file.path.name.endswith(".scenes.txt")


def _infer_unit(first_frame: int, last_frame: int, target: ShotListTarget) -> ShotListUnit:
    """Return stored frames from 0, unless the list ends exactly where another counting does."""
    index = target.index
    units_by_last_frame = {
        index.frames: ShotListUnit.FRAMES_FROM_1,
        index.stored_frames: ShotListUnit.STORED_FROM_1,
    }
    if first_frame == 0:
        units_by_last_frame.clear()
    if index.frames != index.stored_frames:
        units_by_last_frame[index.frames - 1] = ShotListUnit.FRAMES_FROM_0
    return units_by_last_frame.get(last_frame, ShotListUnit.STORED_FROM_0)


def read_frame_pairs(file: ShotListFile, target: ShotListTarget) -> ShotList:
    """Return the shots. A gap is a transition, and the next shot starts in its middle."""
    pairs = _parse_pairs(file)
    unit = target.unit
    if unit is ShotListUnit.AUTOMATIC:
        unit = _infer_unit(pairs[0][1], pairs[-1][2], target)
    origin = int(unit in (ShotListUnit.FRAMES_FROM_1, ShotListUnit.STORED_FROM_1))
    if pairs[0][1] < origin:
        raise ShotListError(f"Line {pairs[0][0]}: a list of {unit.label} cannot start at 0.")
    max_gap = MAX_TRANSITION_SECONDS * target.index.media_clock.rate
    starts = [first for _, first, _ in pairs]
    stops = [last + 1 for _, _, last in pairs]
    transition_count = 0
    for pair_index, (stop, next_start) in enumerate(zip(stops, starts[1:], strict=False)):
        if 0 < next_start - stop <= max_gap:
            stops[pair_index] = starts[pair_index + 1] = (stop + next_start) // 2
            transition_count += 1
    # A fade at either end of the film belongs to the adjacent shot.
    if starts[0] <= max_gap:
        starts[0] = origin
    frame_count = target.index.stored_frames if "stored" in unit else target.index.frames
    if 0 < frame_count + origin - stops[-1] <= max_gap:
        stops[-1] = frame_count + origin
    entries = [
        ShotListEntry(line_number, str(start), str(stop))
        for (line_number, _, _), start, stop in zip(pairs, starts, stops, strict=True)
    ]
    notes = (f"Gaps taken as transitions: {transition_count}.",) if transition_count else ()
    parsed_list = ParsedShotList(entries, "the frame pairs", is_edit_list=True, notes=notes)
    return map_to_frames([parsed_list], target.index, unit)
