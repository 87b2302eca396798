"""Builds the channels' scenes for one shot of the programme."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.installation.programme.channel_layout import (
    SYNTHETIC_LABEL,
    ChannelLayout,
    compute_film_rect,
)
from errant_gui.installation.programme.channels import Channel
from errant_gui.installation.programme.cue import Cue, CueState
from errant_gui.installation.programme.frame_source import ProgrammeFrameSource
from errant_gui.installation.programme.looks import LOOK_PARAMETERS, compute_backdrop_brightness
from errant_gui.installation.programme.model import TileLabels
from errant_gui.installation.programme.passage_motion import PassageMotion
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.project.film import Film
from errant_gui.project.sub_dictionaries import SubDictionary, describe_sub_dictionaries
from errant_gui.render import palette
from errant_gui.render.ribbons import LineGroup, RibbonBuffer
from errant_gui.render.scene import BLACK, Caption, ImagePanel, Rect, Scene
from errant_gui.render.scene_builder import ShotMotion
from errant_gui.render.tile_layout import get_visible_layers
from errant_gui.render.view_state import RECONSTRUCTION_LAYER

_LUMA_SAMPLE_SIZE = 96, 54
_REFERENCE_TILE_SIDE = 700
"""Side, in logical pixels, of a square with the area of a full-size picture."""
_LINE_OPACITY = 1.25
"""Compensates for linear blending, in which overlapping faint lines brighten less."""
_MIN_LENGTH_SCALE = 2.4
"""Fades out the short lines of magnified noise."""
_DENSITY_FACTOR = 0.66
"""Lines in a full-size picture per unit of the style's `density`."""


@dataclass(frozen=True)
class CueLevels:
    """The contribution of a cue to a frame during a transition, from 0 to 1."""

    film: float = 1.0
    lines: float = 1.0


@dataclass(frozen=True)
class _WallTile:
    rect: Rect
    film_rect: Rect
    """Position of the whole film frame, which `rect` crops."""
    layer: int | None = None
    opacity: float = 1.0


def _get_rect_size(rect: Rect) -> Size:
    return round(rect.width), round(rect.height)


def _get_relative_rect(rect: Rect, parent: Rect) -> Rect:
    """Return `rect` in fractions of `parent`."""
    return Rect(
        (rect.x - parent.x) / parent.width,
        (rect.y - parent.y) / parent.height,
        rect.width / parent.width,
        rect.height / parent.height,
    )


def _crop_image(image: ImageArray, region: Rect) -> ImageArray:
    """Return a view of `region`, in fractions of `image`, of at least one pixel."""
    height, width = image.shape[:2]
    top = min(round(region.y * height), height - 1)
    left = min(round(region.x * width), width - 1)
    return image[top:, left:][
        : max(round(region.height * height), 1), : max(round(region.width * width), 1)
    ]


@lru_cache(maxsize=4)
def _layout_backdrop(
    tiles: tuple[_WallTile, ...], brightness: float, saturation: float
) -> tuple[list[tuple[Rect, Size]], Size, tuple[ImagePanel, ...]]:
    """Return the region and size of each distinct crop, the size of their atlas, and the panels."""
    keys = [
        (_get_relative_rect(tile.rect, tile.film_rect), _get_rect_size(tile.rect)) for tile in tiles
    ]
    rows = {key: row for row, key in enumerate(dict.fromkeys(keys))}
    row_height = keys[0][1][1]
    atlas_size = max(size[0] for _, size in keys), row_height * len(rows)
    panels = []
    for tile, key in zip(tiles, keys, strict=True):
        source = Rect(0, rows[key] * row_height, *key[1])
        source_rect = _get_relative_rect(source, Rect(0, 0, *atlas_size))
        panels.append(
            ImagePanel(tile.rect, brightness * tile.opacity, saturation, source_rect=source_rect)
        )
    return list(rows), atlas_size, tuple(panels)


def _create_backdrop(
    image: ImageArray, tiles: Sequence[_WallTile], brightness: float, saturation: float
) -> tuple[ImageArray, tuple[ImagePanel, ...]]:
    """Return an atlas of the tiles' distinct crops of `image` at their own size, and the panels."""
    crops, atlas_size, panels = _layout_backdrop(tuple(tiles), brightness, saturation)
    if crops == [(Rect(0, 0, 1, 1), image.shape[1::-1])]:
        return np.ascontiguousarray(image), panels
    atlas = np.empty((*atlas_size[::-1], 3), np.uint8)
    interpolation = cv2.INTER_CUBIC if len(tiles) == 1 else cv2.INTER_LINEAR
    pyramid = [image]
    for (region, size), row in zip(
        crops, atlas.reshape(len(crops), -1, atlas_size[0], 3), strict=True
    ):
        # Interpolation aliases when it reduces by a factor of more than 2.
        level = max(int(math.log2(region.width * image.shape[1] / size[0])), 0)
        while len(pyramid) <= level:
            height, width = pyramid[-1].shape[:2]
            half_size = max(width // 2, 1), max(height // 2, 1)
            pyramid.append(np.asarray(cv2.resize(pyramid[-1], half_size), np.uint8))
        crop = _crop_image(pyramid[level], region)
        cv2.resize(crop, size, row[:, : size[0]], interpolation=interpolation)
        row[:, size[0] :] = 0
    return atlas, panels


class CueSceneBuilder:
    """Builds the scenes of one cue at a time, reusing its decoder and particles between frames."""

    def __init__(self, frame_source: ProgrammeFrameSource) -> None:
        self.frame_source = frame_source
        self._ribbon_buffer = RibbonBuffer()
        self._loaded_key: tuple[object, ...] = ()
        self._motion: PassageMotion | None = None
        self._sub_dictionaries: Sequence[SubDictionary] = ()
        self._line_groups: dict[tuple[object, ...], list[LineGroup]] = {}
        self._backdrop_brightness = 1.0

    def _load_cue(self, order: RunningOrder, cue: Cue) -> None:
        film = cue.film
        shot = cue.shot
        assert film
        assert shot
        style = order.get_style(cue)
        key = film, shot, cue.passage, cue.state, style, order.dictionary_keys[film.id]
        if key == self._loaded_key:
            return
        self._motion = None
        self._loaded_key = ()
        self._line_groups = {}
        if cue.state is CueState.READY:
            decomposition = order.results.load_decomposition(film, shot, order.settings)
            self._sub_dictionaries = describe_sub_dictionaries(
                film, shot, decomposition, order.settings.dictionary
            )
            if self._sub_dictionaries:
                start = cue.passage.start - shot.frames.start
                self._motion = PassageMotion(
                    ShotMotion.from_shot(film, shot, decomposition),
                    range(start, start + len(cue.passage)),
                    get_visible_layers(self._sub_dictionaries, solo_layer=None),
                    style,
                )
        middle_frame = cue.passage[len(cue.passage) // 2]
        sample = self.frame_source.get_image(film, middle_frame, _LUMA_SAMPLE_SIZE, False)
        self._backdrop_brightness = compute_backdrop_brightness(sample, style.dim)
        self._loaded_key = key

    def build_scenes(
        self,
        order: RunningOrder,
        cue: Cue,
        frame: int,
        channels: Sequence[tuple[Channel, ChannelLayout]],
        levels: CueLevels,
    ) -> list[Scene]:
        """Return the scene of each of `channels`, `frame` frames after the start of `cue`."""
        film = cue.film
        assert film
        self._load_cue(order, cue)
        programme = order.programme
        style = order.get_style(cue)
        look = LOOK_PARAMETERS[programme.wall_look]
        position = cue.get_film_position(frame, order.rate)
        passage_position = position - cue.passage.start
        aspect = film.index.aspect
        pictures = [
            layout.compute_picture_rect(None if programme.crop_to_fill else aspect)
            for _, layout in channels
        ]
        # Upscale a small film last, so that per-pixel work is done at its native size.
        largest_size = max(_get_rect_size(compute_film_rect(rect, aspect)) for rect in pictures)
        image = self.frame_source.get_image(
            film, position, min(largest_size, film.index.size), cue.speed < 1
        )
        film_gain = look.compute_film_gain((cue.start + frame) / order.frames, order.seconds)
        brightness = min(self._backdrop_brightness * film_gain, 1)
        # A film that is not dimmed keeps its colors, except in a monochrome look.
        saturation = look.film_saturation and max(look.film_saturation, (1 - style.dim) ** 2)
        scenes = []
        for (channel, layout), picture in zip(channels, pictures, strict=True):
            tiles = self._layout_tiles(order, film, channel, layout, picture, passage_position)
            is_untouched = channel is Channel.FILM
            film_level = 1.0 if is_untouched else levels.film
            tone = (1.0, 1.0) if is_untouched else (brightness * film_level, saturation)
            if levels.lines:
                for tile in tiles:
                    self._add_lines(order, style, tile, layout, passage_position, levels.lines)
            captions = self._create_labels(programme.labels, tiles, layout)
            if cue.speed < 1 and programme.mark_synthetic and channel is not Channel.DECOMPOSITION:
                captions.append(layout.create_margin_caption(picture, SYNTHETIC_LABEL, align=1))
            atlas, panels = (
                _create_backdrop(image, tiles, *tone)
                if tone[0]
                else (None, tuple(ImagePanel(tile.rect, 0) for tile in tiles))
            )
            scenes.append(
                Scene(
                    layout.size,
                    atlas,
                    panels,
                    self._ribbon_buffer.take_vertices(),
                    tuple(
                        replace(caption, color=palette.scale_color(caption.color, film_level))
                        for caption in captions
                        if film_level
                    ),
                    background=BLACK,
                    is_linear=not is_untouched,
                )
            )
        return scenes

    def _layout_tiles(
        self,
        order: RunningOrder,
        film: Film,
        channel: Channel,
        layout: ChannelLayout,
        picture: Rect,
        position: float,
    ) -> list[_WallTile]:
        """Return the tiles of `channel` at `position`."""
        aspect = film.index.aspect
        motion = self._motion
        if channel is not Channel.DECOMPOSITION or not (motion and motion.layers):
            film_rect = compute_film_rect(picture, aspect)
            layer = RECONSTRUCTION_LAYER if channel is Channel.RECONSTRUCTION else None
            return [_WallTile(picture, film_rect, layer)]
        schedule = motion.get_schedule(order.programme.tile_count)
        views = schedule.get_views(position)
        has_labels = order.programme.labels is not TileLabels.NONE
        rects = layout.compute_tile_rects(picture, len(views), has_labels)
        return [
            _WallTile(
                rect, compute_film_rect(rect, aspect, view.zoom, view.center), view.layer, opacity
            )
            for rect, (view, opacity) in zip(rects, views, strict=True)
        ]

    def _add_lines(
        self,
        order: RunningOrder,
        style: StreaklineStyle,
        tile: _WallTile,
        layout: ChannelLayout,
        position: float,
        level: float,
    ) -> None:
        motion = self._motion
        if motion is None or tile.layer is None:
            return
        scale = layout.pixel_scale
        relative_side = math.sqrt(tile.rect.width * tile.rect.height) / scale / _REFERENCE_TILE_SIDE
        # Quantized, so that resizing the preview keeps the seeds.
        detail = 2 ** (round(3 * math.log2(relative_side)) / 3)
        line_count = round(_DENSITY_FACTOR * style.density * detail**1.1) + 1
        points, ages = motion.trace_layer(tile.layer, line_count, position)
        key = order.programme.wall_look, tile.layer, line_count
        if key not in self._line_groups:
            self._line_groups[key] = self._group_lines_by_color(
                order, motion, tile.layer, points[0]
            )
        self._ribbon_buffer.add_line_groups(
            points,
            ages,
            motion.image_size,
            tile.film_rect,
            tile.rect,
            self._line_groups[key],
            style.width * scale * max(1.05 * detail**0.3, 0.85),
            scale,
            _LINE_OPACITY * level * tile.opacity,
            _MIN_LENGTH_SCALE,
        )

    def _group_lines_by_color(
        self, order: RunningOrder, motion: PassageMotion, layer: int, seeds: Float32Array
    ) -> list[LineGroup]:
        look = LOOK_PARAMETERS[order.programme.wall_look]
        colors = [look.get_line_color(each) for each in self._sub_dictionaries]
        if layer != RECONSTRUCTION_LAYER:
            line_colors = np.full(len(seeds), colors[layer])
        elif motion.layers:
            line_colors = np.array(colors)[motion.layers][motion.assign_seeds(seeds)]
        else:
            line_colors = np.full(len(seeds), look.line_colors[0])
        return [
            (palette.to_rgb(color), np.flatnonzero(line_colors == color))
            for color in np.unique(line_colors).tolist()
        ]

    def _create_labels(
        self, labels: TileLabels, tiles: Sequence[_WallTile], layout: ChannelLayout
    ) -> list[Caption]:
        captions = []
        for tile in tiles if labels is not TileLabels.NONE else ():
            if tile.layer is not None and tile.layer != RECONSTRUCTION_LAYER:
                sub_dictionary = self._sub_dictionaries[tile.layer]
                name = f"  {sub_dictionary.title}" if labels is TileLabels.NAMES else ""
                caption = layout.create_margin_caption(tile.rect, f"{sub_dictionary.number}{name}")
                captions.append(
                    replace(caption, color=palette.scale_color(caption.color, tile.opacity))
                )
        return captions
