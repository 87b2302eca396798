"""Tests of figure segmentation, the rig and the reconstructed background."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errant_gui.futures.layers import filters
from errant_gui.futures.layers.alignment import align_frames, get_working_size
from errant_gui.futures.layers.compositor import StillLayers
from errant_gui.futures.layers.rig import Rig
from errant_gui.futures.layers.segmentation import FigureMask
from errant_gui.futures.predictor import StillPredictor
from errant_gui.futures.settings import PREDICTION_FRAME_COUNT, SamplingSettings
from tests.futures.synthetic_people import render_person
from tests.slowmo import synthetic_frames

STILL = render_person()
EMPTY_SCENE = render_person(9999)
PERSON_MASK = np.abs(STILL.astype(int) - EMPTY_SCENE).max(2) > 20
CONTEXT_IMAGES = [render_person(x_offset) for x_offset in (70, 100, 130)]


def create_figure_mask():
    figures = filters.resize(PERSON_MASK.astype(np.float32), get_working_size(STILL)) > 0.5
    return FigureMask(figures, np.zeros_like(figures))


@pytest.fixture(scope="module")
def rig():
    return Rig(create_figure_mask(), STILL.shape[1] / STILL.shape[0])


def create_uniform_flow(u, v):
    return np.full((24, 32, 2), (u, v), np.float32)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(0, 1000))
def test_parts_stay_rigid_under_any_flow(rig, seed):
    flow = np.random.default_rng(seed).normal(0, 3, (4, 5, 2)).astype(np.float32)
    displacements = rig.compute_displacements(rig.fit_motion(flow, 0.05), PREDICTION_FRAME_COUNT)
    points = rig.vertices[rig.is_active]
    moved_points = points + displacements[rig.is_active]
    part_cores = [core for core in (rig.weights > 0.99).T if core.sum() > 1]
    assert len(part_cores) >= 4
    for core in part_cores:
        before, after = (np.abs(p[core] - p[core][0]) for p in (points, moved_points))
        # Both points may take 1% of a neighbor's relative displacement, of up to 50 pixels.
        np.testing.assert_allclose(after, before, atol=1)


def test_turning_figure_follows_circular_arc(rig):
    motion = rig.fit_motion(create_uniform_flow(4, 0), turn_rate=0.1)
    for frame_offset in 1, 6, 12:
        displacements = rig.compute_displacements(motion, frame_offset)[rig.is_active]
        expected = 40 * (np.sin(0.1 * frame_offset) + 1j * (1 - np.cos(0.1 * frame_offset)))
        np.testing.assert_allclose(displacements, expected, atol=0.3)


def test_attached_outline_does_not_move():
    mask = create_figure_mask()
    mask.attachments[np.flatnonzero(mask.figures.any(1))[-1]] = True
    rig = Rig(mask, STILL.shape[1] / STILL.shape[0])
    displacements = rig.compute_displacements(rig.fit_motion(create_uniform_flow(4, 0)), 12)
    row_distances = np.abs(displacements * rig.coverage).max(1)[rig.coverage.any(1)]
    assert row_distances[-1] < 1
    assert row_distances[:10].max() > 20


def test_uncovered_background_comes_from_other_frames():
    errors = []
    for frames in CONTEXT_IMAGES, []:
        layers = StillLayers.create(STILL, create_figure_mask(), align_frames(STILL, frames))
        motion = layers.rig.fit_motion(create_uniform_flow(960 / STILL.shape[1], 0))
        difference = np.abs(layers.render_frame(STILL, motion, 70).astype(int) - render_person(70))
        assert difference.mean() < 1.5
        errors.append(difference[PERSON_MASK].mean())
    assert errors[0] < min(2, errors[1] / 2)


def test_alignment_compensates_pan_and_rejects_other_view():
    still = synthetic_frames.render_pan(0)
    panned, other_view = (
        synthetic_frames.render_pan(3, (4, -2)),
        synthetic_frames.render_pan(0, seed=5),
    )
    (aligned,) = align_frames(still, [panned, other_view])
    warped = aligned.warp_to_still(filters.get_size(still))
    assert np.abs(warped.astype(int) - still)[20:-20, 20:-20].mean() < 3


def test_future_moves_person_and_leaves_background_unchanged():
    (future,) = StillPredictor(STILL, CONTEXT_IMAGES).sample_futures(SamplingSettings(samples=1))
    frames = [future.picture(n) for n in range(PREDICTION_FRAME_COUNT + 1)]
    assert len({frame.tobytes() for frame in frames}) == PREDICTION_FRAME_COUNT + 1 > 8
    np.testing.assert_array_equal(frames[-1][:, 160:], STILL[:, 160:])
    is_moving = cv2.resize(future.flow, STILL.shape[1::-1]).any(2)
    assert is_moving[PERSON_MASK].mean() > 0.9
    assert is_moving[~filters.dilate(PERSON_MASK, 5)].mean() < 0.01


def test_empty_static_shot_cannot_move():
    predictor = StillPredictor(EMPTY_SCENE, [EMPTY_SCENE] * 4)
    (future,) = predictor.sample_futures(SamplingSettings(samples=1))
    assert not predictor.can_move
    assert future.title == "No movement"
    np.testing.assert_array_equal(future.picture(8), EMPTY_SCENE)
