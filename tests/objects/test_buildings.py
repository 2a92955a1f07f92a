"""Real labels and predictions of buildings give the object counts that solaris publishes."""

import csv
import json

from tests.support.studies import import_review, noise, write_raster

COUNTS = "true_positives", "false_positives", "false_negatives"


def test_buildings_give_the_published_counts_and_recompute(jobs, shared_data):
    data = shared_data / "buildings"
    expected = json.loads((data / "expected.json").read_text())
    for index, name in enumerate(expected):
        write_raster(
            jobs.folder / f"in/{name}.tif", noise((3, 650, 650), index, high=2), east=420_000 + 9000 * index
        )
    jobs("import", "images", "in", "--out", "holdout")
    import_review(jobs, data / "labels.json")
    study = "holdout", "--single-reviewer", "--complete-labels", "--resamples=20"
    jobs("register", *study, f"--model=m={data}/predictions.json", "--objects", "--minimum-object-pixels=20")
    jobs("submit", "positive-holdout", "--out", "out")

    with (jobs.folder / "out/objects.csv").open() as stream:
        by_crop = {row["id"]: {name: int(row[name]) for name in COUNTS} for row in csv.DictReader(stream)}
    assert by_crop == {name: counts["published, on polygons"] for name, counts in expected.items()}
    report = json.loads((jobs.folder / "out/positive-evaluation-report.json").read_text())
    assert [report["results"]["m"]["objects"][name] for name in COUNTS] == [67, 30, 61]
    jobs("verify", "out", "--recompute")
