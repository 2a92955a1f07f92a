import json

import numpy as np
import pyproj
import pytest
import shapely

from jobs.formats.transformations import warnings_of_import
from tests.support.exports import save
from tests.support.studies import import_review, noise, write_raster

BRITISH_GRID = "uk_os_OSTN15_NTv2_OSGBtoETRS.tif"
LONDON = 530_000, 180_000
SCILLY = 90_000, 10_500


@pytest.fixture
def moved(jobs, tmp_path):
    """Import a square in `labels_crs` onto an image in `crs`. Gives the review's record, and stderr."""

    def run(crs, corner, labels_crs="EPSG:4326", pixel=0.1):
        east, north = corner
        write_raster(tmp_path / "in/a.tif", noise((3, 16, 16)), east, north, crs, pixel)
        assert "datum" not in jobs.here("import", "images", "in", "--out", "holdout").err
        square = shapely.box(east, north - 8 * pixel, east + 8 * pixel, north)
        transformer = pyproj.Transformer.from_crs(crs, labels_crs, always_xy=True)
        square = shapely.transform(square, transformer.transform, interleaved=False)
        feature = {"type": "Feature", "geometry": square.__geo_interface__}
        (tmp_path / "labels.geojson").write_text(json.dumps(feature))
        done = import_review(jobs, "labels.geojson", "--crs", labels_crs)
        assert ": 64 target pixels" in done.out
        return json.loads((tmp_path / "review-a.json").read_text())["imported_from"], done.err

    return run


@pytest.mark.parametrize(("corner", "pixel"), [(LONDON, 0.1), (SCILLY, 3)])
def test_a_missing_grid_is_named_at_import_and_kept_in_the_review(moved, corner, pixel):
    record, said = moved("EPSG:27700", corner, pixel=pixel)
    (transformation,) = record["transformations"]
    assert transformation["accuracy_m"] == 2 and transformation["missing_grids"] == [BRITISH_GRID]
    (warning,) = warnings_of_import(record, "review-a.json")
    assert warning.code == "datum-grid-missing" and BRITISH_GRID in warning and BRITISH_GRID in said
    assert not pyproj.network.is_network_enabled()


@pytest.mark.parametrize(
    ("crs", "corner", "pixel", "accuracy"),
    [
        ("EPSG:25832", (420_000, 5_600_000), 0.1, 1),
        ("EPSG:3857", (1_250_000, 5_850_000), 0.1, 0),
        ("EPSG:2056", (2_600_000, 1_200_000), 0.1, 1),
        ("EPSG:27700", LONDON, 10, 2),
    ],
)
def test_ordinary_pairs_and_coarse_pixels_are_recorded_and_stay_quiet(moved, crs, corner, pixel, accuracy):
    record, said = moved(crs, corner, pixel=pixel)
    assert [each["accuracy_m"] for each in record["transformations"]] == [accuracy]
    assert not warnings_of_import(record, "review-a.json") and "datum" not in said


def test_labels_in_the_images_own_crs_are_not_transformed(moved):
    record, said = moved("EPSG:27700", LONDON, labels_crs="urn:ogc:def:crs:EPSG::27700")
    assert "transformations" not in record and "datum" not in said


def test_a_datum_with_no_known_shift_is_warned_of(moved):
    record, said = moved("EPSG:25832", (420_000, 5_600_000), labels_crs="+proj=longlat +ellps=intl")
    assert record["transformations"][0]["accuracy_m"] is None and "no datum shift" in said


@pytest.mark.parametrize("source", [["--split", "train"], ["in", "--gsd", "0.1"]])
def test_centres_that_a_table_gives_as_x_and_y_keep_their_transformation(jobs, tmp_path, source):
    save(tmp_path / "in/a.png", noise((16, 16, 3)))
    (tmp_path / "centres.csv").write_text("file,x,y\na.png,530000,180000\n")
    jobs.here("import", "images", *source, "--table", "centres.csv", "--crs", "EPSG:27700", "--out", "out")
    (found,) = json.loads((tmp_path / "out/provenance/import.json").read_text())["transformations"]
    assert (found["source"], found["accuracy_m"], found["missing_grids"]) == ("EPSG:27700", 2, [BRITISH_GRID])


def test_a_long_edge_keeps_to_its_parallel(jobs, tmp_path):
    east, north = pyproj.Transformer.from_crs(4326, 32632, always_xy=True).transform(9, 50)
    write_raster(tmp_path / "in/a.tif", noise((3, 16, 16)), east - 8, north + 8, "EPSG:32632", 1)
    jobs.here("import", "images", "in", "--out", "holdout")
    feature = {"type": "Feature", "geometry": shapely.box(8.5, 50, 9.5, 51).__geo_interface__}
    (tmp_path / "labels.geojson").write_text(json.dumps(feature))
    assert ": 128 target pixels" in import_review(jobs, "labels.geojson").out  # the northern half


def test_a_mask_in_web_mercator_lies_on_its_image(jobs, tmp_path):
    place = 1_250_000, 5_850_000, "EPSG:3857", 1
    write_raster(tmp_path / "in/a.tif", noise((3, 16, 16)), *place)
    write_raster(tmp_path / "masks/a.tif", np.tri(16, dtype=np.uint8)[np.newaxis], *place)
    jobs.here("import", "images", "in", "--out", "holdout")
    assert ": 136 target pixels" in import_review(jobs, "masks").out
