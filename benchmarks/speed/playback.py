"""Measure playback, scrubbing and memory, optionally beside another checkout of Errant.

A picture counts if it is painted and shows another frame than the one before it. The baseline's
process imports this module's dependencies from its own checkout.
"""

import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import create_argument_parser, print_table
from benchmarks.speed.driver import WindowDriver, wait_until
from benchmarks.speed.inputs import BenchmarkInputs
from benchmarks.speed.processes import call_in_subprocess
from errant_gui.render.view_state import CanvasMode, PageKind

_FILM_NAMES = "10 s, 1080p", "20 s take, 240p", "2 s, 4K"
_DWELL_SECONDS = {PageKind.SHOTS: 0.5, PageKind.STATISTICS: 0.5} | dict.fromkeys(
    (PageKind.SIDE_BY_SIDE, PageKind.PROGRAMME, PageKind.WALL), 2
)
"""Time spent on each page that does not report when its frames are decoded."""


def _measure_picture_rate(
    driver: WindowDriver, seconds: float, on_tick: Callable[[], object] = tuple
) -> float:
    central_widget = driver.central_widget
    frames = [int(central_widget.scene_result.request.position)]

    def record_frame() -> None:
        if (frame := int(central_widget.scene_result.request.position)) != frames[-1]:
            frames.append(frame)

    central_widget.canvas.gl_widget.frameSwapped.connect(record_frame)
    driver.measure_frame_rate(seconds, on_tick)
    central_widget.canvas.gl_widget.frameSwapped.disconnect(record_frame)
    return (len(frames) - 1) / seconds


def _measure_peak_memory_mb(action: Callable[[], object]) -> int:
    """Return the peak resident memory of all processes during `action`."""
    totals = []
    is_done = threading.Event()

    def sample_memory() -> None:
        while not is_done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process()
                # Between fork and exec, a child reports its parent's memory.
                children = parent.children(recursive=True)
                processes = [
                    parent,
                    *(child for child in children if child.cmdline() != parent.cmdline()),
                ]
                totals.append(sum(process.memory_info().rss for process in processes))

    thread = threading.Thread(target=sample_memory, daemon=True)
    thread.start()
    action()
    is_done.set()
    thread.join()
    return round(max(totals) / 1e6)


def _visit_every_view(driver: WindowDriver) -> None:
    frame_count = driver.session.film.index.frames
    for frame in (0, frame_count // 2):
        driver.session.playback.mark_in = frame
        driver.window.command_actions["add_passage"].trigger()
    driver.session.playback.clear_marks()
    for view in (*CanvasMode, *PageKind):
        driver.session.show_view(view)
        if view in _DWELL_SECONDS:
            driver.measure_frame_rate(_DWELL_SECONDS[view])
        else:
            wait_until(driver.is_current)
        if view in (CanvasMode.SLOW_MOTION, PageKind.FUTURES, PageKind.MATCHES):
            for frame in (frame_count * 3 // 4, frame_count // 4):
                driver.measure_seek(frame)


def measure_playback(film_path: str, film_name: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory:
        os.environ["ERRANT_HOME"] = directory
        driver = WindowDriver(Path(film_path))
        session = driver.session
        playback = session.playback
        wait_until(driver.has_streaklines)
        results = {"Playing while analysing, frames/s": _measure_picture_rate(driver, 3)}
        playback.pause()
        wait_until(lambda: session.shot_analysis and not session.analysis.progress.activity)
        # Reopening the project empties the caches.
        session.move_project(project_directory := Path(directory, "project"))
        playback.seek(0)
        driver.window.close_project()
        driver.measure_frame_rate(0.3)
        old_result = driver.central_widget.scene_result
        driver.window.open_paths([project_directory])
        wait_until(lambda: driver.central_widget.scene_result is not old_result)
        playback.play()
        results["Playing, first 2 s, frames/s"] = _measure_picture_rate(driver, 2)
        results["Playing, next 2 s, frames/s"] = _measure_picture_rate(driver, 2)
        playback.pause()
        frame_count = session.film.index.frames
        driver.measure_seek(frame_count // 2)
        for name, step in (("forwards", 1), ("backwards", -1)):
            results[f"Scrubbing {name}, pictures/s"] = _measure_picture_rate(
                driver, 2, lambda step=step: playback.seek((playback.frame + step) % frame_count)
            )
        if "4K" in film_name:
            results["Peak memory in every view, MB"] = _measure_peak_memory_mb(
                lambda: _visit_every_view(driver)
            )
        driver.window.close()
    return results


def run_benchmark(inputs: BenchmarkInputs, baseline_directory: Path | None = None) -> None:
    checkouts = {"": Path(__file__).parents[2]} | (
        {", baseline": baseline_directory} if baseline_directory else {}
    )
    columns = {
        name + suffix: call_in_subprocess(
            measure_playback, inputs.get_film(name), name, checkout_directory=checkout
        )
        for name in _FILM_NAMES
        for suffix, checkout in checkouts.items()
    }
    rows = [
        (row, *(column.get(row, "") for column in columns.values()))
        for row in columns[_FILM_NAMES[-1]]
    ]
    print_table("Playing and scrubbing", ("", *columns), rows)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--baseline", type=Path, help="the checkout to compare with")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the films")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        inputs = BenchmarkInputs(arguments.folder, arguments.keep or Path(directory))
        run_benchmark(inputs, arguments.baseline)


if __name__ == "__main__":
    main()
