"""Images that overlap a held-out crop: those that are leaks, and those that the buffer allows."""

import json

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jobs.formats import ground
from jobs.formats.snapshot import Georeference
from jobs.positive_holdout.freeze.offering import open_snapshot
from jobs.positive_holdout.separation.footprints import Footprint
from jobs.positive_holdout.separation.identity import identity_of
from jobs.positive_holdout.separation.leakage import check_separation
from jobs.positive_holdout.separation.overlaps import HeldOutGround
from services.errors import GateError
from tests.support.studies import Study, import_review, noise, write_raster

FREEZE = "submit", "freeze-positive-holdout", "--json"
OVERLAP = "75.0% of roof, most of it in older"


def test_a_crop_inside_a_larger_reference_image_is_a_leak(jobs, tmp_path):
    write_raster(tmp_path / "in/scene.tif", noise((3, 64, 64)), pixel=500)
    write_raster(tmp_path / "later/year.tif", noise((3, 64, 16), 1), pixel=500)
    jobs.here("import", "images", "in", "--tile", "16", "--group-tiles", "1", "--out", "tiles")
    for name in ("in", "later"):
        jobs.here("import", "images", name, "--split", "train", "--out", f"whole-{name}")
    tiles, same_file, same_ground = (
        open_snapshot(tmp_path / name) for name in ("tiles", "whole-in", "whole-later")
    )
    corner, beside = (identity_of(tiles.records[f"scene-r000-c00{column}"], tiles) for column in (0, 1))

    for reference, buffer_metres in ((same_file, 0), (same_ground, 5000)):
        with pytest.raises(GateError, match="its image overlaps the held-out scene-r000-c000"):
            check_separation([corner], reference, buffer_metres)
    assert check_separation([beside], same_ground, 5000).nearest_metres[0] > 14_000
    assert check_separation([corner], same_ground, 0).nearest_metres[0] > 11_000

    manifest = tmp_path / "tiles/manifest.jsonl"
    manifest.write_text("".join(manifest.read_text().splitlines(keepends=True)[1:]))
    (tmp_path / "tiles/provenance/samples.jsonl").unlink()
    assert check_separation([corner], open_snapshot(tmp_path / "tiles"), 5000).records == 15


def test_two_files_that_overlap_by_three_quarters_pass_a_buffer_of_0_and_everyone_says_so(jobs, tmp_path):
    write_raster(tmp_path / "in/roof.tif", noise((3, 32, 32)))
    write_raster(tmp_path / "seen/older.tif", noise((3, 32, 32), 1), east=420_000.8)
    (tmp_path / "masks").mkdir()
    Image.fromarray(np.eye(32, dtype=np.uint8)).save(tmp_path / "masks/roof.png")
    jobs("import", "images", "in", "--out", "holdout")
    jobs("import", "images", "seen", "--split", "train", "--out", "training")
    import_review(jobs, "masks", "--positive", "1")

    flags = "--exclude=training", "--minimum-reference-distance-m=0", "--complete-labels", "--single-reviewer"
    registered = jobs("register", "holdout", *flags, "--model=candidate=masks").out
    assert OVERLAP in registered and "No leak" not in registered
    assert OVERLAP in jobs("submit", "positive-holdout", "--out", "out").out
    guarded = jobs("guard", "training", "--reserved", "out").out
    assert OVERLAP in guarded and "clear" not in guarded

    freeze = json.loads((tmp_path / "out/frozen/provenance/positive-holdout-freeze.json").read_text())
    (overlap,) = freeze["reference_overlaps"]
    assert overlap.pop("reference_dataset_fingerprint") in freeze["reference_dataset_fingerprints"]
    assert overlap == {"id": "roof", "share": 0.75, "reference_id": "older"}
    jobs("submit", "evaluate-positive-holdout", "out", "--model=candidate=masks", "--out", "later")
    for bundle in (tmp_path / "out", tmp_path / "later"):
        report = json.loads((bundle / "positive-evaluation-report.json").read_text())
        assert any(OVERLAP in limitation for limitation in report["limitations"])
        page = (bundle / "report.html").read_text()
        assert page.index(OVERLAP) < page.index('<div class="cards">') and "<td>75.0%</td>" in page
        jobs("verify", bundle, "--recompute")


def at(east, north=0, pixel=0.1):
    """Metres from the first corner of south-01-1, which is 6.4 m wide."""
    return {"crs": "EPSG:25832", "transform": [pixel, 0, 420_000 + east, 0, -pixel, 5_600_000 + north]}


def in_crs(crs, east):
    """`at(east)` as it lies in another CRS, where it is turned and stretched."""
    move = pyproj.Transformer.from_crs("EPSG:25832", crs, always_xy=True).transform
    corners = [move(420_000 + east + x, 5_600_000 - y) for x, y in ((0, 0), (6.4, 0), (0, 6.4))]
    origin, right, below = np.array(corners)
    transform = np.column_stack([(right - origin) / 64, (below - origin) / 64, origin])
    return {"crs": crs, "transform": transform.ravel().tolist()}


LARGE = {"width": 20_000, "height": 20_000, "gsd_m": 1}


@pytest.mark.parametrize(
    ("buffer", "changes", "share"),
    [
        pytest.param(0, [{"georeference": at(6.4)}], None, id="adjoining"),
        pytest.param(0, [{"georeference": in_crs("EPSG:3857", 6.4)}], None, id="adjoining in another CRS"),
        pytest.param(0, [{"georeference": at(6.3)}], 1 / 64, id="one column"),
        pytest.param(4, [{"georeference": at(4.8)}], 0.25, id="a small buffer"),
        pytest.param(0, [{"georeference": at(3.2)}, {"georeference": at(0, 3.2)}], 0.75, id="two images"),
        pytest.param(0, [{"georeference": in_crs("EPSG:3857", 1.6)}], 0.75, id="Mercator"),
        pytest.param(0, [{"georeference": in_crs("EPSG:4326", 1.6)}], 0.75, id="degrees"),
        pytest.param(
            5000, [{"georeference": at(1.6 - 20_000, 1, 1), **LARGE}], 0.25, id="a large image's edge"
        ),
    ],
)
def test_every_overlap_that_passes_is_measured(jobs, tmp_path, buffer, changes, share):
    study = Study(tmp_path)
    with study.edit_manifest("training") as records:
        for record, change in zip(records, changes, strict=False):
            record.update(change)
    with study.edit("protocol.json") as protocol:
        protocol["minimum_reference_distance_m"] = buffer
    report = jobs(*FREEZE).json()
    shares = {overlap["id"]: overlap["share"] for overlap in report["reference_overlaps"]}
    assert shares == pytest.approx({"south-01-1": share} if share else {}, abs=1e-5)
    codes = [each["code"] for each in report["limitation_codes"]]
    assert ("crops-overlap-reference" in codes) == bool(share)
    assert "crops-overlap-one-another" not in codes


def test_a_reference_that_is_known_by_its_centre_overlaps_too(jobs, tmp_path):
    study = Study(tmp_path)
    with study.edit_manifest("training") as records:
        records[0]["georeference"] = None
    with study.edit("protocol.json") as protocol:
        protocol["minimum_reference_distance_m"] = 0
    centre = ground.centre_degrees(Georeference(**at(1.6)), 64, 64)
    line = {"id": "north-01-1", "approximate_center": centre, "center_crs": "EPSG:4326"}
    (tmp_path / "training/provenance").mkdir()
    (tmp_path / "training/provenance/samples.jsonl").write_text(json.dumps(line))
    (overlap,) = jobs(*FREEZE).json()["reference_overlaps"]
    assert overlap["share"] == pytest.approx(0.75, abs=0.01)  # the map's north is a degree off the true one


@pytest.mark.parametrize(
    ("georeference", "crops"), [(at(6.4), 0), (at(3.2), 2), (in_crs("EPSG:32632", 3.2), 2)]
)
def test_selected_crops_that_overlap_one_another_are_counted(jobs, tmp_path, georeference, crops):
    study = Study(tmp_path)
    with study.edit_manifest("candidates") as records:
        records[3]["georeference"] = georeference
    with study.edit("protocol.json") as protocol:
        protocol["crs"] = ["EPSG:25832", "EPSG:32632"]
    values = {each["code"]: each["values"] for each in jobs(*FREEZE).json()["limitation_codes"]}
    assert values.get("crops-overlap-one-another") == ({"crops": 2, "first": "south-01-1"} if crops else None)


def footprint(column, row, width, height, crs="EPSG:25832", corner=(420_000, 5_600_000)):
    georeference = Georeference(crs=crs, transform=(0.1, 0, corner[0], 0, -0.1, corner[1]))
    return Footprint(georeference=georeference.moved(column, row), size=(width, height), diagonal_metres=9)


@given(st.lists(st.tuples(*[st.integers(-10, 10)] * 2, *[st.integers(1, 20)] * 2), max_size=4))
def test_a_share_agrees_with_a_count_of_pixels(images):
    held_out = HeldOutGround({"crop": footprint(0, 0, 8, 6)})
    shown = np.zeros((60, 60), dtype=bool)
    for index, (column, row, width, height) in enumerate(images):
        held_out.offer(f"image-{index}", footprint(column, row, width, height))
        shown[10 + row : 10 + row + height, 10 + column : 10 + column + width] = True
    share = shown[10:16, 10:18].mean()
    found = [overlap.share for overlap in held_out.overlaps()]
    assert found == pytest.approx([share] if share else [], abs=1e-5)


def test_longitudes_from_0_to_360_meet_those_from_minus_180():
    held_out = HeldOutGround({"crop": footprint(0, 0, 8, 6, "EPSG:4326", (-100, 40))})
    held_out.offer("image", footprint(4, 0, 8, 6, "EPSG:4326", (260, 40)))
    assert [overlap.share for overlap in held_out.overlaps()] == [0.5]
