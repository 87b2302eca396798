"""The lock that admits one writer to a project, also on file systems without locks."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from errant_gui.core.errors import ProjectError
from errant_gui.core.fileio import translate_write_errors

LOCK_FILE_NAME = ".lock"
_SOFT_LOCK_FILE_NAME = ".lock-owner"
_UNSUPPORTED_ERROR_NUMBERS = {errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}
_STALE_DOTFILE_LOCK_SECONDS = 60


def _acquire_lock(directory: Path) -> BaseFileLock:
    lock_path = directory / LOCK_FILE_NAME
    lock: BaseFileLock = FileLock(
        lock_path, blocking=False, thread_local=False, fallback_to_soft=False
    )
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _UNSUPPORTED_ERROR_NUMBERS:
            raise
        lock_path.touch()  # `supports_record_locks` probes this file.
        lock = SoftFileLock(directory / _SOFT_LOCK_FILE_NAME, timeout=0.2, thread_local=False)
        lock.acquire()
    return lock


@contextmanager
def hold_writer_lock(directory: Path) -> Iterator[None]:
    """Hold the writer lock of the project in `directory`, or raise `ProjectError` if it is held.

    Where `flock` is unsupported, the lock is an exclusively created file that names its owner.
    That file is reclaimed after a crash only on the owner's host.
    """
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        try:
            lock = _acquire_lock(directory)
        except Timeout as error:
            message = (
                f"{directory} is open in another Errant window or command. "
                "Close that one, or wait for it to finish."
            )
            if Path(error.lock_file).name == _SOFT_LOCK_FILE_NAME:
                message += f" If Errant crashed on another computer, delete {error.lock_file}."
            raise ProjectError(message) from None
    try:
        yield
    finally:
        lock.release()


def supports_record_locks(directory: Path) -> bool:
    """Return whether SQLite's default locks work in the project directory `directory`."""
    if sys.platform != "win32":
        try:
            # Do not probe the database: closing a descriptor releases this process's locks on it.
            with (directory / LOCK_FILE_NAME).open("rb") as lock_file:
                os.lockf(lock_file.fileno(), os.F_TEST, 0)
        except OSError as error:
            return error.errno not in _UNSUPPORTED_ERROR_NUMBERS
    return True


def remove_stale_dotfile_lock(database_path: Path) -> None:
    """Remove the lock directory that SQLite's `unix-dotfile` VFS leaves after a crash."""
    lock_path = database_path.with_name(f"{database_path.name}.lock")
    with suppress(OSError):
        if time.time() - lock_path.stat().st_mtime > _STALE_DOTFILE_LOCK_SECONDS:
            lock_path.rmdir()
