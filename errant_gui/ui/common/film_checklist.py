"""A checklist for selecting a subset of the project's films."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from errant_gui.project.film import Film
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_chip_button,
    create_label,
    escape_mnemonics,
    format_tooltip,
    populate_layout,
)

_INDICATOR_WIDTH = 24
"""Width of a checkbox's indicator and the spacing after it, in pixels."""


class _ElidedCheckBox(QCheckBox):
    """A checkbox that takes any width, and elides its caption to fit."""

    def __init__(self) -> None:
        super().__init__()
        self._caption = ""
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_caption(self, caption: str) -> None:
        self._caption = caption
        self.setAccessibleName(caption)
        elided_caption = self.fontMetrics().elidedText(
            caption, Qt.TextElideMode.ElideMiddle, self.width() - _INDICATOR_WIDTH
        )
        self.setText(escape_mnemonics(elided_caption))

    def resizeEvent(self, _: object) -> None:
        self.set_caption(self._caption)


class FilmChecklist(QWidget):
    """One checkbox per film, initially checked. In `tooltip_template`, {} is the film name."""

    edited = Signal()

    def __init__(self, heading: str, tooltip_template: str) -> None:
        super().__init__()
        self._tooltip_template = tooltip_template
        self.checkboxes: dict[int, _ElidedCheckBox] = {}
        self._list_layout = populate_layout(QVBoxLayout(), spacing=4)
        selection_buttons = (
            create_chip_button("All", 30, False),
            create_chip_button("None", 38, False),
        )
        for button, is_checked in zip(selection_buttons, (True, False), strict=True):
            button.setToolTip(f"{'Tick' if is_checked else 'Untick'} every film.")
            button.clicked.connect(partial(self.set_all_checked, is_checked))
        header_layout = populate_layout(
            QHBoxLayout(), create_label(heading, "heading"), STRETCH, *selection_buttons, spacing=4
        )
        populate_layout(QVBoxLayout(self), header_layout, self._list_layout, STRETCH, spacing=7)

    @property
    def selected_film_ids(self) -> frozenset[int] | None:
        """The ids of the checked films, or None if all are checked."""
        checked_ids = frozenset(
            film_id for film_id, checkbox in self.checkboxes.items() if checkbox.isChecked()
        )
        return None if len(checked_ids) == len(self.checkboxes) else checked_ids

    def set_all_checked(self, is_checked: bool) -> None:
        for checkbox in self.checkboxes.values():
            checkbox.setChecked(is_checked)
        self.edited.emit()

    def set_films(self, films: Sequence[Film]) -> None:
        for removed_id in self.checkboxes.keys() - {film.id for film in films}:
            self.checkboxes.pop(removed_id).deleteLater()
        for film in films:
            if film.id not in self.checkboxes:
                self.checkboxes[film.id] = checkbox = _ElidedCheckBox()
                checkbox.setChecked(True)
                checkbox.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                checkbox.clicked.connect(self.edited)
                self._list_layout.addWidget(checkbox)
            self.checkboxes[film.id].set_caption(film.caption)
            self.checkboxes[film.id].setToolTip(
                format_tooltip(self._tooltip_template.format(film.display_name))
            )
