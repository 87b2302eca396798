"""The changes to film indexes that a project's analysis method implies."""

from errant_gui.core.project_settings import ProjectSettings
from errant_gui.media.index import FilmIndex
from errant_gui.media.indexer import DETECTION_OVERRIDE_NAMES, restart_probe
from errant_gui.project.film_location import is_missing
from errant_gui.project.project import Project


def create_switched_indexes(project: Project, is_upgraded: bool) -> dict[int, FilmIndex]:
    """Return, by film id, a provisional index for each film whose detection `is_upgraded` changes.

    No frame is decoded. A missing film is skipped, because its index could not be completed.
    """
    values = dict.fromkeys((*DETECTION_OVERRIDE_NAMES, "container_metadata"), is_upgraded)
    return {
        film.id: restart_probe(film.index, overrides)
        for film in project.films.values()
        if (overrides := film.decode_overrides.changed(**values)) != film.decode_overrides
        and not is_missing(film.path)
    }


def adapt_new_index(index: FilmIndex, settings: ProjectSettings) -> FilmIndex:
    """Return the `index` of a film that joins a project with `settings`. No frame is decoded.

    "As published" turns `extended_repeats` off.
    """
    if settings.is_as_published and index.settings.extended_repeats:
        return restart_probe(index, index.settings.changed(extended_repeats=False))
    return index
