"""Background analysis of the open project, and access to its results."""

import threading
from functools import partial

from psygnal import Signal

from errant_gui.analysis import shot_results
from errant_gui.analysis.progress import AnalysisProgress
from errant_gui.analysis.shot_results import ShotAnalysis, ShotAnalysisCache, ShotStatus
from errant_gui.concurrency.latest_request import MainThreadDispatcher, raise_on_main_thread
from errant_gui.core.errors import ErrantError
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.film import Film, Shot
lazy from errant_gui.analysis.scheduler import AnalysisScheduler
lazy from errant_gui.project.camera_movement import CameraTrack, compute_camera_track
lazy from errant_gui.project.project import Project
lazy from errant_gui.project.shared_dictionary.flow_quality import FlowQuality, compute_flow_quality
lazy from errant_gui.session.film_result_worker import FilmResultWorker
lazy from errant_gui.session.shared_dictionary_worker import SharedDictionaryWorker


class AnalysisController:
    """Owns the scheduler's thread and the shared-dictionary worker.

    Use it only from the main thread, on which it also emits its signals.
    """

    changed = Signal()
    """Emitted when the progress or the results may have changed."""
    notification_posted = Signal(str)
    error_raised = Signal(ErrantError)

    def __init__(self, dispatch: MainThreadDispatcher) -> None:
        self.scheduler: AnalysisScheduler | None = None
        self.shared_dictionary_worker: SharedDictionaryWorker | None = None
        self._flow_quality_worker: FilmResultWorker[FlowQuality] | None = None
        self._camera_worker: FilmResultWorker[CameraTrack] | None = None
        self.progress = AnalysisProgress()
        self._dispatch = dispatch
        self._project: Project | None = None
        self._thread: threading.Thread | None = None
        self._analysis_cache = ShotAnalysisCache(self._on_corrupt_cache)

    def start(self, project: Project) -> None:
        """Start analyzing `project`. An analysis that was stopped while paused stays paused."""
        self._project = project
        self.scheduler = scheduler = AnalysisScheduler(
            project,
            on_progress=lambda progress: self._dispatch(
                partial(self._on_progress, project, progress)
            ),
            on_notification=lambda message: self._dispatch(
                partial(self.notification_posted.emit, message)
            ),
        )

        def run_scheduler() -> None:
            try:
                scheduler.run(
                    on_fatal_error=lambda error: self._dispatch(
                        partial(self.error_raised.emit, error)
                    )
                )
            except Exception as error:
                raise_on_main_thread(self._dispatch, error)

        self.shared_dictionary_worker = SharedDictionaryWorker(project, self._dispatch)
        self.shared_dictionary_worker.changed.connect(self.changed)
        self.shared_dictionary_worker.failed.connect(self._on_shared_dictionary_failed)
        self._flow_quality_worker = FilmResultWorker(
            project,
            self._dispatch,
            "flow quality",
            partial(compute_flow_quality, project.shared_dictionaries),
        )
        self._camera_worker = FilmResultWorker(
            project, self._dispatch, "camera movement", partial(compute_camera_track, project)
        )
        self._camera_worker.changed.connect(self.changed)
        self._flow_quality_worker.changed.connect(self.changed)
        if self.progress.paused:
            scheduler.pause()
        self._thread = threading.Thread(target=run_scheduler, name="analysis", daemon=True)
        self.changed.emit()  # Lets the session set the scheduler's focus before it starts.
        self._thread.start()

    def stop(self) -> None:
        if self.scheduler and self._thread:
            self.scheduler.close()
            self._thread.join()
        if self.shared_dictionary_worker:
            self.shared_dictionary_worker.close()
        if self._flow_quality_worker:
            self._flow_quality_worker.close()
        if self._camera_worker:
            self._camera_worker.close()
        self._camera_worker = None
        self._flow_quality_worker = None
        self.scheduler = None
        self._thread = None
        self.shared_dictionary_worker = None

    def get_flow_quality(self, film: Film) -> FlowQuality | None:
        """Return the weave and failures of `film`, or None. `changed` announces a newer result."""
        if not (self._flow_quality_worker and self._project and self._project.settings.flow.robust):
            return None
        return self._flow_quality_worker.get_result(film)

    def get_camera_track(self, film: Film) -> CameraTrack | None:
        """Return the camera track of `film`, or None. `changed` announces a newer result."""
        return self._camera_worker.get_result(film) if self._camera_worker else None

    def reset(self) -> None:
        """Stop the analysis, and discard its project and progress."""
        self.stop()
        self._project = None
        self.progress = AnalysisProgress()

    def pause(self) -> None:
        if self.scheduler:
            self.scheduler.pause()

    def cancel(self) -> None:
        if self.scheduler:
            self.scheduler.cancel()

    def resume(self) -> None:
        if self.scheduler:
            self.scheduler.resume()

    def request_replan(self) -> None:
        if self.scheduler:
            self.scheduler.request_replan()

    def get_unshared_analysis(self, film: Film, shot: Shot) -> ShotAnalysis | None:
        """Return the analysis of `shot` under its own dictionary, or None if it is not ready."""
        return (
            self._analysis_cache.get_analysis(self._project, film, shot) if self._project else None
        )

    def get_shot_status(self, film: Film, shot: Shot) -> ShotStatus:
        if self._project is None or self.scheduler is None:
            return ShotStatus(shot_results.ShotState.WAITING)
        return shot_results.get_shot_status(self._project, self.scheduler.failures, film, shot)

    def _on_progress(self, project: Project, progress: AnalysisProgress) -> None:
        if project is self._project:
            self.progress = progress
            self.changed.emit()

    def _on_shared_dictionary_failed(self, error: ErrantError) -> None:
        if self._project and isinstance(error, CorruptCacheError):
            self._project.results.invalidate_corrupt_file(error)
            self._on_corrupt_cache(f"{error} It is being computed again.")
        else:
            self.error_raised.emit(error)

    def _on_corrupt_cache(self, message: str) -> None:
        self.notification_posted.emit(message)
        self.request_replan()
