import subprocess
import sys
from importlib.util import find_spec

from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QTextBrowser

from errant_gui.core.log import get_log_path
from errant_gui.ui.app import PRELOADED_MODULES
from errant_gui.ui.commands import COMMANDS, MENUS, format_shortcuts
from errant_gui.ui.common.application import get_application


def send_file_open_events(film_path):
    application = get_application()
    opened_paths = []
    application.paths_opened.connect(opened_paths.extend)
    for path in (sys.orig_argv[0], str(film_path)):
        application.sendEvent(application, QFileOpenEvent(path))
    return opened_paths


def test_file_open_event_ignores_command_line_arguments(run_in_subprocess, film_path):
    """An earlier export may have given this process a plain `QApplication`, so use another."""
    assert run_in_subprocess(send_file_open_events, film_path) == [film_path]


def test_help_dialog_lists_shortcuts_method_and_log_path(start_window):
    window_driver = start_window()
    window_driver.press_keys("F1")
    pages = {
        page.accessibleName(): page.toPlainText()
        for page in window_driver.window.findChildren(QTextBrowser)
    }
    for command in (
        entry for menu in MENUS.values() for entry in menu if entry and entry.shortcuts
    ):
        assert f"{format_shortcuts(command)[0]}\n{command.text.rstrip('…')}" in pages["Keys"]
    assert "streakline" in pages["Method"]
    assert str(get_log_path()) in pages["About"]


def test_command_names_and_shortcuts_are_unique():
    names = [command.name for command in COMMANDS]
    shortcuts = [shortcut for command in COMMANDS for shortcut in command.shortcuts.split()]
    assert len(set(names)) == len(names)
    assert len(set(shortcuts)) == len(shortcuts)


def test_mute_state_persists_after_restart(window_driver, start_window):
    assert not window_driver.window.audio_player.is_muted
    window_driver.press_keys("A")
    assert window_driver.window.audio_player.is_muted
    window_driver.window.close()
    assert start_window().window.command_actions["mute"].isChecked()


def test_welcome_screen_and_panels_do_not_import_engine():
    script = (
        "import sys, errant_gui.cli.main, errant_gui.ui.app as app\n"
        "window = app.show_welcome_window()\n"
        "print(sorted({'av', 'cv2', 'numba', 'pydantic'} & sys.modules.keys()))\n"
        "app.build_panels(window)\n"
        "print(sorted({'av', 'cv2', 'loky', 'numba', 'vispy'} & sys.modules.keys()))\n"
        "window.close()"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
    assert output.split() == ["[]", "[]"]


def test_preloaded_modules_exist():
    assert [name for name in PRELOADED_MODULES if find_spec(name) is None] == []
