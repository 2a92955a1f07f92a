import json
import shutil

import pytest

from tests.support.program import WITH_TEST_HOOKS, Program, clean_environment
from tests.support.studies import Study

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
    watched = jobs.using(PYTHONPATH=WITH_TEST_HOOKS, TEST_OPEN_LOG=tmp_path / "opened")
    assert "clear of all 18 reserved crops" in watched("guard", "training", "--reserved", frozen, frozen).out
    assert ".png" not in (tmp_path / "opened").read_text()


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
