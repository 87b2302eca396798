"""Exclusions: precedence, cache keys, and their effect on series, tables and commands."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import errant_gui
from errant_gui.cli.app import app
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import DictionarySettings
from errant_gui.motion.camera_labels import CameraMovement
from errant_gui.project.camera_movement import apply_camera_correction
from errant_gui.project.removal import remove_film
from errant_gui.project.shared_dictionary.series import compute_film_series
from errant_gui.project.sub_dictionaries import describe_sub_dictionaries
from errant_gui.publishing import tables
from errant_gui.shots.boundaries import BoundaryKind, ShotBoundary
from errant_gui.shots.exclusions import Exclusion, ExclusionReason

SETTINGS = DictionarySettings()


def apply_choice(film, frames, excluded):
    return replace(film, edits=film.apply_exclusion(frames, excluded))


def test_user_choice_overrides_detection(project):
    film = project.films[1]
    shot = film.shots[1]
    title = Exclusion(shot.frames[2:], ExclusionReason.INTERTITLE)
    false_title = Exclusion(range(3), ExclusionReason.INTERTITLE)
    film = replace(film, detected_exclusions={range(film.index.frames): (false_title, title)})
    expected = [Exclusion(shot.frames, ExclusionReason.INTERTITLE)]
    assert film.list_exclusions(SETTINGS) == expected
    assert film.is_shot_excluded(shot, SETTINGS)
    assert film.list_exclusions(SETTINGS.changed(skip_transitions=False)) == []
    film = apply_choice(film, shot.frames[:6], False)
    film = apply_choice(film, shot.frames[2:3], True)
    assert np.flatnonzero(film.get_included_pairs(shot, SETTINGS)).tolist() == [0, 3, 4]
    film = apply_choice(film, shot.frames, None)
    assert (film.list_exclusions(SETTINGS), film.edits.exclusions) == (expected, ())


@pytest.mark.parametrize("kind", [BoundaryKind.WIPE, BoundaryKind.IRIS, BoundaryKind.DISSOLVE])
def test_transition_frames_are_excluded_under_their_kind(project, kind):
    frames = range(project.films[1].index.frames)
    project.add_detected_boundaries(project.films[1].index, frames, [ShotBoundary(20, kind, 5)])
    film = project.films[1]
    (exclusion,) = film.list_exclusions(SETTINGS)
    assert (exclusion.frames, exclusion.reason.label) == (range(15, 25), kind)
    assert film.get_training_pairs(film.shots[0], SETTINGS) == range(14)


def test_transition_stored_by_another_chunk_is_not_added_again(project):
    index = project.films[1].index
    stored = ShotBoundary(19, BoundaryKind.DISSOLVE, 8)
    project.add_detected_boundaries(index, range(index.frames), [])
    project.add_detected_boundaries(index, range(20), [stored])
    detected = [ShotBoundary(21, BoundaryKind.WIPE, 8), ShotBoundary(30, BoundaryKind.CUT)]
    project.add_detected_boundaries(index, range(20, index.frames), detected)
    assert project.films[1].shot_starts == [0, 19, 30]


def test_mask_is_part_of_the_dictionary_keys(project):
    film, settings = project.films[1], project.settings
    shot = film.shots[0]
    results, shared = project.results, project.shared_dictionaries
    shared_keys = {shared.compute_dictionary_key(film, settings)}
    for frames, has_dictionary in ((shot.frames[:5], False), (shot.frames, True)):
        film = project.set_edits(1, film.apply_exclusion(frames, True))
        assert results.has_decomposition(film, shot, settings) == has_dictionary
        shared_keys.add(shared.compute_dictionary_key(film, settings))
    assert len(shared_keys) == 3
    series = compute_film_series(project, film)
    assert np.flatnonzero(series.excluded).tolist() == list(shot.pairs)
    assert np.isnan(series.speed[series.excluded]).all()
    assert series.analyzed_fraction == 1


def test_shares_and_error_under_shared_dictionary_omit_excluded_frames(project):
    settings = project.settings.changed(shared=project.settings.shared.changed(everywhere=True))
    shot = project.films[1].shots[0]
    film = project.set_edits(1, project.films[1].apply_exclusion(shot.frames[:20], True))
    decomposition = project.results.load_decomposition(film, shot, settings)
    areas = decomposition.activations[:, 20:].sum(axis=1)
    assert decomposition.shares == pytest.approx(areas / areas.sum())
    residuals, norms = decomposition.residuals[20:], decomposition.norms[20:]
    assert decomposition.error == pytest.approx(np.linalg.norm(residuals) / np.linalg.norm(norms))


def test_removal_of_a_film_with_exclusions_or_camera_corrections_requires_force(project):
    film = project.set_edits(1, project.films[1].apply_exclusion(range(5), True))
    film = project.set_edits(1, apply_camera_correction(film, range(5), CameraMovement.ROLL))
    with pytest.raises(ErrantError, match="1 excluded or included range, 1 camera correction"):
        remove_film(project, film, force=False)


def test_peak_speed_in_the_table_omits_excluded_frames(project):
    film, settings = project.films[1], project.settings
    shot = film.shots[1]
    decomposition = project.results.load_decomposition(film, shot, settings)
    peak_frame = shot.frames[decomposition.activations[0].argmax()]
    peak_speeds = []
    for variant in (film, apply_choice(film, range(peak_frame, peak_frame + 1), True)):
        motions = describe_sub_dictionaries(variant, shot, decomposition, settings.dictionary)
        row = next(tables._iter_sub_dictionary_rows(variant, shot, decomposition, motions))
        peak_speeds.append(row[tables._SUB_DICTIONARY_COLUMNS.index("peak_widths_per_s")])
    assert peak_speeds[0] > peak_speeds[1] > 0


def test_commands_exclude_and_tables_mark(analyzed_project_directory, tmp_path):
    def run_command(name, *options):
        result = CliRunner().invoke(app, [name, str(analyzed_project_directory), *options])
        assert result.exit_code == 0, result.output
        return result.stdout

    run_command("exclude", "--shot", "2")
    (excluded_range,) = errant_gui.list_exclusions(analyzed_project_directory)
    assert (excluded_range.shot, excluded_range.reason) == (2, "user")
    errant_gui.export_tables(analyzed_project_directory, tmp_path / "tables")
    with (tmp_path / "tables" / "shots.csv").open(encoding="utf-8-sig") as file:
        assert [row["excluded"] for row in csv.DictReader(file)] == ["no", "yes", "no"]
    tempo_rows = json.loads(run_command("tempo", "--shot", "2", "--json"))
    assert {row["tempo_seconds"] for row in tempo_rows} == {None}
    assert all(row["excluded"] for row in tempo_rows)
    (line,) = run_command("tempo", "--shot", "2").splitlines()
    assert "shot 2: Excluded." in line
    run_command("include", "--range", "0:", "--automatic")
    assert run_command("exclusions") == "Nothing is excluded.\n"
    with pytest.raises(ErrantError, match="no shot 4"):
        errant_gui.exclude(analyzed_project_directory, shot=4)
