"""The tempograms of a shot and of its sub-dictionaries."""

import numpy as np
lazy import cv2

from errant_gui.project.export_checks import translate_cache_errors
from errant_gui.publishing.figures import captions
from errant_gui.publishing.figures.axes import PlotAxes
from errant_gui.publishing.figures.page import SMALL_FONT_SIZE, FigurePage
from errant_gui.publishing.figures.plots import (
    AXIS_LABEL_WIDTH,
    draw_thumbnails,
    get_moving_shot_analysis,
)
from errant_gui.publishing.figures.source import FigureDataSource
from errant_gui.render import palette
from errant_gui.render.scene import Rect
from errant_gui.render.tile_layout import get_sub_dictionary_color, get_visible_layers
from errant_gui.render.vector.drawing import ImageItem, PolylinesItem, TextItem
from errant_gui.render.vector.text_metrics import elide_text
lazy from errant_gui.project.tempo import list_sub_dictionary_signals, load_shot_signal
lazy from errant_gui.render.tempogram import (
    PERIOD_TICKS_SECONDS,
    colorize_tempogram,
    get_period_height,
)


def draw_tempo(page: FigurePage, data_source: FigureDataSource) -> str:
    """Plot one tempogram for the shot and one per sub-dictionary, and return the caption's body."""
    analysis = get_moving_shot_analysis(data_source)
    project, film, frames = data_source.project, analysis.film, analysis.shot.frames
    inputs = film, analysis.shot, project.settings
    with translate_cache_errors(project, film):
        rows = [("Whole shot", palette.TEXT_COLOR, load_shot_signal(project.results, *inputs))]
    signals = list_sub_dictionary_signals(analysis.decomposition, *inputs)
    solo_layer = data_source.snapshot.view.solo_layer
    for layer in get_visible_layers(analysis.sub_dictionaries, solo_layer):
        item = analysis.sub_dictionaries[layer]
        rows.append(
            (f"{item.number}  {item.title}", get_sub_dictionary_color(item), signals[layer])
        )
    colors = page.colors
    width = page.width - AXIS_LABEL_WIDTH
    time_limits = film.index.get_frame_time(frames.start), film.index.get_frame_time(frames.stop)
    draw_thumbnails(page, data_source, width)
    for title, screen_color, signal in rows:
        color, tempo = colors.map_color(screen_color), signal.estimate_tempo()
        box = Rect(page.left + AXIS_LABEL_WIDTH, page.bottom + 22, width, max(300 / len(rows), 58))
        axes = PlotAxes(page, box, time_limits)
        background_color = colors.blend_with_background(screen_color, 0.04)
        image = colorize_tempogram(signal.compute_tempogram(), background_color, color)
        size = round(2 * box.width), round(2 * box.height)
        page.items += [
            ImageItem(box, np.asarray(cv2.resize(image, size), np.uint8)),
            TextItem(box.x, box.y - 9, elide_text(title, 12, width - 130), color),
            TextItem(page.right, box.y - 9, str(tempo), colors.faint_color, align=1.0),
        ]
        for period in PERIOD_TICKS_SECONDS:
            y = axes.to_page_coordinates(0, get_period_height(period))[0, 1]
            page.items.append(
                TextItem(box.x - 5, y, f"{period:g}", colors.faint_color, SMALL_FONT_SIZE - 1, 1.0)
            )
        if tempo.period:
            line = axes.to_page_coordinates(time_limits, get_period_height(tempo.period))
            page.items.append(PolylinesItem([line], colors.text_color, 0.6))
        page.bottom = box.y + box.height
    axes.draw_timecode_ticks(film)
    page.bottom += 20
    return (
        "Tempograms: how well the motion at each moment matches itself one period later, from "
        "none (blank) to fully (solid colour). Periods are in seconds, on a logarithmic scale. A "
        f"line marks the dominant period. {captions.describe_method(project, analysis)}"
    )
