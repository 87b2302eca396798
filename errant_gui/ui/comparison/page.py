"""The Films page, which plots the motion of each film over its full duration."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from errant_gui.core import text_format
from errant_gui.core.settings import DictionaryScope
from errant_gui.corpus.film_bands import FilmMetric
from errant_gui.project.film import Film
from errant_gui.render.qt.style import ALIGN_RIGHT
from errant_gui.render.view_state import PageKind
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.forms import ComboBoxField
from errant_gui.ui.common.page import TIMELINE_DOCK, PageWidget
from errant_gui.ui.common.widgets import (
    ElidedLabel,
    create_tool_button,
    format_tooltip,
    populate_layout,
)
from errant_gui.ui.comparison.film_list import FilmListView
from errant_gui.ui.comparison.rows import FilmTrack
from errant_gui.ui.comparison.sidebar import FilmsSidebar
from errant_gui.ui.panels.notes import NotesPanel
lazy from errant_gui.publishing.figures.source import ViewSnapshot

_USAGE_HINT = "Click to seek · double-click to explore · Ctrl+scroll to zoom"
_TOOL_BUTTON_LABELS = {"motion": "Motion", "find_notes": "Notes"}


class FilmsPage(PageWidget):
    default_docks = (TIMELINE_DOCK,)

    def __init__(self, context: AppContext, notes_panel: NotesPanel) -> None:
        super().__init__(context.session, context.editor)
        self._context = context
        self._notes_panel = notes_panel
        session = self.session
        self.film_list = FilmListView(session)
        self.settings_panel = self.sidebar = FilmsSidebar(session, self.editor)
        self.grouping_field = ComboBoxField({"by film": True, "by measure": False})
        self.grouping_field.setToolTip(format_tooltip("Group the plots by film or by measure."))
        self.time_scale_field = ComboBoxField({"full width": False, "same time scale": True})
        self.time_scale_field.setToolTip(
            format_tooltip(
                "Stretch each film across the view, or draw all films on the same time scale."
            )
        )
        self.hover_label = ElidedLabel(alignment=ALIGN_RIGHT)
        self.hover_label.set_text(_USAGE_HINT)
        tool_buttons = [
            create_tool_button(context.actions[name], 16) for name in _TOOL_BUTTON_LABELS
        ]
        for button, text in zip(tool_buttons, _TOOL_BUTTON_LABELS.values(), strict=True):
            button.defaultAction().setIconText(text)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar_layout = populate_layout(
            QHBoxLayout(),
            self.grouping_field,
            self.time_scale_field,
            *tool_buttons,
            self.hover_label,
            margins=(12, 7, 20, 5),
        )
        populate_layout(QVBoxLayout(self), toolbar_layout, self.film_list, spacing=0)
        self.focus_target = self.film_list

        self.command_overrides = {
            "zoom_in": partial(self._zoom, 2),
            "zoom_out": partial(self._zoom, 0.5),
            "show_all": self._show_all,
        }
        shortcut_handlers = {"Return": self._show_canvas_view, "Enter": self._show_canvas_view}
        shortcut_handlers |= {
            "PgUp": partial(self._step_film, -1),
            "PgDown": partial(self._step_film, 1),
        }
        for key, handler in shortcut_handlers.items():
            QShortcut(key, self.film_list, handler).setContext(Qt.ShortcutContext.WidgetShortcut)
        self.film_list.frame_hovered.connect(self._on_frame_hovered)
        self.film_list.film_opened.connect(self._show_canvas_view)
        self.film_list.note_opened.connect(context.controls.open_note_editor)
        for signal in (
            self.grouping_field.edited,
            self.time_scale_field.edited,
            notes_panel.search_changed,
        ):
            signal.connect(self._update_view)
        self.grouping_field.edited.connect(self.film_list.scroll_to_current_film)
        session.refreshed.connect(self._update_view)
        session.view_changed.connect(self._update_view)
        session.playback.position_changed.connect(self._follow_playhead)
        self._film_id: int | None = None

    def get_displayed_films(self) -> list[Film]:
        return [track.film for track in self.film_list.tracks]

    def get_visible_frames(self, film: Film) -> range:
        tracks = (track for track in self.film_list.tracks if track.film.id == film.id)
        return next(
            (track.get_visible_frames(self.film_list.visible_range) for track in tracks),
            range(film.index.frames),
        )

    def capture_view(self, snapshot: ViewSnapshot) -> ViewSnapshot:
        film_ranges = tuple(
            (film.id, frames)
            for film in self.get_displayed_films()
            if (frames := self.get_visible_frames(film))
        )
        return replace(snapshot, film_ranges=film_ranges)

    def shut_down(self) -> None:
        self.sidebar.frame_preview.shut_down()

    def showEvent(self, _: object) -> None:
        self._update_view()

    def _update_view(self) -> None:
        session = self.session
        if session.view.page is not PageKind.FILMS or not (
            session.analysis.shared_dictionary_worker and session.film
        ):
            return
        self.film_list.set_films(
            session.analysis.shared_dictionary_worker.get_film_series(),
            self.grouping_field.get_value(),
            self.time_scale_field.get_value(),
        )
        self.film_list.set_highlight(session.view.solo_layer, self._notes_panel.matching_note_ids)
        if session.film.id != self._film_id:
            self._film_id = session.film.id
            self.film_list.scroll_to_current_film()
        self._context.show_status(
            session.analysis.shared_dictionary_worker.activity or self._format_summary()
        )

    def _format_summary(self) -> str:
        """Return a description of the data from which the displayed dictionary was learned."""
        track = self.film_list.current_track
        project = self.session.project
        if project is None or track is None or track.plots is None:
            return ""
        dictionary = track.plots.series.dictionary
        is_per_film = project.settings.shared.scope is DictionaryScope.FILM
        films = [track.film] if is_per_film else self.get_displayed_films()
        analyzed_fraction = dictionary.pair_count / max(
            sum(film.index.frames - len(film.shots) for film in films), 1
        )
        if not dictionary.factors:
            return (
                "Nothing moves in these films"
                if analyzed_fraction >= 1
                else "Waiting for the analysis…"
            )
        source = (
            track.film.caption if len(films) == 1 else text_format.format_count(len(films), "film")
        )
        progress_text = (
            f"the {int(analyzed_fraction * 100)}% analysed so far of "
            if analyzed_fraction < 1
            else ""
        )
        return (
            f"{text_format.format_count(len(dictionary.factors), 'factor')}, learned from "
            f"{progress_text}{source}"
        )

    def _follow_playhead(self) -> None:
        if self.session.view.page is PageKind.FILMS:
            self.film_list.follow_playhead()

    def _on_frame_hovered(self, track: FilmTrack | None, frame: int) -> None:
        if track is None:
            self.hover_label.set_text(_USAGE_HINT)
            return
        frame_range = range(frame, frame + 1)
        shot_number = track.film.get_shot_at(frame).number
        descriptions = [track.film.get_timecode(frame)]
        metric_labels = {
            FilmMetric.SHOTS: f"shot {shot_number},",
            FilmMetric.SPEED: "speed",
            FilmMetric.ERROR: "error",
        }
        for metric, name in metric_labels.items():
            if value := track.format_average(metric, frame_range):
                descriptions.append(f"{name} {value}")
        if track.plots:
            activations = track.plots.series.activations[:, frame : frame + 1]
            if activations.sum() > 0:
                dominant_factor = track.plots.series.factors[int(np.argmax(activations))]
                descriptions.append(f"mostly {dominant_factor.number} {dominant_factor.title}")
        self.hover_label.set_text(" · ".join(descriptions))

    def _zoom(self, factor: float) -> None:
        if self._context.controls.is_timeline_hovered():
            self._context.controls.zoom_timeline(factor)
        else:
            self.film_list.zoom(factor)

    def _show_all(self) -> None:
        self._context.controls.reset_view()
        self.film_list.visible_range.set_range(0, self.film_list.visible_range.total_length)

    def _step_film(self, direction: int) -> None:
        """Go to the same position on the time axis in the next or previous film."""
        tracks = self.film_list.tracks
        old_track = self.film_list.current_track
        if old_track:
            new_track = tracks[(tracks.index(old_track) + direction) % len(tracks)]
            self.session.go_to_frame(
                new_track.film.id,
                int(
                    self.session.playback.frame
                    / old_track.frames_per_unit
                    * new_track.frames_per_unit
                ),
            )

    def _show_canvas_view(self) -> None:
        self.session.show_view(self.session.view.mode)
