"""Curves, from the levels of scores to the bundle, against scikit-learn and plain loops."""

import csv
import io
import json
import shutil

import numpy as np
import onnx.parser
import pytest
from PIL import Image
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

from jobs.inference.scores import count_unexplained, level_edges, levels_of, threshold_level
from jobs.positive_holdout.failures import rounding
from jobs.positive_holdout.failures.comparing import Compared, Key
from jobs.positive_holdout.failures.curve import Curve
from jobs.stats import BootstrapSettings, Sample, difference, estimate
from jobs.stats.average_precision import BinnedAveragePrecision
from tests.support.forgery import forge
from tests.support.imported import CROPS, PLAIN, REGISTER, evaluate, image, imported_study, in_tile, said_by
from tests.support.studies import import_review, noise

RED = "--model", "m=red.onnx", *PLAIN, "--onnx-output", "logits"
COUNTS = [f"{kind}_pixels" for kind in ("true_positive", "false_negative", "false_positive", "true_negative")]


@pytest.fixture
def study(jobs, tmp_path_factory):
    shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), jobs.folder, dirs_exist_ok=True)
    return jobs


def read(jobs, name):
    text = (jobs.folder / "out" / name).read_text()
    return json.loads(text) if name.endswith(".json") else list(csv.DictReader(io.StringIO(text)))


def saved(crop):
    """A noisy guess at the red band, on the very edges of levels."""
    guess = in_tile(crop, image(crop)[0]) / 400 + noise((32, 32), CROPS.index(crop) + 9) / 800
    return guess.round(2).astype(np.float32)


def save_probabilities(folder):
    (folder / "saved").mkdir()
    for crop in CROPS:
        np.save(folder / f"saved/{crop}-r000-c000.npy", saved(crop))


def scored(values_of):
    """The values on the pixels where both reviewers agree."""
    parts = []
    for crop in CROPS:
        agree = in_tile(crop, said_by(crop, "a") == said_by(crop, "b"))
        parts.append(values_of(crop)[agree])
    return np.concatenate(parts)


def labels():
    return scored(lambda crop: in_tile(crop, said_by(crop, "a")))


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("threshold", [0.5, 0.3, 0.7, 0.123456, 1e-9, 0.99999999])
def test_a_level_is_on_the_same_side_of_the_threshold_as_its_probability(kind, threshold):
    at = kind(threshold)
    values = np.array([0, 1, at, np.nextafter(at, kind(0)), np.nextafter(at, kind(1))], kind)
    assert len(level_edges(threshold)) <= 256
    assert np.array_equal(levels_of(values, threshold) >= threshold_level(threshold), values >= threshold)


def test_other_hardware_explains_a_level_only_beside_an_edge():
    logits = np.linspace(-20, 20, 20_001, dtype=np.float32)[np.newaxis]
    for shift, is_explained in (1e-4, True), (-1e-4, True), (0.02, False):
        recorded = levels_of(expit(logits + np.float32(shift)), 0.5)
        assert (count_unexplained(expit(logits), list(recorded), 0.5) == 0) == is_explained


@pytest.mark.parametrize("spread", [0.02, 1, 30])
def test_the_figures_of_unrounded_scores_lie_in_the_stated_ranges(spread):
    random = np.random.default_rng(1)
    truth = random.random(2000) < 0.3
    scores = expit(spread * (truth + random.normal(size=2000) - 0.5))
    levels = levels_of(scores, 0.5)
    edges = level_edges(0.5)
    counts = [np.bincount(levels[flags], minlength=len(edges))[np.newaxis] for flags in (truth, ~truth)]
    curve = Curve(edges, *counts, registered=None)
    for ordering in scores, levels + truth / 2, levels - truth / 2 + random.random(2000) / 4:
        low, high = curve.average_precision_range()
        assert low - 1e-12 <= average_precision_score(truth, ordering) <= high + 1e-12
        low, high = curve.auroc_range()
        assert low - 1e-12 <= roc_auc_score(truth, ordering) <= high + 1e-12


def test_a_resampled_average_precision_is_that_of_the_drawn_clusters():
    positives, negatives = np.random.default_rng(2).integers(0, 4, (2, 5, 12))
    drawn = np.array([[1.0, 1, 1, 1, 1], [3, 0, 0, 2, 0], [0, 0, 0, 0, 5]])
    found = BinnedAveragePrecision(positives, negatives).evaluator(np.ones(5))(drawn)
    for times, value in zip(drawn, found, strict=True):
        weights = np.concatenate([times @ positives, times @ negatives])
        expected = average_precision_score([1] * 12 + [0] * 12, [*range(12)] * 2, sample_weight=weights)
        assert value == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("baseline_at_most", "is_warned"), [(0.505, False), (0.6, True)])
def test_a_verdict_that_rounding_could_give_is_warned_of(baseline_at_most, is_warned):
    sample = Sample.of_clusters(12)
    change = difference(sample.mean([0.59, 0.61] * 6), sample.mean([0.5] * 12))
    key = Key("new", "auroc")
    figures = Compared({}, {key: estimate(sample.design, {"x": change}, BootstrapSettings(50))["x"]})
    ranges = {key: (0.6, 0.6), Key("old", "auroc"): (0.5, baseline_at_most)}
    assert rounding.warn_of_rounding(figures, ranges, "old").differences[key].descriptive == is_warned


def test_curves_come_unasked_and_pass_through_the_headline(study):
    save_probabilities(study.folder)
    report = evaluate(
        study, "--model", "reference=saved", "--model", "mask=elsewhere", *RED, "--threshold=0.57"
    )
    curves = read(study, "curves.json")
    assert curves["descriptive"] is True
    registered = {row["model"]: row for row in read(study, "curves.csv") if row["registered"] == "true"}
    assert list(registered) == ["reference", "m"]
    for role, row in registered.items():
        for name in *COUNTS, "pixel_precision", "pixel_recall_on_consensus_pv":
            assert float(row[name]) == report["results"][role]["totals"][name]

    truth, scores = labels(), scored(saved)
    figures = curves["results"]["reference"]
    assert figures["auroc"]["estimate"] == pytest.approx(roc_auc_score(truth, scores), abs=1e-12)
    assert figures["average_precision"]["estimate"] == pytest.approx(average_precision_score(truth, scores))
    bins = np.round(100 * scores) // 10
    gaps = [abs((truth - scores)[bins == index].sum()) for index in range(10)]
    assert figures["calibration_error"]["estimate"] == pytest.approx(sum(gaps) / len(truth), abs=0.005)
    assert [each["pixels"] for each in figures["calibration"]] == np.bincount(bins.astype(int)).tolist()

    for name in "auroc", "average_precision", "calibration_error":
        change = curves["differences"]["m"][name]
        gain = curves["results"]["m"][name]["estimate"] - figures[name]["estimate"]
        assert change["estimate"] == pytest.approx(gain)
        assert change["ci"][0] < gain < change["ci"][1]
        assert change["clusters"] == 3
        assert curves["results"]["mask"][name] is None
        assert curves["differences"]["mask"]["undefined_codes"][name]["code"] == "no-scores"
    assert [path.name for path in (study.folder / "out/scores").iterdir()] == ["m"]
    assert "Curves (descriptive)" in (study.folder / "out/report.html").read_text()
    study.here("verify", "out", "--rerun", "--inputs", ".")


def test_changed_scores_are_found(study):
    evaluate(study, *RED)
    name = f"scores/m/{CROPS[1]}-r000-c000.png"
    levels = np.asarray(Image.open(study.folder / "out" / name))

    def forged(new_levels, *flags):
        stream = io.BytesIO()
        Image.fromarray(new_levels.astype(np.uint8)).save(stream, "PNG")
        forge(study.folder / "out", name, stream.getvalue())
        done = study.here("verify", "out", *flags, code=3)
        return done.out + done.err

    surer = np.where(levels >= threshold_level(0.5), 250, 0)
    assert "curves.csv" in forged(surer, "--recompute")
    assert "scores differ from what the checkpoint" in forged(surer, "--rerun", "--inputs", ".")
    assert "do not give the prediction" in forged(levels * 0, "--recompute")


def test_no_curves_keeps_schema_1_and_still_lists_the_crops(study):
    report = evaluate(study, *RED, "--no-curves")
    assert json.loads((study.folder / "protocol.json").read_text())["schema_version"] == "1.0"
    assert not [path for path in (study.folder / "out").iterdir() if path.stem in ("curves", "scores")]
    assert "scores" not in json.dumps(read(study, "run.json")["recorded"])
    rows = read(study, "crops.csv")
    assert len(rows) == len(CROPS)
    for name in COUNTS:
        assert sum(int(row[name]) for row in rows) == report["results"]["m"]["totals"][name]
    assert rows[0]["pixel_recall_on_consensus_pv"] == ""
    assert rows[0]["reason_codes"]


def test_curves_that_cannot_be_had_are_refused_only_if_asked_for(study, monkeypatch):
    refused = study.here(*REGISTER, "--model", "m=elsewhere", "--curves", code=2)
    assert "--curves: no model is a network" in refused.err
    monkeypatch.setattr("jobs.positive_holdout.protocol.curves.MAX_HISTOGRAMS", 2)
    assert "limit of 2 histograms" in study.here(*REGISTER, *RED, "--curves", code=2).err
    assert "No curves: " in study.here(*REGISTER, *RED).out


def test_partial_labels_give_no_precision_and_no_calibration(study):
    study.here("register", "holdout", *RED, "--resamples=20", "--slice", "id")
    study.here("submit", "positive-holdout", "--out", "out")
    figures = read(study, "curves.json")["results"]["m"]
    for name in "average_precision", "calibration_error":
        assert figures[name] is None
        assert figures["undefined_codes"][name]["code"] == "curve-needs-complete-labels"
    assert "calibration" not in figures
    assert "pixel_precision" not in read(study, "curves.csv")[0]
    assert "Recall at each threshold" in (study.folder / "out/report.html").read_text()

    deferred = read(study, "slices.json")["columns"]["id"][0]  # the first crop has no target
    assert (deferred["crops"], deferred["deferred_crops"]) == (0, 1)
    assert deferred["results"]["m"]["pixel_recall_on_consensus_pv"]["estimate"] is None


def test_each_class_is_set_against_the_rest(study):
    values = np.array([0, 3, 7], np.uint8)
    classes = "--class", "red=0", "--class", "green=3", "--class", "blue=7"
    (study.folder / "truth").mkdir()
    truths = {crop: (image(crop) + noise(image(crop).shape, 5) / 2).argmax(axis=0) for crop in CROPS}
    for crop, truth in truths.items():
        Image.fromarray(values[truth]).save(study.folder / f"truth/{crop}.png")
    import_review(study, "truth", *classes, out="classes.json")
    graph = """<ir_version: 9, opset_import: ["": 17]>
        bands (float[N, 3, 32, 32] x) => (float[N, 3, 32, 32] y) <float four = {4}> { y = Mul(x, four) }"""
    onnx.save(onnx.parser.parse_model(graph), study.folder / "bands.onnx")
    flags = "--model", "m=bands.onnx", *PLAIN, *classes, "--single-reviewer", "--review", "classes.json"
    assert "--curves asks for them" in study.here(*REGISTER, *flags, "--out", "other").out
    report = evaluate(study, *flags, "--curves", "--slice", "source_id")

    logits = np.hstack([4 * image(crop).reshape(3, -1).astype(float) / 255 for crop in CROPS])
    probabilities = np.exp(logits) / np.exp(logits).sum(axis=0)
    truth = np.concatenate([each.ravel() for each in truths.values()])
    by_class = read(study, "curves.json")["results"]["m"]["classes"]
    for index, (name, figures) in enumerate(by_class.items()):
        low, high = figures["unrounded_range"]["auroc"]
        assert low <= roc_auc_score(truth == index, probabilities[index]) <= high < low + 0.01
        assert figures["registered"]["pixel_iou"] == report["results"]["m"]["classes"][name]["pixel_iou"]
    assert len(read(study, "crops.csv")) == 3 * len(CROPS)

    [everything] = read(study, "slices.json")["columns"]["source_id"]
    for name in "mean_iou", "pixel_accuracy":
        assert everything["results"]["m"][name]["ci"] == report["intervals"]["results"]["m"][name]["ci"]
    study.here("verify", "out", "--rerun", "--inputs", ".")


@pytest.mark.parametrize(
    ("case", "flags"), [("whole", []), ("window 256, stride 192", ["--window", "256", "--stride", "192"])]
)
def test_a_real_model_s_figures_are_near_those_of_its_unrounded_scores(jobs, shared_data, case, flags):
    flood = shared_data / "flood"
    expected = json.loads((flood / "expected.json").read_text())
    jobs("import", "images", flood / "optical", "--bands", "all", "--out", "holdout")
    import_review(jobs, flood / "labels", "--positive", "1", "--ignore", "-1")
    model = "--model", f"m={flood / 'model'}", "--mean", str(expected["mean"]), "--std", str(expected["std"])
    jobs("register", "holdout", "--complete-labels", "--single-reviewer", "--resamples=20", *model, *flags)
    jobs("submit", "positive-holdout", "--out", "out")
    figures = read(jobs, "curves.json")["results"]["m"]
    for name, tolerance in ("auroc", 2e-5), ("average_precision", 1.5e-3):
        assert figures[name]["estimate"] == pytest.approx(expected[case][name], abs=tolerance)
        low, high = figures["unrounded_range"][name]
        assert low <= expected[case][name] <= high
