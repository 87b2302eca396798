"""The Typer application and its main commands.

The engine is imported lazily, so that `--help` starts quickly. Typer resolves the names in a
command's annotations at start-up, so these must come from modules that do not import the engine.
"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any
lazy from importlib.metadata import version

import typer

from errant_gui.cli import (
    corpus,
    futures,
    matching,
    player,
    projection,
    publishing,
    shared_dictionary,
)
from errant_gui.cli.camera import run_camera_command
from errant_gui.cli.doctor import run_doctor
from errant_gui.cli.exclusions import app as exclusions_app
from errant_gui.cli.join import join_reels
from errant_gui.cli.options import (
    FilmPathArgument,
    ForceOption,
    JsonOption,
    ProjectPathArgument,
    WorkersOption,
    add_settings_options,
    get_flag_name,
)
from errant_gui.cli.progress_bar import open_progress_bar
from errant_gui.cli.relink import relink_film
from errant_gui.cli.restore import restore_project
from errant_gui.cli.site import app as site_app
from errant_gui.cli.slow_motion import export_slow_motion
from errant_gui.cli.tempo import print_tempo
from errant_gui.cli.train import train_app
from errant_gui.cli.upgrade import upgrade_project
from errant_gui.core import text_format
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.fileio import validate_output_path
from errant_gui.core.project_settings import SettingsPreset
from errant_gui.core.settings import DictionarySettings, FlowSettings, MotionSettings
from errant_gui.core.staged_output import staged_file
from errant_gui.core.timecode import format_frame_rate
from errant_gui.shots.lists.model import ShotListUnit
lazy from errant_gui.analysis.batch import BatchAnalysis
lazy from errant_gui.api.analysis import index_film, run_analysis
lazy from errant_gui.media.film_layout import list_input_paths
lazy from errant_gui.media.format_scan import scan_film_format
lazy from errant_gui.media.index import FilmIndex
lazy from errant_gui.media.reader import FilmReader
lazy from errant_gui.media.writer import encode_image, validate_image_suffix
lazy from errant_gui.project.film import Film
lazy from errant_gui.project.lookup import resolve_film, resolve_frame
lazy from errant_gui.project.project import Project
lazy from errant_gui.project.removal import remove_film

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
export_app = typer.Typer(
    description="Write a project's results for use elsewhere.", no_args_is_help=True
)
app.add_typer(export_app, name="export")
app.add_typer(train_app, name="train")
app.add_typer(site_app)
for command_module in (
    corpus,
    futures,
    matching,
    shared_dictionary,
    projection,
    player,
    publishing,
):
    app.add_typer(command_module.app)
    export_app.add_typer(command_module.export_app)


@app.callback(invoke_without_command=True)
def handle_global_options(
    show: Annotated[bool, typer.Option("--version", description="Print the version.")] = False,
) -> None:
    """See how films move. “errant” alone, or with films or a project, opens the window."""
    if show:
        typer.echo(f"Errant {version('errant-gui')}")
        raise typer.Exit


EveryFrameOption = Annotated[
    bool,
    typer.Option(
        "--every-frame",
        description="Search every frame for changes of picture area or scan, as an analysis does.",
    ),
]


def _index_film(film_path: Path, overrides: dict[str, Any], every_frame: bool) -> FilmIndex:
    with open_progress_bar() as bar:

        def on_progress(fraction: float) -> None:
            bar.show_progress(fraction, f"Indexing {film_path.name}")

        index = index_film(film_path, overrides, on_progress)
        return scan_film_format(film_path, index, on_progress) if every_frame else index


@app.command("info")
@add_settings_options(DecodeOverrides)
def print_film_info(
    film: FilmPathArgument,
    as_json: JsonOption = False,
    every_frame: EveryFrameOption = False,
    **flags: Any,
) -> None:
    """Describe a film as Errant reads it."""
    index = _index_film(film, flags, every_frame)
    if as_json:
        properties = {
            "frames": index.frames,
            "stored_frames": index.stored_frames,
            "fps": None if index.has_variable_rate else round(float(index.rate), 6),
            "duration_seconds": round(index.duration, 6),
            "display_aspect": round(index.display_aspect, 6),
            "active_area": [round(coordinate, 6) for coordinate in index.active_area],
            "size": index.size,
            "start_timecode": index.start_timecode,
            "detected": index.detected,
            "warnings": index.warnings,
        }
        typer.echo(json.dumps(properties, indent=1))
        return
    rate_text = (
        "a variable rate"
        if index.has_variable_rate
        else f"{format_frame_rate(index.rate)} frames/s"
    )
    width, height = index.size
    frames_text = text_format.format_count(index.frames, "frame")
    typer.echo(f"{frames_text} at {rate_text}, {text_format.format_duration(index.duration)}")
    typer.echo(f"{width} x {height} pixels, upright and without bars\n\nDetected:")
    for name, detected_value in index.detected.items():
        field = DecodeOverrides.model_fields.get(name)
        title, flag = (
            (field.title, f"--{get_flag_name(name)}") if field else (name.capitalize(), "")
        )
        typer.echo(f"  {title:<17}{detected_value:<44} {flag}".rstrip())
    for warning in index.warnings:
        typer.echo(f"Warning: {warning}")


@app.command("frame")
@add_settings_options(DecodeOverrides)
def save_frame(
    film: FilmPathArgument,
    at: Annotated[str, typer.Option(metavar="N", description="A frame, from 0, or a timecode.")],
    out: Annotated[Path, typer.Option(description="A .png, .jpg or .tif file.")],
    force: ForceOption = False,
    every_frame: EveryFrameOption = False,
    **flags: Any,
) -> None:
    """Save one frame: upright, with square pixels and without bars."""
    validate_output_path(out, list_input_paths([film]), force)
    validate_image_suffix(out.suffix)
    index = _index_film(film, flags, every_frame)
    frame_index = resolve_frame(Film(0, film, index), at)
    with FilmReader(film, index) as reader:
        encoded_image = encode_image(reader.frame(frame_index), out.suffix)
    with staged_file(out) as temporary_path:
        temporary_path.write_bytes(encoded_image)


@app.command("analyze")
@add_settings_options(FlowSettings, DictionarySettings, MotionSettings, DecodeOverrides)
def analyze_films(
    project: Annotated[Path, typer.Option(description="The project's folder.")],
    films: Annotated[
        list[Path] | None,
        typer.Argument(
            description="Video files or folders of frames. None: all of the project's.",
            readable=False,
        ),
    ] = None,
    shots: Annotated[
        Path | None, typer.Option(description="A shot list to use for the cuts.")
    ] = None,
    counting: Annotated[
        ShotListUnit,
        typer.Option(description="What the shot list's numbers count.", metavar="UNIT"),
    ] = ShotListUnit.AUTOMATIC,
    preset: Annotated[
        SettingsPreset | None, typer.Option(description="Reset the method to a preset.")
    ] = None,
    workers: WorkersOption = None,
    cluster: Annotated[str | None, typer.Option(description="A Dask scheduler's address.")] = None,
    force: Annotated[
        bool, typer.Option("--force", description="Let --shots discard your corrections to cuts.")
    ] = False,
    **flags: Any,
) -> None:
    """Create, extend or resume a project. It is safe to stop at any moment and run again.

    A setting that is not given stays as the project has it, and “auto” restores its default.
    """
    with open_progress_bar() as bar:
        analysis = BatchAnalysis(
            films or [],
            project,
            flags,
            preset,
            shots,
            counting,
            workers,
            cluster,
            on_progress=lambda progress: bar.show_progress(progress.fraction, str(progress)),
            on_notification=bar.print_message,
            force=force,
        )
        run_analysis(analysis)
    print(f"The analysis is complete, in {project}.", file=sys.stderr)


app.command("join")(join_reels)
app.command("relink")(relink_film)
app.command("restore")(restore_project)
app.command("upgrade")(upgrade_project)
app.command("tempo")(print_tempo)
app.command("camera")(run_camera_command)
app.add_typer(exclusions_app)
app.command("slowmo")(export_slow_motion)
app.command("doctor")(run_doctor)
app.command("analyse", hidden=True)(analyze_films)


@app.command("remove")
def remove_project_film(
    project: ProjectPathArgument,
    film: Annotated[
        str, typer.Argument(description="The film's name, or its number in shots.csv.")
    ],
    force: Annotated[
        bool, typer.Option("--force", description="Remove it even if it has notes or other edits.")
    ] = False,
) -> None:
    """Take a film, and its edits and notes, out of a project. Its file stays."""
    with Project(project) as open_project:
        # A decimal argument is always a film id, even if a film is named 2.mp4.
        resolved_film = resolve_film(open_project, int(film) if film.isdecimal() else film)
        remove_film(open_project, resolved_film, force)
    print(f"Removed {resolved_film.name} from {project}.", file=sys.stderr)


@export_app.command("data")
def export_project_data(
    project: ProjectPathArgument,
    out: Annotated[Path, typer.Option(description="The folder to write into.")],
    force: ForceOption = False,
) -> None:
    """Write the tables of shots, sub-dictionaries, notes and activations, and one .npz a shot."""
    publishing.run_data_export(project, out, force, include_arrays=True)
