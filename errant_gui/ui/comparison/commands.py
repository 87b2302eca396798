"""Menu commands for notes, motion settings and the shared dictionary. Dialogs load lazily."""

from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.ui.comparison.motion_dialog import MotionDialog
lazy from errant_gui.ui.corpus.dialogs import FilmDetailsDialog
lazy from errant_gui.ui.side_by_side.editing import add_current_passage


def _open_film_details(context: AppContext) -> None:
    if project := context.session.project:
        FilmDetailsDialog(context, project).open()


def _open_motion_dialog(context: AppContext) -> None:
    MotionDialog(context.window, context.session, context.editor).open()


def _is_shared_dictionary_enabled(context: AppContext) -> bool:
    project = context.session.project
    return project is not None and project.settings.shared.everywhere


def _toggle_shared_dictionary(context: AppContext) -> None:
    if project := context.session.project:
        context.editor.set_shared_settings(
            project.settings.shared.changed(everywhere=not _is_shared_dictionary_enabled(context))
        )


MENUS: MenuCommands = {
    "&Edit": (
        None,
        Command(
            "add_note",
            "Add Note…",
            lambda context: context.controls.open_note_editor(),
            "N",
            "note-plus-outline",
            "Write a note or tags on this shot, or on the range marked with I and O.",
        ),
        Command(
            "find_notes",
            "Find Notes",
            lambda context: context.controls.focus_note_search(),
            "Ctrl+F",
            "text-search",
            "List and search the notes of all films.",
        ),
        Command(
            "add_passage",
            "Add to Side by Side",
            lambda context: add_current_passage(context),
            "Ctrl+B",
            description="Add the range marked with I and O, or this shot if no range is marked.",
        ),
        Command(
            "film_details",
            "Film Details…",
            _open_film_details,
            description="Enter each film's title, year and groups.",
        ),
    ),
    "&Analysis": (
        None,
        Command(
            "motion",
            "What Counts as Motion…",
            _open_motion_dialog,
            "Ctrl+Shift+M",
            "selection-drag",
            "Remove this film's camera movement, or mask its subtitles and logos.",
        ),
        Command(
            "share",
            "Use the Shared Dictionary",
            _toggle_shared_dictionary,
            "Ctrl+D",
            description=(
                "Show the same factors in every shot, instead of each shot's own sub-dictionaries."
            ),
            is_checked=_is_shared_dictionary_enabled,
        ),
    ),
}
