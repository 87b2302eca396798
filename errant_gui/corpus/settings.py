"""The shot filter and the enumerations that the commands need before the engine loads."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from errant_gui.core.settings import Settings, replace_decimal_comma
from errant_gui.core.text_format import normalize_choice
from errant_gui.motion.camera_labels import CameraMovement


class FigureDirection(StrEnum):
    """Net direction of the motion that remains after subtracting the camera's."""

    RIGHT = "right"
    UP = "up"
    LEFT = "left"
    DOWN = "down"
    MIXED = "mixed"
    NONE = "none"


class ExclusionFilter(StrEnum):
    SHOW = "show"
    HIDE = "hide"
    ONLY = "only"


class ShotMeasure(StrEnum):
    """A numeric field of `ShotSummary` whose distributions can be compared."""

    DURATION = "duration"
    SPEED = "speed"
    FIGURE_SPEED = "figure_speed"
    CAMERA_SHARE = "camera_share"
    TEMPO = "tempo"
    SUB_DICTIONARIES = "sub_dictionaries"


_Bound = Annotated[float | None, BeforeValidator(replace_decimal_comma)]


def _normalize_choice(value: Any) -> Any:
    return normalize_choice(value) if isinstance(value, str) else value


def _create_name_field(title: str, description: str) -> Any:
    return Field(
        default=None, title=title, description=description, json_schema_extra={"free_text": True}
    )


def _create_bound_field(title: str, description: str) -> Any:
    return Field(default=None, ge=0, allow_inf_nan=False, title=title, description=description)


class ShotFilter(Settings, title="Filter"):
    """Conditions that a shot must all meet. None disables a condition; bounds are inclusive."""

    film: str | int | None = _create_name_field("Film", "Only this film, by name, title or number.")
    group: str | None = _create_name_field("Group", "Only this group's films.")
    in_set: str | None = _create_name_field("Set", "Only this set's shots.")
    camera: Annotated[CameraMovement | None, BeforeValidator(_normalize_choice)] = Field(
        default=None,
        title="Camera",
        description=f"What the camera does: {', '.join(CameraMovement)}.",
    )
    direction: Annotated[FigureDirection | None, BeforeValidator(_normalize_choice)] = Field(
        default=None,
        title="Figure direction",
        description="Where the figures move once the camera's movement is taken out: "
        f"{', '.join(FigureDirection)}.",
    )
    tag: str | None = _create_name_field("Tag", "Only shots that a note with this tag touches.")
    min_duration: _Bound = _create_bound_field("Least duration", "In seconds.")
    max_duration: _Bound = _create_bound_field("Greatest duration", "In seconds.")
    min_speed: _Bound = _create_bound_field("Least speed", "In widths a second.")
    max_speed: _Bound = _create_bound_field("Greatest speed", "In widths a second.")
    min_tempo: _Bound = _create_bound_field("Shortest period", "In seconds.")
    max_tempo: _Bound = _create_bound_field("Longest period", "In seconds.")
    min_sub_dictionaries: _Bound = _create_bound_field(
        "Fewest sub-dictionaries", "At least this many."
    )
    max_sub_dictionaries: _Bound = _create_bound_field(
        "Most sub-dictionaries", "At most this many."
    )
    excluded: ExclusionFilter = Field(
        default=ExclusionFilter.SHOW,
        title="Excluded",
        description="Whether to list the shots that are left out of matching and statistics.",
    )


BOUNDED_MEASURES = tuple(
    measure for measure in ShotMeasure if f"min_{measure}" in ShotFilter.model_fields
)
