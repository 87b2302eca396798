"""An open project. Each change is saved immediately, and may be made from any thread."""

import json
import logging
import os
import shutil
import stat
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Self, cast

from errant_gui.core.errors import ProjectError
from errant_gui.core.fileio import (
    TEMPORARY_PREFIX,
    translate_write_errors,
    validate_output_path,
    write_atomically,
)
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.core.settings import ProjectDocument
from errant_gui.media.content_hash import get_sample_hash, read_file_stamp
from errant_gui.media.film_layout import list_input_paths
from errant_gui.media.index import FilmIndex
from errant_gui.project.database import (
    DATABASE_FILE_NAME,
    ProjectDatabase,
    serialize_empty_database,
    translate_parse_errors,
    write_database_file,
)
from errant_gui.project.edits import FilmEdits
from errant_gui.project.film import Film
from errant_gui.project.film_location import get_relative_path, is_missing, locate_film
from errant_gui.project.film_names import qualify_names
from errant_gui.project.locking import LOCK_FILE_NAME, hold_writer_lock
from errant_gui.project.results import ResultStore
from errant_gui.project.schema import FORMAT_VERSION
from errant_gui.project.shared_dictionary.service import SharedDictionaryService
from errant_gui.project.snapshots import copy_snapshots, list_snapshot_paths
from errant_gui.shots.boundaries import ShotBoundary
from errant_gui.shots.exclusions import Exclusion
lazy from errant_gui.project.snapshot_recorder import SnapshotRecorder, save_snapshot

PROGRAMME_DOCUMENT_NAME = "programme"

_log = logging.getLogger(__name__)


def _has_project_files(directory: Path) -> bool:
    """Return whether `directory` is a project's, even if its database has been deleted."""
    return bool(list_snapshot_paths(directory)) or (
        (directory / LOCK_FILE_NAME).is_file() and (directory / "arrays").is_dir()
    )


def find_project_directory(path: Path) -> Path | None:
    """Return the project directory for a directory or database path, or None if it is not one."""
    directory = path.parent if path.name == DATABASE_FILE_NAME else path
    try:
        is_project = stat.S_ISREG((directory / DATABASE_FILE_NAME).stat().st_mode)
    except PermissionError:
        is_project = True  # Opening it reports the access error.
    except FileNotFoundError:
        is_project = _has_project_files(directory)
    except OSError, ValueError:
        is_project = False
    return directory.absolute() if is_project else None


def require_project_directory(path: Path) -> Path:
    """Return the result of `find_project_directory`, or raise `ProjectError` if it is None."""
    if directory := find_project_directory(path):
        return directory
    raise ProjectError(f"{path} is not an Errant project.")


def require_empty_directory(directory: Path) -> None:
    """Raise `ProjectError` if `directory` contains any entry that is not hidden."""
    with translate_write_errors(directory):
        if directory.exists() and any(
            not entry.name.startswith(".") for entry in directory.iterdir()
        ):
            raise ProjectError(
                f"{directory} holds other files. Choose a new or empty folder for the project."
            )


class Project:
    """A project directory with its database, film snapshots and cached results.

    A change replaces the immutable `Film` in `films`, so readers need no lock.
    """

    def __init__(self, directory: Path, *, create: bool = False, writable: bool = True) -> None:
        find_directory = find_project_directory if create else require_project_directory
        existing_directory = find_directory(directory)
        if existing_directory is None:
            require_empty_directory(directory)
        elif not is_missing(path := existing_directory / DATABASE_FILE_NAME) and not os.access(
            path, os.R_OK
        ):
            raise ProjectError(
                f"Errant has no permission to read “{directory}”. Allow reading it, or open a copy."
            )
        self.directory = existing_directory or directory.absolute()
        self.writable = writable
        self._lock = threading.RLock()
        with ExitStack() as stack:
            if writable:
                stack.enter_context(hold_writer_lock(self.directory))
                self._delete_partial_files()
                if find_project_directory(self.directory) is None:
                    write_database_file(self.directory, serialize_empty_database())
            self._database = ProjectDatabase(self.directory)
            stack.callback(self._database.close)
            with translate_parse_errors(self.directory):
                self.settings = self._database.read_settings()
                self.films = qualify_names(self._database.read_films())
            if writable:
                self._prepare_for_writing()
            self._locate_films()
            self._documents: dict[str, str | ProjectDocument] = {**self._database.read_documents()}
            self._exit_stack = stack.pop_all()
        self.on_snapshot_error: Callable[[str], object] = _log.warning
        """Called, on any thread, with the message of a failed background snapshot."""
        self._snapshot_recorder = self._create_snapshot_recorder() if writable else None
        self._last_film_id = max(self.films, default=0)
        self.shared_dictionaries = SharedDictionaryService(self, writable)
        self.results = ResultStore(
            self.directory / "arrays", self.shared_dictionaries.decompose_shot
        )

    def _locate_films(self) -> None:
        """Resolve each film's path, and store it if the film or the project has moved."""
        relative_paths = self._database.read_relative_paths()
        for film in self.films.values():
            relative_path = relative_paths.get(film.id)
            path = locate_film(film, self.directory, relative_path)
            if path is None:
                continue
            located_film = self._replace_snapshot(replace(film, path=path))
            is_stale = path != film.path or relative_path != get_relative_path(path, self.directory)
            if is_stale and self.writable:
                self._database.write_film(located_film)

    def _delete_partial_files(self) -> None:
        """Delete the temporary files that a crash has left."""
        with translate_write_errors(self.directory):
            for pattern in ("arrays/**/{}*.npz", "snapshots/{}*.zip"):
                for partial_file in self.directory.glob(pattern.format(TEMPORARY_PREFIX)):
                    partial_file.unlink(missing_ok=True)

    def _prepare_for_writing(self) -> None:
        if self._database.format_version < FORMAT_VERSION:
            reason = f"Before upgrading from format {self._database.format_version}"
            database_copy = self._database.copy_to_memory()
            save_snapshot(self.directory, database_copy, self.films.values(), reason)
        self._database.prepare_for_writing()

    def _create_snapshot_recorder(self) -> SnapshotRecorder:
        return SnapshotRecorder(
            self.directory,
            self._database,
            self._lock,
            get_films=lambda: self.films.values(),
            on_error=lambda message: self.on_snapshot_error(message),
        )

    def create_snapshot(self, reason: str, *, wait: bool = True) -> None:
        """Save the current state for a later restore. A read-only project saves nothing.

        `reason` is shown in the list of snapshots, as in "Before removing film.mp4". If `wait` is
        False, the file is written in the background, and a failure goes to `on_snapshot_error`.
        """
        if self._snapshot_recorder:
            self._snapshot_recorder.create_snapshot(reason, wait)

    def close(self) -> None:
        with self._lock, self._exit_stack:
            if self._snapshot_recorder:
                self._snapshot_recorder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def set_settings(self, settings: ProjectSettings) -> None:
        with self._lock:
            self._database.write_settings(settings)
            self.settings = settings

    def get_document[DocumentT: ProjectDocument](
        self, document_class: type[DocumentT]
    ) -> DocumentT:
        """Return the stored `document_class` instance; the same object until it is replaced."""
        with self._lock, translate_parse_errors(self.directory):
            document = self._documents.get(document_class.NAME, "{}")
            if isinstance(document, str):
                document = self._documents[document_class.NAME] = (
                    document_class.model_validate_json(document)
                )
            return cast(DocumentT, document)

    def get_programme_audio_path(self) -> Path | None:
        """Return `Programme.audio_path`, for the packages that cannot import `installation`."""
        with self._lock, translate_parse_errors(self.directory):
            text = self._dump_documents().get(PROGRAMME_DOCUMENT_NAME, "{}")
            path = Path(json.loads(text).get("audio", ""))
        return path if path.is_absolute() else None

    def set_document(self, document: ProjectDocument) -> None:
        with self._lock:
            self._database.write_document(document.NAME, document.model_dump_json())
            self._documents[document.NAME] = document

    def list_films_at(self, path: Path) -> list[Film]:
        return [film for film in self.films.values() if film.path.resolve() == path.resolve()]

    def list_films_by_sample_hash(self, fingerprint: str) -> list[Film]:
        """Return the films whose sampled blocks are those of `fingerprint`."""
        return [
            film
            for film in self.films.values()
            if get_sample_hash(film.index.fingerprint) == get_sample_hash(fingerprint)
        ]

    def find_film(self, path: Path, fingerprint: str) -> Film | None:
        """Return a film with the sampled blocks of `fingerprint`.

        One at `path` takes precedence, then one with exactly `fingerprint`, then a missing one.
        """
        return max(
            self.list_films_by_sample_hash(fingerprint),
            key=lambda film: (
                film.path.resolve() == path.resolve(),
                film.index.fingerprint == fingerprint,
                is_missing(film.path),
            ),
            default=None,
        )

    def resolve_fingerprint(self, fingerprint: str, sha256: str) -> str:
        """Return the fingerprint of content `sha256`, whose sampled blocks match `fingerprint`."""
        sample_hash = get_sample_hash(fingerprint)
        with self._lock:
            is_original = self._database.read_content_hash(sample_hash) == sha256
        return sample_hash if is_original else f"{sample_hash}-{sha256[:16]}"

    def _dump_documents(self) -> dict[str, str]:
        return {
            name: document if isinstance(document, str) else document.model_dump_json()
            for name, document in self._documents.items()
        }

    def has_user_data(self, film: Film) -> bool:
        """Return whether `film` has edits or decode overrides, or a document refers to it."""
        with self._lock:
            return (
                film.edits != FilmEdits()
                or bool(film.decode_overrides.dump_user_values())
                or any(film.index.fingerprint in text for text in self._dump_documents().values())
            )

    def create_film(self, film_id: int, path: Path, index: FilmIndex) -> Film:
        """Return an unsaved film without edits for the file at `path`."""
        with self._lock:
            sha256 = self._database.read_content_hash(index.fingerprint)
        # Results of a removed film may remain, so a known hash must be verified against the file.
        file_stamp = "" if sha256 else read_file_stamp(path, index.is_segmented)
        absolute_path = Path(os.path.abspath(path))  # noqa: PTH100
        return Film(film_id, absolute_path, index, file_stamp=file_stamp, sha256=sha256)

    def add_film(self, path: Path, index: FilmIndex) -> Film:
        with self._lock:
            self._last_film_id += 1
            return self.save_film(self.create_film(self._last_film_id, path, index))

    def save_film(self, film: Film, documents: Mapping[str, str] | None = None) -> Film:
        """Save `film` and `documents` (JSON by name) in one transaction.

        Return the film with the boundaries already detected for its index.
        """
        with self._lock:
            self._database.write_film(film, documents)
            self._documents.update(documents or {})
            return self._replace_snapshot(self._load_detections(film))

    def _load_detections(self, film: Film) -> Film:
        return replace(
            film,
            detected_boundaries=self._database.read_detected_boundaries(film.index),
            detected_exclusions=self._database.read_detected_exclusions(film.index),
        )

    def _replace_snapshot(self, film: Film) -> Film:
        self.films = qualify_names((self.films | {film.id: film}).values())
        return self.films[film.id]

    def remove_film(self, film_id: int) -> None:
        with self._lock:
            self._database.delete_film(film_id)
            self.films = qualify_names(film for film in self.films.values() if film.id != film_id)

    def set_index(self, film_id: int, index: FilmIndex) -> Film:
        with self._lock:
            return self.save_film(replace(self.films[film_id], index=index))

    def advance_index(self, film_id: int, old_index: FilmIndex, new_index: FilmIndex) -> None:
        """Replace `old_index` with `new_index`, unless the film's index has changed meanwhile."""
        with self._lock:
            film = self.films.get(film_id)
            if film and film.index is old_index:
                self.save_film(replace(film, index=new_index))

    def set_film_path(self, film_id: int, path: Path) -> Film:
        with self._lock:
            absolute_path = Path(os.path.abspath(path))  # noqa: PTH100
            return self.save_film(replace(self.films[film_id], path=absolute_path))

    def set_content(self, film: Film, index: FilmIndex, file_stamp: str, sha256: str) -> None:
        """Store the verified content of `film`, unless it was removed or relinked meanwhile.

        If `index` has another fingerprint, it replaces the film's index, and documents follow.
        """
        with self._lock:
            current_film = self.films.get(film.id)
            if current_film is None or current_film.index.fingerprint != film.index.fingerprint:
                return
            documents = {}
            if index.fingerprint != film.index.fingerprint:
                current_film = replace(current_film, index=index)
                documents = {
                    name: text.replace(f'"{film.index.fingerprint}"', f'"{index.fingerprint}"')
                    for name, text in self._dump_documents().items()
                }
            self.save_film(replace(current_film, file_stamp=file_stamp, sha256=sha256), documents)

    def read_frame_signatures(self, index: FilmIndex) -> dict[int, bytes]:
        with self._lock:
            return self._database.read_frame_signatures(index)

    def add_frame_signatures(self, index: FilmIndex, blocks: Mapping[int, bytes]) -> None:
        with self._lock:
            self._database.write_frame_signatures(index, blocks)

    def read_format_scan(self, index: FilmIndex) -> dict[range, bytes]:
        with self._lock:
            return self._database.read_format_scan(index)

    def add_format_scan(self, index: FilmIndex, frame_range: range, block: bytes) -> None:
        with self._lock:
            self._database.write_format_scan(index, frame_range, block)

    def set_edits(self, film_id: int, edits: FilmEdits) -> Film:
        with self._lock:
            film = replace(self.films[film_id], edits=edits)
            self._database.write_edits(film)
            return self._replace_snapshot(film)

    def add_detected_boundaries(
        self, index: FilmIndex, frame_range: range, boundaries: Sequence[ShotBoundary]
    ) -> None:
        """Store `boundaries`, except those that another chunk has already found.

        An earlier version's detector may have put the same transition in the adjacent chunk.
        """
        with self._lock:
            stored = self._database.read_detected_boundaries(index)
            others = [item for chunk in stored if chunk != frame_range for item in stored[chunk]]
            boundaries = [item for item in boundaries if not any(map(item.overlaps, others))]
            self._database.write_detected_boundaries(index, frame_range, boundaries)
            self._reload_detections(index)

    def add_detected_exclusions(
        self, index: FilmIndex, frame_range: range, exclusions: Sequence[Exclusion]
    ) -> None:
        with self._lock:
            self._database.write_detected_exclusions(index, frame_range, exclusions)
            self._reload_detections(index)

    def _reload_detections(self, index: FilmIndex) -> None:
        for film in self.films.values():
            if film.index.key == index.key:
                self._replace_snapshot(self._load_detections(film))

    def copy_arrays(self, directory: Path, film: Film | None = None) -> None:
        """Copy the cached arrays of `film` (default: all films) to another project's directory.

        This can be slow.
        """
        source_directory = self.results.root / (film.index.key if film else "")
        for path in source_directory.rglob("[0-9]*.npz"):
            target_path = directory / path.relative_to(self.directory)
            if not target_path.exists():
                with write_atomically(target_path) as temporary_path:
                    shutil.copyfile(path, temporary_path)

    def copy_film_from_project(self, film: Film) -> Film:
        """Add a film of another project, with its cuts and edits."""
        with self._lock:
            for frame_range, boundaries in film.detected_boundaries.items():
                self._database.write_detected_boundaries(film.index, frame_range, boundaries)
            for frame_range, exclusions in film.detected_exclusions.items():
                self._database.write_detected_exclusions(film.index, frame_range, exclusions)
            self._last_film_id += 1
            return self.save_film(replace(film, id=self._last_film_id))

    def validate_new_directory(self, directory: Path) -> None:
        film_paths = list_input_paths(film.path for film in self.films.values())
        validate_output_path(directory, [self.directory, *film_paths], True)
        require_empty_directory(directory)

    def move_to(self, directory: Path) -> None:
        """Copy the database and snapshots to `directory`, and use that. The old one is kept.

        No analysis may be running.
        """
        with self._lock:
            if self._snapshot_recorder:
                self._snapshot_recorder.flush()
            with closing(self._database.copy_to_memory()) as database_copy:
                write_database_file(directory, database_copy.serialize())
            copy_snapshots(self.directory, directory)
            new_project = Project(directory)
            assert new_project._snapshot_recorder
            new_project._snapshot_recorder.stop()
            self.close()
            self.shared_dictionaries = SharedDictionaryService(self, writable=True)
            self.directory = new_project.directory
            self.writable = True
            self.results = ResultStore(
                new_project.results.root, self.shared_dictionaries.decompose_shot
            )
            self._database = new_project._database
            self._exit_stack = new_project._exit_stack
            self._snapshot_recorder = self._create_snapshot_recorder()
            for film in self.films.values():
                self._database.write_film(film)  # Paths relative to the project have changed.
