"""Undoable edits of the programme. Each edit is saved immediately."""

from collections.abc import Callable, Iterable, Sequence

from errant_gui.installation.programme.model import Clip, Programme, ProgrammeEntry
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.project.film import Film, Shot
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session


class ProgrammeEditor:
    """Edits entries by row, an index into `order.cues`. Each edit returns the rows to select."""

    def __init__(self, editor: ProjectEditor, order: RunningOrder) -> None:
        self._editor = editor
        self._order = order
        self._entries = list(order.entries)

    def _save_entries(
        self, label: str, entries: Iterable[ProgrammeEntry], merge_key: object = None
    ) -> None:
        if (entries := tuple(entries)) != self._order.entries:
            programme = self._order.programme.changed(entries=entries)
            self._editor.set_document(label, programme, merge_key)

    def _get_entries_except(self, rows: Iterable[int]) -> list[ProgrammeEntry]:
        excluded_rows = set(rows)
        return [entry for row, entry in enumerate(self._entries) if row not in excluded_rows]

    def insert_entries(
        self, label: str, new_entries: Sequence[ProgrammeEntry], target_row: int
    ) -> range:
        self._save_entries(
            label, [*self._entries[:target_row], *new_entries, *self._entries[target_row:]]
        )
        return range(target_row, target_row + len(new_entries))

    def remove_entries(self, rows: Sequence[int]) -> range:
        remaining_entries = self._get_entries_except(rows)
        self._save_entries("Remove from Programme", remaining_entries)
        row = min([*rows, len(remaining_entries) - 1])
        return range(max(row, 0), row + 1)

    def move_entries(self, rows: Sequence[int], target_row: int) -> range:
        """Move `rows` so that they are contiguous and precede `target_row`."""
        target_row = min(max(target_row, 0), len(self._entries))
        remaining_entries = self._get_entries_except(rows)
        insert_index = target_row - sum(row < target_row for row in rows)
        remaining_entries[insert_index:insert_index] = [self._entries[row] for row in sorted(rows)]
        self._save_entries("Reorder Programme", remaining_entries)
        return range(insert_index, insert_index + len(rows))

    def update_entries(
        self,
        label: str,
        rows: Sequence[int],
        transform: Callable[[ProgrammeEntry], ProgrammeEntry],
        merge_key: object,
    ) -> Sequence[int]:
        entries = self._entries.copy()
        for row in rows:
            entries[row] = transform(entries[row])
        self._save_entries(label, entries, (merge_key, tuple(rows)))
        return rows


def reset_programme(session: Session, editor: ProjectEditor) -> None:
    """Restore the default programme: every shot that has motion."""
    if project := session.project:
        programme = project.get_document(Programme).changed(entries=None)
        editor.set_document("Use Every Shot That Moves", programme)


def append_shot(session: Session, editor: ProjectEditor, film: Film, shot: Shot) -> None:
    """Append the marked range, or else `shot`. The first addition replaces the default."""
    if project := session.project:
        programme = project.get_document(Programme)
        description = f"shot {shot.number}"
        clips = [Clip.from_shot(film, shot)]
        if marked_range := session.playback.marked_range:
            description = "the marked range"
            clips = [
                Clip.from_shot(film, each).with_passage(
                    film,
                    range(
                        max(each.frames.start, marked_range.start),
                        min(each.frames.stop, marked_range.stop),
                    ),
                )
                for each in film.get_shots_in(marked_range)
            ]
        entries = (*(programme.entries or ()), *clips)
        editor.set_document("Add to Programme", programme.changed(entries=entries))
        session.notification_posted.emit(
            f"The programme now has only {description}, instead of every shot that moves."
            if programme.entries is None
            else f"Added {description} to the end of the programme."
        )
