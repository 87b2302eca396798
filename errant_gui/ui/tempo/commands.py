"""The menu command that opens the Tempo window, which loads lazily."""

from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.ui.tempo.dialog import TempoDialog


def _show_tempo_dialog(context: AppContext) -> None:
    dialog = context.window.findChild(TempoDialog) or TempoDialog(context)
    dialog.show()
    dialog.raise_()


MENUS: MenuCommands = {
    "&Analysis": (
        None,
        Command(
            "tempo",
            "Tempo…",
            _show_tempo_dialog,
            "Shift+T",
            description=(
                "Measure how often the motion of this shot and its sub-dictionaries repeats."
            ),
        ),
    )
}
