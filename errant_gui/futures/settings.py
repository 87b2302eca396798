"""Settings for sampling and exporting the futures of a frame."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from errant_gui.core.settings import ProjectDocument, Settings

MAX_SAMPLE_COUNT = 100
SEED_COUNT = 2**32
PREDICTION_FRAME_COUNT = 12
"""Number of frames that a future extends beyond its source image."""
STEERING_DIRECTION_COUNT = 6
"""Number of principal directions of z along which a future can be steered."""
MAX_STEERING_OFFSET = 3
"""Maximum offset along each direction, in standard deviations."""


class FuturesOverlay(StrEnum):
    STREAKLINES = "streaklines"
    GREEN_MAGENTA = "green and magenta"
    NONE = "none"


_OverlayField = Annotated[
    FuturesOverlay,
    Field(
        title="Overlay",
        description="How the movement is marked. Streaklines trace it. Green and magenta lays the "
        "still, in green, over the moved picture, so that whatever stays is gray.",
    ),
]


class SamplingSettings(Settings, title="Futures"):
    samples: int = Field(
        default=8,
        ge=1,
        le=MAX_SAMPLE_COUNT,
        title="Samples",
        description="How many futures to draw. Asking for more keeps the first ones.",
        json_schema_extra={"scale": "log"},
    )
    seed: int = Field(
        default=0,
        ge=0,
        lt=SEED_COUNT,
        title="Seed",
        description="Names one draw. The same seed always gives the same futures.",
    )
    strength: float = Field(
        default=1.0,
        ge=0,
        le=4,
        title="Strength",
        description="How far things move. A still cannot tell how fast its people are going.",
        json_schema_extra={"format": "{:.1f}×"},
    )
    camera: bool = Field(
        default=False,
        title="Camera moves",
        description="Let the camera pan, zoom and roll too. Otherwise it is held still.",
    )


class FuturesExportSettings(Settings, title="Files"):
    clips: bool = Field(
        default=False,
        title="Save as",
        description="Write each future as a short MP4 loop, instead of a PNG still.",
    )
    ahead: int = Field(
        default=1,
        ge=1,
        le=PREDICTION_FRAME_COUNT,
        title="Frames ahead",
        description="How many frames into its future a still is taken.",
    )
    overlay: _OverlayField = FuturesOverlay.NONE
    stamp: bool = Field(
        default=True,
        title="Write “Synthetic”",
        description="Say so in a corner of the picture. The file's metadata always says so.",
    )


class FuturesSettings(SamplingSettings, ProjectDocument):
    """Settings of the Futures view, stored in the project so that it reopens with equal futures."""

    NAME = "futures"

    overlay: _OverlayField = FuturesOverlay.STREAKLINES
    adapted: bool = Field(
        default=True,
        title="Use the adaptation",
        description="Turn this off to see what the model foresees without knowing this film.",
    )
