"""Films of several segments in a project: identity, moving, protection, records and exports."""

import json
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import opentimelineio as otio
import pytest

import errant_gui
from errant_gui.analysis.content_check import hash_film, store_content_hash, verify_film_file
from errant_gui.analysis.film_import import complete_index, import_film, probe_film
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.errors import ErrantError, FilmMissingError
from errant_gui.media.audio_encoder import create_passthrough_track
from errant_gui.media.film_audio import open_audio_reader
from errant_gui.media.index import FilmIndex
from errant_gui.media.indexer import build_index
from errant_gui.media.reader import FilmReader
from errant_gui.media.writer import VideoTiming, encode_video
from errant_gui.project.export_checks import validate_export_path
from errant_gui.project.notes import create_range_note, list_notes, upsert_notes
from errant_gui.project.project import Project
from errant_gui.publishing.interchange.formats.edl import write_edl
from errant_gui.publishing.interchange.formats.elan import write_elan
from errant_gui.publishing.interchange.formats.otio import write_otio
from errant_gui.publishing.interchange.importer import read_import, save_import
from errant_gui.publishing.record.model import FilmRecord
from errant_gui.publishing.record.reproduce import find_film_file
from errant_gui.session.file_operations import _probe_opened_film
from errant_gui.session.recent_projects import add_recent_project
from errant_gui.shots.lists.elan import parse_elan
from errant_gui.shots.lists.reader import read_shot_list
from errant_gui.shots.lists.source_file import ShotListFile
from tests.media.report_inputs.pieces import DVD_OPTIONS, write_images, write_title_set
from tests.media.segment_factory import read_tones, save_reel
from tests.samples.ffmpeg import H264
from tests.samples.synthetic_film import read_frame_number

FILM_NAMES = ["film.reels", "reels", "scans", "disc", "disc/VIDEO_TS/VTS_01_2.VOB"]


@pytest.fixture(scope="module")
def original_directory(tmp_path_factory):
    """A directory with the sample film's first 24 frames under each of `FILM_NAMES`."""
    directory = tmp_path_factory.mktemp("segmented")
    paths = [
        save_reel(directory / "reels/reel1.mov", range(12), 400, f"{H264} -timecode 01:00:00:00"),
        save_reel(
            directory / "reels/reel2.mov", range(12, 24), 800, f"{H264} -timecode 02:00:00:00"
        ),
    ]
    errant_gui.join_reels(paths, directory / "film.reels")
    write_images(directory / "scans/reel1", range(12))
    write_images(directory / "scans/reel2", range(12, 24))
    title_path = save_reel(directory / "title.vob", range(24), options=DVD_OPTIONS, rate=25)
    write_title_set(directory / "disc/VIDEO_TS", 1, title_path.read_bytes())
    return directory


@pytest.fixture
def directory(original_directory, tmp_path):
    return Path(shutil.copytree(original_directory, tmp_path / "A"))


def import_path(project, path, **overrides):
    return import_film(
        project, path, complete_index(path, probe_film(path, DecodeOverrides(**overrides)))
    )


def create_project(directory, name, **overrides):
    """Return a project whose film has a content hash, and a note on frames 14 to 17."""
    project = Project(directory / "study", create=True)
    film = import_path(project, directory / name, **overrides)
    store_content_hash(project, film, *hash_film(film))
    project.set_edits(1, upsert_notes(film, [create_range_note(film, range(14, 18), "leap")]))
    return project


@pytest.mark.parametrize("name", FILM_NAMES)
def test_copied_project_uses_its_own_copy_and_its_record_finds_it(directory, name):
    create_project(directory, name).close()
    copy_directory = shutil.copytree(directory, directory.with_name("B"))
    shutil.rmtree(directory)
    with Project(copy_directory / "study") as project:
        film = project.films[1]
        assert film.path == copy_directory / name
        verify_film_file(film)
        with FilmReader(film.path, film.index) as reader:
            assert read_frame_number(reader.frame(20)) == 20
    record = FilmRecord.model_construct(
        name=film.name,
        bytes=0,
        sha256=film.sha256,
        fingerprint=film.index.fingerprint,
        reading=film.decode_overrides,
    )
    assert find_film_file(record, [film.path.parent]).is_relative_to(copy_directory)


def test_renamed_list_is_found_and_moved_reels_are_joined_again(directory):
    create_project(directory, "film.reels").close()
    (directory / "film.reels").rename(directory / "renamed.reels")
    reel_directory = (directory / "reels").rename(directory / "elsewhere")
    with Project(directory / "study") as project, pytest.raises(FilmMissingError):
        verify_film_file(project.films[1])
    reel_directory.rename(directory / "reels")
    with Project(directory / "study") as project:
        assert project.films[1].name == "renamed.reels"
        (directory / "reels").rename(reel_directory)
        with pytest.raises(FilmMissingError, match=r"reel1\.mov”, which “renamed\.reels” lists"):
            verify_film_file(project.films[1])
        path = errant_gui.join_reels(sorted(reel_directory.iterdir()), directory / "new.reels")
        film = import_path(project, path)
        assert (film.id, film.path, len(film.edits.notes)) == (1, path, 1)


def test_change_to_a_later_reel_is_detected(directory):
    with create_project(directory, "film.reels") as project:
        shutil.copy(directory / "reels/reel1.mov", directory / "reels/reel2.mov")
        with pytest.raises(FilmMissingError, match="has changed"):
            verify_film_file(project.films[1])


def test_reels_are_protected_from_output(directory):
    with create_project(directory, "film.reels") as project:
        with pytest.raises(ErrantError, match="which is an input"):
            validate_export_path(project, directory / "reels/reel2.mov", [".mov"], force=True)
        validate_export_path(project, directory / "reels/new.mov", [".mov"], force=True)


def test_released_film_of_one_vob_file_keeps_its_frames_until_it_is_relinked(directory):
    path = directory / "VTS_01_2.VOB"
    save_reel(directory / "VTS_01_1.VOB", range(5), options=DVD_OPTIONS, rate=25)
    save_reel(path, range(5, 45), options=DVD_OPTIONS, rate=25)
    with create_project(directory, path.name, reels="single") as project:
        arrays = project.films[1].index.to_arrays()
        outline = json.loads(arrays["outline"].tobytes())
        del outline["settings"]["reels"]
        arrays["outline"] = memoryview(json.dumps(outline).encode())
        project.set_index(1, FilmIndex.from_arrays(arrays))
        film = import_path(project, path)
        verify_film_file(film)
        assert (list(project.films), film.index.frames) == ([1], 40)
        assert _probe_opened_film(path).fingerprint != film.index.fingerprint
        add_recent_project(project)
        assert _probe_opened_film(path).fingerprint == film.index.fingerprint
    (directory / "whole").mkdir()
    for vob_path in directory.glob("*.VOB"):
        shutil.copy(vob_path, directory / "whole")
    errant_gui.relink(directory / "study", directory / "whole", film=1)
    with Project(directory / "study") as project:
        assert [note.frames for note in list_notes(project.films[1])] == [range(19, 23)]


def test_interchange_files_state_what_they_link(directory):
    with create_project(directory, "film.reels") as project:
        film = project.films[1]
        film = project.set_edits(1, film.apply_shot_list([0, 8]))
        assert "as one source" in str(write_edl(project, film, directory / "a.edl", False))
        assert "link the 2 reels" in str(write_otio(project, film, directory / "a.otio", False))
    clips = list(otio.adapters.read_from_file(str(directory / "a.otio")).find_clips())
    assert [
        (
            Path(clip.media_reference.target_url).name,
            clip.source_range.start_time.to_timecode(),
            clip.duration().value,
        )
        for clip in clips
    ] == [
        ("reel1.mov", "01:00:00:00", 8),
        ("reel1.mov", "01:00:00:08", 4),
        ("reel2.mov", "02:00:00:00", 12),
    ]
    assert clips[2].markers[0].marked_range.start_time.to_timecode() == "02:00:00:02"
    assert read_shot_list(directory / "a.otio", film.index).starts == (0, 8)


def test_exported_audio_crosses_the_join(directory):
    path = directory / "film.reels"
    with open_audio_reader(path, build_index(path, DecodeOverrides())) as reader:
        images = [np.zeros((36, 64, 3), np.uint8)] * 10
        track = create_passthrough_track(reader, 0.3, 0.7)
        encode_video(directory / "out.mp4", iter(images), VideoTiming(Fraction(24)), track, "")
    path = directory / "out.mp4"
    assert read_tones(path, build_index(path, DecodeOverrides()), 0, 4) == [400, 400, 800, 800]


def test_elan_export_has_linked_document_per_reel_and_imports_edits(directory):
    with create_project(directory, "film.reels") as project:
        film = project.set_edits(1, project.films[1].apply_shot_list([0, 8, 18]))
        spanning_note = create_range_note(film, range(10, 14)).changed(text="Spanning")
        film = project.set_edits(1, upsert_notes(film, [spanning_note]))
        paths = write_elan(project, film, directory / "a.eaf", False).paths
        assert [path.name for path in paths] == ["a.eaf", "a-reel-2.eaf"]
        documents = [parse_elan(ShotListFile(path)) for path in paths]
        assert [document.media_names[0] for document in documents] == ["reel1.mov", "reel2.mov"]
        second_shots = documents[1].tiers["Shots"]
        assert [(shot.start_seconds, shot.end_seconds) for shot in second_shots] == [
            (0, 0.25),
            (0.25, 0.5),
        ]
        for path in paths:
            assert read_import(project, path).apply_to_film(film)[0] == film.edits
        # Move the cut and the end of the second note from frame 18 to frame 21.
        text = paths[1].read_text().replace('"250"', '"375"').replace(">Spanning<", ">Edited<")
        paths[1].write_text(text)
        save_import(project, read_import(project, paths[1]), force=True)
        assert project.films[1].shot_starts == [0, 8, 21]
        notes = list_notes(project.films[1])
        assert [note.frames for note in notes] == [range(10, 14), range(14, 21)]
        assert notes[0].note.text == "Edited"
        with pytest.raises(ErrantError, match="covers one reel"):
            read_shot_list(paths[1], film.index)
        write_elan(project, film, paths[0], True)
        paths[1].write_text("Another document")
        with pytest.raises(ErrantError, match=r"a-reel-2\.eaf too, which is taken"):
            write_elan(project, film, paths[0], True)


def test_elan_export_of_dvd_title_warns_that_it_links_no_video(directory):
    with create_project(directory, "disc") as project:
        report = write_elan(project, project.films[1], directory / "a.eaf", False)
    assert "links no video" in str(report)
