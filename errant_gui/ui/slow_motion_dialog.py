"""The dialog that configures a slow-motion export."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.project.film import Film
from errant_gui.session.session import Session
from errant_gui.slowmo.export.job import SlowMotionJob
from errant_gui.slowmo.settings import SlowMotionSettings
from errant_gui.ui.common.export_dialog import FrameRangeField, prompt_output_path
from errant_gui.ui.common.forms import ComboBoxField, SettingsForm
from errant_gui.ui.common.widgets import create_label
from errant_gui.ui.settings_dialogs import FormDialog


class SlowMotionDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        session: Session,
        film: Film,
        start_export: Callable[[SlowMotionJob], None],
    ) -> None:
        super().__init__(parent, "Export Slow Motion", "Export…")
        self._film = film
        self._start_export = start_export
        self._project_directory = session.project.directory if session.project else None
        playback = session.playback
        self.range_field = FrameRangeField(film, playback, include_up_to_playhead=True)
        self.format_field = ComboBoxField({"video (MP4)": ".mp4", "a folder of pictures (PNG)": ""})
        factor = max(round(1 / playback.speed), 2) if 0 < playback.speed < 1 else 4
        self.form = SettingsForm(SlowMotionSettings(factor=factor))
        self.form.add_row("Frames", self.range_field)
        self.form.add_row("Save as", self.format_field, "Pictures are lossless, and have no sound.")
        self.summary_label = create_label(role="faint", wrap=True)
        for widget in (self.form, self.range_field):
            widget.edited.connect(self._update_summary)
        self.setMinimumWidth(440)
        self.build_layout(
            create_label(film.caption, "lead", wrap=True), self.form, self.summary_label
        )
        self._update_summary()

    def _create_job(self, output_path: Path, force: bool = False) -> SlowMotionJob:
        film = self._film
        frame_range = self.range_field.get_value()
        settings = self.form.get_settings()
        return SlowMotionJob(
            film.path,
            film.index,
            frame_range,
            output_path,
            settings,
            force,
            self._project_directory,
        )

    def _update_summary(self) -> None:
        job = self._create_job(Path())
        index = self._film.index
        seconds = index.get_frame_time(job.frame_range.stop) - index.get_frame_time(
            job.frame_range.start
        )
        seconds += job.settings.extrapolate / float(index.rate)
        seconds *= 1 if job.settings.keep_duration else job.settings.factor
        self.summary_label.setText(
            f"{text_format.format_count(job.output_frame_count, 'frame')} of {index.size[0]} × "
            f"{index.size[1]}, lasting "
            f"{text_format.format_duration(seconds)}. The file is marked as containing synthetic "
            "frames."
        )

    def apply_changes(self) -> None:
        if self._film.index.provisional:
            raise ErrantError("The film is still being indexed. Export once that has finished.")
        stem = f"{self._film.path.stem} slow motion"
        job = self._create_job(
            *prompt_output_path(self, "Export Slow Motion", stem, self.format_field.get_value())
        )
        job.validate()
        self._start_export(job)
