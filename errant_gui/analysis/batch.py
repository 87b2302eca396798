"""Headless analysis of films, from import to stored results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from errant_gui.analysis.film_import import complete_index, import_film, probe_film, reindex_film
from errant_gui.analysis.index_upgrade import adapt_new_index
from errant_gui.analysis.progress import AnalysisProgress
from errant_gui.analysis.scheduler import AnalysisScheduler
from errant_gui.core import text_format
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import ErrantError, FilmError
from errant_gui.core.fileio import validate_output_path
from errant_gui.core.project_settings import PRESETS, ProjectSettings, SettingsPreset
from errant_gui.core.settings import DictionarySettings, FlowSettings, MotionSettings
from errant_gui.media.film_layout import list_input_paths
from errant_gui.motion.flow.backends import FLOW_BACKENDS
from errant_gui.project.film import Film
from errant_gui.project.film_location import matches_fingerprint
from errant_gui.project.project import Project, find_project_directory
from errant_gui.project.relink_history import RelinkHistory
from errant_gui.project.shared_dictionary.flow_quality import compute_flow_quality
from errant_gui.shots.lists.reader import ShotListUnit, read_shot_list

_SETTINGS_CLASSES = (DecodeOverrides, FlowSettings, DictionarySettings, MotionSettings)


@dataclass(frozen=True)
class BatchAnalysis:
    """Arguments of a headless analysis.

    A setting that is absent from `setting_changes` keeps the value stored in the project.
    """

    film_paths: Sequence[Path]
    project_directory: Path
    setting_changes: Mapping[str, Any] = field(default_factory=dict)
    preset: SettingsPreset | None = None
    shot_list_path: Path | None = None
    shot_list_unit: ShotListUnit = ShotListUnit.AUTOMATIC
    worker_count: int | None = None
    cluster_address: str | None = None
    on_progress: Callable[[AnalysisProgress], None] = lambda progress: None
    on_notification: Callable[[str], None] = lambda message: None
    force: bool = False
    """Whether the shot list may revert the user's cut edits."""

    def run(self) -> list[ErrantError]:
        """Create, extend or resume the project, and return the errors of failed films and tasks.

        All other results are computed and saved.
        """
        self._validate_arguments()
        errors: list[ErrantError] = []
        overrides = DecodeOverrides().changed(**self._get_changes_for(DecodeOverrides))
        indexes = {}
        for path in self.film_paths:
            try:
                indexes[path] = probe_film(path, overrides)
            except FilmError as error:
                errors.append(error)
        if self.film_paths and not indexes:
            return errors
        with Project(self.project_directory, create=bool(indexes)) as project:
            if "extended_repeats" not in self.setting_changes:
                settings = self._resolve_settings(project.settings)
                indexes = {
                    path: adapt_new_index(index, settings) for path, index in indexes.items()
                }
            # Several paths may be copies of one film.
            film_ids = {import_film(project, path, index).id for path, index in indexes.items()}
            films = [project.films[film_id] for film_id in sorted(film_ids)]
            films = [
                self._apply_film_settings(project, film) for film in films or project.films.values()
            ]
            self._report_overwritten_films(project, films)
            if self.shot_list_path:
                self._import_shot_list(project, films, self.shot_list_path)
            project.set_settings(self._resolve_settings(project.settings))
            self._discard_corrupt_results(project, films)
            scheduler = AnalysisScheduler(
                project,
                film_ids={film.id for film in films},
                worker_count=self.worker_count,
                cluster_address=self.cluster_address,
                on_progress=self.on_progress,
                on_notification=self.on_notification,
            )
            scheduler.run()
            if project.settings.shared.everywhere and not scheduler.failures:
                for film in films:  # Cache the shared dictionary for later exports.
                    project.shared_dictionaries.get_dictionary(
                        project.films[film.id], project.settings
                    )
            for film in films:
                for warning in project.films[film.id].index.warnings:
                    self.on_notification(f"{film.name}: {warning}")
                self._report_flow_quality(project, project.films[film.id])
            return errors + [failure.error for failure in scheduler.failures]

    def _report_flow_quality(self, project: Project, film: Film) -> None:
        quality = compute_flow_quality(project.shared_dictionaries, film, project.settings)
        if findings := quality.list_findings():
            self.on_notification(f"{film.name}: {'; '.join(findings)}.")

    def _report_overwritten_films(self, project: Project, films: Sequence[Film]) -> None:
        for film in films:
            for earlier_film in project.list_films_at(film.path):
                if not matches_fingerprint(film.path, earlier_film) and earlier_film.id != film.id:
                    self.on_notification(
                        f"{film.name} has changed. Your edits stay with its earlier version, film "
                        f"{earlier_film.id}. To carry them over, run: "
                        f'errant relink "{project.directory}" "{film.path}"'
                    )

    def _validate_arguments(self) -> None:
        """Raise `ErrantError` for invalid arguments before anything is written."""
        if self.worker_count is not None and self.worker_count < 1:
            raise ErrantError(f"The number of workers must be at least 1, not {self.worker_count}.")
        for name in self.setting_changes:
            if not any(name in settings_class.model_fields for settings_class in _SETTINGS_CLASSES):
                raise ErrantError(f"There is no setting named “{name}”.")
        MotionSettings().changed(**self._get_changes_for(MotionSettings))
        flow_method = self._resolve_settings(ProjectSettings()).flow.method
        FLOW_BACKENDS[flow_method].check_available()
        if not self.film_paths and find_project_directory(self.project_directory) is None:
            raise ErrantError(
                f"{self.project_directory} is not a project yet. Name a film to start it with."
            )
        validate_output_path(self.project_directory, list_input_paths(self.film_paths), force=True)

    def _get_changes_for(self, settings_class: type[Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.setting_changes.items()
            if name in settings_class.model_fields
        }

    def _resolve_settings(self, current_settings: ProjectSettings) -> ProjectSettings:
        base_settings = PRESETS[self.preset] if self.preset else current_settings
        return base_settings.changed(
            shared=current_settings.shared,
            gesture_matching=current_settings.gesture_matching,
            flow=base_settings.flow.changed(**self._get_changes_for(FlowSettings)),
            dictionary=base_settings.dictionary.changed(
                **self._get_changes_for(DictionarySettings)
            ),
        )

    def _apply_film_settings(self, project: Project, film: Film) -> Film:
        motion_settings = film.edits.motion.changed(**self._get_changes_for(MotionSettings))
        if motion_settings != film.edits.motion:
            film = project.set_edits(film.id, film.edits.changed(motion=motion_settings))
        overrides = film.decode_overrides.changed(**self._get_changes_for(DecodeOverrides))
        if overrides == film.decode_overrides:
            return film
        return project.set_index(film.id, reindex_film(film, overrides))

    def _import_shot_list(self, project: Project, films: Sequence[Film], path: Path) -> None:
        if len(films) != 1 or len(self.film_paths) > 1:
            raise ErrantError("A shot list describes one film. Name just that film with --shots.")
        (film,) = films
        activity = f"Indexing {film.name}"
        index = complete_index(
            film.path,
            film.index,
            lambda fraction: self.on_progress(AnalysisProgress(fraction, activity)),
        )
        project.advance_index(film.id, film.index, index)
        film = project.films[film.id]
        shot_list = read_shot_list(path, index, self.shot_list_unit, film.name, film.id)
        project.get_document(RelinkHistory).reject_shifted_export(film, path)
        edits = film.apply_shot_list(shot_list.starts)
        # Resuming with the same shot list must not discard later corrections to the cuts.
        if edits.listed != film.edits.listed:
            reverted_count = film.count_reverted_cut_edits(shot_list.starts)
            if reverted_count and not self.force:
                count_text = text_format.format_count(reverted_count, "corrected or imported cut")
                raise ErrantError(
                    f"“{path.name}” would discard {count_text} of {film.name}. "
                    "Add --force to take its cuts, or leave out --shots to keep yours."
                )
            project.create_snapshot(f"Before importing {path.name}")
            project.set_edits(film.id, edits)
            for note in shot_list.notes:
                self.on_notification(f"{path.name}: {note}")

    def _discard_corrupt_results(self, project: Project, films: Sequence[Film]) -> None:
        for film in films:
            if cache_errors := project.results.verify_film(
                project.films[film.id], project.settings
            ):
                file_count_text = text_format.format_count(len(cache_errors), "damaged file")
                self.on_notification(
                    f"{film.name}: computing {file_count_text} of its analysis again."
                )
