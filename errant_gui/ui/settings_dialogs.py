"""Dialogs for a film's decode overrides and for the project's analysis settings."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from errant_gui.core import text_format
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import ErrantError
from errant_gui.core.project_settings import PRESETS, ProjectSettings, SettingsPreset
from errant_gui.core.settings import DictionarySettings, NormalizedRect
from errant_gui.core.timecode import parse_frame_rate, parse_timecode
from errant_gui.media.metadata import DEFAULT_DESCRIPTIONS
from errant_gui.project.film import Film
from errant_gui.ui.common.forms import ComboBoxField, FormField, SettingsForm
from errant_gui.ui.common.widgets import create_chip_button, create_label, populate_layout
lazy from errant_gui.motion.flow.backends import FLOW_BACKENDS
lazy from errant_gui.ui.common.export_dialog import PromptCancelledError

_PRESET_NAMES = {
    "Recommended": SettingsPreset.RECOMMENDED,
    "As published": SettingsPreset.AS_PUBLISHED,
}
# Settings that have no effect on a film without the corresponding data.
_OPTIONAL_ROW_NAMES = ("crop_flags", "alpha", "audio_tracks")
_WINDOW_MARGIN = 48


class FormDialog(QDialog):
    """A dialog that stays open and shows the message if `apply_changes` raises `ErrantError`."""

    def __init__(self, parent: QWidget, title: str, accept_text: str = "Apply") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.error_label = create_label(role="warning", wrap=True)
        standard_button = QDialogButtonBox.StandardButton
        self.button_box = QDialogButtonBox(standard_button.Ok | standard_button.Cancel)
        self.button_box.button(standard_button.Ok).setText(accept_text)
        self.button_box.button(standard_button.Ok).setToolTip(f"{accept_text.rstrip('…')} (Enter)")
        self.button_box.button(standard_button.Cancel).setToolTip("Close without changes (Esc)")
        self.button_box.accepted.connect(self._on_accept_requested)
        self.button_box.rejected.connect(self.reject)

    def build_layout(self, *items: QWidget | QLayout | int) -> None:
        all_items = *items, self.error_label, self.button_box
        populate_layout(QVBoxLayout(self), *all_items, margins=(20, 18, 20, 16), spacing=10)

    def apply_changes(self) -> None:
        raise NotImplementedError

    def show_error(self, message: str) -> None:
        """Show `message`, and grow to fit it. `adjustSize` would also shrink a large dialog."""
        self.error_label.setText(message)
        self.resize(QLayout.closestAcceptableSize(self, self.size()))

    def _on_accept_requested(self) -> None:
        try:
            self.apply_changes()
        except PromptCancelledError:
            self.show_error("")
        except ErrantError as error:
            self.show_error(str(error))
        else:
            self.accept()


class _ActiveAreaField(FormField):
    """Edits the active area as the thickness of the four black bars, in percent."""

    def __init__(self, current_area: NormalizedRect) -> None:
        super().__init__()
        self._current_area = current_area
        self.auto_button = create_chip_button("Auto", 36)
        self.spin_boxes = [QDoubleSpinBox(decimals=1, maximum=49, suffix="%") for _ in range(4)]
        for spin_box, side in zip(self.spin_boxes, ("Left", "Top", "Right", "Bottom"), strict=True):
            spin_box.setPrefix(f"{side[0]} ")
            spin_box.setToolTip(f"{side} bar, as a share of the frame")
            spin_box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
            spin_box.valueChanged.connect(lambda: self.auto_button.setChecked(False))
        populate_layout(QHBoxLayout(self), self.auto_button, *self.spin_boxes, spacing=4)

    def get_value(self) -> Any:
        left, top, right, bottom = (
            round(spin_box.value() / 100, 3) for spin_box in self.spin_boxes
        )
        area = left, top, round(1 - left - right, 3), round(1 - top - bottom, 3)
        return None if self.auto_button.isChecked() else area

    def set_value(self, value: Any) -> None:
        x, y, width, height = value or self._current_area
        for spin_box, bar_fraction in zip(
            self.spin_boxes, (x, y, 1 - x - width, 1 - y - height), strict=True
        ):
            spin_box.setValue(100 * bar_fraction)
        self.auto_button.setChecked(value is None)


class _FormScrollArea(QScrollArea):
    """A scroll area that requests the full size of `form`, and scrolls only vertically."""

    def __init__(self, form: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._form = form
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(form)
        form.setAutoFillBackground(False)
        self.setMinimumWidth(self.sizeHint().width())

    def sizeHint(self) -> QSize:
        return self._form.sizeHint() + QSize(self.verticalScrollBar().sizeHint().width(), 0)


class FilmSettingsDialog(FormDialog):
    def __init__(
        self, parent: QWidget, film: Film, on_apply: Callable[[DecodeOverrides], None]
    ) -> None:
        super().__init__(parent, "Film Settings")
        self._film = film
        self._on_apply = on_apply
        index = film.index
        rotation_options = {"automatic": None, "none": 0} | {
            f"{degrees}° clockwise": degrees for degrees in (90, 180, 270)
        }
        self.form = SettingsForm(
            film.decode_overrides,
            rotation=ComboBoxField(rotation_options),
            active_area=_ActiveAreaField(index.active_area),
        )
        self.form.grid_layout.setColumnMinimumWidth(2, 250)
        for row, name in enumerate(self.form.fields):
            description = index.detected.get(name, "")
            is_absent = name in _OPTIONAL_ROW_NAMES and description == DEFAULT_DESCRIPTIONS[name]
            if is_absent and name not in film.decode_overrides.dump_user_values():
                self.form.set_row_visible(name, False)
            else:
                self.form.grid_layout.addWidget(create_label(description, "faint", True), row, 2)
        self.form.grid_layout.setContentsMargins(0, 0, 8, 0)
        self.form.grid_layout.setRowStretch(len(self.form.fields), 1)
        self.scroll_area = _FormScrollArea(self.form)
        descriptions = [
            index.detected.get("format", ""),
            text_format.format_count(index.frames, "frame"),
        ]
        if index.stored_frames != index.frames:
            descriptions[-1] += f", restored from {index.stored_frames:,} stored"
        self.build_layout(
            create_label(film.display_name, "lead", wrap=True),
            create_label(" · ".join(descriptions), "faint", wrap=True),
            *(create_label(warning, "warning", wrap=True) for warning in index.warnings),
            create_label(
                "Detected values are shown on the right. If you change a setting, your cuts stay "
                "on the same pictures."
            ),
            self.scroll_area,
        )
        self.setMaximumHeight(parent.window().height() - _WINDOW_MARGIN)
        self.resize(self.sizeHint())  # By default, Qt limits a dialog to two thirds of the screen.

    def apply_changes(self) -> None:
        overrides = self.form.get_settings()
        if overrides.start_timecode:
            rate = parse_frame_rate(overrides.fps) if overrides.fps else self._film.index.rate
            parse_timecode(overrides.start_timecode, rate)
        if overrides != self._film.decode_overrides:
            self._on_apply(overrides)


class AnalysisSettingsDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        settings: ProjectSettings,
        on_apply: Callable[[ProjectSettings], None],
    ) -> None:
        super().__init__(parent, "Analysis Settings")
        self._style = settings.look
        self._shared_settings = settings.shared
        self._gesture_matching = settings.gesture_matching
        self._on_apply = on_apply
        self.preset_field = ComboBoxField({**_PRESET_NAMES, "Custom": None})
        self.flow_form = SettingsForm(settings.flow)
        field_names = [
            name for name in DictionarySettings.model_fields if name not in ("rank", "parts")
        ]
        self.dictionary_form = SettingsForm(settings.dictionary, field_names)
        self.preset_field.setAccessibleName("Preset")
        self.preset_field.setToolTip("Apply a preset to all of the settings below")
        heading = create_label("Preset")
        forms = self.flow_form, self.dictionary_form
        label_width = max(form.label_width for form in forms)
        heading.setFixedWidth(label_width)
        for form in forms:
            form.grid_layout.setColumnMinimumWidth(0, label_width)
            form.edited.connect(self._select_matching_preset)
        self.preset_field.edited.connect(self._load_preset)
        self.setMinimumWidth(490)
        self.build_layout(
            populate_layout(QHBoxLayout(), heading, self.preset_field, spacing=10),
            create_label(
                "“As published” follows the method and streakline style of Hector Rodriguez's "
                "artwork. Earlier results are kept, so switching back is immediate.",
                "faint",
                wrap=True,
            ),
            4,
            create_label("MEASURING MOTION", "heading"),
            self.flow_form,
            4,
            create_label("DICTIONARIES", "heading"),
            self.dictionary_form,
        )
        self._select_matching_preset()

    def _get_settings(self) -> ProjectSettings:
        flow = self.flow_form.get_settings()
        dictionary = self.dictionary_form.get_settings()
        return ProjectSettings(flow=flow, dictionary=dictionary, look=self._style)

    def _select_matching_preset(self) -> None:
        settings = self._get_settings()
        matching_names = (
            name for name, preset in PRESETS.items() if preset.changed(look=self._style) == settings
        )
        self.preset_field.set_value(next(matching_names, None))

    def _load_preset(self) -> None:
        if preset := PRESETS.get(self.preset_field.get_value()):
            self.flow_form.set_settings(preset.flow)
            self.dictionary_form.set_settings(preset.dictionary)
            self._style = preset.look

    def apply_changes(self) -> None:
        settings = self._get_settings()
        FLOW_BACKENDS[settings.flow.method].check_available()
        self._on_apply(
            settings.changed(shared=self._shared_settings, gesture_matching=self._gesture_matching)
        )
