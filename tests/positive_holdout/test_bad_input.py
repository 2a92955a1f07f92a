"""Each fault gets its own message and exit code, and nothing is published."""

import hashlib
import json

import numpy as np
import pytest
import tifffile

from tests.support.program import snapshot_of
from tests.support.studies import Study


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture
def refused(jobs, study, tmp_path):
    def check(code, *messages, job="freeze-positive-holdout", arguments=()):
        error = jobs.here("submit", job, "--out", "out", *arguments, code=code).err
        for message in messages:
            assert message in error
        assert not (tmp_path / "out").exists()
        assert not (tmp_path / "store/commits").exists()

    return check


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        ({"positive_polygons": [[[0, 0], [64, 14], [0, 9]]]}, 2, "[0]: vertex [64, 14] is outside 0..63."),
        ({"positive_polygons": [[[0, 0], [9, 9], [9, 0], [0, 9]]]}, 2, "[0]: crosses or touches itself"),
        ({"positive_polygons": [[[0, 0], [9, 9]]]}, 2, "[0]: has 2 distinct vertices"),
        ({"positive_polygons": [[[0, 0], [4, 4], [9, 9]]]}, 2, "[0]: has no area"),
        (
            {"positive_polygons": [[[0, 0], [9.5, 0], [9, 9]]]},
            2,
            "[0][1][0]: input should be a valid integer",
        ),
        ({"positive_polygons": [[[0, 0], [9, 0], [9, 9]]] * 65}, 2, "65 polygons are over the limit of 64"),
        ({"image_sha256": "0" * 64}, 3, "image_sha256: is 0000"),
        ({"full_image_inspected": False}, 2, "full_image_inspected: must be true"),
        ({"decision": "approve"}, 2, "decision: input should be 'approve-positive' or 'defer'"),
        ({"note": ""}, 2, "Unknown key 'note'. Did you mean 'notes'?"),
        (
            {
                "positive_polygons": [[[0, 0], [9, 0], [9, 9]]],
                "background_polygons": [[[9, 9], [20, 9], [20, 20]]],
            },
            2,
            "positive_polygons[0] overlaps background_polygons[0] at [9, 9]",
        ),
    ],
)
def test_a_fault_in_a_sample_names_its_file_and_place(study, refused, change, code, message):
    with study.edit("review-b.json") as review:
        review["samples"][2].update(change)
    refused(code, "error: review-b.json, sample south-01-3", message)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"reviewer": "  SCRIPT-A "}, "also wrote review-a.json"),
        ({"reviewer_type": "human"}, "reviewer_type: is 'human', but the protocol says 'ai'"),
        ({"model_predictions_used": True}, "model_predictions_used: must be false"),
        ({"samples": []}, "sample south-01-1: appears 0 times"),
        ({"reviewer": "x" * (2 << 20)}, "over the limit of 2 MiB"),
    ],
)
def test_a_fault_in_a_review_is_named(study, refused, change, message):
    with study.edit("review-b.json") as review:
        review.update(change)
    refused(2, "review-b.json", message)


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        ({"treshold": 0.4}, 2, "protocol.json: Unknown key 'treshold'. Did you mean 'threshold'?"),
        ({"candidate_dataset_fingerprint": "1" * 64}, 3, "candidates: its fingerprint is"),
        ({"reference_dataset_fingerprints": ["1" * 64]}, 3, "training: its fingerprint is"),
        ({"negative_holdout_dataset_fingerprint": "1" * 64}, 2, "Give it with --prior"),
        ({"acquisition_protocol_sha256": "1" * 64}, 2, "candidates/provenance/protocol.json: no such file"),
        ({"frozen_before_predictions": False}, 2, "frozen_before_predictions: must be true"),
        ({"human_review_claimed": True}, 2, "human_review_claimed is true"),
        ({"minimum_positive_area_m2": 3}, 2, "50 pixels of 0.1 m cover 0.5 m²"),
        ({"crs": "EPSG:25833"}, 2, "the protocol's crs is EPSG:25833"),
        ({"gsd_m": 0.2}, 2, "gsd_m: is 0.1, but the protocol's is 0.2"),
        ({"review_limits": {"vertices": 10}}, 2, "vertices are over the limit of 10"),
        ({"minimum_reference_distance_m": 20_001}, 4, "inside the buffer of 20,001.0 m"),
        ({"minimum_positive_pixels": 4000}, 4, "No crop is eligible"),
    ],
)
def test_a_protocol_that_is_wrong_or_unmet_is_named(study, refused, change, code, message):
    with study.edit("protocol.json") as protocol:
        protocol.update(change)
    refused(code, message)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"id": "south-03-1"}, "shares the id 'south-03-1'"),
        ({"spatial_group": " South-03"}, "shares the spatial group 'south-03'"),
        ({"building_ids": ["house-south-03-1"], "split": "unassigned"}, "shares the building"),
        (
            {"georeference": {"crs": "EPSG:25832", "transform": [0.1, 0, 424000, 0, -0.1, 5605000]}},
            "inside the buffer",
        ),
    ],
)
def test_leakage_exits_4(study, refused, change, message):
    with study.edit_manifest("training") as records:
        records[3].update(change)
    refused(4, "training/manifest.jsonl", message, "the held-out south-03-1")


def test_a_training_image_under_another_name_is_leakage(study, refused, tmp_path):
    with study.edit_manifest("training") as records:
        records[0]["image_sha256"] = hashlib.sha256(
            (tmp_path / "candidates/images/south-02-1.png").read_bytes()
        ).hexdigest()
    refused(4, "shares the image", "the held-out south-02-1")


def test_a_reference_with_no_place_is_not_taken_to_be_far_away(study, refused):
    with study.edit_manifest("training") as records:
        records[0]["georeference"] = None
    refused(2, "sample north-01-1: has no georeference and no centre")


def test_a_recorded_centre_must_agree_with_the_georeference(refused, tmp_path):
    (tmp_path / "candidates/provenance").mkdir()
    centre = {"id": "south-01-1", "approximate_center": [7.87, 50.54], "center_crs": "EPSG:4326"}
    (tmp_path / "candidates/provenance/samples.jsonl").write_text(json.dumps(centre))
    refused(2, "samples.jsonl, sample south-01-1", "must agree within 0.2 m")


def test_the_selection_must_be_all_that_the_prior_holdout_left(study, refused):
    study.add_prior()
    study.unselect("south-03-3")
    refused(2, "sample south-03-3: was left unassigned", arguments=["--prior", "prior"])


def test_an_earlier_negative_cannot_be_selected_again(study, refused):
    study.add_prior()
    with study.edit_manifest("candidates"):
        pass
    refused(4, "sample south-01-1: the prior holdout used it already", arguments=["--prior", "prior"])


def test_an_image_that_differs_from_its_hash_exits_3(refused, tmp_path):
    (tmp_path / "candidates/images/south-01-2.png").write_bytes(b"another")
    refused(3, "candidates/images/south-01-2.png: its SHA-256 is", "the manifest pins")


@pytest.mark.parametrize(
    ("kind", "message"),
    [("half", "truncated"), ("tail", "truncated"), ("deep", "is 16-bit RGB"), ("small", "is 8×8")],
)
def test_an_unusable_image_with_the_right_hash_is_named(study, refused, tmp_path, kind, message):
    path = tmp_path / "candidates/images/south-01-2.png"
    if kind in ("half", "tail"):
        path.write_bytes(path.read_bytes()[: 2000 if kind == "half" else -14])
    else:
        pixels = np.zeros((64, 64, 3), np.uint16) if kind == "deep" else np.zeros((8, 8, 3), np.uint8)
        tifffile.imwrite(path, pixels, photometric="rgb")
    with study.edit_manifest("candidates") as records:
        records[1]["image_sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    refused(2, "candidates/images/south-01-2.png: ", message, arguments=["--dry-run"] * (kind != "half"))


@pytest.mark.parametrize("path", ["../training/images/north-01-1.png", "/images/a.png", "images\\a.png"])
def test_a_path_may_not_leave_the_snapshot(study, refused, path):
    with study.edit_manifest("candidates") as records:
        records[1]["image"] = path
    refused(2, "candidates/manifest.jsonl, line 2, image", "stay inside the snapshot")


def test_a_link_may_not_leave_the_snapshot(refused, tmp_path):
    image = tmp_path / "candidates/images/south-01-1.png"
    image.symlink_to(image.rename(tmp_path / "elsewhere.png"))
    refused(2, "south-01-1.png: leads outside candidates")


def test_checkpoints_and_their_companions_are_hashed_before_anything_loads_them(refused, tmp_path):
    (tmp_path / "models/candidate.safetensors").write_bytes(b"retrained")
    (tmp_path / "models/reference.safetensors.sha256").write_text("0" * 64)
    messages = (
        "candidate.safetensors: the SHA-256 of this candidate model",
        "reference.safetensors.sha256: does not",
    )
    refused(3, *messages, job="positive-holdout")


def test_every_pinned_model_must_be_given(refused):
    only_one = ["--model", "reference=models/reference.safetensors"]
    refused(2, "--model candidate=PATH", job="positive-holdout", arguments=only_one)


def test_a_dry_run_reports_every_problem_at_once_and_writes_nothing(study, refused, tmp_path):
    with study.edit("review-a.json") as review:
        review["samples"][0]["positive_polygons"] = [[[0, 0], [99, 0], [9, 9]]]
    with study.edit("review-b.json") as review:
        review["reviewer"] = "script-a"
    (tmp_path / "candidates/images/south-03-3.png").unlink()
    (tmp_path / "models/candidate.safetensors").write_bytes(b"retrained")
    messages = "south-03-3.png: no such file", "vertex [99, 0]", "also wrote", "this candidate model"
    refused(2, *messages, job="positive-holdout", arguments=["--dry-run"])
    assert not (tmp_path / "store").exists()


def test_an_output_folder_that_holds_something_else_is_left_alone(jobs, study, tmp_path):
    before = snapshot_of(tmp_path)
    assert (
        "training: already exists"
        in jobs.here("submit", "freeze-positive-holdout", "--out", "training", code=2).err
    )
    assert snapshot_of(tmp_path) == before


def test_a_far_recorded_centre_does_not_hide_a_near_georeference(study, refused, tmp_path):
    with study.edit_manifest("training") as records:
        records[0]["georeference"]["transform"][5] = 5_600_000
    (tmp_path / "training/provenance").mkdir()
    centre = {"id": "north-01-1", "approximate_center": [20, 60], "center_crs": "EPSG:4326"}
    (tmp_path / "training/provenance/samples.jsonl").write_text(json.dumps(centre))
    refused(4, "north-01-1: lies 0.0 m from the held-out south-01-1")


def test_an_overlap_is_named_beside_other_faults(study, refused):
    with study.edit("review-a.json") as review:
        review["samples"][0]["background_polygons"] = review["samples"][0]["positive_polygons"]
        review["samples"][1]["positive_polygons"] = [[[0, 0], [99, 0], [9, 9]]]
    refused(2, "overlaps background_polygons", "vertex [99, 0]")


def test_an_output_folder_must_be_one_and_outside_the_evidence(jobs, refused):
    refused(2, "other and --out out say different things", arguments=["candidates", "other"])
    inside = "submit", "freeze-positive-holdout", "--out", "candidates/provenance/frozen"
    assert "which is an input" in jobs.here(*inside, code=2).err
