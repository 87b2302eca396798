"""Dialog that exports matches as a video or a table."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from errant_gui.core import text_format
from errant_gui.matching.export import TABLE_SUFFIX, VIDEO_SUFFIX, MatchExportJob
from errant_gui.matching.queries import MatchQuery
from errant_gui.matching.segments import SEGMENT_STEP_COUNT, STEPS_PER_SECOND
from errant_gui.matching.settings import MatchGridStyle, MatchVideoSettings
from errant_gui.matching.verdicts import iter_project_verdicts, write_verdict_table
from errant_gui.project.project import Project
from errant_gui.session.session import Session
from errant_gui.ui.common.export_dialog import ExportProgressDialog, prompt_output_path
from errant_gui.ui.common.forms import CheckBoxField, ComboBoxField, SettingsForm
from errant_gui.ui.common.widgets import create_label
from errant_gui.ui.settings_dialogs import FormDialog

_TITLE = "Export Matches"
_VERDICT_TABLE = "verdicts"
_VIDEO_HEIGHTS = 720, 1080, 1440, 2160


class MatchExportDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        project: Project,
        query: MatchQuery,
        style: MatchGridStyle,
    ) -> None:
        super().__init__(parent, _TITLE, "Export…")
        self._window = parent
        self._dispatch = session.dispatch
        self._project = project
        self._query = query
        self._style = style
        self._film = film = project.films[query.film_id]
        shot = film.get_shot_at(query.frame)
        marked_range = session.playback.marked_range
        range_options: dict[str, range | None] = (
            {"between In and Out": marked_range} if marked_range else {}
        )
        query_name = "this query" if query.requires_gesture_distance else "this segment"
        if query.requires_gesture_distance:
            range_options = {query_name: None} | range_options
        range_options |= {query_name: None, f"shot {shot.number}": shot.frames}
        self.range_field = ComboBoxField(
            range_options | {"the whole film": range(film.index.frames)}
        )
        self._verdict_count = len(list(iter_project_verdicts(project)))
        format_options = {"nine-cell video (MP4)": VIDEO_SUFFIX, "table (CSV)": TABLE_SUFFIX}
        if self._verdict_count:
            format_options["kept and rejected matches (CSV)"] = _VERDICT_TABLE
        self.format_field = ComboBoxField(format_options)
        self.decimal_comma_field = CheckBoxField()
        self.size_field = ComboBoxField(
            {f"{height * 16 // 9} × {height}": height for height in _VIDEO_HEIGHTS}
        )
        self.form = SettingsForm(MatchVideoSettings(), ("slower", "loops"))
        self.form.add_row("Size", self.size_field, "The video's width and height, in pixels.")
        self.form.add_row(
            "Frames",
            self.range_field,
            "The frames to export. Each segment of ten frames becomes one query.",
        )
        self.form.add_row("Save as", self.format_field, "The table has a row for each match.")
        self.form.add_row(
            "Decimal commas",
            self.decimal_comma_field,
            "Write 1,5 for 1.5 and put semicolons between the columns.",
        )
        self.size_field.set_value(MatchVideoSettings().height)
        self.range_field.edited.connect(self._set_default_loop_count)
        for widget in (self.format_field, self.form):
            widget.edited.connect(self._update_summary)
        self.summary_label = create_label(role="faint", wrap=True)
        self.setMinimumWidth(440)
        self.build_layout(
            create_label(film.caption, "lead", wrap=True), self.form, self.summary_label
        )
        self._set_default_loop_count()

    def _set_default_loop_count(self) -> None:
        """Default to one loop for a range, and to eight for a single segment, which is brief."""
        frame_count = self._query.frame_count or SEGMENT_STEP_COUNT
        query_loop_count = min(max(8 * SEGMENT_STEP_COUNT // frame_count, 1), 8)
        loop_count = 1 if self.range_field.get_value() else query_loop_count
        self.form.set_settings(self.form.get_settings().changed(loops=loop_count))
        self._update_summary()

    def _update_summary(self) -> None:
        frame_range = self.range_field.get_value()
        index = self._film.index
        video_settings = self.form.get_settings()
        seconds = (
            index.get_frame_time(frame_range.stop) - index.get_frame_time(frame_range.start)
            if frame_range
            else SEGMENT_STEP_COUNT / STEPS_PER_SECOND
        )
        segment_count = max(round(seconds * STEPS_PER_SECOND / SEGMENT_STEP_COUNT), 1)
        if not frame_range and self._query.frame_count:
            seconds = float(self._query.frame_count / index.rate)
        is_video = self.format_field.get_value() == VIDEO_SUFFIX
        for field in (self.size_field, *self.form.fields.values()):
            self.form.set_row_enabled(field, is_video)
        self.form.set_row_enabled(self.decimal_comma_field, not is_video)
        is_verdict_table = self.format_field.get_value() == _VERDICT_TABLE
        self.form.set_row_enabled(self.range_field, not is_verdict_table)
        if is_verdict_table:
            count_text = text_format.format_count(self._verdict_count, "match", "matches")
            self.summary_label.setText(f"{count_text}, from every query of the project.")
            return
        segment_text = text_format.format_count(segment_count, "query", "queries")
        duration_text = ""
        if is_video:
            video_seconds = seconds * video_settings.slower * video_settings.loops
            duration_text = f", lasting {text_format.format_duration(video_seconds)}"
        ignores_query_modifiers = frame_range and (
            self._query.strokes or self._query.sub_dictionary_number or self._query.box
        )
        method_text = (
            "by their whole motion" if ignores_query_modifiers else "as in the Matches view"
        )
        prefix = "About " if frame_range else ""
        self.summary_label.setText(f"{prefix}{segment_text}{duration_text}, matched {method_text}.")

    def apply_changes(self) -> None:
        decimal_comma = self.decimal_comma_field.get_value()
        if self.format_field.get_value() == _VERDICT_TABLE:
            path, force = prompt_output_path(
                self, _TITLE, "kept and rejected matches", TABLE_SUFFIX
            )
            write_verdict_table(self._project, path, force, decimal_comma)
            return
        frame_range = self.range_field.get_value()
        height = self.size_field.get_value()
        query = (
            replace(
                self._query,
                settings=self._query.settings.changed(
                    distance=self._query.effective_settings.distance
                ),
                sub_dictionary_number=None,
                strokes=(),
                box=None,
                frame_count=None,
            )
            if frame_range
            else self._query
        )
        video_settings = self.form.get_settings().changed(width=height * 16 // 9, height=height)
        stem = f"{self._film.path.stem} matches"
        output_path, force = prompt_output_path(self, _TITLE, stem, self.format_field.get_value())
        job = MatchExportJob(
            self._project.directory,
            query,
            frame_range,
            output_path,
            force,
            self._style,
            video_settings,
            decimal_comma,
        )
        job.validate(self._project)
        ExportProgressDialog(self._window, job, self._dispatch).show()
