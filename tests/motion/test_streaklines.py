import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from errant_gui.motion.streaklines import Tracer

HEIGHT = 540.0
STEP_COUNT = 260
Y, X = np.meshgrid((np.arange(18) + 0.5) * 30, (np.arange(32) + 0.5) * 30, indexing="ij")
SEEDS = np.array([[100, 270], [200, 150], [333.3, 400.7]], np.float32)


def create_tracer(fields, trail):
    return Tracer(lambda start, stop: fields[start:stop], len(fields), SEEDS, HEIGHT, trail)


@pytest.mark.parametrize(("trail", "time"), [(60, 80), (60, 33), (60, 80.5), (240, 250)])
def test_unsteady_shear_flow_matches_analytic_streakline(trail, time):
    """u = U and v = V cos ωt + sx. The field is that motion's exact map over each frame."""
    U = 2.0
    V = 3.0
    omega = 0.15
    s = 0.0004
    t = np.arange(STEP_COUNT)[:, None, None]
    displacement_y = V / omega * (np.sin(omega * (t + 1)) - np.sin(omega * t)) + s * (X + U / 2)
    points, ages = create_tracer(
        np.stack([np.full_like(displacement_y, U), displacement_y], -1), trail
    ).at(time)

    age = ages[:, None].astype(float)
    wave = V / omega * (np.sin(omega * time) - np.sin(omega * (time - age)))
    x = SEEDS[:, 0] + U * age
    y = SEEDS[:, 1] + wave + s * (SEEDS[:, 0] * age + U * age**2 / 2)
    assert ages[0] == 0
    assert ages[-1] >= min(trail, time)
    # Between frames a particle moves in a straight line, which is off by at most Vω/8.
    np.testing.assert_allclose(points, np.stack([x, y], -1), atol=0.06 if time % 1 else 0.01)
    # The pathline of the oldest particle is a clearly different curve.
    pathline = (
        V / omega * (np.sin(omega * (time - age[-1] + age)) - np.sin(omega * (time - age[-1])))
    )
    assert np.abs(pathline - wave).max() > 5


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.floats(0, STEP_COUNT), min_size=1, max_size=6),
    st.sampled_from([2, 7, 48, 101, 230, 1000]),
)
def test_seeking_matches_sequential_playback_exactly(times, trail):
    fields = np.random.default_rng(0).normal(0, 3, (STEP_COUNT, 18, 32, 2))
    seeking_tracer = create_tracer(fields, trail)
    for time in times:
        sequential_tracer = create_tracer(fields, trail)
        for step in range(int(time)):
            sequential_tracer.at(step + 0.25)
        for actual, expected in zip(
            seeking_tracer.at(time), sequential_tracer.at(time), strict=True
        ):
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("line_count", [0, 1, 2, 3, 4, 5, 33])
def test_step_is_bilinear_sample_clamped_at_border(line_count):
    rng = np.random.default_rng(line_count)
    fields = rng.normal(0, 3, (1, 18, 32, 2))
    seeds = rng.uniform(-100, (1060, 640), (line_count, 2))
    tracer = Tracer(lambda start, stop: fields, 1, seeds, HEIGHT, 5)
    tracer.at(1)[0][:] = 0  # The caller owns the result.
    points, _ = tracer.at(1)
    coordinates = seeds.T[::-1] / 30 - 0.5
    steps = [
        map_coordinates(plane, coordinates, order=1, mode="nearest")
        for plane in fields[0].transpose(2, 0, 1)
    ]
    np.testing.assert_allclose(points, [seeds, seeds + np.transpose(steps)], atol=1e-3)


def test_field_of_nan_gives_nan_particles():
    points, _ = create_tracer(np.full((3, 18, 32, 2), np.nan), 5).at(3)
    assert np.isnan(points[1:]).all()
