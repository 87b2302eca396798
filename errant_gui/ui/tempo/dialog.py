"""A modeless window with the tempo of the current shot and of its sub-dictionaries."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout

from errant_gui.analysis.shot_results import ShotAnalysis
from errant_gui.concurrency.latest_request import LatestRequestWorker
from errant_gui.core.project_settings import ProjectSettings
from errant_gui.motion.tempo import Tempo, Tempogram
from errant_gui.project.export_checks import translate_cache_errors
from errant_gui.project.film import Film
from errant_gui.project.project import Project
from errant_gui.project.tempo import list_sub_dictionary_signals, load_shot_signal
from errant_gui.render import palette
from errant_gui.render.qt import style
from errant_gui.render.tile_layout import get_sub_dictionary_color
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.widgets import create_label, populate_layout
from errant_gui.ui.tempo.tempogram_view import TempogramView

_COLUMN_TITLES = ("Motion", "Period", "Per minute", "Strength")


@dataclass(frozen=True)
class _TempoRequest:
    project: Project
    film: Film
    analysis: ShotAnalysis
    settings: ProjectSettings


@dataclass(frozen=True)
class _TempoRow:
    title: str
    color: str
    tempo: Tempo
    tempogram: Tempogram


def _compute_rows(request: _TempoRequest) -> list[_TempoRow]:
    analysis = request.analysis
    inputs = request.film, analysis.shot, request.settings
    with translate_cache_errors(request.project, request.film):
        signals = [load_shot_signal(request.project.results, *inputs)]
    signals += list_sub_dictionary_signals(analysis.decomposition, *inputs)
    labels = [("Whole shot", palette.TEXT_COLOR)] + [
        (f"{item.number}  {item.title}", get_sub_dictionary_color(item))
        for item in analysis.sub_dictionaries
    ]
    return [
        _TempoRow(*label, signal.estimate_tempo(), signal.compute_tempogram())
        for label, signal in zip(labels, signals, strict=True)
    ]


class TempoDialog(QDialog):
    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self.setWindowTitle("Tempo")
        self._session = session = context.session
        self._request: _TempoRequest | None = None
        self._worker: LatestRequestWorker[_TempoRequest] | None = None
        self._rows: list[_TempoRow] = []
        self._heading = create_label(role="lead", wrap=True)
        self.tempogram_view = TempogramView(session)
        self.table = QTreeWidget()
        self.table.setObjectName("tempo")
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName("Tempo of each motion")
        self.table.setHeaderLabels(_COLUMN_TITLES)
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setFixedHeight(190)
        hint = (
            "Bright areas show when the selected motion repeats, and with what period. Multiples "
            "of that period are bright too. Click the plot to go to that moment."
        )
        layout = populate_layout(
            QVBoxLayout(self),
            self._heading,
            self.tempogram_view,
            self.table,
            create_label(hint, "faint", wrap=True),
            margins=(16, 14, 16, 14),
            spacing=8,
        )
        layout.setStretchFactor(self.tempogram_view, 1)
        self.resize(600, 520)
        self.table.currentItemChanged.connect(self._show_selected_row)
        self.tempogram_view.frame_clicked.connect(session.playback.seek)
        session.refreshed.connect(self._request_rows)
        session.shot_changed.connect(self._request_rows)
        session.playback.position_changed.connect(self._update_playhead)

    def showEvent(self, _: object) -> None:
        if self._worker is None:
            self._worker = LatestRequestWorker("tempo", self._run_request, self._session.dispatch)
        self._request_rows()

    def hideEvent(self, _: object) -> None:
        if self._worker:
            self._worker.close()
        self._worker = self._request = None

    def _update_playhead(self) -> None:
        self.tempogram_view.update()

    def _request_rows(self) -> None:
        if self._worker is None:
            return
        session = self._session
        project, film, shot = session.project, session.film, session.shot
        if not (project and film and shot):
            self.hide()
            return
        self._heading.setText(f"{film.caption}, shot {shot.number}")
        analysis = session.get_shot_analysis(film, shot)
        request = None
        if film.is_shot_excluded(shot, project.settings.dictionary):
            message = "This shot is excluded. Choose Shot ▸ Include to measure it."
        elif analysis is None:
            message = "This shot is not analysed yet."
        elif analysis.decomposition.is_still:
            message = "Nothing moves in this shot."
        else:
            message = "Measuring…"
            request = _TempoRequest(project, film, analysis, project.settings)
            if request == self._request:
                return
            self._worker.submit(request)
        self._request, self._rows = request, []
        self.table.clear()
        self.tempogram_view.show_message(message)

    def _run_request(self, request: _TempoRequest) -> None:
        self._session.dispatch(partial(self._show_rows, request, _compute_rows(request)))

    def _show_rows(self, request: _TempoRequest, rows: list[_TempoRow]) -> None:
        if request is not self._request:
            return
        self._rows = rows
        for row in rows:
            tempo = row.tempo
            cells = ["No tempo", "", ""]
            if tempo.period:
                cells = [
                    f"{tempo.period:.2f} s",
                    f"{tempo.per_minute:.0f}",
                    f"{tempo.strength:.2f}",
                ]
            item = QTreeWidgetItem(self.table, [row.title, *cells])
            item.setForeground(0, style.get_color(row.color))
            item.setForeground(1, style.get_color("text" if tempo.period else "faint"))
            item.setData(0, Qt.ItemDataRole.UserRole, self.table.topLevelItemCount() - 1)
        self.table.setCurrentIndex(self.table.model().index(0, 0))

    def _show_selected_row(self, item: QTreeWidgetItem | None) -> None:
        if item and self._request and self._rows:
            row = self._rows[item.data(0, Qt.ItemDataRole.UserRole)]
            frames = self._request.analysis.shot.frames
            self.tempogram_view.show_tempogram(row.tempogram, row.tempo, row.color, frames)
