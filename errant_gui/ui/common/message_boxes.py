"""Error, information and confirmation boxes of the main window."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget


class MessageBoxes:
    """Opens window-modal, plain-text message boxes without blocking the event loop."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self.error_box: QMessageBox | None = None

    def create_message_box(self, text: str) -> QMessageBox:
        message_box = QMessageBox(QMessageBox.Icon.NoIcon, "Errant", "", parent=self._window)
        message_box.setTextFormat(Qt.TextFormat.PlainText)
        message_box.setText(text)
        message_box.setContentsMargins(0, 10, 10, 6)
        message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        return message_box

    def show_error(self, error: object) -> None:
        """Show `error`. Further errors are appended to the open box, up to 1,500 characters."""
        if self.error_box is None:
            self.error_box = self.create_message_box(str(error))
            self.error_box.finished.connect(self._on_error_box_finished)
            self.error_box.open()
        elif str(error) not in (current_text := self.error_box.text()) and len(current_text) < 1500:
            self.error_box.setText(f"{current_text}\n\n{error}")

    def _on_error_box_finished(self) -> None:
        self.error_box = None

    def show_message(self, message: str) -> None:
        self.create_message_box(message).open()

    def ask_confirmation(
        self, question: str, button_text: str, on_confirmed: Callable[[], None]
    ) -> None:
        message_box = self.create_message_box(question)
        message_box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
        message_box.addButton(button_text, QMessageBox.ButtonRole.AcceptRole).clicked.connect(
            on_confirmed
        )
        message_box.open()
