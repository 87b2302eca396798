"""The note editor, shown as an overlay inside the main window.

A separate window would lose the first keystrokes while the window manager transfers the focus.
"""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QObject, QPoint, QRectF, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QTextCursor
from PySide6.QtWidgets import (
    QApplication,
    QCompleter,
    QDialogButtonBox,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from errant_gui.core.errors import ErrantError
from errant_gui.project.edits import Note
from errant_gui.project.film import Film
from errant_gui.project.notes import (
    create_range_note,
    create_shot_note,
    get_note_frames,
    parse_tags,
)
from errant_gui.render.qt import style
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session
from errant_gui.ui.common.forms import ComboBoxField
from errant_gui.ui.common.widgets import create_label, format_tooltip
from errant_gui.ui.settings_dialogs import FormDialog


class _NoteTextEdit(QPlainTextEdit):
    finished = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
        else:
            self.finished.emit()


class _TagLineEdit(QLineEdit):
    """A comma-separated tag field that completes the last tag from the project's tags."""

    def __init__(self, known_tags: Iterable[str]) -> None:
        super().__init__()
        self._known_tags = sorted(set(known_tags), key=str.casefold)
        self._completion_model = QStringListModel(self)
        completer = QCompleter(self._completion_model, self)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.setCompleter(completer)
        self.textEdited.connect(self._update_completions)

    def _update_completions(self, text: str) -> None:
        partial_tag = text.rpartition(",")[2].lstrip("# ")
        prefix = text.removesuffix(partial_tag)
        self._completion_model.setStringList(
            [prefix + tag for tag in self._known_tags if partial_tag]
        )


def _format_note_location(film: Film, note: Note) -> str:
    frame_range = get_note_frames(film, note)
    if note.stop is None:
        return f"Shot {film.get_shot_at(frame_range.start).number}"
    if len(frame_range) == 1:
        return f"The frame at {film.get_timecode(frame_range.start)}"
    return f"From {film.get_timecode(frame_range.start)} to {film.get_timecode(frame_range[-1])}"


class NoteEditorPopup(FormDialog):
    """Edits `note` of the current film, or adds a note on the marked range or the current shot."""

    def __init__(
        self, parent: QWidget, session: Session, editor: ProjectEditor, note: Note | None = None
    ) -> None:
        super().__init__(parent, "Note", "Save")
        self.setWindowFlags(Qt.WindowType.Widget)
        film = session.film
        playback = session.playback
        assert film
        assert session.project
        playback.pause()
        self._session = session
        self._project = session.project
        self._editor = editor
        self._film_id = film.id
        frame = playback.frame
        candidates = [
            create_shot_note(film, frame),
            create_range_note(film, range(frame, frame + 1)),
        ]
        if marked_range := playback.marked_range:
            # The marked range is the default only if the playhead is inside it.
            candidates.insert(
                0 if frame in marked_range else 2, create_range_note(film, marked_range)
            )
        self._note = note or candidates[0]
        candidates = [self._note, *candidates]
        # If two candidates have the same label, the earlier one is used.
        range_by_label = {
            _format_note_location(film, candidate): (candidate.start, candidate.stop)
            for candidate in reversed(candidates)
        }
        self.location_field = ComboBoxField(
            {
                _format_note_location(film, candidate): range_by_label[
                    _format_note_location(film, candidate)
                ]
                for candidate in candidates
            }
        )
        self.location_field.setAccessibleName("What the note is on")
        self.location_field.setToolTip(
            format_tooltip(
                "A note on a shot follows its cuts. For a range, first mark it with I and O."
            )
        )

        self.text_edit = _NoteTextEdit(self._note.text)
        self.text_edit.setPlaceholderText("What do you see?")
        self.text_edit.setToolTip(
            format_tooltip("Enter saves the note, and Shift+Enter starts a new line.")
        )
        self.text_edit.setAccessibleName("Note")
        self.text_edit.setTabChangesFocus(True)
        self.text_edit.moveCursor(QTextCursor.MoveOperation.End)
        self.text_edit.finished.connect(self.button_box.accepted)
        self.text_edit.setMinimumHeight(48)
        films = session.project.films.values()
        self.tag_edit = _TagLineEdit(
            tag
            for project_film in films
            for film_note in project_film.edits.notes
            for tag in film_note.tags
        )
        self.tag_edit.setText(", ".join(self._note.tags))
        self.tag_edit.setPlaceholderText("Tags, separated by commas")
        self.tag_edit.setToolTip(format_tooltip("Search for a tag with #, as in #leap."))
        self.tag_edit.setAccessibleName("Tags")
        self.tag_edit.returnPressed.connect(self.button_box.accepted)
        if note:
            delete_button = self.button_box.addButton(
                "Delete", QDialogButtonBox.ButtonRole.ResetRole
            )
            delete_button.setAutoDefault(False)
            delete_button.setToolTip(format_tooltip("Delete this note. Undo brings it back."))
            delete_button.clicked.connect(self._delete_note)
        self.build_layout(
            create_label(f"Note on {film.caption}", "faint"),
            self.location_field,
            self.text_edit,
            self.tag_edit,
        )
        self.error_label.hide()
        self._previous_focus: QWidget | None = parent.focusWidget()
        self.finished.connect(self._restore_focus)

    def show_at(self, bottom_left: QPoint) -> None:
        """Show the popup with its bottom-left corner at `bottom_left`, and take the focus."""
        self.setFixedSize(400, 260)
        self.move(bottom_left.x(), max(bottom_left.y() - self.height(), 0))
        self.show()
        self.activateWindow()
        self.text_edit.setFocus()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus_changed)

    def save_and_close(self) -> None:
        """Close the popup, saving the note unless it is empty."""
        if self.isHidden():
            return
        if any(self._get_text_and_tags()):
            self.button_box.accepted.emit()
        else:
            self.button_box.rejected.emit()

    def _on_focus_changed(self, _: QWidget | None, focused: QObject | None) -> None:
        if focused is not None and focused not in self.findChildren(QWidget):
            self._previous_focus = None
            self.save_and_close()

    def _restore_focus(self) -> None:
        if self._previous_focus:
            self._previous_focus.setFocus()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Cycle the focus within the popup, because losing the focus would close it."""
        if self.isHidden():  # Qt is moving the focus away from the closed popup.
            return super().focusNextPrevChild(forward)
        tab_order = [
            self.text_edit,
            self.tag_edit,
            *self.button_box.buttons(),
            self.location_field.combo_box,
        ]
        focus_index = next(
            (index for index, widget in enumerate(tab_order) if widget.hasFocus()), 0
        )
        tab_order[(focus_index + (1 if forward else -1)) % len(tab_order)].setFocus(
            Qt.FocusReason.TabFocusReason
        )
        return True

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()  # Keys pressed in the popup never trigger the window's shortcuts.
            return True
        return super().event(event)

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(style.get_color("dim"))
            painter.setBrush(style.get_color("panel"))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)

    def _get_text_and_tags(self) -> tuple[str, tuple[str, ...]]:
        return self.text_edit.toPlainText().strip(), parse_tags(self.tag_edit.text())

    def apply_changes(self) -> None:
        self.error_label.show()
        text, tags = self._get_text_and_tags()
        if not (text or tags):
            raise ErrantError("Write a note or a tag first.")
        start, stop = self.location_field.get_value()
        note = self._note.changed(start=start, stop=stop, text=text, tags=tags)
        if self._session.project is not self._project:
            raise ErrantError("This note's project has been closed.")
        self._editor.save_note(self._film_id, note)

    def _delete_note(self) -> None:
        self.reject()
        if self._session.project is self._project:
            self._editor.delete_note(self._film_id, self._note)
