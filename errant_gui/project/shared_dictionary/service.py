"""Shared dictionaries of single films or of the whole corpus, learned on demand.

A dictionary is a function of the films, their cuts and the settings. A request that follows a
change to any of these relearns it, so it is never stale.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from errant_gui.core.project_settings import ProjectSettings
from errant_gui.core.settings import DictionaryScope, DictionarySettings, ProjectDocument
from errant_gui.core.types import Float32Array
from errant_gui.motion import shared_dictionary
from errant_gui.motion.decomposition import has_motion, project_flow
from errant_gui.project.array_cache import NamedArrays, ShotFlow, read_arrays
from errant_gui.project.edits import FactorOverrides, SubDictionaryOverride
from errant_gui.project.film import Film, Shot
from errant_gui.project.results import ResultStore, apply_exclusions
from errant_gui.project.shared_dictionary.cached_jobs import (
    CachedJob,
    JobRunner,
    iter_job_results,
    run_jobs_inline,
)
from errant_gui.project.shared_dictionary.shot_groups import (
    ShotGroup,
    compute_cache_key,
    create_shot_groups,
)
from errant_gui.project.sub_dictionaries import (
    FactorIdentity,
    SharedDecomposition,
    SubDictionary,
    describe_factors,
)
lazy from errant_gui.project.shared_dictionary.factor_identities import identify_factors

_RELEARN_GROWTH_FACTOR = 1.5
"""During an analysis, a dictionary is reused until its training data changes by this factor."""
_COLUMN_TOLERANCE = 0.01
"""Columns of W have about unit norm, so a change of this size is at most a pixel in a plot."""


@dataclass(frozen=True, eq=False)
class SharedDictionary:
    """A dictionary of motion factors that is learned from many shots."""

    W: Float32Array
    """Shape (2304, factors). It has no columns if no analyzed shot has motion."""
    shares: Float32Array
    """Each factor's share of the motion that W explains, with fast frames down-weighted."""
    spectrum: Float32Array
    """Leading eigenvalues of the weighted VVᵀ, normalized to sum to 1."""
    pair_count: int
    """Number of frame pairs in the training data."""
    owner: str
    """The string "corpus", or the fingerprint of its film."""
    identities: tuple[FactorIdentity, ...]
    overrides: tuple[SubDictionaryOverride, ...] = ()

    @cached_property
    def factors(self) -> tuple[SubDictionary, ...]:
        """Number, name and color of each factor. They are the same in every shot."""
        return describe_factors(self.W, self.shares, self.identities, self.owner, self.overrides)

    @cached_property
    def key(self) -> str:
        return compute_cache_key(self.W.tobytes())

    def is_close_to(self, other: SharedDictionary) -> bool:
        """Return whether the two dictionaries are indistinguishable in a plot."""
        return self.W.shape == other.W.shape and bool(
            np.all(np.linalg.norm(self.W - other.W, axis=0) <= _COLUMN_TOLERANCE)
        )

    def decompose_shot(
        self, film: Film, shot: Shot, flow: ShotFlow, settings: DictionarySettings
    ) -> SharedDecomposition:
        """Project the flow of `shot` onto the factors. A static shot gets no factors."""
        loaded_flow = flow.load_if_small()
        fit_pairs = film.get_fit_pairs(shot, settings)
        is_moving = has_motion(loaded_flow, fit_pairs, settings.detect_still)
        factor_count = self.W.shape[1] if is_moving else 0
        result = project_flow(loaded_flow, self.W[:, :factor_count], np.arange(factor_count))
        result = apply_exclusions(film, shot, result, settings)
        arrays = vars(replace(result, spectrum=self.spectrum))
        return SharedDecomposition(**arrays, factors=self.factors[:factor_count])


@dataclass(frozen=True)
class _CachedDictionary:
    key: str
    settings_key: str
    dictionary: SharedDictionary

    def is_valid_for(
        self, key: str, settings_key: str, pair_count: int, defer_relearning: bool
    ) -> bool:
        has_similar_size = (
            self.dictionary.pair_count / _RELEARN_GROWTH_FACTOR
            <= pair_count
            <= self.dictionary.pair_count * _RELEARN_GROWTH_FACTOR
        )
        return settings_key == self.settings_key and (
            key == self.key or (defer_relearning and has_similar_size)
        )


def _compute_dictionary_key(shot_groups: Sequence[ShotGroup], settings: ProjectSettings) -> str:
    return compute_cache_key(settings.shared.factors, [group.key for group in shot_groups])


class SharedDictionaryInputs(Protocol):
    """The parts of a `Project` that `SharedDictionaryService` reads."""

    films: dict[int, Film]
    results: ResultStore

    def get_document[T: ProjectDocument](self, document_class: type[T]) -> T: ...


class SharedDictionaryService:
    """Thread-safe cache of a project's shared dictionaries.

    Learning a dictionary can take seconds, so do not request one on the main thread.
    """

    def __init__(self, project: SharedDictionaryInputs, writable: bool) -> None:
        self._project = project
        self.writable = writable
        self.defer_relearning = False
        """True while an analysis adds shots, so that each new shot does not cause relearning."""
        self._shot_groups: dict[int, tuple[object, list[ShotGroup]]] = {}
        self._cached_dictionaries: dict[int, _CachedDictionary] = {}
        self._lock = threading.Lock()

    def get_film_state(self, film: Film, settings: ProjectSettings) -> object:
        """Return a cheap token that changes whenever the film's shot groups may have changed."""
        flow_cache = self._project.results.get_flow_cache(film, settings)
        return film, flow_cache, flow_cache.revision, settings.dictionary

    def get_shot_groups(self, film: Film, settings: ProjectSettings) -> list[ShotGroup]:
        state = self.get_film_state(film, settings)
        cached = self._shot_groups.get(film.id)
        if cached is None or cached[0] != state:
            cached = self._shot_groups[film.id] = (
                state,
                create_shot_groups(self._project.results, film, settings),
            )
        return cached[1]

    def get_training_films(self, film: Film, settings: ProjectSettings) -> list[Film]:
        """Return the films that train the dictionary of `film`, independent of insertion order."""
        films = self._project.films
        if settings.shared.scope is DictionaryScope.FILM:
            return [films.get(film.id, film)]
        return sorted(films.values(), key=lambda member: member.index.fingerprint)

    def _get_training_groups(self, film: Film, settings: ProjectSettings) -> list[ShotGroup]:
        return [
            group
            for member in self.get_training_films(film, settings)
            for group in self.get_shot_groups(member, settings)
        ]

    def compute_dictionary_key(self, film: Film, settings: ProjectSettings) -> str:
        """Return the cache key of the dictionary of `film`, without learning it."""
        return _compute_dictionary_key(self._get_training_groups(film, settings), settings)

    def get_dictionary(
        self, film: Film, settings: ProjectSettings, runner: JobRunner = run_jobs_inline
    ) -> SharedDictionary:
        """Return the shared dictionary of `film`; the same object until it changes."""
        is_per_film = settings.shared.scope is DictionaryScope.FILM
        cache_slot, owner = (film.id, film.index.fingerprint) if is_per_film else (0, "corpus")
        with self._lock:
            shot_groups = self._get_training_groups(film, settings)
            factor_count = settings.shared.factors
            key = _compute_dictionary_key(shot_groups, settings)
            pair_count = sum(group.pair_count for group in shot_groups)
            settings_key = compute_cache_key(
                factor_count, owner, sorted({group.settings_key for group in shot_groups})
            )
            cached = self._cached_dictionaries.get(cache_slot)
            if cached is None or not cached.is_valid_for(
                key, settings_key, pair_count, self.defer_relearning
            ):
                name = f"{cache_slot}-{factor_count}"
                history_path = self._project.results.root / "factors" / f"{cache_slot}.npz"
                if not history_path.exists():
                    self._start_history(name, history_path)
                arrays = self._learn_dictionary(name, key, shot_groups, factor_count, runner)
                W = arrays["W"]
                shares = arrays["shares"]
                spectrum = arrays["spectrum"]
                identities = identify_factors(W, history_path)
                dictionary = SharedDictionary(W, shares, spectrum, pair_count, owner, identities)
                cached = _CachedDictionary(key, settings_key, dictionary)
            overrides = self._project.get_document(FactorOverrides).of.get(owner, ())
            if overrides != cached.dictionary.overrides:
                cached = replace(cached, dictionary=replace(cached.dictionary, overrides=overrides))
            self._cached_dictionaries[cache_slot] = cached
            return cached.dictionary

    def _start_history(self, name: str, history_path: Path) -> None:
        """Record the factors of a dictionary that was cached without a history, as in 0.2."""
        for path in sorted((self._project.results.root / "shared").glob(f"{name}.*.npz")):
            if arrays := read_arrays(path, ["W"]):
                identify_factors(arrays["W"], history_path)

    def _learn_dictionary(
        self,
        name: str,
        key: str,
        shot_groups: Sequence[ShotGroup],
        factor_count: int,
        runner: JobRunner,
    ) -> NamedArrays:
        def compute_arrays() -> NamedArrays:
            jobs = [
                CachedJob(
                    group.cache_directory,
                    f"{group.number}-essence",
                    group.key,
                    group.compute_training_factor,
                    group.pair_count,
                )
                for group in shot_groups
            ]
            job_results = iter_job_results(jobs, runner, self.writable)
            dictionary_arrays = shared_dictionary.learn_dictionary(
                (arrays["essence"].astype(np.float32) for arrays in job_results), factor_count
            )
            return dict(zip(("W", "shares", "spectrum"), dictionary_arrays, strict=True))

        job = CachedJob(self._project.results.root / "shared", name, key, compute_arrays)
        return next(iter_job_results([job], run_jobs_inline, self.writable))

    def decompose_shot(
        self, film: Film, shot: Shot, flow: ShotFlow, settings: ProjectSettings
    ) -> SharedDecomposition:
        return self.get_dictionary(film, settings).decompose_shot(
            film, shot, flow, settings.dictionary
        )
