"""Lay out the tiles of the Futures view, and build the scene for each animation frame."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from errant_gui.core.types import ImageArray, Size
from errant_gui.futures.settings import FuturesOverlay
from errant_gui.futures.tiles import FilmedTile, Future, FuturesTile, blend_green_magenta
from errant_gui.render import grid_layout
from errant_gui.render.palette import SYNTHETIC_COLOR, TEXT_COLOR
from errant_gui.render.scene import Caption, ImagePanel, Rect, Scene
from errant_gui.render.tile_layout import CANVAS_MARGIN, CAPTION_HEIGHT, TILE_GAP, Tile
lazy from errant_gui.futures.streaklines import TileStreaklines

_SHORT_TITLE_MAX_WIDTH = 240
"""Tile width, in logical pixels, below which a title has only the direction, not the position."""
_SMALL_FONT_WIDTH_RANGE = 130, 180
"""Tile widths between which a smaller font lets the title fit beside the word "synthetic"."""
_STREAKLINE_BACKGROUND_LEVELS = 0.58, 0.6
"""Brightness and saturation of an image behind streaklines."""


@dataclass(frozen=True)
class FuturesContent:
    """The tiles and overlay that the view shows, independent of the canvas size."""

    tiles: tuple[FuturesTile, ...]
    overlay: FuturesOverlay = FuturesOverlay.NONE
    has_featured_tile: bool = False
    """Whether the first tile is the main one. In a layout of three tiles it is the largest."""

    @property
    def is_animated(self) -> bool:
        return any(
            isinstance(tile, Future) or (isinstance(tile, FilmedTile) and tile.following_images)
            for tile in self.tiles
        )


class FuturesSceneBuilder:
    """Builder of the scenes that show `content` on a canvas of `size` pixels.

    `scale` is the number of device pixels per logical pixel. `bare` omits margins and captions, to
    export a single tile. If the canvas exceeds `max_pixel_count`, images are rendered smaller and
    upscaled when drawn.
    """

    def __init__(
        self,
        content: FuturesContent,
        size: Size,
        scale: float,
        bare: bool = False,
        max_pixel_count: float = math.inf,
    ) -> None:
        self._content = content
        self._size = size
        self._scale = scale
        self._is_bare = bare
        self._rects = [Rect(0, 0, *size)] if bare else compute_tile_rects(content, size, scale)
        self._atlas_scale = min(1, math.sqrt(max_pixel_count / (size[0] * size[1])))
        self._atlas_rect = _scale_and_round_rect(Rect(0, 0, *size), self._atlas_scale)
        self._atlas_cells = [_scale_and_round_rect(rect, self._atlas_scale) for rect in self._rects]
        self._base_images = [
            tile.render_base_image((int(cell.width), int(cell.height)))
            for tile, cell in zip(content.tiles, self._atlas_cells, strict=True)
        ]

    def render_atlas(self, frame_offset: float) -> ImageArray:
        """Return one image that holds all tiles at `frame_offset`, without streaklines."""
        # After rounding, a tile can extend one pixel beyond the canvas.
        height = max(self._atlas_rect.height, *(cell.y + cell.height for cell in self._atlas_cells))
        width = max(self._atlas_rect.width, *(cell.x + cell.width for cell in self._atlas_cells))
        atlas = np.zeros((int(height), int(width), 3), np.uint8)
        for tile, cell, base_image in zip(
            self._content.tiles, self._atlas_cells, self._base_images, strict=True
        ):
            image = tile.render_frame(base_image, frame_offset)
            if self._content.overlay is FuturesOverlay.GREEN_MAGENTA:
                image = blend_green_magenta(base_image, image)
            atlas[int(cell.y) :, int(cell.x) :][: len(image), : image.shape[1]] = image
        return atlas

    def build_scene(self, frame_offset: float, streakline_offset: float | None = None) -> Scene:
        """Return the scene at `frame_offset`, with streaklines at `streakline_offset` if given."""
        atlas = self.render_atlas(frame_offset)
        tiles = self._content.tiles
        height, width = atlas.shape[:2]
        brightness, saturation = _STREAKLINE_BACKGROUND_LEVELS if self._streaklines else (1, 1)
        panels = tuple(
            ImagePanel(
                rect,
                brightness,
                saturation,
                layer=tile.number,
                source_rect=Rect(
                    cell.x / width, cell.y / height, cell.width / width, cell.height / height
                ),
            )
            for tile, rect, cell in zip(tiles, self._rects, self._atlas_cells, strict=True)
        )
        scene = Scene(self._size, atlas, panels, captions=() if self._is_bare else self._captions)
        if self._streaklines:
            return replace(
                scene,
                ribbons=self._streaklines.build_ribbons(
                    frame_offset if streakline_offset is None else streakline_offset
                ),
            )
        return scene

    @cached_property
    def _streaklines(self) -> TileStreaklines | None:
        if self._content.overlay is not FuturesOverlay.STREAKLINES:
            return None
        return TileStreaklines(self._content.tiles, self._rects, self._scale)

    @cached_property
    def _captions(self) -> tuple[Caption, ...]:
        captions = []
        for tile, rect in zip(self._content.tiles, self._rects, strict=True):
            use_short_title = rect.width < _SHORT_TITLE_MAX_WIDTH * self._scale and isinstance(
                tile, Future
            )
            title_text = (
                re.split(",| (?:on|in|at) ", tile.title)[0] if use_short_title else tile.title
            )
            text = f"{tile.label}  {title_text}".strip()
            min_width, max_width = _SMALL_FONT_WIDTH_RANGE
            use_small_font = min_width < rect.width / self._scale < max_width
            scale = self._scale * (5 / 6 if use_small_font else 1)
            title, *kind_captions = Tile(rect, (), text, tile.kind, tile.color).create_captions(
                scale
            )
            # If the "synthetic" caption does not fit, the title keeps the synthetic color.
            if kind_captions and isinstance(tile, Future):
                kind_captions = [replace(kind_captions[0], color=SYNTHETIC_COLOR)]
                title = replace(title, color=TEXT_COLOR) if tile.color == SYNTHETIC_COLOR else title
            captions += [title, *kind_captions]
        return tuple(captions)


def _scale_and_round_rect(rect: Rect, factor: float) -> Rect:
    x, y, width, height = (round(length * factor) for length in vars(rect).values())
    return Rect(max(x, 0), max(y, 0), max(width, 1), max(height, 1))


def compute_tile_rects(content: FuturesContent, size: Size, scale: float) -> list[Rect]:
    """Return the rectangle of each tile on a canvas of `size` pixels."""
    bounds = Rect(0, 0, *size).shrink_by(CANVAS_MARGIN * scale)
    gap = TILE_GAP * scale
    caption_height = CAPTION_HEIGHT * scale
    tile_count = len(content.tiles)
    aspect = content.tiles[0].aspect
    if content.has_featured_tile and tile_count == 3:
        cells = _compute_featured_layout(bounds, aspect, gap, caption_height)
    else:
        cells = grid_layout.layout_grid(bounds, tile_count, aspect, gap, caption_height)
    # The source film of an analogy can have a different aspect ratio.
    return [
        cell if tile.aspect == aspect else grid_layout.layout_grid(cell, 1, tile.aspect)[0]
        for tile, cell in zip(content.tiles, cells, strict=True)
    ]


def _compute_featured_layout(
    bounds: Rect, aspect: float, gap: float, caption_height: float
) -> list[Rect]:
    """Return the largest possible main rectangle, and two small ones to its right or below it."""
    row_gap = gap + caption_height
    width_if_beside = min(
        (bounds.width - gap + aspect * row_gap / 2) / 1.5, (bounds.height - caption_height) * aspect
    )
    width_if_above = min(
        bounds.width, ((bounds.height - row_gap - caption_height) * aspect + gap / 2) / 1.5
    )
    width = max(width_if_beside, width_if_above)
    height = width / aspect
    if width_if_beside >= width_if_above:
        small_width = (height - row_gap) / 2 * aspect
        total_size = width + gap + small_width, height + caption_height
        offsets = [(width + gap, dy) for dy in (0, height - small_width / aspect)]
    else:
        small_width = (width - gap) / 2
        total_size = width, height + row_gap + small_width / aspect + caption_height
        offsets = [(dx, height + row_gap) for dx in (0, width - small_width)]
    x = bounds.x + (bounds.width - total_size[0]) / 2
    y = bounds.y + (bounds.height - total_size[1]) / 2
    small_rects = (Rect(x + dx, y + dy, small_width, small_width / aspect) for dx, dy in offsets)
    return [_scale_and_round_rect(rect, 1) for rect in (Rect(x, y, width, height), *small_rects)]
