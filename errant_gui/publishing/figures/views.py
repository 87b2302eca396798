"""The `FigureView` interface, and its implementation for the canvas modes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Protocol

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.installation.programme.frame_source import BlockingIntervalProvider
from errant_gui.project.film import Film
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.publishing.figures import captions
from errant_gui.publishing.figures.source import FigureDataSource
from errant_gui.render.scene import FrameInterpolation, Rect, Scene
from errant_gui.render.tile_layout import (
    CANVAS_MARGIN,
    CAPTION_HEIGHT,
    Tile,
    get_visible_layers,
    layout_tiles,
)
from errant_gui.render.view_state import (
    MAX_EXTRAPOLATED_FRAMES,
    RECONSTRUCTION_LAYER,
    SOURCE_LAYER,
    CanvasMode,
    SlowMotionDisplay,
    ViewState,
)
lazy from errant_gui.render.scene_builder import SceneBuilder
lazy from errant_gui.slowmo.inference import FilmExcerpt, compute_extrapolation_fields
lazy from errant_gui.slowmo.scene import build_slow_motion_scene, get_interpolation_at

_PREFERRED_HEIGHT = 480
"""About half a page, in logical pixels."""
_MAX_HEIGHT = 940
"""Largest height that leaves space on a page for a caption, in logical pixels."""

FilmPosition = tuple[Film, float] | None
"""A film and a possibly fractional frame, or None for a title card."""


class ClipScenes(NamedTuple):
    """The lazily built scenes of a clip, each with the film position that it shows."""

    rate: Fraction
    frame_count: int
    scenes: Iterator[tuple[FilmPosition, Scene]]
    is_synthetic: bool


class FigureView(Protocol):
    """A view that can be laid out at any size and position, with its caption text.

    Sizes are in device pixels; `scale` is the number of device pixels per logical pixel.
    """

    @property
    def film_position(self) -> FilmPosition:
        """Position that the still scene shows."""

    @property
    def explanation(self) -> str:
        """Body of the caption."""

    @property
    def legend_entries(self) -> Sequence[SubDictionary]:
        """Sub-dictionaries that need a legend because the scene does not label their colors."""

    def get_tile_rects(self, size: Size) -> Sequence[Rect]:
        """Return the tile rectangles on a canvas of `size` logical pixels."""

    def build_still_scene(self, size: Size, scale: float) -> Scene: ...

    def build_clip(self, frames: range, factor: int, size: Size, scale: float) -> ClipScenes: ...


def choose_canvas_height(figure_view: FigureView, width: int) -> int:
    """Return the canvas height that `figure_view` fills best, among those that fit on a page."""

    def score_height(height: int) -> float:
        tiles = figure_view.get_tile_rects((width, height))
        top = min(tile.y for tile in tiles)
        used_height = max(tile.y + tile.height for tile in tiles) + CAPTION_HEIGHT - top
        used_width = max(tile.x + tile.width for tile in tiles) - min(tile.x for tile in tiles)
        covered_fraction = sum(tile.width * (tile.height + CAPTION_HEIGHT) for tile in tiles) / (
            width * used_height
        )
        # The last term selects the shortest of several canvases with the same tiles.
        return (
            covered_fraction
            + used_width / width
            - 0.25 * abs(math.log(used_height / _PREFERRED_HEIGHT))
            - 1e-6 * height
        )

    return max(
        range(width // 5, min(round(1.5 * width), _MAX_HEIGHT) + 2 * CANVAS_MARGIN, 2),
        key=score_height,
    )


class CanvasFigureView:
    """The Decomposition, Overlay, Two channels and Slow motion views."""

    def __init__(self, data_source: FigureDataSource, mode: CanvasMode) -> None:
        self._data_source = data_source
        self._scene_builder = SceneBuilder()
        self._interpolation_source = BlockingIntervalProvider()
        self._view = view = replace(data_source.snapshot.view, mode=mode)
        self._is_slow_motion = mode is CanvasMode.SLOW_MOTION
        self._position = (
            data_source.snapshot.position if self._is_slow_motion else data_source.frame
        )
        self.film_position = data_source.film, self._position
        self._style = view.style.slow_motion_style if self._is_slow_motion else view.style
        self._hides_streaklines = self._is_slow_motion and not (
            view.show_streaklines and view.extrapolated_frames is None
        )

    def _get_sub_dictionaries(self, frame: int | None = None) -> Sequence[SubDictionary]:
        return (
            ()
            if self._hides_streaklines
            else self._data_source.get_analysis_at(frame).sub_dictionaries
        )

    def _arrange_tiles(self, view: ViewState, frame: int, size: Size, scale: float) -> list[Tile]:
        return layout_tiles(
            view,
            self._get_sub_dictionaries(frame),
            self._data_source.film.index.aspect,
            size,
            scale,
        )

    def get_tile_rects(self, size: Size) -> list[Rect]:
        unzoomed = replace(self._view, zoom=1.0, center=(0.5, 0.5))
        return [
            tile.rect for tile in self._arrange_tiles(unzoomed, self._data_source.frame, size, 1)
        ]

    @property
    def legend_entries(self) -> list[SubDictionary]:
        is_superimposed = self._view.mode in (CanvasMode.OVERLAY, CanvasMode.SLOW_MOTION)
        sub_dictionaries = self._get_sub_dictionaries()
        if not is_superimposed:
            return []
        layers = get_visible_layers(sub_dictionaries, self._view.solo_layer)
        return [sub_dictionaries[layer] for layer in layers]

    @property
    def explanation(self) -> str:
        view = self._view
        sentences = []
        if self._is_slow_motion and view.slow_motion_display is SlowMotionDisplay.FIELDS:
            sentences.append(
                "Beside the frame are the motion and the blend that the network found."
            )
        if self._hides_streaklines:
            return " ".join(sentences)
        analysis = self._data_source.get_analysis_at()
        project = self._data_source.project
        enlarged_layer = (
            view.enlarged_layer
            if view.mode in (CanvasMode.DECOMPOSITION, CanvasMode.TWO_CHANNELS)
            else None
        )
        if enlarged_layer == SOURCE_LAYER:
            return "The film's frame."
        if analysis.motion is None:
            return " ".join([*sentences, captions.STILL_SHOT_TEXT])
        total_count = len(analysis.sub_dictionaries)
        drawn_count = (
            len(get_visible_layers(analysis.sub_dictionaries, view.solo_layer))
            if enlarged_layer is None
            else 1
        )
        count_text = text_format.format_count(
            total_count, *captions.get_sub_dictionary_nouns(analysis)
        )
        if drawn_count < total_count:
            count_text = f"{drawn_count} of {count_text}"
        if enlarged_layer == RECONSTRUCTION_LAYER:
            sentences.append("Streaklines of the whole reconstructed motion.")
        else:
            shows_sum = view.mode is CanvasMode.TWO_CHANNELS and enlarged_layer is None
            sum_text = ", beside their sum" if shows_sum else ""
            sentences.append(f"Streaklines of {count_text}{sum_text}. {captions.SHARES_TEXT}")
        if view.mode is CanvasMode.OVERLAY and view.zoom > 1:
            sentences.append(f"A detail, enlarged {view.zoom:.2g}×.")
        return " ".join(
            [
                *sentences,
                captions.describe_streaklines(
                    self._style, analysis.motion.get_magnification(self._style)
                ),
                captions.describe_method(project, analysis),
            ]
        )

    @cached_property
    def _extrapolation_fields(self) -> list[Float32Array] | None:
        film = self._data_source.film
        frame = self._data_source.frame
        if self._view.extrapolated_frames is None:
            return None
        if frame == film.get_continuous_range(frame).start:
            raise ErrantError("A shot's first frame has no motion to continue. Choose a later one.")
        excerpt = FilmExcerpt.from_frame(film.path, film.index, frame)
        return compute_extrapolation_fields(
            excerpt, frame, film.get_continuous_range(frame), MAX_EXTRAPOLATED_FRAMES
        )

    def _load_images(
        self, view: ViewState, position: float, width: float
    ) -> tuple[ImageArray, FrameInterpolation]:
        film = self._data_source.film
        frame = int(position)
        extrapolation = view.extrapolated_frames
        interval = (
            self._interpolation_source(film, frame)
            if self._is_slow_motion and extrapolation is None
            else None
        )
        return get_interpolation_at(
            lambda source_frame: self._data_source.read_frame(source_frame, width),
            position,
            film.get_continuous_range(frame),
            interval,
            self._extrapolation_fields if self._is_slow_motion else None,
            extrapolation,
        )

    def _build_scene(
        self, view: ViewState, position: float, size: Size, scale: float, is_playing: bool
    ) -> Scene:
        frame = int(position)
        shot = self._data_source.film.get_shot_at(frame)
        # Without a shared dictionary, layer indices mean different motions in another shot.
        if (
            shot != self._data_source.shot
            and not self._data_source.project.settings.shared.everywhere
        ):
            view = replace(
                view,
                solo_layer=None,
                enlarged_layer=view.enlarged_layer if (view.enlarged_layer or 0) < 0 else None,
            )
        tiles = self._arrange_tiles(view, frame, size, scale)
        image, interpolation = self._load_images(
            view, position, max(tile.rect.width for tile in tiles)
        )
        motion = (
            None if self._hides_streaklines else self._data_source.get_analysis_at(frame).motion
        )
        shot_offset = position - shot.frames.start
        scene = self._scene_builder.build_scene(
            tiles,
            image,
            motion,
            self._get_sub_dictionaries(frame),
            shot_offset,
            self._style,
            size,
            scale,
        )
        return (
            build_slow_motion_scene(scene, view, interpolation, scale, is_playing)
            if self._is_slow_motion
            else scene
        )

    def build_still_scene(self, size: Size, scale: float) -> Scene:
        return self._build_scene(self._view, self._position, size, scale, is_playing=False)

    def build_clip(self, frames: range, factor: int, size: Size, scale: float) -> ClipScenes:
        film = self._data_source.film
        view = self._view
        if self._is_slow_motion:
            factor = max(factor, 2)
        if self._is_slow_motion and view.extrapolated_frames is not None:
            frame = self._data_source.frame
            step_count = MAX_EXTRAPOLATED_FRAMES * factor + 1
            extrapolated_views = (
                replace(view, extrapolated_frames=step / factor) for step in range(step_count)
            )
            extrapolated_scenes = (
                (self.film_position, self._build_scene(step_view, frame, size, scale, True))
                for step_view in extrapolated_views
            )
            return ClipScenes(film.index.rate, step_count, extrapolated_scenes, is_synthetic=True)
        for shot in film.get_shots_in(frames):  # Fail on an unanalyzed shot before encoding starts.
            self._get_sub_dictionaries(shot.frames.start)

        def iter_scenes() -> Iterator[tuple[FilmPosition, Scene]]:
            for frame in frames:
                # Convert a variable rate to a constant one by repeating frames for their duration.
                start_step, stop_step = (
                    round(film.index.get_frame_time(boundary_frame) * film.index.rate * factor)
                    for boundary_frame in (frame, frame + 1)
                )
                for step in range(stop_step - start_step):
                    position = frame + step / (stop_step - start_step)
                    yield (film, frame), self._build_scene(view, position, size, scale, True)

        seconds = film.index.get_frame_time(frames.stop) - film.index.get_frame_time(frames.start)
        frame_count = max(round(seconds * film.index.rate * factor), 1)
        return ClipScenes(film.index.rate, frame_count, iter_scenes(), self._is_slow_motion)
