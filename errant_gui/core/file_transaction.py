"""All-or-nothing replacement of several files in one directory.

A commit writes a journal, moves the old files to backup paths, and then moves the new files in.
Every step is a rename, so old and new files are never mixed and a rollback needs no free space.
The journal and the backups are outside the export's temporary directory, which the parent process
deletes when a job is killed.
"""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from errant_gui.core.errors import WriteError
from errant_gui.core.fileio import (
    FileTooLargeError,
    hold_lock,
    read_limited_bytes,
    replace_with_retry,
    write_atomically,
)

COMMIT_DIRECTORY_NAME = ".errant-commit"
MAX_FILE_LIST_BYTES = 200_000_000
"""Size limit of a journal or manifest. Each takes up to 120 bytes for an exported file."""
_JOURNAL_NAME = f"{COMMIT_DIRECTORY_NAME}/journal.json"
_LOCK_FILE_NAME = ".errant-commit.lock"


def _require_relative_name(name: str) -> str:
    path = Path(name)
    if path.anchor or ".." in path.parts:
        raise ValueError(f"{name} is outside the output directory")
    return name


type _RelativeName = Annotated[str, AfterValidator(_require_relative_name)]


class _CommitJournal(BaseModel):
    """Plan of a commit. All names are relative to the output directory."""

    backup_names: dict[_RelativeName, _RelativeName]
    """Backup location of each old file."""
    signatures: dict[_RelativeName, tuple[int, int]]
    """Size and modification time of each new file."""
    new_directory_names: list[_RelativeName]
    """Directories that the commit creates, children first."""


def _get_signature(path: Path) -> tuple[int, int]:
    stat_result = path.lstat()
    return stat_result.st_size, stat_result.st_mtime_ns


def _is_present(path: Path) -> bool:
    """Return whether `path` exists. Unlike `Path.exists`, raise if that cannot be determined."""
    try:
        path.lstat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def _move_file(source_path: Path, target_path: Path) -> None:
    target_path.parent.mkdir(parents=True, exist_ok=True)
    replace_with_retry(source_path, target_path)


def _choose_kept_directory_name(directory: Path) -> str:
    names = (f"kept-{number}" for number in count(1))
    return next(name for name in names if not _is_present(directory / name))


@contextmanager
def lock_for_commit(directory: Path) -> Iterator[None]:
    """Exclude other commits to `directory`, and first resolve one that was interrupted."""
    with hold_lock(directory / _LOCK_FILE_NAME):
        _resolve_journal(directory)
        yield


def recover_directory(directory: Path) -> None:
    """Restore the old files of a commit to `directory` whose process was killed."""
    if (directory / COMMIT_DIRECTORY_NAME).is_dir():
        with hold_lock(directory / _LOCK_FILE_NAME):
            _resolve_journal(directory)


def commit_files(
    directory: Path,
    staged_paths: Mapping[str, Path],
    deleted_names: Sequence[str],
    kept_names: Sequence[str] = (),
) -> Path | None:
    """Replace files in `directory`, or on any error leave it unchanged. Hold `lock_for_commit`.

    Parameters
    ----------
    directory
        The output directory. All names are relative to it.
    staged_paths
        Maps each output name to its new file, which is on the same file system.
    deleted_names
        Existing files to delete.
    kept_names
        Existing files to move to a new subdirectory, `kept-N`.

    Returns
    -------
    Path or None
        That subdirectory, or None if `kept_names` is empty.
    """
    kept_directory_name = _choose_kept_directory_name(directory)
    backup_names = {name: f"{COMMIT_DIRECTORY_NAME}/old/{name}" for name in deleted_names}
    backup_names |= {name: f"{kept_directory_name}/{name}" for name in kept_names}
    target_names = [*staged_paths, *(backup_names[name] for name in kept_names)]
    parents = {parent for name in target_names for parent in Path(name).parents}
    journal = _CommitJournal(
        backup_names=backup_names,
        signatures={name: _get_signature(path) for name, path in staged_paths.items()},
        new_directory_names=sorted(
            (parent.as_posix() for parent in parents if not _is_present(directory / parent)),
            reverse=True,
        ),
    )
    try:
        with write_atomically(directory / _JOURNAL_NAME) as temporary_path:
            temporary_path.write_text(journal.model_dump_json(), "utf-8")
        for name, backup_name in backup_names.items():
            try:
                _move_file(directory / name, directory / backup_name)
            except (PermissionError, WriteError) as error:
                raise WriteError(
                    f"Cannot replace {directory / name}: it is locked, read-only or open in "
                    "another program. Unlock or close it and try again, or choose another name."
                ) from error
        for name, staged_path in staged_paths.items():
            _move_file(staged_path, directory / name)
    finally:
        with suppress(OSError, WriteError):  # The journal remains, so the next export retries.
            _resolve_journal(directory)
    return directory / kept_directory_name if kept_names else None


def _resolve_journal(directory: Path) -> None:
    """Roll back the journaled commit unless it is complete, then delete the journal and backups."""
    journal_path = directory / _JOURNAL_NAME
    if _is_present(journal_path):
        try:
            data = read_limited_bytes(journal_path, MAX_FILE_LIST_BYTES)
            journal = _CommitJournal.model_validate_json(data)
        except ValidationError, FileTooLargeError:
            raise WriteError(
                f"{journal_path}, left by an interrupted export, is corrupt or exceeds "
                f"{MAX_FILE_LIST_BYTES:,} bytes. Take any files that you need out of "
                f"{journal_path.parent}, delete that folder, and try again."
            ) from None
        final_names = [*journal.backup_names.values(), *journal.signatures]
        if not all(_is_present(directory / name) for name in final_names):
            _roll_back_commit(directory, journal)
        journal_path.unlink()
    shutil.rmtree(directory / COMMIT_DIRECTORY_NAME, ignore_errors=True)


def _roll_back_commit(directory: Path, journal: _CommitJournal) -> None:
    """Undo an incomplete commit. It is safe to repeat this after an interruption."""
    pending_backups = {
        name: directory / backup_name
        for name, backup_name in journal.backup_names.items()
        if _is_present(directory / backup_name)
    }
    for name, signature in journal.signatures.items():
        path = directory / name
        is_old_file = name in journal.backup_names and name not in pending_backups
        if not is_old_file and _is_present(path) and _get_signature(path) == signature:
            path.unlink()
    kept_directory = directory / _choose_kept_directory_name(directory)
    for name, backup_path in pending_backups.items():
        # The name is taken if the user saved a file there after the commit was interrupted.
        target_directory = kept_directory if _is_present(directory / name) else directory
        _move_file(backup_path, target_directory / name)
    for name in journal.new_directory_names:
        with suppress(OSError):  # It is absent or not empty.
            (directory / name).rmdir()
