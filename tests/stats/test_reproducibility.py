"""The same bits, however the rows are ordered and the resamples are cut."""

import hashlib
import math
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.stats import BootstrapSettings, Design, Sample, difference, estimate
from jobs.stats.draws import Draws
from jobs.stats.engine import Analysis, Resampler
from jobs.stats.exact import ClusterTotals, exact_sum, group_sums
from jobs.stats.packing import pack, unpack


def all_kinds(clusters, order=slice(None)):
    random = np.random.default_rng(0)
    cluster, (w, y, x) = random.integers(clusters, size=3000)[order], random.random((3, 3000))[:, order]
    sample = Sample.of(cluster, w * 100, Design.from_ids(cluster, cluster % 3))
    mean, ratio = sample.mean(y), sample.where(w > 0.2).ratio(y, x)
    passed, recall = sample.mean(y > 0.1), sample.ratio(np.floor(3 * x * y), np.ceil(3 * x))
    return sample.design, {
        "share": recall,
        "difference of shares": difference(recall, passed),
        "total": sample.total(y - 0.5),
        "difference": difference(mean, ratio),
        "median": sample.median(y.round(2)),
        "auroc": sample.auroc(y.round(2), x < y),
        "kappa": sample.kappa(y > 0.5, x < y),
    }


def fingerprint(design, estimands):
    figures = []
    for method in ("rao-wu", "korn-graubard"):
        found = estimate(design, estimands, BootstrapSettings(100, method=method))
        figures += [(each.as_json(), each.resampled.tolist()) for each in found.values()]
    return hashlib.sha256(repr(figures).encode()).hexdigest()


@pytest.mark.parametrize("clusters", [25, 900])
def test_row_order_and_packing_change_no_bit(clusters):
    shuffled = all_kinds(clusters, np.random.default_rng(1).permutation(3000))
    assert pack(shuffled) == pack(all_kinds(clusters))
    assert fingerprint(*unpack(pack(shuffled))) == fingerprint(*all_kinds(clusters))


@pytest.mark.parametrize("clusters", [25, 900])
@pytest.mark.parametrize("size", [1, 7, 100])
def test_the_size_of_ranges_changes_no_bit(clusters, size):
    design, estimands = all_kinds(clusters)
    resampler = Resampler(design, Analysis(design, estimands, BootstrapSettings()).measures, "rao-wu", 5)
    pieces = np.hstack([resampler.measure(start, start + size) for start in range(0, 280, size)])
    assert pieces[:, :280].tobytes() == resampler.measure(0, 280).tobytes()


def test_other_estimates_in_the_run_change_no_bit():
    design, estimands = all_kinds(25)
    alone = estimate(design, {"total": estimands["total"]}, BootstrapSettings())
    assert alone["total"] == estimate(design, estimands, BootstrapSettings())["total"]


def test_an_old_blas_kernel_on_one_thread_changes_no_bit():
    script = f"import runpy; m = runpy.run_path({__file__!r}); print(m['fingerprint'](*m['all_kinds'](25)))"
    environment = os.environ | {"OPENBLAS_CORETYPE": "Nehalem", "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == fingerprint(*all_kinds(25))


@given(st.lists(st.floats(-1e60, 1e60), min_size=1, max_size=40), st.randoms(use_true_random=False))
def test_sums_are_right_and_do_not_depend_on_order(values, random):
    count, once = len(values), np.ones((1, len(values)))
    sums = set()
    for order in (values, random.sample(values, count)):
        sums.add(group_sums(np.array(order), np.zeros(count, dtype=int), 1, count)[0])
        sums.add(ClusterTotals(np.array(order)[:, None], once[0]).resampled(once)[0, 0])
    assert len(sums) == 1
    assert sums.pop() == pytest.approx(math.fsum(values), rel=1e-15, abs=max(map(abs, values)) * 1e-28)


@given(st.lists(st.floats(-1e60, 1e60), max_size=40))
def test_the_exact_sum_is_the_correctly_rounded_one(values):
    assert exact_sum(np.array(values)) == math.fsum(values)


def test_a_huge_cluster_does_not_swallow_the_others_when_it_is_not_drawn():
    totals = ClusterTotals(np.array([[1e50], [0.1], [0.7]]), np.ones(3))
    assert totals.resampled(np.array([[0.0, 2, 1]]))[0, 0] == float(2 * Fraction(0.1) + Fraction(0.7))


def test_a_resample_follows_the_documented_recipe():
    raw = np.random.Philox(key=7, counter=3 * 2).random_raw(8).tolist()  # resample 3; 9 draws take 2 blocks
    words = [half for number in raw for half in (number % 2**32, number >> 32)]
    drawn = [word * 4 >> 32 for word in words[:3]] + [4 + (word * 7 >> 32) for word in words[3:9]]
    draws = Draws(Design((4, 7), ("a", "b")), "rao-wu", 7)
    assert draws.multiplicities(2, 5)[1].tolist() == [drawn.count(cluster) for cluster in range(11)]
    assert draws.scale.tolist() == [4 / 3] * 4 + [7 / 6] * 7


def test_the_draws_of_published_runs_never_change():
    assert Draws(Design((6,)), "percentile", 0).multiplicities(1, 3).tolist() == [
        [0, 1, 0, 2, 1, 2],
        [0, 2, 1, 0, 1, 2],
    ]


def test_importing_the_engine_loads_no_heavy_library():
    script = (
        "import sys, jobs.stats; print([m for m in ('scipy', 'polars', 'jobs.runtime') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
