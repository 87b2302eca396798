"""The Side by side page: two to four passages that play in step."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QHBoxLayout, QSlider, QVBoxLayout, QWidget

from errant_gui.project.passages import (
    MAX_OFFSET_SECONDS,
    MAX_PASSAGE_COUNT,
    AlignedPassage,
    compute_total_duration,
    count_steps,
    load_passages,
)
from errant_gui.project.processing_notes import describe_processing
from errant_gui.publishing.figures.source import ViewSnapshot
from errant_gui.render.passage_scene import PASSAGE_LETTERS
from errant_gui.render.scene import Scene
from errant_gui.ui.common import theme
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.entry_fields import LenientSpinBox
from errant_gui.ui.common.forms import ComboBoxField
from errant_gui.ui.common.page import SHOTS_DOCK, PageWidget
from errant_gui.ui.common.widgets import (
    STRETCH,
    ElidedLabel,
    create_icon_button,
    create_label,
    create_text_button,
    populate_layout,
)
from errant_gui.ui.side_by_side.canvas import SideBySideCanvas
from errant_gui.ui.side_by_side.editing import add_current_passage, save_passages

_SPEEDS = {"1×": 1.0, "½×": 0.5, "¼×": 0.25}


class PassageCard(QWidget):
    """The title, range and offset of one passage."""

    def __init__(self, letter: str, on_remove: Callable[[], object]) -> None:
        super().__init__()
        self._letter = letter
        self._title_label = ElidedLabel("text")
        self._detail_label = create_label(role="faint", wrap=True)
        self.remove_button = create_icon_button("close", f"Remove passage {letter}.", on_remove)
        self.offset_spin_box = LenientSpinBox(f"Offset of passage {letter}", 2, "s")
        self.offset_spin_box.setToolTip(
            "Delays the passage. A negative value skips its start. Up and Down change it by one "
            "frame."
        )
        populate_layout(
            QVBoxLayout(self),
            populate_layout(QHBoxLayout(), self._title_label, self.remove_button),
            self._detail_label,
            populate_layout(QHBoxLayout(), create_label("Offset", "faint"), self.offset_spin_box),
            spacing=4,
        )

    def set_passage(self, passage: AlignedPassage) -> None:
        film, frames = passage.film, passage.frames
        self._title_label.set_text(f"{self._letter}  {film.caption}")
        range_text = f"Frames {frames[0]}–{frames[-1]} · {passage.duration:.2f} s"
        self._detail_label.setText(
            " · ".join(filter(None, [range_text, describe_processing(film)]))
        )
        spin_box = self.offset_spin_box
        if (spin_box.value(), spin_box.minimum()) != (passage.offset, _get_min_offset(passage)):
            with QSignalBlocker(spin_box):
                spin_box.setRange(_get_min_offset(passage), MAX_OFFSET_SECONDS)
                spin_box.setValue(passage.offset)
        spin_box.setSingleStep(max(round(float(1 / film.index.rate), 2), 0.01))


def _get_min_offset(passage: AlignedPassage) -> float:
    """Return the lowest offset, in hundredths of a second, that leaves part of `passage`."""
    return max((1 - math.ceil(100 * passage.duration)) / 100, -MAX_OFFSET_SECONDS)


class SideBySidePage(PageWidget):
    default_docks = (SHOTS_DOCK,)

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.session, context.editor)
        self._context = context
        self.focus_target = self.canvas = SideBySideCanvas(self.session)
        self.play_button = create_icon_button(
            "pause", "Play or pause (Space).", self._toggle_playing, 18
        )
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setToolTip("The time that all passages share.")
        self.slider.setAccessibleName("Time")
        self.slider.valueChanged.connect(self._pause_at)
        self.time_label = create_label(role="faint")
        self.speed_field = ComboBoxField(_SPEEDS)
        self.speed_field.setToolTip("Playback speed.")
        self.speed_field.setFixedWidth(70)
        self.speed_field.edited.connect(lambda: self._set_playing(self.canvas.is_playing))
        transport_layout = populate_layout(
            QHBoxLayout(),
            *(self.play_button, self.slider, self.time_label, self.speed_field),
            margins=(10, 6, 10, 6),
            spacing=10,
        )
        populate_layout(QVBoxLayout(self), self.canvas, transport_layout, spacing=0).setStretch(
            0, 1
        )
        self.settings_panel = self._create_sidebar()
        self.command_overrides = {
            "play": self._toggle_playing,
            "stop": partial(self._set_playing, False),
            "forwards": partial(self._set_playing, True),
            "start": partial(self.canvas.seek, 0),
            "previous_frame": lambda: self._pause_at(self.canvas.step - 1),
            "next_frame": lambda: self._pause_at(self.canvas.step + 1),
        }
        self.canvas.position_changed.connect(self._update_transport)
        for signal in (self.session.refreshed, self.session.view_changed):
            signal.connect(self._update_passages)

    def _create_sidebar(self) -> QWidget:
        self.cards = [
            PassageCard(letter, partial(self._remove_passage, index))
            for index, letter in enumerate(PASSAGE_LETTERS)
        ]
        for index, card in enumerate(self.cards):
            card.offset_spin_box.valueChanged.connect(partial(self._set_offset, index))
        self.add_button = create_text_button(
            "Add Current Shot",
            "plus",
            "Add the range marked with I and O, or the current shot if none is marked (Ctrl+B).",
            partial(add_current_passage, self._context),
        )
        sidebar = QWidget()
        sidebar.setMinimumWidth(230)
        items = *self.cards, self.add_button, STRETCH
        populate_layout(QVBoxLayout(sidebar), *items, margins=(12, 8, 12, 8), spacing=14)
        return sidebar

    def _update_passages(self) -> None:
        if not self.isVisible():
            return
        project = self.session.project
        passages = tuple(load_passages(project)) if project else ()
        for index, card in enumerate(self.cards):
            card.setVisible(index < len(passages))
            if index < len(passages):
                card.set_passage(passages[index])
        has_marks = self.session.playback.marked_range
        self.add_button.setText("Add Marked Range" if has_marks else "Add Current Shot")
        self.add_button.setEnabled(len(passages) < MAX_PASSAGE_COUNT)
        for control in (self.play_button, self.slider, self.time_label, self.speed_field):
            control.setEnabled(bool(passages))
        self.canvas.set_passages(passages)

    def _update_transport(self) -> None:
        canvas = self.canvas
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(count_steps(canvas.passages) - 1)
            self.slider.setValue(canvas.step)
        duration = compute_total_duration(canvas.passages)
        self.time_label.setText(f"{canvas.seconds:.2f} / {duration:.2f} s")

    def _set_playing(self, is_playing: bool) -> None:
        self.canvas.set_playback(is_playing, self.speed_field.get_value())
        self.play_button.setIcon(theme.get_icon("pause" if is_playing else "play", "faint"))

    def _toggle_playing(self) -> None:
        self._set_playing(not self.canvas.is_playing)

    def _pause_at(self, step: int) -> None:
        self._set_playing(False)
        self.canvas.seek(step)

    def _set_offset(self, index: int, offset: float) -> None:
        passages = list(self.canvas.passages)
        passages[index] = replace(passages[index], offset=offset)
        save_passages(self._context, "Offset", passages, ("passage offset", index))

    def _remove_passage(self, index: int) -> None:
        passages = self.canvas.passages
        save_passages(self._context, "Remove Passage", passages[:index] + passages[index + 1 :])

    def showEvent(self, _: object) -> None:
        self.session.playback.pause()
        self._update_passages()

    def get_scene(self) -> Scene | None:
        return self.canvas.scene_view.scene if self.canvas.scene_view else None

    def capture_view(self, snapshot: ViewSnapshot) -> ViewSnapshot:
        self._set_playing(False)
        return replace(snapshot, seconds=self.canvas.seconds)

    def shut_down(self) -> None:
        for signal in (self.session.refreshed, self.session.view_changed):
            signal.disconnect(self._update_passages)
        self.canvas.shut_down()
