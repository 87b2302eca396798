import errno
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest
from filelock import FileLock

from errant_gui.core.destinations import MANIFEST_NAME, OutputDirectory, OutputFiles
from errant_gui.core.errors import ErrantError, WriteError
from errant_gui.core.file_transaction import COMMIT_DIRECTORY_NAME
from errant_gui.core.staged_output import staged_file, staged_output

NAME_PATTERNS = (r"\d\.txt", r"sub/\d\.txt")
OLD_FILES = {"1.txt": "old", "2.txt": "old", "3.txt": "old"}
NEW_FILES = {"1.txt": "new 1", "2.txt": "new 2", "sub/4.txt": "new 4"}


@pytest.fixture(autouse=True)
def disable_fsync(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def export_files(directory, files, force=True, name_patterns=NAME_PATTERNS):
    with staged_output(OutputDirectory(directory, name_patterns, force=force)) as staged_directory:
        write_files(staged_directory, files)


def snapshot_directory(directory):
    """Return the text of each file, and None for each subdirectory, by relative name."""
    return {
        path.relative_to(directory).as_posix(): path.read_text() if path.is_file() else None
        for path in directory.rglob("*")
    }


def read_files(directory):
    entries = snapshot_directory(directory).items()
    return {name: text for name, text in entries if text is not None and name != MANIFEST_NAME}


@contextmanager
def intercept_mutations(on_mutation):
    """Call `on_mutation()` before each system call that changes the file system."""

    def wrap_function(function):
        def call_function(*arguments, **keywords):
            on_mutation()
            return function(*arguments, **keywords)

        return call_function

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "mkdir", "rmdir", "fsync"):
            patch.setattr(os, name, wrap_function(getattr(os, name)))
        yield


def capture_kill_states(directory, copies_directory, operation):
    """Run `operation`, and return a copy of `directory` as a kill at each step would leave it."""
    snapshots = []
    copies = []
    is_copying = False

    def copy_directory():
        nonlocal is_copying
        if not is_copying and (snapshot := snapshot_directory(directory)) not in snapshots:
            is_copying = True
            snapshots.append(snapshot)
            copies.append(shutil.copytree(directory, copies_directory / str(len(copies))))
            is_copying = False

    with intercept_mutations(copy_directory):
        operation()
    return copies


@pytest.fixture
def edited_directory(tmp_path):
    """An export of `OLD_FILES` in which the user has edited `2.txt`."""
    export_files(tmp_path / "out", OLD_FILES)
    write_files(tmp_path / "out", {"2.txt": "edited"})
    return tmp_path / "out"


@pytest.fixture
def killed_directories(edited_directory, tmp_path):
    return capture_kill_states(
        edited_directory, tmp_path / "killed", lambda: export_files(edited_directory, NEW_FILES)
    )


FILES_BEFORE_COMMIT = OLD_FILES | {"2.txt": "edited"}
FILES_AFTER_COMMIT = NEW_FILES | {"kept-1/2.txt": "edited"}


def recover_with_unrelated_export(directory):
    with staged_file(directory / "other.csv") as staged_path:
        staged_path.touch()
    (directory / "other.csv").unlink()


def test_force_deletes_only_unchanged_files_of_previous_export(tmp_path):
    export_files(tmp_path, OLD_FILES | {"5.txt": "old"})
    (tmp_path / "2.txt").rename(tmp_path / "8.txt")
    user_files = {"3.txt": "edited", "9.txt": "added", "1 copy.txt": "added"}
    write_files(tmp_path, user_files)
    export_files(tmp_path, {"1.txt": "new"})
    assert read_files(tmp_path) == {"1.txt": "new", "8.txt": "old"} | user_files


def test_edited_file_with_output_name_is_moved_to_new_kept_directory(edited_directory, caplog):
    export_files(edited_directory, NEW_FILES)
    write_files(edited_directory, {"2.txt": "edited again"})
    export_files(edited_directory, NEW_FILES)
    assert read_files(edited_directory) == FILES_AFTER_COMMIT | {"kept-2/2.txt": "edited again"}
    assert f"Moved 1 file to {edited_directory / 'kept-2'}" in caplog.text


@pytest.mark.parametrize("manifest", [{}, {MANIFEST_NAME: "[corrupt"}])
def test_without_manifest_only_files_identical_to_new_ones_are_deleted(tmp_path, manifest):
    write_files(tmp_path, OLD_FILES | {"notes.txt": "mine"} | manifest)
    export_files(tmp_path, {"1.txt": "old", "2.txt": "new"})
    assert read_files(tmp_path) == {
        "1.txt": "old",
        "2.txt": "new",
        "kept-1/2.txt": "old",
        "kept-1/3.txt": "old",
        "notes.txt": "mine",
    }


def test_manifest_above_size_limit_is_not_read(tmp_path, monkeypatch):
    export_files(tmp_path, {"1.txt": "old"})
    monkeypatch.setattr("errant_gui.core.destinations.MAX_FILE_LIST_BYTES", 50)
    export_files(tmp_path, {"1.txt": "new"})
    assert read_files(tmp_path) == {"1.txt": "new", "kept-1/1.txt": "old"}


def test_exports_of_different_kinds_share_directory(tmp_path):
    export_files(tmp_path, OLD_FILES)
    export_files(tmp_path, {"map.png": "map"}, force=False, name_patterns=[r"map\.png"])
    export_files(tmp_path, NEW_FILES)
    assert read_files(tmp_path) == NEW_FILES | {"map.png": "map"}


def test_file_created_during_export_is_not_replaced_without_force(tmp_path):
    def export_while_user_saves():
        with staged_file(tmp_path / "1.txt") as staged_path:
            staged_path.write_text("new")
            write_files(tmp_path, {"1.txt": "mine"})

    with pytest.raises(ErrantError, match="--force"):
        export_while_user_saves()
    assert snapshot_directory(tmp_path) == {"1.txt": "mine"}


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "full"), OSError(errno.EPERM, "locked"), KeyboardInterrupt()]
)
def test_failure_at_any_step_leaves_old_or_new_export(edited_directory, tmp_path, error):
    initial_snapshot = snapshot_directory(edited_directory)
    rollback_count = 0
    for failing_step in count():
        directory = shutil.copytree(edited_directory, tmp_path / str(failing_step))
        steps = count()

        def fail_once(steps=steps, failing_step=failing_step):
            if next(steps) == failing_step:
                raise error

        has_succeeded = False
        with intercept_mutations(fail_once), suppress(WriteError, KeyboardInterrupt):
            export_files(directory, NEW_FILES)
            has_succeeded = True
        visible_files = {
            name: text for name, text in read_files(directory).items() if name[0] != "."
        }
        if visible_files != FILES_AFTER_COMMIT:
            assert not has_succeeded
            assert snapshot_directory(directory) == initial_snapshot
            rollback_count += 1
        if next(steps) <= failing_step:
            break
    assert rollback_count > 15


def test_locked_file_leaves_all_named_files_unchanged(tmp_path, monkeypatch):
    write_files(tmp_path, OLD_FILES)
    original_replace = Path.replace

    def replace_unless_locked(source_path, target_path):
        if tmp_path / "3.txt" in (source_path, target_path):
            raise PermissionError(errno.EPERM, "Operation not permitted")
        return original_replace(source_path, target_path)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    destination = OutputFiles([tmp_path / name for name in OLD_FILES], force=True)
    with (
        pytest.raises(WriteError, match=r"3\.txt: it is locked"),
        staged_output(destination) as staged_directory,
    ):
        write_files(staged_directory, dict.fromkeys(OLD_FILES, "new"))
    assert snapshot_directory(tmp_path) == OLD_FILES


def test_next_export_recovers_from_kill_at_any_step(killed_directories):
    states = []
    for directory in killed_directories:
        recover_with_unrelated_export(directory)
        for lock_path in directory.glob(".partial-*/lock"):
            lock_path.unlink()  # A kill before staging leaves only this, until it expires.
        states.append(read_files(directory))
    rollback_count = states.count(FILES_BEFORE_COMMIT)
    assert rollback_count > 10
    assert states[rollback_count:] == [FILES_AFTER_COMMIT] * (len(states) - rollback_count)


@pytest.fixture
def half_committed_directory(killed_directories):
    return next(
        directory
        for directory in killed_directories
        if read_files(directory).get("2.txt") == "new 2"
    )


def test_next_export_recovers_from_kill_during_recovery(half_committed_directory, tmp_path):
    directories = capture_kill_states(
        half_committed_directory,
        tmp_path / "killed again",
        OutputFiles([half_committed_directory / "other.csv"]).validate,
    )
    assert len(directories) > 5
    for directory in directories:
        recover_with_unrelated_export(directory)
        assert read_files(directory) == FILES_BEFORE_COMMIT


def test_recovery_keeps_file_saved_after_kill(half_committed_directory):
    write_files(half_committed_directory, {"2.txt": "saved after the kill"})
    recover_with_unrelated_export(half_committed_directory)
    assert read_files(half_committed_directory) == OLD_FILES | {
        "2.txt": "saved after the kill",
        "kept-2/2.txt": "edited",
    }


def test_journal_with_name_outside_directory_is_rejected(tmp_path):
    journal = {"backup_names": {"1.txt": "../x"}, "signatures": {}, "new_directory_names": []}
    write_files(tmp_path / "out" / COMMIT_DIRECTORY_NAME, {"journal.json": json.dumps(journal)})
    with pytest.raises(WriteError, match="is corrupt"):
        export_files(tmp_path / "out", NEW_FILES)


def test_export_deletes_temporary_directory_only_after_its_process_is_killed(tmp_path):
    script = (
        "import pathlib, sys; from errant_gui.core.staged_output import staged_file\n"
        "with staged_file(pathlib.Path(sys.argv[1])) as path:\n"
        "    path.touch(); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path / "clip.mp4"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        recover_with_unrelated_export(tmp_path)
        assert len(list(tmp_path.rglob("clip.mp4"))) == 1
        process.kill()
    recover_with_unrelated_export(tmp_path)
    assert not any(tmp_path.iterdir())


def test_temporary_directory_without_lock_is_deleted_when_expired(tmp_path):
    for name in (".partial-00000000", ".partial-11111111", ".partial-mine"):
        (tmp_path / name).mkdir()
    for name in (".partial-00000000", ".partial-mine"):
        os.utime(tmp_path / name, (1e9, 1e9))
    recover_with_unrelated_export(tmp_path)
    assert snapshot_directory(tmp_path).keys() == {".partial-11111111", ".partial-mine"}


def test_export_succeeds_on_file_system_without_locks(edited_directory, monkeypatch):
    def raise_no_locks(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(FileLock, "acquire", raise_no_locks)
    export_files(edited_directory, NEW_FILES)
    assert read_files(edited_directory) == FILES_AFTER_COMMIT
