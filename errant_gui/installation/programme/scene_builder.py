"""Builds the channels' scenes at any programme frame, for the preview, player and export."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from errant_gui.core.types import Size
from errant_gui.installation.programme.channel_layout import ChannelLayout
from errant_gui.installation.programme.channels import CanvasLayout, Channel
from errant_gui.installation.programme.cue import CueFrame
from errant_gui.installation.programme.cue_scenes import CueLevels, CueSceneBuilder
from errant_gui.installation.programme.frame_source import IntervalProvider, ProgrammeFrameSource
from errant_gui.installation.programme.looks import LOOK_PARAMETERS
from errant_gui.installation.programme.model import Card
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.render import palette
from errant_gui.render.scene import BLACK, Rect, Scene, SceneInset
lazy from errant_gui.installation.programme.gestus import GestusSceneBuilder

ScenePair = tuple[Scene, Scene]
"""The decomposition scene and the reconstruction scene."""

_FILM_FADE_WEIGHT = 0.6
"""In a dissolve, a cue's film is visible only above this weight, so two films never overlap."""
_LINE_FADE_WEIGHT = 0.12
"""In a dissolve, a cue's lines are visible only above this weight."""


def _compute_dissolve_levels(weight: float) -> CueLevels:
    film = (weight - _FILM_FADE_WEIGHT) / (1 - _FILM_FADE_WEIGHT)
    light = min(max((weight - _LINE_FADE_WEIGHT) / (1 - 2 * _LINE_FADE_WEIGHT), 0), 1)
    # A line's light is its opacity to the power 1.5, and the two cues' light must sum to 1.
    return CueLevels(max(film, 0), light ** (1 / 1.5))


def _overlay_scene(background: Scene, foreground: Scene, opacity: float) -> Scene:
    if opacity == 1:
        return foreground
    inset = SceneInset(foreground, Rect(0, 0, *foreground.size), opacity=opacity)
    return replace(background, insets=(*background.insets, inset))


def _create_card_scene(
    card: Card, index: int, count: int, layout: ChannelLayout, color: str
) -> Scene:
    """Return the card's scene for channel `index` of `count`, in wall order."""
    texts = [card.left, card.right] if count == 1 else [(card.left, card.right)[2 * index >= count]]
    text = "\n".join(texts).strip()
    captions = (layout.create_card_caption(text, color),) if text else ()
    return Scene(layout.size, captions=captions, background=BLACK, is_linear=True)


class ProgrammeSceneBuilder:
    """Builds the scenes of a running order. Not thread-safe.

    Frames may be requested in any order, but sequential access is fastest.

    Parameters
    ----------
    order
        The running order to render.
    get_interval
        Provides slow-motion interpolation. If None, slow motion repeats the film's own frames
        while the streaklines move smoothly.
    use_threads
        Whether the decoder may use every CPU core.
    """

    def __init__(
        self,
        order: RunningOrder,
        get_interval: IntervalProvider | None = None,
        use_threads: bool = False,
    ) -> None:
        self.order = order
        """May be replaced between calls to `build_scenes`."""
        self._cue_builders = [
            CueSceneBuilder(ProgrammeFrameSource(get_interval, use_threads)) for _ in range(2)
        ]
        self._previous_cue_frames: Sequence[CueFrame] = ()
        self._gestus_builders: dict[CueSceneBuilder, GestusSceneBuilder] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for cue_builder in self._cue_builders:
            cue_builder.frame_source.close()
        self._close_gestus_builders()

    def _close_gestus_builders(self) -> None:
        while self._gestus_builders:
            self._gestus_builders.popitem()[1].close()

    def build_canvas_scenes(self, frame: int, layouts: Sequence[CanvasLayout]) -> list[Scene]:
        """Return one scene per canvas at `frame`. `layouts` is in wall order, left to right.

        Raises `ErrantError` if a film cannot be read.
        """
        channel_rects = [item for _, canvas_channels in layouts for item in canvas_channels]
        # The pictures of a side-by-side pair adjoin the gutter, whose width is then constant.
        is_pair = len(channel_rects) == 2 and (
            len(layouts) == 2 or channel_rects[0][1].y == channel_rects[1][1].y
        )
        channels = [
            (
                channel,
                ChannelLayout((int(rect.width), int(rect.height)), 1 - index if is_pair else 0.5),
            )
            for index, (channel, rect) in enumerate(channel_rects)
        ]
        channel_scenes = iter(self._build_channel_scenes(frame, channels))
        scenes = []
        for size, canvas_channels in layouts:
            insets = tuple(SceneInset(next(channel_scenes), rect) for _, rect in canvas_channels)
            fills_canvas = insets[0].scene.size == size
            scenes.append(
                insets[0].scene if fills_canvas else Scene(size, insets=insets, background=BLACK)
            )
        return scenes

    def build_scenes(self, frame: int, size: Size) -> ScenePair:
        """Return the scenes of the default pair of channels at `frame`, each of `size`."""
        step = -1 if self.order.is_swapped else 1
        channels = (Channel.DECOMPOSITION, Channel.RECONSTRUCTION)[::step]
        layouts = [(size, [(channel, Rect(0, 0, *size))]) for channel in channels]
        decomposition, reconstruction = self.build_canvas_scenes(frame, layouts)[::step]
        return decomposition, reconstruction

    def _build_channel_scenes(
        self, frame: int, channels: Sequence[tuple[Channel, ChannelLayout]]
    ) -> list[Scene]:
        cue_frames = self.order.get_cue_frames(frame)
        if len(cue_frames) == 2 and len(self._previous_cue_frames) == 1:
            self._cue_builders.reverse()  # The outgoing cue keeps its builder during the dissolve.
        self._previous_cue_frames = cue_frames
        scenes = [Scene(layout.size, background=BLACK) for _, layout in channels]
        is_dissolve = len(cue_frames) == 2
        # The outgoing cue is first, so that the incoming one is composited over it.
        for builder, cue_frame in reversed(list(zip(self._cue_builders, cue_frames, strict=False))):
            weight = cue_frame.weight
            levels = _compute_dissolve_levels(weight) if is_dissolve else CueLevels(weight, weight)
            cue_scenes = self._build_cue_scenes(builder, cue_frame, channels, levels)
            is_outgoing = cue_frame is not cue_frames[0]
            for index, scene in enumerate(cue_scenes):
                previous = scenes[index]
                if is_outgoing:
                    scenes[index] = scene
                elif not scene.is_linear or (is_dissolve and not previous.is_linear):
                    scenes[index] = _overlay_scene(previous, scene, weight)
                elif is_dissolve:
                    scenes[index] = replace(
                        scene if weight > 0.5 else previous,
                        ribbons=np.concatenate([previous.ribbons, scene.ribbons]),
                    )
                else:
                    scenes[index] = scene
        return scenes

    def _build_cue_scenes(
        self,
        builder: CueSceneBuilder,
        cue_frame: CueFrame,
        channels: Sequence[tuple[Channel, ChannelLayout]],
        levels: CueLevels,
    ) -> list[Scene]:
        """Return each channel's scene of one cue.

        `levels` applies to the linear scenes. The others, the film and Gestus, are cross-faded.
        """
        order = self.order
        cue = cue_frame.cue
        if isinstance(cue.entry, Card):
            color = LOOK_PARAMETERS[order.programme.wall_look].line_colors[0]
            card = cue.entry if levels.film else Card()
            color = palette.scale_color(color, levels.film)
            return [
                _create_card_scene(card, index, len(channels), layout, color)
                for index, (_, layout) in enumerate(channels)
            ]
        if cue.entry.gestus:
            channels = [
                (Channel.GESTUS if channel is Channel.RECONSTRUCTION else channel, layout)
                for channel, layout in channels
            ]
        shot_channels = [item for item in channels if item[0] is not Channel.GESTUS]
        shot_scenes = iter(
            builder.build_scenes(order, cue, cue_frame.frame, shot_channels, levels)
            if shot_channels
            else ()
        )
        return [
            self._build_gestus_scene(builder, cue_frame, layout)
            if channel is Channel.GESTUS
            else next(shot_scenes)
            for channel, layout in channels
        ]

    def _build_gestus_scene(
        self, builder: CueSceneBuilder, cue_frame: CueFrame, layout: ChannelLayout
    ) -> Scene:
        if any(each.order is not self.order for each in self._gestus_builders.values()):
            self._close_gestus_builders()
        if builder not in self._gestus_builders:
            self._gestus_builders[builder] = GestusSceneBuilder(self.order)
        position = cue_frame.cue.get_film_position(cue_frame.frame, self.order.rate)
        return self._gestus_builders[builder].build_scene(cue_frame.cue, int(position), layout)
