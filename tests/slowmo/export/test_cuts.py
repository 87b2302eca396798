"""The shots, transitions and exclusions that an export detects."""

from dataclasses import replace

import pytest

from errant_gui.analysis.tasks import create_cut_detection_task
from errant_gui.core.decode_overrides import DecodeOverrides
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.media.indexer import build_index
from errant_gui.project.film import Film
from errant_gui.shots.boundaries import BoundaryKind, ShotBoundary
from errant_gui.shots.exclusions import Exclusion, ExclusionReason
from errant_gui.slowmo.export import cuts
from errant_gui.slowmo.export.range_analysis import RangeAnalysis
from errant_gui.slowmo.export.source import SlowMotionSource
from tests.samples.ffmpeg import run_ffmpeg


def create_film(path, filter_graph):
    run_ffmpeg("-filter_complex", filter_graph, "-pix_fmt yuv420p -preset ultrafast -crf 12", path)
    return Film(0, path, build_index(path, DecodeOverrides()))


@pytest.fixture(scope="module")
def listed_film(tmp_path_factory):
    """A film of 100 frames whose shot list has a dissolve at frame 31 and a cut at frame 75."""
    film = create_film(
        tmp_path_factory.mktemp("listed") / "film.mp4",
        "testsrc2=96x64:25:2[a];smptebars=96x64:25:2[b];testsrc=96x64:25:1[c];"
        "[a][b]xfade=duration=0.5:offset=1[d];[d][c]concat",
    )
    return replace(film, edits=film.apply_shot_list([31, 75]))


def test_imported_dissolve_is_continuous_and_shots_are_unchanged(listed_film):
    film = cuts.detect_missing_cuts(listed_film, range(100))
    assert film.continuous_ranges == [range(75), range(75, 100)]
    assert film.shots == listed_film.shots
    scan = create_cut_detection_task(None, listed_film, range(100), None).job()
    assert tuple(scan.boundaries) == film.detected_boundaries[range(100)]


def test_detected_cuts_and_manual_cuts_inside_transition_stay_hard(listed_film):
    boundaries = ShotBoundary(30, BoundaryKind.DISSOLVE, 6), ShotBoundary(50, BoundaryKind.CUT)
    film = replace(
        listed_film,
        detected_boundaries={range(100): boundaries},
        detected_exclusions={range(100): (Exclusion(range(45, 60), ExclusionReason.FADE),)},
    )
    edits = film.apply_shot_list([26, 50, 56, 80])
    film = replace(film, edits=edits.changed(marks=edits.marks | {33: True}))
    assert [frames.start for frames in film.continuous_ranges] == [0, 33, 50, 80]


def test_long_take_is_analyzed_whole_without_its_fade(tmp_path):
    film = create_film(
        tmp_path / "film.mp4",
        "testsrc2=96x64:25:28,fade=in:0:20[a];smptebars=96x64:25:1[b];[a][b]concat",
    )
    frames = range(30, 32)
    film = cuts.detect_enclosing_cuts(cuts.detect_missing_cuts(film, frames), frames, frames)
    film = cuts.detect_missing_exclusions(film, frames)
    settings = ProjectSettings()
    analysis = RangeAnalysis(SlowMotionSource(film, settings, None, ()), frames, tmp_path)
    assert analysis.unanalyzed_pair_count == 699
    assert film.get_exclusion_reasons(settings.dictionary)[10] == ExclusionReason.FADE
