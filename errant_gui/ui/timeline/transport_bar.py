"""The transport bar: playback buttons, an editable timecode and the speed selector."""

import math
from collections.abc import Mapping
from fractions import Fraction

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QFocusEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QWidget

from errant_gui.core.errors import ErrantError
from errant_gui.render.qt import style
from errant_gui.session.session import Session
from errant_gui.ui.common import theme
from errant_gui.ui.common.widgets import (
    CancellableLineEdit,
    ElidedLabel,
    create_label,
    create_tool_button,
    format_tooltip,
    populate_layout,
)

_SPEEDS = [2.0**power for power in range(-4, 4)]


def _format_speed(speed: float) -> str:
    return f"{Fraction(speed)}×"


class TimecodeField(CancellableLineEdit):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("timecode")
        self._session = session
        self.setFont(style.create_font(15))
        self.setFixedWidth(112)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAccessibleName("Timecode")
        self.setToolTip(
            format_tooltip("Type a timecode or a frame number, and press Enter to go there (G).")
        )
        self.returnPressed.connect(self._seek_to_entered_time)

    def begin_entry(self, initial_text: str = "") -> None:
        self.setFocus()
        self.selectAll()
        if initial_text:
            self.insert(initial_text)

    def show_current_timecode(self) -> None:
        if (film := self._session.film) and not self.hasFocus():
            self.setText(film.get_timecode(self._session.playback.frame))

    def _seek_to_entered_time(self) -> None:
        film = self._session.film
        text = self.text().strip()
        if film is None:
            return
        try:
            if text.isdecimal() and len(text) == 8:  # HHMMSSFF, as typed in video editors.
                text = ":".join(text[offset : offset + 2] for offset in range(0, 8, 2))
            frame = int(text) if text.isdecimal() else film.find_frame_by_timecode(text)
        except ErrantError as error:
            self._session.notification_posted.emit(str(error))
            self.selectAll()
        else:
            if frame >= film.index.frames:
                limit_phrase = "is indexed only up to" if film.index.provisional else "ends at"
                self._session.notification_posted.emit(
                    f"The film {limit_phrase} {film.get_timecode(film.index.frames - 1)}."
                )
            self._session.playback.seek(frame)
            self.clearFocus()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.show_current_timecode()


class TransportBar(QWidget):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self._play_action = actions["play"]
        self.timecode_field = TimecodeField(session)
        self.frame_label = ElidedLabel()
        self.speed_combo_box = QComboBox()
        self.provisional_label = create_label("provisional", "warning")
        self.provisional_label.setToolTip(
            format_tooltip(
                "The film is still being indexed, so its frame numbers may change. "
                "Edits made now stay on their pictures."
            )
        )
        self.speed_combo_box.addItems([_format_speed(speed) for speed in _SPEEDS])
        self.speed_combo_box.setToolTip("Playback speed")
        self.speed_combo_box.setFixedWidth(72)
        self.speed_combo_box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.speed_combo_box.activated.connect(lambda row: session.playback.set_speed(_SPEEDS[row]))

        def create_buttons(*action_names: str) -> list[QWidget]:
            return [create_tool_button(actions[name]) for name in action_names]

        populate_layout(
            QHBoxLayout(self),
            *create_buttons(
                "previous_shot", "previous_frame", "play", "next_frame", "next_shot", "loop"
            ),
            8,
            self.timecode_field,
            self.provisional_label,
            4,
            self.frame_label,
            self.speed_combo_box,
            *create_buttons("mute"),
            10,
            *create_buttons("split", "zoom_out", "zoom_in"),
            spacing=2,
        )
        for signal in (session.playback.position_changed, session.refreshed):
            signal.connect(self._show_position)
        session.playback.state_changed.connect(self._show_playback_state)
        self._show_playback_state()

    def _show_position(self) -> None:
        film = self._session.film
        frame = self._session.playback.frame
        if film:
            index = film.index
            self.timecode_field.show_current_timecode()
            self.provisional_label.setVisible(index.provisional)
            has_dropped_frames = index.frames != index.stored_frames
            stored_frame_text = (
                f" · stored frame {index.to_stored_frame(frame)}" if has_dropped_frames else ""
            )
            playback = self._session.playback
            displayed_position = (
                f"{math.floor(playback.position * 100) / 100:.2f}"
                if playback.allows_subframes
                else frame
            )
            self.frame_label.set_text(f"frame {displayed_position}{stored_frame_text}")

    def _show_playback_state(self) -> None:
        playback = self._session.playback
        self._play_action.setIcon(
            theme.get_icon("pause" if playback.is_playing else "play", "bright")
        )
        self.speed_combo_box.setPlaceholderText(_format_speed(playback.speed))
        self.speed_combo_box.setCurrentIndex(
            self.speed_combo_box.findText(_format_speed(playback.speed))
        )
