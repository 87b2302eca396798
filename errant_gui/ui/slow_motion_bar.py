"""The toolbar above the Slow motion view."""

from collections.abc import Mapping

from PySide6.QtCore import QSignalBlocker, QVariantAnimation
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QWidget

from errant_gui.render.view_state import MAX_EXTRAPOLATED_FRAMES, CanvasMode, SlowMotionDisplay
from errant_gui.session.session import Session
from errant_gui.ui.common.forms import HorizontalSlider
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_chip_button,
    create_label,
    format_tooltip,
    populate_layout,
)

_SLIDER_STEPS_PER_FRAME = 20
_DISPLAY_MODE_TOOLTIPS = {
    SlowMotionDisplay.IMAGE: "The slowed picture. Drag across it to move through time.",
    SlowMotionDisplay.WIPE: "Compare the original frames (left) with the slow motion (right). "
    "Drag the line, or press Shift+Left and Shift+Right.",
    SlowMotionDisplay.FIELDS: "What the network predicts: where each point moves, and which "
    "frame it is taken from.",
}


class SlowMotionBar(QWidget):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.display_buttons = {
            display_mode: create_chip_button(display_mode.value, 50)
            for display_mode in SlowMotionDisplay
        }
        for display_mode, button in self.display_buttons.items():
            button.setToolTip(format_tooltip(_DISPLAY_MODE_TOOLTIPS[display_mode]))
            button.setAutoExclusive(False)
            button.clicked.connect(
                lambda _=False, display_mode=display_mode: self._set_display_mode(display_mode)
            )
        self.streaklines_button = create_chip_button("Streaklines", 70)
        self.streaklines_button.setToolTip("Draw the streaklines over the slowed picture")
        self.streaklines_button.clicked.connect(
            lambda is_checked: session.set_view(show_streaklines=is_checked)
        )
        self.extrapolate_button = create_chip_button("Continue this motion", 118)
        export_button = create_chip_button("Export…", 56, False)
        for button, action_name in (
            (self.extrapolate_button, "continue"),
            (export_button, "export_slow_motion"),
        ):
            button.setToolTip(actions[action_name].toolTip())
            button.clicked.connect(actions[action_name].trigger)
        self.extrapolation_slider = HorizontalSlider()
        self._extrapolation_label = create_label(role="faint")
        self.extrapolation_slider.setRange(0, MAX_EXTRAPOLATED_FRAMES * _SLIDER_STEPS_PER_FRAME)
        self.extrapolation_slider.setFixedWidth(80)
        self.extrapolation_slider.setToolTip("How far past this frame to continue")
        self.extrapolation_slider.valueChanged.connect(
            lambda slider_value: session.set_view(
                extrapolated_frames=slider_value / _SLIDER_STEPS_PER_FRAME
            )
        )
        self._extrapolation_animation = QVariantAnimation(
            self, startValue=0, endValue=self.extrapolation_slider.maximum()
        )
        self._extrapolation_animation.setDuration(2000)
        self._extrapolation_animation.valueChanged.connect(self.extrapolation_slider.setValue)
        self.extrapolation_slider.sliderPressed.connect(self._extrapolation_animation.stop)
        self._has_animated = False
        items: tuple[QWidget | int, ...] = (
            *self.display_buttons.values(),
            10,
            self.streaklines_button,
            10,
            self.extrapolate_button,
            4,
            self.extrapolation_slider,
            2,
        )
        populate_layout(
            QHBoxLayout(self),
            *items,
            self._extrapolation_label,
            STRETCH,
            export_button,
            margins=(14, 6, 14, 6),
            spacing=3,
        )
        session.view_changed.connect(self._update_controls)
        # A click checks the button even if extrapolation cannot start, so resynchronize it.
        self.extrapolate_button.clicked.connect(self._update_controls)
        self._update_controls()

    def animate_extrapolation(self) -> None:
        """Animate the slider to its maximum, once each time extrapolation is switched on."""
        if not self._has_animated:
            self._has_animated = True
            self._extrapolation_animation.start()

    def _set_display_mode(self, display_mode: SlowMotionDisplay) -> None:
        self._session.set_view(slow_motion_display=display_mode)
        self._update_controls()

    def _update_controls(self) -> None:
        view = self._session.view
        self.setVisible(view.mode is CanvasMode.SLOW_MOTION)
        for display_mode, button in self.display_buttons.items():
            button.setChecked(display_mode is view.slow_motion_display)
        self.streaklines_button.setChecked(
            view.show_streaklines and view.extrapolated_frames is None
        )
        self.streaklines_button.setEnabled(view.extrapolated_frames is None)
        self.extrapolate_button.setChecked(view.extrapolated_frames is not None)
        self.extrapolation_slider.setVisible(view.extrapolated_frames is not None)
        self._extrapolation_label.setText(
            "" if view.extrapolated_frames is None else f"+{view.extrapolated_frames:.1f} frames"
        )
        if view.extrapolated_frames is None:
            self._has_animated = False
            self._extrapolation_animation.stop()
            with QSignalBlocker(self.extrapolation_slider):
                self.extrapolation_slider.setValue(0)
