"""Export of a film's shots in any of the interchange formats."""

from pathlib import Path

from errant_gui.core.errors import ErrantError
from errant_gui.project.export_checks import require_final_index, validate_export_path
from errant_gui.project.film import Film
from errant_gui.project.project import Project
from errant_gui.publishing.interchange.model import InterchangeFormat, InterchangeReport


def require_final_cuts(film: Film) -> None:
    require_final_index(film)
    if not all(shot.is_final for shot in film.shots):
        raise ErrantError(
            f"The cuts of {film.name} are not all found yet. Let the analysis go on, and try again."
        )


def export_shots(
    project: Project, film: Film, file_format: InterchangeFormat, output_path: Path, force: bool
) -> InterchangeReport:
    """Validate `output_path` and the cuts of `film`, then write its shots in `file_format`."""
    validate_export_path(project, output_path, [file_format.suffix], force)
    require_final_cuts(film)
    return file_format.write(project, film, output_path, force)
