"""Metrics of a venue: those of each output, and warnings about the whole."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations

from errant_gui.installation.venue.model import Venue, get_output_titles
from errant_gui.installation.venue.output_metrics import (
    LENGTH_TOLERANCE,
    OutputFigures,
    format_meters,
)

_MAX_LUMINANCE_RATIO = 1.2
"""Largest ratio between two parts of one image that causes no warning."""
_MIN_LENS_SEPARATION = 0.3
"""Distance between two lenses below which the projectors' cases collide, in meters."""


@dataclass(frozen=True)
class Figures:
    """Geometry and light of a venue, in meters. Single values are those of the first output."""

    venue: Venue

    @property
    def outputs(self) -> list[OutputFigures]:
        return [OutputFigures(self.venue, index) for index in range(len(self.venue.outputs))]

    @property
    def throw_distance(self) -> float:
        """Lens distance of the installation sheet, which includes the aim margin."""
        return self.outputs[0].throw_distance

    @property
    def luminance(self) -> float:
        """Luminance of white, in cd/m²."""
        return self.outputs[0].luminance

    def centre(self, side: int) -> float:
        """Return the distance from the wall's left edge to the image center of output `side`."""
        return self.outputs[side].center_x

    def get_row_width(self, wall: int) -> float:
        """Return the total width of the images on `wall`, including gaps."""
        row = [image for image in self.venue.placements if image.wall == wall]
        return row[-1].right - row[0].left if row else 0.0

    @property
    def warnings(self) -> list[str]:
        """Problems and their remedies. One that only some outputs have starts with their titles."""
        titles = get_output_titles(len(self.outputs))
        titles_by_message: dict[str, list[str]] = {}
        for title, output in zip(titles, self.outputs, strict=True):
            for message in output.iter_warnings():
                titles_by_message.setdefault(message, []).append(title)
        return [
            *self._iter_room_warnings(titles),
            *self._iter_obstruction_warnings(titles),
            *(
                message if affected == titles else f"{', '.join(affected)}: {message}"
                for message, affected in titles_by_message.items()
            ),
        ]

    def _iter_obstruction_warnings(self, titles: list[str]) -> Iterator[str]:
        for first, second in combinations(self.outputs, 2):
            separation = math.dist(first.lens_position, second.lens_position)
            if separation < _MIN_LENS_SEPARATION:
                yield (
                    f"{titles[first.index]}, {titles[second.index]}: The lenses are only "
                    f"{format_meters(separation)} apart. Change one's distance, height or mount."
                )
        for blocker, blocked in permutations(self.outputs, 2):
            if blocked.is_in_beam(blocker.lens_position):
                yield (
                    f"{titles[blocker.index]}: The projector is in the beam of the "
                    f"{self.venue.get_content(blocked.index)} ({titles[blocked.index].lower()}). "
                    "Change its distance, height or mount."
                )

    def _iter_room_warnings(self, titles: list[str]) -> Iterator[str]:
        for wall, wall_width in enumerate(self.venue.wall_widths):
            if (excess := self.get_row_width(wall) - wall_width) > LENGTH_TOLERANCE:
                yield (
                    f"The images are {format_meters(excess)} wider than the "
                    f"{'second wall' if wall else 'wall'}. Narrow them or their gap."
                )
        for pair in pairwise(self.outputs):
            dimmer, brighter = sorted(pair, key=lambda output: output.luminance)
            ratio = brighter.luminance / dimmer.luminance
            if pair[1].output.joined and ratio > _MAX_LUMINANCE_RATIO:
                yield (
                    f"{titles[brighter.index]}: Its part of the image is {ratio:.1f} times as "
                    f"bright as its neighbour. "
                    f"Dim it to {brighter.output.lumens / ratio:,.0f} lumens."
                )
