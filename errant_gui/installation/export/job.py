"""A projection export job, which is validated in the GUI and run in another process."""

import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from rich.filesize import decimal

from errant_gui.analysis.content_check import verify_film_file
from errant_gui.core.destinations import OutputFiles
from errant_gui.core.errors import ErrantError, WriteError
from errant_gui.core.fileio import hold_lock, translate_write_errors
from errant_gui.core.staged_output import staged_output
from errant_gui.core.types import Size
from errant_gui.installation.export.plan import ProjectionExportPlan
from errant_gui.installation.export.settings import ProjectionFormat, ProjectionSettings
from errant_gui.installation.player.alignment_transfer import load_aligned_venue, record_export
from errant_gui.installation.programme.model import FILM_AUDIO
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.media.film_audio import open_audio_reader
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.export_checks import get_protected_paths
from errant_gui.project.film import Film
from errant_gui.project.project import Project
lazy from errant_gui.installation.export.verification import CorruptExportError, validate_fonts
lazy from errant_gui.installation.export.writer import ProjectionWriter

_RUN_ID_PATTERN = re.compile("[0-9a-f]{8}")


def create_projection_settings(output_path: Path, **overrides: object) -> ProjectionSettings:
    """Return the settings with `overrides`. The format defaults to that of the path's suffix."""
    suffix_format = next(
        (
            video_format
            for video_format in ProjectionFormat
            if video_format.suffix == output_path.suffix.lower()
        ),
        ProjectionFormat.H264,
    )
    return ProjectionSettings(format=suffix_format).changed(**overrides)


def _has_audio(film: Film) -> bool:
    with open_audio_reader(film.path, film.index) as reader:
        return reader is not None


@dataclass(frozen=True)
class ProjectionJob:
    """Picklable description of one export of the programme as video."""

    project_directory: Path
    """Opened read-only, so the project may also be open in another process."""
    output_path: Path
    """With one file per projector, -left and -right, or -1 to -4, are appended to its stem."""
    settings: ProjectionSettings = field(default_factory=ProjectionSettings)
    force: bool = False
    size: Size | None = None
    """Frame size of the first output, to which the others are scaled. None uses the venue's."""
    frame_slice: slice = field(default_factory=lambda: slice(None))
    audio: str | PathLike[str] | None = None
    """Overrides `Programme.audio`."""
    _run_id: str = field(default_factory=lambda: uuid.uuid4().hex[:8], init=False, repr=False)

    @property
    def resume_directory(self) -> Path:
        """Directory of completed segments. It survives a crash, and the next run resumes there."""
        return self.output_path.absolute().parent / f"{self.output_path.name}.errant-unfinished"

    @property
    def temporary_directory(self) -> Path:
        return self.resume_directory / self._run_id

    def create_plan(self, project: Project, order: RunningOrder) -> ProjectionExportPlan:
        venue = load_aligned_venue(project)
        if self.size:
            venue = venue.resize_outputs(self.size)
        return ProjectionExportPlan.from_running_order(
            order.override_audio(self.audio), venue, self.settings, self.frame_slice
        )

    def validate(self, project: Project, plan: ProjectionExportPlan) -> None:
        """Raise `ErrantError` if the plan, output paths or free disk space rule out the export."""
        plan.validate()
        video_format = self.settings.format
        if self.output_path.suffix.lower() != video_format.suffix:
            raise ErrantError(
                f"Errant cannot write {video_format} as “{self.output_path.name}”. "
                "End the name in .mp4 for H.264, or in .mov for ProRes."
            )
        self._create_destination(project, plan).validate()
        with translate_write_errors(self.output_path.parent):
            self._check_disk_space(plan)

    def _create_destination(self, project: Project, plan: ProjectionExportPlan) -> OutputFiles:
        paths = [output.path for output in plan.get_outputs(self.output_path)]
        audio_paths = filter(None, [plan.order.programme.audio_path])  # It may be an override.
        return OutputFiles(paths, [*get_protected_paths(project), *audio_paths], self.force)

    def _check_disk_space(self, plan: ProjectionExportPlan) -> None:
        segment_bytes = sum(
            segment_path.stat().st_size for segment_path in self.resume_directory.glob("*.piece")
        )
        # The segments plus their concatenation.
        required_bytes = 2 * plan.estimated_bytes - segment_bytes
        existing_directory = next(
            directory for directory in self.output_path.absolute().parents if directory.exists()
        )
        if (free_bytes := shutil.disk_usage(existing_directory).free) < required_bytes:
            raise WriteError(
                f"The export needs about {decimal(required_bytes)} while it is written, but the "
                f"disk of {existing_directory} has {decimal(free_bytes)} free. "
                "Free some space, or choose another disk."
            )

    def run(
        self,
        on_progress: Callable[[float], None] = lambda fraction: None,
        on_warning: Callable[[str], None] = lambda message: None,
    ) -> ProjectionExportPlan:
        """Write the videos and return the plan. Progress reaches 1 just before the final rename."""
        with Project(self.project_directory, writable=False) as project:
            plan = self.create_plan(project, RunningOrder.from_project(project))
            self.validate(project, plan)
            for film in plan.films:
                verify_film_file(film)
            for warning in plan.warnings:
                on_warning(warning)
            if plan.order.programme.audio == FILM_AUDIO and not any(map(_has_audio, plan.films)):
                on_warning("No film in the programme has audio, so the audio track is silent.")
            with (
                translate_write_errors(self.output_path.absolute().parent),
                self._lock_resume_directory(),
            ):
                self._write_outputs(plan, self._create_destination(project, plan), on_progress)
        record_export(plan.get_outputs(self.output_path)[0].path, self.project_directory)
        return plan

    def discard_checkpoints(self) -> None:
        """Delete the segments saved for resuming, unless another export holds the lock."""
        with suppress(ErrantError, OSError), self._lock_resume_directory():
            self._clear_resume_directory()

    def _write_outputs(
        self,
        plan: ProjectionExportPlan,
        destination: OutputFiles,
        on_progress: Callable[[float], None],
    ) -> None:
        validate_fonts(plan)
        outputs = plan.get_outputs(self.output_path)
        self._clear_resume_directory(keep_key=plan.resume_key)
        try:
            with staged_output(destination, self.temporary_directory) as staged_directory:
                writer = ProjectionWriter(plan, outputs, self.resume_directory, staged_directory)
                writer.write_outputs(on_progress)
                on_progress(1.0)
        except CorruptExportError:
            self._clear_resume_directory()
            raise
        except CorruptCacheError as error:
            raise ErrantError(
                f"{error} Run “errant analyze” on the project, or play that shot in the window, "
                "to compute it again. The export then resumes from this point."
            ) from None
        self._clear_resume_directory()

    def _clear_resume_directory(self, keep_key: str | None = None) -> None:
        """Delete temporary directories, and all segments whose plan key is not `keep_key`."""
        for entry in list(self.resume_directory.iterdir()):
            if entry.is_dir() and _RUN_ID_PATTERN.fullmatch(entry.name):
                shutil.rmtree(entry, ignore_errors=True)
            elif entry.suffix == ".piece" and entry.name.partition("-")[0] != keep_key:
                entry.unlink()

    @contextmanager
    def _lock_resume_directory(self) -> Iterator[None]:
        """Hold the lock of `resume_directory`. On exit, delete the directory if it is empty."""
        self.resume_directory.mkdir(parents=True, exist_ok=True)
        message = (
            f"Another export is writing {self.output_path.name}. "
            "Wait for it, or choose another name."
        )
        try:
            with hold_lock(self.resume_directory / "lock", message, timeout_seconds=0):
                yield
        finally:
            with suppress(OSError):
                self.resume_directory.rmdir()
