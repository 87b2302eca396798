"""Precondition checks and result loading for exports."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import validate_output_path
from errant_gui.core.settings import CameraMotionMode, MotionSettings
from errant_gui.media.film_layout import list_input_paths
from errant_gui.motion.decomposition import Decomposition
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.database import DATABASE_FILE_NAME
from errant_gui.project.film import Film, Shot
from errant_gui.project.project import Project
from errant_gui.project.snapshots import SNAPSHOT_DIRECTORY_NAME
from errant_gui.project.sub_dictionaries import SubDictionary, describe_sub_dictionaries

_REMOVED_MOTION_DESCRIPTIONS = {
    CameraMotionMode.STEADY: "gate weave and shake",
    CameraMotionMode.REMOVE: "the camera's movement",
}


def describe_flow_filter(motion: MotionSettings) -> str:
    """Return a clause, with a leading comma, that names the excluded motion; or "" if none."""
    masks_text = (
        text_format.format_count(len(motion.masks), "masked area") if motion.masks else None
    )
    exclusions = " and ".join(
        filter(None, (_REMOVED_MOTION_DESCRIPTIONS.get(motion.camera), masks_text))
    )
    return f", without {exclusions}" if exclusions else ""


def get_protected_paths(project: Project) -> list[Path]:
    """Return the paths that an export must not overwrite."""
    film_paths = list_input_paths(film.path for film in project.films.values())
    own_paths = (project.directory / name for name in (DATABASE_FILE_NAME, SNAPSHOT_DIRECTORY_NAME))
    audio_paths = filter(None, [project.get_programme_audio_path()])
    return [*own_paths, project.results.root, *film_paths, *audio_paths]


def validate_export_path(
    project: Project, output_path: Path, suffixes: Sequence[str], force: bool
) -> None:
    """Raise if `output_path` is protected, lacks one of `suffixes`, or exists without `force`."""
    validate_output_path(output_path, get_protected_paths(project), force=True)
    if output_path.suffix.lower() not in suffixes or output_path.is_dir():
        suffixes_text = text_format.format_list(suffixes, "or")
        raise ErrantError(
            f"Cannot write to {output_path}. Name a file that ends in {suffixes_text}."
        )
    validate_output_path(output_path, [], force)


def resolve_frame_range(frame_slice: slice, frame_count: int, source_name: str) -> range:
    """Convert `frame_slice`, whose bounds may be None, to a range within `frame_count` frames."""
    frames = range(
        frame_slice.start or 0,
        frame_count if frame_slice.stop is None else frame_slice.stop,
        frame_slice.step or 1,
    )
    if frames.step != 1 or not 0 <= frames.start < frames.stop <= frame_count:
        raise ErrantError(
            f"{source_name} has no frames {frames.start}:{frames.stop}. "
            f"Choose a range within 0:{frame_count} that ends after it starts."
        )
    return frames


def require_final_index(film: Film) -> None:
    if film.index.provisional:
        raise ErrantError(
            f"{film.display_name} is not fully indexed, so its frame numbers may still change. "
            "Let the analysis go on, and try again."
        )


def find_incomplete_film(project: Project) -> Film | None:
    """Return the first film whose analysis is incomplete, or None."""
    for film in project.films.values():
        shots_complete = (
            shot.is_final and project.results.is_complete(film, shot, project.settings)
            for shot in film.shots
        )
        if film.index.provisional or not all(shots_complete):
            return film
    return None


def require_complete_analysis(project: Project) -> None:
    if film := find_incomplete_film(project):
        raise ErrantError(
            f"{film.display_name} is not fully analysed. Let the analysis finish, and try again."
        )


@contextmanager
def translate_cache_errors(project: Project, film: Film) -> Iterator[None]:
    """Invalidate a corrupt cache file, and raise its error as an `ErrantError` with advice."""
    try:
        yield
    except CorruptCacheError as cache_error:
        project.results.invalidate_corrupt_file(cache_error)
        raise ErrantError(
            f"{film.display_name}: {cache_error} Run the analysis again to repair it, "
            "and then export."
        ) from cache_error


def load_shot_analysis(
    project: Project, film: Film, shot: Shot
) -> tuple[Decomposition, tuple[SubDictionary, ...]] | None:
    """Return the decomposition and sub-dictionaries of `shot`, or None if it is not analyzed."""
    if not shot.is_final or not project.results.is_complete(film, shot, project.settings):
        return None
    with translate_cache_errors(project, film):
        decomposition = project.results.load_decomposition(film, shot, project.settings)
    return decomposition, describe_sub_dictionaries(
        film, shot, decomposition, project.settings.dictionary
    )
