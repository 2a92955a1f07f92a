"""Differences between ratios of one stratified sample of clusters."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.stats.stratified import StratifiedSample
from jobs.stats.stratified_sums import Ratio, sum_of_ratios

POPULATION = [900, 60]
STRATA = np.repeat([0, 1], 12)
MOST = np.full(2, 100.0)


def recall(hits, wholes, population=POPULATION):
    sample = StratifiedSample.of(STRATA, population, clustered=True)
    return Ratio(sample, hits, wholes - hits, MOST, MOST)


def tiles(seed):
    random = np.random.default_rng(seed)
    wholes = random.integers(1, 100, len(STRATA)).astype(float)
    return wholes, *np.floor(wholes * random.random((2, len(STRATA))))


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_a_difference_has_the_standard_error_of_its_numerical_derivatives(seed):
    wholes, first, second = tiles(seed)
    weights = np.array(POPULATION)[STRATA] / 12

    def difference(weights):
        return (weights @ first - weights @ second) / (weights @ wholes)

    slopes = np.array(
        [(difference(weights + step) - difference(weights - step)) / 2e-3 for step in 1e-3 * np.eye(24)]
    )
    variance = 0
    for stratum, units in enumerate(POPULATION):
        variance += units**2 * (1 - 12 / units) * slopes[stratum == STRATA].var(ddof=1) / 12

    figure = sum_of_ratios([(1, recall(first, wholes)), (-1, recall(second, wholes))])
    reverse = sum_of_ratios([(-1, recall(first, wholes)), (1, recall(second, wholes))])
    assert figure.estimate == pytest.approx(difference(weights))
    assert figure.se == pytest.approx(np.sqrt(variance), rel=1e-6)
    assert figure.ci[0] < figure.estimate < figure.ci[1]
    assert reverse.ci == pytest.approx((-figure.ci[1], -figure.ci[0]))


def test_models_that_agree_on_every_sampled_tile_may_differ_unless_all_tiles_were_drawn():
    wholes, hits, _ = tiles(0)
    of_sample = sum_of_ratios([(1, recall(hits, wholes)), (-1, recall(hits, wholes))])
    of_all = sum_of_ratios([(sign, recall(hits, wholes, [12, 12])) for sign in (1, -1)])

    low, high = recall(hits, wholes).figure.ci
    assert 0 < of_sample.ci[1] == -of_sample.ci[0] < (high - low) / 2
    assert of_all.ci == pytest.approx((0, 0), abs=1e-12)
