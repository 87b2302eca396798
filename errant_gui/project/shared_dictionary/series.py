"""Per-frame motion statistics of a whole film under a shared dictionary."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from errant_gui.core.project_settings import ProjectSettings
from errant_gui.core.types import BoolArray, Float32Array, Float64Array
from errant_gui.project.film import Film
from errant_gui.project.shared_dictionary.cached_jobs import (
    CachedJob,
    JobRunner,
    iter_job_results,
    run_jobs_inline,
)
from errant_gui.project.shared_dictionary.flow_quality import FlowQuality, compute_flow_quality
from errant_gui.project.shared_dictionary.service import SharedDictionary, SharedDictionaryService
from errant_gui.project.shared_dictionary.shot_groups import compute_cache_key
from errant_gui.project.sub_dictionaries import SubDictionary
from errant_gui.project.velocities import PairVelocities, create_pair_velocities


class SeriesSource(Protocol):
    """The parts of a `Project` that `compute_film_series` reads."""

    settings: ProjectSettings
    shared_dictionaries: SharedDictionaryService


_SERIES_VERSION = 2
"""Increment when the same flow and dictionary start to produce different cached arrays."""


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Per-frame motion statistics of a film.

    Column j describes the step from frame j to frame j + 1. Speeds are in pixels per frame at an
    image width of 960. Values are NaN at the last frame of each shot, in unanalyzed shots and
    where `excluded` is true.
    """

    film: Film
    dictionary: SharedDictionary
    activations: Float32Array
    """RMS speed of each factor's field, shape (factors, frames). 0 in a static shot."""
    speed: Float32Array
    """Mean speed over the image, shape (frames,). 0 in a static shot."""
    ways: Float32Array
    """Mean speed to the right, left, down and up, shape (4, frames)."""
    error: Float32Array
    """Relative reconstruction error, shape (frames,). NaN in a static shot."""
    excluded: BoolArray
    """True for each frame pair that is left out of statistics, shape (frames,)."""
    flow_quality: FlowQuality
    """The gate weave that was removed from each frame pair, and whether its flow failed."""

    def __repr__(self) -> str:
        return (
            f"<series of {self.film.name}: {len(self.factors)} factors, {len(self.speed)} frames>"
        )

    @property
    def factors(self) -> tuple[SubDictionary, ...]:
        return self.dictionary.factors

    @property
    def direction(self) -> Float32Array:
        """Direction of the mean motion in degrees: 0 is right, 90 is up. NaN without motion."""
        right, left, down, up = self.ways
        degrees = np.degrees(np.arctan2(up - down, right - left)) % 360
        return np.where((right == left) & (up == down), np.float32("nan"), degrees)

    @cached_property
    def velocities(self) -> PairVelocities:
        """Speed and velocity components in picture widths per second, each of shape (frames,)."""
        return create_pair_velocities(self.speed, self.ways, self.film.index, 0)

    @property
    def shot_lengths(self) -> Float64Array:
        """Duration in seconds of each shot in `film.shots`."""
        return self.film.shot_lengths

    @cached_property
    def shares(self) -> Float32Array:
        """Each factor's share of the film's motion: the normalized area under its activation."""
        areas = np.nansum(self.activations, axis=1)
        shares: Float32Array = areas / max(areas.sum(), np.finfo(np.float32).tiny)
        return shares

    @cached_property
    def parts(self) -> tuple[SubDictionary, ...]:
        """The factors, with `share` and `peak_frame` computed for this film."""
        peak_frames = np.fmax(self.activations, 0).argmax(axis=1).tolist()
        factor_statistics = zip(self.factors, self.shares.tolist(), peak_frames, strict=True)
        return tuple(
            replace(factor, share=share, peak_frame=peak_frame)
            for factor, share, peak_frame in factor_statistics
        )

    @cached_property
    def analyzed_fraction(self) -> float:
        """Fraction of the film's included frame pairs that have values, from 0 to 1."""
        pair_count = len(self.speed) - len(self.film.shots) - int(self.excluded.sum())
        return float(np.isfinite(self.speed).sum() / pair_count) if pair_count else 1.0


def compute_film_series(
    project: SeriesSource,
    film: Film,
    runner: JobRunner = run_jobs_inline,
    settings: ProjectSettings | None = None,
    dictionary: SharedDictionary | None = None,
) -> Series:
    """Return the series of `film` under `dictionary`.

    The default is the film's shared dictionary, which is learned first if necessary.
    """
    settings = settings or project.settings
    service = project.shared_dictionaries
    dictionary = dictionary or service.get_dictionary(film, settings, runner)
    shot_groups = service.get_shot_groups(film, settings)
    jobs = [
        CachedJob(
            group.cache_directory,
            f"{group.number}-{settings.shared.scope.name.lower()}",
            compute_cache_key(group.key, dictionary.key, _SERIES_VERSION),
            partial(group.compute_series_arrays, dictionary.W),
            group.pair_count,
        )
        for group in shot_groups
    ]
    leading_shapes = {
        "activations": (dictionary.W.shape[1],),
        "speed": (),
        "ways": (4,),
        "error": (),
    }
    film_arrays = {
        name: np.full((*shape, film.index.frames), np.nan, np.float32)
        for name, shape in leading_shapes.items()
    }
    for group, group_arrays in zip(
        shot_groups, iter_job_results(jobs, runner, service.writable), strict=True
    ):
        frames = np.concatenate(
            [np.arange(shot.pairs.start, shot.pairs.stop) for shot, _ in group.shots]
        )
        for name, values in group_arrays.items():
            film_arrays[name][..., frames] = values
    is_excluded = np.zeros(film.index.frames, bool)
    for shot in film.shots:
        is_included = film.get_included_pairs(shot, settings.dictionary)
        is_excluded[shot.pairs.start : shot.pairs.stop] = ~is_included
    for values in film_arrays.values():
        values[..., is_excluded] = np.nan
    quality = compute_flow_quality(service, film, settings, runner)
    return Series(film, dictionary, excluded=is_excluded, flow_quality=quality, **film_arrays)
