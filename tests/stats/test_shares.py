"""The `korn-graubard` interval: which figures get it, its formula, its properties and its coverage."""

import importlib
import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jobs.stats import (
    DEFAULT_METHOD,
    BootstrapSettings,
    Design,
    Sample,
    difference,
    estimate,
    formula,
    mixture,
    share_interval,
)
from jobs.stats.shares import common_unit
from services.errors import InputError
from tests.support.program import ROOT

SAMPLE = Sample.of_clusters(20)
PIXELS = 100 + 37 * np.arange(20)
HITS = PIXELS - np.arange(20) ** 2 // 3

# Each cluster's hits, misses and another model's share of hits. A cluster may be empty.
COUNTS = st.sampled_from([0, 0, 1, 2, 7, 60, 3001, 10**9])
CLUSTERS = st.lists(st.tuples(COUNTS, COUNTS, st.sampled_from([0, 0.5, 1])), min_size=0, max_size=12)


def one(estimand, design=SAMPLE.design, method=DEFAULT_METHOD, resamples=50, **settings):
    return estimate(design, {"it": estimand}, BootstrapSettings(resamples, method=method, **settings))["it"]


def columns(clusters, first=(3, 1, 1), second=(5, 0, 0)):
    """Two clusters with a whole come first, so that there is always an interval."""
    hits, misses, other = np.array([first, second, *clusters], dtype=float).T
    wholes = hits + misses
    return hits, np.floor(other * wholes), wholes


def plain_limit(rows, stratum_of, coefficients, side, level):
    """The documented formula, by loops. Each share has rows of (cluster, weight, part, whole)."""

    def total(own, column, factors):
        return sum(factors[row[0]] * row[1] * row[column] for row in own)

    once = dict.fromkeys(stratum_of, 1)
    ends = [float(side * coefficient > 0) for coefficient in coefficients]
    pulls, room, typical, trials, freedoms = dict.fromkeys(stratum_of, 0), 0, [], [], []
    for own, coefficient, end in zip(rows, coefficients, ends, strict=True):
        whole = total(own, 3, once)
        p = total(own, 2, once) / whole
        room += abs(coefficient * (end - p))
        sizes = {}
        for cluster, w, y, x in own:
            pulls[cluster] += side * coefficient * w * (y - p * x) / whole
            if x:
                sizes[cluster] = sizes.get(cluster, 0) + w * x / whole
        typical.append(math.sqrt(sum(size**2 for size in sizes.values()) / len(sizes)))
        trials.append(whole**2 / sum(w * w * x for _, w, _, x in own))
        freedoms.append(len(sizes) - len({stratum_of[cluster] for cluster in sizes}))
    skew = max(0, sum(u**3 for u in pulls.values()) / sum(u**2 for u in pulls.values())) / room
    imagined = [max(0.2 * size + skew, 1 / n) for size, n in zip(typical, trials, strict=True)]
    if len(rows) == 1:
        imagined = [0.3 * typical[0] + skew]

    def value(factors, with_imagined=True):
        result = 0
        for own, coefficient, end, size in zip(rows, coefficients, ends, imagined, strict=True):
            added = with_imagined * size * total(own, 3, once)
            result += coefficient * (total(own, 2, factors) + end * added) / (total(own, 3, factors) + added)
        return result

    centre = value(once)
    variance = (value(once, with_imagined=False) - centre) ** 2
    for cluster, stratum in stratum_of.items():
        fellows = [other for other in stratum_of if stratum_of[other] == stratum]
        n = len(fellows)
        factors = once | dict.fromkeys(fellows, n / (n - 1)) | {cluster: 0}
        variance += (n - 1) / n * (value(factors) - centre) ** 2
    q = (1 + level) / 2
    t = stats.t.ppf(q, min(freedoms))
    if len(rows) > 1:
        return centre + side * t * math.sqrt(variance)
    size = min(centre * (1 - centre) / variance * (stats.norm.ppf(q) / t) ** 2, trials[0])
    hits, misses = size * centre, size * (1 - centre)
    if side < 0:
        return stats.beta.ppf(1 - q, hits + min(hits, 1) / 2, misses + 0.5)
    return stats.beta.ppf(q, hits + 0.5, misses + min(misses, 1) / 2)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("coefficients", [(1,), (1, -1), (0.5, 0.5)])
def test_the_limits_agree_with_a_plain_loop_under_strata_weights_and_domains(seed, coefficients):
    random = np.random.default_rng(seed)
    listed = np.arange(24)
    design = Design.from_ids(listed, listed % 3)
    cluster = random.integers(22, size=90)
    weights = random.choice([1, 2.5, 9], 90)
    inside = random.random(90) < 0.7
    domain = Sample.of(cluster, weights, design).where(inside)
    shares, rows = [], []
    for _ in coefficients:
        wholes = random.integers(0, [2, 500][seed % 2], 90)
        parts = random.binomial(wholes, random.beta(2, 0.7, 24)[cluster])
        shares.append(domain.ratio(parts, wholes))
        rows.append(np.column_stack([cluster, weights, parts, wholes])[inside].tolist())

    found = one(mixture(shares, coefficients), design, level=0.9)

    stratum_of = {number: number % 3 for number in range(24)}
    expected = [plain_limit(rows, stratum_of, coefficients, side, 0.9) for side in (-1, 1)]
    assert found.ci == pytest.approx(expected, rel=1e-9)


def test_shares_are_recognised_and_every_other_figure_keeps_its_t_interval():
    recall = SAMPLE.ratio(HITS, PIXELS)
    passed = SAMPLE.mean(HITS > 300)
    shares = [recall, passed, difference(recall, passed), mixture([recall], [100]), recall.within(0, 1)]
    others = [
        SAMPLE.total(HITS > 300),
        SAMPLE.mean(HITS / PIXELS),
        SAMPLE.ratio(PIXELS, HITS),
        SAMPLE.ratio(-HITS, PIXELS),
        SAMPLE.median(HITS > 300),
        SAMPLE.auroc(HITS % 7, HITS > 300),
        difference(recall, SAMPLE.mean(HITS / PIXELS)),
        formula(np.sqrt, recall),
        passed.within(0, math.inf),
        recall.not_a_share(),
    ]
    for estimand in shares:
        new, old = one(estimand), one(estimand, method="rao-wu")
        assert new.as_json()["interval_method"] == "korn-graubard"
        assert (new.estimate, new.se) == (old.estimate, old.se)
        assert new.ci != old.ci
    for estimand in others:
        old = one(estimand, method="rao-wu").as_json()
        assert "interval_method" not in old
        assert one(estimand).as_json() == old | {"interval_method": "rao-wu"}


def test_the_limits_depend_on_neither_the_seed_nor_the_resamples():
    recall = SAMPLE.ratio(HITS, PIXELS)
    assert one(recall).ci == one(recall, seed=9, resamples=7).ci == share_interval(HITS, PIXELS)


def test_no_miss_no_hit_and_no_difference_each_get_an_interval_with_width():
    perfect = one(SAMPLE.ratio(PIXELS, PIXELS))
    blind = one(SAMPLE.ratio(0 * PIXELS, PIXELS))
    same = one(difference(SAMPLE.ratio(HITS, PIXELS), SAMPLE.ratio(HITS, PIXELS)))
    assert 0.85 < perfect.ci[0] < 0.95 and perfect.ci[1] == 1
    assert blind.ci == pytest.approx((0, 1 - perfect.ci[0]))
    assert same.ci[0] < -0.02 and same.ci[1] == pytest.approx(-same.ci[0])
    assert same.verdict == "matches"
    assert perfect.warnings == blind.warnings == same.warnings == ()


def test_independent_rows_with_no_miss_get_about_the_rule_of_three():
    rows = Sample.of_clusters(300)
    ones = np.ones(300)
    as_mean, as_ratio = one(rows.mean(ones), rows.design), one(rows.ratio(ones, ones), rows.design)
    assert as_mean.ci == as_ratio.ci
    assert 1 - as_mean.ci[0] == pytest.approx(3 / 300, rel=0.15)


def test_with_many_clusters_the_interval_is_close_to_the_t_interval():
    random = np.random.default_rng(0)
    wholes = random.integers(50, 500, 3000)
    parts = random.binomial(wholes, random.beta(7, 3, 3000))
    sample = Sample.of_clusters(3000)
    recall = sample.ratio(parts, wholes)
    new, old = one(recall, sample.design), one(recall, sample.design, "rao-wu", resamples=2000)
    assert new.ci == pytest.approx(old.ci, abs=0.3 * old.se)


def test_a_stated_unit_counts_pixels_where_equal_clusters_would_look_like_single_trials():
    equal = np.full(20, 1024)
    assert share_interval(equal, equal) == share_interval(equal / 1024, equal / 1024)
    assert share_interval(equal, equal)[0] < 0.86
    assert share_interval(equal, equal, unit=1)[0] > 0.9


def test_one_hit_in_a_very_light_row_leaves_room_below_the_estimate():
    first = np.arange(20) == 0
    found = one(Sample.numbered(SAMPLE.design, np.arange(20), np.where(first, 1, 1e5)).mean(first))
    assert found.ci[0] < found.estimate / 100


def test_clusters_with_no_event_earn_no_degree_of_freedom():
    events = np.where(np.arange(20) < 4, PIXELS, 0)
    assert one(SAMPLE.ratio(events // 2, events)).degrees_of_freedom == 3
    alone = one(SAMPLE.ratio(PIXELS == 100, 2 * (PIXELS == 100)))
    assert alone.descriptive and alone.ci[0] < 0.01 and alone.ci[1] > 0.99


def test_a_share_with_no_whole_has_no_interval_and_parts_beyond_their_wholes_are_refused():
    assert one(SAMPLE.ratio(0 * HITS, 0 * HITS)).ci is None
    assert share_interval([3, 0], [4, 0]) is None
    assert share_interval([], []) is None
    with pytest.raises(InputError, match="between 0 and their wholes"):
        share_interval([5, 1], [4, 2])
    with pytest.raises(InputError, match="unit is -1"):
        share_interval([3, 1], [4, 2], unit=-1)


@pytest.mark.parametrize(
    ("parts", "wholes", "unit"),
    [([3, 0], [7, 12], 1), ([0.5, 0], [1.25, 2], 0.25), ([0.1, 0.3], [0.7, 0.3], 0.1), ([1], [math.pi], 0)],
)
def test_the_common_unit_is_the_greatest_common_divisor(parts, wholes, unit):
    assert common_unit(np.array(parts, float), np.array(wholes, float)) == pytest.approx(unit)


def test_the_common_unit_takes_in_the_last_of_many_rows():
    wholes = np.append(np.full(30_000, 6.0), 4.0)
    assert common_unit(wholes, wholes) == 2


@given(CLUSTERS, st.sampled_from([(3, 1, 1), (1, 0, 1), (0, 10**9, 0)]))
def test_an_interval_holds_its_estimate_widens_with_the_level_and_mirrors_that_of_the_misses(clusters, first):
    hits, _, wholes = columns(clusters, first)
    low, high = share_interval(hits, wholes)
    wider = share_interval(hits, wholes, level=0.99)
    assert 0 <= wider[0] <= low <= hits.sum() / wholes.sum() <= high <= wider[1] <= 1
    assert low < high
    assert share_interval(wholes - hits, wholes) == pytest.approx((1 - high, 1 - low), abs=1e-6)


@given(CLUSTERS, st.sampled_from([1e-4, 2.47105, 1e4]), st.sampled_from([1e-9, 0.3, 16_000]))
def test_neither_the_unit_nor_the_scale_of_the_weights_moves_a_limit(clusters, unit, scale):
    hits, other, wholes = columns(clusters)
    design = Design((len(hits),))
    weights = 1.0 + np.arange(len(hits)) % 3

    def limits(unit, scale):
        sample = Sample.numbered(design, np.arange(len(hits)), weights * scale)
        a, b = sample.ratio(hits * unit, wholes * unit), sample.ratio(other * unit, wholes * unit)
        return [*one(a, design).ci, *one(difference(a, b), design).ci]

    assert limits(unit, scale) == pytest.approx(limits(1, 1), abs=1e-6)


@given(CLUSTERS)
def test_swapping_the_sides_of_a_difference_mirrors_its_interval(clusters):
    hits, other, wholes = columns(clusters)
    sample = Sample.of_clusters(len(hits))
    a, b = sample.ratio(hits, wholes), sample.ratio(other, wholes)
    forward, backward = one(difference(a, b), sample.design), one(difference(b, a), sample.design)
    low, high = forward.ci
    assert -1 <= low <= forward.estimate <= high <= 1
    assert backward.ci == pytest.approx((-high, -low))


@pytest.mark.parametrize(
    ("name", "design_name"),
    [
        ("apistrat", "apistrat.csv, strata stype, each row a cluster"),
        ("apiclus1", "apiclus1.csv, cluster dnum"),
    ],
)
def test_the_limits_lie_near_those_of_r_survey(shared_data, name, design_name):
    """R has the plain Korn-Graubard limits. The imagined cluster lowers the lower limit of a high share."""
    table = pl.read_csv(shared_data / "survey" / f"{name}.csv", infer_schema_length=None)
    expected = json.loads((shared_data / "survey" / "designs.json").read_text())[design_name]
    low, high = expected["share_sch_wide"]["korn_graubard"]
    cluster = table["dnum"].to_numpy() if name == "apiclus1" else np.arange(len(table))
    design = Design.from_ids(cluster, table["stype"].to_numpy() if name == "apistrat" else None)
    sample = Sample.of(cluster, table["pw"].to_numpy(), design)

    found = one(sample.mean(table["sch_wide"].to_numpy()), design)

    assert low - 0.05 < found.ci[0] <= low
    assert found.ci[1] == pytest.approx(high, abs=0.01)


@pytest.fixture(scope="module")
def benchmark():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        return importlib.import_module("share_coverage")


def test_twenty_clusters_hold_a_high_recall_and_a_rare_difference_where_the_t_interval_does_not(benchmark):
    populations = benchmark.share_populations
    by_name = {each.name: each for each in populations.shares() + populations.differences()}
    for name in ("Recall Beta(3.8, 0.2)", "Large clusters do worse", "They agree in 95% of clusters"):
        cell = benchmark.measure(by_name[name], clusters=20, samples=200)
        assert cell.coverage >= 0.91, name
        assert cell.rao_wu_coverage < 0.85, name
    easy = benchmark.measure(by_name["5 to 25 rows, Beta(2.8, 1.2)"], clusters=20, samples=100)
    assert easy.relative_width < 1.3
