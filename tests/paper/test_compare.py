"""`compare`: what differs, and paired intervals that equal those of one run with both models."""

import json
import shutil

import numpy as np
import pytest

import jobs as package
from jobs.paper.figures import figures_that_differ
from tests.support.exports import save
from tests.support.imported import CROPS, REGISTER, image, imported_study, in_tile
from tests.support.studies import import_review, noise

REPORT = "positive-evaluation-report.json"


@pytest.fixture
def study(jobs, tmp_path_factory):
    shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), jobs.folder, dirs_exist_ok=True)
    for model, threshold in (("old", 160), ("new", 90)):
        for crop in CROPS:
            save(jobs.folder / f"{model}/{crop}-r000-c000.png", in_tile(crop, image(crop)[0] > threshold))
    return jobs


def publish(jobs, name, *flags, reviews=("review-a.json", "review-b.json")):
    jobs(*REGISTER, "--resamples=50", "--review", *reviews, "--out", name, *flags)
    jobs("submit", "positive-holdout", "--config", f"{name}/jobs.toml", "--out", f"{name}/out")
    return f"{name}/out"


def read(jobs, name):
    return json.loads((jobs.folder / name).read_text())


def assert_same(paired, within_a_run):
    assert paired["difference"] == pytest.approx(within_a_run["estimate"], rel=1e-9)
    assert paired["ci"] == pytest.approx(within_a_run["ci"], rel=1e-9)
    assert paired["difference"] != 0
    assert paired["warnings"] == within_a_run["warnings"]


@pytest.mark.parametrize("flags", [["--method=rao-wu"], ["--class", "clear=0", "roof=1"]])
def test_two_models_in_two_runs_get_the_interval_that_one_run_gives_them(study, flags):
    if "--class" in flags:
        for name in "ab":
            (study.folder / f"review-{name}.json").unlink()
            import_review(
                study, name, *flags, "--as-class", "255=roof", reviewer=name, out=f"review-{name}.json"
            )
    a = publish(study, "A", "--model", "old=old", *flags)
    b = publish(study, "B", "--model", "new=new", *flags)
    both = publish(study, "C", "--model", "reference=old", "candidate=new", *flags)

    found = study("compare", a, b, "--json").json()
    paired = {figure["figure"]: figure for figure in found["paired"]["figures"]}
    wanted = read(study, f"{both}/{REPORT}")["intervals"]["delta"]
    if "--class" in flags:
        assert_same(paired["Mean IoU"], wanted["mean_iou"])
        assert_same(paired["IoU of roof"], wanted["classes"]["roof"]["pixel_iou"])
    else:
        assert_same(paired["IoU"], wanted["pixel_iou"])
        assert_same(paired["Recall"], wanted["pixel_recall_on_consensus_pv"])
        assert "IoU, old → new: 0." in study("compare", a, b).out


def test_other_crops_labels_or_clusters_get_no_paired_interval(study):
    save(study.folder / "some.csv", "\n".join(["id", *(f"{crop}-r000-c000" for crop in CROPS[1:])]))
    a = publish(study, "A", "--model", "m=old")
    others = {
        "other crops": publish(study, "B", "--model", "m=new", "--select", "some.csv"),
        "other labels": publish(
            study, "C", "--model", "m=old", "--single-reviewer", reviews=["review-a.json"]
        ),
        "other clusters": publish(study, "D", "--model", "m=old", "--cluster", "id", "--seed", "4"),
    }
    for reason, b in others.items():
        found = package.compare(study.folder / a, study.folder / b)
        assert found.paired is None
        assert reason in found.why_not_paired

    changed = {each.name: (each.a, each.b) for each in found.differences if each.kind == "setting"}
    assert changed == {
        "protocol.bootstrap.cluster": ("spatial_group", "id"),
        "protocol.bootstrap.seed": ("0", "4"),
    }
    assert [each.name for each in found.differences if each.kind == "file"] == ["protocol.json"]
    assert "protocol.bootstrap.seed: 0 → 4" in str(found)
    assert found.headline
    assert not any(figure.name.startswith("results.") for figure in found.figures)


@pytest.mark.parametrize("design", [[], ["--population-size=30"]])
def test_estimates_are_paired_on_one_table_and_never_across_two(jobs, design):
    random = np.random.default_rng(0)
    rows = [f"{index % 12},{random.random():.3f}" for index in range(120)]
    save(jobs.folder / "t.csv", "\n".join(["site,score", *rows]))
    save(jobs.folder / "u.csv", "\n".join(["site,score", *rows[::-1]]))

    def run(name, estimates, table="t.csv"):
        save(jobs.folder / "e.toml", estimates)
        jobs(
            "submit",
            "bootstrap",
            table,
            "--estimates=e.toml",
            "--cluster=site",
            *design,
            "--resamples=50",
            "--out",
            name,
        )
        return name

    def rate(cut, name="rate"):
        return f'[{name}]\nkind = "mean"\ny = "score > {cut}"\n'

    run("both", rate(0.5, "a") + rate(0.3, "b") + '[gain]\nkind = "difference"\nof = ["b", "a"]\n')
    found = jobs("compare", run("a", rate(0.5)), run("b", rate(0.3)), "--json").json()
    assert_same(found["paired"]["figures"][0], read(jobs, "both/results.json")["estimates"]["gain"])
    assert [each["name"] for each in found["differences"]] == ["question.estimates.rate.y"]

    assert ("Korn-Graubard intervals for shares and" in jobs("table", "a").out) == (not design)
    assert "read other tables" in jobs("compare", "a", run("c", rate(0.3), "u.csv")).out
    assert "over the same rows" in jobs("compare", "a", run("d", rate(0.5) + 'where = "site > 2"')).out
    assert "Their results are the same" in jobs("compare", "a", "a").out


def test_two_ink_maps_get_the_interval_that_a_control_gets(jobs):
    labels = noise((64, 64)) > 170
    for name, seed in (("good", 1), ("poor", 2)):
        save(jobs.folder / f"{name}.png", noise((64, 64), seed, high=200) + labels * (55 // seed))
    save(jobs.folder / "labels.png", labels * 255)
    save(jobs.folder / "all.png", np.full((64, 64), 255))
    save(jobs.folder / "half.png", np.tri(64) * 255)

    def run(out, prediction, *flags, mask="all.png"):
        inputs = "--prediction", prediction, "--labels", "labels.png", "--validation-mask", mask
        jobs(
            "submit",
            "ink-validation",
            *inputs,
            "--tile-size=16",
            "--resamples=50",
            "--out",
            out,
            *flags,
            code=4,
        )
        return out

    found = jobs(
        "compare", run("a", "poor.png"), run("b", "good.png", "--control", "poor=poor.png"), "--json"
    ).json()
    wanted = read(jobs, "b/ink-validation.json")["intervals"]["controls"][0]["primary_minus_control"]
    assert_same(found["paired"]["figures"][0], wanted["roc_auc"])
    assert found["a"]["unmet_gates"]
    assert "other pixels" in jobs("compare", "a", run("c", "good.png", mask="half.png")).out


def test_bundles_of_the_first_release_and_of_other_jobs_are_compared(released):
    same = package.compare(released / "positive-holdout", released / "evaluate-positive-holdout")
    assert (same.figures, same.headline) == ([], [])
    assert {figure.difference for figure in same.paired.figures} == {0}
    assert "different jobs" in package.compare(released / "sample", released / "bootstrap").why_not_paired


def test_one_more_row_moves_no_other_figure():
    rows = [{"system": "A", "recall": 0.5}, {"system": "B", "recall": 0.6}]
    more = [{"system": "0", "recall": 0.1}, rows[0], {"system": "B", "recall": 0.7}]
    found = [(each.name, each.a, each.b) for each in figures_that_differ({"rows": rows}, {"rows": more})]
    assert found == [("rows[B].recall", 0.6, 0.7), ("rows[0].recall", None, 0.1)]
