"""The Programme page: a preview above the lists of available shots and of cues."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSplitter, QVBoxLayout, QWidget

from errant_gui.core import text_format
from errant_gui.installation.programme.cue import Cue
from errant_gui.installation.programme.model import Card, Clip, Programme, ProgrammeEntry
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.render.qt.style import THEME_COLORS
from errant_gui.render.scene import Scene
from errant_gui.session.playback import MAX_SPEED
from errant_gui.session.thumbnails import ThumbnailCache
from errant_gui.ui.common import theme
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.page import PageWidget
from errant_gui.ui.common.widgets import (
    STRETCH,
    ElidedLabel,
    create_label,
    create_tool_button,
    format_tooltip,
    populate_layout,
)
from errant_gui.ui.programme.controller import PreviewController
from errant_gui.ui.programme.editor import ProgrammeEditor
from errant_gui.ui.programme.inspector import EntryTransform, ProgrammeInspector
from errant_gui.ui.programme.lists import (
    AvailableShotList,
    CueList,
    format_cue_title,
)
from errant_gui.ui.programme.preview import ProgrammePreviewWidget
from errant_gui.ui.programme.thumbnail_list import ThumbnailListView
lazy from errant_gui.publishing.figures.source import ViewSnapshot

_SAVE_INTERVAL_MS = 80
"""Minimum interval between saves while a slider is dragged or text is typed."""


def _create_list_pane(
    title: str, tools: Sequence[QWidget | None], list_view: ThumbnailListView
) -> QWidget:
    pane = QWidget()
    toolbar = QWidget()
    heading = create_label(title.upper(), "heading")
    populate_layout(QHBoxLayout(toolbar), heading, 8, *tools, margins=(6, 0, 4, 0), spacing=2)
    toolbar.setFixedHeight(34)
    populate_layout(QVBoxLayout(pane), toolbar, list_view, margins=(6, 0, 2, 0), spacing=0)
    return pane


def _create_splitter(
    orientation: Qt.Orientation, *weighted_widgets: tuple[QWidget, int]
) -> QSplitter:
    splitter = QSplitter(orientation, childrenCollapsible=False, handleWidth=1)
    splitter.setStyleSheet(f"QSplitter::handle {{ background: {THEME_COLORS['edge']} }}")
    for widget, _ in weighted_widgets:
        splitter.addWidget(widget)
    splitter.setSizes([100 * weight for _, weight in weighted_widgets])
    return splitter


class ProgrammePage(PageWidget):
    default_docks = ()

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.session, context.editor)
        self._show_status = context.show_status
        self.preview_controller = preview_controller = PreviewController(self.session)
        self._thumbnails = ThumbnailCache(self.session.dispatch)
        self.preview_widget = ProgrammePreviewWidget(
            self.session, preview_controller, self._thumbnails, context.actions
        )
        self.shot_list = AvailableShotList(self._thumbnails)
        self.cue_list = CueList(self._thumbnails)
        self.settings_panel = self.inspector = ProgrammeInspector()
        self.film_selector = QComboBox()
        self._default_label = ElidedLabel()
        self.film_selector.setToolTip(format_tooltip("The film whose shots are listed."))
        self.film_selector.setAccessibleName("Film")
        self.film_selector.setFixedWidth(190)
        self.film_selector.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._order: RunningOrder | None = None
        self._pending_edit: tuple[str, Callable[[], object]] | None = None
        self._save_timer = QTimer(self, singleShot=True, interval=_SAVE_INTERVAL_MS)
        self._build_layout(context)
        self.focus_target = self.cue_list

        self.command_overrides = {
            "play": preview_controller.toggle_playback,
            "stop": partial(preview_controller.play, 0),
            "forwards": partial(self._shuttle_playback, 1),
            "backwards": partial(self._shuttle_playback, -1),
            "previous_frame": partial(self._step_frames, -1),
            "next_frame": partial(self._step_frames, 1),
            "previous_shot": partial(self._step_cue, -1),
            "next_shot": partial(self._step_cue, 1),
            "start": partial(preview_controller.seek, 0),
            "add_to_programme": self._add_selected_shots,
            "mark_in": partial(self._trim_at_playhead, is_in_point=True),
            "mark_out": partial(self._trim_at_playhead, is_in_point=False),
            "clear_marks": partial(self._trim_selection, None),
            "undo": partial(self._run_after_pending_edit, self.editor.undo),
            "redo": partial(self._run_after_pending_edit, self.editor.redo),
        }
        self._save_timer.timeout.connect(self._flush_pending_edit)
        preview_controller.order_changed.connect(self._show_order)
        preview_controller.position_changed.connect(self._show_position)
        self.film_selector.activated.connect(self._update_shot_list)
        self.shot_list.add_requested.connect(self._add_selected_shots)
        self.cue_list.selection_dropped.connect(self._on_selection_dropped)
        self.cue_list.selectionModel().selectionChanged.connect(self._show_selection)
        self.cue_list.selectionModel().currentRowChanged.connect(self._seek_to_current_row)
        self.cue_list.doubleClicked.connect(self._seek_to_current_row)
        self.inspector.entries_changed.connect(self._on_entries_changed)
        self.inspector.trim_panel.passage_edited.connect(self._trim_selection)
        self.inspector.programme_changed.connect(self._on_programme_changed)

    def _create_list_action(
        self, text: str, icon_name: str, shortcuts: str, callback: Callable[[], object]
    ) -> QAction:
        """Create an action whose space-separated `shortcuts` work while the cue list has focus."""
        action = QAction(theme.get_icon(icon_name), text, self.cue_list)
        action.setShortcuts([QKeySequence(key) for key in shortcuts.split()])
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{text} ({shortcut_text})" if shortcuts else text)
        action.triggered.connect(lambda: callback())
        self.cue_list.addAction(action)
        return action

    def _build_layout(self, context: AppContext) -> None:
        self._selection_actions = [
            self._create_list_action(
                "Move Earlier", "arrow-up", "Ctrl+Up", partial(self._move_selection, -1)
            ),
            self._create_list_action(
                "Move Later", "arrow-down", "Ctrl+Down", partial(self._move_selection, 1)
            ),
            self._create_list_action(
                "Remove", "playlist-remove", "Del Backspace", self._remove_selection
            ),
        ]
        clear_action = self._create_list_action(
            "Remove All", "delete-sweep-outline", "", self._remove_all
        )
        add_shot_action, add_card_action, reset_action = (
            context.actions[name] for name in ("add_to_programme", "add_card", "reset_programme")
        )
        tools = [
            create_tool_button(action, 16)
            for action in (add_card_action, *self._selection_actions, clear_action, reset_action)
        ]
        list_splitter = _create_splitter(
            Qt.Orientation.Horizontal,
            (
                _create_list_pane(
                    "Shots",
                    [self.film_selector, STRETCH, create_tool_button(add_shot_action, 16)],
                    self.shot_list,
                ),
                43,
            ),
            (_create_list_pane("Programme", [self._default_label, *tools], self.cue_list), 57),
        )
        page_splitter = _create_splitter(
            Qt.Orientation.Vertical, (self.preview_widget, 57), (list_splitter, 43)
        )
        populate_layout(QVBoxLayout(self), page_splitter)

    def get_scene(self) -> Scene | None:
        return self.preview_widget.scene_view.scene if self.preview_widget.scene_view else None

    def showEvent(self, _: object) -> None:
        self.preview_widget.update_preview_size()

    def hideEvent(self, _: object) -> None:
        self._flush_pending_edit()
        self.preview_controller.set_canvases(())
        self._thumbnails.discard_requests()

    def capture_view(self, snapshot: ViewSnapshot) -> ViewSnapshot:
        self.preview_controller.play(0)
        return replace(snapshot, programme_frame=self.preview_controller.frame)

    def shut_down(self) -> None:
        self.preview_controller.close()
        self._thumbnails.close()
        if self.preview_widget.scene_view:
            self.preview_widget.scene_view.close()

    def _show_order(self) -> None:
        previous_order = self._order
        order = self.preview_controller.order
        self._order = order
        self.cue_list.show_order(order)
        self._default_label.set_text(
            "every shot that moves" if order and order.programme.entries is None else ""
        )
        self._update_shot_list()
        if order and order.cues and not (previous_order and previous_order.cues):
            self.cue_list.select_rows([0])
        self._show_selection()
        self._show_position()

    def _update_shot_list(self) -> None:
        films = list(self.session.project.films.values()) if self.session.project else []
        names = ["All films", *(film.caption for film in films)]
        if names != [self.film_selector.itemText(row) for row in range(self.film_selector.count())]:
            self.film_selector.clear()
            self.film_selector.addItems(names)
        selected_index = self.film_selector.currentIndex()
        self.shot_list.show_films(
            films[selected_index - 1 : selected_index] if selected_index else films, self._order
        )

    def _show_selection(self) -> None:
        rows = self.cue_list.selected_rows
        for action in self._selection_actions:
            action.setEnabled(bool(rows))
        if self._order and self._pending_edit is None:
            cues = self._order.cues
            self.inspector.show_cues(self._order, [cues[row] for row in rows if row < len(cues)])

    @property
    def _playing_cue(self) -> Cue | None:
        cue_frames = (
            self._order.get_cue_frames(self.preview_controller.frame) if self._order else []
        )
        return cue_frames[0].cue if cue_frames else None

    def _show_position(self) -> None:
        cue = self._playing_cue
        self.cue_list.set_playing_cue(cue)
        status_texts = (
            [f"{format_cue_title(cue)} of {cue.film.caption}"] if cue and cue.film else []
        )
        if cue and cue.speed < 1:
            status_texts.append(
                "synthetic frames" if self.preview_controller.is_ready else "preparing slow motion…"
            )
        if self._order and self._order.pending_cues:
            status_texts.append(
                f"{text_format.format_count(len(self._order.pending_cues), 'shot')} not "
                "analysed yet"
            )
        if self.isVisible():
            self._show_status(" · ".join(status_texts))

    def _seek_to_cue(self, cue: Cue) -> None:
        """Seek to the start of `cue`, or if paused to its middle, clear of its transitions."""
        if cue.frame_count:
            self.preview_controller.seek(
                cue.start + (0 if self.preview_controller.speed else cue.frame_count // 2)
            )

    def _seek_to_current_row(self) -> None:
        self._flush_pending_edit()
        row = self.cue_list.currentIndex().row()
        if self._order and 0 <= row < len(self._order.cues):
            self._seek_to_cue(self._order.cues[row])

    def _shuttle_playback(self, direction: int) -> None:
        self.preview_controller.play(
            direction * min(max(2 * self.preview_controller.speed * direction, 1), MAX_SPEED)
        )

    def _step_frames(self, frame_offset: int) -> None:
        self.preview_controller.play(0)
        self.preview_controller.seek(self.preview_controller.frame + frame_offset)

    def _step_cue(self, direction: int) -> None:
        if self._order and (cue := self._playing_cue):
            playable_cues = self._order.playable_cues
            cue = playable_cues[(playable_cues.index(cue) + direction) % len(playable_cues)]
            self.cue_list.select_rows([self._order.cues.index(cue)])
            self._seek_to_cue(cue)

    def _apply_edit(self, edit: Callable[[ProgrammeEditor], Sequence[int]]) -> None:
        """Apply `edit` to the current programme and select the rows that it returns."""
        self._flush_pending_edit()
        if order := self.preview_controller.sync_order():
            rows = edit(ProgrammeEditor(self.editor, order))
            self.preview_controller.sync_order()
            self.cue_list.select_rows(rows)

    def _on_selection_dropped(self, source: ThumbnailListView, target_row: int) -> None:
        if source is self.cue_list:
            self._apply_edit(
                lambda programme_editor: programme_editor.move_entries(
                    self.cue_list.selected_rows, target_row
                )
            )
        else:
            self._apply_edit(
                lambda programme_editor: programme_editor.insert_entries(
                    "Add to Programme", self.shot_list.selected_clips, target_row
                )
            )
        self._seek_to_current_row()

    def _add_selected_shots(self) -> None:
        if self.shot_list.selected_rows:
            self._on_selection_dropped(
                self.shot_list,
                max(self.cue_list.selected_rows, default=self.cue_list.row_count - 1) + 1,
            )
        else:
            self.session.notification_posted.emit(
                "Select the shots to add first, in the list at the left."
            )

    def add_card(self) -> None:
        self.preview_controller.play(0)
        target_row = min(self.cue_list.selected_rows, default=0)
        self._apply_edit(
            lambda programme_editor: programme_editor.insert_entries(
                "Add Title Card", [Card()], target_row
            )
        )
        self._seek_to_current_row()
        self.inspector.card_text_fields[0].text_edit.setFocus()

    def _move_selection(self, direction: int) -> None:
        if rows := self.cue_list.selected_rows:
            self._on_selection_dropped(
                self.cue_list, rows[0] - 1 if direction < 0 else rows[-1] + 2
            )

    def _trim_rows(self, rows: Sequence[int], frames: range | None) -> None:
        """Trim the clip in `rows` to the film frames `frames`. None resets every clip's trim."""
        film = self._order.cues[rows[0]].film if self._order and rows else None

        def trim_entry(entry: ProgrammeEntry) -> ProgrammeEntry:
            if not isinstance(entry, Clip):
                return entry
            return entry.with_passage(film, frames) if film and frames else entry.changed(trim=None)

        self._apply_edit(
            lambda programme_editor: programme_editor.update_entries(
                "Trim Shot", rows, trim_entry, object()
            )
        )

    def _trim_selection(self, frames: range | None) -> None:
        self._trim_rows(self.cue_list.selected_rows, frames)

    def _trim_at_playhead(self, is_in_point: bool) -> None:
        order = self._order
        cue = self._playing_cue
        if not (order and cue and cue.shot):
            return
        row = order.cues.index(cue)
        frame = int(cue.get_film_position(self.preview_controller.frame - cue.start, order.rate))
        passage = cue.passage
        self._trim_rows(
            [row], range(frame, passage.stop) if is_in_point else range(passage.start, frame + 1)
        )
        if self._order:
            cue = self._order.cues[row]
            self.preview_controller.seek(cue.start + (0 if is_in_point else cue.frame_count - 1))

    def _remove_selection(self) -> None:
        self._apply_edit(
            lambda programme_editor: programme_editor.remove_entries(self.cue_list.selected_rows)
        )
        self._seek_to_current_row()

    def _remove_all(self) -> None:
        self._apply_edit(
            lambda programme_editor: programme_editor.remove_entries(range(self.cue_list.row_count))
        )

    def _on_entries_changed(self, undo_label: str, transform: EntryTransform, name: str) -> None:
        if self._pending_edit and self._pending_edit[0] != name:
            self._flush_pending_edit()
        rows = self.cue_list.selected_rows

        def save_edit() -> None:
            if order := self.preview_controller.sync_order():
                ProgrammeEditor(self.editor, order).update_entries(
                    undo_label, rows, transform, name
                )
                self.preview_controller.sync_order()

        self._pending_edit = name, save_edit
        if not self._save_timer.isActive():
            self._save_timer.start()

    def _flush_pending_edit(self) -> None:
        pending_edit = self._pending_edit
        self._pending_edit = None
        if pending_edit:
            _, save_edit = pending_edit
            save_edit()

    def _run_after_pending_edit(self, command: Callable[[], object]) -> None:
        self._flush_pending_edit()
        command()
        self.preview_controller.sync_order()

    def _on_programme_changed(self, name: str, value: object) -> None:
        self._flush_pending_edit()
        if project := self.session.project:
            programme = project.get_document(Programme).changed(**{name: value})
            self.editor.set_document("Programme Settings", programme, name)
