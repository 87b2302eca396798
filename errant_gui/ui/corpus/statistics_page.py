"""The Statistics page, which compares films, groups and sets."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from textwrap import shorten

from PySide6.QtCore import QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import (
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from errant_gui.concurrency.latest_request import LatestRequestWorker
from errant_gui.core.errors import ErrantError
from errant_gui.corpus.columns import COLUMNS
from errant_gui.corpus.comparison import (
    Comparison,
    Sample,
    SampleKind,
    compare_samples,
    list_default_samples,
    list_samples,
)
from errant_gui.corpus.report import list_warnings
from errant_gui.corpus.settings import ShotFilter, ShotMeasure
from errant_gui.corpus.summary import ShotSummary
from errant_gui.project.project import Project
from errant_gui.publishing.figures.comparison_plot import draw_comparison
from errant_gui.publishing.figures.settings import FigureSettings
from errant_gui.render.qt import style
from errant_gui.render.vector.drawing import PIXELS_PER_MM
from errant_gui.render.vector.qt_writer import rasterize_drawing
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.common.forms import ComboBoxField
from errant_gui.ui.common.widgets import (
    STRETCH,
    create_chip_button,
    create_label,
    create_text_button,
    format_tooltip,
    populate_layout,
    reserve_scroll_bar,
)
from errant_gui.ui.corpus.base_page import SummaryPage
from errant_gui.ui.corpus.filter_panel import DynamicChoiceField
lazy from errant_gui.ui.corpus.dialogs import TableExportDialog

_MIN_FIGURE_WIDTH = 480
_MAX_FIGURE_WIDTH = 1300

type ComparisonRequest = tuple[Project, Sequence[ShotSummary], Sequence[Sample], ShotMeasure]


class ComparisonView(QWidget):
    """Shows the same drawing that a figure export writes, laid out for the widget's width."""

    def __init__(self) -> None:
        super().__init__()
        self.comparison: Comparison | None = None
        self._image: QImage | None = None
        self._image_key: object = None

    def set_comparison(self, comparison: Comparison | None) -> None:
        self.comparison = comparison
        self._update_image()

    def resizeEvent(self, _: object) -> None:
        self._update_image()

    def _update_image(self) -> None:
        width = min(max(self.width(), _MIN_FIGURE_WIDTH), _MAX_FIGURE_WIDTH)
        ratio = self.devicePixelRatioF()
        if (key := (self.comparison, width, ratio)) == self._image_key:
            return
        self._image_key, self._image = key, None
        if self.comparison:
            drawing = draw_comparison(self.comparison, FigureSettings(width=width / PIXELS_PER_MM))
            self._image = rasterize_drawing(drawing, round(width * ratio))
            self._image.setDevicePixelRatio(ratio)
            self.setAccessibleDescription(drawing.description)
        self.setMinimumHeight(round(self._image.height() / ratio) if self._image else 0)
        self.update()

    def paintEvent(self, _: object) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), style.get_color("canvas"))
            if self._image:
                painter.drawImage(0, 0, self._image)
            else:
                text, alignment = (
                    "Tick the films, groups or sets to compare.",
                    Qt.AlignmentFlag.AlignCenter,
                )
                style.draw_text(painter, QRectF(self.rect()), text, "faint", 13, alignment)


class StatisticsPage(SummaryPage):
    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self._samples: list[Sample] = []
        self._checked_filters: set[ShotFilter] | None = None
        """Filters of the checked samples, or None until the user departs from the default."""
        self._project: Project | None = None
        self._request: ComparisonRequest | None = None
        self._comparison_worker = LatestRequestWorker(
            "statistics", self._compute_comparison, self.session.dispatch
        )
        self.measure_field = ComboBoxField({COLUMNS[item].title: item for item in ShotMeasure})
        self.measure_field.set_value(ShotMeasure.SPEED)
        self.measure_field.setToolTip("The measure to compare.")
        self.reference_field = DynamicChoiceField()
        self.reference_field.setToolTip("The reference with which the others are compared.")
        self.reference_field.setFixedWidth(220)
        self._reference_label = create_label("against", "faint")
        self.export_button = create_text_button(
            "Export…",
            "export-variant",
            "Export this comparison as a table or a figure.",
            self._export,
        )
        toolbar_layout = populate_layout(
            QHBoxLayout(),
            *(self.measure_field, self._reference_label, self.reference_field, STRETCH),
            create_text_button(
                "Film Details…",
                "card-text-outline",
                "Give the films titles, years and groups.",
                context.actions["film_details"].trigger,
            ),
            self.export_button,
            margins=(12, 6, 8, 6),
        )
        self.comparison_view = ComparisonView()
        self.focus_target = scroll_area = QScrollArea(widgetResizable=True)
        reserve_scroll_bar(scroll_area, Qt.Orientation.Vertical)
        scroll_area.setWidget(self.comparison_view)
        self.warnings_label = create_label(role="warning", wrap=True)
        self.warnings_label.setContentsMargins(14, 0, 12, 7)
        populate_layout(
            QVBoxLayout(self), toolbar_layout, self.warnings_label, scroll_area, spacing=0
        ).setStretch(2, 1)
        self.settings_panel = self._create_sidebar()
        self.command_overrides = {"export_figure": self._export}
        self.measure_field.edited.connect(self.update_content)
        self.reference_field.edited.connect(self.update_content)
        self.sample_list.itemChanged.connect(self._on_item_changed)

    def _create_sidebar(self) -> QWidget:
        self.sample_list = QListWidget()
        self.sample_list.setObjectName("samples")
        self.sample_list.setSpacing(2)
        self.sample_list.setAccessibleName("What to compare")
        self.sample_list.setToolTip("Tick the groups, sets and films to compare.")
        self.sample_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        button_layout = populate_layout(QHBoxLayout(), create_label("COMPARE", "heading"), STRETCH)
        self._kind_buttons = {
            kind: create_chip_button(f"{kind.capitalize()}s", 46, checkable=False)
            for kind in SampleKind
        }
        for kind, button in self._kind_buttons.items():
            button.setToolTip(f"Tick every {kind}, and nothing else.")
            button.clicked.connect(partial(self.check_kind, kind))
            button_layout.addWidget(button)
        sidebar = QWidget()
        sidebar.setMinimumWidth(250)
        populate_layout(
            QVBoxLayout(sidebar), button_layout, self.sample_list, margins=(12, 8, 12, 8)
        )
        return sidebar

    def shut_down(self) -> None:
        super().shut_down()
        self._request = None
        self._comparison_worker.close()

    def check_kind(self, kind: SampleKind) -> None:
        self._checked_filters = {item.shot_filter for item in self._samples if item.kind is kind}
        self.update_content()

    def show_set(self, name: str) -> None:
        """Compare the other sets with the set `name`."""
        self.check_kind(SampleKind.SET)
        self.reference_field.set_value(ShotFilter(in_set=name))
        self.update_content()

    def _on_item_changed(self) -> None:
        items = map(self.sample_list.item, range(self.sample_list.count()))
        self._checked_filters = {
            self._samples[item.data(Qt.ItemDataRole.UserRole)].shot_filter
            for item in items
            if item.checkState() is Qt.CheckState.Checked
        }
        self.update_content()

    def _populate_list(self) -> None:
        for kind, button in self._kind_buttons.items():
            button.setEnabled(any(sample.kind is kind for sample in self._samples))
        self.sample_list.clear()
        for index, sample in enumerate(self._samples):
            if index == 0 or sample.kind is not self._samples[index - 1].kind:
                heading = QListWidgetItem(f"{sample.kind.capitalize()}s", self.sample_list)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
            item = QListWidgetItem(sample.name, self.sample_list)
            item.setData(Qt.ItemDataRole.UserRole, index)
            item.setToolTip(format_tooltip(sample.name))

    def _update_list(self, project: Project) -> list[Sample]:
        """Synchronize the list with `project`, and return the checked samples."""
        if project is not self._project:
            self._project, self._checked_filters = project, None
        filters = self._checked_filters
        if filters is None:
            filters = {sample.shot_filter for sample in list_default_samples(project)}
        with QSignalBlocker(self.sample_list):
            if (samples := list_samples(project)) != self._samples:
                self._samples = samples
                self._populate_list()
            for item in map(self.sample_list.item, range(self.sample_list.count())):
                if (index := item.data(Qt.ItemDataRole.UserRole)) is not None:
                    is_checked = samples[index].shot_filter in filters
                    state = Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked
                    item.setCheckState(state)
        return [sample for sample in samples if sample.shot_filter in filters]

    def update_content(self) -> None:
        project = self.session.project
        samples = self._update_list(project) if project else []
        self.reference_field.set_options([(item.name, item.shot_filter) for item in samples])
        for widget in (self._reference_label, self.reference_field):
            widget.setVisible(len(samples) > 1)
        reference = self.reference_field.get_value()
        samples.sort(key=lambda sample: sample.shot_filter != reference)
        if project and samples:
            self._request = project, self.worker.summaries, samples, self.measure_field.get_value()
            self._comparison_worker.submit(self._request)
        else:
            self._request = None
            self._show_comparison(None, None)

    def _compute_comparison(self, request: ComparisonRequest) -> None:
        # A set, group or film that was removed meanwhile causes a newer request.
        with suppress(ErrantError):
            comparison = compare_samples(*request)
            self.session.dispatch(partial(self._show_comparison, request, comparison))

    def _show_comparison(
        self, request: ComparisonRequest | None, comparison: Comparison | None
    ) -> None:
        if request is self._request:
            self.comparison_view.set_comparison(comparison)
            warnings = list_warnings(comparison) if comparison else []
            self.warnings_label.setText(shorten(" ".join(warnings), 400, placeholder=" …"))
            self.warnings_label.setVisible(bool(warnings))
            self.export_button.setEnabled(comparison is not None)

    def _export(self) -> None:
        project, comparison = self.session.project, self.comparison_view.comparison
        if project and comparison:
            TableExportDialog(
                self.context,
                project,
                "Export this comparison",
                f"{comparison.column.title.lower()} compared",
                lambda export: export.write_comparison(comparison),
            ).open()
