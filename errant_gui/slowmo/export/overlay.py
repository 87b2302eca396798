"""Streakline overlay for slow-motion exports, as drawn in the Slow motion view."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.project.film import Film
from errant_gui.project.sub_dictionaries import describe_sub_dictionaries
from errant_gui.render.gl.offscreen import OffscreenRenderer
from errant_gui.render.scene import Rect
from errant_gui.render.scene_builder import SceneBuilder, ShotMotion
from errant_gui.render.tile_layout import Tile, get_visible_layers
from errant_gui.slowmo.export.frames import SlowMotionFrame
from errant_gui.slowmo.export.range_analysis import RangeAnalysis

_LOGICAL_HEIGHT = 540
"""Image height in logical pixels, fixed so that lines look the same at any resolution."""


def overlay_streaklines(
    frames: Iterable[SlowMotionFrame],
    film: Film,
    last_position: int,
    analysis: RangeAnalysis,
    style: StreaklineStyle,
    renderer: OffscreenRenderer,
) -> Iterator[SlowMotionFrame]:
    """Yield `frames` with streaklines drawn on them. The lines freeze after `last_position`."""
    scene_builder = SceneBuilder()
    size = film.index.size
    pixel_ratio = size[1] / _LOGICAL_HEIGHT
    for shot, shot_frames in groupby(
        frames, lambda frame: film.get_shot_at(int(min(frame.position, last_position)))
    ):
        decomposition = analysis.load_decomposition(shot)
        sub_dictionaries = describe_sub_dictionaries(
            film, shot, decomposition, analysis.settings.dictionary
        )
        motion = ShotMotion.from_shot(film, shot, decomposition) if sub_dictionaries else None
        tiles = [
            Tile(Rect(0, 0, *size), tuple(get_visible_layers(sub_dictionaries, solo_layer=None)))
        ]
        for frame in shot_frames:
            position_in_shot = min(frame.position, last_position) - shot.frames.start
            scene = scene_builder.build_scene(
                tiles,
                frame.image,
                motion,
                sub_dictionaries,
                position_in_shot,
                style,
                size,
                pixel_ratio,
            )
            yield replace(frame, image=renderer.render_rgb(scene))
