"""Figure views of the Programme and the Wall, which are indexed by programme frames."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.types import Size
from errant_gui.installation.drawing.wall_image import compute_image_rects, render_wall_image
from errant_gui.installation.output_scenes import build_output_scenes
from errant_gui.installation.programme.cue import Cue, CueFrame
from errant_gui.installation.programme.frame_source import BlockingIntervalProvider
from errant_gui.installation.programme.scene_builder import ProgrammeSceneBuilder
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.installation.venue.model import CHANNEL_NAMES, Venue
from errant_gui.installation.venue.output_metrics import format_meters
from errant_gui.publishing.figures import captions
from errant_gui.publishing.figures.source import FigureDataSource
from errant_gui.publishing.figures.vectorize import scale_rect
from errant_gui.publishing.figures.views import ClipScenes, FilmPosition
from errant_gui.render import grid_layout, palette
from errant_gui.render.scene import BLACK, Caption, ImagePanel, Rect, Scene, SceneInset
from errant_gui.render.tile_layout import CANVAS_MARGIN, CAPTION_HEIGHT, TILE_GAP
from errant_gui.render.warp import Warp


def _round_rect(rect: Rect) -> Rect:
    return Rect(*map(round, vars(rect).values()))


class ProgrammeFigureView:
    """The programme's two channels, side by side in their order on the wall."""

    legend_entries = ()

    def __init__(self, data_source: FigureDataSource) -> None:
        self._data_source = data_source
        self._venue = data_source.project.get_document(Venue)
        self._timeline = timeline = RunningOrder.from_project(data_source.project)
        if data_source.snapshot.programme_frame is None or not timeline.frames:
            raise ErrantError(
                f"Shot {data_source.shot.number} of {data_source.film.name} is not in the "
                "programme. Choose a shot that is, or add this one."
            )
        self._frame = data_source.snapshot.programme_frame
        self._scene_builder = data_source.exit_stack.enter_context(
            ProgrammeSceneBuilder(timeline, BlockingIntervalProvider())
        )
        self.film_position = self._get_film_position(self._frame)

    def _get_cues(self, frame: int) -> list[Cue]:
        return [active_cue.cue for active_cue in self._timeline.get_cue_frames(frame)]

    def _get_dominant_cue(self, frame: int) -> CueFrame:
        return max(self._timeline.get_cue_frames(frame), key=lambda active_cue: active_cue.weight)

    def _get_film_position(self, frame: int) -> FilmPosition:
        dominant = self._get_dominant_cue(frame)
        cue = dominant.cue
        return (
            (cue.film, cue.get_film_position(dominant.frame, self._timeline.rate))
            if cue.film
            else None
        )

    def _require_analyzed(self, cues: Sequence[Cue]) -> None:
        """Raise for a shot that is not analyzed, which would otherwise appear to be static."""
        for cue in cues:
            if cue in self._timeline.pending_cues and cue.film and cue.shot:
                self._data_source.get_shot_analysis(cue.film, cue.shot)

    @property
    def _time_text(self) -> str:
        times = float(self._frame / self._timeline.rate), self._timeline.seconds
        return "{} of {}".format(*map(text_format.format_clock_time, times))

    @property
    def _summary(self) -> str:
        return f"The programme's two channels at {self._time_text}."

    @property
    def explanation(self) -> str:
        cue = self._get_dominant_cue(self._frame).cue
        if not (cue.film and cue.shot):
            return self._summary
        analysis = self._data_source.get_shot_analysis(cue.film, cue.shot)
        style = self._timeline.get_style(cue)
        if analysis.motion is None:
            return f"{self._summary} {captions.STILL_SHOT_TEXT}"
        qualifier = "leading " if self._timeline.programme.tile_count else ""
        return (
            f"{self._summary} One has a tile for each {qualifier}"
            f"{captions.get_sub_dictionary_nouns(analysis)[0]}, and the other their sum. "
            f"{captions.describe_streaklines(style, style.magnify)} "
            f"{captions.describe_method(self._data_source.project, analysis)}"
        )

    def _fit_rect(self, size: Size, scale: float, aspect: float) -> Rect:
        box = Rect(0, 0, *size).shrink_by(CANVAS_MARGIN * scale)
        return grid_layout.layout_grid(box, 1, aspect, caption_height=CAPTION_HEIGHT * scale)[0]

    def _get_channel_rects(self, size: Size, scale: float) -> list[Rect]:
        width, height = self._venue.size
        halves = grid_layout.split_left_right(
            self._fit_rect(size, scale, 2 * width / height), TILE_GAP * scale
        )
        return [_round_rect(replace(half, height=half.width * height / width)) for half in halves]

    def get_tile_rects(self, size: Size, scale: float = 1) -> list[Rect]:
        return self._get_channel_rects(size, scale)

    def _compose_channels(
        self, channel_insets: Sequence[SceneInset], size: Size, scale: float
    ) -> Scene:
        channel_captions = (
            Caption(
                replace(
                    inset.rect, y=inset.rect.y + inset.rect.height, height=CAPTION_HEIGHT * scale
                ),
                CHANNEL_NAMES[channel],
                palette.TEXT_COLOR,
                12 * scale,
            )
            for inset, channel in zip(channel_insets, self._venue.channels, strict=True)
        )
        return Scene(size, captions=tuple(channel_captions), insets=tuple(channel_insets))

    def _build_channel_scenes(self, frame: int, first_size: Size) -> Sequence[Scene]:
        scenes = self._scene_builder.build_scenes(frame, first_size)
        return [scenes[channel] for channel in self._venue.channels]

    def _build_scene(self, frame: int, size: Size, scale: float) -> Scene:
        rects = self._get_channel_rects(size, scale)
        scenes = self._build_channel_scenes(frame, (int(rects[0].width), int(rects[0].height)))
        channel_insets = list(map(SceneInset, scenes, rects, strict=True))
        scene = self._compose_channels(channel_insets, size, scale)
        last_rect = self.get_tile_rects(size, scale)[-1]
        if any(cue.speed < 1 for cue in self._get_cues(frame)):
            caption_rect = replace(
                last_rect, y=last_rect.y + last_rect.height, height=CAPTION_HEIGHT * scale
            )
            synthetic_caption = Caption(
                caption_rect, "Synthetic", palette.SYNTHETIC_COLOR, 12 * scale, align=1
            )
            return replace(scene, captions=(*scene.captions, synthetic_caption))
        return scene

    def build_still_scene(self, size: Size, scale: float) -> Scene:
        self._require_analyzed(self._get_cues(self._frame))
        return self._build_scene(self._frame, size, scale)

    def build_clip(self, frames: range, factor: int, size: Size, scale: float) -> ClipScenes:
        cues = {cue for frame in frames for cue in self._get_cues(frame)}
        self._require_analyzed(sorted(cues, key=lambda cue: cue.start))

        def iter_scenes() -> Iterator[tuple[FilmPosition, Scene]]:
            for frame in frames:
                item = self._get_film_position(frame), self._build_scene(frame, size, scale)
                for _ in range(factor):
                    yield item

        is_synthetic = any(cue.speed < 1 for cue in cues)
        return ClipScenes(self._timeline.rate, len(frames) * factor, iter_scenes(), is_synthetic)


class WallFigureView(ProgrammeFigureView):
    """The venue's outputs on its walls, to scale."""

    def __init__(self, data_source: FigureDataSource, is_print: bool) -> None:
        super().__init__(data_source)
        self._is_print = is_print

    @property
    def _summary(self) -> str:
        wall = (
            f"{format_meters(self._venue.wall_width)} by {format_meters(self._venue.wall_height)}"
        )
        return f"A wall of {wall}, to scale, with the programme at {self._time_text}."

    def _build_channel_scenes(self, frame: int, first_size: Size) -> Sequence[Scene]:
        return build_output_scenes(self._scene_builder, frame, self._venue, first_size)

    def _get_wall_rect(self, size: Size, scale: float) -> Rect:
        venue = self._venue
        aspect = 0.8 * sum(venue.wall_widths) / (venue.wall_bottom + venue.wall_height)
        return self._fit_rect(size, scale, min(max(aspect, 1.3), 2.6))

    def get_tile_rects(self, size: Size, scale: float = 1) -> list[Rect]:
        return [self._get_wall_rect(size, scale)]

    def _get_channel_rects(self, size: Size, scale: float) -> list[Rect]:
        rects = compute_image_rects(
            self._venue, scale_rect(self._get_wall_rect(size, scale), 1 / scale)
        )
        return [_round_rect(scale_rect(rect, scale)) for rect in rects]

    def _compose_channels(
        self, channel_insets: Sequence[SceneInset], size: Size, scale: float
    ) -> Scene:
        wall_rect = self._get_wall_rect(size, scale)
        venue = self._venue
        wall_image = render_wall_image(
            venue, (int(wall_rect.width), int(wall_rect.height)), scale, self._is_print
        )
        # Here pixel values are summed instead of light, so the edge blend uses a gamma of 1.
        projections = [
            replace(inset, warp=replace(venue.get_warp(index), gamma=1, quarter_turns=0))
            for index, inset in enumerate(channel_insets)
        ]
        if any(image.overlaps[0] for image in venue.placements):
            black_scene = Scene(channel_insets[0].scene.size, background=BLACK)
            projections = [
                SceneInset(black_scene, projection.rect, Warp(projection.warp.corners))
                for projection in projections
            ] + [replace(projection, is_additive=True) for projection in projections]
        return Scene(size, wall_image, (ImagePanel(wall_rect),), insets=tuple(projections))
