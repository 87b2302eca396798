"""Default dock placement, and persistence of the user's dock layout for each page."""

from collections.abc import Collection

from PySide6.QtCore import QByteArray, QCoreApplication, QEvent, Qt
from PySide6.QtWidgets import QMainWindow

from errant_gui.ui.common.page import (
    DICTIONARY_DOCK,
    NOTES_DOCK,
    SETTINGS_DOCK,
    SHOTS_DOCK,
    STYLE_DOCK,
    SUB_DICTIONARIES_DOCK,
    TIMELINE_DOCK,
)
from errant_gui.ui.common.user_settings import open_user_settings
from errant_gui.ui.common.widgets import PanelDock

_Area = Qt.DockWidgetArea
_DEFAULT_PLACEMENTS = {
    SHOTS_DOCK: (_Area.LeftDockWidgetArea, 208, None),
    NOTES_DOCK: (_Area.LeftDockWidgetArea, 208, None),
    SUB_DICTIONARIES_DOCK: (_Area.RightDockWidgetArea, 286, None),
    SETTINGS_DOCK: (_Area.RightDockWidgetArea, 286, None),
    DICTIONARY_DOCK: (_Area.RightDockWidgetArea, 286, 184),
    STYLE_DOCK: (_Area.RightDockWidgetArea, 286, 176),
    TIMELINE_DOCK: (_Area.BottomDockWidgetArea, None, 182),
}
"""Area, width and height of each dock. A dock whose height is None takes the remaining space."""


class DockManager:
    def __init__(self, window: QMainWindow, *docks: PanelDock) -> None:
        self._window = window
        self.docks = docks
        self._user_settings = open_user_settings()
        self._layout_name: str | None = None
        self._default_docks: Collection[str] = ()
        window.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        self.reset_layout()

    def reset_layout(self) -> None:
        window = self._window
        self._hide_all()
        for dock in self.docks:
            dock.setFloating(False)
            window.addDockWidget(_DEFAULT_PLACEMENTS[dock.objectName()][0], dock)
            dock.setVisible(dock.objectName() in self._default_docks)
        for dock in self.docks:
            if (
                width := _DEFAULT_PLACEMENTS[dock.objectName()][1]
            ) and dock.objectName() in self._default_docks:
                window.resizeDocks([dock], [width], Qt.Orientation.Horizontal)
        visible_docks = [dock for dock in self.docks if dock.objectName() in self._default_docks]
        heights = [
            _DEFAULT_PLACEMENTS[dock.objectName()][2] or window.height() - 400
            for dock in visible_docks
        ]
        window.resizeDocks(visible_docks, heights, Qt.Orientation.Vertical)

    def show_dock(self, name: str) -> None:
        """Show and activate the dock called `name`, whether docked or floating."""
        dock = next(dock for dock in self.docks if dock.objectName() == name)
        dock.show()
        dock.raise_()
        dock.activateWindow()

    def switch_layout(self, layout_name: str | None, default_docks: Collection[str]) -> None:
        """Restore the saved layout `layout_name`, or show `default_docks` if none is saved.

        If `layout_name` is None, hide all docks.
        """
        if layout_name == self._layout_name:
            return
        self._store_layout()
        self._layout_name = layout_name
        self._default_docks = default_docks if layout_name else ()
        self._hide_all()
        if layout_name is None:
            return
        # Until its pending layout runs, the window has the minimum size of the previous page, which
        # would shrink the restored docks and enlarge the window.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        state = self._user_settings.value(f"layouts/{layout_name}")
        if not (isinstance(state, QByteArray) and self._window.restoreState(state)):
            self.reset_layout()

    def _hide_all(self) -> None:
        """Hide every dock. Showing two layouts at once, even briefly, would enlarge the window."""
        for dock in self.docks:
            dock.hide()

    def _store_layout(self) -> None:
        if self._layout_name:
            self._user_settings.setValue(f"layouts/{self._layout_name}", self._window.saveState())

    def save_layout(self) -> None:
        self._store_layout()
        self._user_settings.sync()
