"""Return of freed memory to the operating system."""

import ctypes
import platform
import threading
from functools import cache

_DELAY_SECONDS = 2.0
"""Time for worker threads to release what a hidden view held."""


@cache
def _has_glibc() -> bool:
    return platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"


class HeapTrimmer:
    """Trims glibc's heaps, which otherwise keep each thread's peak use."""

    def __init__(self) -> None:
        self._timer: threading.Timer | None = None

    def schedule_trim(self) -> None:
        """Trim soon on a background thread, unless that is already scheduled."""
        if _has_glibc() and not (self._timer and self._timer.is_alive()):
            self._timer = threading.Timer(_DELAY_SECONDS, ctypes.CDLL(None).malloc_trim, [0])
            self._timer.daemon = True
            self._timer.start()
