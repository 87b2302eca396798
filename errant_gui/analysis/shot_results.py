"""Analysis status of shots, and an in-memory cache of their results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum

from cachetools import LRUCache

from errant_gui.motion.decomposition import Decomposition
from errant_gui.project.array_cache import CorruptCacheError
from errant_gui.project.film import Film, Shot
from errant_gui.project.sub_dictionaries import SubDictionary, describe_sub_dictionaries
lazy from errant_gui.analysis.scheduler import AnalysisFailure
lazy from errant_gui.project.merges import apply_merges
lazy from errant_gui.project.project import Project
lazy from errant_gui.project.results import apply_exclusions


class ShotState(Enum):
    SEARCHING = "Finding cuts"
    WAITING = "Waiting"
    MEASURING = "Measuring"
    READY = "Analysed"
    FAILED = "Failed"


@dataclass(frozen=True)
class ShotStatus:
    state: ShotState
    fraction: float = 0.0
    error_message: str = ""


@dataclass(frozen=True, eq=False)
class ShotAnalysis:
    """A shot with its decomposition and the descriptions of its sub-dictionaries."""

    shot: Shot
    decomposition: Decomposition
    sub_dictionaries: tuple[SubDictionary, ...]


def get_shot_status(
    project: Project, failures: Sequence[AnalysisFailure], film: Film, shot: Shot
) -> ShotStatus:
    frames = shot.frames
    if shot.is_final and project.results.has_decomposition(film, shot, project.settings):
        return ShotStatus(ShotState.READY, 1.0)
    for failure in failures:
        overlaps = failure.frames.start < frames.stop and frames.start < failure.frames.stop
        if failure.film_id == film.id and overlaps:
            return ShotStatus(ShotState.FAILED, error_message=str(failure.error))
    if not shot.is_final:
        return ShotStatus(ShotState.SEARCHING)
    missing_pair_count = sum(
        map(len, project.results.get_missing_flow_chunks(film, shot.pairs, project.settings))
    )
    fraction = max(1 - missing_pair_count / max(len(shot.pairs), 1), 0.0)
    return ShotStatus(ShotState.MEASURING if fraction else ShotState.WAITING, fraction)


class ShotAnalysisCache:
    """LRU cache of the decompositions and sub-dictionaries of shots."""

    def __init__(self, on_corrupt_cache: Callable[[str], None]) -> None:
        self._on_corrupt_cache = on_corrupt_cache
        self._decompositions: LRUCache[object, Decomposition] = LRUCache(128)
        self._analyses: LRUCache[object, tuple[object, ShotAnalysis]] = LRUCache(128)

    def get_analysis(self, project: Project, film: Film, shot: Shot) -> ShotAnalysis | None:
        """Return the analysis of `shot`, or None if it is not available.

        The same object is returned until the results or the user's overrides change.
        """
        cache = project.results.get_dictionary_cache(film, shot, project.settings)
        if not shot.is_final or shot.frames not in cache:
            return None
        key = cache, shot.frames
        if key not in self._decompositions:
            try:
                self._decompositions[key] = cache.load_decomposition(shot.frames)
            except CorruptCacheError as cache_error:
                project.results.invalidate_corrupt_file(cache_error)
                self._on_corrupt_cache(f"{film.name}: {cache_error} It is being computed again.")
                return None
        included_pairs = film.get_included_pairs(shot, project.settings.dictionary)
        inputs = shot, film.edits.parts, included_pairs.tobytes()
        if key not in self._analyses or self._analyses[key][0] != inputs:
            stored = self._decompositions[key]
            counted = apply_exclusions(film, shot, stored, project.settings.dictionary)
            decomposition = apply_merges(film, shot, counted)
            self._analyses[key] = (
                inputs,
                ShotAnalysis(
                    shot,
                    decomposition,
                    describe_sub_dictionaries(
                        film, shot, decomposition, project.settings.dictionary
                    ),
                ),
            )
        return self._analyses[key][1]
