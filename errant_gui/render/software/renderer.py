"""CPU scene renderer, used when OpenGL has no GPU.

Software OpenGL spends most of its time setting up the thin triangles of streaklines and shading
whole pixel blocks around them. The numba kernels produce the same image many times faster.
"""

import math
from functools import cache, lru_cache, partial

import cv2
import numpy as np

from errant_gui.core.types import ImageArray, Size
from errant_gui.render.scene import ImagePanel, Rect, Scene, SceneInset, TextAtlas, TextAtlasBuilder
from errant_gui.render.software import kernels


def _is_pixel_aligned(inset: SceneInset, parent_size: Size) -> bool:
    """Return whether `inset` lies within its parent and needs no resampling or additive blend."""
    rect = inset.rect
    width, height = inset.scene.size
    max_x = parent_size[0] - width
    max_y = parent_size[1] - height
    is_inside_at_integer_offset = rect.x in range(max_x + 1) and rect.y in range(max_y + 1)
    is_unscaled = (rect.width, rect.height) == (width, height)
    needs_no_resampling = is_inside_at_integer_offset and is_unscaled
    return needs_no_resampling and inset.warp.is_identity and not inset.is_additive


def _get_covered_pixels(start: float, stop: float, limit: int) -> range:
    """Return the pixels in [0, limit) whose centers are between `start` and `stop`."""
    return range(max(math.ceil(start - 0.5), 0), min(math.ceil(stop - 0.5), limit))


def _resample_image(image: ImageArray, size: Size, *sampling_grid: float) -> ImageArray:
    """Sample `image` bilinearly. `sampling_grid` is (x, step_x, y, step_y), in source pixels."""
    x, step_x, y, step_y = sampling_grid
    if (step_x, step_y) == (1, 1) and x % 1 == y % 1 == 0 and min(x, y) >= 0:
        region = image[int(y) : int(y) + size[1], int(x) : int(x) + size[0]]
        if region.shape[1::-1] == size:
            # A read-only array would make numba recompile the kernel on the main thread.
            return np.require(region, requirements=["C", "W"])
    matrix = np.array([[step_x, 0, x], [0, step_y, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    border_mode = cv2.BORDER_REPLICATE
    return np.asarray(cv2.warpAffine(image, matrix, size, None, flags, border_mode), np.uint8)


def _draw_panels(
    scene: Scene, image: ImageArray, canvas: kernels.PixelBuffer, x: int, y: int
) -> None:
    image = np.atleast_3d(image)
    image = image.repeat(3, axis=2) if image.shape[2] == 1 else image[..., :3]
    resample = cache(partial(_resample_image, image))  # Most tiles show the same region.
    for panel in scene.panels:
        rect = panel.rect
        left, right = (rect.x + fraction * rect.width for fraction in panel.visible_x_range)
        columns = _get_covered_pixels(left, right, scene.size[0])
        rows = _get_covered_pixels(rect.y, rect.y + rect.height, scene.size[1])
        if columns and rows:
            sampling_grid = _compute_sampling_grid(panel, image, columns.start, rows.start)
            pixels = resample((len(columns), len(rows)), *sampling_grid).reshape(len(rows), -1)
            tone = float(panel.brightness), float(panel.saturation)
            kernels.draw_panel(pixels, canvas, x + columns.start, y + rows.start, *tone)


def _compute_sampling_grid(
    panel: ImagePanel, image: ImageArray, column: int, row: int
) -> list[float]:
    """Return (x, step_x, y, step_y): the image position of a canvas pixel, and the pixel steps."""
    height, width = image.shape[:2]
    rect = panel.rect
    source = panel.source_rect
    step_x = source.width * width / rect.width
    step_y = source.height * height / rect.height
    x = source.x * width + (column + 0.5 - rect.x) * step_x - 0.5
    y = source.y * height + (row + 0.5 - rect.y) * step_y - 0.5
    return [round(value, 6) for value in (x, step_x, y, step_y)]


def _draw_text_atlas(
    atlas: TextAtlas, scene_size: Size, canvas: kernels.PixelBuffer, x: int, y: int
) -> None:
    glyphs = atlas.image.view(np.uint32)[..., 0]
    height, width = glyphs.shape
    for destination, source in atlas.regions:
        columns = _get_covered_pixels(
            destination.x, destination.x + destination.width, scene_size[0]
        )
        rows = _get_covered_pixels(destination.y, destination.y + destination.height, scene_size[1])
        if columns and rows:
            left = round(source.x * width + columns.start - destination.x)
            top = round(source.y * height + rows.start - destination.y)
            size = len(columns), len(rows)
            kernels.draw_glyphs(glyphs, left, top, canvas, x + columns.start, y + rows.start, size)


def _as_rgba(canvas: kernels.PixelBuffer) -> ImageArray:
    return canvas.view(np.uint8).reshape(*canvas.shape, 4)


def _is_background_covered(scene: Scene) -> bool:
    """Return whether opaque panels or insets, side by side, cover the whole background."""
    rects = [inset.rect for inset in scene.insets if inset.opacity == 1]
    if scene.image is not None:
        rects += [panel.rect for panel in scene.panels if panel.visible_x_range == (0, 1)]
    covered_width = 0.0
    for rect in rects:
        if rect == Rect(covered_width, 0, rect.width, scene.size[1]):
            covered_width += rect.width
    return covered_width >= scene.size[0]


class SoftwareRenderer:
    """Renders scenes to RGBA arrays on the CPU."""

    def __init__(self, build_atlas: TextAtlasBuilder) -> None:
        self._build_atlas = lru_cache(8)(build_atlas)
        self._get_transmittance = lru_cache(2)(kernels.create_transmittance_buffer)
        self._get_canvas = lru_cache(4)(lambda size, nesting_depth: np.empty(size[::-1], np.uint32))

    def can_render(self, scene: Scene) -> bool:
        """Return whether `scene` is supported. Interpolation and warps require the shaders."""
        return scene.interpolation is None and all(
            _is_pixel_aligned(inset, scene.size) and self.can_render(inset.scene)
            for inset in scene.insets
        )

    def render_rgba(self, scene: Scene, nesting_depth: int = 0) -> ImageArray:
        """Return `scene`, which must satisfy `can_render`, as RGBA. The array is reused."""
        canvas = self._get_canvas(scene.size, nesting_depth)
        self._render_into(scene, canvas, 0, 0, nesting_depth)
        return _as_rgba(canvas)

    def _render_into(
        self, scene: Scene, canvas: kernels.PixelBuffer, x: int, y: int, nesting_depth: int
    ) -> None:
        width, height = scene.size
        pixels = _as_rgba(canvas)[y : y + height, x : x + width]
        if not _is_background_covered(scene):
            color = np.array([round(255 * channel) for channel in (*scene.background, 1)], np.uint8)
            canvas[y : y + height, x : x + width] = color.view(np.uint32)[0]
        if scene.image is not None:
            _draw_panels(scene, scene.image, canvas, x, y)
        if len(scene.ribbons):
            kernels.draw_ribbons(
                scene.ribbons, canvas, x, y, self._get_transmittance(height, width), scene.is_linear
            )
        if scene.captions:
            _draw_text_atlas(self._build_atlas(scene.captions), scene.size, canvas, x, y)
        for inset in scene.insets:
            left = int(inset.rect.x)
            top = int(inset.rect.y)
            if inset.opacity == 1:
                self._render_into(inset.scene, canvas, x + left, y + top, nesting_depth)
            else:
                foreground = self.render_rgba(inset.scene, nesting_depth + 1)
                inset_height, inset_width = foreground.shape[:2]
                background = pixels[top : top + inset_height, left : left + inset_width]
                cv2.addWeighted(
                    foreground, inset.opacity, background, 1 - inset.opacity, 0, dst=background
                )
