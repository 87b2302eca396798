"""Tests of the adaptation cache, and of the frame pairs that analogies use."""

import shutil
from dataclasses import replace

import pytest

from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.futures import adaptation_job
from errant_gui.futures.adaptation_job import AdaptationJob, get_adaptation_range
from errant_gui.futures.frame_source import FrameReference
from errant_gui.media.indexer import apply_index_overrides
from tests.support import synthetic_films


@pytest.fixture
def finished_job(project, monkeypatch):
    """A completed job with stub weights, because only the caching is tested here."""
    monkeypatch.setattr(adaptation_job, "fine_tune_model", lambda *_, **__: b"weights" * 99)
    (film,) = project.films.values()
    job = AdaptationJob(film.path, film.index, 0)
    assert job.load_weights(project.results.root) is None
    job.run()
    return job


def test_project_copy_of_adaptation_survives_save_as(
    finished_job, project, user_data_directory, tmp_path
):
    weights = finished_job.load_weights(project.results.root)
    shutil.rmtree(user_data_directory)
    project.copy_arrays(tmp_path / "saved")
    assert finished_job.load_weights() is None
    assert finished_job.load_weights(tmp_path / "saved" / "arrays") == weights == b"weights" * 99


def test_cache_key_depends_on_crop_step_count_and_base_weights(finished_job, monkeypatch):
    cropped = DecodeOverrides().changed(active_area=(0.25, 0, 0.5, 1))
    assert replace(finished_job).load_weights()
    assert (
        replace(
            finished_job,
            index=apply_index_overrides(finished_job.film_path, finished_job.index, cropped),
        ).load_weights()
        is None
    )
    assert replace(finished_job, step_count=7).load_weights() is None
    monkeypatch.setattr(adaptation_job, "compute_weights_digest", lambda: "newer")
    assert replace(finished_job).load_weights() is None


def test_long_film_is_fine_tuned_per_chunk(finished_job, monkeypatch):
    assert replace(finished_job, frame=89).load_weights()
    monkeypatch.setattr(adaptation_job, "_CHUNK_SECONDS", 1)
    chunks = dict.fromkeys(get_adaptation_range(finished_job.index, frame) for frame in range(90))
    assert list(chunks) == [range(23), range(23, 46), range(46, 69), range(69, 90)]
    monkeypatch.setattr(
        adaptation_job, "fine_tune_model", lambda _, shots, *__, **___: repr(shots).encode()
    )
    replace(finished_job, frame=30).run()
    assert replace(finished_job, frame=45).load_weights() == b"[range(23, 46)]"
    assert replace(finished_job, frame=46).load_weights() is None


def test_corrupt_adaptation_is_treated_as_missing(finished_job):
    finished_job.output_path.write_bytes(
        finished_job.output_path.read_bytes().replace(b"weightsweights", b"weightswrights", 1)
    )
    assert finished_job.load_weights() is None


def test_interrupted_job_leaves_no_file(project, user_data_directory):
    def raise_interrupt(fraction):
        raise KeyboardInterrupt

    (film,) = project.films.values()
    with pytest.raises(KeyboardInterrupt):
        AdaptationJob(film.path, film.index, 0).run(raise_interrupt)
    assert not [path for path in (user_data_directory / "adaptations").rglob("*") if path.is_file()]


def test_following_frames_and_frame_pair_stay_within_shot(project):
    (film,) = project.films.values()
    frames = list(synthetic_films.generate_three_shot_frames())
    assert FrameReference(film, 45).following_frames == range(46, 48)
    first, second = FrameReference(film, 47).read_frame_pair(frames.__getitem__)
    assert first is frames[46]
    assert second is frames[47]


def test_context_frames_stay_within_shot_and_away_from_still(project):
    (film,) = project.films.values()
    assert FrameReference(film, 30).context_frames == [0, 12, 47]


def test_frame_pair_skips_duplicate_frame(project):
    (film,) = project.films.values()
    frames = [
        synthetic_films.shift_image(synthetic_films.create_texture(2, 128), 2 * (n - (n > 10)), 0)
        for n in range(48)
    ]
    first, second = FrameReference(film, 10).read_frame_pair(frames.__getitem__)
    assert first is frames[10]
    assert second is frames[12]
