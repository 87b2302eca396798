"""Live preview of the venue's canvases, with transport controls and a programme overview."""

from collections.abc import Mapping
from itertools import accumulate

from PySide6.QtCore import QEvent, QObject, QRectF, Qt, QTimer
from PySide6.QtGui import QAction, QMouseEvent, QPainter, QPixmap
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from errant_gui.core import text_format
from errant_gui.core.timecode import format_frame_rate, format_timecode
from errant_gui.core.types import Size
from errant_gui.installation.programme.model import Card
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.installation.venue.canvases import (
    create_single_canvas,
    group_joined_outputs,
    layout_canvases,
)
from errant_gui.installation.venue.model import Venue
from errant_gui.render import palette
from errant_gui.render.qt import style
from errant_gui.render.scene import Caption, Rect, Scene, SceneInset
from errant_gui.render.tile_layout import CAPTION_HEIGHT
from errant_gui.session.session import Session
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.common import theme
from errant_gui.ui.common.opengl import NO_OPENGL_MESSAGE, has_opengl
from errant_gui.ui.common.scene_view import SceneView
from errant_gui.ui.common.widgets import (
    ElidedLabel,
    create_icon_button,
    create_label,
    create_styled_frame,
    create_tool_button,
    format_tooltip,
    populate_layout,
)
from errant_gui.ui.programme.controller import PreviewController, PreviewResult
from errant_gui.ui.programme.lists import draw_cue_thumbnail

_MARGIN = 12
_GAP = 4
_TICK_INTERVAL_MS = 8
_THUMBNAIL_WIDTH = 42
_MIN_CUE_WIDTH = 8
_PREPARING_MESSAGE = "Preparing the programme…"


class ProgrammeOverview(QWidget):
    """Thumbnail strip of the whole programme, cached in a pixmap so the playhead repaints fast."""

    def __init__(self, preview_controller: PreviewController, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._preview_controller = preview_controller
        self._thumbnails = thumbnails
        self._cached_pixmap: QPixmap | None = None
        self.setFixedHeight(30)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("The whole programme")
        self.setToolTip(
            format_tooltip("The whole programme. Drag to move through it, or use the arrow keys.")
        )
        preview_controller.order_changed.connect(self._invalidate_pixmap)
        thumbnails.thumbnail_ready.connect(self._invalidate_pixmap)
        preview_controller.position_changed.connect(self._on_position_changed)

    def _on_position_changed(self) -> None:
        self.update()

    def _invalidate_pixmap(self) -> None:
        self._cached_pixmap = None
        self.update()

    def resizeEvent(self, _: object) -> None:
        self._invalidate_pixmap()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if order := self._preview_controller.order:
            frame = int(event.position().x() / self.width() * order.frames)
            self._preview_controller.seek(min(max(frame, 0), order.frames - 1))

    def _paint_cues(self, painter: QPainter, order: RunningOrder) -> None:
        pixels_per_frame = self.width() / order.frames
        height = self.height() - 6
        for x in range(0, self.width(), _THUMBNAIL_WIDTH):  # Background for cues too short to draw.
            cue = order.get_cue_frames(int(x / pixels_per_frame))[0].cue
            draw_cue_thumbnail(
                painter, QRectF(x, 3, _THUMBNAIL_WIDTH, height), cue, self._thumbnails
            )
        for cue in order.playable_cues:
            left = round(cue.start * pixels_per_frame)
            right = round((cue.start + cue.frame_count) * pixels_per_frame)
            if right - left >= _MIN_CUE_WIDTH:
                width = _THUMBNAIL_WIDTH if cue.shot else right - left
                painter.setClipRect(left, 3, right - left, height)
                for x in range(left, right, width):
                    draw_cue_thumbnail(painter, QRectF(x, 3, width, height), cue, self._thumbnails)
                for x in (left, right - 1):
                    painter.fillRect(x, 3, 1, height, style.get_color("panel"))
                painter.setClipping(False)
            if cue.speed < 1:
                marker_rect = QRectF(left, height + 3, max(right - left, 1), 2)
                painter.fillRect(marker_rect, style.get_color(palette.SYNTHETIC_COLOR))

    def paintEvent(self, _: object) -> None:
        order = self._preview_controller.order
        if order is None or not order.frames:
            return
        if self._cached_pixmap is None:
            self._cached_pixmap = QPixmap(self.size() * self.devicePixelRatioF())
            self._cached_pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            self._cached_pixmap.fill(style.get_color("panel"))
            with QPainter(self._cached_pixmap) as painter:
                self._paint_cues(painter, order)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._cached_pixmap)
            x = min(
                round(self._preview_controller.frame / order.frames * self.width()),
                self.width() - 2,
            )
            painter.fillRect(x - 1, 0, 4, self.height(), style.get_color("edge"))
            painter.fillRect(x, 0, 2, self.height(), style.get_color("bright"))


class ProgrammePreviewWidget(QWidget):
    """Shows the canvases side by side, above the overview and the transport controls."""

    def __init__(
        self,
        session: Session,
        preview_controller: PreviewController,
        thumbnails: ThumbnailCache,
        actions: Mapping[str, QAction],
    ) -> None:
        super().__init__()
        self._session = session
        self._preview_controller = preview_controller
        self.preview: PreviewResult | None = None
        """The result that is currently displayed."""
        self._preview_area = create_styled_frame("stage")
        self._preview_area.setMinimumHeight(130)
        self._preview_area.installEventFilter(self)
        self.scene_view = SceneView(self._preview_area) if has_opengl() else None
        self.message_label = create_label(
            _PREPARING_MESSAGE if self.scene_view else NO_OPENGL_MESSAGE, "faint", wrap=True
        )
        self.message_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message_label.setMargin(40)
        grid = QGridLayout(self._preview_area)
        grid.setContentsMargins(0, 0, 0, 0)
        if self.scene_view:
            grid.addWidget(self.scene_view.gl_widget, 0, 0)
        grid.addWidget(self.message_label, 0, 0)

        self._play_button = create_icon_button(
            "play", "Play or Pause (Space)", preview_controller.toggle_playback, 18
        )
        self._play_button.setIcon(theme.get_icon("play", "bright"))
        self.timecode_label = create_label()
        self.running_time_label = create_label()
        self._summary_label = ElidedLabel()
        self.running_time_label.setToolTip(
            format_tooltip("The length of one loop of the programme.")
        )
        self.timecode_label.setToolTip(format_tooltip("The time from the programme's start."))
        for time_label in (self.timecode_label, self.running_time_label):
            time_label.setFont(style.create_font(15))
        self.timecode_label.setStyleSheet(f"color: {style.THEME_COLORS['bright']}")
        self.running_time_label.setProperty("role", "faint")
        export_button = QPushButton("Export…")
        export_button.setToolTip(actions["export_projection"].toolTip())
        export_button.clicked.connect(actions["export_projection"].trigger)
        export_button.setStyleSheet("padding: 3px 14px")
        previous_button, next_button = (
            create_tool_button(actions[name]) for name in ("previous_shot", "next_shot")
        )
        items = (
            previous_button,
            self._play_button,
            next_button,
            10,
            self.timecode_label,
            4,
            self.running_time_label,
            14,
            self._summary_label,
        )
        transport = populate_layout(QHBoxLayout(), *items, export_button, spacing=2)
        self.overview = ProgrammeOverview(preview_controller, thumbnails)
        controls_layout = populate_layout(
            QVBoxLayout(), self.overview, transport, margins=(12, 5, 12, 5), spacing=2
        )
        populate_layout(
            QVBoxLayout(self), self._preview_area, controls_layout, spacing=0
        ).setStretch(0, 1)

        self._playback_timer = QTimer(
            self, interval=_TICK_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer
        )
        self._playback_timer.timeout.connect(preview_controller.advance_playback)
        preview_controller.position_changed.connect(self._show_position)
        preview_controller.order_changed.connect(self._show_order)
        preview_controller.preview_ready.connect(self._show_preview)

    @property
    def _venue(self) -> Venue:
        return self._session.project.get_document(Venue) if self._session.project else Venue()

    def _compute_layout(self) -> tuple[Size, list[Rect]]:
        """Return the size of the preview area and each canvas's rectangle, in device pixels."""
        scale = self.devicePixelRatioF()
        size = round(self._preview_area.width() * scale), round(self._preview_area.height() * scale)
        box = Rect(0, _MARGIN * scale / 2, *size).shrink_by(_MARGIN * scale)
        aspects = [canvas.size[0] / canvas.size[1] for canvas in layout_canvases(self._venue)]
        gap, caption_height = round(_GAP * scale), CAPTION_HEIGHT * scale
        available_width = box.width - gap * (len(aspects) - 1)
        height = max(int(min(available_width / sum(aspects), box.height - caption_height)), 16)
        widths = [max(int(height * aspect), 16) for aspect in aspects]
        left = round(box.x + (available_width - sum(widths)) / 2)
        top = round(box.y + (box.height - caption_height - height) / 2)
        left_edges = accumulate((width + gap for width in widths[:-1]), initial=left)
        return size, [
            Rect(x, top, width, height) for x, width in zip(left_edges, widths, strict=True)
        ]

    def update_preview_size(self) -> None:
        venue = self._venue
        canvases = []
        for indices, rect in zip(
            group_joined_outputs(venue), self._compute_layout()[1], strict=True
        ):
            content = venue.get_content(indices[0])
            canvases.append(create_single_canvas(content, (int(rect.width), int(rect.height))))
        self._preview_controller.set_canvases(canvases)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_resize = event.type() in (QEvent.Type.Resize, QEvent.Type.DevicePixelRatioChange)
        if is_resize and self.isVisible():
            self.update_preview_size()
        return False

    def _show_preview(self, preview: PreviewResult) -> None:
        if self.scene_view is None:
            return
        self.preview = preview
        scale = self.devicePixelRatioF()
        size, canvas_rects = self._compute_layout()
        insets = []
        captions = []
        # The counts differ if the venue changed while `preview` was being built.
        for rect, scene, canvas in zip(
            canvas_rects, preview.canvas_scenes or (), preview.canvases, strict=False
        ):
            insets.append(SceneInset(scene, rect))
            caption_rect = Rect(rect.x, rect.y + rect.height, rect.width, CAPTION_HEIGHT * scale)
            title = " and ".join(content for content, _ in canvas.channel_rects).capitalize()
            captions.append(Caption(caption_rect, title, palette.FAINT_TEXT_COLOR, 11 * scale, 0.5))
        self.scene_view.set_scene(Scene(size, captions=tuple(captions), insets=tuple(insets)))
        self.message_label.setText(str(preview.error or ""))
        self.message_label.setVisible(preview.error is not None)

    def _show_position(self) -> None:
        preview_controller = self._preview_controller
        if bool(preview_controller.speed) != self._playback_timer.isActive():
            if preview_controller.speed:
                self._playback_timer.start()
            else:
                self._playback_timer.stop()
            self._play_button.setIcon(
                theme.get_icon("pause" if preview_controller.speed else "play", "bright")
            )
        if preview_controller.order:
            self.timecode_label.setText(
                format_timecode(preview_controller.frame, preview_controller.order.rate, False)
            )

    def _show_order(self) -> None:
        self._show_position()
        if order := self._preview_controller.order:
            card_count = sum(isinstance(cue.entry, Card) for cue in order.playable_cues)
            summary_items = [
                f"Running time {text_format.format_clock_time(order.seconds)}",
                text_format.format_count(len(order.playable_cues) - card_count, "shot"),
            ]
            if card_count:
                summary_items.append(text_format.format_count(card_count, "card"))
            summary_items.append(f"{format_frame_rate(order.rate)} fps")
            self.running_time_label.setText(f"/ {format_timecode(order.frames, order.rate, False)}")
            self._summary_label.set_text(" · ".join(summary_items))
        if self.isVisible():  # The venue's outputs may have changed.
            self.update_preview_size()
