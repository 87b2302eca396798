import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from errant_gui.slowmo.field import (
    create_field,
    sample_extrapolated_frame,
    sample_interpolated_frame,
)
from errant_gui.slowmo.model.sampling import (
    compute_out_of_bounds_mask,
    resize_like,
    sample_volume,
    warp_images,
)
from tests.slowmo import synthetic_frames

fast_hypothesis_settings = settings(derandomize=True, deadline=None, max_examples=25)
seeds = st.integers(0, 2**16)
side_lengths = st.integers(1, 12)


def compute_trilinear_reference(frames, dx, dy, dt):
    """Return the paper's sum of W^ijk X(V^ijk) over `frames` (2, H, W), and its derivatives."""
    height, width = dt.shape
    y, x = np.mgrid[:height, :width]
    value, gradient_dx, gradient_dy, gradient_dt = np.zeros((4, height, width))
    for i, j, k in itertools.product((0, 1), repeat=3):
        sign = 2 * k - 1
        sample_x = x + sign * dx
        sample_y = y + sign * dy
        column = np.floor(sample_x).astype(int) + i
        row = np.floor(sample_y).astype(int) + j
        corner = frames[k, row.clip(0, height - 1), column.clip(0, width - 1)]
        wx = 1 - abs(sample_x - column)
        wy = 1 - abs(sample_y - row)
        wt = 1 - abs(dt - k)
        value += wx * wy * wt * corner
        gradient_dx += sign * (2 * i - 1) * wy * wt * corner
        gradient_dy += sign * (2 * j - 1) * wx * wt * corner
        gradient_dt += sign * wx * wy * corner
    return value, gradient_dx, gradient_dy, gradient_dt


@fast_hypothesis_settings
@given(seeds, side_lengths, side_lengths)
def test_volume_sampling_and_gradients_match_paper(seed, height, width):
    rng = np.random.default_rng(seed)
    frames = rng.random((2, height, width))
    dt = rng.uniform(0.01, 0.99, (height, width))
    dx, dy = rng.normal(0, 2, (2, height, width))
    voxels = [torch.tensor(plane, requires_grad=True) for plane in (dx, dy, dt)]
    first, second = torch.tensor(frames)[:, None, None]
    motion = 2 * torch.stack(voxels[:2])[None]
    blend = voxels[2].logit()[None, None]
    sampled = sample_volume(first, second, motion, blend, torch.tensor(0.5, dtype=torch.float64))
    actual = sampled.detach()[0, 0], *torch.autograd.grad(sampled.sum(), voxels)
    np.testing.assert_allclose(
        np.stack(actual), compute_trilinear_reference(frames, dx, dy, dt), atol=1e-9
    )


@fast_hypothesis_settings
@given(seeds, side_lengths, side_lengths, st.floats(0, 1, width=32))
def test_field_sampling_matches_differentiable_sampling(seed, rows, columns, t):
    rng = np.random.default_rng(seed)
    images = rng.integers(64, 192, (2, 23, 31, 3), np.uint8)
    motion = rng.normal(0, 6, (rows, columns, 2)).astype(np.float32)
    blend = rng.uniform(0.01, 0.99, (rows, columns)).astype(np.float32)
    first, second = torch.tensor(images).float().permute(0, 3, 1, 2)[:, None]
    planes = resize_like(torch.tensor(np.dstack([motion, blend])).permute(2, 0, 1)[None], first)
    flow = planes[:, :2].requires_grad_(), planes[:, 2:].logit()
    expected = sample_volume(first, second, *flow, torch.tensor(t), "bicubic").detach()
    actual = sample_interpolated_frame(*images, create_field(motion, blend, (31, 23)), t)
    np.testing.assert_allclose(actual, expected[0].permute(1, 2, 0), atol=0.6)


@pytest.mark.parametrize("blend", [0, 0.5, 1])
def test_times_zero_and_one_return_input_frames(blend):
    first = synthetic_frames.render_pan(0)
    second = synthetic_frames.render_pan(1)
    field = create_field(np.full((3, 3, 2), 20, np.float32), blend, (64, 64))
    assert np.array_equal(sample_interpolated_frame(first, second, field, 0), first)
    assert np.array_equal(sample_interpolated_frame(first, second, field, 1), second)


def test_ground_truth_field_reproduces_true_frames():
    field = create_field(
        np.float32([[[8, -4]]]), 0.5, (synthetic_frames.WIDTH, synthetic_frames.HEIGHT)
    )
    interpolated = sample_interpolated_frame(
        synthetic_frames.render_pan(0), synthetic_frames.render_pan(1), field, 0.25
    )
    assert synthetic_frames.compute_psnr(interpolated, synthetic_frames.render_pan(0.25)) > 60
    assert (
        synthetic_frames.compute_psnr(
            sample_extrapolated_frame(synthetic_frames.render_pan(1), field, 0.5),
            synthetic_frames.render_pan(1.5),
        )
        > 60
    )


def test_each_sample_is_clamped_before_blending():
    edge = np.uint8([0, 0, 0, 255, 255, 255])[None, :, None].repeat(3, 2)
    field = create_field(np.float32([[[1, 0]]]), 0.5, (6, 1))
    actual = sample_interpolated_frame(edge, np.full_like(edge, 101), field, 0.5)
    np.testing.assert_allclose(actual[0, [2, 4], 0], (50.5, 178), atol=0.5)


def test_batched_offsets_match_individual_warps():
    torch.manual_seed(0)
    images = torch.rand(2, 3, 6, 7)
    offsets = torch.randn(2, 4, 2, 6, 7)
    expected = torch.stack([warp_images(images, offset) for offset in offsets.unbind(1)], 1)
    torch.testing.assert_close(warp_images(images, offsets), expected)


def test_resize_like_gives_same_result_with_gradients():
    planes = torch.arange(60.0).sin().view(1, 3, 4, 5)
    reference = torch.empty(9, 20)
    torch.testing.assert_close(
        resize_like(planes, reference), resize_like(planes.requires_grad_(), reference)
    )


def test_out_of_bounds_mask_marks_samples_past_border():
    offsets = torch.tensor([1.5, 0]).view(1, 2, 1, 1).expand(1, 2, 2, 5)
    torch.testing.assert_close(
        compute_out_of_bounds_mask(offsets)[0, 0, 0], torch.tensor([0, 0, 0, 0.5, 1])
    )
