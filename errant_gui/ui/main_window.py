"""The main window. It can show the welcome screen before the analysis code is imported."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QObject, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QComboBox, QMainWindow, QWidget

from errant_gui.core.errors import WriteError
from errant_gui.ui.common.command import MENU_TITLES
from errant_gui.ui.common.opengl import prepare_window_for_opengl
from errant_gui.ui.common.user_settings import open_user_settings
from errant_gui.ui.common.widgets import CompactStackedWidget
from errant_gui.ui.common.win32 import set_full_screen_border
from errant_gui.ui.wall.launcher_lookup import confirm_stop_presenting
from errant_gui.ui.welcome import WelcomeScreen
lazy from errant_gui.ui.common.page import NOTES_DOCK, TIMELINE_DOCK, PageWidget
lazy from errant_gui.ui.export_prompts import confirm_quit
lazy from errant_gui.ui.file_prompts import open_paths
lazy from errant_gui.ui.help import show_help
lazy from errant_gui.ui.panels.note_editor import NoteEditorPopup

if TYPE_CHECKING:
    from errant_gui.project.edits import Note
    from errant_gui.render.view_state import PageKind
    from errant_gui.session.audio_player import AudioPlayer
    from errant_gui.session.editor import ProjectEditor
    from errant_gui.session.file_operations import FileOperations
    from errant_gui.session.session import Session
    from errant_gui.session.thumbnails import ThumbnailCache
    from errant_gui.ui.analysis_upgrade import UpgradeBanner
    from errant_gui.ui.central_widget import CentralWidget
    from errant_gui.ui.command_actions import CommandActions
    from errant_gui.ui.common.context import AppContext
    from errant_gui.ui.common.message_boxes import MessageBoxes
    from errant_gui.ui.dock_manager import DockManager
    from errant_gui.ui.panels.dictionary import DictionaryPanel
    from errant_gui.ui.panels.notes import NotesPanel
    from errant_gui.ui.panels.shot_list import ShotListView
    from errant_gui.ui.panels.status_bar import AnalysisStatusBar
    from errant_gui.ui.panels.style import StylePanel
    from errant_gui.ui.panels.sub_dictionaries import SubDictionaryPanel
    from errant_gui.ui.timeline.timeline import TimelineWidget
    from errant_gui.ui.timeline.transport_bar import TransportBar

_TITLE_BAR_HEIGHT = 30
_KEYS_BY_WIDGET_TYPE = {
    QAbstractButton: (Qt.Key.Key_Space,),
    QComboBox: (Qt.Key.Key_Space, Qt.Key.Key_Up, Qt.Key.Key_Down),
}


class _MainThreadQueue(QObject):
    """Runs functions emitted from other threads on the main thread."""

    function_queued = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.is_open = True
        self.function_queued.connect(self._run_function, Qt.ConnectionType.QueuedConnection)

    def _run_function(self, function: Callable[[], object]) -> None:
        if self.is_open:
            function()


class MainWindow(QMainWindow):
    """The main window. It implements `WindowControls`.

    The attributes declared below exist after `window_builder.build_panels` has run.
    """

    window_state_changed = Signal()

    context: AppContext
    session: Session
    editor: ProjectEditor
    file_operations: FileOperations
    message_boxes: MessageBoxes
    thumbnails: ThumbnailCache
    command_actions: CommandActions
    audio_player: AudioPlayer
    central_widget: CentralWidget
    status_bar: AnalysisStatusBar
    upgrade_banner: UpgradeBanner
    shot_list: ShotListView
    notes_panel: NotesPanel
    sub_dictionary_panel: SubDictionaryPanel
    dictionary_panel: DictionaryPanel
    style_panel: StylePanel
    transport_bar: TransportBar
    timeline: TimelineWidget
    dock_manager: DockManager

    def __init__(self) -> None:
        super().__init__()
        self.main_thread_queue = _MainThreadQueue()
        self.has_panels = False
        self._tab_focused_widget: QWidget | None = None
        self.setWindowTitle("Errant")
        self.menus = {title: self.menuBar().addMenu(title) for title in MENU_TITLES}
        self.welcome_screen = WelcomeScreen()
        self.screen_stack = CompactStackedWidget()
        self.screen_stack.addWidget(self.welcome_screen)
        self.setCentralWidget(self.screen_stack)
        self.statusBar().setSizeGripEnabled(False)
        prepare_window_for_opengl(self)
        available_size = self.screen().availableGeometry().size()
        self.resize(QSize(1440, 860).boundedTo(available_size - QSize(0, _TITLE_BAR_HEIGHT)))
        if isinstance(geometry := open_user_settings().value("geometry"), QByteArray):
            self.restoreGeometry(geometry)

    def get_current_page(self) -> PageWidget | None:
        return self.central_widget.current_page

    def get_page(self, page: PageKind) -> PageWidget:
        return self.central_widget.get_page_widget(page)

    def get_magnification(self) -> float | None:
        """Return the motion magnification of the canvas, or None before its first scene."""
        scene_result = self.central_widget.scene_result
        return scene_result.magnification if scene_result else None

    def show_status(self, text: str) -> None:
        self.central_widget.status_label.set_text(text)

    def focus_note_search(self) -> None:
        self.dock_manager.show_dock(NOTES_DOCK)
        self.notes_panel.search_edit.setFocus()
        self.notes_panel.search_edit.selectAll()

    def is_timeline_hovered(self) -> bool:
        return self.transport_bar.underMouse() or self.timeline.underMouse()

    def zoom_timeline(self, factor: float) -> None:
        self.timeline.zoom(factor)

    def reset_style(self) -> None:
        self.style_panel.reset_style()

    def reset_layout(self) -> None:
        self.dock_manager.reset_layout()

    def open_paths(self, paths: Sequence[Path]) -> None:
        open_paths(self.context, paths)

    def open_note_editor(self, note: Note | None = None) -> None:
        """Open the note editor on `note` of the current film, or on a new note if it is None."""
        self._close_note_editors()
        corner = self.central_widget.mapTo(self, QPoint(12, self.central_widget.height() - 12))
        NoteEditorPopup(self, self.session, self.editor, note).show_at(corner)

    def _close_note_editors(self) -> None:
        for popup in self.findChildren(NoteEditorPopup):
            popup.save_and_close()

    def close_project(self) -> None:
        self._close_note_editors()
        with suppress(WriteError):  # A project that cannot be written must still close.
            self.style_panel.save_style()
        self.session.detach_project()

    def begin_timecode_entry(self, initial_text: str) -> None:
        if not self.isFullScreen():
            self.dock_manager.show_dock(TIMELINE_DOCK)
        self.transport_bar.timecode_field.begin_entry(initial_text)

    def show_help(self) -> None:
        show_help(self)

    def toggle_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)
        set_full_screen_border(self, True)

    def reset_view(self) -> None:
        """Leave full screen if it is active; otherwise clear solo, zoom and extrapolation."""
        if self.isFullScreen():
            self.toggle_full_screen()
        else:
            self.session.set_view(
                solo_layer=None,
                selected_layer=None,
                enlarged_layer=None,
                zoom=1.0,
                center=(0.5, 0.5),
                extrapolated_frames=None,
            )

    def event(self, event: QEvent) -> bool:
        """Let a control override the playhead shortcuts only if it was focused with Tab."""
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            control = self.focusWidget()
            handled_keys = (
                keys
                for widget_type, keys in _KEYS_BY_WIDGET_TYPE.items()
                if isinstance(control, widget_type)
            )
            if control is self._tab_focused_widget and event.key() in next(handled_keys, ()):
                event.accept()
                return True
        return super().event(event)

    def focusNextPrevChild(self, next: bool) -> bool:
        has_moved = super().focusNextPrevChild(next)
        # Qt also calls this when the focused widget is hidden or disabled.
        is_keyboard_change = self.testAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)
        self._tab_focused_widget = self.focusWidget() if is_keyboard_change else None
        return has_moved

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.WindowStateChange:
            self.window_state_changed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.open_paths([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not (self.has_panels and self.main_thread_queue.is_open):
            return
        if not (confirm_stop_presenting(self) and confirm_quit(self.context)):
            event.ignore()
            return
        self.main_thread_queue.is_open = False
        open_user_settings().setValue("geometry", self.saveGeometry())
        self.dock_manager.save_layout()
        self.hide()
        self.audio_player.close()
        self.file_operations.close()
        self.close_project()
        self.thumbnails.close()
        self.central_widget.shut_down()
