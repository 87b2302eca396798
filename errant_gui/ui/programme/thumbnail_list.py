"""A draggable list view whose subclasses paint each row. Only visible rows are painted."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, cast

from PySide6.QtCore import (
    QAbstractListModel,
    QEvent,
    QItemSelection,
    QItemSelectionModel,
    QMimeData,
    QModelIndex,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from errant_gui.render.qt import style
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.common.widgets import format_tooltip
from errant_gui.ui.panels.shot_list import ModelIndex

ROWS_MIME_TYPE = "application/x-errant-rows"
"""The drag has no payload; the drop target reads the source list's selection."""


class _ThumbnailListModel(QAbstractListModel):
    def __init__(self, view: ThumbnailListView) -> None:
        super().__init__(view)
        self._view = view
        self.row_count = 0

    def rowCount(self, parent: ModelIndex = QModelIndex()) -> int:  # noqa: B008
        return self.row_count

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.ItemIsDropEnabled
        return super().flags(index) | Qt.ItemFlag.ItemIsDragEnabled

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole:
            return format_tooltip(self._view.describe_row(index.row()))
        is_accessible_text = role == Qt.ItemDataRole.AccessibleTextRole
        return self._view.describe_row(index.row()) if is_accessible_text else None

    def mimeTypes(self) -> list[str]:
        return [ROWS_MIME_TYPE]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        data = QMimeData()
        data.setData(ROWS_MIME_TYPE, b"")
        return data


class _ThumbnailListDelegate(QStyledItemDelegate):
    def __init__(self, view: ThumbnailListView) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return self._view.cell_size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        box = QRectF(option.rect).adjusted(1, 1, -1, -1)
        state = QStyle.StateFlag
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        is_selected = option.state & state.State_Selected
        if is_selected or option.state & (state.State_MouseOver | state.State_HasFocus):
            has_focus = self._view.hasFocus()
            selection_color = (
                style.get_color("selection", 0.6) if has_focus else style.get_color("hover")
            )
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(selection_color if is_selected else style.get_color("raised"))
            painter.drawRoundedRect(box, 5, 5)
        self._view.paint_row(painter, box, index.row())
        painter.restore()


class ThumbnailListView(QListView):
    """Base class of draggable lists whose rows are painted by `paint_row`."""

    cell_size: QSize
    CAPTURED_KEYS: tuple[Qt.Key, ...]
    """Keys that override the window's shortcuts while this list has focus."""
    EMPTY_TEXT: str

    def __init__(self, name: str, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self.thumbnails = thumbnails
        self._list_model = _ThumbnailListModel(self)
        self.setModel(self._list_model)
        self.setItemDelegate(_ThumbnailListDelegate(self))
        self.setAccessibleName(name)
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setDragEnabled(True)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        thumbnails.thumbnail_ready.connect(self.repaint_rows)

    def describe_row(self, row: int) -> str:
        raise NotImplementedError

    def paint_row(self, painter: QPainter, box: QRectF, row: int) -> None:
        raise NotImplementedError

    def repaint_rows(self) -> None:
        self.viewport().update()

    def set_row_count(self, row_count: int) -> None:
        """Add or remove rows at the end, which preserves the scroll position and the selection."""
        model = self._list_model
        if row_count > model.row_count:
            model.beginInsertRows(QModelIndex(), model.row_count, row_count - 1)
            model.row_count = row_count
            model.endInsertRows()
        elif row_count < model.row_count:
            model.beginRemoveRows(QModelIndex(), row_count, model.row_count - 1)
            model.row_count = row_count
            model.endRemoveRows()
        self.repaint_rows()

    @property
    def row_count(self) -> int:
        return self._list_model.row_count

    @property
    def selected_rows(self) -> list[int]:
        selection = self.selectionModel().selection()
        row_ranges = (selection.at(index) for index in range(selection.count()))
        return sorted(
            {
                row
                for row_range in row_ranges
                for row in range(row_range.top(), row_range.bottom() + 1)
            }
        )

    def select_rows(self, rows: Iterable[int]) -> None:
        rows = [row for row in rows if row < self._list_model.row_count]
        selection = QItemSelection()
        get_index = self._list_model.index
        for _, group in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
            consecutive_rows = [row for _, row in group]
            selection.select(get_index(consecutive_rows[0]), get_index(consecutive_rows[-1]))
        flags = QItemSelectionModel.SelectionFlag
        if rows and self.currentIndex().row() not in rows:
            self.selectionModel().setCurrentIndex(get_index(rows[0]), flags.NoUpdate)
        self.selectionModel().select(selection, flags.ClearAndSelect)

    def _should_capture_key(self, event: QKeyEvent) -> bool:
        has_control_modifier = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        return event.key() in self.CAPTURED_KEYS and not has_control_modifier

    def event(self, event: QEvent) -> bool:
        is_shortcut_override = (
            isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride
        )
        if is_shortcut_override and self._should_capture_key(cast(QKeyEvent, event)):
            event.accept()
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._list_model.row_count:
            with QPainter(self.viewport()) as painter:
                painter.setPen(style.get_color("faint"))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(
                    self.viewport().rect().adjusted(40, 0, -40, 0), flags, self.EMPTY_TEXT
                )
