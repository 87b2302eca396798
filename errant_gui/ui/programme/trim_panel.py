"""Controls for the in and out points of one shot of the programme."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QWidget

from errant_gui.installation.programme.cue import Cue
from errant_gui.installation.programme.model import Clip
from errant_gui.ui.common.entry_fields import LenientSpinBox
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_chip_button,
    create_label,
    format_tooltip,
    populate_layout,
)


class TrimPanel(QWidget):
    """Edits a cue's passage, in seconds from the start of its shot."""

    passage_edited = Signal(object)
    """Argument: the `range` of film frames, or None for the automatic passage."""

    def __init__(self, label_width: int) -> None:
        super().__init__()
        self._cue: Cue | None = None
        self.in_box = self._create_spin_box("In", "I")
        self.out_box = self._create_spin_box("Out", "O")
        self.whole_button = create_chip_button("Whole", 52, checkable=False)
        self.whole_button.setToolTip(format_tooltip("Play all of the shot."))
        self.reset_button = create_chip_button("Auto", 52, checkable=False)
        self.reset_button.setToolTip(
            format_tooltip(
                "Play only the liveliest passage of a long take, and other shots in full (X)."
            )
        )
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(5)
        grid.setColumnMinimumWidth(0, label_width)
        grid.setColumnStretch(1, 1)
        for row, spin_box in enumerate((self.in_box, self.out_box)):
            grid.addWidget(create_label(spin_box.accessibleName()), row, 0)
            grid.addWidget(spin_box, row, 1)
        buttons = self.whole_button, self.reset_button, STRETCH
        grid.addLayout(populate_layout(QHBoxLayout(), *buttons, spacing=6), 2, 1)
        self.whole_button.clicked.connect(self._select_whole_shot)
        self.reset_button.clicked.connect(lambda: self.passage_edited.emit(None))

    def _create_spin_box(self, name: str, shortcut: str) -> LenientSpinBox:
        spin_box = LenientSpinBox(name, 2, "s")
        spin_box.setSingleStep(0.5)
        spin_box.setToolTip(
            format_tooltip(f"Seconds from the shot's start. {shortcut} sets it to the playhead.")
        )
        spin_box.valueChanged.connect(self._on_value_changed)
        return spin_box

    def show_cue(self, cue: Cue) -> None:
        assert cue.film
        assert cue.shot
        self._cue = cue
        frames = cue.shot.frames
        start, stop, *values = map(
            cue.film.index.get_frame_time,
            (frames.start, frames.stop, cue.passage.start, cue.passage.stop),
        )
        for spin_box, seconds in zip((self.in_box, self.out_box), values, strict=True):
            with QSignalBlocker(spin_box):
                spin_box.setMaximum(stop - start)
                spin_box.setValue(seconds - start)
        self.whole_button.setEnabled(cue.passage != frames)
        self.reset_button.setEnabled(isinstance(cue.entry, Clip) and cue.entry.trim is not None)

    def _select_whole_shot(self) -> None:
        if self._cue and self._cue.shot:
            self.passage_edited.emit(self._cue.shot.frames)

    def _on_value_changed(self) -> None:
        if not (self._cue and self._cue.film and self._cue.shot):
            return
        index = self._cue.film.index
        frames = self._cue.shot.frames
        # Half a frame is added to round to the nearest frame boundary.
        origin = index.get_frame_time(frames.start) + 0.5 / float(index.rate)
        start = min(index.get_frame_at_time(origin + self.in_box.value()), frames[-1])
        is_at_end = self.out_box.value() == self.out_box.maximum()
        stop = frames.stop if is_at_end else index.get_frame_at_time(origin + self.out_box.value())
        self.passage_edited.emit(range(start, stop if stop > start else frames.stop))
