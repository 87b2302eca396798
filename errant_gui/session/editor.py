"""Undoable edits of the open project."""

from collections.abc import Callable, Mapping
from functools import partial

from psygnal import Signal

from errant_gui.core.errors import ErrantError, ProjectBusyError
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.core.settings import MotionSettings, ProjectDocument, SharedDictionarySettings
from errant_gui.media.index import FilmIndex
from errant_gui.project.edits import FactorOverrides, FilmEdits, Note
from errant_gui.project.film import Film
from errant_gui.project.sub_dictionaries import (
    SubDictionary,
    apply_factor_override,
    apply_sub_dictionary_override,
)
from errant_gui.session.session import Session
from errant_gui.session.undo_stack import UndoEntry
lazy from errant_gui.project.notes import remove_note, upsert_notes
lazy from errant_gui.project.project import Project
lazy from errant_gui.relinking.relink import RelinkChange


class ProjectEditor:
    """Applies user edits to the project. Each edit is saved immediately and can be undone."""

    edit_blocked = Signal(ProjectBusyError, object)
    """Emitted with the error and a function that retries an edit which a busy database blocked."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def _perform_edit(
        self,
        label: str,
        apply: Callable[[], object],
        revert: Callable[[], object],
        merge_key: object = None,
        is_film_edit: bool = True,
        snapshot_reason: str = "",
    ) -> None:
        session = self._session
        frame = self._session.playback.frame
        film = session.film if is_film_edit else None

        def apply_and_commit(change: Callable[[], object]) -> None:
            change()
            session.notify_project_changed()
            # Switch to the edited film so that the effect of an undo or redo is visible.
            films = session.project.films if session.project else {}
            if film and film.id in films and session.film is not films[film.id]:
                session.go_to_frame(film.id, frame)

        entry = UndoEntry(
            label, partial(apply_and_commit, apply), partial(apply_and_commit, revert), merge_key
        )
        self._push_entry(session.project, entry, snapshot_reason)

    def _push_entry(self, project: Project | None, entry: UndoEntry, snapshot_reason: str) -> None:
        if project is None or project is not self._session.project:
            return
        try:
            if snapshot_reason:
                project.create_snapshot(snapshot_reason, wait=False)
            self._session.undo_stack.push(entry)
        except ProjectBusyError as error:
            retry = partial(self._push_entry, project, entry, snapshot_reason)
            self.edit_blocked.emit(error, retry)

    def undo(self) -> None:
        if entries := self._session.undo_stack.undo_entries:
            label = entries[-1].label
            self._session.undo_stack.undo()
            self._session.notification_posted.emit(f"Undone: {label}")

    def redo(self) -> None:
        if entries := self._session.undo_stack.redo_entries:
            label = entries[-1].label
            self._session.undo_stack.redo()
            self._session.notification_posted.emit(f"Redone: {label}")

    def set_film_edits(
        self,
        label: str,
        film: Film,
        edits: FilmEdits,
        merge_key: object = None,
        snapshot_reason: str = "",
    ) -> None:
        """Replace the edits of `film`. `label` names the change in the Undo menu item.

        If `snapshot_reason` is not empty, a snapshot with that reason precedes the change.
        """
        project = self._session.project
        if project and edits != film.edits:
            save = partial(project.set_edits, film.id)
            self._perform_edit(
                label,
                partial(save, edits),
                partial(save, film.edits),
                merge_key,
                snapshot_reason=snapshot_reason,
            )

    def set_edits_by_film(self, label: str, edits_by_film: Mapping[int, FilmEdits]) -> None:
        """Replace the edits of several films, by film id, as one undoable change."""
        project = self._session.project
        if project is None:
            return

        def save_edits(edits: Mapping[int, FilmEdits]) -> None:
            for film_id, film_edits in edits.items():
                if film_edits != project.films[film_id].edits:
                    project.set_edits(film_id, film_edits)

        old_edits = {film_id: project.films[film_id].edits for film_id in edits_by_film}
        if old_edits != edits_by_film:
            apply, revert = partial(save_edits, edits_by_film), partial(save_edits, old_edits)
            self._perform_edit(label, apply, revert, is_film_edit=False)

    def split_shot(self) -> None:
        """Start a new shot at the playhead."""
        film = self._session.film
        frame = self._session.playback.frame
        if film and frame in film.shot_starts:
            self._session.notification_posted.emit("A shot already starts at this frame.")
        elif film:
            self.set_film_edits("Split Shot", film, film.apply_cut_changes({frame: True}))

    def merge_shots(self, direction: int) -> None:
        """Merge the current shot with the previous (`direction` -1) or next (1) shot."""
        film = self._session.film
        shot = self._session.shot
        if film and shot:
            cut = shot.frames.start if direction < 0 else shot.frames.stop
            if 0 < cut < film.index.frames:
                self.set_film_edits("Merge Shots", film, film.apply_cut_changes({cut: False}))
            else:
                self._session.notification_posted.emit(
                    "There is no shot on that side to merge with."
                )

    def move_cut(self, cut: int, frame: int) -> None:
        """Move `cut` to `frame` and seek there, leaving each adjacent shot at least one frame."""
        film = self._session.film
        if film and cut and cut in film.shot_starts:
            min_frame = film.get_shot_at(cut - 1).frames.start + 1
            max_frame = film.get_shot_at(cut).frames[-1]
            frame = min(max(frame, min_frame), max_frame)
            if frame != cut:
                self.set_film_edits(
                    "Move Cut", film, film.apply_cut_changes({cut: False, frame: True})
                )
                self._session.playback.seek(frame)
                self._session.notification_posted.emit(
                    f"Moved the cut from frame {cut} to {frame}."
                )

    def nudge_nearest_cut(self, frame_offset: int) -> None:
        """Move the cut nearest to the playhead by `frame_offset` frames."""
        film = self._session.film
        playback = self._session.playback
        if film and len(film.shot_starts) > 1:
            playback.pause()
            cut = min(film.shot_starts[1:], key=lambda start: abs(start - playback.frame))
            self.move_cut(cut, cut + frame_offset)

    def restore_detected_cuts(self) -> None:
        if film := self._session.film:
            edits = film.edits.changed(marks={}, listed=None)
            reason = f"Before resetting the cuts of {film.name}"
            self.set_film_edits("Restore Cuts", film, edits, snapshot_reason=reason)

    def set_dictionary_size(self, rank: int | None, sub_dictionary_count: int | None) -> None:
        """Set the current shot's rank and sub-dictionary count. None selects automatically."""
        film = self._session.film
        shot = self._session.shot
        if film and shot:
            edits = film.apply_shot_override(shot, rank, sub_dictionary_count)
            self.set_film_edits("Change Dictionary", film, edits, (film.id, shot.frames))

    def edit_sub_dictionary(
        self, label: str, sub_dictionary: SubDictionary, **changes: object
    ) -> None:
        """Change the name, color or visibility of a sub-dictionary or shared factor."""
        project = self._session.project
        film = self._session.film
        if project and sub_dictionary.owner:
            overrides = apply_factor_override(
                project.get_document(FactorOverrides), sub_dictionary, **changes
            )
            self.set_document(label, overrides)
        elif film:
            self.set_film_edits(
                label, film, apply_sub_dictionary_override(film, sub_dictionary, **changes)
            )

    def set_shared_settings(
        self, shared_settings: SharedDictionarySettings, merge_key: object = None
    ) -> None:
        if project := self._session.project:
            self.set_settings(
                "Choose Dictionary", project.settings.changed(shared=shared_settings), merge_key
            )

    def _get_current_film(self, film_id: int) -> Film:
        project = self._session.project
        if project is None or film_id not in project.films:
            raise ErrantError("That film is no longer in the project.")
        return project.films[film_id]

    def set_motion_settings(self, film_id: int, motion: MotionSettings) -> None:
        film = self._get_current_film(film_id)
        self.set_film_edits("What Counts as Motion", film, film.edits.changed(motion=motion))

    def save_note(self, film_id: int, note: Note) -> None:
        film = self._get_current_film(film_id)
        is_existing = any(existing_note.id == note.id for existing_note in film.edits.notes)
        self.set_film_edits(
            "Edit Note" if is_existing else "Add Note", film, upsert_notes(film, [note])
        )

    def delete_note(self, film_id: int, note: Note) -> None:
        film = self._get_current_film(film_id)
        self.set_film_edits("Delete Note", film, remove_note(film, note))

    def set_settings(
        self,
        label: str,
        settings: ProjectSettings,
        merge_key: object = None,
        snapshot_reason: str = "",
        indexes: Mapping[int, FilmIndex] = frozendict(),
    ) -> None:
        """Replace the project's settings and the `indexes` of films, by id, as one change."""
        session = self._session
        project = self._session.project
        if project and settings != project.settings:
            old_indexes = {film_id: project.films[film_id].index for film_id in indexes}

            def save(new_settings: ProjectSettings, new_indexes: Mapping[int, FilmIndex]) -> None:
                project.set_settings(new_settings)
                for film_id, index in new_indexes.items():
                    project.set_index(film_id, index)
                session.set_view(style=new_settings.look)

            self._perform_edit(
                label,
                partial(save, settings, indexes),
                partial(save, project.settings, old_indexes),
                merge_key,
                snapshot_reason=snapshot_reason,
            )

    def set_document(self, label: str, document: ProjectDocument, merge_key: object = None) -> None:
        project = self._session.project
        if project and document != (old_document := project.get_document(type(document))):
            apply = partial(project.set_document, document)
            revert = partial(project.set_document, old_document)
            self._perform_edit(label, apply, revert, merge_key, is_film_edit=False)

    def set_film_index(self, film_id: int, index: FilmIndex) -> None:
        old_film = self._get_current_film(film_id)
        project = self._session.project
        assert project
        save = partial(project.set_index, film_id)
        apply = partial(save, index)
        revert = partial(save, old_film.index)
        self._perform_edit("Film Settings", apply, revert)

    def apply_relink(self, change: RelinkChange) -> None:
        def switch_file(action: Callable[[], None]) -> None:
            action()
            if scheduler := self._session.analysis.scheduler:
                scheduler.retry_failures()

        apply = partial(switch_file, change.apply)
        revert = partial(switch_file, change.revert)
        reason = f"Before relinking {change.old_film.name}"
        self._perform_edit("Relink Film", apply, revert, is_film_edit=False, snapshot_reason=reason)

    def remove_film(self) -> None:
        project = self._session.project
        film = self._session.film
        if project and film:
            remove = partial(project.remove_film, film.id)
            revert = partial(project.save_film, film)
            reason = f"Before removing {film.name}"
            self._perform_edit("Remove Film", remove, revert, snapshot_reason=reason)
