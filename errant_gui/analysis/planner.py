"""Planning of analysis tasks from the stored results, so that any run can resume any other."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from errant_gui.analysis import tasks
from errant_gui.analysis.frame_digests import FrameDigestStore
from errant_gui.analysis.tasks import AnalysisTask, TaskClaim
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.project.array_cache import PAIRS_PER_CHUNK
from errant_gui.project.chunks import get_covering_chunks
from errant_gui.project.film import CUT_SEARCH_CHUNK_SIZE, Film, Shot
from errant_gui.project.project import Project
lazy from errant_gui.shots.detection.detector import add_context_frames

MAX_CHUNKS_PER_TASK = 6
"""Larger flow tasks seek less often; smaller ones lose less work when interrupted."""


@dataclass(frozen=True)
class TaskPlanner:
    """Lazy generator of pending tasks. `is_unclaimed` is evaluated when a task is generated."""

    project: Project
    settings: ProjectSettings
    is_unclaimed: Callable[[TaskClaim], bool]
    worker_count: int
    digest_store: FrameDigestStore | None = None
    """If given, flow precedes cut detection, which then reads digests and decodes nothing."""
    failed_claims: Collection[TaskClaim] = ()

    def plan_shot(self, film: Film, frame: int) -> Iterator[AnalysisTask]:
        """Yield the pending tasks that the shot containing `frame` needs for its streaklines."""
        shot = film.get_shot_at(frame)
        if shot.is_final:
            yield from self._plan_exclusion_detection(film, shot.frames)
            yield from self.plan_fits(film, [shot])
            if not self.project.results.has_decomposition(film, shot, self.settings):
                yield from self._plan_flow(film, shot.pairs)
            return
        # The shot ends at the nearest cut on each side, so search outward one chunk at a time.
        unsearched_chunks = film.get_unsearched_chunks(shot.frames)
        current_chunks = [chunk for chunk in unsearched_chunks if frame in chunk]
        previous_chunks = [chunk for chunk in unsearched_chunks if chunk.stop <= frame][-1:]
        next_chunks = [chunk for chunk in unsearched_chunks if chunk.start > frame][:1]
        yield from self._plan_cut_detection(film, current_chunks or previous_chunks + next_chunks)
        # The flow just after `frame` is needed regardless of where the cuts are.
        yield from self._plan_flow(film, range(frame, frame + 3 * PAIRS_PER_CHUNK))

    def plan_shot_if_half_done(self, film: Film, frame: int) -> Iterator[AnalysisTask]:
        """Yield the tasks of the shot containing `frame` if about half of its flow is stored."""
        pairs = film.get_shot_at(frame).pairs
        missing_chunks = self.project.results.get_missing_flow_chunks(film, pairs, self.settings)
        if sum(map(len, missing_chunks)) <= len(pairs) / 2 + PAIRS_PER_CHUNK:
            yield from self.plan_shot(film, frame)

    def plan_next_shots(
        self, film: Film, frame: int, shot_count: int = 2
    ) -> Iterator[AnalysisTask]:
        """Yield the tasks of the `shot_count` shots after the one containing `frame`."""
        shot_number = film.get_shot_at(frame).number
        for shot in film.shots[shot_number : shot_number + shot_count]:
            yield from self.plan_shot(film, shot.frames.start)

    def plan_fits(self, film: Film, shots: Iterable[Shot]) -> Iterator[AnalysisTask]:
        """Yield a dictionary fit for each of `shots` whose flow is complete."""
        results = self.project.results
        settings = self.settings
        for shot in shots:
            cache = results.get_dictionary_cache(film, shot, settings)
            needs_fit = shot.is_final and shot.frames not in cache
            if (
                needs_fit
                and self.is_unclaimed((cache, shot.frames))
                and not results.get_missing_flow_chunks(film, shot.pairs, settings)
            ):
                yield tasks.create_fit_task(self.project, film, shot, settings)

    def plan_indexing(self, film: Film) -> Iterator[AnalysisTask]:
        if film.index.provisional and self.is_unclaimed(tasks.get_index_claim(film)):
            yield tasks.create_index_task(self.project, film)

    def plan_film(self, film: Film, frame: int) -> Iterator[AnalysisTask]:
        """Yield all cut detection, then flow from the shot at `frame` onward, wrapping around.

        With a `digest_store`, cut detection follows the flow through the film instead.
        """
        yield from self.plan_indexing(film)
        if film.index.provisional:
            return
        if self._get_digest_store(film):
            yield from self._plan_single_pass(film)
        else:
            frame_count = film.index.frames
            # Solve a few flow chunks first, to provide timings for the ETA.
            yield from self._plan_flow(film, range(min(4 * PAIRS_PER_CHUNK, frame_count - 1)))
            yield from self._plan_cut_detection(
                film, film.get_unsearched_chunks(range(frame_count))
            )
            yield from self._plan_exclusion_detection(film, range(frame_count))
            yield from self._plan_format_scan(film)
            start = film.get_shot_at(frame).frames.start
            yield from self._plan_flow(film, range(start, frame_count - 1))
            yield from self._plan_flow(film, range(start))

    def list_digest_ranges(self, film: Film) -> list[range]:
        """Return the frame ranges that the pending cut detection of `film` reads."""
        if film.index.provisional:
            return [range(film.index.frames)]
        return [add_context_frames(film.index, chunk) for chunk in self._list_scan_chunks(film)]

    def _list_scan_chunks(self, film: Film) -> list[range]:
        """Return the chunks that lack their cuts, their exclusions or their format scan."""
        frames = range(film.index.frames)
        chunks = set(film.get_unsearched_chunks(frames))
        if self.settings.dictionary.skip_transitions:
            chunks.update(film.get_unscreened_chunks(frames))
        if film.index.needs_format_scan:
            all_chunks = get_covering_chunks(frames, CUT_SEARCH_CHUNK_SIZE, len(frames))
            chunks.update(all_chunks - self.project.read_format_scan(film.index).keys())
        return sorted(chunks, key=lambda chunk: chunk.start)

    def _get_digest_store(self, film: Film) -> FrameDigestStore | None:
        """Return `digest_store` if flow should precede the cut detection of `film`.

        A format change invalidates all flow, so from its first sign the scan goes first.
        """
        store = self.digest_store
        if store is None or store.has_format_change(film.index):
            return None
        return store if self.list_digest_ranges(film) else None

    def _plan_single_pass(self, film: Film) -> Iterator[AnalysisTask]:
        """Yield the scan of each chunk whose flow is stored or has failed, then the other flow."""
        results = self.project.results
        cache = results.get_flow_cache(film, self.settings)
        for chunk in self._list_scan_chunks(film):
            frames = add_context_frames(film.index, chunk)
            pairs = range(max(frames.start - 1, 0), frames.stop - 1)
            missing_chunks = results.get_missing_flow_chunks(film, pairs, self.settings)
            if all((cache, item) in self.failed_claims for item in missing_chunks):
                yield from self._plan_cut_detection(film, [chunk])
        yield from self._plan_flow(film, range(film.index.frames - 1))

    def plan_speculative_flow(self, film: Film) -> Iterator[AnalysisTask]:
        """Yield flow tasks for idle workers during indexing.

        Their results are wasted only if the detected frame format changes.
        """
        if film.index.provisional:
            pair_count = film.index.frames - 1
            yield from self._plan_flow(film, range(pair_count - pair_count % PAIRS_PER_CHUNK))

    def _plan_cut_detection(
        self, film: Film, frame_ranges: Sequence[range]
    ) -> Iterator[AnalysisTask]:
        for frame_range in frame_ranges:
            if self.is_unclaimed(tasks.get_cut_detection_claim(film, frame_range)):
                yield tasks.create_cut_detection_task(
                    self.project, film, frame_range, self.digest_store
                )

    def _plan_exclusion_detection(self, film: Film, frames: range) -> Iterator[AnalysisTask]:
        """Yield tasks for chunks whose cuts came from a shot list or from version 0.2."""
        if self.settings.dictionary.skip_transitions:
            chunks = film.get_unscreened_chunks(frames)
            yield from self._plan_cut_detection(
                film, [chunk for chunk in chunks if not film.get_unsearched_chunks(chunk)]
            )

    def _plan_format_scan(self, film: Film) -> Iterator[AnalysisTask]:
        """Yield tasks for the chunks that cut detection did not scan, or else the index update."""
        if not film.index.needs_format_scan:
            return
        frame_count = film.index.frames
        chunks = get_covering_chunks(range(frame_count), CUT_SEARCH_CHUNK_SIZE, frame_count)
        blocks = self.project.read_format_scan(film.index)
        if missing_chunks := [chunk for chunk in chunks if chunk not in blocks]:
            yield from self._plan_cut_detection(film, missing_chunks)
        elif self.is_unclaimed(tasks.get_index_claim(film)):
            yield tasks.create_format_task(self.project, film, [blocks[chunk] for chunk in chunks])

    def _plan_flow(self, film: Film, pairs: range) -> Iterator[AnalysisTask]:
        results = self.project.results
        cache = results.get_flow_cache(film, self.settings)
        missing_chunks = results.get_missing_flow_chunks(film, pairs, self.settings)
        unclaimed_chunks = [chunk for chunk in missing_chunks if self.is_unclaimed((cache, chunk))]
        # Without a playhead no urgent task waits for a worker, so tasks can be twice as large.
        size_factor = 2 if self.digest_store else 1
        while unclaimed_chunks:
            # Tasks get smaller toward the end, so that the workers finish together.
            chunk_count = size_factor * len(unclaimed_chunks) // (2 * self.worker_count)
            chunk_count = min(max(chunk_count, 1), size_factor * MAX_CHUNKS_PER_TASK)
            task_chunks = unclaimed_chunks[:chunk_count]
            while task_chunks[-1].stop - task_chunks[0].start > sum(map(len, task_chunks)):
                task_chunks.pop()
            unclaimed_chunks = unclaimed_chunks[len(task_chunks) :]
            yield tasks.create_flow_task(
                self.project, film, task_chunks, self.settings, self._get_digest_store(film)
            )
