"""Resolution of the programme's entries to untimed cues, under the current cuts and results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from errant_gui.core.project_settings import ProjectSettings
from errant_gui.installation.programme.cue import Cue, CueState
from errant_gui.installation.programme.model import (
    Card,
    Clip,
    EntryTransition,
    Programme,
    ProgrammeEntry,
)
from errant_gui.installation.programme.passages import find_most_active_passage
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.film import Film, Shot
from errant_gui.project.results import ResultStore


def resolve_cues(
    programme: Programme, films: Sequence[Film], results: ResultStore, settings: ProjectSettings
) -> list[Cue]:
    """Return the cues of `programme` in order, without `start` and `frame_count`."""
    cues = (
        _create_default_cues(films, results, settings)
        if programme.entries is None
        else _resolve_entries(programme.entries, films, results, settings)
    )
    return [_shorten_long_take(cue, programme.max_shot_seconds, results, settings) for cue in cues]


def _to_film_range(film: Film, first: int, last: int) -> range:
    """Return the film frames of the stored frames `first` to `last`. It is never empty."""
    start = film.index.to_film_frame(first)
    return range(start, max(film.index.to_film_frame(last), start) + 1)


def _find_clip_shots(clip: Clip, film: Film) -> Sequence[Shot]:
    """Return the shots that lie mostly within `clip`, or else the one that overlaps it most.

    A trimmed clip resolves to every shot that its trim overlaps.
    """
    frame_range = _to_film_range(film, *(clip.trim or (clip.first, clip.last)))

    def count_overlap(shot: Shot) -> int:
        return min(shot.frames.stop, frame_range.stop) - max(shot.frames.start, frame_range.start)

    overlapping_shots = film.get_shots_in(frame_range)
    if clip.trim:
        return overlapping_shots
    contained_shots = [
        shot for shot in overlapping_shots if 2 * count_overlap(shot) > len(shot.frames)
    ]
    return contained_shots or [max(overlapping_shots, key=count_overlap)]


def _resolve_entries(
    entries: Iterable[ProgrammeEntry],
    films: Sequence[Film],
    results: ResultStore,
    settings: ProjectSettings,
) -> Iterator[Cue]:
    """Yield untimed cues for `entries` under the current cuts.

    A shot that was split plays in full, and two shots that were merged play once.
    """
    films_by_identity = {(film.index.fingerprint, film.name): film for film in reversed(films)}
    films_by_fingerprint = {film.index.fingerprint: film for film in reversed(films)}
    previous: tuple[Film, Shot, tuple[int, int]] | None = None
    for entry in entries:
        if isinstance(entry, Card):
            previous = None
            yield Cue(entry)
            continue
        film = films_by_identity.get((entry.film, entry.film_name)) or films_by_fingerprint.get(
            entry.film
        )
        if film is None:
            yield Cue(entry, CueState.MISSING)
            continue
        stored_range = entry.first, entry.last
        for shot_index, shot in enumerate(_find_clip_shots(entry, film)):
            is_merged = (
                previous
                and previous[0] is film
                and previous[1] is shot
                and previous[2] != stored_range
                and not entry.trim
            )
            previous = None if entry.trim else (film, shot, stored_range)
            if not is_merged:
                yield from _create_shot_cues(
                    _fit_clip_to_shot(entry, film, shot, shot_index), film, shot, results, settings
                )


def _create_shot_cues(
    clip: Clip, film: Film, shot: Shot, results: ResultStore, settings: ProjectSettings
) -> list[Cue]:
    """Return the shot's cue, or no cue if `clip.if_moving` is set and it is static or excluded."""
    if clip.if_moving and film.is_shot_excluded(shot, settings.dictionary):
        return []
    is_ready = shot.is_final and results.has_decomposition(film, shot, settings)
    try:
        if is_ready and clip.if_moving and results.is_still(film, shot, settings):
            return []
    except CorruptCacheError as error:
        results.invalidate_corrupt_file(error)
        is_ready = False
    passage = shot.frames
    if clip.trim:
        trim = _to_film_range(film, *clip.trim)
        passage = range(max(trim.start, passage.start), min(trim.stop, passage.stop)) or passage
        if passage != trim and shot.is_final:
            clip = clip.with_passage(film, passage)
    state = CueState.READY if is_ready else CueState.PENDING
    return [Cue(clip, state, film, shot, passage=passage)]


def _shorten_long_take(
    cue: Cue, max_seconds: float | None, results: ResultStore, settings: ProjectSettings
) -> Cue:
    """Return `cue` limited to its most active `max_seconds`, unless it is trimmed or pending."""
    if not (max_seconds and cue.film and cue.shot and cue.state is CueState.READY):
        return cue
    frame_count = round(max_seconds * cue.film.index.rate)
    if (isinstance(cue.entry, Clip) and cue.entry.trim) or len(cue.passage) <= frame_count:
        return cue
    try:
        decomposition = results.load_own_decomposition(cue.film, cue.shot, settings)
    except CorruptCacheError as error:
        results.invalidate_corrupt_file(error)
        return replace(cue, state=CueState.PENDING)
    is_included = cue.film.get_included_pairs(cue.shot, settings.dictionary)
    start = find_most_active_passage(decomposition.norms * is_included, max(frame_count - 1, 1))
    return replace(cue, passage=cue.passage[start : start + max(frame_count, 1)])


def _create_default_cues(
    films: Sequence[Film], results: ResultStore, settings: ProjectSettings
) -> Iterator[Cue]:
    """Yield a cue for every shot that has motion or is not analyzed yet."""
    for film in films:
        for shot in film.shots:
            yield from _create_shot_cues(
                Clip.from_shot(film, shot, if_moving=True), film, shot, results, settings
            )


def _fit_clip_to_shot(clip: Clip, film: Film, shot: Shot, shot_index: int) -> Clip:
    """Return `clip` with the frame range of `shot`. Only `shot_index` 0 keeps the transition."""
    first, last = map(film.index.to_stored_frame, (shot.frames.start, shot.frames[-1]))
    if (first, last) == (clip.first, clip.last) or not shot.is_final:
        return clip
    transition = EntryTransition.CUT if shot_index else clip.transition
    return clip.changed(first=first, last=last, transition=transition)
