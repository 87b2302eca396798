import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from errant_gui.core.errors import ErrantError
from errant_gui.installation.venue.metrics import Figures
from errant_gui.installation.venue.model import Venue
from errant_gui.render.warp import UNIT_SQUARE_CORNERS, Warp, apply_homography, is_convex
from tests.installation.venue.corners import move_corner

deterministic_settings = settings(derandomize=True, deadline=None, max_examples=60)
offset_strategy = st.floats(0, 0.3)
corners_strategy = st.tuples(*[st.tuples(offset_strategy, offset_strategy)] * 4).map(
    lambda offsets: tuple(map(tuple, np.abs(np.subtract(UNIT_SQUARE_CORNERS, offsets)).tolist()))
)


def test_default_venue_metrics_match_reference_values():
    metrics = Figures(Venue()).outputs[1]
    assert (metrics.image.width, metrics.image.height) == pytest.approx((3.5, 1.97), abs=0.005)
    assert metrics.pixel_size == pytest.approx(0.0018, abs=0.00005)
    assert metrics.luminance == pytest.approx(139 / 1.03**2, abs=0.5)
    assert Figures(Venue(aim_margin=0)).luminance == pytest.approx(139, abs=0.5)
    assert Figures(Venue(aim_margin=0)).throw_distance == pytest.approx(1.5 * 3.5)
    assert Figures(Venue()).throw_distance == pytest.approx(1.5 * 3.5 * 1.03)
    assert metrics.summary[0][1:] == (f"{metrics.throw_distance:.2f} m", "5.25 m with no margin")
    assert Figures(Venue()).warnings == []


@pytest.mark.parametrize(
    ("overrides", "expected_text"),
    [
        ({"lumens": 1000}, "too dim. Use 1,300 lumens"),
        ({"gain": 0.3}, "too dim"),
        ({"image_width": 3.52}, "0.04 m wider"),
        ({"image_width": 3.0, "wall_height": 1.5}, "0.19 m taller"),
        ({"room_depth": 4.0}, "1.41 m too short. Use a throw ratio of 1.10"),
        ({"gap": -3.0}, "half at most"),
        (
            {"throw_ratio": "1.2-1.7", "distance": 4.0},
            "ratio of 1.11. Move the lens to 4.33 to 6.13",
        ),
        ({"lens_height": 2.9}, "shift cannot reach from a height of 2.90 m. Use 0.59 to 2.61 m"),
        ({"lens_offset": 0.5, "horizontal_shift": 10}, "0.50 m off centre. Use −0.36 to 0.36 m"),
        ({"min_shift": 90, "max_shift": 90}, "0.43 m above the ceiling"),
        ({"ambient_light": 50}, "contrast of 9.2 : 1. For 15 : 1, dim it to 29 lx"),
    ],
)
def test_each_venue_problem_produces_one_warning(overrides, expected_text):
    (message,) = Figures(Venue().changed(**overrides)).warnings
    assert expected_text in message


@deterministic_settings
@given(st.floats(2, 40), st.floats(1, 10), st.floats(-3, 1))
def test_fitted_images_fill_wall_without_exceeding_it(width, height, gap):
    venue = Venue(wall_width=width, wall_height=height).set_output_count(3).changed(gap=gap / 4)
    venue = venue.replace_output(1, width=1024, height=768)
    first, second, _ = venue.placements
    assert first.height == pytest.approx(second.height)
    assert max(Figures(venue).get_row_width(0) / width, first.height / height) == pytest.approx(1)


@deterministic_settings
@given(st.floats(0.01, 1.7), st.floats(1, 4), st.floats(1, 3), st.integers(2, 4))
def test_blend_ramps_sum_to_one_in_linear_light(overlap, power, gamma, output_count):
    venue = Venue(gap=-overlap, blend_power=power, gamma=gamma).set_output_count(output_count)
    venue = venue.replace_output(1, width=1024, height=768)
    wall_positions = np.linspace(venue.placements[0].left, venue.placements[-1].right, 997)[1:-1]
    total_light = 0
    for index, image in enumerate(venue.placements):
        x = (wall_positions - image.left) / image.width
        total_light += np.where(
            (x >= 0) & (x <= 1), venue.get_warp(index).compute_blend_ramp(x) ** gamma, 0
        )
    np.testing.assert_allclose(total_light, 1, atol=1e-6)


def test_blend_ramp_follows_power_curve():
    assert Warp(blend_widths=(0.4, 0)).compute_blend_ramp([0.1, 0.3]) ** 2.2 == pytest.approx(
        [0.125, 0.875]
    )


def test_warp_is_identity_without_blended_overlap():
    assert Venue().get_warp(0).is_identity
    assert Venue(gap=-1.0, blend=False).get_warp(1).is_identity


@deterministic_settings
@given(corners_strategy, corners_strategy)
def test_homography_maps_corners_and_preserves_lines(target_corners, baked_corners):
    assume(is_convex(target_corners) and is_convex(baked_corners))
    warp = Warp(target_corners)
    np.testing.assert_allclose(
        apply_homography(warp.homography, UNIT_SQUARE_CORNERS), target_corners, atol=1e-9
    )
    line = apply_homography(warp.homography, np.linspace((0, 0.9), (1, 0.2), 9))
    assert np.linalg.svd(line - line.mean(axis=0))[1][1] < 1e-9
    residual_warp = warp.relative_to(Warp(baked_corners))
    if not residual_warp.is_identity:
        image_points = residual_warp.map_to_image(target_corners)
        np.testing.assert_allclose(
            residual_warp.baked.map_to_frame(image_points), baked_corners, atol=1e-6
        )


def test_corners_stay_inside_frame_and_convex():
    venue = Venue()
    assert move_corner(venue, 0, 0, -5, -5) == venue
    assert venue.replace_corner(1, 0, (0.9, 0.9)) == venue
    assert move_corner(venue, 1, 2, -192, 0).corners == (
        UNIT_SQUARE_CORNERS,
        (*UNIT_SQUARE_CORNERS[:2], (0.9, 1.0), UNIT_SQUARE_CORNERS[3]),
    )
    with pytest.raises(ErrantError, match="fold"):
        venue.changed(corners=(UNIT_SQUARE_CORNERS[::-1], UNIT_SQUARE_CORNERS))
