"""Cancellable jobs in a child process, which keeps torch and OpenGL out of the GUI process."""

import atexit
import logging
import os
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Protocol, runtime_checkable

lazy import psutil

from errant_gui.concurrency.cancellation import CancellationToken, OperationCancelledError
from errant_gui.concurrency.executors import (
    format_crash_message,
    get_process_context,
    lower_process_priority,
)
from errant_gui.concurrency.latest_request import MainThreadDispatcher
from errant_gui.concurrency.progress import EtaEstimator, ProgressReporter
from errant_gui.core.errors import ErrantError

_log = logging.getLogger(__name__)

_PROGRESS_INTERVAL_SECONDS = 0.1
_CANCEL_TIMEOUT_SECONDS = 3
"""Time that a cancelled process has to exit before it is killed."""


@contextmanager
def open_child_process[T](
    target: Callable[[T, Connection], None], job: T
) -> Iterator[tuple[Connection, BaseProcess]]:
    """Start `target(job, connection)` in a child process and yield the parent's end of the pipe.

    The process is yielded too, and is killed when the context exits.
    """
    context = get_process_context()
    parent_connection, child_connection = context.Pipe()
    process = context.Process(target=target, args=(job, child_connection))
    with parent_connection:
        with child_connection:
            process.start()
        try:
            yield parent_connection, process
        finally:
            with suppress(psutil.NoSuchProcess):
                if process.is_alive():  # Otherwise the PID may have been reused.
                    psutil.Process(process.pid).kill()
            process.join()


class Job(Protocol):
    """Picklable unit of work. It cannot be cancelled once it has reported a progress of 1."""

    @property
    def output_path(self) -> Path:
        """File or directory that the job creates."""

    @property
    def temporary_directory(self) -> Path:
        """Directory that contains all incomplete output files."""

    def run(self, on_progress: Callable[[float], None]) -> object: ...


@runtime_checkable
class ResumableJob(Protocol):
    """Job that saves checkpoints outside its temporary directory to resume after a crash."""

    def discard_checkpoints(self) -> None:
        """Delete the saved checkpoints."""


class JobProcess:
    """Job running in a child process, which starts on construction.

    Parameters
    ----------
    job
        The job to run.
    dispatch
        Schedules both callbacks on the main thread.
    on_progress
        Receives the completed fraction, and the remaining seconds or None.
    on_end
        Called once, after the temporary files are deleted. Receives None on success and otherwise
        the error, which is an `OperationCancelledError` after `cancel`.
    job_name
        Subject of the error messages, such as "The export".
    """

    def __init__(
        self,
        job: Job,
        dispatch: MainThreadDispatcher,
        on_progress: Callable[[float, float | None], None],
        on_end: Callable[[Exception | None], None],
        job_name: str = "The export",
    ) -> None:
        self._job_name = job_name
        self._dispatch = dispatch
        self._on_progress = on_progress
        self._on_end = on_end
        self._token = CancellationToken()
        self._eta_estimator = EtaEstimator()
        self._thread = threading.Thread(
            target=self._run_and_clean_up, args=(job,), name="export", daemon=True
        )
        self._thread.start()
        atexit.register(self.close)

    def cancel(self) -> None:
        self._token.cancel()

    def close(self) -> None:
        """Cancel the job and block until the process has exited and its files are deleted."""
        self.cancel()
        self._thread.join()

    def _run_and_clean_up(self, job: Job) -> None:
        temporary_directory = job.temporary_directory
        try:
            error = self._run_child_process(job)
        except Exception as exception:
            error = _to_errant_error(exception, self._job_name)
        shutil.rmtree(temporary_directory, ignore_errors=True)
        if isinstance(job, ResumableJob) and isinstance(error, OperationCancelledError):
            job.discard_checkpoints()
        atexit.unregister(self.close)
        self._dispatch(partial(self._on_end, error))

    def _run_child_process(self, job: Job) -> Exception | None:
        with open_child_process(partial(_run_job_in_child, self._job_name), job) as (connection, _):
            try:
                return self._receive_result(connection)
            except EOFError, OSError:
                if self._token.is_cancelled:
                    return OperationCancelledError(f"{self._job_name} was cancelled.")
                return ErrantError(format_crash_message(f"{self._job_name} stopped unexpectedly."))

    def _receive_result(self, connection: Connection) -> ErrantError | None:
        """Forward progress messages until the job ends; return its error, or None on success."""
        fraction = 0.0
        deadline = None
        while fraction == 1 or deadline is None or time.monotonic() < deadline:
            if connection.poll(_PROGRESS_INTERVAL_SECONDS):
                message = connection.recv()
                if not isinstance(message, float):
                    return None if message is None else ErrantError(message)
                fraction = message
                self._dispatch(
                    partial(
                        self._on_progress,
                        fraction,
                        self._eta_estimator.estimate_remaining_seconds(fraction),
                    )
                )
            if self._token.is_cancelled and deadline is None:
                deadline = time.monotonic() + _CANCEL_TIMEOUT_SECONDS
                with suppress(OSError):  # The process may have just exited.
                    connection.send(None)
        raise TimeoutError


def _to_errant_error(exception: Exception, job_name: str) -> ErrantError:
    if isinstance(exception, ErrantError):
        return exception
    _log.debug("%s failed", job_name, exc_info=exception)
    return ErrantError(f"{job_name} failed. {type(exception).__name__}: {exception}")


def _run_job_in_child(job_name: str, job: Job, connection: Connection) -> None:
    """Run `job` in the child process, sending progress and then an error message or None."""
    temporary_directory = job.temporary_directory
    # Acquired once: by `exit_on_cancel`, which deletes `temporary_directory` and exits, or by
    # `report_progress` at fraction >= 1, after which cancellation is ignored.
    commit_lock = threading.Lock()
    is_committed = False

    def exit_on_cancel() -> None:
        with suppress(EOFError, OSError):  # The connection also closes if the parent exits.
            connection.recv()
        if commit_lock.acquire(blocking=False):
            for _ in range(3):  # The job may create a file while the directory is being deleted.
                shutil.rmtree(temporary_directory, ignore_errors=True)
            os._exit(1)

    def send_message(message: float | str | None) -> None:
        with suppress(OSError):
            connection.send(message)

    reporter = ProgressReporter(send_message, interval_seconds=_PROGRESS_INTERVAL_SECONDS)

    def report_progress(fraction: float) -> None:
        nonlocal is_committed
        if is_committed:
            return
        if fraction >= 1:
            commit_lock.acquire()
            is_committed = True
            send_message(1.0)
        else:
            reporter.report_progress(float(fraction))

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl+C.
    threading.Thread(target=exit_on_cancel, daemon=True).start()
    lower_process_priority()
    try:
        job.run(report_progress)
    except Exception as exception:
        send_message(str(_to_errant_error(exception, job_name)))
    else:
        send_message(None)
