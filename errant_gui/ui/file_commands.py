"""The commands that open, save and export a project, and undo and redo."""

from functools import partial

from errant_gui.ui import (
    export_prompts,
    file_prompts,
)
from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.join_dialog import open_join_dialog
from errant_gui.ui.relink_prompts import prompt_relink_film
from errant_gui.ui.restore_prompts import prompt_restore
from errant_gui.ui.settings_dialogs import FilmSettingsDialog


def _open_film_settings(context: AppContext) -> None:
    if film := context.session.film:
        FilmSettingsDialog(
            context.window, film, partial(context.file_operations.apply_decode_overrides, film)
        ).open()


MENUS: MenuCommands = {
    "&File": (
        Command(
            "open",
            "Open Film…",
            file_prompts.prompt_open_films,
            "Ctrl+O",
            "plus",
            "Open a video file, and add it to the current project.",
            requires_film=False,
        ),
        Command(
            "open_folder",
            "Open Project or Frames…",
            file_prompts.prompt_open_directory,
            "Ctrl+Shift+O",
            description="Open a project, a folder of frames or reels, or a DVD's folder.",
            requires_film=False,
        ),
        Command(
            "join_reels",
            "Join Reels…",
            open_join_dialog,
            description="Open several files as one film, with continuous frame numbers.",
            requires_film=False,
        ),
        Command(
            "demo",
            "Open the Demo",
            lambda context: context.file_operations.open_demo(),
            description="Open a short demonstration film that Errant generates.",
            requires_film=False,
        ),
        None,
        Command(
            "save_as",
            "Save Project As…",
            file_prompts.prompt_save_as,
            "Ctrl+Shift+S Ctrl+S",
            description="Choose the project's name and location. Changes are saved automatically.",
        ),
        Command(
            "restore",
            "Restore…",
            prompt_restore,
            description="Restore an earlier snapshot of the project.",
            requires_film=False,
        ),
        Command(
            "close",
            "Close Project",
            lambda context: context.controls.close_project(),
            "Ctrl+W",
            description="Return to the welcome screen. Your work is already saved.",
        ),
        None,
        Command(
            "film_settings",
            "Film Settings…",
            _open_film_settings,
            "Ctrl+I",
            "tune-variant",
            "Check and correct the frame rate, picture area and other properties of this film.",
        ),
        Command(
            "relink",
            "Relink Film…",
            prompt_relink_film,
            description="Link this film to a moved file or another transfer, and keep your edits.",
        ),
        Command(
            "remove_film",
            "Remove Film…",
            file_prompts.prompt_remove_film,
            description="Remove this film from the project. Its file is not deleted.",
        ),
        None,
        Command(
            "quit", "Quit", lambda context: context.window.close(), "Ctrl+Q", requires_film=False
        ),
    ),
    "&Edit": (
        Command(
            "undo", "Undo", lambda context: context.editor.undo(), "Ctrl+Z", requires_film=False
        ),
        Command(
            "redo",
            "Redo",
            lambda context: context.editor.redo(),
            "Ctrl+Shift+Z Ctrl+Y",
            requires_film=False,
        ),
    ),
    "E&xport": (
        Command(
            "export_data",
            "Export Data…",
            export_prompts.prompt_export_data,
            "Ctrl+E",
            description="A table of shots, with each shot's numerical arrays.",
        ),
        Command(
            "export_slow_motion",
            "Export Slow Motion…",
            export_prompts.open_slow_motion_dialog,
            description="A slowed video, or its frames, at the film's full resolution.",
        ),
    ),
}
