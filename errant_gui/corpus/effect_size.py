"""Cliff's delta between two samples of shots, with a cluster bootstrap interval.

The bootstrap resamples clusters: the films of a sample that has several, or else runs of
consecutive shots, because neighboring shots are correlated. Percentile intervals are too narrow
with few clusters, so the bootstrap supplies only the standard error. The interval is Student's t
on an incomplete-beta scale, because the variance of a probability shrinks toward 0 and 1.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
lazy from scipy import special

from errant_gui.core.types import Float64Array

CONFIDENCE_LEVEL = 0.95
MIN_FILM_COUNT = 4
"""Fewest films in a sample of several films for which an interval is given."""
MIN_SHOT_COUNT = 12
"""Fewest shots in a sample of one film for which an interval is given."""
RESAMPLE_COUNT = 2000
_MIN_RUN_COUNT = 4
_MAX_RUN_COUNT = 30
_MIN_VARIANCE = 1e-12
_TRANSFORM_SHAPE = 1 / 3
"""Both shape parameters of the scale. 1/2 would give the arcsine scale, and 0 the logit."""

type ValuesByFilm = Mapping[int, Float64Array]
"""The values of a sample's shots in film order, by film id. No array is empty."""


@dataclass(frozen=True)
class EffectSize:
    """Cliff's delta, P(first > second) − P(first < second), with equal weight for each film."""

    delta: float
    interval: tuple[float, float] | None = None
    no_interval_reason: str = ""
    """The reason why `interval` is None."""


def _split_into_clusters(sample: ValuesByFilm) -> tuple[list[Float64Array], Float64Array]:
    """Return the resampling units of `sample` and their weights."""
    if len(sample) > 1:
        return list(sample.values()), np.ones(len(sample))
    [values] = sample.values()
    run_count = min(max(round(math.sqrt(len(values))), _MIN_RUN_COUNT), _MAX_RUN_COUNT, len(values))
    runs = np.array_split(values, run_count)
    return runs, np.array([len(run) for run in runs], float)


def _compute_dominance_matrix(
    first: Sequence[Float64Array], second: Sequence[Float64Array]
) -> Float64Array:
    """Return P(x > y) + P(x = y) / 2 for x from each of `first` and y from each of `second`."""
    values = np.concatenate(first)
    sizes = np.array([len(cluster) for cluster in first])
    columns = []
    for cluster in map(np.sort, second):
        ranks = cluster.searchsorted(values, "left") + cluster.searchsorted(values, "right")
        columns.append(np.add.reduceat(ranks, sizes.cumsum() - sizes) / (2 * sizes * len(cluster)))
    return np.column_stack(columns)


def _draw_counts(rng: np.random.Generator, cluster_count: int) -> Float64Array:
    """Return how often each cluster is drawn in each resample: (RESAMPLE_COUNT, cluster_count).

    Drawing one cluster fewer than there are makes the variance unbiased.
    """
    draws = rng.integers(cluster_count, size=(RESAMPLE_COUNT, cluster_count - 1))
    draws += cluster_count * np.arange(RESAMPLE_COUNT)[:, None]
    counts = np.bincount(draws.ravel(), minlength=RESAMPLE_COUNT * cluster_count)
    return counts.reshape(RESAMPLE_COUNT, cluster_count).astype(float)


def _bootstrap_independent(
    dominance: Float64Array, first_weights: Float64Array, second_weights: Float64Array
) -> tuple[float, float]:
    """Return the variance of the weighted mean of `dominance`, and Welch's degrees of freedom."""
    variances = []
    for weights, cluster_means in (
        (first_weights, np.average(dominance, axis=1, weights=second_weights)),
        (second_weights, np.average(dominance, axis=0, weights=first_weights)),
    ):
        resampled = _draw_counts(np.random.default_rng(0), len(weights)) * weights
        variances.append(float(np.var(resampled @ cluster_means / resampled.sum(axis=1))))
    counts = np.array(dominance.shape)
    # Welch's estimate is too high if the smaller sample's variance is underestimated, so it is
    # capped at its value for clusters of equal variance.
    return sum(variances), min(
        float(terms.sum() ** 2 / (terms**2 / (counts - 1)).sum())
        for terms in (np.maximum(variances, _MIN_VARIANCE), 1 / counts)
    )


def _bootstrap_jointly(
    dominance: Float64Array, first_ids: Sequence[int], second_ids: Sequence[int]
) -> tuple[float, float]:
    """Like `_bootstrap_independent`, but a film in both samples is drawn for both at once."""
    film_ids = np.union1d(first_ids, second_ids)
    centered = dominance - dominance.mean()
    influences = np.zeros(len(film_ids))
    influences[film_ids.searchsorted(first_ids)] += centered.mean(axis=1) / len(first_ids)
    influences[film_ids.searchsorted(second_ids)] += centered.mean(axis=0) / len(second_ids)
    counts = _draw_counts(np.random.default_rng(0), len(film_ids))
    deviations = counts @ influences * len(film_ids) / (len(film_ids) - 1)
    return float(np.var(deviations)), min(dominance.shape) - 1


def _describe_insufficient_data(sample: ValuesByFilm) -> str:
    if 1 < len(sample) < MIN_FILM_COUNT:
        return f"An interval needs at least {MIN_FILM_COUNT} films in each group or set."
    if len(sample) == 1 and sum(map(len, sample.values())) < MIN_SHOT_COUNT:
        return f"An interval for a single film needs at least {MIN_SHOT_COUNT} shots."
    return ""


def estimate_effect_size(first: ValuesByFilm, second: ValuesByFilm) -> EffectSize:
    """Return Cliff's delta of two non-empty samples without common shots. It is deterministic."""
    first_clusters, first_weights = _split_into_clusters(first)
    second_clusters, second_weights = _split_into_clusters(second)
    dominance = _compute_dominance_matrix(first_clusters, second_clusters)
    probability = float(np.average(dominance, weights=np.outer(first_weights, second_weights)))
    delta = 2 * probability - 1
    if reason := _describe_insufficient_data(first) or _describe_insufficient_data(second):
        return EffectSize(delta, no_interval_reason=reason)
    tail_probability = (1 + CONFIDENCE_LEVEL) / 2
    if probability in (0, 1):
        # Without overlap the bootstrap variance is 0. Use its upper bound p(1 − p) / clusters.
        cluster_count = min(dominance.shape)
        limit = 2 * cluster_count / (cluster_count + special.ndtri(tail_probability) ** 2) - 1
        return EffectSize(delta, (float(limit), 1.0) if probability else (-1.0, float(-limit)))
    if min(len(first), len(second)) > 1 and first.keys() & second.keys():
        variance, degrees_of_freedom = _bootstrap_jointly(dominance, list(first), list(second))
    else:
        variance, degrees_of_freedom = _bootstrap_independent(
            dominance, first_weights, second_weights
        )
    if variance < _MIN_VARIANCE:
        return EffectSize(delta, no_interval_reason="The values vary too little for an interval.")
    quantile = special.stdtrit(degrees_of_freedom, tail_probability)
    shape = _TRANSFORM_SHAPE, _TRANSFORM_SHAPE
    slope = (probability * (1 - probability)) ** (_TRANSFORM_SHAPE - 1) / special.beta(*shape)
    half_width = quantile * math.sqrt(variance) * slope
    bounds = special.betainc(*shape, probability) + np.array([-half_width, half_width])
    low, high = (2 * special.betaincinv(*shape, bounds.clip(0, 1)) - 1).tolist()
    return EffectSize(delta, (low, high))
