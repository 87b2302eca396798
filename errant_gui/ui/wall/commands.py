"""Menu commands of the wall and the player. Their dependencies are imported when they run."""

from errant_gui.ui.common.command import Command, MenuCommands
from errant_gui.ui.common.context import AppContext
lazy from errant_gui.ui.wall.dialogs import SheetDialog
lazy from errant_gui.ui.wall.player_launcher import PlayerLauncher


def get_player_launcher(context: AppContext) -> PlayerLauncher:
    return context.window.findChild(PlayerLauncher) or PlayerLauncher(context)


def _open_sheet_dialog(context: AppContext) -> None:
    SheetDialog(context).open()


MENUS: MenuCommands = {
    "Exhi&bit": (
        None,
        Command(
            "present",
            "Present",
            lambda context: get_player_launcher(context).toggle_player(),
            "F5",
            description=(
                "Loop the programme on the projectors, or stop it. There, H lists the keys."
            ),
        ),
        Command(
            "present_file",
            "Present a File…",
            lambda context: get_player_launcher(context).prompt_for_files(),
            "Shift+F5",
            description=(
                "Loop an exported file on the projectors. It is the best way to run for weeks."
            ),
            requires_film=False,
        ),
        Command(
            "site_settings",
            "Site Settings…",
            lambda context: get_player_launcher(context).show_site_settings(),
            description=(
                "This computer's hours, holidays, lock, projector power, status page and start "
                "at login."
            ),
            requires_film=False,
        ),
        Command(
            "load_alignment",
            "Load Alignment…",
            lambda context: get_player_launcher(context).prompt_for_alignment(),
            description="Load an alignment that the player saved on another computer.",
        ),
        Command(
            "installation_sheet",
            "Installation Sheet…",
            _open_sheet_dialog,
            "Ctrl+P",
            description=(
                "A one-page PDF for the installation crew, with plans, measurements and "
                "instructions."
            ),
        ),
    )
}
