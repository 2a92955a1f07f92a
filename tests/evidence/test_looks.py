"""Another cut of the same imagery is a look at the same held-out items."""

import json

import numpy as np
import pytest
from PIL import Image

from tests.support.studies import import_review, manifest_of, noise, write_raster

EAST, NORTH = 420_000, 5_600_000


@pytest.fixture
def evaluate(jobs, tmp_path):
    """From an image to a report, in a folder of its own and one shared store. Gives the earlier runs."""

    def run(name, image, tile):
        folder = tmp_path / name
        (folder / "labels").mkdir(parents=True)
        study = jobs.using(folder)
        resolution = ["--gsd", "0.1"] if image.suffix == ".png" else []
        study("import", "images", image, "--tile", tile, *resolution, "--out", "holdout")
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
