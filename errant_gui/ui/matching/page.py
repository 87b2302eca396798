"""Page of the Matches view."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QVBoxLayout

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import NormalizedRect
from errant_gui.matching.gestures.query import mirror_box, validate_box
from errant_gui.matching.queries import NO_MATCHES_MESSAGE, MatchQuery
from errant_gui.matching.scene import MAX_LOOP_STEP_COUNT, MatchGridContent, compute_aspect_range
from errant_gui.matching.segments import SEGMENT_STEP_COUNT, STEPS_PER_SECOND
from errant_gui.matching.settings import DistanceType, MatchSettings, MatchViewSettings
from errant_gui.matching.strokes import Stroke, resample_stroke
from errant_gui.matching.verdicts import MatchVerdicts
from errant_gui.project.project import Project
from errant_gui.project.shot_sets import ShotSets
from errant_gui.render.scene import Scene
from errant_gui.render.view_state import PageKind
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.page import PageWidget
from errant_gui.ui.common.widgets import populate_layout
from errant_gui.ui.matching.canvas import MatchCanvas
from errant_gui.ui.matching.controller import MatchController, MatchRequest, MatchResponse
from errant_gui.ui.matching.export_dialog import MatchExportDialog
from errant_gui.ui.matching.panel import MatchPanel
lazy from errant_gui.publishing.figures.source import ViewSnapshot

_REFRESH_INTERVAL_MS = 1500
"""Minimum interval between repeated searches while the analysis is running."""


class MatchesPage(PageWidget):
    """Page that shows the segment at the playhead, surrounded by its eight nearest matches."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.session, context.editor)
        session = self.session
        self._context = context
        self.view_settings = MatchViewSettings()
        self._saved_settings = MatchViewSettings()
        self.request: MatchRequest | None = None
        self.response: MatchResponse | None = None
        self._project: Project | None = None
        self._strokes: tuple[Stroke, ...] = ()
        self._stroke_position: tuple[int, int] | None = None
        self._box: NormalizedRect | None = None
        self._box_shot: tuple[int, int] | None = None
        """Film ID and first frame of the shot to which `_box` applies."""
        self._length_seconds: float | None = None
        self._query_history: list[MatchQuery] = []
        self._revision = 0
        self._controller = MatchController(session.dispatch, self._on_response)
        self.canvas = MatchCanvas()
        self.settings_panel = self.panel = panel = MatchPanel(context.actions)
        populate_layout(QVBoxLayout(self), self.canvas)
        self._request_timer = QTimer(self, singleShot=True, interval=0)
        self._request_timer.timeout.connect(self._submit_request)
        self._refresh_timer = QTimer(self, singleShot=True, interval=_REFRESH_INTERVAL_MS)
        self._refresh_timer.timeout.connect(self._invalidate_results)
        self._save_timer = QTimer(self, singleShot=True, interval=250)
        self._save_timer.timeout.connect(self._save_settings)
        self.command_overrides = {
            "show_all": self._on_escape,
            "loop": panel.loop_switch.checkbox.click,
        }

        for match_index, cell in enumerate(self.canvas.cells):
            cell.query_requested.connect(partial(self.go_to_match, match_index))
            cell.navigation_requested.connect(
                partial(self.go_to_match, match_index, leave_page=True)
            )
            cell.verdict_requested.connect(partial(self.apply_verdict, match_index))
        self.canvas.stroke_pad.box_drawn.connect(self.apply_box)
        panel.box_button.toggled.connect(self.canvas.stroke_pad.set_box_mode)
        panel.length_field.edited.connect(lambda: self._set_length(panel.length_field.get_value()))
        panel.marks_button.clicked.connect(self._use_marked_range)
        panel.restore_button.clicked.connect(self._restore_rejected_matches)
        panel.shot_set_field.edited.connect(self._schedule_request)
        self.canvas.stroke_pad.stroke_drawn.connect(self.apply_stroke)
        self.canvas.resized.connect(self._schedule_request)
        panel.stroke_selected.connect(self.apply_stroke)
        panel.sub_dictionary_selected.connect(self._select_sub_dictionary)
        panel.search_form.edited.connect(self._on_search_edited)
        panel.style_form.edited.connect(self._on_style_edited)
        panel.loop_switch.edited.connect(self._schedule_request)
        panel.film_checklist.edited.connect(self._schedule_request)
        for signal in (
            session.playback.position_changed,
            session.playback.state_changed,
            session.view_changed,
        ):
            signal.connect(self._schedule_request)
        for signal in (session.shot_changed, session.undo_stack.changed):
            signal.connect(self._invalidate_results)
        session.refreshed.connect(self._on_session_refreshed)
        self._on_session_refreshed()

    @property
    def content(self) -> MatchGridContent | None:
        grid = self.canvas.grid
        return grid.content if grid and grid.content.result.matches else None

    @property
    def _is_request_finished(self) -> bool:
        return bool(
            self.response and self.response.request is self.request and self.response.is_finished
        )

    @property
    def is_current(self) -> bool:
        """Whether the grid shows the final result of the latest request, with none scheduled."""
        return self._is_request_finished and not self._request_timer.isActive()

    def get_scene(self) -> Scene | None:
        return self.canvas.grid.build_scene(self.canvas.step) if self.canvas.grid else None

    @property
    def _search_settings(self) -> MatchSettings:
        project = self.session.project
        settings = self.view_settings
        return settings.resolve_search(project.settings) if project else settings.search

    @property
    def query(self) -> MatchQuery | None:
        session = self.session
        strokes = self._strokes
        if session.film is None:
            return None
        position = (session.film.id, session.playback.frame)
        solo = session.view.solo_layer
        strokes = strokes if position == self._stroke_position and solo is None else ()
        sub_dictionary_number = None if solo is None else solo + 1
        film = session.film
        is_box_active = self._box_shot == (film.id, film.get_shot_at(position[1]).frames.start)
        seconds = None if strokes else self._length_seconds
        return MatchQuery(
            *position,
            self._search_settings,
            sub_dictionary_number,
            strokes,
            self.panel.film_checklist.selected_film_ids,
            box=self._box if is_box_active and not strokes else None,
            frame_count=None if seconds is None else max(round(seconds * film.index.rate), 1),
            shot_set_name=self.panel.shot_set_field.get_value(),
        )

    def go_to_match(self, match_index: int, leave_page: bool = False) -> None:
        """Move the playhead to the match at zero-based `match_index`, making it the query."""
        if (content := self.content) and match_index < len(content.result.matches):
            segment = content.result.matches[match_index].segment
            self._query_history.append(content.result.query)
            frame_count = content.result.query.frame_count and len(segment.frames)
            self._go_to_query(
                MatchQuery(
                    segment.film.id, segment.frames.start, box=segment.box, frame_count=frame_count
                )
            )
            if leave_page:
                self.session.show_view(self.session.view.mode)

    def select_shot_set(self, name: str) -> None:
        """Restrict the search to the shots of the set `name`."""
        self.panel.shot_set_field.set_value(name)
        self._schedule_request()

    def go_back(self) -> None:
        if self._query_history:
            self._go_to_query(self._query_history.pop())
            self.session.show_view(PageKind.MATCHES)

    def _go_to_query(self, query: MatchQuery) -> None:
        session = self.session
        if session.project and query.film_id in session.project.films:
            session.playback.pause()
            session.go_to_frame(query.film_id, query.frame)
            session.set_view(
                solo_layer=None
                if query.sub_dictionary_number is None
                else query.sub_dictionary_number - 1
            )
            self._strokes = query.strokes
            self._stroke_position = (query.film_id, query.frame)
            film = session.project.films[query.film_id]
            self._box = query.box
            self._box_shot = film.id, film.get_shot_at(query.frame).frames.start
            self._set_length(query.frame_count and float(query.frame_count / film.index.rate))

    def _set_length(self, seconds: float | None) -> None:
        self._length_seconds = seconds
        self.panel.length_field.set_value(seconds)
        if seconds is None:
            self.panel.length_field.show_effective_value(SEGMENT_STEP_COUNT / STEPS_PER_SECOND)
        self._schedule_request()

    def _use_marked_range(self) -> None:
        if not (frames := self.session.playback.marked_range):
            self.session.notification_posted.emit("First mark a range with I and O.")
        elif query := self.query:
            self._go_to_query(
                replace(query, frame=frames.start, frame_count=len(frames), strokes=())
            )

    def apply_box(self, displayed_box: NormalizedRect) -> None:
        """Search for the figure in `displayed_box`, which refers to the possibly mirrored image."""
        if (query := self.query) is None:
            return
        try:
            validate_box(displayed_box)
        except ErrantError as error:
            self.session.notification_posted.emit(str(error))
            return
        is_mirrored = query.settings.mirrored and not query.strokes
        box = mirror_box(displayed_box) if is_mirrored else displayed_box
        self._go_to_query(replace(query, box=box, strokes=()))

    def apply_verdict(self, match_index: int, is_kept: bool) -> None:
        """Keep or reject the match at zero-based `match_index`. Keeping it again clears that."""
        content = self.content
        if not (self._project and content and match_index < len(content.result.matches)):
            return
        match = content.result.matches[match_index]
        is_cleared = is_kept and match.verdict is not None
        added = [] if is_cleared else [content.result.create_verdict(match, is_kept)]
        label = "Stop Keeping Match" if is_cleared else "Keep Match" if is_kept else "Reject Match"
        document = self._project.get_document(MatchVerdicts)
        self.editor.set_document(label, document.replace_verdicts([match.verdict], added))

    def _restore_rejected_matches(self) -> None:
        if self._project and self.canvas.grid:
            rejections = self.canvas.grid.content.result.rejections
            document = self._project.get_document(MatchVerdicts).replace_verdicts(rejections)
            self.editor.set_document("Restore Rejected Matches", document)

    def _on_style_edited(self, field_name: str) -> None:
        value = self.panel.style_form.fields[field_name].get_value()
        self._update_settings(look=self.view_settings.look.changed(**{field_name: value}))

    def _on_search_edited(self, field_name: str) -> None:
        value = self.panel.search_form.fields[field_name].get_value()
        self._update_settings(search=self.view_settings.search.changed(**{field_name: value}))
        if field_name == "distance":
            self._update_settings(is_distance_explicit=True)
            if value is not DistanceType.GESTURE:
                self._box = None
                self._set_length(None)

    def apply_stroke(self, stroke: Stroke, append: bool = False) -> None:
        self.session.playback.pause()
        if self.session.film is None or (query := self.query) is None:
            return
        try:
            resample_stroke(stroke, self.session.film.index.aspect)
        except ErrantError as error:
            self.session.notification_posted.emit(str(error))
            return
        previous_strokes = query.strokes if append else ()
        self._go_to_query(
            replace(
                query,
                sub_dictionary_number=None,
                strokes=(*previous_strokes, stroke),
                box=None,
                frame_count=None,
            )
        )
        # Search for the stroke as it was drawn, not for its mirror image.
        self._update_settings(search=self.view_settings.search.changed(mirrored=False))

    def open_export_dialog(self) -> None:
        self.session.playback.pause()
        if (project := self.session.project) and (query := self.query):
            MatchExportDialog(
                self._context.window, self.session, project, query, self.view_settings.look
            ).open()

    def _select_sub_dictionary(self, layer: int | None) -> None:
        self._strokes = ()
        self.session.set_view(solo_layer=layer)
        self._schedule_request()

    def _on_escape(self) -> None:
        if not self._context.window.isFullScreen():
            self._box = None
            self._select_sub_dictionary(None)
        self._context.controls.reset_view()

    def _update_settings(self, **changes: object) -> None:
        self.view_settings = self.view_settings.changed(**changes)
        self._save_timer.start()
        self._schedule_request()

    def _save_settings(self) -> None:
        if self._project and self.view_settings != self._saved_settings:
            self._saved_settings = self.view_settings
            self.editor.set_document("Change Match Settings", self.view_settings, "matches")

    def _on_session_refreshed(self) -> None:
        project = self.session.project
        if project is not self._project:
            self._project = project
            self._query_history = []
            self._strokes = ()
            self._box = None
            self._set_length(None)
            is_box_mode = project is None or project.settings.gesture_matching
            (self.panel.box_button if is_box_mode else self.panel.stroke_button).setChecked(True)
            self.request = self.response = None
            self._controller.submit_request(None)
            self.canvas.show_grid(None, "")
            self.panel.film_checklist.set_films(())
        if (
            project
            and (saved := project.get_document(MatchViewSettings)) is not self._saved_settings
        ):
            self.view_settings = self._saved_settings = saved
        self.panel.film_checklist.set_films(list(project.films.values()) if project else ())
        shot_sets = project.get_document(ShotSets).sets if project else ()
        self.panel.show_shot_sets([shot_set.name for shot_set in shot_sets])
        if not self.session.analysis.progress.activity:
            self._invalidate_results()
        elif not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _invalidate_results(self) -> None:
        """Increment the revision, so that the search is repeated on the current project state."""
        self._revision += 1
        self._schedule_request()

    def _schedule_request(self) -> None:
        """Submit a request after the current event, because one seek emits several signals."""
        if self.isVisible():
            self._request_timer.start()

    def _submit_request(self) -> None:
        session = self.session
        query = self.query
        scene_view = self.canvas.scene_view
        if not (session.project and session.film and query and scene_view and self.isVisible()):
            return
        self._strokes = query.strokes
        style = self.view_settings.look
        panel = self.panel
        panel.search_form.set_settings(
            query.settings.changed(distance=query.effective_settings.distance)
        )
        panel.style_form.set_settings(style)
        sub_dictionaries = session.shot_analysis.sub_dictionaries if session.shot_analysis else ()
        panel.show_motion_options(sub_dictionaries, session.view.solo_layer, bool(query.strokes))
        panel.back_button.setEnabled(bool(self._query_history))
        self.canvas.set_speed(style.speed if panel.loop_switch.get_value() else 0.0)
        aspect_range = compute_aspect_range(session.project.films.values())
        size_and_scale = scene_view.pixel_size, self.devicePixelRatioF()
        should_search = not session.playback.is_playing
        request = MatchRequest(
            session.project,
            session.film,
            query,
            style,
            aspect_range,
            *size_and_scale,
            should_search,
            self._revision,
        )
        if request == self.request:
            return
        pending_request = None if self._is_request_finished else self.request
        if pending_request and pending_request == replace(
            request, film=pending_request.film, revision=pending_request.revision
        ):
            return  # Defer analysis updates, or they would keep restarting a slow search.
        self.request = request
        self._controller.submit_request(request)

    def _on_response(self, response: MatchResponse) -> None:
        if response.request.project is not self._project:
            return
        self.response = response
        result = response.grid.content.result
        self.canvas.show_grid(response.grid, response.message)
        if response.is_finished:
            notes = [note for note in result.notes if note != NO_MATCHES_MESSAGE]
            if result.segment.step_count > MAX_LOOP_STEP_COUNT:
                loop_seconds = MAX_LOOP_STEP_COUNT // STEPS_PER_SECOND
                notes.append(f"The whole range is compared; its first {loop_seconds} s loop here.")
            self.panel.show_notes(notes)
            self.panel.show_rejection_count(len(result.rejections))
            self._schedule_request()
        if response.segment_count:
            self.panel.index_size_label.setText(
                f"The index holds {text_format.format_count(response.segment_count, 'segment')}."
            )
        if self.isVisible():
            status_text = "" if response.is_finished or result.matches else "Searching…"
            should_search = response.request.should_search
            self._context.show_status(status_text if should_search else "Pause to see matches")

    def showEvent(self, event: object) -> None:
        self.session.playback.pause()
        if self.response:
            self.session.dispatch(partial(self._on_response, self.response))
        self._schedule_request()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            if not self._is_request_finished:
                self.request = None  # The cancelled request is repeated when the page is shown.
            self._controller.release_films()

    def capture_view(self, snapshot: ViewSnapshot) -> ViewSnapshot:
        if content := self.content:
            return replace(snapshot, film_id=content.result.segment.film.id, content=content)
        return snapshot

    def shut_down(self) -> None:
        for timer in (self._request_timer, self._refresh_timer, self._save_timer):
            timer.stop()
        self.canvas.shut_down()
        self._controller.close()
