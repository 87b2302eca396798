"""The types with which the window's commands are declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

# `dataclass` would resolve a lazy import, and so load the engine before the first screen.
if TYPE_CHECKING:
    from errant_gui.ui.common.context import AppContext


@dataclass(frozen=True)
class Command:
    """A user command: its menu text, handler, shortcuts and tooltip description."""

    name: str
    text: str
    run: Callable[[AppContext], object]
    shortcuts: str = ""
    """Alternative key sequences, separated by spaces."""
    icon_name: str = ""
    description: str = ""
    is_checked: Callable[[AppContext], bool] | None = None
    requires_film: bool = True
    is_available: Callable[[AppContext], bool] = lambda context: True
    submenu_title: str = ""
    """If set, the command is listed in this submenu of its menu."""


MENU_TITLES = (
    "&File",
    "&Edit",
    "&View",
    "&Play",
    "&Shot",
    "&Analysis",
    "Exhi&bit",
    "E&xport",
    "&Help",
)

MenuCommands = dict[str, tuple[Command | None, ...]]
"""Maps each menu title to its commands. None stands for a separator."""
