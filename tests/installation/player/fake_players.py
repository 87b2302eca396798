"""Player entry points that fail in predetermined ways. Runs are counted in `config.paths[0]`."""

import os
import threading

from errant_gui.installation.player.messages import PlayerErrorReport, PlayerStatus
from tests.installation.venue.corners import move_corner


def _increment_run_count(config):
    with config.paths[0].open("a") as file:
        file.write("x")
    return config.paths[0].stat().st_size


def crash_then_hang_then_finish(config, connection):
    run_count = _increment_run_count(config)
    connection.send(PlayerStatus.STARTED)
    if run_count == 1:
        connection.send(move_corner(config.venue, 0, 0, 192, 0))
        os._exit(9)
    if run_count == 2:
        connection.send(PlayerErrorReport("The disk has gone."))
        connection.send(config.venue)
        threading.Event().wait()
    connection.send(f"My corner is at {config.venue.corners[0][0]}")
    connection.send(PlayerStatus.FINISHED)


def report_error(config, connection):
    connection.send(PlayerErrorReport("The programme is empty."))
    threading.Event().wait()


def exit_immediately(config, connection):
    os._exit(3)


def play_until_video_is_baked(config, connection):
    connection.send(PlayerStatus.STARTED)
    if not config.baked_venue:
        assert connection.recv() is None
    connection.send(f"Venue: {config.venue.name}, {config.venue.hours}")
    connection.send(PlayerStatus.FINISHED)
