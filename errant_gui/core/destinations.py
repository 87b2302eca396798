"""Destinations of exports, and the rules for which existing files they may replace."""

import hashlib
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import RootModel, ValidationError

from errant_gui.core.errors import ErrantError, WriteError
from errant_gui.core.file_transaction import (
    MAX_FILE_LIST_BYTES,
    commit_files,
    lock_for_commit,
    recover_directory,
)
from errant_gui.core.fileio import (
    FileTooLargeError,
    read_limited_bytes,
    replace_with_retry,
    sync_file,
    translate_write_errors,
    validate_output_path,
)
from errant_gui.core.text_format import format_count

MANIFEST_NAME = ".errant-manifest.json"

_log = logging.getLogger(__name__)


class _OutputManifest(RootModel[dict[str, str]]):
    """SHA-256 digest of each file that Errant wrote, by name relative to the output directory."""


def _read_manifest(directory: Path) -> dict[str, str]:
    """Return the manifest's entries. Without a valid manifest, no file counts as Errant's."""
    try:
        data = read_limited_bytes(directory / MANIFEST_NAME, MAX_FILE_LIST_BYTES)
        return _OutputManifest.model_validate_json(data).root
    except FileNotFoundError, FileTooLargeError, ValidationError:
        return {}


def _write_manifest(directory: Path, digests: dict[str, str]) -> Path:
    path = directory / MANIFEST_NAME
    path.write_text(_OutputManifest(digests).model_dump_json(indent=0), "utf-8")
    sync_file(path)
    return path


def _compute_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _validate_output_file(path: Path, protected_paths: Sequence[Path], force: bool) -> None:
    if path.is_dir():
        raise WriteError(f"{path} is a folder. Choose another name.")
    validate_output_path(path, protected_paths, force)


@dataclass(frozen=True)
class OutputFiles:
    """Files in one directory that the user named. `force` replaces them whoever wrote them."""

    paths: Sequence[Path]
    protected_paths: Sequence[Path] = ()
    force: bool = False
    obsolete_paths: Sequence[Path] = ()
    """Files of the replaced export that have no successor in `paths`. The commit deletes them."""

    @property
    def directory(self) -> Path:
        return self.paths[0].parent

    def validate(self) -> None:
        """Raise `ErrantError` if a path is protected, is a directory, or exists without `force`."""
        with translate_write_errors(self.directory):
            recover_directory(self.directory)
            self._validate_paths()

    def _validate_paths(self) -> None:
        for path in (*self.paths, *self.obsolete_paths):
            _validate_output_file(path, self.protected_paths, self.force)

    def commit(self, staged_directory: Path) -> None:
        staged_paths = {path.name: staged_directory / path.name for path in self.paths}
        for staged_path in staged_paths.values():
            sync_file(staged_path)
        with lock_for_commit(self.directory):
            self._validate_paths()  # A file may have appeared during the export.
            if len(self.paths) == 1 and not self.obsolete_paths:
                # One rename is atomic without a journal.
                replace_with_retry(staged_directory / self.paths[0].name, self.paths[0])
            else:
                old_paths = *self.paths, *self.obsolete_paths
                existing_names = [path.name for path in old_paths if path.exists()]
                commit_files(self.directory, staged_paths, existing_names)


@dataclass(frozen=True)
class OutputDirectory:
    """Directory whose files Errant names. A manifest records which of them it wrote.

    With `force`, a file of the previous export is deleted only if its content is unchanged. Any
    other file is left in place, or moved to a `kept-N` subdirectory if a new file needs its name.
    """

    directory: Path
    name_patterns: Sequence[str]
    """Regular expressions for all names that this kind of export can write. Each may start with a
    literal subdirectory and a slash."""
    protected_paths: Sequence[Path] = ()
    force: bool = False
    on_notification: Callable[[str], object] | None = None
    """Receives the message that files were moved to `kept-N`, which is also logged."""

    def _is_output_name(self, name: str) -> bool:
        return any(re.fullmatch(pattern, name) for pattern in self.name_patterns)

    def _get_subdirectories(self, root: Path) -> set[Path]:
        return {root / pattern.rpartition("/")[0] for pattern in self.name_patterns}

    def _find_output_files(self, root: Path) -> dict[str, Path]:
        """Return the paths under `root` that match `name_patterns`, by relative name."""
        paths = {
            path.relative_to(root).as_posix(): path
            for subdirectory in self._get_subdirectories(root)
            if subdirectory.is_dir()
            for path in subdirectory.iterdir()
        }
        return {name: paths[name] for name in sorted(paths) if self._is_output_name(name)}

    def validate(self) -> None:
        """Raise `ErrantError` if the directory is protected, or has outputs without `force`."""
        with translate_write_errors(self.directory):
            for path in {self.directory, *self._get_subdirectories(self.directory)}:
                validate_output_path(path, self.protected_paths, force=True)
                if path.exists() and not path.is_dir():
                    raise ErrantError(f"{path} is a file, not a folder. Choose another name.")
            recover_directory(self.directory)
            self._validate_existing_files()

    def _validate_existing_files(self) -> dict[str, Path]:
        existing_paths = self._find_output_files(self.directory)
        for path in existing_paths.values():
            _validate_output_file(path, self.protected_paths, self.force)
        return existing_paths

    def commit(self, staged_directory: Path) -> None:
        staged_paths = self._find_output_files(staged_directory)
        new_digests = {name: _compute_digest(path) for name, path in staged_paths.items()}
        for staged_path in staged_paths.values():
            sync_file(staged_path)
        if not self.directory.exists():  # One rename is atomic without a journal.
            _write_manifest(staged_directory, new_digests)
            replace_with_retry(staged_directory, self.directory)
            return
        with lock_for_commit(self.directory):
            old_digests = _read_manifest(self.directory)
            deleted_names, kept_names = self._classify_existing_files(old_digests, new_digests)
            if (self.directory / MANIFEST_NAME).exists():
                deleted_names.append(MANIFEST_NAME)
            other_digests = {
                name: old_digests[name] for name in old_digests if not self._is_output_name(name)
            }
            staged_paths[MANIFEST_NAME] = _write_manifest(
                staged_directory, other_digests | new_digests
            )
            kept_directory = commit_files(self.directory, staged_paths, deleted_names, kept_names)
        if kept_directory:
            message = (
                f"Moved {format_count(len(kept_names), 'file')} to {kept_directory}. "
                "Errant deletes only files that it knows it wrote, unchanged."
            )
            _log.warning("%s", message)
            if self.on_notification:
                self.on_notification(message)

    def _classify_existing_files(
        self, old_digests: dict[str, str], new_digests: dict[str, str]
    ) -> tuple[list[str], list[str]]:
        """Return the names of the files to delete, and of those to move to `kept-N`."""
        # Files of an unrecorded export must not stay, or they would read as part of the new one.
        is_recorded = any(map(self._is_output_name, old_digests))
        deleted_names = []
        kept_names = []
        for name, path in self._validate_existing_files().items():
            known_digests = old_digests.get(name), new_digests.get(name)
            if not path.is_symlink() and path.is_file() and _compute_digest(path) in known_digests:
                deleted_names.append(name)
            elif name in new_digests or not is_recorded:
                kept_names.append(name)
        return deleted_names, kept_names
