"""Construction of the scene for one frame of a shot, including its streaklines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from errant_gui.core.project_settings import SeedingMode, StreaklineStyle
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.media.reader import FilmReader
from errant_gui.motion import seeds
from errant_gui.motion.decomposition import Decomposition
from errant_gui.motion.grid import GRID_COLUMNS, GRID_ROWS, UNIT_WIDTH, join_signs
from errant_gui.motion.seeds import generate_uniform_seeds
from errant_gui.motion.streaklines import Tracer
from errant_gui.project.film import Film, Shot
from errant_gui.project.sub_dictionaries import SubDictionary, compute_speed_map
from errant_gui.render import palette
from errant_gui.render.region_highlight import create_region_ribbons
from errant_gui.render.ribbons import RibbonBuffer
from errant_gui.render.scene import Rect, RgbColor, Scene
from errant_gui.render.tile_layout import Tile, build_base_scene, get_sub_dictionary_color
from errant_gui.render.view_state import RECONSTRUCTION_LAYER

_MAX_TRACE_STEPS = 1024
"""A trail of more frames than this is traced with several frames per step."""
_TARGET_LINE_LENGTH = 230
"""Typical line length that automatic magnification aims for, in an image 960 pixels wide."""
_MAX_AUTO_MAGNIFICATION = 12
_FULL_MAGNIFICATION_SPEED = 0.1
"""Below this peak speed, in widths per second, the magnification limit falls in proportion."""
_MAX_SAMPLED_PAIRS = 256
_CORNER_DETECTION_WIDTH = 640

_REFERENCE_TILE_SIZE = 700.0
"""Side, in logical pixels, of a square with the area of a full-size tile."""


@dataclass(frozen=True, eq=False)
class ShotMotion:
    """The data needed to draw a shot's streaklines."""

    decomposition: Decomposition
    aspect_ratio: float
    frame_rate: float
    load_first_frame: Callable[[], ImageArray]
    """Returns the shot's first frame in grayscale, for corner detection."""

    @classmethod
    def from_shot(cls, film: Film, shot: Shot, decomposition: Decomposition) -> ShotMotion:
        aspect_ratio = film.index.aspect

        @cache
        def load_first_frame() -> ImageArray:
            size = _CORNER_DETECTION_WIDTH, max(round(_CORNER_DETECTION_WIDTH / aspect_ratio), 8)
            with FilmReader(film.path, film.index) as reader:
                return reader.frame(shot.frames.start, size, gray=True)

        return cls(decomposition, aspect_ratio, float(film.index.rate), load_first_frame)

    @property
    def image_size(self) -> tuple[float, float]:
        return UNIT_WIDTH, UNIT_WIDTH / self.aspect_ratio

    def get_layer_columns(self, layer: int) -> np.ndarray:
        labels = self.decomposition.labels
        return np.flatnonzero((labels == layer) | (layer == RECONSTRUCTION_LAYER))

    def get_trail_length(self, style: StreaklineStyle) -> int:
        """Return the trail length in frames."""
        pair_count = self.decomposition.H.shape[1]
        return max(pair_count if style.trail is None else round(style.trail * self.frame_rate), 2)

    def get_magnification(self, style: StreaklineStyle) -> float:
        """Return one factor for the whole shot, so that its sub-dictionaries are comparable."""
        if style.magnify is not None:
            return style.magnify
        typical_length = self._typical_speed * min(
            self.get_trail_length(style), self.decomposition.H.shape[1]
        )
        # The motion of a nearly static shot is mostly noise, which must not fill the picture.
        limit = _MAX_AUTO_MAGNIFICATION * min(self._peak_speed / _FULL_MAGNIFICATION_SPEED, 1)
        return float(max(round(min(_TARGET_LINE_LENGTH / max(typical_length, 1e-6), limit)), 1))

    @cached_property
    def _peak_speed(self) -> float:
        """95th percentile over time of the fastest flowpoint's speed, in widths per second."""
        H = self.decomposition.H
        flow = join_signs(
            self.decomposition.W @ H[:, :: math.ceil(H.shape[1] / _MAX_SAMPLED_PAIRS)]
        )
        speeds = np.linalg.norm(flow, axis=-1).max(axis=(1, 2))
        return float(np.quantile(speeds, 0.95)) * self.frame_rate / UNIT_WIDTH

    @cached_property
    def _typical_speed(self) -> float:
        """Mean speed of the sub-dictionaries, weighted towards the flowpoints where they move."""
        decomposition = self.decomposition
        speed_maps = [
            compute_speed_map(decomposition, self.get_layer_columns(layer))
            for layer in range(decomposition.parts)
        ]
        return float(
            decomposition.shares
            @ [(speeds**2).sum() / np.maximum(speeds.sum(), 1e-12) for speeds in speed_maps]
        )


class LayerStreaklines:
    """The streaklines of one layer: a sub-dictionary or the full reconstruction."""

    def __init__(
        self, motion: ShotMotion, layer: int, line_count: int, style: StreaklineStyle
    ) -> None:
        columns = motion.get_layer_columns(layer)
        W = motion.decomposition.W[:, columns]
        H = motion.decomposition.H[columns]
        trail_length = motion.get_trail_length(style)
        pair_count = H.shape[1]
        self._frames_per_step = math.ceil(min(trail_length, pair_count) / _MAX_TRACE_STEPS)
        # In a whole-shot trail the oldest particles stay visible, as in the original artwork.
        self._lifetime_steps = np.float32(
            trail_length / self._frames_per_step * (1.5 if style.trail is None else 1)
        )
        basis = join_signs(W).reshape(len(columns), -1) * motion.get_magnification(style)
        weights = np.add.reduceat(H, np.arange(0, pair_count, self._frames_per_step), axis=1).T

        def get_fields(start: int, stop: int) -> Float32Array:
            flat_fields: Float32Array = weights[start:stop] @ basis
            return flat_fields.reshape(-1, GRID_ROWS, GRID_COLUMNS, 2)

        seed_points = _generate_seeds(motion, layer, line_count, style.seeding) * np.array(
            motion.image_size, np.float32
        )
        trail_steps = math.ceil(trail_length / self._frames_per_step)
        self._tracer = Tracer(
            get_fields, len(weights), seed_points, motion.image_size[1], trail_steps
        )

    def trace_to(self, frame: float) -> tuple[Float32Array, Float32Array]:
        """Return the points (particles, lines, 2) and ages in [0, 1] at the shot's `frame`.

        The caller must not modify the points.
        """
        points, ages = self._tracer.trace_to(frame / self._frames_per_step)
        return points, ages / self._lifetime_steps


def _generate_seeds(
    motion: ShotMotion, layer: int, seed_count: int, seeding: SeedingMode
) -> Float32Array:
    match seeding:
        case SeedingMode.MOTION:
            speeds = compute_speed_map(motion.decomposition, motion.get_layer_columns(layer))
            return seeds.generate_motion_seeds(speeds, seed_count)
        case SeedingMode.SPREAD:
            return seeds.generate_spread_corner_seeds(motion.load_first_frame(), seed_count)
        case SeedingMode.CORNERS:
            return seeds.generate_corner_seeds(motion.load_first_frame(), seed_count)
        case SeedingMode.EVEN:
            return seeds.generate_uniform_seeds(seed_count)


def _compute_detail_scale(tile: Tile, canvas_size: Size, pixel_ratio: float) -> float:
    """Return the tile's size relative to a full-size one, quantized so resizing keeps the seeds."""
    side = (
        math.sqrt(min(tile.rect.width * tile.rect.height, canvas_size[0] * canvas_size[1]))
        / pixel_ratio
    )
    return float(2 ** (round(3 * math.log2(max(side, 1) / _REFERENCE_TILE_SIZE)) / 3))


@lru_cache(maxsize=4)
def _get_region_ribbons(
    motion: SubDictionary, rect: Rect, canvas_size: Size, pixel_ratio: float, with_arrows: bool
) -> list[Float32Array]:
    color = palette.to_rgb(get_sub_dictionary_color(motion))
    return create_region_ribbons(motion.pattern, color, rect, canvas_size, pixel_ratio, with_arrows)


def compile_streakline_kernels() -> None:
    """Trace a dummy streakline, so that numba has compiled before the first shot is analyzed."""
    tracer = Tracer(
        lambda *_: np.zeros((1, GRID_ROWS, GRID_COLUMNS, 2), np.float32),
        1,
        generate_uniform_seeds(2),
        1.0,
        2,
    )
    box = Rect(0, 0, 1, 1)
    RibbonBuffer().add_lines(*tracer.at(1), (1, 1), box, box, (1, 1, 1), 1, 1)


class _LineSet(NamedTuple):
    """One layer in one tile."""

    streaklines: LayerStreaklines
    rect: Rect
    color: RgbColor
    line_width: float


class SceneBuilder:
    """Builds scenes. It caches the last scene's particles, so the next frame costs one step."""

    def __init__(self) -> None:
        self._streaklines: dict[tuple[object, ...], LayerStreaklines] = {}
        self._line_sets_key: tuple[object, ...] = ()
        self._line_sets: list[_LineSet] = []
        self._ribbon_buffer = RibbonBuffer()

    def build_scene(
        self,
        tiles: Sequence[Tile],
        image: ImageArray | None,
        motion: ShotMotion | None,
        sub_dictionaries: Sequence[SubDictionary],
        frame: float,
        style: StreaklineStyle,
        canvas_size: Size,
        pixel_ratio: float,
    ) -> Scene:
        """Return the scene at `frame`, which is relative to the shot and may be fractional."""
        scene = build_base_scene(tiles, image, style, canvas_size, pixel_ratio)
        if motion is None:
            self._streaklines = {}
            self._line_sets_key = ()
            self._line_sets = []
            return scene
        key = tuple(tiles), motion, tuple(sub_dictionaries), style, canvas_size, pixel_ratio
        if key != self._line_sets_key:
            self._line_sets = self._create_line_sets(*key)
            self._line_sets_key = key
        canvas_rect = Rect(0, 0, *canvas_size)
        for streaklines, rect, color, line_width in self._line_sets:
            points, ages = streaklines.trace_to(frame)
            self._ribbon_buffer.add_lines(
                points, ages, motion.image_size, rect, canvas_rect, color, line_width, pixel_ratio
            )
        ribbons = [self._ribbon_buffer.take_vertices()]
        for tile in tiles:
            if tile.marked_layer is not None:
                marked = sub_dictionaries[tile.marked_layer]
                ribbons += _get_region_ribbons(
                    marked, tile.rect, canvas_size, pixel_ratio, not tile.layers
                )
        return replace(scene, ribbons=np.concatenate(ribbons) if ribbons[1:] else ribbons[0])

    def _create_line_sets(
        self,
        tiles: Sequence[Tile],
        motion: ShotMotion,
        sub_dictionaries: Sequence[SubDictionary],
        style: StreaklineStyle,
        canvas_size: Size,
        pixel_ratio: float,
    ) -> list[_LineSet]:
        previous_streaklines = self._streaklines
        self._streaklines = {}
        line_sets = []
        for tile in tiles:
            detail_scale = _compute_detail_scale(tile, canvas_size, pixel_ratio)
            line_width = style.width * pixel_ratio * max(1.05 * detail_scale**0.3, 0.95)
            # The dominant motion is drawn first, so that weaker motions are drawn over it.
            for layer in tile.layers:
                layer_count = 2 if layer == RECONSTRUCTION_LAYER else len(tile.layers)
                line_count = (
                    round(style.density * min(detail_scale, 2) ** 1.2 / layer_count**0.7) + 1
                )
                cache_key = motion, layer, line_count, style.trail, style.magnify, style.seeding
                streaklines = previous_streaklines.get(cache_key) or LayerStreaklines(
                    motion, layer, line_count, style
                )
                self._streaklines[cache_key] = streaklines
                color = (
                    palette.RECONSTRUCTION_COLOR
                    if layer == RECONSTRUCTION_LAYER
                    else get_sub_dictionary_color(sub_dictionaries[layer])
                )
                line_sets.append(
                    _LineSet(streaklines, tile.rect, palette.to_rgb(color), line_width)
                )
        return line_sets
