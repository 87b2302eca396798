"""The timeline's track of activation curves."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPen
from PySide6.QtWidgets import QSizePolicy

from errant_gui.analysis.shot_results import ShotAnalysis
from errant_gui.core.types import Float32Array, Float64Array
from errant_gui.project.film import Film
from errant_gui.project.velocities import format_speed, to_widths_per_second
from errant_gui.render.qt import style
from errant_gui.render.qt.polygons import create_polygon
from errant_gui.render.tile_layout import get_sub_dictionary_color, get_visible_layers
from errant_gui.session.session import Session
from errant_gui.ui.timeline.base import CachedTrack, VisibleRange

_MAX_PLOTTED_SHOTS = 60
_Y_MAX = 1.12


def _compute_speeds(film: Film, analysis: ShotAnalysis) -> Float32Array:
    activations = analysis.decomposition.activations
    return to_widths_per_second(activations, film.index, analysis.shot.frames.start)


def _compute_outline(
    curve: Float32Array, start_frame: int, visible_frames: range, step: int
) -> Float64Array:
    """Return the `(2, point_count)` outline of the visible part of `curve`, closed at y = 0.

    The curve is downsampled to the maximum of every `step` frames, which preserves its peaks.
    """
    first_index = min(max(visible_frames.start - start_frame - step, 0), len(curve) - 1)
    visible_values = curve[
        first_index : max(visible_frames.stop - start_frame + step, first_index + 1)
    ]
    bin_starts = np.arange(0, len(visible_values), step)
    x = start_frame + first_index + bin_starts + 0.5
    y = np.maximum.reduceat(visible_values, bin_starts)
    return np.array(
        [[x[0] - 0.5, *x, start_frame + first_index + len(visible_values) + 0.5], [0, *y, 0]]
    )


@dataclass(frozen=True)
class _CurveStyle:
    color: str
    line_opacity: float = 1.0
    fill_opacity: float = 0.12


def _create_curve_style(color: str, layer: int, selected_layer: int | None) -> _CurveStyle:
    if selected_layer is None:
        return _CurveStyle(color)
    return _CurveStyle(color, 1.0, 0.55) if layer == selected_layer else _CurveStyle(color, 0.25, 0)


class ActivationPlot(CachedTrack):
    """Plots the per-frame activation of each sub-dictionary.

    Each shot is normalized to its own peak and plotted on a square-root scale; otherwise a camera
    pan would flatten the curve of a small gesture. A label gives the peak speed of the current
    shot, or of its selected sub-dictionary.
    """

    def __init__(self, session: Session, visible_range: VisibleRange) -> None:
        super().__init__()
        self._session = session
        self._visible_range = visible_range
        self._drawn_state: object = None
        self._analyses: list[ShotAnalysis] = []
        self._has_too_many_shots = False
        self.setMinimumHeight(44)
        self.setAccessibleName("Activation curves")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        for signal in (
            visible_range.changed,
            session.refreshed,
            session.shot_changed,
            session.view_changed,
        ):
            signal.connect(self._update_curves)

    def _update_curves(self) -> None:
        session = self._session
        visible_range = self._visible_range
        film = self._session.film
        shots = film.get_shots_in(visible_range.frame_range) if film else ()
        has_too_many_shots = len(shots) > _MAX_PLOTTED_SHOTS
        optional_analyses = (
            [session.get_shot_analysis(film, shot) for shot in shots]
            if film and not has_too_many_shots
            else []
        )
        analyses = [
            analysis for analysis in optional_analyses if analysis and analysis.sub_dictionaries
        ]
        state = (
            visible_range.start,
            visible_range.length,
            analyses,
            session.view.solo_layer,
            session.view.selected_layer,
            session.shot,
            film and film.index,
        )
        if state == self._drawn_state:
            return
        self._drawn_state = state
        self._analyses = analyses
        self._has_too_many_shots = has_too_many_shots
        self.invalidate()

    def get_peak_label(self) -> tuple[str, str] | None:
        """Return the text and color of the current shot's peak speed, if that shot is plotted."""
        session = self._session
        analysis = next((item for item in self._analyses if item.shot == session.shot), None)
        if not (session.film and analysis):
            return None
        speeds = _compute_speeds(session.film, analysis)
        color = "faint"
        if (layer := session.view.selected_layer) is not None and layer < len(speeds):
            speeds = speeds[layer]
            color = get_sub_dictionary_color(analysis.sub_dictionaries[layer])
        return f"peak {format_speed(float(speeds.max()))}", color

    def _compute_outlines(
        self, film: Film, analysis: ShotAnalysis
    ) -> Iterator[tuple[_CurveStyle, Float64Array]]:
        session = self._session
        step = max(int(self._visible_range.length / max(self.width(), 400) * 2), 1)
        start_frame = analysis.shot.frames.start
        speeds = _compute_speeds(film, analysis)
        colors = list(map(get_sub_dictionary_color, analysis.sub_dictionaries))
        is_current = analysis.shot == session.shot
        # A shared factor has the same layer in every shot.
        selected_layer = (
            session.view.selected_layer if is_current or session.uses_shared_dictionary else None
        )
        curves = np.sqrt(speeds / max(float(speeds.max()), 1e-9))
        solo = session.view.solo_layer if is_current else None
        for layer in get_visible_layers(analysis.sub_dictionaries, solo):
            yield (
                _create_curve_style(colors[layer], layer, selected_layer),
                _compute_outline(curves[layer], start_frame, self._visible_range.frame_range, step),
            )

    def paint_content(self, painter: QPainter) -> None:
        painter.fillRect(self.rect(), style.get_color("well"))
        if self._has_too_many_shots:
            hint = "Zoom in to see the activation curves"
            alignment = Qt.AlignmentFlag.AlignCenter
            style.draw_text(painter, QRectF(self.rect()), hint, "faint", 11, alignment)
        if film := self._session.film:
            self._paint_curves(painter, film)
        if peak_label := self.get_peak_label():
            text, color = peak_label
            painter.setFont(style.create_font(10))
            size = painter.fontMetrics().size(0, text) + QSize(4, 2)
            rect = QRectF(self.width() - size.width(), 0, size.width(), size.height())
            painter.fillRect(rect, style.get_color("well", 0.75))
            style.draw_text(painter, rect, text, color, 10, Qt.AlignmentFlag.AlignCenter)

    def _paint_curves(self, painter: QPainter, film: Film) -> None:
        visible_range = self._visible_range
        outlines = (
            outline
            for analysis in self._analyses
            for outline in self._compute_outlines(film, analysis)
        )
        for curve_style, (frames, values) in sorted(
            outlines, key=lambda outline: outline[0].fill_opacity
        ):
            polygon = create_polygon(
                (frames - visible_range.start) * (self.width() / visible_range.length),
                (1 - values / _Y_MAX) * self.height(),
            )
            # The antialiased line covers the edge of the fill, which is much faster without it.
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(style.get_color(curve_style.color, curve_style.fill_opacity))
            painter.drawPolygon(polygon)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            # Qt strokes a pen of width 0 (one device pixel) many times faster than any wider one.
            painter.setPen(QPen(style.get_color(curve_style.color, curve_style.line_opacity), 0))
            painter.drawPolyline(polygon)
