"""Real GeoTIFFs and unchanged exports."""

import csv
import json

import pytest
from PIL import Image
from scipy import ndimage

from tests.support.studies import import_review, marked, pixels_of


@pytest.fixture
def against_blanks(jobs, shared_data, tmp_path):
    def run(export, sizes, *flags, out="review-a.json", code=0):
        if not (tmp_path / "holdout").exists():
            for name, size in sizes.items():
                Image.new("RGB", size).save(tmp_path / name)
            jobs.here("import", "images", ".", "--gsd", "1", "--out", "holdout")
        done = import_review(jobs, shared_data / "annotations" / export, *flags, out=out, code=code)
        return done.err if code else marked(tmp_path, review=out)

    return run


def test_four_commands_lead_from_geotiffs_to_a_report(jobs, shared_data, tmp_path):
    raw = shared_data / "pv-raw"
    jobs.here("import", "images", raw / "bozen", raw / "naturns", "--out", "holdout")
    flags = "--exclude", shared_data / "pv-pilot/training", "--single-reviewer", "--complete-labels"
    jobs.here("register", "holdout", f"--model=candidate={raw / 'model'}", *flags)
    import_review(jobs, raw / "solar.geojson")
    report = jobs.here("submit", "positive-holdout", "--out", "report", "--json", "--workers", "1").json()
    rows = csv.DictReader((raw / "expected.csv").read_text().splitlines())
    expected = {row["id"]: int(row["pv_pixels"]) for row in rows if row["town"] in ("bozen", "naturns")}
    assert {path.stem: pixels_of(path).sum() for path in tmp_path.glob("report/frozen/masks/*")} == expected
    assert report["samples"] == 18 and report["results"]["candidate"]["totals"]["pixel_iou"] > 0.5


def test_a_neighbouring_town_is_refused_in_metres_on_the_ground(jobs, shared_data):
    jobs.here("import", "images", shared_data / "pv-raw/tramin", "--out", "holdout")
    jobs.here("import", "images", shared_data / "pv-raw/neumarkt", "--split", "train", "--out", "training")
    error = jobs.here("register", "holdout", "--exclude", "training", "--model", "m=absent", code=4).err
    # 2,099 map units at 46.35° north.
    assert "neumarkt_1253921_5835348: lies 1,451.7 m from the held-out tramin_1251822_5835315" in error


def test_cvats_export_imports_once_repaired(against_blanks, shared_data):
    export = json.loads((shared_data / "annotations/cvat-coco/instances_default.json").read_text())
    sizes = {each["file_name"]: (each["width"], each["height"]) for each in export["images"]}
    assert "--repair" in against_blanks("cvat-coco", sizes, code=2)
    pixels = sum(each.sum() for each in against_blanks("cvat-coco", sizes, "--repair").values())
    assert pixels == pytest.approx(sum(each["area"] for each in export["annotations"]), rel=0.03)


def test_labelmes_two_forms_differ_only_on_the_outline(against_blanks):
    sizes, flags = {"2011_000003.jpg": (500, 338)}, ("--positive", "person")
    (own,) = against_blanks("labelme-GPL/2011_000003.json", sizes, *flags).values()
    (coco,) = against_blanks("labelme-GPL/coco_from_labelme.json", sizes, *flags, out="b.json").values()
    outline = ndimage.maximum_filter(own, 5) & ~ndimage.minimum_filter(own, 5)
    assert own.sum() > 30_000 and not ((own != coco) & ~outline).any()


def test_every_shape_of_labelme_imports(against_blanks):
    flags = [f"--positive={label}" for label in ("rectangle", "circle", "polygon", "octagon")]
    (mask,) = against_blanks("labelme-GPL/primitives.json", {"primitives.jpg": (560, 450)}, *flags).values()
    assert ndimage.label(mask)[1] == 5 and mask[355, 467] and not mask[306, 418]


def test_label_studios_export_imports(against_blanks):
    (mask,) = against_blanks("label-studio/data_polygons.json", {"000000000025.jpg": (640, 426)}).values()
    columns = mask.any(axis=0).nonzero()[0]
    assert (columns.min(), columns.max()) == pytest.approx((0.6 * 640, 0.9046 * 640), abs=2)
