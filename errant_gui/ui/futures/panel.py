"""Settings panel of the Futures view, and the text and settings of each mode."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from errant_gui.futures.queries import FuturesMode, FuturesViewState
from errant_gui.futures.settings import FuturesSettings
from errant_gui.render.qt.style import THEME_COLORS
from errant_gui.ui.common import theme
from errant_gui.ui.common.forms import CheckBoxField, ComboBoxField, SettingsForm
from errant_gui.ui.common.widgets import (
    STRETCH,
    ElidedLabel,
    create_chip_button,
    create_label,
    create_styled_frame,
    format_tooltip,
    populate_layout,
)
from errant_gui.ui.futures.adaptation_controller import AdaptationController
from errant_gui.ui.futures.controls import (
    AdaptationPanel,
    SeedField,
    SteeringSliders,
    create_action_button,
    create_button,
)

_SCALE_NAMES = "finest", "fine", "coarse", "coarsest"
_FORM_FIELDS = "samples", "seed", "strength", "overlay", "camera"


class FuturesModeInfo(NamedTuple):
    icon: str
    title: str
    description: str
    setting_names: tuple[str, ...] = ()
    """Names of the settings that apply in this mode."""


MODE_INFO = {
    FuturesMode.SAMPLES: FuturesModeInfo(
        "view-grid-outline",
        "How might it move?",
        "Each loop is a guess at the next twelve frames. Click one to see it large, and to ask for "
        "more like it.",
        ("samples", "seed", "strength", "overlay", "camera"),
    ),
    FuturesMode.MOBILITY: FuturesModeInfo(
        "blur-radial",
        "What is likely to move?",
        "The brighter a place, the more the model expects it to move, whichever way it goes. "
        "What differs in the shot's other frames counts too.",
    ),
    FuturesMode.STEER: FuturesModeInfo(
        "tune-variant",
        "Shape one future",
        "These are the main ways in which futures differ. Slide right to add one.",
        ("strength", "overlay"),
    ),
    FuturesMode.ANALOGY: FuturesModeInfo(
        "swap-horizontal",
        "Borrow a motion",
        "Take the motion of one moment, and see another frame, film or picture move in the same "
        "way.",
        ("strength", "overlay"),
    ),
    FuturesMode.SUB_DICTIONARIES: FuturesModeInfo(
        "layers-triple-outline",
        "One sub-dictionary alone",
        "The still, moved by each of this shot's sub-dictionaries with the rest held back. Click "
        "one to choose it.",
        ("strength", "overlay"),
    ),
    FuturesMode.FEATURES: FuturesModeInfo(
        "eye-outline",
        "What the model sees",
        "It splits the still into these feature maps, and makes a future by shifting each in its "
        "own way.",
    ),
}


def _create_separator() -> QFrame:
    line = QFrame()
    line.setFixedHeight(1)
    line.setStyleSheet(f"background: {THEME_COLORS['hover']}")
    return line


class FuturesPanelTarget(Protocol):
    """The operations that the controls of a `FuturesPanel` invoke."""

    adaptation_controller: AdaptationController

    def update_view_state(self, **changes: Any) -> None: ...
    def set_settings(self, settings: FuturesSettings) -> None: ...
    def set_looping(self, looping: bool) -> None: ...
    def switch_mode(self, mode: FuturesMode) -> None: ...
    def sample_variations(self) -> None: ...
    def go_back(self) -> None: ...
    def capture_motion_source(self) -> None: ...
    def prompt_image_file(self) -> None: ...


class FuturesPanel(QScrollArea):
    """Mode selector, with only the controls that apply to the current mode."""

    def __init__(self, page: FuturesPanelTarget, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._page = page
        self.mode_buttons = {mode: self._create_mode_button(mode) for mode in FuturesMode}
        mode_selector = create_styled_frame("switch")
        grid = QGridLayout(mode_selector)
        grid.setContentsMargins(2, 2, 2, 2)
        grid.setSpacing(0)
        for button_index, mode_button in enumerate(self.mode_buttons.values()):
            grid.addWidget(mode_button, *divmod(button_index, 3))
        self._title_label = create_label(role="lead")
        self._description_label = create_label(role="faint", wrap=True)

        self.variations_button = create_button(
            "More Like This One", "Draw variations on it.", page.sample_variations
        )
        self.back_button = create_button(
            "Back", "Go back a step (Esc).", page.go_back, "arrow-left"
        )
        self.capture_button = create_button(
            "Take This Motion",
            "Borrow the step from the playhead's frame to the next.",
            page.capture_motion_source,
        )
        self._motion_source_label = ElidedLabel()
        self.steering_sliders = SteeringSliders()
        self.steering_sliders.edited.connect(
            lambda: page.update_view_state(steering_offsets=self.steering_sliders.get_offsets())
        )
        self.reset_button = create_chip_button("Reset", 42, False)
        self.reset_button.setToolTip("Put all the sliders at 0.")
        self.reset_button.clicked.connect(lambda: page.update_view_state(steering_offsets=()))
        heading = populate_layout(QHBoxLayout(), self._title_label, STRETCH, self.reset_button)
        self.seed_field = SeedField()
        self.form = SettingsForm(FuturesSettings(), _FORM_FIELDS, seed=self.seed_field)
        self.form.edited.connect(lambda name: page.set_settings(self.form.get_settings(name)))
        self.scale_field = ComboBoxField(
            {name: scale_index for scale_index, name in enumerate(_SCALE_NAMES)}
        )
        self.loop_switch = CheckBoxField()
        self.scale_field.edited.connect(
            lambda: page.update_view_state(
                scale_index=self.scale_field.get_value(), selected_number=None
            )
        )
        self.loop_switch.set_value(True)
        self.loop_switch.edited.connect(lambda: page.set_looping(self.loop_switch.get_value()))
        self.form.add_row("Scale", self.scale_field, "The model looks at the still in four sizes.")
        self.form.add_row("Loop", self.loop_switch, "Play the loops, or hold them (R).")

        self._source_label = ElidedLabel("text")
        self.image_button = create_chip_button("Picture…", 58, False)
        self.film_button = create_chip_button("Film", 38, False)
        self.image_button.setToolTip("Ask about a picture file, instead of the film's frame.")
        self.image_button.clicked.connect(page.prompt_image_file)
        self.film_button.setToolTip("Go back to the frame under the playhead.")
        self.film_button.clicked.connect(lambda: page.update_view_state(image_file=None))
        self.adaptation_panel = AdaptationPanel(
            page.adaptation_controller, actions["adapt_futures"]
        )
        self.adaptation_panel.form.edited.connect(
            lambda name: page.set_settings(self.adaptation_panel.form.get_settings(name))
        )
        self.export_button = create_action_button("Export…", actions["export_futures"])

        content = QWidget()
        populate_layout(
            QVBoxLayout(content),
            *(
                mode_selector,
                2,
                populate_layout(QVBoxLayout(), heading, self._description_label, spacing=3),
                2,
            ),
            *(self.capture_button, self._motion_source_label, self.steering_sliders, self.form),
            populate_layout(QHBoxLayout(), self.back_button, self.variations_button),
            STRETCH,
            _create_separator(),
            populate_layout(
                QHBoxLayout(),
                create_label("SOURCE", "heading"),
                4,
                self._source_label,
                self.film_button,
                self.image_button,
            ),
            _create_separator(),
            populate_layout(
                QVBoxLayout(), create_label("MODEL", "heading"), self.adaptation_panel, spacing=4
            ),
            self.export_button,
            margins=(12, 4, 12, 10),
            spacing=8,
        )
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _create_mode_button(self, mode: FuturesMode) -> QToolButton:
        mode_button = QToolButton()
        mode_info = MODE_INFO[mode]
        mode_button.setText(mode.value)
        mode_button.setIcon(theme.get_icon(mode_info.icon))
        mode_button.setIconSize(QSize(14, 14))
        mode_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        mode_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        mode_button.setFixedHeight(28)
        mode_button.setToolTip(format_tooltip(f"{mode_info.title}\n{mode_info.description}"))
        mode_button.setCheckable(True)
        mode_button.clicked.connect(lambda: self._page.switch_mode(mode))
        return mode_button

    def show_view_state(self, view_state: FuturesViewState) -> None:
        mode = view_state.mode
        mode_info = MODE_INFO[view_state.mode]
        for button_mode, mode_button in self.mode_buttons.items():
            mode_button.setChecked(button_mode is mode)
        self._title_label.setText(mode_info.title)
        self._description_label.setText(mode_info.description)
        for name in _FORM_FIELDS:
            self.form.set_row_visible(name, name in mode_info.setting_names)
        self.form.set_row_visible(self.scale_field, mode is FuturesMode.FEATURES)
        self.form.set_row_visible(self.loop_switch, bool(mode_info.setting_names))
        self.form.set_settings(view_state.settings)
        self.adaptation_panel.form.set_settings(view_state.settings)
        self.steering_sliders.set_offsets(view_state.steering_offsets)
        self.scale_field.set_value(view_state.scale_index)
        is_steering = mode is FuturesMode.STEER
        is_sampling = mode is FuturesMode.SAMPLES
        self.steering_sliders.setVisible(is_steering)
        self.reset_button.setVisible(is_steering)
        self.back_button.setVisible(view_state.can_go_back and not is_steering)
        self.variations_button.setVisible(is_sampling and view_state.selected_number is not None)
        self.capture_button.setVisible(mode is FuturesMode.ANALOGY)
        self._motion_source_label.setVisible(
            mode is FuturesMode.ANALOGY and view_state.motion_source is not None
        )
        if view_state.motion_source:
            self._motion_source_label.set_text(
                f"Taken from frame {view_state.motion_source.frame} of "
                f"{view_state.motion_source.film.display_name}"
            )
        self._source_label.set_text(
            view_state.image_file.film.display_name
            if view_state.image_file
            else "The playhead's frame"
        )
        self.film_button.setVisible(view_state.image_file is not None)
        self.adaptation_panel.refresh(view_state.image_file is not None)
