"""The dock in which a shot's sub-dictionaries are selected, hidden, named and merged."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.render.tile_layout import get_visible_layers
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session
from errant_gui.session.sub_dictionary_editor import SubDictionaryEditor
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_label,
    populate_layout,
)
from errant_gui.ui.panels.sub_dictionary_rows import SubDictionaryRow, UnassignedNameRow


class SubDictionaryPanel(QScrollArea):
    share_scope = "shot"
    """What the percentages are relative to, as named in the tooltips."""

    def __init__(self, session: Session, editor: ProjectEditor) -> None:
        super().__init__()
        self._session = session
        self._editor = editor
        self.motion_editor = SubDictionaryEditor(session, editor)
        self.motions: tuple[SubDictionary, ...] = ()
        self.rows: list[SubDictionaryRow] = []
        self.unassigned_rows: list[UnassignedNameRow] = []
        self._selected_layer: int | None = None
        self.empty_label = create_label(role="faint", wrap=True)
        self.empty_label.setContentsMargins(12, 6, 12, 0)
        content = QWidget()
        self._unassigned_layout = populate_layout(QVBoxLayout(), spacing=0)
        self._row_layout = populate_layout(QVBoxLayout(), spacing=0)
        items = self._unassigned_layout, self.empty_label, self._row_layout, STRETCH
        populate_layout(QVBoxLayout(content), *items, spacing=0)
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setMinimumSize(264, 72)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        session.shot_changed.connect(self.reload_rows)
        session.view_changed.connect(self.reload_rows)
        session.undo_stack.changed.connect(self.reload_rows)

    def get_contents(self) -> tuple[tuple[SubDictionary, ...], str]:
        """Return the sub-dictionaries to list, and the message to show if there are none."""
        if analysis := self._session.shot_analysis:
            return (
                analysis.sub_dictionaries,
                "Nothing moves in this shot, so it has no sub-dictionaries.",
            )
        return (), (
            "A sub-dictionary is a group of movements that happen together. "
            "They are listed here once the shot is analysed."
        )

    def reload_rows(self) -> None:
        sub_dictionaries, empty_message = self.get_contents()
        self.motions = sub_dictionaries
        self._reload_unassigned_rows()
        solo = self._session.view.solo_layer
        for sub_dictionary in sub_dictionaries[len(self.rows) :]:
            self.rows.append(SubDictionaryRow(self, self._session, self._editor, sub_dictionary))
            self._row_layout.addWidget(self.rows[-1])
        visible_layers = get_visible_layers(sub_dictionaries, solo)
        for layer, row in enumerate(self.rows):
            row.setVisible(layer < len(sub_dictionaries))
            if layer < len(sub_dictionaries):
                row.set_sub_dictionary(
                    sub_dictionaries[layer], layer in visible_layers, layer == solo
                )
        self.empty_label.setVisible(not sub_dictionaries)
        self.empty_label.setText(empty_message)
        selected_layer = self._session.view.selected_layer
        if selected_layer != self._selected_layer:
            self._selected_layer = selected_layer
            if selected_layer is not None and selected_layer < len(sub_dictionaries):
                self.ensureWidgetVisible(self.rows[selected_layer], 0, 0)

    def _reload_unassigned_rows(self) -> None:
        overrides = self.motion_editor.list_unassigned(self.motions)
        if overrides != [row.override for row in self.unassigned_rows]:
            for row in self.unassigned_rows:
                row.hide()
                row.deleteLater()
            self.unassigned_rows = [UnassignedNameRow(self, override) for override in overrides]
            for row in self.unassigned_rows:
                self._unassigned_layout.addWidget(row)
