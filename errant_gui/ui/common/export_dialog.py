"""Widgets shared by all exports: frame range selection, output path prompt and progress dialog."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from errant_gui.concurrency.cancellation import OperationCancelledError
from errant_gui.concurrency.job_process import Job, JobProcess
from errant_gui.concurrency.latest_request import MainThreadDispatcher
from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.project.film import Film
from errant_gui.session.playback import Playback
from errant_gui.ui.common.forms import ComboBoxField
from errant_gui.ui.common.user_settings import open_user_settings
from errant_gui.ui.common.widgets import STRETCH, create_label, format_tooltip, populate_layout


class PromptCancelledError(Exception):
    """The user cancelled the save dialog of `prompt_output_path`."""


class FrameRangeField(ComboBoxField):
    """Selects the frames of the current film to export. A marked range is the default."""

    def __init__(
        self, film: Film, playback: Playback, include_up_to_playhead: bool = False
    ) -> None:
        shot = film.get_shot_at(playback.frame)
        range_to_playhead = (
            range(shot.frames.start, playback.frame + 1) if include_up_to_playhead else None
        )
        frame_ranges = {
            "between In and Out": playback.marked_range,
            f"shot {shot.number}": shot.frames,
            f"shot {shot.number}, up to this frame": range_to_playhead,
            "the whole film": range(film.index.frames),
        }
        super().__init__(
            {name: frame_range for name, frame_range in frame_ranges.items() if frame_range}
        )
        self.setToolTip(
            format_tooltip("The part of the film to export. Mark a range with I and O.")
        )


def prompt_output_path(
    parent: QWidget, title: str, stem: str, suffix: str, directory: Path | None = None
) -> tuple[Path, bool]:
    """Show a save dialog, and return the path and whether the user confirmed overwriting it.

    An empty `suffix` requests a directory. Cancelling raises `PromptCancelledError`, which
    keeps a `FormDialog` open. The dialog starts in `directory`, by default that of the last export.
    """
    last_directory = directory or Path(str(open_user_settings().value("exports", Path.home())))
    # A dot in a directory name would be mistaken for a file suffix.
    default_name = stem + suffix if suffix else stem.replace(".", " ")
    default_path = (last_directory if last_directory.is_dir() else Path.home()) / default_name
    selected_name, _ = QFileDialog.getSaveFileName(parent, title, str(default_path))
    if not selected_name:
        raise PromptCancelledError
    output_path = Path(
        selected_name if selected_name.lower().endswith(suffix) else selected_name + suffix
    )
    # The dialog confirmed overwriting only the name as typed, not the name with `suffix` added.
    is_overwrite_confirmed = Path(selected_name).is_file() and output_path == Path(selected_name)
    if output_path.exists() and not is_overwrite_confirmed:
        raise ErrantError(f"{output_path.name} already exists. Choose another name.")
    open_user_settings().setValue("exports", str(output_path.parent))
    return output_path, is_overwrite_confirmed


class ExportProgressDialog(QDialog):
    """Non-modal dialog that runs `job`. It ignores keys, so that none cancels it by accident."""

    def __init__(self, parent: QWidget, job: Job, dispatch: MainThreadDispatcher) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(400)
        self.is_running = True
        self.status_label = create_label("Starting…", "faint", wrap=True)
        self._progress_bar = QProgressBar()
        self._progress_bar.setRange(0, 1000)
        self._progress_bar.setTextVisible(False)
        self.cancel_button = QPushButton("Cancel")
        self._reveal_button = QPushButton("Show the Folder")
        for button in (self.cancel_button, self._reveal_button):
            button.setAutoDefault(False)
        self.cancel_button.setToolTip("Stop the export")
        self._reveal_button.setToolTip("Open the folder that contains the export")
        self.cancel_button.clicked.connect(self.reject)
        directory_url = QUrl.fromLocalFile(
            job.output_path if job.output_path.suffix == "" else job.output_path.parent
        )
        self._reveal_button.clicked.connect(lambda: QDesktopServices.openUrl(directory_url))
        button_layout = populate_layout(
            QHBoxLayout(), STRETCH, self._reveal_button, self.cancel_button
        )
        items = (
            create_label(job.output_path.name, "lead", wrap=True),
            self._progress_bar,
            self.status_label,
            button_layout,
        )
        populate_layout(QVBoxLayout(self), *items, margins=(20, 18, 20, 16), spacing=12)
        self._reveal_button.hide()
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setFocus()  # Otherwise Space would press Cancel.
        self.job_process = JobProcess(job, dispatch, self._on_progress, self._on_finished)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self.is_running:
            super().keyPressEvent(event)

    def reject(self) -> None:
        if self.is_running:
            self.status_label.setText("Cancelling…")
            self.job_process.cancel()
        else:
            super().reject()

    def _on_progress(self, fraction: float, remaining_seconds: float | None) -> None:
        self._progress_bar.setValue(round(1000 * fraction))
        eta_text = (
            ""
            if remaining_seconds is None
            else f" · {text_format.format_eta(remaining_seconds)} left"
        )
        self.status_label.setText(f"{fraction:.0%}{eta_text}")

    def _on_finished(self, error: Exception | None) -> None:
        self.is_running = False
        self.status_label.setText(str(error or "The export is finished."))
        self.cancel_button.setText("Close")
        self.cancel_button.setToolTip("Close this message")
        self._reveal_button.setVisible(error is None)
        self.resize(self.width(), max(self.height(), self.heightForWidth(self.width())))
        if isinstance(error, OperationCancelledError):
            self.reject()
