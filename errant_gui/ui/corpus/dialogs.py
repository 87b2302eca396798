"""Dialogs for film details, for naming a set, and for exporting a table or its figure."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCompleter, QGridLayout, QLineEdit, QScrollArea, QWidget

from errant_gui.core.errors import ErrantError
from errant_gui.core.text_format import format_count
from errant_gui.project.film_details import parse_film_details
from errant_gui.project.project import Project
from errant_gui.project.shot_sets import (
    MAX_SET_NAME_LENGTH,
    FilmShot,
    ShotSets,
    add_set_shots,
    create_shot_set,
    list_set_shots,
)
from errant_gui.publishing.figures.settings import (
    PAGE_FIELD_NAMES,
    FigureDialogSettings,
    FigureSettings,
)
from errant_gui.publishing.shot_table import TABLE_SUFFIX, TableExport
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.entry_fields import IntegerPresetField
from errant_gui.ui.common.export_dialog import prompt_output_path
from errant_gui.ui.common.forms import ComboBoxField, SettingsForm
from errant_gui.ui.common.widgets import ElidedLabel, create_label
from errant_gui.ui.publishing.figure_dialog import DPI_PRESETS, WIDTH_PRESETS_MM
from errant_gui.ui.settings_dialogs import FormDialog

_DETAIL_TOOLTIPS = {
    "Title": "The title used in captions.",
    "Year": "The year that follows the title in captions.",
    "Groups": "The groups that the film belongs to, separated by commas.",
}
_EXPORT_FORMATS = {
    "Table (CSV)": (TABLE_SUFFIX, False),
    "Table (CSV), with decimal commas": (TABLE_SUFFIX, True),
    "Figure (PDF)": (".pdf", False),
    "Figure (SVG)": (".svg", False),
    "Figure (PNG)": (".png", False),
}


class FilmDetailsDialog(FormDialog):
    """Edits the title, year and groups of all films, as one undoable change."""

    def __init__(self, context: AppContext, project: Project) -> None:
        super().__init__(context.window, "Film Details")
        self._editor = context.editor
        self._project = project
        self.line_edits: dict[int, list[QLineEdit]] = {}
        content = QWidget()
        grid = QGridLayout(content)
        grid.setContentsMargins(0, 0, 4, 0)
        for column, title in enumerate(("File", *_DETAIL_TOOLTIPS)):
            grid.addWidget(create_label(title.upper(), "heading"), 0, column)
            grid.setColumnStretch(column, (3, 4, 1, 3)[column])
        for row, film in enumerate(project.films.values(), 1):
            details = film.edits.details
            name_label = ElidedLabel("text")
            name_label.set_text(film.display_name)
            grid.addWidget(name_label, row, 0)
            texts = details.title, str(details.year or ""), ", ".join(details.groups)
            self.line_edits[film.id] = [QLineEdit(text) for text in texts]
            for column, (title, tooltip) in enumerate(_DETAIL_TOOLTIPS.items()):
                line_edit = self.line_edits[film.id][column]
                line_edit.setToolTip(tooltip)
                line_edit.setAccessibleName(f"{title} of {film.display_name}")
                grid.addWidget(line_edit, row, column + 1)
        grid.setRowStretch(grid.rowCount(), 1)
        scroll_area = QScrollArea(widgetResizable=True)
        scroll_area.setWidget(content)
        scroll_area.setMinimumSize(720, min(content.sizeHint().height() + 4, 420))
        hint = (
            "Titles and years appear in captions. Groups, such as “silent, comedy”, can be "
            "compared in Statistics."
        )
        self.build_layout(create_label(hint, "faint"), scroll_area)
        next(iter(self.line_edits.values()))[0].setFocus()

    def apply_changes(self) -> None:
        edits_by_film = {}
        for film in self._project.films.values():
            if line_edits := self.line_edits.get(film.id):
                title, year, groups = (line_edit.text() for line_edit in line_edits)
                try:
                    details = parse_film_details(film.edits.details, title, year, groups)
                except ErrantError as error:
                    raise ErrantError(f"{film.display_name}: {error}") from None
                edits_by_film[film.id] = film.edits.changed(details=details)
        self._editor.set_edits_by_film("Film Details", edits_by_film)


class SaveSetDialog(FormDialog):
    """Saves `shots` as a new set, or adds them to the set whose name is entered."""

    def __init__(self, context: AppContext, project: Project, shots: Sequence[FilmShot]) -> None:
        super().__init__(context.window, "Save as Set", "Save")
        self._context = context
        self._project = project
        self._shots = shots
        self.name_edit = QLineEdit(placeholderText="Name", maxLength=MAX_SET_NAME_LENGTH)
        self.name_edit.setToolTip("The set's name.")
        names = [shot_set.name for shot_set in project.get_document(ShotSets).sets]
        self.name_edit.setCompleter(QCompleter(names, self))
        self.build_layout(
            create_label(f"Save {format_count(len(shots), 'shot')} as a set", "lead"),
            self.name_edit,
            create_label("If a set has this name already, the shots are added to it.", "faint"),
        )

    def apply_changes(self) -> None:
        shot_sets = self._project.get_document(ShotSets)
        name = self.name_edit.text()
        shot_set = add_set_shots(shot_sets.find_set(name) or create_shot_set(name, ()), self._shots)
        self._context.editor.set_document("Save Set", shot_sets.upsert_set(shot_set))
        films = self._project.films.values()
        size_text = format_count(sum(len(list_set_shots(shot_set, film)) for film in films), "shot")
        self._context.session.notification_posted.emit(f"“{shot_set.name}” has {size_text}.")


class TableExportDialog(FormDialog):
    """Asks for a format and a path, and then calls `write` on a background thread."""

    def __init__(
        self,
        context: AppContext,
        project: Project,
        title: str,
        stem: str,
        write: Callable[[TableExport], None],
    ) -> None:
        super().__init__(context.window, "Export", "Export…")
        self._context = context
        self._project = project
        self._stem = stem
        self._write = write
        fields = FigureSettings.model_fields
        self.format_field = ComboBoxField(_EXPORT_FORMATS)
        self.format_field.setToolTip("A table for a spreadsheet, or a figure for print.")
        self.form = SettingsForm(
            project.get_document(FigureDialogSettings).figure,
            PAGE_FIELD_NAMES,
            width=IntegerPresetField(fields["width"], "mm", WIDTH_PRESETS_MM),
            dpi=IntegerPresetField(fields["dpi"], "dpi", DPI_PRESETS),
        )
        self.format_field.edited.connect(self._update_form)
        self.build_layout(create_label(title, "lead", wrap=True), self.format_field, self.form)
        self.setMinimumWidth(380)
        self._update_form()

    def _update_form(self) -> None:
        self.form.setEnabled(self.format_field.get_value()[0] != TABLE_SUFFIX)

    def apply_changes(self) -> None:
        suffix, decimal_comma = self.format_field.get_value()
        path, force = prompt_output_path(self, "Export", self._stem, suffix)
        export = TableExport(path, force, decimal_comma, self.form.get_settings())
        export.validate(self._project)
        notify = self._context.session.notification_posted.emit
        self._context.file_operations.submit(
            f"Exporting {path.name}…",
            partial(self._write, export),
            lambda _: notify(f"Exported {path}."),
        )
