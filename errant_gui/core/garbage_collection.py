"""Avoids the garbage collections that traverse the libraries' objects at start-up and at exit."""

import atexit
import gc
import threading

_START_UP_SECONDS = 2


def defer_garbage_collection() -> None:
    """Disable cyclic garbage collection for `_START_UP_SECONDS`, and skip it at exit.

    Imports allocate many objects and free almost none, so these collections take a fifth of a short
    command's time. Call this once, at the entry point of a process.
    """
    gc.disable()
    timer = threading.Timer(_START_UP_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)
