"""Headless analysis, in which cut detection reads the digests that flow tasks leave."""

import shutil
from unittest.mock import Mock

import numpy as np
import pytest

from errant_gui.analysis import worker_functions
from errant_gui.analysis.frame_digests import FrameDigestStore
from errant_gui.analysis.planner import TaskPlanner
from errant_gui.analysis.tasks import TaskStage
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.media.indexer import build_index
from errant_gui.media.packets import VideoDemuxer
from errant_gui.motion.flow_measurement import FlowMeasurement
from errant_gui.project.project import Project
from tests.media.report_inputs.along_film import write_changing_format
from tests.support.synthetic_films import SHOT_STARTS


@pytest.fixture(autouse=True)
def skip_flow_solver(monkeypatch):
    def read_frames(reader, pairs, settings):
        list(reader.frames(range(pairs.start, pairs.stop + 1), (64, 36), gray=True))
        return FlowMeasurement(np.zeros((len(pairs), 18, 32, 2), np.float32))

    monkeypatch.setattr(worker_functions, "measure_picture_flow", read_frames)
    monkeypatch.setattr(worker_functions, "limit_to_single_thread", lambda: None)


def create_planner(directory, path, **arguments):
    project = Project(directory, create=True)
    project.add_film(path, build_index(path, DecodeOverrides()))
    return TaskPlanner(project, ProjectSettings(), lambda claim: True, 2, **arguments)


def run_next_task(planner):
    if task := next(planner.plan_film(planner.project.films[1], 0), None):
        task.save_result(task.job())
    return task


def test_scan_decodes_nothing_and_equals_a_scan_that_decodes(film_path, tmp_path, monkeypatch):
    store = FrameDigestStore()
    planner = create_planner(tmp_path / "project", film_path, digest_store=store)
    with planner.project as project:
        index = project.films[1].index
        frames = range(index.frames)
        expected = worker_functions.scan_frames(film_path, index, frames, True, True, {})
        assert [run_next_task(planner).stage for _ in range(3)] == [TaskStage.FLOW] * 3
        store.discard_unused(project.films.values(), planner.list_digest_ranges)
        digests = store.get_digests(index, frames)
        del digests[40]
        assert (
            worker_functions.scan_frames(film_path, index, frames, True, True, digests) == expected
        )

        monkeypatch.setattr(VideoDemuxer, "decode_packet", Mock(side_effect=AssertionError))
        (task,) = planner.plan_film(project.films[1], 0)
        assert task.job() == expected
        task.save_result(expected)
        assert project.films[1].shot_starts == list(SHOT_STARTS)
        store.discard_unused(project.films.values(), planner.list_digest_ranges)
        assert store.get_digests(index, frames) == {}


def test_scan_does_not_wait_for_flow_that_has_failed(film_path, tmp_path):
    failed_claims = set()
    planner = create_planner(
        tmp_path / "project",
        film_path,
        digest_store=FrameDigestStore(),
        failed_claims=failed_claims,
    )
    with planner.project as project:
        for task in list(planner.plan_film(project.films[1], 0)):
            assert task.stage is TaskStage.FLOW
            failed_claims.update(task.claims)
        assert run_next_task(planner).stage is TaskStage.CUTS
        assert project.films[1].shot_starts == list(SHOT_STARTS)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg command")
def test_format_change_is_reported_by_the_scan_that_finds_it(tmp_path):
    store = FrameDigestStore()
    planner = create_planner(
        tmp_path / "project", write_changing_format(tmp_path), digest_store=store
    )
    with planner.project as project:
        probed_index = project.films[1].index
        while not store.has_format_change(probed_index):
            assert run_next_task(planner)
        while run_next_task(planner):
            pass
        film = project.films[1]
        assert (film.index.size, film.shot_starts) == ((160, 120), [0, 26, 34, 50, 58])
        assert not project.results.get_missing_flow_chunks(
            film, range(film.index.frames - 1), planner.settings
        )
