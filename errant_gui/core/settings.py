"""Pydantic settings models, from which GUI forms, CLI options and stored JSON are generated."""

import hashlib
import re
from enum import Enum, StrEnum
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from errant_gui.core.errors import ErrantError
from errant_gui.core.timecode import parse_frame_rate

MAX_RANK = 64
MAX_SUB_DICTIONARIES = 30
_CONSTRAINT_NAMES = ("ge", "le", "multiple_of")


def get_enum_choices(field: FieldInfo) -> dict[str, Enum]:
    """Map the CLI name of each member of an enum `field` to the member; empty for other types."""
    field_type = field.annotation
    if isinstance(field_type, type) and issubclass(field_type, Enum):
        return {member.name.lower().replace("_", "-"): member for member in field_type}
    return {}


def get_constraints(field: FieldInfo) -> dict[str, Any]:
    """Return those of the constraints `ge`, `le` and `multiple_of` that `field` declares."""
    return {
        name: getattr(metadata, name)
        for metadata in field.metadata
        for name in _CONSTRAINT_NAMES
        if hasattr(metadata, name)
    }


def describe_allowed_values(field: FieldInfo) -> str:
    """Return the valid values of `field`, such as "from 1 to 64", or "" if it is unconstrained."""
    if choices := get_enum_choices(field):
        return f"one of: {', '.join(choices)}"
    constraints = get_constraints(field)
    if not {"ge", "le"} <= constraints.keys():
        return ""
    step_text = f" in steps of {constraints['multiple_of']}" if "multiple_of" in constraints else ""
    return f"from {constraints['ge']:g} to {constraints['le']:g}{step_text}"


def _create_invalid_value_error(name: str, field: FieldInfo, error: ValidationError) -> ErrantError:
    """Convert the pydantic `error` for the field `name` into a user-facing error."""
    first_error = error.errors()[0]
    requirement = re.sub(
        r"^\w+ should", "It must", first_error["msg"].removeprefix("Value error, ")
    )
    if allowed_values := describe_allowed_values(field):
        integer_hint = "a whole number " if first_error["type"].startswith("int_") else ""
        requirement = f"It must be {integer_hint}{allowed_values}"
    input_text = str(first_error["input"])
    truncated_text = input_text if len(input_text) <= 60 else f"{input_text[:60]}…"
    return ErrantError(f"{field.title or name} cannot be “{truncated_text}”. {requirement}.")


class Settings(BaseModel):
    """Base class of immutable, validated settings models.

    A field that changes results, and that a released version lacked, declares that version's
    behavior as `json_schema_extra={"released": value}`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    ACCEPTS_AUTO: ClassVar[bool] = False
    """Whether the value "auto" resets a field to its default. False where fields hold free text."""

    def changed(self, **changes: Any) -> Self:
        """Return a validated copy with the fields in `changes` replaced.

        An enum value may be given by its CLI name. Raise `ErrantError` for an unknown field or an
        invalid value.
        """
        fields = type(self).model_fields
        for name, value in changes.items():
            if name not in fields:
                raise ErrantError(f"There is no setting named “{name}”.")
            if type(value) is str and value == "auto" and self.ACCEPTS_AUTO:
                changes[name] = fields[name].default
            elif type(value) is str:
                changes[name] = get_enum_choices(fields[name]).get(value.lower(), value)
        try:
            return self.model_validate(dict(self) | changes)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise _create_invalid_value_error(name, fields[name], error) from None

    @classmethod
    def get_released_values(cls) -> dict[str, Any]:
        """Return the "released" value of each field that declares one."""
        return {
            name: field.json_schema_extra["released"]
            for name, field in cls.model_fields.items()
            if isinstance(field.json_schema_extra, dict) and "released" in field.json_schema_extra
        }

    @classmethod
    def fill_released_values(cls, stored: Any) -> Any:
        """Return the `stored` JSON with the released value for each missing field, recursively."""
        if not isinstance(stored, dict):
            return stored
        nested_values = {
            name: field.annotation.fill_released_values(stored.get(name, {}))
            for name, field in cls.model_fields.items()
            if isinstance(field.annotation, type) and issubclass(field.annotation, Settings)
        }
        for name, field in cls.model_fields.items():
            item_type = next(iter(get_args(field.annotation)), None)
            is_model = isinstance(item_type, type) and issubclass(item_type, Settings)
            if is_model and item_type and isinstance(stored.get(name), list):
                nested_values[name] = list(map(item_type.fill_released_values, stored[name]))
        return cls.get_released_values() | stored | nested_values

    def _get_released_names(self) -> set[str]:
        """Return the names of the fields that are at their released value."""
        released_values = self.get_released_values().items()
        return {name for name, value in released_values if getattr(self, name) == value}

    @property
    def key(self) -> str:
        """Short hash of the field values, used as the cache key of results computed with them.

        A field at its released value is left out, so that released results keep their keys.
        """
        text = self.model_dump_json(exclude=self._get_released_names())
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def replace_decimal_comma(value: object) -> object:
    """Convert a string such as "1,5" to "1.5". Return other types unchanged."""
    return value.replace(",", ".") if isinstance(value, str) else value


def _parse_area(value: Any) -> tuple[float, float, float, float]:
    """Parse and validate "x,y,width,height", or a sequence of four, as fractions of the frame."""
    try:
        x, y, width, height = map(float, value.split(",") if isinstance(value, str) else value)
    except TypeError, ValueError, OverflowError:
        x = y = width = height = -1
    if not (0 <= x < x + width <= 1.001 and 0 <= y < y + height <= 1.001):
        raise ErrantError(
            "The picture area must be x, y, width and height, as fractions that lie within the "
            "frame, such as 0,0.125,1,0.75."
        )
    return x, y, width, height


FrameRateString = Annotated[str, BeforeValidator(lambda rate: str(parse_frame_rate(str(rate))))]
NormalizedRect = Annotated[tuple[float, float, float, float], BeforeValidator(_parse_area)]
"""x, y, width and height, as fractions of the upright frame."""


class FlowMethod(StrEnum):
    """Optical flow back end and quality level. Each has an entry in `FLOW_BACKENDS`."""

    STANDARD = "standard"
    FAITHFUL = "faithful"
    PREVIEW = "preview"
    PYFLOW = "pyflow"


class FlowSettings(Settings, title="Method"):
    """Settings of the optical flow computation."""

    ACCEPTS_AUTO = True

    method: FlowMethod = Field(
        default=FlowMethod.STANDARD,
        title="Optical flow",
        description="Standard suits most work. Faithful matches the artwork's solver and is "
        "slower; preview is rough and fastest; pyflow needs that library to be built.",
    )
    match_gain: bool = Field(
        default=True,
        title="Ignore flicker",
        description="Match the brightness of two frames first, so flicker is not read as motion.",
    )
    robust: bool = Field(
        default=True,
        title="Measure the scene, not the print",
        description="Remove gate weave and motion invented over flat or noisy regions, and "
        "follow very fast movement.",
        json_schema_extra={"released": False},
    )


class DictionarySettings(Settings, title="Method"):
    """Settings for factorizing a shot's flow into elementary motions and for clustering them."""

    ACCEPTS_AUTO = True

    rank: int | None = Field(
        default=None,
        ge=1,
        le=MAX_RANK,
        title="Rank",
        description="How many elementary motions the shot's dictionary holds.",
        json_schema_extra={"none": "Auto"},
    )
    parts: int | None = Field(
        default=None,
        ge=1,
        le=MAX_SUB_DICTIONARIES,
        title="Sub-dictionaries",
        description="The number of groups into which the elementary motions are sorted.",
        json_schema_extra={"none": "Auto"},
    )
    rank_threshold: float = Field(
        default=0.001,
        ge=0.00001,
        le=0.1,
        title="Rank threshold",
        description="The automatic rank ends where the spectrum has fallen to about this share of "
        "its sum. Lower keeps finer motions.",
        json_schema_extra={"format": "{:.3%}", "scale": "log"},
    )
    parts_threshold: float = Field(
        default=0.01,
        ge=0.00001,
        le=0.1,
        title="Grouping threshold",
        description="The same rule for the number of sub-dictionaries. Lower gives more of them.",
        json_schema_extra={"format": "{:.3%}", "scale": "log"},
    )
    centre: bool = Field(
        default=False,
        title="Centre the spectrum",
        description="Take out the average motion before choosing the rank, as the artwork does. "
        "A steady pan is then lost in noise.",
    )
    spread_holds: bool = Field(
        default=True,
        title="Smooth over held frames",
        description="Spread the motion that follows a repeated frame over the time it was held.",
    )
    detect_still: bool = Field(
        default=True,
        title="Skip still shots",
        description="Give no dictionary to a shot whose motion is no more than noise.",
    )
    skip_transitions: bool = Field(
        default=True,
        title="Skip fades and intertitles",
        description="Leave irises, fades and intertitles out of learning, matching and statistics.",
        json_schema_extra={"released": False},
    )
    stable: bool = Field(
        default=True,
        title="Stable sub-dictionaries",
        description="Keep the grouping on which many perturbed fits agree, so that another copy "
        "of the film gives the same sub-dictionaries.",
        json_schema_extra={"released": False},
    )


class CameraMotionMode(StrEnum):
    """How much camera motion to subtract from the flow: none, only shake, or all of it."""

    KEEP = "keep"
    STEADY = "steady"
    REMOVE = "remove"


def _parse_masks(value: Any) -> tuple[NormalizedRect, ...]:
    """Parse areas separated by semicolons or spaces, "none", or a sequence of areas."""
    if isinstance(value, str):
        mask_texts = re.sub(r"\s*,\s*", ",", value).replace(";", " ").split()
        value = [] if value.strip().lower() == "none" else mask_texts
    try:
        return tuple(map(_parse_area, value))
    except ErrantError, TypeError:
        raise ErrantError(
            "Each mask must be x, y, width and height, as fractions that lie within the frame, "
            "such as 0,0.8,1,0.2 for its bottom fifth. Put a semicolon between two masks."
        ) from None


class MotionSettings(Settings, title="What counts as motion"):
    """Filters applied to one film's flow before any other analysis."""

    ACCEPTS_AUTO = True

    camera: CameraMotionMode = Field(
        default=CameraMotionMode.KEEP,
        title="Camera",
        description=(
            "Removing shake keeps pans and zooms. Removing all camera movement leaves only "
            "the motion of the figures."
        ),
    )
    masks: Annotated[tuple[NormalizedRect, ...], BeforeValidator(_parse_masks)] = Field(
        default=(),
        title="Masks",
        description=(
            "Parts of the frame where motion is ignored, such as subtitles. Each is "
            "x,y,width,height in fractions of the frame. Separate masks with semicolons, or "
            "give none."
        ),
    )


class DictionaryScope(StrEnum):
    """Whether a shared dictionary is learned from all films or separately for each film."""

    CORPUS = "corpus"
    FILM = "film"


class SharedDictionarySettings(Settings, title="Dictionary"):
    """Settings of the dictionary that is shared by many shots to make them comparable."""

    ACCEPTS_AUTO = True

    scope: DictionaryScope = Field(
        default=DictionaryScope.CORPUS,
        title="Learned from",
        description="One dictionary for all the project's films, or one for each film. Only "
        "films that share a dictionary can be compared factor by factor.",
    )
    factors: int = Field(
        default=8,
        ge=1,
        le=MAX_SUB_DICTIONARIES,
        title="Factors",
        description="How many elementary motions the dictionary holds.",
    )
    everywhere: bool = Field(
        default=False,
        title="Use in every view",
        description="Every view and export uses this dictionary in place of each shot's own.",
    )


class ProjectDocument(Settings):
    """Base class of project-wide user data, such as the programme.

    A project stores one instance of each subclass as JSON; the defaults apply until it is saved.
    The id of a removed film may be reused, so a document refers to a film by its fingerprint and
    to a frame by its stored frame number.
    """

    NAME: ClassVar[str]
    """Key of the document in the project database."""
