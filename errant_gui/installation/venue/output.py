"""Model of one output: a projector, its lens and mount, and what it shows."""

import re
from enum import StrEnum
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import Settings
from errant_gui.core.types import Size
from errant_gui.installation.venue.alignment import Alignment
from errant_gui.installation.venue.fields import create_number_field

_RATIO = r"(\d{1,3}(?:[.,]\d{1,6})?|[.,]\d{1,6})(?: ?: ?1(?:[.,]0+)?)?"
_THROW_RATIO_PATTERN = re.compile(rf"{_RATIO}(?: ?(?:[-‐‑–—−~～]|to) ?{_RATIO})?")


class OutputContent(StrEnum):
    """What an output shows. Each name other than BOTH is also the name of a channel."""

    DECOMPOSITION = "decomposition"
    RECONSTRUCTION = "reconstruction"
    FILM = "untouched film"
    GESTUS = "gestus"
    BOTH = "both channels"


class ProjectorOrientation(StrEnum):
    """How the projector is turned about its lens axis, seen from behind it."""

    UPRIGHT = "upright"
    CLOCKWISE = "on its right side"
    COUNTERCLOCKWISE = "on its left side"

    @property
    def quarter_turns(self) -> int:
        """Clockwise turns of the frame that make the image upright on the wall."""
        return {ProjectorOrientation.CLOCKWISE: 3, ProjectorOrientation.COUNTERCLOCKWISE: 1}.get(
            self, 0
        )


class Mount(StrEnum):
    CEILING = "ceiling"
    FLOOR = "floor"


def parse_throw_ratio(text: str) -> dict[str, float | None]:
    """Return `throw_ratio` and `max_throw_ratio` for a data sheet's text, such as "1.2–1.9:1"."""
    match = _THROW_RATIO_PATTERN.fullmatch(" ".join(text.split()))
    if match is None:
        raise ErrantError(
            f"“{text[:60]}” is not a throw ratio. Write one number, such as 1.5, or a zoom range, "
            "such as 1.2-1.9."
        )
    ratios = sorted({float(group.replace(",", ".")) for group in match.groups() if group})
    return {"throw_ratio": ratios[0], "max_throw_ratio": ratios[1] if len(ratios) == 2 else None}


class Output(Settings):
    """A projector. Lengths are in meters. The defaults are those of the original installation."""

    content: OutputContent = Field(
        default=OutputContent.DECOMPOSITION, title="Shows", description="What this output shows."
    )
    joined: bool = Field(
        default=False,
        title="Extend previous",
        description="Continue the image of the previous output, so that both show parts of one.",
    )
    wall: int = create_number_field(0, 0, 1, "Wall", "The wall that it projects on.")
    width: int = create_number_field(
        1920, 64, 8192, "Pixels across", "The width of the screen that the computer sees."
    )
    height: int = create_number_field(
        1080, 64, 8192, "Pixels down", "The height of the screen that the computer sees."
    )
    orientation: ProjectorOrientation = Field(
        default=ProjectorOrientation.UPRIGHT,
        title="Orientation",
        description="Seen from behind the projector. On its side it gives a portrait image, which "
        "Errant rotates. Keep Upright if the computer rotates the screen.",
    )
    lumens: int = create_number_field(
        3000, 50, 100_000, "Brightness", "The projector's ANSI lumens.", unit="lm"
    )
    throw_ratio: float = create_number_field(
        1.5,
        0.15,
        15,
        "Throw ratio",
        "The lens's distance over the image's longer side: 1.5, or a zoom range such as 1.2-1.9.",
        unit=": 1",
    )
    max_throw_ratio: float | None = create_number_field(
        None, 0.15, 15, "Longest throw ratio", "The other end of the zoom range, if there is one."
    )
    min_shift: float = create_number_field(
        -50.0,
        -200,
        200,
        "Lowest shift",
        "The lowest vertical lens shift of a projector standing on its feet, as a percentage of "
        "the image's height. At 0 the lens faces the image's middle, and at 50 its lower edge.",
        unit="%",
    )
    max_shift: float = create_number_field(
        50.0,
        -200,
        200,
        "Highest shift",
        "The highest vertical lens shift. For a fixed offset, give the same value twice.",
        unit="%",
    )
    horizontal_shift: float = create_number_field(
        0.0,
        0,
        100,
        "Sideways shift",
        "The horizontal lens shift to either side, as a percentage of the image's width.",
        unit="%",
    )
    mount: Mount = Field(
        default=Mount.CEILING,
        title="Mount",
        description="On the ceiling a projector hangs upside down, which reverses its lens shift.",
    )
    distance: float | None = create_number_field(
        None, 0.05, 150, "Lens distance", "From the lens to the wall.", unit="m", none="Auto"
    )
    lens_height: float | None = create_number_field(
        None, 0, 80, "Lens height", "From the floor to the lens.", unit="m", none="Auto"
    )
    lens_offset: float | None = create_number_field(
        None,
        -50,
        50,
        "Lens off centre",
        "How far the lens is to the right of the image's middle; negative is to the left.",
        unit="m",
        none="Auto",
    )
    image_width: float | None = create_number_field(
        None, 0.2, 100, "Image width", "The width of its image on the wall.", unit="m", none="Fit"
    )
    gap: float = create_number_field(
        0.0,
        -50,
        50,
        "Spacing",
        "The gap from the previous image on this wall, or how far they overlap.",
        unit="m",
    )
    alignment: Alignment = Alignment()

    @field_validator("max_throw_ratio")
    @classmethod
    def _validate_zoom_range(cls, ratio: float | None, info: ValidationInfo) -> float | None:
        """Treat a range that ends at or below `throw_ratio` as a lens without zoom."""
        return ratio if ratio and ratio > info.data.get("throw_ratio", 0) else None

    def changed(self, **changes: Any) -> Self:
        """Return a validated copy. `throw_ratio` may be text, such as "1.2-1.9"."""
        if isinstance(text := changes.get("throw_ratio"), str):
            changes |= parse_throw_ratio(text)
        return super().changed(**changes)

    @property
    def size(self) -> Size:
        """Size of the frame that the computer sends, in pixels."""
        return self.width, self.height

    @property
    def upright_size(self) -> Size:
        """Size of the frame as it appears on the wall, in pixels."""
        return (self.height, self.width) if self.orientation.quarter_turns else self.size

    @property
    def aspect(self) -> float:
        """Width over height of the image on the wall."""
        return self.upright_size[0] / self.upright_size[1]

    @property
    def throw_ratio_text(self) -> str:
        return "–".join(f"{ratio:g}" for ratio in (self.throw_ratio, self.max_throw_ratio) if ratio)
