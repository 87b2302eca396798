"""Key bindings of the player, and the state that they control."""

from dataclasses import dataclass, field

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence

from errant_gui.installation.drawing.patterns import AlignmentPattern
from errant_gui.installation.venue.control_points import (
    AlignmentTool,
    ControlPoint,
    add_mask,
    change_black_lift,
    list_control_points,
)
from errant_gui.installation.venue.model import Venue

KEY_HELP = (
    *((str(number), pattern.value) for number, pattern in enumerate(AlignmentPattern, 1)),
    ("0", "Back to the programme"),
    ("C", "Frame counter"),
    ("M", "Corners, mesh or masks"),
    ("Tab, PgDn", "Next point, next output"),
    ("Arrows", "Move 1 pixel; Shift 10, Alt ¼"),
    ("R", "Reset the point"),
    ("N, I, Del", "Add a mask, add a point, delete"),
    ("+, −", "Black lift"),
    ("U", "Undo a move"),
    ("S", "Swap this screen with the next"),
    ("Space", "Pause"),
    ("Ctrl+Comma", "Site settings"),
    ("Ctrl+S", "Save the alignment to a file"),
    ("Ctrl+Shift+L", "Lock or unlock the keys"),
    ("Esc", "Close the test pattern, or stop"),
    ("Q", "Stop"),
)

_Key = Qt.Key
_ARROW_DIRECTIONS: dict[int, tuple[int, int]] = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, -1),
    _Key.Key_Down: (0, 1),
}
_PATTERN_BY_KEY = dict(enumerate((None, *AlignmentPattern), _Key.Key_0))
_MAX_UNDO_STEPS = 100
_BLACK_LIFT_STEPS: dict[int, float] = {
    _Key.Key_Plus: 0.25,
    _Key.Key_Equal: 0.25,
    _Key.Key_Minus: -0.25,
}


def apply_point_key(venue: Venue, point: ControlPoint, event: QKeyEvent) -> Venue | None:
    """Return `venue` with `point` edited by the key, or None for other keys."""
    if event.key() in (_Key.Key_R, _Key.Key_Backspace):
        return point.reset_position(venue)
    if point.tool is AlignmentTool.MASKS and event.key() == _Key.Key_I:
        return point.insert_vertex(venue)
    if point.tool is AlignmentTool.MASKS and event.key() == _Key.Key_Delete:
        return point.remove_mask(venue)
    if event.key() not in _ARROW_DIRECTIONS:
        return None
    modifiers = event.modifiers()
    if modifiers & Qt.KeyboardModifier.ShiftModifier:
        step = 10.0
    elif modifiers & Qt.KeyboardModifier.AltModifier:
        step = 0.25
    else:
        step = 1.0
    dx, dy = _ARROW_DIRECTIONS[event.key()]
    return point.move_by(venue, step * dx, step * dy)


@dataclass
class PlayerControls:
    """The player state that the operator changes with the keyboard."""

    venue: Venue
    pattern: AlignmentPattern | None = None
    selected_index: int | None = None
    """Index of the selected point among the control points of `tool`."""
    tool: AlignmentTool = AlignmentTool.CORNERS
    show_counter: bool = False
    show_key_help: bool = False
    is_paused: bool = False
    _undo_stack: list[tuple[AlignmentTool, int, Venue]] = field(default_factory=list)

    @property
    def selected_point(self) -> ControlPoint | None:
        if self.selected_index is None:
            return None
        points = list_control_points(self.venue, self.tool)
        return points[min(self.selected_index, len(points) - 1)] if points else None

    @property
    def output_index(self) -> int:
        """Index of the output that has the selected point, or 0."""
        return point.output_index if (point := self.selected_point) else 0

    @property
    def _is_aligning(self) -> bool:
        return self.pattern is not None or self.selected_index is not None

    def reset_modes(self) -> bool:
        """Turn off the pattern, overlays and pause, and return whether any was active."""
        was_active = any(
            (
                self.pattern,
                self.selected_index is not None,
                self.show_counter,
                self.show_key_help,
                self.is_paused,
            )
        )
        self.pattern = self.selected_index = None
        self.tool = AlignmentTool.CORNERS
        self.show_counter = self.show_key_help = self.is_paused = False
        return was_active

    def handle_key(self, event: QKeyEvent) -> None:
        self._validate_tool()
        key = event.key()
        if key in _PATTERN_BY_KEY:
            self.pattern = _PATTERN_BY_KEY[key]
        elif key == _Key.Key_C:
            self.show_counter = not self.show_counter
        elif key in (_Key.Key_H, _Key.Key_F1, _Key.Key_Question):
            self.show_key_help = not self.show_key_help
        elif key == _Key.Key_Space:
            self.is_paused ^= not event.isAutoRepeat()
        elif key in (_Key.Key_Return, _Key.Key_Enter):
            self.selected_index = None
        elif key in (_Key.Key_Tab, _Key.Key_Backtab):
            is_backward = key == _Key.Key_Backtab or bool(
                event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            )
            point_count = len(list_control_points(self.venue, self.tool))
            if self.selected_index is None:
                self.selected_index = point_count - 1 if is_backward else 0
            else:
                step = -1 if is_backward else 1
                self.selected_index = (self.selected_index + step) % point_count
        elif key == _Key.Key_U or event.matches(QKeySequence.StandardKey.Undo):
            self._undo_edit()
        else:
            self._handle_alignment_key(event)
        self._validate_tool()

    def _validate_tool(self) -> None:
        """Return to the corners if the last mask was removed."""
        if not list_control_points(self.venue, self.tool):
            self.tool, self.selected_index = AlignmentTool.CORNERS, None

    def _handle_alignment_key(self, event: QKeyEvent) -> None:
        key = event.key()
        output_index = self.output_index
        if key == _Key.Key_M:
            has_masks = bool(self.venue.alignments[output_index].masks)
            tools = [tool for tool in AlignmentTool if has_masks or tool is not AlignmentTool.MASKS]
            next_tool = (*tools[list(AlignmentTool).index(self.tool) + 1 :], tools[0])[0]
            self._select_output(next_tool, output_index)
        elif key in (_Key.Key_PageDown, _Key.Key_PageUp):
            step = 1 if key == _Key.Key_PageDown else -1
            output_index = (output_index + step) % len(self.venue.outputs)
            has_no_points = (
                self.tool is AlignmentTool.MASKS and not self.venue.alignments[output_index].masks
            )
            self._select_output(AlignmentTool.CORNERS if has_no_points else self.tool, output_index)
        elif not self._is_aligning and key not in _ARROW_DIRECTIONS:
            return  # A mask or black lift added by accident would be saved and stay on the wall.
        elif key == _Key.Key_N and not event.isAutoRepeat():
            self._apply_edit(add_mask(self.venue, output_index), event)
            last_mask = len(self.venue.alignments[output_index].masks) - 1
            self._select_output(AlignmentTool.MASKS, output_index, last_mask)
        elif key in _BLACK_LIFT_STEPS:
            self.selected_index = self.selected_index or 0
            step_size = _BLACK_LIFT_STEPS[key]
            self._apply_edit(change_black_lift(self.venue, output_index, step_size), event)
        elif self.selected_index is not None or key in _ARROW_DIRECTIONS:
            self.selected_index = self.selected_index or 0
            is_repeated_command = event.isAutoRepeat() and key not in _ARROW_DIRECTIONS
            if (point := self.selected_point) and not is_repeated_command:
                self._apply_edit(apply_point_key(self.venue, point, event), event)

    def _select_output(self, tool: AlignmentTool, output_index: int, group: int = 0) -> None:
        """Select the first point of `tool` at or after `group` of output `output_index`."""
        self.tool = tool
        self.selected_index = next(
            (
                index
                for index, point in enumerate(list_control_points(self.venue, tool))
                if (point.output_index, point.group) >= (output_index, group)
            ),
            0,
        )

    def _apply_edit(self, new_venue: Venue | None, event: QKeyEvent) -> None:
        if new_venue and new_venue != self.venue:
            if not (event.isAutoRepeat() and self._undo_stack):
                undo_step = self.tool, self.selected_index or 0, self.venue
                self._undo_stack = [*self._undo_stack[-_MAX_UNDO_STEPS:], undo_step]
            self.venue = new_venue

    def _undo_edit(self) -> None:
        if self._undo_stack:
            self.tool, self.selected_index, previous_venue = self._undo_stack.pop()
            self.venue = self.venue.replace_alignments(previous_venue.alignments)
