"""The commands `details`, `shots`, `sets` and `compare`, and the exports of their results."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import create_model
lazy from rich.cells import cell_len

from errant_gui.cli.options import (
    DecimalCommaOption,
    ForceOption,
    JsonOption,
    ProjectPathArgument,
    add_settings_options,
)
from errant_gui.cli.progress_bar import open_progress_bar
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import Settings
from errant_gui.core.text_format import format_count
from errant_gui.corpus.settings import ShotFilter, ShotMeasure
from errant_gui.publishing.figures.settings import PAGE_FIELD_NAMES, FigureSettings
lazy from errant_gui.api import corpus as api
lazy from errant_gui.corpus import report
lazy from errant_gui.corpus.columns import COLUMNS
lazy from errant_gui.project.lookup import resolve_film
lazy from errant_gui.project.project import Project
lazy from errant_gui.project.shot_sets import normalize_label
lazy from errant_gui.publishing.shot_table import create_sample_record, create_shot_record

app = typer.Typer()
export_app = typer.Typer()

_PAGE_FIELDS: dict[str, Any] = {
    name: (FigureSettings.model_fields[name].annotation, FigureSettings.model_fields[name])
    for name in PAGE_FIELD_NAMES
}
_PageOptions = create_model(
    "Page", __base__=Settings, __cls_kwargs__={"title": "Figure"}, **_PAGE_FIELDS
)

OutputOption = Annotated[
    Path, typer.Option(description="A .csv table, or a .pdf, .svg or .png figure.")
]
SortOption = Annotated[
    str | None,
    typer.Option(
        description="film, shot, duration, camera, camera-share, speed, figure-speed, "
        "direction, tempo, sub-dictionaries or tags."
    ),
]
DescendingOption = Annotated[bool, typer.Option("--descending", description="Greatest first.")]
SamplesArgument = Annotated[
    list[str] | None,
    typer.Argument(
        description="Films, groups or sets. The first is the reference. Default: the groups, or "
        "else the films."
    ),
]
MeasureOption = Annotated[
    str, typer.Option(description=f"One of: {', '.join(ShotMeasure).replace('_', '-')}.")
]


@contextmanager
def _show_progress() -> Iterator[Callable[[float], None]]:
    with open_progress_bar() as bar:
        yield lambda fraction: bar.show_progress(fraction, "Measuring shots")


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        typer.echo("  ".join(cells).rstrip())


@app.command("details")
def edit_film_details(
    project: ProjectPathArgument,
    film: Annotated[str | None, typer.Option(description="The film's name or number.")] = None,
    title: Annotated[str | None, typer.Option(description="Its title, for captions.")] = None,
    year: Annotated[str | None, typer.Option(description="Its year, for captions.")] = None,
    groups: Annotated[
        str | None, typer.Option(description="Its groups, with commas between them.")
    ] = None,
) -> None:
    """List the films, or set one's title, year and groups. An empty value clears a detail."""
    if (title, year, groups) != (None, None, None):
        api.set_film_details(project, film, title=title, year=year, groups=groups)
    with Project(project, writable=False) as open_project:
        films = [resolve_film(open_project, film)] if film else open_project.films.values()
    rows = (
        (str(item.id), item.display_name, item.caption, ", ".join(item.edits.details.groups))
        for item in films
    )
    _print_table([("Number", "File", "Caption", "Groups"), *rows])


@app.command("shots")
@add_settings_options(ShotFilter)
def print_shot_table(
    project: ProjectPathArgument,
    sort: SortOption = None,
    descending: DescendingOption = False,
    save_set: Annotated[
        str | None, typer.Option(description="Save the listed shots as a set of this name.")
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
    **flags: Any,
) -> None:
    """List the shots of all films with their measures, filtered and sorted."""
    if save_set and not force:
        existing_names = map(normalize_label, api.list_shot_sets(project))
        if normalize_label(save_set) in existing_names:
            raise ErrantError(f"The set “{save_set}” exists already. Add --force to replace it.")
    with _show_progress() as on_progress:
        summaries = api.list_shots(
            project, sort=sort, descending=descending, on_progress=on_progress, **flags
        )
    if save_set is not None:
        api.save_shot_set(project, save_set, summaries)
        print(f"Saved {format_count(len(summaries), 'shot')} as “{save_set}”.", file=sys.stderr)
    if as_json:
        typer.echo(json.dumps(list(map(create_shot_record, summaries)), indent=1))
        return
    columns = COLUMNS.values()
    rows = ([column.format_cell(summary) for column in columns] for summary in summaries)
    _print_table([[column.title_with_unit for column in columns], *rows])


@app.command("sets")
def manage_shot_sets(
    project: ProjectPathArgument,
    to_programme: Annotated[
        str | None, typer.Option(description="Add this set's shots to the programme.")
    ] = None,
    delete: Annotated[str | None, typer.Option(description="Delete this set.")] = None,
) -> None:
    """List the sets of shots, send one to the programme, or delete one."""
    if to_programme is not None:
        api.add_set_to_programme(project, to_programme)
        print(f"Added “{to_programme}” to the programme.", file=sys.stderr)
    if delete is not None:
        api.delete_shot_set(project, delete)
    rows = ((name, str(len(shots))) for name, shots in api.list_shot_sets(project).items())
    _print_table([("Set", "Shots"), *rows])


@app.command("compare")
def print_comparison(
    project: ProjectPathArgument,
    samples: SamplesArgument = None,
    measure: MeasureOption = ShotMeasure.SPEED.value,
    as_json: JsonOption = False,
) -> None:
    """Compare films, groups or sets: medians, spread, effect sizes and shot lengths."""
    with _show_progress() as on_progress:
        comparison = api.compare(project, samples or (), measure=measure, on_progress=on_progress)
    items = comparison.samples
    if as_json:
        typer.echo(json.dumps([create_sample_record(comparison, item) for item in items], indent=1))
        return
    header = comparison.column.title_with_unit, "Size", report.MEDIAN_TITLE, report.EFFECT_TITLE
    rows = (
        (
            item.sample.name,
            report.format_size(item),
            report.format_median(comparison, item),
            report.format_effect(comparison, item),
        )
        for item in items
    )
    _print_table([header, *rows])
    typer.echo()
    length_rows = ((item.sample.name, *report.format_shot_lengths(item)) for item in items)
    _print_table([("Shot lengths (s)", *report.SHOT_LENGTH_HEADER), *length_rows])
    typer.echo(
        "\n".join(["", *report.list_warnings(comparison), report.describe_method(comparison)])
    )


@export_app.command("shots")
@add_settings_options(ShotFilter, _PageOptions)
def export_shot_table(
    project: ProjectPathArgument,
    out: OutputOption,
    sort: SortOption = None,
    descending: DescendingOption = False,
    decimal_comma: DecimalCommaOption = False,
    force: ForceOption = False,
    **flags: Any,
) -> None:
    """Write the shot table, filtered and sorted, as a table or a figure."""
    flags |= {"sort": sort, "descending": descending, "decimal_comma": decimal_comma}
    with _show_progress() as on_progress:
        api.export_shot_table(project, out, force=force, on_progress=on_progress, **flags)


@export_app.command("comparison")
@add_settings_options(_PageOptions)
def export_comparison(
    project: ProjectPathArgument,
    out: OutputOption,
    samples: SamplesArgument = None,
    measure: MeasureOption = ShotMeasure.SPEED.value,
    decimal_comma: DecimalCommaOption = False,
    force: ForceOption = False,
    **flags: Any,
) -> None:
    """Write a comparison of films, groups or sets as a table or a figure."""
    flags |= {"measure": measure, "decimal_comma": decimal_comma, "force": force}
    with _show_progress() as on_progress:
        api.export_comparison(project, out, samples or (), on_progress=on_progress, **flags)
