"""The `restore` command, and the commands that need `--force` to discard edits."""

import json

import errant_gui
from errant_gui.project.notes import create_shot_note, upsert_notes
from errant_gui.project.project import Project


def add_edits(directory):
    with Project(directory) as project:
        film = project.set_edits(1, project.films[1].apply_cut_changes({20: True, 72: False}))
        project.set_edits(1, upsert_notes(film, [create_shot_note(film, 0, "leap")]))


def read_shot_starts(directory):
    with Project(directory, writable=False) as project:
        return project.films[1].shot_starts


def test_remove_needs_force_and_can_be_restored(run_cli, analyzed_project_directory):
    directory = analyzed_project_directory
    add_edits(directory)
    assert "discard 1 note, 2 corrected or imported cuts" in run_cli("remove", directory, 1).err
    assert len(errant_gui.find_notes(directory)) == 1
    run_cli("remove", directory, 1, "--force")
    assert "1 film, 1 note, 2 cuts, 0 names" in run_cli("restore", directory).out
    after, before, *_ = json.loads(run_cli("restore", directory, "--json").out)
    assert (after["films"], before["reason"]) == ([], "Before removing three shots.mp4")
    result = run_cli("restore", directory, before["number"])
    assert read_shot_starts(directory) == [0, 20, 48]
    run_cli("restore", directory, result.err.split()[-1])
    assert errant_gui.find_notes(directory) == []
    assert "no readable snapshot 99" in run_cli("restore", directory, 99).err


def test_shot_list_needs_force_over_corrected_cuts(run_cli, analyzed_project_directory, tmp_path):
    directory = analyzed_project_directory
    add_edits(directory)
    path = tmp_path / "shots.csv"
    path.write_text("Shot,In,Out\n1,0,47\n2,48,71\n3,72,89\n")
    arguments = "analyze", "--project", directory, "--shots", path, "--workers", 1
    assert "would discard 2 corrected or imported cuts" in run_cli(*arguments).err
    assert read_shot_starts(directory) == [0, 20, 48]
    result = run_cli(*arguments, "--force")
    assert result.code == 0, result.err
    assert read_shot_starts(directory) == [0, 48, 72]
    # A slow analysis adds periodic snapshots, so the position in the list is not fixed.
    snapshots = errant_gui.list_snapshots(directory)
    (snapshot,) = (
        item for item in snapshots if item.summary.reason == "Before importing shots.csv"
    )
    errant_gui.restore(directory, snapshot.number)
    assert read_shot_starts(directory) == [0, 20, 48]
