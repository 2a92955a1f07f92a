"""Bundles that release 0.1.0 made from ONNX models and saved predictions, on the synthetic imported study.

| Bundle     | Its models                                                                   |
|------------|------------------------------------------------------------------------------|
| `right`    | logits, probabilities, and masks of 0 and 255 that tag 255 as nodata         |
| `nodata`   | 8-bit probabilities with a gap of 255, which is tagged as nodata             |
| `scale`    | masks of 0 and 1 with the same gap, registered as probabilities              |
| `sigmoids` | probabilities that its graph does not show, registered with no --onnx-output |

Never make the archive again: it is what that release really wrote.
"""

import tarfile
from pathlib import Path

import pytest

from tests.support.forgery import forge_document


@pytest.fixture(autouse=True)
def bundles(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0-models.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")


def verify(jobs, bundle, depth, code):
    return jobs.here(
        "verify", bundle, depth, "--inputs=models", "--page=page.html", "--json", code=code
    ).json()


def test_a_bundle_that_was_right_reruns(jobs):
    assert verify(jobs, "right", "--rerun", code=0)["pixels_differing"] == 0


@pytest.mark.parametrize(
    ("bundle", "depth", "erratum"),
    [
        ("nodata", "--recompute", "prediction-nodata"),
        ("scale", "--recompute", "prediction-scale"),
        ("sigmoids", "--rerun", "probabilities-as-logits"),
    ],
)
def test_a_bundle_with_a_wrong_figure_is_told_why(jobs, bundle, depth, erratum):
    verdict = verify(jobs, bundle, depth, code=3)
    assert {each["erratum"] for each in verdict["errata"]} == {erratum}


def test_without_the_model_nothing_shows_what_its_outputs_were(jobs):
    assert not verify(jobs, "sigmoids", "--recompute", code=0)["errata"]


def test_a_forged_figure_is_not_put_down_to_an_erratum(jobs, tmp_path):
    def add_a_hit(report):
        report["results"]["saved"]["totals"]["true_positive_pixels"] += 1

    forge_document(tmp_path / "right", "positive-evaluation-report.json", add_a_hit)
    assert not verify(jobs, "right", "--recompute", code=3)["errata"]
