"""Nine classes on real roofs, drawn by five labellers, against scikit-learn's counts."""

import json

import pytest
from PIL import Image

from tests.support.studies import import_review, noise

CASES = {
    "against reviewed": (["reviewed"], ["--single-reviewer"]),
    "against labellers 2 to 5, majority": ([f"labeller-{n}" for n in range(2, 6)], ["--consensus=majority"]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_roofs_give_scikit_learns_figures(jobs, shared_data, tmp_path, case):
    roofs = shared_data / "roofs"
    expected = json.loads((roofs / "expected.json").read_text())
    classes = [f"--class={name}={value}" for value, name in enumerate(expected["classes"])]
    (tmp_path / "images").mkdir()
    for seed, mask in enumerate(sorted((roofs / "reviewed").iterdir())):
        Image.fromarray(noise((4, 4, 3), seed)).resize((512, 512), 0).save(tmp_path / "images" / mask.name)
    jobs("import", "images", "images", "--gsd=0.1", "--out=holdout")

    reviewers, flags = CASES[case]
    for name in reviewers:
        import_review(jobs, roofs / name, *classes, reviewer=name, out=f"{name}.json")
    reviews = [f"--review={name}.json" for name in reviewers]
    model = f"--model=first={roofs / 'labeller-1'}"
    jobs("register", "holdout", model, *classes, *reviews, *flags, "--cluster=id", "--resamples=20")
    jobs("submit", "positive-holdout", "--out=out")

    result = json.loads((tmp_path / "out/positive-evaluation-report.json").read_text())["results"]["first"]
    wanted = expected[case]
    assert result["confusion_matrix"] == wanted["confusion_rows_are_labels"]
    assert {name: figures["pixel_iou"] for name, figures in result["classes"].items()} == wanted["iou"]
    assert result["totals"]["mean_iou"] == pytest.approx(wanted["mean_iou"], abs=1e-15)
    assert result["totals"]["pixel_accuracy"] == wanted["accuracy"]
    assert result["totals"]["ignored_pixels"] == wanted["ignored_pixels"]
    jobs("verify", "out", "--recompute")
