"""Per-user storage shared by all projects: venue presets, screen assignment and alignments."""

import codecs
import hashlib
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import (
    MAX_USER_DATA_BYTES,
    FileTooLargeError,
    read_limited_bytes,
    write_atomically,
)
from errant_gui.core.paths import get_user_data_directory
from errant_gui.installation.venue.alignment import Alignment
from errant_gui.installation.venue.model import DEFAULT_VENUE_NAME, Venue
from errant_gui.installation.venue.screen_assignment import ScreenAssignment

_MAX_SAVED_ALIGNMENT_SETS = 100


def get_wall_data_directory() -> Path:
    return get_user_data_directory() / "wall"


class JsonFile[T]:
    """A value stored in a JSON file.

    A missing or corrupt file reads as empty. With `raise_if_corrupt`, a corrupt file raises
    `ErrantError` instead, so that it is not overwritten.
    """

    def __init__(
        self, file_name: str, adapter: TypeAdapter[T], raise_if_corrupt: bool = False
    ) -> None:
        self._file_name = file_name
        self._adapter = adapter
        self._raise_if_corrupt = raise_if_corrupt

    def read(self) -> T:
        path = get_wall_data_directory() / self._file_name
        try:
            data = read_limited_bytes(path, MAX_USER_DATA_BYTES)
            return self._adapter.validate_json(data.removeprefix(codecs.BOM_UTF8))
        except (OSError, ValidationError) as error:
            if self._raise_if_corrupt and not isinstance(error, FileNotFoundError):
                reason = f": {error.strerror}" if isinstance(error, FileTooLargeError) else ""
                raise ErrantError(
                    f"The venue presets in {path} cannot be read{reason}. Restore that file from "
                    "a backup, or remove it to start afresh."
                ) from error
            return self._adapter.validate_json("{}")

    def write(self, value: T) -> None:
        data = self._adapter.dump_json(value)
        if len(data) > MAX_USER_DATA_BYTES:
            raise ErrantError(
                f"{self._file_name} would have {len(data):,} bytes, and the limit is "
                f"{MAX_USER_DATA_BYTES:,}. Delete some venue presets first."
            )
        with write_atomically(get_wall_data_directory() / self._file_name) as temporary_path:
            temporary_path.write_bytes(data)


screen_assignment_file = JsonFile("screens.json", TypeAdapter(ScreenAssignment))
_presets_file = JsonFile("venues.json", TypeAdapter(dict[str, Venue]), raise_if_corrupt=True)
_alignments_file = JsonFile("corners.json", TypeAdapter(dict[str, tuple[Alignment, ...]]))


def load_presets() -> dict[str, Venue]:
    """Return the default venue, followed by the user's presets sorted by name."""
    user_presets = sorted(_presets_file.read().items(), key=lambda item: item[0].casefold())
    return {DEFAULT_VENUE_NAME: Venue(), **dict(user_presets)}


def load_preset(name: str) -> Venue:
    """Return the preset called `name`, ignoring case if there is no exact match."""
    all_presets = load_presets()
    caseless_matches = (
        venue
        for preset_name, venue in all_presets.items()
        if preset_name.casefold() == name.casefold()
    )
    if preset := all_presets.get(name) or next(caseless_matches, None):
        return preset
    names = ", ".join(f"“{preset_name}”" for preset_name in all_presets)
    raise ErrantError(f"There is no venue preset or project “{name}”. The presets are {names}.")


def save_preset(venue: Venue) -> None:
    if venue.name.casefold() == DEFAULT_VENUE_NAME.casefold():
        raise ErrantError("The original installation cannot be changed. Choose another name.")
    _presets_file.write(_presets_file.read() | {venue.name: venue})


def delete_preset(name: str) -> None:
    _presets_file.write(
        {
            preset_name: venue
            for preset_name, venue in _presets_file.read().items()
            if preset_name != name
        }
    )


def compute_alignment_key(venue: Venue, project_directory: Path | None = None) -> str:
    """Return the storage key of an alignment. It is the same for a new export of the same venue."""
    directory = project_directory.resolve() if project_directory else None
    key_inputs: tuple[object, ...] = directory, venue.name, venue.corners
    # Keys of venues with only two keystones stay as released, so saved corners still apply.
    if venue.alignments != tuple(Alignment(corners=corners) for corners in venue.corners):
        key_inputs += tuple(alignment.model_dump_json() for alignment in venue.alignments)
    return hashlib.sha256(ascii(key_inputs).encode()).hexdigest()[:16]


def apply_saved_alignments(key: str, venue: Venue) -> Venue:
    """Return `venue` with the alignments saved under `key`, if any."""
    return venue.replace_alignments(_alignments_file.read().get(key, ()))


def save_alignments(key: str, venue: Venue | None) -> None:
    """Save the alignments of `venue` under `key`. If `venue` is None, delete them."""
    saved_alignments = _alignments_file.read()
    if saved_alignments.pop(key, None) or venue:
        recent_alignments = dict(list(saved_alignments.items())[-_MAX_SAVED_ALIGNMENT_SETS:])
        _alignments_file.write(recent_alignments | ({key: venue.alignments} if venue else {}))
