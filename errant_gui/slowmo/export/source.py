"""The source film of a slow-motion export, with its project's settings and results."""

from dataclasses import dataclass, replace
from pathlib import Path

from errant_gui.analysis.content_check import verify_film_file
from errant_gui.analysis.film_import import probe_film, reindex_film
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import ErrantError
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.media.film_layout import list_input_paths
from errant_gui.media.index import FilmIndex
from errant_gui.media.indexer import compute_fingerprint
from errant_gui.project.export_checks import get_protected_paths
from errant_gui.project.film import Film
from errant_gui.project.project import Project
from errant_gui.project.results import ResultStore


@dataclass(frozen=True)
class SlowMotionSource:
    """A film with its project's settings and results, or defaults if it has no project."""

    film: Film
    settings: ProjectSettings
    results: ResultStore | None
    input_paths: tuple[Path, ...]
    """Paths that the export must not overwrite."""


def _find_project_film(project: Project, film_path: Path, film_fingerprint: str) -> Film:
    """Return the project's film at `film_path`, or else one with the same fingerprint."""
    film = project.find_film(film_path, film_fingerprint)
    if film is None:
        raise ErrantError(
            f"{film_path.name} is not in the project {project.directory}. "
            "Add it to the project, or export it without one."
        )
    film = replace(film, path=film_path)
    verify_film_file(film)
    return film


def load_initial_index(
    film_path: Path, project_directory: Path | None, overrides: dict[str, object]
) -> FilmIndex:
    """Return the film's index, using its project's decode settings, if any, plus `overrides`."""
    if project_directory is None:
        return probe_film(film_path, DecodeOverrides().changed(**overrides))
    with Project(project_directory, writable=False) as project:
        films = project.list_films_at(film_path)
        fingerprint = compute_fingerprint(film_path, all(film.index.is_segmented for film in films))
        film = _find_project_film(project, film_path, fingerprint)
    return (
        reindex_film(film, film.decode_overrides.changed(**overrides)) if overrides else film.index
    )


def open_slow_motion_source(
    film_path: Path, index: FilmIndex, project_directory: Path | None
) -> SlowMotionSource:
    standalone_film = Film(0, film_path, index)
    verify_film_file(standalone_film)
    if project_directory is None:
        return SlowMotionSource(
            standalone_film, ProjectSettings(), None, tuple(list_input_paths([film_path]))
        )
    with Project(project_directory, writable=False) as project:
        film = _find_project_film(project, film_path, index.fingerprint)
    # User edits apply under any decode settings. Detected cuts require the same index key.
    detected = film.detected_boundaries if film.index.key == index.key else {}
    input_paths = *get_protected_paths(project), *list_input_paths([film_path])
    film = replace(film, index=index, detected_boundaries=detected)
    return SlowMotionSource(film, project.settings, project.results, input_paths)
