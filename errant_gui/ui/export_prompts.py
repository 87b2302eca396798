"""Prompts that start the data and slow-motion exports, or cancel exports on quitting."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from errant_gui.ui.common.context import AppContext
lazy from errant_gui.publishing.tables import SHOTS_FILE
lazy from errant_gui.slowmo.export.job import SlowMotionJob
lazy from errant_gui.ui.common.export_dialog import ExportProgressDialog
lazy from errant_gui.ui.slow_motion_dialog import SlowMotionDialog


def prompt_export_data(
    context: AppContext, include_arrays: bool = True, decimal_comma: bool = False
) -> None:
    title = f"Export {'Data' if include_arrays else 'Tables'} into a Folder"
    if selected_path := QFileDialog.getExistingDirectory(context.window, title):
        start_export = partial(
            context.file_operations.export_data,
            Path(selected_path),
            include_arrays=include_arrays,
            decimal_comma=decimal_comma,
        )
        if (Path(selected_path) / SHOTS_FILE).exists():
            context.message_boxes.ask_confirmation(
                f"{selected_path} holds an earlier export.",
                "Replace",
                lambda: start_export(True),
            )
        else:
            start_export(False)


def open_slow_motion_dialog(context: AppContext) -> None:
    def start_export(job: SlowMotionJob) -> None:
        ExportProgressDialog(context.window, job, context.session.dispatch).show()

    if film := context.session.film:
        context.session.playback.pause()
        SlowMotionDialog(context.window, context.session, film, start_export).open()


def confirm_quit(context: AppContext) -> bool:
    """Return True if no export is running; otherwise ask the user and return False."""
    running_exports = [
        dialog for dialog in context.window.findChildren(ExportProgressDialog) if dialog.is_running
    ]

    def cancel_and_quit() -> None:
        for dialog in running_exports:
            dialog.is_running = False
            dialog.job_process.close()
        context.window.close()

    if running_exports:
        context.message_boxes.ask_confirmation(
            "An export is still running.", "Stop the Export and Quit", cancel_and_quit
        )
    return not running_exports
