import json
import re
import shlex

import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jobs.formats.annotations.coco_segmentations import decompress
from jobs.formats.regions import fill, flags_of, runs_of
from tests.support.exports import HEIGHT, WIDTH, coco, corners, encoded, labelme, rectangle, task
from tests.support.studies import import_review, noise, write_raster

BOW_TIE = [0, 0, 10, 10, 10, 0, 0, 10]
coordinate = st.floats(-5, 25).map(lambda value: round(value, 3) + 1e-4)


@given(st.lists(st.tuples(coordinate, coordinate), min_size=3, max_size=3))
def test_a_polygon_has_the_pixels_whose_centres_it_holds(points):
    triangle, (rows, columns) = shapely.Polygon(points), np.mgrid[:20, :20] + 0.5
    is_clear = shapely.distance(triangle.exterior, shapely.points(columns, rows)) > 1e-6
    assert (fill([[points]], None, (20, 20)) == shapely.contains_xy(triangle, columns, rows))[is_clear].all()


@given(st.integers(0, 10_000), st.floats(0, 1))
def test_runs_and_cocos_compression_lose_nothing(seed, density):
    flags = np.random.default_rng(seed).random((23, 41)) < density
    assert (flags_of(runs_of(flags), (41, 23)) == flags).all()
    assert (flags == flags_of(decompress(encoded(flags)["counts"]), (23, 41)).T).all()


def test_a_mask_that_pycocotools_encodes_arrives_pixel_for_pixel(review):
    flags = noise((HEIGHT, WIDTH)) > 150
    assert (review(coco(encoded(flags))) == flags).all()
    uncompressed = {"size": [HEIGHT, WIDTH], "counts": [HEIGHT, 3, HEIGHT * (WIDTH - 1) - 3]}
    assert (review(coco(uncompressed)) == rectangle(1, 0, 2, 3)).all()


@pytest.mark.parametrize("crs", [None, "EPSG:3857", "urn:ogc:def:crs:EPSG::4326"])
def test_geojson_in_any_crs_keeps_its_holes_and_counts_what_it_skips(review, crs):
    transformer = pyproj.Transformer.from_crs("EPSG:25832", crs or "EPSG:4326", always_xy=True)

    def ring(*bounds):
        points = shapely.box(*bounds).exterior.coords
        return [transformer.transform(420_000 + x / 10, 5_600_000 - y / 10) for x, y in points]

    geometries = [
        {"type": "MultiPolygon", "coordinates": [[ring(-900, 4, 40, 30), ring(10, 10, 20, 20)]]},
        {"type": "Polygon", "coordinates": [ring(500, 500, 600, 600)]},
        {"type": "LineString", "coordinates": ring(0, 0, 5, 5)},
        {"type": "Point", "coordinates": [0, 0]},
    ]
    export = {"type": "FeatureCollection", "features": [{"geometry": each} for each in geometries]}
    export |= {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    assert (review(export) == rectangle(0, 4, 40, 30) & ~rectangle(10, 10, 20, 20)).all()
    assert "lines (1), points (1), shapes outside the snapshot (1)" in review.out
    assert "Every feature was read as the target" in review.err
    assert "none of its shapes touches" in review(export, "--crs", "EPSG:32633", code=2)


def test_labels_on_padding_are_not_counted(jobs, tmp_path):
    write_raster(tmp_path / "in/a.tif", noise((3, 16, 20)))
    jobs.here("import", "images", "in", "--tile", "16", "--out", "holdout")
    beyond = shapely.box(419_990, 5_599_990, 420_010, 5_600_010).__geo_interface__
    (tmp_path / "all.geojson").write_text(json.dumps({"type": "Feature", "geometry": beyond}))
    assert ": 320 target pixels" in import_review(jobs, "all.geojson", "--crs", "EPSG:25832").out


def test_an_invalid_polygon_is_named_or_repaired(review):
    assert "annotation 0: is no valid polygon (Self-intersection[5 5])" in review(coco([BOW_TIE]), code=2)
    assert "fewer than three corners" in review(coco([[1, 1]]), code=2)
    assert "neither a segmentation nor a bbox" in review(coco([[]]), code=2)
    repaired = review(coco([BOW_TIE]), "--repair")
    assert repaired[5, 1] and repaired[5, 8] and not repaired[1, 5] and "Repaired polygons: 1" in review.out


def test_labels_are_never_guessed_and_an_overlap_needs_a_rule(review):
    export = coco(encoded(rectangle(0, 0, 9, 9)), encoded(rectangle(0, 0, 20, 20)), labels=("Roof", "lawn"))
    both = "--positive", "roof", "--background", "lawn"
    assert "has the labels 'Roof', 'lawn'" in review(export, code=2)
    assert "Did you mean 'Roof'" in review(export, "--positive", "rooff", code=2)
    assert "81 pixels" in review(export, *both, code=2)
    assert review(export, *both, "--overlap", "positive", kind="background").sum() == 400 - 81
    assert review(export, *both, "--overlap", "ignore", kind="ignore").sum() == 81


def test_255_in_a_mask_is_never_guessed(review, tmp_path):
    (tmp_path / "masks").mkdir()
    values = (rectangle(0, 0, 20, 5) + 255 * rectangle(30, 0, 40, 30)).astype(np.uint8)
    Image.fromarray(values).save(tmp_path / "masks/a.png")
    assert "--positive 255 or --ignore 255" in review("masks", "--positive", "1", code=2)
    assert (review("masks", "--ignore", "255") == (values == 1)).all()
    assert (review("masks", "--positive", "255") == (values == 255)).all()
    Image.fromarray(np.dstack([values, 0 * values, 0 * values])).save(tmp_path / "masks/a.png")
    assert (review("masks", "--positive", "#FF0000") == (values == 255)).all()


def test_a_georeferenced_mask_must_lie_on_its_image(review, tmp_path):
    bands = rectangle(0, 0, 20, 5)[None].astype(np.uint8)
    write_raster(tmp_path / "masks/a.tif", bands, east=420_000.05, crs="EPSG:32632")
    assert (review("masks") == bands[0]).all()
    write_raster(tmp_path / "masks/a.tif", bands, east=420_001)
    assert "a.tif: its georeferencing puts a corner 10 pixels from its image's" in review("masks", code=2)


def test_a_mask_with_a_world_file_must_lie_on_its_image(review, tmp_path):
    values = rectangle(0, 0, 20, 5).astype(np.uint8)
    write_raster(tmp_path / "placed.tif", values[None])
    with rasterio.open(tmp_path / "placed.tif") as placed:
        east, north = placed.xy(0, 0)
    (tmp_path / "masks").mkdir()
    Image.fromarray(values).save(tmp_path / "masks/a.png")
    world_file = tmp_path / "masks/a.pgw"

    world_file.write_text(f"0.1\n0\n0\n-0.1\n{east}\n{north}\n")
    assert (review("masks") == values).all()
    world_file.write_text(f"0.1\n0\n0\n-0.1\n{east + 1}\n{north}\n")
    assert "puts a corner 10 pixels from its image's" in review("masks", code=2)
    world_file.unlink()
    assert (review("masks") == values).all()


def test_labelme_shapes_become_areas(review):
    shapes = [
        {"label": "roof", "shape_type": "rectangle", "points": [[20, 10], [2, 3]]},
        {"label": "__ignore__", "shape_type": "circle", "points": [[32, 16], [32, 25]]},
        {"label": "roof", "shape_type": "linestrip", "points": [[0, 0], [9, 9]]},
    ]
    export, (rows, columns) = (
        {"shapes": shapes, "imagePath": "..\\in\\a.tif"},
        np.mgrid[:HEIGHT, :WIDTH] + 0.5,
    )
    assert (review(export) == rectangle(2, 3, 20, 10)).all() and "lines (1)" in review.out
    assert (review(export, kind="ignore") == (np.hypot(columns - 32, rows - 16) < 9)).all()


def test_label_studio_gives_percentages_turns_and_brushes(review):
    box = {"x": 50, "y": 25, "width": 25, "height": 50}
    assert (review([task("rectanglelabels", box)]) == rectangle(24, 8, 36, 24)).all()
    assert (review([task("rectanglelabels", box | {"rotation": 90})]) == rectangle(8, 8, 24, 20)).all()
    runs = [(4 * WIDTH, 0), (4 * 5, 255), (4 * (WIDTH * (HEIGHT - 1) - 5), 0)]
    bits = f"{4 * WIDTH * HEIGHT:032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    bits += "".join(f"111{length - 1:016b}{value:08b}" for length, value in runs)
    rle = [int(bits[start : start + 8].ljust(8, "0"), 2) for start in range(0, len(bits), 8)]
    assert (review([task("brushlabels", {"rle": rle})]) == rectangle(0, 1, 5, 2)).all()


def test_label_studio_shapes_need_their_place_and_one_size(review):
    box = {"y": 0, "width": 25, "height": 25}
    assert "value: lacks x" in review([task("rectanglelabels", box)], code=2)
    resized, other = (task("rectanglelabels", box | {"x": 0}, original_width=each) for each in (96, WIDTH))
    resized["annotations"][0]["result"] += other["annotations"][0]["result"]
    assert "another size" in review([resized], code=2)


def test_label_studio_labels_must_be_blind_and_one_persons(review):
    box = {"x": 0, "y": 0, "width": 25, "height": 25}
    assert "no blind label" in review([task("rectanglelabels", box, origin="prediction-changed")], code=2)
    shared = task("rectanglelabels", box)
    shared["annotations"].append({"completed_by": {"id": 2}, "result": []})
    assert "--annotator" in review([shared], code=2)
    assert review([shared], "--annotator", "1").sum() == 12 * 8


def test_images_match_by_stem_or_by_a_table_and_must_have_their_size(review, tmp_path):
    export = coco([[0, 0, 4, 0, 4, 4, 0, 4]], name="upload/77.jpg")
    assert "--match" in review(export, code=2)
    (tmp_path / "pairs.csv").write_text("file,id\n77.jpg,a\n")
    assert review(export, "--match", "pairs.csv").sum() == 16
    for rows, fault in (("77.jpg,b", "'b' is not in the snapshot"), ("77,a\n77.PNG,a-r000-c000", "row 3")):
        (tmp_path / "pairs.csv").write_text(f"file,id\n{rows}\n")
        assert fault in review(export, "--match", "pairs.csv", "--missing", "empty", code=2)
    assert "is 96×32 pixels, but in/a.tif is 48×32" in review(coco(width=96), code=2)


def test_a_crop_that_the_export_lacks_is_not_taken_to_be_empty(review, tmp_path):
    export = {"shapes": [], "imagePath": "a-r000-c001.tif"}
    assert "says nothing of 5 of 6 crops" in review(export, code=2)
    review(export, "--missing", "empty")
    assert "Taken to have no target, because the export does not cover them: 5 crops" in review.out
    review(export, "--missing", "defer")
    samples = json.loads((tmp_path / "review-a.json").read_text())["samples"]
    assert [each["full_image_inspected"] for each in samples] == [False, True, False, False, False, False]


def test_only_the_user_attests(jobs):
    flags = "--dataset", "holdout", "--reviewer", "ann", "--reviewer-type", "ai", "--out", "out.json"
    assert "--attest-blind" in jobs.here("import", "review", "export.json", *flags, code=2).err


TARGET, HOLE, ISLAND, WHOLE = (8, 4, 28, 20), (12, 8, 22, 16), (14, 10, 16, 12), (0, 0, WIDTH, HEIGHT)


@pytest.mark.parametrize("hole", ["_background_", "Background", "no roof", "hole", "0", "-1", "false"])
def test_an_unmapped_hole_is_refused_and_the_advice_cuts_it(review, hole):
    export = labelme(("roof", corners(*TARGET)), (hole, corners(*HOLE)))
    error = review(export, "--positive", "roof", code=2)
    advice = shlex.split(re.search(r"If they are holes, give (.*?)\. If", error)[1])
    assert (review(export, "--positive", "roof", *advice) == rectangle(*TARGET) & ~rectangle(*HOLE)).all()
    assert (review(export, "--positive", "roof", *advice, kind="background") == rectangle(*HOLE)).all()


def test_a_class_0_that_reaches_beyond_the_target_is_no_hole(review):
    export = labelme(("1", corners(*TARGET)), ("0", corners(0, 0, 12, 12)))
    assert review(export, "--positive", "1").sum() == 320


def test_a_hole_is_found_whatever_its_place_in_the_file(review):
    export = labelme(("_background_", corners(*HOLE)), ("roof", corners(*TARGET)))
    assert "--overlap background" in review(export, "--positive", "roof", code=2)


def test_a_background_beneath_the_target_is_no_hole_and_never_erases_it(review):
    export = labelme(("_background_", corners(*WHOLE)), ("roof", corners(*TARGET)))
    assert review(export, "--positive", "roof").sum() == 320
    flags = "--background", "_background_", "--overlap"
    assert "shapes[1]: lies wholly within the background" in review(export, *flags, "background", code=2)
    assert review(export, *flags, "order").sum() == 320


def test_an_island_in_a_hole_needs_the_order_of_drawing(review):
    export = labelme(("roof", corners(*TARGET)), ("_background_", corners(*HOLE)), ("roof", corners(*ISLAND)))
    assert "--overlap order" in review(export, "--positive", "roof", code=2)
    assert review(export, "--background", "_background_", "--overlap", "order").sum() == 320 - 80 + 4


@pytest.mark.parametrize("label", ["_background_", "no roof"])
def test_background_alone_is_never_taken_for_the_target(review, label):
    assert "--positive" in review(labelme((label, corners(*HOLE))), code=2)


def test_another_class_on_the_target_stays_the_target_and_is_pointed_out(review):
    export = labelme(("roof", corners(*TARGET)), ("chimney", corners(*HOLE)), ("tree", [[0, 0], [9, 9]]))
    assert review(export, "--positive", "roof").sum() == 320
    assert "80 target pixels are also labelled 'chimney'" in review.err
    assert "count as background: 'chimney', 'tree'" in review.err
    assert (
        review(export, "--positive", "roof", "--background", "chimney", "--overlap", "background").sum()
        == 240
    )


def with_box(**fields):
    export = coco([np.ravel(corners(*TARGET)).tolist()], [])
    export["annotations"][1] |= {"bbox": [0, 22, 20, 10], **fields}
    return export


@pytest.mark.parametrize("fields", [{"area": 0}, {"area": 120}, {}, {"segmentation": None, "area": 0}])
def test_an_object_that_lost_its_outline_is_not_filled_unasked(review, fields):
    export = with_box(**fields)
    assert "annotation 1: has only a box" in review(export, code=2)
    assert review(export, "--boxes", "skip").sum() == 320 and "boxes (1)" in review.out
    assert review(export, "--boxes", "ignore", kind="ignore").sum() == 200
    assert review(export, "--boxes", "fill").sum() == 520


def test_a_drawn_rectangle_is_filled_and_counted(review):
    assert review(with_box(area=200)).sum() == 520
    assert "filled whole: 1" in review.out and review.record["filled_boxes"] == 1


def test_rotated_rectangles_of_cvat_and_anylabeling(review):
    export = coco([])
    export["annotations"][0] |= {"bbox": [14, 12, 20, 8], "area": 160, "attributes": {"rotation": "90"}}
    assert (review(export) == rectangle(20, 6, 28, 26)).all()
    diamond = [[20, 5.75], [30.25, 16], [20, 26.25], [9.75, 16]]
    rows, columns = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    inside = abs(columns - 20) + abs(rows - 16) < 10.25
    assert (review(labelme(("roof", diamond), kind="rotation")) == inside).all()


@pytest.mark.parametrize("vertices", [300, 20_000])
def test_a_scribble_is_over_the_limit_of_repair(review, vertices):
    scribble = np.random.default_rng(0).uniform(0, HEIGHT, 2 * vertices).tolist()
    assert "more than 500 times, which is the limit" in review(coco([scribble]), "--repair", code=2)


def test_repair_follows_the_even_odd_rule_up_to_its_limit(review):
    points = np.random.default_rng(0).uniform(0, HEIGHT, (50, 2)).tolist()
    assert (
        review(coco([np.ravel(points).tolist()]), "--repair") == fill([[points]], None, (WIDTH, HEIGHT))
    ).all()


def test_the_rule_for_lost_outlines_spares_a_drawn_rectangle(review):
    export = with_box(area=0)
    export["annotations"].append({"image_id": 1, "category_id": 0, "bbox": [30, 4, 10, 8], "area": 80})
    assert review(export, "--boxes", "skip").sum() == 400


def test_a_polygon_within_another_is_a_hole_where_the_objects_area_says_so(review):
    export = coco([np.ravel(corners(*bounds)).tolist() for bounds in (TARGET, HOLE)])
    for area in (None, 0, 1000):
        export["annotations"][0]["area"] = area
        assert "--nested hole" in review(export, code=2)
    assert review(export, "--nested", "hole").sum() == 240 and review.record["nested"] == "hole"
    assert review(export, "--nested", "fill").sum() == 320
    export["annotations"][0]["area"] = 320
    assert review(export).sum() == 320 and "One polygon lies within another in 1 object" in review.err
    assert review(export, "--nested", "hole").sum() == 240
    export["annotations"][0]["area"] = 240
    assert (review(export) == rectangle(*TARGET) & ~rectangle(*HOLE)).all()


def test_a_line_that_is_traced_over_and_over_is_over_the_limit_of_repair(review):
    along = [[x, 5] for x in np.random.default_rng(0).uniform(0, WIDTH, 1500)]
    assert "touches itself more than 10,000" in review(
        labelme(("roof", [*along, [9, 20]])), "--repair", code=2
    )


def test_a_flag_of_another_format_is_not_passed_over(review):
    export = labelme(("roof", corners(*TARGET)))
    assert "--layer: does not apply" in review(export, "--layer", "roofs", code=2)
