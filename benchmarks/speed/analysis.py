"""Time `errant analyze` on 1080p H.264, and compare it with pyflow and with another checkout."""

import os
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import cv2
import psutil

from benchmarks.flow import load_reference_pairs, measure_pyflow_seconds
from benchmarks.harness import create_argument_parser, print_table
from benchmarks.speed.inputs import FILM_SPECS, BenchmarkInputs
from benchmarks.speed.processes import CHECKOUT_DIRECTORY, ProcessMeasurement, run_errant
from errant_gui import load

_FILM_NAMES = "2 min of shots, 1080p", "2 min take, 1080p"
_WARM_UP_FILM_NAME = "2 frames, 720p"


def _analyze_film(
    film_path: Path, checkout_directory: Path, core_count: int
) -> tuple[ProcessMeasurement, int, int]:
    """Return the measurement of a new analysis, its number of shots and its number of frames."""
    with tempfile.TemporaryDirectory() as project_directory:
        measurement = run_errant(
            "analyze",
            film_path,
            "--project",
            project_directory,
            cores=psutil.Process().cpu_affinity()[:core_count],
            checkout_directory=checkout_directory,
        )
        if measurement.has_failed:
            raise SystemExit(f"The analysis of {film_path} failed:\n{measurement.output}")
        shots = load(project_directory)
        return measurement, len(shots), shots[-1].frames.stop


def run_benchmark(
    inputs: BenchmarkInputs,
    film_names: Sequence[str] = _FILM_NAMES,
    core_counts: Sequence[int] = (1, 2),
    checkout_directories: Sequence[Path] = (CHECKOUT_DIRECTORY,),
) -> None:
    cv2.setNumThreads(1)  # The stand-in for pyflow is calibrated on one thread.
    measured_seconds, estimated_seconds = measure_pyflow_seconds(
        load_reference_pairs(inputs.data_directory)[0]
    )
    pyflow_seconds = measured_seconds or estimated_seconds
    for checkout_directory in checkout_directories:  # Only a first run compiles the kernels.
        _analyze_film(inputs.get_film(_WARM_UP_FILM_NAME), checkout_directory, 1)
    rows = []
    for name, core_count, directory in product(film_names, core_counts, checkout_directories):
        measurement, shot_count, frame_count = _analyze_film(
            inputs.get_film(name), directory, core_count
        )
        cpu_seconds_per_frame = measurement.cpu_seconds / frame_count
        rows.append(
            (
                name,
                directory.name,
                shot_count,
                core_count,
                measurement.seconds,
                frame_count / measurement.seconds,
                1000 * cpu_seconds_per_frame,
                pyflow_seconds / cpu_seconds_per_frame,
                round(measurement.peak_memory_mb),
            )
        )
    header = "Film", "Checkout", "Shots", "Cores", "Seconds", "Frames/s", "CPU ms a frame"
    pyflow_summary = (
        f"pyflow{'' if measured_seconds else ', by its stand-in'}: {1000 * pyflow_seconds:.0f} ms "
        "a pair"
    )
    print_table(f"errant analyze. {pyflow_summary}", (*header, "× pyflow", "Peak MB"), rows)


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--baseline", type=Path, help="another checkout of Errant")
    parser.add_argument("--films", nargs="+", choices=FILM_SPECS, default=_FILM_NAMES)
    parser.add_argument("--cores", nargs="+", type=int, default=[2])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the films")
    arguments = parser.parse_args()
    checkout_directories = [CHECKOUT_DIRECTORY]
    if arguments.baseline:
        checkout_directories.append(arguments.baseline.resolve())
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["ERRANT_HOME"] = str(Path(temporary_directory, "home"))
        inputs = BenchmarkInputs(arguments.folder, arguments.keep or Path(temporary_directory))
        run_benchmark(inputs, arguments.films, arguments.cores, checkout_directories)


if __name__ == "__main__":
    main()
