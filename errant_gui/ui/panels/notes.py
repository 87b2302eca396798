"""The dock that lists and searches the notes of all films."""

from collections.abc import Callable

from PySide6.QtCore import (
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QRectF,
    QSize,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QFontMetrics, QHelpEvent, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from errant_gui.project.edits import Note
from errant_gui.project.notes import ResolvedNote, search_notes
from errant_gui.render.qt import style
from errant_gui.render.qt.style import ALIGN_RIGHT, draw_text
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session
from errant_gui.ui.common.widgets import (
    CancellableLineEdit,
    create_label,
    format_tooltip,
    populate_layout,
)
from errant_gui.ui.timeline.note_markers import format_hashtags, format_note_line

ModelIndex = QModelIndex | QPersistentModelIndex
_Key = Qt.Key


def _split_line(text: str, width: float, font_size: int) -> tuple[str, str]:
    """Return the leading words of `text` that fit in `width` pixels, and the remainder."""
    metrics = QFontMetrics(style.create_font(font_size))
    elided_text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, int(width))
    if elided_text == text:
        return text, ""
    first_line = elided_text.rpartition(" ")[0] or elided_text[:-1]
    return first_line, text[len(first_line) :].lstrip()


class _NoteItemDelegate(QStyledItemDelegate):
    def __init__(self, panel: NotesPanel) -> None:
        super().__init__(panel)
        self._panel = panel

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return QSize(120, 56)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        resolved_note = self._panel.search_results[index.row()]
        rect = QRectF(option.rect).adjusted(0, 1, 0, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        is_selected = option.state & QStyle.StateFlag.State_Selected
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(style.get_color("hover" if is_selected else "raised"))
        painter.drawRoundedRect(rect, 5, 5)
        line_rect = QRectF(rect.x() + 8, rect.y() + 4, rect.width() - 16, 15)
        draw_text(
            painter, line_rect.adjusted(0, 0, -70, 0), resolved_note.film.caption, "faint", 10
        )
        draw_text(
            painter,
            line_rect,
            resolved_note.film.get_timecode(resolved_note.frames.start),
            "faint",
            10,
            ALIGN_RIGHT,
        )
        note_text = " ".join(resolved_note.note.text.split())
        lines = [(note_text, "text", 12), (format_hashtags(resolved_note.note), "accent", 11)]
        if not resolved_note.note.tags:  # The text can continue on the line of the tags.
            lines = [(line, "text", 12) for line in _split_line(note_text, line_rect.width(), 12)]
        for text, color_name, font_size in lines:
            if text:
                line_rect.translate(0, 15.5)
                draw_text(painter, line_rect, text, color_name, font_size)
        painter.restore()

    def helpEvent(
        self,
        event: QHelpEvent,
        view: QAbstractItemView,
        option: QStyleOptionViewItem,
        index: ModelIndex,
    ) -> bool:
        if index.isValid():
            note = self._panel.search_results[index.row()].note
            tooltip = f"{format_note_line(note)}\n\nClick to go there, and double-click to edit."
            QToolTip.showText(event.globalPos(), format_tooltip(tooltip), view)
        return True


class NotesPanel(QWidget):
    search_changed = Signal()
    note_opened = Signal(Note)

    def __init__(self, session: Session, editor: ProjectEditor) -> None:
        super().__init__()
        self._session = session
        self._editor = editor
        self.search_results: list[ResolvedNote] = []
        self._last_search_key: object = None
        self.search_edit = CancellableLineEdit()
        self.search_edit.setPlaceholderText("Search words or #tags")
        self.search_edit.setAccessibleName("Search notes")
        self.search_edit.setToolTip(
            format_tooltip("Searches every film. Enter goes to the next note found.")
        )
        self.search_edit.setClearButtonEnabled(True)
        self.empty_label = create_label(role="faint", wrap=True)
        self.empty_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.list_view = QListView()
        self._model = QStringListModel(self)
        self.list_view.setModel(self._model)
        self.list_view.setItemDelegate(_NoteItemDelegate(self))
        self.list_view.setUniformItemSizes(True)
        self.list_view.setAccessibleName("Notes")
        self.list_view.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.list_view.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.list_view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list_view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list_view.addAction("Edit Note…", self._edit_selected_note)
        self.list_view.addAction("Delete Note", self._delete_selected_note)
        populate_layout(
            QVBoxLayout(self),
            self.search_edit,
            self.empty_label,
            self.list_view,
            margins=(10, 3, 8, 6),
        )
        self.setMinimumWidth(204)
        for widget in (self.search_edit, self.list_view):
            widget.installEventFilter(self)
        self.list_view.clicked.connect(self._go_to_selected_note)
        self.list_view.doubleClicked.connect(self._edit_selected_note)
        self.search_edit.textChanged.connect(self._update_search_results)
        self.search_edit.returnPressed.connect(lambda: self._step_selection(1))
        session.refreshed.connect(self._update_search_results)

    @property
    def matching_note_ids(self) -> set[str] | None:
        """The ids of the matching notes, or None if no search is displayed."""
        if self.isVisible() and self.search_edit.text().strip():
            return {resolved_note.note.id for resolved_note in self.search_results}
        return None

    def showEvent(self, _: object) -> None:
        self._update_search_results()
        self.search_changed.emit()

    def hideEvent(self, _: object) -> None:
        self.search_changed.emit()

    def _update_search_results(self) -> None:
        project = self._session.project
        query = self.search_edit.text()
        films = list(project.films.values()) if project else []
        if not self.isVisible() or (films, query) == self._last_search_key:
            return
        self._last_search_key = (films, query)
        selected_note = self._get_selected_note()
        scroll_position = self.list_view.verticalScrollBar().value()
        self.search_results = list(search_notes(films, query))
        self._model.setStringList(
            [format_note_line(resolved_note.note) for resolved_note in self.search_results]
        )
        for row, resolved_note in enumerate(self.search_results):
            if selected_note and resolved_note.note.id == selected_note.note.id:
                self.list_view.setCurrentIndex(self._model.index(row))
        self.list_view.doItemsLayout()
        self.list_view.verticalScrollBar().setValue(scroll_position)
        self.list_view.setVisible(bool(self.search_results))
        self.empty_label.setVisible(not self.search_results)
        self.empty_label.setText(
            "No note contains all of those words."
            if query.strip()
            else "Press N to write a note on this shot, or on a range marked with I and O."
        )
        self.search_changed.emit()

    def _get_selected_note(self) -> ResolvedNote | None:
        row = self.list_view.currentIndex().row()
        return self.search_results[row] if row >= 0 else None

    def _step_selection(self, direction: int) -> None:
        if self.search_results:
            row = max(self.list_view.currentIndex().row() + direction, -1) % len(
                self.search_results
            )
            self.list_view.setCurrentIndex(self._model.index(row))
            self._go_to_selected_note()

    def _go_to_selected_note(self) -> None:
        if resolved_note := self._get_selected_note():
            self._session.go_to_frame(resolved_note.film.id, resolved_note.frames.start)

    def _edit_selected_note(self) -> None:
        if resolved_note := self._get_selected_note():
            self._go_to_selected_note()
            self.note_opened.emit(resolved_note.note)

    def _delete_selected_note(self) -> None:
        if resolved_note := self._get_selected_note():
            self._go_to_selected_note()
            self._editor.delete_note(resolved_note.film.id, resolved_note.note)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Handle the list's navigation keys before the window's shortcuts receive them."""
        if not isinstance(event, QKeyEvent):
            return False
        key_handlers: dict[Qt.Key, Callable[[], None]]
        key_handlers = {
            _Key.Key_Up: lambda: self._step_selection(-1),
            _Key.Key_Down: lambda: self._step_selection(1),
        }
        if watched is self.list_view:
            key_handlers |= dict.fromkeys(
                (_Key.Key_Return, _Key.Key_Enter), self._edit_selected_note
            )
            key_handlers |= dict.fromkeys(
                (_Key.Key_Delete, _Key.Key_Backspace), self._delete_selected_note
            )
        handler = next(
            (handler for key, handler in key_handlers.items() if key == event.key()), None
        )
        if handler is None:
            return False
        if event.type() == QEvent.Type.KeyPress:
            handler()
        event.accept()
        return True
