"""Export of a project's shots as CSV tables, with per-shot arrays or with per-frame tables."""

import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from errant_gui.analysis.shared_dictionary import SharedDictionaryExecutor
from errant_gui.core import text_format
from errant_gui.core.csv_writer import CsvRow, write_csv
from errant_gui.core.destinations import OutputDirectory
from errant_gui.core.staged_output import staged_output
from errant_gui.core.types import Float32Array
from errant_gui.motion.decomposition import Decomposition
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS
from errant_gui.motion.tempo import Tempo
from errant_gui.project.array_cache import ShotFlow
from errant_gui.project.camera_movement import compute_camera_track
from errant_gui.project.exclusions import list_shot_reasons
from errant_gui.project.export_checks import (
    get_protected_paths,
    load_shot_analysis,
    require_final_index,
    translate_cache_errors,
)
from errant_gui.project.film import Film, Shot
from errant_gui.project.notes import list_notes
from errant_gui.project.project import Project
from errant_gui.project.shared_dictionary.flow_quality import FlowQuality, compute_flow_quality
from errant_gui.project.shared_dictionary.series import compute_film_series
from errant_gui.project.sub_dictionaries import SubDictionary, format_unassigned_overrides
from errant_gui.project.tempo import get_shot_tempo, list_sub_dictionary_signals
from errant_gui.project.velocities import measure_shot_velocities, to_widths_per_second
from errant_gui.publishing import activation_table, camera_table
from errant_gui.publishing.activation_table import ActivationsByShot

SHOTS_FILE = "shots.csv"
SUB_DICTIONARIES_FILE = "sub_dictionaries.csv"
NOTES_FILE = "notes.csv"
FACTORS_FILE = "factors.csv"
_SHOT_COLUMNS = (
    "film", "shot", "start_frame", "end_frame", "start_seconds", "end_seconds", "arrays",
    "start_timecode", "stored_start_frame", "opens_with", "state", "rank", "sub_dictionaries",
    "error", "film_number", "duration_seconds", "film_fingerprint",
    *activation_table.VELOCITY_COLUMNS, "mean_direction", "unassigned_names", "gate_weave",
    "flow_failed_frames",
    "excluded", "excluded_frames", "exclusion_reasons", "tempo_seconds", "tempo_strength",
    *camera_table.CAMERA_COLUMNS,
)  # fmt: skip
_SUB_DICTIONARY_COLUMNS = (
    "film", "shot", "label", "name", "share", "peak_frame", "film_number", "stability",
    "peak_widths_per_s", "merged_count", "tempo_seconds", "tempo_strength",
)  # fmt: skip
_NOTE_COLUMNS = (
    "film", "shot", "start_frame", "end_frame", "start_seconds", "end_seconds", "start_timecode",
    "end_timecode", "applies_to", "tags", "note", "film_number",
)  # fmt: skip
_FACTOR_COLUMNS = ("film", "factor", "name", "share", "film_number")
_COMMON_NAME_PATTERNS = (re.escape(SHOTS_FILE), re.escape(SUB_DICTIONARIES_FILE))
_DATA_NAME_PATTERNS = (*_COMMON_NAME_PATTERNS, r"arrays/film\d{2,}_shot\d{4,}\.npz")
_TABLE_NAME_PATTERNS = (
    *_COMMON_NAME_PATTERNS,
    re.escape(NOTES_FILE),
    re.escape(FACTORS_FILE),
    re.escape(camera_table.CAMERA_FILE),
    activation_table.NAME_PATTERN,
)
_PAIRS_PER_BLOCK = 1024


@dataclass(frozen=True)
class DataExportReport:
    """Numbers of shots that were exported with and without results."""

    output_directory: Path
    exported_count: int
    missing_count: int

    def __str__(self) -> str:
        shots_text = text_format.format_count(self.exported_count, "shot")
        summary = f"Exported {shots_text} to {self.output_directory}."
        if not self.missing_count:
            return summary
        return (
            f"{summary} Not analysed yet, and listed without results: {self.missing_count:,}. "
            "Finish the analysis and export again."
        )


def _write_shot_arrays(path: Path, flow: ShotFlow, decomposition: Decomposition) -> None:
    """Write a shot's .npz file, streaming the flow in blocks to bound the memory use."""
    names = ("W", "H", "labels", "activations", "spectrum")
    path.parent.mkdir(exist_ok=True)
    np.savez(path, **{name: getattr(decomposition, name) for name in names})
    grid_shape = len(flow), GRID_ROWS, GRID_COLUMNS
    _append_array(path, "flow", (*grid_shape, 2), flow.__getitem__)
    if flow.has_diagnostics:
        _append_array(path, "confidence", grid_shape, flow.load_confidence)


def _append_array(
    path: Path, name: str, shape: tuple[int, ...], load_block: Callable[[slice], Float32Array]
) -> None:
    with (
        zipfile.ZipFile(path, "a") as archive,
        archive.open(f"{name}.npy", "w", force_zip64=True) as member,
    ):
        npy.write_array_header_1_0(member, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for start in range(0, shape[0], _PAIRS_PER_BLOCK):
            member.write(load_block(slice(start, start + _PAIRS_PER_BLOCK)).astype("<f4").tobytes())


def _get_arrays_file_name(film: Film, shot: Shot) -> str:
    return f"arrays/film{film.id:02d}_shot{shot.number:04d}.npz"


def _build_shot_row(
    film: Film, shot: Shot, decomposition: Decomposition | None, arrays_file_name: str
) -> list[object]:
    index = film.index
    start = shot.frames.start
    stop = shot.frames.stop
    row: list[object] = [film.name, shot.number, start, stop]
    row += [round(index.media_clock.get_time(frame), 6) for frame in (start, stop)]
    row += [arrays_file_name, film.get_timecode(start)]
    row += [index.to_stored_frame(start), str(shot.opening_kind) if start else ""]
    if decomposition is None:
        row += ["not analysed" if shot.is_final else "cuts not found yet", "", "", ""]
    else:
        row += ["still" if decomposition.is_still else "moving", decomposition.rank]
        row += [decomposition.parts, round(decomposition.error, 4)]
    return [*row, film.id, round(film.shot_lengths[shot.number - 1], 6), index.fingerprint]


def _measure_velocity_cells(
    project: Project, film: Film, shot: Shot, decomposition: Decomposition | None
) -> list[float | None]:
    """Return the mean speed, velocity components and direction of the shot's included pairs."""
    mean = None
    if decomposition:
        flow = project.results.get_flow(film, shot, project.settings)
        with translate_cache_errors(project, film):
            velocities = measure_shot_velocities(
                flow, film.index, shot.frames.start, decomposition.is_still
            )
        mean = velocities.compute_mean(film.get_included_pairs(shot, project.settings.dictionary))
    if mean is None:
        return [None] * 4
    direction = None if mean.direction is None else round(mean.direction, 1) % 360
    return [*(round(value, 6) + 0.0 for value in (mean.speed, mean.x, mean.y)), direction]


def _build_quality_cells(quality: FlowQuality) -> list[object]:
    if quality.mean_weave is None:
        return ["", ""]
    return [round(quality.mean_weave, 4), int(quality.is_failed.sum())]


def _build_exclusion_cells(project: Project, film: Film, shot: Shot) -> list[object]:
    settings = project.settings.dictionary
    frame_count = sum(len(item.frames) for item in film.list_exclusions(settings, shot.frames))
    state = "yes" if film.is_shot_excluded(shot, settings) else "partly" if frame_count else "no"
    reasons = list_shot_reasons(film, shot, settings)
    return [state, frame_count, ", ".join(reason.label for reason in reasons)]


def _estimate_tempos(
    project: Project, film: Film, shot: Shot, decomposition: Decomposition | None
) -> list[Tempo]:
    """Return the tempo of `shot`, followed by that of each sub-dictionary."""
    if decomposition is None:
        return [Tempo()]
    signals = list_sub_dictionary_signals(decomposition, film, shot, project.settings)
    with translate_cache_errors(project, film):
        shot_tempo = get_shot_tempo(project, film, shot)
    return [shot_tempo, *(signal.estimate_tempo() for signal in signals)]


def _iter_note_rows(film: Film) -> Iterator[list[object]]:
    for resolved in list_notes(film):
        note = resolved.note
        start = resolved.frames.start
        stop = resolved.frames.stop
        row: list[object] = [film.name, film.get_shot_at(start).number, start, stop]
        row += [round(film.index.media_clock.get_time(frame), 6) for frame in (start, stop)]
        row += [film.get_timecode(start), film.get_timecode(stop), "range" if note.stop else "shot"]
        yield [*row, ", ".join(note.tags), note.text, film.id]


def _iter_sub_dictionary_rows(
    film: Film, shot: Shot, decomposition: Decomposition, sub_dictionaries: Sequence[SubDictionary]
) -> Iterator[CsvRow]:
    speeds = to_widths_per_second(decomposition.activations, film.index, shot.frames.start)
    for label, sub_dictionary in enumerate(sub_dictionaries):
        yield (
            film.name,
            shot.number,
            label,
            sub_dictionary.title,
            round(sub_dictionary.share, 4),
            sub_dictionary.peak_frame,
            film.id,
            None if sub_dictionary.stability is None else round(sub_dictionary.stability, 4),
            round(float(speeds[label, sub_dictionary.peak_frame - shot.frames.start]), 6),
            len(sub_dictionary.members) or 1,
        )


def _write_film_activations(
    project: Project,
    film: Film,
    output_directory: Path,
    activations_by_shot: ActivationsByShot,
    decimal_comma: bool,
) -> list[CsvRow]:
    """Write the activation table of `film`, and return its rows for the factor table."""
    with (
        translate_cache_errors(project, film),
        SharedDictionaryExecutor(lambda _: None) as executor,
    ):
        series = compute_film_series(project, film, executor)
    activation_table.write_activation_table(
        output_directory, series, activations_by_shot, decimal_comma
    )
    return [
        (film.name, factor.number, factor.title, round(factor.share, 4), film.id)
        for factor in series.parts
    ]


def export_data(
    project: Project,
    output_directory: Path,
    *,
    force: bool = False,
    include_arrays: bool = True,
    decimal_comma: bool = False,
    on_progress: Callable[[float], None] = lambda fraction: None,
    on_notification: Callable[[str], object] | None = None,
) -> DataExportReport:
    """Write the shot and sub-dictionary tables to `output_directory`.

    With `include_arrays`, also write one .npz file per shot; otherwise, also write the note,
    factor, camera and activation tables. `decimal_comma` is passed to `write_csv`, and
    `on_notification` to `OutputDirectory`.
    """
    for film in project.films.values():
        require_final_index(film)
    name_patterns = _DATA_NAME_PATTERNS if include_arrays else _TABLE_NAME_PATTERNS
    destination = OutputDirectory(
        output_directory, name_patterns, get_protected_paths(project), force, on_notification
    )
    with staged_output(destination) as staged_directory:
        exported_count, missing_count = _write_files(
            project, staged_directory, include_arrays, decimal_comma, on_progress
        )
    return DataExportReport(output_directory, exported_count, missing_count)


def _write_files(
    project: Project,
    output_directory: Path,
    include_arrays: bool,
    decimal_comma: bool,
    on_progress: Callable[[float], None],
) -> tuple[int, int]:
    """Write all files, and return the numbers of shots with and without results."""
    films = list(project.films.values())
    shot_count = sum(len(film.shots) for film in films)
    shot_rows = list[CsvRow]()
    sub_dictionary_rows = list[CsvRow]()
    factor_rows = list[CsvRow]()
    camera_rows = list[CsvRow]()
    exported_count = 0
    for film in films:
        activations_by_shot = {}
        with translate_cache_errors(project, film):
            quality = compute_flow_quality(project.shared_dictionaries, film, project.settings)
            camera_track = compute_camera_track(project, film, project.settings)
        camera_rows += camera_table.iter_segment_rows(camera_track, film, project.settings)
        for shot in film.shots:
            on_progress(len(shot_rows) / shot_count)
            decomposition, sub_dictionaries = load_shot_analysis(project, film, shot) or (None, ())
            shot_tempo, *tempos = _estimate_tempos(project, film, shot, decomposition)
            file_name = (
                _get_arrays_file_name(film, shot) if include_arrays and decomposition else ""
            )
            if decomposition and include_arrays:
                with translate_cache_errors(project, film):
                    flow = project.results.get_flow(film, shot, project.settings)
                    _write_shot_arrays(output_directory / file_name, flow, decomposition)
            if decomposition:
                exported_count += 1
                activations_by_shot[shot] = (
                    decomposition.activations,
                    [sub_dictionary.title for sub_dictionary in sub_dictionaries],
                )
                rows = _iter_sub_dictionary_rows(film, shot, decomposition, sub_dictionaries)
                sub_dictionary_rows += (
                    (*row, *tempo.rounded_values) for row, tempo in zip(rows, tempos, strict=True)
                )
            has_own_names = decomposition and not project.settings.shared.everywhere
            names = (
                format_unassigned_overrides(film, shot, sub_dictionaries) if has_own_names else []
            )
            shot_rows.append(
                [
                    *_build_shot_row(film, shot, decomposition, file_name),
                    *_measure_velocity_cells(project, film, shot, decomposition),
                    "; ".join(names),
                    *_build_quality_cells(quality.get_shot_quality(shot)),
                    *_build_exclusion_cells(project, film, shot),
                    *shot_tempo.rounded_values,
                    *camera_table.build_camera_cells(
                        camera_track.summarize_shot(film, shot, project.settings)
                    ),
                ]
            )
        if not include_arrays:
            factor_rows += _write_film_activations(
                project, film, output_directory, activations_by_shot, decimal_comma
            )
    write_table = partial(write_csv, decimal_comma=decimal_comma)
    if not include_arrays:
        note_rows = (row for film in films for row in _iter_note_rows(film))
        write_table(output_directory / NOTES_FILE, _NOTE_COLUMNS, note_rows)
        write_table(output_directory / FACTORS_FILE, _FACTOR_COLUMNS, factor_rows)
        write_table(
            output_directory / camera_table.CAMERA_FILE, camera_table.SEGMENT_COLUMNS, camera_rows
        )
    write_table(
        output_directory / SUB_DICTIONARIES_FILE, _SUB_DICTIONARY_COLUMNS, sub_dictionary_rows
    )
    write_table(output_directory / SHOTS_FILE, _SHOT_COLUMNS, shot_rows)
    return exported_count, shot_count - exported_count
