"""Benchmark figure export, and interchange export against each format's reference library."""

import tempfile
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import opentimelineio as otio
import pympi

import errant_gui
from benchmarks.harness import create_argument_parser, measure_cpu_time, print_table
from errant_gui.media.timestamps import FrameTimestamps
from errant_gui.project.project import Project
from errant_gui.project.shared_dictionary.series import compute_film_series
from errant_gui.publishing import activation_table
from errant_gui.publishing.interchange.exporters import export_shots
from errant_gui.publishing.interchange.registry import INTERCHANGE_FORMATS
from errant_gui.shots.lists.reader import read_shot_list

RATE = Fraction(24000, 1001)
FRAME_COUNT = 172_800
SHOT_COUNT = 1500


def benchmark_figures(project_directory: Path, output_directory: Path) -> None:
    rows = []
    for view in ("decomposition", "overlay", "contact sheet", "activations"):
        row: list[object] = [view]
        for output_path in (
            output_directory / f"figure{suffix}" for suffix in (".pdf", ".svg", ".png")
        ):
            draw = partial(
                errant_gui.export_figure,
                project_directory,
                output_path,
                film=1,
                view=view,
                force=True,
            )
            row += [measure_cpu_time(draw, 2)[1], output_path.stat().st_size // 1000]
        rows.append(row)
    header = "view", "PDF s", "kB", "SVG s", "kB", "PNG s", "kB"
    print_table("Figures, 170 mm at 300 dpi (CPU time)", header, rows)


def benchmark_interchange(project: Project, output_directory: Path) -> None:
    """Time a film whose index is extended to two hours. It has no flow, so ELAN gets only shots."""
    short_film = project.films[1]
    index = replace(
        short_film.index, frames=FRAME_COUNT, stored_frames=FRAME_COUNT, clock=FrameTimestamps(RATE)
    )
    cuts = np.random.default_rng(0).choice(FRAME_COUNT, SHOT_COUNT - 1, replace=False).tolist()
    film = replace(short_film, index=index)
    film = replace(film, edits=film.apply_shot_list(cuts))
    errant_results = {}
    for file_format in INTERCHANGE_FORMATS.values():
        output_path = output_directory / f"shots{file_format.suffix}"
        write_seconds = measure_cpu_time(
            partial(export_shots, project, film, file_format, output_path, True), 2
        )[1]
        shot_list, read_seconds = measure_cpu_time(partial(read_shot_list, output_path, index), 2)
        errant_results[file_format.name] = (
            write_seconds,
            read_seconds,
            len(set(shot_list.starts) ^ set(film.shot_starts)),
        )

    def write_with_pympi() -> None:
        eaf = pympi.Eaf()
        for shot in film.shots:
            start, stop = (
                round(1000 * index.get_frame_time(frame))
                for frame in (shot.frames.start, shot.frames.stop)
            )
            eaf.add_annotation("default", start, stop, f"Shot {shot.number}")
        eaf.to_file(output_directory / "peer.eaf")

    timeline = otio.adapters.read_from_file(str(output_directory / "shots.otio"))
    edl_paths = [str(path) for path in output_directory.glob("shots*.edl")]
    library_functions = {
        "elan": (
            write_with_pympi,
            partial(pympi.Eaf, output_directory / "shots.eaf"),
        ),
        "edl": (
            partial(otio.adapters.write_to_string, timeline, "cmx_3600"),
            lambda: [
                otio.adapters.read_from_file(edl_path, rate=float(RATE)) for edl_path in edl_paths
            ],
        ),
    }
    rows = [
        (
            file_format.name.upper(),
            *errant_results[file_format.name],
            *(
                [
                    measure_cpu_time(function)[1]
                    for function in library_functions.get(file_format.name, ())
                ]
                or ["", ""]
            ),
        )
        for file_format in INTERCHANGE_FORMATS.values()
    ]
    header = (
        "format",
        "write s",
        "read and place s",
        "cuts off",
        "library writes s",
        "library parses s",
    )
    print_table(f"{SHOT_COUNT} shots in two hours (CPU time)", header, rows)

    series = compute_film_series(project, short_film)
    names = "activations", "speed", "ways", "error"
    long_arrays = {
        name: np.resize(values, (*values.shape[:-1], FRAME_COUNT))
        for name in names
        for values in [getattr(series, name)]
    }
    draw_uniform = np.random.default_rng(0).random
    activations_by_shot = {
        shot: (draw_uniform((6, len(shot.pairs))), ["Upward, left"] * 6) for shot in film.shots
    }
    _, seconds = measure_cpu_time(
        partial(
            activation_table.write_activation_table,
            output_directory,
            replace(series, film=film, **long_arrays),
            activations_by_shot,
            decimal_comma=False,
        )
    )
    print(f"The table of {FRAME_COUNT:,} frames' activations: {seconds:.2f} s")


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("--project", type=Path, help="use its first film, to save analysing one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        project_directory = arguments.project or Path(temporary_directory, "project")
        if not arguments.project:
            errant_gui.analyze(
                arguments.folder / "footage/eval/chaplin_park.mp4", project_directory
            )
        benchmark_figures(project_directory, Path(temporary_directory))
        with Project(project_directory, writable=False) as project:
            benchmark_interchange(project, Path(temporary_directory))


if __name__ == "__main__":
    main()
