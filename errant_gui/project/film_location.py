"""Resolution of a film's path after the film or its project was moved, copied or renamed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from errant_gui.core.errors import FilmError
from errant_gui.media.reel_list import is_reel_list
from errant_gui.project.film import Film
lazy from errant_gui.media.content_hash import get_sample_hash, get_stamp_size
lazy from errant_gui.media.source import compute_fingerprint


def is_missing(path: Path) -> bool:
    """Return whether `path` does not exist. Unlike `Path.exists`, an access error gives False."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def get_relative_path(path: Path, directory: Path) -> str | None:
    """Return `path` relative to `directory`, or None if they are on different Windows drives."""
    try:
        return Path(os.path.relpath(path, directory)).as_posix()
    except ValueError:
        return None


def matches_fingerprint(path: Path, film: Film) -> bool:
    """Return whether `path` is readable and its sampled blocks are those of `film`."""
    try:
        fingerprint = compute_fingerprint(path, film.index.is_segmented)
        return fingerprint == get_sample_hash(film.index.fingerprint)
    except FilmError:
        return False


def _iter_files_of_size(directories: Iterable[Path], size: int) -> Iterator[Path]:
    """Yield the files of `size` bytes, and the reel lists, whose own size is not their film's."""
    for directory in dict.fromkeys(directories):
        with suppress(OSError):
            for path in sorted(directory.iterdir()):
                with suppress(OSError):
                    if path.stat().st_size == size or is_reel_list(path):
                        yield path


def locate_film(film: Film, directory: Path, relative_path: str | None) -> Path | None:
    """Return the path of `film` for the project in `directory`, or None if it is not found.

    `relative_path` takes precedence over the absolute path, so that a copied project uses its own
    copy of the film. A film at neither path is searched for beside them and beside the project.
    """
    stored_paths = [film.path]
    if relative_path:
        stored_paths.insert(0, Path(os.path.normpath(directory / relative_path)))
    existing_paths = [path for path in dict.fromkeys(stored_paths) if not is_missing(path)]
    if existing_paths == [film.path]:
        return film.path
    candidates: Iterable[Path] = existing_paths
    if not existing_paths:
        directories = [*(path.parent for path in stored_paths), directory, directory.parent]
        candidates = [parent / film.name for parent in directories]
        if film.file_stamp:
            size = get_stamp_size(film.file_stamp)
            candidates = chain(candidates, _iter_files_of_size(directories, size))
    matching_paths = (path for path in candidates if matches_fingerprint(path, film))
    # A changed file keeps the stored absolute path, or else takes the relative one.
    return next(matching_paths, existing_paths[-1] if existing_paths else None)
