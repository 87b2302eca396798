import cv2
import numpy as np
import pytest

from errant_gui.core.settings import FlowSettings
from errant_gui.motion.flow.compute import measure_flow
from errant_gui.motion.flow.detail_pair import DetailPair
from errant_gui.motion.flow_measurement import FlowMeasurement
from tests.motion.synthetic_data import (
    add_grain_and_flicker,
    create_landscape,
    create_texture,
    quantize_with_grain,
    shift_image,
)

ROBUST = FlowSettings()
RELEASED = FlowSettings(robust=False)


def compute_speeds(flow):
    return np.linalg.norm(flow, axis=-1)


def enlarge_frame(image, grain_sigma, seed):
    return cv2.resize(quantize_with_grain(image, grain_sigma, seed), (834, 469))


@pytest.mark.parametrize(("dx", "dy"), [(120, 0), (-200, 0), (140, -90)])
def test_fast_pan_is_measured_over_ground_and_smooth_sky(dx, dy):
    panorama = create_landscape(1400, 608)
    frames = [
        quantize_with_grain(panorama[100 - y :, 220 - x :][:408, :960], 2, seed)
        for seed, (x, y) in enumerate([(0, 0), (dx, dy)])
    ]
    measurement = measure_flow(frames, ROBUST)
    assert compute_speeds(measurement.flow - (dx, dy)).max() < 0.05 * np.hypot(dx, dy)
    assert not measurement.diagnostics.is_failed.any()


def test_motion_of_figure_does_not_spread_over_plain_backdrop():
    def draw_frame(index):
        image = np.full((408, 960), 90.0)
        image[120:300, 420 + 4 * index :][:, :90] = create_texture(90, 180)
        return quantize_with_grain(image, 1, index)

    frames = list(map(draw_frame, range(6)))
    is_backdrop = np.ones((18, 32), bool)
    is_backdrop[4:15, 13:19] = False
    measurement = measure_flow(frames, ROBUST)
    flow = measurement.remove_weave()
    speeds = compute_speeds(flow)
    assert speeds[:, is_backdrop].sum() < 0.05 * speeds.sum()
    np.testing.assert_allclose(flow[:, 9, 15].mean(axis=0), (4, 0), atol=0.3)
    assert measurement.diagnostics.confidence[:, 9, 15].min() > 0.9
    assert measurement.diagnostics.confidence[:, :, :10].max() < 0.05
    released_speeds = compute_speeds(measure_flow(frames[:2], RELEASED).flow)
    assert released_speeds[:, is_backdrop].sum() > 0.5 * released_speeds.sum()


def test_small_figure_that_moves_its_own_width_is_measured():
    frames = []
    for index in range(3):
        image = create_texture(320, 180)
        image[70:98, 100 + 12 * index :][:, :12] = create_texture(12, 28, seed=3)
        frames.append(enlarge_frame(image, 1, index))
    velocities = measure_flow(frames, ROBUST).flow @ (1, 1j)
    assert abs(np.angle(velocities.sum(), deg=True)) < 10
    # 36 grid units, over up to half of a flowpoint's window.
    assert abs(velocities).max() > 10


def test_grainy_static_shot_has_no_motion():
    frames = [enlarge_frame(create_texture(320, 180), 8, seed) for seed in range(8)]
    assert compute_speeds(measure_flow(frames, ROBUST).remove_weave()).mean() < 0.01


def test_weave_is_removed_and_figure_is_kept():
    def draw_frames(offsets):
        for index, offset in enumerate(offsets):
            image = create_landscape(960, 408)
            image[220:340, 300 + 3 * index :][:, :120] = create_texture(120, 120, seed=1)
            yield shift_image(image, *offset)

    offsets = np.random.default_rng(0).normal(0, 1.5, (12, 2))
    expected, actual = (
        measure_flow(add_grain_and_flicker(draw_frames(shifts)), ROBUST).remove_weave()
        for shifts in (0 * offsets, offsets)
    )
    assert compute_speeds(expected).max() == pytest.approx(3, abs=0.2)
    assert np.linalg.norm(actual - expected) < 0.2 * np.linalg.norm(expected)


def test_only_pair_of_unrelated_frames_is_marked_as_failed():
    first, second = (quantize_with_grain(create_texture(960, 408, seed)) for seed in (1, 2))
    measurement = measure_flow([first, first, second, 0 * second], ROBUST)
    assert measurement.diagnostics.is_failed.tolist() == [False, True, False]


@pytest.mark.parametrize("flow_settings", [ROBUST, RELEASED])
def test_measurement_survives_storage(flow_settings):
    image = create_texture(320, 180)
    frames = [quantize_with_grain(shift_image(image, 2 * index, 0)) for index in range(3)]
    measurement = measure_flow(frames, flow_settings)
    arrays = measurement.to_arrays()
    assert (list(arrays) == ["flow"]) == (flow_settings == RELEASED)
    np.testing.assert_allclose(
        FlowMeasurement.from_arrays(arrays).flow, measurement.flow, atol=0.01
    )


@pytest.mark.parametrize("pan_speed", [0, -4])
def test_global_motion_follows_the_shading_of_a_plain_backdrop(pan_speed):
    y, x = np.indices((408, 960))

    def draw_frame(index):
        image = 90 + 4 * np.sin((x - pan_speed * index) / 16) * np.cos(y / 20)
        image[120:300, 420 + 4 * index :][:, :90] = create_texture(90, 180)
        return quantize_with_grain(image, 3, index)

    global_motion = measure_flow(map(draw_frame, range(3)), ROBUST).diagnostics.global_motion
    np.testing.assert_allclose(global_motion[:, 0], pan_speed, atol=0.01, rtol=0.2)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (9, 11), (16, 40)])
def test_warp_matches_opencv_with_transparent_border(shape):
    generator = np.random.default_rng(0)
    pair = DetailPair(*generator.random((2, *shape), np.float32))
    flow = generator.normal(0, 2, (2, *shape)).astype(np.float32)
    x, y = flow + np.indices(shape, np.float32)[::-1]
    expected = cv2.remap(
        pair.second, x, y, cv2.INTER_LINEAR, pair.first.copy(), cv2.BORDER_TRANSPARENT
    )
    np.testing.assert_allclose(pair.warp_second(flow), expected, atol=1e-5)
