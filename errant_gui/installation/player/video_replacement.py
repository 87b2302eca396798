"""Detects that the playing video was replaced by an export with other metadata."""

from contextlib import suppress
from dataclasses import replace

from errant_gui.core.errors import ErrantError
from errant_gui.installation.player.config import PlayerConfig, create_player_config
from errant_gui.media.content_hash import read_file_stamp


class VideoReplacementWatcher:
    """Call `poll_new_config` each second. A file is read once it has stopped changing."""

    def __init__(self) -> None:
        self._polled_stamps: list[str] = []
        self._read_stamps: list[str] = []

    def poll_new_config(self, config: PlayerConfig) -> PlayerConfig | None:
        """Return the successor of `config` if its videos now have another venue or layout."""
        if config.metadata is None:
            return None
        with suppress(ErrantError):  # A file is being copied, or only some of a set are new.
            stamps = [read_file_stamp(path, find_segments=False) for path in config.paths]
            is_unchanged = stamps == self._polled_stamps
            self._polled_stamps = stamps
            if not is_unchanged or stamps == self._read_stamps:
                return None
            self._read_stamps = stamps
            new_config = create_player_config(config.paths, config.venue_source)
            if new_config.metadata and new_config.metadata != config.metadata:
                has_new_hours = new_config.metadata.venue.hours != config.metadata.venue.hours
                hours = (new_config if has_new_hours else config).venue.hours
                return replace(
                    new_config,
                    venue=new_config.venue.changed(hours=hours),
                    loop_count=config.loop_count,
                    overridden_site_hours=config.overridden_site_hours,
                    audio=config.audio,
                )
        return None
