"""Start Errant through its entry point, open a project, and print a line of JSON at each stage.

Usage: start_up_probe.py PROJECT DELAY_SECONDS. It imports only what start-up imports anyway.
"""

import sys
import time
from itertools import pairwise
from pathlib import Path

_TICK_INTERVAL_MS = 4


def _print_stage(name: str, longest_stall_seconds: float = 0.0) -> None:
    print(f'["{name}", {time.process_time()}, {longest_stall_seconds}]', flush=True)


def run_probe(project_directory: str, delay_seconds: float) -> None:
    from errant_gui.cli import main

    dispatch_arguments = main._dispatch_arguments

    def dispatch_with_hooks(arguments: None) -> int:
        from PySide6.QtCore import QTimer

        from errant_gui.ui import app

        show_welcome_window = app.show_welcome_window
        tick_times: list[float] = []
        stages = ["answers", "opening", "picture"]

        def show_window_and_poll() -> object:
            window = show_welcome_window()
            _print_stage("shown")
            timer = QTimer(window, interval=_TICK_INTERVAL_MS)

            def poll_window() -> None:
                tick_times.append(time.monotonic())
                if stages[0] == "opening" and tick_times[-1] < tick_times[0] + delay_seconds:
                    return
                if stages[0] == "picture" and not window.central_widget.scene_result:
                    return
                stalls = (b - a for a, b in pairwise(tick_times))
                _print_stage(stage := stages.pop(0), max(stalls, default=0.0))
                del tick_times[:-1]
                if stage == "opening":
                    window.open_paths([Path(project_directory)])
                elif stage == "picture":
                    timer.stop()
                    window.close()

            timer.timeout.connect(poll_window)
            timer.start()
            return window

        app.show_welcome_window = show_window_and_poll
        return dispatch_arguments(arguments)

    main._dispatch_arguments = dispatch_with_hooks
    del sys.argv[1:]
    main.main()


if __name__ == "__main__":
    sys.path[0] = str(Path.cwd())
    run_probe(sys.argv[1], float(sys.argv[2]))
