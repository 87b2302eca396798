"""The dock that lists the films and their shots. Only the visible rows are computed."""

from bisect import bisect_right
from itertools import accumulate
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from errant_gui.analysis.shot_results import ShotState, ShotStatus
from errant_gui.core import text_format
from errant_gui.core.timecode import format_frame_rate
from errant_gui.project.film import Film, Shot
from errant_gui.render.qt import style
from errant_gui.render.qt.style import ALIGN_RIGHT, draw_text
from errant_gui.session.session import Session
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.shots.boundaries import BoundaryKind
from errant_gui.ui.common import theme
from errant_gui.ui.common.widgets import draw_image, format_tooltip
from errant_gui.ui.timeline.exclusion_marks import draw_exclusion, format_reason
lazy from errant_gui.project.exclusions import list_shot_reasons

ModelIndex = QModelIndex | QPersistentModelIndex
_ROW_HEIGHT = 46


class ShotListModel(QAbstractListModel):
    """One row per film. The current film's row is followed by one row per shot."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._films: list[Film] = []
        self._row_offsets = [0]

    def reload(self) -> bool:
        """Reload the project's films, and return whether the row layout has changed."""
        session = self._session
        films = list(session.project.films.values()) if session.project else []
        current_film_id = session.film.id if session.film else None
        row_counts = (1 + len(film.shots) if film.id == current_film_id else 1 for film in films)
        row_offsets = list(accumulate(row_counts, initial=0))
        if row_offsets == self._row_offsets:
            self._films = films
            return False
        self.beginResetModel()
        self._films = films
        self._row_offsets = row_offsets
        self.endResetModel()
        return True

    def rowCount(self, parent: ModelIndex = QModelIndex()) -> int:  # noqa: B008
        return self._row_offsets[-1]

    def get_item(self, row: int) -> tuple[Film, Shot | None]:
        film_index = bisect_right(self._row_offsets, row) - 1
        film = self._films[film_index]
        shot_number = row - self._row_offsets[film_index]
        return film, film.shots[shot_number - 1] if shot_number else None

    def find_row(self, film: Film, shot: Shot) -> int | None:
        film_indices = (
            film_index
            for film_index, listed_film in enumerate(self._films)
            if listed_film.id == film.id
        )
        return next(
            (self._row_offsets[film_index] + shot.number for film_index in film_indices), None
        )

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.ToolTipRole, Qt.ItemDataRole.AccessibleTextRole):
            return None
        film, shot = self.get_item(index.row())
        if shot is None:
            text = "\n".join([str(film.path), *film.index.warnings])
        else:
            status = self._session.analysis.get_shot_status(film, shot)
            article = "an" if shot.opening_kind is BoundaryKind.IRIS else "a"
            boundary_text = (
                "Starts at a cut that you set"
                if shot.has_manual_start
                else f"Opens with {article} {shot.opening_kind}"
            )
            lines = [f"Shot {shot.number}: frames {shot.frames.start} to {shot.frames[-1]}"]
            if shot.number > 1:
                lines.append(boundary_text)
            lines.append(status.error_message or status.state.value)
            if project := self._session.project:
                lines += [
                    f"{format_reason(item.reason)}: frames {item.frames.start} to "
                    f"{item.frames[-1]} are excluded"
                    for item in film.list_exclusions(project.settings.dictionary, shot.frames)
                ]
            text = "\n".join(lines)
        return format_tooltip(text) if role == Qt.ItemDataRole.ToolTipRole else text


def _draw_status_icon(painter: QPainter, rect: QRectF, status: ShotStatus) -> None:
    """Draw a progress ring, a check mark if the shot is ready, or a warning if it failed."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if status.state is ShotState.FAILED:
        theme.get_icon("alert", "warning").paint(painter, rect.adjusted(-3, -3, 3, 3).toRect())
    elif status.state is ShotState.READY:
        theme.get_icon("check", "faint").paint(painter, rect.adjusted(-2, -2, 2, 2).toRect())
    else:
        painter.setPen(QPen(style.get_color("line"), 1.5))
        painter.drawEllipse(rect)
        painter.setPen(QPen(style.get_color("accent"), 1.5))
        painter.drawArc(rect, 90 * 16, round(-360 * 16 * status.fraction))


class _ShotItemDelegate(QStyledItemDelegate):
    def __init__(self, session: Session, model: ShotListModel, thumbnails: ThumbnailCache) -> None:
        super().__init__(model)
        self._session = session
        self._model = model
        self._thumbnails = thumbnails

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return QSize(120, _ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        film, shot = self._model.get_item(index.row())
        rect = QRectF(option.rect).adjusted(6, 1, -6, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        is_current = shot is not None and shot == self._session.shot
        if is_current or option.state & QStyle.StateFlag.State_MouseOver:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(style.get_color("hover" if is_current else "raised"))
            painter.drawRoundedRect(rect, 5, 5)
        if shot is None:
            self._paint_film(painter, rect.adjusted(6, 4, -6, -4), film)
        else:
            self._paint_shot(painter, rect.adjusted(6, 5, -8, -5), film, shot)
        painter.restore()

    def _paint_film(self, painter: QPainter, rect: QRectF, film: Film) -> None:
        index = film.index
        half_height = rect.height() / 2
        if index.warnings:
            icon_rect = QRectF(rect.right() - 14, rect.top() + 2, 14, 14)
            theme.get_icon("alert-outline", "warning").paint(painter, icon_rect.toRect())
        name_rect = rect.adjusted(0, 0, -18 if index.warnings else 0, -half_height)
        draw_text(painter, name_rect, film.caption, "bright", bold=True)
        rate_text = (
            "variable rate" if index.has_variable_rate else f"{format_frame_rate(index.rate)} fps"
        )
        summary = (
            f"{text_format.format_duration(index.duration)} · {rate_text} · "
            f"{text_format.format_count(len(film.shots), 'shot')}"
        )
        summary = f"Indexing… {index.progress:.0%}" if index.provisional else summary
        draw_text(painter, rect.adjusted(0, half_height, 0, 0), summary, "faint", 11)

    def _paint_exclusions(self, painter: QPainter, rect: QRectF, film: Film, shot: Shot) -> str:
        """Hatch the excluded parts of the thumbnail. Return the reason if that is all of it."""
        project = self._session.project
        if project is None:
            return ""
        settings = project.settings.dictionary
        scale = rect.width() / len(shot.frames)
        for exclusion in film.list_exclusions(settings, shot.frames):
            left = rect.left() + (exclusion.frames.start - shot.frames.start) * scale
            width = len(exclusion.frames) * scale
            draw_exclusion(painter, QRectF(left, rect.top(), width, rect.height()))
        if not film.is_shot_excluded(shot, settings):
            return ""
        return format_reason(list_shot_reasons(film, shot, settings)[0])

    def _paint_shot(self, painter: QPainter, rect: QRectF, film: Film, shot: Shot) -> None:
        frame_range = shot.frames
        image = self._thumbnails.get_shot_thumbnail(film, shot)
        image_rect = QRectF(rect.x(), rect.y(), 54, rect.height())
        draw_image(painter, image_rect, image)
        reason_text = self._paint_exclusions(painter, image_rect, film, shot)
        upper_rect = rect.adjusted(63, 0, 0, -rect.height() / 2)
        lower_rect = upper_rect.translated(0, upper_rect.height())
        name = f"Shot {shot.number}" if shot.is_final else "Finding cuts…"
        name_color = "text" if shot.is_final and not reason_text else "faint"
        draw_text(painter, upper_rect.adjusted(0, 0, -14, 0), name, name_color)
        duration_text = text_format.format_duration(
            film.index.get_frame_time(frame_range.stop)
            - film.index.get_frame_time(frame_range.start)
        )
        detail_text = reason_text or film.get_timecode(frame_range.start)
        draw_text(painter, lower_rect, detail_text, "warning" if reason_text else "faint", 10)
        draw_text(painter, lower_rect, duration_text, "faint", 10, ALIGN_RIGHT)
        icon_rect = QRectF(upper_rect.right() - 9, upper_rect.center().y() - 4, 8, 8)
        _draw_status_icon(painter, icon_rect, self._session.analysis.get_shot_status(film, shot))


class ShotListView(QListView):
    def __init__(self, session: Session, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._session = session
        self.shot_model = ShotListModel(session)
        self.setModel(self.shot_model)
        self.setItemDelegate(_ShotItemDelegate(session, self.shot_model, thumbnails))
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setMinimumWidth(204)
        self.setAccessibleName("Films and shots")
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.pressed.connect(self._on_row_pressed)
        session.refreshed.connect(self._reload_model)
        session.shot_changed.connect(self._scroll_to_current_shot)
        thumbnails.thumbnail_ready.connect(self._update_viewport)

    def _update_viewport(self) -> None:
        self.viewport().update()

    def _on_row_pressed(self, index: QModelIndex) -> None:
        film, shot = self.shot_model.get_item(index.row())
        if shot or self._session.film is None or film.id != self._session.film.id:
            self._session.go_to_frame(film.id, shot.frames.start if shot else 0)

    def _reload_model(self) -> None:
        scroll_position = self.verticalScrollBar().value()
        if self.shot_model.reload():
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scroll_position)
        self._update_viewport()

    def _scroll_to_current_shot(self) -> None:
        self._reload_model()
        film = self._session.film
        shot = self._session.shot
        row = self.shot_model.find_row(film, shot) if film and shot else None
        if row is not None and not self.underMouse():
            self.scrollTo(self.shot_model.index(row - 1))  # Keep the preceding row visible too.
            self.scrollTo(self.shot_model.index(row))
