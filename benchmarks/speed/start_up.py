"""Time the window's start-up against a minimal PySide6 and vispy window, and short exports.

With --baseline, the exports also run in that checkout, which must be able to open the project.
"""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import print_table
from benchmarks.speed.inputs import BenchmarkInputs

_CHECKOUT_DIRECTORY = Path(__file__).resolve().parents[2]
_FILE_SELECTION_SECONDS = 2
_BARE_WINDOW_SCRIPT = """
import time
from PySide6.QtWidgets import QApplication, QMainWindow
from vispy import app
qt, window = QApplication([]), QMainWindow()
canvas = app.Canvas(app="pyside6", dpi=96)
window.setCentralWidget(canvas.native)
window.resize(1440, 860)
canvas.native.frameSwapped.connect(qt.quit)
window.show()
qt.exec()
print(f'["shown", {time.process_time()}, 0]', flush=True)
"""


def _start_python(checkout_directory: Path, *arguments: object) -> subprocess.Popen[bytes]:
    environment = os.environ | {"PYTHONPATH": str(checkout_directory)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed Errant has its bytecode.
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=checkout_directory,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def _measure_stages(*arguments: object) -> dict[str, tuple[float, float, float]]:
    """Return each stage's elapsed seconds, CPU seconds and longest preceding stall."""
    stages = {}
    start = time.monotonic()
    with _start_python(_CHECKOUT_DIRECTORY, *arguments) as process:
        for line in process.stdout:
            name, cpu_seconds, stall_seconds = json.loads(line)
            stages[name] = time.monotonic() - start, cpu_seconds, stall_seconds
    return stages


def _measure_command(checkout_directory: Path, *arguments: object) -> tuple[float, float]:
    """Return the elapsed and CPU seconds of an Errant command."""
    start_cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    start = time.monotonic()
    with _start_python(checkout_directory, "main.py", *arguments) as process:
        _, error_output = process.communicate()
    if process.returncode:
        sys.exit(f"{arguments} failed in {checkout_directory}:\n{error_output.decode()}")
    cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_cpu_seconds
    return time.monotonic() - start, cpu_seconds


def _compute_medians(runs: list[tuple[float, ...]]) -> list[float]:
    """Return the median of each column, without the first run, which fills the caches."""
    return [statistics.median(column) for column in zip(*runs[1:], strict=True)]


def report_window_times(project_directory: Path, run_count: int) -> None:
    probe_path = Path(__file__).with_name("start_up_probe.py")
    runs = defaultdict(list)
    for _ in range(run_count + 1):
        runs["Bare window"].append(_measure_stages("-c", _BARE_WINDOW_SCRIPT)["shown"])
        for delay_seconds in (0, _FILE_SELECTION_SECONDS):
            stages = _measure_stages(probe_path, project_directory, delay_seconds)
            if delay_seconds == 0:
                runs["Errant on screen"].append(stages["shown"])
                runs["Errant answers"].append(stages["answers"])
                runs["First picture, project opened at once"].append(stages["picture"])
                continue
            for name, first, last in (
                (f"The next {delay_seconds} s", stages["answers"], stages["opening"]),
                (
                    "Then opening, to the picture",
                    stages["opening"],
                    stages["picture"],
                ),
            ):
                runs[name].append((last[0] - first[0], last[1] - first[1], last[2]))
    medians = {name: _compute_medians(measurements) for name, measurements in runs.items()}
    bare_seconds = medians["Bare window"][0]
    print_table(
        f"Start-up, median of {run_count}",
        ("", "Seconds", "CPU seconds", "Longest stall, s", "× bare"),
        [(name, *row, row[0] / bare_seconds) for name, row in medians.items()],
    )


def report_export_times(
    project_directory: Path, checkout_directories: list[Path], run_count: int
) -> None:
    runs = defaultdict(list)
    with tempfile.TemporaryDirectory() as output_directory:
        common_arguments = project_directory, "--film", 1, "--force", "--out"
        commands = {
            "PDF figure": ("figure", "--at", 60, *common_arguments, f"{output_directory}/a.pdf"),
            "Clip, 24 frames": (
                *("clip", "--range", "48:72"),
                *(*common_arguments, f"{output_directory}/a.mp4"),
            ),
        }
        for name, arguments in commands.items():
            for _ in range(run_count + 1):
                for directory in checkout_directories:
                    runs[name, directory].append(_measure_command(directory, "export", *arguments))
    print_table(
        f"Exports by command, median of {run_count}",
        ("", "Checkout", "Seconds", "CPU seconds"),
        [(*key, *_compute_medians(measurements)) for key, measurements in runs.items()],
    )


def run_benchmark(inputs: BenchmarkInputs) -> None:
    project_directory = inputs.get_project("10 s, 1080p")
    report_window_times(project_directory, 7)
    report_export_times(project_directory, [_CHECKOUT_DIRECTORY], 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="an analysed project; film 1 needs 72 frames")
    parser.add_argument("--baseline", type=Path, help="another checkout of Errant")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", choices=["window", "exports"])
    arguments = parser.parse_args()
    checkout_directories = [_CHECKOUT_DIRECTORY]
    if arguments.baseline:
        checkout_directories.append(arguments.baseline.resolve())
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["ERRANT_HOME"] = str(Path(temporary_directory, "home"))
        project_directory = shutil.copytree(arguments.project, Path(temporary_directory, "project"))
        if arguments.only != "window":  # First, as the window may upgrade the project.
            report_export_times(project_directory, checkout_directories, arguments.runs)
        if arguments.only != "exports":
            report_window_times(project_directory, arguments.runs)


if __name__ == "__main__":
    main()
