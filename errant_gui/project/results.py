"""Lookup of the cached flow and decompositions of a project's films."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from errant_gui.core.project_settings import ProjectSettings
from errant_gui.core.settings import DictionarySettings, Settings
from errant_gui.motion.decomposition import Decomposition
from errant_gui.project.array_cache import (
    PAIRS_PER_CHUNK,
    ArrayCacheDirectory,
    CorruptCacheError,
    ShotFlow,
)
from errant_gui.project.chunks import get_covering_chunks
from errant_gui.project.film import Film, Shot, get_pair_mask_key
from errant_gui.project.merges import apply_merges

METHOD_VERSION = 1
"""Increment when the same settings start to produce different arrays."""


@lru_cache(maxsize=256)
def _get_settings_key(settings: Settings) -> str:
    return f"{METHOD_VERSION}-{settings.key}"


def apply_exclusions(
    film: Film, shot: Shot, decomposition: Decomposition, settings: DictionarySettings
) -> Decomposition:
    """Return `decomposition` with the excluded pairs left out of its `shares` and `error`.

    A stable fit has left them out already, and a wholly excluded shot counts all of its pairs.
    """
    if len(decomposition.is_counted):
        return decomposition
    is_included = film.get_included_pairs(shot, settings)
    if is_included.all() or not is_included.any():
        return decomposition
    return replace(decomposition, is_counted=is_included)


SharedDecomposer = Callable[[Film, Shot, ShotFlow, ProjectSettings], Decomposition]
"""Decomposes a shot's flow with the shared dictionary of its film or of the corpus."""


class ResultStore:
    """Access to the array caches under `root`, keyed by film and settings."""

    def __init__(self, root: Path, decompose_shared: SharedDecomposer | None = None) -> None:
        self.root = root
        self.decompose_shared = decompose_shared
        self._caches: dict[tuple[str, ...], ArrayCacheDirectory] = {}
        self._lock = threading.Lock()

    def _get_cache(self, *path_parts: str) -> ArrayCacheDirectory:
        with self._lock:
            if path_parts not in self._caches:
                self._caches[path_parts] = ArrayCacheDirectory(self.root.joinpath(*path_parts))
            return self._caches[path_parts]

    def get_flow_cache(self, film: Film, settings: ProjectSettings) -> ArrayCacheDirectory:
        return self._get_cache(film.index.key, _get_settings_key(settings.flow), "flow")

    def get_dictionary_cache(
        self, film: Film, shot: Shot, settings: ProjectSettings
    ) -> ArrayCacheDirectory:
        """Return the cache of the shot's own dictionary. Its path encodes all inputs of the fit."""
        dictionary_settings = film.get_dictionary_settings(shot, settings.dictionary)
        directory_name = _get_settings_key(dictionary_settings)
        if any(shot.dissolve_lengths):
            directory_name += "-mixed-{}-{}".format(*shot.dissolve_lengths)
        directory_name += get_pair_mask_key(film.get_fit_pairs(shot, settings.dictionary))
        return self._get_cache(
            film.index.key,
            _get_settings_key(settings.flow),
            directory_name + film.flow_filter.cache_key,
        )

    def get_missing_flow_chunks(
        self, film: Film, pairs: range, settings: ProjectSettings
    ) -> list[range]:
        """Return the chunks overlapping `pairs` whose flow is not stored."""
        cache = self.get_flow_cache(film, settings)
        chunks = get_covering_chunks(pairs, PAIRS_PER_CHUNK, film.index.frames - 1)
        return [chunk for chunk in chunks if chunk not in cache]

    def get_flow(self, film: Film, shot: Shot, settings: ProjectSettings) -> ShotFlow:
        """Return the lazily loaded flow of `shot`, with the film's flow filter applied."""
        directory = self.get_flow_cache(film, settings).directory
        spread_holds = settings.dictionary.spread_holds
        return ShotFlow(
            directory,
            shot.pairs,
            film.index.frames - 1,
            spread_holds,
            film.get_flow_filter(shot.frames),
            settings.flow.robust,
        )

    def has_decomposition(self, film: Film, shot: Shot, settings: ProjectSettings) -> bool:
        return shot.frames in self.get_dictionary_cache(film, shot, settings)

    def is_complete(self, film: Film, shot: Shot, settings: ProjectSettings) -> bool:
        has_flow = not self.get_missing_flow_chunks(film, shot.pairs, settings)
        return has_flow and self.has_decomposition(film, shot, settings)

    def is_still(self, film: Film, shot: Shot, settings: ProjectSettings) -> bool:
        """Return whether an analyzed shot is static, without loading its decomposition.

        The result is the same for the shot's own dictionary and for a shared one.
        """
        return self.get_dictionary_cache(film, shot, settings).is_still(shot.frames)

    def load_decomposition(
        self, film: Film, shot: Shot, settings: ProjectSettings
    ) -> Decomposition:
        """Return the decomposition of `shot` under the dictionary that `settings` select.

        The user's merges are applied. A stale shared dictionary is relearned first, which can take
        seconds.
        """
        if settings.shared.everywhere and self.decompose_shared:
            return self.decompose_shared(film, shot, self.get_flow(film, shot, settings), settings)
        return apply_merges(film, shot, self.load_own_decomposition(film, shot, settings))

    def load_own_decomposition(
        self, film: Film, shot: Shot, settings: ProjectSettings
    ) -> Decomposition:
        """Return the fit of the shot's own dictionary, without the user's merges."""
        cache = self.get_dictionary_cache(film, shot, settings)
        decomposition = cache.load_decomposition(shot.frames)
        return apply_exclusions(film, shot, decomposition, settings.dictionary)

    def invalidate_corrupt_file(self, cache_error: CorruptCacheError) -> None:
        """Mark the file named by `cache_error` as absent, so that it is recomputed."""
        self._get_cache(*cache_error.directory.relative_to(self.root).parts).invalidate_range(
            cache_error.frame_range
        )

    def verify_film(self, film: Film, settings: ProjectSettings) -> list[CorruptCacheError]:
        """Read all cached arrays of `film`, invalidate the corrupt ones and return their errors."""
        flow_cache = self.get_flow_cache(film, settings)
        pairs = range(film.index.frames - 1)
        entries = [
            (flow_cache, chunk) for chunk in get_covering_chunks(pairs, PAIRS_PER_CHUNK, len(pairs))
        ]
        entries += [
            (self.get_dictionary_cache(film, shot, settings), shot.frames) for shot in film.shots
        ]
        cache_errors = []
        for cache, frame_range in entries:
            try:
                cache.verify_range(frame_range)
            except CorruptCacheError as cache_error:
                cache.invalidate_range(frame_range)
                cache_errors.append(cache_error)
        return cache_errors
