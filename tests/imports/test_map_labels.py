import json
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
import shapely

from tests.support.exports import geojson, on_map, rectangle, save

ROOF, POOL = on_map(8, 4, 28, 20), on_map(30, 4, 40, 12)
FAR_ROOF = on_map(0, 0, 10, 10, east=460_000)


@pytest.fixture
def write_layer(tmp_path):
    pyogrio = pytest.importorskip("pyogrio")

    def write(name, shapes, layer=None, **columns):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        values = [
            np.array(column, object if isinstance(column[0], str) else None) for column in columns.values()
        ]
        kind = shapes[0].geom_type
        geometries = shapely.to_wkb(np.array(shapes))
        pyogrio.raw.write(
            path, geometries, values, list(columns), layer=layer, geometry_type=kind, crs="EPSG:25832"
        )
        return path

    return write


@pytest.mark.parametrize(
    ("name", "roof", "other"),
    [
        ("class_name", "roof", "no roof"),
        ("Nutzung", "Dach", "Becken"),
        ("name", "roof", "pool"),
        ("DN", 1, 0),
        ("is_roof", True, False),
        ("classId", 7, None),
    ],
)
def test_a_second_class_under_any_name_is_refused_until_it_is_mapped(review, name, roof, other):
    export = geojson(({name: roof}, ROOF), ({name: other}, POOL))
    assert f"--label-field {name.lower()}" in review(export, code=2)
    assert review(export, "--label-field", name.lower(), "--positive", str(roof)).sum() == 320
    assert review(export, "--positive", "(no label)").sum() == 400


def test_a_class_inside_another_property_or_beside_a_constant_label(review):
    nested = geojson(
        ({"classification": {"name": "roof"}}, ROOF), ({"classification": {"name": "pool"}}, POOL)
    )
    assert "--label-field classification.name" in review(nested, code=2)
    assert review(nested, "--label-field", "classification.name", "--positive", "roof").sum() == 320
    beside = geojson(({"label": "shape", "class": "roof"}, ROOF), ({"label": "shape", "class": "pool"}, POOL))
    assert "--label-field class" in review(beside, code=2)
    assert review(beside, "--label-field", "class", "--positive", "roof").sum() == 320


def test_a_label_under_a_second_name_is_not_dropped(review):
    export = geojson(({"label": "roof"}, ROOF), ({"Class": "roof"}, POOL))
    assert "features[1]: has no 'label', but has 'roof' under 'class'" in review(
        export, "--positive", "roof", code=2
    )
    assert review(export, "--positive", "roof", "--positive", "(no label)").sum() == 400


def test_properties_that_are_no_classes_need_no_flag(review):
    first = {"id": 1, "area_m2": 3.2, "town": "Bozen", "name": "roof 1", "image": "a.tif", "user": "ann"}
    second = {"id": 2, "area_m2": 0.8, "town": "Meran", "name": "roof 2", "image": "b.tif", "user": "bob"}
    assert review(geojson((first, ROOF), (second, POOL))).sum() == 400


@pytest.mark.parametrize(
    "names", [("a1", "b1"), ("west", "east"), ("chip_1", "chip_2"), ("a1.tif", "b1_labels")]
)
def test_a_folder_of_maps_covers_only_the_crops_that_it_has_a_file_for(counts, tmp_path, names):
    save(tmp_path / f"maps/{names[0]}.geojson", geojson(({}, ROOF)))
    save(tmp_path / "maps/chip_9.geojson", geojson(({}, on_map(0, 0, 5, 5, east=500_000))))
    assert "says nothing of 1 of 2 crops, such as b1" in counts("maps", code=2)
    assert counts("maps", "--missing", "empty") == (320, 0)
    save(tmp_path / f"maps/{names[1]}.geojson", geojson(({}, FAR_ROOF)))
    assert counts("maps") == (320, 100)


def test_an_empty_file_covers_its_image_and_one_in_the_wrong_crs_is_refused(counts, tmp_path):
    save(tmp_path / "maps/a1.geojson", geojson(({}, ROOF)))
    save(tmp_path / "maps/b1.geojson", geojson())
    assert counts("maps") == (320, 0)
    save(tmp_path / "maps/b1.geojson", geojson(({}, FAR_ROOF)) | {"crs": None})
    assert "b1.geojson: read as EPSG:4326, none of its shapes touches" in counts("maps", code=2)
    assert counts("maps", "--crs", "EPSG:25832") == (320, 100)


@pytest.mark.parametrize("names", [("roof", "pool"), ("class1", "class2")])
def test_a_file_for_each_class_gives_its_name_as_the_label(counts, tmp_path, names):
    save(tmp_path / f"maps/{names[0]}.geojson", geojson(({}, ROOF), ({}, FAR_ROOF)))
    save(tmp_path / f"maps/{names[1]}.geojson", geojson(({}, POOL)))
    assert "Name the target's with --positive" in counts("maps", code=2)
    assert counts("maps", "--positive", names[0]) == (320, 100)


def test_two_peoples_maps_are_not_merged(counts, tmp_path):
    save(tmp_path / "maps/ann.geojson", geojson(({"label": "roof"}, ROOF), ({"label": "roof"}, FAR_ROOF)))
    save(tmp_path / "maps/bob.geojson", geojson(({"label": "roof"}, on_map(9, 4, 30, 20))))
    assert "A review is one person's" in counts("maps", code=2)
    assert counts("maps/ann.geojson") == (320, 100)


@pytest.mark.parametrize("name", ["labels.gpkg", "labels.shp", "labels.fgb", "odd!name.zip.gpkg"])
def test_gis_files_keep_their_holes_and_their_classes(review, write_layer, tmp_path, name):
    ring = ROOF.difference(on_map(12, 8, 22, 16))
    path = write_layer(f"gis/labels{name[name.rindex('.') :]}", [ring, POOL], art=["Dächer", "Becken"])
    path.rename(path.with_name(name))
    assert "--label-field art" in review(f"gis/{name}", code=2)
    for source in (f"gis/{name}", "gis"):
        marked = review(source, "--label-field", "art", "--positive", "dächer")
        assert (marked == rectangle(8, 4, 28, 20) & ~rectangle(12, 8, 22, 16)).all()
    assert set(review.record["sha256"]) == {path.name for path in (tmp_path / "gis").iterdir()}


def test_a_geopackages_layers_are_chosen_by_name(review, write_layer):
    write_layer("labels.gpkg", [ROOF], layer="roofs")
    write_layer("labels.gpkg", [ROOF.centroid], layer="points")
    assert review("labels.gpkg").sum() == 320 and "other layers (1)" in review.out
    write_layer("labels.gpkg", [POOL], layer="pools")
    assert "'points', 'pools', 'roofs'. Name each one" in review("labels.gpkg", code=2)
    assert "Did you mean 'roofs'" in review("labels.gpkg", "--layer", "roof", code=2)
    assert review("labels.gpkg", "--layer", "Roofs").sum() == 320
    both = "labels.gpkg", "--layer", "roofs", "--layer", "pools"
    assert "has the labels 'pools', 'roofs'" in review(*both, code=2)
    assert review(*both, "--ignore", "pools", kind="ignore").sum() == 80


def test_a_geopackages_unsaved_journal_is_read_too(review, write_layer):
    path = write_layer("labels.gpkg", [ROOF, POOL])
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("DELETE FROM labels WHERE fid = 2")
        database.commit()
        assert review("labels.gpkg").sum() == 320 and "labels.gpkg-wal" in review.record["sha256"]


def test_a_shapefile_needs_its_parts_and_a_crs(review, write_layer):
    path = write_layer("labels.shp", [ROOF])
    path.with_suffix(".prj").unlink()
    assert "Give it with --crs" in review("labels.shp", code=2)
    assert review("labels.shp", "--crs", "EPSG:25832").sum() == 320
    path.with_suffix(".dbf").unlink()
    assert "has no labels.dbf" in review("labels.shp", code=2)


@pytest.mark.parametrize(
    ("name", "part"),
    [("a.shp", ".shp"), ("a.shp", ".dbf"), ("a.shp", ".shx"), ("a.fgb", ".fgb"), ("a.gpkg", ".gpkg")],
)
def test_a_file_that_was_cut_short_loses_no_feature_in_silence(review, write_layer, name, part):
    path = write_layer(name, [ROOF, POOL], label=["roof", "roof"]).with_suffix(part)
    whole = path.read_bytes()
    path.write_bytes(whole[: -5000 if part == ".gpkg" else -8 if part == ".shx" else -60])
    assert "damaged or cut short" in review(name, code=2)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "fgb"])
def test_a_file_cannot_make_gdal_read_another(review, write_layer, tmp_path, suffix):
    other = write_layer("other.gpkg", [ROOF])
    layer = f'<OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>'
    for start in ("", "fgb\x03fgb\x01"):
        save(tmp_path / f"labels.{suffix}", f"{start}<OGRVRTDataSource>{layer}</OGRVRTDataSource>")
        assert "whatever its name" in review(f"labels.{suffix}", code=2)


def test_sql_in_a_geopackage_is_never_run(review, write_layer):
    path = write_layer("labels.gpkg", [ROOF])
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE VIEW shown AS SELECT * FROM labels")
        database.commit()
        assert review("labels.gpkg").sum() == 320
        database.execute("INSERT INTO gpkg_contents (table_name, data_type) VALUES ('shown', 'features')")
        database.commit()
    assert "layer shown: is no plain table" in review("labels.gpkg", code=2)


def test_without_the_extra_the_refusal_names_it(review, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    save(tmp_path / "labels.gpkg", "")
    assert "holdout-jobs[gis]" in review("labels.gpkg", code=2)


def test_outlines_that_were_drawn_as_lines_are_no_empty_review(review):
    assert "has lines and no polygon" in review(geojson(({}, ROOF.boundary)), code=2)


def test_a_shapefile_beside_geojson_is_read_unless_it_is_its_namesake(counts, write_layer, tmp_path):
    write_layer("maps/b1.shp", [FAR_ROOF], label=["roof"])
    write_layer("maps/a1.shp", [POOL], label=["roof"])
    (tmp_path / "maps/a1.geojson").write_text(json.dumps(geojson(({"label": "roof"}, ROOF))))
    assert counts("maps") == (320, 100)
    assert "not read, such as maps/a1.shp" in counts.err


def test_a_circle_that_a_web_map_saved_as_a_point_is_not_lost(review):
    centre = POOL.centroid
    assert "a point with a radius" in review(geojson(({}, ROOF), ({"radius": 0.4}, centre)), code=2)
    assert review(geojson(({}, ROOF), ({}, POOL))).sum() == 400
    of_another_class = geojson(({"label": "roof"}, ROOF), ({"label": "tree", "radius": 2}, centre))
    assert review(of_another_class).sum() == 320
