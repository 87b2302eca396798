"""The welcome screen, shown while no film is open."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QLinearGradient, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from errant_gui.render import palette
from errant_gui.render.qt import style
from errant_gui.render.qt.polygons import create_polygon
from errant_gui.ui.common import theme
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_label,
    escape_mnemonics,
    format_tooltip,
    populate_layout,
)

_MAX_RECENT_PROJECTS = 5
_RECENT_LIST_HEIGHT = 170


def _paint_background(painter: QPainter, width: int, height: int) -> None:
    """Paint three bundles of streamlines advected by two vortices."""
    rng = np.random.default_rng(7)
    vortices = ((0.70 + 0.36j, 0.55), (0.88 + 0.66j, -0.6))
    for color_index, source in enumerate((0.50 + 0.58j, 0.54 + 0.90j, 0.70 + 0.22j)):
        points = source + rng.normal(0, 0.045, 130) + 1j * rng.normal(0, 0.06, 130)
        color = palette.get_palette_color(color_index)
        path = []
        for _ in range(90):
            path.append(points.real * width + 1j * points.imag * height)
            swirl = sum(
                1j * spin * (points - center) * np.exp(-(np.abs(points - center) ** 2) / 0.035)
                for center, spin in vortices
            )
            points = points + 0.0045 - 0.003j + 0.16 * swirl
        for streamline in np.array(path).T:
            polyline = create_polygon(streamline.real, streamline.imag)
            gradient = QLinearGradient(polyline.first(), polyline.last())
            for stop_position, opacity in ((0, 0), (0.45, rng.uniform(0.15, 0.7)), (1, 0)):
                gradient.setColorAt(stop_position, style.get_color(color, opacity))
            painter.setPen(QPen(gradient, 0.9))
            painter.drawPolyline(polyline)


class WelcomeScreen(QWidget):
    painted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._get_recent_projects: Callable[[], Sequence[tuple[str, Path]]] = list
        self._open_project: Callable[[Path], None] = lambda directory: None
        self._background = QPixmap()
        self.buttons = {
            "open": QPushButton("Open a Film…"),
            "open_folder": QPushButton("Open a Folder…"),
            "demo": QPushButton("Watch the Demo"),
        }
        self.buttons["open"].setProperty("role", "primary")
        self._recent_layout = populate_layout(QVBoxLayout(), spacing=0)
        self._recent_heading = create_label("RECENT PROJECTS", "heading")
        recent_section = QWidget()
        # The layout must not shift when the list loads.
        recent_section.setFixedHeight(_RECENT_LIST_HEIGHT)
        populate_layout(
            QVBoxLayout(recent_section), self._recent_heading, self._recent_layout, STRETCH
        )
        column = populate_layout(
            QVBoxLayout(),
            STRETCH,
            create_label("Errant", "title"),
            create_label("See how a film moves, apart from what moves.", "lead"),
            22,
            populate_layout(QHBoxLayout(), *self.buttons.values(), spacing=8),
            4,
            create_label("Or drop a film, a folder of frames or a project here.", "faint"),
            26,
            recent_section,
            STRETCH,
        )
        populate_layout(QHBoxLayout(self), column, STRETCH, margins=(96, 90, 20, 10))

    def connect_actions(
        self,
        actions: Mapping[str, QAction],
        get_recent_projects: Callable[[], Sequence[tuple[str, Path]]],
        open_project: Callable[[Path], None],
    ) -> None:
        """Connect the buttons. `get_recent_projects` returns `(title, directory)` pairs."""
        self._get_recent_projects = get_recent_projects
        self._open_project = open_project
        for name, button in self.buttons.items():
            button.setToolTip(actions[name].toolTip())
            button.clicked.connect(actions[name].trigger)
        self._update_recent_list()

    def showEvent(self, _: object) -> None:
        self._update_recent_list()

    def _update_recent_list(self) -> None:
        while item := self._recent_layout.takeAt(0):
            if old_button := item.widget():
                old_button.deleteLater()
        entries = self._get_recent_projects()[:_MAX_RECENT_PROJECTS]
        self._recent_heading.setVisible(bool(entries))
        for title, directory in entries:
            elided_title = self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 340)
            button = QPushButton(
                theme.get_icon("filmstrip", "faint"), f" {escape_mnemonics(elided_title)}"
            )
            button.setProperty("role", "recent")
            button.setToolTip(format_tooltip(str(directory)))
            button.clicked.connect(partial(self._open_project, directory))
            self._recent_layout.addWidget(button)

    def paintEvent(self, _: object) -> None:
        if self._background.size() != self.size() * self.devicePixelRatioF():
            self._background = QPixmap(self.size() * self.devicePixelRatioF())
            self._background.setDevicePixelRatio(self.devicePixelRatioF())
            self._background.fill(style.get_color("canvas"))
            with QPainter(self._background) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                _paint_background(painter, self.width(), self.height())
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._background)
        self.painted.emit()
