"""The dialog that configures the export of a view as a video clip."""

from dataclasses import replace
from typing import cast

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.project.export_checks import require_final_index, validate_export_path
from errant_gui.project.passages import compute_total_duration, load_passages
from errant_gui.publishing.figures.jobs import ClipJob
from errant_gui.publishing.figures.settings import (
    INSTALLATION_FIGURE_KINDS,
    STATIC_FIGURE_KINDS,
    ClipSettings,
    FigureKind,
)
from errant_gui.publishing.figures.source import get_entry_frames
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.entry_fields import TitleField
from errant_gui.ui.common.export_dialog import (
    ExportProgressDialog,
    FrameRangeField,
    prompt_output_path,
)
from errant_gui.ui.common.forms import ComboBoxField, SettingsForm
from errant_gui.ui.common.widgets import create_label
from errant_gui.ui.publishing.view_capture import ViewCapture
from errant_gui.ui.settings_dialogs import FormDialog

_VIDEO_HEIGHTS = (540, 720, 1080, 1440, 2160)
_LOOPING_VIEWS = (FigureKind.FUTURES, FigureKind.MATCHES)
_NOT_IN_PROGRAMME_MESSAGE = "This shot is not in the programme. Press P to add it."


class ClipDialog(FormDialog):
    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window, "Export Clip", "Export…")
        self._context = context
        self._view_capture = ViewCapture(context)
        film = self._view_capture.film
        views = [kind for kind in FigureKind if kind not in STATIC_FIGURE_KINDS]
        self.range_field = FrameRangeField(film, context.session.playback)
        if self._view_capture.figure_kind in INSTALLATION_FIGURE_KINDS:
            # The film playhead and its marks do not apply on these pages.
            views = list(INSTALLATION_FIGURE_KINDS)
        self.programme_range_field = ComboBoxField(
            {"this shot or card": False, "the whole programme": True}
        )
        view = (
            self._view_capture.figure_kind
            if self._view_capture.figure_kind in views
            else FigureKind.DECOMPOSITION
        )
        self.form = SettingsForm(
            ClipSettings(
                view=view,
                title=self._view_capture.saved_title,
                factor=4 if view is FigureKind.SLOW_MOTION else 1,
            ),
            ("view", "height", "factor", "caption", "title"),
            view=ComboBoxField({kind.value: kind for kind in views}),
            height=ComboBoxField(
                {f"{height * 16 // 9} × {height}": height for height in _VIDEO_HEIGHTS}
            ),
            title=TitleField(film.caption),
        )
        self.form.add_row("Frames", self.range_field)
        self.form.add_row(
            "Frames", self.programme_range_field, "The part of the programme to export."
        )
        self.summary_label = create_label(role="faint", wrap=True)
        for widget in (self.form, self.range_field, self.programme_range_field):
            widget.edited.connect(self._update_summary)
        self.setMinimumWidth(440)
        self._heading_label = create_label(role="lead", wrap=True)
        self.build_layout(self._heading_label, self.form, self.summary_label)
        self._update_summary()

    def _get_frame_range(self, view: FigureKind) -> range:
        if view not in INSTALLATION_FIGURE_KINDS:
            return cast(range, self.range_field.get_value())
        order = self._view_capture.programme_timeline
        frame = self._view_capture.get_snapshot(view).programme_frame
        return (
            range(order.frames)
            if self.programme_range_field.get_value()
            else get_entry_frames(order, frame)
        )

    def _update_summary(self) -> None:
        settings = self.form.get_settings()
        index = self._view_capture.film.index
        view = settings.view
        frame_range = self._get_frame_range(settings.view)
        is_side_by_side = view is FigureKind.SIDE_BY_SIDE
        has_film_range = view not in INSTALLATION_FIGURE_KINDS and not is_side_by_side
        self.form.set_row_visible(self.range_field, has_film_range)
        self._heading_label.setText(
            "Side by side" if is_side_by_side else self._view_capture.film.caption
        )
        for name in ("caption", "title"):
            self.form.set_row_visible(name, not is_side_by_side)
        self.form.set_row_visible(self.programme_range_field, view in INSTALLATION_FIGURE_KINDS)
        self.range_field.setEnabled(view not in _LOOPING_VIEWS)
        if view in INSTALLATION_FIGURE_KINDS:
            seconds = float(len(frame_range) / self._view_capture.programme_timeline.rate)
            has_synthetic_frames = self._view_capture.programme_timeline.has_synthetic_frames
        elif is_side_by_side:
            seconds = compute_total_duration(load_passages(self._view_capture.project))
            has_synthetic_frames = False
        else:
            seconds = index.get_frame_time(frame_range.stop) - index.get_frame_time(
                frame_range.start
            )
            has_synthetic_frames = view in (FigureKind.SLOW_MOTION, FigureKind.FUTURES)
        min_factor = 2 if view is FigureKind.SLOW_MOTION else 0
        seconds *= max(settings.factor, min_factor)
        summary = f"It lasts {text_format.format_duration(seconds)}"
        summary = "A few repeats of this moment's loop" if view in _LOOPING_VIEWS else summary
        summary += ", without sound."
        if has_synthetic_frames:
            summary += " Synthetic frames are marked."
        self.summary_label.setText(summary if frame_range else _NOT_IN_PROGRAMME_MESSAGE)

    def apply_changes(self) -> None:
        view_capture = self._view_capture
        settings = self.form.get_settings()
        snapshot = view_capture.get_snapshot(settings.view)
        frame_range = self._get_frame_range(settings.view)
        if not frame_range:
            raise ErrantError(_NOT_IN_PROGRAMME_MESSAGE)
        if settings.view in INSTALLATION_FIGURE_KINDS:
            snapshot = replace(snapshot, programme_frame=frame_range.start)
        require_final_index(view_capture.film)
        output_path, force = prompt_output_path(
            self, "Export Clip", view_capture.suggest_file_stem(settings.view), ".mp4"
        )
        validate_export_path(view_capture.project, output_path, [".mp4"], force)
        view_capture.save_settings(settings.title)
        job = ClipJob(snapshot, frame_range, settings, output_path)
        ExportProgressDialog(self._context.window, job, self._context.session.dispatch).show()
