"""Size-limited reads, atomic file writes, file locks, temporary paths and output checks."""

import errno
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PureWindowsPath

lazy from filelock import FileLock, Timeout

from errant_gui.core.errors import ErrantError, WriteError

TEMPORARY_PREFIX = ".partial-"
MAX_USER_DATA_BYTES = 8_000_000
"""Size limit of each JSON file in the user data directory."""

# Windows system error codes.
_ERROR_ACCESS_DENIED = 5
_ERROR_SHARING_VIOLATION = 32
_ERROR_INVALID_NAME = 123
_ERROR_PATH_TOO_LONG = 206
_RETRY_DELAYS_SECONDS = (0.05, 0.2, 0.75)
"""On Windows, virus scanners and indexers briefly lock each new file."""


class FileTooLargeError(OSError):
    """A file exceeds the size limit of its reader."""


def _get_windows_error_code(error: OSError) -> int | None:
    return getattr(error, "winerror", None)


def read_limited_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the content of `path`. Raise `FileTooLargeError` if it exceeds `max_bytes`."""
    if path.stat().st_size > max_bytes:
        reason = f"the file exceeds the limit of {max_bytes:,} bytes"
        raise FileTooLargeError(errno.EFBIG, reason, str(path))
    return path.read_bytes()


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` into a `WriteError` that names `path` and says what to do next."""
    try:
        yield
    except OSError as error:
        if error.errno in {errno.ENOSPC, errno.EDQUOT}:
            reason = "the disk is full. Free some space and try again"
        elif _get_windows_error_code(error) == _ERROR_SHARING_VIOLATION:
            reason = "a file there is open in another program. Close it and try again"
        elif _get_windows_error_code(error) == _ERROR_INVALID_NAME:
            reason = 'Windows allows none of < > : " | ? * in a name. Choose another'
        elif (
            _get_windows_error_code(error) == _ERROR_PATH_TOO_LONG
            or error.errno == errno.ENAMETOOLONG
        ):
            reason = "the path is too long. Choose a shorter name or a less deeply nested directory"
        elif error.errno in {errno.ENOTDIR, errno.EEXIST}:
            reason = "part of the path is a file, not a directory. Choose another name"
        elif error.errno in {errno.EACCES, errno.EPERM, errno.EROFS}:
            reason = "the directory is read-only. Allow writing to it, or choose another directory"
        else:
            reason = (error.strerror or str(error)).lower()
        raise WriteError(f"Cannot write to {path}: {reason}.") from error


def replace_with_retry(source_path: Path, target_path: Path) -> None:
    """Rename `source_path` to `target_path`, overwriting it. Retry while Windows locks a file."""
    for delay_seconds in (*_RETRY_DELAYS_SECONDS, 0):
        try:
            source_path.replace(target_path)
            return
        except PermissionError as error:
            if _get_windows_error_code(error) not in {
                _ERROR_ACCESS_DENIED,
                _ERROR_SHARING_VIOLATION,
            }:
                raise
        time.sleep(delay_seconds)
    raise WriteError(
        f"Cannot replace {target_path}: it is open in another program, or read-only. "
        "Close it and try again, or choose another name."
    )


def sync_file(path: Path) -> None:
    """Flush the content of `path` to the disk."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def sync_and_replace(source_path: Path, target_path: Path) -> None:
    """Flush the file `source_path` to the disk, and rename it to `target_path`."""
    sync_file(source_path)
    replace_with_retry(source_path, target_path)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block completes without error.

    This is for Errant's own data and caches. Exports use `staged_output`.
    """
    temporary_path = path.with_name(f"{TEMPORARY_PREFIX}{uuid.uuid4().hex[:8]}{path.suffix}")
    with translate_write_errors(path.parent):
        if path.is_dir():
            raise WriteError(f"{path} is a directory. Choose another name.")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary_path
            sync_and_replace(temporary_path, path)
        finally:
            with suppress(OSError):  # On Windows, a failed writer may still have the file open.
                temporary_path.unlink()


@contextmanager
def hold_lock(
    lock_path: Path,
    timeout_message: str = "Another export is writing to this folder. Wait for it, and try again.",
    timeout_seconds: float = 600,
) -> Iterator[None]:
    """Hold a lock file and delete it on exit. On a share that cannot lock, proceed unlocked."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock_path, timeout=timeout_seconds))
        except Timeout:
            raise WriteError(timeout_message) from None
        except OSError:
            pass
        try:
            yield
        finally:
            # On Unix, waiters detect the deletion. On Windows, the release deletes the file.
            with suppress(OSError):
                lock_path.unlink()


def validate_output_path(output_path: Path, input_paths: Iterable[Path], force: bool) -> None:
    """Raise `ErrantError` if writing `output_path` could destroy data.

    A path that equals or is inside one of `input_paths` is always rejected. Any other existing
    path is rejected unless `force` is True.
    """
    for input_path in input_paths:
        is_same_file = (
            output_path.exists() and input_path.exists() and output_path.samefile(input_path)
        )
        if is_same_file or output_path.resolve().is_relative_to(input_path.resolve()):
            raise ErrantError(
                f"Writing {output_path} would change {input_path}, which is an input. "
                "Choose another path."
            )
    if output_path.exists() and not force:
        raise ErrantError(
            f"{output_path} exists. Choose another name, or add --force to replace it."
        )


def generate_temporary_directory_path(output_path: Path) -> Path:
    """Return a unique path for a hidden temporary directory, without creating it.

    It is on the same file system as `output_path`, so completed files can be moved by a rename.
    """
    parent_directory = output_path if output_path.is_dir() else output_path.parent
    return parent_directory.absolute() / f"{TEMPORARY_PREFIX}{uuid.uuid4().hex[:8]}"


def decode_stored_path(data: bytes) -> Path:
    """Decode an absolute path. One from Windows is split at its backslashes on any system."""
    text = os.fsdecode(data)
    windows_path = PureWindowsPath(text)
    return Path(windows_path.as_posix() if windows_path.drive else text)
