"""The timeline widget: its tracks, playhead and mouse interaction."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QToolTip, QVBoxLayout, QWidget

from errant_gui.project.edits import Note
from errant_gui.project.notes import ResolvedNote
from errant_gui.render.qt import style
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.common.widgets import format_tooltip, populate_layout
from errant_gui.ui.timeline import note_markers
from errant_gui.ui.timeline.activation_plot import ActivationPlot
from errant_gui.ui.timeline.base import VisibleRange
from errant_gui.ui.timeline.camera_lane import CameraLane
from errant_gui.ui.timeline.failure_markers import FAILURE_TOOLTIP
from errant_gui.ui.timeline.tracks import (
    FILMSTRIP_HEIGHT,
    RULER_HEIGHT,
    FilmstripTrack,
    NotesTrack,
)

_INITIAL_VISIBLE_SECONDS = 75
_SLOW_MOTION_VISIBLE_FRAMES = 60
_CUT_HIT_RADIUS = 4
"""Maximum distance in pixels at which a mouse press grabs a cut marker."""


class _PlayheadMarker(QWidget):
    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(style.get_color("bright"))
            painter.drawRect(5, 0, 1, self.height())
            corners = ((0.5, 0), (10.5, 0), (10.5, 4), (5.5, 10), (0.5, 4))
            painter.drawPolygon([QPointF(*corner) for corner in corners])


class TimelineWidget(QWidget):
    note_opened = Signal(Note)
    camera_lane_activated = Signal()

    def __init__(self, session: Session, editor: ProjectEditor, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._session = session
        self._editor = editor
        self.visible_range = VisibleRange()
        self._film_key: object = None
        self._dragged_cut: int | None = None
        self._should_resume = False
        self._length_before_slow_motion: float | None = None
        self.filmstrip = FilmstripTrack(session, self.visible_range, thumbnails)
        self.activation_plot = ActivationPlot(session, self.visible_range)
        self.camera_lane = CameraLane(session, self.visible_range)
        self.notes_track = NotesTrack(session, self.visible_range)
        self._scroll_bar = QScrollBar(Qt.Orientation.Horizontal)
        policy = self._scroll_bar.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._scroll_bar.setSizePolicy(policy)
        populate_layout(
            QVBoxLayout(self),
            self.filmstrip,
            2,
            self.camera_lane,
            self.notes_track,
            self.activation_plot,
            self._scroll_bar,
            spacing=0,
        )
        self._playhead = _PlayheadMarker(self)
        for child in (
            self.filmstrip,
            self.camera_lane,
            self.notes_track,
            self.activation_plot,
            self._playhead,
        ):
            child.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setToolTip(
            format_tooltip(
                "Drag to scrub, and scroll to zoom. Drag a cut's marker to move it. "
                "The curves show how strongly each sub-dictionary moves."
            )
        )
        self._scroll_bar.valueChanged.connect(
            lambda start: self.visible_range.set_range(start, self.visible_range.length)
        )
        self.visible_range.changed.connect(self._update_playhead_and_scroll_bar)
        session.refreshed.connect(self._fit_range_to_film)
        session.playback.position_changed.connect(self._follow_playhead)
        session.view_changed.connect(self._adjust_zoom_for_view)

    def zoom(self, factor: float) -> None:
        self.visible_range.zoom(factor, self._session.playback.position)

    def _fit_range_to_film(self) -> None:
        film = self._session.film
        visible_range = self.visible_range
        film_key = (self._session.project, film.id) if film else None
        if film and (film_key != self._film_key or visible_range.total_length != film.index.frames):
            should_reset_zoom = (
                film_key != self._film_key or visible_range.length == visible_range.total_length
            )
            visible_range.total_length = film.index.frames
            visible_range.set_range(
                visible_range.start,
                _INITIAL_VISIBLE_SECONDS * float(film.index.rate)
                if should_reset_zoom
                else visible_range.length,
            )
            self._follow_playhead()
        self._film_key = film_key

    def _adjust_zoom_for_view(self) -> None:
        """Zoom in for slow motion so that a drag can stop between frames; restore it afterwards."""
        allows_subframes = self._session.playback.allows_subframes
        visible_range = self.visible_range
        if allows_subframes and self._length_before_slow_motion is None:
            self._length_before_slow_motion = visible_range.length
            self.zoom(max(visible_range.length / _SLOW_MOTION_VISIBLE_FRAMES, 1))
        elif not allows_subframes and self._length_before_slow_motion is not None:
            self.zoom(visible_range.length / self._length_before_slow_motion)
            self._length_before_slow_motion = None

    def _follow_playhead(self) -> None:
        self.visible_range.scroll_to_frame(self._session.playback.position)
        self._update_playhead_and_scroll_bar()

    def _update_playhead_and_scroll_bar(self) -> None:
        x = self.visible_range.to_x(self._session.playback.position, self.width())
        self._playhead.setGeometry(round(min(max(x, -20), 1e5)) - 5, 0, 11, self._scroll_bar.y())
        with QSignalBlocker(self._scroll_bar):
            self.visible_range.update_scroll_bar(self._scroll_bar)
        self._scroll_bar.setVisible(self._scroll_bar.maximum() > 0)

    def resizeEvent(self, _: object) -> None:
        self._update_playhead_and_scroll_bar()

    def _find_cut_at(self, point: QPointF) -> int | None:
        """Return the cut whose marker is at `point`, or None.

        Only the marker can be dragged, so that scrubbing never moves a cut by accident.
        """
        film = self._session.film
        if film is None or not RULER_HEIGHT - 3 <= point.y() <= RULER_HEIGHT + FILMSTRIP_HEIGHT / 4:
            return None
        tolerance_frames = _CUT_HIT_RADIUS * self.visible_range.length / self.width()
        frame = self.visible_range.to_frame(point.x(), self.width())
        cut = min(
            self.filmstrip.get_marker_frames(film),
            key=lambda start: abs(start - frame),
            default=None,
        )
        return cut if cut is not None and abs(cut - frame) <= tolerance_frames else None

    def _seek_to_pointer(self, event: QMouseEvent) -> None:
        playback = self._session.playback
        frame = self.visible_range.to_frame(event.position().x(), self.width())
        playback.seek(
            frame if playback.allows_subframes and self._dragged_cut is None else round(frame)
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        playback = self._session.playback
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        self._dragged_cut = self._find_cut_at(event.position()) if is_left_button else None
        self._should_resume = playback.is_playing and is_left_button and self._dragged_cut is None
        playback.pause()
        if self._dragged_cut is None:
            self._seek_to_pointer(event)
        else:
            playback.seek(self._dragged_cut)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._seek_to_pointer(event)
        elif self._find_cut_at(event.position()) is None:
            self.unsetCursor()
        else:
            self.setCursor(Qt.CursorShape.SplitHCursor)

    def mouseReleaseEvent(self, _: QMouseEvent) -> None:
        cut = self._dragged_cut
        self._dragged_cut = None
        if cut is not None:
            self._editor.move_cut(cut, self._session.playback.frame)
        elif self._should_resume:
            self._session.playback.play()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.visible_range.handle_wheel_event(
            event, self.visible_range.to_frame(event.position().x(), self.width())
        )

    def _find_notes_at(self, point: QPoint) -> list[ResolvedNote]:
        is_over_track = self.notes_track.isVisible() and self.notes_track.geometry().contains(point)
        return self.notes_track.find_notes_at(point.x()) if is_over_track else []

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if notes := self._find_notes_at(event.position().toPoint()):
            self.note_opened.emit(notes[0].note)
        elif self.camera_lane.geometry().contains(event.position().toPoint()):
            self.camera_lane_activated.emit()
        else:
            self.mousePressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (notes := self._find_notes_at(event.pos())):
            QToolTip.showText(
                event.globalPos(), format_tooltip(note_markers.format_notes_tooltip(notes)), self
            )
            return True
        if isinstance(event, QHelpEvent) and self._is_over_failure(event.pos()):
            QToolTip.showText(event.globalPos(), format_tooltip(FAILURE_TOOLTIP), self)
            return True
        if isinstance(event, QHelpEvent) and self.camera_lane.geometry().contains(event.pos()):
            text = self.camera_lane.get_tooltip(event.pos().x())
            QToolTip.showText(event.globalPos(), format_tooltip(text), self)
            return True
        return super().event(event)

    def _is_over_failure(self, point: QPoint) -> bool:
        return self.filmstrip.geometry().contains(point) and any(
            left - 2 <= point.x() <= right + 2
            for left, right in self.filmstrip.list_failure_spans()
        )
