import hashlib
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jobs.positive_holdout.labels.consensus import Marks, consensus_mask, rasterise
from jobs.positive_holdout.labels.shape_checks import polygon_fault
from tests.support.studies import DEFERRED, Study, opened_files

FREEZE = ("submit", "freeze-positive-holdout")
corner = st.integers(0, 19)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


@given(corner, corner, corner, corner)
def test_a_rectangle_holds_its_outline(left, top, width, height):
    polygon = [tuple(each) for each in box(left, top, left + width + 1, top + height + 1)]
    assert rasterise([polygon], (41, 42)).sum() == (width + 2) * (height + 2)
    assert polygon_fault([*polygon, polygon[0]], (41, 42)) is None


@given(st.lists(st.tuples(corner, corner), min_size=3, max_size=3))
def test_a_triangle_is_refused_exactly_when_it_has_no_area(corners):
    (ax, ay), (bx, by), (cx, cy) = corners
    assert (polygon_fault(corners, (20, 20)) is None) == ((bx - ax) * (cy - ay) != (cx - ax) * (by - ay))


@given(st.integers(2, 4), st.integers(0, 1000))
def test_a_pixel_is_labelled_only_where_all_reviewers_agree(reviewers, seed):
    said = np.random.default_rng(seed).choice([0, 1, 255], (reviewers, 6, 6), p=[0.45, 0.45, 0.1])
    mask = consensus_mask([Marks(each == 1, each == 0) for each in said])
    for (row, column), value in np.ndenumerate(mask):
        opinions = set(said[:, row, column])
        assert value == (opinions.pop() if len(opinions) == 1 else 255)


def test_the_frozen_snapshot_keeps_its_evidence_byte_for_byte(jobs, study, tmp_path):
    study.add_prior()
    (tmp_path / "candidates/NOTICE.txt").write_bytes(b"Terms\r\n")
    report = jobs(*FREEZE, "candidates", "prior", "out", "--json").json()
    out = tmp_path / "out"
    kept = {
        "provenance/protocol.json": "protocol.json",
        "provenance/review-a.json": "review-a.json",
        "provenance/review-b.json": "review-b.json",
        "provenance/acquisition/manifest.jsonl": "candidates/manifest.jsonl",
        "provenance/acquisition/NOTICE.txt": "candidates/NOTICE.txt",
        "provenance/negative-parent/manifest.jsonl": "prior/manifest.jsonl",
        "provenance/references/1/manifest.jsonl": "training/manifest.jsonl",
        **{f"images/{crop}.png": f"candidates/images/{crop}.png" for crop in report["selected_ids"]},
    }
    for copy, original in kept.items():
        assert (out / copy).read_bytes() == (tmp_path / original).read_bytes()
    assert report["dataset_fingerprint"] == study.fingerprint("out")
    assert report["minimum_reference_distance_required_m"] == pytest.approx(5000 + 6.4 * 2**0.5)
    assert report["minimum_reference_distance_observed_m"] == pytest.approx(20_000)
    for record in map(json.loads, (out / "manifest.jsonl").read_text().splitlines()):
        assert hashlib.sha256((out / record["mask"]).read_bytes()).hexdigest() == record["mask_sha256"]
        expected = ("unassigned", "unreviewed") if record["id"] == DEFERRED else ("test", "reviewed")
        assert (record["split"], record["annotation_status"]) == expected


def test_the_gate_passes_the_minimum_and_defers_one_pixel_less(jobs, study, tmp_path):
    with study.edit("protocol.json") as protocol:
        protocol["minimum_positive_pixels"] = 100
    for letter in "ab":
        with study.edit(f"review-{letter}.json") as review:
            review["samples"][0].update(positive_polygons=[box(0, 0, 9, 9)], background_polygons=[])
            review["samples"][1].update(
                positive_polygons=[box(0, 0, 8, 10)], background_polygons=[box(30, 30, 40, 40)]
            )
    passed, deferred, *_ = jobs(*FREEZE, "--out", "out", "--json").json()["decisions"]
    assert (passed["eligible"], passed["positive_pixels"], passed["positive_agreement"]) == (True, 100, 1)
    assert (deferred["eligible"], deferred["reason"]) == (
        False,
        "99 consensus pixels, under the minimum of 100.",
    )
    with Image.open(tmp_path / "out/masks/south-01-2.png") as mask:
        assert mask.getextrema() == (255, 255)


def test_reference_rasters_and_earlier_negatives_are_never_opened(jobs, study, tmp_path):
    study.add_prior(used=("south-01-1", "south-03-2"))
    shutil.copytree(tmp_path / "candidates/images", tmp_path / "prior/images")
    with opened_files() as paths:
        selected = jobs.here(*FREEZE, "--prior", "prior", "--json").json()["selected_ids"]
    opened = {path for path in paths if path.endswith(".png")}
    of_the_user = {line for line in opened if line.startswith(tuple(f"{tmp_path}/{each}" for each in "cpt"))}
    assert len(selected) == 7
    assert of_the_user == {str(tmp_path / f"candidates/images/{crop}.png") for crop in selected}


def test_users_text_stays_text_in_paths_and_in_the_page(jobs, study, tmp_path):
    with study.edit_manifest("candidates") as records:
        records[0].update(id="../<script>alert(1)</script>", spatial_group="<b>town</b>")
    report = jobs(*FREEZE, "--out", "out", "--json").json()
    page = (tmp_path / "out/report.html").read_text()
    assert report["selected_ids"][0] == "../<script>alert(1)</script>"
    assert "<script>" not in page and "&lt;b&gt;town" in page
    assert len(list((tmp_path / "out/images").iterdir())) == 9
    assert "pins no prior holdout" in page and "pins no acquisition record" in page


def test_a_copied_review_is_pointed_out_even_with_its_numbers_as_floats(jobs, study, tmp_path):
    for snapshot in ("training", "candidates"):
        with study.edit_manifest(snapshot) as records:
            records[0]["building_ids"] = [""]  # no building, and so no leak
    copied = json.loads((tmp_path / "review-a.json").read_text(), parse_int=float)
    (tmp_path / "review-b.json").write_text(json.dumps(copied | {"reviewer": "twin"}))
    assert "script-a and twin marked exactly the same" in jobs.here(*FREEZE, "--workers", "1").out
