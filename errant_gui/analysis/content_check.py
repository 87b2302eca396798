"""Verification that a film's file still has the content that was analyzed.

The file stamp (size and timestamps) is the trigger, and the SHA-256 of the content is the verdict.
"""

from dataclasses import replace

from errant_gui.concurrency.cancellation import CancellationToken
from errant_gui.core.errors import FilmMissingError
from errant_gui.media.content_hash import (
    get_sample_hash,
    has_same_size_and_mtime,
    hash_content,
    read_file_stamp,
)
from errant_gui.media.frame_table import ImageSequenceTable
from errant_gui.media.image_sequence import scan_image_directory
from errant_gui.project.film import Film
from errant_gui.project.film_location import is_missing
from errant_gui.project.project import Project
lazy from errant_gui.media.indexer import build_initial_index
lazy from errant_gui.media.source import compute_fingerprint


def verify_fingerprint(film: Film) -> None:
    """Raise `FilmError` if the file is missing, unreadable or differs in its sampled blocks."""
    if is_missing(film.path):
        raise FilmMissingError(
            f"{film.name} is no longer at {film.path.parent}. Its analysis and your edits are "
            "kept. Plug in its disk, or relink the film to its new place or to another transfer."
        )
    if compute_fingerprint(film.path, film.index.is_segmented) != get_sample_hash(
        film.index.fingerprint
    ):
        raise FilmMissingError(
            f"{film.path} has changed since it was added as film {film.id}. Your edits are kept. "
            "Relink the film to the original, or to this file to carry your edits over to it."
        )


def hash_film(film: Film, token: CancellationToken | None = None) -> tuple[str, str]:
    """Return the current file stamp and SHA-256 of `film`."""
    return hash_content(film.path, token, film.index.is_segmented)


def may_have_changed(film: Film) -> bool:
    """Return whether the film's file metadata differs from that of the analyzed content."""
    if film.file_stamp or film.sha256:
        return read_file_stamp(film.path, film.index.is_segmented) != film.file_stamp
    # Project formats 1 and 2 stored only the mtimes of image sequences.
    frame_table = film.index.catalogue
    return (
        isinstance(frame_table, ImageSequenceTable)
        and not film.index.is_segmented
        and scan_image_directory(film.path)[0].revision != frame_table.revision
    )


def _has_changed(film: Film, file_stamp: str, sha256: str) -> bool:
    """Return the verdict on the current `file_stamp` and `sha256`, or else go by the mtime."""
    if film.sha256:
        return sha256 != film.sha256
    if film.file_stamp:
        return not has_same_size_and_mtime(file_stamp, film.file_stamp)
    return may_have_changed(film)


def verify_film_file(film: Film) -> None:
    """Raise `FilmError` unless the file has the analyzed content. This may read the whole file."""
    verify_fingerprint(film)
    if may_have_changed(film) and _has_changed(film, *hash_film(film)):
        raise FilmMissingError(
            f"Pictures in {film.path} have changed since it was analysed. Open the project in the "
            "window, or run “errant analyze”, to analyse it again. Your edits are kept."
        )


def store_content_hash(project: Project, film: Film, file_stamp: str, sha256: str) -> bool:
    """Store the output of `hash_content` for `film`, and return whether its content has changed.

    Changed content gets another fingerprint, and so other cache keys. It keeps the user's edits,
    because equal size and equal sampled blocks imply equal frame numbers.
    """
    verify_fingerprint(film)
    index = film.index
    has_changed = _has_changed(film, file_stamp, sha256)
    if has_changed:
        index = replace(
            build_initial_index(film.path, film.decode_overrides),
            fingerprint=project.resolve_fingerprint(index.fingerprint, sha256),
        )
    project.set_content(film, index, file_stamp, sha256)
    return has_changed
