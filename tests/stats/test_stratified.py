"""The stratified estimators, against Stehman's formulas in a plain loop and against exact coverage."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, t

from jobs.stats.stratified import StratifiedSample, ratio, total

KINDS = st.sampled_from(["hit", "miss", "neither"])
STRATA = st.lists(
    st.tuples(st.lists(KINDS, min_size=2, max_size=12), st.integers(0, 10**6)), min_size=1, max_size=4
)


@settings(max_examples=40, deadline=None)
@given(STRATA)
def test_a_ratio_has_stehmans_variance_and_lies_in_its_interval(strata):
    kinds = np.concatenate([drawn for drawn, _ in strata])
    of_unit = np.repeat(range(len(strata)), [len(drawn) for drawn, _ in strata])
    population = [len(drawn) + others for drawn, others in strata]
    sample = StratifiedSample.of(of_unit, population)
    found = ratio(sample, kinds == "hit", kinds == "miss", most_hits=1, most_misses=1)
    if (kinds == "neither").all():
        assert found is None
        return

    pairs = [(kinds[of_unit == h] == "hit", kinds[of_unit == h] != "neither") for h in range(len(strata))]
    whole = sum(size * x.mean() for size, (_, x) in zip(population, pairs, strict=True))
    share = sum(size * y.mean() for size, (y, _) in zip(population, pairs, strict=True)) / whole
    variance = 0
    for size, (y, x) in zip(population, pairs, strict=True):
        (of_y, both), (_, of_x) = np.cov(y, x)
        variance += size**2 * (1 - len(y) / size) * (of_y + share**2 * of_x - 2 * share * both) / len(y)
    assert (found.estimate, found.se**2) == pytest.approx((share, variance / whole**2), abs=1e-12)
    assert 0 <= found.ci[0] <= found.estimate <= found.ci[1] <= 1


def test_a_total_with_an_auxiliary_and_its_variance_are_unbiased_over_all_samples():
    values, guesses = np.array([0, 0.2, 0.9, 0.5, 0.4, 0.3]), np.array([0.1, 0.2, 0.7, 0.5, 0.5, 0.2])
    sample = StratifiedSample.of([0, 0, 0], [6], clustered=True)
    found = []
    for drawn in map(list, combinations(range(6), 3)):
        found.append(total(sample, values[drawn], most=1, auxiliary=(guesses[drawn], [guesses.sum()])))
    estimates = [each.estimate for each in found]
    assert np.mean(estimates) == pytest.approx(values.sum())
    assert np.mean([each.se**2 for each in found]) == pytest.approx(np.var(estimates))


def test_a_rare_classs_interval_holds_its_level_however_much_a_large_stratum_hides():
    small, large = 20, 100
    sample = StratifiedSample.of(np.repeat([0, 1], [small, large]), [1e5, 1e7])
    right, missed = np.arange(10, small + 1), np.arange(16)
    limits = np.zeros((len(right), len(missed), 2))
    for row, column in np.ndindex(limits.shape[:2]):
        values = np.concatenate([np.arange(small) < right[row], np.arange(large) < missed[column]])
        limits[row, column] = total(sample, values, most=1).ci
    for accuracy in (0.8, 0.95, 0.999):
        for omission in np.geomspace(1e-5, 0.06, 40):
            truth = 1e5 * accuracy + 1e7 * omission
            chances = np.outer(binom.pmf(right, small, accuracy), binom.pmf(missed, large, omission))
            assert chances[(limits[..., 0] <= truth) & (truth <= limits[..., 1])].sum() >= 0.93


def test_the_spread_of_hits_is_not_taken_for_misses_in_another_stratum():
    """An empty stratum's unseen tiles are wholly missed, and hold 30% of the fullest one's 250 pixels."""
    sample = StratifiedSample.of(np.repeat([0, 1], 40), [40, 4000], clustered=True)
    hits = np.concatenate([np.linspace(10, 250, 40), np.zeros(40)])
    found = ratio(sample, hits, np.zeros(80), most_hits=[1024, 0], most_misses=1024)

    allowed = t.ppf(0.975, 78) ** 2 * (1 - 40 / 4000) / 40
    hidden = 4000 * allowed / (1 + allowed) * 75  # Wilson's limit of their share, after 0 of 40
    assert found.ci[0] == pytest.approx(hits.sum() / (hits.sum() + hidden), rel=0.05)
