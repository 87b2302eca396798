"""Drawing of a figure of any kind, and its output as PDF, SVG or PNG."""

from collections.abc import Callable
from pathlib import Path

from errant_gui.core.errors import ErrantError
from errant_gui.publishing.figures import captions, plots
from errant_gui.publishing.figures.camera_plot import draw_camera_movement
from errant_gui.publishing.figures.contact_sheet import draw_contact_sheet
from errant_gui.publishing.figures.page import FigurePage
from errant_gui.publishing.figures.settings import FigureKind, FigureSettings
from errant_gui.publishing.figures.side_by_side_view import SideBySideFigureView
from errant_gui.publishing.figures.source import FigureDataSource, ViewSnapshot
from errant_gui.publishing.figures.tempo_plot import draw_tempo
from errant_gui.publishing.figures.views import (
    CanvasFigureView,
    FigureView,
    FilmPosition,
    choose_canvas_height,
)
from errant_gui.render.vector.drawing import VectorDrawing
from errant_gui.render.vector.qt_writer import write_pdf, write_png
from errant_gui.render.view_state import CanvasMode
lazy from errant_gui.publishing.figures.film_plot import draw_film_plots
lazy from errant_gui.publishing.figures.installation_views import (
    ProgrammeFigureView,
    WallFigureView,
)
lazy from errant_gui.publishing.figures.loop_views import FuturesFigureView, MatchesFigureView
lazy from errant_gui.render.vector.svg_writer import write_svg

_SHOT_PLOT_FUNCTIONS: dict[FigureKind, Callable[[FigurePage, FigureDataSource], str]] = {
    FigureKind.CONTACT_SHEET: draw_contact_sheet,
    FigureKind.ACTIVATIONS: plots.draw_activations,
    FigureKind.SPECTRUM: plots.draw_spectrum,
    FigureKind.TEMPO: draw_tempo,
    FigureKind.CAMERA: draw_camera_movement,
}
_MAX_PNG_PIXELS = 120e6


def create_figure_view(
    data_source: FigureDataSource, kind: FigureKind, is_print: bool = False
) -> FigureView:
    if kind is FigureKind.PROGRAMME:
        return ProgrammeFigureView(data_source)
    if kind is FigureKind.WALL:
        return WallFigureView(data_source, is_print)
    if kind is FigureKind.FUTURES:
        return FuturesFigureView(data_source)
    if kind is FigureKind.MATCHES:
        return MatchesFigureView(data_source)
    if kind is FigureKind.SIDE_BY_SIDE:
        return SideBySideFigureView(data_source)
    return CanvasFigureView(data_source, CanvasMode[kind.name])


def describe_view(
    data_source: FigureDataSource,
    figure_view: FigureView,
    custom_title: str | None,
    film_position: FilmPosition,
) -> str:
    """Return the heading of a figure or clip of `figure_view` at `film_position`."""
    if isinstance(figure_view, SideBySideFigureView):
        return figure_view.heading
    return captions.describe_position(data_source, custom_title, film_position)


def draw_figure(snapshot: ViewSnapshot, settings: FigureSettings) -> VectorDrawing:
    """Return the figure of `snapshot`. Call it on the main thread of a process with no canvas."""
    page = FigurePage(settings)
    kind = settings.view
    with snapshot.open_data_source() as data_source:
        if kind is FigureKind.FILMS:
            return page.to_drawing(*draw_film_plots(page, data_source))
        if kind in _SHOT_PLOT_FUNCTIONS:
            heading = captions.describe_shot(data_source, settings.title)
            return page.to_drawing(heading, _SHOT_PLOT_FUNCTIONS[kind](page, data_source))
        figure_view = create_figure_view(data_source, kind, page.colors.is_print)
        page.add_scene(
            figure_view.build_still_scene(
                page.get_scene_size(choose_canvas_height(figure_view, page.canvas_width)),
                page.scale,
            )
        )
        page.add_sub_dictionary_legend(figure_view.legend_entries)
        heading = describe_view(data_source, figure_view, settings.title, figure_view.film_position)
        return page.to_drawing(snapshot.content_name or heading, figure_view.explanation)


def write_figure(drawing: VectorDrawing, output_path: Path, dpi: int) -> None:
    """Write `drawing` in the format of the suffix of `output_path`. `dpi` applies to PNG."""
    match output_path.suffix.lower():
        case ".pdf":
            write_pdf(drawing, output_path)
        case ".svg":
            write_svg(drawing, output_path)
        case _:
            width, height = (round(length_mm / 25.4 * dpi) for length_mm in drawing.paper_size_mm)
            if width * height > _MAX_PNG_PIXELS:
                raise ErrantError(
                    f"That PNG would be {width:,} × {height:,} pixels, and the limit is "
                    f"{_MAX_PNG_PIXELS / 1e6:.0f} million. "
                    "Lower the resolution, or save it as a PDF."
                )
            write_png(drawing, output_path, dpi)
