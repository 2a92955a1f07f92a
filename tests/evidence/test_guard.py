import json
import shutil

import pytest

from tests.support.program import Program, clean_environment
from tests.support.studies import Study, opened_files

UNSELECTED = "south-01-1"


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reserved")
    Study(folder).add_prior(used=(UNSELECTED,))
    Program(folder, clean_environment())("submit", "freeze-positive-holdout", "--prior=prior", "--out=frozen")
    return folder / "frozen"


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def test_a_separate_dataset_passes_and_no_raster_is_opened(jobs, study, frozen, tmp_path):
    with opened_files() as opened:
        done = jobs.here("guard", "training", "--reserved", frozen, frozen)
    assert "clear of all 18 reserved crops" in done.out
    assert str(tmp_path / "training/manifest.jsonl") in opened
    assert not any(path.endswith(".png") for path in opened)


@pytest.mark.parametrize("field", ["id", "image_sha256", "building_ids", "spatial_group", "georeference"])
def test_sharing_anything_with_a_candidate_that_was_never_scored_exits_4(
    jobs, study, frozen, tmp_path, field
):
    reserved = json.loads((tmp_path / "candidates/manifest.jsonl").read_text().splitlines()[0])
    with study.edit_manifest("training") as records:
        records[5][field] = reserved[field]
    assert f"the held-out {UNSELECTED}" in jobs.here("guard", "training", "--reserved", frozen, code=4).err


def test_lineage_is_read_from_the_declaration_and_from_provenance(jobs, study, frozen, tmp_path):
    report = json.loads((frozen / "provenance/positive-holdout-freeze.json").read_text())
    (tmp_path / "training/provenance/steps").mkdir(parents=True)
    curation = {"steps": [{"parent_dataset_fingerprint": report["dataset_fingerprint"]}]}
    (tmp_path / "training/provenance/steps/curation.json").write_text(json.dumps(curation))
    assert (
        "curation.json: has the reserved holdout"
        in jobs.here("guard", "training", "--reserved", frozen, code=4).err
    )
    shutil.rmtree(tmp_path / "training/provenance")
    declaration = tmp_path / "training/dataset.toml"
    ancestor = f'derived_from = ["{report["candidate_dataset_fingerprint"]}"]'
    declaration.write_text(declaration.read_text().replace("derived_from = []", ancestor))
    assert (
        "dataset.toml: has the reserved holdout"
        in jobs.here("guard", "training", "--reserved", frozen, code=4).err
    )


def test_a_holdout_whose_candidates_were_edited_guards_nothing(jobs, study, frozen, tmp_path):
    manifest = shutil.copytree(frozen, tmp_path / "edited") / "provenance/acquisition/manifest.jsonl"
    manifest.write_text("".join(manifest.read_text().splitlines(keepends=True)[1:]))
    assert (
        "has changed since it was frozen"
        in jobs.here("guard", "training", "--reserved", "edited", code=3).err
    )


def test_a_record_with_no_place_does_not_pass_or_hide_a_leak(jobs, study, frozen):
    with study.edit_manifest("training") as records:
        records[0]["georeference"] = None
    assert "--table of centres" in jobs.here("guard", "training", "--reserved", frozen, code=2).err
    with study.edit_manifest("training") as records:
        records[5]["georeference"]["transform"][5] = 5_601_000
    assert "inside the buffer" in jobs.here("guard", "training", "--reserved", frozen, code=4).err


@pytest.mark.parametrize(
    ("buffer", "unplaced", "shown", "caution"),
    [
        (0, "training", "No distance is known", "requires no distance"),
        (5000, "candidates", "The nearest is 20,0", "1 of its unselected candidates have no place"),
    ],
)
def test_a_distance_that_cannot_be_checked_is_said_so(jobs, study, buffer, unplaced, shown, caution):
    with study.edit_manifest(unplaced) as records:
        records[0]["georeference"] = None
    study.unselect(UNSELECTED)
    with study.edit("protocol.json") as protocol:
        protocol["minimum_reference_distance_m"] = buffer
    jobs.here("submit", "freeze-positive-holdout", "--out=frozen", "--workers=1")
    done = jobs.here("guard", "training", "--reserved", "frozen")
    assert "all 9 reserved crops" in done.out and shown in done.out and caution in done.err
    with study.edit_manifest("training") as records:
        records[5]["id"] = UNSELECTED
    assert "shares the id" in jobs.here("guard", "training", "--reserved", "frozen", code=4).err
