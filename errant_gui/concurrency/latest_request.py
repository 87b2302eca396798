"""A worker thread for the most recent request, and dispatch of callbacks to the main thread."""

import threading
from collections.abc import Callable
from functools import partial

from errant_gui.concurrency.cancellation import CancellationToken, OperationCancelledError

MainThreadDispatcher = Callable[[Callable[[], object]], None]
"""Thread-safe callable that schedules a function to run on the main thread."""


def raise_on_main_thread(dispatch: MainThreadDispatcher, error: BaseException) -> None:
    """Raise a background thread's `error` on the main thread, whose exception hook displays it."""

    def raise_error() -> None:
        raise error

    dispatch(raise_error)


def run_background_task(task: Callable[[], object], dispatch: MainThreadDispatcher) -> None:
    """Call `task`. Ignore its cancellation, and raise any other exception on the main thread."""
    try:
        task()
    except OperationCancelledError:
        pass
    except Exception as error:
        raise_on_main_thread(dispatch, error)


class LatestRequestWorker[T]:
    """Thread that runs `handler` on the latest request; a pending request is replaced.

    Attributes
    ----------
    token
        Token of the running request, which `handler` may poll. It is cancelled when a newer
        request is submitted or the worker is closed.
    """

    def __init__(
        self, name: str, handler: Callable[[T], object], dispatch: MainThreadDispatcher
    ) -> None:
        self._handler = handler
        self._dispatch = dispatch
        self._pending: list[T] = []
        self._is_closed = False
        self.token = CancellationToken()
        self._condition = threading.Condition()
        self._thread = threading.Thread(target=self._process_requests, name=name, daemon=True)
        self._thread.start()

    def submit(self, request: T) -> None:
        """Queue `request`, replacing the pending request if there is one."""
        with self._condition:
            self._pending = [request]
            self.token.cancel()
            self._condition.notify()

    def wait_for_request(self, timeout_seconds: float) -> bool:
        """Block `handler` until a newer request or `close`. Return False on timeout."""
        with self._condition:
            return self._condition.wait_for(
                lambda: bool(self._pending) or self._is_closed, timeout_seconds
            )

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self.token.cancel()
            self._condition.notify()
        self._thread.join()

    def _process_requests(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._pending or self._is_closed)
                if self._is_closed:
                    return
                request = self._pending.pop()
                self.token = CancellationToken()
            run_background_task(partial(self._handler, request), self._dispatch)
