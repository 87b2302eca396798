"""Dialog that exports the tiles of the Futures view."""

from functools import partial

from PySide6.QtWidgets import QWidget

from errant_gui.analysis.content_check import verify_fingerprint
from errant_gui.core.errors import ErrantError
from errant_gui.futures.export import FuturesDestination, FuturesExportJob
from errant_gui.futures.frame_source import read_full_frame
from errant_gui.futures.settings import (
    PREDICTION_FRAME_COUNT,
    FuturesExportSettings,
    FuturesSettings,
)
from errant_gui.futures.tiles import HeatMap
from errant_gui.media.film_layout import list_input_paths
from errant_gui.project.export_checks import get_protected_paths
from errant_gui.session.session import Session
from errant_gui.ui.common.export_dialog import ExportProgressDialog, prompt_output_path
from errant_gui.ui.common.forms import ComboBoxField, SettingsForm
from errant_gui.ui.common.widgets import create_label
from errant_gui.ui.futures.canvas import FuturesCanvas
from errant_gui.ui.settings_dialogs import FormDialog

_TITLE = "Export Futures"


class FuturesExportDialog(FormDialog):
    def __init__(
        self, parent: QWidget, session: Session, canvas: FuturesCanvas, settings: FuturesSettings
    ) -> None:
        super().__init__(parent, _TITLE, "Export…")
        self._window = parent
        self._session = session
        self._canvas = canvas
        format_field = ComboBoxField({"stills (PNG)": False, "clips (MP4)": True})
        self.form = SettingsForm(
            FuturesExportSettings(
                ahead=PREDICTION_FRAME_COUNT, overlay=settings.overlay, stamp=True
            ),
            clips=format_field,
        )
        self.form.edited.connect(self._update_row_visibility)
        description = "Writes one file for each tile to a folder, at the frame's full size."
        self.setMinimumWidth(400)
        self.build_layout(
            create_label(_TITLE, "lead"), self.form, create_label(description, "faint", wrap=True)
        )
        self._update_row_visibility()

    def _update_row_visibility(self) -> None:
        result = self._canvas.result
        is_heat_map = bool(
            result and result.exportable_tiles and isinstance(result.exportable_tiles[0], HeatMap)
        )
        for name in ("clips", "overlay"):
            self.form.set_row_visible(name, not is_heat_map)
        self.form.set_row_visible("ahead", not (is_heat_map or self.form.get_settings().clips))

    def apply_changes(self) -> None:
        result = self._canvas.result
        project = self._session.project
        settings = self.form.get_settings()
        if not (result and result.exportable_tiles and project):
            raise ErrantError("The view shows no future yet. Export once it does.")
        film = result.request.source_frame.film
        frame = result.request.source_frame.frame
        verify_fingerprint(film)
        frame_suffix = f" {frame}" if film.index.frames > 1 else ""
        stem = f"{film.path.stem}{frame_suffix} futures"
        output_directory, _ = prompt_output_path(self, _TITLE, stem, "")
        protected_paths = *get_protected_paths(project), *list_input_paths([film.path])
        destination = FuturesDestination.from_settings(
            output_directory,
            isinstance(result.exportable_tiles[0], HeatMap),
            settings,
            protected_paths,
            False,
        )
        destination.validate()
        load_full_image = partial(read_full_frame, film.path, film.index, frame)
        job = FuturesExportJob(result.exportable_tiles, load_full_image, destination, settings)
        ExportProgressDialog(self._window, job, self._session.dispatch).show()
