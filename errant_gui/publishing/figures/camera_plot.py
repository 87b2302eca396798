"""The figure of a shot's camera movement: its segments, its path and the shares of motion."""

import numpy as np

from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Float64Array
from errant_gui.project.export_checks import translate_cache_errors
from errant_gui.project.film import Film
from errant_gui.project.velocities import SPEED_UNIT_SYMBOL, compute_pair_durations
from errant_gui.publishing.figures.axes import PlotAxes, round_up_axis_limit
from errant_gui.publishing.figures.page import SMALL_FONT_SIZE, FigurePage
from errant_gui.publishing.figures.plots import AXIS_LABEL_WIDTH, draw_thumbnails
from errant_gui.publishing.figures.source import FigureDataSource
from errant_gui.render import palette
from errant_gui.render.scene import Rect
from errant_gui.render.vector.drawing import PolylinesItem, TextItem
from errant_gui.render.vector.text_metrics import measure_text_width
lazy from errant_gui.motion.camera_features import CameraFeatures
lazy from errant_gui.project.camera_movement import CameraSegment, compute_camera_track

_PLOT_HEIGHT = 54
_PATH_PLOTS = (
    ("Pan, in picture widths (right is positive)", 1, 0.05),
    ("Tilt, in picture widths (up is positive)", 1, 0.05),
    ("Zoom, in doublings of magnification", 1 / np.log(2), 0.1),
    ("Roll, in degrees (clockwise is positive)", 180 / np.pi, 5),
)
"""Title, unit conversion and smallest axis limit of each column of `CameraFeatures.steps`."""


def _add_axes(
    page: FigurePage, title: str, times: Float64Array, limits: tuple[float, float], height: float
) -> PlotAxes:
    box = Rect(
        page.left + AXIS_LABEL_WIDTH, page.bottom + 24, page.width - AXIS_LABEL_WIDTH, height
    )
    page.items.append(TextItem(box.x, box.y - 10, title, page.colors.text_color, SMALL_FONT_SIZE))
    page.bottom = box.y + box.height
    return PlotAxes(page, box, (times[0], times[-1]), limits)


def _draw_segment(axes: PlotAxes, film: Film, segment: CameraSegment) -> None:
    colors = axes.page.colors
    start, stop = map(film.index.get_frame_time, (segment.frames.start, segment.frames.stop))
    color = colors.blend_with_background(palette.CAMERA_COLORS[segment.movement], 0.4)
    axes.draw_bars([start], [stop], [0], [1], color)
    (left, y), (right, _) = axes.to_page_coordinates([start, stop], 0.5)
    text = f"{segment.movement}{'*' if segment.is_corrected else ''}"
    if measure_text_width(text, SMALL_FONT_SIZE) + 4 < right - left:
        label = TextItem((left + right) / 2, y, text, colors.text_color, SMALL_FONT_SIZE, 0.5)
        axes.page.items.append(label)


def draw_camera_movement(page: FigurePage, data_source: FigureDataSource) -> str:
    """Plot the camera movement of the current shot, and return the caption's body."""
    project, film, shot = data_source.project, data_source.film, data_source.shot
    with translate_cache_errors(project, film):
        track = compute_camera_track(project, film, project.settings)
    summary = track.summarize_shot(film, shot, project.settings)
    if summary is None:
        raise ErrantError(f"Shot {shot.number} is excluded or not analysed yet. Choose another.")
    pairs = slice(shot.pairs.start, shot.pairs.stop)
    features = CameraFeatures(track.features[pairs] * (track.labels[pairs, None] > 0))
    frames = range(shot.frames.start, shot.frames.stop + 1)
    times = np.array([film.index.get_frame_time(frame) for frame in frames])
    draw_thumbnails(page, data_source, page.width - AXIS_LABEL_WIDTH)
    axes = _add_axes(page, "Camera movement", times, (0, 1), 18)
    for segment in track.list_segments(film, shot, project.settings):
        _draw_segment(axes, film, segment)
    for (title, scale, min_limit), steps in zip(_PATH_PLOTS, features.steps.T, strict=True):
        path = np.insert(steps.cumsum(), 0, 0) * scale
        limit = round_up_axis_limit(max(float(abs(path).max()), min_limit))
        axes = _add_axes(page, title, times, (-limit, limit), _PLOT_HEIGHT)
        for value in (-limit, 0, limit):
            axes.draw_grid_line(value, f"{value:g}")
        line = axes.to_page_coordinates(times[:-1], path)
        page.items.append(PolylinesItem([line], page.colors.text_color, 1.2))
    durations = compute_pair_durations(film.index, shot.pairs)
    speeds = np.array([features.camera_distance, features.figure_distance]) / durations
    limit = round_up_axis_limit(float(speeds.max()))
    for index, owner in enumerate(("camera's", "figures'")):
        title = f"Speed of the {owner} motion, in {SPEED_UNIT_SYMBOL}"
        axes = _add_axes(page, title, times, (0, limit), _PLOT_HEIGHT)
        color = page.colors.map_color(palette.get_palette_color(index))
        axes.draw_curve(times[:-2], speeds[index], color)
        axes.draw_y_axis(f"{limit:g}")
    axes.draw_timecode_ticks(film)
    page.bottom += 20
    note = " An asterisk marks a label that was corrected by hand." if summary.is_corrected else ""
    return f"Camera: {summary}. Movements are named for what the camera does.{note}"
