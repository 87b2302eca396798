"""Restarts the player process when it fails, and writes the log.

The supervisor does no rendering, so it is unlikely to crash itself.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from multiprocessing.connection import Connection

from filelock import FileLock, Timeout

from errant_gui.concurrency.job_process import open_child_process
from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import translate_write_errors
from errant_gui.installation.player.alignment_transfer import save_video_hours
from errant_gui.installation.player.backdrop_process import BackdropEntryPoint, BackdropProcess
from errant_gui.installation.player.config import PlayerConfig
from errant_gui.installation.player.event_log import PlayerFault, PlayerLog, get_player_log_path
from errant_gui.installation.player.messages import (
    BackdropLayout,
    PlayerErrorReport,
    PlayerHeartbeat,
    PlayerRequest,
    PlayerStatus,
    StatusPreviewImage,
)
from errant_gui.installation.player.project_hours import ProjectHoursWatcher
from errant_gui.installation.player.site_services import SiteServices
from errant_gui.installation.player.site_settings import (
    SiteSettingsWatcher,
    load_overridden_site_hours,
    save_overridden_site_hours,
)
from errant_gui.installation.player.sleep_inhibitor import inhibit_sleep
from errant_gui.installation.player.video_replacement import VideoReplacementWatcher
from errant_gui.installation.venue.model import Venue
from errant_gui.installation.venue.storage import get_wall_data_directory

HEARTBEAT_TIMEOUT_SECONDS = 90.0
RESTART_DELAYS_SECONDS = (0.0, 1.0, 5.0, 15.0, 60.0)
"""Delay before each consecutive restart. The last value repeats."""
_STABLE_RUN_SECONDS = 120
_MAX_START_ATTEMPTS = 3
_POLL_INTERVAL_SECONDS = 0.2

PlayerEntryPoint = Callable[[PlayerConfig, Connection], None]
"""Main function of the player process. The module `messages` describes its connection."""


@contextmanager
def _lock_single_instance() -> Iterator[None]:
    lock = FileLock(get_wall_data_directory() / "play.lock", blocking=False)
    with translate_write_errors(get_wall_data_directory()):
        get_wall_data_directory().mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise ErrantError(
                "Errant is playing on this computer already. Press Q in its window to stop it, "
                "after Ctrl+Shift+L if the keys are locked."
            ) from None
    try:
        yield
    finally:
        lock.release()


class PlayerSupervisor:
    """Runs the player in a child process and restarts it after a crash or hang.

    `save_alignments` stores the alignments that the operator changed and returns where.
    `send_venue` and `stop` are thread-safe.
    """

    def __init__(
        self,
        config: PlayerConfig,
        entry_point: PlayerEntryPoint,
        save_alignments: Callable[[Venue], str],
        backdrop_entry_point: BackdropEntryPoint | None = None,
    ) -> None:
        if config.overridden_site_hours is None:
            site_hours = load_overridden_site_hours(config.show_key)
            config = replace(config, overridden_site_hours=site_hours)
        self._config = config
        self._entry_point = entry_point
        self._save_alignments = save_alignments
        self._stop_requested = threading.Event()
        self._venue_changed = threading.Event()
        self._new_config: PlayerConfig | None = None
        """The configuration of a replaced video, until the player is restarted with it."""
        self._has_started = False
        self._stop_message = ""
        self._log = PlayerLog()
        self._services = SiteServices(config.title, self._log)
        self._backdrop = BackdropProcess(backdrop_entry_point)

    def send_venue(self, venue: Venue) -> None:
        if venue.hours != self._config.venue.hours:
            self._override_site_hours()
        self._config = replace(self._config, venue=venue)
        self._venue_changed.set()

    def _override_site_hours(self) -> None:
        """Give the venue's hours precedence, in later runs too, until the site's hours change."""
        site_hours = SiteSettingsWatcher().settings.hours
        self._config = replace(self._config, overridden_site_hours=site_hours)
        if site_hours is not None:
            with self._log_hours_error():
                save_overridden_site_hours(self._config.show_key, site_hours)

    @contextmanager
    def _log_hours_error(self) -> Iterator[None]:
        try:
            yield
        except ErrantError as error:
            self._log.write_fault(PlayerFault("The new opening hours cannot be kept.", str(error)))

    def stop(self, cause: str = "Errant's window") -> None:
        self._stop_message = f"A stop was requested by {cause}."
        self._stop_requested.set()

    def run(self, on_started: Callable[[], object] = lambda: None) -> None:
        """Play until stopped. Raise `ErrantError` if the player fails to show its first frame."""
        self._on_started = on_started
        with _lock_single_instance(), closing(self._log) as log, inhibit_sleep() as method_name:
            log.write_line(
                f"Started {self._config.title}, in the venue “{self._config.venue.name}”."
            )
            log.write_line(
                f"The display is kept awake, through {method_name}."
                if method_name
                else "The display cannot be kept awake. Turn sleep off in the system's settings."
            )
            services_thread = threading.Thread(target=self._run_services, name="site", daemon=True)
            services_thread.start()
            try:
                with closing(self._backdrop):
                    self._run_with_restarts()
            finally:
                self._stop_requested.set()
                services_thread.join(5)
                log.write_line(f"{self._stop_message} Stopped.".lstrip())

    def _run_services(self) -> None:
        hours_watcher = ProjectHoursWatcher(self._config)
        video_watcher = VideoReplacementWatcher()
        with closing(self._services):
            while True:
                self._services.update()
                if new_config := video_watcher.poll_new_config(self._config):
                    self._new_config = new_config
                    hours_watcher = ProjectHoursWatcher(new_config)
                if (hours := hours_watcher.poll_changed_hours()) is not None:
                    self._apply_project_hours(hours)
                if self._stop_requested.wait(1):
                    return

    def _apply_project_hours(self, hours: str) -> None:
        """Apply the project's new `hours`. The site's hours are overridden, not modified."""
        config = self._config
        self.send_venue(config.venue.changed(hours=hours))
        if config.metadata:
            with self._log_hours_error():
                save_video_hours(config.paths[0], config.metadata.venue.hours, hours)

    def _apply_new_config(self, config: PlayerConfig) -> None:
        self._new_config = None
        self._config = config
        self._save_alignments = config.save_alignments
        self._log.write_line(
            f"{config.title} was replaced, and now plays in the venue “{config.venue.name}”."
        )

    def _run_with_restarts(self) -> None:
        failure_count = 0
        while True:
            if self._new_config:
                self._apply_new_config(self._new_config)
            start_time = time.monotonic()
            failure_reason = self._run_player_process()
            if self._stop_requested.is_set() or not (failure_reason or self._new_config):
                return
            self._backdrop.move_to_top()
            if self._new_config:
                continue
            self._services.set_heartbeat(PlayerHeartbeat("Restarting", needs_attention=True))
            was_stable = time.monotonic() - start_time > _STABLE_RUN_SECONDS
            failure_count = 1 if was_stable else failure_count + 1
            if not self._has_started and failure_count >= _MAX_START_ATTEMPTS:
                raise ErrantError(
                    f"The player cannot start: it {failure_reason}. See {get_player_log_path()}."
                )
            self._log.write_fault(PlayerFault(f"The player {failure_reason}.", "Restarting it."))
            delay_index = min(failure_count, len(RESTART_DELAYS_SECONDS)) - 1
            if self._stop_requested.wait(RESTART_DELAYS_SECONDS[delay_index]):
                return

    def _run_player_process(self) -> str | None:
        """Run the player once. Return the reason for its failure, or None on a normal exit."""
        with open_child_process(self._entry_point, self._config) as (connection, process):
            try:
                return self._monitor_player(connection)
            except EOFError, OSError:
                process.join(2)
                return f"crashed with code {process.exitcode}"

    def _monitor_player(self, connection: Connection) -> str | None:
        # Time is counted in polls, so that system sleep is not mistaken for a hang.
        silent_seconds = 0.0
        is_stopping = False
        while silent_seconds < (3 if is_stopping else HEARTBEAT_TIMEOUT_SECONDS):
            if (self._stop_requested.is_set() or self._new_config) and not is_stopping:
                silent_seconds = 0.0
                is_stopping = True
                connection.send(None)
            # A hung player does not read the pipe, so sending to it would eventually block.
            elif self._venue_changed.is_set() and silent_seconds < 2:
                self._venue_changed.clear()
                connection.send(self._config.venue)
            elif self._services.preview_requested.is_set() and silent_seconds < 2:
                self._services.preview_requested.clear()
                connection.send(PlayerRequest.SEND_PREVIEW)
            if not connection.poll(_POLL_INTERVAL_SECONDS):
                silent_seconds += _POLL_INTERVAL_SECONDS
                continue
            silent_seconds = 0.0
            message = connection.recv()
            if message is PlayerStatus.FINISHED:
                return None
            self._handle_message(message)
        return "stopped answering"

    def _handle_message(self, message: object) -> None:
        if message is PlayerStatus.STARTED and not self._has_started:
            self._has_started = True
            self._on_started()
            # The screen assignment is now stored, so a restart must not fail if a screen is off.
            self._config = replace(self._config, screen_names=())
        elif isinstance(message, PlayerHeartbeat):
            self._services.set_heartbeat(message)
        elif isinstance(message, StatusPreviewImage):
            self._services.set_preview(message.jpeg)
        elif isinstance(message, BackdropLayout):
            self._backdrop.set_layout(message)
        elif isinstance(message, PlayerFault):
            self._log.write_fault(message)
        elif isinstance(message, PlayerErrorReport):
            self._log.write_fault(PlayerFault("The show cannot be played.", message.message))
            if not self._has_started:
                raise ErrantError(message.message)
        elif isinstance(message, str):
            self._log.write_line(message)
        elif isinstance(message, Venue):
            venue = self._config.venue.replace_alignments(message.alignments)
            self._config = replace(self._config, venue=venue)
            try:
                location_text = self._save_alignments(venue)
                self._log.write_line(f"The alignment was changed, and is kept {location_text}.")
            except ErrantError as error:
                self._log.write_fault(
                    PlayerFault("The alignment was changed, but cannot be kept.", str(error))
                )
