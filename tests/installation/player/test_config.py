import pytest

from errant_gui.core.errors import ErrantError
from errant_gui.installation.player.config import create_player_config, resolve_venue
from errant_gui.installation.venue import storage
from errant_gui.installation.venue.model import DEFAULT_VENUE_NAME, Venue
from errant_gui.installation.video_metadata import ProjectionMetadata
from errant_gui.project.project import Project
from tests.installation.venue.corners import move_corner
from tests.support import numbered_video

ALIGNED_VENUE = move_corner(Venue(name="香港大會堂", gap=-0.4, swap=True), 0, 1, -90, 40)


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_baked_video_is_not_warped_or_swapped_again(tmp_path, suffix):
    baked_config = create_player_config(
        [
            numbered_video.write_numbered_video(
                tmp_path / f"a{suffix}", ProjectionMetadata(baked=True, venue=ALIGNED_VENUE)
            )
        ]
    )
    unbaked_config = create_player_config(
        [
            numbered_video.write_numbered_video(
                tmp_path / f"b{suffix}", ProjectionMetadata(venue=ALIGNED_VENUE)
            )
        ]
    )
    for side in range(2):
        assert baked_config.get_warp(side, baked_config.venue).is_identity
        assert (
            unbaked_config.get_warp(side, unbaked_config.venue).corners
            == ALIGNED_VENUE.corners[side]
        )
        assert any(unbaked_config.get_warp(side, unbaked_config.venue).blend_widths)
        assert (
            baked_config.get_scene_index(side, baked_config.venue)
            == unbaked_config.get_scene_index(side, unbaked_config.venue)
            == side
        )
    assert unbaked_config.get_scene_index(0, Venue()) == 1


def test_video_corners_are_saved_per_venue_in_user_data(tmp_path):
    video_directory = tmp_path / "files"
    video_directory.mkdir()
    config = create_player_config(
        [numbered_video.write_numbered_video(video_directory / "a.mp4", ProjectionMetadata())]
    )
    config.save_alignments(ALIGNED_VENUE)
    assert (
        create_player_config(
            [
                numbered_video.write_numbered_video(
                    video_directory / "again.mp4", ProjectionMetadata()
                )
            ]
        ).venue.corners
        == ALIGNED_VENUE.corners
    )
    other_venue_path = numbered_video.write_numbered_video(
        video_directory / "other.mp4", ProjectionMetadata(venue=Venue(name="Other"))
    )
    assert create_player_config([other_venue_path]).venue.corners == Venue().corners
    assert len(list(video_directory.iterdir())) == 3


def test_project_corners_are_saved_while_project_is_locked(analyzed_project_directory):
    with Project(analyzed_project_directory):
        assert "on this computer" in create_player_config(
            [analyzed_project_directory]
        ).save_alignments(ALIGNED_VENUE)
    config = create_player_config([analyzed_project_directory])
    assert config.venue.corners == ALIGNED_VENUE.corners
    moved_venue = move_corner(config.venue, 1, 0, 3, 3)
    assert config.save_alignments(moved_venue) == "in the project"
    assert (
        resolve_venue(analyzed_project_directory)
        == create_player_config([analyzed_project_directory]).venue
        == moved_venue
    )


def test_unplayable_paths_raise_with_reason(tmp_path):
    left_path = numbered_video.write_numbered_video(
        tmp_path / "a-left.mp4", ProjectionMetadata(holds="left"), [0]
    )
    short_right_path = numbered_video.write_numbered_video(
        tmp_path / "b-right.mp4", ProjectionMetadata(holds="right"), [1], frame_count=4
    )
    for paths, message_pattern in (
        ([left_path], "a-right.mp4 is not in the same folder"),
        ([left_path, short_right_path], "not the left and right halves"),
        ([left_path, left_path], "not the left and right halves"),
        ([tmp_path], "not an Errant project"),
        ([tmp_path / "gone.mp4"], "not found"),
    ):
        with pytest.raises(ErrantError, match=message_pattern):
            create_player_config(paths)


def test_user_presets_are_editable_and_default_is_read_only():
    storage.save_preset(ALIGNED_VENUE)
    assert storage.load_presets() == {
        DEFAULT_VENUE_NAME: Venue(),
        ALIGNED_VENUE.name: ALIGNED_VENUE,
    }
    with pytest.raises(ErrantError, match="cannot be changed"):
        storage.save_preset(Venue(gain=2))
    storage.delete_preset(ALIGNED_VENUE.name)
    with pytest.raises(ErrantError, match="no venue preset"):
        resolve_venue(ALIGNED_VENUE.name)


def test_corrupt_presets_file_is_not_overwritten():
    storage.save_preset(ALIGNED_VENUE)
    path = storage.get_wall_data_directory() / "venues.json"
    corrupt_bytes = path.read_bytes()[:-9]
    path.write_bytes(corrupt_bytes)
    with pytest.raises(ErrantError, match="cannot be read"):
        storage.save_preset(Venue(name="New"))
    assert path.read_bytes() == corrupt_bytes
