"""The per-user record of the film and frame at which each project was closed."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from errant_gui.core.errors import WriteError
from errant_gui.core.fileio import write_atomically
from errant_gui.core.paths import get_user_data_directory
from errant_gui.media.content_hash import get_sample_hash
from errant_gui.project.film import Film
from errant_gui.session.playback import Playback
lazy from errant_gui.project.project import Project

MAX_POSITION_COUNT = 200


class ResumePosition(BaseModel):
    """One entry of `positions.json`."""

    film_id: int
    sample_hash: str
    """Identifies the film's content, because another film can take over `film_id`."""
    stored_frame: int
    """A stored frame number, which no decode override changes."""
    is_playing: bool


_POSITIONS_ADAPTER = TypeAdapter(dict[str, ResumePosition])


def _get_positions_path() -> Path:
    return get_user_data_directory() / "positions.json"


def _get_project_key(project: Project) -> str:
    """Return the directory as a URI, which is ASCII even if the path is not valid Unicode."""
    return project.directory.resolve().as_uri()


def _load_positions() -> dict[str, ResumePosition]:
    try:
        return _POSITIONS_ADAPTER.validate_json(_get_positions_path().read_bytes())
    except OSError, ValidationError:
        return {}


def save_resume_position(project: Project, film: Film, playback: Playback) -> None:
    """Record the playhead of `project`. A write error is ignored, so that closing never fails."""
    key = _get_project_key(project)
    positions = _load_positions()
    positions.pop(key, None)  # The entries are ordered by age, and the oldest are evicted.
    positions[key] = ResumePosition(
        film_id=film.id,
        sample_hash=get_sample_hash(film.index.fingerprint),
        stored_frame=film.index.to_stored_frame(playback.frame),
        is_playing=playback.is_playing,
    )
    newest_positions = dict(list(positions.items())[-MAX_POSITION_COUNT:])
    with suppress(WriteError), write_atomically(_get_positions_path()) as temporary_path:
        temporary_path.write_bytes(_POSITIONS_ADAPTER.dump_json(newest_positions, indent=1))


def find_resume_position(project: Project) -> ResumePosition | None:
    """Return the position saved for `project`, or None if it has none or no longer has the film."""
    position = _load_positions().get(_get_project_key(project))
    if position is None or (film := project.films.get(position.film_id)) is None:
        return None
    return position if get_sample_hash(film.index.fingerprint) == position.sample_hash else None
