"""Outputs: migration, canvases, alignment editing and screen assignment."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import MAX_USER_DATA_BYTES
from errant_gui.installation.venue import storage
from errant_gui.installation.venue.alignment import Alignment
from errant_gui.installation.venue.canvases import layout_canvases
from errant_gui.installation.venue.control_points import (
    AlignmentTool,
    add_mask,
    list_control_points,
)
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.venue.screen_assignment import ScreenAssignment, ScreenIdentity
from errant_gui.render.scene import Rect
from errant_gui.render.warp import UNIT_SQUARE_CORNERS

KEYSTONE = ((0.05, 0.1), (1.0, 0.0), (0.9, 1.0), (0.0, 1.0))


def write_user_file(name, text):
    path = storage.get_wall_data_directory() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def test_released_presets_and_saved_alignments_migrate():
    corners = [UNIT_SQUARE_CORNERS, KEYSTONE]
    released = {"name": "Hall", "lumens": 5000, "gap": -0.3, "swap": True, "corners": corners}
    write_user_file("venues.json", json.dumps({"Hall": released}))
    write_user_file("corners.json", json.dumps({"key": corners[::-1]}))
    venue = storage.load_preset("Hall")
    left, right = venue.outputs
    assert (left.content, right.content) == ("reconstruction", "decomposition")
    assert (left.lumens, right.lumens, right.gap) == (5000, 5000, -0.3)
    assert right.alignment.corners == KEYSTONE
    assert "outputs" not in venue.model_dump()
    assert storage.apply_saved_alignments("key", venue).corners == (KEYSTONE, UNIT_SQUARE_CORNERS)


def test_mismatched_venue_round_trips_and_shared_field_sets_every_output():
    venue = Venue(name="Corner").set_output_count(3).changed(layout="corner", ambient_light=5)
    venue = add_mask(venue.replace_output(2, lumens=900, orientation="clockwise"), 2)
    storage.save_preset(venue)
    assert storage.load_preset("Corner") == venue
    assert [output.lumens for output in venue.changed(lumens=3000).outputs] == [3000] * 3
    with pytest.raises(ErrantError, match="Outputs"):
        venue.set_output_count(5)


def test_added_output_is_distributed_unless_walls_were_chosen():
    corner = Venue().changed(layout="corner")
    assert [output.wall for output in corner.set_output_count(3).outputs] == [0, 0, 1]
    one_sided = corner.replace_output(0, wall=1).set_output_count(3)
    assert [output.wall for output in one_sided.outputs] == [1, 1, 1]


def test_resized_outputs_keep_their_aspect_ratios():
    venue = Venue().set_output_count(3).replace_output(1, width=1024, height=768)
    assert venue.resize_outputs((960, 540)).output_sizes == [(960, 540), (512, 384), (960, 540)]


def test_guessed_screens_are_matched_by_aspect_ratio():
    screens = [ScreenIdentity(name=str(index)) for index in range(4)]
    guess = ScreenAssignment().resolve(screens, output_count=3)
    sizes = [(1920, 1080), (1280, 800), (1024, 768)]
    assert guess.match_aspects(sizes[::-1], sizes).find_indices(screens) == (3, 2, 1)
    assert guess.match_aspects([sizes[0]] * 3, sizes) == guess
    chosen = guess.changed(chosen=True)
    assert chosen.match_aspects(sizes[::-1], sizes) == chosen


def test_late_third_projector_replaces_guessed_primary_screen():
    screens = [ScreenIdentity(name=str(index)) for index in range(4)]
    guess = ScreenAssignment().resolve(screens[:3], output_count=3)
    assert guess.resolve(screens, output_count=3).find_indices(screens) == (1, 2, 3)


def test_oversized_presets_file_is_rejected_and_kept():
    path = write_user_file("venues.json", "{}" + " " * MAX_USER_DATA_BYTES)
    with pytest.raises(ErrantError, match="limit of 8,000,000 bytes"):
        storage.save_preset(Venue(name="New"))
    assert path.stat().st_size > MAX_USER_DATA_BYTES


def test_different_channels_stay_clear_of_overlap():
    left, right = layout_canvases(Venue(image_width=3.2, gap=-0.4))
    assert left.channel_rects[0][1] == Rect(0, 0, 1680, 1080)
    assert right.channel_rects[0][1] == Rect(240, 0, 1680, 1080)


def test_joined_outputs_share_the_overlapping_part_of_one_canvas():
    (canvas,) = layout_canvases(Venue(image_width=3.2, gap=-0.4).replace_output(1, joined=True))
    assert canvas.size == (3600, 1080)
    np.testing.assert_allclose(
        np.multiply(canvas.regions, canvas.size * 2), [(0, 0, 1920, 1080), (1680, 0, 1920, 1080)]
    )


def test_image_joined_round_corner_meets_at_corner():
    first, second = Venue().changed(layout="corner", joined=True).placements
    assert (first.right, second.wall, second.left) == pytest.approx((7, 1, 0))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.sampled_from(AlignmentTool), st.integers(0, 24), st.integers(5, 30), st.integers(5, 20))
def test_control_point_moves_by_requested_pixels_and_warp_stays_invertible(tool, index, dx, dy):
    mesh = np.zeros((5, 5, 2))
    mesh[2, 2] = 0.04, -0.03
    venue = add_mask(Venue().change_alignment(0, corners=KEYSTONE, mesh=mesh.tolist()), 0)
    points = [point for point in list_control_points(venue, tool) if point.output_index == 0]
    point = points[index % len(points)]
    start = point.get_position(venue)
    step = np.where(np.less(start, 0.5), 1, -1) * (dx, dy)
    moved_venue = point.move_by(venue, *step)
    end = point.get_position(moved_venue)
    np.testing.assert_allclose(np.subtract(end, start) * (1920, 1080), step, atol=0.02)
    warp = moved_venue.get_warp(0)
    samples = np.random.default_rng(0).random((20, 2))
    np.testing.assert_allclose(warp.map_to_image(warp.map_to_frame(samples)), samples, atol=1e-5)


def test_folded_mesh_is_rejected():
    mesh = np.zeros((9, 9, 2))
    mesh[4, 4, 0], mesh[4, 5, 0] = 0.1, -0.1
    with pytest.raises(ErrantError, match="fold"):
        Alignment().changed(mesh=mesh.tolist())


@pytest.mark.parametrize(
    ("output_count", "screen_count", "expected_indices"),
    [(1, 1, (None,)), (1, 2, (1,)), (3, 2, (None,) * 3), (3, 4, (1, 2, 3)), (4, 4, (0, 1, 2, 3))],
)
def test_screens_are_guessed_for_any_output_count(output_count, screen_count, expected_indices):
    screens = [ScreenIdentity(name=str(index)) for index in range(screen_count)]
    assignment = ScreenAssignment().resolve(screens, output_count=output_count)
    assert assignment.find_indices(screens) == expected_indices
