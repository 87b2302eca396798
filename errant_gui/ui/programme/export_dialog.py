"""Dialog that configures and starts the projection export."""

from functools import partial
from pathlib import Path

from rich.filesize import decimal

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.timecode import format_frame_rate
from errant_gui.installation.export.job import ProjectionJob
from errant_gui.installation.export.plan import ProjectionExportPlan
from errant_gui.installation.export.settings import ProjectionSettings
from errant_gui.installation.player.alignment_transfer import load_aligned_venue
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.project.project import Project
from errant_gui.session import recent_projects
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.export_dialog import ExportProgressDialog, prompt_output_path
from errant_gui.ui.common.forms import SettingsForm
from errant_gui.ui.common.widgets import create_label
from errant_gui.ui.programme.audio_field import AudioField
from errant_gui.ui.settings_dialogs import FormDialog

_TITLE = "Export Projection"


class ProjectionDialog(FormDialog):
    def __init__(self, context: AppContext, project: Project, order: RunningOrder) -> None:
        super().__init__(context.window, _TITLE, "Export…")
        self._context = context
        self._project = project
        self._order = order
        self._venue = load_aligned_venue(project)
        output_count = len(self._venue.outputs)
        self._has_warp = not all(
            self._venue.get_warp(index).is_identity for index in range(output_count)
        )
        self.form = SettingsForm(ProjectionSettings())
        self.audio_field = AudioField()
        self.audio_field.set_value(order.programme.audio)
        self.audio_field.edited.connect(self._update_summary)
        self.form.add_row("Audio", self.audio_field, "For this export only, at EBU R 128 loudness.")
        self.summary_label = create_label(role="faint", wrap=True)
        self.form.edited.connect(self._update_summary)
        self.setMinimumWidth(460)
        projectors_text = text_format.format_count(output_count, "projector")
        heading = f"Running time {text_format.format_clock_time(order.seconds)} · {projectors_text}"
        self.build_layout(create_label(heading, "lead"), self.form, self.summary_label)
        self._update_summary()

    def _update_summary(self) -> None:
        plan = ProjectionExportPlan.from_running_order(
            self._order.override_audio(self.audio_field.get_value()),
            self._venue,
            self.form.get_settings(),
        )
        for name in ("split", "bake"):  # A dedicated player implies both.
            self.form.set_row_visible(name, plan.player_limits is None)
        files_text = ("One file", "Two files", "Three files", "Four files")[
            len(plan.frame_sizes) - 1
        ]
        lines = [
            f"{files_text} of {plan.frame_size_text} "
            f"at {format_frame_rate(plan.order.rate)} frames a second, about "
            f"{decimal(plan.estimated_bytes)} in all. The size is set in the Wall view."
        ]
        if self._has_warp and not plan.settings.bake:
            lines.append("Only Errant's own player will apply the wall's alignment.")
        if plan.order.has_synthetic_frames:
            lines.append("It is marked as containing synthetic frames.")
        self.summary_label.setText(" ".join(lines))
        try:
            plan.validate()
        except ErrantError as error:
            self.error_label.setText(str(error))
        else:
            self.error_label.setText("\n".join(plan.warnings))
        self.adjustSize()

    def apply_changes(self) -> None:
        project = self._project
        settings = self.form.get_settings()
        audio = self.audio_field.get_value()
        plan = ProjectionExportPlan.from_running_order(
            RunningOrder.from_project(project).override_audio(audio), self._venue, settings
        )
        plan.validate()
        stem = f"{Path(recent_projects.get_project_title(project)).stem} projection"
        output_path, overwrite_confirmed = prompt_output_path(
            self, _TITLE, stem, settings.format.suffix
        )
        job = ProjectionJob(project.directory, output_path, settings, force=True, audio=audio)
        job.validate(project, plan)
        existing_names = [
            output.path.name for output in plan.get_outputs(output_path) if output.path.exists()
        ]

        def start_export() -> None:
            confirmed_job = ProjectionJob(
                project.directory, output_path, settings, force=bool(existing_names), audio=audio
            )
            ExportProgressDialog(
                self._context.window, confirmed_job, self._context.session.dispatch
            ).show()

        if existing_names and (
            plan.settings.split or not overwrite_confirmed
        ):  # The file dialog did not confirm these.
            self._context.message_boxes.ask_confirmation(
                f"Replace {' and '.join(existing_names)}?", "Replace", start_export
            )
        else:
            start_export()


def open_projection_dialog(context: AppContext) -> None:
    def show_dialog(project: Project, order: RunningOrder) -> None:
        if project is context.session.project:
            ProjectionDialog(context, project, order).open()

    if project := context.session.project:
        context.session.playback.pause()
        if (page := context.controls.get_current_page()) and "stop" in page.command_overrides:
            page.command_overrides["stop"]()
        load_order = partial(RunningOrder.from_project, project)
        context.file_operations.submit(
            "Reading the programme…", load_order, partial(show_dialog, project)
        )
