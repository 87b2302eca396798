"""The table of the window's commands, gathered from the modules that declare them."""

from PySide6.QtGui import QKeySequence

from errant_gui.ui import (
    analysis_commands,
    analysis_upgrade,
    audio_commands,
    camera_commands,
    canvas_commands,
    exclusion_commands,
    file_commands,
    playback_commands,
    shot_commands,
    view_commands,
)
from errant_gui.ui.common.command import MENU_TITLES, Command, MenuCommands
from errant_gui.ui.comparison import commands as comparison_commands
from errant_gui.ui.futures import commands as futures_commands
from errant_gui.ui.matching import commands as matching_commands
from errant_gui.ui.programme import commands as programme_commands
from errant_gui.ui.publishing import commands as publishing_commands
from errant_gui.ui.tempo import commands as tempo_commands
from errant_gui.ui.wall import commands as wall_commands

_COMMAND_MODULES = (
    file_commands,
    view_commands,
    canvas_commands,
    playback_commands,
    shot_commands,
    analysis_commands,
    analysis_upgrade,
    camera_commands,
    exclusion_commands,
    tempo_commands,
    audio_commands,
    futures_commands,
    matching_commands,
    comparison_commands,
    programme_commands,
    wall_commands,
    publishing_commands,
)
"""The modules that define `MENUS`, in the order in which their commands are listed."""

MENUS: MenuCommands = {
    title: tuple(command for module in _COMMAND_MODULES for command in module.MENUS.get(title, ()))
    for title in MENU_TITLES
}
COMMANDS = (
    *(command for menu in MENUS.values() for command in menu if command),
    *view_commands.SHORTCUT_ONLY_COMMANDS,
    *playback_commands.SHORTCUT_ONLY_COMMANDS,
)


def format_shortcuts(command: Command) -> list[str]:
    """Return the shortcuts of `command` in the platform's notation."""
    native_format = QKeySequence.SequenceFormat.NativeText
    return [QKeySequence(key).toString(native_format) for key in command.shortcuts.split()]
