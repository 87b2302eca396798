import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errant_gui.slowmo.model.block_matching import SEARCH_RADIUS, match_blocks
from errant_gui.slowmo.model.flows import CELL_SIZE, MAX_WORKING_AREA, get_working_size
from errant_gui.slowmo.model.priors import MotionPriors, NeighborFrames
from errant_gui.slowmo.model.splatting import splat_values
from tests.slowmo import synthetic_frames

fast_hypothesis_settings = settings(derandomize=True, deadline=None, max_examples=25)


@fast_hypothesis_settings
@given(*[st.integers(-SEARCH_RADIUS, SEARCH_RADIUS - 1)] * 2)
def test_block_matching_finds_any_shift_in_its_window(x_blocks, y_blocks):
    shift = 2 * x_blocks, 2 * y_blocks
    noise = np.random.default_rng(0).integers(0, 256, (91, 95, 3), np.uint8)
    shifts = match_blocks(noise, np.roll(noise, shift, (1, 0)))
    assert shifts.shape == (91, 95, 2)
    assert (shifts[36:-36, 36:-36] == shift).all()


def test_block_matching_returns_zero_for_uniform_images():
    assert not match_blocks(*(np.full((9, 7, 3), level, np.uint8) for level in (10, 255))).any()


def test_splatted_high_weight_vector_dominates_target_and_leaves_hole():
    flow = np.zeros((3, 9, 2), np.float32)
    weights = np.ones((3, 9), np.float32)
    flow[1, 2, 0] = 8
    weights[1, 2] = 999
    splatted, density = splat_values(flow, flow, weights, 0.5)
    assert splatted[1, 6, 0] == pytest.approx(8, abs=0.01)
    assert density[1].tolist() == [1, 1, 0, 1, 1, 1, 2, 1, 1]


@fast_hypothesis_settings
@given(st.integers(1, 16384), st.integers(1, 16384))
def test_working_size_is_bounded_for_any_image_size(width, height):
    size = get_working_size((width, height))
    assert all(side % CELL_SIZE == 0 and side >= 96 for side in size)
    assert math.prod(size) < 1.05 * MAX_WORKING_AREA


@pytest.mark.parametrize("t", [0.25, 0.5, 2])
def test_every_prior_matches_pan_velocity(t):
    priors = MotionPriors(synthetic_frames.render_pan(0), synthetic_frames.render_pan(1))
    for motion in [*priors.compute_coarse(t)[0], *priors.compute_fine(t)]:
        np.testing.assert_allclose(CELL_SIZE * np.median(motion, (1, 2)), (8, -4), atol=0.3)


def test_block_matching_finds_fast_object_that_dis_flow_misses():
    motions, _ = MotionPriors(
        synthetic_frames.render_ball(0), synthetic_frames.render_ball(1)
    ).compute_coarse(0.5)
    x, y = (coordinate // CELL_SIZE for coordinate in synthetic_frames.get_ball_position(0.5))
    speeds = CELL_SIZE * motions[:, 0, y, x]
    assert (speeds[:2] < 18).all()
    np.testing.assert_allclose(speeds[2:4], 36, atol=4)


def test_accelerations_match_second_differences_of_positions():
    previous, first, second, following = (
        synthetic_frames.render_pan(position, velocity=(1, 0)) for position in (-2, 0, 8, 12)
    )
    priors = MotionPriors(first, second, NeighborFrames(previous, following))
    accelerations = CELL_SIZE * np.median(priors.compute_accelerations(0.5)[:, :2], (2, 3))
    np.testing.assert_allclose(accelerations, [[6, 0], [-4, 0]], atol=0.3)
    assert not MotionPriors(first, second).compute_accelerations(0.5)[:, :2].any()
