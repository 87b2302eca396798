"""Executors that run jobs on a thread, in local processes or on a Dask cluster."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Protocol

lazy import cv2
lazy import loky
lazy import psutil
lazy from distributed import Client
lazy from loky.backend import get_context
lazy from threadpoolctl import threadpool_limits

from errant_gui.concurrency.cancellation import CancellationToken
from errant_gui.concurrency.latest_request import MainThreadDispatcher, run_background_task
from errant_gui.core.errors import ErrantError
from errant_gui.core.garbage_collection import defer_garbage_collection

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_MEMORY_LEAK_LIMIT_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}
"""By default loky treats 300 MB of growth as a leak and restarts a worker that loaded a model."""
_ALLOCATOR_ENVIRONMENT = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
"""By default glibc unmaps each frame's arrays, and page faults take 7% of an analysis."""
_POLL_INTERVAL_SECONDS = 0.05
_NICENESS = 5
"""On Linux, a worker gets a quarter of a core that it shares with one busy thread of the GUI."""
_UNUSED_MODEL_TIMEOUT_SECONDS = 10.0
"""A model's process outlives its view by this time, because restarting it takes seconds."""


class ClusterError(ErrantError):
    """The Dask cluster is unavailable."""


class JobExecutor(Protocol):
    """Interface shared by `LocalExecutor` and `ClusterExecutor`."""

    @property
    def capacity(self) -> int:
        """Maximum number of concurrent jobs."""

    def submit(self, job: Callable[[], Any]) -> Future[Any]: ...

    def terminate(self) -> None:
        """Shut down without waiting for running jobs."""


def get_cpu_count() -> int:
    return int(loky.cpu_count())


def get_process_context() -> Any:
    """Return the multiprocessing context. A frozen app supports only "spawn"."""
    return get_context("spawn" if getattr(sys, "frozen", False) else "loky")


def lower_process_priority() -> None:
    """Lower the OS priority of this process so that the GUI and other programs stay responsive."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(_NICENESS)


def limit_to_single_thread() -> None:
    """Limit OpenCV and BLAS to one thread.

    Parallelism comes from processes, and floating-point sums must not depend on the thread count.
    """
    cv2.setNumThreads(1)
    threadpool_limits(1)


def format_crash_message(summary: str, advice: str = "close other programs and try again") -> str:
    """Return the message for a worker process that died. `summary` is its first sentence."""
    return f"{summary} It may have run out of memory: {advice}."


def wait_for_result[T](future: Future[T], token: CancellationToken, crash_message: str) -> T:
    """Block until `future` is done and return its result.

    Raises
    ------
    OperationCancelledError
        If `token` is cancelled. The job itself keeps running.
    ErrantError
        With `crash_message`, if the worker process died.
    """
    while not wait([future], _POLL_INTERVAL_SECONDS).done:
        token.raise_if_cancelled()
    token.raise_if_cancelled()  # Terminating an executor also completes its futures.
    try:
        return future.result()
    except BrokenExecutor:
        raise ErrantError(crash_message) from None


class SerialExecutor:
    """Thread that runs tasks in submission order and raises their errors on the main thread.

    Attributes
    ----------
    token
        Cancelled by `close`. A long task should poll it.
    """

    def __init__(self, name: str, dispatch: MainThreadDispatcher) -> None:
        self._dispatch = dispatch
        self._executor = ThreadPoolExecutor(1, name)
        self.token = CancellationToken()

    def submit(self, task: Callable[[], object]) -> None:
        """Queue `task`, unless the executor is closed."""
        if not self.token.is_cancelled:
            self._executor.submit(run_background_task, task, self._dispatch)

    def close(self) -> None:
        """Discard the queued tasks and wait for the running one."""
        self.token.cancel()
        self._executor.shutdown(cancel_futures=True)


def _initialize_worker(parent_pid: int, low_priority: bool) -> None:
    def exit_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent_pid).wait()
        os._exit(1)

    defer_garbage_collection()
    # loky ignores `env` under spawn. No job has loaded BLAS yet.
    os.environ.update(_SINGLE_THREAD_ENVIRONMENT)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl+C.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    if low_priority:
        lower_process_priority()


class LocalExecutor:
    """Process pool that starts on first use and restarts after a worker crashes.

    Unlike the standard library's pool, loky does not re-import the user's script in each worker,
    and it can kill its workers.
    """

    def __init__(self, worker_count: int, low_priority: bool) -> None:
        self.capacity = worker_count
        self._low_priority = low_priority
        self._pool: Any = None

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        if self._pool is None:
            self._pool = loky.ProcessPoolExecutor(
                self.capacity,
                context=get_process_context(),
                initializer=_initialize_worker,
                initargs=(os.getpid(), self._low_priority),
                env=_SINGLE_THREAD_ENVIRONMENT
                | _MEMORY_LEAK_LIMIT_ENVIRONMENT
                | _ALLOCATOR_ENVIRONMENT,
            )
        try:
            future: Future[Any] = self._pool.submit(job)
        except BrokenExecutor:
            self.terminate()
            return self.submit(job)
        return future

    def terminate(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


class ClusterExecutor:
    """Executor on the Dask scheduler at `address`, which itself retries a lost worker's jobs."""

    def __init__(self, address: str) -> None:
        try:
            client_class: Any = Client  # Resolves the lazy import.
        except ImportError:
            raise ClusterError(
                "A cluster requires Dask. In Errant's source directory, run: "
                "pip install '.[cluster]'"
            ) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs tracebacks.
        try:
            self._client = client_class(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address}. Start one with “dask scheduler”, "
                "and give the address that it prints."
            ) from error
        self._executor = self._client.get_executor(pure=False)

    @property
    def capacity(self) -> int:
        if self._client.status != "running":
            raise ClusterError("The cluster's scheduler is gone. Run the command again to resume.")
        # Queue one extra job for a worker that is about to finish or to join.
        return int(self._client.scheduler_info()["total_threads"]) + 1

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = self._executor.submit(job)
        return future

    def terminate(self) -> None:
        self._executor.shutdown(wait=False)
        self._client.close()


class BlockingProcessExecutor:
    """Single worker process that starts with the first job and keeps its state between jobs.

    Parameters
    ----------
    crash_message
        Message of the `ErrantError` that `run` raises if the process dies.
    """

    def __init__(self, crash_message: str) -> None:
        self._crash_message = crash_message
        self._executor = LocalExecutor(1, low_priority=False)
        self._lock = threading.Lock()
        self._token = CancellationToken()

    def run[T](self, job: Callable[[], T]) -> T:
        """Run the picklable `job` and block until it returns. Thread-safe.

        Raise `OperationCancelledError` if the executor is closed before or during it.
        """
        with self._lock:
            token = self._token
            token.raise_if_cancelled()
            future: Future[T] = self._executor.submit(job)
        return wait_for_result(future, token, self._crash_message)

    def close(self) -> None:
        with self._lock:
            self._token.cancel()
            self._executor.terminate()


class InferenceExecutor(BlockingProcessExecutor):
    """Worker process for model inference, which keeps torch out of the GUI process."""

    def __init__(self) -> None:
        super().__init__(format_crash_message("The network's process died."))
        self._stop_timer: threading.Timer | None = None

    def set_in_use(self, is_in_use: bool) -> None:
        """Cancel a scheduled stop if `is_in_use`, or else schedule one unless it already is."""
        if is_in_use and self._stop_timer:
            self._stop_timer.cancel()
            self._stop_timer = None
        elif not (is_in_use or self._stop_timer):
            self._stop_timer = threading.Timer(_UNUSED_MODEL_TIMEOUT_SECONDS, self.stop_process)
            self._stop_timer.daemon = True
            self._stop_timer.start()

    def stop_process(self) -> None:
        """Cancel the running job, and free the process's memory and files until the next job."""
        with self._lock:
            if not self._token.is_cancelled:
                self._token.cancel()
                self._executor.terminate()
                self._token = CancellationToken()

    def close(self) -> None:
        if self._stop_timer:
            self._stop_timer.cancel()
        super().close()
