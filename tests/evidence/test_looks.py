"""Another cut of the same imagery is a look at the same held-out items."""

import json
import tarfile
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from jobs.formats.patches import patch_digests
from jobs.positive_holdout.looks import crops_to_open
from tests.evidence.every_bundle import RELEASED
from tests.support.studies import import_review, manifest_of, noise, write_raster

EAST, NORTH = 420_000, 5_600_000


@pytest.fixture
def evaluate(jobs, tmp_path):
    """From an image to a report, in a folder of its own and one shared store. Gives the earlier runs."""

    def run(name, image, tile, *flags):
        folder = tmp_path / name
        (folder / "labels").mkdir(parents=True)
        study = jobs.using(folder)
        resolution = ["--gsd", "0.1"] if image.suffix == ".png" else []
        study("import", "images", image, "--tile", tile, *resolution, *flags, "--out", "holdout")
        for crop in manifest_of(folder / "holdout"):
            Image.fromarray(np.tri(tile, dtype=np.uint8)).save(folder / f"labels/{crop}.png")
        model = "--model=candidate=labels"
        study("register", "holdout", model, "--complete-labels", "--single-reviewer")
        import_review(study, "labels")
        study("submit", "positive-holdout", "--out", "report")
        looks = json.loads((folder / "report/run.json").read_text())["history"]["earlier_looks"]
        return [look["shared"] for look in looks if look["kind"] == "run"]

    return run


def orthophoto(path, east=EAST, seed=0, **place):
    write_raster(path, noise((3, 64, 128), seed), east, NORTH, **place)
    return path


def test_another_tiling_of_a_geotiff_is_an_earlier_look(evaluate, tmp_path):
    image = orthophoto(tmp_path / "ortho.tif")
    assert evaluate("coarse", image, 64) == []
    assert evaluate("fine", image, 32) == [{"source images": 1, "places": 8}]
    assert "places: 8" in (tmp_path / "fine/report/report.html").read_text()


def test_other_imagery_counts_where_it_covers_the_same_ground_and_not_next_door(evaluate, tmp_path):
    evaluate("first", orthophoto(tmp_path / "first.tif"), 64)
    assert evaluate("next-door", orthophoto(tmp_path / "west.tif", EAST - 12.8, seed=1), 64) == []
    assert evaluate("later", orthophoto(tmp_path / "later.tif", EAST + 6.4, seed=2), 32) == [{"places": 4}]


def test_another_tiling_of_a_photograph_with_no_place_is_an_earlier_look(evaluate, tmp_path):
    image = tmp_path / "photograph.png"
    Image.fromarray(noise((64, 128, 3))).save(image)
    evaluate("coarse", image, 64)
    assert evaluate("fine", image, 32) == [{"source images": 1}]


@pytest.mark.parametrize("first", ["photograph.png", "ortho.tif"])
def test_the_same_pixels_in_another_file_and_tiling_are_an_earlier_look(evaluate, tmp_path, first):
    pixels = np.moveaxis(noise((3, 64, 128)), 0, -1)
    orthophoto(tmp_path / "ortho.tif")
    Image.fromarray(pixels).save(tmp_path / "photograph.png")
    Image.fromarray(pixels).save(tmp_path / "again.png", compress_level=0)
    evaluate("coarse", tmp_path / first, 64)
    [shared] = evaluate("fine", tmp_path / "again.png", 40)
    assert list(shared) == ["patches"]


def test_patches_that_the_second_release_recorded_still_find_a_copy(evaluate, jobs, tmp_path):
    with tarfile.open(RELEASED / "0.2.0-additions.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "ledger/store").rename(jobs.environment["JOBS_STORE"])
    with Image.open(tmp_path / "ledger/photograph.png") as photograph:
        photograph.save(tmp_path / "again.png", compress_level=0)
    [shared] = evaluate("fine", tmp_path / "again.png", 40)
    assert list(shared) == ["patches"]


@pytest.mark.parametrize(("crops", "opened"), [(0, 0), (10, 10), (32, 32), (300, 32)])
def test_a_large_holdout_is_known_by_a_sample_from_its_start_to_its_end(crops, opened):
    records = [SimpleNamespace(number=n, width=512, height=512, georeference=None) for n in range(crops)]
    numbers = [record.number for record in crops_to_open(records)]
    assert len(numbers) == opened
    assert not crops or (numbers[0] == 0 and numbers[-1] >= 0.9 * crops)


def test_plain_patches_tell_of_no_image():
    assert patch_digests(np.full((64, 64, 3), 255, np.uint8), (0, 0)) == []


def test_photographs_of_one_recorded_place_are_an_earlier_look(evaluate, tmp_path):
    (tmp_path / "places.csv").write_text("file,lon,lat\n2020.png,7.9,50.7\n2024.png,7.9,50.7\n")
    looks = []
    for year in (2020, 2024):
        Image.fromarray(noise((32, 32, 3), year)).save(tmp_path / f"{year}.png")
        looks = evaluate(str(year), tmp_path / f"{year}.png", 32, "--table", tmp_path / "places.csv")
    assert looks == [{"places": 1}]


def test_another_model_on_ink_labels_that_were_saved_again_is_an_earlier_look(jobs, tmp_path):
    labels = noise((32, 32)) > 128
    np.save(tmp_path / "labels.npy", labels)
    Image.fromarray(labels).save(tmp_path / "labels.png")
    np.save(tmp_path / "mask.npy", np.ones_like(labels))
    for seed, name in enumerate(["labels.npy", "labels.png"], start=1):
        np.save(tmp_path / "scores.npy", noise((32, 32), seed))
        maps = "--prediction=scores.npy", f"--labels={name}", "--validation-mask=mask.npy"
        jobs("submit", "ink-validation", *maps, "--resamples=250", f"--out=out-{seed}", code=4)
    [look] = json.loads((tmp_path / "out-2/run.json").read_text())["history"]["earlier_looks"]
    assert look["shared"] == {"patches": 1}
    assert "publisher's own record" in (tmp_path / "out-2/report.html").read_text()
    verdict = jobs("verify", "out-2", "--recompute", "--json").json()
    assert any("How it differed" in line for line in verdict["not_established"])


def test_training_tiles_that_were_cut_from_a_held_out_crops_own_file_are_a_leak(evaluate, jobs, tmp_path):
    Image.fromarray(noise((64, 64, 3))).save(tmp_path / "photograph.png")
    evaluate("study", tmp_path / "photograph.png", 32)
    crop = tmp_path / "study/holdout/images/photograph-r001-c001.png"
    jobs("import", "images", crop, "--tile=16", "--gsd=0.1", "--split=train", "--out=training")
    error = jobs("guard", "training", "--reserved", "study/report", code=4).err
    assert "overlaps the held-out photograph-r001-c001" in error
