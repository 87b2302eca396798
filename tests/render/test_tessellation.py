import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errant_gui.publishing.figures.polylines import extract_polylines
from errant_gui.render.ribbons import RibbonBuffer
from errant_gui.render.scene import Rect, Scene
from errant_gui.render.tessellation import density

IMAGE_SIZE = 960, 540
RECT = Rect(0, 0, *IMAGE_SIZE)
WHITE = 1, 1, 1


def create_random_walks(particle_count, line_count, seed=0):
    """Return lines of which some leave the image, and some barely move."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(2, 5, (particle_count, line_count, 2)) * rng.random((line_count, 1)) ** 2
    return (rng.random((line_count, 2)) * IMAGE_SIZE + steps.cumsum(axis=0)).astype(np.float32)


def add_groups(ribbon_buffer, points, groups):
    ages = np.linspace(0, 0.9, len(points), dtype=np.float32)
    ribbon_buffer.add_line_groups(points, ages, IMAGE_SIZE, RECT, RECT, groups, 2, 1)


def tessellate(points):
    ribbon_buffer = RibbonBuffer()
    add_groups(ribbon_buffer, points, [(WHITE, np.arange(points.shape[1]))])
    return ribbon_buffer.take_vertices()


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(2, 110), st.integers(1, 70), st.integers(0, 99))
def test_density_is_blurred_histogram_of_segment_lengths(particle_count, line_count, seed):
    points = create_random_walks(particle_count, line_count, seed)
    sampled = points[:, ::3]
    x, y = ((sampled[1:] + sampled[:-1]) / 2).reshape(-1, 2).T
    lengths = np.linalg.norm(np.diff(sampled, axis=0), axis=2).ravel()
    histogram = np.histogram2d(y, x, (45, 80), ((0, 540), (0, 960)), weights=3 * lengths / 144)[0]
    buffer = density.create_density_buffer(IMAGE_SIZE) + 7
    density.compute_density(points.reshape(particle_count, -1), buffer)
    interior = slice(density.MARGIN, -density.MARGIN)
    expected = cv2.GaussianBlur(histogram, (11, 11), 1.6)
    np.testing.assert_allclose(buffer[0, interior, interior], expected, atol=1e-4)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(2, 300), st.integers(1, 150), st.integers(0, 99))
def test_lines_do_not_affect_their_neighbors_in_batch(particle_count, line_count, seed):
    points = create_random_walks(particle_count, line_count, seed)
    ribbon_buffer = RibbonBuffer()
    add_groups(ribbon_buffer, points[::-1] * 3, [(WHITE, np.arange(line_count))])
    previous_vertices = ribbon_buffer.take_vertices()
    expected_previous_vertices = previous_vertices.copy()
    add_groups(ribbon_buffer, points, [(WHITE, np.array([line])) for line in range(line_count)])
    vertices = ribbon_buffer.take_vertices()
    assert np.isfinite(vertices).all()
    np.testing.assert_array_equal(vertices, tessellate(points))
    np.testing.assert_array_equal(previous_vertices, expected_previous_vertices)


@pytest.mark.parametrize("line_count", [1, 9, 17])
def test_each_ribbon_follows_its_own_arc(line_count):
    radii = 40 + 12 * np.arange(line_count)
    arcs = np.exp(1j * np.linspace(0, 3, 100))[:, None] * radii + (480 + 270j)
    vertices = tessellate(np.dstack([arcs.real, arcs.imag]))
    polylines = extract_polylines(Scene(IMAGE_SIZE, ribbons=vertices))
    lines = np.split(polylines.points, polylines.starts[1:])
    for line, arc, radius in zip(lines, arcs.T, radii, strict=True):
        centers = line[:, 0] + 1j * line[:, 1]
        np.testing.assert_allclose(np.abs(centers - (480 + 270j)), radius, atol=0.7)
        assert np.abs(centers[[0, -1]] - arc[[0, -1]]).max() < 0.01
        assert len(line) <= radius + 2, "an arc of 3 radians has at most one point in 3 pixels"


@pytest.mark.parametrize("shape", [(1, 5), (5, 0), (5, 5)])
def test_lines_without_length_give_no_vertices(shape):
    assert tessellate(np.full((*shape, 2), 100, np.float32)).shape == (0, 8)
