"""The ranges of ranks, against theory and against a population's true ranks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from jobs.ink_validation.ranking.ranks import Contender, level_of_each_pair, standings
from jobs.ink_validation.ranking.resampling import strata_of
from jobs.ink_validation.scoring.failures import may_fail
from jobs.stats import Design, Sample
from jobs.stats.shares import Share


def contenders_of(resampled):
    return [Contender(0.5, values, ()) for values in resampled]


def test_independent_models_get_tukeys_level():
    resampled = np.random.default_rng(0).normal(size=(8, 20_000))
    tukey = stats.studentized_range.ppf(0.95, 8, np.inf) / np.sqrt(2)
    level = level_of_each_pair(contenders_of(resampled), 0.95)
    assert stats.norm.ppf((1 + level) / 2) == pytest.approx(tukey, abs=0.03)


def test_copies_of_a_model_add_no_comparisons_and_few_resamples_get_bonferronis_level():
    two = np.random.default_rng(0).normal(size=(2, 20_000))
    assert level_of_each_pair(contenders_of([*two, *two, *two]), 0.95) == pytest.approx(0.95, abs=0.005)
    assert level_of_each_pair(contenders_of([*two[:, :50], *two[:, 50:100]]), 0.95) == 1 - (1 - 0.95) / 6


def test_the_ranges_hold_all_the_true_ranks_together_and_still_tell_models_apart():
    """Five of the six models are all but tied, which is where a ranking is most easily fooled."""
    random = np.random.default_rng(0)
    truths = np.array([0.7004, 0.7003, 0.7002, 0.7001, 0.7, 0.45])
    tiles = 60
    held = []
    for _ in range(100):
        by_tile = truths[:, None] + random.uniform(-0.29, 0.29, (6, tiles))
        draws = random.multinomial(tiles, np.full(tiles, 1 / tiles), 250) / tiles
        contenders = [
            Contender(own.mean(), draws @ own, (Share(own, np.ones(tiles), 1e9),)) for own in by_tile
        ]
        found = standings(Design((tiles,)), contenders, 0.95)
        held.append(all(each.best_rank <= rank <= each.worst_rank for rank, each in enumerate(found, 1)))
        assert found[-1].best_rank == 6
    assert np.mean(held) >= 0.95


def test_a_model_that_was_lucky_with_its_failures_is_not_taken_for_the_better():
    """It is the better on most tiles, and the worse in truth, since it only guesses on one tile in twenty."""
    random = np.random.default_rng(0)
    tiles = 60
    auc = Sample.of_clusters(tiles).ratio(np.ones(tiles), np.ones(tiles))
    fooled = []
    for _ in range(200):
        weights = random.lognormal(0, 1, tiles)
        gambler = np.where(random.random(tiles) < 0.05, 0.5, 0.99)
        steady = np.full(tiles, 0.966)
        shares = [Share(own * weights, weights, 1e9) for own in (gambler, steady)]
        shares = [may_fail(replace(auc, shares=(each,))).shares[0] for each in shares]
        contenders = [Contender(each.parts.sum() / weights.sum(), np.zeros(2), (each,)) for each in shares]
        fooled.append(standings(Design((tiles,)), contenders, 0.95)[0].worst_rank == 1)
    assert np.mean(fooled) <= 0.025


def test_a_segment_of_one_tile_joins_a_neighbour():
    assert strata_of([1, 5, 1, 4, 3]) == [7, 4, 3]
    assert strata_of([1]) == [1]
