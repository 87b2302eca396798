"""The tracks of the timeline: filmstrip and notes."""

import math
from collections.abc import Iterator

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from errant_gui.project.film import Film
from errant_gui.project.notes import ResolvedNote, list_notes
from errant_gui.render.qt import style
from errant_gui.session.session import Session
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.common.widgets import draw_image
from errant_gui.ui.timeline import note_markers
from errant_gui.ui.timeline.base import CachedTrack, VisibleRange, compute_tick_frames, draw_tick
from errant_gui.ui.timeline.exclusion_marks import draw_exclusion, format_reason
from errant_gui.ui.timeline.failure_markers import draw_failure_markers, list_failure_spans

RULER_HEIGHT = 18
FILMSTRIP_HEIGHT = 40
_MIN_SHOT_WIDTH_FOR_MARKERS = 10
_MIN_SHOT_WIDTH_FOR_THUMBNAILS = 28
"""Mean shot widths, in pixels, below which cut markers and per-shot thumbnails are omitted."""
_MAX_THUMBNAIL_WIDTH = 4 * FILMSTRIP_HEIGHT


class FilmstripTrack(CachedTrack):
    """The time ruler and a row of thumbnails divided at the cuts."""

    def __init__(
        self, session: Session, visible_range: VisibleRange, thumbnails: ThumbnailCache
    ) -> None:
        super().__init__()
        self._session = session
        self._visible_range = visible_range
        self._thumbnails = thumbnails
        self.setFixedHeight(RULER_HEIGHT + FILMSTRIP_HEIGHT)
        for signal in (
            visible_range.changed,
            thumbnails.thumbnail_ready,
            session.refreshed,
            session.shot_changed,
        ):
            signal.connect(self.invalidate)
        session.playback.state_changed.connect(self.invalidate)

    def paint_content(self, painter: QPainter) -> None:
        if film := self._session.film:
            self._paint_ruler(painter, film)
            self._paint_thumbnails(painter, film)
            self._paint_exclusions(painter, film)
            self._paint_cuts(painter, film)
            draw_failure_markers(
                painter, self.list_failure_spans(), RULER_HEIGHT + FILMSTRIP_HEIGHT
            )

    def list_failure_spans(self) -> list[tuple[int, int]]:
        """Return the (left, right) pixels of the markers of frames whose flow failed."""
        film = self._session.film
        quality = self._session.analysis.get_flow_quality(film) if film else None
        if quality is None:
            return []
        return list_failure_spans(quality.is_failed, self._visible_range, self.width())

    def _get_range_rect(
        self, frame_range: range, top: float = RULER_HEIGHT, height: float = FILMSTRIP_HEIGHT
    ) -> QRectF:
        left, right = (
            self._visible_range.to_x(edge, self.width())
            for edge in (frame_range.start, frame_range.stop)
        )
        return QRectF(left, top, right - left, height)

    def _paint_ruler(self, painter: QPainter, film: Film) -> None:
        session = self._session
        loop_range = (
            session.shot.frames
            if session.is_looping_shot and session.shot
            else session.playback.marked_range
        )
        if loop_range:
            painter.fillRect(
                self._get_range_rect(loop_range, 1, RULER_HEIGHT - 3), style.get_color("selection")
            )
        visible_range = self._visible_range
        ruler_rect = QRectF(0, 0, self.width(), RULER_HEIGHT)
        for frame in compute_tick_frames(
            visible_range.frame_range, float(film.index.rate), visible_range.length / self.width()
        ):
            draw_tick(
                painter,
                ruler_rect,
                visible_range.to_x(frame, self.width()),
                film.get_timecode(frame),
            )

    def _split_into_cells(self, film: Film, frame_range: range) -> Iterator[range]:
        """Yield the visible cells of `frame_range`, each about one thumbnail wide.

        The cell boundaries do not move when the view pans.
        """
        width, height = film.index.size
        ideal_cell_size = (
            FILMSTRIP_HEIGHT * max(width / height, 1) * self._visible_range.length / self.width()
        )
        cell_size = max(round(2 ** (round(2 * math.log2(ideal_cell_size)) / 2)), 1)
        cell_count = max(round(len(frame_range) / cell_size), 1)
        visible_frames = self._visible_range.frame_range
        first_cell = max(
            (visible_frames.start - frame_range.start) * cell_count // len(frame_range), 0
        )
        for cell_index in range(first_cell, cell_count):
            cell_range = frame_range[
                cell_index * len(frame_range) // cell_count : (cell_index + 1)
                * len(frame_range)
                // cell_count
            ]
            if cell_range.start >= visible_frames.stop:
                return
            yield cell_range

    def get_marker_frames(self, film: Film) -> list[int]:
        """Return the frames of the cuts that have a draggable marker."""
        shots = film.get_shots_in(self._visible_range.frame_range)
        has_space = len(shots) * _MIN_SHOT_WIDTH_FOR_MARKERS <= self.width()
        return [shot.frames.start for shot in shots if has_space and shot.number > 1]

    def _paint_thumbnails(self, painter: QPainter, film: Film) -> None:
        shots = film.get_shots_in(self._visible_range.frame_range)
        is_crowded = len(shots) * _MIN_SHOT_WIDTH_FOR_THUMBNAILS > self.width()
        frame_ranges = (
            [range(film.index.frames)]
            if is_crowded
            else [visible_shot.frames for visible_shot in shots]
        )
        # The newest request is served first, so request from right to left.
        for cell in reversed(
            [
                cell
                for frame_range in frame_ranges
                for cell in self._split_into_cells(film, frame_range)
            ]
        ):
            image = self._thumbnails.get_thumbnail(film, cell[len(cell) // 3 :])
            rect = self._get_range_rect(cell)
            if len(cell) == 1:  # In a very short film, the thumbnail would be upscaled to a blur.
                painter.fillRect(rect, style.get_color("raised"))
                rect.setWidth(min(rect.width(), _MAX_THUMBNAIL_WIDTH))
            draw_image(painter, rect, image)
        if shot := self._session.shot:
            for dimmed_range in (
                range(shot.frames.start),
                range(shot.frames.stop, film.index.frames),
            ):
                painter.fillRect(self._get_range_rect(dimmed_range), style.get_color("panel", 0.5))

    def _paint_exclusions(self, painter: QPainter, film: Film) -> None:
        if project := self._session.project:
            visible_frames = self._visible_range.frame_range
            for exclusion in film.list_exclusions(project.settings.dictionary, visible_frames):
                rect = self._get_range_rect(exclusion.frames)
                draw_exclusion(painter, rect, format_reason(exclusion.reason))

    def _paint_cuts(self, painter: QPainter, film: Film) -> None:
        shots = film.get_shots_in(self._visible_range.frame_range)
        is_crowded = not self.get_marker_frames(film)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        first_index = 1 if shots[0].number == 1 else 0  # The film's first shot has no cut.
        for shot in shots[first_index:]:
            x = round(self._visible_range.to_x(shot.frames.start, self.width()))
            color_name = "warning" if shot.has_manual_start else "text"
            if is_crowded:
                painter.fillRect(
                    QRectF(x, RULER_HEIGHT + FILMSTRIP_HEIGHT - 5, 1, 5),
                    style.get_color(color_name, 0.7),
                )
                continue
            painter.fillRect(
                QRectF(x - 1, RULER_HEIGHT, 2, FILMSTRIP_HEIGHT), style.get_color("edge")
            )
            painter.setBrush(style.get_color(color_name))
            corners = ((-4, 0), (4, 0), (0, 6))
            painter.drawPolygon([QPointF(x + dx, RULER_HEIGHT + dy) for dx, dy in corners])


class NotesTrack(CachedTrack):
    """The track of note markers. It is hidden while the film has no notes."""

    def __init__(self, session: Session, visible_range: VisibleRange) -> None:
        super().__init__()
        self._session = session
        self._visible_range = visible_range
        self._film: Film | None = None
        self._notes: list[ResolvedNote] = []
        self.setFixedHeight(note_markers.NOTE_TRACK_HEIGHT)
        self.hide()
        visible_range.changed.connect(self.invalidate)
        session.refreshed.connect(self._reload_notes)

    def find_notes_at(self, x: float) -> list[ResolvedNote]:
        return note_markers.find_notes_at(self._notes, self._to_x, x)

    def _to_x(self, frame: float) -> float:
        return self._visible_range.to_x(frame, self.width())

    def _reload_notes(self) -> None:
        if (film := self._session.film) is not self._film:
            self._film = film
            self._notes = list_notes(film) if film else []
            self.setVisible(bool(self._notes))
            self.invalidate()

    def paint_content(self, painter: QPainter) -> None:
        note_markers.draw_notes(painter, QRectF(self.rect()), self._notes, self._to_x)
