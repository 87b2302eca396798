"""The controls that build a `ShotFilter`."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QRegularExpression, Signal
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLineEdit, QVBoxLayout, QWidget

from errant_gui.corpus.columns import COLUMNS
from errant_gui.corpus.selection import list_groups, list_unique_labels
from errant_gui.corpus.settings import (
    BOUNDED_MEASURES,
    ExclusionFilter,
    FigureDirection,
    ShotFilter,
)
from errant_gui.corpus.summary import ShotSummary
from errant_gui.motion.camera_labels import CameraMovement
from errant_gui.project.project import Project
from errant_gui.project.shot_sets import ShotSets
from errant_gui.ui.common.forms import FormField, SettingsForm
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_chip_button,
    create_label,
    populate_layout,
)

_DECIMAL_PATTERN = r"[0-9]{0,6}([.,][0-9]{0,6})?"


class DynamicChoiceField(FormField):
    """A combo box whose options can change. If the chosen one disappears, the first is chosen."""

    def __init__(self, options: Sequence[tuple[str, Any]] = ()) -> None:
        super().__init__()
        self._options: Sequence[tuple[str, Any]] = ()
        self.combo_box = QComboBox()
        self.combo_box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.combo_box.setMaxVisibleItems(16)
        self.combo_box.activated.connect(self.edited)
        populate_layout(QHBoxLayout(self), self.combo_box)
        self.set_options(options)

    def set_options(self, options: Sequence[tuple[str, Any]]) -> None:
        """Replace the `(label, value)` pairs."""
        if options != self._options:
            value = self.get_value()
            self._options = options
            self.combo_box.clear()
            self.combo_box.addItems([label for label, _ in options])
            self.set_value(value)

    def get_value(self) -> Any:
        return self._options[self.combo_box.currentIndex()][1] if self._options else None

    def set_value(self, value: Any) -> None:
        values = [option for _, option in self._options]
        self.combo_box.setCurrentIndex(values.index(value) if value in values else 0)


class BoundsField(FormField):
    """A lower and an upper bound. An empty box means no bound."""

    def __init__(self, unit: str) -> None:
        super().__init__()
        self.line_edits = [
            QLineEdit(placeholderText=f"{name} {unit}".strip()) for name in ("min.", "max.")
        ]
        for line_edit in self.line_edits:
            pattern = QRegularExpression(_DECIMAL_PATTERN)
            line_edit.setValidator(QRegularExpressionValidator(pattern, line_edit))
            line_edit.textEdited.connect(self.edited)
        populate_layout(QHBoxLayout(self), *self.line_edits, spacing=4)

    def get_value(self) -> list[float | None]:
        texts = (line_edit.text().replace(",", ".") for line_edit in self.line_edits)
        return [float(text) if text.strip(".") else None for text in texts]

    def set_value(self, value: Any) -> None:
        for line_edit, bound in zip(self.line_edits, value, strict=True):
            line_edit.setText("" if bound is None else f"{bound:g}")


class ShotFilterPanel(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        exclusion_labels = "Show dimmed", "Hidden", "Show only these"
        self.choice_fields: Mapping[str, DynamicChoiceField] = {
            **{name: DynamicChoiceField() for name in ("in_set", "film", "group")},
            **{
                name: DynamicChoiceField(
                    [("Any", None), *((member.capitalize(), member) for member in enum_class)]
                )
                for name, enum_class in (("camera", CameraMovement), ("direction", FigureDirection))
            },
            "tag": DynamicChoiceField(),
            "excluded": DynamicChoiceField(
                list(zip(exclusion_labels, ExclusionFilter, strict=True))
            ),
        }
        form = SettingsForm(ShotFilter(), self.choice_fields, **self.choice_fields)
        form.edited.connect(self.edited)
        self.bounds_fields = {}
        for measure in BOUNDED_MEASURES:
            column = COLUMNS[measure]
            self.bounds_fields[measure] = field = BoundsField("s" if column.unit == "s" else "")
            field.edited.connect(self.edited)
            form.add_row(column.title, field, column.description)
        self.clear_button = create_chip_button("Clear", 42, checkable=False)
        self.clear_button.setToolTip("Clear all filters.")
        self.clear_button.clicked.connect(lambda: self.set_filter(ShotFilter()))
        heading = populate_layout(
            QHBoxLayout(), create_label("SHOW ONLY", "heading"), STRETCH, self.clear_button
        )
        populate_layout(QVBoxLayout(self), heading, form, spacing=8)

    def get_filter(self) -> ShotFilter:
        values = {name: field.get_value() for name, field in self.choice_fields.items()}
        for measure, field in self.bounds_fields.items():
            values[f"min_{measure}"], values[f"max_{measure}"] = field.get_value()
        return ShotFilter(**values)

    def set_filter(self, shot_filter: ShotFilter) -> None:
        for name, choice_field in self.choice_fields.items():
            choice_field.set_value(getattr(shot_filter, name))
        for measure, field in self.bounds_fields.items():
            field.set_value([getattr(shot_filter, f"{side}_{measure}") for side in ("min", "max")])
        self.edited.emit()

    def update_options(self, project: Project, summaries: Sequence[ShotSummary]) -> None:
        labels_by_field = {
            "in_set": [shot_set.name for shot_set in project.get_document(ShotSets).sets],
            "group": list_groups(project),
            "tag": list_unique_labels(tag for summary in summaries for tag in summary.tags),
        }
        for name, labels in labels_by_field.items():
            self.choice_fields[name].set_options([("Any", None), *zip(labels, labels, strict=True)])
        self.choice_fields["film"].set_options(
            [("Any", None), *((film.caption, film.id) for film in project.films.values())]
        )
