import cv2
import numpy as np
import pytest

from errant_gui.core.errors import ErrantError
from errant_gui.futures.model.clustering import cluster_flows, select_representatives
from errant_gui.futures.model.codes import RESIDUAL_SLICE, SAMPLE_PEAK_SPEED
from errant_gui.futures.model.config import FILM_CONFIG
from errant_gui.futures.model.preprocess import compute_peak_speed
from errant_gui.futures.model.sampler import FuturesSampler
from errant_gui.futures.model.tensors import normalize_rows
from errant_gui.futures.training.synthetic import create_synthetic_example
from errant_gui.futures.warp import warp_image
from tests.futures.synthetic_people import render_person
from tests.slowmo import synthetic_frames


def test_seed_determines_samples_regardless_of_sample_count(base_sampler):
    still_sampler = base_sampler.encode_still(render_person())
    few_codes = still_sampler.sample_codes(3, seed=7)
    many_codes = FuturesSampler().encode_still(render_person()).sample_codes(20, seed=7)
    np.testing.assert_array_equal(few_codes, many_codes[:3])
    np.testing.assert_array_equal(
        still_sampler.predict_flows(few_codes), still_sampler.predict_flows(many_codes)[:3]
    )
    np.testing.assert_array_equal(
        base_sampler.sample_nearby_codes(few_codes[0], 2),
        base_sampler.sample_nearby_codes(few_codes[0], 9)[:2],
    )
    assert not np.array_equal(few_codes, still_sampler.sample_codes(3, seed=8))


@pytest.mark.parametrize("x_offset", [-30, 90])
def test_motion_is_predicted_on_person_not_background(base_sampler, x_offset):
    still_sampler = base_sampler.encode_still(render_person(x_offset))
    flows = still_sampler.predict_flows(still_sampler.sample_codes(8))
    distance = np.abs(np.arange(64) * 4 - 90 - x_offset)
    mean_speeds = cv2.resize(np.linalg.norm(flows, axis=3).mean(0), (64, 48))
    for speeds in mean_speeds, still_sampler.mobility:
        assert speeds[12:36, distance < 10].mean() > 8 * speeds[:, distance > 60].mean()
    np.testing.assert_allclose(compute_peak_speed(flows), SAMPLE_PEAK_SPEED, rtol=0.01)


def test_samples_are_diverse_and_nearby_samples_are_similar(base_sampler):
    still_sampler = base_sampler.encode_still(render_person())
    codes = still_sampler.sample_codes(8)
    sampled_flows, nearby_flows = (
        normalize_rows(still_sampler.predict_flows(code_batch))
        for code_batch in (codes, base_sampler.sample_nearby_codes(codes[0], 8))
    )
    assert (sampled_flows[1:] @ sampled_flows[0]).mean() < 0.4
    assert 0.7 < (nearby_flows @ sampled_flows[0]).mean() < 0.999


def test_cluster_centroids_are_closer_to_modes_than_any_candidate():
    rng = np.random.default_rng(0)
    modes = normalize_rows(rng.standard_normal((3, 24 * 32 * 2)))
    candidates = normalize_rows(np.tile(modes, (20, 1)) + 0.02 * rng.standard_normal((60, 1536)))
    centroids = normalize_rows(cluster_flows(candidates.reshape(-1, 24, 32, 2), 3))
    assert (centroids @ modes.T).max(0).min() > 0.95 > (candidates @ modes.T).max()


@pytest.mark.parametrize("dx", [-2, 2])
def test_analogy_transfers_motion_to_other_figure(base_sampler, dx):
    code = base_sampler.encode_frame_pair(render_person(0), render_person(dx))
    u, v = (
        base_sampler.encode_still(render_person(80))
        .predict_flows(code[None])[0, 8:14, 20:22]
        .mean((0, 1))
    )
    assert u / (dx * 960 / synthetic_frames.WIDTH) == pytest.approx(0.85, abs=0.3)
    assert abs(v) < abs(u) / 3


def test_pan_is_encoded_as_camera_motion(base_sampler):
    code = base_sampler.encode_frame_pair(
        synthetic_frames.render_pan(0), synthetic_frames.render_pan(1, (4, -2))
    )
    np.testing.assert_allclose(code[-5:], [0, 15, -7.5, 0, 0], atol=0.8)


def test_identical_frames_are_encoded_as_zero_motion(base_sampler):
    code = base_sampler.encode_frame_pair(render_person(), render_person())
    assert np.abs(base_sampler.encode_still(render_person()).predict_flows(code[None])).max() < 0.01


def test_difference_head_agrees_with_flow_head(base_sampler):
    image = render_person()
    still_sampler = base_sampler.encode_still(image)
    codes = still_sampler.sample_codes(4)
    codes[:, RESIDUAL_SLICE] = 0
    warp_differences = [
        warp_image(image, flow).astype(np.float32) - image
        for flow in still_sampler.predict_flows(codes)
    ]
    expected = np.array(
        [
            cv2.resize(difference, FILM_CONFIG.output_size, interpolation=cv2.INTER_AREA)
            for difference in warp_differences
        ]
    )
    assert (
        normalize_rows(still_sampler.predict_differences(codes)) * normalize_rows(expected)
    ).sum(1).min() > 0.6


def test_principal_directions_are_ordered_and_orthogonal(base_sampler):
    directions = base_sampler.compute_principal_directions(5)
    products = directions @ directions.T
    np.testing.assert_allclose(products, np.diag(np.diag(products)), atol=1e-4)
    assert (np.diff(np.diag(products)) <= 0).all()
    assert not directions[:, -5:].any()


@pytest.mark.parametrize(
    ("shape", "level"),
    [((90, 160, 3), 0), ((90, 160), 128), ((1, 1, 3), 255), ((3, 400), 9), ((2160, 3840, 3), 40)],
)
def test_uniform_images_of_extreme_sizes_give_finite_outputs(base_sampler, shape, level):
    image = np.full(shape, level, np.uint8)
    still_sampler = base_sampler.encode_still(image)
    assert not still_sampler.can_move
    codes = np.vstack([still_sampler.sample_codes(2), base_sampler.encode_frame_pair(image, image)])
    flows = still_sampler.predict_flows(codes)
    maps = still_sampler.get_feature_maps()
    results = (
        flows,
        still_sampler.predict_differences(codes),
        still_sampler.mobility,
        *maps,
    )
    assert all(np.isfinite(result).all() for result in results)
    assert len(maps) == 4
    np.testing.assert_array_equal(warp_image(image, flows[0], 3), image)


def test_representatives_cover_largest_clusters_first():
    flows = np.array([[0, 1], [-1, 0], [1, 0], [1, 0.01], [1, -0.01], [-1, 0.01]], np.float32)
    assert flows[select_representatives(flows, 3)].round().tolist() == [[1, 0], [-1, 0], [0, 1]]


def test_synthetic_example_differs_only_where_flow_is_nonzero():
    for seed in range(12):
        zero_flow = np.zeros((48, 64, 2), np.float32)
        (example,) = create_synthetic_example(
            synthetic_frames.render_pan(0), zero_flow, FILM_CONFIG, np.random.default_rng(seed)
        )
        motion_mask = cv2.dilate(example["flow"].any(2).astype(np.uint8), np.ones((3, 3))) > 0
        assert example["difference"][motion_mask].any()
        assert not example["difference"][~motion_mask].any()
        assert compute_peak_speed(example["flow"].astype(np.float32)) == pytest.approx(1, abs=0.01)


def test_invalid_weights_file_raises_error(tmp_path):
    (tmp_path / "text").write_text("no model")
    for path in tmp_path / "text", tmp_path / "missing", tmp_path:
        with pytest.raises(ErrantError, match="not a futures model"):
            FuturesSampler(weights_file=path)
