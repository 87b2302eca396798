"""Detection of the cuts and exclusions that an export needs and its project has not stored."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from errant_gui.analysis.worker_functions import detect_boundaries, scan_frames
from errant_gui.concurrency.executors import get_cpu_count
from errant_gui.project.film import Film
from errant_gui.slowmo.export.parallel import map_in_parallel

_SEARCH_CHUNK_FRAMES = 200


def expand_range(frame_range: range, margin: int, film: Film) -> range:
    return range(
        max(frame_range.start - margin, 0), min(frame_range.stop + margin, film.index.frames)
    )


def intersect_ranges(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))


def detect_missing_cuts(
    film: Film, frame_range: range, on_progress: Callable[[float], None] = lambda fraction: None
) -> Film:
    """Return `film` with all shot boundaries in `frame_range` detected."""
    unsearched_ranges = [
        intersect_ranges(chunk, frame_range) for chunk in film.get_undetected_chunks(frame_range)
    ]
    detected = dict(film.detected_boundaries)
    search_results = map_in_parallel(
        partial(detect_boundaries, film.path, film.index), unsearched_ranges, get_cpu_count()
    )
    for completed_count, (searched_range, (boundaries, _)) in enumerate(
        zip(unsearched_ranges, search_results, strict=True), 1
    ):
        detected[searched_range] = tuple(boundaries)
        on_progress(completed_count / len(unsearched_ranges))
    return replace(film, detected_boundaries=detected)


def detect_enclosing_cuts(film: Film, frame_range: range, searched_range: range) -> Film:
    """Return `film` with cuts detected from `searched_range` to the ends of the enclosing shots."""
    start, stop = searched_range.start, searched_range.stop
    frame_count = film.index.frames
    while not (shot := film.get_shot_at(frame_range[0])).is_final and shot.frames.start < start:
        film = detect_missing_cuts(film, range(max(start - _SEARCH_CHUNK_FRAMES, 0), start))
        start -= _SEARCH_CHUNK_FRAMES
    while not (shot := film.get_shot_at(frame_range[-1])).is_final and shot.frames.stop > stop:
        film = detect_missing_cuts(film, range(stop, min(stop + _SEARCH_CHUNK_FRAMES, frame_count)))
        stop += _SEARCH_CHUNK_FRAMES
    return film


def detect_missing_exclusions(film: Film, frame_range: range) -> Film:
    """Return `film` with the exclusions detected in all shots that overlap `frame_range`."""
    shots = film.get_shots_in(frame_range)
    shot_frames = range(shots[0].frames.start, shots[-1].frames.stop)
    unscreened_ranges = [
        intersect_ranges(chunk, shot_frames) for chunk in film.get_unscreened_chunks(shot_frames)
    ]
    scan_range = partial(
        scan_frames, film.path, film.index, find_cuts=False, scan_format=False, digests={}
    )
    scans = map_in_parallel(scan_range, unscreened_ranges, get_cpu_count())
    detected = dict(zip(unscreened_ranges, (tuple(scan.exclusions) for scan in scans), strict=True))
    return replace(film, detected_exclusions={**film.detected_exclusions, **detected})
