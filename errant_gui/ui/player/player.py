"""The player: shows queued frames or a test pattern on each screen, with that side's warp."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial

import psutil
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.installation.drawing.overlays import compute_guide_lines
from errant_gui.installation.drawing.patterns import AlignmentPattern, create_pattern_scene
from errant_gui.installation.player.audio_playback import AudioPlayback
from errant_gui.installation.player.audio_sources import open_audio_source
from errant_gui.installation.player.config import PlayerConfig
from errant_gui.installation.player.frame_queue import PlayerSource, QueuedFrame
from errant_gui.installation.player.messages import (
    BackdropLayout,
    PlayerErrorReport,
    PlayerHeartbeat,
    PlayerStatus,
    StatusPreviewImage,
)
from errant_gui.installation.player.opening_state import OpeningState
from errant_gui.installation.player.site_settings import SiteSettingsWatcher
from errant_gui.installation.player.sources import ProjectPlayerSource, open_player_source
from errant_gui.installation.venue.canvases import layout_canvases
from errant_gui.installation.venue.model import Venue
from errant_gui.render.scene import Scene
from errant_gui.ui.player.frame_preview import encode_frame_preview
from errant_gui.ui.player.frame_timer import FrameTimer
from errant_gui.ui.player.key_bindings import PlayerControls
from errant_gui.ui.player.operator_input import OperatorInput
from errant_gui.ui.player.window_manager import PlayerWindowManager
from errant_gui.ui.player.windows import BLACK_SCENE, OverlayState

_STALL_TIMEOUT_SECONDS = 60
_RETRY_DELAY_MS = 5000
_NOTIFICATION_DURATION_MS = 8000
_HOUR_MS = 3_600_000


class InstallationPlayer(QObject):
    """Plays `config` on the projectors. `send_message` sends a message to the supervisor."""

    finished = Signal()

    def __init__(
        self,
        config: PlayerConfig,
        send_message: Callable[[object], object],
        get_current_time: Callable[[], datetime] = datetime.now,
    ) -> None:
        super().__init__()
        self._config = config
        self._send_message = send_message
        self.controls = PlayerControls(config.venue)
        self.frame: QueuedFrame | None = None
        self._saved_alignments = config.venue.alignments
        self._shown_frame_count = self._dropped_frame_count = self._loop_count = 0
        self._notification = self._error_message = ""
        self._is_outside_hours = self._is_finished = False
        self._backdrop_layout: BackdropLayout | None = None
        self.audio = AudioPlayback(send_message)
        self._site = SiteSettingsWatcher()
        self._opening = OpeningState(send_message, get_current_time, config.overridden_site_hours)

        self.window_manager = PlayerWindowManager(
            config.title, config.venue.output_sizes, send_message
        )
        self.operator_input = OperatorInput(
            config,
            self.controls,
            self.window_manager,
            self._opening,
            self._site.settings.is_locked,
            send_message,
        )
        self.frame_timer = FrameTimer(self, lambda: self.window_manager.is_busy)
        self._save_timer = self._create_timer(self._save_alignments, 400)
        self._notification_timer = self._create_timer(
            partial(self._show_notification, ""), _NOTIFICATION_DURATION_MS
        )
        self._retry_timer = self._create_timer(self._open_source, _RETRY_DELAY_MS)
        self._create_timer(self.on_heartbeat, 1000, repeats=True).start()
        self._create_timer(self._log_statistics, _HOUR_MS, repeats=True).start()
        self._create_timer(self.window_manager.confirm_assignment, _HOUR_MS).start()
        if config.screen_names:
            self.window_manager.select_screens(config.screen_names)
        self.window_manager.arrange_windows()
        self.operator_input.state_changed.connect(self._on_operator_input)
        self.operator_input.stop_requested.connect(self.finish)
        self.window_manager.panes_changed.connect(self._update_playback)
        self.window_manager.frame_drawn.connect(
            self.frame_timer.poll, Qt.ConnectionType.QueuedConnection
        )
        self.frame_timer.frame_due.connect(self._on_frame_due)
        self.frame_timer.failed.connect(self._on_source_error)
        self._open_source()
        self._apply_opening_hours()
        if self._is_outside_hours and not self.operator_input.lock.is_locked:
            self._show_notification(f"{self._status_text}. Any key plays for ten minutes.")

    def _create_timer(
        self, callback: Callable[[], object], interval_ms: int, repeats: bool = False
    ) -> QTimer:
        timer = QTimer(self, singleShot=not repeats, interval=interval_ms)
        timer.timeout.connect(callback)
        return timer

    @property
    def _source_size(self) -> tuple[int, int]:
        """Size of the first output's scene, which is upright unless the rotation is baked."""
        width, height = self.window_manager.pane_size
        is_rotated = self.controls.venue.outputs[0].orientation.quarter_turns
        return (height, width) if is_rotated and not self._config.baked_venue else (width, height)

    def _open_source(self) -> None:
        self.frame_timer.open_queue(self._open_source_and_audio, self._source_size)
        self._update_playback()

    def _open_source_and_audio(self) -> PlayerSource:
        """Run on the frame queue's thread. The audio uses the same snapshot of the programme."""
        source = open_player_source(self._config, self._send_message, lambda: self.controls.venue)
        order = source.order if isinstance(source, ProjectPlayerSource) else None
        self.audio.start(partial(open_audio_source, self._config, order))
        return source

    def finish(self) -> None:
        if not self._is_finished:
            self._is_finished = True
            for timer in self.findChildren(QTimer):
                timer.stop()
            self.audio.mute()
            self._save_alignments()
            self._log_statistics()
            self.operator_input.dialogs.close()
            self.window_manager.close()
            self.frame_timer.close(timeout_seconds=1)
            self.audio.close(timeout_seconds=0.5)
            self.finished.emit()

    def set_venue(self, venue: Venue) -> None:
        """Apply a venue change that was made in the main window."""
        is_layout_changed = layout_canvases(venue) != layout_canvases(self.controls.venue)
        self.controls.venue = venue
        self._saved_alignments = venue.alignments
        self.window_manager.set_output_sizes(venue.output_sizes)
        if is_layout_changed and self.frame and (frame_queue := self.frame_timer.frame_queue):
            frame_queue.seek(self.frame.number, self.frame.loop_index)
        self._apply_opening_hours()
        self._update_playback()

    def send_preview(self) -> None:
        panes = self.window_manager.iter_visible_panes()
        self._send_message(StatusPreviewImage(encode_frame_preview(panes, self.controls.venue)))

    def on_heartbeat(self) -> None:
        """Check the screens and site settings, and send a heartbeat unless playback has stalled."""
        self.window_manager.arrange_windows()
        if self.window_manager.backdrop_layout != self._backdrop_layout:
            self._backdrop_layout = self.window_manager.backdrop_layout
            self._send_message(self._backdrop_layout)
        if self.operator_input.apply_timeouts(self._site.reload().is_locked):
            self._update_playback()
        self._apply_opening_hours()
        frame_queue = self.frame_timer.frame_queue
        if not (frame_queue and frame_queue.is_playing):
            self.frame_timer.last_frame_time = time.monotonic()
        heartbeat = self._show_state()
        if time.monotonic() < self.frame_timer.last_frame_time + _STALL_TIMEOUT_SECONDS:
            self._send_message(heartbeat)

    def _show_state(self) -> PlayerHeartbeat:
        """Show the state in the desk window, and return it."""
        is_locked = self.operator_input.lock.is_locked
        is_playing = not (self._error_message or self.controls.is_paused or self.controls.pattern)
        rows = (
            ("Opening hours", self._opening.hours_text),
            ("Screens", self.window_manager.screen_summary),
            ("Keys", "Locked" if is_locked else "Not locked"),
            *([("Audio", self.audio.state.value)] if self.audio.state else []),
        )
        details = "\n".join(f"{label}: {text}" for label, text in rows)
        self.window_manager.operator_window.show_state(self._status_text, details, is_locked)
        frame_rows = [("Frame", f"{self.frame.number:,}")] if self.frame else []
        return PlayerHeartbeat(
            self._status_text,
            self.audio.has_fault or not is_playing,
            self._opening.needs_projectors,
            (*frame_rows, *rows),
        )

    @property
    def _status_text(self) -> str:
        if self._error_message:
            return "Waiting for its files"
        if self._is_outside_hours:
            return self._opening.closure_text
        if self.controls.pattern:
            return "Showing a test pattern"
        return "Paused" if self.controls.is_paused else f"Playing loop {self._loop_count + 1:,}"

    def _apply_opening_hours(self) -> None:
        self._opening.update(self._site.settings, self.controls.venue.hours)
        if self._opening.is_closed != self._is_outside_hours:
            self._is_outside_hours = self._opening.is_closed
            if self._is_outside_hours:
                self.controls.reset_modes()  # Never open with the previous day's test pattern.
            self._update_playback()

    def _on_operator_input(self) -> None:
        self._apply_opening_hours()
        self._save_timer.start()
        self._show_state()
        self._show_notification("")

    def _save_alignments(self) -> None:
        if self.controls.venue.alignments != self._saved_alignments:
            self._saved_alignments = self.controls.venue.alignments
            self._send_message(self.controls.venue)

    def _show_notification(self, notification: str) -> None:
        self._notification = notification
        if notification:
            self._notification_timer.start()
        self._update_playback()

    def _log_statistics(self) -> None:
        megabytes = psutil.Process().memory_info().rss / 2**20
        loops = text_format.format_count(self._loop_count, "loop")
        shown_frames = text_format.format_count(self._shown_frame_count, "frame")
        self._send_message(
            f"So far: {loops}, {shown_frames} shown, {self._dropped_frame_count:,} dropped. "
            f"Memory in use: {megabytes:.0f} MB."
        )

    def _on_source_error(self, error: Exception) -> None:
        """Show black and retry, as a disk may be reconnected. Other errors restart the process."""
        if not isinstance(error, ErrantError | OSError):
            raise error
        if str(error) != self._error_message:
            self._error_message = str(error)
            self._send_message(PlayerErrorReport(self._error_message))
        self.frame = None
        self._retry_timer.start()
        self._update_playback()

    def _on_frame_due(self, frame: QueuedFrame) -> None:
        if previous_frame := self.frame:
            self._loop_count += frame.loop_index - previous_frame.loop_index
            self._dropped_frame_count += max(frame.tick - previous_frame.tick - 1, 0)
        elif self._error_message:
            self._error_message = ""
            self._send_message("Playing again.")
        if self._loop_count == self._config.loop_count:
            self.finish()
            return
        if not self._shown_frame_count:
            self._send_message(PlayerStatus.STARTED)
            if self.window_manager.is_windowed and not (
                self._is_outside_hours or self.operator_input.lock.is_locked
            ):
                self._show_notification("H lists the keys · F fills the screen · Esc stops")
        self.frame = frame
        self._shown_frame_count += 1
        frame_queue = self.frame_timer.frame_queue
        if frame_queue and (due_time := frame_queue.get_due_time(frame)) is not None:
            self.audio.follow_frame(due_time, frame.number / frame_queue.rate)
        self._draw_panes(skip_static=True)

    def _update_playback(self) -> None:
        if self._is_outside_hours or self.controls.is_paused or self.frame is None:
            self.audio.mute()
        if frame_queue := self.frame_timer.frame_queue:
            frame_queue.set_playing(not (self._is_outside_hours or self.controls.is_paused))
            frame_queue.resize(self._source_size)
            QTimer.singleShot(0, self.frame_timer, self.frame_timer.poll)
        self._draw_panes()

    @property
    def _is_counter_visible(self) -> bool:
        return self.controls.show_counter or self.controls.pattern is AlignmentPattern.SIDES

    def _draw_panes(self, skip_static: bool = False) -> None:
        if skip_static and self.controls.pattern and not self._is_counter_visible:
            return
        for output_index, pane in self.window_manager.iter_visible_panes():
            pane.show_scene(
                self._build_scene(output_index, pane.scene_view.pixel_size),
                self._get_overlay_state(output_index),
            )

    def _build_scene(self, output_index: int, size: tuple[int, int]) -> Scene:
        venue = self.controls.venue
        config = self._config
        if pattern := self.controls.pattern:
            warp = venue.get_warp(output_index)
            upright_size = (size[1], size[0]) if warp.quarter_turns else size
            return create_pattern_scene(pattern, upright_size, venue, output_index).apply_warp(warp)
        if self._is_outside_hours or self.frame is None or output_index >= len(self.frame.scenes):
            return BLACK_SCENE
        return self.frame.scenes[config.get_scene_index(output_index, venue)].apply_warp(
            config.get_warp(output_index, venue)
        )

    def _get_overlay_state(self, output_index: int) -> OverlayState:
        controls = self.controls
        venue = self.controls.venue
        counter = f"{self.frame.number:06d}" if self.frame and self._is_counter_visible else ""
        quarter_turns = venue.outputs[output_index].orientation.quarter_turns
        point = controls.selected_point
        if point is None or point.output_index != output_index:
            return OverlayState(
                self._notification, counter, controls.show_key_help, quarter_turns=quarter_turns
            )
        notification = point.format_position(venue)
        if black_lift := venue.alignments[output_index].black_lift:
            notification += f" · black lift {black_lift:g}%"
        return OverlayState(
            notification,
            counter,
            controls.show_key_help,
            point.get_position(venue),
            compute_guide_lines(venue, output_index, point.tool),
            quarter_turns,
        )
