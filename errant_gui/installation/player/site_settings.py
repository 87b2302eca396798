"""Settings of the exhibition's computer. They are in no project, preset or exported file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from errant_gui.core.errors import ErrantError
from errant_gui.core.fileio import MAX_USER_DATA_BYTES, read_limited_bytes, write_atomically
from errant_gui.core.settings import Settings
from errant_gui.installation.player.pjlink import parse_address
from errant_gui.installation.player.site_options import StatusPageAccess
from errant_gui.installation.venue.opening_hours import HOURS_EXAMPLE
from errant_gui.installation.venue.schedule import HOLIDAYS_EXAMPLE, parse_schedule
from errant_gui.installation.venue.storage import JsonFile, get_wall_data_directory

MAX_PROJECTOR_COUNT = 4
_MAX_PASSWORD_LENGTH = 32
_PASSWORDS_ADAPTER = TypeAdapter(dict[str, str])

_overrides_file = JsonFile("overridden-hours.json", TypeAdapter(dict[str, str]))
"""The site's hours that a show's own hours override, by `PlayerConfig.show_key`."""


def _validate_hours(hours: str) -> str:
    parse_schedule(hours)
    return hours.strip()


def _validate_holidays(holidays: str) -> str:
    parse_schedule("", holidays)
    return holidays.strip()


def _validate_addresses(addresses: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(map(parse_address, addresses))) < len(addresses):
        raise ErrantError("Two projectors have the same address. Enter each projector once.")
    if len(addresses) > MAX_PROJECTOR_COUNT:
        raise ErrantError(
            f"There are {len(addresses)} projectors, and the limit is {MAX_PROJECTOR_COUNT}."
        )
    return addresses


class SiteSettings(Settings):
    """Settings that the operator changes on site. A running player applies them within seconds."""

    hours: Annotated[str, Field(max_length=400), AfterValidator(_validate_hours)] | None = Field(
        default=None,
        title="Opening hours",
        description=f"When to play, such as {HOURS_EXAMPLE}. They replace the venue's.",
    )
    holidays: Annotated[str, Field(max_length=4000), AfterValidator(_validate_holidays)] = Field(
        default="",
        title="Holidays",
        description=f"Days that are closed or have other hours, such as {HOLIDAYS_EXAMPLE}. "
        "A date without a year holds every year.",
    )
    is_locked: bool = Field(
        default=False,
        title="Kiosk lock",
        description="Ignore the keys and the close buttons. Ctrl+Shift+L unlocks them for a while.",
    )
    projector_addresses: Annotated[tuple[str, ...], AfterValidator(_validate_addresses)] = ()
    warm_up_minutes: int = Field(
        default=5,
        ge=0,
        le=60,
        title="Warm-up",
        description="How long before opening the projectors are switched on.",
    )
    status_page: StatusPageAccess = Field(
        default=StatusPageAccess.OFF,
        title="Status page",
        description="Who can open the read-only page with the current frame and the last faults.",
    )
    status_port: int = Field(
        default=8350, ge=1024, le=65535, title="Port", description="The status page's TCP port."
    )


def _get_settings_path() -> Path:
    return get_wall_data_directory() / "site.json"


def _get_passwords_path() -> Path:
    return get_wall_data_directory() / "pjlink-passwords.json"


def load_site_settings() -> SiteSettings:
    """Return the stored settings, or the defaults if there are none. Raise if they are corrupt."""
    try:
        data = read_limited_bytes(_get_settings_path(), MAX_USER_DATA_BYTES)
        return SiteSettings.model_validate_json(data.decode("utf-8-sig"))
    except FileNotFoundError:
        return SiteSettings()
    except OSError, ValueError, ErrantError:
        raise ErrantError(
            "This computer's settings, in site.json, cannot be read. Enter them again in Site "
            "Settings, or run: errant site --reset"
        ) from None


def load_passwords() -> dict[str, str]:
    """Return the PJLink passwords by address. An unreadable file has none."""
    try:
        data = read_limited_bytes(_get_passwords_path(), MAX_USER_DATA_BYTES)
        return _PASSWORDS_ADAPTER.validate_json(data)
    except OSError, ValidationError:
        return {}


def validate_password(password: str) -> str:
    if len(password) > _MAX_PASSWORD_LENGTH or not (password.isascii() and password.isprintable()):
        raise ErrantError(
            f"A PJLink password has at most {_MAX_PASSWORD_LENGTH} characters, all of them ASCII. "
            "Enter the one that is set in the projector's network menu."
        )
    return password


def save_site_settings(
    settings: SiteSettings, new_passwords: Mapping[str, str] | None = None
) -> None:
    """Store `settings` and `new_passwords`, and delete the passwords of removed projectors."""
    stored_passwords = load_passwords()
    passwords = {
        address: validate_password(password)
        for address, password in (stored_passwords | dict(new_passwords or {})).items()
        if password and address in settings.projector_addresses
    }
    if passwords != stored_passwords:
        with write_atomically(_get_passwords_path()) as temporary_path:
            temporary_path.touch(mode=0o600)
            temporary_path.write_bytes(_PASSWORDS_ADAPTER.dump_json(passwords))
    with write_atomically(_get_settings_path()) as temporary_path:
        temporary_path.write_text(settings.model_dump_json(indent=1), "utf-8")
    if set(_overrides_file.read().values()) - {settings.hours}:
        _overrides_file.write({})


def save_overridden_site_hours(show_key: str, site_hours: str) -> None:
    """Store that the show's hours override `site_hours` until other site hours are saved."""
    _overrides_file.write(_overrides_file.read() | {show_key: site_hours})


def load_overridden_site_hours(show_key: str) -> str | None:
    return _overrides_file.read().get(show_key)


class SiteSettingsWatcher:
    """Holds the last stored settings that were valid."""

    def __init__(self) -> None:
        self.settings = SiteSettings()
        self.error_message = ""
        self.reload()

    def reload(self) -> SiteSettings:
        try:
            self.settings = load_site_settings()
            self.error_message = ""
        except ErrantError as error:
            self.error_message = str(error)
        return self.settings
