"""The Help dialog: keyboard shortcuts, a summary of the method, and version information."""

import html
from itertools import zip_longest

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QTabWidget, QTextBrowser, QVBoxLayout, QWidget

from errant_gui.core.log import format_version_info, get_log_path
from errant_gui.core.paths import get_resource_path
from errant_gui.render.qt import style
from errant_gui.ui.commands import MENUS, format_shortcuts
from errant_gui.ui.common.widgets import populate_layout

_COLUMN_COUNT = 4
_EXTRA_SHORTCUTS = {
    "Sub-dictionaries": (("1 – 9", "Solo"), ("F2", "Rename the Focused Row")),
    "In Futures": (("0 – 9", "Enlarge a Loop"), ("R", "Freeze All Loops")),
    "In Matches": (("Shift+Enter", "Go to the Match"), ("+, −", "Keep, Reject")),
    "In Programme": (("Ctrl+Up", "Move Earlier"), ("Ctrl+Down", "Move Later")),
}
"""The `(keys, text)` pairs of shortcuts that have no menu item, by heading."""
_STYLE_SHEET = f"""
h3, b, th {{ color: {style.THEME_COLORS["bright"]}; }}
h3 {{ font-weight: 600; margin: 22px 200px 0; }}
p {{ font-size: 14px; line-height: 125%; margin: 8px 200px 0; }}
th {{ text-align: right; font-weight: 600; padding: 1px 9px 1px 12px; white-space: pre; }}
td {{ padding: 1px 0; white-space: pre; }}
.menu {{ color: {style.THEME_COLORS["faint"]}; font-size: 10px; font-weight: 600;
    padding-top: 4px; }}
"""


def _list_shortcuts_by_heading() -> dict[str, list[tuple[str, str]]]:
    """Return the `(keys, text)` pairs of each menu, submenu and view that has shortcuts."""
    shortcuts: dict[str, list[tuple[str, str]]] = {}
    for title, commands in MENUS.items():
        for command in commands:
            if command and command.shortcuts:
                shortcuts.setdefault(command.submenu_title or title.replace("&", ""), []).append(
                    (format_shortcuts(command)[0], command.text.rstrip("…"))
                )
    return shortcuts | {heading: list(pairs) for heading, pairs in _EXTRA_SHORTCUTS.items()}


def _build_shortcut_table() -> str:
    columns: list[list[str]] = [[] for _ in range(_COLUMN_COUNT)]
    for heading, shortcuts in _list_shortcuts_by_heading().items():
        min(columns, key=len).extend(
            [
                f"<td></td><td class='menu'>{heading.upper()}</td>",
                *(
                    f"<th>{html.escape(keys)}</th><td>{html.escape(text)}</td>"
                    for keys, text in shortcuts
                ),
                "<td></td><td></td>",
            ]
        )
    for column in columns:
        column.pop()  # The trailing spacer.
    rows = zip_longest(*columns, fillvalue="<td></td><td></td>")
    return f"<table width='99%'>{''.join('<tr>' + ''.join(row) + '</tr>' for row in rows)}</table>"


def _build_about_html() -> str:
    values = {"build": format_version_info(), "log": str(get_log_path())}
    template = get_resource_path("about.html").read_text("utf-8")
    return template.format_map({name: html.escape(value) for name, value in values.items()})


def show_help(parent: QWidget) -> None:
    if existing_dialog := parent.findChild(QDialog, "help"):
        existing_dialog.raise_()
        existing_dialog.activateWindow()
        return
    dialog = QDialog(parent)
    tabs = QTabWidget()
    dialog.setObjectName("help")
    dialog.setWindowTitle("Keys and Terms")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    tabs.setDocumentMode(True)
    tabs.tabBar().setDrawBase(False)
    for title, tooltip, text in (
        ("Keys", "Every shortcut", _build_shortcut_table()),
        (
            "Method",
            "What Errant does, and its terms",
            get_resource_path("help.html").read_text("utf-8"),
        ),
        ("About", "The version, the sources and the licence", _build_about_html()),
    ):
        page = QTextBrowser()
        page.setAccessibleName(title)
        page.document().setDefaultStyleSheet(_STYLE_SHEET)
        page.document().setDocumentMargin(10)
        page.setHtml(text)
        tabs.setTabToolTip(tabs.addTab(page, title), tooltip)
    populate_layout(QVBoxLayout(dialog), tabs, margins=(14, 12, 8, 12))
    dialog.resize(1160, 650)
    dialog.show()
