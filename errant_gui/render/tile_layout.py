"""The tiles of each view mode, with their positions and captions. It does not import numba."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.core.types import ImageArray, Size
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.render import grid_layout, palette
from errant_gui.render.scene import Caption, ImagePanel, Rect, Scene
from errant_gui.render.view_state import (
    RECONSTRUCTION_LAYER,
    SOURCE_LAYER,
    CanvasMode,
    SlowMotionDisplay,
    ViewState,
)

CANVAS_MARGIN = 14
TILE_GAP = 8
CAPTION_HEIGHT = 22
_MARKED_FILM_BRIGHTNESS = 0.6
_SMALL_TILE_WIDTH = 130
"""In logical pixels."""


@dataclass(frozen=True)
class Tile:
    """A rectangle of the canvas that shows the frame, with its streaklines and captions."""

    rect: Rect
    layers: tuple[int, ...]
    """The layers whose streaklines are drawn; empty for the film alone."""
    title: str = ""
    detail: str = ""
    color: str = palette.TEXT_COLOR
    click_layer: int | None = None
    marked_layer: int | None = None
    """The layer whose region is outlined."""

    def create_captions(self, pixel_ratio: float) -> list[Caption]:
        """Return the captions below the tile: title on the left and, if it fits, detail right."""
        rect = self.rect
        caption_rect = Rect(rect.x, rect.y + rect.height, rect.width, CAPTION_HEIGHT * pixel_ratio)
        font_size = (12 if rect.width > _SMALL_TILE_WIDTH * pixel_ratio else 10) * pixel_ratio
        detail_width = (len(self.detail) + 3) * font_size * 0.5 if self.detail else 0
        if detail_width >= 0.7 * rect.width:
            detail_width = 0
        title = Caption(
            replace(caption_rect, width=rect.width - detail_width),
            self.title,
            self.color,
            font_size,
        )
        detail = Caption(
            caption_rect,
            self.detail if detail_width else "",
            palette.FAINT_TEXT_COLOR,
            font_size,
            align=1,
        )
        return [caption for caption in (title, detail) if caption.text]


def get_sub_dictionary_color(sub_dictionary: SubDictionary) -> str:
    return sub_dictionary.color or palette.get_palette_color(sub_dictionary.color_index)


def get_visible_layers(
    sub_dictionaries: Sequence[SubDictionary], solo_layer: int | None
) -> list[int]:
    if solo_layer is not None and solo_layer < len(sub_dictionaries):
        return [solo_layer]
    return [
        layer
        for layer, sub_dictionary in enumerate(sub_dictionaries)
        if not sub_dictionary.is_hidden
    ]


def _create_tile(
    rect: Rect, layer: int, sub_dictionaries: Sequence[SubDictionary], pixel_ratio: float
) -> Tile:
    if layer == SOURCE_LAYER:
        return Tile(rect, (), "Film", click_layer=layer)
    if layer == RECONSTRUCTION_LAYER:
        return Tile(
            rect,
            (RECONSTRUCTION_LAYER,),
            "Reconstruction",
            "all together",
            palette.RECONSTRUCTION_COLOR,
            layer,
        )
    sub_dictionary = sub_dictionaries[layer]
    # A small tile shows either a custom name or the percentage, and never a description.
    name = sub_dictionary.title
    percentage = sub_dictionary.percentage
    if rect.width <= _SMALL_TILE_WIDTH * pixel_ratio:
        if sub_dictionary.name:
            percentage = ""
        else:
            name = ""
    return Tile(
        rect,
        (layer,),
        f"{sub_dictionary.number}  {name}".strip(),
        percentage,
        get_sub_dictionary_color(sub_dictionary),
        layer,
    )


def _layout_slow_motion_tiles(
    box: Rect,
    display: SlowMotionDisplay,
    layers: tuple[int, ...],
    aspect_ratio: float,
    pixel_ratio: float,
) -> list[Tile]:
    gap = TILE_GAP * pixel_ratio
    caption_height = CAPTION_HEIGHT * pixel_ratio
    if display is not SlowMotionDisplay.FIELDS:
        return [Tile(grid_layout.layout_grid(box, 1, aspect_ratio, gap, caption_height)[0], layers)]
    # The main tile is as tall as the two field tiles stacked beside it.
    field_width = min(
        (box.width - gap - aspect_ratio * (gap + caption_height)) / 3,
        aspect_ratio * ((box.height - gap) / 2 - caption_height),
    )
    field_width = max(round(field_width), 1)
    field_height = max(round(field_width / aspect_ratio), 1)
    main_height = 2 * field_height + gap + caption_height
    main_width = round(main_height * aspect_ratio)
    x = round(box.x + (box.width - main_width - gap - field_width) / 2)
    y = round(box.y + (box.height - main_height - caption_height) / 2)
    return [
        Tile(Rect(x, y, main_width, main_height), layers),
        Tile(
            Rect(x + main_width + gap, y, field_width, field_height),
            (),
            "Motion",
            "hue is direction",
        ),
        Tile(
            Rect(x + main_width + gap, y + main_height - field_height, field_width, field_height),
            (),
            "Blend",
            "blue is earlier",
        ),
    ]


def layout_tiles(
    view: ViewState,
    sub_dictionaries: Sequence[SubDictionary],
    aspect_ratio: float,
    canvas_size: Size,
    pixel_ratio: float,
) -> list[Tile]:
    """Return the tiles of `view` for a canvas of `canvas_size` device pixels."""
    sub_dictionaries = tuple(sub_dictionaries)
    return list(_compute_layout(view, sub_dictionaries, aspect_ratio, canvas_size, pixel_ratio))


@lru_cache(maxsize=2)
def _compute_layout(
    view: ViewState,
    sub_dictionaries: tuple[SubDictionary, ...],
    aspect_ratio: float,
    canvas_size: Size,
    pixel_ratio: float,
) -> list[Tile]:
    box = Rect(0, 0, *canvas_size).shrink_by(CANVAS_MARGIN * pixel_ratio)

    def create_tile_grid(area: Rect, layers: Sequence[int]) -> list[Tile]:
        rects = grid_layout.layout_grid(
            area, len(layers), aspect_ratio, TILE_GAP * pixel_ratio, CAPTION_HEIGHT * pixel_ratio
        )
        return [
            _create_tile(rect, layer, sub_dictionaries, pixel_ratio)
            for rect, layer in zip(rects, layers, strict=True)
        ]

    layers = get_visible_layers(sub_dictionaries, view.solo_layer)
    if view.mode is CanvasMode.SLOW_MOTION:
        streakline_layers = (
            tuple(layers) if view.show_streaklines and view.extrapolated_frames is None else ()
        )
        return _layout_slow_motion_tiles(
            box, view.slow_motion_display, streakline_layers, aspect_ratio, pixel_ratio
        )
    if view.mode is CanvasMode.OVERLAY or not sub_dictionaries:
        (rect,) = grid_layout.layout_grid(box, 1, aspect_ratio)
        if view.mode is CanvasMode.OVERLAY:
            rect = grid_layout.zoom_rect(rect, view.zoom, view.center)
        return [Tile(rect, tuple(layers))]
    if view.enlarged_layer is not None and view.enlarged_layer < len(sub_dictionaries):
        return create_tile_grid(box, [view.enlarged_layer])
    if view.mode is CanvasMode.TWO_CHANNELS:
        left, right = grid_layout.split_left_right(box, 2 * TILE_GAP * pixel_ratio)
        return create_tile_grid(left, layers or [SOURCE_LAYER]) + create_tile_grid(
            right, [RECONSTRUCTION_LAYER]
        )
    return create_tile_grid(box, [SOURCE_LAYER, *layers])


def mark_selected_layer(tiles: Sequence[Tile], layer: int | None, layer_count: int) -> list[Tile]:
    """Return `tiles` with `layer` marked on the film's tile and on the tiles that draw it."""
    if layer is None or layer >= layer_count:
        return list(tiles)
    return [
        replace(tile, marked_layer=layer)
        if layer in tile.layers or tile.click_layer in (SOURCE_LAYER, RECONSTRUCTION_LAYER)
        else tile
        for tile in tiles
    ]


def _get_brightness(tile: Tile, dim: float) -> float:
    if tile.layers:
        return 1 - dim
    return 1.0 if tile.marked_layer is None else _MARKED_FILM_BRIGHTNESS


def build_base_scene(
    tiles: Sequence[Tile],
    image: ImageArray | None,
    style: StreaklineStyle,
    canvas_size: Size,
    pixel_ratio: float,
) -> Scene:
    """Return the scene without streaklines. Tiles that will have streaklines are dimmed."""
    panels, captions = _create_panels_and_captions(tuple(tiles), style.dim, pixel_ratio)
    return Scene(canvas_size, image, panels, captions=captions)


@lru_cache(maxsize=8)
def _create_panels_and_captions(
    tiles: tuple[Tile, ...], dim: float, pixel_ratio: float
) -> tuple[tuple[ImagePanel, ...], tuple[Caption, ...]]:
    brightnesses = (_get_brightness(tile, dim) for tile in tiles)
    panels = tuple(
        ImagePanel(tile.rect, brightness, brightness**1.5, tile.click_layer)
        for tile, brightness in zip(tiles, brightnesses, strict=True)
    )
    captions = tuple(caption for tile in tiles for caption in tile.create_captions(pixel_ratio))
    return panels, captions
