"""Progress and remaining-time estimation for an analysis."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from errant_gui.core import text_format
from errant_gui.project.film import Film
lazy from errant_gui.analysis.tasks import AnalysisTask, TaskStage
lazy from errant_gui.project.project import Project

_CUT_DETECTION_WEIGHT = 0.1
"""Weight of cut detection in the progress fraction, relative to 1 for flow."""
_TIMING_WINDOW_SIZE = 15


@dataclass(frozen=True)
class AnalysisProgress:
    """Completed fraction (0 to 1), current activity, speed and ETA of an analysis."""

    fraction: float = 0.0
    activity: str = ""
    """Empty when nothing is running."""
    frames_per_second: float | None = None
    seconds_left: float | None = None
    paused: bool = False

    def __str__(self) -> str:
        phrases = [self.activity]
        if self.frames_per_second:
            phrases.append(f"{self.frames_per_second:.0f} frames/s")
        if self.seconds_left is not None:
            phrases.append(f"{text_format.format_eta(self.seconds_left)} left")
        return " · ".join(phrases)


def _describe_task(task: AnalysisTask, film: Film) -> str:
    if task.stage is TaskStage.INDEX:
        return f"Indexing {film.display_name}, {film.index.progress:.0%}"
    if task.stage is TaskStage.CUTS:
        return f"Finding cuts in {film.display_name}"
    if task.precedes_cuts:
        return (
            f"Analysing frame {task.frames.start:,} of {film.index.frames:,} in {film.display_name}"
        )
    shot = film.get_shot_at(task.frames[len(task.frames) // 2])
    return f"Analysing shot {shot.number:,} of {len(film.shots):,} in {film.display_name}"


class ProgressEstimator:
    """Estimator of progress from the per-frame durations of recent tasks of each stage."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._seconds_per_frame: dict[TaskStage, deque[float]] = defaultdict(
            lambda: deque(maxlen=_TIMING_WINDOW_SIZE)
        )
        self._remaining_counts: dict[int, tuple[Film, object, int, int]] = {}

    def record_duration(self, task: AnalysisTask, seconds: float) -> None:
        self._seconds_per_frame[task.stage].append(seconds / len(task.frames))

    def invalidate_film(self, film: Film) -> None:
        """Drop the cached frame counts of `film` after its stored arrays have changed."""
        self._remaining_counts.pop(film.id, None)

    def _count_remaining_frames(self, film: Film) -> tuple[int, int]:
        """Return the number of frames not searched for cuts, and the number without flow."""
        settings = self._project.settings
        frames = range(film.index.frames)
        if self._remaining_counts.get(film.id, ())[:2] != (film, settings.flow):
            missing_chunks = self._project.results.get_missing_flow_chunks(
                film, frames[:-1], settings
            )
            unsearched_count = sum(map(len, film.get_unsearched_chunks(frames)))
            self._remaining_counts[film.id] = (
                film,
                settings.flow,
                unsearched_count,
                sum(map(len, missing_chunks)),
            )
        return self._remaining_counts[film.id][2:]

    def _get_seconds_per_frame(self, stage: TaskStage) -> float:
        # Use the low median because a worker's first task includes the process start-up time.
        return median_low(self._seconds_per_frame[stage] or [0.0])

    def estimate_progress(
        self, films: Sequence[Film], running_tasks: Sequence[AnalysisTask], paused: bool
    ) -> AnalysisProgress:
        remaining_counts = [self._count_remaining_frames(film) for film in films]
        unsearched_count = sum(counts[0] for counts in remaining_counts)
        missing_flow_count = sum(counts[1] for counts in remaining_counts)
        total_work = sum(film.index.frames for film in films) * (1 + _CUT_DETECTION_WEIGHT)
        fraction = (
            1 - (missing_flow_count + unsearched_count * _CUT_DETECTION_WEIGHT) / total_work
            if total_work
            else 0.0
        )
        if not running_tasks:
            return AnalysisProgress(fraction, paused=paused)
        bulk_tasks = [
            task for task in running_tasks if task.stage is not TaskStage.FIT
        ] or running_tasks
        task = bulk_tasks[0]
        activity = _describe_task(task, self._project.films.get(task.film.id, task.film))
        if len(self._seconds_per_frame[TaskStage.FLOW]) < 3 or task.stage not in (
            TaskStage.CUTS,
            TaskStage.FLOW,
        ):
            return AnalysisProgress(fraction, activity, paused=paused)
        seconds_left = (
            unsearched_count * self._get_seconds_per_frame(TaskStage.CUTS)
            + missing_flow_count * self._get_seconds_per_frame(TaskStage.FLOW)
        ) / len(bulk_tasks)
        frame_counts_final = not any(film.index.provisional for film in films)
        seconds_per_frame = self._get_seconds_per_frame(task.stage)
        frames_per_second = len(bulk_tasks) / seconds_per_frame if seconds_per_frame else None
        return AnalysisProgress(
            fraction,
            activity,
            frames_per_second,
            seconds_left if frame_counts_final else None,
            paused,
        )
