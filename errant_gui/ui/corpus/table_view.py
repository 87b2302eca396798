"""The model and view of the shot table. Only the visible rows are formatted and decoded."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    Qt,
)
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from errant_gui.corpus.columns import COLUMNS
from errant_gui.corpus.summary import ShotSummary
from errant_gui.render.qt import style
from errant_gui.render.qt.style import ALIGN_LEFT, ALIGN_RIGHT, draw_text
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.common.widgets import draw_image, format_tooltip

type ModelIndex = QModelIndex | QPersistentModelIndex

TABLE_COLUMNS = tuple(COLUMNS.values())
_COLUMN_WIDTHS = {
    "shot": 52,
    "duration": 72,
    "camera": 84,
    "camera_share": 64,
    "speed": 70,
    "figure_speed": 92,
    "direction": 70,
    "tempo": 66,
    "sub_dictionaries": 86,
    "tags": 128,
}
"""The film column takes the remaining width."""
_MIN_FILM_COLUMN_WIDTH = 170
_ROW_HEIGHT = 44
_THUMBNAIL_WIDTH = 64
_CELL_PADDING = 10
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole


def _wrap_title(title: str) -> str:
    """Return `title` as two lines, divided at its first hyphen or space."""
    first_line, _, second_line = title.replace("-", "- ", 1).partition(" ")
    return f"{first_line}\n{second_line}"


class ShotTableModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[ShotSummary] = ()
        self._sort_markers: dict[int, str] = {}

    def set_sort_marker(self, section: int, order: Qt.SortOrder) -> None:
        """Show the sort order in the heading's text. Qt's indicator would overlap the text."""
        self._sort_markers = {section: "↑ " if order is Qt.SortOrder.AscendingOrder else "↓ "}
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(TABLE_COLUMNS) - 1)

    def set_rows(self, rows: Sequence[ShotSummary]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(TABLE_COLUMNS)

    def data(self, index: ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if role not in (_DISPLAY_ROLE, _TOOLTIP_ROLE):
            return None
        text = TABLE_COLUMNS[index.column()].format_cell(self.rows[index.row()])
        return text if role == _DISPLAY_ROLE else format_tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        column = TABLE_COLUMNS[section]
        if role == _DISPLAY_ROLE:
            unit = "seconds" if column.unit == "s" else column.unit
            text = f"{column.title}\n{unit}" if unit else _wrap_title(column.title)
            marker = self._sort_markers.get(section, "")
            return marker + text
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return ALIGN_RIGHT if column.is_numeric else ALIGN_LEFT
        return format_tooltip(column.description) if role == _TOOLTIP_ROLE else None


class _ShotCellDelegate(QStyledItemDelegate):
    def __init__(self, model: ShotTableModel, thumbnails: ThumbnailCache) -> None:
        super().__init__(model)
        self._model = model
        self._thumbnails = thumbnails

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        summary = self._model.rows[index.row()]
        column = TABLE_COLUMNS[index.column()]
        rect = QRectF(option.rect)
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        if is_selected:
            painter.fillRect(rect.adjusted(0, 0, 0, -1), style.get_color("selection"))
        elif index.row() % 2:
            painter.fillRect(rect, style.get_color("raised", 0.45))
        rect.adjust(_CELL_PADDING, 0, -_CELL_PADDING, 0)
        color_name = "faint" if summary.exclusion else "bright" if is_selected else "text"
        text = column.format_cell(summary)
        if index.column() == 0:
            film, frames = summary.film, summary.shot.frames
            image = self._thumbnails.get_shot_thumbnail(film, summary.shot)
            painter.setOpacity(0.35 if summary.exclusion else 1)
            draw_image(painter, QRectF(rect.x(), rect.y() + 4, _THUMBNAIL_WIDTH, 36), image)
            painter.setOpacity(1)
            rect.adjust(_THUMBNAIL_WIDTH + _CELL_PADDING, 5, _CELL_PADDING, -21)
            # The year goes on the second line, which leaves more room for the title.
            details = film.edits.details
            text = details.title or film.display_name
            subtitle = " · ".join(
                filter(None, [str(details.year or ""), film.get_timecode(frames.start)])
            )
            draw_text(painter, rect.translated(0, 16), subtitle, "faint", 10)
        elif not text and column.name != "tags":
            text, color_name = "…" if summary.is_pending else "–", "dim"
        alignment = ALIGN_RIGHT if column.is_numeric else ALIGN_LEFT
        draw_text(painter, rect, text, color_name, 12, alignment)


class ShotTableView(QTableView):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self.shot_model = model = ShotTableModel()
        self.empty_text = ""
        self.setModel(model)
        self.setItemDelegate(_ShotCellDelegate(model, thumbnails))
        self.setObjectName("shots")
        self.setAccessibleName("Shots")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.verticalScrollBar().setSingleStep(_ROW_HEIGHT // 2)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = self.horizontalHeader()
        # With the view's selection model, each repaint of the header would visit every row.
        header.setSelectionModel(QItemSelectionModel(model, header))
        header.setHighlightSections(False)
        header.sortIndicatorChanged.connect(model.set_sort_marker)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        for section, column in enumerate(TABLE_COLUMNS[1:], 1):
            header.resizeSection(section, _COLUMN_WIDTHS[column.name])
        thumbnails.thumbnail_ready.connect(self._update_thumbnails)

    def _update_thumbnails(self) -> None:
        self.viewport().update(0, 0, 2 * _THUMBNAIL_WIDTH, self.height())

    def get_selected_rows(self) -> list[ShotSummary]:
        """Return the selected summaries in table order."""
        ranges = self.selectionModel().selection().toList()
        row_indices = {row for item in ranges for row in range(item.top(), item.bottom() + 1)}
        return [self.shot_model.rows[row] for row in sorted(row_indices)]

    def set_rows(self, rows: Sequence[ShotSummary]) -> None:
        """Replace the rows, keeping the selection, the current row and the scroll position."""
        model = self.shot_model
        selected_keys = {summary.key for summary in self.get_selected_rows()}
        current = self.currentIndex()
        current_key = model.rows[current.row()].key if current.isValid() else None
        scroll_position = self.verticalScrollBar().value()
        model.set_rows(rows)
        keys = [summary.key for summary in rows] if selected_keys else []
        if current_key in keys:
            self.selectionModel().setCurrentIndex(
                model.index(keys.index(current_key), 0), QItemSelectionModel.SelectionFlag.NoUpdate
            )
        selection = QItemSelection()
        start = 0
        for is_selected, run in groupby(keys, selected_keys.__contains__):
            stop = start + len(list(run))
            if is_selected:
                selection.select(model.index(start, 0), model.index(stop - 1, len(COLUMNS) - 1))
            start = stop
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.Select)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scroll_position)

    def resizeEvent(self, event: Any) -> None:
        other_width = self.horizontalHeader().length() - self.columnWidth(0)
        self.setColumnWidth(0, max(self.viewport().width() - other_width, _MIN_FILM_COLUMN_WIDTH))
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.shot_model.rows:
            with QPainter(self.viewport()) as painter:
                rect = QRectF(self.viewport().rect())
                draw_text(painter, rect, self.empty_text, "faint", 13, Qt.AlignmentFlag.AlignCenter)
