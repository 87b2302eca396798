from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from errant_gui.api.installation import clip_of, get_programme, running_order, set_programme
from errant_gui.core.errors import ErrantError
from errant_gui.installation.programme.cue import CueState
from errant_gui.installation.programme.model import (
    Card,
    Clip,
    EntryTransition,
    Programme,
    ProgrammeRate,
)
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.media.timestamps import FrameTimestamps
from errant_gui.project.project import Project


def create_order(project, *entries, **programme_fields):
    project.set_document(Programme(entries=entries, **programme_fields))
    return RunningOrder.from_project(project)


def get_clips(project):
    (film,) = project.films.values()
    return [Clip.from_shot(film, shot) for shot in film.shots]


def apply_cuts(project, cut_changes):
    (film,) = project.films.values()
    project.set_edits(film.id, film.apply_cut_changes(cut_changes))
    return RunningOrder.from_project(project)


def get_shot_ranges(order):
    return [(cue.shot.frames.start, cue.shot.frames.stop) for cue in order.cues]


def get_film_positions(order):
    cue_frames = (order.get_cue_frames(frame)[0] for frame in range(order.frames))
    return [
        cue_frame.cue.get_film_position(cue_frame.frame, order.rate) for cue_frame in cue_frames
    ]


def test_default_programme_plays_every_frame_of_moving_shots(project):
    order = RunningOrder.from_project(project)
    assert (get_shot_ranges(order), order.rate, order.seconds) == ([(0, 48), (48, 72)], 24, 3)
    assert get_film_positions(order) == list(range(72))
    assert order.get_cue_frames(72) == order.get_cue_frames(0)
    assert order.get_frame_at_time(3 * 200 + 1 / 24) == 1


def test_film_position_follows_clip_speed_and_programme_rate(project):
    pan_clip = get_clips(project)[1]
    assert get_film_positions(create_order(project, pan_clip.changed(speed=0.25))) == [
        48 + index / 4 for index in range(93)
    ]
    assert get_film_positions(create_order(project, pan_clip.changed(speed=2))) == list(
        range(48, 72, 2)
    )
    order = create_order(project, pan_clip, rate=ProgrammeRate.SIXTY)
    assert (order.frames, get_film_positions(order)[:3]) == (60, [48, 48.4, 48.8])
    assert not order.has_synthetic_frames


@pytest.mark.parametrize(
    ("film_rate", "expected_rate"),
    [(16, 32), (120, 60), ("1199/50", 24), ("30000/1001", "30000/1001")],
)
def test_film_rate_maps_to_supported_projector_rate(project, film_rate, expected_rate):
    (film,) = project.films.values()
    project.films = {
        1: replace(film, index=replace(film.index, clock=FrameTimestamps(Fraction(film_rate))))
    }
    assert RunningOrder.from_project(project).rate == Fraction(expected_rate)


def test_entries_follow_moved_added_and_removed_cuts(project):
    first_clip, pan_clip, _ = get_clips(project)
    create_order(project, pan_clip.changed(speed=2, transition=EntryTransition.FADE), first_clip)
    assert get_shot_ranges(apply_cuts(project, {48: False, 40: True})) == [(40, 72), (0, 40)]
    split_order = apply_cuts(project, {60: True})
    assert get_shot_ranges(split_order) == [(40, 60), (60, 72), (0, 40)]
    assert [(entry.speed, entry.transition) for entry in split_order.entries[:2]] == [
        (2, "fade through black"),
        (2, "cut"),
    ]
    assert split_order.pending_cues == split_order.cues
    assert get_shot_ranges(apply_cuts(project, {40: False, 60: False})) == [(0, 72)]
    assert get_shot_ranges(apply_cuts(project, {48: True})) == [(48, 72), (0, 48)]
    assert get_shot_ranges(create_order(project, pan_clip, pan_clip)) == [(48, 72)] * 2, (
        "a repeated clip must play twice"
    )


def test_removed_film_is_skipped_until_restored(project):
    create_order(project, get_clips(project)[1], Card(left="俠女", seconds=2))
    (film,) = project.films.values()
    project.remove_film(film.id)
    order = RunningOrder.from_project(project)
    assert (order.cues[0].state, order.frames) == (CueState.MISSING, 48)
    assert order.get_cue_frames(0)[0].cue.entry.left == "俠女"
    project.copy_film_from_project(film)
    with Project(project.directory, writable=False) as reopened_project:
        assert RunningOrder.from_project(reopened_project).frames == 72


def test_default_programme_edited_during_analysis_omits_static_shots(project):
    entries = apply_cuts(project, {48: False, 72: False}).entries
    create_order(project, Card(), *entries)
    assert [cue.frame_count for cue in apply_cuts(project, {48: True, 72: True}).cues] == [
        96,
        48,
        24,
    ]


CARD_STRATEGY = st.builds(
    Card,
    seconds=st.floats(0.5, 3),
    transition=st.sampled_from(EntryTransition),
    transition_seconds=st.floats(0.1, 10),
)


@settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(st.lists(CARD_STRATEGY, min_size=1, max_size=4))
def test_one_loop_shows_every_cue_frame_once(project, cards):
    order = create_order(project, *cards)
    frames = [order.get_cue_frames(frame) for frame in range(order.frames)]
    actual = sorted(
        (order.cues.index(cue_frame.cue), cue_frame.frame)
        for cue_frames in frames
        for cue_frame in cue_frames
    )
    assert actual == [
        (index, frame) for index, cue in enumerate(order.cues) for frame in range(cue.frame_count)
    ]
    total_weights = [sum(cue_frame.weight for cue_frame in cue_frames) for cue_frames in frames]
    fade_count = sum(card.transition is EntryTransition.FADE for card in cards)
    assert total_weights.count(0) == fade_count
    assert max(total_weights) <= 1 + 1e-9
    assert fade_count or min(total_weights) == pytest.approx(1)


def test_api_saves_edited_programme(analyzed_project_directory):
    static_clip = clip_of(analyzed_project_directory, "three shots", 3)
    programme = get_programme(analyzed_project_directory)
    set_programme(
        analyzed_project_directory, programme.changed(entries=[static_clip, *programme.entries])
    )
    assert get_shot_ranges(running_order(analyzed_project_directory)) == [
        (72, 90),
        (0, 48),
        (48, 72),
    ]


def test_clip_of_rejects_shot_number_zero(analyzed_project_directory):
    with pytest.raises(ErrantError, match="no shot 0"):
        clip_of(analyzed_project_directory, "three shots", 0)
