"""Settings of figure and clip exports."""

from enum import StrEnum

from pydantic import Field

from errant_gui.core.project_settings import StreaklineStyle
from errant_gui.core.settings import ProjectDocument, Settings


class FigureKind(StrEnum):
    DECOMPOSITION = "decomposition"
    OVERLAY = "overlay"
    TWO_CHANNELS = "two channels"
    SLOW_MOTION = "slow motion"
    FUTURES = "futures"
    MATCHES = "matches"
    PROGRAMME = "programme"
    WALL = "wall"
    CONTACT_SHEET = "contact sheet"
    ACTIVATIONS = "activations"
    SPECTRUM = "spectrum"
    FILMS = "films"
    TEMPO = "tempo"
    SIDE_BY_SIDE = "side by side"
    CAMERA = "camera"


STATIC_FIGURE_KINDS = (
    FigureKind.CONTACT_SHEET,
    FigureKind.ACTIVATIONS,
    FigureKind.SPECTRUM,
    FigureKind.TEMPO,
    FigureKind.CAMERA,
    FigureKind.FILMS,
)
"""These summarize a whole shot or film, so they cannot be exported as a clip."""
INSTALLATION_FIGURE_KINDS = (FigureKind.PROGRAMME, FigureKind.WALL)
"""These are indexed by programme frames instead of film frames."""


class FigureStyle(StrEnum):
    DARK = "dark"
    PRINT = "print"


class CaptionedViewSettings(Settings):
    view: FigureKind = Field(
        default=FigureKind.DECOMPOSITION, title="Show", description="What to show."
    )
    caption: bool = Field(
        default=True,
        title="Caption",
        description="Name the film, the moment and the settings under the picture. A frame that "
        "Errant made up is marked either way.",
    )
    title: str | None = Field(
        default=None,
        max_length=300,
        title="Film title",
        description="The title in the caption, instead of the file name.",
    )


class FigureSettings(CaptionedViewSettings, title="Figure"):
    style: FigureStyle = Field(
        default=FigureStyle.DARK,
        title="Style",
        description="Dark is as on the screen. Print is dark ink on white paper.",
    )
    width: float = Field(
        default=170,
        ge=60,
        le=420,
        title="Width",
        description="In millimetres. The lettering is 7 points at this size. A journal's page is "
        "about 170 wide, and a column 85.",
    )
    dpi: int = Field(
        default=300,
        ge=72,
        le=1200,
        title="Resolution",
        description="Dots per inch of a PNG, and of the film's frames inside a PDF or an SVG.",
    )
    moments: int = Field(
        default=12,
        ge=2,
        le=48,
        title="Frames",
        description="How many of the shot's frames a contact sheet shows.",
    )


PAGE_FIELD_NAMES = ("style", "width", "dpi", "caption")
"""The fields of `FigureSettings` that apply to a figure of a table."""


class ClipSettings(CaptionedViewSettings, title="Clip"):
    height: int = Field(
        default=1080,
        ge=180,
        le=2160,
        title="Size",
        description="The height in pixels. The clip is 16 wide to 9 high.",
    )
    factor: int = Field(
        default=1,
        ge=1,
        le=16,
        title="Slow down",
        description="How many times slower than the film it runs. The Slow motion view is slowed "
        "at least twice.",
        json_schema_extra={"format": "{}×"},
    )


class FigureDialogSettings(ProjectDocument):
    """The figure dialog's last settings, stored so that a paper's figures are consistent."""

    NAME = "figures"

    figure: FigureSettings = FigureSettings()
    suffix: str = ".pdf"
    titles: dict[str, str] = Field(default_factory=dict)
    """Title to use in captions, by film fingerprint."""


STREAKLINE_OPTION_FIELDS = {
    name: name for name in StreaklineStyle.model_fields if name not in ("width", "slow_dim")
} | {"line_width": "width"}
"""The `StreaklineStyle` fields that one figure may override, by option name.

The option `width` is the figure's own width, and `dim` also sets `slow_dim`.
"""
