import runpy

import numpy as np
import pytest
from scipy.stats import t

from jobs.stats import BootstrapSettings, Design, Sample, difference, estimate
from tests.support.program import ROOT

CLUSTER = np.arange(120) % 12
Y = np.random.default_rng(0).normal(5, 1, 120)
SAMPLE = Sample.of(CLUSTER)


def one(estimand, design=SAMPLE.design, **settings):
    return estimate(design, {"it": estimand}, BootstrapSettings(**settings))["it"]


def test_the_t_interval_has_the_domains_clusters_less_their_strata_as_degrees_of_freedom():
    design = Design.from_ids(CLUSTER, CLUSTER // 4)
    found = one(Sample.of(CLUSTER, design=design).where(CLUSTER < 7).mean(Y), design, level=0.9)
    margin = t.ppf(0.95, 7 - 2) * np.nanstd(found.resampled, ddof=1)
    assert (found.rows, found.clusters, found.degrees_of_freedom) == (70, 7, 5)
    assert found.ci == pytest.approx((found.estimate - margin, found.estimate + margin), rel=1e-12)


def test_the_percentile_interval_takes_type_7_quantiles():
    found = one(SAMPLE.mean(Y), method="percentile", resamples=21)
    values = np.sort(found.resampled)
    assert found.ci == pytest.approx((values[:2].mean(), values[-2:].mean()))


def test_an_interval_is_cut_to_the_estimands_range():
    rare = np.arange(120) == 0
    assert one(SAMPLE.mean(rare)).ci[0] == one(SAMPLE.total(rare)).ci[0] == 0
    assert one(SAMPLE.ratio(Y * ~rare, Y)).ci[1] == 1
    assert one(SAMPLE.mean(2 * ~rare)).ci[1] > 2


def test_a_difference_gets_a_verdict_and_touching_zero_matches():
    base, higher, barely = SAMPLE.mean(Y), SAMPLE.mean(Y * 1.1), SAMPLE.mean(Y + (CLUSTER == 0))
    assert one(difference(higher, base)).verdict == "above"
    assert one(difference(base, higher)).verdict == "below"
    touching = one(difference(barely, base), method="percentile")
    assert (touching.ci[0], touching.verdict) == (0, "matches")
    assert "verdict" not in one(base).as_json()


def test_rounding_alone_earns_no_verdict():
    sides = SAMPLE.mean(np.full(120, 0.1 + 0.2)), SAMPLE.mean(np.full(120, 0.3))
    assert one(difference(*sides)).verdict == "matches"


def test_a_resample_with_a_zero_denominator_is_dropped_for_both_sides_and_counted():
    few = SAMPLE.where(CLUSTER < 2).mean(Y)
    side, gap = one(few), one(difference(SAMPLE.mean(Y), few))
    assert (
        gap.undefined_resamples == side.undefined_resamples == pytest.approx(2000 * (10 / 12) ** 11, abs=60)
    )
    assert (gap.rows, gap.clusters, gap.descriptive) == (120, 12, True)
    assert "one of its parts rests on 2 clusters" in gap.warnings[0]
    assert f"{gap.undefined_resamples} of 2,000 resamples" in gap.warnings[1]


@pytest.mark.parametrize("method", ["rao-wu", "percentile"])
def test_one_cluster_gives_an_estimate_and_no_interval(method):
    alone = Sample.of(["a", "a"])
    found = one(alone.mean([1, 2]), alone.design, method=method)
    assert (found.estimate, found.se, found.ci) == (1.5, None, None)
    assert one(difference(SAMPLE.mean(Y), SAMPLE.where(CLUSTER == 3).mean(Y))).verdict is None


def test_an_undefined_figure_is_none_with_its_reason():
    found = one(SAMPLE.ratio(Y, 0 * Y))
    assert (found.estimate, found.ci) == (None, None)
    assert "denominator is zero" in found.warnings[0]


def test_few_clusters_dominant_weights_and_zero_width_are_each_descriptive():
    assert one(SAMPLE.mean(Y)).warnings == ()
    weights = np.where(np.arange(120) < 2, 16_000, 14)
    doubtful = {
        "9 clusters": one(SAMPLE.where(CLUSTER < 9).mean(Y)),
        "a few weights dominate": one(Sample.of(CLUSTER, weights).mean(Y)),
        "in effect on 3.0 clusters": one(SAMPLE.ratio(Y * (CLUSTER < 3), CLUSTER < 3)),
        "in effect on 8.0 clusters": one(SAMPLE.ratio(Y * (CLUSTER < 8), CLUSTER < 8)),
        "zero width": one(SAMPLE.ratio(0.3 * Y, Y)),
    }
    for reason, found in doubtful.items():
        assert found.descriptive and reason in found.warnings[0]
    kish = weights.sum() ** 2 / (weights**2).sum()
    assert doubtful["a few weights dominate"].effective_sample_size == pytest.approx(kish)


def test_listed_clusters_with_no_rows_stay_in_the_draw():
    design = Design.from_ids(np.arange(24))
    found = one(Sample.of(CLUSTER, design=design).total(np.ones(120)), design, method="percentile")
    assert found.clusters == 12
    assert found.se == pytest.approx(10 * np.sqrt(24 / 4), rel=0.05)  # ten rows times a binomial count


def test_with_three_clusters_rao_wu_holds_its_level_and_percentile_does_not():
    shares = runpy.run_path(ROOT / "benchmarks" / "coverage.py")["coverage"](clusters=3, samples=250)
    assert shares["ratio", "rao-wu"] > 0.9
    assert shares["ratio", "percentile"] < 0.82
