"""Every estimator against scikit-learn or a plain loop, in the full sample and in resamples."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from jobs.stats import BootstrapSettings, Design, Sample, difference, estimate, formula, mixture
from jobs.stats.auroc import PairedAuroc, RankedAuroc
from jobs.stats.draws import Draws
from services.errors import InputError


def plain_quantile(y, w, q):
    pairs = sorted((value, Fraction(weight)) for value, weight in zip(y, w, strict=True) if weight)
    needed, reached = Fraction(q * (1 - 1e-12)) * sum(weight for _, weight in pairs), 0
    for value, weight in pairs:
        reached += weight
        if reached >= needed:
            return value
    return math.nan


def plain_values(y, x, a, b, w):
    def divide(above, below):
        return math.fsum(above) / math.fsum(below) if math.fsum(below) else math.nan

    return {
        "total": math.fsum(w * y),
        "mean": divide(w * y, w),
        "ratio": divide(w * y, w * x),
        "median": plain_quantile(y, w, 0.5),
        "tail": plain_quantile(y, w, 0.9),
        "auroc": roc_auc_score(x, y, sample_weight=w) if len(set(x[w > 0])) == 2 else math.nan,
        "kappa": cohen_kappa_score(a, b, sample_weight=w) if len({*a[w > 0], *b[w > 0]}) > 1 else math.nan,
    }


@pytest.mark.parametrize("method", ["rao-wu", "percentile"])
@given(seed=st.integers(0, 999), rows=st.sampled_from([3, 20, 300]), clusters=st.sampled_from([2, 7, 200]))
def test_every_kind_agrees_with_an_independent_calculation(method, seed, rows, clusters):
    random = np.random.default_rng(seed)
    cluster, w = random.integers(clusters, size=rows), random.choice([0, 0.1, 13.7, 16_000], rows)
    y, x = random.normal(size=rows).round(1), random.integers(2, size=rows)
    a, b = random.choice(["no", "yes", "unsure"], (2, rows))
    inside = random.random(rows) < 0.8
    listed = np.arange(clusters)
    design = Design.from_ids(listed, listed % 3 if method == "rao-wu" and clusters > 2 else None)
    domain = Sample.of(cluster, w, design).where(inside)
    estimands = {
        "total": domain.total(np.where(inside, y, np.nan)),
        "mean": domain.mean(y),
        "ratio": domain.ratio(y, x),
        "median": domain.median(y),
        "tail": domain.quantile(y, 0.9),
        "auroc": domain.auroc(y, x),
        "kappa": domain.kappa(a, b),
    }
    found = estimate(design, estimands, BootstrapSettings(2, seed, method))
    draws = Draws(design, method, seed)
    factors = (draws.multiplicities(1, 2) * draws.scale)[0, design.numbers_of(cluster)]
    full, resampled = (plain_values(y, x, a, b, w * inside * factor) for factor in (1, factors))
    for name, each in found.items():
        ours = [math.nan if each.estimate is None else each.estimate, each.resampled[1]]
        assert ours == pytest.approx([full[name], resampled[name]], rel=1e-10, abs=1e-10, nan_ok=True), name


@pytest.mark.parametrize(("clusters", "way"), [(5, PairedAuroc), (400, RankedAuroc)])
def test_a_perfect_score_has_an_auroc_of_exactly_one_either_way(clusters, way):
    random = np.random.default_rng(1)
    score = random.random(900)
    sample = Sample.of(random.integers(clusters, size=900), random.random(900))
    auroc = sample.auroc(score, score > 0.4)
    assert isinstance(auroc.statistic, way)
    assert estimate(sample.design, {"a": auroc}, BootstrapSettings(50))["a"].ci == (1, 1)


def test_equal_weights_give_the_unweighted_median_in_every_resample():
    y = np.random.default_rng(2).random(400)
    medians = [
        estimate(sample.design, {"m": sample.median(y)}, BootstrapSettings(500))["m"].resampled.tolist()
        for sample in (Sample.of(np.arange(400) % 20, np.full(400, weight)) for weight in (1, 13.7))
    ]
    assert medians[0] == medians[1]


def test_an_auroc_from_histograms_equals_that_of_the_binned_rows():
    random = np.random.default_rng(3)
    tile, score = random.integers(30, size=2000), random.integers(16, size=2000)
    label = random.random(2000) < score / 16
    counts = np.zeros((2, 30, 16), dtype=np.uint16)
    np.add.at(counts, (label.astype(int), tile, score), 1)
    tiles = Sample.of_clusters(30)
    estimands = {
        "binned": tiles.binned_auroc(counts[1], counts[0]),
        "rows": Sample.numbered(tiles.design, tile).auroc(score, label),
    }
    found = estimate(tiles.design, estimands, BootstrapSettings(100))
    assert found["binned"].estimate == pytest.approx(roc_auc_score(label, score), abs=1e-14)
    assert found["binned"].resampled == pytest.approx(found["rows"].resampled, abs=1e-14)


def test_differences_mixtures_and_formulas_combine_the_same_resamples():
    random = np.random.default_rng(4)
    sample = Sample.of(np.arange(120) % 12)
    first, second = sample.mean(random.random(120)), sample.mean(random.random(120))
    estimands = {
        "a": first,
        "b": second,
        "difference": difference(first, second),
        "mixture": mixture([first, second], [0.25, 0.75]),
        "formula": formula(lambda a, b: np.log(a / b), first, second),
    }
    found = {
        name: each.resampled for name, each in estimate(sample.design, estimands, BootstrapSettings()).items()
    }
    assert found["difference"] == pytest.approx(found["a"] - found["b"])
    assert found["mixture"] == pytest.approx(0.25 * found["a"] + 0.75 * found["b"])
    assert found["formula"] == pytest.approx(np.log(found["a"] / found["b"]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sample.of([1, 2], [1, -1]), "zero or more"),
        (lambda: Sample.of([1, 2]).mean([1, np.nan]), "missing"),
        (lambda: Sample.of([1, 2]).auroc([1, 2], [0, 2]), "0 or 1"),
        (lambda: Sample.of([1, 9], design=Design.from_ids([1, 2])), "Cluster '9' is not in the list"),
        (lambda: Design.from_ids([1, 1], ["north", "south"]), "Cluster '1' lies in the strata"),
        (lambda: Design.from_ids([1, 2, 3], ["n", "n", "s"]).check("rao-wu"), "Stratum 's' has one cluster"),
        (lambda: Design.from_ids([1, 2], ["n", "n"]).check("percentile"), "takes no strata"),
        (lambda: BootstrapSettings(level=95), "such as 0.95"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
