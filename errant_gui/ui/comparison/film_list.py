"""The scrolling list of film plots, with its playhead and mouse interaction."""

from bisect import bisect_right
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate

from PySide6.QtCore import QEvent, QPointF, QRect, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import (
    QHelpEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from errant_gui.corpus.film_bands import FilmBands, FilmMetric
from errant_gui.project.edits import Note
from errant_gui.project.notes import ResolvedNote
from errant_gui.project.shared_dictionary.series import Series
from errant_gui.render.qt import style
from errant_gui.session.session import Session
from errant_gui.ui.common.widgets import format_tooltip, reserve_scroll_bar
from errant_gui.ui.comparison.rows import (
    AXIS_UNITS_PER_SECOND,
    MARGIN,
    METRIC_DESCRIPTIONS,
    AuxiliaryRowKind,
    FilmListRow,
    FilmTrack,
    RowPainter,
    build_rows,
)
from errant_gui.ui.timeline import note_markers
from errant_gui.ui.timeline.base import VisibleRange, render_pixmap

_MIN_HEIGHT_SCALE = 0.7
_MAX_HEIGHT_SCALE = 2.6
_USAGE_HINT = "Click to seek, double-click to open in Explore, and Ctrl+scroll to zoom."


class FilmListView(QAbstractScrollArea):
    """Paints only the visible rows, caching each as a pixmap under the playhead."""

    frame_hovered = Signal(object, int)
    """Emitted with the track and frame under the pointer. The track is None when there is none."""
    film_opened = Signal()
    note_opened = Signal(Note)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.visible_range = VisibleRange()
        self.tracks: list[FilmTrack] = []
        self.rows: list[FilmListRow] = []
        self._row_offsets = [0]
        self.row_painter = RowPainter(self.visible_range, 1, 1.0, True, False, 1.0, None, None)
        self._pixmap_cache: dict[FilmListRow, QPixmap] = {}
        self._playhead_x: int | None = None
        self._dragged_track: FilmTrack | None = None
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setAccessibleName("Films")
        for orientation in (Qt.Orientation.Horizontal, Qt.Orientation.Vertical):
            reserve_scroll_bar(self, orientation)
        self.viewport().setMouseTracking(True)
        self.verticalScrollBar().setSingleStep(24)
        self.horizontalScrollBar().valueChanged.connect(
            lambda start: self.visible_range.set_range(start, self.visible_range.length)
        )
        self.visible_range.changed.connect(self._invalidate_rows)

    def set_films(
        self, series_by_film: Mapping[int, Series], group_by_film: bool, same_time_scale: bool
    ) -> None:
        project = self._session.project
        films = list(project.films.values()) if project else []
        axis_length = max(
            round(AXIS_UNITS_PER_SECOND * max((film.index.duration for film in films), default=0)),
            1,
        )
        old_tracks = {track.film.id: track for track in self.tracks}
        tracks = []
        for film in films:
            index = film.index
            old_track = old_tracks.get(film.id)
            frames_per_unit = index.frames / (
                index.duration * AXIS_UNITS_PER_SECOND if same_time_scale else axis_length
            )
            plots = _get_plots(series_by_film.get(film.id), old_track.plots if old_track else None)
            if plots and plots.series.film.index.key != index.key:
                plots = None  # The film has been reindexed, so its frame numbers are stale.
            is_unchanged = old_track and (
                old_track.film,
                old_track.plots,
                old_track.frames_per_unit,
            ) == (film, plots, frames_per_unit)
            tracks.append(
                old_track if old_track and is_unchanged else FilmTrack(film, plots, frames_per_unit)
            )
        if tracks == self.tracks and (group_by_film, same_time_scale) == (
            self.row_painter.group_by_film,
            self.row_painter.same_time_scale,
        ):
            return
        self.tracks = tracks
        self.rows = build_rows(tracks, group_by_film)
        max_speed = max((track.plots.max_speed for track in tracks if track.plots), default=1.0)
        self.row_painter = replace(
            self.row_painter,
            group_by_film=group_by_film,
            same_time_scale=same_time_scale,
            max_speed=max_speed,
        )
        if axis_length != self.visible_range.total_length:
            scale_factor = axis_length / self.visible_range.total_length
            self.visible_range.total_length = axis_length
            self.visible_range.set_range(
                self.visible_range.start * scale_factor, self.visible_range.length * scale_factor
            )
        self._update_layout()

    def set_highlight(self, solo: int | None, matching_note_ids: Collection[str] | None) -> None:
        """Show only factor `solo`, and highlight the notes in `matching_note_ids`."""
        if (solo, matching_note_ids) != (self.row_painter.solo, self.row_painter.matching_note_ids):
            self.row_painter = replace(
                self.row_painter, solo=solo, matching_note_ids=matching_note_ids
            )
            self._invalidate_rows()

    def get_row_rect(self, row: FilmListRow) -> QRect:
        """Return the rectangle of the plot of `row`, in viewport coordinates."""
        row_index = self.rows.index(row)
        row_painter = self.row_painter
        top, bottom = self._row_offsets[row_index : row_index + 2]
        return QRect(
            row_painter.gutter_width,
            top - self.verticalScrollBar().value(),
            row_painter.plot_width,
            bottom - top,
        )

    @property
    def current_track(self) -> FilmTrack | None:
        film = self._session.film
        return next((track for track in self.tracks if film and track.film.id == film.id), None)

    def zoom(self, factor: float) -> None:
        if track := self.current_track:
            self.visible_range.zoom(factor, self._session.playback.position / track.frames_per_unit)

    def follow_playhead(self) -> None:
        """Scroll horizontally to keep the playhead visible."""
        if track := self.current_track:
            self.visible_range.scroll_to_frame(
                (self._session.playback.frame + 0.5) / track.frames_per_unit
            )
        self._update_playhead()

    def scroll_to_current_film(self) -> None:
        rows = [row for row in self.rows if row.track is self.current_track]
        if rows and not self._dragged_track:
            scroll_bar = self.verticalScrollBar()
            last_row = rows[-1 if self.row_painter.group_by_film else 0]
            overflow = self.get_row_rect(last_row).bottom() + MARGIN - self.viewport().height()
            scroll_bar.setValue(
                scroll_bar.value() + min(max(overflow, 0), self.get_row_rect(rows[0]).top())
            )
        self.viewport().update()

    def _update_layout(self) -> None:
        """Scale the plot heights to fill the viewport, within the minimum and maximum scale."""
        size = self.viewport().size()
        fixed_height = sum(
            row.compute_height(1) for row in self.rows if isinstance(row.kind, AuxiliaryRowKind)
        )
        plot_height = sum(row.compute_height(1) for row in self.rows) - fixed_height
        height_scale = min(
            (size.height() - fixed_height - 2 * MARGIN) / max(plot_height, 1), _MAX_HEIGHT_SCALE
        )
        height_scale = height_scale if height_scale >= _MIN_HEIGHT_SCALE else 1
        self._row_offsets = [0, *accumulate(row.compute_height(height_scale) for row in self.rows)]
        self.verticalScrollBar().setRange(
            0, max(self._row_offsets[-1] + MARGIN // 2 - size.height(), 0)
        )
        self.verticalScrollBar().setPageStep(size.height())
        self.row_painter = replace(
            self.row_painter, width=size.width(), device_pixel_ratio=self.devicePixelRatioF()
        )
        self._invalidate_rows()

    def _invalidate_rows(self) -> None:
        self._pixmap_cache.clear()
        with QSignalBlocker(scroll_bar := self.horizontalScrollBar()):
            self.visible_range.update_scroll_bar(scroll_bar)
        scroll_bar.setEnabled(scroll_bar.maximum() > 0)  # `rangeChanged` was blocked.
        self._update_playhead()
        self.viewport().update()

    def _update_playhead(self) -> None:
        track = self.current_track
        old_x = self._playhead_x
        x = (
            self.row_painter.get_frame_to_x(track)(self._session.playback.frame + 0.5)
            if track
            else -1
        )
        self._playhead_x = (
            int(x)
            if 0 <= x - self.row_painter.gutter_width <= self.row_painter.plot_width
            else None
        )
        if old_x != self._playhead_x:
            for dirty_x in (old_x, self._playhead_x):
                self.viewport().update(dirty_x or 0, 0, 1, self.viewport().height())

    def resizeEvent(self, _: object) -> None:
        self._update_layout()

    def paintEvent(self, event: QPaintEvent) -> None:
        scroll_offset = self.verticalScrollBar().value()
        row_painter = self.row_painter
        current_track = self.current_track
        start_row = bisect_right(self._row_offsets, scroll_offset) - 1
        stop_row = min(
            bisect_right(self._row_offsets, scroll_offset + self.viewport().height()),
            len(self.rows),
        )
        old_pixmaps = self._pixmap_cache
        self._pixmap_cache = {}
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), style.get_color("panel"))
            for row_index, row in enumerate(self.rows[start_row:stop_row], start_row):
                top = self._row_offsets[row_index] - scroll_offset
                height = self._row_offsets[row_index + 1] - self._row_offsets[row_index]
                paint_row = partial(row_painter.paint_row, row=row, height=height)
                pixmap = old_pixmaps.get(row) or render_pixmap(
                    QSize(row_painter.width, height), row_painter.device_pixel_ratio, paint_row
                )
                self._pixmap_cache[row] = pixmap
                painter.drawPixmap(0, top, pixmap)
                if row.track and row.track is current_track:
                    inset = 12 if row.kind is AuxiliaryRowKind.HEADING else 0
                    painter.fillRect(2, top + inset, 2, height - inset, style.get_color("accent"))
                    if self._playhead_x and not inset:
                        painter.fillRect(
                            self._playhead_x, top, 1, height, style.get_color("bright")
                        )

    def _find_row_at(self, point: QPointF) -> FilmListRow | None:
        row_index = (
            bisect_right(self._row_offsets, point.y() + self.verticalScrollBar().value()) - 1
        )
        return self.rows[row_index] if 0 <= row_index < len(self.rows) else None

    def _get_frame_at(self, track: FilmTrack, point: QPointF) -> int:
        return min(
            int(self.row_painter.to_axis_position(point.x()) * track.frames_per_unit),
            track.film.index.frames - 1,
        )

    def _find_notes_at(self, point: QPointF) -> list[ResolvedNote]:
        row = self._find_row_at(point)
        if row and row.track and row.kind is AuxiliaryRowKind.NOTES:
            return note_markers.find_notes_at(
                row.track.notes, self.row_painter.get_frame_to_x(row.track), point.x()
            )
        return []

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self._find_row_at(event.position())
        point = event.position()
        if row is None or row.track is None or event.button() != Qt.MouseButton.LeftButton:
            return
        self._dragged_track = row.track
        if row.kind is AuxiliaryRowKind.HEADING or point.x() < self.row_painter.gutter_width:
            if row.track is not self.current_track:
                self._session.go_to_frame(
                    row.track.film.id, self._get_frame_at(row.track, QPointF())
                )
            self._dragged_track = None
        else:
            self._session.playback.pause()
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        row = self._find_row_at(event.position())
        is_over_plot = (
            row
            and row.kind is not AuxiliaryRowKind.HEADING
            and point.x() >= self.row_painter.gutter_width
        )
        track = self._dragged_track or (row.track if row and is_over_plot else None)
        frame = self._get_frame_at(track, point) if track else 0
        if self._dragged_track:
            self._session.go_to_frame(self._dragged_track.film.id, frame)
        self.viewport().setCursor(
            Qt.CursorShape.CrossCursor if track else Qt.CursorShape.ArrowCursor
        )
        self.frame_hovered.emit(track, frame)

    def mouseReleaseEvent(self, _: QMouseEvent) -> None:
        self._dragged_track = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        row = self._find_row_at(event.position())
        if notes := self._find_notes_at(event.position()):
            self.note_opened.emit(notes[0].note)
        elif row and row.track:
            self.film_opened.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scroll vertically if some rows are outside the viewport; otherwise zoom or pan."""
        angle_delta = event.angleDelta()
        scroll_bar = self.verticalScrollBar()
        if (
            scroll_bar.maximum()
            and not event.modifiers()
            and abs(angle_delta.y()) >= abs(angle_delta.x())
        ):
            super().wheelEvent(event)
        else:
            self.visible_range.handle_wheel_event(
                event, self.row_painter.to_axis_position(event.position().x())
            )

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.frame_hovered.emit(None, 0)
        elif event.type() == QEvent.Type.DevicePixelRatioChange:
            self._update_layout()
        elif isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self.visible_range.zoom(
                    1 + event.value(), self.row_painter.to_axis_position(event.position().x())
                )
        elif isinstance(event, QHelpEvent):
            QToolTip.showText(
                event.globalPos(),
                format_tooltip(self._get_tooltip_text(QPointF(event.pos()))),
                self,
            )
            return True
        return super().viewportEvent(event)

    def _get_tooltip_text(self, point: QPointF) -> str:
        row = self._find_row_at(point)
        if (
            row
            and row.track
            and isinstance(row.kind, FilmMetric)
            and point.x() < self.row_painter.gutter_width
        ):
            heading = " · ".join(filter(None, [row.track.film.caption, row.track.warning_text]))
            return f"{heading}\n{METRIC_DESCRIPTIONS[row.kind]}\n{_USAGE_HINT}"
        if row and row.track and row.kind is AuxiliaryRowKind.HEADING:
            hint = "The bar at the right shows each factor's share of the film's motion."
            return f"{row.track.warning_text}\n{hint}".strip()
        return note_markers.format_notes_tooltip(self._find_notes_at(point))


def _get_plots(series: Series | None, previous_plots: FilmBands | None) -> FilmBands | None:
    """Return the plots of `series`, reusing `previous_plots` if the series is unchanged."""
    if series is None:
        return None
    if previous_plots and previous_plots.series is series:
        return previous_plots
    return FilmBands(series)
