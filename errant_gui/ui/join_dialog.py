"""The dialog of File ▸ Join Reels."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialogButtonBox,
    QFileDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
)

from errant_gui.core.errors import ErrantError
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.widgets import STRETCH, create_label, format_tooltip, populate_layout
from errant_gui.ui.settings_dialogs import FormDialog
lazy from errant_gui.analysis.film_join import write_reel_list
lazy from errant_gui.media.image_sequence import get_natural_sort_key
lazy from errant_gui.media.reel_list import REEL_LIST_SUFFIX
lazy from errant_gui.ui.common.export_dialog import prompt_output_path

_PATH_ROLE = Qt.ItemDataRole.UserRole


def _suggest_stem(paths: list[Path]) -> str:
    """Return the first name of `paths` without its reel number, or else its directory's name."""
    stem = re.sub(r"(?i)(?:(?<![a-z])(?:reel|part|r))?[\W_]*\d+$", "", paths[0].stem).rstrip(" _-.")
    return stem or paths[0].parent.name or "Film"


class JoinReelsDialog(FormDialog):
    """Collects reels in order, saves their list and opens it as a film."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window, "Join Reels", "Join…")
        self._context = context
        self.reel_list = QListWidget()
        self.reel_list.setObjectName("reels")
        self.reel_list.setAccessibleName("Reels, in playback order")
        self.reel_list.setDragDropMode(QListWidget.DragDropMode.InternalMove)
        self.reel_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.reel_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.reel_list.setMinimumSize(420, 220)
        self.reel_list.currentRowChanged.connect(self._update_buttons)
        self.reel_list.model().rowsMoved.connect(self._update_buttons)
        actions = {
            "Add Files…": ("Add video files, sorted by name", self._prompt_files),
            "Add Folder…": ("Add a folder of frames, or a DVD", self._prompt_directory),
            "Move Up": ("Play this reel earlier", partial(self._move_current_row, -1)),
            "Move Down": ("Play this reel later", partial(self._move_current_row, 1)),
            "Remove": ("Remove this reel from the list", self._remove_current_row),
        }
        self.buttons = {text: QPushButton(text, autoDefault=False) for text in actions}
        for text, (tooltip, action) in actions.items():
            self.buttons[text].setToolTip(tooltip)
            self.buttons[text].clicked.connect(lambda _, action=action: action())
        buttons = list(self.buttons.values())
        button_column = populate_layout(QVBoxLayout(), *buttons[:2], 10, *buttons[2:], STRETCH)
        self.build_layout(
            create_label("Play several files as one film, with continuous frame numbers."),
            populate_layout(QHBoxLayout(), self.reel_list, button_column, spacing=10),
            create_label(
                "Add at least two reels. Errant saves a list of them and copies no video, so keep "
                "that list with the reels.",
                "faint",
                wrap=True,
            ),
        )
        self._update_buttons()

    @property
    def paths(self) -> list[Path]:
        items = map(self.reel_list.item, range(self.reel_list.count()))
        return [Path(item.data(_PATH_ROLE)) for item in items]

    def add_paths(self, paths: Iterable[Path]) -> None:
        for path in sorted(paths, key=lambda path: get_natural_sort_key(path.stem)):
            item = QListWidgetItem(f"{path.parent.name} / {path.name}")
            item.setData(_PATH_ROLE, str(path))
            item.setToolTip(format_tooltip(str(path)))
            self.reel_list.addItem(item)
        self.reel_list.setCurrentRow(self.reel_list.count() - 1)
        self._update_buttons()

    def _prompt_files(self) -> None:
        self.add_paths(map(Path, QFileDialog.getOpenFileNames(self, "Add Reels")[0]))

    def _prompt_directory(self) -> None:
        if directory := QFileDialog.getExistingDirectory(self, "Add a Reel"):
            self.add_paths([Path(directory)])

    def _move_current_row(self, offset: int) -> None:
        row = self.reel_list.currentRow()
        self.reel_list.insertItem(row + offset, self.reel_list.takeItem(row))
        self.reel_list.setCurrentRow(row + offset)

    def _remove_current_row(self) -> None:
        self.reel_list.takeItem(self.reel_list.currentRow())
        self.error_label.clear()
        self._update_buttons()

    def _update_buttons(self) -> None:
        row, row_count = self.reel_list.currentRow(), self.reel_list.count()
        self.buttons["Move Up"].setEnabled(row > 0)
        self.buttons["Move Down"].setEnabled(0 <= row < row_count - 1)
        self.buttons["Remove"].setEnabled(row >= 0)
        self.button_box.button(QDialogButtonBox.StandardButton.Ok).setEnabled(row_count > 1)

    def accept(self) -> None:
        """Stay open until the list is written, so that a refused reel can be removed."""

    def apply_changes(self) -> None:
        paths = self.paths
        output_path, force = prompt_output_path(
            self, "Save the List of Reels", _suggest_stem(paths), REEL_LIST_SUFFIX, paths[0].parent
        )

        def write_list() -> Path | ErrantError:
            try:
                return write_reel_list(paths, output_path, force)
            except ErrantError as error:
                return error

        self.setEnabled(False)
        self._context.file_operations.submit("Joining the reels…", write_list, self._on_written)

    def _on_written(self, result: Path | ErrantError) -> None:
        self.setEnabled(True)
        if isinstance(result, ErrantError):
            self.show_error(str(result))
        else:
            self._context.file_operations.open_paths([result])
            super().accept()

    def reject(self) -> None:
        if self.isEnabled():  # Closing deletes the dialog, which `_on_written` still needs.
            super().reject()


def open_join_dialog(context: AppContext) -> None:
    JoinReelsDialog(context).open()
