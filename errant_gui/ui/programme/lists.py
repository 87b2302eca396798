"""The Programme page's lists of available shots and of cues."""

from collections import Counter
from fractions import Fraction

from PySide6.QtCore import (
    QRectF,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QDropEvent, QKeyEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QListView

from errant_gui.core import text_format
from errant_gui.core.types import ImageArray
from errant_gui.installation.programme.cue import Cue, CueState
from errant_gui.installation.programme.model import Card, Clip, EntryTransition
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.project.film import Film, Shot
from errant_gui.render import palette
from errant_gui.render.qt import style
from errant_gui.render.qt.style import ALIGN_RIGHT, draw_text
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.common import theme
from errant_gui.ui.common.widgets import draw_image
from errant_gui.ui.programme.thumbnail_list import ThumbnailListView

_TIME_COLUMNS_WIDTH = 104
"""Total width of the duration and start time columns."""

_Key = Qt.Key
_MIN_CELL_WIDTH = 104
_SCROLL_BAR_WIDTH = 12


def get_shot_thumbnail(thumbnails: ThumbnailCache, film: Film, shot: Shot) -> ImageArray | None:
    frame_range = shot.frames
    return thumbnails.get_thumbnail(
        film, frame_range[len(frame_range) // 4 : len(frame_range) // 2 + 1]
    )


def format_speed(speed: float) -> str:
    return f"{Fraction(speed).limit_denominator(16)}×" if speed < 1 else f"{speed:g}×"


def format_cue_title(cue: Cue) -> str:
    if isinstance(card := cue.entry, Card):
        headings = (text.strip().partition("\n")[0] for text in (card.left, card.right))
        return " · ".join(filter(None, headings)) or "Black"
    return f"Shot {cue.shot.number}" if cue.shot else "Skipped"


def _format_cue_source(cue: Cue) -> str:
    if isinstance(cue.entry, Card):
        return "Title card"
    name = cue.film.caption if cue.film else cue.entry.film_name
    return name if cue.state is CueState.READY else f"{cue.state.value.capitalize()} · {name}"


def _get_cue_badges(cue: Cue) -> list[tuple[str, str]]:
    """Return a (text, color name) badge for each non-default transition, speed or style."""
    entry = cue.entry
    badges = []
    if entry.transition is not EntryTransition.CUT:
        badges.append((entry.transition.name.capitalize(), "accent"))
    if cue.speed != 1:
        badges.append(
            (format_speed(cue.speed), palette.SYNTHETIC_COLOR if cue.speed < 1 else "text")
        )
    if cue.shot and cue.passage != cue.shot.frames:
        badges.append(
            ("Trimmed" if isinstance(entry, Clip) and entry.trim else "Liveliest", "text")
        )
    if isinstance(entry, Clip) and entry.gestus:
        badges.append(("Gestus", "text"))
    if isinstance(entry, Clip) and entry.look:
        badges.append(("Own look", "text"))
    return badges


def draw_cue_thumbnail(
    painter: QPainter, box: QRectF, cue: Cue, thumbnails: ThumbnailCache
) -> None:
    if cue.film and cue.shot:
        draw_image(painter, box, get_shot_thumbnail(thumbnails, cue.film, cue.shot))
        return
    painter.fillRect(box, style.get_color("edge"))
    icon_rect = QRectF(0, 0, 16, 16)
    icon_rect.moveCenter(box.center())
    is_card = isinstance(cue.entry, Card)
    icon = theme.get_icon("format-title") if is_card else theme.get_icon("filmstrip-off", "dim")
    icon.paint(painter, icon_rect.toRect())


class CueList(ThumbnailListView):
    """List of the programme's shots and title cards, in playback order."""

    cell_size = QSize(200, 42)
    CAPTURED_KEYS = Qt.Key.Key_Up, Qt.Key.Key_Down
    EMPTY_TEXT = "The programme is empty. Drag shots here from the left, or double-click them."

    selection_dropped = Signal(ThumbnailListView, int)
    """Arguments: the list whose selection was dropped, and the row to insert it before."""

    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__("Programme", thumbnails)
        self._order: RunningOrder | None = None
        self._playing_cue: Cue | None = None
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    def show_order(self, order: RunningOrder | None) -> None:
        self._order = order
        self.set_row_count(len(order.cues) if order else 0)

    def set_playing_cue(self, cue: Cue | None) -> None:
        if cue is not self._playing_cue:
            self._playing_cue = cue
            self.repaint_rows()

    def dropEvent(self, event: QDropEvent) -> None:
        point = event.position().toPoint()
        source = event.source()
        hovered_index = self.indexAt(point)
        if not hovered_index.isValid():
            target_row = self.row_count
        elif point.y() > self.visualRect(hovered_index).center().y():
            target_row = hovered_index.row() + 1
        else:
            target_row = hovered_index.row()
        super().dropEvent(event)  # Changes no rows; stops auto-scroll and hides the drop indicator.
        if isinstance(source, ThumbnailListView):
            event.accept()
            self.selection_dropped.emit(source, target_row)

    def describe_row(self, row: int) -> str:
        assert self._order
        cue = self._order.cues[row]
        badges = ", ".join(text for text, _ in _get_cue_badges(cue))
        return "\n".join(filter(None, (format_cue_title(cue), _format_cue_source(cue), badges)))

    def paint_row(self, painter: QPainter, box: QRectF, row: int) -> None:
        assert self._order
        cue = self._order.cues[row]
        rate = float(self._order.rate)
        number_rect = QRectF(box.x(), box.y(), 32, box.height())
        if cue is self._playing_cue:
            icon_rect = QRectF(number_rect.right() - 13, box.center().y() - 8, 16, 16)
            theme.get_icon("play", "bright").paint(painter, icon_rect.toRect())
        else:
            draw_text(painter, number_rect, str(row + 1), "faint", 10, ALIGN_RIGHT)
        draw_cue_thumbnail(painter, QRectF(box.x() + 40, box.y() + 4, 54, 32), cue, self.thumbnails)
        if cue.frame_count:
            times_rect = box.adjusted(0, 0, -10, 0)
            draw_text(
                painter,
                times_rect,
                text_format.format_clock_time(cue.start / rate),
                "faint",
                11,
                ALIGN_RIGHT,
            )
            duration_text = text_format.format_duration(cue.frame_count / rate)
            draw_text(
                painter, times_rect.adjusted(0, 0, -50, 0), duration_text, "text", 11, ALIGN_RIGHT
            )
        text_rect = box.adjusted(104, 4, -_TIME_COLUMNS_WIDTH, -4)
        title_rect = text_rect.adjusted(0, 0, 0, -text_rect.height() / 2)
        source_rect = title_rect.translated(0, title_rect.height())
        for badge_text, color_name in reversed(_get_cue_badges(cue)):
            text_rect.setRight(_draw_badge(painter, text_rect, badge_text, color_name) - 4)
        title_rect.setRight(text_rect.right())
        source_rect.setRight(text_rect.right())
        draw_text(
            painter, title_rect, format_cue_title(cue), "text" if cue.frame_count else "faint"
        )
        color_name = "faint" if cue.state is CueState.READY else "warning"
        draw_text(painter, source_rect, _format_cue_source(cue), color_name, 10)


def _draw_badge(painter: QPainter, box: QRectF, text: str, color_name: str) -> float:
    """Draw a badge at the right of `box` and return the x coordinate of its left edge."""
    painter.setFont(style.create_font(10))
    width = painter.fontMetrics().horizontalAdvance(text) + 12
    badge_rect = QRectF(box.right() - width, box.center().y() - 8, width, 16)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(style.get_color(color_name, 0.14))
    painter.drawRoundedRect(badge_rect, 8, 8)
    draw_text(painter, badge_rect, text, color_name, 10, Qt.AlignmentFlag.AlignCenter)
    return badge_rect.left()


class AvailableShotList(ThumbnailListView):
    """Grid of the project's shots, from which the user adds to the programme."""

    cell_size = QSize(_MIN_CELL_WIDTH, 98)
    CAPTURED_KEYS = (
        _Key.Key_Up,
        _Key.Key_Down,
        _Key.Key_Left,
        _Key.Key_Right,
        _Key.Key_Home,
        _Key.Key_Return,
    )
    EMPTY_TEXT = "The project has no shots yet."

    add_requested = Signal()

    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__("Shots to choose from", thumbnails)
        self._shots: list[tuple[Film, Shot]] = []
        self._use_counts: Counter[tuple[int, int]] = Counter()
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.doubleClicked.connect(self.add_requested)

    def show_films(self, films: list[Film], order: RunningOrder | None) -> None:
        self._shots = [(film, shot) for film in films for shot in film.shots]
        cues = order.cues if order else ()
        self._use_counts = Counter(
            (cue.film.id, cue.shot.number) for cue in cues if cue.film and cue.shot
        )
        self.set_row_count(len(self._shots))

    @property
    def selected_clips(self) -> list[Clip]:
        """A clip for each selected shot."""
        return [Clip.from_shot(*self._shots[row]) for row in self.selected_rows]

    def resizeEvent(self, event: QResizeEvent) -> None:
        available_width = self.width() - _SCROLL_BAR_WIDTH
        self.cell_size = QSize(
            available_width // max(available_width // _MIN_CELL_WIDTH, 1), self.cell_size.height()
        )
        self.scheduleDelayedItemsLayout()
        super().resizeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (_Key.Key_Return, _Key.Key_Enter):
            self.add_requested.emit()
        else:
            super().keyPressEvent(event)

    def describe_row(self, row: int) -> str:
        film, shot = self._shots[row]
        use_count = self._use_counts[film.id, shot.number]
        usage_text = (
            f"In the programme {text_format.format_count(use_count, 'time')}"
            if use_count
            else "Not in the programme"
        )
        return (
            f"Shot {shot.number} of {film.caption}, "
            f"at {film.get_timecode(shot.frames.start)}\n"
            f"{usage_text}. Drag it there, or double-click."
        )

    def paint_row(self, painter: QPainter, box: QRectF, row: int) -> None:
        film, shot = self._shots[row]
        thumbnail_rect = QRectF(box.x() + 5, box.y() + 5, box.width() - 10, 56)
        draw_image(painter, thumbnail_rect, get_shot_thumbnail(self.thumbnails, film, shot))
        if self._use_counts[film.id, shot.number]:
            badge_rect = QRectF(thumbnail_rect.right() - 18, thumbnail_rect.top() + 3, 15, 15)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(style.get_color("accent"))
            painter.drawEllipse(badge_rect)
            theme.get_icon("check-bold", "canvas").paint(
                painter, badge_rect.adjusted(2, 2, -2, -2).toRect()
            )
        text_rect = QRectF(
            thumbnail_rect.x(), thumbnail_rect.bottom() + 2, thumbnail_rect.width(), 16
        )
        seconds = film.index.get_frame_time(shot.frames.stop) - film.index.get_frame_time(
            shot.frames.start
        )
        draw_text(painter, text_rect, f"Shot {shot.number}", "text", 11)
        draw_text(
            painter, text_rect, text_format.format_duration(seconds), "faint", 10, ALIGN_RIGHT
        )
        draw_text(painter, text_rect.translated(0, 14), film.caption, "faint", 10)
