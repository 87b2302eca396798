"""Time every feature through the GUI, the CLI and the Python API. Requires a display and ffmpeg."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import create_argument_parser
from benchmarks.speed import analysis, features, playback, soak, start_up, window
from benchmarks.speed.inputs import BenchmarkInputs

SUITES = {
    "start-up": start_up.run_benchmark,
    "analysis": analysis.run_benchmark,
    "features": features.run_benchmark,
    "opening": window.run_opening_benchmark,
    "window": window.run_features_benchmark,
    "playback": playback.run_benchmark,
    "soak": soak.run_benchmark,
}
PEER_BENCHMARKS = {
    "flow": "benchmarks.flow",
    "reading": "benchmarks.decode",
    "canvas": "benchmarks.canvas",
    "scene_building": "benchmarks.scene_building",
    "projection": "benchmarks.projection",
    "slow_motion": "benchmarks.slow_motion",
    "matching": "benchmarks.matching",
}
"""Modules that compare one feature with other tools, by their `--only` name."""


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=[*SUITES, *PEER_BENCHMARKS])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep films and projects")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        inputs = BenchmarkInputs(arguments.folder, arguments.keep or Path(temporary_directory))
        os.environ["ERRANT_HOME"] = str(Path(temporary_directory, "home"))
        for name in arguments.only or [*SUITES, *PEER_BENCHMARKS]:
            if name in SUITES:
                SUITES[name](inputs)
            else:
                command = sys.executable, "-m", PEER_BENCHMARKS[name], arguments.folder
                subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
