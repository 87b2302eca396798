"""Settings panel for the selected shots and title cards, and for the whole programme."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QScrollArea, QVBoxLayout, QWidget

from errant_gui.core import text_format
from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.installation.programme.cue import Cue
from errant_gui.installation.programme.model import (
    MAX_CARD_TEXT_LENGTH,
    Card,
    Clip,
    EntryTransition,
    Programme,
    ProgrammeEntry,
)
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.render.qt.style import THEME_COLORS
from errant_gui.ui.common.forms import ComboBoxField, FormField, SettingsForm
from errant_gui.ui.common.widgets import (
    STRETCH,
    ElidedLabel,
    create_chip_button,
    create_label,
    format_tooltip,
    populate_layout,
)
from errant_gui.ui.programme.audio_field import AudioField
from errant_gui.ui.programme.lists import format_cue_title, format_speed
from errant_gui.ui.programme.trim_panel import TrimPanel

EntryTransform = Callable[[ProgrammeEntry], ProgrammeEntry]

_SPEEDS = 1 / 16, 1 / 8, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 1.0, 1.5, 2.0, 4.0
_PLACEHOLDER_CLIP = Clip(film="", film_name="", first=0, last=0)
_LABEL_COLUMN_WIDTH = 102
"""Width of the first column of each form, which aligns the forms."""


def _format_speed_option(speed: float) -> str:
    if speed < 1:
        description = "slow motion"
    elif speed > 1:
        description = "faster"
    else:
        description = "as filmed"
    return f"{format_speed(speed)}  {description}"


class _SpeedField(ComboBoxField):
    def __init__(self) -> None:
        super().__init__({_format_speed_option(speed): speed for speed in _SPEEDS})

    def set_value(self, value: float) -> None:
        self.combo_box.setPlaceholderText(format_speed(value))  # The API allows unlisted speeds.
        self.combo_box.setCurrentIndex(_SPEEDS.index(value) if value in _SPEEDS else -1)


class _CardTextField(FormField):
    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.text_edit = QPlainTextEdit(placeholderText=placeholder, tabChangesFocus=True)
        self.setFixedHeight(96)
        self.text_edit.setStyleSheet(
            "QPlainTextEdit {{ background: {raised}; border: 1px solid {line}; "
            "border-radius: 4px }}"
            "QPlainTextEdit:focus {{ border-color: {accent} }}".format(**THEME_COLORS)
        )
        self.text_edit.textChanged.connect(self._on_text_changed)
        populate_layout(QHBoxLayout(self), self.text_edit)

    def _on_text_changed(self) -> None:
        if len(self.text_edit.toPlainText()) > MAX_CARD_TEXT_LENGTH:
            self.set_value(self.get_value())
        self.edited.emit()

    def get_value(self) -> str:
        return self.text_edit.toPlainText()[:MAX_CARD_TEXT_LENGTH]

    def set_value(self, value: str) -> None:
        if value != self.text_edit.toPlainText():
            with QSignalBlocker(self.text_edit):
                self.text_edit.setPlainText(value)


def _create_section(title: str, *forms: QWidget, button: QWidget | None = None) -> QWidget:
    section = QWidget()
    buttons = [button] if button else []
    heading = populate_layout(
        QHBoxLayout(), create_label(title.upper(), "heading"), STRETCH, *buttons
    )
    populate_layout(QVBoxLayout(section), heading, *forms, margins=(0, 12, 0, 0), spacing=6)
    return section


class ProgrammeInspector(QScrollArea):
    """Shows the first selected entry. Editing a setting changes it in every selected entry."""

    entries_changed = Signal(str, object, str)
    """Arguments: the undo label, the `EntryTransform` and the setting's name."""
    programme_changed = Signal(str, object)
    """Arguments: the setting's name and its value."""

    def __init__(self) -> None:
        super().__init__()
        self._project_style = StreaklineStyle()
        self.title_label = ElidedLabel("bright")
        self._hint_label = create_label(role="faint", wrap=True)
        self.clip_form = SettingsForm(_PLACEHOLDER_CLIP, ["speed", "gestus"], speed=_SpeedField())
        self.trim_panel = TrimPanel(_LABEL_COLUMN_WIDTH)
        self.card_text_fields = (
            _CardTextField("Title\nFurther lines"),
            _CardTextField("Translation"),
        )
        self.card_form = SettingsForm(
            Card(),
            ["left", "right", "seconds"],
            left=self.card_text_fields[0],
            right=self.card_text_fields[1],
        )
        self.transition_form = SettingsForm(Card(), ["transition", "transition_seconds"])
        self.style_form = SettingsForm(
            StreaklineStyle(), [name for name in StreaklineStyle.model_fields if name != "slow_dim"]
        )
        self.programme_form = SettingsForm(
            Programme(),
            [name for name in Programme.model_fields if name != "entries"],
            audio=AudioField(),
        )
        self.reset_style_button = create_chip_button("Reset", 44, checkable=False)
        self.reset_style_button.setToolTip(
            format_tooltip("Use the project's view settings for this shot.")
        )
        self._style_section = _create_section(
            "Look", self.style_form, button=self.reset_style_button
        )
        content = QWidget()
        populate_layout(
            QVBoxLayout(content),
            *(
                self.title_label,
                self._hint_label,
                self.trim_panel,
                self.clip_form,
                self.card_form,
                self.transition_form,
            ),
            _create_section("Whole programme", self.programme_form),
            self._style_section,
            STRETCH,
            margins=(12, 2, 12, 8),
            spacing=5,
        )
        for form in (
            self.clip_form,
            self.card_form,
            self.transition_form,
            self.style_form,
            self.programme_form,
        ):
            form.grid_layout.setColumnMinimumWidth(
                0, 0 if form is self.style_form else _LABEL_COLUMN_WIDTH
            )
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

        self._connect_form(self.clip_form, "Change Shot Settings", Clip)
        self._connect_form(self.card_form, "Edit Title Card", Card)
        self._connect_form(self.transition_form, "Change Transition", Clip, Card)
        self.style_form.edited.connect(self._on_style_edited)
        self.reset_style_button.clicked.connect(
            lambda: self._emit_entry_change("Reset Look", "look", None, Clip)
        )
        self.programme_form.edited.connect(
            lambda name: self.programme_changed.emit(
                name, self.programme_form.fields[name].get_value()
            )
        )

    def _connect_form(
        self,
        form: SettingsForm[Clip] | SettingsForm[Card],
        undo_label: str,
        *entry_types: type[ProgrammeEntry],
    ) -> None:
        form.edited.connect(
            lambda name: self._emit_entry_change(
                undo_label, name, form.fields[name].get_value(), *entry_types
            )
        )

    def _emit_entry_change(
        self, undo_label: str, name: str, value: object, *entry_types: type[ProgrammeEntry]
    ) -> None:
        def transform(entry: ProgrammeEntry) -> ProgrammeEntry:
            return entry.changed(**{name: value}) if isinstance(entry, entry_types) else entry

        self.entries_changed.emit(undo_label, transform, name)

    def _on_style_edited(self, name: str) -> None:
        overrides = {name: self.style_form.fields[name].get_value()}
        project_style = self._project_style

        def transform(entry: ProgrammeEntry) -> ProgrammeEntry:
            if isinstance(entry, Card):
                return entry
            return entry.changed(look=(entry.look or project_style).changed(**overrides))

        self.entries_changed.emit("Change Look", transform, name)

    def show_cues(self, order: RunningOrder, cues: Sequence[Cue]) -> None:
        self._project_style = order.settings.look
        clips = [cue.entry for cue in cues if isinstance(cue.entry, Clip)]
        card = cues[0].entry if len(cues) == 1 and isinstance(cues[0].entry, Card) else None
        if len(cues) == 1:
            film_suffix = f" of {cues[0].film.caption}" if cues[0].film else ""
            self.title_label.set_text(
                "Title card" if card else format_cue_title(cues[0]) + film_suffix
            )
        else:
            self.title_label.set_text(f"{text_format.format_count(len(cues), 'item')} selected")
        self._hint_label.setText(
            "Select shots in the programme to set their speed, look and transition."
        )
        self.title_label.setVisible(bool(cues))
        self._hint_label.setVisible(not cues)
        self.card_form.setVisible(card is not None)
        self.transition_form.setVisible(bool(cues))
        self.clip_form.setVisible(bool(clips))
        self._style_section.setVisible(bool(clips))
        self.programme_form.set_settings(order.programme)
        can_trim = len(cues) == 1 and cues[0].shot is not None
        self.trim_panel.setVisible(can_trim)
        if can_trim:
            self.trim_panel.show_cue(cues[0])
        if card:
            self.card_form.set_settings(card)
        if cues:
            first_entry = cues[0].entry
            for name, control in self.transition_form.fields.items():
                control.set_value(getattr(first_entry, name))
            self.transition_form.set_row_visible(
                "transition_seconds", first_entry.transition is not EntryTransition.CUT
            )
        if clips:
            self.clip_form.set_settings(clips[0])
            streakline_style = clips[0].look or self._project_style
            self.style_form.set_settings(streakline_style)
            self.reset_style_button.setEnabled(any(clip.look for clip in clips))
            if streakline_style.trail is None:
                self.style_form.get_slider_field("trail").value_label.setText("all")
            if streakline_style.magnify is None:
                self.style_form.get_slider_field("magnify").show_effective_value(None)
