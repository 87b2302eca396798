from contextlib import closing
from dataclasses import replace

import pytest

from errant_gui.core.errors import ErrantError
from errant_gui.installation.player import event_log, supervisor
from errant_gui.installation.player.config import PlayerConfig, create_player_config
from errant_gui.installation.player.event_log import PlayerLog, get_player_log_path
from errant_gui.installation.player.supervisor import PlayerSupervisor
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.venue.storage import get_wall_data_directory
from errant_gui.installation.video_metadata import ProjectionMetadata
from tests.installation.player import fake_players
from tests.support.numbered_video import write_numbered_video


@pytest.fixture
def player_config(tmp_path, monkeypatch):
    monkeypatch.setenv("WAKEPY_FAKE_SUCCESS", "1")
    monkeypatch.setattr(supervisor, "RESTART_DELAYS_SECONDS", (0,))
    return PlayerConfig((tmp_path / "lives",), Venue(), "key")


def test_crashed_or_hung_player_restarts_with_moved_corners(player_config, monkeypatch):
    saved_venues = []
    original_timeout = supervisor.HEARTBEAT_TIMEOUT_SECONDS

    def save_alignments(venue):
        saved_venues.append(venue)
        if len(saved_venues) == 2:  # The player hangs after sending its second venue.
            monkeypatch.setattr(supervisor, "HEARTBEAT_TIMEOUT_SECONDS", 0.3)
        return "here"

    original_write = PlayerLog.write_line

    def write_and_restore_timeout(log, line):
        if "Restarting" in line:
            monkeypatch.setattr(supervisor, "HEARTBEAT_TIMEOUT_SECONDS", original_timeout)
        original_write(log, line)

    monkeypatch.setattr(PlayerLog, "write_line", write_and_restore_timeout)
    backdrop_layouts = []
    monkeypatch.setattr(
        supervisor.BackdropProcess, "set_layout", lambda _, layout: backdrop_layouts.append(layout)
    )
    PlayerSupervisor(player_config, fake_players.crash_then_hang_then_finish, save_alignments).run()
    assert [layout.is_on_top for layout in backdrop_layouts] == [True, True]
    log = get_player_log_path().read_text("utf-8")
    events = "kept awake", "crashed", "disk has gone", "stopped answering", "(0.1, 0.0)", "Stopped."
    assert sorted(events, key=log.index) == list(events)


@pytest.mark.parametrize(
    ("entry_point", "message_pattern"),
    [(fake_players.report_error, "is empty"), (fake_players.exit_immediately, "cannot start")],
)
def test_player_that_never_starts_raises(player_config, entry_point, message_pattern):
    with pytest.raises(ErrantError, match=message_pattern):
        PlayerSupervisor(player_config, entry_point, str).run()


@pytest.mark.usefixtures("player_config")
def test_replaced_video_plays_in_its_own_venue(tmp_path):
    path = write_numbered_video(tmp_path / "show.mp4", ProjectionMetadata())
    new_metadata = ProjectionMetadata(baked=True, venue=Venue(name="Annex"))
    new_path = write_numbered_video(tmp_path / "new.mp4", new_metadata)
    config = replace(create_player_config([path]), venue=Venue(hours="10-18"))
    player_supervisor = PlayerSupervisor(config, fake_players.play_until_video_is_baked, str)
    player_supervisor.run(lambda: new_path.replace(path))
    log_text = get_player_log_path().read_text("utf-8")
    assert "Venue: Annex, 10-18" in log_text
    assert "Restarting" not in log_text


def test_second_concurrent_player_raises(player_config):
    def start_second_player():
        PlayerSupervisor(player_config, fake_players.report_error, str).run()

    with pytest.raises(ErrantError, match="already"):
        PlayerSupervisor(player_config, fake_players.crash_then_hang_then_finish, str).run(
            start_second_player
        )


def test_log_size_is_bounded_and_keeps_newest_lines():
    get_wall_data_directory().mkdir(parents=True)
    with closing(PlayerLog()) as log:
        for line_number in range(3000):
            log.write_line(f"{'100% ' * 200}{line_number}")
    assert (
        sum(path.stat().st_size for path in get_wall_data_directory().iterdir())
        <= 2 * event_log.MAX_LOG_BYTES
    )
    assert get_player_log_path().read_text("utf-8").endswith("2999\n")
