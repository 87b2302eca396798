"""Export of the shot table and of comparisons, as CSV tables or as figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from errant_gui.core.csv_writer import write_csv
from errant_gui.core.errors import ErrantError
from errant_gui.core.staged_output import staged_file
from errant_gui.corpus.comparison import Comparison, SampleStatistics
from errant_gui.corpus.distribution import Distribution
from errant_gui.corpus.summary import ShotSummary
from errant_gui.project.export_checks import validate_export_path
from errant_gui.project.project import Project
from errant_gui.publishing.figures.jobs import FIGURE_SUFFIXES
from errant_gui.publishing.figures.settings import FigureSettings
lazy from errant_gui.publishing.figures.comparison_plot import draw_comparison
lazy from errant_gui.publishing.figures.shot_table_plot import draw_shot_table
lazy from errant_gui.publishing.figures.writer import write_figure

TABLE_SUFFIX = ".csv"
EXPORT_SUFFIXES = (TABLE_SUFFIX, *FIGURE_SUFFIXES)

type Record = dict[str, object]

_SHOT_FIELDS: dict[str, Callable[[ShotSummary], object]] = {
    "film": lambda row: row.film.name,
    "film_number": lambda row: row.film.id,
    "title": lambda row: row.film.edits.details.title,
    "year": lambda row: row.film.edits.details.year,
    "groups": lambda row: ", ".join(row.film.edits.details.groups),
    "shot": lambda row: row.shot.number,
    "start_frame": lambda row: row.shot.frames.start,
    "end_frame": lambda row: row.shot.frames.stop,
    "start_timecode": lambda row: row.film.get_timecode(row.shot.frames.start),
    "duration_seconds": lambda row: row.duration,
    "camera_movement": lambda row: row.camera_movement,
    "camera_share": lambda row: row.camera_share,
    "speed": lambda row: row.speed,
    "figure_speed": lambda row: row.figure_speed,
    "figure_direction": lambda row: row.direction,
    "tempo_seconds": lambda row: row.tempo,
    "tempo_strength": lambda row: row.tempo_strength,
    "sub_dictionaries": lambda row: row.sub_dictionaries,
    "tags": lambda row: ", ".join(row.tags),
    "excluded": lambda row: row.exclusion,
    "analysed": lambda row: not row.is_pending,
}
_DISTRIBUTION_FIELDS = tuple(field.name for field in fields(Distribution))
_SHOT_LENGTH_FIELDS = {
    "length_shot_count": "shot_count",
    "asl": "mean",
    "msl": "median",
    "msl_to_asl": "median_to_mean",
    "length_standard_deviation": "standard_deviation",
    "length_cv": "coefficient_of_variation",
    "length_minimum": "minimum",
    "length_maximum": "maximum",
}


def _round_floats(record: Record) -> Record:
    return {
        name: round(value, 6) if isinstance(value, float) else value
        for name, value in record.items()
    }


def create_shot_record(summary: ShotSummary) -> Record:
    """Return a row of the exported shot table, by column name."""
    return _round_floats({name: get_value(summary) for name, get_value in _SHOT_FIELDS.items()})


def create_sample_record(comparison: Comparison, statistics: SampleStatistics) -> Record:
    """Return a row of the exported comparison, by column name."""
    distribution, lengths, effect = (
        statistics.distribution,
        statistics.shot_lengths,
        statistics.effect,
    )
    low, high = (effect and effect.interval) or (None, None)
    return _round_floats(
        {
            "name": statistics.sample.name,
            "kind": statistics.sample.kind,
            "measure": comparison.measure,
            "unit": comparison.column.unit,
            **{name: distribution and getattr(distribution, name) for name in _DISTRIBUTION_FIELDS},
            "reference": comparison.samples[0].sample.name,
            "cliffs_delta": effect and effect.delta,
            "interval_low": low,
            "interval_high": high,
            **{
                key: lengths and getattr(lengths, name) for key, name in _SHOT_LENGTH_FIELDS.items()
            },
            "remark": statistics.warning,
            "notes": " ".join(comparison.notes),
        }
    )


@dataclass(frozen=True)
class TableExport:
    """The destination of an export. The suffix of `output_path` selects a table or a figure."""

    output_path: Path
    force: bool = False
    decimal_comma: bool = False
    figure_settings: FigureSettings = FigureSettings()  # noqa: RUF009

    @property
    def is_table(self) -> bool:
        return self.output_path.suffix.lower() == TABLE_SUFFIX

    def validate(self, project: Project) -> None:
        validate_export_path(project, self.output_path, EXPORT_SUFFIXES, self.force)

    def write_shots(self, summaries: Sequence[ShotSummary], selection_text: str) -> None:
        """Write `summaries`. A figure's caption includes `selection_text`."""
        if not (summaries or self.is_table):
            raise ErrantError("No shot meets the filter, so there is no figure. Widen the filter.")
        with staged_file(self.output_path, force=self.force) as path:
            if self.is_table:
                rows = (list(create_shot_record(summary).values()) for summary in summaries)
                write_csv(path, list(_SHOT_FIELDS), rows, self.decimal_comma)
            else:
                drawing = draw_shot_table(summaries, selection_text, self.figure_settings)
                write_figure(drawing, path, self.figure_settings.dpi)

    def write_comparison(self, comparison: Comparison) -> None:
        with staged_file(self.output_path, force=self.force) as path:
            if self.is_table:
                records = [create_sample_record(comparison, item) for item in comparison.samples]
                rows = (list(record.values()) for record in records)
                write_csv(path, list(records[0]), rows, self.decimal_comma)
            else:
                drawing = draw_comparison(comparison, self.figure_settings)
                write_figure(drawing, path, self.figure_settings.dpi)
