"""Shot boundaries survive export and import exactly, also when read by reference libraries."""

import shutil
from dataclasses import replace
from fractions import Fraction

import numpy as np
import opentimelineio as otio
import pympi
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import errant_gui
from errant_gui.api import publishing
from errant_gui.core.errors import ErrantError
from errant_gui.media.timestamps import FrameTimestamps
from errant_gui.project.edits import FilmEdits
from errant_gui.project.film import Film
from errant_gui.project.notes import create_range_note, upsert_notes
from errant_gui.project.project import Project
from errant_gui.publishing import activation_table
from errant_gui.publishing.interchange.exporters import export_shots
from errant_gui.publishing.interchange.registry import INTERCHANGE_FORMATS
from errant_gui.shots.lists.reader import read_shot_list

FILM_RATE = Fraction(24000, 1001)
PAL_RATE = Fraction(25)
NTSC_RATE = Fraction(30000, 1001)
RATES_AND_START_TIMECODES = [
    (FILM_RATE, None),
    (FILM_RATE, "00:59:58:00"),
    (PAL_RATE, None),
    (PAL_RATE, "10:00:00:00"),
    (NTSC_RATE, None),
    (NTSC_RATE, "01:00:00;00"),
]


@pytest.fixture(scope="module")
def film_index(film_path):
    with errant_gui.open_film(film_path) as reader:
        return reader.index


def create_long_film(base_index, path, rate, start_timecode, cuts, seconds=7260):
    """Return a film with no file behind it, by default two hours and one minute long."""
    frame_count = int(seconds * rate)
    long_index = replace(
        base_index,
        frames=frame_count,
        stored_frames=frame_count,
        clock=FrameTimestamps(rate),
        start_timecode=start_timecode,
        catalogue=replace(base_index.catalogue, timecode=start_timecode),
    )
    film = Film(1, path, long_index)
    return replace(film, edits=film.apply_shot_list(cuts))


def generate_cuts(rate):
    """Return over 1,000 cuts, with one-frame shots at a drop-frame boundary and at two hours."""
    two_hour_frame = int(7200 * rate)
    return sorted(
        {
            *np.random.default_rng(1).integers(2, two_hour_frame, 1100).tolist(),
            1799,
            1800,
            1801,
            *range(two_hour_frame - 3, two_hour_frame + 4),
            two_hour_frame + 1000,
        }
    )


@pytest.fixture
def export_all_formats(film_index, tmp_path, monkeypatch):
    def export(rate, start_timecode):
        film = create_long_film(
            film_index,
            tmp_path / "films" / "小城之春 1948.mkv",
            rate,
            start_timecode,
            generate_cuts(rate),
        )
        with Project(tmp_path / "project", create=True) as project:
            project.save_film(film)
        monkeypatch.setattr(activation_table, "write_activation_table", lambda *_: None)
        publishing.export_tables(project.directory, tmp_path)
        publishing.export_elan(project.directory, tmp_path / "shots.eaf")
        publishing.export_otio(project.directory, tmp_path / "shots.otio")
        return film, publishing.export_edl(project.directory, tmp_path / "shots.edl")

    return export


@pytest.mark.parametrize(
    ("rate", "start_timecode"), [RATES_AND_START_TIMECODES[0], *RATES_AND_START_TIMECODES[3:]]
)
def test_cuts_of_two_hour_film_round_trip_in_every_format(
    export_all_formats, tmp_path, rate, start_timecode
):
    film, edl_paths = export_all_formats(rate, start_timecode)
    assert film.shot_starts[-2] > 7200 * rate
    for name in ("shots.csv", "shots.eaf", "shots.otio", "shots.edl", "shots-2.edl"):
        with Project(tmp_path / "project") as project:
            project.set_edits(1, FilmEdits())
        publishing.import_file(project.directory, tmp_path / name)
        with Project(project.directory) as project:
            assert project.films[1].shot_starts == film.shot_starts, name

    shot_bounds = [(shot.frames.start, shot.frames.stop) for shot in film.shots]
    times = sorted(pympi.Eaf(tmp_path / "shots.eaf").get_annotation_data_for_tier("Shots"))
    assert [
        (start_ms * rate // 1000, stop_ms * rate // 1000) for start_ms, stop_ms, _ in times
    ] == shot_bounds

    origin = otio.opentime.from_timecode(start_timecode or "00:00:00:00", float(rate)).value
    timeline = otio.adapters.read_from_file(str(tmp_path / "shots.otio"))
    assert timeline.global_start_time.value == origin
    edl_timelines = [
        otio.adapters.read_from_file(str(edl_path), rate=float(rate)) for edl_path in edl_paths
    ]
    assert [len(edl_timeline.tracks[0]) for edl_timeline in edl_timelines] == [
        999,
        len(shot_bounds) - 999,
    ]
    for clips in (
        timeline.tracks[0],
        [clip for edl_timeline in edl_timelines for clip in edl_timeline.tracks[0]],
    ):
        ranges = [clip.source_range for clip in clips]
        assert [
            (
                source_range.start_time.value - origin,
                source_range.end_time_exclusive().value - origin,
            )
            for source_range in ranges
        ] == shot_bounds


def test_shorter_edl_deletes_only_the_parts_of_the_export_that_it_replaces(project, tmp_path):
    titles = {"a.edl": "1 OF 4", "a-2.edl": "2 OF 4", "a-3.edl": "1 OF 2", "a-4.edl": "4 OF 4"}
    for name, title in titles.items():
        (tmp_path / name).write_text(f"TITLE: FILM ERRANT PART {title}\r\n")
    publishing.export_edl(project.directory, tmp_path / "a.edl", force=True)
    assert sorted(path.name for path in tmp_path.glob("*.edl")) == ["a-3.edl", "a.edl"]
    assert read_shot_list(tmp_path / "a.edl", project.films[1].index).starts == (0, 48, 72)


def test_split_edl_follows_cmx_format_and_requires_all_its_files(export_all_formats, tmp_path):
    film, (first_path, second_path) = export_all_formats(NTSC_RATE, "01:00:00;00")
    lines = first_path.read_bytes().split(b"\r\n")
    assert lines[1] == b"FCM: DROP FRAME"
    assert lines[3].startswith(b"001  1948     V     C        01:00:00;00 ")
    assert all(line.isascii() and len(line) <= 80 for line in lines if not line.startswith(b"*"))
    second_path.write_text("someone else's list")
    with pytest.raises(ErrantError, match=r"shots-2\.edl too, which is taken"):
        publishing.export_edl(tmp_path / "project", first_path, force=True)
    second_path.unlink()
    with pytest.raises(ErrantError, match="part 1 of 2"):
        read_shot_list(first_path, film.index)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.sampled_from(
        [*RATES_AND_START_TIMECODES, (Fraction(18), None), (Fraction(60000, 1001), "00:00:00;00")]
    ),
    st.sets(st.integers(1, 130_000) | st.integers(1, 5), max_size=6),
)
def test_arbitrary_cuts_round_trip(
    film_index, reference_project_directory, tmp_path_factory, rate_and_start, cuts
):
    directory = tmp_path_factory.mktemp("lists")
    film = create_long_film(film_index, directory / "film.mkv", *rate_and_start, cuts)
    with Project(reference_project_directory, writable=False) as project:
        for file_format in INTERCHANGE_FORMATS.values():
            export_shots(
                project, film, file_format, directory / f"shots{file_format.suffix}", False
            )
            assert read_shot_list(directory / f"shots{file_format.suffix}", film.index).starts == (
                0,
                *sorted(cuts),
            )


@pytest.mark.parametrize("name", ["pulldown.mpg", "repeated_frames.mp4", "variable_rate.mp4"])
def test_cuts_round_trip_with_pulldown_repeats_or_variable_rate(sample_films, tmp_path, name):
    (path,) = sample_films.root.rglob(name)
    with (
        errant_gui.open_film(path) as reader,
        Project(tmp_path / "project", create=True) as project,
    ):
        film = project.add_film(path, reader.index)
        film = project.set_edits(1, film.apply_shot_list(range(7, film.index.frames, 7)))
    publishing.export_tables(project.directory, tmp_path)
    publishing.export_elan(project.directory, tmp_path / "shots.eaf")
    publishing.export_otio(project.directory, tmp_path / "shots.otio")
    publishing.export_edl(project.directory, tmp_path / "shots.edl")
    for suffix in ("csv", "eaf", "otio", "edl"):
        assert (
            list(read_shot_list(tmp_path / f"shots.{suffix}", film.index).starts)
            == film.shot_starts
        ), suffix
    if not film.index.has_variable_rate:
        clips = otio.adapters.read_from_file(str(tmp_path / "shots.otio")).tracks[0]
        assert clips.duration().value == film.index.stored_frames != film.index.frames


def test_multi_film_table_imports_only_shots_of_selected_film(
    analyzed_project_directory, film_path, tmp_path
):
    with Project(analyzed_project_directory) as project:
        other_film = project.add_film(
            shutil.copy(film_path, tmp_path / "=炒鲸惫蒂.mp4"), project.films[1].index
        )
        project.set_edits(other_film.id, other_film.apply_shot_list([30]))
    table = publishing.export_tables(analyzed_project_directory, tmp_path / "tables") / "shots.csv"
    assert "same as the film's" in publishing.import_file(analyzed_project_directory, table, film=1)
    assert read_shot_list(table, other_film.index, film_name=other_film.name).starts == (0, 30)


def test_notes_are_exported_as_otio_markers(analyzed_project_directory, tmp_path):
    with Project(analyzed_project_directory) as project:
        film = project.films[1]
        project.set_edits(
            1, upsert_notes(film, [create_range_note(film, range(50, 60), "横摇", ["pan"])])
        )
    timeline = otio.adapters.read_from_file(
        str(publishing.export_otio(analyzed_project_directory, tmp_path / "a.otio"))
    )
    (marker,) = timeline.tracks[0][1].markers
    assert (marker.name, marker.comment) == ("pan", "横摇")
    assert (marker.marked_range.start_time.value, marker.marked_range.duration.value) == (50, 10)
