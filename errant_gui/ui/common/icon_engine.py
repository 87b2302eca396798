"""Icons drawn from the Material Design font that qtawesome installs.

qtawesome itself is not imported, because it instantiates every Qt class and delays start-up.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPixmap

from errant_gui.render.qt.style import get_color

_GLYPH_SCALE = 0.875
"""Font size as a fraction of the icon's height, which leaves a margin of 1 pixel in 16."""


@cache
def _load_icon_font() -> tuple[str, dict[str, str]]:
    """Register the font, and return its family and the hexadecimal code point of each icon name."""
    spec = find_spec("qtawesome")
    assert spec is not None
    font_path, charmap_path = (
        next(Path(str(spec.origin)).parent.glob(f"fonts/materialdesignicons6*.{suffix}"))
        for suffix in ("ttf", "json")
    )
    font_id = QFontDatabase.addApplicationFontFromData(font_path.read_bytes())
    return QFontDatabase.applicationFontFamilies(font_id)[0], json.loads(charmap_path.read_bytes())


class GlyphIconEngine(QIconEngine):
    """Draws the icon `name` in the theme color `color_name`, or dimmed if it is disabled."""

    def __init__(self, name: str, color_name: str) -> None:
        super().__init__()
        self._family, code_points = _load_icon_font()
        self._glyph = chr(int(code_points[name], 16))
        self._name = name
        self._color_name = color_name

    def clone(self) -> QIconEngine:
        return GlyphIconEngine(self._name, self._color_name)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(self._family)
        font.setPixelSize(round(_GLYPH_SCALE * rect.height()))
        painter.save()
        painter.setFont(font)
        painter.setPen(get_color("dim" if mode == QIcon.Mode.Disabled else self._color_name))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._glyph)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap
