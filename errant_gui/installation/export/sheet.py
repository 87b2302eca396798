"""Export of the installation sheet: a one-page PDF of the projector layout and setup steps."""

from collections.abc import Sequence
from enum import Enum
from pathlib import Path
from typing import Self

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import validate_output_path
from errant_gui.core.staged_output import staged_file
from errant_gui.core.timecode import format_frame_rate
from errant_gui.installation.drawing.sheet import SheetRow, draw_sheet
from errant_gui.installation.player.config import resolve_venue
from errant_gui.installation.programme.timeline import RunningOrder
from errant_gui.installation.venue.metrics import Figures
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.venue.output_metrics import (
    FOOT_LAMBERT,
    PERSON_HEIGHT,
    OutputFigures,
    format_interval,
    format_meters,
)
from errant_gui.project.export_checks import get_protected_paths
from errant_gui.project.project import Project
from errant_gui.render.vector.pdf import open_pdf_painter
from errant_gui.render.warp import UNIT_SQUARE_CORNERS

_SETUP_STEPS = (
    "Mount the projectors as drawn, with their own keystone correction off. Zoom and shift each to "
    "the size under Aim at.",
    "Connect them as extended screens, and choose Exhibit > Present, or run: errant play FILE",
    "Press 1. If a name is on the wrong projector, press S. Press 5, and focus each lens.",
    "Press 2. Tab chooses a corner and the arrow keys move it in to the image's marks. M switches "
    "to the mesh, and N adds a mask.",
    "Match the projectors on 3, 4 and 6; + and - lift black beside an overlap. Press Esc for the "
    "programme. Q stops it.",
)


class PaperSize(Enum):
    """Width and height in millimetres."""

    A4 = (210.0, 297.0)
    LETTER = (215.9, 279.4)

    @classmethod
    def from_name(cls, name: str) -> Self:
        if name.upper() not in cls.__members__:
            raise ErrantError(f"The paper cannot be “{name}”. Choose A4 or Letter.")
        return cls[name.upper()]


def _format_gap(metrics: OutputFigures) -> str:
    image = metrics.image
    if not metrics.index or metrics.venue.placements[metrics.index - 1].wall != image.wall:
        return "first on its wall"
    if (gap := image.gaps[0]) >= 0:
        return f"{format_meters(gap)} gap" if gap else "edge to edge"
    overlap_pixels = image.overlaps[0] * metrics.output.upright_size[0]
    blend_text = "blend" if metrics.venue.blend else "overlap"
    return f"{format_meters(-gap)} {blend_text}, {overlap_pixels:.0f} px"


def _format_corrections(metrics: OutputFigures) -> str:
    warp = metrics.venue.get_warp(metrics.index)
    corrections = {
        "keystone": warp.corners != UNIT_SQUARE_CORNERS,
        "mesh": warp.mesh,
        text_format.format_count(len(warp.masks), "mask"): warp.masks,
        f"lift {100 * warp.black_lift:g}%": warp.black_lift,
    }
    return ", ".join(name for name, is_used in corrections.items() if is_used) or "none"


def _describe_output(metrics: OutputFigures) -> dict[str, str]:
    """Return the values of one output's column, by row name."""
    output, image = metrics.output, metrics.image
    content = metrics.venue.get_content(metrics.index)
    wall_text = ", second wall" if image.wall else ""
    contrast_text = f", {metrics.contrast:,.0f} : 1" if metrics.venue.ambient_light else ""
    low_shift, high_shift = sorted((output.min_shift, output.max_shift))
    return {
        "Shows": f"{content}{', continued' if metrics.index and output.joined else ''}",
        "Projector": f"{output.width} × {output.height}, {output.lumens:,} lm",
        "Throw ratio": f"{output.throw_ratio_text} : 1",
        "Lens shift": f"{low_shift:g} to {high_shift:g}%, sideways {output.horizontal_shift:g}%",
        "Mount": f"{output.mount}, {output.orientation}",
        "Image": f"{image.width:.2f} × {format_meters(image.height)}, "
        f"{1000 * metrics.pixel_size:.1f} mm pixels",
        "Aim at": "{:.2f} × {:.2f} m".format(*metrics.frame_size),
        "Left, lower edge": f"{image.left:.2f}, {format_meters(metrics.image_bottom)}{wall_text}",
        "Spacing": _format_gap(metrics),
        "Lens distance": f"{format_meters(metrics.lens_distance)} "
        f"({format_interval(metrics.distance_range)})"
        if output.distance or output.max_throw_ratio
        else format_meters(metrics.lens_distance),
        "Lens height": f"{format_meters(metrics.lens_height)} "
        f"({format_interval(metrics.lens_height_range)})",
        "Lens from left": format_meters(metrics.lens_x),
        f"Shadow, {PERSON_HEIGHT} m tall": f"within {format_meters(metrics.shadow_distance)}"
        if metrics.shadow_distance
        else "none",
        "White": f"{metrics.luminance:,.0f} cd/m², "
        f"{metrics.luminance / FOOT_LAMBERT:,.0f} fL{contrast_text}",
        "Corrections": _format_corrections(metrics),
    }


def build_sheet_rows(metrics: Figures, order: RunningOrder | None) -> Sequence[SheetRow]:
    venue = metrics.venue
    columns = list(map(_describe_output, metrics.outputs))
    rows: list[SheetRow] = [(name, [column[name] for column in columns]) for name in columns[0]]
    light_text = f"{venue.ambient_light:g} lx on the wall" if venue.ambient_light else "dark"
    room_text = (
        f"{venue.layout}, {light_text}, gain {venue.gain:g}, ceiling at "
        f"{format_meters(metrics.outputs[0].ceiling_height)}, aim margin {venue.aim_margin:g}%"
    )
    rows += [("Room", [room_text]), ("Opening hours", [venue.hours or "always on"])]
    if order and order.frames:
        duration_text = text_format.format_clock_time(order.seconds)
        rate_text = format_frame_rate(order.rate)
        rows.append(("Loop", [f"{duration_text}, at {rate_text} frames a second"]))
    return rows


def write_sheet_pdf(
    output_path: Path, metrics: Figures, paper_size: PaperSize, order: RunningOrder | None = None
) -> None:
    if output_path.suffix.lower() != ".pdf":
        raise ErrantError(f"The sheet is a PDF file. Change {output_path.name} to end in .pdf.")
    title = f"Installation sheet: {metrics.venue.title}"
    with (
        staged_file(output_path) as staged_path,
        open_pdf_painter(staged_path, paper_size.value, title) as (painter, _),
    ):
        draw_sheet(painter, metrics, build_sheet_rows(metrics, order), _SETUP_STEPS)


def export_sheet(
    project_directory: Path | None,
    output_path: Path,
    venue: Venue | str | None,
    paper_size: PaperSize,
    force: bool,
) -> Figures:
    """Write the installation sheet and return the venue's metrics.

    `venue` is a venue, a preset name or a project path; None uses the project's own venue. Without
    `project_directory`, the sheet omits the running time.
    """
    selected_venue = resolve_venue(venue) if isinstance(venue, str) else venue
    protected_paths = []
    order = None
    if project_directory:
        with Project(project_directory, writable=False) as project:
            protected_paths = get_protected_paths(project)
            selected_venue = selected_venue or project.get_document(Venue)
            order = RunningOrder.from_project(project)
    validate_output_path(output_path, protected_paths, force)
    metrics = Figures(selected_venue or Venue())
    write_sheet_pdf(output_path, metrics, paper_size, order)
    return metrics
