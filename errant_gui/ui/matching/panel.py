"""Settings panel of the Matches view."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import cast

from pydantic import Field
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QIcon, QPixmap
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from errant_gui.core.settings import Settings
from errant_gui.matching.settings import LoopingGridStyle, MatchSettings
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.render.qt import style
from errant_gui.render.tile_layout import get_sub_dictionary_color
from errant_gui.ui.common.entry_fields import MeasurementField
from errant_gui.ui.common.film_checklist import FilmChecklist
from errant_gui.ui.common.forms import CheckBoxField, ComboBoxField, SettingsForm
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_chip_button,
    create_icon_button,
    create_label,
    format_tooltip,
    populate_layout,
)

_PRESET_STROKES = {
    "left": ((0.8, 0.5), (0.2, 0.5)),
    "right": ((0.2, 0.5), (0.8, 0.5)),
    "up": ((0.5, 0.85), (0.5, 0.15)),
    "down": ((0.5, 0.15), (0.5, 0.85)),
}
_STYLE_FIELDS = "speed", "dim", "streaklines", "captions", "fade_weak", "tint_films"


class QueryLength(Settings):
    """Declaration of the length field. The length belongs to a query, so it is not stored."""

    seconds: float | None = Field(
        default=None,
        ge=0.01,
        le=3600,
        title="Length",
        description="How long the query lasts from the playhead. Auto is one segment, ten frames.",
        json_schema_extra={"unit": "s", "none": "Auto"},
    )


def _create_color_icon(sub_dictionary: SubDictionary) -> QIcon:
    pixmap = QPixmap(10, 10)
    pixmap.fill(style.get_color(get_sub_dictionary_color(sub_dictionary)))
    return QIcon(pixmap)


class ShotSetField(ComboBoxField):
    """A combo box whose value is the name of a shot set, or None for all shots."""

    def __init__(self) -> None:
        super().__init__({"all shots": None})
        self.combo_box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_names(self, names: Sequence[str]) -> None:
        """Replace the options. The selection stays if its set still exists."""
        if self._values[1:] != list(names):
            selected_name = self.get_value()
            self._values = [None, *names]
            self.combo_box.clear()
            self.combo_box.addItems(["All shots", *names])
            self.set_value(selected_name if selected_name in names else None)


class MatchPanel(QScrollArea):
    """Controls for the query motion, the search settings, the grid style and the films."""

    sub_dictionary_selected = Signal(object)
    """Emitted with a sub-dictionary's layer index, or None for the whole motion."""
    stroke_selected = Signal(object)
    """Emitted with one of the preset strokes."""

    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.motion_combo = QComboBox()
        self.motion_combo.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.motion_combo.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.motion_combo.setAccessibleName("Search by")
        self.motion_combo.setToolTip(
            format_tooltip(
                "Search by all of the motion, or by one sub-dictionary alone (keys 1 to 9)."
            )
        )
        self.motion_combo.activated.connect(self._on_motion_activated)
        self._combo_state: tuple[Sequence[SubDictionary], bool] | None = None
        stroke_buttons = [
            create_icon_button(
                f"arrow-{direction}",
                f"Draw a stroke {direction}wards.",
                partial(self.stroke_selected.emit, stroke),
            )
            for direction, stroke in _PRESET_STROKES.items()
        ]
        self.notes_label = create_label(role="warning", wrap=True)
        self.box_button = create_chip_button("Box", 34)
        self.box_button.setToolTip("Dragging on the middle cell draws a box around a figure.")
        self.stroke_button = create_chip_button("Stroke", 48)
        self.stroke_button.setToolTip("Dragging on the middle cell draws a motion to find.")
        for tool_button in (self.box_button, self.stroke_button):
            tool_button.setAutoExclusive(True)
        self.length_field = MeasurementField(QueryLength.model_fields["seconds"])
        self.length_field.auto_button.setFixedWidth(36)
        self.marks_button = create_chip_button("In–Out", 48, checkable=False)
        self.marks_button.setToolTip("Search for the range between the In and Out marks (I and O).")
        cast(QHBoxLayout, self.length_field.layout()).addWidget(self.marks_button)
        self.length_form = SettingsForm(QueryLength(), seconds=self.length_field)
        self.search_form = SettingsForm(
            MatchSettings(), apart=MeasurementField(MatchSettings.model_fields["apart"])
        )
        self.shot_set_field = ShotSetField()
        self.search_form.add_row("Shot set", self.shot_set_field, "Look only in this set's shots.")
        self.restore_button = QPushButton()
        self.restore_button.setToolTip("Restore the matches that you rejected for this query.")
        self.restore_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.style_form = SettingsForm(LoopingGridStyle(), _STYLE_FIELDS)
        self.loop_switch = CheckBoxField()
        self.loop_switch.set_value(True)
        self.loop_switch.setToolTip(format_tooltip("Loop the matches, or freeze them (R)."))
        self.style_form.add_row("Loop", self.loop_switch)
        for form in (self.length_form, self.search_form, self.style_form):
            form.grid_layout.setColumnMinimumWidth(0, 84)
        self.film_checklist = FilmChecklist("FILMS TO SEARCH", "Look for matches in {}.")
        self.index_size_label = create_label(role="faint")
        self.back_button = QPushButton("Back")
        self.export_button = QPushButton("Export…")
        for button, action_name in (
            (self.back_button, "previous_query"),
            (self.export_button, "export_matches"),
        ):
            button.setToolTip(actions[action_name].toolTip())
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(actions[action_name].trigger)

        content = QWidget()
        populate_layout(
            QVBoxLayout(content),
            self.motion_combo,
            populate_layout(
                QHBoxLayout(),
                create_label("Draw", "faint"),
                6,
                self.box_button,
                3,
                self.stroke_button,
                STRETCH,
                *stroke_buttons,
                spacing=0,
            ),
            self.length_form,
            self.notes_label,
            self.search_form,
            populate_layout(QHBoxLayout(), self.back_button, self.export_button),
            self.restore_button,
            *(6, create_label("PICTURE", "heading"), self.style_form, 6),
            self.film_checklist,
            self.index_size_label,
            STRETCH,
            margins=(12, 4, 12, 10),
            spacing=7,
        )
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.show_notes(())
        self.show_rejection_count(0)

    def _on_motion_activated(self, row: int) -> None:
        if self._combo_state and row <= len(self._combo_state[0]):
            self.sub_dictionary_selected.emit(row - 1 if row else None)

    def show_motion_options(
        self, sub_dictionaries: Sequence[SubDictionary], solo_layer: int | None, has_strokes: bool
    ) -> None:
        if self._combo_state != (sub_dictionaries, has_strokes):
            self._combo_state = sub_dictionaries, has_strokes
            self.motion_combo.clear()
            self.motion_combo.addItem("The whole motion")
            for sub_dictionary in sub_dictionaries:
                self.motion_combo.addItem(
                    _create_color_icon(sub_dictionary),
                    f"{sub_dictionary.number}  {sub_dictionary.title}",
                )
            if has_strokes:
                self.motion_combo.addItem("The stroke you drew")
        if has_strokes:
            row = len(sub_dictionaries) + 1
        else:
            row = 0 if solo_layer is None else solo_layer + 1
        self.motion_combo.setCurrentIndex(row)

    def show_rejection_count(self, count: int) -> None:
        self.restore_button.setText(f"Restore {count} Rejected")
        self.restore_button.setVisible(count > 0)

    def show_shot_sets(self, names: Sequence[str]) -> None:
        self.shot_set_field.set_names(names)
        self.search_form.set_row_visible(self.shot_set_field, bool(names))

    def show_notes(self, notes: Sequence[str]) -> None:
        self.notes_label.setText("\n".join(notes))
        self.notes_label.setVisible(bool(notes))
