"""Drives a real main window and measures its response times."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer

from errant_gui.render.view_state import CanvasMode, PageKind
from errant_gui.ui.app import show_welcome_window, start_preloading
from errant_gui.ui.window_builder import build_panels

_TIMEOUT_SECONDS = 120
_FILE_SELECTION_SECONDS = 3


def wait_until(condition: Callable[[], object]) -> tuple[float, float]:
    """Run the event loop until `condition`. Return the elapsed and the longest stall in seconds."""
    event_loop = QEventLoop()
    timer = QTimer(interval=4)
    tick_times = [time.monotonic()]

    def check_condition() -> None:
        tick_times.append(time.monotonic())
        if condition() or tick_times[-1] > tick_times[0] + _TIMEOUT_SECONDS:
            event_loop.quit()

    timer.timeout.connect(check_condition)
    timer.start()
    event_loop.exec()
    timer.stop()
    if tick_times[-1] > tick_times[0] + _TIMEOUT_SECONDS:
        raise TimeoutError
    return tick_times[-1] - tick_times[0], float(np.diff(tick_times).max())


def measure_action_seconds(action: Callable[[], object], is_done: Callable[[], object]) -> float:
    """Call `action` and return the seconds until `is_done` is true."""
    start = time.monotonic()
    action()
    wait_until(is_done)
    return time.monotonic() - start


class WindowDriver:
    """Starts the GUI as `errant` does, at 1280 × 720, and opens `path` after a user-like delay."""

    def __init__(self, path: Path) -> None:
        self.window = window = show_welcome_window()
        build_panels(window)
        window.resize(1280, 720)
        self.session = window.session
        self.central_widget = window.central_widget
        self._shown_frame_count = 0
        self.central_widget.scene_shown.connect(self._on_frame_shown)
        start_preloading(window)
        self.measure_frame_rate(_FILE_SELECTION_SECONDS)
        self.open_seconds = measure_action_seconds(
            lambda: window.open_paths([path]), lambda: self.central_widget.scene_result
        )

    def _on_frame_shown(self) -> None:
        self._shown_frame_count += 1

    def has_streaklines(self) -> bool:
        return bool(len(self.central_widget.scene_result.scene.ribbons))

    def is_current(self) -> bool:
        """Return whether the active view shows the frame at the playhead."""
        session = self.session
        page = self.central_widget.current_page
        match session.view.page:
            case None:
                request = self.central_widget.scene_result.request
                is_slow_motion = session.view.mode is CanvasMode.SLOW_MOTION
                is_at_playhead = (request.position, request.view) == (
                    session.playback.position,
                    session.view,
                )
                if self.central_widget.scene_result.is_preview and not request.is_playing:
                    return False
                return is_at_playhead and (
                    not is_slow_motion or request.interpolation_interval is not None
                )
            case PageKind.FUTURES:
                return bool(page.canvas.result) and page.canvas.result.request is page.request
            case PageKind.MATCHES:
                return page.is_current
            case PageKind.FILMS:
                return (
                    not session.analysis.shared_dictionary_worker.activity
                    and session.shot_analysis is not None
                )
            case PageKind.SHOTS | PageKind.STATISTICS:
                return page.isVisible()
            case PageKind.PROGRAMME | PageKind.SIDE_BY_SIDE:
                return page.get_scene() is not None
            case PageKind.WALL:
                return page.preview_controller.is_ready

    def measure_seek(self, frame: int) -> float:
        return measure_action_seconds(lambda: self.session.playback.seek(frame), self.is_current)

    def measure_view_switch(self, view: CanvasMode | PageKind) -> float:
        return measure_action_seconds(lambda: self.session.show_view(view), self.is_current)

    def measure_frame_rate(
        self, seconds: float, on_tick: Callable[[], object] = tuple
    ) -> tuple[float, float]:
        """Return the frames shown per second and the event loop's longest stall in ms."""
        initial_count = self._shown_frame_count
        deadline = time.monotonic() + seconds

        def run_tick() -> bool:
            on_tick()
            return time.monotonic() > deadline

        elapsed_seconds, max_stall_seconds = wait_until(run_tick)
        return (self._shown_frame_count - initial_count) / elapsed_seconds, 1000 * max_stall_seconds
