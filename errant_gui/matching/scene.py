"""Scenes of the 3 × 3 match grid: the query in the center, and its matches in reading order."""

import math
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import Float32Array, ImageArray, Size
from errant_gui.matching.gestures.query import mirror_box
from errant_gui.matching.queries import MatchResult, SegmentMatch
from errant_gui.matching.segments import SEGMENT_STEP_COUNT
from errant_gui.matching.settings import MATCH_COUNT, MatchGridStyle
from errant_gui.matching.streaklines import SegmentStreaklines, compute_magnification
from errant_gui.project.film import Film
from errant_gui.render import palette
from errant_gui.render.ribbons import RibbonBuffer
from errant_gui.render.scene import Caption, ImagePanel, Rect, RgbColor, Scene
from errant_gui.render.tile_layout import CANVAS_MARGIN, get_sub_dictionary_color

_CELL_GAP = 8
_CAPTION_LINE_HEIGHT = 15
_BAR_HEIGHT = 2
"""In logical pixels."""
_GRID_POSITIONS = 4, 0, 1, 2, 3, 5, 6, 7, 8
"""Row-major grid position of the query, and then of each match."""
_ACCENT_COLOR = "#9db8d9"
_SWATCH_ROW_COUNT = 4
"""Rows of each cell's color at the bottom of the atlas, for backgrounds, borders and bars."""
_FULL_BAR_ODDS = 20_000
"""A match whose chance is 1 in this number fills its cell's bar."""
MAX_LOOP_STEP_COUNT = 120
"""Number of steps that a grid holds in memory. A longer range needs several grids."""
_MIN_BRIGHTNESS = 0.35
"""Relative brightness of a match whose strength is 0."""
_OUTSIDE_BOX_BRIGHTNESS = 0.85
_LINE_TINT = 0.75
_WEAK_STRENGTH = 0.5


@dataclass(frozen=True, eq=False)
class MatchGridContent:
    """The result and style that the grid shows, independent of the canvas size."""

    result: MatchResult
    style: MatchGridStyle
    aspect_range: tuple[float, float]
    """Minimum and maximum aspect ratio (width / height) of a cell. Frames are fitted inside."""


def compute_aspect_range(films: Iterable[Film]) -> tuple[float, float]:
    """Return the median and the maximum aspect ratio of `films`, as the limits for a cell."""
    aspects = [film.index.aspect for film in films]
    return statistics.median_low(aspects), max(aspects)


def compute_cell_rects(content: MatchGridContent, size: Size, scale: float) -> list[Rect]:
    """Return the rectangle of the query's cell, followed by those of the matches."""
    bounds = Rect(0, 0, *size).shrink_by(CANVAS_MARGIN * scale)
    gap = round(_CELL_GAP * scale)
    caption_height = round((2 * _CAPTION_LINE_HEIGHT + 4) * scale) if content.style.captions else 0
    max_width = (bounds.width - 2 * gap) / 3
    max_height = (bounds.height - 2 * gap) / 3 - caption_height
    width = max(int(min(max_width, max_height * content.aspect_range[1])), 2)
    height = max(int(min(max_height, width / content.aspect_range[0])), 2)
    column_pitch = width + gap
    row_pitch = height + caption_height + gap
    x = round((size[0] - 3 * column_pitch + gap) / 2)
    y = round((size[1] - 3 * row_pitch + gap) / 2)
    return [
        Rect(x + position % 3 * column_pitch, y + position // 3 * row_pitch, width, height)
        for position in _GRID_POSITIONS
    ]


def _center_rect(cell: Rect, width: float, height: float) -> Rect:
    x = cell.x + (cell.width - width) // 2
    y = cell.y + (cell.height - height) // 2
    return Rect(x, y, width, height)


def _fit_rect(cell: Rect, aspect: float) -> Rect:
    width = max(min(cell.width, round(cell.height * aspect)), 1)
    return _center_rect(cell, width, max(min(cell.height, round(cell.width / aspect)), 1))


def _map_box_to_image(box: NormalizedRect, image_rect: Rect) -> Rect:
    """Return the whole pixels of `image_rect` that `box` covers."""
    x, y, width, height = box
    left, right = (round(image_rect.width * min(edge, 1)) for edge in (x, x + width))
    top, bottom = (round(image_rect.height * min(edge, 1)) for edge in (y, y + height))
    return Rect(image_rect.x + left, image_rect.y + top, max(right - left, 1), max(bottom - top, 1))


def _list_edges(rect: Rect, thickness: int) -> list[Rect]:
    """Return the four rectangles of a border inside `rect`."""
    return [
        replace(rect, height=thickness),
        replace(rect, width=thickness),
        replace(rect, y=rect.y + rect.height - thickness, height=thickness),
        replace(rect, x=rect.x + rect.width - thickness, width=thickness),
    ]


class MatchGrid:
    """Builder of the grid's scenes. Cell 0 shows the query, and cell n the nth match.

    The grid shows `steps` of the segments: by default all, up to `MAX_LOOP_STEP_COUNT`.
    """

    def __init__(
        self, content: MatchGridContent, size: Size, scale: float, steps: range | None = None
    ) -> None:
        result = content.result
        self.steps = steps or range(min(result.segment.step_count, MAX_LOOP_STEP_COUNT))
        self.content = content
        self.size = size
        self.scale = scale
        self.segments = [result.segment, *(match.segment for match in result.matches[:MATCH_COUNT])]
        self.cell_rects = compute_cell_rects(content, size, scale)
        self.image_rects = [
            _fit_rect(cell, segment.film.index.aspect)
            for cell, segment in zip(self.cell_rects, self.segments, strict=False)
        ]
        """Rectangle of each segment's image, within its cell."""
        self.clips: dict[int, Sequence[ImageArray]] = {}
        """Images by cell index, one per step. Any thread may add entries."""

    def get_image_size(self, cell_index: int) -> Size:
        return int(self.image_rects[cell_index].width), int(self.image_rects[cell_index].height)

    def list_clip_requests(self) -> list[tuple[Film, Sequence[int], Size]]:
        """Return the film, frames and image size of the clip that each cell needs."""
        frame_slice = slice(self.steps.start, self.steps.stop + 1)
        return [
            (segment.film, segment.step_frames[frame_slice], self.get_image_size(cell_index))
            for cell_index, segment in enumerate(self.segments)
        ]

    def _get_cell_color(self, cell_index: int) -> str:
        if self.content.style.tint_films and cell_index < len(self.segments):
            return palette.get_palette_color(self.segments[cell_index].film.id - 1)
        return _ACCENT_COLOR

    def _get_cell_brightness(self, cell_index: int) -> float:
        """Return the factor that fades a weak match, unless it is kept or the images are bare."""
        style = self.content.style
        is_annotated = style.captions or style.streaklines
        if not (style.fade_weak and is_annotated and 0 < cell_index < len(self.segments)):
            return 1.0
        match = self.content.result.matches[cell_index - 1]
        return 1.0 if match.verdict else _MIN_BRIGHTNESS + (1 - _MIN_BRIGHTNESS) * match.strength

    def _get_displayed_box(self, cell_index: int) -> NormalizedRect | None:
        box = self.segments[cell_index].box if cell_index < len(self.segments) else None
        is_mirrored = cell_index == 0 and self.content.result.query.settings.mirrored
        return mirror_box(box) if box and is_mirrored else box

    def _get_line_color(self, cell_index: int) -> RgbColor:
        sub_dictionary = self.content.result.sub_dictionary
        if sub_dictionary and not cell_index:
            return palette.to_rgb(get_sub_dictionary_color(sub_dictionary))
        color = np.array(palette.to_rgb(palette.RECONSTRUCTION_COLOR))
        if self.content.style.tint_films:
            color += _LINE_TINT * (palette.to_rgb(self._get_cell_color(cell_index)) - color)
        red, green, blue = (color * self._get_cell_brightness(cell_index)).tolist()
        return red, green, blue

    def _create_streaklines(self) -> list[SegmentStreaklines]:
        result = self.content.result
        steps = np.arange(self.steps.start - SEGMENT_STEP_COUNT, self.steps.stop)
        cell_streaklines = []
        for cell_index, segment in enumerate(self.segments):
            flow = segment.compute_flow(steps % segment.step_count)
            box = self._get_displayed_box(cell_index)
            # A common magnification shows relative speed, unless the search ignores speed.
            if cell_index == 0 or result.query.effective_settings.any_speed:
                magnification = np.float32(compute_magnification(flow[SEGMENT_STEP_COUNT:], box))
            color = self._get_line_color(cell_index)
            rect = self.image_rects[cell_index]
            cell_streaklines.append(
                SegmentStreaklines(flow * magnification, box, rect, color, self.scale)
            )
        return cell_streaklines

    @cached_property
    def ribbons(self) -> list[Float32Array]:
        """Ribbon vertices of each step. Compute them before the main thread calls `build_scene`."""
        query = self.content.result.query
        if not self.segments[0].has_motion:
            return [Scene(self.size).ribbons] * len(self.steps)
        ribbon_buffer = RibbonBuffer()
        cell_streaklines = self._create_streaklines()
        ribbons = []
        for step in range(len(self.steps)):
            if self.content.style.streaklines:
                for streaklines in cell_streaklines:
                    streaklines.add_streaklines(ribbon_buffer, step)
            cell_streaklines[0].add_stroke_arrows(
                ribbon_buffer, query.strokes, query.settings.mirrored
            )
            ribbons.append(ribbon_buffer.take_vertices())
        return ribbons

    def build_scene(self, step: int) -> Scene:
        """Return the scene at index `step` of `steps`, or at their count for the closing frame."""
        clips = dict(self.clips)
        ribbons = self.ribbons[step % len(self.steps)]
        atlas = self._render_atlas(clips, step)
        panels = self._create_panels(clips)
        return Scene(self.size, atlas, panels, ribbons, self._captions)

    def _render_atlas(self, clips: Mapping[int, Sequence[ImageArray]], step: int) -> ImageArray:
        """Return one image with the cells' images at `step` stacked vertically."""
        width = int(self.cell_rects[0].width)
        height = int(self.cell_rects[0].height)
        atlas = np.zeros((self._atlas_height, width, 3), np.uint8)
        atlas[-len(self._swatch_rows) :] = self._swatch_rows[:, None]
        query = self.content.result.query
        for cell_index, clip in clips.items():
            image = clip[min(step, len(clip) - 1)]
            if cell_index == 0 and query.settings.mirrored and not query.strokes:
                image = image[:, ::-1]
            atlas[cell_index * height :][: image.shape[0], : image.shape[1]] = image
        return atlas

    @cached_property
    def _swatch_rows(self) -> ImageArray:
        colors = [self._get_cell_color(cell_index) for cell_index in range(len(_GRID_POSITIONS))]
        rows = np.array([list(bytes.fromhex(color[1:])) for color in colors], np.uint8)
        return rows.repeat(_SWATCH_ROW_COUNT, axis=0)

    @property
    def _atlas_height(self) -> int:
        return len(_GRID_POSITIONS) * (int(self.cell_rects[0].height) + _SWATCH_ROW_COUNT)

    def _create_fill(
        self, cell_index: int, rect: Rect, brightness: float, saturation: float = 1.0
    ) -> ImagePanel:
        """Return a panel that fills `rect` with the color of the cell."""
        rows_below = (len(_GRID_POSITIONS) - cell_index) * _SWATCH_ROW_COUNT - 1
        source = Rect(0.25, 1 - rows_below / self._atlas_height, 0.5, 1 / self._atlas_height)
        return ImagePanel(rect, brightness, saturation, source_rect=source)

    def _create_image_panels(self, cell_index: int, image: ImageArray) -> Iterator[ImagePanel]:
        """Yield the cell's image and, for a gesture, its brighter box and the box's outline."""
        style = self.content.style
        cell = self.cell_rects[cell_index]
        height, width, _ = image.shape
        rect = _center_rect(cell, width, height)
        dim = style.dim if style.streaklines and self.segments[0].has_motion else 0.0
        dim = dim if cell_index < len(self.segments) else 0.75  # Left from the previous query.
        fade = self._get_cell_brightness(cell_index)

        def create_crop(crop: Rect, brightness: float) -> ImagePanel:
            source = Rect(
                (crop.x - rect.x) / cell.width,
                (cell_index * cell.height + crop.y - rect.y) / self._atlas_height,
                crop.width / cell.width,
                crop.height / self._atlas_height,
            )
            return ImagePanel(crop, brightness, brightness**0.5, cell_index, source_rect=source)

        box = self._get_displayed_box(cell_index)
        if box is None or not (style.captions or style.streaklines):
            yield create_crop(rect, (1 - dim) * fade)
            return
        box_rect = _map_box_to_image(box, rect)
        yield create_crop(
            rect, (1 - dim) * fade * (_OUTSIDE_BOX_BRIGHTNESS if style.streaklines else 1)
        )
        yield create_crop(box_rect, (1 - dim / 3) * fade)
        for edge in _list_edges(box_rect, max(round(self.scale), 1)):
            yield self._create_fill(cell_index, edge, fade)

    def _create_panels(self, clips: Mapping[int, Sequence[ImageArray]]) -> tuple[ImagePanel, ...]:
        style = self.content.style
        bar_height = max(round(_BAR_HEIGHT * self.scale), 1)
        captioned_matches = self.content.result.matches[:MATCH_COUNT] if style.captions else ()
        panels = []
        if style.captions:
            panels.append(self._create_fill(0, self.cell_rects[0].shrink_by(-bar_height / 2), 0.9))
        for cell_index, rect in enumerate(self.cell_rects):
            is_tinted = style.tint_films and style.captions and cell_index < len(self.segments)
            brightness = 0.12 * self._get_cell_brightness(cell_index) if is_tinted else 0.095
            saturation = 0.9 if is_tinted else 0.4 * (not style.tint_films)
            panels.append(self._create_fill(cell_index, rect, brightness, saturation))
        for cell_index, clip in sorted(clips.items()):
            panels += self._create_image_panels(cell_index, clip[0])
        for cell_index, match in enumerate(captioned_matches, 1):
            rect = self.cell_rects[cell_index]
            track = Rect(rect.x, rect.y + rect.height, rect.width, bar_height)
            fraction = (
                min(-math.log(match.chance, _FULL_BAR_ODDS), 1)
                if match.scale is None
                else match.strength
            )
            bar = replace(track, width=max(round(rect.width * fraction), 1))
            panels.append(self._create_fill(cell_index, track, 0.2, 0.3))
            panels.append(self._create_fill(cell_index, bar, 0.8))
            if match.verdict:
                edges = _list_edges(rect, bar_height)
                panels += [self._create_fill(cell_index, edge, 1.0) for edge in edges]
        return tuple(panels)

    def _describe_match(self, match: SegmentMatch) -> tuple[str, str]:
        """Return the texts at the right of the two caption rows of `match`."""
        distance_text = f"{match.distance:#.3g}"
        if match.scale is None:
            summary, detail = self.content.result.format_odds(match), distance_text
        else:
            summary = "weak" if match.strength < _WEAK_STRENGTH else ""
            detail = f"size {match.scale:.1f}× · {distance_text}"
        return "kept" if match.verdict else summary, detail

    @cached_property
    def _captions(self) -> tuple[Caption, ...]:
        result = self.content.result
        style = self.content.style
        captions = []
        details = [("", ", ".join(result.modifiers)), *map(self._describe_match, result.matches)]
        cells = zip(self.segments if style.captions else [], self.cell_rects, details, strict=False)
        for cell_index, (segment, rect, (summary, detail)) in enumerate(cells):
            film = segment.film
            name = film.path.stem if film.caption == film.name else film.caption
            color = self._get_cell_color(cell_index)
            captions += self._create_caption_row(
                rect,
                0,
                f"{cell_index}  {name}" if cell_index else name,
                summary,
                color if style.tint_films or not cell_index else palette.TEXT_COLOR,
                palette.TEXT_COLOR if style.tint_films else color,
            )
            timecode = film.get_timecode(segment.frames.start)
            captions += self._create_caption_row(
                rect, 1, timecode, detail, palette.FAINT_TEXT_COLOR, palette.FAINT_TEXT_COLOR
            )
        return tuple(caption for caption in captions if caption.text)

    def _create_caption_row(
        self, cell: Rect, row: int, left_text: str, right_text: str, *colors: str
    ) -> list[Caption]:
        """Return the left and right captions of line `row` under `cell`.

        In row 0 the right text (the odds) gets its full width; in row 1 the left (the timecode).
        """
        font_size = (12 if cell.width > 170 * self.scale and not row else 11) * self.scale
        top = cell.y + cell.height + (4 + row * _CAPTION_LINE_HEIGHT) * self.scale
        row_rect = Rect(cell.x, top, cell.width, _CAPTION_LINE_HEIGHT * self.scale)
        left_width = (
            0.6 * font_size * (len(left_text) + 1)
            if row
            else cell.width - 0.58 * font_size * (len(right_text) + bool(right_text))
        )
        left_width = min(max(left_width, 1), cell.width - 1)
        return [
            Caption(replace(row_rect, width=left_width), left_text, colors[0], font_size),
            Caption(
                replace(row_rect, x=cell.x + left_width, width=cell.width - left_width),
                right_text,
                colors[1],
                font_size,
                1,
            ),
        ]
