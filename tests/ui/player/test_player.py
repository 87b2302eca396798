import os
import shutil
import subprocess
import sys
from datetime import datetime

import cv2
import numpy as np
import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from errant_gui.bootstrap.environment import REPOSITORY_ROOT
from errant_gui.installation.player.config import create_player_config
from errant_gui.installation.player.event_log import get_player_log_path
from errant_gui.installation.player.messages import PlayerErrorReport
from errant_gui.installation.player.site_settings import SiteSettings, save_site_settings
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.video_metadata import ProjectionMetadata
from errant_gui.media import audio_output
from errant_gui.render.warp import apply_homography
from errant_gui.ui.player import kiosk_lock, operator_input
from errant_gui.ui.player.player import InstallationPlayer
from tests.installation.audio.test_mixer import create_tone, write_wave
from tests.screens import start_virtual_screen
from tests.support import numbered_video, synthetic_films
from tests.ui.conftest import TIMEOUT_MS, qimage_to_array

KEYSTONED_VENUE = Venue().replace_corner(0, 1, (0.8, 0.25)).replace_corner(0, 3, (0.1, 0.9))


class PlayerDriver:
    """Controls a player in a small window and records its messages to the supervisor."""

    def __init__(self, qtbot, config, **options):
        self.qtbot = qtbot
        self.messages = []
        self.player = InstallationPlayer(config, self.messages.append, **options)
        (self.window,) = self.player.window_manager.projector_windows.values()
        self.window.resize(1280, 360)
        self.wait_until(lambda: self.player.frame)

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)

    def press_keys(self, *keys):
        for key in keys:
            QTest.keySequence(self.window, QKeySequence(key))

    def grab_image(self, side):
        return qimage_to_array(self.window.panes[side].scene_view.gl_widget.grabFramebuffer())


@pytest.fixture
def start_player(qtbot, tmp_path):
    drivers = []

    def start(metadata, sides=(0, 1), **options):
        path = numbered_video.write_numbered_video(
            tmp_path / f"{len(drivers)}.mp4", metadata, sides, frame_rate=8
        )
        drivers.append(PlayerDriver(qtbot, create_player_config([path]), **options))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.player.finish()


def get_lit_fraction(image):
    return (image.max(axis=2) > 100).mean()


def test_single_screen_window_shows_both_channels_and_each_pattern(start_player):
    driver = start_player(ProjectionMetadata())
    driver.press_keys("Space")
    frame_number = driver.player.frame.number
    assert not driver.window.isFullScreen()
    pattern_images = set()
    for key in "123456":
        driver.press_keys(key)
        pattern_images.add(driver.grab_image(0).tobytes())
    assert len(pattern_images) == 6
    driver.press_keys("0")
    assert [numbered_video.decode_side_and_number(driver.grab_image(side)) for side in (0, 1)] == [
        (0, frame_number),
        (1, frame_number),
    ]
    driver.press_keys("Esc")
    assert driver.window.isVisible()
    driver.press_keys("Esc")
    assert not driver.window.isVisible()


def test_keystoned_grid_has_straight_lines(start_player):
    driver = start_player(ProjectionMetadata(venue=KEYSTONED_VENUE))
    driver.press_keys("Space", "2")
    image = driver.grab_image(0)[..., 0].astype(np.float32)
    size = image.shape[::-1]
    offsets = np.arange(-4, 5)
    for row in (2, 3, 6, 7):  # Sample between the vertical lines and away from the circles.
        x_positions = np.array([2.5, 3.5, 6.5, 9.5, 12.5, 13.5]) / 16
        expected_points = (
            apply_homography(
                KEYSTONED_VENUE.get_warp(0).homography, [(x, row / 9) for x in x_positions]
            )
            * size
            - 0.5
        )
        for x, y in expected_points:
            column = cv2.getRectSubPix(image, (1, 9), (x, y))[:, 0]
            assert column.max() > 30
            assert abs(column @ offsets / column.sum()) < 0.75


def test_baked_video_is_not_warped_but_patterns_are(start_player):
    driver = start_player(ProjectionMetadata(baked=True, venue=KEYSTONED_VENUE))
    assert get_lit_fraction(driver.grab_image(0)) == 1
    driver.press_keys("Space", "6")
    assert get_lit_fraction(driver.grab_image(0)) < 0.75


def test_arrow_keys_move_corner_and_send_venue_to_supervisor(start_player):
    driver = start_player(ProjectionMetadata())
    driver.press_keys("Space", *["Tab"] * 5, "Shift+Right", "Shift+Right", "Down", "Down", "U")
    moved_venue = driver.player.controls.venue
    assert moved_venue.corners[1][0] == pytest.approx((20 / 128, 1 / 72))
    assert driver.grab_image(1)[20, 20].max() == 0
    assert get_lit_fraction(driver.grab_image(0)) == 1
    driver.press_keys("Q")
    assert moved_venue in driver.messages


def test_player_is_black_and_paused_outside_opening_hours(start_player):
    now = [datetime(2024, 1, 2, 17, 59)]
    metadata = ProjectionMetadata(venue=Venue(hours="Tue-Sun 10:00-18:00"))
    driver = start_player(metadata, get_current_time=lambda: now[0])
    for day_and_hour, is_open in ((2, 18), False), ((3, 10), True), ((8, 12), False):
        now[0] = datetime(2024, 1, *day_and_hour)
        driver.player.on_heartbeat()
        assert (
            get_lit_fraction(driver.grab_image(0))
            == driver.player.frame_timer.frame_queue.is_playing
            == is_open
        )
    assert "Closed until Wednesday 10:00." in driver.messages
    driver.press_keys("Space")
    assert get_lit_fraction(driver.grab_image(0)) == 1
    assert driver.player.frame_timer.frame_queue.is_playing
    assert [message[:21] for message in driver.messages if str(message).startswith("Opened")] == [
        "Opened on schedule.",
        "Opened by a key press",
    ]

    save_site_settings(SiteSettings(hours="daily 9-17", holidays="8 Jan"))
    driver.player.on_heartbeat()
    assert get_lit_fraction(driver.grab_image(0)) == 0
    assert driver.messages[-1].state == "Closed until Tuesday 09:00"


def test_kiosk_lock_ignores_input_until_unlocked(start_player, monkeypatch):
    save_site_settings(SiteSettings(is_locked=True))
    driver = start_player(ProjectionMetadata())
    initial_venue = driver.player.controls.venue
    driver.press_keys("Esc", "Q", "Space", "4", "Right")
    driver.window.close()
    assert driver.window.isVisible()
    assert driver.player.operator_input.dialogs.dialog is None
    assert driver.player.frame_timer.frame_queue.is_playing
    assert driver.player.controls.venue == initial_venue

    driver.press_keys("Ctrl+Shift+L", "Space")
    assert not driver.player.frame_timer.frame_queue.is_playing
    monkeypatch.setattr(kiosk_lock, "_UNLOCK_TIMEOUT_SECONDS", -1)
    driver.player.on_heartbeat()
    driver.press_keys("Q")
    assert driver.window.isVisible()
    assert driver.player.frame_timer.frame_queue.is_playing


def test_closing_window_stops_only_after_confirmation(start_player):
    driver = start_player(ProjectionMetadata())
    dialogs = driver.player.operator_input.dialogs
    driver.player.window_manager.operator_window.close_requested.emit()
    dialogs.dialog.defaultButton().click()
    assert driver.window.isVisible()
    driver.window.close()
    assert driver.window.isVisible()
    next(button for button in dialogs.dialog.buttons() if button.text() == "Stop").click()
    assert not driver.window.isVisible()


def test_four_mismatched_outputs_play_and_are_previewed(start_player):
    venue = Venue().set_output_count(4).replace_output(1, width=1440)
    driver = start_player(ProjectionMetadata(venue=venue), (0, 1, 0, 1))
    assert [get_lit_fraction(driver.grab_image(index)) > 0.9 for index in range(4)] == [True] * 4
    driver.player.send_preview()
    preview = cv2.imdecode(np.frombuffer(driver.messages[-1].jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert get_lit_fraction(preview) > 0.9


def test_pause_and_pattern_reset_after_idle_timeout(start_player, monkeypatch):
    driver = start_player(ProjectionMetadata())
    driver.press_keys("Space", "4")
    driver.player.on_heartbeat()
    assert (
        get_lit_fraction(driver.grab_image(0))
        == driver.player.frame_timer.frame_queue.is_playing
        == 0
    )
    monkeypatch.setattr(operator_input, "_IDLE_RESET_SECONDS", -1)
    driver.player.on_heartbeat()
    assert (
        get_lit_fraction(driver.grab_image(0))
        == driver.player.frame_timer.frame_queue.is_playing
        == 1
    )


@pytest.mark.skipif(sys.platform == "win32", reason="a file that is open cannot be moved")
def test_player_is_black_until_missing_file_is_restored(start_player, tmp_path):
    driver = start_player(ProjectionMetadata())
    moved_path = (tmp_path / "0.mp4").rename(tmp_path / "away")
    driver.wait_until(
        lambda: any(isinstance(message, PlayerErrorReport) for message in driver.messages)
    )
    assert get_lit_fraction(driver.grab_image(0)) == 0
    moved_path.rename(tmp_path / "0.mp4")
    driver.wait_until(lambda: "Playing again." in driver.messages)
    assert get_lit_fraction(driver.grab_image(0)) == 1


@pytest.mark.skipif(not all(map(shutil.which, ["Xvfb", "xrandr"])), reason="needs Xvfb")
def test_three_screens_keep_assignment_and_synchronized_counter(tmp_path):
    path = numbered_video.write_numbered_video(tmp_path / "loop.mp4", frame_count=12, frame_rate=8)
    command = [sys.executable, "-m", "tests.ui.player.three_screens", path]
    with start_virtual_screen(1920, 360) as display:
        env = os.environ | {"DISPLAY": display}
        result = subprocess.run(
            command, cwd=REPOSITORY_ROOT, env=env, capture_output=True, text=True
        )
    assert result.returncode == 0, result.stdout + result.stderr


def test_play_command_logs_loops_and_rejects_unknown_screens(tmp_path):
    path = numbered_video.write_numbered_video(tmp_path / "loop.mp4", frame_count=2)
    command = [sys.executable, "-c", synthetic_films.CLI_MAIN_SCRIPT, "play", path, "--loops", "2"]
    options = {
        "env": os.environ | {"WAKEPY_FAKE_SUCCESS": "1"},
        "capture_output": True,
        "text": True,
    }
    assert subprocess.run(command, **options).returncode == 0
    assert "2 loops, 4 frames shown, 0 dropped" in get_player_log_path().read_text("utf-8")
    failed_run = subprocess.run([*command, "--screens", "8,9"], **options)
    assert (failed_run.returncode, failed_run.stderr.count("\n")) == (1, 1)
    assert "no screen “8”" in failed_run.stderr


def test_audio_is_silent_while_paused_and_missing_device_does_not_stop_picture(
    qtbot, tmp_path, monkeypatch
):
    renderers = []
    monkeypatch.setattr(audio_output, "open_audio_output", renderers.append)  # Returns None.
    path = numbered_video.write_numbered_video(
        tmp_path / "show.mp4", ProjectionMetadata(), (0, 1), frame_rate=8
    )
    audio_path = write_wave(tmp_path / "tone.wav", create_tone(1))
    driver = PlayerDriver(qtbot, create_player_config([path]).override_audio(str(audio_path)))
    try:
        driver.wait_until(lambda: driver.player.audio.has_fault)
        tick = driver.player.frame.tick
        driver.wait_until(lambda: driver.player.frame.tick > tick)
        assert renderers[0](1920).any()
        driver.press_keys("Space")
        renderers[0](1920)  # The fade-out.
        assert not renderers[0](1920).any()
        driver.press_keys("Space")
        driver.wait_until(lambda: renderers[0](1920).any())
    finally:
        driver.player.finish()
