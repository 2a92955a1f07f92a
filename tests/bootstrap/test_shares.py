"""Which estimates get the interval for shares, and how the report says so."""

import csv

import numpy as np
import pytest

from jobs.bootstrap import estimate
from jobs.stats import share_interval

TABLE = {
    "site": np.repeat(np.arange(12), 2),
    "group": ["a", "b"] * 12,
    "hit": [1] * 23 + [0],
    "score": [1, 0.75] * 12,
    "found": [9, 10] * 11 + [4, 10],
    "events": [10] * 24,
    "alarms": [1, 2] * 12,
}
SHARES = {
    "zeros_and_ones": {"kind": "mean", "y": "hit"},
    "comparison": {"kind": "mean", "y": "score >= 0.8", "range": [0, 1]},
    "part_of_whole": {"kind": "ratio", "y": "found", "x": "events", "where": "site > 0"},
    "paired": {"kind": "difference", "of": ["zeros_and_ones", "part_of_whole"]},
}
OTHERS = {
    "mean_score": {"kind": "mean", "y": "score"},
    "counts": {"kind": "mean", "y": "alarms"},
    "rate": {"kind": "ratio", "y": "alarms", "x": "hit"},
    "stated_range": {"kind": "mean", "y": "hit", "range": [0, np.inf]},
    "total": {"kind": "total", "y": "hit"},
    "mixed": {"kind": "difference", "of": ["zeros_and_ones", "mean_score"]},
}


def test_every_share_gets_its_interval_in_every_group_and_nothing_else_changes():
    options = {"cluster": "site", "by": "group", "resamples": 50}
    found = estimate(TABLE, SHARES | OTHERS, **options)
    plain = estimate(TABLE, SHARES | OTHERS, method="rao-wu", **options)
    for key, each in found.items():
        is_share = key.partition("[")[0] in SHARES
        assert (each.estimate, each.se) == (plain[key].estimate, plain[key].se)
        assert each.interval_method == ("korn-graubard" if is_share else "rao-wu"), key
        assert (each.ci != plain[key].ci) == is_share, key


def test_a_sample_with_no_miss_gets_an_interval_with_width_that_was_not_cut():
    found = estimate({"hit": [1] * 40}, {"recall": {"kind": "mean", "y": "hit"}}, resamples=50)["recall"]
    assert found.ci == pytest.approx(share_interval(np.ones(40), np.ones(40)))
    assert found.ci[0] < 0.95 and found.ci[1] == 1
    assert found.warnings == ()


@pytest.mark.parametrize(
    ("flags", "methods"), [([], ["korn-graubard", "rao-wu"]), (["--method", "rao-wu"], ["rao-wu", "rao-wu"])]
)
def test_the_report_says_which_interval_each_estimate_got(jobs, flags, methods):
    (jobs.folder / "t.csv").write_text("y\n1\n2\n3\n")
    asked = ["--mean", "y > 1", "--mean", "y", "--resamples", 50]
    done = jobs("submit", "bootstrap", "t.csv", *asked, *flags, "--out", "o")
    rows = csv.DictReader((jobs.folder / "o/results.csv").read_text().splitlines())
    assert [row["interval_method"] for row in rows] == methods
    page = (jobs.folder / "o/report.html").read_text()
    for method in methods:
        assert page.count(f">{method}</small>") == done.out.count(method) == methods.count(method)
