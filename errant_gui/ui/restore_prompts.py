"""Prompts for restoring a project, and for an edit that a busy database has blocked."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox

from errant_gui.core.errors import CorruptProjectError, ErrantError, ProjectBusyError
from errant_gui.session.recent_projects import is_unnamed_project
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.project.project import require_project_directory
lazy from errant_gui.project.snapshots import ProjectContents, Snapshot, read_snapshots
lazy from errant_gui.session.project_restorer import ProjectRestorer
lazy from errant_gui.ui.restore_dialog import RestoreDialog

_DAMAGE_PROMPT_NAME = "damage-prompt"


def _restore(
    context: AppContext, directory: Path, snapshot: Snapshot | None, should_retry_open: bool = False
) -> None:
    restorer = ProjectRestorer(
        context.session, context.file_operations, context.controls.close_project
    )
    restorer.restore(directory, snapshot, should_retry_open)


def prompt_restore(context: AppContext) -> None:
    """List the snapshots of the open project, or of one that the user selects."""
    explanation = "The current state is saved first, so you can undo this."
    if project := context.session.project:
        directory = project.directory
        counts_text = ProjectContents.from_films(project.films.values()).format_counts()
        explanation = f"The project now has {counts_text}. {explanation}"
    elif selected_path := QFileDialog.getExistingDirectory(context.window, "Restore a Project"):
        directory = require_project_directory(Path(selected_path))
    else:
        return

    def open_dialog(snapshots: list[Snapshot]) -> None:
        if not snapshots:
            context.message_boxes.show_message(
                "This project has no snapshots yet. Errant saves one every two minutes while you "
                "work, and before anything is imported or removed."
            )
            return
        heading = "Go back to an earlier state of the project"
        on_restore = partial(_restore, context, directory)
        RestoreDialog(context.window, heading, explanation, snapshots, on_restore).open()

    context.file_operations.submit(
        "Listing the snapshots…", partial(read_snapshots, directory), open_dialog
    )


def _prompt_recovery(context: AppContext, error: CorruptProjectError) -> None:
    directory = error.directory
    open_prompts = context.window.findChildren(QDialog, _DAMAGE_PROMPT_NAME)
    if any(prompt.isVisible() for prompt in open_prompts):
        return
    heading = (
        "This unnamed project is damaged"
        if is_unnamed_project(directory)
        else f"The project “{directory.name}” is damaged"
    )
    cause = f"Its database failed a check: {error.defect}."
    on_restore = partial(_restore, context, directory, should_retry_open=True)
    prompt: QDialog
    if snapshots := read_snapshots(directory):
        explanation = (
            f"{cause} Restore a snapshot to continue. The newest is at the top. "
            "The damaged database is kept in the project's “damaged” folder."
        )
        prompt = RestoreDialog(context.window, heading, explanation, snapshots, on_restore)
    else:
        prompt = message_box = context.message_boxes.create_message_box(
            f"{heading}. {cause}\n\nIt has no snapshots. If you have a backup of your own, copy "
            f"its project.errant into {directory}. Or start again without your edits. The "
            "damaged database is kept in the project's “damaged” folder."
        )
        back_button = message_box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
        reset_button = message_box.addButton("Start Again", QMessageBox.ButtonRole.DestructiveRole)
        reset_button.clicked.connect(lambda: on_restore(None))
        message_box.setDefaultButton(back_button)
    prompt.setObjectName(_DAMAGE_PROMPT_NAME)
    prompt.open()


def show_error(context: AppContext, error: ErrantError) -> None:
    """Show `error`. For a corrupt project, offer to restore it."""
    if isinstance(error, CorruptProjectError):
        _prompt_recovery(context, error)
    else:
        context.message_boxes.show_error(error)


def prompt_retry_edit(
    context: AppContext, error: ProjectBusyError, retry: Callable[[], None]
) -> None:
    message_box = context.message_boxes.create_message_box(
        f"Your edit is not saved yet.\n\n{error}"
    )
    message_box.addButton("Discard the Edit", QMessageBox.ButtonRole.DestructiveRole)
    retry_button = message_box.addButton("Try Again", QMessageBox.ButtonRole.AcceptRole)
    retry_button.clicked.connect(lambda: context.session.dispatch(retry))
    message_box.setDefaultButton(retry_button)
    message_box.setEscapeButton(retry_button)
    message_box.open()
