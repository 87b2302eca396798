"""Tests of shot summaries, their filters, sets and comparisons."""

from dataclasses import replace

import numpy as np
import pytest

import errant_gui
from errant_gui.core.errors import ErrantError
from errant_gui.corpus import measurement
from errant_gui.corpus.columns import sort_summaries
from errant_gui.corpus.comparison import compare_samples, list_samples, resolve_sample
from errant_gui.corpus.measurement import ShotMeasurements, measure_figure_direction
from errant_gui.corpus.selection import filter_summaries
from errant_gui.corpus.series_medians import compute_median_shot_length, compute_median_shot_speed
from errant_gui.corpus.settings import ShotFilter, ShotMeasure
from errant_gui.corpus.summary import ShotSummary, summarize_project
from errant_gui.motion.camera_labels import CameraMovement
from errant_gui.motion.camera_motion import estimate_camera_flow
from errant_gui.project.array_cache import ShotFlow
from errant_gui.project.camera_movement import apply_camera_correction, compute_camera_track
from errant_gui.project.edits import FilmDetails
from errant_gui.project.film_details import parse_film_details
from errant_gui.project.notes import create_shot_note, upsert_notes
from errant_gui.project.shared_dictionary.series import compute_film_series
from errant_gui.project.shot_sets import (
    ShotSets,
    add_set_shots,
    create_shot_set,
    remove_set_shots,
    resolve_shot_set,
)


def save_set(project, name, shot_numbers):
    film = project.films[1]
    shot_set = create_shot_set(name, [(film, film.shots[number - 1]) for number in shot_numbers])
    project.set_document(project.get_document(ShotSets).upsert_set(shot_set))


def list_matching_numbers(project, summaries, **conditions):
    rows = filter_summaries(project, summaries, ShotFilter().changed(**conditions))
    return [row.shot.number for row in rows]


@pytest.mark.parametrize(
    ("vector", "expected"),
    [((-2, 0), "left"), ((2, 0), "right"), ((0, -2), "up"), ((0, 2), "down"), ((0, 0), "none")],
)
def test_figure_direction_is_independent_of_a_faster_pan(vector, expected):
    flow = np.random.default_rng(0).normal((5, 0), 0.05, (10, 18, 32, 2)).astype(np.float32)
    flow[:, 7:15, 13:19] += vector
    residual = flow - estimate_camera_flow(flow, 16 / 9)
    values = measure_figure_direction(residual, np.ones(10, bool), 24)
    assert ShotMeasurements(0, 0, *values).direction == expected


def test_oscillation_is_mixed_unless_one_phase_is_excluded():
    flow = np.zeros((10, 18, 32, 2), np.float32)
    flow[:, 7:15, 13:19, 0] = np.repeat([2, -2], 5)[:, None, None]
    directions = [
        ShotMeasurements(0, 0, *measure_figure_direction(flow, mask, 24)).direction
        for mask in (np.ones(10, bool), np.arange(10) >= 5)
    ]
    assert directions == ["mixed", "left"]


def test_summaries_agree_with_the_series_and_are_cached(project, monkeypatch):
    film = project.films[1]
    velocities = compute_film_series(project, film).velocities
    summaries = summarize_project(project)
    for summary, shot in zip(summaries, film.shots, strict=True):
        expected = velocities.compute_mean(slice(shot.pairs.start, shot.pairs.stop))
        assert summary.speed == pytest.approx(expected.speed, rel=1e-4)
        decomposition = project.results.load_decomposition(film, shot, project.settings)
        assert summary.sub_dictionaries == decomposition.parts
        assert not summary.is_pending
    monkeypatch.setattr(measurement, "_iter_measurements", None)
    assert [row.speed for row in summarize_project(project)] == [row.speed for row in summaries]


def test_camera_share_agrees_with_the_camera_track_and_can_be_compared(project):
    film = project.films[1]
    track = compute_camera_track(project, film, project.settings)
    expected = [
        track.summarize_shot(film, shot, project.settings).camera_share for shot in film.shots
    ]
    summaries = summarize_project(project)
    assert [summary.camera_share for summary in summaries] == expected
    samples = [resolve_sample(project, 1)]
    [result] = compare_samples(project, summaries, samples, ShotMeasure.CAMERA_SHARE).samples
    assert result.distribution.maximum == max(filter(None, expected)) > 0.5
    all_frames = range(film.index.frames)
    project.set_edits(1, apply_camera_correction(film, all_frames, CameraMovement.STATIC))
    assert not any(summary.camera_share for summary in summarize_project(project))


def test_summary_reports_the_period_of_an_oscillating_figure(project, monkeypatch):
    rate = float(project.films[1].index.rate)

    def load_oscillation(flow, pair_slice):
        phases = 2 * np.pi * np.arange(len(flow))[pair_slice] / (0.32 * rate)
        block = np.zeros((len(phases), 18, 32, 2), np.float32)
        block[:, 7:15, 13:19, 0] = 4 * np.sin(phases)[:, None, None]
        return block

    monkeypatch.setattr(ShotFlow, "__getitem__", load_oscillation)
    longest = max(summarize_project(project), key=lambda summary: summary.duration)
    assert longest.tempo == pytest.approx(0.32, rel=0.05)


def test_filters_combine_and_missing_values_sort_last(project):
    film = project.films[1]
    project.set_edits(1, film.edits.changed(details=FilmDetails(groups=("Silent",))))
    first, second, third = film.shots
    summaries = [
        ShotSummary(film, first, 1.0, CameraMovement.PAN_LEFT, speed=0.2, tags=("Leap",)),
        ShotSummary(film, second, 2.0, CameraMovement.STATIC, exclusion="user"),
        ShotSummary(film, third, 3.0, CameraMovement.STATIC, speed=0.0),
    ]
    assert list_matching_numbers(project, summaries, camera="Pan-Left") == [1]
    assert list_matching_numbers(project, summaries, camera="static", max_duration=2) == [2]
    assert list_matching_numbers(project, summaries, max_speed=0) == [3]
    assert list_matching_numbers(project, summaries, camera="static ", min_duration="2,5") == [3]
    assert list_matching_numbers(project, summaries, tag="#leap", group="silent") == [1]
    assert list_matching_numbers(project, summaries, excluded="hide") == [1, 3]
    for descending, expected in ((False, [3, 1, 2]), (True, [1, 3, 2])):
        rows = sort_summaries(summaries, "Speed", descending)
        assert [row.shot.number for row in rows] == expected
    with pytest.raises(ErrantError, match=r"no group “sound”. The project has: “Silent”"):
        list_matching_numbers(project, summaries, group="sound")


def test_set_follows_cut_edits_and_film_removal(project):
    save_set(project, "Middle", [2])
    film = project.films[1]
    frames = film.shots[1].frames
    changes = {frames.start: False, frames.start + 2: True, frames.start + 9: True}
    film = project.set_edits(1, film.apply_cut_changes(changes))
    assert [shot.number for _, shot in resolve_shot_set(project, " middle")] == [2, 3]
    project.remove_film(1)
    assert resolve_shot_set(project, "Middle") == []
    project.save_film(film)
    assert len(resolve_shot_set(project, "Middle")) == 2


def test_set_edits_keep_the_members_of_an_absent_film(project):
    film = project.films[1]
    first, second, _ = ((film, shot) for shot in film.shots)
    absent_ranges = {"absent": ((0, 9),)}
    shot_set = add_set_shots(create_shot_set("a", ()).changed(ranges=absent_ranges), [first])
    shot_set = remove_set_shots(add_set_shots(shot_set, [second]), [first])
    assert shot_set.ranges == absent_ranges | create_shot_set("a", [second]).ranges


def test_films_with_equal_captions_have_distinct_sample_names(project):
    film = project.set_edits(1, project.films[1].edits.changed(details=FilmDetails(title="M")))
    project.save_film(replace(film, id=2, path=film.path.with_name("print.mp4")))
    names = [sample.name for sample in list_samples(project)]
    assert names == ["M [three shots.mp4]", "M [print.mp4]"]


@pytest.mark.parametrize("name", ["x" * 101, "undecodable \udcff"], ids=["long", "surrogate"])
def test_invalid_group_and_set_names_are_rejected(name):
    with pytest.raises(ErrantError, match="Groups cannot be"):
        parse_film_details(FilmDetails(), None, None, name)
    with pytest.raises(ErrantError, match="set's name"):
        create_shot_set(name, ())


def test_comparison_omits_excluded_shots_and_refuses_shared_shots(project):
    save_set(project, "first", [1])
    save_set(project, "rest", [2, 3])
    film = project.films[1]
    film = project.set_edits(1, upsert_notes(film, [create_shot_note(film, 0, tags=["leap"])]))
    project.set_edits(1, film.apply_exclusions([film.shots[2].frames], True))
    summaries = summarize_project(project)
    assert [row.tags for row in summaries] == [("leap",), (), ()]
    samples = [resolve_sample(project, name) for name in ("first", "set:rest", 1)]
    comparison = compare_samples(project, summaries, samples, ShotMeasure.SPEED)
    _, rest, whole = comparison.samples
    assert rest.distribution.median == summaries[1].speed
    assert rest.effect.delta == np.sign(summaries[1].speed - summaries[0].speed)
    assert whole.effect is None
    assert "shares 1 shot with “first”" in whole.warning
    assert comparison.notes == ("Left out: 1 shot excluded.",)


@pytest.mark.parametrize("excluded_count", [0, 1])
def test_films_view_medians_equal_those_of_a_comparison(project, excluded_count):
    film = project.films[1]
    ranges = [shot.frames for shot in film.shots[:excluded_count]]
    film = project.set_edits(1, film.apply_exclusions(ranges, True))
    series = compute_film_series(project, film)
    samples = [resolve_sample(project, 1)]
    comparison = compare_samples(project, summarize_project(project), samples, ShotMeasure.SPEED)
    [expected] = comparison.samples
    assert expected.shot_lengths.shot_count == 3 - excluded_count
    assert compute_median_shot_length(series) == pytest.approx(expected.shot_lengths.median)
    assert compute_median_shot_speed(series) == pytest.approx(expected.distribution.median, 1e-4)
    frame = film.shots[2].frames[3]
    frame_speed = compute_median_shot_speed(series, range(frame, frame + 1))
    assert frame_speed == pytest.approx(series.velocities.speed[frame])


def test_ambiguous_sample_name_requires_a_prefix(project):
    save_set(project, "three shots", [1])
    with pytest.raises(ErrantError, match="“set:three shots” or “film:three shots”"):
        resolve_sample(project, "three shots")
    assert resolve_sample(project, "film:three shots").shot_filter.film == 1


def test_film_details_are_parsed_as_typed():
    details = parse_film_details(FilmDetails(), "  小城\n之春 ", " １９４８", "silent； drama,")
    assert details == FilmDetails(title="小城 之春", year=1948, groups=("silent", "drama"))
    assert parse_film_details(details, None, "", None) == details.changed(year=None)
    with pytest.raises(ErrantError, match=r"Year cannot be “48”.*from 1800 to 2200"):
        parse_film_details(details, None, "48", None)


def test_title_and_year_reach_the_methods_paragraph(analyzed_project_directory):
    errant_gui.set_film_details(analyzed_project_directory, title="Drei", year=1927)
    assert "Drei (1927)" in errant_gui.methods_paragraph(analyzed_project_directory)
