"""Optics of one output: where its lens can be, its light, and a visitor's shadow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from errant_gui.installation.venue.model import RoomLayout, Venue
from errant_gui.installation.venue.output import Mount, Output, ProjectorOrientation
from errant_gui.installation.venue.placement import ImagePlacement

FOOT_LAMBERT = 3.426
"""In cd/m²."""
CINEMA_LUMINANCE = 16 * FOOT_LAMBERT
MIN_CONTRAST = 15
"""Contrast ratio below which the room's light causes a warning."""
PERSON_HEIGHT = 1.7
LENGTH_TOLERANCE = 0.005
"""Accuracy with which a projector can be positioned, in meters."""
_MOUNT_CLEARANCE = 0.2
"""Preferred distance of a lens from the ceiling or the floor, in meters."""

type Interval = tuple[float, float]
type RoomPosition = tuple[float, float, float]
"""Distances from the first wall's left edge, from that wall, and from the floor, in meters."""


def format_meters(length: float) -> str:
    return f"{length:.2f} m"


def format_interval(interval: Interval) -> str:
    """Return "1.00 to 2.00 m", or one length if both ends round to it."""
    low, high = (f"{round(length, 2) + 0.0:.2f}".replace("-", "−") for length in interval)
    return f"{low} m" if low == high else f"{low} to {high} m"


def _clamp(value: float, interval: Interval) -> float:
    return min(max(value, interval[0]), interval[1])


def _is_within(value: float, interval: Interval) -> bool:
    return abs(value - _clamp(value, interval)) <= LENGTH_TOLERANCE


@dataclass(frozen=True)
class OutputFigures:
    """Metrics of output `index` of `venue`, in meters. The projector is level and faces its wall.

    The image is the visible picture. The frame is the projected area, larger by the aim margin.
    """

    venue: Venue
    index: int

    @property
    def output(self) -> Output:
        return self.venue.outputs[self.index]

    @property
    def image(self) -> ImagePlacement:
        return self.venue.placements[self.index]

    @property
    def center_x(self) -> float:
        """Distance from the wall's left edge to the image's center."""
        return self.image.left + self.image.width / 2

    @property
    def center_height(self) -> float:
        return self.venue.wall_bottom + self.venue.wall_height / 2

    @property
    def image_bottom(self) -> float:
        return self.center_height - self.image.height / 2

    @property
    def frame_size(self) -> tuple[float, float]:
        scale = 1 + self.venue.aim_margin / 100
        return scale * self.image.width, scale * self.image.height

    @property
    def room_length(self) -> float:
        """Distance from this output's wall to the opposite one."""
        is_side_wall = self.image.wall and self.venue.layout is RoomLayout.CORNER
        return self.venue.wall_width if is_side_wall else self.venue.room_depth

    @property
    def ceiling_height(self) -> float:
        venue = self.venue
        return venue.ceiling_height or max(venue.wall_bottom + venue.wall_height + 0.4, 3.0)

    @property
    def throw_distance(self) -> float:
        """The public name of `lens_distance`."""
        return self.lens_distance

    @property
    def distance_without_margin(self) -> float:
        """Distance at which the widest zoom exactly fills the image. It spans the longer side."""
        return self.output.throw_ratio * max(self.image.width, self.image.height)

    @property
    def distance_range(self) -> Interval:
        """Lens distances from which the zoom can fill the frame."""
        output = self.output
        length = max(self.frame_size)
        return output.throw_ratio * length, (output.max_throw_ratio or output.throw_ratio) * length

    @property
    def lens_distance(self) -> float:
        return self.output.distance or self.distance_range[0]

    def _compute_shift_interval(self, is_vertical: bool) -> Interval:
        """Return the reachable offsets of the lens from the frame's center, upward or rightward."""
        output = self.output
        length = self.frame_size[is_vertical] / 100
        is_portrait = output.aspect < 1
        if is_vertical == is_portrait:  # This is the projector's own horizontal axis.
            return -output.horizontal_shift * length, output.horizontal_shift * length
        is_reversed = (
            output.orientation is ProjectorOrientation.COUNTERCLOCKWISE
            if is_portrait
            else output.mount is Mount.CEILING
        )
        sign = 1 if is_reversed else -1
        low, high = sorted(sign * shift * length for shift in (output.min_shift, output.max_shift))
        return low, high

    @property
    def lens_height_range(self) -> Interval:
        low, high = self._compute_shift_interval(is_vertical=True)
        return self.center_height + low, self.center_height + high

    @property
    def lens_height(self) -> float:
        """The given height, or the nearest to the ceiling or floor that the lens shift reaches."""
        if self.output.lens_height is not None:
            return self.output.lens_height
        is_on_floor = self.output.mount is Mount.FLOOR
        preferred = _MOUNT_CLEARANCE if is_on_floor else self.ceiling_height - _MOUNT_CLEARANCE
        return _clamp(preferred, self.lens_height_range)

    @property
    def lens_offset_range(self) -> Interval:
        return self._compute_shift_interval(is_vertical=False)

    @property
    def lens_offset(self) -> float:
        offset = self.output.lens_offset
        return _clamp(0.0, self.lens_offset_range) if offset is None else offset

    @property
    def lens_x(self) -> float:
        """Distance of the lens along the wall from its left edge."""
        return self.center_x + self.lens_offset

    @property
    def lens_position(self) -> RoomPosition:
        x, depth = self.venue.map_to_room(self.image.wall, self.lens_x, self.lens_distance)
        return x, depth, self.lens_height

    def is_in_beam(self, position: RoomPosition) -> bool:
        """Return whether `position` is strictly inside the pyramid from the lens to the image."""
        x, distance = self.venue.map_to_wall(self.image.wall, position[:2])
        if not 0 < distance < self.lens_distance - LENGTH_TOLERANCE:
            return False
        magnification = self.lens_distance / (self.lens_distance - distance)
        wall_x = self.lens_x + (x - self.lens_x) * magnification
        wall_height = self.lens_height + (position[2] - self.lens_height) * magnification
        return (
            abs(wall_x - self.center_x) < self.image.width / 2 - LENGTH_TOLERANCE
            and abs(wall_height - self.center_height) < self.image.height / 2 - LENGTH_TOLERANCE
        )

    @property
    def is_zoom_reachable(self) -> bool:
        return _is_within(self.lens_distance, self.distance_range)

    @property
    def is_height_reachable(self) -> bool:
        return _is_within(self.lens_height, self.lens_height_range)

    @property
    def shadow_distance(self) -> float:
        """Greatest distance from the wall at which a visitor shades the image, or 0 if none."""
        if self.lens_height <= PERSON_HEIGHT:
            return self.lens_distance
        if self.image_bottom >= PERSON_HEIGHT:
            return 0.0
        fraction = (PERSON_HEIGHT - self.image_bottom) / (self.lens_height - self.image_bottom)
        return fraction * self.lens_distance

    @property
    def pixel_size(self) -> float:
        return self.image.width / self.output.upright_size[0]

    @property
    def illuminance(self) -> float:
        """Illuminance of white, in lux. The lumens cover the frame, aim margin included."""
        return self.output.lumens / math.prod(self.frame_size)

    @property
    def luminance(self) -> float:
        """Luminance of white, in cd/m²."""
        return self.illuminance * self.venue.gain / math.pi

    @property
    def contrast(self) -> float:
        """Ratio of white to black that the room's light allows. Infinite in a dark room."""
        ambient = self.venue.ambient_light
        return 1 + self.illuminance / ambient if ambient else math.inf

    @property
    def used_pixel_fraction(self) -> float:
        """Fraction of pixels that remain after keystone correction."""
        x, y = np.transpose(self.output.alignment.corners)
        return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2

    @property
    def summary(self) -> list[tuple[str, str, str]]:
        """The main metrics as (name, formatted value, note) tuples."""
        resolution_text = "{} × {}".format(*self.output.upright_size)
        if self.used_pixel_fraction < 0.995:
            resolution_text += f", {self.used_pixel_fraction:.0%} used"
        light_text = f"{self.luminance / FOOT_LAMBERT:,.0f} fL (cinema: 16)"
        if self.venue.ambient_light:
            light_text = f"contrast {self.contrast:,.0f} : 1"
        distance_text = f"{format_meters(self.distance_without_margin)} with no margin"
        if self.output.max_throw_ratio or self.output.distance:
            distance_text = f"range {format_interval(self.distance_range)}"
        shadow_text = format_meters(self.shadow_distance) if self.shadow_distance else "None"
        return [
            ("Lens distance", format_meters(self.lens_distance), distance_text),
            (
                "Image",
                f"{self.image.width:.2f} × {format_meters(self.image.height)}",
                "aim at {:.2f} × {:.2f} m".format(*self.frame_size),
            ),
            ("Pixel size", f"{1000 * self.pixel_size:.1f} mm", resolution_text),
            (
                "Lens height",
                format_meters(self.lens_height),
                f"range {format_interval(self.lens_height_range)}",
            ),
            ("Luminance", f"{self.luminance:,.0f} cd/m²", light_text),
            ("Shadow within", shadow_text, f"of a {PERSON_HEIGHT} m visitor"),
        ]

    def iter_warnings(self) -> Iterator[str]:
        yield from self._iter_position_warnings()
        if (excess := self.image.height - self.venue.wall_height) > LENGTH_TOLERANCE:
            yield f"The image is {format_meters(excess)} taller than the wall. Make it narrower."
        if (gap := self.image.gaps[0]) > self.output.gap + LENGTH_TOLERANCE and gap < 0:
            yield f"Images can overlap by half at most, which is {format_meters(-gap)}."
        if self.luminance < CINEMA_LUMINANCE:
            required_gain = CINEMA_LUMINANCE / self.luminance
            max_width = math.floor(100 * self.image.width / math.sqrt(required_gain)) / 100
            yield (
                "The image is too dim. Use "
                f"{math.ceil(self.output.lumens * required_gain / 100) * 100:,} lumens or more, or "
                f"a width of at most {format_meters(max_width)}."
            )
        if self.contrast < MIN_CONTRAST:
            max_ambient = math.floor(self.illuminance / (MIN_CONTRAST - 1))
            yield (
                f"The room's light leaves a contrast of {self.contrast:.1f} : 1. For "
                f"{MIN_CONTRAST} : 1, dim it to {max_ambient:,} lx or use more lumens."
            )

    def _iter_position_warnings(self) -> Iterator[str]:
        length = max(self.frame_size)
        if not self.is_zoom_reachable:
            yield (
                f"The zoom cannot reach from {format_meters(self.lens_distance)}, which needs a "
                f"throw ratio of {self.lens_distance / length:.2f}. Move the lens to "
                f"{format_interval(self.distance_range)}."
            )
        if (excess := self.lens_distance - self.room_length) > LENGTH_TOLERANCE:
            advice = "Move the lens closer."
            if self.distance_range[0] > self.room_length:
                max_ratio = math.floor(100 * self.room_length / length) / 100
                advice = f"Use a throw ratio of {max_ratio:.2f} or less, or a smaller image."
            yield f"The room is {format_meters(excess)} too short. {advice}"
        if not self.is_height_reachable:
            yield (
                f"The lens shift cannot reach from a height of {format_meters(self.lens_height)}. "
                f"Use {format_interval(self.lens_height_range)}, or tilt and correct the keystone."
            )
        if not _is_within(self.lens_offset, self.lens_offset_range):
            yield (
                f"The lens shift cannot reach from {format_meters(abs(self.lens_offset))} off "
                f"centre. Use {format_interval(self.lens_offset_range)}."
            )
        if not _is_within(self.lens_height, (0, self.ceiling_height)):
            excess = max(-self.lens_height, self.lens_height - self.ceiling_height)
            side = "below the floor" if self.lens_height < 0 else "above the ceiling"
            yield (
                f"The lens would be {format_meters(excess)} {side}. Move the image or change "
                "the mount."
            )
