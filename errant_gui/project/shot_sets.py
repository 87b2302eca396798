"""Named sets of shots, which may span films."""

import unicodedata
from collections.abc import Collection, Iterable
from itertools import compress

import numpy as np
from pydantic import Field

from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import ProjectDocument, Settings
from errant_gui.project.film import Film, Shot
from errant_gui.project.project import Project

MAX_SET_NAME_LENGTH = 100

type FilmShot = tuple[Film, Shot]


def normalize_label(label: str) -> str:
    """Return the key under which names that differ only in case or whitespace compare equal."""
    return " ".join(unicodedata.normalize("NFC", label).split()).casefold()


class ShotSet(Settings):
    """A named selection of shots."""

    name: str = Field(min_length=1, max_length=MAX_SET_NAME_LENGTH, title="The set's name")
    ranges: dict[str, tuple[tuple[int, int], ...]] = Field(default_factory=dict)
    """First and last stored frame of each shot when it was added, by film fingerprint."""


class ShotSets(ProjectDocument):
    """The project's shot sets, in order of creation."""

    NAME = "shot_sets"

    sets: tuple[ShotSet, ...] = ()

    def find_set(self, name: str) -> ShotSet | None:
        key = normalize_label(name)
        return next((item for item in self.sets if normalize_label(item.name) == key), None)

    def get_set(self, name: str) -> ShotSet:
        """Return the set `name`, or raise `ErrantError` with the names that exist."""
        if shot_set := self.find_set(name):
            return shot_set
        names = ", ".join(f"“{item.name}”" for item in self.sets)
        advice = f"The project has: {names}." if names else "Save one from the shot table first."
        raise ErrantError(f"There is no set “{name}”. {advice}")

    def upsert_set(self, shot_set: ShotSet) -> ShotSets:
        """Return a copy in which `shot_set` replaces the set of the same name, or is appended."""
        sets_by_key = {normalize_label(item.name): item for item in (*self.sets, shot_set)}
        return self.changed(sets=tuple(sets_by_key.values()))

    def remove_set(self, name: str) -> ShotSets:
        removed_set = self.get_set(name)
        return self.changed(sets=tuple(item for item in self.sets if item is not removed_set))


def create_shot_set(name: str, shots: Iterable[FilmShot]) -> ShotSet:
    """Return an unsaved set of `shots`. Raise `ErrantError` if `name` is empty or too long."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_SET_NAME_LENGTH:
        raise ErrantError(
            f"A set's name must have 1 to {MAX_SET_NAME_LENGTH} characters, not {len(name)}."
        )
    ranges: dict[str, set[tuple[int, int]]] = {}
    for film, shot in shots:
        to_stored_frame = film.index.to_stored_frame
        bounds = to_stored_frame(shot.frames[0]), to_stored_frame(shot.frames[-1])
        ranges.setdefault(film.index.fingerprint, set()).add(bounds)
    sorted_ranges = {key: sorted(value) for key, value in ranges.items()}
    # Unlike the constructor, `changed` raises `ErrantError` for a name that is not valid Unicode.
    return ShotSet(name="unnamed").changed(name=name, ranges=sorted_ranges)


def add_set_shots(shot_set: ShotSet, shots: Iterable[FilmShot]) -> ShotSet:
    """Return `shot_set` with `shots` added. Its stored ranges stay, also those of removed films."""
    ranges = dict(shot_set.ranges)
    for fingerprint, added in create_shot_set(shot_set.name, shots).ranges.items():
        ranges[fingerprint] = tuple(sorted({*ranges.get(fingerprint, ()), *added}))
    return shot_set.changed(ranges=ranges)


def remove_set_shots(shot_set: ShotSet, shots: Collection[FilmShot]) -> ShotSet:
    """Return `shot_set` without `shots`. Only the ranges of their films are rewritten."""
    films = {film.index.fingerprint: film for film, _ in shots}
    removed_keys = {(film.id, shot.number) for film, shot in shots}
    remaining_shots = (
        (film, shot)
        for film in films.values()
        for shot in list_set_shots(shot_set, film)
        if (film.id, shot.number) not in removed_keys
    )
    other_ranges = {key: value for key, value in shot_set.ranges.items() if key not in films}
    return add_set_shots(shot_set.changed(ranges=other_ranges), remaining_shots)


def list_set_shots(shot_set: ShotSet, film: Film) -> list[Shot]:
    """Return the shots of `film` that belong to `shot_set`, in order.

    A shot belongs if its middle frame lies in a stored range, or if it contains the middle of
    one. Both halves of a split shot therefore stay, and a moved cut adds no neighbor.
    """
    index = film.index
    stored_ranges = shot_set.ranges.get(index.fingerprint, ())
    stored_frame_count = index.stored_frames
    bounds = [frame for pair in stored_ranges if pair[0] < stored_frame_count for frame in pair]
    if not bounds:
        return []
    first_frames, last_frames = np.reshape(list(map(index.to_film_frame, bounds)), (-1, 2)).T
    edges = np.array([*film.shot_starts, index.frames])
    middles = (edges[:-1] + edges[1:]) // 2
    is_member = np.sort(first_frames).searchsorted(middles, "right") > np.sort(
        last_frames
    ).searchsorted(middles)
    is_member[edges.searchsorted((first_frames + last_frames + 1) // 2, "right") - 1] = True
    return list(compress(film.shots, is_member.tolist()))


def resolve_shot_set(project: Project, name: str) -> list[FilmShot]:
    """Return the current shots of the set `name`, ordered by film and shot."""
    shot_set = project.get_document(ShotSets).get_set(name)
    return [
        (film, shot) for film in project.films.values() for shot in list_set_shots(shot_set, film)
    ]
