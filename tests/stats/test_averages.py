"""The mean of several shares."""

import numpy as np
import pytest

from jobs.stats import BootstrapSettings, Sample, estimate
from jobs.stats.averages import average_of_defined

CLUSTERS = 20


def mean_of(parts, wholes, method="korn-graubard"):
    sample = Sample.of_clusters(CLUSTERS)
    shares = [sample.where(x > 0).ratio(y, x, unit=1) for y, x in zip(parts, wholes, strict=True)]
    settings = BootstrapSettings(resamples=50, method=method)
    return estimate(sample.design, {"mean": average_of_defined(shares)}, settings)["mean"]


@pytest.mark.parametrize("method", ["korn-graubard", "rao-wu", "percentile"])
def test_a_share_from_one_cluster_counts_fully_and_an_undefined_one_not_at_all(method):
    wholes = np.zeros((3, CLUSTERS))
    wholes[0] = 100
    wholes[1, 4] = 10
    parts = np.floor(wholes * np.linspace(0.5, 1, CLUSTERS))
    found = mean_of(parts, wholes, method)
    assert found.estimate == pytest.approx((parts[0].sum() / 2000 + parts[1, 4] / 10) / 2)
    assert found.ci[0] < found.estimate < found.ci[1]
    assert found.undefined_resamples == 0
    assert found.degrees_of_freedom == (None if method == "percentile" else CLUSTERS - 1)


def test_a_share_from_few_clusters_widens_the_interval():
    common = np.full((2, CLUSTERS), 100.0)
    rare = common.copy()
    rare[1, 2:] = 0
    widths = [np.ptp(mean_of(0.7 * wholes, wholes).ci) for wholes in (common, rare)]
    assert widths[1] > 2 * widths[0]


def test_the_mean_of_no_defined_share_is_undefined():
    nothing = np.zeros((2, CLUSTERS))
    assert mean_of(nothing, nothing).estimate is None
