"""Tessellation of streaklines into one triangle strip of smooth, tapered ribbons.

The level of detail is adaptive: particles within a few pixels are merged, long segments are
subdivided along a spline, and lines that are too short or too faint are skipped.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from errant_gui.core.simd import LANE_COUNT
from errant_gui.core.types import Float32Array, Int64Array
from errant_gui.motion.streaklines import MAX_PARTICLES_PER_LINE
from errant_gui.render.scene import FLOATS_PER_VERTEX, Rect, RgbColor
from errant_gui.render.software import kernels
from errant_gui.render.tessellation import control_points, density, strip

LineGroup = tuple[RgbColor, Int64Array]
"""A color, and the indices of the lines that have it."""

_MIN_CAPACITY = 2048
"""In vertices."""


class RibbonBuffer:
    """Vertex buffer that accumulates the ribbons of one scene."""

    def __init__(self) -> None:
        self._vertices = np.empty((_MIN_CAPACITY, FLOATS_PER_VERTEX), np.float32)
        self._vertex_count = 0
        self._max_particle_count = self._max_line_count = 0
        self._get_density_buffer = lru_cache(2)(density.create_density_buffer)
        # This runs on a worker thread. Compile now, so the main thread never waits for numba.
        kernels.compile_raster_kernels()

    def add_lines(
        self,
        points: Float32Array,
        ages: Float32Array,
        image_size: tuple[float, float],
        rect: Rect,
        canvas_rect: Rect,
        color: RgbColor,
        line_width: float,
        pixel_ratio: float,
    ) -> None:
        """Append the ribbons of a set of streaklines.

        Parameters
        ----------
        points : Particle positions (particles, lines, 2), in the units of `image_size`.
        ages : Age of each particle, from 0 to 1 over the trail.
        rect : Destination of the image, in device pixels. Lines are clipped to it and to
            `canvas_rect`.
        line_width : Width in device pixels.
        pixel_ratio : Device pixels per logical pixel.
        """
        groups = [(color, np.arange(points.shape[1]))]
        self.add_line_groups(
            points, ages, image_size, rect, canvas_rect, groups, line_width, pixel_ratio
        )

    def add_line_groups(
        self,
        points: Float32Array,
        ages: Float32Array,
        image_size: tuple[float, float],
        rect: Rect,
        canvas_rect: Rect,
        groups: Sequence[LineGroup],
        line_width: float,
        pixel_ratio: float,
        opacity: float = 1.0,
        min_length_scale: float = 1.0,
    ) -> None:
        """Like `add_lines`, with one color for each of `groups`.

        `min_length_scale` multiplies the length below which a line fades out.
        """
        particle_count, line_count, _ = points.shape
        if particle_count < 2 or not line_count:
            return
        # Each other argument type would make numba compile again.
        points = np.ascontiguousarray(points, np.float32).reshape(particle_count, -1)
        line_width = float(line_width)
        pixel_ratio = float(pixel_ratio)
        x, y, width, height = float(rect.x), float(rect.y), float(rect.width), float(rect.height)
        clip_box = (
            max(x, float(canvas_rect.x)),
            max(y, float(canvas_rect.y)),
            min(x + width, float(canvas_rect.x + canvas_rect.width)),
            min(y + height, float(canvas_rect.y + canvas_rect.height)),
        )
        pen = float(opacity), line_width / 2, min_length_scale * min(pixel_ratio, width / 360)
        self._reserve(particle_count, line_count)
        density_buffer = self._get_density_buffer(image_size)
        density.compute_density(points, density_buffer)
        control_points.select_control_points(
            points,
            ages,
            density_buffer,
            (x, y, width / float(image_size[0]), height / float(image_size[1])),
            line_width,
            pixel_ratio,
            self._links,
            self._controls,
            self._line_starts,
        )
        for (red, green, blue), line_indices in groups:
            while (
                vertex_count := strip.append_ribbons(
                    self._controls,
                    self._line_starts,
                    line_indices,
                    clip_box,
                    (float(red), float(green), float(blue)),
                    pen,
                    pixel_ratio,
                    self._samples,
                    self._vertices,
                    self._vertex_count,
                )
            ) < 0:
                self._vertices = np.concatenate([self._vertices, self._vertices])
            self._vertex_count = vertex_count

    def _reserve(self, particle_count: int, line_count: int) -> None:
        """Enlarge the kernels' buffers if needed. Their pages are committed only when used."""
        if particle_count > self._max_particle_count or line_count > self._max_line_count:
            self._max_particle_count = max(
                self._max_particle_count, particle_count, MAX_PARTICLES_PER_LINE + 2
            )
            self._max_line_count = max(self._max_line_count, line_count)
            column_count = self._max_particle_count * self._max_line_count + LANE_COUNT + 1
            self._controls = np.zeros((control_points.ROW_COUNT, column_count), np.float32)
            self._line_starts = np.zeros(self._max_line_count + 1, np.int64)
            self._links = np.zeros(
                (self._max_particle_count, control_points.LINES_PER_BATCH), np.float32
            )
            self._samples = strip.create_sample_buffer(self._max_particle_count)

    def take_vertices(self) -> Float32Array:
        """Return the accumulated vertices, and start a new buffer of about their size."""
        vertices = self._vertices[: self._vertex_count]
        capacity = self._vertex_count * 9 // 8 + _MIN_CAPACITY
        if capacity * 2 < len(self._vertices):  # A view would keep the unused memory allocated.
            vertices = vertices.copy()
        else:
            self._vertices = np.empty((capacity, FLOATS_PER_VERTEX), np.float32)
        self._vertex_count = 0
        return vertices
