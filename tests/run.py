"""Install the test dependencies and run the suite in parallel.

With arguments, run a single pytest process and pass them to it.
"""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

# Older interpreters cannot parse errant_gui, so this check precedes its import.
if sys.version_info < (3, 15):
    sys.exit(f"Errant needs Python 3.15 or later, but this is Python {sys.version.split()[0]}.")

MAX_WORKER_COUNT = 4


def run_tests(pytest_arguments):
    from errant_gui.bootstrap.environment import CloneEnvironment
    from tests.screens import start_virtual_screen

    # Without cached bytecode, each of the tests' subprocesses compiles Errant again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    environment = CloneEnvironment()
    environment.prepare("test")
    command = [environment.python, "-m", "pytest", *pytest_arguments]
    with ExitStack() as stack:
        if sys.platform == "linux" and shutil.which("Xvfb"):
            # Each worker gets its own display, or their windows would compete for keyboard focus.
            worker_count = 1 if pytest_arguments else min(os.process_cpu_count(), MAX_WORKER_COUNT)
            displays = [
                stack.enter_context(start_virtual_screen(2560, 1440)) for _ in range(worker_count)
            ]
            os.environ.update(DISPLAY=displays[0], QT_QPA_PLATFORM="xcb")
            if worker_count > 1:
                os.environ["OMP_NUM_THREADS"] = "1"  # Idle OpenMP threads busy-wait.
                command.append("--dist=loadfile")
                command += [f"--tx=popen//env:DISPLAY={display}" for display in displays]
        return subprocess.call(command, cwd=environment.root)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    sys.exit(run_tests(sys.argv[1:]))
