"""Forms for the venue's models."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from errant_gui.core.settings import Settings, get_constraints
from errant_gui.ui.common.entry_fields import GapOverlapField, LineEditField, MeasurementField
from errant_gui.ui.common.forms import ComboBoxField, FormField, SettingsForm

_LABEL_COLUMN_WIDTH = 98


def limit_width(combo_box: QComboBox) -> QComboBox:
    """Prevent a long item in `combo_box` from widening the dock."""
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo_box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return combo_box


class _ThrowRatioField(LineEditField):
    """Text such as "1.2-1.9", which `Output.changed` parses."""

    def set_value(self, value: object) -> None:
        super().set_value(str(value))


def create_form[S: Settings](settings: S, field_names: Sequence[str]) -> SettingsForm[S]:
    """Return a form in which numbers are typed instead of set with sliders."""
    custom_fields: dict[str, FormField] = {}
    for name in field_names:
        field = type(settings).model_fields[name]
        if name == "hours":
            custom_fields[name] = LineEditField("Always open")
        elif name == "throw_ratio":
            custom_fields[name] = _ThrowRatioField("1.2-1.9")
        elif name == "wall":
            custom_fields[name] = ComboBoxField({"First": 0, "Second": 1})
        elif name == "gap":
            custom_fields[name] = gap_field = GapOverlapField(field)
            gap_field.spin_box.setMinimumWidth(62)
        elif get_constraints(field):
            custom_fields[name] = MeasurementField(field)
    form = SettingsForm(settings, field_names, **custom_fields)
    form.grid_layout.setColumnMinimumWidth(0, _LABEL_COLUMN_WIDTH)
    form.grid_layout.setVerticalSpacing(3)
    for combo_box in form.findChildren(QComboBox):
        limit_width(combo_box).setMinimumContentsLength(4)
    return form
