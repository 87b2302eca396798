"""Starts the supervised player of `errant play` from the GUI, linked to the project's venue."""

import atexit
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog

from errant_gui.concurrency.latest_request import raise_on_main_thread
from errant_gui.installation.player.alignment_transfer import (
    apply_alignment_file,
    load_aligned_venue,
)
from errant_gui.installation.player.config import PlayerConfig, create_player_config
from errant_gui.installation.player.site_settings import SiteSettingsWatcher
from errant_gui.installation.player.supervisor import PlayerSupervisor
from errant_gui.installation.venue import storage
from errant_gui.installation.venue.model import Venue
from errant_gui.project.project import Project
from errant_gui.ui.common.context import AppContext
from errant_gui.ui.player.backdrop_main import run_backdrop
from errant_gui.ui.player.main import run_player
from errant_gui.ui.wall.launcher_lookup import LAUNCHER_NAME
lazy from errant_gui.ui.player.site_dialog import SiteSettingsDialog

_ALIGNMENT_POLL_INTERVAL_MS = 1000


class PlayerLauncher(QObject):
    """Runs the player's supervisor on a thread and synchronizes the venue in both directions."""

    state_changed = Signal()
    """The player has started or stopped."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context.window)
        self.setObjectName(LAUNCHER_NAME)
        self._context = context
        self._session = context.session
        self._supervisor: PlayerSupervisor | None = None
        self._thread: threading.Thread | None = None
        self._project: Project | None = None
        self._venue = Venue()
        self._paths: Sequence[Path] = ()
        self._session.refreshed.connect(self._on_session_refreshed)
        alignment_timer = QTimer(self, interval=_ALIGNMENT_POLL_INTERVAL_MS)
        alignment_timer.timeout.connect(self._import_saved_alignment)
        alignment_timer.start()

    @property
    def is_running(self) -> bool:
        return self._supervisor is not None

    def toggle_player(self) -> None:
        if self._supervisor and SiteSettingsWatcher().settings.is_locked:
            self._context.message_boxes.ask_confirmation(
                "The kiosk lock is on.", "Stop the Show", self._supervisor.stop
            )
        elif self._supervisor:
            self._supervisor.stop()
        elif project := self._session.project:
            self._import_saved_alignment()
            config = create_player_config([project.directory])
            self._start_player(config, project if project.writable else None)

    def _import_saved_alignment(self) -> None:
        """Import an alignment that a player saved on this computer while the project was locked."""
        project = self._session.project
        if not (project and project.writable):
            return
        stored_venue = project.get_document(Venue)
        if (venue := load_aligned_venue(project)) != stored_venue:
            storage.save_alignments(
                storage.compute_alignment_key(stored_venue, project.directory), None
            )
            self._context.editor.set_document("Change Alignment", venue, "alignment")

    def prompt_for_alignment(self) -> None:
        file_name, _ = QFileDialog.getOpenFileName(
            self._context.window, "Load Alignment", str(Path.home()), "Alignment (*.json)"
        )
        if file_name and (project := self._session.project):
            venue = apply_alignment_file(project.get_document(Venue), Path(file_name))
            self._context.editor.set_document("Load Alignment", venue)

    def show_site_settings(self) -> None:
        project = self._session.project
        venue_hours = project.get_document(Venue).hours if project else None
        SiteSettingsDialog(self._context.window, venue_hours, self._paths).open()

    def prompt_for_files(self) -> None:
        file_names, _ = QFileDialog.getOpenFileNames(
            self._context.window,
            "Present a File",
            str(Path.home()),
            "Video (*.mp4 *.mov);;All files (*)",
        )
        if file_names:
            self.present_files([Path(file_name) for file_name in file_names])

    def present_files(self, paths: Sequence[Path]) -> None:
        self._context.file_operations.submit(
            f"Opening {paths[0].name}…", partial(create_player_config, paths), self._present_video
        )

    def _present_video(self, config: PlayerConfig) -> None:
        """Start the player. A video of unknown origin belongs to a project with its venue."""
        if (project := self._session.project) and config.project_directory is None:
            venue = project.get_document(Venue)
            is_same_venue = config.metadata is not None and config.metadata.venue == venue
            config = replace(config, project_directory=project.directory if is_same_venue else None)
        self._start_player(config)

    def preview_venue(self, venue: Venue) -> None:
        """Send `venue` to the running player, even if it is not saved yet."""
        if self._supervisor and self._project and venue != self._venue:
            self._venue = venue
            self._supervisor.send_venue(venue)

    def confirm_quit(self) -> bool:
        """Return True if nothing is playing; otherwise ask the user and return False."""

        def stop_and_quit() -> None:
            self.close()
            self._supervisor = None
            self._context.window.close()

        if self._supervisor:
            self._context.message_boxes.ask_confirmation(
                "The show is playing. Quitting Errant will stop it.",
                "Stop the Show and Quit",
                stop_and_quit,
            )
        return self._supervisor is None

    def close(self) -> None:
        atexit.unregister(self.close)
        if self._supervisor and self._thread:
            self._supervisor.stop()
            self._thread.join()

    def _start_player(self, config: PlayerConfig, project: Project | None = None) -> None:
        self.close()
        dispatch = self._session.dispatch

        def save_alignments_in_project(venue: Venue) -> str:
            if project is not self._session.project:
                return config.save_alignments(venue)
            dispatch(partial(self._apply_alignments, project, venue))
            return "in the project"

        def run_supervisor() -> None:
            try:
                supervisor.run()
            except Exception as error:
                raise_on_main_thread(dispatch, error)
            dispatch(partial(self._on_player_stopped, supervisor))

        supervisor = PlayerSupervisor(
            config,
            run_player,
            save_alignments_in_project if project else config.save_alignments,
            run_backdrop,
        )
        self._supervisor = supervisor
        self._project = project
        self._paths = config.paths
        self._venue = config.venue
        self._thread = threading.Thread(target=run_supervisor, name="supervisor", daemon=True)
        self._thread.start()
        atexit.register(self.close)
        self._session.playback.pause()
        self._session.notification_posted.emit(
            f"Presenting {config.title}. Esc there, or F5 here, stops it."
        )
        self.state_changed.emit()

    def _on_player_stopped(self, supervisor: PlayerSupervisor) -> None:
        if supervisor is self._supervisor:
            self._supervisor = self._project = None
            self.close()
            self._session.notification_posted.emit("The presentation has stopped.")
            self.state_changed.emit()

    def _apply_alignments(self, project: Project | None, moved_venue: Venue) -> None:
        if project and project is self._session.project:
            self._venue = project.get_document(Venue).replace_alignments(moved_venue.alignments)
            self._context.editor.set_document("Change Alignment", self._venue, "alignment")

    def _on_session_refreshed(self) -> None:
        if self._supervisor and self._project:
            if self._project is self._session.project:
                self.preview_venue(self._project.get_document(Venue))
            else:
                self._project = None  # The player has its own copy of the programme.
