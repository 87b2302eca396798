"""Dialogs that save a venue preset and export the installation sheet."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QLocale, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QWidget

from errant_gui.core.errors import ErrantError
from errant_gui.installation.export.sheet import PaperSize, export_sheet
from errant_gui.installation.venue import storage
from errant_gui.installation.venue.metrics import Figures
from errant_gui.installation.venue.model import DEFAULT_VENUE_NAME, Venue
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.export_dialog import prompt_output_path
from errant_gui.ui.common.forms import ComboBoxField
from errant_gui.ui.common.widgets import STRETCH, create_label, format_tooltip, populate_layout
from errant_gui.ui.settings_dialogs import FormDialog


class PresetDialog(FormDialog):
    def __init__(self, parent: QWidget, venue: Venue, on_saved: Callable[[Venue], object]) -> None:
        super().__init__(parent, "Save the Venue as a Preset", "Save")
        self._venue = venue
        self._on_saved = on_saved
        self._overwritable_name = venue.name
        self.name_edit = QLineEdit("" if venue.name == DEFAULT_VENUE_NAME else venue.name)
        self.name_edit.setPlaceholderText("The gallery or room")
        self.name_edit.setAccessibleName("Name")
        self.name_edit.setToolTip(format_tooltip("The name shown in the list of presets."))
        self.name_edit.setMaxLength(80)
        self.setMinimumWidth(380)
        description = (
            "Every project on this computer can use it, with its corners and opening hours."
        )
        self.build_layout(create_label(description, "faint", wrap=True), self.name_edit)

    def apply_changes(self) -> None:
        if not (name := " ".join(self.name_edit.text().split())):
            raise ErrantError("Type a name for the venue.")
        if (
            name not in (self._overwritable_name, DEFAULT_VENUE_NAME)
            and name in storage.load_presets()
        ):
            self._overwritable_name = name
            raise ErrantError(f"“{name}” exists. Save again to replace it, or change the name.")
        venue = self._venue.changed(name=name)
        storage.save_preset(venue)
        self._on_saved(venue)


class SheetDialog(FormDialog):
    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window, "Installation Sheet", "Save…")
        assert context.session.project
        self._context = context
        self._project = context.session.project
        self._metrics = Figures(self._project.get_document(Venue))
        self.paper_field = ComboBoxField({"A4": PaperSize.A4, "Letter": PaperSize.LETTER})
        self.paper_field.setToolTip(format_tooltip("The size of the page."))
        if QLocale.system().territory() in (QLocale.Country.UnitedStates, QLocale.Country.Canada):
            self.paper_field.set_value(PaperSize.LETTER)
        self.open_checkbox = QCheckBox("Open after saving")
        self.open_checkbox.setToolTip(
            format_tooltip("Show the sheet in this computer's PDF viewer.")
        )
        self.open_checkbox.setChecked(True)
        self.setMinimumWidth(420)
        description = "One page for the crew, with plans, measurements and instructions."
        self.build_layout(
            create_label(self._metrics.venue.title, "lead", wrap=True),
            create_label(description, "faint", wrap=True),
            *(create_label(warning, "warning", wrap=True) for warning in self._metrics.warnings),
            populate_layout(
                QHBoxLayout(),
                create_label("Paper"),
                self.paper_field,
                12,
                self.open_checkbox,
                STRETCH,
                spacing=10,
            ),
        )

    def apply_changes(self) -> None:
        session = self._context.session
        should_open = self.open_checkbox.isChecked()
        output_path, force = prompt_output_path(
            self, "Installation Sheet", "Installation sheet", ".pdf"
        )
        write_sheet = partial(
            export_sheet,
            self._project.directory,
            output_path,
            None,
            self.paper_field.get_value(),
            force,
        )

        def on_written(_: Figures) -> None:
            session.notification_posted.emit(f"Wrote {output_path.name}.")
            if should_open:
                QDesktopServices.openUrl(QUrl.fromLocalFile(output_path))

        self._context.file_operations.submit("Writing the sheet…", write_sheet, on_written)
