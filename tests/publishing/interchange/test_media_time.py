"""Exchanged times follow the file's clock, whatever the overrides at export and at import."""

import csv
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import opentimelineio as otio
import pympi
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import errant_gui
from errant_gui.analysis.film_import import complete_index
from errant_gui.api import publishing
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.media.frame_clock import FrameClock
from errant_gui.media.indexer import apply_index_overrides
from errant_gui.media.serialization import OffsetArray
from errant_gui.media.timestamps import FrameTimestamps
from errant_gui.project.notes import create_range_note, list_notes, upsert_notes
from errant_gui.project.project import Project
from errant_gui.publishing.interchange.formats import elan
from errant_gui.shots.lists.elan_clock import get_frame_milliseconds
from errant_gui.shots.lists.reader import read_shot_list
from tests.samples.ffmpeg import get_tone_input, run_ffmpeg
from tests.shots.fake_index import FILM_RATE, NTSC_RATE

CUTS = [0, 12, 16, 32]
NOTE_FRAMES = range(3, 10)


def create_project(film_path, directory, **overrides):
    with errant_gui.open_film(film_path, **overrides) as reader:
        index = reader.index
    with Project(directory, create=True) as project:
        film = project.add_film(film_path, index)
        film = project.set_edits(1, film.apply_shot_list(CUTS))
        project.set_edits(1, upsert_notes(film, [create_range_note(film, NOTE_FRAMES, "leap")]))
    return directory


def set_overrides(directory, **overrides):
    with Project(directory) as project:
        film = project.films[1]
        index = apply_index_overrides(film.path, film.index, DecodeOverrides(**overrides))
        return project.set_index(1, complete_index(film.path, index))


def load_film(directory):
    with Project(directory, writable=False) as project:
        return project.films[1]


def export_all_formats(directory, output_directory):
    return [
        publishing.export_tables(directory, output_directory) / "shots.csv",
        publishing.export_elan(directory, output_directory / "shots.eaf"),
        publishing.export_otio(directory, output_directory / "shots.otio"),
        *publishing.export_edl(directory, output_directory / "shots.edl"),
    ]


def assert_import_changes_nothing(directory, path):
    edits = load_film(directory).edits
    assert "same as the film's" in publishing.import_file(directory, path), path.name
    assert load_film(directory).edits == edits, path.name


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from([Fraction(16), FILM_RATE, Fraction(25), NTSC_RATE, Fraction(120)]),
    st.lists(st.tuples(st.integers(1, 3), st.floats(0.005, 0.5)), min_size=1, max_size=40),
    st.booleans(),
    st.floats(0, 30),
)
def test_times_and_counts_convert_back_to_their_frames(
    reference_index, rate, repeats_and_durations, is_variable, start_seconds
):
    repeat_counts, durations = zip(*repeats_and_durations, strict=True)
    stored_edges = np.cumsum([0, *repeat_counts])
    index = replace(
        reference_index,
        frames=len(durations),
        stored_frames=int(stored_edges[-1]),
        kept=OffsetArray(stored_edges[:-1]),
    )
    stored_times = np.cumsum([0, *np.repeat(durations, repeat_counts)])
    timestamps = FrameTimestamps(rate, OffsetArray(stored_times) if is_variable else None)
    clock = FrameClock(index, timestamps, True, start_seconds, "01:00:00:05")
    for frame, stored_frame in enumerate(stored_edges.tolist()):
        elapsed = stored_times[stored_frame] if is_variable else float(stored_frame / rate)
        assert clock.get_time(frame) == pytest.approx(start_seconds + elapsed)
        assert clock.find_frame_at_time(get_frame_milliseconds(clock, frame) / 1000) == frame
        assert clock.find_frame_at_time(math.floor(clock.get_time(frame) * 1000) / 1000) == frame
        frame_count = clock.get_timecode_count(frame) - clock.start_count
        assert clock.find_frame_at_count(frame_count, rate) == frame


@pytest.fixture(scope="module")
def reference_index(film_path):
    with errant_gui.open_film(film_path) as reader:
        return reader.index


@pytest.mark.parametrize(
    ("name", "export_fps"),
    [("plain.mp4", "18"), ("pulldown.mpg", "30"), ("variable_rate.mp4", "16"), (None, "18")],
)
def test_round_trip_changes_nothing_after_override_changes(
    sample_films, tmp_path, name, export_fps
):
    (film_path,) = sample_films.root.rglob(name or "plain.mp4")
    if name is None:
        (tmp_path / "scan").mkdir()
        run_ffmpeg("-i", film_path, "-frames:v 40 -s 96x64", tmp_path / "scan" / "%03d.png")
        film_path = tmp_path / "scan"
    directory = create_project(film_path, tmp_path / "study", fps=export_fps)
    paths = export_all_formats(directory, tmp_path / "output")
    for fps in (export_fps, None, "48"):
        set_overrides(directory, fps=fps)
        for path in paths:
            assert_import_changes_nothing(directory, path)


def test_player_times_ignore_override_and_include_video_delay(film_path, tmp_path):
    delayed_path = tmp_path / "delayed.mkv"
    run_ffmpeg(
        "-itsoffset 0.5 -i", film_path, get_tone_input(4), "-c:v copy -c:a flac", delayed_path
    )
    directory = create_project(delayed_path, tmp_path / "study", fps="18")
    table_path, eaf_path, *_ = paths = export_all_formats(directory, tmp_path / "output")
    assert pympi.Eaf(eaf_path).get_annotation_data_for_tier("Notes") == [(625, 917, "leap")]
    first_row = next(csv.DictReader(table_path.read_text("utf-8-sig").splitlines()))
    assert (first_row["end_seconds"], first_row["duration_seconds"]) == ("1.0", "0.666667")
    for path in paths:
        assert_import_changes_nothing(directory, path)
    (tmp_path / "player.csv").write_text("start seconds\n0\n1.167\n1.833")
    index = load_film(directory).index
    assert read_shot_list(tmp_path / "player.csv", index).starts == (0, 16, 32)
    (tmp_path / "detector.csv").write_text("Start (s),End (s)\n0,0.667\n0.667,3.75")
    assert read_shot_list(tmp_path / "detector.csv", index).starts == (0, 16)


def export_legacy_elan(directory, path, monkeypatch):
    """Write the times of version 0.2.0: corrected time, with no clock property."""
    clock = FrameClock(index := load_film(directory).index, index.clock)
    with monkeypatch.context() as patch:
        patch.setattr(
            elan, "get_frame_milliseconds", lambda _, frame: get_frame_milliseconds(clock, frame)
        )
        document = pympi.Eaf(publishing.export_elan(directory, path))
    document.remove_property("errant-clock")
    return document


@pytest.mark.parametrize("export_fps", [None, "12", "18", "23.976", "50/3", "48"])
def test_legacy_elan_file_keeps_its_frames_and_new_annotations_use_media_time(
    film_path, tmp_path, monkeypatch, export_fps
):
    directory = create_project(film_path, tmp_path / "study", fps=export_fps)
    document = export_legacy_elan(directory, tmp_path / "new.eaf", monkeypatch)
    document.to_file(tmp_path / "old.eaf")
    for fps in (export_fps, None, "20"):
        set_overrides(directory, fps=fps)
        assert_import_changes_nothing(directory, tmp_path / "old.eaf")
    document.add_annotation("Notes", 1417, 1834, "turn")
    document.to_file(tmp_path / "edited.eaf")
    publishing.import_file(directory, tmp_path / "edited.eaf")
    notes = list_notes(load_film(directory))
    assert [resolved.frames for resolved in notes] == [NOTE_FRAMES, range(34, 44)]


def test_timecode_tag_of_telecine_is_read_at_file_rate(sample_films, tmp_path):
    (pulldown_path,) = sample_films.root.rglob("pulldown.mpg")
    film_path = tmp_path / "telecine.mov"
    run_ffmpeg("-i", pulldown_path, "-an -c:v prores -timecode 00:59:58;27", film_path)
    directory = create_project(film_path, tmp_path / "study")
    film = load_film(directory)
    assert (film.index.rate, film.get_timecode(0)) == (FILM_RATE, "00:59:58:23")
    _, _, otio_path, edl_path = paths = export_all_formats(directory, tmp_path / "output")
    assert "C        00:59:58;27 " in edl_path.read_text()
    start_time = otio.adapters.read_from_file(str(otio_path)).global_start_time
    assert start_time.value == otio.opentime.from_timecode("00:59:58;27", float(NTSC_RATE)).value
    for overrides in ({}, {"fps": "18"}, {"repeats": "keep"}):
        set_overrides(directory, **overrides)
        for path in paths:
            assert_import_changes_nothing(directory, path)
