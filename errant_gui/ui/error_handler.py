"""Logging and display of uncaught exceptions from any thread."""

import logging
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import TracebackType

from psygnal import EmitLoopError
from PySide6.QtCore import QObject, Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QDialog, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from errant_gui.core.errors import ErrantError
from errant_gui.core.log import format_version_info, get_log_path
from errant_gui.ui.common.widgets import STRETCH, create_label, populate_layout

_log = logging.getLogger(__name__)

_REPEAT_SUPPRESSION_SECONDS = 5
"""A paint error can recur every frame. It is reported again only after a pause of this length."""
_MAX_SUMMARY_LENGTH = 300


class CrashDialog(QDialog):
    """Reports an unexpected exception. Without `parent`, it is worded as a start-up failure."""

    def __init__(self, error: BaseException, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Errant")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFixedWidth(480)
        report = "".join([format_version_info(), "\n", *traceback.format_exception(error)])
        summary = " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_SUMMARY_LENGTH]
        advice = (
            (
                "Your work is saved, and you can continue. If this happens again, restart Errant, "
                "and send the details to whoever supplied it."
            )
            if parent
            else (
                "Errant could not start. Your projects are unchanged. Run “errant doctor” to find "
                "the cause, or send the details to whoever supplied Errant."
            )
        )
        self.summary_label = create_label(summary, "faint", wrap=True)
        self.copy_button = QPushButton("Copy the Details")
        self.copy_button.setToolTip("Copy a description of the error, to paste into a message")
        self.copy_button.clicked.connect(lambda: QApplication.clipboard().setText(report))
        log_button = QPushButton("Open the Log")
        close_button = QPushButton("Continue" if parent else "Quit")
        log_button.setToolTip("See this error and earlier ones")
        log_button.clicked.connect(
            lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(get_log_path()))
        )
        close_button.setToolTip("Close this message")
        close_button.clicked.connect(self.accept)
        populate_layout(
            QVBoxLayout(self),
            create_label("Something went wrong", "lead"),
            create_label(advice, wrap=True),
            self.summary_label,
            6,
            populate_layout(QHBoxLayout(), self.copy_button, log_button, STRETCH, close_button),
            margins=(22, 18, 22, 18),
            spacing=10,
        )
        close_button.setDefault(True)
        close_button.setFocus()


class ExceptionHandler(QObject):
    """Installs Python's exception hooks.

    An `ErrantError` is passed to `show_error`. Any other exception is logged, opens a
    `CrashDialog` and calls `on_crash`.
    """

    _exception_caught = Signal(object)

    def __init__(
        self,
        window: QWidget,
        show_error: Callable[[ErrantError], None],
        on_crash: Callable[[], None],
    ) -> None:
        super().__init__(window)
        self._window = window
        self._show_error = show_error
        self._on_crash = on_crash
        self._last_occurrence_times: dict[object, float] = {}
        self.crash_dialog: CrashDialog | None = None
        # Queued, so that no dialog opens on a worker thread or during a paint event.
        self._exception_caught.connect(self._show_exception, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = self._handle_exception
        threading.excepthook = lambda hook_args: self._handle_exception(
            None, hook_args.exc_value, None
        )
        sys.unraisablehook = lambda hook_args: _log.warning("Ignored", exc_info=hook_args.exc_value)

    def _handle_exception(
        self, _: object, error: BaseException | None, error_traceback: TracebackType | None
    ) -> None:
        if error is None or isinstance(error, SystemExit):
            return
        while (
            not isinstance(error, ErrantError) and error.__cause__ and _is_wrapper_exception(error)
        ):
            error = error.__cause__
        if isinstance(error, ErrantError):
            self._exception_caught.emit(error)
        elif self._is_new_occurrence(error):
            _log.error("Something went wrong", exc_info=error)
            self._exception_caught.emit(error)
            traceback.print_exception(error)

    def _is_new_occurrence(self, error: BaseException) -> bool:
        locations = [
            (frame.f_code, line_number)
            for frame, line_number in traceback.walk_tb(error.__traceback__)
        ]
        error_key = (type(error), *locations[-1:])
        now = time.monotonic()
        last_time = self._last_occurrence_times.get(error_key)
        self._last_occurrence_times[error_key] = now
        return last_time is None or now - last_time > _REPEAT_SUPPRESSION_SECONDS

    def _show_exception(self, error: BaseException) -> None:
        if isinstance(error, ErrantError):
            self._show_error(error)
        elif self.crash_dialog is None:
            self.crash_dialog = CrashDialog(error, self._window)
            self.crash_dialog.finished.connect(self._on_dialog_finished)
            # Not modal, so that a recurring error cannot block the window.
            self.crash_dialog.show()
            self._on_crash()

    def _on_dialog_finished(self) -> None:
        self.crash_dialog = None


def _is_wrapper_exception(error: BaseException) -> bool:
    """Return whether `error` only wraps a signal listener's exception or an `ErrantError`."""
    return isinstance(error, EmitLoopError) or isinstance(error.__cause__, ErrantError)
