"""Tests of Cliff's delta, its interval and the descriptive statistics."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.interval_coverage import Scenario, measure_coverage
from errant_gui.corpus.distribution import compute_distribution
from errant_gui.corpus.effect_size import estimate_effect_size

tied_values = st.lists(st.integers(0, 9), min_size=1, max_size=40).map(
    lambda values: np.array(values, float)
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(tied_values, tied_values)
def test_delta_matches_mann_whitney_and_is_antisymmetric(first, second):
    effect = estimate_effect_size({1: first}, {2: second})
    reverse = estimate_effect_size({2: second}, {1: first})
    u = stats.mannwhitneyu(first, second, method="asymptotic").statistic
    assert effect.delta == pytest.approx(2 * u / (len(first) * len(second)) - 1)
    assert reverse.delta == pytest.approx(-effect.delta)
    assert bool(effect.interval) != bool(effect.no_interval_reason)
    if effect.interval:
        low, high = effect.interval
        assert -1 <= low <= effect.delta <= high <= 1
        assert reverse.interval == pytest.approx((-high, -low))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(tied_values)
def test_distribution_of_one_film_matches_numpy(values):
    result = compute_distribution({1: values})
    expected = np.quantile(values, [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
    assert [result.lower_quartile, result.median, result.upper_quartile] == pytest.approx(expected)
    assert (result.minimum, result.maximum) == (values.min(), values.max())
    assert result.mean == pytest.approx(values.mean())
    if len(values) > 1:
        assert result.standard_deviation == pytest.approx(values.std(ddof=1), abs=1e-9)


def test_each_film_has_equal_weight():
    sample = {1: np.full(1000, 1.0), 2: np.array([5.0]), 3: np.array([9.0])}
    distribution = compute_distribution(sample)
    assert (distribution.median, distribution.mean) == pytest.approx((5, 5))
    assert estimate_effect_size(sample, {4: np.array([3.0])}).delta == pytest.approx(1 / 3)


def test_repeating_the_shots_of_a_group_does_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    samples = [{key: rng.normal(size=5) for key in keys} for keys in (range(4), range(4, 9))]
    repeated = [{key: np.tile(values, 50) for key, values in item.items()} for item in samples]
    expected = estimate_effect_size(*samples).interval
    assert estimate_effect_size(*repeated).interval == pytest.approx(expected)


@pytest.mark.parametrize(
    ("film_count", "shot_count", "no_interval_reason"),
    [(1, 11, "at least 12 shots"), (1, 12, ""), (3, 500, "at least 4 films"), (4, 1, "")],
)
def test_interval_requires_enough_films_or_shots(film_count, shot_count, no_interval_reason):
    rng = np.random.default_rng(0)
    sample = {key: rng.normal(size=shot_count) for key in range(film_count)}
    effect = estimate_effect_size(sample, {9: rng.normal(size=50)})
    assert (effect.interval is None) == bool(no_interval_reason)
    assert no_interval_reason in effect.no_interval_reason


def test_degenerate_samples_give_no_interval_of_zero_width():
    separated = estimate_effect_size({1: np.arange(12.0) + 20}, {2: np.arange(12.0)})
    assert separated.delta == 1
    assert 0 < separated.interval[0] < 0.5
    assert (
        "vary too little"
        in estimate_effect_size({1: np.ones(20)}, {2: np.ones(20)}).no_interval_reason
    )


@pytest.mark.parametrize("film_count", [1, 4])
def test_interval_coverage_is_near_nominal(film_count):
    scenario = Scenario("", (film_count, film_count), ((12, 30), (12, 30)))
    assert 0.91 <= measure_coverage(scenario, 0.3, trial_count=400, seed=0) <= 0.99
