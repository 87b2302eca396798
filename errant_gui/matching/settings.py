"""Settings of the motion search, the 3 × 3 match grid and its video export."""

from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator, Field

from errant_gui.core.project_settings import ProjectSettings
from errant_gui.core.settings import ProjectDocument, Settings, replace_decimal_comma

MATCH_COUNT = 8
"""Number of matches shown around the query in the grid."""
MAX_MATCH_COUNT = 200


class DistanceType(StrEnum):
    RELATIVE = "relative"
    INSTALLATION = "installation"
    GESTURE = "gesture"


def get_default_distance(settings: ProjectSettings) -> DistanceType:
    return DistanceType.GESTURE if settings.gesture_matching else DistanceType.RELATIVE


class SearchScope(StrEnum):
    ALL_FILMS = "all films"
    THIS_FILM = "this film"
    OTHER_FILMS = "other films"


class MatchSettings(Settings, title="Search"):
    """Distance options and scope of a search."""

    distance: DistanceType = Field(
        default=DistanceType.RELATIVE,
        title="Distance",
        description="Gesture compares a figure's motion, without the camera's, at any position "
        "and size; it is the default, except in projects made by Errant 0.2. Relative compares "
        "whole frames. Installation is the artwork's, which favours quiet segments.",
    )
    mirrored: bool = Field(
        default=False,
        title="Mirrored",
        description="Look for the motion with left and right swapped.",
    )
    any_speed: bool = Field(
        default=False,
        title="At any speed",
        description="Bring each segment to the query's speed before comparing them, but to no "
        "more than four times its own. A drawn stroke is always compared so.",
    )
    within: SearchScope = Field(
        default=SearchScope.ALL_FILMS,
        title="Look in",
        description="Which films to search, relative to the query's film.",
    )
    own_shot: bool = Field(
        default=False,
        title="Same shot too",
        description="Also search the rest of the query's shot. This is useful for a long take.",
    )
    apart: Annotated[float, BeforeValidator(replace_decimal_comma)] = Field(
        default=4.0,
        ge=0.5,
        le=600,
        title="Minimum gap",
        description="The shortest time between two matches from one shot, in seconds.",
        json_schema_extra={"format": "{:g} s", "scale": "log", "unit": "s"},
    )


class MatchGridStyle(Settings, title="Picture"):
    """Drawing options of the match grid. They do not affect the search."""

    dim: float = Field(
        default=0.36,
        ge=0,
        le=1,
        title="Dim film",
        description="How far the film is darkened behind the streaklines.",
        json_schema_extra={"format": "{:.0%}"},
    )
    streaklines: bool = Field(
        default=True,
        title="Streaklines",
        description="Draw each segment's motion over it.",
    )
    captions: bool = Field(
        default=True,
        title="Captions",
        description="Write the film, the timecode and the distance under each cell.",
    )
    fade_weak: bool = Field(
        default=True,
        title="Fade if weak",
        description="Darken the matches that are not much nearer than unrelated motion.",
    )
    tint_films: bool = Field(
        default=True,
        title="Tint by film",
        description="Give the lines, box and caption of each cell the colour of its film.",
    )


class LoopingGridStyle(MatchGridStyle):
    """Drawing options of the match grid in the GUI, where the segments loop."""

    speed: float = Field(
        default=0.5,
        ge=0.1,
        le=1,
        title="Loop speed",
        description="How fast the segments play. At 1× they run as in the film.",
        json_schema_extra={"format": "{:.2g}×"},
    )


class MatchViewSettings(ProjectDocument):
    """Search and style settings of the Matches view, stored in the project."""

    NAME = "matches"

    search: MatchSettings = MatchSettings()
    look: LoopingGridStyle = LoopingGridStyle()
    is_distance_explicit: bool = False
    """Whether `search.distance` applies even if it is `relative`, the field's default."""

    def resolve_search(self, project_settings: ProjectSettings) -> MatchSettings:
        """Return `search`, with the project's default distance unless the user chose one."""
        if self.is_distance_explicit or self.search.distance is not DistanceType.RELATIVE:
            return self.search
        return self.search.changed(distance=get_default_distance(project_settings))


class MatchVideoSettings(Settings, title="Video"):
    """Size and timing of an exported match grid video."""

    width: int = Field(
        default=1920,
        ge=320,
        le=4096,
        multiple_of=2,
        title="Width",
        description="The video's width in pixels.",
    )
    height: int = Field(
        default=1080,
        ge=180,
        le=2160,
        multiple_of=2,
        title="Height",
        description="The video's height in pixels.",
    )
    slower: int = Field(
        default=1,
        ge=1,
        le=8,
        title="Slow down",
        description="How many times slower than the film it runs. Frames are held, not made up.",
        json_schema_extra={"format": "{}×"},
    )
    loops: int = Field(
        default=1,
        ge=1,
        le=12,
        title="Loops",
        description="How many times each segment plays before the next.",
    )
