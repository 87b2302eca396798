"""The `errant futures` command."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from errant_gui.cli.options import ForceOption, add_settings_options
from errant_gui.cli.progress_bar import open_progress_bar
from errant_gui.core import text_format
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import ErrantError
from errant_gui.futures.settings import FuturesExportSettings, SamplingSettings
lazy from errant_gui.api.futures import load_predictor
lazy from errant_gui.futures.export import FuturesDestination, FuturesExportJob
lazy from errant_gui.futures.predictor import (
    ADAPTATION_UNUSED_MESSAGE,
    NOTHING_MOVES_MESSAGE,
    validate_steering,
)
lazy from errant_gui.futures.still_loader import StillSource
lazy from errant_gui.futures.tiles import Future, HeatMap

app = typer.Typer()
export_app = typer.Typer()


def _create_option(description: str, panel: str = "Futures", **option_arguments: Any) -> Any:
    return typer.Option(
        description=description, rich_help_panel=panel, show_default=False, **option_arguments
    )


def _parse_steering(text: str) -> list[float]:
    try:
        return [float(step) for step in text.split(",")] if text else []
    except ValueError:
        raise ErrantError(f"“{text}” is not a list of numbers. Write it like 1.5,0,-2.") from None


_ALTERNATIVES_PANEL = "Instead of sampling"


@app.command("futures")
@add_settings_options(SamplingSettings, FuturesExportSettings, DecodeOverrides)
def sample_futures(
    source: Annotated[
        Path,
        typer.Argument(
            description="A picture, a video file or a folder of frames.", readable=False
        ),
    ],
    out: Annotated[Path, typer.Option(description="The folder for future_00.png and the rest.")],
    at: Annotated[
        str, typer.Option(metavar="N", description="A frame, from 0, or a timecode.")
    ] = "0",
    adapt: Annotated[
        bool,
        typer.Option(description="Learn how the film moves first. This is done once, and kept."),
    ] = True,
    steps: Annotated[
        int | None, typer.Option(ge=1, description="Adapt for more or fewer steps than usual.")
    ] = None,
    project: Annotated[
        Path | None, typer.Option(description="A project whose adaptation and analysis to use.")
    ] = None,
    like: Annotated[
        list[int] | None, _create_option("Draw more like the future with this number.", metavar="N")
    ] = None,
    steer: Annotated[
        str,
        _create_option("Steps along the principal directions, such as 1.5,0,-2.", metavar="LIST"),
    ] = "",
    where: Annotated[
        bool, _create_option("Map where the frame is likely to move.", _ALTERNATIVES_PANEL)
    ] = False,
    motion_from: Annotated[
        Path | None,
        _create_option("The film to take a motion from. Default: this one.", _ALTERNATIVES_PANEL),
    ] = None,
    motion_at: Annotated[
        str | None,
        _create_option(
            "Move the still as that film moves at this frame.", _ALTERNATIVES_PANEL, metavar="N"
        ),
    ] = None,
    sub_dictionary: Annotated[
        int | None,
        _create_option("Move it by one sub-dictionary of that frame's shot.", _ALTERNATIVES_PANEL),
    ] = None,
    force: ForceOption = False,
    **flags: Any,
) -> None:
    """Sample ways in which a still, or a frame of a film, might move next."""
    sampling_flags, export_flags, decode_overrides = (
        {name: flags[name] for name in flags if name in settings_class.model_fields}
        for settings_class in (SamplingSettings, FuturesExportSettings, DecodeOverrides)
    )
    sampling_settings = SamplingSettings().changed(**sampling_flags)
    export_settings = FuturesExportSettings().changed(**export_flags)
    steering = _parse_steering(steer)
    transfers_motion = motion_at is not None or sub_dictionary is not None
    if motion_from and motion_at is None:
        raise ErrantError(f"Say at which frame of {motion_from.name} to take it, with --motion-at.")
    if sum([where, transfers_motion, bool(like or steering)]) > 1:
        raise ErrantError(
            "Ask for one thing at a time: --where, a borrowed motion, or --like and --steer."
        )

    validate_steering(like or (), steering)
    with open_progress_bar() as bar:
        frame = motion_frame = StillSource.open(
            source, at, project, decode_overrides, bar.show_progress
        )
        if motion_at is not None:
            motion_overrides = {} if motion_from else decode_overrides
            motion_frame = StillSource.open(
                motion_from or source, motion_at, project, motion_overrides, bar.show_progress
            )
    input_paths = *frame.source.input_paths, *motion_frame.source.input_paths
    destination = FuturesDestination.from_settings(out, where, export_settings, input_paths, force)
    destination.validate()
    tiles: list[Future | HeatMap]
    if sub_dictionary is not None:
        tiles = [
            frame.create_predictor().animate_sub_dictionary(
                *motion_frame.load_sub_dictionary(sub_dictionary), sampling_settings.strength
            )
        ]
    else:
        image_pair = motion_frame.read_frame_pair() if transfers_motion else None
        with open_progress_bar() as bar:
            predictor = load_predictor(frame, adapt, steps, bar.show_progress, bar.print_message)
            if predictor.is_adaptation_unused:
                bar.print_message(ADAPTATION_UNUSED_MESSAGE)
            if not predictor.can_move:
                bar.print_message(NOTHING_MOVES_MESSAGE)
        if image_pair:
            tiles = [predictor.transfer_motion(*image_pair, sampling_settings.strength)]
        elif where:
            tiles = [predictor.create_mobility_heat_map()]
        else:
            tiles = [*predictor.sample_futures(sampling_settings, like or (), steering)]
    with open_progress_bar() as bar:
        job = FuturesExportJob(tiles, frame.read_full_image, destination, export_settings)
        job.run(
            lambda fraction: bar.show_progress(fraction, "Writing" if export_settings.clips else "")
        )
    print(
        f"Wrote {text_format.format_count(len(tiles), destination.stem)} to {out}.", file=sys.stderr
    )
