"""Selection and description of a project's excluded frames, for the window, commands and API."""

from dataclasses import dataclass

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import DictionarySettings
from errant_gui.project.film import Film, Shot
from errant_gui.project.lookup import resolve_film, resolve_shot
from errant_gui.shots.exclusions import ExclusionReason
lazy from errant_gui.project.export_checks import require_final_index, resolve_frame_range
lazy from errant_gui.project.project import Project


@dataclass(frozen=True)
class ExcludedRange:
    """Frames of one shot that learning, matching and statistics leave out."""

    film: str
    shot: int
    frames: range
    reason: str
    """One of "user", "intertitle", "fade", "iris", "dissolve" and "wipe"."""

    def __str__(self) -> str:
        frames_text = f"{self.frames.start}:{self.frames.stop}"
        return f"{self.film}, shot {self.shot}, frames {frames_text}: {self.reason}"


def list_excluded_ranges(project: Project, film_name: str | int | None) -> list[ExcludedRange]:
    """Return the exclusions of the film `film_name`, or of all films if it is None."""
    films = project.films.values() if film_name is None else [resolve_film(project, film_name)]
    return [
        ExcludedRange(film.display_name, shot.number, exclusion.frames, exclusion.reason.label)
        for film in films
        for shot in film.shots
        for exclusion in film.list_exclusions(project.settings.dictionary, shot.frames)
    ]


def list_shot_reasons(
    film: Film, shot: Shot, settings: DictionarySettings
) -> list[ExclusionReason]:
    """Return the distinct reasons for which frames of `shot` are excluded, in frame order."""
    exclusions = film.list_exclusions(settings, shot.frames)
    return list(dict.fromkeys(exclusion.reason for exclusion in exclusions))


def resolve_edit_range(film: Film, shot_number: int | None, frame_slice: slice | None) -> range:
    """Return the frames that exactly one of `shot_number` and `frame_slice` selects."""
    require_final_index(film)
    if shot_number is not None and frame_slice is None:
        shot = resolve_shot(film, shot_number)
        if not shot.is_final:
            raise ErrantError(
                f"The cuts of shot {shot_number} are not all found yet. Finish the analysis first."
            )
        frames = shot.frames
    elif frame_slice is not None and shot_number is None:
        frames = resolve_frame_range(frame_slice, film.index.frames, film.display_name)
    else:
        raise ErrantError("Give either a shot number or a range of frames.")
    return frames


def set_exclusion(
    project: Project,
    film_name: str | int | None,
    shot_number: int | None,
    frame_slice: slice | None,
    excluded: bool | None,
) -> range:
    """Apply `Film.apply_exclusion` to a shot or to a frame range, and return its frames."""
    film = resolve_film(project, film_name)
    frames = resolve_edit_range(film, shot_number, frame_slice)
    project.set_edits(film.id, film.apply_exclusion(frames, excluded))
    return frames
