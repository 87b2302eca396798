"""The Shots page: a table of all films' shots, with its filter and the actions on sets."""

from functools import partial
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from errant_gui.core.text_format import format_count, format_duration
from errant_gui.corpus.columns import sort_summaries
from errant_gui.corpus.selection import describe_filter, filter_summaries
from errant_gui.corpus.settings import ShotFilter
from errant_gui.corpus.summary import ShotSummary
from errant_gui.installation.programme.model import Programme
from errant_gui.project.passages import MAX_PASSAGE_COUNT, MIN_PASSAGE_COUNT, AlignedPassage
from errant_gui.project.shot_sets import FilmShot, ShotSets, remove_set_shots
from errant_gui.render.view_state import PageKind
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.widgets import (
    STRETCH,
    ElidedLabel,
    create_label,
    create_text_button,
    populate_layout,
)
from errant_gui.ui.corpus.base_page import SummaryPage
from errant_gui.ui.corpus.filter_panel import ShotFilterPanel
from errant_gui.ui.corpus.table_view import TABLE_COLUMNS, ShotTableView
from errant_gui.ui.side_by_side.editing import add_passages, save_passages
lazy from errant_gui.ui.corpus.dialogs import SaveSetDialog, TableExportDialog
lazy from errant_gui.ui.corpus.statistics_page import StatisticsPage
lazy from errant_gui.ui.matching.page import MatchesPage

_TARGET_TEXT = "the selected shots, or all that are listed if none is selected"


class ShotsPage(SummaryPage):
    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.focus_target = self.table = ShotTableView(context.thumbnails)
        self.table.setToolTip("Double-click a shot to explore it. Click a heading to sort.")
        self.filter_panel = ShotFilterPanel()
        self.count_label = ElidedLabel("text")
        self.save_button = create_text_button(
            "Save as Set…", "bookmark-plus-outline", f"Name {_TARGET_TEXT}.", self._save_set
        )
        self.exclude_button = create_text_button(
            "Exclude",
            "eye-off-outline",
            "Exclude the selected shots from dictionaries, matching and statistics, or include "
            "them again.",
            self._toggle_exclusion,
        )
        self.programme_button = create_text_button(
            "Add to Programme", "playlist-plus", f"Add {_TARGET_TEXT}.", self._add_to_programme
        )
        self.side_by_side_button = create_text_button(
            "Side by Side",
            "view-column-outline",
            "Play two to four selected shots in sync.",
            self._show_side_by_side,
        )
        self.export_button = create_text_button(
            "Export…", "export-variant", f"Write {_TARGET_TEXT}.", self._export_rows
        )
        toolbar_layout = populate_layout(
            QHBoxLayout(),
            self.count_label,
            *(self.save_button, self.exclude_button, self.side_by_side_button),
            *(self.programme_button, self.export_button),
            margins=(12, 6, 8, 4),
        )
        populate_layout(QVBoxLayout(self), toolbar_layout, self.table, spacing=0)
        self.settings_panel = self._create_sidebar()
        self.command_overrides = {
            "export_figure": self._export_rows,
            "add_passage": lambda: add_passages(context, self._get_selected_passages()),
            "exclude": partial(self._set_exclusion, True),
            "include": partial(self._set_exclusion, False),
        }

        self.filter_panel.edited.connect(self._apply_new_query)
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._apply_new_query)
        self.table.selectionModel().selectionChanged.connect(self._update_controls)
        self.table.doubleClicked.connect(self._open_current_shot)
        for key in ("Return", "Enter"):
            shortcut = QShortcut(key, self.table, self._open_current_shot)
            shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)

    def _create_sidebar(self) -> QWidget:
        self.set_label = create_label("", "faint", wrap=True)
        self.compare_button = create_text_button(
            "Compare", "chart-box-outline", "Show this set's statistics.", self._compare_set
        )
        self.search_button = create_text_button(
            "Search for Matches",
            "magnify",
            "Look in this set's shots for the motion at the playhead.",
            self._search_set,
        )
        self.remove_button = create_text_button(
            "Remove Selected Shots",
            "bookmark-minus-outline",
            "Remove the selected shots from this set.",
            self._remove_from_set,
        )
        self.delete_button = create_text_button(
            "Delete Set",
            "delete-outline",
            "Delete this set. Its shots stay in the project.",
            self._delete_set,
        )
        self._set_buttons = (
            *(self.compare_button, self.search_button),
            *(self.remove_button, self.delete_button),
        )
        sidebar = QWidget()
        sidebar.setMinimumWidth(250)
        populate_layout(
            QVBoxLayout(sidebar),
            *(self.filter_panel, 14, create_label("SET", "heading"), 2, self.set_label),
            *self._set_buttons,
            STRETCH,
            margins=(12, 8, 12, 8),
            spacing=2,
        )
        return sidebar

    def update_content(self) -> None:
        if project := self.session.project:
            self.filter_panel.update_options(project, self.worker.summaries)
        self._update_rows()

    def _apply_new_query(self) -> None:
        self.table.clearSelection()
        self._update_rows()
        self.table.scrollToTop()

    def _update_rows(self) -> None:
        project = self.session.project
        summaries = self.worker.summaries
        rows = (
            filter_summaries(project, summaries, self.filter_panel.get_filter()) if project else []
        )
        header = self.table.horizontalHeader()
        if (section := header.sortIndicatorSection()) >= 0:
            is_descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
            rows = sort_summaries(rows, TABLE_COLUMNS[section].name, is_descending)
        self.table.empty_text = "No shot meets all of these conditions." if summaries else ""
        self.table.set_rows(rows)
        self._update_controls()

    def _update_controls(self) -> None:
        rows, total_count = self.table.shot_model.rows, len(self.worker.summaries)
        selected_rows = self.table.get_selected_rows()
        prefix = f"{len(rows):,} of " if len(rows) < total_count else ""
        phrases = [prefix + format_count(total_count, "shot")]
        if selected_rows:
            phrases.append(f"{len(selected_rows):,} selected")
        if rows:
            phrases.append(format_duration(sum(row.duration for row in selected_rows or rows)))
        self.count_label.set_text(" · ".join(phrases))
        for button in (self.save_button, self.programme_button, self.export_button):
            button.setEnabled(bool(rows))
        is_excluded = selected_rows and all(row.exclusion for row in selected_rows)
        self.exclude_button.setText("Include" if is_excluded else "Exclude")
        self.exclude_button.setEnabled(bool(selected_rows))
        self.side_by_side_button.setEnabled(
            MIN_PASSAGE_COUNT <= len(selected_rows) <= MAX_PASSAGE_COUNT
        )
        set_name = self._get_set_name()
        self.set_label.setText(
            set_name
            or (
                "A set is a named list of shots. Create one with Save as Set, and then choose it "
                "above to compare, search or edit it."
            )
        )
        for button in self._set_buttons:
            button.setVisible(bool(set_name))
        self.remove_button.setEnabled(bool(selected_rows))

    def _get_set_name(self) -> str:
        return self.filter_panel.choice_fields["in_set"].get_value() or ""

    def _get_target_rows(self) -> list[ShotSummary]:
        return self.table.get_selected_rows() or list(self.table.shot_model.rows)

    def _get_target_shots(self) -> list[FilmShot]:
        return [(row.film, row.shot) for row in self._get_target_rows()]

    def _get_selected_passages(self) -> list[AlignedPassage]:
        return [AlignedPassage(row.film, row.shot.frames) for row in self.table.get_selected_rows()]

    def _show_side_by_side(self) -> None:
        if save_passages(self.context, "Side by Side", self._get_selected_passages()):
            self.session.show_view(PageKind.SIDE_BY_SIDE)

    def _open_current_shot(self) -> None:
        index, project = self.table.currentIndex(), self.session.project
        if index.isValid() and project:
            summary = self.table.shot_model.rows[index.row()]
            if summary.film.id in project.films:
                self.session.go_to_frame(summary.film.id, summary.shot.frames.start)
                self.session.show_view(self.session.view.mode)

    def _save_set(self) -> None:
        if project := self.session.project:
            SaveSetDialog(self.context, project, self._get_target_shots()).open()

    def _toggle_exclusion(self) -> None:
        self._set_exclusion(not all(row.exclusion for row in self.table.get_selected_rows()))

    def _set_exclusion(self, is_excluded: bool) -> None:
        project = self.session.project
        rows = self.table.get_selected_rows()
        if not all(row.shot.is_final for row in rows):
            message = "Cut detection has not finished for a selected shot. Try again shortly."
            self.session.notification_posted.emit(message)
            return
        frames_by_film: dict[int, list[range]] = {}
        for row in sorted(rows, key=lambda row: row.key):
            ranges = frames_by_film.setdefault(row.film.id, [])
            frames = row.shot.frames
            is_adjacent = ranges and ranges[-1].stop == frames.start
            ranges.append(range(ranges.pop().start, frames.stop) if is_adjacent else frames)
        edits_by_film = {
            film.id: film.apply_exclusions(frames_by_film[film.id], is_excluded)
            for film in (project.films.values() if project else ())
            if film.id in frames_by_film
        }
        label = "Exclude Shots" if is_excluded else "Include Shots"
        self.editor.set_edits_by_film(label, edits_by_film)

    def _add_to_programme(self) -> None:
        if project := self.session.project:
            programme, shots = project.get_document(Programme), self._get_target_shots()
            self.editor.set_document("Add to Programme", programme.append_shots(shots))
            count_text = format_count(len(shots), "shot")
            self.session.notification_posted.emit(
                f"The programme now has only {count_text}, instead of every shot that moves."
                if programme.entries is None
                else f"Added {count_text} to the end of the programme."
            )

    def _export_rows(self) -> None:
        if project := self.session.project:
            rows = self._get_target_rows()
            is_complete = len(rows) == len(self.table.shot_model.rows)
            shot_filter = self.filter_panel.get_filter() if is_complete else ShotFilter()
            selection_text = describe_filter(project, shot_filter)
            TableExportDialog(
                self.context,
                project,
                f"Export {format_count(len(rows), 'shot')}",
                "shot table",
                lambda export: export.write_shots(rows, selection_text),
            ).open()

    def _compare_set(self) -> None:
        name = self._get_set_name()
        self.session.show_view(PageKind.STATISTICS)
        page = cast("StatisticsPage", self.context.controls.get_page(PageKind.STATISTICS))
        page.show_set(name)

    def _search_set(self) -> None:
        name = self._get_set_name()
        self.session.show_view(PageKind.MATCHES)
        page = cast("MatchesPage", self.context.controls.get_page(PageKind.MATCHES))
        page.select_shot_set(name)

    def _remove_from_set(self) -> None:
        if project := self.session.project:
            shot_sets = project.get_document(ShotSets)
            shots = [(row.film, row.shot) for row in self.table.get_selected_rows()]
            shot_set = remove_set_shots(shot_sets.get_set(self._get_set_name()), shots)
            self.editor.set_document("Remove from Set", shot_sets.upsert_set(shot_set))

    def _delete_set(self) -> None:
        if project := self.session.project:
            shot_sets = project.get_document(ShotSets).remove_set(self._get_set_name())
            self.editor.set_document("Delete Set", shot_sets)
