"""The Gestus channel: the programme's shot in the center of a grid of its closest matches."""

from bisect import bisect_right
from dataclasses import replace

from errant_gui.analysis.frame_cache import ParallelFrameReader
from errant_gui.installation.programme.channel_layout import SIDE_MARGIN, ChannelLayout
from errant_gui.installation.programme.cue import Cue
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.matching.export import split_into_segments
from errant_gui.matching.headless import load_grid
from errant_gui.matching.index import MatchIndex
from errant_gui.matching.queries import (
    MatchQuery,
    MatchResult,
    create_display_segment,
    find_matches,
)
from errant_gui.matching.query_source import NothingToMatchError
from errant_gui.matching.scene import MatchGrid, MatchGridContent
from errant_gui.matching.settings import MatchViewSettings
from errant_gui.render.scene import BLACK, Rect, Scene, SceneInset
from errant_gui.render.tile_layout import CANVAS_MARGIN

_ANY_ASPECT_RANGE = 0.1, 10.0
"""Lets the cells fill the picture rectangle, whatever the shapes of the films."""


class GestusSceneBuilder:
    """Builds the match grid of one running order, with one search per segment of ten steps."""

    def __init__(self, order: RunningOrder) -> None:
        self.order = order
        self._settings = order.project.get_document(MatchViewSettings)
        self._index = MatchIndex(order.project)
        self._search_settings = self._settings.resolve_search(order.project.settings)
        self._index.update(distance=self._search_settings.distance)
        self._frame_reader = ParallelFrameReader()
        self._cue: Cue | None = None
        self._segments: list[list[int]] = []
        self._segment_index = -1
        self._grids: dict[Rect, MatchGrid] = {}

    def close(self) -> None:
        self._frame_reader.close()

    def build_scene(self, cue: Cue, frame: int, layout: ChannelLayout) -> Scene:
        """Return the channel's scene while `cue` shows the film's `frame`."""
        film = cue.film
        assert film
        if cue is not self._cue:
            self._cue = cue
            self._segments = split_into_segments(film, cue.passage)
            self._grids.clear()
        index = max(bisect_right(self._segments, frame, key=lambda frames: frames[0]) - 1, 0)
        if index != self._segment_index:
            self._segment_index = index
            self._grids.clear()
        # The grid has its own margin, which is scaled to lie outside the picture rectangle.
        margin = round(SIDE_MARGIN * layout.pixel_scale)
        rect = layout.compute_picture_rect(None).shrink_by(-margin)
        if rect not in self._grids:
            frames = self._segments[index]
            query = MatchQuery(film.id, frames[0], self._search_settings)
            try:
                result = find_matches(self._index, query)
            except NothingToMatchError:
                result = MatchResult(query, create_display_segment(film, frames))
            style = self._settings.look.changed(captions=False)
            self._grids[rect] = load_grid(
                MatchGridContent(result, style, _ANY_ASPECT_RANGE),
                (int(rect.width), int(rect.height)),
                margin / CANVAS_MARGIN or 0.1,
                self._frame_reader,
            )
        grid = self._grids[rect]
        step = max(bisect_right(grid.segments[0].step_frames, frame) - 1, 0)
        inset = SceneInset(replace(grid.build_scene(step), background=BLACK), rect)
        return Scene(layout.size, insets=(inset,), background=BLACK)
