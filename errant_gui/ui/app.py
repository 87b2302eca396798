"""Application start-up."""

import logging
import signal
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer

from errant_gui.core.log import configure_logging
from errant_gui.ui.common.application import ErrantApplication, get_application
from errant_gui.ui.error_handler import CrashDialog, ExceptionHandler
from errant_gui.ui.main_window import MainWindow
lazy from errant_gui.ui.window_builder import build_panels

_FIRST_PAINT_TIMEOUT_MS = 500
"""A window that starts hidden, for example on another virtual desktop, is never painted."""
_PRELOAD_DELAY_MS = 50
"""The window first paints its menus and handles queued input, without competing for the GIL."""
PRELOADED_MODULES = (
    "errant_gui.shots.lists.registry",
    "errant_gui.project.project",
    "filelock",
    "errant_gui.analysis.scheduler",
    "errant_gui.analysis.film_import",
    "errant_gui.media.reader",
    "errant_gui.render.gl.renderer",
    "vispy.app",
    "errant_gui.project.exclusions",
    "errant_gui.session.shared_dictionary_worker",
)
"""The slow lazy imports that opening a film needs, in the order of their first use."""


def show_welcome_window() -> MainWindow:
    """Show the main window's welcome screen. User input stays queued until the panels are built."""
    get_application()
    window = MainWindow()
    event_loop = QEventLoop()
    window.welcome_screen.painted.connect(event_loop.quit, Qt.ConnectionType.QueuedConnection)
    QTimer.singleShot(_FIRST_PAINT_TIMEOUT_MS, event_loop, event_loop.quit)
    window.show()
    event_loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
    return window


def _preload_film_modules() -> None:
    for name in PRELOADED_MODULES:
        import_module(name)


def start_preloading(window: MainWindow) -> None:
    """Load the decoder and the kernels in the background while the user chooses a film."""
    threading.Thread(target=_preload_film_modules, name="preload").start()
    window.central_widget.canvas_controller.warm_up()


def run_application(paths: Sequence[Path]) -> int:
    """Open `paths` in the main window, run the event loop and return its exit code."""
    qt_app = get_application()
    pending_paths = list(paths)
    configure_logging()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Safe, because every edit is saved immediately.
    if isinstance(qt_app, ErrantApplication):
        qt_app.paths_opened.connect(pending_paths.extend)
    try:
        window = show_welcome_window()
        build_panels(window)
    except Exception as error:  # An app started by double-click has no terminal for the traceback.
        logging.getLogger(__name__).exception("The window could not open")
        CrashDialog(error).exec()
        raise
    if not window.isVisible():  # The user closed the window during start-up.
        window.close()
        return 0
    ExceptionHandler(window, window.message_boxes.show_error, window.session.playback.pause)
    if isinstance(qt_app, ErrantApplication):
        qt_app.paths_opened.disconnect()
        qt_app.paths_opened.connect(window.open_paths)
    qt_app.aboutToQuit.connect(window.close)
    if pending_paths:
        start_preloading(window)
    else:
        QTimer.singleShot(_PRELOAD_DELAY_MS, window, lambda: start_preloading(window))
    window.open_paths(pending_paths)
    return qt_app.exec()
