"""The `tempo` command."""

import json
from typing import Annotated

import typer

from errant_gui.cli.options import JsonOption, ProjectPathArgument
from errant_gui.cli.publishing import FilmOption
lazy from errant_gui.api.tempo import measure_tempo


def print_tempo(
    project: ProjectPathArgument,
    film: FilmOption = None,
    shot: Annotated[int | None, typer.Option(description="A shot, from 1. Default: all.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Print the period and strength with which each shot and sub-dictionary repeats."""
    rows = measure_tempo(project, film=film, shot=shot)
    if as_json:
        records = [
            {
                "film": row.film,
                "shot": row.shot,
                "sub_dictionary": row.sub_dictionary,
                "name": row.name,
                "tempo_seconds": row.tempo.rounded_values[0],
                "tempo_strength": row.tempo.rounded_values[1],
                "excluded": row.is_excluded,
            }
            for row in rows
        ]
        typer.echo(json.dumps(records, indent=1))
        return
    for row in rows:
        if row.sub_dictionary is None:
            text = "Excluded. Run “errant include” to measure it." if row.is_excluded else row.tempo
            typer.echo(f"{row.film}, shot {row.shot}: {text}")
        elif not row.is_excluded:
            typer.echo(f"  {row.sub_dictionary}  {row.name}: {row.tempo}")
