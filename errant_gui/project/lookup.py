"""Resolution of film and frame arguments given by the user."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from errant_gui.core.errors import ErrantError
from errant_gui.project.film import Film, Shot
lazy from errant_gui.project.project import Project


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def resolve_film(project: Project, name: str | int | None) -> Film:
    """Return the film identified by `name`.

    `name` is a file name with or without suffix, a path, the film's number in shots.csv, or its
    title. It may be None if the project has one film.
    """
    films = list(project.films.values())
    text = str(name)
    if not films:
        raise ErrantError("The project has no films. Add one, and let it be analysed.")
    if name is None:
        candidate_lists = [films]
    elif isinstance(name, int):
        candidate_lists = [[film for film in films if film.id == name]]
    else:
        candidate_lists = [
            [film for film in films if text in (film.name, film.display_name)],
            [film for film in films if film.path.resolve() == Path(text).resolve()],
            [film for film in films if _normalize_name(film.name) == _normalize_name(text)],
            [film for film in films if _normalize_name(film.path.stem) == _normalize_name(text)],
            [film for film in films if str(film.id) == text],
            [
                film
                for film in films
                if _normalize_name(text)
                in map(_normalize_name, filter(None, (film.edits.details.title, film.caption)))
            ],
        ]
    matches = next(filter(None, candidate_lists), [])
    if len(matches) == 1:
        return matches[0]
    if matches:
        films_text = ", ".join(f"{film.id} ({film.path})" for film in matches)
        raise ErrantError(f"Say which film, by its number or path: {films_text}.")
    films_text = ", ".join(f"{film.id} ({film.display_name})" for film in films)
    raise ErrantError(f"There is no film “{text}”. The project has: {films_text}.")


def resolve_frame(film: Film, position: int | str) -> int:
    """Return the frame index for `position`, which is a frame number or a timecode."""
    text = str(position).strip()
    last_frame = film.index.frames - 1
    if re.fullmatch(r"-?\d{1,12}", text):
        frame = int(text)
    elif re.fullmatch(r"\d*[.,]\d*", text):  # A decimal such as 12.5 would parse as a timecode.
        raise ErrantError(
            f"“{text}” is not a frame number or a timecode. Write it like 120, or 00:00:05:00."
        )
    else:
        frame = film.find_frame_by_timecode(text)
    if not 0 <= frame <= last_frame:
        raise ErrantError(
            f"{film.display_name} has no frame {text}. Choose from 0 to {last_frame}."
        )
    return frame


def resolve_shot(film: Film, number: int) -> Shot:
    if not 1 <= number <= len(film.shots):
        raise ErrantError(
            f"{film.display_name} has no shot {number}. Choose from 1 to {len(film.shots)}."
        )
    return film.shots[number - 1]


def resolve_film_shots(
    project: Project, film: str | int | None, shot_number: int | None
) -> list[tuple[Film, Sequence[Shot]]]:
    """Return each selected film with its selected shots. With neither argument, all are."""
    if film is None and shot_number is None:
        return [(each, each.shots) for each in project.films.values()]
    selected_film = resolve_film(project, film)
    if shot_number is None:
        return [(selected_film, selected_film.shots)]
    return [(selected_film, [resolve_shot(selected_film, shot_number)])]
