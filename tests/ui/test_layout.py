from PySide6.QtWidgets import QApplication

from errant_gui.ui.settings_dialogs import FormDialog


def test_window_and_dock_widths_survive_visit_to_another_workspace(window_driver):
    window = window_driver.window

    def get_widths():
        QApplication.processEvents()
        docks = [dock for dock in window.dock_manager.docks if dock.isVisible()]
        return [widget.width() for widget in (window, *docks)]

    expected_widths = get_widths()
    window_driver.press_keys("Ctrl+Shift+B")
    assert get_widths() != expected_widths
    window_driver.press_keys("Ctrl+2")
    assert get_widths() == expected_widths


def test_error_message_enlarges_but_never_shrinks_dialog(qtbot):
    dialog = FormDialog(None, "Title")
    qtbot.addWidget(dialog)
    dialog.build_layout()
    dialog.resize(500, 200)
    dialog.show()
    dialog.show_error("Short.")
    assert dialog.size().toTuple() == (500, 200)
    dialog.show_error("A long message. " * 80)
    label = dialog.error_label
    qtbot.waitUntil(lambda: label.height() >= label.heightForWidth(label.width()))
    assert dialog.width() == 500
    assert dialog.height() > 200
