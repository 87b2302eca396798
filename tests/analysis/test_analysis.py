import errno
import os
import shutil
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

import errant_gui
from errant_gui.analysis import tasks
from errant_gui.analysis.batch import BatchAnalysis
from errant_gui.analysis.planner import TaskPlanner
from errant_gui.analysis.scheduler import AnalysisScheduler
from errant_gui.analysis.tasks import TaskStage
from errant_gui.core.errors import ErrantError, WriteError
from errant_gui.media.writer import write_video
from errant_gui.project.project import Project
from tests.support import synthetic_films


def get_array_mtimes(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*.npz")}


def test_analysis_recovers_known_motions_from_encoded_film(reference_project_directory):
    two_motion_shot, pan_shot, static_shot = errant_gui.load(reference_project_directory)
    assert [shot.frames.start for shot in (two_motion_shot, pan_shot, static_shot)] == list(
        synthetic_films.SHOT_STARTS
    )
    assert two_motion_shot.names == ["Downward on the left", "Upward on the right"]
    assert pan_shot.decomposition.rank == 1
    np.testing.assert_allclose(np.median(pan_shot.flow, (0, 1, 2)), (5, 0), atol=0.1)
    assert static_shot.decomposition.is_still


def test_dissolve_between_static_shots_is_not_motion(tmp_path):
    first, second = (
        synthetic_films.shift_image(synthetic_films.create_texture(seed, (128, 128, 128)), 0, 0)
        for seed in (7, 8)
    )
    weights = np.clip((np.arange(120) - 48) / 24, 0, 1)
    frames = (np.uint8(first * (1 - weight) + second * weight + 0.5) for weight in weights)
    write_video(tmp_path / "dissolve.mp4", frames, 24)
    shots = errant_gui.analyze(
        tmp_path / "dissolve.mp4", tmp_path / "project", flow="preview", robust=False
    )
    assert [shot.decomposition.is_still for shot in shots] == [True, True]
    assert all(np.abs(shot.flow).max() > 1 for shot in shots)


def test_modified_image_sequence_is_reanalyzed(tmp_path):
    def write_frames(frames, x_shift):
        for frame in frames:
            path = tmp_path / "scan" / f"{frame:02d}.bmp"
            cv2.imwrite(
                path,
                synthetic_films.shift_image(
                    synthetic_films.create_texture(1, (128, 128, 128)), x_shift, 0
                ),
            )
            os.utime(path, (0, 1e9 + x_shift))

    (tmp_path / "scan").mkdir()
    write_frames(range(40), x_shift=0)
    (before,) = errant_gui.analyze(tmp_path / "scan", tmp_path / "project", flow="preview")
    write_frames([1], x_shift=2)  # Frame 1 is not part of the fingerprint.
    (after,) = errant_gui.analyze([], tmp_path / "project")
    assert np.abs(before.flow).max() < 0.1
    assert np.median(after.flow[0, ..., 0]) == pytest.approx(10, abs=0.5)


def test_moving_cut_refits_only_adjacent_shots(project):
    mtimes_before = get_array_mtimes(project.directory)
    project.set_edits(1, project.films[1].apply_cut_changes({48: False, 40: True}))
    AnalysisScheduler(project).run()
    mtimes_after = get_array_mtimes(project.directory)
    assert sorted(path.name for path in mtimes_after.keys() - mtimes_before) == [
        "0-40.npz",
        "40-72.npz",
    ]
    assert mtimes_before.items() <= mtimes_after.items()


def test_one_and_two_frame_shots_are_analyzed(project):
    project.set_edits(1, project.films[1].apply_cut_changes({1: True, 3: True, 89: True}))
    AnalysisScheduler(project).run()
    assert [len(shot.flow) for shot in errant_gui.load(project.directory)] == [0, 1, 44, 23, 16, 0]


def test_shot_plan_covers_only_focused_shot(project):
    shutil.rmtree(project.results.root)
    planner = TaskPlanner(project, project.settings, lambda claim: True, 2)
    planned_tasks = list(planner.plan_shot(project.films[1], 80))
    assert [(task.stage, task.frames) for task in planned_tasks] == [
        (TaskStage.FLOW, range(64, 89))
    ]


def test_corrupt_cache_files_are_reported_and_recomputed(
    analyzed_project_directory, reference_project_directory
):
    flow_path = next(analyzed_project_directory.rglob("32-64.npz"))
    decomposition_path = next(analyzed_project_directory.rglob("48-72.npz"))
    data = bytearray(flow_path.read_bytes())
    data[len(data) // 2] ^= 1
    flow_path.write_bytes(data)
    decomposition_path.write_bytes(b"")
    notifications = []
    assert (
        BatchAnalysis([], analyzed_project_directory, on_notification=notifications.append).run()
        == []
    )
    assert "2 damaged files" in notifications[0]
    assert synthetic_films.hash_project_results(
        analyzed_project_directory
    ) == synthetic_films.hash_project_results(reference_project_directory)


def test_corrupt_flow_found_during_fit_is_recomputed(project):
    next(project.directory.rglob("0-32.npz")).write_bytes(b"PK")
    project.set_edits(1, project.films[1].apply_cut_changes({20: True}))
    notifications = []
    AnalysisScheduler(project, on_notification=notifications.append).run()
    assert "damaged" in notifications[0]
    assert len(synthetic_films.hash_project_results(project.directory)) == 4


def test_full_disk_aborts_analysis_and_next_run_completes_it(
    analyzed_project_directory, reference_project_directory, monkeypatch
):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    next(analyzed_project_directory.rglob("32-64.npz")).unlink()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        with pytest.raises(WriteError, match="disk is full"):
            errant_gui.analyze([], analyzed_project_directory)
    errant_gui.analyze([], analyzed_project_directory)
    assert synthetic_films.hash_project_results(
        analyzed_project_directory
    ) == synthetic_films.hash_project_results(reference_project_directory)


def test_task_that_crashes_worker_fails_without_affecting_others(
    analyzed_project_directory, reference_project_directory, monkeypatch
):
    def create_crashing_task(project, film, chunks, *arguments):
        task = create_real_task(project, film, chunks, *arguments)
        return replace(task, job=partial(os._exit, 1)) if chunks[0].start == 0 else task

    create_real_task = tasks.create_flow_task
    notifications = []
    shutil.rmtree(analyzed_project_directory / "arrays")
    monkeypatch.setattr(tasks, "create_flow_task", create_crashing_task)
    (error,) = BatchAnalysis(
        [], analyzed_project_directory, on_notification=notifications.append
    ).run()
    assert "frames 0–32" in str(error)
    assert "died" in str(error)
    assert "died" in notifications[0]
    assert (
        synthetic_films.hash_project_results(analyzed_project_directory)
        == synthetic_films.hash_project_results(reference_project_directory)[1:]
    )


def test_invalid_film_does_not_prevent_analysis_of_others(
    film_path, analyzed_project_directory, tmp_path
):
    (tmp_path / "empty.mp4").touch()
    next(analyzed_project_directory.rglob("48-72.npz")).unlink()
    with pytest.raises(ErrantError, match="empty"):
        errant_gui.analyze([tmp_path / "empty.mp4", film_path], analyzed_project_directory)
    assert len(errant_gui.load(analyzed_project_directory)) == 3


def test_missing_film_is_reported_and_relinked_without_recomputation(film_path, project, tmp_path):
    project.save_film(replace(project.films[1], path=tmp_path / "gone.mp4"))
    project.close()
    with pytest.raises(ErrantError, match=r"gone\.mp4 is no longer at"):
        errant_gui.analyze([], project.directory)
    mtimes_before = get_array_mtimes(project.directory)
    assert len(errant_gui.analyze(film_path, project.directory)) == 3
    assert get_array_mtimes(project.directory) == mtimes_before


def test_resuming_with_same_shot_list_keeps_later_edits(
    film_path, analyzed_project_directory, tmp_path
):
    shot_list_path = tmp_path / "shots.csv"
    shot_list_path.write_text("Shot,In,Out\n1,00:00:00:00,00:00:01:06\n2,00:00:01:06,00:00:03:18\n")
    shots = errant_gui.analyze(film_path, analyzed_project_directory, shots=shot_list_path)
    assert [shot.frames.start for shot in shots] == [0, 30]
    with Project(analyzed_project_directory) as project:
        project.set_edits(1, project.films[1].apply_cut_changes({60: True}))
    shots = errant_gui.analyze(film_path, analyzed_project_directory, shots=shot_list_path)
    assert [shot.frames.start for shot in shots] == [0, 30, 60]
