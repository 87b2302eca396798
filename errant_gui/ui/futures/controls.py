"""Controls specific to the Futures view: seed, steering sliders and adaptation status."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction, QPainter
from PySide6.QtWidgets import (
    QGridLayout,
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from errant_gui.core import text_format
from errant_gui.core.types import Float32Array
from errant_gui.futures.predictor import ADAPTATION_UNUSED_MESSAGE
from errant_gui.futures.settings import (
    MAX_STEERING_OFFSET,
    SEED_COUNT,
    STEERING_DIRECTION_COUNT,
    FuturesSettings,
)
from errant_gui.project.sub_dictionaries import describe_motion
from errant_gui.render import palette
from errant_gui.render.qt.style import ALIGN_RIGHT
from errant_gui.ui.common import theme
from errant_gui.ui.common.forms import FormField, HorizontalSlider, SettingsForm
from errant_gui.ui.common.motion_glyph import draw_motion_glyph
from errant_gui.ui.common.widgets import (
    CancellableLineEdit,
    ElidedLabel,
    create_chip_button,
    create_label,
    format_tooltip,
    populate_layout,
)
from errant_gui.ui.futures.adaptation_controller import AdaptationController

_TICKS_PER_STD = 10
"""Number of slider positions per standard deviation."""


def create_button(
    text: str, tooltip: str, on_clicked: Callable[[], object], icon_name: str = ""
) -> QPushButton:
    """Create a button that takes focus only by Tab, so that playback keys work after a click."""
    push_button = QPushButton(text)
    push_button.setToolTip(format_tooltip(tooltip))
    push_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    push_button.clicked.connect(lambda: on_clicked())
    if icon_name:
        push_button.setIcon(theme.get_icon(icon_name))
    return push_button


def create_action_button(text: str, action: QAction) -> QPushButton:
    push_button = create_button(text, "", action.trigger)
    push_button.setToolTip(action.toolTip())
    return push_button


class SeedField(FormField):
    """Text field for the random seed, with a button that increments it."""

    def __init__(self) -> None:
        super().__init__()
        self._seed = 0
        self.line_edit = CancellableLineEdit()
        self.line_edit.editingFinished.connect(self._commit_text)
        self.line_edit.returnPressed.connect(self.line_edit.clearFocus)
        self.next_button = create_button(
            "Resample", "Go to the next seed, for other futures.", self._increment_seed
        )
        self.next_button.setStyleSheet("padding: 3px 10px")
        populate_layout(QHBoxLayout(self), self.line_edit, self.next_button)

    def _increment_seed(self) -> None:
        self._set_seed((self._seed + 1) % SEED_COUNT)

    def _commit_text(self) -> None:
        text = self.line_edit.text().strip()
        is_valid = self.line_edit.isModified() and text.isdecimal() and float(text) < SEED_COUNT
        self._set_seed(int(text) if is_valid else self._seed)

    def _set_seed(self, seed: int) -> None:
        has_changed = seed != self._seed
        self._seed = seed
        self.line_edit.setText(str(seed))
        if has_changed:
            self.edited.emit()

    def get_value(self) -> Any:
        return self._seed

    def set_value(self, value: Any) -> None:
        self._seed = value
        if not self.line_edit.isModified():
            self.line_edit.setText(str(value))


class _MotionPatternIcon(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.pattern: Float32Array | None = None
        self.setFixedSize(52, 30)

    def paintEvent(self, _: object) -> None:
        if self.pattern is not None:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                draw_motion_glyph(
                    painter, QRectF(self.rect()), self.pattern, palette.SYNTHETIC_COLOR
                )


class SteeringSliders(QWidget):
    """A slider for each principal direction of z."""

    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.sliders = [HorizontalSlider() for _ in range(STEERING_DIRECTION_COUNT)]
        self._icons = [_MotionPatternIcon() for _ in self.sliders]
        self._value_labels = [create_label() for _ in self.sliders]
        self._effect_labels = [create_label(role="faint") for _ in self.sliders]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for row, (slider, value_label) in enumerate(
            zip(self.sliders, self._value_labels, strict=True)
        ):
            slider.setRange(
                -MAX_STEERING_OFFSET * _TICKS_PER_STD, MAX_STEERING_OFFSET * _TICKS_PER_STD
            )
            slider.setAccessibleName(f"Direction {row + 1}")
            slider.setToolTip(
                format_tooltip(f"Principal direction {row + 1} of z, in standard deviations")
            )
            slider.setStyleSheet("::sub-page:horizontal { background: transparent; }")
            slider.valueChanged.connect(self.edited)
            value_label.setAlignment(ALIGN_RIGHT)
            value_label.setFixedSize(32, 18)
            self._effect_labels[row].setStyleSheet("font-size: 10px")
            grid.addWidget(self._icons[row], row, 0)
            grid.addLayout(
                populate_layout(QVBoxLayout(), self._effect_labels[row], slider, spacing=0), row, 1
            )
            grid.addWidget(value_label, row, 2, Qt.AlignmentFlag.AlignBottom)

    def get_offsets(self) -> tuple[float, ...]:
        return tuple(slider.value() / _TICKS_PER_STD for slider in self.sliders)

    def set_offsets(self, steering_offsets: Sequence[float]) -> None:
        offsets = steering_offsets or [0] * STEERING_DIRECTION_COUNT
        for slider, value_label, offset in zip(
            self.sliders, self._value_labels, offsets, strict=True
        ):
            with QSignalBlocker(slider):
                slider.setValue(round(offset * _TICKS_PER_STD))
            value_label.setText(f"{offset:+.1f}".replace("-", "−") if offset else "0")

    def show_patterns(self, patterns: Sequence[Float32Array]) -> None:
        for row, pattern in enumerate(patterns):
            icon = self._icons[row]
            icon.pattern = pattern
            icon.update()
            self._effect_labels[row].setText(describe_motion(pattern))


class AdaptationPanel(QWidget):
    """Status of the current film's adaptation, with controls to start and cancel fine-tuning."""

    def __init__(self, controller: AdaptationController, action: QAction) -> None:
        super().__init__()
        self._controller = controller
        self.is_adaptation_unused = False
        """Copied from the latest `FuturesResult`."""
        self.status_label = create_label(role="faint", wrap=True)
        self._progress_bar = QProgressBar()
        self._progress_bar.setRange(0, 1000)
        self._progress_bar.setTextVisible(False)
        self._progress_bar.setFixedWidth(84)
        self.start_button = create_action_button("Adapt to This Film", action)
        self.cancel_button = create_chip_button("Cancel", 50, False)
        self.cancel_button.setToolTip("Stop adapting. Nothing is kept.")
        self.cancel_button.clicked.connect(lambda: controller.cancel())
        self.form = SettingsForm(FuturesSettings(), ["adapted"])
        self.progress_label = ElidedLabel()
        progress_layout = populate_layout(
            QHBoxLayout(), self._progress_bar, self.progress_label, self.cancel_button, spacing=8
        )
        populate_layout(
            QVBoxLayout(self),
            self.status_label,
            progress_layout,
            self.start_button,
            self.form,
            spacing=8,
        )

    def refresh(self, is_image_file: bool) -> None:
        controller = self._controller
        has_adaptation = controller.weights is not None
        unavailable_reason = controller.unavailable_reason
        if controller.film:
            remaining_text = (
                f" · {text_format.format_eta(controller.remaining_seconds)} left"
                if controller.remaining_seconds
                else ""
            )
            self.progress_label.set_text(f"{controller.progress_fraction:.0%}{remaining_text}")
            text = f"Learning from {controller.film.display_name}"
        elif is_image_file:
            text = "A picture is put to the general model."
        elif has_adaptation:
            text = (
                ADAPTATION_UNUSED_MESSAGE
                if self.is_adaptation_unused
                else f"Adapted to {controller.scope_text}."
            )
        else:
            text = unavailable_reason or f"Not adapted to {controller.scope_text} yet."
        self.status_label.setText(text)
        self._progress_bar.setValue(round(1000 * controller.progress_fraction))
        for widget in (self._progress_bar, self.progress_label, self.cancel_button):
            widget.setVisible(controller.film is not None)
        self.start_button.setVisible(
            not (controller.film or has_adaptation or unavailable_reason or is_image_file)
        )
        self.form.setVisible(has_adaptation and not is_image_file)
