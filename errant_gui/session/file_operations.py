"""Open, save, import and export operations, with their slow steps on a worker thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from psygnal import Signal

from errant_gui.concurrency.cancellation import CancellationToken, OperationCancelledError
from errant_gui.core.decode_overrides import DecodeOverrides, ReelMode
from errant_gui.core.errors import ErrantError, WriteError
from errant_gui.media.index import FilmIndex
from errant_gui.project.film import Film
from errant_gui.session import demo_film, recent_projects
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.figure_preview_worker import FigurePreviewWorker
from errant_gui.session.session import Session
from errant_gui.shots.lists.model import AmbiguousShotListError, ShotListUnit
lazy from errant_gui.analysis.film_import import (
    identify_film,
    import_film,
    probe_film,
    reindex_film,
)
lazy from errant_gui.analysis.index_upgrade import adapt_new_index
lazy from errant_gui.media.source import compute_fingerprint
lazy from errant_gui.project.deletion import delete_project
lazy from errant_gui.project.project import Project, find_project_directory
lazy from errant_gui.project.snapshots import copy_snapshots
lazy from errant_gui.publishing.interchange.importer import PendingImport, read_import
lazy from errant_gui.publishing.tables import export_data
lazy from errant_gui.relinking.preparation import PreparedRelink, prepare_relink
lazy from errant_gui.relinking.relink import plan_relink
lazy from errant_gui.session.resume_positions import find_resume_position
lazy from errant_gui.shots.lists.elan import is_elan_file


def _probe_opened_film(path: Path) -> FilmIndex:
    """Return the initial index. A VOB file that a recent project holds alone is read alone."""
    index = probe_film(path, DecodeOverrides())
    if index.is_segmented and path.is_file():
        file_fingerprint = compute_fingerprint(path, find_segments=False)
        if file_fingerprint != index.fingerprint and any(
            file_fingerprint in entry.fingerprints
            for entry in recent_projects.list_recent_projects()
        ):
            return probe_film(path, DecodeOverrides(reels=ReelMode.SINGLE))
    return index


class FileOperations:
    """Runs the session's file operations serially in the background."""

    activity_changed = Signal(str)
    """Emitted with a description of the running operation, or "" when none is running."""
    ambiguous_shot_list_found = Signal(Path, AmbiguousShotListError)
    """Emitted when a shot list has more than one valid interpretation."""
    cut_conflict_found = Signal(object)
    """Emitted with the `PendingImport` of an ELAN file that would overwrite the user's cuts."""
    relink_progressed = Signal(float, str)
    """Emitted with the completed fraction and the description of a relink's current step."""
    relink_stopped = Signal()
    """Emitted when a relink has stopped reading, whether it succeeded, failed or was cancelled."""
    relink_completed = Signal(object)
    """Emitted with the `RelinkReport`."""

    def __init__(self, session: Session, editor: ProjectEditor) -> None:
        self._session = session
        self._editor = editor
        self._executor = ThreadPoolExecutor(1, "files")
        self._pending_activities: list[str] = []
        self._is_closed = False
        self._requested_paths: Sequence[Path] = ()
        self._relink_token = CancellationToken()
        self.figure_preview_worker = FigurePreviewWorker(session.dispatch)

    def close(self) -> None:
        self._is_closed = True
        self.figure_preview_worker.close()
        self._executor.shutdown(cancel_futures=True)

    def submit[T](
        self, activity: str, function: Callable[[], T], on_done: Callable[[T], object]
    ) -> None:
        """Queue `function`, and pass its result to `on_done` on the main thread.

        Functions run one at a time, in order. `activity` is the text for the status bar.
        """

        def on_future_done(future: Future[T]) -> None:
            if self._is_closed:
                return
            self._pending_activities.remove(activity)
            self.activity_changed.emit(
                self._pending_activities[0] if self._pending_activities else ""
            )
            try:
                on_done(future.result())
            except ErrantError as error:
                self._session.error_raised.emit(error)

        self._pending_activities.append(activity)
        self.activity_changed.emit(self._pending_activities[0])
        future = self._executor.submit(function)
        future.add_done_callback(lambda _: self._session.dispatch(partial(on_future_done, future)))

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Open the projects in `paths`, then add the other paths to the open project as films."""
        self._requested_paths = paths
        film_paths = [path for path in paths if find_project_directory(path) is None]
        for path in paths:
            if directory := find_project_directory(path):
                self.submit(
                    f"Opening {directory.name}…", partial(Path, directory), self.open_project
                )
        for path in film_paths:
            probe = partial(_probe_opened_film, path)
            self.submit(
                f"Opening {path.name}…", probe, partial(self._add_film, path, path is film_paths[0])
            )

    def retry_open(self) -> None:
        """Repeat the last `open_paths` call, after the project that it needed was repaired."""
        self.open_paths(self._requested_paths)

    def open_demo(self) -> None:
        self.submit(
            "Drawing the demo film…",
            demo_film.ensure_demo_film,
            lambda path: self.open_paths([path]),
        )

    def open_project(self, directory: Path, create: bool = False) -> None:
        session = self._session
        if session.project and session.project.directory.resolve() == directory.resolve():
            return
        try:
            project = Project(directory, create=create)
        except WriteError:
            if find_project_directory(directory) is None:
                raise
            project = Project(directory, writable=False)
            session.notification_posted.emit(
                "This project is read-only. To change it, use Save Project As."
            )
        session.attach_project(project)
        if position := find_resume_position(project):
            index = project.films[position.film_id].index
            session.go_to_frame(position.film_id, index.to_film_frame(position.stored_frame))
        if position is None or position.is_playing:
            session.playback.play(1.0)
        recent_projects.add_recent_project(project)

    def _add_film(self, path: Path, should_show: bool, index: FilmIndex) -> None:
        session = self._session
        previous_directory = recent_projects.find_project_for_film(index.fingerprint)
        film_paths = (
            [film.path for film in session.project.films.values()] if session.project else []
        )
        resumed_film = None
        if session.project is None or demo_film.get_demo_path() in (*film_paths, path):
            self.open_project(previous_directory, create=True)
            if path != demo_film.get_demo_path():  # The demo always plays from its start.
                resumed_film = session.film
        project = session.project
        assert project

        def complete_import(previous_film: Film | None) -> None:
            if project is not session.project:
                return
            if previous_film and not project.find_film(path, index.fingerprint):
                project.copy_film_from_project(replace(previous_film, path=path.absolute()))
                session.notification_posted.emit(
                    f"Copied the earlier edits and analysis of {path.name}."
                )
            film = import_film(project, path, adapt_new_index(index, project.settings))
            self._retry_analysis()
            if should_show and not (resumed_film and resumed_film.id == film.id):
                session.go_to_frame(film.id, 0)
                session.playback.play(1.0)
            recent_projects.add_recent_project(project)

        def copy_previous_results() -> Film | None:
            with Project(previous_directory, writable=False) as previous_project:
                if film := previous_project.find_film(path, index.fingerprint):
                    previous_project.copy_arrays(project.directory, film)
                    signature_blocks = previous_project.read_frame_signatures(film.index)
                    project.add_frame_signatures(film.index, signature_blocks)
                return film

        if project.find_film(path, index.fingerprint):
            # Hash a possible copy off the main thread. `import_film` then uses the cached hash.
            self.submit(
                f"Checking {path.name}…",
                partial(identify_film, project, path, index),
                lambda _: complete_import(None),
            )
        elif find_project_directory(previous_directory) in (None, project.directory):
            complete_import(None)
        else:
            self.submit(
                f"Copying earlier work on {path.name}…", copy_previous_results, complete_import
            )

    def _retry_analysis(self) -> None:
        if self._session.analysis.scheduler:
            self._session.analysis.scheduler.retry_failures()
        self._session.notify_project_changed()

    def save_project_as(self, directory: Path) -> None:
        """Continue the project in `directory`. The old directory is deleted only if unnamed."""
        session = self._session
        project = self._session.project
        if project is None:
            return
        old_directory = project.directory
        project.validate_new_directory(directory)

        def copy_files() -> None:
            project.copy_arrays(directory)
            copy_snapshots(old_directory, directory)

        def on_files_copied(_: None) -> None:
            if session.project is project:
                session.move_project(directory)
                recent_projects.add_recent_project(project)
                if recent_projects.is_unnamed_project(old_directory):
                    delete_project(old_directory)
                session.notification_posted.emit(f"The project is now in {directory}.")

        self.submit("Saving the project…", copy_files, on_files_copied)

    def relink_film(self, film: Film, path: Path) -> None:
        """Link `film` to the file at `path`, and carry its edits over as one undoable edit."""
        session = self._session
        project = session.project
        if project is None:
            return
        token = self._relink_token = CancellationToken(lambda: self._is_closed)

        def report_progress(fraction: float, activity: str) -> None:
            token.raise_if_cancelled()
            session.dispatch(partial(self.relink_progressed.emit, fraction, activity))

        def prepare() -> PreparedRelink | None:
            try:
                return prepare_relink(project, film, path, report_progress)
            except OperationCancelledError:
                return None
            finally:
                session.dispatch(self.relink_stopped.emit)

        def on_prepared(prepared: PreparedRelink | None) -> None:
            if prepared and project is session.project and not token.is_cancelled:
                change = plan_relink(project, prepared)
                self._editor.apply_relink(change)
                recent_projects.add_recent_project(project)
                self.relink_completed.emit(change.report)

        self.submit(f"Checking {path.name}…", prepare, on_prepared)

    def cancel_relink(self) -> None:
        self._relink_token.cancel()

    def apply_decode_overrides(self, film: Film, overrides: DecodeOverrides) -> None:
        project = self._session.project

        def on_indexed(index: FilmIndex) -> None:
            if project is self._session.project:
                self._editor.set_film_index(film.id, index)

        self.submit(f"Reading {film.name}…", partial(reindex_film, film, overrides), on_indexed)

    def import_shots(self, path: Path, unit: ShotListUnit = ShotListUnit.AUTOMATIC) -> None:
        """Import a shot list into the current film, or an ELAN file into the film it refers to."""
        session = self._session
        project = self._session.project
        film = self._session.film
        if project is None or film is None:
            raise ErrantError("No film is open. Open a film first, and then its shot list.")
        if film.index.provisional:
            raise ErrantError(
                f"{film.name} is still being indexed, so a shot list cannot be mapped to frames. "
                "Import it once the frame numbers are no longer marked provisional."
            )

        def read_file() -> PendingImport | AmbiguousShotListError:
            try:
                return read_import(project, path, shot_list_unit=unit, default_film=film)
            except AmbiguousShotListError as error:
                return error

        def on_file_read(imported: PendingImport | AmbiguousShotListError) -> None:
            if isinstance(imported, AmbiguousShotListError):
                self.ambiguous_shot_list_found.emit(path, imported)
            elif project is session.project:
                # A user who imports notes may not expect the file's cuts to be imported too.
                if imported.notes and imported.reverted_edit_count:
                    self.cut_conflict_found.emit(imported)
                else:
                    self.apply_import(imported)

        self.submit(f"Reading {path.name}…", read_file, on_file_read)

    def apply_import(self, imported: PendingImport) -> None:
        """Apply `imported` as a single undoable edit."""
        session = self._session
        film = session.project.films.get(imported.film.id) if session.project else None
        if film and film.index.has_same_frames(imported.film.index):
            if session.film and session.film.id != film.id:
                session.go_to_frame(film.id, 0)
            edits, report = imported.apply_to_film(film)
            label = "Import ELAN File" if is_elan_file(imported.path) else "Import Shot List"
            reason = f"Before importing {imported.path.name}"
            self._editor.set_film_edits(label, film, edits, snapshot_reason=reason)
            session.notification_posted.emit(report)

    def export_data(
        self,
        output_directory: Path,
        force: bool,
        include_arrays: bool = True,
        decimal_comma: bool = False,
    ) -> None:
        if project := self._session.project:
            notifications = list[str]()
            self.submit(
                "Exporting data…",
                partial(
                    export_data,
                    project,
                    output_directory,
                    force=force,
                    include_arrays=include_arrays,
                    decimal_comma=decimal_comma,
                    on_notification=notifications.append,
                ),
                lambda report: self._session.notification_posted.emit(
                    " ".join([str(report), *notifications])
                ),
            )
