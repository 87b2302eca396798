"""The window's style sheet, palette and icons."""

from functools import cache
from string import Template

from PySide6.QtGui import QIcon, QPalette
from PySide6.QtWidgets import QApplication

from errant_gui.core.paths import get_resource_path
from errant_gui.render.qt.style import THEME_COLORS, get_color
from errant_gui.ui.common.icon_engine import GlyphIconEngine


@cache
def get_icon(name: str, color_name: str = "text") -> QIcon:
    return QIcon(GlyphIconEngine(name, color_name))


def apply_theme(application: QApplication) -> None:
    application.setStyle("Fusion")
    role = QPalette.ColorRole
    palette = QPalette(get_color("raised"), get_color("panel"))
    for roles, color_name in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), "text"),
        ((role.Base, role.AlternateBase), "panel"),
        ((role.Highlight,), "selection"),
        ((role.HighlightedText,), "bright"),
        ((role.PlaceholderText,), "faint"),
        ((role.Link,), "accent"),
    ):
        for color_role in roles:
            palette.setColor(color_role, get_color(color_name))
    for color_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, color_role, get_color("dim"))
    application.setPalette(palette)
    style_template = Template(get_resource_path("theme.qss").read_text("utf-8"))
    application.setStyleSheet(
        style_template.safe_substitute(THEME_COLORS, resources=get_resource_path("").as_posix())
    )
    application.setWindowIcon(QIcon(str(get_resource_path("icon.svg"))))
