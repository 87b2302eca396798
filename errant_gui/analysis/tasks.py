"""Analysis tasks: indexing, cut detection, optical flow and dictionary fitting."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

from errant_gui.analysis import worker_functions
from errant_gui.analysis.frame_digests import FrameDigestStore
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.media.index import FilmIndex
from errant_gui.project.film import Film, Shot, get_cut_detection_key
from errant_gui.project.project import Project
lazy from errant_gui.shots.detection.detector import add_context_frames


class TaskStage(Enum):
    INDEX = "Indexing"
    CUTS = "Finding cuts"
    FLOW = "Measuring motion"
    FIT = "Learning the dictionary"


TaskClaim = tuple[object, range]
"""Identifier of one output of a task: its storage location and its frame range."""


@dataclass(frozen=True, eq=False)
class AnalysisTask:
    """A unit of analysis work, with the outputs that it claims."""

    stage: TaskStage
    film: Film
    frames: range
    claims: tuple[TaskClaim, ...]
    job: Callable[[], Any]
    """Picklable callable that runs in a worker process."""
    save_result: Callable[[Any], None]
    """Callback that stores the result of `job`. It runs on the scheduler's thread."""
    precedes_cuts: bool = False
    """Whether this flow task reads frames for cut detection, so that its shots are unknown."""


def get_index_claim(film: Film) -> TaskClaim:
    return (film.id, film.decode_overrides), range(0)


def get_cut_detection_claim(film: Film, frame_range: range) -> TaskClaim:
    return (get_cut_detection_key(film.index), film.index.frames), frame_range


def create_index_task(project: Project, film: Film) -> AnalysisTask:
    return _create_index_task(
        project, film, partial(worker_functions.refine_index, film.path, film.index)
    )


def create_format_task(project: Project, film: Film, blocks: list[bytes]) -> AnalysisTask:
    """Return a task that adds the format changes in `blocks`, which cover `film`, to its index."""
    return _create_index_task(
        project, film, partial(worker_functions.apply_format_scan, film.index, blocks)
    )


def _create_index_task(project: Project, film: Film, job: Callable[[], FilmIndex]) -> AnalysisTask:
    save_result = partial(project.advance_index, film.id, film.index)
    return AnalysisTask(
        TaskStage.INDEX, film, range(film.index.frames), (get_index_claim(film),), job, save_result
    )


def create_cut_detection_task(
    project: Project, film: Film, frame_range: range, digest_store: FrameDigestStore | None
) -> AnalysisTask:
    """Return a task that detects the exclusions in `frame_range`.

    It also finds the cuts and scans for format changes, if those are unknown.
    """
    index = film.index
    read_range = add_context_frames(index, frame_range)
    # With an imported shot list, the detected boundaries identify its gradual transitions.
    find_cuts = bool(film.get_undetected_chunks(frame_range))
    job = partial(
        worker_functions.scan_frames,
        film.path,
        index.extract_range(read_range),
        frame_range,
        find_cuts,
        index.needs_format_scan,
        digest_store.get_digests(index, read_range) if digest_store else {},
    )

    def save_result(result: worker_functions.FrameScan) -> None:
        project.add_frame_signatures(index, result.signature_blocks)
        if result.format_block:
            project.add_format_scan(index, frame_range, result.format_block)
        if digest_store and result.has_format_change:
            digest_store.mark_format_change(index)
        project.add_detected_exclusions(index, frame_range, result.exclusions)
        if find_cuts:
            project.add_detected_boundaries(index, frame_range, result.boundaries)

    return AnalysisTask(
        TaskStage.CUTS,
        film,
        frame_range,
        (get_cut_detection_claim(film, frame_range),),
        job,
        save_result,
    )


def create_flow_task(
    project: Project,
    film: Film,
    chunks: list[range],
    settings: ProjectSettings,
    digest_store: FrameDigestStore | None,
) -> AnalysisTask:
    """Return a task that solves adjacent `chunks`, and adds their frames to `digest_store`."""
    cache = project.results.get_flow_cache(film, settings)
    pairs = range(chunks[0].start, chunks[-1].stop)
    excerpt = film.index.extract_range(range(pairs.start, pairs.stop + 1))
    # With an imported shot list, the scan that provides the frame signatures may never run.
    signature_ranges = [
        range(chunk.start, chunk.stop + 1)
        for chunk in chunks
        if film.edits.listed
        and not any(chunk.start in done and chunk.stop in done for done in film.detected_boundaries)
    ]

    # The first frame's format record depends on its predecessor, so the previous task provides it.
    digest_frames = range(pairs.start + 1 if pairs.start else 0, pairs.stop + 1)

    def save_result(result: worker_functions.FlowResult) -> None:
        project.add_frame_signatures(film.index, result.signature_blocks)
        for chunk, flow in zip(chunks, result.flows, strict=True):
            cache.save_flow(chunk, flow)
        if digest_store:
            digest_store.add_digests(film.index, result.digests)

    job = partial(
        worker_functions.solve_flow,
        film.path,
        excerpt,
        chunks,
        settings.flow,
        signature_ranges,
        digest_frames if digest_store else range(0),
        film.index.needs_format_scan,
    )
    claims = tuple((cache, chunk) for chunk in chunks)
    precedes_cuts = digest_store is not None and not film.edits.listed
    return AnalysisTask(TaskStage.FLOW, film, pairs, claims, job, save_result, precedes_cuts)


def create_fit_task(
    project: Project, film: Film, shot: Shot, settings: ProjectSettings
) -> AnalysisTask:
    cache = project.results.get_dictionary_cache(film, shot, settings)
    dictionary_settings = film.get_dictionary_settings(shot, settings.dictionary)
    job = partial(
        worker_functions.fit_dictionary,
        project.results.get_flow(film, shot, settings),
        dictionary_settings,
        film.get_fit_pairs(shot, settings.dictionary),
    )
    save_result = partial(cache.save_decomposition, shot.frames)
    return AnalysisTask(TaskStage.FIT, film, shot.frames, ((cache, shot.frames),), job, save_result)
