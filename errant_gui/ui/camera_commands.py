"""The menu command that corrects the camera movement at the playhead."""

from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.ui.timeline.camera_menu import show_camera_menu


def _open_camera_menu(context: AppContext) -> None:
    show_camera_menu(context)


MENUS: MenuCommands = {
    "&Shot": (
        Command(
            "correct_camera",
            "Correct Camera Movement…",
            _open_camera_menu,
            description=(
                "Change the camera label at the playhead, or in the range marked with I and O."
            ),
        ),
    )
}
