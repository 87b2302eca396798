"""The per-user list of recently opened projects and their films."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from errant_gui.core.fileio import MAX_USER_DATA_BYTES, read_limited_bytes, write_atomically
from errant_gui.core.paths import get_user_data_directory
lazy from errant_gui.media.content_hash import get_sample_hash
lazy from errant_gui.project.project import Project, find_project_directory


class RecentProject(BaseModel):
    """One entry of `recent.json`."""

    folder: Path
    title: str
    fingerprints: list[str]


_RECENT_PROJECTS_ADAPTER = TypeAdapter(list[RecentProject])


def is_unnamed_project(directory: Path) -> bool:
    """Return whether `directory` is a default location and not one that the user chose."""
    return directory.is_relative_to(get_user_data_directory().absolute() / "projects")


def get_project_title(project: Project) -> str:
    film_names = [film.name for film in project.films.values()]
    if not is_unnamed_project(project.directory):
        return project.directory.name
    if len(film_names) > 1:
        return f"{film_names[0]} and {len(film_names) - 1} more"
    return film_names[0] if film_names else "Empty project"


def _get_list_path() -> Path:
    return get_user_data_directory() / "recent.json"


def _load_recent_projects() -> list[RecentProject]:
    try:
        return _RECENT_PROJECTS_ADAPTER.validate_json(
            read_limited_bytes(_get_list_path(), MAX_USER_DATA_BYTES)
        )
    except OSError, ValidationError:
        return []


def list_recent_projects() -> list[RecentProject]:
    """Return the non-empty projects that are currently accessible, most recently opened first."""
    return [
        entry
        for entry in _load_recent_projects()
        if entry.fingerprints and find_project_directory(entry.folder)
    ]


def add_recent_project(project: Project) -> None:
    fingerprints = [get_sample_hash(film.index.fingerprint) for film in project.films.values()]
    entry = RecentProject(
        folder=project.directory, title=get_project_title(project), fingerprints=fingerprints
    )
    other_entries = [
        other_entry
        for other_entry in _load_recent_projects()
        if other_entry.folder != project.directory
    ]
    entries = [entry, *other_entries]
    while len(data := _RECENT_PROJECTS_ADAPTER.dump_json(entries, indent=1)) > MAX_USER_DATA_BYTES:
        del entries[len(entries) * 9 // 10 :]  # The least recently opened tenth.
    with write_atomically(_get_list_path()) as temporary_path:
        temporary_path.write_bytes(data)


def find_project_for_film(fingerprint: str) -> Path:
    """Return the directory of the last project that contained the film, to restore its edits.

    If there is no such project, return the film's default project directory.
    """
    matching_directories = (
        entry.folder for entry in list_recent_projects() if fingerprint in entry.fingerprints
    )
    return next(matching_directories, get_user_data_directory() / "projects" / fingerprint[:16])
