"""Settings that override how a film is read."""

import re
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import FrameRateString, NormalizedRect, Settings


class ScanMode(StrEnum):
    """Scan type of the stored video."""

    AUTOMATIC = "automatic"
    PROGRESSIVE = "progressive"
    TOP_FIRST = "interlaced, top field first"
    BOTTOM_FIRST = "interlaced, bottom field first"
    PULLDOWN = "3:2 pulldown"


class RepeatedFrameMode(StrEnum):
    """Whether to remove the duplicate frames that a frame-rate conversion inserted."""

    AUTOMATIC = "automatic"
    KEEP = "keep"
    REMOVE = "remove"


class ReelMode(StrEnum):
    """Whether to read the video streams of a file, or the files of a DVD title, in sequence."""

    AUTOMATIC = "automatic"
    JOIN = "join"
    SINGLE = "single"


class ColorMatrix(StrEnum):
    """Matrix coefficients of the YUV to RGB conversion."""

    AUTOMATIC = "automatic"
    BT601 = "BT.601"
    BT709 = "BT.709"
    BT2020 = "BT.2020"


class ColorRange(StrEnum):
    """Range of the sample values between black and white."""

    AUTOMATIC = "automatic"
    LIMITED = "limited"
    FULL = "full"


class TransferFunction(StrEnum):
    """Transfer function between sample values and linear light."""

    AUTOMATIC = "automatic"
    STANDARD = "standard"
    PQ = "HDR (PQ)"
    HLG = "HDR (HLG)"
    LINEAR = "linear light"
    CINEON = "log (Cineon)"
    LOG_100 = "log (100:1)"
    LOG_316 = "log (316:1)"
    V_LOG = "log (V-Log)"


class CropMode(StrEnum):
    """Whether to apply the container's crop flags."""

    AUTOMATIC = "automatic"
    IGNORE = "ignore"


class StereoMode(StrEnum):
    """Arrangement of a stereoscopic film's two views in the stored frame."""

    AUTOMATIC = "automatic"
    NONE = "not 3D"
    SIDE_BY_SIDE = "side by side"
    TOP_AND_BOTTOM = "top and bottom"


class AlphaMode(StrEnum):
    """Treatment of the alpha channel."""

    AUTOMATIC = "automatic"
    COMPOSITE = "over black"
    IGNORE = "ignore"


def _parse_track_numbers(value: object) -> str:
    """Normalize a value such as 3, "1, 2", "1-6" or (1, 2) to comma-separated track numbers."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    numbers: list[int] = []
    for item in re.split(r"[,;+\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip())):
        match = re.fullmatch(r"(\d{1,2})(?:-(\d{1,2}))?", item)
        numbers += (match and range(int(match[1]), int(match[2] or match[1]) + 1)) or [0]
    if 0 in numbers or len(set(numbers)) < len(numbers):
        raise ErrantError(
            f"“{text}” is not a list of different audio tracks, counted from 1. "
            "Write it like 2 or 3,4 or 1-6."
        )
    return ",".join(map(str, numbers))


def _parse_aspect_ratio(value: object) -> object:
    """Parse a string such as "16:9", "1.37:1" or "1,37". Return other types unchanged."""
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"([\d.]+)(?:\s*[:/x×]\s*([\d.]+))?", value.strip().replace(",", "."))
    if match is None or not float(match[2] or 1):
        raise ErrantError(f"“{value}” is not a frame shape. Write it like 4:3 or 2.35.")
    return float(match[1]) / float(match[2] or 1)


class DecodeOverrides(Settings, title="How the film is read (“auto” goes back to detection)"):
    """User overrides of one film's detected format. None or AUTOMATIC keeps the detected value."""

    ACCEPTS_AUTO = True

    fps: FrameRateString | None = Field(
        default=None,
        title="Frame rate",
        description="Frames a second at which the film runs. Frames keep their numbers.",
    )
    start_timecode: str | None = Field(
        default=None, title="Start timecode", description="The timecode of the first frame."
    )
    rotation: int | None = Field(
        default=None,
        ge=0,
        le=270,
        multiple_of=90,
        title="Rotation",
        description="Degrees clockwise that turn the stored picture upright.",
    )
    display_aspect: Annotated[float, BeforeValidator(_parse_aspect_ratio)] | None = Field(
        default=None,
        ge=0.1,
        le=10,
        title="Frame shape",
        description="Width over height of the upright frame, bars included.",
    )
    active_area: NormalizedRect | None = Field(
        default=None,
        title="Picture area",
        description="The part of the frame inside the black bars.",
    )
    reels: ReelMode = Field(
        default=ReelMode.AUTOMATIC,
        title="Reels",
        description="Whether a file's video streams play one after another. With single, only "
        "the main stream of the named file is read, even in a DVD's folder.",
        json_schema_extra={"released": ReelMode.SINGLE},
    )
    scan: ScanMode = Field(
        default=ScanMode.AUTOMATIC,
        title="Scan",
        description="How a stored frame's lines relate in time.",
    )
    repeats: RepeatedFrameMode = Field(
        default=RepeatedFrameMode.AUTOMATIC,
        title="Repeated frames",
        description="Whether to drop frames that a transfer repeats at regular steps.",
    )
    extended_repeats: bool = Field(
        default=True,
        title="Find unusual repeats",
        description="Also recognise repeats at any film rate, under a burnt-in timecode and "
        "beneath pulldown.",
        json_schema_extra={"released": False},
    )
    format_changes: bool = Field(
        default=True,
        title="Format changes",
        description="Find passages with another picture area or scan, and bars that hold tape "
        "noise or a logo.",
        json_schema_extra={"released": False},
    )
    matrix: ColorMatrix = Field(
        default=ColorMatrix.AUTOMATIC,
        title="Colour matrix",
        description="How the file codes colour.",
    )
    levels: ColorRange = Field(
        default=ColorRange.AUTOMATIC,
        title="Levels",
        description="Where black and white lie in the file.",
    )
    transfer: TransferFunction = Field(
        default=TransferFunction.AUTOMATIC,
        title="Dynamic range",
        description="HDR, log scans and linear light are mapped to a normal screen. Standard "
        "shows the stored values.",
    )
    crop_flags: CropMode = Field(
        default=CropMode.AUTOMATIC,
        title="Crop flags",
        description="Whether to hide the edges that the file marks as outside the picture.",
    )
    stereo: StereoMode = Field(
        default=StereoMode.AUTOMATIC,
        title="3D layout",
        description="Where the two eyes lie in a stereoscopic frame. The left eye is used.",
    )
    alpha: AlphaMode = Field(
        default=AlphaMode.AUTOMATIC,
        title="Transparency",
        description="Ignore the alpha channel if the colours are premultiplied, or if it holds "
        "other data.",
    )
    audio_tracks: Annotated[str, BeforeValidator(_parse_track_numbers)] | None = Field(
        default=None,
        title="Audio tracks",
        description="The track to play, from 1, or the mono tracks of one mix: 3,4 for stereo, "
        "1-6 for 5.1.",
    )
    container_metadata: bool = Field(
        default=True,
        title="Read all metadata",
        description="Also follow crop flags, 3D and log labels, WebM transparency, and the rate "
        "and timecode in DPX, EXR and DV frames.",
        json_schema_extra={"released": False},
    )

    def dump_user_values(self) -> dict[str, Any]:
        """Return the non-default fields as JSON, except those that only mark a released project."""
        return self.model_dump(
            mode="json", exclude_defaults=True, exclude=self._get_released_names()
        )
