"""`submit map-sample`, against plain counts of the whole array."""

import hashlib
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import maximum_filter
from scipy.stats import chisquare

from jobs.map_accuracy.sampling import counting, spec
from jobs.map_accuracy.sampling.allocation import allocate
from jobs.map_accuracy.sampling.drawing import draw_numbers
from tests.map_accuracy.maps import (
    CLASSES,
    GRID,
    MAPPED,
    NAMES,
    NO_DATA,
    PIXEL_AREA,
    design_of,
    save,
    window_of,
)
from tests.support.forgery import forge
from tests.support.program import result_files

SAMPLE = "submit", "map-sample"


def places(design):
    return [(unit["id"], unit["stratum"], unit["column"], unit["row"]) for unit in design["units"]]


def test_it_counts_each_class_and_draws_by_the_documented_recipe(samples):
    design = design_of(samples / "pixels")
    assert design["no_data"]["pixels"] == 12 * 25
    for value, name in enumerate(NAMES):
        members = sorted(np.argwhere(value == MAPPED).tolist(), key=lambda place: (place[1] // 512, *place))
        assert design["strata"][name]["units"] == design["classes"][name]["pixels"] == len(members)
        assert design["classes"][name]["area"] == pytest.approx(len(members) * PIXEL_AREA, rel=1e-6)
        for step in range(10):
            digest = hashlib.sha256(f"0/{value}/{step}".encode()).hexdigest()
            other = step + int(digest, 16) % (len(members) - step)
            members[step], members[other] = members[other], members[step]
        drawn = [unit for unit in design["units"] if unit["stratum"] == name]
        assert sorted([unit["row"], unit["column"]] for unit in drawn) == sorted(members[:10])
        assert {unit["inclusion_probability"] for unit in drawn} == {10 / len(members)}


def test_every_set_of_units_is_as_likely_as_any_other():
    pairs = Counter(frozenset(draw_numbers(seed, "1", units=5, drawn=2)) for seed in range(3000))
    assert len(pairs) == 10 and chisquare(list(pairs.values())).pvalue > 0.01


def test_labellers_get_shuffled_places_and_nothing_of_the_map(samples):
    units = design_of(samples / "pixels")["units"]
    folder = samples / "pixels/for-labellers"
    about, _, points, (ids, references) = pyogrio.raw.read(folder / "units.gpkg")
    assert (about["crs"], list(ids), set(references)) == ("EPSG:32632", [u["id"] for u in units], {None})
    centres = [[GRID.c + 10 * unit["column"] + 5, GRID.f - 10 * unit["row"] - 5] for unit in units]
    assert shapely.get_coordinates(shapely.from_wkb(points)).tolist() == centres
    for file in folder.iterdir():
        assert not any(name.encode() in file.read_bytes() for name in NAMES)
    strata = [unit["stratum"] for unit in units]
    assert sum(map(str.__ne__, strata, strata[1:])) > 10


def test_tiles_are_stratified_by_their_share_and_carry_the_maps_pixels(samples):
    design = design_of(samples / "tiles")

    def stratum_of(tile):
        share = np.mean(tile[tile != NO_DATA] == 2)
        limits = {"no": 0, "up to 10%": 0.1, "10% to 50%": 0.5, "over 50%": 1}
        return next(f"{name} water" for name, limit in limits.items() if share <= limit)

    tiles = [
        MAPPED[top : top + 10, left : left + 10] for top in range(0, 43, 10) for left in range(0, 545, 10)
    ]
    expected = Counter(stratum_of(tile) for tile in tiles if (tile != NO_DATA).any())
    assert {name: stratum["units"] for name, stratum in design["strata"].items()} == expected
    _, _, outlines, _ = pyogrio.raw.read(samples / "tiles/for-labellers/units.gpkg")
    for unit, outline in zip(design["units"], shapely.from_wkb(outlines), strict=True):
        tile = MAPPED[window_of(unit)]
        assert (unit["stratum"], outline.area) == (stratum_of(tile), 100 * tile.size)
        with Image.open(samples / f"tiles/tiles/{unit['id']}.png") as picture:
            assert np.array_equal(picture, tile)


@pytest.mark.parametrize("flags", [["--target=2", "--buffer=5"], ["--tile=7"]])
def test_the_draw_depends_neither_on_shards_nor_on_files(jobs, tmp_path, monkeypatch, flags):
    tall = np.ascontiguousarray(MAPPED.T[::-1])
    lowest = np.finfo("float32").min
    save(tmp_path / "whole.tif", tall)
    save(
        tmp_path / "mosaic/a.tif",
        np.where(tall == NO_DATA, lowest, tall)[300:],
        top=300,
        nodata=float(lowest),
    )
    save(tmp_path / "mosaic/b.tif", tall[:310], tiled=True, blockxsize=16, blockysize=16)
    whole = jobs(*SAMPLE, "whole.tif", "--size=40", *flags, "--out=one", "--json").json()
    mosaic = jobs(*SAMPLE, "mosaic", "--size=40", *flags, "--json").json()
    assert (places(mosaic), mosaic["strata"]) == (places(whole), whole["strata"])

    monkeypatch.setattr(counting, "PIXELS_A_SHARD", 1)
    done = jobs.using(JOBS_STORE=tmp_path / "other")(*SAMPLE, "whole.tif", "--size=40", *flags, "--out=two")
    assert "count-map: 2 of 2" in done.err
    assert result_files(tmp_path / "one") == result_files(tmp_path / "two")


def test_a_region_may_be_a_bare_polygon(jobs, tmp_path, samples):
    outline = shapely.box(GRID.c + 1000, GRID.f - 300, GRID.c + 1500, GRID.f - 100)
    crs = {"type": "name", "properties": {"name": "EPSG:32632"}}
    (tmp_path / "region.geojson").write_text(json.dumps(outline.__geo_interface__ | {"crs": crs}))
    design = jobs(*SAMPLE, samples / "map.tif", "--region=region.geojson", "--size=9", "--json").json()
    assert design["population"]["pixels"] == 50 * 20


def test_a_region_a_second_raster_and_a_buffer_make_the_strata(jobs, tmp_path, samples):
    zones = np.full((43, 400), 300, "int16")
    zones[20:] = -4
    save(tmp_path / "zones.tif", zones, left=100)
    to_degrees = pyproj.Transformer.from_crs("EPSG:32632", "EPSG:4326", always_xy=True)

    def ring(left, top, right, bottom):
        corners = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
        edges = shapely.segmentize(shapely.LineString(corners), 10).coords
        return [to_degrees.transform(GRID.c + 10 * x, GRID.f - 10 * y) for x, y in edges]

    polygon = {"type": "Polygon", "coordinates": [ring(10, 5, 600, 40), ring(200, 10, 230, 30)]}
    (tmp_path / "region.geojson").write_text(json.dumps({"type": "Feature", "geometry": polygon}))
    flags = "--region=region.geojson", "--strata=zones.tif", "--stratum", "north=300", "south=-4"
    buffer = "--target=water", "--buffer=6", "--size=60", "--out=out", "--json"
    design = jobs(*SAMPLE, samples / "map.tif", *CLASSES, *flags, *buffer).json()

    expected = np.full(MAPPED.shape, "outside the strata")
    expected[:20, 100:500], expected[20:, 100:500] = "north", "south"
    expected[maximum_filter(MAPPED == 2, 13) & (MAPPED != 2)] = "near water"
    inside = np.zeros(MAPPED.shape, bool)
    inside[5:40, 10:] = True
    inside[10:30, 200:230] = False
    counted = inside & (MAPPED != NO_DATA)
    assert {name: each["units"] for name, each in design["strata"].items()} == Counter(expected[counted])
    assert design["no_data"]["pixels"] == 7 * 15
    assert design["strata"]["north"]["map"]["water"]["pixels"] == np.sum(
        MAPPED[counted & (expected == "north")] == 2
    )
    assert all(
        counted[row, column] and expected[row, column] == name for _, name, column, row in places(design)
    )
    assert "map-sample-region-beyond-map" in str(design["caution_codes"])
    jobs("verify", "out", "--recompute")


@pytest.mark.parametrize(
    ("crs", "grid"),
    [
        ("EPSG:4326", (0.5, 0, 170, 0, -0.5, 90)),
        ("EPSG:4326", (1e-4, 0, 10, 0, -1e-4, 60)),
        ("EPSG:3857", (20_000, 0, 0, 0, -20_000, 9_000_000)),
        ("EPSG:3413", (9000, 4000, -300_000, 4000, -9000, -1_500_000)),
        ("EPSG:2263", (0.1, 0, 1_000_000, 0, -0.1, 200_000)),  # in feet
    ],
)
def test_areas_are_true_in_any_crs(jobs, tmp_path, crs, grid):
    values = np.zeros((60, 60), np.uint8)
    values[:25, :35] = 1
    save(tmp_path / "map.tif", values, crs=crs, transform=rasterio.Affine(*grid))
    design = jobs(*SAMPLE, "map.tif", "--size=4", "--json").json()
    columns, rows = np.transpose(shapely.segmentize(shapely.box(0, 0, 35, 25), 0.1).exterior.coords)
    a, b, c, d, e, f = grid
    to_degrees = pyproj.Transformer.from_crs(crs, pyproj.CRS(crs).geodetic_crs, always_xy=True)
    outline = to_degrees.transform(a * columns + b * rows + c, d * columns + e * rows + f)
    area, _ = pyproj.Geod(ellps="WGS84").polygon_area_perimeter(*outline)
    assert design["classes"]["1"]["area"] == pytest.approx(abs(area), rel=1e-4)


def sizes(allocation, total, least=2, **more):
    return spec.Sizes(allocation=allocation, total=total, least=least, **{"given": {}, "expected": {}} | more)


def test_each_allocation_gives_its_textbook_sizes():
    units = {"a": 8000, "b": 1900, "c": 100}
    assert list(allocate(sizes("proportional", 200), units).values()) == [160, 38, 2]
    assert list(allocate(sizes("proportional", 129, least=30), units).values()) == [69, 30, 30]
    assert list(allocate(sizes("equal", 400), units).values()) == [150, 150, 100]
    expected = {"A": 0.1, "b": 0.5, "c": 0.5}  # the weights are 2400, 950 and 50
    assert list(allocate(sizes("neyman", 340, expected=expected), units).values()) == [240, 95, 5]


@given(st.lists(st.integers(1, 60), min_size=1, max_size=6), st.integers(1, 5), st.floats(0, 1))
def test_an_allocation_keeps_the_total_the_least_and_the_strata_sizes(counts, least, part):
    floors = [min(least, count) for count in counts]
    total = round(sum(floors) + part * (sum(counts) - sum(floors)))
    drawn = allocate(sizes("proportional", total, least), dict(zip("abcdef", counts, strict=False))).values()
    assert sum(drawn) == total
    assert all(low <= each <= high for low, each, high in zip(floors, drawn, counts, strict=True))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("map.tif", "--size 500"),
        ("map.tif --size 5", "3 strata with --least 2 need 6"),
        ("map.tif --size 9 --class a=0 b=1", "no name: 2"),
        ("map.tif --allocate 0=5 1=5", "the stratum '2' too"),
        ("map.tif --size 9 --allocation neyman", "--expect"),
        ("map.tif --size 9 --buffer 2", "--target"),
        ("map.tif --size 9 --buffer 2 --target 7", "no pixel has that class"),
        ("map.tif shifted.tif --size 9", "shifted.tif: has pixels of another size"),
        ("map.tif --strata degrees.tif --size 9", "degrees.tif: is in the CRS EPSG:4326"),
        ("scores.tif --size 9", "scores.tif: holds the value 0.25"),
        ("heights.tif --size 9", "more than 255 different values"),
        ("cut.tif --size 9", "cut.tif: the image is truncated"),
    ],
)
def test_bad_input_is_refused_by_name(jobs, tmp_path, samples, flags, message):
    shutil.copy(samples / "map.tif", tmp_path)
    (tmp_path / "cut.tif").write_bytes((samples / "map.tif").read_bytes()[:9000])
    save(tmp_path / "shifted.tif", MAPPED, left=0.5)
    save(tmp_path / "degrees.tif", MAPPED, crs="EPSG:4326")
    save(tmp_path / "scores.tif", np.full((4, 4), 0.25, "float32"))
    save(tmp_path / "heights.tif", np.arange(400, dtype="int16").reshape(20, 20))
    assert message in jobs(*SAMPLE, *flags.split(), "--out=out", code=2).err
    assert not (tmp_path / "out").exists()


def test_overlapping_files_count_once_and_their_disagreement_is_named(jobs, tmp_path):
    save(tmp_path / "a.tif", np.full((4, 4), 1, np.uint8))
    save(tmp_path / "b.tif", np.full((4, 4), 2, np.uint8), left=-2, top=2)
    design = jobs(*SAMPLE, "a.tif", "b.tif", "--size=4", "--json").json()
    assert [each["pixels"] for each in (*design["classes"].values(), design["no_data"])] == [16, 12, 8]
    assert {"code": "map-sample-files-disagree", "values": {"pixels": 4}} in design["caution_codes"]


def test_a_verifier_ignores_sqlites_version_and_finds_a_moved_point(jobs, tmp_path, samples):
    bundle = shutil.copytree(samples / "pixels", tmp_path / "bundle")
    name = "for-labellers/units.gpkg"
    content = (bundle / name).read_bytes()
    forge(bundle, name, content[:96] + (3_999_000).to_bytes(4) + content[100:])
    jobs("verify", bundle, "--recompute")
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content)
        database.executescript("UPDATE units SET geom = (SELECT geom FROM units WHERE fid = 2) WHERE fid = 1")
        forge(bundle, name, database.serialize())
    assert f"{name}: its tables differ" in jobs("verify", bundle, "--recompute", code=3).err


def test_a_background_that_is_tagged_as_no_data_is_not_left_out_unasked(jobs, tmp_path):
    water = np.tri(10, dtype=np.uint8)
    named = "--size=8", "--class", "soil=0", "water=1"
    save(tmp_path / "map.tif", water, nodata=0)
    assert "-unsetnodata" in jobs(*SAMPLE, "map.tif", *named, code=2).err
    assert "-unsetnodata" in jobs(*SAMPLE, "map.tif", "--size=8", code=2).err
    assert jobs(*SAMPLE, "map.tif", "--size=8", "--class=a=1", "--json").json()["population"]["pixels"] == 55
    save(tmp_path / "map.tif", water, nodata=None)
    assert jobs(*SAMPLE, "map.tif", *named, "--json").json()["classes"]["soil"]["pixels"] == 45


def test_a_tag_that_rounds_the_lowest_float_marks_it(jobs, tmp_path):
    water = np.tri(10, dtype=np.float32)
    water[0] = np.finfo(np.float32).min
    save(tmp_path / "map.tif", water, nodata=-3.40282e38)
    design = jobs(*SAMPLE, "map.tif", "--size=8", "--class", "soil=0", "water=1", "--json").json()
    assert design["no_data"]["pixels"] == 10
    assert design["classes"]["water"]["pixels"] == 54


@pytest.mark.parametrize(("crs", "warns"), [("EPSG:27700", True), ("EPSG:25832", False)])
def test_a_region_that_needs_a_datum_grid_is_warned_of(jobs, tmp_path, crs, warns):
    east, north = (530_000, 180_000) if warns else (420_000, 5_600_000)
    place = rasterio.Affine(1, 0, east, 0, -1, north)
    save(tmp_path / "map.tif", np.tri(20, dtype=np.uint8), crs=crs, transform=place)
    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform
    square = shapely.box(east + 5, north - 15, east + 15, north - 5)
    outline = shapely.transform(square, to_degrees, interleaved=False)
    (tmp_path / "region.geojson").write_text(json.dumps(outline.__geo_interface__))
    design = jobs(*SAMPLE, "map.tif", "--region=region.geojson", "--size=8", "--json").json()
    assert ("OSTN15" in str(design["cautions"])) == warns
    assert ("region-without-grid" in str(design["caution_codes"])) == warns
