"""The protocol chooses the method of every interval, and the report says which ran."""

import csv
import json

import pytest

from jobs.stats import BootstrapSettings, Sample, difference, estimate, share_interval
from tests.support.studies import Study

RECALL = "pixel_recall_on_consensus_pv"


def parts_and_wholes(counts):
    """Each rate's numerator and denominator, from one row of groups.csv."""
    tp, fn, fp, tn = (
        int(counts[f"{kind}_pixels"])
        for kind in ("true_positive", "false_negative", "false_positive", "true_negative")
    )
    return {
        RECALL: (tp, tp + fn),
        "pixel_precision": (tp, tp + fp),
        "pixel_iou": (tp, tp + fp + fn),
        "pixel_dice": (tp, tp + (fp + fn) / 2),
        "background_pixel_false_positive_rate": (fp, fp + tn),
    }


def evaluate(jobs, tmp_path, bootstrap):
    with Study(tmp_path).declare_predictions().edit("protocol.json") as protocol:
        protocol.update(complete_labels=True, minimum_positive_pixels=0, bootstrap=bootstrap)
    summary = jobs("submit", "positive-holdout", "--out", "out").out
    report = json.loads((tmp_path / "out/positive-evaluation-report.json").read_text())
    return report["intervals"], summary


@pytest.mark.parametrize("named", ["korn-graubard", "percentile", None])
def test_every_rate_and_difference_has_the_protocols_method(jobs, tmp_path, named):
    intervals, summary = evaluate(jobs, tmp_path, {"method": named} if named else {})
    method = named or "rao-wu"
    assert (intervals["method"], intervals["rule_code"]["code"]) == (method, f"rate-intervals-{method}")
    assert method in intervals["rule"] and f"Intervals: {method}." in summary
    assert f"The method is {method}" in (tmp_path / "out/report.html").read_text()

    rows = list(csv.DictReader((tmp_path / "out/groups.csv").read_text().splitlines()))
    groups = Sample.of_clusters(3)
    for rate, change in intervals["delta"].items():
        estimands = {}
        for role in ("reference", "candidate"):
            pairs = [parts_and_wholes(row)[rate] for row in rows if row["model"] == role]
            estimands[role] = groups.ratio(*zip(*pairs, strict=True), unit=1)
            if rate in ("pixel_precision", "pixel_iou", "pixel_dice"):
                estimands[role] = estimands[role].with_false_alarms()
        estimands["change"] = difference(estimands["candidate"], estimands["reference"])
        expected = estimate(groups.design, estimands, BootstrapSettings(method=method))
        assert change["ci"] == pytest.approx(expected.pop("change").ci)
        for role, wanted in expected.items():
            found = intervals["results"][role][rate]
            assert found["ci"] == pytest.approx(wanted.ci)
            assert found.get("interval_method") == (named if named == "korn-graubard" else None)
    assert len(intervals["delta"]) == 5


def test_a_model_with_no_false_alarm_still_gets_an_interval_with_width(jobs, tmp_path):
    with Study(tmp_path).declare_predictions(errs=False).edit("protocol.json") as protocol:
        assert protocol["bootstrap"] == {"method": "korn-graubard"}
    intervals = jobs("submit", "positive-holdout", "--out", "out", "--json").json()["intervals"]
    rows = list(csv.DictReader((tmp_path / "out/groups.csv").read_text().splitlines()))
    background = [int(row["supervised_background_pixels"]) for row in rows if row["model"] == "candidate"]
    found = intervals["results"]["candidate"]["background_pixel_false_positive_rate"]
    assert found["estimate"] == found["ci"][0] == 0 < found["ci"][1]
    assert found["ci"] == pytest.approx(share_interval([0, 0, 0], background, unit=1))
    low, high = intervals["delta"][RECALL]["ci"]
    assert low < 0 < high
