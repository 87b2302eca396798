"""Model of a room, its walls and one to four outputs, which are numbered from the left."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import ProjectDocument
from errant_gui.core.types import Size
from errant_gui.installation.venue.alignment import Alignment, KeystoneCorners
from errant_gui.installation.venue.fields import create_number_field
from errant_gui.installation.venue.opening_hours import (
    HOURS_EXAMPLE,
    OpeningHours,
    migrate_stored_hours,
)
from errant_gui.installation.venue.output import Output, OutputContent
from errant_gui.installation.venue.placement import ImagePlacement, compute_placements
from errant_gui.render.warp import UNIT_SQUARE_CORNERS, Point, Warp

SIDE_NAMES = ("left", "right")
CHANNEL_NAMES = ("Decomposition", "Reconstruction")
DEFAULT_VENUE_NAME = "Original installation"
MAX_OUTPUT_COUNT = 4

_SHARED_FIELDS = ("width", "height", "lumens", "throw_ratio", "image_width")
"""Fields of `Venue` that set the `Output` field of the same name on every output."""
_ROOM_FIELDS = ("layout", "ceiling_height", "ambient_light", "aim_margin")
"""Fields that are stored only if they differ from their defaults, as `outputs` is."""
_CHANNEL_PAIR = (OutputContent.DECOMPOSITION, OutputContent.RECONSTRUCTION)


class RoomLayout(StrEnum):
    ONE_WALL = "one wall"
    CORNER = "a corner"
    """The second wall is on the right of the first, and as wide as the room is deep."""
    FACING = "facing walls"


def get_output_names(output_count: int) -> tuple[str, ...]:
    """Return "left" and "right" for two outputs, and otherwise their numbers from "1"."""
    return SIDE_NAMES if output_count == 2 else tuple(map(str, range(1, output_count + 1)))


def get_output_titles(output_count: int) -> list[str]:
    """Return the outputs' names for display, such as "Left" or "Output 3"."""
    names = get_output_names(output_count)
    return [f"Output {name}" if name.isdigit() else name.capitalize() for name in names]


def _distribute_outputs(outputs: Sequence[Output], wall_count: int) -> list[Output]:
    """Return `outputs` divided evenly between the walls. The first wall takes an odd one."""
    return [
        output.changed(wall=index * wall_count // len(outputs))
        for index, output in enumerate(outputs)
    ]


def _validate_hours(hours: str, info: ValidationInfo) -> str:
    if info.mode == "json":
        hours = migrate_stored_hours(hours)
    OpeningHours.parse(hours)
    return hours.strip()


class Venue(ProjectDocument):
    """A room and its outputs. The defaults describe the original installation.

    Lengths are in meters. A negative `gap` is an overlap.

    `outputs` describes the projectors. The fields from `width` to `swap`, and `corners`, describe
    two identical projectors, as released versions did: without `outputs` they create that pair,
    with `outputs` they are derived from it, and in `changed` they apply to every output.
    """

    NAME: ClassVar[str] = "venue"

    name: str = Field(default=DEFAULT_VENUE_NAME, min_length=1, max_length=80, title="Name")
    wall_width: float = create_number_field(
        7.0, 0.5, 100, "Width", "The width of the surface that takes the images.", unit="m"
    )
    wall_height: float = create_number_field(
        2.0, 0.3, 50, "Height", "The height of the surface that takes the images.", unit="m"
    )
    wall_bottom: float = create_number_field(
        0.6, 0, 30, "Above the floor", "From the floor to the surface's lower edge.", unit="m"
    )
    room_depth: float = create_number_field(
        7.0, 0.5, 150, "Room depth", "From the first wall to the opposite one.", unit="m"
    )
    gain: float = create_number_field(
        1.0,
        0.05,
        5,
        "Gain",
        "How much light the surface reflects: 1 for matt white, about 0.6 for grey.",
    )
    width: int = create_number_field(
        1920, 64, 8192, "Pixels across", "The width of each projector's own frame, in pixels."
    )
    height: int = create_number_field(
        1080, 64, 8192, "Pixels down", "The height of each projector's own frame, in pixels."
    )
    lumens: int = create_number_field(
        3000, 50, 100_000, "Brightness", "The ANSI lumens of each projector.", unit="lm"
    )
    throw_ratio: float = create_number_field(
        1.5, 0.15, 15, "Throw ratio", "The lens's distance over its image's width.", unit=": 1"
    )
    image_width: float | None = create_number_field(
        None, 0.2, 100, "Image width", "The width of each image on the wall.", unit="m", none="Fit"
    )
    gap: float = create_number_field(
        0.0,
        -50,
        50,
        "Between them",
        "The gap between the images, or how far they overlap.",
        unit="m",
    )
    swap: bool = Field(
        default=False,
        title="Swap channels",
        description="Put the decomposition on the right, and the reconstruction on the left.",
    )
    blend: bool = Field(
        default=True,
        title="Blend edges",
        description="Fade each image across the overlap, so that it is no brighter than the rest.",
    )
    blend_power: float = create_number_field(
        2.0, 1, 4, "Blend curve", "1 fades in a straight line; more fades mostly in the middle."
    )
    gamma: float = create_number_field(
        2.2, 1, 3, "Gamma", "The projectors' gamma. Raise it if the overlap looks dark."
    )
    corners: tuple[KeystoneCorners, KeystoneCorners] = Field(
        default=(UNIT_SQUARE_CORNERS, UNIT_SQUARE_CORNERS), title="Keystone"
    )
    hours: Annotated[str, AfterValidator(_validate_hours)] = Field(
        default="",
        max_length=400,
        title="Opening hours",
        description=f"When to play, such as {HOURS_EXAMPLE}. At other times the wall is black.",
    )
    layout: RoomLayout = Field(
        default=RoomLayout.ONE_WALL,
        title="Layout",
        description="The walls that take images. A corner's second wall is on the right, and as "
        "wide as the room is deep.",
    )
    ceiling_height: float | None = create_number_field(
        None, 1, 90, "Ceiling", "From the floor to the ceiling.", unit="m", none="Auto"
    )
    ambient_light: float = create_number_field(
        0.0,
        0,
        2000,
        "Room light",
        "The light on the wall with the projectors off, read with a lux meter.",
        unit="lx",
    )
    aim_margin: float = create_number_field(
        3.0,
        0,
        30,
        "Aim margin",
        "How much larger than its image each projector's frame is, which leaves room for keystone.",
        unit="%",
    )
    outputs: tuple[Output, ...] = Field(
        default=(), min_length=1, max_length=MAX_OUTPUT_COUNT, title="Outputs"
    )

    @field_validator("outputs")
    @classmethod
    def _validate_output_order(cls, outputs: tuple[Output, ...]) -> tuple[Output, ...]:
        walls = [output.wall for output in outputs]
        if walls != sorted(walls):
            raise ValueError("Outputs on wall 0 must precede those on wall 1")
        return outputs

    @model_validator(mode="after")
    def _synchronize_outputs(self) -> Self:
        """Create `outputs` from the fields of the identical pair, or derive those from it."""
        outputs = self.outputs or self._create_output_pair()
        first, second = outputs[0], outputs[:2][-1]
        vars(self).update(
            {name: getattr(first, name) for name in _SHARED_FIELDS},
            gap=second.gap,
            swap=(first.content, second.content) == _CHANNEL_PAIR[::-1],
            corners=(first.alignment.corners, second.alignment.corners),
            outputs=outputs,
        )
        return self

    def _create_output_pair(self) -> tuple[Output, ...]:
        shared_values = {name: getattr(self, name) for name in _SHARED_FIELDS}
        return tuple(
            Output(
                content=_CHANNEL_PAIR[channel],
                gap=self.gap if index else 0.0,
                alignment=Alignment(corners=self.corners[index]),
                **shared_values,
            )
            for index, channel in enumerate(self.channels)
        )

    @model_serializer(mode="wrap")
    def _omit_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Omit fields that add nothing, so that released players still read simple venues."""
        fields = type(self).model_fields
        omitted_names = {
            name for name in _ROOM_FIELDS if getattr(self, name) == fields[name].default
        }
        if self.outputs == self._create_output_pair():
            omitted_names.add("outputs")
        return {name: value for name, value in serialize(self).items() if name not in omitted_names}

    def changed(self, **changes: Any) -> Self:
        """Return a validated copy. A field of `Output` in `changes` is set on every output."""
        output_changes = {
            name: changes.pop(name) for name in list(changes) if name in Output.model_fields
        }
        venue = super().changed(**changes)
        outputs = [output.changed(**output_changes) for output in venue.outputs]
        if "gap" in output_changes:
            outputs[0] = outputs[0].changed(gap=0.0)
        if pair_changes := {name: changes[name] for name in ("swap", "corners") if name in changes}:
            for index, pair_output in enumerate(Venue(**pair_changes).outputs[: len(outputs)]):
                output = outputs[index]
                if "swap" in changes:
                    output = output.changed(content=pair_output.content)
                if "corners" in changes:
                    corners = pair_output.alignment.corners
                    output = output.changed(alignment=output.alignment.changed(corners=corners))
                outputs[index] = output
        if venue.wall_count != self.wall_count and "outputs" not in changes:
            outputs = _distribute_outputs(outputs, venue.wall_count)
        return super(Venue, venue).changed(outputs=outputs)

    @property
    def title(self) -> str:
        """Display name. A modified default venue is marked as edited."""
        return (
            f"{DEFAULT_VENUE_NAME} (edited)"
            if self.name == DEFAULT_VENUE_NAME and self != Venue()
            else self.name
        )

    @property
    def size(self) -> Size:
        """Frame size of the first output, in pixels."""
        return self.width, self.height

    @property
    def channels(self) -> tuple[int, int]:
        """Channels of a pair of outputs: 0 is the decomposition and 1 the reconstruction."""
        return (1, 0) if self.swap else (0, 1)

    @property
    def wall_widths(self) -> tuple[float, ...]:
        return {
            RoomLayout.ONE_WALL: (self.wall_width,),
            RoomLayout.CORNER: (self.wall_width, self.room_depth),
            RoomLayout.FACING: (self.wall_width, self.wall_width),
        }[self.layout]

    @property
    def wall_count(self) -> int:
        return len(self.wall_widths)

    def map_to_room(self, wall: int, x: float, distance: float) -> Point:
        """Convert a point at `x` along `wall` and `distance` from it to those of wall 0."""
        if not wall:
            return x, distance
        if self.layout is RoomLayout.CORNER:
            return self.wall_width - distance, x
        return self.wall_width - x, self.room_depth - distance

    def map_to_wall(self, wall: int, room_point: Point) -> Point:
        """Return (x, distance) of `room_point` on `wall`. This is the inverse of `map_to_room`."""
        if wall and self.layout is RoomLayout.CORNER:
            return room_point[1], self.wall_width - room_point[0]
        return self.map_to_room(wall, *room_point)

    @property
    def placements(self) -> tuple[ImagePlacement, ...]:
        """Position and size of each output's image."""
        return compute_placements(
            self.outputs, self.wall_widths, self.wall_height, self.layout is RoomLayout.CORNER
        )

    @property
    def output_sizes(self) -> list[Size]:
        return [output.size for output in self.outputs]

    @property
    def alignments(self) -> tuple[Alignment, ...]:
        return tuple(output.alignment for output in self.outputs)

    def get_content(self, index: int) -> OutputContent:
        """Return what output `index` shows. A joined output continues the previous one's image."""
        output = self.outputs[index]
        return self.get_content(index - 1) if index and output.joined else output.content

    def get_warp(self, index: int) -> Warp:
        """Return the alignment, edge blend and rotation of output `index`."""
        output = self.outputs[index]
        alignment = output.alignment
        return Warp(
            alignment.corners,
            self.placements[index].overlaps if self.blend else (0.0, 0.0),
            self.blend_power,
            self.gamma,
            alignment.mesh if np.any(alignment.mesh) else (),
            alignment.masks,
            alignment.black_lift / 100,
            output.orientation.quarter_turns,
        )

    def replace_output(self, index: int, **changes: Any) -> Self:
        """Return a copy with `changes` applied to output `index`.

        A change of `wall` also moves the outputs that would otherwise be out of order.
        """
        new_output = self.outputs[index].changed(**changes)
        wall = new_output.wall
        previous = (output.changed(wall=min(output.wall, wall)) for output in self.outputs[:index])
        following = (
            output.changed(wall=max(output.wall, wall)) for output in self.outputs[index + 1 :]
        )
        return self.changed(outputs=(*previous, new_output, *following))

    def set_output_count(self, count: int) -> Self:
        """Return a copy with `count` outputs. Added ones are unaligned copies of the last.

        Outputs that were divided evenly between the walls are divided evenly again.
        """
        outputs = list(self.outputs[:count])
        while len(outputs) < count:
            content = _CHANNEL_PAIR[len(outputs) % 2]
            outputs.append(outputs[-1].changed(content=content, alignment=Alignment()))
        if list(self.outputs) == _distribute_outputs(self.outputs, self.wall_count):
            outputs = _distribute_outputs(outputs, self.wall_count)
        return self.changed(outputs=outputs)

    def resize_outputs(self, first_size: Size) -> Self:
        """Return a copy whose first output, and each of its size, has `first_size`.

        Outputs of other sizes are scaled by the same factor, and keep their aspect ratios.
        """
        resized_venue = self.changed(width=first_size[0], height=first_size[1])
        scale = min(first_size[0] / self.width, first_size[1] / self.height)
        for index, size in enumerate(self.output_sizes):
            if size != self.size:
                width, height = (2 * round(length * scale / 2) for length in size)
                resized_venue = resized_venue.replace_output(index, width=width, height=height)
        return resized_venue

    def replace_alignments(self, alignments: Sequence[Alignment]) -> Self:
        """Return a copy whose first outputs have `alignments`. Surplus alignments are ignored."""
        aligned_outputs = [
            output.changed(alignment=alignment)
            for output, alignment in zip(self.outputs, alignments, strict=False)
        ]
        return self.changed(outputs=(*aligned_outputs, *self.outputs[len(aligned_outputs) :]))

    def change_alignment(self, index: int, **changes: Any) -> Self:
        """Return a copy with `changes` to the alignment of output `index`.

        Return this venue if they are invalid, so that a dragged point stops at its limit.
        """
        try:
            alignment = self.outputs[index].alignment.changed(**changes)
        except ErrantError:
            return self
        return self.replace_output(index, alignment=alignment)

    def replace_corner(self, index: int, corner: int, position: Point) -> Self:
        """Return a copy with a corner of output `index` at `position`, clamped to the frame."""
        corners = list(self.outputs[index].alignment.corners)
        x, y = (round(min(max(coordinate, 0.0), 1.0), 7) for coordinate in position)
        corners[corner] = x, y
        return self.change_alignment(index, corners=corners)
