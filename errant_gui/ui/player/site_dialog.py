"""The Site Settings dialog, which both the main window and the player open."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from errant_gui.core.errors import ErrantError
from errant_gui.installation.player import autostart
from errant_gui.installation.player.config import create_player_config
from errant_gui.installation.player.pjlink import PJLinkClient, ProjectorStatus
from errant_gui.installation.player.site_options import StatusPageAccess
from errant_gui.installation.player.site_settings import (
    MAX_PROJECTOR_COUNT,
    SiteSettings,
    SiteSettingsWatcher,
    load_passwords,
    save_site_settings,
    validate_password,
)
from errant_gui.installation.player.status_page import get_status_page_url
from errant_gui.installation.venue.schedule import parse_schedule
from errant_gui.ui.common.forms import ComboBoxField, FormField, SettingsForm
from errant_gui.ui.common.widgets import STRETCH, create_label, format_tooltip, populate_layout
from errant_gui.ui.settings_dialogs import FormDialog

_ACCESS_OPTIONS = {
    "Off": StatusPageAccess.OFF,
    "This computer only": StatusPageAccess.LOCAL,
    "Anyone on the network": StatusPageAccess.NETWORK,
}
_COLUMN_WIDTH = 400


class _SingleLineField(FormField):
    """A text field that leaves Escape to the dialog, unlike `LineEditField`."""

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.line_edit = QLineEdit(placeholderText=placeholder)
        self.line_edit.textChanged.connect(self.edited)
        populate_layout(QHBoxLayout(self), self.line_edit)

    def get_value(self) -> Any:
        return self.line_edit.text()

    def set_value(self, value: Any) -> None:
        self.line_edit.setText(value)


class _MultilineField(FormField):
    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.text_edit = QPlainTextEdit(placeholderText=placeholder, tabChangesFocus=True)
        self.text_edit.setFixedHeight(84)
        self.text_edit.textChanged.connect(self.edited)
        populate_layout(QHBoxLayout(self), self.text_edit)

    def get_value(self) -> Any:
        return self.text_edit.toPlainText()

    def set_value(self, value: Any) -> None:
        self.text_edit.setPlainText(value)


class _IntegerField(FormField):
    def __init__(self, minimum: int, maximum: int, suffix: str = "") -> None:
        super().__init__()
        self.spin_box = QDoubleSpinBox(decimals=0, minimum=minimum, maximum=maximum, suffix=suffix)
        self.spin_box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.spin_box.valueChanged.connect(self.edited)
        populate_layout(QHBoxLayout(self), self.spin_box)

    def get_value(self) -> Any:
        return round(self.spin_box.value())

    def set_value(self, value: Any) -> None:
        self.spin_box.setValue(value)


class _ProjectorRow:
    """The address, password and test result of one projector."""

    def __init__(self, grid: QGridLayout, index: int, address: str, password: str) -> None:
        name = f"Projector {index + 1}"
        self.address_edit = QLineEdit(address, placeholderText="IP address")
        self.password_edit = QLineEdit(password, placeholderText="Password, if any")
        self.password_edit.setEchoMode(QLineEdit.EchoMode.Password)
        self.result_label = create_label(role="faint", wrap=True)
        self.result_label.hide()
        self.pending_status: Future[ProjectorStatus] | None = None
        grid.addWidget(create_label(name), 2 * index, 0)
        for column, (edit, subject, tooltip) in enumerate(
            (
                (
                    self.address_edit,
                    "address",
                    (
                        "The address in the projector's network menu. If it is empty, Errant "
                        "does not switch the projector on or off."
                    ),
                ),
                (
                    self.password_edit,
                    "password",
                    "The projector's PJLink password. It is stored only on this computer.",
                ),
            ),
            1,
        ):
            edit.setAccessibleName(f"{name} {subject}")
            edit.setToolTip(format_tooltip(tooltip))
            grid.addWidget(edit, 2 * index, column)
        grid.addWidget(self.result_label, 2 * index + 1, 1, 1, 2)

    @property
    def address(self) -> str:
        return self.address_edit.text().strip()

    def show_result(self) -> None:
        if self.pending_status and self.pending_status.done():
            try:
                self.result_label.setText(self.pending_status.result().format_summary())
            except ErrantError as error:
                self.result_label.setText(str(error))
            self.pending_status = None


def _create_button(text: str, tooltip: str) -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.setToolTip(format_tooltip(tooltip))
    return button


class SiteSettingsDialog(FormDialog):
    """Edits this computer's settings. `paths` is the show to offer for starting at login."""

    def __init__(
        self, parent: QWidget, venue_hours: str | None = None, paths: Sequence[Path] = ()
    ) -> None:
        super().__init__(parent, "Site Settings", "Save")
        watcher = SiteSettingsWatcher()
        self._settings = settings = watcher.settings
        is_always_open = settings.hours == ""
        self._fallback_hours = "" if is_always_open else venue_hours
        """The hours that apply while the hours field is empty. None if they are unknown."""
        self._installed_paths = autostart.get_autostart_paths()
        self._autostart_paths = self._installed_paths or list(paths)
        placeholder = "Use the venue's hours" + (f": {venue_hours}" if venue_hours else "")
        self.hours_field = _SingleLineField("Always open" if is_always_open else placeholder)
        self.holidays_field = _MultilineField(
            "One per line, for example:\n24-26 Dec\n1 May 2027 10:00-14:00"
        )
        self._schedule_label = create_label(role="faint", wrap=True)
        self._url_label = create_label(role="faint")
        self._url_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.access_field = ComboBoxField(_ACCESS_OPTIONS)
        self._forms: list[SettingsForm[SiteSettings]] = []
        forms = [
            self._create_form(hours=self.hours_field, holidays=self.holidays_field),
            self._create_form(warm_up_minutes=_IntegerField(0, 60, " min before opening")),
            self._create_form(
                status_page=self.access_field, status_port=_IntegerField(1024, 65535)
            ),
        ]
        self._forms = forms
        self.lock_checkbox = QCheckBox("Lock the keys and the close buttons")
        self.lock_checkbox.setChecked(settings.is_locked)
        self.lock_checkbox.setToolTip(format_tooltip("Ctrl+Shift+L unlocks them for ten minutes."))
        self.autostart_checkbox = QCheckBox("Start at login")
        self.autostart_checkbox.setToolTip(format_tooltip("Play whenever this user logs in."))
        self.autostart_checkbox.setChecked(bool(self._installed_paths))
        self.autostart_checkbox.clicked.connect(self._on_autostart_clicked)
        self._autostart_label = create_label(role="faint", wrap=True)
        choose_button = _create_button("Choose…", "Choose the file that plays at login.")
        choose_button.clicked.connect(self._prompt_for_files)
        self.test_button = _create_button(
            "Test", "Ask each projector for its state and lamp hours."
        )
        self.test_button.clicked.connect(self._test_projectors)
        autostart_row = populate_layout(
            QHBoxLayout(), self.autostart_checkbox, self._autostart_label, choose_button, spacing=10
        )
        autostart_row.setStretch(1, 1)
        columns = populate_layout(QHBoxLayout(), spacing=28)
        for items in (
            (
                *(create_label("WHEN TO PLAY", "heading"), forms[0], self._schedule_label, 10),
                *(
                    create_label("UNATTENDED OPERATION", "heading"),
                    autostart_row,
                    self.lock_checkbox,
                ),
                create_label("Ctrl+Shift+L in the player unlocks them.", "faint"),
            ),
            (
                create_label("PROJECTOR POWER (PJLINK)", "heading"),
                self._create_projector_grid(),
                populate_layout(QHBoxLayout(), forms[1], self.test_button),
                *(10, create_label("MONITORING", "heading"), forms[2], self._url_label),
            ),
        ):
            column = populate_layout(QVBoxLayout(), *items, STRETCH, spacing=7)
            column.addStrut(_COLUMN_WIDTH)
            columns.addLayout(column, 1)
        description = (
            "These settings apply only to this computer, and take effect while the show plays."
        )
        self.build_layout(create_label(description, "faint"), 4, columns)
        self.error_label.setText(watcher.error_message)
        self._result_timer = QTimer(self, interval=100)
        self._result_timer.timeout.connect(self._show_test_results)
        self._update_hints()

    def _create_form(self, **fields: FormField) -> SettingsForm[SiteSettings]:
        settings = self._settings.changed(hours=self._settings.hours or "")
        form = SettingsForm(settings, fields, **fields)
        form.grid_layout.setColumnMinimumWidth(0, 84)
        form.edited.connect(lambda: self._update_hints())
        return form

    def _create_projector_grid(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setHorizontalSpacing(10)
        grid.setVerticalSpacing(5)
        grid.setColumnMinimumWidth(0, 84)
        passwords = load_passwords()
        addresses = [*self._settings.projector_addresses, *[""] * MAX_PROJECTOR_COUNT]
        self.projector_rows = [
            _ProjectorRow(grid, index, address, passwords.get(address, ""))
            for index, address in enumerate(addresses[:MAX_PROJECTOR_COUNT])
        ]
        return grid

    def _read_settings(self) -> SiteSettings:
        values = {
            name: field.get_value() for form in self._forms for name, field in form.fields.items()
        }
        if not values["hours"].strip():  # A stored "" means always open, and None the venue's.
            values["hours"] = "" if self._settings.hours == "" else None
        return self._settings.changed(
            **values,
            is_locked=self.lock_checkbox.isChecked(),
            projector_addresses=tuple(row.address for row in self.projector_rows if row.address),
        )

    def _update_hints(self) -> None:
        if not self._forms:
            return
        self._autostart_label.setText(", ".join(path.name for path in self._autostart_paths))
        access = self.access_field.get_value()
        url = get_status_page_url(access, self._forms[2].fields["status_port"].get_value())
        self._url_label.setText("" if access is StatusPageAccess.OFF else f"While playing: {url}")
        hours = self.hours_field.get_value().strip() or self._fallback_hours
        try:
            schedule = parse_schedule(hours or "", self.holidays_field.get_value()[:4000])
        except ErrantError as error:
            self._schedule_label.setText(str(error))
            return
        now = datetime.now()
        state = "Open now" if schedule.is_open(now) else schedule.format_closure(now)
        self._schedule_label.setText("" if hours is None else f"{state}. It is {now:%A %H:%M}.")

    def _on_autostart_clicked(self, is_checked: bool) -> None:
        if is_checked:
            self.lock_checkbox.setChecked(True)
            if not self._autostart_paths:
                self._prompt_for_files()

    def _prompt_for_files(self) -> None:
        file_names, _ = QFileDialog.getOpenFileNames(
            self, "Play at Login", str(Path.home()), "Video (*.mp4 *.mov);;All files (*)"
        )
        self._autostart_paths = list(map(Path, file_names)) or self._autostart_paths
        if file_names or not self._autostart_paths:
            self.autostart_checkbox.setChecked(bool(file_names))
        self._update_hints()

    def _test_projectors(self) -> None:
        executor = ThreadPoolExecutor(MAX_PROJECTOR_COUNT)
        for row in self.projector_rows:
            row.result_label.setText("Asking…")
            row.result_label.setVisible(bool(row.address))
            if row.address:
                row.pending_status = executor.submit(
                    partial(_read_status, row.address, row.password_edit.text())
                )
        executor.shutdown(wait=False)
        self._result_timer.start()

    def _show_test_results(self) -> None:
        for row in self.projector_rows:
            row.show_result()
        if not any(row.pending_status for row in self.projector_rows):
            self._result_timer.stop()
            self.adjustSize()

    def apply_changes(self) -> None:
        settings = self._read_settings()
        paths = self._autostart_paths if self.autostart_checkbox.isChecked() else []
        if paths and paths != self._installed_paths:
            create_player_config(paths)
        passwords = {row.address: row.password_edit.text() for row in self.projector_rows}
        save_site_settings(settings, passwords)
        if paths and paths != self._installed_paths:
            autostart.install_autostart(paths)
        elif self._installed_paths and not paths:
            autostart.remove_autostart()


def _read_status(address: str, password: str) -> ProjectorStatus:
    return PJLinkClient(address, validate_password(password)).read_status()
