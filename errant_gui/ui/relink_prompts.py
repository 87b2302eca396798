"""The file prompt, progress dialog and report of File ▸ Relink Film."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QLabel, QProgressDialog

from errant_gui.media.frame_table import SegmentedTable
from errant_gui.project.film import Film
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.media.reel_list import REEL_LIST_SUFFIX
lazy from errant_gui.relinking.report import RelinkReport

_MAX_LISTED_ITEMS = 8
_PROGRESS_STEPS = 1000


def _is_file_path(film: Film) -> bool:
    """Return whether to prompt for a file. The path may be missing, so its name must tell."""
    if film.path.suffix.lower() == REEL_LIST_SUFFIX:
        return True
    if isinstance(table := film.index.catalogue, SegmentedTable):
        return table.segment_count == 1  # Any of its VOB files selects a DVD title.
    return not film.index.is_image_sequence


def prompt_relink_film(context: AppContext) -> None:
    if film := context.session.film:
        title = f"Choose {film.display_name}, or another transfer of it"
        if _is_file_path(film):
            selected_path, _ = QFileDialog.getOpenFileName(context.window, title)
        else:
            selected_path = QFileDialog.getExistingDirectory(context.window, title)
        if selected_path:
            context.file_operations.relink_film(film, Path(selected_path))


def _create_progress_dialog(context: AppContext) -> QProgressDialog:
    dialog = QProgressDialog("", "Cancel", 0, _PROGRESS_STEPS, context.window)
    dialog.setWindowTitle("Relink Film")
    dialog.setLabel(QLabel(textFormat=Qt.TextFormat.PlainText))
    dialog.setMinimumWidth(380)
    dialog.setAutoClose(False)
    dialog.setAutoReset(False)
    dialog.canceled.connect(context.file_operations.cancel_relink)
    dialog.show()
    return dialog


def _show_report(context: AppContext, report: RelinkReport) -> None:
    if not report.requires_analysis:
        context.session.notification_posted.emit(str(report))
        return
    message_box = context.message_boxes.create_message_box(
        f"{report.describe_alignment()}\n\n{report.describe_items(_MAX_LISTED_ITEMS)}".strip()
        + "\n\nEdit ▸ Undo goes back to the old file."
    )
    if len(report.unplaced) > _MAX_LISTED_ITEMS:
        message_box.setDetailedText(report.describe_items())
    message_box.open()


def connect_relink_prompts(context: AppContext) -> None:
    """Show the progress and the report of each relink."""
    dialog: QProgressDialog | None = None

    def show_progress(fraction: float, activity: str) -> None:
        nonlocal dialog
        dialog = dialog or _create_progress_dialog(context)
        dialog.setLabelText(f"{activity}…")
        dialog.setValue(round(fraction * _PROGRESS_STEPS))

    def hide_progress() -> None:
        nonlocal dialog
        if dialog:
            dialog.hide()
            dialog.deleteLater()
            dialog = None

    file_operations = context.file_operations
    file_operations.relink_progressed.connect(show_progress)
    file_operations.relink_stopped.connect(hide_progress)
    file_operations.relink_completed.connect(lambda report: _show_report(context, report))
