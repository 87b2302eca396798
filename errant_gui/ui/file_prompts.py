"""Prompts for opening, saving and importing the project's files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLabel, QMessageBox

from errant_gui.core import text_format
from errant_gui.session import recent_projects
from errant_gui.shots.lists.model import AmbiguousShotListError, ShotListUnit
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.publishing.interchange.importer import PendingImport
lazy from errant_gui.shots.lists.registry import SHOT_LIST_SUFFIXES


def open_paths(context: AppContext, paths: Sequence[Path]) -> None:
    """Open films and projects. A single shot list is imported into the current film."""
    if len(paths) == 1 and paths[0].suffix.lower() in SHOT_LIST_SUFFIXES and context.session.film:
        context.file_operations.import_shots(paths[0])
    else:
        context.file_operations.open_paths(paths)


def prompt_open_films(context: AppContext) -> None:
    selected_paths, _ = QFileDialog.getOpenFileNames(context.window, "Open Films")
    context.file_operations.open_paths([Path(selected_path) for selected_path in selected_paths])


def prompt_open_directory(context: AppContext) -> None:
    if selected_path := QFileDialog.getExistingDirectory(
        context.window, "Open a Project or Frames"
    ):
        context.file_operations.open_paths([Path(selected_path)])


def prompt_save_as(context: AppContext) -> None:
    if project := context.session.project:
        default_path = str(
            Path.home() / f"{Path(recent_projects.get_project_title(project)).stem} project"
        )
        selected_path, _ = QFileDialog.getSaveFileName(
            context.window, "Save Project As", default_path
        )
        if selected_path:
            context.file_operations.save_project_as(Path(selected_path))


def prompt_remove_film(context: AppContext) -> None:
    if film := context.session.film:
        question = (
            f"Remove {film.display_name} from the project?\n\n"
            "Your edits to it are removed too. Its file is not deleted."
        )
        context.message_boxes.ask_confirmation(question, "Remove", context.editor.remove_film)


def prompt_import_shots(context: AppContext) -> None:
    name_filter = f"Shot lists ({' '.join('*' + suffix for suffix in SHOT_LIST_SUFFIXES)});;All (*)"
    selected_path, _ = QFileDialog.getOpenFileName(
        context.window, "Import a Shot List", filter=name_filter
    )
    if selected_path:
        context.file_operations.import_shots(Path(selected_path))


def import_chapters(context: AppContext) -> None:
    if film := context.session.film:
        context.file_operations.import_shots(film.path)


def prompt_import_elan(context: AppContext) -> None:
    name_filter = "ELAN files (*.eaf)"
    selected_path, _ = QFileDialog.getOpenFileName(
        context.window, "Import an ELAN File", filter=name_filter
    )
    if selected_path:
        context.file_operations.import_shots(Path(selected_path))


def prompt_shot_list_unit(context: AppContext, path: Path, error: AmbiguousShotListError) -> None:
    units = {unit.label.capitalize(): unit for unit in error.choices or list(ShotListUnit)[1:]}
    dialog = QInputDialog(context.window)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle("Import a Shot List")
    dialog.setComboBoxItems(list(units))
    dialog.setLabelText(f"{error}\n\nWhat do its numbers count?")
    for text_label in dialog.findChildren(QLabel):
        text_label.setTextFormat(Qt.TextFormat.PlainText)
        text_label.setWordWrap(True)
    dialog.textValueSelected.connect(
        lambda unit_label: context.file_operations.import_shots(path, units[unit_label])
    )
    dialog.open()


def prompt_cut_conflict(context: AppContext, imported: PendingImport) -> None:
    corrections = text_format.format_count(imported.reverted_edit_count, "correction")
    message_box = context.message_boxes.create_message_box(
        f"Importing the cuts in “{imported.path.name}” would undo {corrections} that you made."
    )
    message_box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    options = {
        "Import Notes and Cuts": imported,
        "Import Notes Only": replace(imported, shot_list=None),
    }
    for button_text, selected_import in options.items():
        button = message_box.addButton(button_text, QMessageBox.ButtonRole.AcceptRole)
        button.clicked.connect(
            lambda _, selected_import=selected_import: context.file_operations.apply_import(
                selected_import
            )
        )
    message_box.setDefaultButton(button)
    message_box.open()
