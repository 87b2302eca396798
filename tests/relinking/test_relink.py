import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import errant_gui
from errant_gui.cli.app import app
from errant_gui.core.errors import ErrantError, FilmError
from errant_gui.installation.programme.model import Clip, Programme
from errant_gui.matching.verdicts import (
    MatchVerdict,
    MatchVerdicts,
    Passage,
    VerdictQuery,
    iter_project_verdicts,
)
from errant_gui.project.notes import create_range_note, create_shot_note, upsert_notes
from errant_gui.project.project import Project
from errant_gui.project.shot_sets import ShotSets, create_shot_set
from errant_gui.project.snapshots import read_snapshots
from errant_gui.project.sub_dictionaries import (
    apply_sub_dictionary_override,
    describe_sub_dictionaries,
)
from errant_gui.publishing.figures.settings import FigureDialogSettings
from errant_gui.publishing.interchange.importer import read_import
from errant_gui.publishing.tables import export_data
from errant_gui.relinking.preparation import prepare_relink
from errant_gui.relinking.relink import plan_relink
from tests.support.transfers import add_film, generate_frames, write_film

FRAMES = generate_frames()
LEADER = np.zeros_like(FRAMES[:10])


@pytest.fixture(scope="module")
def annotated_directory(tmp_path_factory):
    """Return a directory with a film of shots at 0, 24, 41 and 70, and its annotated project."""
    directory = tmp_path_factory.mktemp("annotated")
    film_path = write_film(directory / "film.mp4", FRAMES)
    errant_gui.analyze(film_path, directory / "study", flow="preview", fps="18", workers=1)
    with Project(directory / "study") as project:
        film = project.films[1]
        shot = film.shots[3]
        decomposition = project.results.load_decomposition(film, shot, project.settings)
        sub_dictionary = describe_sub_dictionaries(
            film, shot, decomposition, project.settings.dictionary
        )[0]
        film = project.set_edits(1, apply_sub_dictionary_override(film, sub_dictionary, name="升"))
        film = project.set_edits(1, film.apply_cut_changes({55: True}))
        notes = create_range_note(film, range(3, 10), "leap"), create_shot_note(film, 30, "lost")
        film = project.set_edits(1, upsert_notes(film, notes))
        project.set_document(Programme(entries=(Clip.from_shot(film, film.shots[-1]),)))
        project.set_document(FigureDialogSettings(titles={film.index.fingerprint: "Title"}))
    return directory


@pytest.fixture
def study(annotated_directory, tmp_path):
    directory = shutil.copytree(annotated_directory, tmp_path / "copy") / "study"
    Project(directory).close()  # Opening links the project to its own copy of the film.
    return directory


def list_note_frames(study):
    return {note.text: note.frames for note in errant_gui.find_notes(study)}


def delete_signatures(study):
    with Project(study) as project:
        project._database._execute_transaction(("DELETE FROM frame_signatures", ()))


def test_exports_from_before_a_relink_are_imported_only_at_unchanged_frames(study):
    directory = study.parent
    elan_path = directory / "old.eaf"
    errant_gui.export_elan(study, elan_path)
    elan_path.write_text(elan_path.read_text("utf-8").replace(">leap<", ">jump<"), "utf-8")
    errant_gui.export_data(study, directory / "data")
    errant_gui.export_edl(study, directory / "old.edl")
    errant_gui.export_otio(study, directory / "old.otio")
    (directory / "film.mp4.scenes.txt").write_text("0 9\n10 19\n")
    errant_gui.relink(study, write_film(directory / "trailer.mp4", [*FRAMES, *LEADER]))
    with Project(study, writable=False) as project:
        assert read_import(project, elan_path).notes
    errant_gui.relink(study, write_film(directory / "leader.mp4", [*LEADER, *FRAMES]))
    for name in ("old.eaf", "data/shots.csv", "old.edl", "old.otio", "film.mp4.scenes.txt"):
        with pytest.raises(ErrantError, match=r"exported before you relinked film\.mp4"):
            errant_gui.import_file(study, directory / name, force=True)
    new_list_path = (directory / "film.mp4.scenes.txt").copy(directory / "leader.mp4.scenes.txt")
    with Project(study, writable=False) as project:
        assert read_import(project, new_list_path).shot_list
    with pytest.raises(ErrantError, match="exported before you relinked"):
        errant_gui.analyze(directory / "leader.mp4", study, shots=elan_path, force=True)
    errant_gui.relink(study, directory / "film.mp4")
    errant_gui.import_file(study, elan_path, take="notes")
    assert list_note_frames(study)["jump"] == range(3, 10)
    reasons = [snapshot.summary.reason for snapshot in read_snapshots(study)]
    assert reasons.count("Before relinking film.mp4") == 1


def test_export_reports_files_moved_to_the_kept_directory(study):
    output_directory = study.parent / "data"
    output_directory.mkdir()
    (output_directory / "shots.csv").write_text("edited")
    notifications = []
    with Project(study, writable=False) as project:
        export_data(project, output_directory, force=True, on_notification=notifications.append)
    assert notifications[0].startswith(f"Moved 1 file to {output_directory / 'kept-1'}")


def test_overwritten_film_carries_everything_to_a_shorter_transfer(study):
    film_path = write_film(study.parent / "film.mp4", [*LEADER, *FRAMES[:24], *FRAMES[41:]])
    with Project(study) as project:
        new_film = add_film(project, film_path)
        project.set_edits(2, upsert_notes(new_film, [create_range_note(new_film, range(2), "new")]))
    with pytest.raises(ErrantError, match=r"1 edit could not be placed\. Add --force"):
        errant_gui.relink(study, film_path)
    output = CliRunner().invoke(app, ["relink", str(study), str(film_path), "--force"]).stdout
    assert "73 of the old file's 90 frames" in output
    assert "The note “lost”" in output
    shots = errant_gui.analyze([], study, workers=1)
    assert "升" in shots[-1].names
    assert list_note_frames(study) == {
        "new": range(2),
        "leap": range(13, 20),
        "lost": range(33, 34),
    }
    with Project(study) as project:
        (film,) = project.films.values()
        (clip,) = project.get_document(Programme).entries
        assert project.get_document(FigureDialogSettings).titles[film.index.fingerprint] == "Title"
    assert (film.id, film.index.rate, film.edits.marks) == (1, 18, {48: True})
    assert (clip.film, clip.first, clip.last) == (film.index.fingerprint, 63, 82)


def test_shot_sets_and_film_details_follow_a_longer_leader(study):
    errant_gui.set_film_details(study, title="Title", year=1927)
    with Project(study) as project:
        film = project.films[1]
        project.set_document(ShotSets(sets=(create_shot_set("second", [(film, film.shots[1])]),)))
    errant_gui.relink(study, write_film(study.parent / "leader.mp4", [*LEADER, *FRAMES]))
    with Project(study, writable=False) as project:
        film = project.films[1]
        assert project.get_document(ShotSets).sets[0].ranges[film.index.fingerprint] == ((34, 50),)
    assert film.caption == "Title (1927)"


def test_masks_follow_a_crop_and_revert_restores_the_project(study):
    film_path = write_film(study.parent / "wide.mp4", FRAMES[:, 12:-12])
    with Project(study) as project:
        edits = project.films[1].edits.changed(motion={"masks": [(0.25, 0.25, 0.5, 0.25)]})
        film = project.set_edits(1, edits)
        programme = project.get_document(Programme)
        change = plan_relink(project, prepare_relink(project, film, film_path))
        change.apply()
        (mask,) = project.films[1].edits.motion.masks
        change.revert()
        assert (project.films[1].edits, project.get_document(Programme)) == (edits, programme)
    assert mask == pytest.approx((0.25, 15 / 84, 0.5, 27 / 84), abs=0.02)


@pytest.mark.parametrize("has_signatures", [True, False])
def test_unrelated_film_is_refused_and_changes_nothing(study, has_signatures):
    if not has_signatures:
        delete_signatures(study)
    film_path = write_film(study.parent / "film.mp4", generate_frames(1, (45, 45)))
    expected_notes = list_note_frames(study)
    with pytest.raises(FilmError, match=r"not show the same pictures|cannot be aligned"):
        errant_gui.relink(study, film_path)
    assert list_note_frames(study) == expected_notes


@pytest.mark.parametrize(("name", "expected_method"), [("new", "pictures"), ("film", "cuts")])
def test_project_without_signatures_uses_old_file_or_cuts(study, name, expected_method):
    delete_signatures(study)
    report = errant_gui.relink(study, write_film(study.parent / f"{name}.mp4", [*LEADER, *FRAMES]))
    assert (report.method, list_note_frames(study)["leap"]) == (expected_method, range(13, 20))


def test_unanalyzed_film_without_its_file_requires_equal_frame_count(tmp_path):
    film_path = write_film(tmp_path / "film.mp4", FRAMES[:20])
    with Project(tmp_path / "study", create=True) as project:
        add_film(project, film_path)
    with pytest.raises(FilmError, match="19 frames, not 20"):
        errant_gui.relink(tmp_path / "study", write_film(film_path, FRAMES[:19]))
    report = errant_gui.relink(tmp_path / "study", write_film(film_path, FRAMES[:20] // 2))
    assert "has as many frames" in str(report)


def test_film_analyzed_with_a_shot_list_is_aligned_after_its_file_is_gone(tmp_path):
    film_path = write_film(tmp_path / "film.mp4", FRAMES[:41])
    with Project(tmp_path / "study", create=True) as project:
        project.set_edits(1, add_film(project, film_path).apply_shot_list([30]))
    errant_gui.analyze([], tmp_path / "study", flow="preview", workers=1)
    errant_gui.relink(tmp_path / "study", write_film(film_path, [*LEADER, *FRAMES[:41]]))
    with Project(tmp_path / "study") as project:
        assert project.films[1].shot_starts == [0, 10, 40]


def test_merge_is_carried_with_its_members_and_profiles(study):
    with Project(study) as project:
        edits = project.films[1].edits
        (named,) = edits.parts
        project.set_edits(1, edits.changed(parts=[named.changed(members=[named, named])]))
    errant_gui.relink(study, write_film(study.parent / "leader.mp4", [*LEADER, *FRAMES]))
    with Project(study, writable=False) as project:
        (merge,) = project.films[1].edits.parts
    expected = named.anchor + len(LEADER), named.activity.start + len(LEADER)
    assert [(part.anchor, part.activity.start) for part in (merge, *merge.members)] == [
        expected
    ] * 3


def test_match_verdicts_follow_a_leader_and_a_crop(study):
    film_path = write_film(study.parent / "wide.mp4", np.array([*LEADER, *FRAMES])[:, 12:-12])
    with Project(study) as project:
        film = project.films[1]
        verdict = MatchVerdict(
            query=VerdictQuery(passage=Passage.from_frames(film, range(3, 13), None)),
            match=Passage.from_frames(film, range(72, 82), (0.25, 0.25, 0.5, 0.25)),
            is_kept=True,
            distance=0.2,
            search="gesture",
        )
        project.set_document(MatchVerdicts(verdicts=(verdict,)))
        plan_relink(project, prepare_relink(project, film, film_path)).apply()
        ((carried, _, _),) = iter_project_verdicts(project)
    assert (carried.query.passage.first, carried.match.first) == (13, 82)
    assert carried.match.box == pytest.approx((0.25, 15 / 84, 0.5, 27 / 84), abs=0.02)
