"""Two synthetic studies in snapshot schema 2.0, protocol schema 2.0 and review schema 2.1, as first written.

Never make the archive again. Each study has four like crops of 32×32, with kept bands, three reviews and an
ONNX model that runs in windows. Two roofs of 48 pixels touch, and the model marks 80 of their pixels as one
part. The study with classes also has a tree of 64 pixels, of which the model marks 48.
"""

import json
import tarfile

import pytest

from tests.evidence.every_bundle import RELEASED


@pytest.fixture
def publish(jobs, tmp_path):
    with tarfile.open(RELEASED / "schemas-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    def run(study):
        report = jobs.using(tmp_path / study)("submit", "positive-holdout", "--out=../out", "--json").json()
        return report["results"]["candidate"]

    return run


def object_counts(results):
    return [results["objects"][kind] for kind in ("true_positives", "false_positives", "false_negatives")]


def test_a_study_of_classes_keeps_its_meaning(publish):
    results = publish("classes")
    assert results["confusion_matrix"] == [[4 * 864, 0, 0], [4 * 16, 4 * 80, 0], [4 * 16, 0, 4 * 48]]
    assert object_counts(results) == [8, 0, 4]


def test_a_study_of_one_target_keeps_its_meaning_with_its_curves_and_slices(publish, tmp_path):
    results = publish("target")
    assert results["totals"]["pixel_iou"] == 80 / 96
    assert object_counts(results) == [4, 0, 4]
    assert json.loads((tmp_path / "out/curves.json").read_text())
    assert "season,wet" in (tmp_path / "out/slices.csv").read_text()
