"""Measure the responsiveness of the GUI with a new film and with an analyzed film."""

import os
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import print_table
from benchmarks.speed.driver import WindowDriver, measure_action_seconds, wait_until
from benchmarks.speed.inputs import FEATURE_FILM_NAMES, BenchmarkInputs
from benchmarks.speed.processes import call_in_subprocess
from errant_gui.render.view_state import CanvasMode, PageKind

_OPENING_FILM_NAMES = (
    "10 s, 1080p",
    "2 h, 1080p",
    "2 min take, 1080p",
    "2 s, 4K",
    "10 min take, 240p",
)
_MAX_VIDEO_EXPORT_FRAMES = 48
"""Dialogs export a whole shot or programme, so video exports are timed only up to this length."""


def measure_opening(film_path: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ["ERRANT_HOME"] = data_directory
        driver = WindowDriver(Path(film_path))
        playback = driver.session.playback
        index = driver.session.film.index
        results = {"First picture, s": driver.open_seconds}
        results["First streaklines, s"] = (
            driver.open_seconds + wait_until(driver.has_streaklines)[0]
        )
        start_position = playback.position
        start_time = time.monotonic()
        playback_stats = driver.measure_frame_rate(5)
        results["Playing while analysing, frames/s"], results["Longest stall, ms"] = playback_stats
        expected_position = start_position + (time.monotonic() - start_time) * index.rate
        frame_count = driver.session.film.index.frames
        results["Playhead's drift, frames"] = abs(
            round(playback.position - expected_position % frame_count)
        )
        playback.pause()
        seek_seconds = [
            driver.measure_seek(frame) + wait_until(driver.has_streaklines)[0]
            for frame in (frame_count * sixteenths // 16 for sixteenths in (13, 3, 7))
        ]
        results["A jump, until lines show, median s"] = statistics.median(seek_seconds)
        driver.window.close()
    return results


def _measure_export(
    driver: WindowDriver, command: str, output_path: Path, expected_path: Path | None = None
) -> float | str:
    """Trigger an export command, accept its dialog and return the seconds until it finishes."""
    from PySide6.QtWidgets import QDialog, QFileDialog

    from errant_gui.ui.settings_dialogs import FormDialog

    window = driver.window
    start = time.monotonic()

    def find_visible_dialogs(dialog_type: type[QDialog]) -> list[QDialog]:
        return [dialog for dialog in window.findChildren(dialog_type) if dialog.isVisible()]

    with (
        patch.object(QFileDialog, "getSaveFileName", return_value=(str(output_path), "")),
        patch.object(QFileDialog, "getExistingDirectory", return_value=str(output_path)),
    ):
        window.command_actions[command].trigger()
        wait_until(lambda: find_visible_dialogs(QDialog) or (expected_path or output_path).exists())
        for dialog in find_visible_dialogs(FormDialog):
            dialog.button_box.accepted.emit()

    def is_finished() -> bool:
        if forms := find_visible_dialogs(FormDialog):
            return any(form.error_label.text() for form in forms)
        if dialogs := find_visible_dialogs(QDialog):
            return not any(getattr(dialog, "is_running", False) for dialog in dialogs)
        return (expected_path or output_path).exists()

    wait_until(is_finished)
    seconds = time.monotonic() - start if (expected_path or output_path).exists() else "refused"
    for dialog in window.findChildren(QDialog):
        dialog.close()
    return seconds


def _measure_playback_during_export(driver: WindowDriver, output_path: Path) -> tuple[float, float]:
    from errant_gui.concurrency.job_process import JobProcess
    from errant_gui.installation.export.job import ProjectionJob

    job = ProjectionJob(driver.session.project.directory, output_path)
    job_process = JobProcess(job, driver.session.dispatch, lambda *_: None, lambda _: None)
    driver.session.playback.play()
    playback_stats = driver.measure_frame_rate(6)
    driver.session.playback.pause()
    job_process.close()
    return playback_stats


def measure_features(project_directory: str) -> dict[str, float | str]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        output_directory = Path(temporary_directory)
        driver = WindowDriver(shutil.copytree(project_directory, output_directory / "project"))
        session = driver.session
        window = driver.window
        results = {"Open, s": driver.open_seconds}
        playback = session.playback
        frame_count = session.film.index.frames
        rng = random.Random(0)
        results["Playing, frames/s"] = driver.measure_frame_rate(4)[0]
        playback.pause()
        seek_seconds = []
        for _ in range(12):
            driver.measure_frame_rate(0.15)  # Seeks in rapid succession count as scrubbing.
            seek_seconds.append(driver.measure_seek(rng.randrange(frame_count)))
        results["A jump, median ms"] = 1000 * statistics.median(seek_seconds)
        scrub_stats = driver.measure_frame_rate(
            2, lambda: playback.seek((playback.frame + 1) % frame_count)
        )
        results["Scrubbing, pictures/s"] = scrub_stats[0]
        driver.measure_seek(frame_count // 2 - 1)
        old_result = session.shot_analysis
        results["A change of rank, ms"] = 1000 * measure_action_seconds(
            lambda: window.editor.set_dictionary_size(1, None),
            lambda: driver.central_widget.scene_result.request.analysis not in (old_result, None),
        )
        window.editor.undo()
        for view in (CanvasMode.SLOW_MOTION, *PageKind):
            results[f"{view}, first time, s"] = driver.measure_view_switch(view)
            if view in (CanvasMode.SLOW_MOTION, PageKind.FUTURES, PageKind.MATCHES):
                seek_seconds = [
                    driver.measure_seek(rng.randrange(frame_count - 1)) for _ in range(5)
                ]
                results[f"{view}, a jump, median ms"] = 1000 * statistics.median(seek_seconds)
        driver.measure_view_switch(CanvasMode.DECOMPOSITION)
        playback_stats = _measure_playback_during_export(driver, output_directory / "behind.mp4")
        results["Playing while exporting, frames/s"], results["Longest stall, ms"] = playback_stats
        results["Export data, s"] = _measure_export(
            driver, "export_data", output_directory, output_directory / "shots.csv"
        )
        suffix_by_export = {"elan": ".eaf", "otio": ".otio", "figure": ".pdf"}
        suffix_by_export |= dict.fromkeys(("clip", "slow_motion", "matches", "projection"), ".mp4")
        for name, suffix in suffix_by_export.items():
            if name == "slow_motion":
                playback.mark_in = 0
                playback.mark_out = 1
            if suffix != ".mp4" or frame_count <= _MAX_VIDEO_EXPORT_FRAMES:
                seconds = _measure_export(
                    driver, f"export_{name}", output_directory / f"{name}{suffix}"
                )
                results[f"Export {name.replace('_', ' ')}, s"] = seconds
            playback.clear_marks()
        window.close()
    return results


def _print_results(
    title: str, film_names: Sequence[str], measure: Callable[[str], dict[str, object]]
) -> None:
    columns = [measure(name) for name in film_names]
    rows = [(row, *(column.get(row, "") for column in columns)) for row in columns[0]]
    print_table(title, ("", *film_names), rows)


def run_opening_benchmark(inputs: BenchmarkInputs) -> None:
    _print_results(
        "The window, with a new film",
        _OPENING_FILM_NAMES,
        lambda name: call_in_subprocess(measure_opening, inputs.get_film(name)),
    )


def run_features_benchmark(inputs: BenchmarkInputs) -> None:
    _print_results(
        "The window, once analysed",
        FEATURE_FILM_NAMES,
        lambda name: call_in_subprocess(measure_features, inputs.get_project(name)),
    )
