import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from errant_gui.slowmo.model.compositing import FlowLayers, composite_layers
from errant_gui.slowmo.model.frame_sampler import FrameSampler
from errant_gui.slowmo.model.layer_field import BLUR, MOTION_X, WEIGHT, LayerField, retime_fields
from tests.slowmo import synthetic_frames


def create_smooth_planes(rng, *shape):
    planes = [cv2.resize(rng.normal(size=(2, 3)), (40, 24)) for _ in range(np.prod(shape))]
    return torch.tensor(np.array(planes), dtype=torch.float32).view(1, *shape, 24, 40)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 2**32), st.floats(0.01, 0.99), st.integers(30, 99), st.integers(30, 99))
def test_sampler_matches_differentiable_compositing(seed, t, width, height):
    rng = np.random.default_rng(seed)
    first = synthetic_frames.create_texture(0, width, height)
    second = np.clip(first + rng.integers(-9, 9, first.shape), 0, 255).astype(np.uint8)
    layers = FlowLayers(
        create_smooth_planes(rng, 3, 2),
        create_smooth_planes(rng, 3),
        create_smooth_planes(rng, 3).softmax(1),
        create_smooth_planes(rng, 1),
        create_smooth_planes(rng, 1).sigmoid(),
    )
    offset = create_smooth_planes(rng, 2) * t * (1 - t)
    frames = (torch.from_numpy(image).permute(2, 0, 1)[None] / 255 for image in (first, second))
    expected = 255 * composite_layers(*frames, layers, offset, torch.tensor(t))[0].permute(1, 2, 0)
    actual = FrameSampler(first, second).sample_frame(LayerField.from_layers(layers, offset, t))
    errors = np.abs(actual - expected.clamp(0, 255).numpy())
    assert errors.mean() < 0.35
    assert errors.max() < 3


@pytest.mark.parametrize("source_times", [[0.25], [0.25, 0.75], [0.75]])
def test_retimed_field_moves_with_its_motion(source_times):
    def create_field(t):
        planes = np.zeros((4, 40, 16), np.float32)
        planes[..., MOTION_X], planes[..., WEIGHT] = 8, 1
        planes[:, 10 + round(8 * t), BLUR] = 1
        return LayerField(planes, t)

    actual = retime_fields([create_field(t) for t in source_times], 0.375)
    np.testing.assert_allclose(actual.planes, create_field(0.375).planes, atol=1e-4)
