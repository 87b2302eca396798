"""Qualifiers that distinguish a project's films of the same file name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from errant_gui.core.private_paths import find_last_private_index
from errant_gui.project.film import Film


def _has_private_parent(path: Path) -> bool:
    """Return whether the parent's name identifies a user, so that captions must not show it."""
    return find_last_private_index(path) == len(path.parts) - 2


def qualify_names(films: Iterable[Film]) -> dict[int, Film]:
    """Return `films` by id, with a directory name or an id as the qualifier of equal names."""
    sorted_films = sorted(films, key=lambda film: film.id)
    name_counts = Counter(film.name for film in sorted_films)
    directory_counts = Counter((film.name, film.path.parent.name) for film in sorted_films)
    films_by_id = {}
    for film in sorted_films:
        qualifier = film.path.parent.name
        if name_counts[film.name] == 1:
            qualifier = ""
        elif directory_counts[film.name, qualifier] > 1 or _has_private_parent(film.path):
            qualifier = f"film {film.id}"
        is_current = qualifier == film.name_qualifier
        films_by_id[film.id] = film if is_current else replace(film, name_qualifier=qualifier)
    return films_by_id
