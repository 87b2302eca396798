"""Tests of `errant futures`, and of its agreement with the Python API."""

import shutil

import av
import cv2
import numpy as np
import pytest

from errant_gui import load
from errant_gui.api.futures import open_still
from errant_gui.core.errors import ErrantError
from errant_gui.futures import adaptation_job
from errant_gui.futures.tiles import ANIMATION_FRAME_OFFSETS
from errant_gui.futures.training import fine_tune
from errant_gui.media.writer import write_video
from tests.futures.synthetic_people import render_person
from tests.support import synthetic_films

IMAGE = cv2.resize(render_person(30), synthetic_films.FRAME_SIZE, interpolation=cv2.INTER_AREA)


@pytest.fixture
def image_path(tmp_path):
    cv2.imwrite(str(tmp_path / "still.png"), IMAGE[..., ::-1])
    return tmp_path / "still.png"


@pytest.fixture
def run_futures(run_cli, tmp_path):
    """Function that runs the command in an empty directory and returns unstamped images."""

    def run_command(*arguments):
        output_directory = tmp_path / "out"
        shutil.rmtree(output_directory, ignore_errors=True)
        result = run_cli("futures", *arguments, "--no-stamp", "--out", output_directory)
        assert result.code == 0, result.err
        run_command.stderr = result.err
        return np.array(
            [cv2.imread(str(path))[..., ::-1] for path in sorted(output_directory.glob("*.png"))]
        )

    return run_command


def test_same_seed_gives_same_futures_in_cli_and_api(run_futures, image_path, tmp_path):
    cli_images = run_futures(image_path, "--samples", 3, "--seed", 5)
    names = sorted(path.name for path in (tmp_path / "out").glob("[!.]*"))
    assert names == ["future_00.png", "future_01.png", "future_02.png"]
    assert b"Synthetic picture" in (tmp_path / "out" / names[0]).read_bytes()
    assert len({image.tobytes() for image in (*cli_images, IMAGE)}) == 4
    assert np.array_equal(run_futures(image_path, "--samples", 5, "--seed", 5)[:3], cli_images)
    assert not np.array_equal(run_futures(image_path, "--samples", 3, "--seed", 6), cli_images)
    for source in (image_path, IMAGE):
        api_futures = open_still(source).futures(samples=3, seed=5)
        assert np.array_equal([future.picture() for future in api_futures], cli_images)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((90, 160, 3), np.uint8),
        np.full((91, 161, 3), 130, np.uint8),
        np.full((1, 1, 3), 77, np.uint8),
        np.full((2, 900), 200, np.uint8),
        np.full((2160, 3840), 60, np.uint8),
    ],
    ids=["black", "flat", "tiny", "thin and gray", "4K"],
)
def test_uniform_image_of_any_size_is_unchanged(run_futures, tmp_path, image):
    cv2.imwrite(str(tmp_path / "odd.png"), image)
    (future,) = run_futures(tmp_path / "odd.png", "--samples", 1)
    assert future.shape == (*image.shape[:2], 3)
    assert (future == image.flat[0]).all()
    assert "Nothing in this frame" in run_futures.stderr


def test_strength_scales_flow():
    opened_still = open_still(IMAGE)
    default_futures = opened_still.futures()
    doubled_futures = opened_still.futures(strength=2)
    assert np.allclose(doubled_futures[0].flow, 2 * default_futures[0].flow)


def test_camera_flow_is_additive_and_off_by_default():
    opened_still = open_still(IMAGE)
    fixed, moving = (opened_still.futures(camera=camera)[0] for camera in (False, True))
    assert not fixed.flow[:, :20].any()
    camera_flow = moving.flow - fixed.flow
    assert camera_flow.any()
    assert np.abs(np.diff(camera_flow[:, 8:-8], 2, axis=1)).max() < 1e-3


def compute_mean_distance(samples, reference):
    return np.mean([np.abs(sample.flow - reference.flow).mean() for sample in samples])


def test_like_samples_variations_near_parent():
    opened_still = open_still(IMAGE)
    samples = opened_still.futures()
    parent, *variations = opened_still.futures(like=3)
    assert np.array_equal(parent.flow, samples[3].flow)
    unrelated_distance = compute_mean_distance(samples[:3] + samples[4:], parent)
    assert 0 < compute_mean_distance(variations, parent) < unrelated_distance


def test_larger_steering_offset_changes_flow_more():
    opened_still = open_still(IMAGE)
    reference = opened_still.futures()[3]
    small_distance, large_distance = (
        compute_mean_distance(opened_still.futures(steer=[offset])[3:4], reference)
        for offset in (0.1, 2)
    )
    assert 0 < small_distance < large_distance


def test_mobility_map_is_in_unit_range():
    mobility = open_still(IMAGE).where()
    assert 0 <= mobility.min() <= mobility.max() <= 1


def test_feature_maps_have_four_scales():
    assert len(open_still(IMAGE).feature_maps()) == 4


def test_adaptation_is_cached_and_used_only_for_similar_frames(
    run_futures, film_path, analyzed_project_directory, user_data_directory, monkeypatch
):
    monkeypatch.setattr(fine_tune, "select_min_similarity", lambda *_: 0.9)
    arguments = film_path, "--at", 10, "--samples", 2, "--steps", 3
    base_images = run_futures(*arguments, "--no-adapt")
    assert not (user_data_directory / "adaptations").exists()
    adapted_images = run_futures(*arguments)
    assert not np.array_equal(adapted_images, base_images)
    monkeypatch.setattr(
        adaptation_job, "fine_tune_model", lambda *_, **__: pytest.fail("adapted again")
    )
    assert np.array_equal(run_futures(*arguments, "--no-adapt"), base_images)
    assert np.array_equal(
        run_futures(*arguments, "--project", analyzed_project_directory), adapted_images
    )
    shutil.rmtree(user_data_directory)
    opened_still = open_still(film_path, 10, steps=3, project=analyzed_project_directory)
    assert opened_still.adapted
    assert np.array_equal(
        [future.picture() for future in opened_still.futures(samples=2)], adapted_images
    )
    assert "general model" not in run_futures.stderr
    other_shot_arguments = film_path, "--at", 60, "--samples", 2, "--steps", 3
    assert np.array_equal(
        run_futures(*other_shot_arguments, "--no-adapt"),
        run_futures(*other_shot_arguments, "--project", analyzed_project_directory),
    )
    assert "the general model answers" in run_futures.stderr


def test_static_film_falls_back_to_base_model(run_futures, tmp_path):
    write_video(tmp_path / "frozen.mp4", [IMAGE] * 6, 24)
    assert len(run_futures(tmp_path / "frozen.mp4", "--samples", 2)) == 2
    assert "Too little moves" in run_futures.stderr


def test_analogy_transfers_pan_to_image(run_futures, image_path, film_path):
    (warped,) = run_futures(image_path, "--motion-from", film_path, "--motion-at", 60, "--ahead", 4)
    assert np.abs(warped[:, 24:164].astype(int) - IMAGE[:, 20:160]).mean() < 2


def test_sub_dictionary_moves_only_its_own_region(
    run_futures, image_path, film_path, analyzed_project_directory
):
    source_arguments = (
        "--motion-from",
        film_path,
        "--motion-at",
        10,
        "--project",
        analyzed_project_directory,
    )
    (warped,) = run_futures(image_path, *source_arguments, "--sub-dictionary", 1, "--ahead", 4)
    difference = np.abs(warped.astype(int) - IMAGE)
    assert difference[:, :70].mean() > 10 * difference[:, 122:].mean()
    future = open_still(image_path).animate(load(analyzed_project_directory)[0], 1, at=10)
    assert np.array_equal(future.picture(4), warped)


def test_exported_clip_diverges_from_image_and_is_tagged_synthetic(image_path, tmp_path):
    opened_still = open_still(image_path)
    (path,) = opened_still.export(opened_still.futures(samples=1), tmp_path / "clips", clips=True)
    with av.open(path) as video:
        assert video.metadata["comment"].startswith("Synthetic.")
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode(video=0)]
    assert len(frames) == len(ANIMATION_FRAME_OFFSETS)
    start_difference, middle_difference, end_difference = (
        np.abs(frames[n] - frames[0]).mean() for n in (2, 12, -1)
    )
    assert start_difference < middle_difference < end_difference


def test_futures_are_visibly_stamped_by_default(run_cli, run_futures, image_path, tmp_path):
    (unstamped_image,) = run_futures(image_path, "--samples", 1)
    run_cli("futures", image_path, "--samples", 1, "--out", tmp_path / "stamped")
    stamped_image = cv2.imread(str(tmp_path / "stamped/future_00.png"))[..., ::-1]
    rows, _ = np.nonzero(np.abs(stamped_image.astype(int) - unstamped_image).max(axis=2) > 40)
    assert len(rows) > 200
    assert rows.min() > 0.75 * len(stamped_image)


def test_force_replaces_only_previously_exported_futures(run_cli, image_path, tmp_path):
    output_directory = tmp_path / "out"
    run_cli("futures", image_path, "--samples", 3, "--out", output_directory)
    (output_directory / "notes.txt").write_text("mine")
    assert "--force" in run_cli("futures", image_path, "--out", output_directory).err
    assert (
        "is an input"
        in run_cli(
            "futures", output_directory / "future_02.png", "--out", output_directory, "--force"
        ).err
    )
    assert (
        run_cli("futures", image_path, "--samples", 1, "--out", output_directory, "--force").code
        == 0
    )
    assert run_cli("futures", image_path, "--where", "--out", output_directory).code == 0
    assert {path.name for path in output_directory.glob("[!.]*")} == {
        "future_00.png",
        "map_00.png",
        "notes.txt",
    }


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--at", 90], "Choose from 0 to 89"),
        (["--at", "00:01:00:00"], "Choose from 0 to 89"),
        (["--at", -1], "has no frame -1"),
        (["--samples", 0], "Samples cannot be"),
        (["--strength", "nan"], "Strength cannot be"),
        (["--steer", "left"], "not a list of numbers"),
        (["--steer", "1,nan"], "each from -3 to 3"),
        (["--like", 100], "from 0 to 99"),
        (["--where", "--like", 1], "one thing at a time"),
        (["--sub-dictionary", 1], "name its project"),
    ],
)
def test_invalid_arguments_fail_before_fine_tuning(
    run_cli, film_path, tmp_path, user_data_directory, arguments, expected_message
):
    result = run_cli("futures", film_path, *arguments, "--out", tmp_path / "out")
    assert result.code == 1
    assert expected_message in result.err
    assert not (tmp_path / "out").exists()
    assert not (user_data_directory / "adaptations").exists()


def test_float_array_raises_error():
    with pytest.raises(ErrantError, match="uint8"):
        open_still(IMAGE / 255)
