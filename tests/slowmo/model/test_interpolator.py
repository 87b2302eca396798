"""Tests of the bundled weights, on scenes outside their training data."""

import cv2
import numpy as np
import pytest

from errant_gui.core.errors import ErrantError
from errant_gui.slowmo.field import sample_extrapolated_frame, sample_interpolated_frame
from errant_gui.slowmo.model.interpolator import FrameInterpolator
from errant_gui.slowmo.model.priors import NeighborFrames
from errant_gui.slowmo.settings import InterpolationQuality
from tests.slowmo import synthetic_frames

parametrize_quality = pytest.mark.parametrize("quality", InterpolationQuality)


@pytest.fixture(scope="module")
def interpolator():
    return FrameInterpolator()


def measure_sharpness(image):
    return cv2.Laplacian(image, cv2.CV_32F)[16:-16, 16:-16].std()


@parametrize_quality
def test_pan_is_interpolated_at_any_time_including_borders(interpolator, quality):
    times = 0.25, 0.5, 0.75
    frames = interpolator.interpolate(
        synthetic_frames.render_pan(0), synthetic_frames.render_pan(1), times, quality
    )
    for t, frame in zip(times, frames, strict=True):
        assert synthetic_frames.compute_psnr(frame, synthetic_frames.render_pan(t)) > 38
        assert synthetic_frames.compute_psnr(frame, synthetic_frames.render_pan(t), margin=0) > 32


@parametrize_quality
@pytest.mark.parametrize(("start", "stop"), [(0, 1), (-0.75, 1.75)], ids=["36 px", "90 px"])
def test_fast_object_is_interpolated_without_ghosting(interpolator, quality, start, stop):
    (frame,) = interpolator.interpolate(
        synthetic_frames.render_ball(start), synthetic_frames.render_ball(stop), [0.5], quality
    )

    def measure_brightness(time):
        x, y = synthetic_frames.get_ball_position(time)
        return frame[y - 4 : y + 5, x - 4 : x + 5].mean()

    assert measure_brightness(0.5) > 200
    assert max(measure_brightness(start - 0.1), measure_brightness(stop + 0.1)) < 100


def test_fast_object_stays_whole_between_key_times(interpolator):
    times = np.arange(1, 8) / 8
    pair = synthetic_frames.render_ball(0), synthetic_frames.render_ball(2)
    frames = interpolator.interpolate(*pair, times, InterpolationQuality.BEST)
    for t, frame in zip(times, frames, strict=True):
        rows, columns = np.nonzero(frame.min(2) > 160)
        assert len(rows) == pytest.approx(np.pi * 12**2, rel=0.25)
        expected = synthetic_frames.get_ball_position(2 * t)
        np.testing.assert_allclose((columns.mean(), rows.mean()), expected, atol=2)


def test_neighbor_frames_curve_an_accelerating_pan(interpolator):
    previous, first, expected, second, following = (
        synthetic_frames.render_pan(4 * t * t + 8 * t, velocity=(1, 0)) for t in (-1, 0, 0.5, 1, 2)
    )
    straight_psnr, curved_psnr = (
        synthetic_frames.compute_psnr(frame, expected)
        for neighbors in (NeighborFrames(), NeighborFrames(previous, following))
        for frame in interpolator.interpolate(
            first, second, [0.5], InterpolationQuality.BEST, neighbors
        )
    )
    assert curved_psnr > straight_psnr + 6


@pytest.mark.parametrize(
    ("quality", "tolerance"), [(InterpolationQuality.LIVE, 12), (InterpolationQuality.BEST, 3)]
)
def test_static_title_over_pan_is_preserved(interpolator, quality, tolerance):
    for frame in interpolator.interpolate(
        synthetic_frames.render_pan_with_title(0),
        synthetic_frames.render_pan_with_title(1),
        [0.25, 0.5],
        quality,
    ):
        assert frame[synthetic_frames.create_title_mask()].mean() > 255 - tolerance


@parametrize_quality
def test_frames_converge_to_inputs_with_constant_sharpness(interpolator, quality):
    first = synthetic_frames.render_pan(0)
    second = synthetic_frames.render_pan(1)
    frames = list(
        interpolator.interpolate(first, second, [0, 0.002, 0.06, 0.44, 0.998, 1], quality)
    )
    assert np.array_equal(frames[0], first)
    assert np.array_equal(frames[-1], second)
    assert (
        min(
            synthetic_frames.compute_psnr(frames[1], first, 0),
            synthetic_frames.compute_psnr(frames[-2], second, 0),
        )
        > 44
    )
    for frame in frames:
        assert measure_sharpness(frame) == pytest.approx(measure_sharpness(first), rel=0.12)


@parametrize_quality
def test_identical_inputs_produce_same_frame(interpolator, quality):
    image = synthetic_frames.render_pan_with_title(0)
    (frame,) = interpolator.interpolate(image, image, [0.4], quality)
    assert synthetic_frames.compute_psnr(frame, image, margin=0) > 50


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (3, 501), (333, 2), (37, 53)])
@pytest.mark.parametrize("level", [0, 131, 255])
def test_uniform_image_of_any_size_is_unchanged(interpolator, shape, level):
    image = np.full((*shape, 3), level, np.uint8)
    frames = [
        next(interpolator.interpolate(image, image, [0.3], quality))
        for quality in InterpolationQuality
    ]
    for frame in [*frames, *interpolator.extrapolate(image, image, 1)]:
        np.testing.assert_array_equal(frame, image, strict=True)


@parametrize_quality
def test_large_odd_sized_frames_are_interpolated_at_full_size(interpolator, quality):
    first, expected, second = (
        cv2.resize(synthetic_frames.render_pan(t), (1501, 703)) for t in (0, 0.5, 1)
    )
    (frame,) = interpolator.interpolate(first, second, [0.5], quality)
    assert synthetic_frames.compute_psnr(frame, expected, margin=64) > 36


def test_live_field_is_valid_texture_and_reproduces_live_frames(interpolator):
    first = synthetic_frames.render_pan(0)
    second = synthetic_frames.render_pan(1)
    field = interpolator.compute_live_field(first, second)
    assert field.dtype == np.float32
    assert field.flags.c_contiguous
    assert 0 < field[..., 2].min() <= field[..., 2].max() < 1
    median_texel = np.median(field, (0, 1)) * (
        synthetic_frames.WIDTH,
        synthetic_frames.HEIGHT,
        1,
        1,
    )
    np.testing.assert_allclose(median_texel, (8, -4, 0.5, 0), atol=0.25)
    (frame,) = interpolator.interpolate(first, second, [0.3], InterpolationQuality.LIVE)
    assert np.array_equal(frame, sample_interpolated_frame(first, second, field, 0.3))


def test_extrapolation_continues_pan(interpolator):
    previous = synthetic_frames.render_pan(0)
    last = synthetic_frames.render_pan(1)
    fields = interpolator.compute_extrapolation_fields(previous, last, 6)
    assert len(fields) == 6
    for step, field in enumerate(fields, 1):
        motion = np.median(field[..., :2], (0, 1)) * (
            synthetic_frames.WIDTH,
            synthetic_frames.HEIGHT,
        )
        np.testing.assert_allclose(motion, (8 * step, -4 * step), rtol=0.15)
    (frame,) = interpolator.extrapolate(previous, last, 1)
    assert np.array_equal(frame, sample_extrapolated_frame(last, fields[0], 1))
    assert (
        synthetic_frames.compute_psnr(frame, synthetic_frames.render_pan(2))
        > synthetic_frames.compute_psnr(last, synthetic_frames.render_pan(2)) + 10
    )


def test_extrapolated_object_stays_intact(interpolator):
    *_, frame = interpolator.extrapolate(
        synthetic_frames.render_ball(-1), synthetic_frames.render_ball(-0.6), 4
    )
    rows, columns = np.nonzero(frame.min(2) > 160)
    assert len(rows) > 0.7 * np.pi * 12**2
    np.testing.assert_allclose(
        (columns.mean(), rows.mean()), synthetic_frames.get_ball_position(1), atol=8
    )


def test_interpolation_is_deterministic(interpolator):
    pair = synthetic_frames.render_ball(0), synthetic_frames.render_ball(1)
    first_result, second_result = (
        next(instance.interpolate(*pair, [0.4], InterpolationQuality.BEST))
        for instance in (interpolator, FrameInterpolator())
    )
    assert np.array_equal(first_result, second_result)


@pytest.mark.parametrize("content", [None, b"", b"not weights", b"\2\0\0\0\0\0\0\0{}"])
def test_missing_or_corrupt_weights_raise(tmp_path, content):
    weights_path = tmp_path / "weights.safetensors"
    if content is not None:
        weights_path.write_bytes(content)
    with pytest.raises(ErrantError, match="not a slow-motion model"):
        FrameInterpolator(weights_path)
