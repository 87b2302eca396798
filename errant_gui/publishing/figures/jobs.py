"""Jobs that export a view as a figure or as a video clip.

They may load torch and OpenGL, so the GUI runs them in a subprocess.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import generate_temporary_directory_path
from errant_gui.core.staged_output import staged_file
from errant_gui.core.types import ImageArray, Size
from errant_gui.futures.settings import FuturesSettings
from errant_gui.matching.settings import MatchViewSettings
from errant_gui.publishing.figures.settings import (
    STATIC_FIGURE_KINDS,
    ClipSettings,
    FigureKind,
    FigureSettings,
)
from errant_gui.publishing.figures.source import FigureDataSource, ViewSnapshot
from errant_gui.render import palette
from errant_gui.render.scene import Caption, Rect, Scene
from errant_gui.render.tile_layout import CANVAS_MARGIN, CAPTION_HEIGHT
lazy from errant_gui.futures import tiles
lazy from errant_gui.futures.adaptation_job import AdaptationJob
lazy from errant_gui.futures.frame_source import FrameReference, get_display_size
lazy from errant_gui.futures.predictor import StillPredictor
lazy from errant_gui.futures.scene import FuturesContent
lazy from errant_gui.matching.headless import search_grid_content
lazy from errant_gui.matching.queries import MatchQuery
lazy from errant_gui.publishing.figures import captions
lazy from errant_gui.publishing.figures.views import FilmPosition
lazy from errant_gui.publishing.figures.writer import (
    create_figure_view,
    describe_view,
    draw_figure,
    write_figure,
)
lazy from errant_gui.render.vector.drawing import VectorDrawing
lazy from errant_gui.render.vector.qt_writer import render_drawing
lazy from errant_gui.render.video import encode_scenes

FIGURE_SUFFIXES = (".png", ".pdf", ".svg")

_LOGICAL_HEIGHT = 630
"""Layout height of a clip in logical pixels, so that it looks the same at any resolution."""


def _compute_futures_content(data_source: FigureDataSource) -> object:
    film = data_source.film
    project = data_source.project
    settings = project.get_document(FuturesSettings)
    image, context_images = FrameReference(film, data_source.frame).read_with_context(
        lambda frame: data_source.read_frame(frame, get_display_size(film.index)[0])
    )
    adaptation = AdaptationJob(film.path, film.index, data_source.frame)
    adapted_weights = adaptation.load_weights(project.results.root) if settings.adapted else None
    source_tile = tiles.FuturesTile(still=image, title="The film's frame")
    return FuturesContent(
        (
            source_tile,
            *StillPredictor(image, context_images, adapted_weights).sample_futures(settings),
        ),
        settings.overlay,
    )


def _compute_matches_content(data_source: FigureDataSource) -> object:
    settings = data_source.project.get_document(MatchViewSettings)
    snapshot = data_source.snapshot
    solo = snapshot.view.solo_layer
    query = MatchQuery(
        data_source.film.id,
        data_source.frame,
        settings.resolve_search(data_source.project.settings),
        None if solo is None else solo + 1,
        box=snapshot.query_box,
        frame_count=snapshot.query_frame_count,
    )
    content = search_grid_content(data_source.project, query, settings.look)
    if not content.result.matches:
        raise ErrantError(" ".join(content.result.notes))
    return content


def fill_snapshot_content(snapshot: ViewSnapshot, kind: FigureKind) -> ViewSnapshot:
    """Return `snapshot` with its futures or matches computed from the project's view settings."""
    compute_content = {
        FigureKind.FUTURES: _compute_futures_content,
        FigureKind.MATCHES: _compute_matches_content,
    }.get(kind)
    if compute_content is None or snapshot.content is not None:
        return snapshot
    with snapshot.open_data_source() as data_source:
        return replace(snapshot, content=compute_content(data_source))


@dataclass(frozen=True, eq=False)
class FigurePreview:
    """A rasterized figure with its paper size and caption."""

    image: ImageArray
    paper_size: tuple[float, float]
    """Width and height in millimeters."""
    caption: str


@dataclass(frozen=True)
class FigureJob:
    """Export or preview of one figure."""

    snapshot: ViewSnapshot
    settings: FigureSettings
    output_path: Path = Path()

    def _create_drawing(self) -> VectorDrawing:
        return draw_figure(fill_snapshot_content(self.snapshot, self.settings.view), self.settings)

    def render_preview(self, max_size: Size) -> FigurePreview:
        """Rasterize the figure at the largest size that fits in `max_size` pixels."""
        drawing = self._create_drawing()
        width = min(
            max_size[0], int(max_size[1] * drawing.page_rect.width / drawing.page_rect.height)
        )
        return FigurePreview(
            render_drawing(drawing, max(width, 1)), drawing.paper_size_mm, drawing.description
        )

    def run(self) -> str:
        """Write the figure to `output_path`, and return its caption."""
        drawing = self._create_drawing()
        with staged_file(self.output_path) as staged_path:
            write_figure(drawing, staged_path, self.settings.dpi)
        return drawing.description


@dataclass(frozen=True)
class ClipJob:
    """Export of a view over a frame range as an .mp4 file."""

    snapshot: ViewSnapshot
    frames: range
    """Film frames, or programme frames for the Programme and Wall views."""
    settings: ClipSettings
    output_path: Path

    def __post_init__(self) -> None:
        if self.settings.view in STATIC_FIGURE_KINDS:
            raise ErrantError(
                f"The {self.settings.view} view does not move. Export it as a figure."
            )

    @cached_property
    def temporary_directory(self) -> Path:
        return generate_temporary_directory_path(self.output_path)

    def _add_caption(
        self,
        scene: Scene,
        data_source: FigureDataSource,
        film_position: FilmPosition,
        size: tuple[int, int],
    ) -> Scene:
        if film_position is None or not self.settings.caption:
            return replace(scene, size=size)
        film = film_position[0]
        frame = int(film_position[1])
        scale = size[1] / _LOGICAL_HEIGHT
        width = size[0] - 2 * CANVAS_MARGIN * scale
        caption_rect = Rect(
            CANVAS_MARGIN * scale,
            size[1] - (CAPTION_HEIGHT + 8) * scale,
            width,
            CAPTION_HEIGHT * scale,
        )
        title = data_source.get_film_title(film, self.settings.title)
        time_text = f"shot {film.get_shot_at(frame).number}   {film.get_timecode(frame)}"
        caption_lines = (
            Caption(
                replace(caption_rect, width=0.7 * width), title, palette.TEXT_COLOR, 13 * scale
            ),
            Caption(caption_rect, time_text, palette.FAINT_TEXT_COLOR, 13 * scale, 1),
        )
        return replace(scene, size=size, captions=scene.captions + caption_lines)

    def run(self, on_progress: Callable[[float], None] = lambda fraction: None) -> None:
        settings = self.settings
        size = 2 * round(settings.height * 8 / 9), 2 * round(settings.height / 2)
        scale = size[1] / _LOGICAL_HEIGHT
        caption_height = round(CAPTION_HEIGHT * scale) if settings.caption else 0
        canvas_size = size[0], size[1] - caption_height
        with (
            fill_snapshot_content(self.snapshot, settings.view).open_data_source() as data_source,
            staged_file(self.output_path, self.temporary_directory) as staged_path,
        ):
            figure_view = create_figure_view(data_source, settings.view)
            clip = figure_view.build_clip(self.frames, settings.factor, canvas_size, scale)
            first_item = next(clip.scenes)
            comment_sentences = [
                f"{describe_view(data_source, figure_view, settings.title, first_item[0])}."
            ]
            if clip.is_synthetic:
                comment_sentences.append(captions.SYNTHETIC_FRAMES_TEXT)
            comment_sentences.append(captions.format_credit())

            def iter_captioned_scenes() -> Iterator[Scene]:
                for frame_index, (film_position, scene) in enumerate(
                    chain([first_item], clip.scenes)
                ):
                    on_progress(min(frame_index / clip.frame_count, 0.999))
                    yield self._add_caption(scene, data_source, film_position, size)

            encode_scenes(
                staged_path, iter_captioned_scenes(), clip.rate, " ".join(comment_sentences)
            )
            on_progress(1.0)
