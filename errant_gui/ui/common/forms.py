"""Forms generated from the field declarations of pydantic settings models."""

import math
from collections.abc import Iterable
from enum import Enum
from typing import Any

from pydantic.fields import FieldInfo
from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QSlider,
    QWidget,
)

from errant_gui.core.settings import Settings, get_constraints
from errant_gui.render.qt.style import ALIGN_RIGHT
from errant_gui.ui.common.widgets import (
    create_chip_button,
    create_label,
    format_tooltip,
    populate_layout,
)

_SLIDER_STEP_COUNT = 200


class HorizontalSlider(QSlider):
    """A slider that overrides the playhead's arrow-key shortcuts only when focused with Tab."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def event(self, event: QEvent) -> bool:
        is_shortcut_override = event.type() == QEvent.Type.ShortcutOverride and isinstance(
            event, QKeyEvent
        )
        if is_shortcut_override and event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):  # type: ignore[attr-defined]
            event.accept()
            return True
        return super().event(event)


class FormField(QWidget):
    """Base class of the widgets that edit one setting."""

    edited = Signal()

    def get_value(self) -> Any:
        raise NotImplementedError

    def set_value(self, value: Any) -> None:
        raise NotImplementedError


class SliderField(FormField):
    """A slider with a value label, plus a button for None if the setting can be automatic."""

    def __init__(self, field_info: FieldInfo) -> None:
        super().__init__()
        hints: Any = field_info.json_schema_extra or {}
        constraints = get_constraints(field_info)
        self._minimum = constraints["ge"]
        self._maximum = constraints["le"]
        self._is_integer = field_info.annotation in (int, int | None)
        self._is_logarithmic = hints.get("scale") == "log"
        self._format_template = hints.get("format", "{}")
        self._value = self._minimum
        self.slider = HorizontalSlider()
        self.value_label = create_label()
        self.auto_button = create_chip_button(hints.get("none", ""), 36)
        self.slider.setRange(
            0,
            self._maximum - self._minimum
            if self._is_integer and not self._is_logarithmic
            else _SLIDER_STEP_COUNT,
        )
        self.slider.setAccessibleName(field_info.title or "")
        self.value_label.setAlignment(ALIGN_RIGHT)
        self.value_label.setFixedWidth(
            52 if "%" in self._format_template and self._is_logarithmic else 38
        )
        populate_layout(
            QHBoxLayout(self), self.auto_button, self.slider, self.value_label, spacing=6
        )
        self.auto_button.setVisible("none" in hints)
        self.slider.valueChanged.connect(self._on_slider_moved)
        self.auto_button.clicked.connect(self.edited)

    def _on_slider_moved(self, position: int) -> None:
        fraction = position / self.slider.maximum()
        if self._is_logarithmic:
            number = self._minimum * (self._maximum / self._minimum) ** fraction
        else:
            number = self._minimum + (self._maximum - self._minimum) * fraction
        self._value = round(number) if self._is_integer else float(f"{number:.2g}")
        self.value_label.setText(self._format_template.format(self._value))
        self.auto_button.setChecked(False)
        self.edited.emit()

    def get_value(self) -> Any:
        return None if self.auto_button.isChecked() else self._value

    def set_value(self, value: Any) -> None:
        self.auto_button.setChecked(value is None)
        if value is not None:
            self.show_effective_value(value)

    def show_effective_value(self, number: float | None) -> None:
        """Display the value in effect, which may have been selected automatically."""
        self.value_label.setText("–" if number is None else self._format_template.format(number))
        clamped_value = (
            self._minimum if number is None else min(max(number, self._minimum), self._maximum)
        )
        if clamped_value == self._value or self.slider.isSliderDown():
            return
        self._value = clamped_value
        if self._is_logarithmic:
            fraction = math.log(clamped_value / self._minimum) / math.log(
                self._maximum / self._minimum
            )
        else:
            fraction = (clamped_value - self._minimum) / (self._maximum - self._minimum)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(fraction * self.slider.maximum()))


class ComboBoxField(FormField):
    """A combo box. `options` maps each label to its value."""

    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__()
        self._values = list(options.values())
        self.combo_box = QComboBox()
        self.combo_box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.combo_box.addItems([name[0].upper() + name[1:] for name in options])
        self.combo_box.activated.connect(self.edited)
        populate_layout(QHBoxLayout(self), self.combo_box)

    def get_value(self) -> Any:
        return self._values[self.combo_box.currentIndex()]

    def set_value(self, value: Any) -> None:
        self.combo_box.setCurrentIndex(self._values.index(value))


class CheckBoxField(FormField):
    def __init__(self) -> None:
        super().__init__()
        self.checkbox = QCheckBox()
        self.checkbox.clicked.connect(self.edited)
        self.setMinimumHeight(18)  # The height of a slider, so that rows are evenly spaced.
        populate_layout(QHBoxLayout(self), self.checkbox)

    def get_value(self) -> Any:
        return self.checkbox.isChecked()

    def set_value(self, value: Any) -> None:
        self.checkbox.setChecked(value)


class TextField(FormField):
    """A text value that the settings model parses. Empty text means automatic (None)."""

    def __init__(self) -> None:
        super().__init__()
        self.line_edit = QLineEdit()
        self.line_edit.setPlaceholderText("Automatic")
        self._original_value: Any = None
        populate_layout(QHBoxLayout(self), self.line_edit)

    def get_value(self) -> Any:
        return (
            (self.line_edit.text().strip() or None)
            if self.line_edit.isModified()
            else self._original_value
        )

    def set_value(self, value: Any) -> None:
        self._original_value = value
        self.line_edit.setText(f"{value:.4g}" if isinstance(value, float) else value or "")


def _create_field(field_info: FieldInfo) -> FormField:
    annotation = field_info.annotation
    if annotation is bool:
        return CheckBoxField()
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return ComboBoxField({member.value: member for member in annotation})
    return (
        SliderField(field_info)
        if annotation in (int, float, int | None, float | None)
        else TextField()
    )


class SettingsForm[S: Settings](QWidget):
    """A grid with one row for each of `field_names`, or for every field of `settings`.

    `custom_fields` replaces the default editor widgets, by field name.
    """

    edited = Signal(str)

    def __init__(
        self, settings: S, field_names: Iterable[str] = (), **custom_fields: FormField
    ) -> None:
        super().__init__()
        self.fields: dict[str, FormField] = {}
        self._labels: dict[FormField, QWidget] = {}
        self.grid_layout = QGridLayout(self)
        self.grid_layout.setContentsMargins(0, 0, 0, 0)
        self.grid_layout.setHorizontalSpacing(10)
        self.grid_layout.setVerticalSpacing(5)
        self.grid_layout.setColumnStretch(1, 1)
        model_fields = type(settings).model_fields
        for name in field_names or model_fields:
            field_info = model_fields[name]
            self.fields[name] = form_field = custom_fields.get(name) or _create_field(field_info)
            form_field.edited.connect(lambda name=name: self.edited.emit(name))
            self.add_row(field_info.title or name, form_field, field_info.description or "")
        self.set_settings(settings)

    def add_row(self, title: str, form_field: FormField, description: str = "") -> None:
        """Append a row, which need not be a setting. An empty `description` keeps its tooltip."""
        row = self.grid_layout.rowCount() if self._labels else 0  # An empty grid reports one row.
        self._labels[form_field] = title_label = create_label(title)
        form_field.setAccessibleName(title)
        for column, widget in enumerate((title_label, form_field)):
            widget.setToolTip(format_tooltip(description) or form_field.toolTip())
            self.grid_layout.addWidget(widget, row, column)

    @property
    def label_width(self) -> int:
        """The width of the widest row label, in pixels."""
        return max(label.sizeHint().width() for label in self._labels.values())

    def set_row_visible(self, row: str | FormField, visible: bool) -> None:
        form_field = self.fields[row] if isinstance(row, str) else row
        for widget in (self._labels[form_field], form_field):
            widget.setVisible(visible)

    def set_row_enabled(self, form_field: FormField, enabled: bool) -> None:
        for widget in (self._labels[form_field], form_field):
            widget.setEnabled(enabled)

    def get_slider_field(self, name: str) -> SliderField:
        form_field = self.fields[name]
        assert isinstance(form_field, SliderField)
        return form_field

    def set_settings(self, settings: S) -> None:
        self._settings = settings
        for name, form_field in self.fields.items():
            form_field.set_value(getattr(settings, name))

    def get_settings(self, *field_names: str) -> S:
        """Return the settings updated with the form's values of `field_names` (default: all)."""
        values = {name: self.fields[name].get_value() for name in field_names or self.fields}
        return self._settings.changed(**values)
