"""The Qt actions and menus of the window's commands."""

from collections.abc import Iterable, Mapping

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from errant_gui.ui.commands import COMMANDS, MENUS, format_shortcuts
from errant_gui.ui.common import theme
from errant_gui.ui.common.command import Command
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.page import TIMELINE_DOCK
from errant_gui.ui.common.widgets import format_tooltip

_PLAYHEAD_COMMAND_NAMES = {
    command.name for command in MENUS["&Play"] + MENUS["&Shot"] if command
} | {"go_to_zero"}


class CommandActions(dict[str, QAction]):
    """Maps each command name to its `QAction`, and populates the window's menus.

    The actions do nothing until `connect_commands` is called.
    """

    _context: AppContext

    def __init__(self, window: QWidget, menus: Mapping[str, QMenu]) -> None:
        super().__init__(
            {command.name: self._create_action(window, command) for command in COMMANDS}
        )
        for title, commands in MENUS.items():
            self._populate_menu(menus[title], commands)
        self["quit"].setMenuRole(QAction.MenuRole.QuitRole)

    def _populate_menu(self, menu: QMenu, commands: Iterable[Command | None]) -> None:
        menus_by_title = {"": menu}
        for command in commands:
            if command is None:
                menu.addSeparator()
                continue
            if command.submenu_title not in menus_by_title:
                menus_by_title[command.submenu_title] = menu.addMenu(command.submenu_title)
            menus_by_title[command.submenu_title].addAction(self[command.name])
        for populated_menu in menus_by_title.values():
            populated_menu.setToolTipsVisible(True)

    def _create_action(self, window: QWidget, command: Command) -> QAction:
        action = QAction(command.text, window)
        action.setShortcuts([QKeySequence(key) for key in command.shortcuts.split()])
        action.setCheckable(command.is_checked is not None)
        action.setMenuRole(QAction.MenuRole.NoRole)
        action.setIconVisibleInMenu(False)
        if command.icon_name:
            action.setIcon(theme.get_icon(command.icon_name))
        shortcut_suffix = "".join(f" ({name})" for name in format_shortcuts(command)[:1])
        action.setToolTip(
            format_tooltip(
                f"{command.text.rstrip('…')}{shortcut_suffix}\n{command.description}".strip()
            )
        )
        window.addAction(action)  # Keeps the shortcut active in full screen, without the menu bar.
        return action

    def connect_commands(self, context: AppContext) -> None:
        self._context = context
        for command in COMMANDS:
            action = self[command.name]
            action.triggered.connect(lambda _, command=command: self._run_command(command))
            action.triggered.connect(lambda: self.update_states())

    def _run_command(self, command: Command) -> None:
        page = self._context.controls.get_current_page()
        if page and command.name in page.command_overrides:
            page.command_overrides[command.name]()
        else:
            command.run(self._context)

    def _is_enabled(self, command: Command) -> bool:
        page = self._context.controls.get_current_page()
        if page and command.name in _PLAYHEAD_COMMAND_NAMES:
            return command.name in page.command_overrides or TIMELINE_DOCK in page.default_docks
        return self._context.session.film is not None or not command.requires_film

    def update_states(self) -> None:
        session = self._context.session
        for command in COMMANDS:
            self[command.name].setEnabled(
                self._is_enabled(command) and command.is_available(self._context)
            )
            if command.is_checked:
                self[command.name].setChecked(command.is_checked(self._context))
        for name, entries in (
            ("undo", session.undo_stack.undo_entries),
            ("redo", session.undo_stack.redo_entries),
        ):
            self[name].setEnabled(bool(entries))
            self[name].setText(
                f"{name.capitalize()} {entries[-1].label if entries else ''}".strip()
            )
