"""Find the segments whose motion is most similar to that at one frame of a film."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from errant_gui.core import text_format
from errant_gui.core.errors import ErrantError
from errant_gui.core.settings import NormalizedRect
from errant_gui.core.types import BoolArray, Int64Array
from errant_gui.matching.gestures.field import encode_field
from errant_gui.matching.gestures.query import GestureQuery, detect_figure_box, mirror_box
from errant_gui.matching.index import FilmSegment, IndexedShot, MatchIndex
from errant_gui.matching.null_distribution import NullDistribution
from errant_gui.matching.query_source import NothingToMatchError, QuerySource, resolve_query_source
from errant_gui.matching.search import SegmentPosition
from errant_gui.matching.segments import (
    SEGMENT_STEP_COUNT,
    STEPS_PER_SECOND,
    SegmentMotion,
    is_segment_moving,
)
from errant_gui.matching.settings import (
    MATCH_COUNT,
    MAX_MATCH_COUNT,
    DistanceType,
    MatchSettings,
    SearchScope,
)
from errant_gui.matching.strokes import Stroke
from errant_gui.matching.verdicts import (
    MatchVerdict,
    MatchVerdicts,
    Passage,
    VerdictQuery,
    find_verdict,
)
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.film import Film
from errant_gui.project.shot_sets import resolve_shot_set
from errant_gui.project.sub_dictionaries import SubDictionary

NO_MATCHES_MESSAGE = (
    "There is no other moving shot to compare with. Add films, look in more of them, or search "
    "the query's own shot too."
)
_NO_GESTURES_MESSAGE = (
    "A gesture needs a figure that moves against its background, in a shot as long as the query. "
    "To match camera movement, choose the relative distance."
)
_GESTURE_FADE_DISTANCES = 0.3, 0.6
_FADE_P_VALUES = 0.02, 0.2
"""The values between which a match's `strength` falls from 1 to 0."""


@dataclass(frozen=True)
class MatchQuery:
    """A search for segments similar to the one that starts at `frame` of film `film_id`."""

    film_id: int
    frame: int
    settings: MatchSettings = field(default_factory=MatchSettings)
    sub_dictionary_number: int | None = None
    """One-based number of the sub-dictionary to search by, or None for the whole motion."""
    strokes: tuple[Stroke, ...] = ()
    """Drawn strokes. If there are any, they replace the film's motion."""
    film_ids: frozenset[int] | None = None
    """IDs of the films to search, or None for all films."""
    match_count: int = MATCH_COUNT
    box: NormalizedRect | None = None
    """The figure to search for, in fractions of the image, or None for the strongest one."""
    frame_count: int | None = None
    """Length of the query in frames of its film, or None for one segment."""
    shot_set_name: str | None = None
    """Name of the shot set to which the search is restricted, if any."""

    @property
    def requires_gesture_distance(self) -> bool:
        return self.box is not None or self.frame_count is not None

    @property
    def effective_settings(self) -> MatchSettings:
        """`settings`, with `any_speed` for strokes and the gesture distance for a box or range."""
        settings = self.settings.changed(any_speed=True) if self.strokes else self.settings
        if self.requires_gesture_distance:
            return settings.changed(distance=DistanceType.GESTURE)
        return settings

    def includes_film(self, film_id: int) -> bool:
        excluding_scope = (
            SearchScope.OTHER_FILMS if film_id == self.film_id else SearchScope.THIS_FILM
        )
        return self.settings.within is not excluding_scope and (
            self.film_ids is None or film_id in self.film_ids
        )


@dataclass(frozen=True, eq=False)
class SegmentMatch:
    segment: FilmSegment
    distance: float
    chance: float
    """Fraction of random segment pairs that are at most `distance` apart."""
    scale: float | None = None
    """Size of a gesture relative to the query's, or None for a whole-frame distance."""
    verdict: MatchVerdict | None = None
    """The stored verdict that keeps this match, if any."""

    @property
    def strength(self) -> float:
        """1 for a clear match, falling to 0 for one that is about as far as unrelated motion."""
        if self.scale is None:
            return float(np.interp(np.log(self.chance), np.log(_FADE_P_VALUES), (1, 0)))
        return float(np.interp(self.distance, _GESTURE_FADE_DISTANCES, (1, 0)))


@dataclass(frozen=True, eq=False)
class MatchResult:
    """The matches of a query, nearest first."""

    query: MatchQuery
    segment: FilmSegment
    """The query segment. Its motion reflects the query's sub-dictionary, mirroring or strokes."""
    sub_dictionary: SubDictionary | None = None
    matches: tuple[SegmentMatch, ...] = ()
    random_pair_count: int = 0
    """Number of random pairs from which each match's `chance` was estimated."""
    notes: tuple[str, ...] = ()
    """Messages for the user about the limits of this result."""
    rejections: tuple[MatchVerdict, ...] = ()
    """The stored verdicts that reject a match of this query."""

    @property
    def search_description(self) -> str:
        """The distance and the modifiers, such as "relative, mirrored"."""
        return ", ".join([self.query.effective_settings.distance, *self.modifiers])

    @property
    def verdict_query(self) -> VerdictQuery:
        return _create_verdict_query(self.query, self.segment)

    def create_verdict(self, match: SegmentMatch, is_kept: bool) -> MatchVerdict:
        return MatchVerdict(
            query=self.verdict_query,
            match=_create_passage(match.segment),
            is_kept=is_kept,
            distance=match.distance,
            search=self.search_description,
        )

    @property
    def modifiers(self) -> list[str]:
        """Phrases that describe how the query differs from the unmodified whole motion."""
        query = self.query
        noun = "factor" if self.sub_dictionary and self.sub_dictionary.owner else "sub-dictionary"
        conditions = {
            "drawn stroke": bool(query.strokes),
            f"{noun} {query.sub_dictionary_number}": self.sub_dictionary is not None,
            "mirrored": query.settings.mirrored,
            "at any speed": query.settings.any_speed,
            f"in the set “{query.shot_set_name}”": query.shot_set_name is not None,
        }
        return [phrase for phrase, applies in conditions.items() if applies]

    def format_odds(self, match: SegmentMatch) -> str:
        """Format `match.chance` as "1 in 480", with "+" if every random pair is more distant."""
        denominator = round(float(f"{1 / match.chance:.2g}"))
        is_below_all_pairs = match.chance * (self.random_pair_count + 1) < 1.5
        suffix = "+" if is_below_all_pairs else ""
        return f"1 in {denominator:,}{suffix}" if self.random_pair_count else ""


def _create_passage(segment: FilmSegment) -> Passage:
    return Passage.from_frames(segment.film, segment.frames, segment.box)


def _create_verdict_query(query: MatchQuery, segment: FilmSegment) -> VerdictQuery:
    return VerdictQuery(
        passage=_create_passage(segment),
        sub_dictionary_number=query.sub_dictionary_number,
        strokes=query.strokes,
        mirrored=query.settings.mirrored,
    )


def create_display_segment(film: Film, frames: Sequence[int]) -> FilmSegment:
    """Return a segment without motion that shows `frames` and then holds the last one."""
    step_frames = (*frames, *[frames[-1]] * (SEGMENT_STEP_COUNT + 1 - len(frames)))
    return FilmSegment(film, film.get_shot_at(frames[0]), step_frames, None)


def find_matches(index: MatchIndex, query: MatchQuery) -> MatchResult:
    """Run `query` on an up-to-date `index`. Shots with corrupt cache files are excluded."""
    if not 1 <= query.match_count <= MAX_MATCH_COUNT:
        raise ErrantError(
            f"The match count {query.match_count} is out of range. Ask for between 1 and "
            f"{MAX_MATCH_COUNT} matches."
        )
    film = index.project.films.get(query.film_id)
    if film is None:
        raise NothingToMatchError("The film is no longer in the project.")
    if not 0 <= query.frame < film.index.frames:
        last_frame = film.index.frames - 1
        raise ErrantError(
            f"There is no frame {query.frame}: {film.display_name} has 0 to {last_frame}."
        )
    distance = query.effective_settings.distance
    index.prepare_distance(distance)
    while True:
        try:
            return _run_search(index, query, film)
        except CorruptCacheError as error:
            index.project.results.invalidate_corrupt_file(error)
            index.update(distance=distance)


def _select_shots(
    index: MatchIndex, query: MatchQuery, shots: list[IndexedShot], source: QuerySource
) -> tuple[BoolArray, SegmentPosition | None]:
    """Return the mask of the `shots` to search, and the query's own position among them."""
    film_ids = {film_id for film_id in index.project.films if query.includes_film(film_id)}
    keys = [(indexed_shot.film.id, indexed_shot.shot.number) for indexed_shot in shots]
    shot_mask = np.array([film_id in film_ids for film_id, _ in keys], bool)
    if query.shot_set_name is not None:
        members = resolve_shot_set(index.project, query.shot_set_name)
        member_keys = {(film.id, shot.number) for film, shot in members}
        shot_mask &= np.array([key in member_keys for key in keys], bool)
    own_key = source.shot.film.id, source.shot.shot.number
    if query.strokes or own_key not in keys:
        return shot_mask, None
    position = SegmentPosition(keys.index(own_key), source.steps.start)
    shot_mask[position.shot_index] &= query.settings.own_shot
    return shot_mask, position


def _get_min_separation(query: MatchQuery, step_count: int) -> int:
    """Return the fewest steps between the starts of two matches from one shot."""
    return max(round(query.settings.apart * STEPS_PER_SECOND), step_count)


def _remove_neighborhood(
    spans: Int64Array, position: SegmentPosition, radius: int, step_count: int
) -> Int64Array:
    """Split `spans` so that no `step_count` steps start less than `radius` from `position`."""
    is_own = spans[:, 0] == position.shot_index
    earlier, later = spans[is_own], spans[is_own]
    earlier[:, 2] = earlier[:, 2].clip(max=position.start_step - radius + step_count)
    later[:, 1] = later[:, 1].clip(min=position.start_step + radius)
    return np.concatenate([spans[~is_own], earlier, later])


def _create_gesture_query(query: MatchQuery, source: QuerySource) -> GestureQuery:
    aspect = source.shot.film.index.aspect
    figure_field = np.concatenate(
        [encode_field(flow, aspect) for flow in source.iter_figure_flow()]
    )
    box = query.box or detect_figure_box(figure_field, aspect)
    if query.settings.mirrored:
        figure_field = figure_field[:, :, ::-1] * np.array([-1, 1], np.int8)
        box = mirror_box(box)
    return GestureQuery(figure_field, aspect, box, query.effective_settings.any_speed)


def _search_gestures(
    index: MatchIndex, query: MatchQuery, source: QuerySource, gesture: GestureQuery, count: int
) -> tuple[list[SegmentMatch], NullDistribution]:
    step_count = len(gesture.field)
    min_separation = _get_min_separation(query, step_count)
    shot_mask, position = _select_shots(index, query, index.gesture_shots, source)
    spans = index.gesture_spans[shot_mask[index.gesture_spans[:, 0]]]
    if position:
        spans = _remove_neighborhood(spans, position, min_separation, step_count)
    hits, null_distances = index.gesture_corpus.find_nearest(gesture, spans, count, min_separation)
    null_distribution = NullDistribution(null_distances)
    matches = []
    for hit in hits:
        shot_index, start_step = hit.position
        shot_field = index.gesture_corpus.sketches[shot_index].field
        segment = replace(
            index.gesture_shots[shot_index].create_segment(start_step, None, step_count),
            figure_field=shot_field[start_step : start_step + step_count],
            box=hit.box,
        )
        chance = null_distribution.compute_p_value(hit.distance)
        matches.append(SegmentMatch(segment, hit.distance, chance, hit.scale))
    return matches, null_distribution


def _search_whole_frames(
    index: MatchIndex, query: MatchQuery, source: QuerySource, motion: SegmentMotion, count: int
) -> tuple[list[SegmentMatch], NullDistribution]:
    settings = query.effective_settings
    shot_mask, position = _select_shots(index, query, index.shots, source)
    hits = index.corpus.find_nearest(motion, settings, count, shot_mask, position)
    null_distribution = index.get_null_distribution(settings)
    matches = [
        SegmentMatch(
            index.shots[hit.position.shot_index].create_segment(
                hit.position.start_step, hit.motion
            ),
            hit.distance,
            null_distribution.compute_p_value(hit.distance),
        )
        for hit in hits
    ]
    return matches, null_distribution


def _apply_verdicts(
    matches: list[SegmentMatch], verdicts: Sequence[MatchVerdict], query: MatchQuery
) -> tuple[SegmentMatch, ...]:
    """Return the first `query.match_count` of `matches` that are not rejected, with verdicts."""
    remaining_matches = []
    for match in matches:
        segment = match.segment
        tolerance_seconds = _get_min_separation(query, segment.step_count) / STEPS_PER_SECOND / 2
        verdict = find_verdict(verdicts, segment.film, segment.frames.start, tolerance_seconds)
        if verdict is None or verdict.is_kept:
            remaining_matches.append(replace(match, verdict=verdict))
    return tuple(remaining_matches[: query.match_count])


def _run_search(index: MatchIndex, query: MatchQuery, film: Film) -> MatchResult:
    project = index.project
    source = resolve_query_source(
        IndexedShot(project.results, project.settings, film, film.get_shot_at(query.frame)),
        query.frame,
        query.frame_count,
        query.sub_dictionary_number,
        query.strokes,
    )
    segment = source.create_segment()
    is_gesture = query.effective_settings.distance is DistanceType.GESTURE
    if is_gesture:
        gesture = _create_gesture_query(query, source)
        box = mirror_box(gesture.box) if query.settings.mirrored else gesture.box
        segment = replace(segment, figure_field=gesture.field, box=box)
        is_moving = gesture.is_moving
        search = partial(_search_gestures, index, query, source, gesture)
    else:
        motion = source.load_motion()
        motion = motion.mirror_horizontally() if query.settings.mirrored else motion
        segment = replace(segment, motion=motion)
        is_moving = bool(is_segment_moving(motion.compute_peak_speeds())[0])
        search = partial(_search_whole_frames, index, query, source, motion)
    verdicts = project.get_document(MatchVerdicts).list_verdicts(
        _create_verdict_query(query, segment)
    )
    rejections = tuple(verdict for verdict in verdicts if not verdict.is_kept)
    candidates, null_distribution = search(query.match_count + len(rejections))
    matches = _apply_verdicts(candidates, verdicts, query)
    notes = list(source.notes)
    if not is_moving:
        subject = "The figure" if is_gesture else "This segment"
        subject = f"“{source.sub_dictionary.title}”" if source.sub_dictionary else subject
        notes.append(f"{subject} barely moves here, so its matches mean little.")
    if not matches:
        notes.append(NO_MATCHES_MESSAGE)
    if is_gesture and not (is_moving and candidates):
        notes.append(_NO_GESTURES_MESSAGE)
    if index.pending_shot_count:
        notes.append(
            "Not analysed yet, and so not searched: "
            f"{text_format.format_count(index.pending_shot_count, 'shot')}."
        )
    pair_count = len(null_distribution.distances)
    return MatchResult(
        query, segment, source.sub_dictionary, matches, pair_count, tuple(notes), rejections
    )
