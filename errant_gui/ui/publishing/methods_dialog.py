"""Dialogs for the methods paragraph, for saving an analysis record and for reproducing one."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QTextBlockFormat, QTextCursor
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QTextBrowser

from errant_gui.core.errors import ErrantError
from errant_gui.project.export_checks import require_complete_analysis, validate_export_path
from errant_gui.project.project import Project
from errant_gui.publishing.record.methods import build_methods_paragraph
from errant_gui.publishing.record.writer import export_record
from errant_gui.render.qt import style
from errant_gui.session import recent_projects
from errant_gui.session.reproduction import start_reproduction
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.export_dialog import prompt_output_path
from errant_gui.ui.common.widgets import create_label, format_tooltip
from errant_gui.ui.settings_dialogs import FormDialog

_RECORD_DESCRIPTION = (
    "The record is a small file with your settings, your edits to the cuts, the films' checksums "
    "and a digest of the results. It contains no video and none of your notes. A colleague who "
    "has the same films can check your results with Analysis ▸ Repeat an Analysis."
)


class MethodsDialog(FormDialog):
    def __init__(self, context: AppContext, project: Project, paragraph: str) -> None:
        super().__init__(context.window, "Methods and Record", "Save Record…")
        self._context = context
        self._project = project
        self.text_browser = QTextBrowser()
        self.text_browser.setAccessibleName("Methods paragraph")
        self.text_browser.setStyleSheet(
            f"background: {style.THEME_COLORS['well']}; font-size: 13px"
        )
        self.text_browser.document().setDocumentMargin(14)
        self.text_browser.setPlainText(paragraph)
        block_format = QTextBlockFormat()
        block_format.setLineHeight(130, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
        cursor = QTextCursor(self.text_browser.document())
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.mergeBlockFormat(block_format)
        self.copy_button = self.button_box.addButton(
            "Copy Paragraph", QDialogButtonBox.ButtonRole.ResetRole
        )
        self.copy_button.setToolTip(
            format_tooltip("Put the paragraph and its references on the clipboard.")
        )
        self.copy_button.clicked.connect(partial(self._copy_paragraph, paragraph))
        self.button_box.button(QDialogButtonBox.StandardButton.Cancel).setText("Close")
        self.build_layout(
            create_label("How this was analysed", "lead"),
            self.text_browser,
            create_label(_RECORD_DESCRIPTION, "faint", True),
        )
        self.resize(720, 620)

    def _copy_paragraph(self, paragraph: str) -> None:
        QGuiApplication.clipboard().setText(paragraph)
        self.copy_button.setText("Copied")

    def apply_changes(self) -> None:
        project = self._project
        session = self._context.session
        require_complete_analysis(project)
        stem = f"{Path(recent_projects.get_project_title(project)).stem} record"
        output_path, force = prompt_output_path(self, "Save Record", stem, ".json")
        validate_export_path(project, output_path, [".json"], force)
        write_record = partial(export_record, project, output_path, force)
        self._context.file_operations.submit(
            "Writing the record…",
            write_record,
            lambda _: session.notification_posted.emit(f"Wrote {output_path}."),
        )


def open_methods_dialog(context: AppContext) -> None:
    if project := context.session.project:
        context.file_operations.submit(
            "Describing the analysis…",
            partial(build_methods_paragraph, project),
            lambda paragraph: MethodsDialog(context, project, paragraph).open(),
        )


def prompt_reproduction(context: AppContext) -> None:
    record_path, _ = QFileDialog.getOpenFileName(
        context.window, "Repeat an Analysis", filter="Records (*.json)"
    )

    def reproduce_from(film_directory: Path) -> None:
        show_message = context.message_boxes.show_message
        start_reproduction(
            context.session,
            context.file_operations,
            Path(record_path),
            film_directory,
            on_film_missing,
            lambda agreement: show_message(str(agreement)),
        )

    def on_film_missing(error: ErrantError) -> None:
        context.message_boxes.ask_confirmation(str(error), "Find the Films…", prompt_film_directory)

    def prompt_film_directory() -> None:
        if film_directory := QFileDialog.getExistingDirectory(
            context.window, "Where are the record's films?"
        ):
            reproduce_from(Path(film_directory))

    if record_path:
        reproduce_from(Path(record_path).parent)
