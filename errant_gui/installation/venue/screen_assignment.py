"""Assigns screens to projectors, independent of their order and of the ports that they use."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import combinations, permutations
from typing import Self

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import Settings
from errant_gui.core.types import Size


class ScreenIdentity(Settings):
    """Identity that a screen reports. `model` and `serial` may be empty."""

    name: str
    """The operating system's name for the screen, often that of its port."""
    model: str = ""
    serial: str = ""
    position: tuple[int, int] | None = None
    """Origin on the desktop. It is set only where `name` does not identify the port."""
    connector_id: str = ""
    """Identifier of the port, where the system has one apart from `name`."""

    @property
    def device_key(self) -> tuple[str, str, str]:
        """What identical devices share. macOS and Windows number their names anew at each boot."""
        return re.sub(r" \(\d+\)$", "", self.name), self.model, self.serial

    @property
    def title(self) -> str:
        return self.name if self.model in self.name else f"{self.name} · {self.model}"


def _is_same_device(stored: ScreenIdentity, connected: ScreenIdentity) -> bool:
    return bool(stored.model) and (stored.model, stored.serial) == (
        connected.model,
        connected.serial,
    )


def _is_same_model(first: ScreenIdentity, second: ScreenIdentity) -> bool:
    """Return whether both screens report the same model, as a pair of projectors usually does."""
    return first.model == second.model if first.model else first.device_key == second.device_key


def _get_position(screen: ScreenIdentity) -> tuple[int, int]:
    return screen.position or (0, 0)


def _match_identical_devices(
    stored_screens: Sequence[ScreenIdentity], screens: Sequence[ScreenIdentity]
) -> dict[ScreenIdentity, ScreenIdentity]:
    """Map `screens` to `stored_screens`, all of which have one `device_key`.

    They match by connector, or else in their order on the desktop with the least displacement.
    """
    matches = {
        screen: stored
        for screen in screens
        for stored in stored_screens
        if (stored.connector_id and stored.connector_id == screen.connector_id)
        or (stored.position is None and stored.name == screen.name)  # From a released version.
    }
    unmatched_screens = sorted((s for s in screens if s not in matches), key=_get_position)
    unmatched_stored = sorted(
        (stored for stored in stored_screens if stored.position and stored not in matches.values()),
        key=_get_position,
    )
    match_count = min(len(unmatched_screens), len(unmatched_stored))
    candidates = (
        dict(zip(screen_subset, stored_subset, strict=True))
        for screen_subset in combinations(unmatched_screens, match_count)
        for stored_subset in combinations(unmatched_stored, match_count)
    )
    return matches | min(
        candidates,
        key=lambda pairs: sum(math.dist(*map(_get_position, pair)) for pair in pairs.items()),
    )


_MATCH_PREDICATES: tuple[Callable[[ScreenIdentity, ScreenIdentity], bool], ...] = (
    lambda stored, connected: stored == connected,
    _is_same_device,  # The same device on another port.
    lambda stored, connected: (
        stored.name == connected.name
    ),  # A replacement device on the same port.
)


class ScreenAssignment(Settings):
    """The screens that act as the venue's outputs.

    Every `screens` argument lists the primary screen first, then the rest from left to right.
    """

    sides: tuple[ScreenIdentity, ScreenIdentity] | None = None
    """Screens of the first two outputs. Outputs that share a screen are shown side by side."""
    extra_sides: tuple[ScreenIdentity, ...] = ()
    """Screens of the third and the fourth output."""
    output_count: int = 2
    others: tuple[ScreenIdentity, ...] = ()
    """Screens known not to be projectors. They are never used in place of one."""
    chosen: bool = False
    """Whether the operator selected the screens, or a guess has played without being changed."""

    @classmethod
    def from_output_screens(
        cls,
        output_screens: Sequence[ScreenIdentity],
        screens: Sequence[ScreenIdentity],
        chosen: bool = True,
    ) -> Self:
        """Return the assignment of one to four outputs to `output_screens`."""
        return cls(
            sides=(output_screens[0], output_screens[:2][-1]),
            extra_sides=tuple(output_screens[2:]),
            output_count=len(output_screens),
            others=tuple(screen for screen in screens if screen not in output_screens),
            chosen=chosen,
        )

    @property
    def output_screens(self) -> tuple[ScreenIdentity, ...]:
        """The screen of each output, or an empty tuple if none is assigned."""
        return (*self.sides, *self.extra_sides)[: self.output_count] if self.sides else ()

    @classmethod
    def from_names(
        cls, names: Sequence[str], screens: Sequence[ScreenIdentity], output_count: int = 2
    ) -> Self:
        """Return the assignment to screens given by name or 1-based number: one, or one each."""
        screens_by_name = {str(number): screen for number, screen in enumerate(screens, 1)}
        screens_by_name |= {screen.name.casefold(): screen for screen in screens}
        for name in names:
            if name.casefold() not in screens_by_name:
                available_names = ", ".join(screen.name for screen in screens)
                raise ErrantError(
                    f"There is no screen “{name}”. This computer has: {available_names}."
                )
        output_screens = [screens_by_name[name.casefold()] for name in names]
        return cls.from_output_screens(output_screens * (output_count // len(names)), screens)

    def _restore_identities(self, screens: Sequence[ScreenIdentity]) -> list[ScreenIdentity]:
        """Replace each screen whose name can change by the identity under which it is stored."""
        stored_screens = list(dict.fromkeys((*self.output_screens, *self.others)))
        matches: dict[ScreenIdentity, ScreenIdentity] = {}
        for key in {screen.device_key for screen in screens if screen.position}:
            matches |= _match_identical_devices(
                [stored for stored in stored_screens if stored.device_key == key],
                [screen for screen in screens if screen.device_key == key],
            )
        return [matches.get(screen, screen) for screen in screens]

    def _update_identities(self, screens: Sequence[ScreenIdentity]) -> Self:
        """Return a copy with the current names and positions, if every output is connected."""
        current_screens = dict(zip(self._restore_identities(screens), screens, strict=True))
        if not (self.sides and current_screens.keys() >= set(self.output_screens)):
            return self
        return self.from_output_screens(
            [current_screens[stored] for stored in self.output_screens],
            [current_screens.get(stored, stored) for stored in self.others],
            self.chosen,
        )

    def find_indices(self, screens: Sequence[ScreenIdentity]) -> tuple[int | None, ...]:
        """Return each output's index in `screens`, or None for one that is not connected."""
        if self.sides is None:
            return (None,) * self.output_count
        screens = self._restore_identities(screens)
        index_by_screen: dict[ScreenIdentity, int] = {}
        for is_match in _MATCH_PREDICATES:
            for stored in self.output_screens:
                for index, screen in enumerate(screens):
                    is_taken = index in index_by_screen.values() or self._is_non_projector(screen)
                    if stored not in index_by_screen and not is_taken and is_match(stored, screen):
                        index_by_screen[stored] = index
        return tuple(map(index_by_screen.get, self.output_screens))

    def _is_non_projector(self, screen: ScreenIdentity) -> bool:
        if any(_is_same_device(stored, screen) for stored in self.output_screens):
            return screen in self.others
        return any(
            screen == non_projector or _is_same_device(non_projector, screen)
            for non_projector in self.others
        )

    def _has_better_guess(self, screens: Sequence[ScreenIdentity]) -> bool:
        """Return whether an additional screen is probably a projector rather than a monitor.

        Applies only if the assignment was made with exactly one screen per output.
        """
        if (
            self.sides is None
            or self.others
            or len(screens) <= self.output_count
            or 0 not in self.find_indices(screens)
        ):
            return False
        if self.output_count != 2:
            return not self.chosen
        return _is_same_model(*screens[-2:]) or not (self.chosen or _is_same_model(*self.sides))

    def resolve(
        self, screens: Sequence[ScreenIdentity], is_primary_left: bool = True, output_count: int = 2
    ) -> Self:
        """Return this assignment, or a new guess if it does not suit `screens`.

        A disconnected screen alone never causes a new guess.
        """
        if output_count != self.output_count:
            unassigned = type(self)(output_count=output_count)
            return unassigned.resolve(screens, is_primary_left, output_count)
        candidates = [
            screen
            for screen, stored in zip(screens, self._restore_identities(screens), strict=True)
            if not self._is_non_projector(stored)
        ]
        is_disconnected = set(self.find_indices(screens)) == {None}
        min_screen_count = output_count if self.sides else max(output_count, 2)
        is_new_setup = is_disconnected and len(candidates) >= min_screen_count
        if not (is_new_setup or self._has_better_guess(screens)):
            return self._update_identities(screens)
        if len(screens) > output_count:
            output_screens = (candidates if self.others else screens)[-output_count:]
        else:
            output_screens = screens if is_primary_left else [*screens[1:], screens[0]]
        return self.from_output_screens(output_screens, screens, chosen=False)

    def match_aspects(self, screen_sizes: Sequence[Size], output_sizes: Sequence[Size]) -> Self:
        """Return a guess reordered so that each output's screen has its aspect ratio.

        `screen_sizes` are those of `output_screens`. A chosen assignment is never reordered, nor
        is one that lacks a screen or has no such order.
        """
        if self.chosen or len(screen_sizes) != len(output_sizes):
            return self
        screen_aspects = [width / height for width, height in screen_sizes]
        for order in permutations(range(len(screen_sizes))):
            if all(
                math.isclose(screen_aspects[index], width / height, rel_tol=0.01)
                for index, (width, height) in zip(order, output_sizes, strict=True)
            ):
                screens = [self.output_screens[index] for index in order]
                return self.from_output_screens(screens, self.others, chosen=False)
        return self

    def swap_sides(self, index: int = 0) -> Self:
        """Return a copy in which output `index` and the next one, cyclically, exchange screens."""
        if not (screens := list(self.output_screens)):
            return self
        next_index = (index + 1) % len(screens)
        screens[index], screens[next_index] = screens[next_index], screens[index]
        return self.from_output_screens(screens, self.others)
