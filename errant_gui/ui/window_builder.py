"""Construction of the main window's panels, docks and pages."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QVBoxLayout, QWidget

from errant_gui.render.view_state import PageKind
from errant_gui.session import recent_projects
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.file_operations import FileOperations
from errant_gui.session.session import Session
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.analysis_upgrade import UpgradeBanner
from errant_gui.ui.audio_commands import create_audio_player
from errant_gui.ui.central_widget import CentralWidget
from errant_gui.ui.command_actions import CommandActions
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.message_boxes import MessageBoxes
from errant_gui.ui.common.page import (
    DICTIONARY_DOCK,
    NOTES_DOCK,
    SETTINGS_DOCK,
    SHOTS_DOCK,
    STYLE_DOCK,
    SUB_DICTIONARIES_DOCK,
    TIMELINE_DOCK,
    PageWidget,
)
from errant_gui.ui.common.widgets import (
    CompactStackedWidget,
    PanelDock,
    create_tool_button,
    escape_mnemonics,
    populate_layout,
)
from errant_gui.ui.dock_manager import DockManager
from errant_gui.ui.file_prompts import prompt_cut_conflict, prompt_shot_list_unit
from errant_gui.ui.main_window import MainWindow
from errant_gui.ui.panels.dictionary import DictionaryPanel
from errant_gui.ui.panels.notes import NotesPanel
from errant_gui.ui.panels.shot_list import ShotListView
from errant_gui.ui.panels.status_bar import AnalysisStatusBar
from errant_gui.ui.panels.style import StylePanel
from errant_gui.ui.panels.sub_dictionaries import SubDictionaryPanel
from errant_gui.ui.relink_prompts import connect_relink_prompts
from errant_gui.ui.restore_prompts import prompt_retry_edit, show_error
from errant_gui.ui.timeline.timeline import TimelineWidget
from errant_gui.ui.timeline.transport_bar import TransportBar
lazy from errant_gui.ui.comparison.page import FilmsPage
lazy from errant_gui.ui.corpus.shots_page import ShotsPage
lazy from errant_gui.ui.corpus.statistics_page import StatisticsPage
lazy from errant_gui.ui.futures.page import FuturesPage
lazy from errant_gui.ui.matching.page import MatchesPage
lazy from errant_gui.ui.programme.page import ProgrammePage
lazy from errant_gui.ui.side_by_side.page import SideBySidePage
lazy from errant_gui.ui.wall.page import WallPage


def build_panels(window: MainWindow) -> None:
    """Complete `window`, which until now shows only the welcome screen."""
    _MainWindowBuilder(window)
    window.has_panels = True
    window.setAcceptDrops(True)


class _MainWindowBuilder(QObject):
    """Creates the panels, connects them to one session, and keeps the window in sync with it."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        window.session = session = Session(window.main_thread_queue.function_queued.emit)
        window.editor = editor = ProjectEditor(session)
        window.file_operations = file_operations = FileOperations(session, editor)
        window.message_boxes = MessageBoxes(window)
        window.thumbnails = thumbnails = ThumbnailCache(session.dispatch)
        session.refreshed.connect(
            lambda: None if session.project else thumbnails.discard_requests()
        )
        window.command_actions = actions = CommandActions(window, window.menus)
        window.audio_player = create_audio_player(session, actions["mute"])
        window.context = context = AppContext(
            window=window,
            controls=window,
            session=session,
            editor=editor,
            file_operations=file_operations,
            thumbnails=thumbnails,
            audio_player=window.audio_player,
            message_boxes=window.message_boxes,
            actions=actions,
            show_status=window.show_status,
        )
        actions.connect_commands(context)
        session.error_raised.connect(lambda error: show_error(context, error))
        editor.edit_blocked.connect(lambda error, retry: prompt_retry_edit(context, error, retry))
        file_operations.ambiguous_shot_list_found.connect(
            lambda path, error: prompt_shot_list_unit(context, path, error)
        )
        connect_relink_prompts(context)
        file_operations.cut_conflict_found.connect(
            lambda imported: prompt_cut_conflict(context, imported)
        )
        window.welcome_screen.connect_actions(
            actions,
            self._get_recent_projects,
            lambda directory: file_operations.open_paths([directory]),
        )

        window.central_widget = CentralWidget(session, actions, self._create_page)
        window.screen_stack.addWidget(window.central_widget)
        if not window.menuBar().isNativeMenuBar():  # On macOS, the menu bar is outside the window.
            window.menuBar().setCornerWidget(window.central_widget.workspace_switcher)
        window.status_bar = AnalysisStatusBar(session, actions)
        window.setStatusBar(window.status_bar)
        window.upgrade_banner = UpgradeBanner(context)
        window.status_bar.addPermanentWidget(window.upgrade_banner)
        window.upgrade_banner.update_visibility()
        window.shot_list = ShotListView(session, thumbnails)
        window.notes_panel = NotesPanel(session, editor)
        window.sub_dictionary_panel = SubDictionaryPanel(session, editor)
        window.dictionary_panel = DictionaryPanel(session, editor)
        window.style_panel = StylePanel(session, editor)
        window.transport_bar = TransportBar(session, actions)
        window.timeline = TimelineWidget(session, editor, thumbnails)
        self._settings_stack = CompactStackedWidget()
        self._settings_stack.addWidget(QWidget())
        window.dock_manager = self._create_docks()
        self._add_menus()

        file_operations.activity_changed.connect(window.status_bar.set_file_activity)
        window.notes_panel.note_opened.connect(window.open_note_editor)
        window.timeline.note_opened.connect(window.open_note_editor)
        window.central_widget.scene_shown.connect(self._show_magnification)
        for signal in (session.refreshed, session.view_changed, session.undo_stack.changed):
            signal.connect(self.update_window)
        window.window_state_changed.connect(self.update_window)
        self.update_window()

    def _create_page(self, page: PageKind) -> PageWidget:
        """Create the widget of `page`. Its module is imported only now, to keep start-up fast."""
        window = self._window
        match page:
            case PageKind.FUTURES:
                return FuturesPage(window.context, window.central_widget.canvas_controller)
            case PageKind.MATCHES:
                return MatchesPage(window.context)
            case PageKind.FILMS:
                return FilmsPage(window.context, window.notes_panel)
            case PageKind.SHOTS:
                return ShotsPage(window.context)
            case PageKind.STATISTICS:
                return StatisticsPage(window.context)
            case PageKind.SIDE_BY_SIDE:
                return SideBySidePage(window.context)
            case PageKind.PROGRAMME:
                return ProgrammePage(window.context)
            case PageKind.WALL:
                return WallPage(window.context)

    def _create_docks(self) -> DockManager:
        window = self._window

        def create_tool_buttons(*action_names: str) -> list[QWidget]:
            return [create_tool_button(window.command_actions[name], 13) for name in action_names]

        timeline_container = QWidget()
        populate_layout(QVBoxLayout(timeline_container), window.timeline, margins=(10, 2, 10, 0))
        return DockManager(
            window,
            PanelDock(SHOTS_DOCK, window.shot_list, *create_tool_buttons("open", "film_settings")),
            PanelDock(NOTES_DOCK, window.notes_panel, *create_tool_buttons("add_note")),
            PanelDock(SUB_DICTIONARIES_DOCK, window.sub_dictionary_panel),
            PanelDock(SETTINGS_DOCK, self._settings_stack),
            PanelDock(
                DICTIONARY_DOCK, window.dictionary_panel, *create_tool_buttons("motion", "method")
            ),
            PanelDock(STYLE_DOCK, window.style_panel, *create_tool_buttons("reset_look")),
            PanelDock(TIMELINE_DOCK, timeline_container, heading=window.transport_bar),
        )

    def _add_menus(self) -> None:
        window = self._window
        actions = self._window.command_actions
        self._recent_menu = QMenu("Open Recent", window)
        self._recent_menu.aboutToShow.connect(self._populate_recent_menu)
        window.menus["&File"].insertMenu(actions["demo"], self._recent_menu)
        docks_menu = QMenu("Panels", window)
        docks_menu.addActions([dock.toggleViewAction() for dock in window.dock_manager.docks])
        window.menus["&View"].insertMenu(actions["reset_layout"], docks_menu)
        cut_actions = [actions[name] for name in ("split", "merge_previous", "merge_next")]
        window.timeline.addActions([*cut_actions, actions["add_note"], actions["correct_camera"]])
        window.timeline.camera_lane_activated.connect(actions["correct_camera"].trigger)
        for widget in (window.timeline, window.shot_list):
            widget.addActions([actions["exclude"], actions["include"]])
        window.shot_list.addActions(
            [*cut_actions[1:], actions["film_settings"], actions["remove_film"]]
        )

    def _get_recent_projects(self) -> list[tuple[str, Path]]:
        return [(entry.title, entry.folder) for entry in recent_projects.list_recent_projects()]

    def _populate_recent_menu(self) -> None:
        self._recent_menu.clear()
        for title, directory in self._get_recent_projects()[:12]:
            self._recent_menu.addAction(
                escape_mnemonics(title),
                partial(self._window.file_operations.open_paths, [directory]),
            )

    def _show_magnification(self) -> None:
        if magnification := self._window.get_magnification():
            self._window.style_panel.show_magnification(magnification)

    def update_window(self) -> None:
        window = self._window
        project = window.session.project
        has_film = window.session.film is not None
        is_canvas_only = has_film and window.isFullScreen()
        # Qt reads "[*]" in a title as a placeholder unless it is doubled.
        name = (
            recent_projects.get_project_title(project).replace("[*]", "[*][*]") if project else ""
        )
        window.setWindowTitle(f"{name} – Errant" if name else "Errant")
        screen = window.central_widget if has_film else window.welcome_screen
        if screen is not window.screen_stack.currentWidget():
            window.screen_stack.setCurrentWidget(screen)
            screen.setFocus()
        self._arrange_docks(has_film and not is_canvas_only)
        for bar in (window.menuBar(), window.status_bar, window.central_widget.tab_bar):
            bar.setVisible(not is_canvas_only)
        window.central_widget.workspace_switcher.setVisible(has_film)
        for dock in window.dock_manager.docks:
            is_empty = (
                dock.objectName() == SETTINGS_DOCK and self._settings_stack.currentIndex() == 0
            )
            dock.toggleViewAction().setEnabled(has_film and not is_canvas_only and not is_empty)
        window.command_actions.update_states()

    def _arrange_docks(self, visible: bool) -> None:
        window = self._window
        page = window.central_widget.current_page
        default_docks = {
            SHOTS_DOCK,
            SUB_DICTIONARIES_DOCK,
            DICTIONARY_DOCK,
            STYLE_DOCK,
            TIMELINE_DOCK,
        }
        if page:
            default_docks = set(page.default_docks)
            if page.settings_panel:
                default_docks.add(SETTINGS_DOCK)
        if page and page.settings_panel:
            if self._settings_stack.indexOf(page.settings_panel) < 0:
                self._settings_stack.addWidget(page.settings_panel)
            self._settings_stack.setCurrentWidget(page.settings_panel)
        else:
            self._settings_stack.setCurrentIndex(0)
        window.dock_manager.switch_layout(
            (window.session.view.page or "Canvas") if visible else None, default_docks
        )
