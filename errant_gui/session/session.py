"""State of the window: the open project, the current film and shot, and the view."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from psygnal import Signal

from errant_gui.analysis.shot_results import ShotAnalysis
from errant_gui.concurrency.latest_request import MainThreadDispatcher
from errant_gui.core.errors import ErrantError
from errant_gui.project.film import CUT_SEARCH_CHUNK_SIZE, Film, Shot
from errant_gui.render.view_state import (
    VIEWS_BY_WORKSPACE,
    CanvasMode,
    PageKind,
    ViewState,
    Workspace,
)
from errant_gui.session.analysis_controller import AnalysisController
from errant_gui.session.playback import Playback
from errant_gui.session.undo_stack import UndoStack
lazy from errant_gui.project.project import Project
lazy from errant_gui.session.resume_positions import save_resume_position


def _has_other_labels(old: ShotAnalysis | None, new: ShotAnalysis | None) -> bool:
    if old is None or new is None:
        return old is not None
    return bool(old.decomposition.labels.tolist() != new.decomposition.labels.tolist())


class Session:
    """Holds the window's selection and view state. `analysis` runs the background analysis.

    Use it only from the main thread. Widgets subscribe to its signals.
    """

    refreshed = Signal()
    """Emitted when the project, its films, their shots or the analysis state may have changed."""
    shot_changed = Signal()
    """Emitted when the playhead enters another shot, or the current shot's analysis changes."""
    view_changed = Signal()
    notification_posted = Signal(str)
    """Emitted with an informational message for the status bar."""
    error_raised = Signal(ErrantError)

    def __init__(self, dispatch: MainThreadDispatcher) -> None:
        self.dispatch = dispatch
        self.project: Project | None = None
        self.analysis = AnalysisController(dispatch)
        self.film: Film | None = None
        self.shot: Shot | None = None
        self.shot_analysis: ShotAnalysis | None = None
        self.view = ViewState()
        self._last_view_by_workspace: dict[Workspace, CanvasMode | PageKind] = {}
        self.is_looping_shot = False
        self._was_using_shared_dictionary = False
        self.playback = Playback()
        self.undo_stack = UndoStack()
        self.analysis.changed.connect(self.refresh)
        self.analysis.notification_posted.connect(self.notification_posted)
        self.analysis.error_raised.connect(self.error_raised)
        self.playback.position_changed.connect(self._on_position_changed)

    def attach_project(self, project: Project) -> None:
        """Close the current project, take ownership of `project` and start analyzing it."""
        self.detach_project()
        self.project = project
        project.on_snapshot_error = lambda message: self.dispatch(
            partial(self.notification_posted.emit, message)
        )
        self.set_view(style=project.settings.look)
        self.analysis.start(project)

    def detach_project(self) -> None:
        self.analysis.reset()
        if self.project:
            if self.film:
                save_resume_position(self.project, self.film, self.playback)
            self.project.close()
        self.project = None
        self.undo_stack.clear()
        self.set_view(page=None)
        self.refresh()

    def move_project(self, directory: Path) -> None:
        if self.project:
            self.analysis.stop()
            try:
                self.project.move_to(directory)
            finally:
                self.analysis.start(self.project)

    def notify_project_changed(self) -> None:
        """Refresh the state and wake the scheduler after the project has been modified."""
        self.refresh()
        self.analysis.request_replan()

    def refresh(self) -> None:
        """Update the current film and shot from the project's latest snapshot."""
        films = self.project.films if self.project else {}
        if self.uses_shared_dictionary != self._was_using_shared_dictionary:
            self._was_using_shared_dictionary = self.uses_shared_dictionary
            self.shot = None
            self.set_view(solo_layer=None, enlarged_layer=None, selected_layer=None)
        if self.analysis.shared_dictionary_worker:
            self.analysis.shared_dictionary_worker.refresh(
                is_analyzing=bool(self.analysis.progress.activity)
            )
        if self.film is None or self.film.id not in films:
            self._load_film(next(iter(films.values()), None), 0)
        else:
            self.film = films[self.film.id]
            self.playback.update_index(self.film.index)
            self._update_shot()
        self.refreshed.emit()

    def go_to_frame(self, film_id: int, frame: int) -> None:
        if self.film and self.film.id == film_id:
            self.playback.seek(frame)
        elif self.project:
            self._load_film(self.project.films[film_id], frame)
            self.refreshed.emit()

    def step_shot(self, direction: int) -> None:
        """Seek to the start of the next (`direction` 1) or previous (-1) shot.

        From inside a shot, -1 seeks to the start of that same shot.
        """
        if self.film and self.shot:
            # While playing, the playhead leaves a shot's start before a key can be pressed again.
            grace_frames = float(self.film.index.rate) / 2 if self.playback.is_playing else 0
            is_past_start = self.playback.frame - self.shot.frames.start > grace_frames
            shot_index = (
                self.shot.number - 1 + (0 if direction < 0 and is_past_start else direction)
            )
            if 0 <= shot_index < len(self.film.shots):
                self.playback.seek(self.film.shot_starts[shot_index])

    def set_view(self, **changes: Any) -> None:
        view = replace(self.view, **changes)
        if view != self.view:
            self.view = view
            self.playback.set_subframes_allowed(view.active_view is CanvasMode.SLOW_MOTION)
            self.view_changed.emit()
            if self.uses_shared_dictionary != self._was_using_shared_dictionary:
                self.refresh()

    def show_view(self, view: CanvasMode | PageKind) -> None:
        self._last_view_by_workspace[self.view.workspace] = self.view.active_view
        mode, page = (view, None) if isinstance(view, CanvasMode) else (self.view.mode, view)
        self.set_view(mode=mode, page=page, enlarged_layer=None, extrapolated_frames=None)

    def enter_workspace(self, workspace: Workspace) -> None:
        """Switch to `workspace` and restore the view that was last shown in it."""
        if workspace is not self.view.workspace:
            self.show_view(
                self._last_view_by_workspace.get(workspace, VIEWS_BY_WORKSPACE[workspace][0])
            )

    def toggle_solo(self, layer: int) -> None:
        """Show only sub-dictionary `layer`, or show all again if it is already soloed."""
        layer_count = len(self.shot_analysis.sub_dictionaries) if self.shot_analysis else 0
        if self.project and self.uses_shared_dictionary:
            # A shared factor can be soloed even in a still shot, which has no sub-dictionaries.
            layer_count = self.project.settings.shared.factors
        if layer < layer_count:
            self.set_view(
                solo_layer=None if self.view.solo_layer == layer else layer, enlarged_layer=None
            )

    def select_layer(self, layer: int, peak_frame: int | None = None) -> None:
        """Mark sub-dictionary `layer`, and pause at `peak_frame` (default: its peak)."""
        sub_dictionaries = self.shot_analysis.sub_dictionaries if self.shot_analysis else ()
        if peak_frame is None and layer < len(sub_dictionaries):
            peak_frame = sub_dictionaries[layer].peak_frame
        if peak_frame is not None:
            self.playback.pause()
            self.playback.seek(peak_frame)
            # A solo or an enlarged tile of another layer would hide the selection.
            self.set_view(
                selected_layer=layer,
                solo_layer=None if self.view.solo_layer is None else layer,
                enlarged_layer=None if self.view.enlarged_layer is None else layer,
            )

    def toggle_extrapolation(self) -> None:
        """Start or stop extrapolating the motion beyond the current frame."""
        if self.view.extrapolated_frames is not None or self.film is None:
            self.set_view(extrapolated_frames=None)
            return
        self.playback.pause()
        self.playback.seek(frame := self.playback.frame)
        if frame == self.film.get_continuous_range(frame).start:
            self.notification_posted.emit(
                "A shot's first frame has no motion to continue. Step forward one frame."
            )
        else:
            self.show_view(CanvasMode.SLOW_MOTION)
            self.set_view(extrapolated_frames=0.0)

    @property
    def loop_range(self) -> range:
        """The range of frames that playback repeats."""
        selected_range = (
            self.shot.frames if self.is_looping_shot and self.shot else self.playback.marked_range
        )
        return selected_range or range(self.film.index.frames if self.film else 0)

    def toggle_shot_loop(self) -> None:
        self.is_looping_shot = not self.is_looping_shot
        self.playback.state_changed.emit()

    def advance_playback(self) -> None:
        self.playback.advance(self.loop_range)

    @property
    def uses_shared_dictionary(self) -> bool:
        """Whether the views use the shared dictionary instead of each shot's own."""
        is_enabled = self.project is not None and self.project.settings.shared.everywhere
        return is_enabled or self.view.page is PageKind.FILMS

    def get_shot_analysis(self, film: Film, shot: Shot) -> ShotAnalysis | None:
        """Return the analysis of `shot` under the active dictionary, or None if it is not ready.

        `refreshed` is emitted when it becomes ready.
        """
        if self.analysis.shared_dictionary_worker and self.uses_shared_dictionary:
            return self.analysis.shared_dictionary_worker.get_shot_analysis(film, shot)
        return self.analysis.get_unshared_analysis(film, shot)

    def _load_film(self, film: Film | None, frame: int) -> None:
        self.film = film
        self.shot = None
        self.shot_analysis = None
        self.playback.load_film(film.index if film else None, frame)
        self.shot_changed.emit()

    def _on_position_changed(self) -> None:
        if self.view.extrapolated_frames is not None:
            self.set_view(extrapolated_frames=None)
        if not (self.shot and self.shot.is_final and self.playback.frame in self.shot.frames):
            self._update_shot()

    def _update_shot(self) -> None:
        if self.film is None:
            return
        shot = self.film.get_shot_at(self.playback.frame)
        analysis = self.get_shot_analysis(self.film, shot)
        is_same_shot = self.shot is not None and self.shot.frames == shot.frames
        if (
            is_same_shot
            and analysis is None
            and self.analysis.get_shot_status(self.film, shot).fraction == 1
        ):
            # Only a refit is pending: keep the old streaklines meanwhile.
            analysis = self.shot_analysis
        if self.uses_shared_dictionary:
            for next_shot in self.film.shots[shot.number : shot.number + 1]:
                # Prefetch it before playback gets there.
                self.get_shot_analysis(self.film, next_shot)
        if self.analysis.scheduler:
            # Before cut detection, the range may hold many shots, so focus near the playhead.
            frame = self.playback.frame
            focus_frame = (
                shot.frames.start if shot.is_final else frame - frame % CUT_SEARCH_CHUNK_SIZE
            )
            self.analysis.scheduler.set_focus(self.film.id, max(focus_frame, shot.frames.start))
        if shot != self.shot or analysis is not self.shot_analysis:
            is_renumbered = _has_other_labels(self.shot_analysis, analysis)
            self.shot = shot
            self.shot_analysis = analysis
            # Per-shot sub-dictionary indices do not carry over to another shot, fit or merge.
            if (is_renumbered or not is_same_shot) and not self.uses_shared_dictionary:
                enlarged = self.view.enlarged_layer
                self.set_view(
                    solo_layer=None,
                    selected_layer=None,
                    enlarged_layer=enlarged if (enlarged or 0) < 0 else None,
                )
            self.shot_changed.emit()
