from itertools import pairwise

import numpy as np
import pytest

from errant_gui.core.errors import ErrantError
from errant_gui.installation.programme.model import Clip, Programme
from errant_gui.installation.programme.passages import find_most_active_passage
from errant_gui.installation.programme.tile_schedule import TileSchedule, create_tile_views
from errant_gui.installation.programme.timeline import RunningOrder


def test_liveliest_passage_prefers_sustained_motion_to_one_outlier():
    norms = np.zeros(300, np.float32)
    norms[20] = 200
    norms[150:200] = 2
    assert find_most_active_passage(norms, 50) == 150


def test_trim_across_cut_resolves_to_one_passage_per_shot(project):
    film = project.films[1]
    clip = Clip.from_shot(film, film.shots[0]).with_passage(film, range(40, 60))
    project.set_document(Programme(entries=(clip,)))
    order = RunningOrder.from_project(project)
    assert [entry.trim for entry in order.entries] == [(40, 47), (48, 59)]
    assert order.frames == 20
    assert order.cues[0].get_film_position(0, order.rate) == 40
    with pytest.raises(ErrantError, match="first ≤ last"):
        clip.changed(trim=(9, 3))


def test_tiles_follow_activity_and_change_only_when_transparent():
    activity = np.full((6, 600), 0.01, np.float32)
    activity[:2, :300] = activity[4:, 300:] = 1
    speed_map = np.ones((18, 32), np.float32)
    views = [view for layer in range(6) for view in create_tile_views(layer, speed_map, 2)]
    schedule = TileSchedule(views, activity, 2, 24)
    states = [schedule.get_views(position) for position in range(600)]
    assert [view.layer for view, _ in states[0]] == [0, 1]
    assert {view.layer for view, _ in states[-1]} == {4, 5}
    for previous, current in pairwise(states):
        for (old_view, old_opacity), (view, opacity) in zip(previous, current, strict=True):
            assert abs(opacity - old_opacity) < 0.1
            assert view == old_view or opacity == 0
