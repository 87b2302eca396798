"""The dialog for a film's camera-motion and mask settings, with a preview of the filtered flow."""

from contextlib import suppress
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QSizePolicy, QWidget

from errant_gui.analysis.frame_cache import CachedReader
from errant_gui.concurrency.latest_request import LatestRequestWorker
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import CameraMotionMode, MotionSettings
from errant_gui.core.types import Float32Array, ImageArray
from errant_gui.motion.flow_filter import FlowFilter
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.session.editor import ProjectEditor
from errant_gui.session.session import Session
from errant_gui.ui.common.forms import ComboBoxField, HorizontalSlider, SettingsForm
from errant_gui.ui.common.widgets import STRETCH, create_label, format_tooltip, populate_layout
from errant_gui.ui.comparison.mask_editor import MaskEditor
from errant_gui.ui.settings_dialogs import FormDialog

_CAMERA_OPTIONS = {
    "keep camera movement": CameraMotionMode.KEEP,
    "remove camera shake": CameraMotionMode.STEADY,
    "remove all camera movement": CameraMotionMode.REMOVE,
}
_MAX_PREVIEW_SIDE = 960
_CONTEXT_PAIR_COUNT = 12

type _FlowWindow = tuple[Float32Array, Float32Array | None, int]
"""The result of `ShotFlow.load_filter_inputs`, and the index of the displayed pair in it."""
"""Frame pairs read on each side of the frame, which the stabilization preview needs."""
_SUBTITLE_MASK = QRectF(0.1, 0.8, 0.8, 0.18)
_LOGO_MASK = QRectF(0.82, 0.03, 0.15, 0.14)


class MotionDialog(FormDialog):
    def __init__(self, parent: QWidget, session: Session, editor: ProjectEditor) -> None:
        assert session.film
        assert session.project
        super().__init__(parent, f"What Counts as Motion in {session.film.display_name}")
        session.playback.pause()
        self._film = session.film
        self._project = session.project
        self._editor = editor
        self._dispatch = session.dispatch
        self._is_open = True
        self._flow_quality = session.analysis.get_flow_quality(session.film)
        self._flow_window: _FlowWindow | None = None
        index = self._film.index
        motion_settings = self._film.edits.motion

        self.form = SettingsForm(
            motion_settings, ("camera",), camera=ComboBoxField(_CAMERA_OPTIONS)
        )
        self.mask_editor = MaskEditor(motion_settings.masks, index.aspect, index.active_area)
        self.mask_editor.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.frame_slider = HorizontalSlider()
        self._timecode_label = create_label(role="faint")
        self._hint_label = create_label(role="faint", wrap=True)
        self.frame_slider.setRange(0, index.frames - 1)
        self.frame_slider.setPageStep(max(index.frames // 50, 1))
        self.frame_slider.setValue(session.playback.frame)
        self.frame_slider.setAccessibleName("Frame")
        self.frame_slider.setToolTip(
            format_tooltip("Move through the film. Masks apply to every frame.")
        )
        subtitles_button = self._create_button(
            "Mask Subtitles", "Add a mask where subtitles usually are."
        )
        logo_button = self._create_button(
            "Mask a Logo", "Add a small mask in a corner, which you can then move."
        )
        self._remove_button = self._create_button(
            "Remove Mask", "Remove the selected mask (Delete)."
        )
        subtitles_button.clicked.connect(lambda: self.mask_editor.add_mask(_SUBTITLE_MASK))
        logo_button.clicked.connect(lambda: self.mask_editor.add_mask(_LOGO_MASK))
        self._remove_button.clicked.connect(self.mask_editor.remove_selected_mask)
        self.build_layout(
            populate_layout(
                QHBoxLayout(),
                self.form,
                STRETCH,
                subtitles_button,
                logo_button,
                self._remove_button,
            ),
            self.mask_editor,
            populate_layout(QHBoxLayout(), self.frame_slider, self._timecode_label, spacing=12),
            self._hint_label,
        )
        self.resize(820, min(int(780 / index.aspect), 440) + 200)

        self._cached_reader = CachedReader(threads=True)
        self._worker = LatestRequestWorker("mask editor", self._read_frame, session.dispatch)
        self.form.edited.connect(self._update_preview)
        self.mask_editor.edited.connect(self._update_preview)
        self.frame_slider.valueChanged.connect(self._worker.submit)
        self.finished.connect(self._shut_down)
        self._worker.submit(self.frame_slider.value())
        self._update_preview()
        self.mask_editor.setFocus()

    def _create_button(self, text: str, tooltip: str) -> QPushButton:
        button = QPushButton(text, autoDefault=False)
        button.setToolTip(format_tooltip(tooltip))
        button.clicked.connect(self.mask_editor.setFocus)
        return button

    def _get_settings(self) -> MotionSettings:
        return self.form.get_settings().changed(masks=self.mask_editor.masks)

    def apply_changes(self) -> None:
        self._editor.set_motion_settings(self._film.id, self._get_settings())

    def _shut_down(self) -> None:
        self._is_open = False
        self._worker.close()
        self._cached_reader.close()

    def _read_frame(self, frame: int) -> None:
        """Read `frame` and the flow around it. Runs on the worker thread."""
        film = self._film
        project = self._project
        flow_window = None
        shot = film.get_shot_at(frame)
        scale_factor = min(_MAX_PREVIEW_SIDE / max(film.index.size), 1)
        flow = project.results.get_flow(film, shot, project.settings)
        pair_index = min(frame - shot.frames.start, len(flow) - 1)
        first_pair = max(pair_index - _CONTEXT_PAIR_COUNT, 0)
        with suppress(CorruptCacheError):  # Also raised for flow that is not computed yet.
            if flow:
                inputs = flow.load_filter_inputs(first_pair, pair_index + _CONTEXT_PAIR_COUNT + 1)
                flow_window = (*inputs, pair_index - first_pair)
        width, height = (max(round(side * scale_factor), 1) for side in film.index.size)
        image = None
        error_message = ""
        try:
            image = self._cached_reader.get_reader(film).frame(frame, (width, height))
        except ErrantError as error:
            error_message = str(error)
        self._dispatch(partial(self._on_frame_read, frame, image, flow_window, error_message))

    def _on_frame_read(
        self,
        frame: int,
        image: ImageArray | None,
        flow_window: _FlowWindow | None,
        error_message: str,
    ) -> None:
        if self._is_open:
            self.mask_editor.image = image
            self._flow_window = flow_window
            self._timecode_label.setText(self._film.get_timecode(frame))
            self.error_label.setText(error_message)
            self._update_preview()

    def _update_preview(self) -> None:
        index = self._film.index
        mask_editor = self.mask_editor
        mask_editor.flow = None
        hint = "This frame's motion is not measured yet."
        if self._flow_window:
            flow, figure_flow, pair_index = self._flow_window
            mask_editor.flow = FlowFilter.from_settings(
                self._get_settings(), index.aspect, index.active_area
            )(flow, figure_flow)[pair_index]
            # Scale by the unfiltered flow, so that removed motion visibly shortens the lines.
            mask_editor.flow_scale = 1 / max(
                float(np.quantile(np.linalg.norm(flow, axis=-1), 0.9)), 1
            )
            hint = "The lines show the motion that will be analysed."
        if self._flow_quality and self._flow_quality.mean_weave is not None:
            findings = "; ".join(self._flow_quality.list_findings()) or "no gate weave"
            hint += f"\nDetected in this film: {findings}."
        self._hint_label.setText(f"Drag on the frame to mask subtitles or a logo. {hint}")
        self._remove_button.setEnabled(bool(mask_editor.masks))
        mask_editor.update()
