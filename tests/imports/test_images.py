import hashlib
import json
import math
import unicodedata

import numpy as np
import pytest
import rasterio.shutil
from PIL import Image, ImageOps

from jobs.formats.regions import flags_of
from tests.support.exports import save
from tests.support.program import snapshot_of
from tests.support.studies import import_review, manifest_of, noise, pixels_of, write_raster


@pytest.fixture
def imported(jobs, tmp_path):
    def run(*flags, code=0):
        done = jobs.here("import", "images", *flags, "--out", "out", code=code)
        assert (tmp_path / "out").exists() == (code == 0) and not list(tmp_path.glob(".partial*"))
        return done.err if code else manifest_of(tmp_path / "out")

    return run


def test_web_mercator_gets_its_true_resolution_and_keeps_its_bytes(imported, tmp_path):
    write_raster(tmp_path / "in/oslo/a.tif", noise((3, 32, 32)), 1e6, 8_399_738, "EPSG:3857", pixel=1)
    write_raster(tmp_path / "in/quito/b.TIF", noise((3, 32, 32), 1), 1e6, 0, "EPSG:3857", pixel=1)
    (tmp_path / "in/oslo/._a.tif").write_bytes(b"left by macOS")
    records = imported("in")
    assert {crop: each["spatial_group"] for crop, each in records.items()} == {"a": "oslo", "b": "quito"}
    assert [each["gsd_m"] for each in records.values()] == pytest.approx([0.5, 1], rel=0.005)
    assert (tmp_path / "out" / records["a"]["image"]).read_bytes() == (
        tmp_path / "in/oslo/a.tif"
    ).read_bytes()


def test_a_sparse_tiff_keeps_its_empty_blocks(imported, tmp_path):
    bands = noise((3, 32, 32))
    bands[:, :16, :16] = 0
    write_raster(tmp_path / "in/a.tif", bands, tiled=True, blockxsize=16, blockysize=16, sparse_ok=True)
    assert (pixels_of(tmp_path / "out" / imported("in")["a"]["image"]) == np.moveaxis(bands, 0, -1)).all()


def test_tiles_lie_in_their_place_and_padding_is_marked(imported, tmp_path):
    bands = noise((3, 40, 70))
    write_raster(tmp_path / "in/ortho.tif", bands)
    records = imported("in", "--tile", "32", "--group-tiles", "2")
    corner = records["ortho-r001-c002"]
    assert len(records) == 6 and len({each["spatial_group"] for each in records.values()}) == 2
    assert corner["georeference"]["transform"] == pytest.approx(
        [0.1, 0, 420_006.4, 0, -0.1, 5_599_996.8], abs=1e-6
    )
    assert (
        pixels_of(tmp_path / "out" / corner["image"])[:8, :6] == np.moveaxis(bands, 0, -1)[32:, 64:]
    ).all()
    no_data = flags_of(corner["no_data_runs"], (32, 32))
    assert no_data.sum() == 32 * 32 - 48 and not no_data[:8, :6].any()


def test_edge_tiles_and_empty_ones_can_be_left_out_and_are_counted(imported, tmp_path):
    bands = noise((3, 40, 70))
    bands[:, :, :34], bands[0, 5, 40] = 0, 0
    write_raster(tmp_path / "in/ortho.tif", bands, nodata=0)
    (record,) = imported("in", "--tile", "32", "--edge", "skip").values()
    assert flags_of(record["no_data_runs"], (32, 32)).sum() == 64  # one band at 0 is still data
    skipped = json.loads((tmp_path / "out/provenance/import.json").read_text())["skipped"]
    assert skipped == {"crops that hold no data": 1, "tiles that pass an image's edge": 4}


@pytest.mark.parametrize(
    ("bands", "profile", "message", "flags", "expected"),
    [
        (noise((3, 16, 16), 0, "uint16", 511), {}, "is 16-bit", ["--range", "0,510"], lambda x: x / 2),
        (noise((4, 16, 16)), {}, "near infrared", ["--bands", "3,2,1"], lambda x: x[2::-1]),
        (
            noise((4, 16, 16)),
            {"photometric": "minisblack"},
            "has 4 bands",
            ["--bands", "1,2,3"],
            lambda x: x[:3],
        ),
        (noise((1, 16, 16)), {}, "is grey", ["--bands", "1,1,1"], lambda x: x[[0, 0, 0]]),
    ],
)
def test_other_pixels_are_refused_by_name_until_a_rule_is_given(
    imported, tmp_path, bands, profile, message, flags, expected
):
    write_raster(tmp_path / "in/a.tif", bands, **profile)
    error = imported("in", code=2)
    assert "in/a.tif" in error and message in error and flags[0] in error
    pixels = pixels_of(tmp_path / "out" / imported("in", *flags)["a"]["image"])
    assert np.abs(np.moveaxis(pixels, -1, 0) - expected(bands).astype(float)).max() <= 0.5
    assert len(json.loads((tmp_path / "out/provenance/import.json").read_text())["rules"]) == 1


def test_a_clear_alpha_is_no_data_and_a_world_file_places_a_png(imported, tmp_path):
    pixels = noise((16, 16, 4))
    pixels[..., 3] = 255 * (np.arange(16) > 2)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    assert "--gsd" in imported("a.png", code=2)
    (tmp_path / "a.pgw").write_text("0.2\n0\n0\n-0.2\n420000.1\n5599999.9\n")
    assert "--crs" in imported("a.png", code=2)
    record = imported("a.png", "--crs", "EPSG:25832")["a"]
    assert record["georeference"]["transform"] == pytest.approx(
        [0.2, 0, 420_000, 0, -0.2, 5_600_000], abs=1e-6
    )
    assert flags_of(record["no_data_runs"], (16, 16)).sum() == 48


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_one_truncated_image_stops_the_whole_import(imported, tmp_path, suffix):
    for name in "ab":
        Image.fromarray(noise((64, 64, 3))).save(path := tmp_path / f"{name}.{suffix}")
    path.write_bytes(path.read_bytes()[:-900])
    assert f"b.{suffix}: the image is truncated" in imported(".", "--gsd", "1", code=2)


def save_turned(path, pixels, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save(path, exif=exif)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_photograph_is_turned_as_a_viewer_shows_it_before_it_is_cut(imported, tmp_path, orientation):
    save_turned(tmp_path / "a.png", noise((24, 40, 3)), orientation)
    with Image.open(tmp_path / "a.png") as stored:
        shown = np.asarray(ImageOps.exif_transpose(stored))
    for record in imported("a.png", "--gsd", "1", "--tile", "16").values():
        left, top = record["imported_from"]["at"]
        expected = shown[top : top + 16, left : left + 16]
        height, width, _ = expected.shape
        assert (pixels_of(tmp_path / "out" / record["image"])[:height, :width] == expected).all()
        assert record["imported_from"]["size"] == [shown.shape[1], shown.shape[0]]


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
@pytest.mark.parametrize(("orientation", "size"), [("shown", (16, 32)), ("stored", (32, 16))])
def test_orientation_can_be_left_as_stored(imported, tmp_path, suffix, orientation, size):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :16] = 250
    save_turned(tmp_path / f"a.{suffix}", pixels, 6)
    record = imported(f"a.{suffix}", "--gsd", "1", "--orientation", orientation)["a"]
    crop = pixels_of(tmp_path / "out" / record["image"])
    assert (record["width"], record["height"]) == size
    assert crop[:16, :16].min() > 200 and crop[-1, -1].max() < 50


def test_a_turned_photograph_with_a_world_file_is_not_guessed(imported, tmp_path):
    save_turned(tmp_path / "a.jpg", noise((16, 32, 3)), 6)
    (tmp_path / "a.jgw").write_text("0.2\n0\n0\n-0.2\n420000.1\n5599999.9\n")
    assert "--orientation stored" in imported("a.jpg", "--crs", "EPSG:25832", code=2)
    assert imported("a.jpg", "--crs", "EPSG:25832", "--orientation", "stored")["a"]["width"] == 32


@pytest.mark.parametrize("kept", [0.3, 0.76, 0.99])
def test_a_tiled_jpeg_2000_that_was_cut_short_is_refused(imported, tmp_path, monkeypatch, kept):
    monkeypatch.setenv("GDAL_NUM_THREADS", "4")
    write_raster(tmp_path / "a.tif", noise((3, 128, 128)))
    path = tmp_path / "a.jp2"
    lossless_tiles = {"reversible": "YES", "quality": 100, "blockxsize": 32, "blockysize": 32}
    rasterio.shutil.copy(tmp_path / "a.tif", path, driver="JP2OpenJPEG", **lossless_tiles)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(kept * len(whole))])
    assert "truncated" in imported("a.jp2", code=2)
    assert "truncated" in imported("a.jp2", "--tile", "64", code=2)


def test_jpeg_2000_keeps_its_pixels_and_its_place(imported, tmp_path):
    bands = noise((3, 64, 64))
    write_raster(tmp_path / "a.tif", bands)
    (tmp_path / "in").mkdir()
    path = tmp_path / "in/a.jp2"
    rasterio.shutil.copy(tmp_path / "a.tif", path, driver="JP2OpenJPEG", reversible="YES", quality=100)
    whole = path.read_bytes()
    path.write_bytes(whole[:-900])
    assert "truncated" in imported("in", code=2)
    path.write_bytes(whole)
    record = imported("in")["a"]
    assert record["georeference"] == {"crs": "EPSG:25832", "transform": [0.1, 0, 420_000, 0, -0.1, 5_600_000]}
    assert (pixels_of(tmp_path / "out" / record["image"]) == np.moveaxis(bands, 0, -1)).all()


@pytest.mark.parametrize(
    ("name", "order", "crop"),
    [
        ("17/70406/42987.png", "z/x/y", "17-70406-42987"),
        ("17/42987/70406@2x.png", "z/y/x", "17-42987-70406@2x"),
        ("17/70406/88084.png", "z/x/-y", "17-70406-88084"),
        ("tile-70406-42987-17.png", "x/y/z", "tile-70406-42987-17"),
        ("2020_z17_x70406_y42987.png", "z/x/y", "2020_z17_x70406_y42987"),
    ],
)
def test_a_web_maps_tile_is_placed_by_its_name(imported, tmp_path, name, order, crop):
    save(tmp_path / "tiles" / name, noise((32, 32, 3)))
    assert "--xyz" in imported("tiles", code=2)
    record = imported("tiles", "--xyz", order)[crop]
    centre = json.loads((tmp_path / "out/provenance/samples.jsonl").read_text())["approximate_center"]
    longitude = 70406.5 / 2**17 * 360 - 180
    latitude = math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * 42987.5 / 2**17))))
    assert centre == pytest.approx([longitude, latitude], abs=1e-7)
    assert record["gsd_m"] == pytest.approx(40_075_017 * math.cos(math.radians(latitude)) / 2**22, rel=0.005)


def test_tiles_that_gdal2tiles_counted_from_the_south_are_not_placed_from_the_north(imported, tmp_path):
    save(tmp_path / "tiles/17/70406/88084.png", noise((32, 32, 3)))
    (tmp_path / "tiles/tilemapresource.xml").write_text("<TileMap/>")
    assert "Give --xyz z/x/-y" in imported("tiles/17", "--xyz", "z/x/y", code=2)
    (record,) = imported("tiles/17", "--xyz", "z/x/-y").values()
    assert record["georeference"]["transform"][5] > 0


def test_web_tiles_have_one_zoom_groups_in_blocks_and_their_own_masks(jobs, imported, tmp_path):
    for name in ("9/260/170", "9/261/171", "9/262/172", "8/130/85"):
        save(tmp_path / f"tiles/{name}.png", noise((16, 16, 3)))
    assert "the zooms 8, 9" in imported("tiles", "--xyz", "z/x/y", code=2)
    assert "is no tile" in imported("tiles/9", "--xyz", "x/y/z", code=2)
    records = imported("tiles/9", "--xyz", "z/x/y", "--group-tiles", "2")
    groups = [record["spatial_group"] for record in records.values()]
    assert groups == ["block-9-130-85", "block-9-130-85", "block-9-131-86"]
    for name in ("9/260/170", "9/300/171"):  # the second lies in the row of one of ours, and elsewhere
        save(tmp_path / f"masks/{name}.png", np.ones((16, 16)))
    assert "256 target pixels" in import_review(jobs, "masks", "--missing", "defer", dataset="out").out


def test_each_tile_records_its_source_and_its_window_whatever_its_size(jobs, tmp_path):
    write_raster(tmp_path / "in/a.tif", noise((3, 64, 64)))
    source = hashlib.sha256((tmp_path / "in/a.tif").read_bytes()).hexdigest()
    for side, corners in ((64, [[0, 0]]), (32, [[0, 0], [32, 0], [0, 32], [32, 32]])):
        jobs.here("import", "images", "in", "--tile", side, "--out", f"by-{side}")
        origins = [record["imported_from"] for record in manifest_of(tmp_path / f"by-{side}").values()]
        assert [(origin["sha256"], origin["at"]) for origin in origins] == [(source, at) for at in corners]
    (recorded,) = json.loads((tmp_path / "by-32/provenance/import.json").read_text())["transformations"]
    assert (recorded["source"], recorded["target"], recorded["accuracy_m"]) == ("EPSG:25832", "EPSG:4326", 1)


def test_groups_come_from_a_pattern_or_a_table_and_equal_names_get_distinct_ids(jobs, imported, tmp_path):
    for seed, name in enumerate(["x/east_1.tif", "y/east_1.tif", "y/west_2.tif"]):
        write_raster(tmp_path / "in" / name, noise((3, 16, 16), seed))
    groups = {
        crop: each["spatial_group"] for crop, each in imported("in", "--group-pattern", "(.+)_").items()
    }
    assert groups == {"x-east_1": "east", "y-east_1": "east", "west_2": "west"}
    (tmp_path / "groups.csv").write_text(
        "File;Group;Buildings\nx\\east_1.tif;A;7|8\ny/east_1;B;\nWEST_2;B;9\n"
    )
    jobs.here("import", "images", "in", "--table", "groups.csv", "--out", "other")
    found = [
        (each["spatial_group"], each["building_ids"]) for each in manifest_of(tmp_path / "other").values()
    ]
    assert found == [("A", ["7", "8"]), ("B", []), ("B", ["9"])]


def test_a_group_that_is_written_as_7_and_as_7_point_0_is_refused(imported, tmp_path):
    for seed, name in enumerate(["a.tif", "b.tif"]):
        write_raster(tmp_path / "in" / name, noise((3, 16, 16), seed))
    (tmp_path / "groups.csv").write_text("file,group\na.tif,7\nb.tif,7.0\n")
    assert "has both '7' and '7.0'" in imported("in", "--table", "groups.csv", code=2)
    (tmp_path / "sites.csv").write_text("lon,lat,group\n0,0,7\n1,1,7.0\n")
    assert "has both '7' and '7.0'" in imported("--table", "sites.csv", "--split", "train", code=2)


def test_a_code_for_no_place_is_not_projected(imported, tmp_path):
    (tmp_path / "sites.csv").write_text("x,y\n500000,5600000\n-9999,-9999\n")
    message = imported("--table", "sites.csv", "--split", "train", "--crs", "EPSG:25832", code=2)
    assert "row 3, column x: '-9999' looks like a code" in message


def test_coordinates_alone_make_a_reference(imported, tmp_path):
    (tmp_path / "sites.csv").write_text("x,y\n500000,0\n")
    assert "--crs" in imported("--table", "sites.csv", "--split", "train", code=2)
    assert (
        imported("--table", "sites.csv", "--split", "train", "--crs", "EPSG:32632")["out-1"]["split"]
        == "train"
    )
    centre = json.loads((tmp_path / "out/provenance/samples.jsonl").read_text())["approximate_center"]
    assert centre == pytest.approx([9, 0])


def test_an_import_replaces_nothing(jobs, imported, tmp_path):
    write_raster(tmp_path / "in/a.tif", noise((3, 16, 16)))
    imported("in")
    before = snapshot_of(tmp_path)
    assert "already exists" in jobs.here("import", "images", "in", "--out", "out", code=2).err
    assert snapshot_of(tmp_path) == before


def test_accents_as_macos_stores_them_still_match_and_still_leak(jobs, tmp_path):
    stored = unicodedata.normalize("NFD", "Süd")
    for seed, name in enumerate([f"{stored} 1", "other"]):
        write_raster(tmp_path / f"{stored}/{name}.tif", noise((3, 16, 16), seed))
    (tmp_path / "masks").mkdir()
    Image.new("L", (16, 16), 1).save(tmp_path / "masks/Süd 1.png")
    (tmp_path / "chosen.csv").write_text("id\nsüd\xa01\n")
    (tmp_path / "sites.csv").write_text("lon,lat,group\n0,0,Süd\n")
    jobs.here("import", "images", stored, "--out", "holdout")
    jobs.here("import", "images", "--table", "sites.csv", "--split", "train", "--out", "training")
    assert "256 target pixels" in import_review(jobs, "masks", "--missing", "defer").out
    register = "register", "holdout", "--model=m=masks", "--select", "chosen.csv"
    assert "shares the spatial group" in jobs.here(*register, "--exclude", "training", code=4).err
    assert "Holdout: 1 crops" in jobs.here(*register).out


def test_two_ways_to_group_are_refused(imported):
    assert "Give one" in imported("in", "--tile=32", "--group-tiles=2", "--group-pattern=(.)", code=2)
