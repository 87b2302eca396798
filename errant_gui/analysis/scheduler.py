"""Scheduler that submits planned tasks to workers, saves their results and handles failures."""

import logging
import queue
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

from errant_gui.analysis.content_check import (
    may_have_changed,
    store_content_hash,
    verify_fingerprint,
)
from errant_gui.analysis.frame_digests import FrameDigestStore
from errant_gui.analysis.planner import TaskPlanner
from errant_gui.analysis.progress import AnalysisProgress, ProgressEstimator
from errant_gui.analysis.tasks import AnalysisTask, TaskClaim, TaskStage
from errant_gui.concurrency.cancellation import CancellationToken
from errant_gui.concurrency.executors import (
    ClusterExecutor,
    JobExecutor,
    LocalExecutor,
    format_crash_message,
    get_cpu_count,
)
from errant_gui.core.errors import ErrantError, FilmError, FilmMissingError
from errant_gui.media.content_hash import hash_content
from errant_gui.motion.flow.backends import FLOW_BACKENDS
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.film import Film
from errant_gui.project.project import Project

_log = logging.getLogger(__name__)

_CRASHES_BEFORE_ISOLATION = 2
"""A worker crash fails every task in its pool. After this many crashes a task runs in isolation,
and one more crash identifies it as the cause."""


@dataclass(frozen=True)
class AnalysisFailure:
    """A frame range of a film that could not be analyzed. Other frames are not affected."""

    film_id: int
    frames: range
    error: ErrantError


def _get_file_key(film: Film) -> tuple[object, ...]:
    return film.id, film.path, film.index.fingerprint


class AnalysisScheduler:
    """Scheduler of a project's analysis tasks.

    `run` blocks the calling thread. All other public methods may be called from any thread.
    """

    def __init__(
        self,
        project: Project,
        *,
        film_ids: Collection[int] | None = None,
        worker_count: int | None = None,
        cluster_address: str | None = None,
        on_progress: Callable[[AnalysisProgress], None] = lambda progress: None,
        on_notification: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.failures: tuple[AnalysisFailure, ...] = ()
        self._project = project
        self._film_ids = film_ids
        self._on_progress = on_progress
        self._on_notification = on_notification
        self._worker_count = worker_count or get_cpu_count()
        self._bulk_executor: JobExecutor = (
            ClusterExecutor(cluster_address)
            if cluster_address
            else LocalExecutor(self._worker_count, low_priority=True)
        )
        if cluster_address and self._bulk_executor.capacity == 1:
            on_notification("The cluster has no workers yet. Start some with “dask worker”.")
        # A separate pool keeps dictionary fits and the focused shot from waiting for bulk tasks.
        self._priority_executor = LocalExecutor(min(self._worker_count, 2), low_priority=True)
        self._callback_queue: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._running_tasks: dict[Future[Any], tuple[AnalysisTask, JobExecutor]] = {}
        self._failed_claims: set[TaskClaim] = set()
        self._crash_counts: Counter[TaskClaim] = Counter()
        self._readability: dict[tuple[object, ...], bool] = {}
        self._hash_executor = ThreadPoolExecutor(1, "content-hash")
        self._hash_token = CancellationToken()
        self._hashing_films: dict[int, Film] = {}
        self._focus: tuple[int, int] | None = None
        self._previous_focus: tuple[int, int] | None = None
        self._is_paused = self._is_closing = False
        self._exhausted_queues: set[tuple[str, int]] = set()
        self._digest_store = FrameDigestStore()
        self._progress_estimator = ProgressEstimator(project)

    def set_focus(self, film_id: int, frame: int) -> None:
        """Assign the highest priority to the shot containing `frame`."""
        if self._focus != (film_id, frame):
            self._previous_focus = self._focus
            self._focus = (film_id, frame)
            self._callback_queue.put(lambda: None)

    def request_replan(self) -> None:
        """Plan the tasks again after a change to the project."""
        self._callback_queue.put(self._invalidate_plans)

    def pause(self) -> None:
        """Let the running tasks finish, and start no new tasks except dictionary fits."""
        self._is_paused = True
        self.request_replan()

    def cancel(self) -> None:
        """Pause, and cancel the running tasks."""
        self._is_paused = True
        self._callback_queue.put(self._cancel_running_tasks)

    def resume(self) -> None:
        """Resume scheduling, and retry the failed tasks."""
        self._is_paused = False
        self.retry_failures()

    def retry_failures(self) -> None:
        self._callback_queue.put(self._reset_failures)

    def close(self) -> None:
        """Make `run` return."""
        self._is_closing = True
        self.request_replan()

    def run(self, on_fatal_error: Callable[[ErrantError], None] | None = None) -> None:
        """Run tasks until none remain. A fatal error, such as a full disk, is raised.

        If `on_fatal_error` is given, a fatal error is passed to it and pauses the scheduler.
        The call then starts work at the first `set_focus` and returns only after `close`.
        """
        try:
            while not self._is_closing:
                try:
                    if self._focus or on_fatal_error is None:
                        self._start_tasks()
                    self._report_progress()
                    if not (self._running_tasks or self._hashing_films or on_fatal_error):
                        return
                    self._callback_queue.get()()
                    while not self._callback_queue.empty():
                        self._callback_queue.get()()
                except ErrantError as error:
                    if on_fatal_error is None:
                        raise
                    self._is_paused = True
                    self._cancel_running_tasks()
                    on_fatal_error(error)
                    self._report_progress()
                    self._callback_queue.get()()
        finally:
            self._hash_token.cancel()
            self._hash_executor.shutdown(cancel_futures=True)
            self._cancel_running_tasks()

    def _list_films(self) -> list[Film]:
        """Return the films to analyze, with the focused film first."""
        films = self._project.films.values()
        selected_films = [
            film for film in films if self._film_ids is None or film.id in self._film_ids
        ]
        return sorted(
            selected_films, key=lambda film: self._focus is None or film.id != self._focus[0]
        )

    def _report_progress(self) -> None:
        tasks = [task for task, _ in self._running_tasks.values()]
        progress = self._progress_estimator.estimate_progress(
            self._list_films(), tasks, self._is_paused
        )
        if not tasks and (film := next(iter(self._hashing_films.values()), None)):
            progress = replace(progress, activity=f"Checking {film.display_name}")
        self._on_progress(progress)

    def _invalidate_plans(self, changed_film: Film | None = None) -> None:
        """Invalidate the plans of films that share arrays with `changed_film`, or of all films."""
        for film in self._project.films.values():
            if changed_film is None or film.index.key == changed_film.index.key:
                self._exhausted_queues -= {
                    (queue_name, film.id) for queue_name in ("fits", "whole")
                }
                self._progress_estimator.invalidate_film(film)

    def _skip_if_exhausted(
        self, queue_name: str, film: Film, tasks: Iterator[AnalysisTask]
    ) -> Iterator[AnalysisTask]:
        """Yield `tasks` unless this queue was exhausted, so that finished films cost no time."""
        if (queue_name, film.id) not in self._exhausted_queues:
            yield from tasks
            self._exhausted_queues.add((queue_name, film.id))

    def _is_readable(self, film: Film) -> bool:
        """Return whether to decode `film`. A file that may have changed waits for its hash."""
        key = _get_file_key(film)
        if key not in self._readability:
            try:
                verify_fingerprint(film)
                is_suspect = may_have_changed(film)
            except ErrantError as error:
                self._mark_unreadable(film, error)
            else:
                self._readability[key] = not is_suspect
                if (is_suspect or not film.sha256) and self._project.writable:
                    self._start_hashing(film)
        return self._readability[key]

    def _mark_unreadable(self, film: Film, error: ErrantError) -> None:
        if self._readability.get(_get_file_key(film), True):
            self._readability[_get_file_key(film)] = False
            self.failures += (AnalysisFailure(film.id, range(film.index.frames), error),)

    def _start_hashing(self, film: Film) -> None:
        if film.id not in self._hashing_films:
            self._hashing_films[film.id] = film
            future = self._hash_executor.submit(
                hash_content, film.path, self._hash_token, film.index.is_segmented
            )
            future.add_done_callback(
                lambda _: self._callback_queue.put(partial(self._collect_hash, film, future))
            )

    def _collect_hash(self, hashed_film: Film, future: Future[tuple[str, str]]) -> None:
        del self._hashing_films[hashed_film.id]
        film = self._project.films.get(hashed_film.id)
        if film is None:
            return
        has_failed = any(
            failure.film_id == film.id and isinstance(failure.error, FilmError)
            for failure in self.failures
        )
        if has_failed:
            return
        self._readability.pop(_get_file_key(film), None)
        if _get_file_key(film) != _get_file_key(hashed_film):
            return
        try:
            if store_content_hash(self._project, film, *future.result()):
                self._invalidate_plans()
                self._on_notification(
                    f"Pictures in {film.display_name} have changed, so it is analysed again."
                )
        except FilmError as error:
            self._mark_unreadable(film, error)

    def _is_result_stale(self, task: AnalysisTask) -> bool:
        """Return whether the video file was modified while `task` decoded it."""
        film = self._project.films.get(task.film.id)
        if film is None or task.stage is TaskStage.FIT or film.index.is_image_sequence:
            return False
        if film.index.fingerprint != task.film.index.fingerprint:
            return True
        try:
            is_stale = may_have_changed(film)
        except FilmError:
            is_stale = True
        if is_stale and self._readability.get(_get_file_key(film)):
            del self._readability[_get_file_key(film)]
        return is_stale

    def _start_tasks(self) -> None:
        active_claims = {claim for task, _ in self._running_tasks.values() for claim in task.claims}
        if any(self._crash_counts[claim] >= _CRASHES_BEFORE_ISOLATION for claim in active_claims):
            return
        bulk_size = self._bulk_executor.capacity
        planner = TaskPlanner(
            self._project,
            self._project.settings,
            lambda claim: claim not in active_claims and claim not in self._failed_claims,
            bulk_size,
            # The window lists the shots first, although that decodes each frame twice.
            None if self._focus else self._digest_store,
            self._failed_claims,
        )
        self._digest_store.discard_unused(self._project.films.values(), planner.list_digest_ranges)
        for executor, tasks, ignore_capacity in self._iter_task_queues(planner):
            while (ignore_capacity or self._has_capacity(executor, bulk_size)) and (
                task := next(tasks, None)
            ):
                needs_isolation = any(
                    self._crash_counts[claim] >= _CRASHES_BEFORE_ISOLATION for claim in task.claims
                )
                if not (needs_isolation and self._running_tasks):
                    self._submit_task(task, executor)
                    active_claims.update(task.claims)
                if needs_isolation:
                    return

    def _has_capacity(self, executor: JobExecutor, bulk_size: int) -> bool:
        if executor is self._priority_executor:
            return (
                sum(task_executor is executor for _, task_executor in self._running_tasks.values())
                < executor.capacity
            )
        return (
            sum(task.stage is not TaskStage.FIT for task, _ in self._running_tasks.values())
            < bulk_size
        )

    def _iter_task_queues(
        self, planner: TaskPlanner
    ) -> Iterator[tuple[JobExecutor, Iterator[AnalysisTask], bool]]:
        """Yield `(executor, tasks, ignore_capacity)` in order of decreasing priority."""
        films = self._list_films()
        for film in films:
            self._is_readable(film)  # Report a missing or changed file even while paused.
        film_id, frame = self._focus or (None, 0)
        focused_films = [film for film in films[:1] if film.id == film_id]
        for film in focused_films:
            yield self._priority_executor, planner.plan_fits(film, [film.get_shot_at(frame)]), False
        if not self._is_paused:
            for film in filter(self._is_readable, focused_films):
                previous_focus = self._previous_focus
                if previous_focus and previous_focus[0] == film.id:
                    # Otherwise playback faster than the analysis leaves every shot incomplete.
                    yield (
                        self._priority_executor,
                        planner.plan_shot_if_half_done(film, previous_focus[1]),
                        False,
                    )
                yield self._priority_executor, planner.plan_shot(film, frame), False
                # Indexing ignores capacity so that playback cannot starve it.
                yield self._bulk_executor, planner.plan_indexing(film), True
                upcoming_tasks = chain(
                    planner.plan_shot(film, frame), planner.plan_next_shots(film, frame)
                )
                yield (
                    self._bulk_executor,
                    (task for task in upcoming_tasks if task.stage is not TaskStage.FIT),
                    False,
                )
        for film in films:
            yield (
                self._priority_executor,
                self._skip_if_exhausted("fits", film, planner.plan_fits(film, film.shots)),
                False,
            )
        if not self._is_paused:
            for film in filter(self._is_readable, films):
                film_tasks = planner.plan_film(film, frame if film.id == film_id else 0)
                yield self._bulk_executor, self._skip_if_exhausted("whole", film, film_tasks), False
            for film in filter(self._is_readable, films):
                yield self._bulk_executor, planner.plan_speculative_flow(film), False

    def _submit_task(self, task: AnalysisTask, executor: JobExecutor) -> None:
        if task.stage is TaskStage.FLOW:
            FLOW_BACKENDS[self._project.settings.flow.method].check_available()
        future = executor.submit(task.job)
        self._running_tasks[future] = task, executor
        start_time = time.monotonic()
        future.add_done_callback(
            lambda _: self._callback_queue.put(
                partial(self._collect_result, future, time.monotonic() - start_time)
            )
        )

    def _collect_result(self, future: Future[Any], seconds: float) -> None:
        if future not in self._running_tasks:
            return
        task, _ = self._running_tasks.pop(future)
        self._invalidate_plans(task.film)
        if self._is_result_stale(task):
            return
        try:
            result = future.result()
        except CorruptCacheError as cache_error:
            self._project.results.invalidate_corrupt_file(cache_error)
            self._on_notification(f"{task.film.name}: {cache_error} It is being computed again.")
        except BrokenExecutor:
            self._handle_worker_crash(task)
        except FilmMissingError as error:
            self._mark_unreadable(task.film, error)
        except ErrantError as error:
            self._record_failure(task, str(error))
        except Exception as error:
            _log.debug("A task failed", exc_info=error)
            self._record_failure(task, f"{type(error).__name__}: {error}")
        else:
            task.save_result(result)
            self._progress_estimator.record_duration(task, seconds)
            for claim in task.claims:
                del self._crash_counts[claim]

    def _handle_worker_crash(self, task: AnalysisTask) -> None:
        self._crash_counts.update(task.claims)
        if max(self._crash_counts[claim] for claim in task.claims) > _CRASHES_BEFORE_ISOLATION:
            self._record_failure(task, format_crash_message("The worker process died each time."))
        else:
            self._on_notification("A worker process died. Its work is being done again.")

    def _record_failure(self, task: AnalysisTask, cause: str) -> None:
        self._failed_claims.update(task.claims)
        location = f"frames {task.frames.start}–{task.frames.stop} of {task.film.name}"
        error = ErrantError(f"{task.stage.value} failed for {location}. {cause}")
        self.failures += (AnalysisFailure(task.film.id, task.frames, error),)

    def _reset_failures(self) -> None:
        self.failures = ()
        self._failed_claims.clear()
        self._crash_counts.clear()
        self._readability.clear()
        self._invalidate_plans()

    def _cancel_running_tasks(self) -> None:
        self._running_tasks.clear()
        self._invalidate_plans()
        self._priority_executor.terminate()
        self._bulk_executor.terminate()
