"""The table of rates, and the entry that docs/extending.md adds to it."""

import csv
import json
import re
import subprocess
import sys
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from jobs.positive_holdout.scoring.rates import RATES, Confusion, rates_for, rates_with_intervals
from tests.evidence.every_bundle import RELEASED
from tests.support.program import ROOT
from tests.support.studies import Study

# A process of its own, since the jobs and the verifier read the table as they are imported.
WITH_THE_ENTRY = """
from jobs.positive_holdout.scoring.rates import RATES, Rate

RATES.append({entry})

from tests.support.program import Program, clean_environment

jobs = Program(".", clean_environment())
print(jobs("submit", "positive-holdout", "--out", "out").out)
jobs("verify", "out", "--recompute")
jobs("verify", "released/positive-holdout", "--recompute")
"""


@given(st.builds(Confusion, *[st.integers(1, 50)] * 4))
def test_each_rate_agrees_with_scikit_learn(pixels):
    pairs = {"y_true": [1, 1, 0, 0], "y_pred": [1, 0, 1, 0], "sample_weight": list(pixels)}
    precision, recall, dice, _ = metrics.precision_recall_fscore_support(**pairs)
    expected = {
        "Recall": recall[1],
        "Misses": 1 - recall[1],
        "False alarms": 1 - recall[0],
        "Precision": precision[1],
        "IoU": metrics.jaccard_score(**pairs),
        "Dice": dice[1],
    }
    found = {rate.label: rate.of(pixels) for rate in RATES if rate.added_in == 1}
    assert found == pytest.approx(expected)


def test_the_rates_keep_their_order():
    def labels(rates):
        return [rate.label for rate in rates if rate.added_in == 1]

    assert labels(rates_for(False)) == ["Recall", "Misses", "False alarms"]
    assert labels(rates_for(True)) == ["Recall", "Misses", "False alarms", "Precision", "IoU", "Dice"]
    assert labels(rates_with_intervals(False)) == ["Recall", "False alarms"]
    assert labels(rates_with_intervals(True)) == ["Recall", "Precision", "IoU", "Dice", "False alarms"]


def test_the_manuals_one_entry_adds_a_rate_everywhere_and_old_bundles_still_recompute(tmp_path):
    section = (ROOT / "docs/extending.md").read_text().partition("## Add a rate")[2]
    entry = re.search(r"```python\n(.+?)```", section, re.DOTALL)[1]
    Study(tmp_path).declare_predictions()
    with tarfile.open(RELEASED / "0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r})" + WITH_THE_ENTRY.format(entry=entry)
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    def specificity(counts):
        return int(counts["true_negative_pixels"]) / int(counts["supervised_background_pixels"])

    name, out = "pixel_specificity", tmp_path / "out"
    report = json.loads((out / "positive-evaluation-report.json").read_text())
    expected = {role: specificity(result["totals"]) for role, result in report["results"].items()}
    for role, value in expected.items():
        interval = report["intervals"]["results"][role][name]
        assert report["results"][role]["totals"][name] == interval["estimate"] == value
        assert interval["ci"][0] < value < interval["ci"][1]
        assert f"{value:.1%}" in re.search("Specificity.*", done.stdout)[0]
    gain = expected["candidate"] - expected["reference"]
    assert gain != 0 and report["delta"][name] == gain
    assert report["intervals"]["delta"][name]["estimate"] == pytest.approx(gain)

    samples = json.loads((out / "samples.json").read_text())
    groups = list(csv.DictReader((out / "groups.csv").read_text().splitlines()))
    assert (len(samples), len(groups)) == (8, 6)
    for counts in [*groups, *(sample["candidate"] for sample in samples)]:
        assert float(counts[name]) == specificity(counts)

    row = re.search("<strong>Specificity</strong>.+?</tr>", (out / "report.html").read_text(), re.DOTALL)[0]
    assert all(f"<td>{value:.1%} (" in row for value in expected.values())
    assert json.loads((out / "run.json").read_text())["spec"]["method_version"] == 3
