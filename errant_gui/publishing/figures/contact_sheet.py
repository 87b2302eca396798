"""Contact sheet: the streaklines of a shot at evenly spaced frames."""

import math

import numpy as np

from errant_gui.publishing.figures import captions
from errant_gui.publishing.figures.page import FigurePage
from errant_gui.publishing.figures.source import FigureDataSource
from errant_gui.publishing.figures.vectorize import scale_rect
from errant_gui.render.scene import Rect
from errant_gui.render.tile_layout import CAPTION_HEIGHT, TILE_GAP, Tile, get_visible_layers
lazy from errant_gui.render.scene_builder import SceneBuilder

_DIMMING_SCALE = 0.85
"""Multiplier of the style's `dim`, since the frames matter more here than in other views."""


def _compute_cell_rects(page: FigurePage, cell_count: int, aspect: float) -> list[Rect]:
    """Return a grid of cells, preferring full rows and a height of about 540 logical pixels."""

    def get_tile_height(column_count: int) -> float:
        return (page.width - TILE_GAP * (column_count - 1)) / column_count / aspect

    def get_grid_height(column_count: int) -> float:
        return (
            math.ceil(cell_count / column_count)
            * (get_tile_height(column_count) + CAPTION_HEIGHT + TILE_GAP)
            - TILE_GAP
        )

    def compute_layout_cost(column_count: int) -> float:
        return abs(math.log(get_grid_height(column_count) / 540)) + 0.2 * (
            -cell_count % column_count
        )

    column_count = min(range(1, min(cell_count, page.width // 70) + 1), key=compute_layout_cost)
    column_pitch = (page.width + TILE_GAP) / column_count
    tile_height = get_tile_height(column_count)
    return [
        Rect(
            page.left + column * column_pitch,
            row * (tile_height + CAPTION_HEIGHT + TILE_GAP),
            column_pitch - TILE_GAP,
            tile_height,
        )
        for row, column in (divmod(cell_index, column_count) for cell_index in range(cell_count))
    ]


def draw_contact_sheet(page: FigurePage, data_source: FigureDataSource) -> str:
    """Draw the contact sheet on `page`, and return the body of its caption."""
    analysis = data_source.get_analysis_at()
    view = data_source.snapshot.view
    scale = page.scale
    film = analysis.film
    frames = analysis.shot.frames
    scene_builder = SceneBuilder()
    frame_offsets = np.linspace(0, len(frames) - 1, min(page.settings.moments, len(frames)))
    cells = _compute_cell_rects(page, len(frame_offsets), film.index.aspect)
    layers = get_visible_layers(analysis.sub_dictionaries, view.solo_layer)
    size = page.get_scene_size(cells[-1].y + cells[-1].height + CAPTION_HEIGHT)
    style = view.style.changed(dim=view.style.dim * _DIMMING_SCALE)
    for frame_offset, cell in zip(np.round(frame_offsets).astype(int).tolist(), cells, strict=True):
        rect = scale_rect(cell, scale)
        frame = frames[frame_offset]
        # The first frame has no streaklines.
        tile = Tile(rect, tuple(layers) if frame_offset else (), film.get_timecode(frame))
        image = data_source.read_frame(frame, rect.width)
        page.add_scene(
            scene_builder.build_scene(
                [tile],
                image,
                analysis.motion,
                analysis.sub_dictionaries,
                frame_offset,
                style,
                size,
                scale,
            )
        )
    page.add_sub_dictionary_legend([analysis.sub_dictionaries[layer] for layer in layers])
    summary = (
        f"{len(frame_offsets)} frames at even steps, with the streaklines as they stand in each."
    )
    if analysis.motion is None:
        return f"{len(frame_offsets)} frames at even steps. {captions.STILL_SHOT_TEXT}"
    streaklines_text = captions.describe_streaklines(
        style, analysis.motion.get_magnification(style)
    )
    method_text = captions.describe_method(data_source.project, analysis)
    return f"{summary} {captions.SHARES_TEXT} {streaklines_text} {method_text}"
