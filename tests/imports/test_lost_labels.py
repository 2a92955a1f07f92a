"""Labels that could be lost, inverted or merged on their way in. Each is read rightly, or refused."""

import re
import shutil

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from pyproj import Transformer

from jobs.formats.regions import flags_of
from tests.support.exports import (
    HEIGHT,
    WIDTH,
    coco,
    corners,
    encoded,
    geojson,
    labelme,
    on_map,
    rectangle,
    save,
    task,
)
from tests.support.studies import import_review, manifest_of, noise, write_raster

TARGET, OTHER = rectangle(8, 4, 28, 20), rectangle(30, 4, 40, 12)
ROOF, POOL = on_map(8, 4, 28, 20), on_map(30, 4, 40, 12)
FAR_ROOF = on_map(0, 0, 10, 10, east=460_000)
QUARTER = {"x": 0, "y": 0, "width": 50, "height": 50}
RED, GREEN, BLACK, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 0], [255, 255, 255]


def with_palette(indices, *colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.ravel(colours).tolist())
    return image


def test_the_images_are_never_read_as_their_own_masks(review, tmp_path):
    shutil.copytree(tmp_path / "in", tmp_path / "set")
    assert "holds no export" in review("set", "--mask-threshold", "128", code=2)
    save(tmp_path / "set/a_mask.png", 1 * TARGET)
    assert (review("set") == TARGET).all()


def test_a_min_is_white_mask_is_not_read_inside_out(review, tmp_path):
    (tmp_path / "masks").mkdir()
    tifffile.imwrite(tmp_path / "masks/a.tif", TARGET)
    assert (review("masks") == TARGET).all() and (review("masks", "--mask-threshold", "0.5") == TARGET).all()
    tifffile.imwrite(tmp_path / "masks/a.tif", ~TARGET, photometric="miniswhite", software="an editor")
    assert "--positive '#ffffff'" in review("masks", code=2)
    assert (review("masks", "--positive", "#ffffff") == TARGET).all()
    assert (review("masks", "--positive", "#000000", "--background", "#ffffff") == ~TARGET).all()


def test_masks_that_were_shrunk_each_in_its_own_way(counts, tmp_path):
    save(tmp_path / "masks/a1.png", with_palette(1 * TARGET + 2 * OTHER, BLACK, RED, GREEN))
    save(tmp_path / "masks/b1.png", with_palette(1 * OTHER, BLACK, GREEN))
    assert "by its colour" in counts("masks", "--positive", "1", code=2)
    assert counts("masks", "--positive", "#ff0000") == (320, 0)
    save(tmp_path / "masks/a1.png", 255 * TARGET)
    save(tmp_path / "masks/b1.png", with_palette(~OTHER, WHITE, BLACK))
    assert "by its colour" in counts("masks", "--positive", "255", code=2)
    assert counts("masks", "--positive", "#ffffff") == (320, 80)
    save(tmp_path / "masks/b1.png", Image.fromarray(OTHER))  # of one bit
    assert counts("masks", "--positive", "255") == (320, 80)


def test_a_palette_with_no_colours_leaves_the_indices_to_speak(review, tmp_path):
    save(tmp_path / "masks/a.png", with_palette(1 * TARGET, BLACK, BLACK))
    assert (review("masks") == TARGET).all()
    save(tmp_path / "masks/a.png", with_palette(~TARGET, WHITE, BLACK))
    assert "black at index 1" in review("masks", code=2)


def test_a_white_ground_is_not_taken_for_the_target(review, tmp_path):
    save(tmp_path / "masks/a.png", with_palette(~TARGET, RED, WHITE))
    assert "white at index 1" in review("masks", code=2)
    assert (review("masks", "--positive", "0") == TARGET).all()
    save(tmp_path / "masks/a.png", 255 * ~TARGET)
    assert "--positive 0" in review("masks", "--background", "255", code=2)
    assert (review("masks", "--background", "255", "--positive", "0") == TARGET).all()


def test_masks_that_cannot_have_kept_their_classes(review, tmp_path):
    save(tmp_path / "jpeg/a.jpg", 1 * TARGET, quality=90)
    assert "again as PNG" in review("jpeg", code=2)
    one_hot = np.array([TARGET, OTHER, OTHER, OTHER], np.uint8)
    write_raster(tmp_path / "bands/a.tif", one_hot, photometric="minisblack")
    assert "the fourth is no alpha band" in review("bands", "--positive", "#010000", code=2)
    save(tmp_path / "twin/a.png", np.dstack([255 * TARGET + 254 * OTHER, 0 * OTHER, 0 * OTHER]))
    assert "--positive '#fe0000'" in review("twin", "--positive", "#ff0000", code=2)
    assert review("twin", "--positive", "#ff0000", "--positive", "#fe0000").sum() == 400


@pytest.mark.parametrize("code", [255, -9999])
def test_a_threshold_does_not_swallow_an_untagged_code(review, tmp_path, code):
    write_raster(tmp_path / "masks/a.tif", np.where(OTHER, code, 0.8 * TARGET).astype(np.float32)[None])
    assert "--mask-threshold 0.5" in review("masks", code=2)
    assert f"--ignore={code}" in review("masks", "--mask-threshold", "0.5", code=2)
    assert (review("masks", "--mask-threshold", "0.5", f"--ignore={code}") == TARGET).all()


@pytest.mark.parametrize("place", [{"east": 420_000.1}, {"pixel": 0.104}])
def test_a_mask_that_is_one_pixel_off_anywhere_is_refused(review, tmp_path, place):
    write_raster(tmp_path / "masks/a.tif", TARGET[None].astype(np.uint8), **place)
    assert "shifted or flipped" in review("masks", code=2)


def test_roboflows_readme_is_heeded_for_masks(review, tmp_path):
    save(tmp_path / f"set/train/a_jpg.rf.{'0' * 32}_mask.png", 1 * TARGET[::-1])
    save(tmp_path / "set/README.roboflow.txt", "* 50% probability of vertical flip")
    assert "do not fit the originals" in review("set/train", code=2)


def test_a_misnamed_file_does_not_pass_for_an_empty_image(counts, tmp_path):
    save(tmp_path / "labels/a1.txt", "0 0.5 0.5 0.5 0.5")
    for name in ("b1 (1)", "b1_gt", "B_01"):
        save(tmp_path / f"labels/{name}.txt", "0 0.5 0.5 0.25 0.25")
        assert "may label in/east/b1.tif" in counts("labels", "--missing", "empty", code=2)
        (tmp_path / f"labels/{name}.txt").unlink()
    save(tmp_path / "labels/b12.txt", "0 0.5 0.5 0.25 0.25")
    assert counts("labels", "--missing", "empty") == (384, 0)


def test_label_studio_respells_an_uploads_name(jobs, tmp_path):
    save(tmp_path / "in/Roof 1 (b).png", noise((HEIGHT, WIDTH, 3)))
    jobs.here("import", "images", "in", "--gsd", "1", "--out", "holdout")
    for number, name in enumerate(("0badf00d-Roof_1_b", "0badf00d__Roof%201%20%28b%29")):
        save(tmp_path / f"{number}/{name}.txt", "0 0.5 0.5 0.5 0.5")
        assert "384 target pixels" in import_review(jobs, str(number), out=f"{number}.json").out


def test_a_sheet_lands_on_its_own_image(counts, tmp_path):
    export = task("rectanglelabels", QUARTER)
    export["data"] = {"image": "/data/upload/1/0badf00d-a1.tif", "paired_with": "b1"}
    assert counts([export], "--missing", "empty") == (384, 0)
    save(tmp_path / "set/a1.json", labelme(("roof", corners(8, 4, 28, 20))) | {"imagePath": "b1.tif"})
    assert "is named after" in counts("set", "--missing", "empty", code=2)
    save(tmp_path / "pairs.csv", "file,id\na1.json,b1\n")
    assert counts("set", "--missing", "empty", "--match", "pairs.csv") == (0, 320)


def test_label_studios_closed_vectors_bare_labels_and_unsure_regions(review):
    vertices = [{"x": x, "y": y} for x, y in corners(0, 0, 50, 50)]
    assert review([task("vectorlabels", {"vertices": vertices, "closed": True})]).sum() == 384
    assert "only as lines" in review([task("vectorlabels", {"vertices": vertices})], code=2)
    vertices[1]["isBezier"] = True
    assert "curves" in review([task("vectorlabels", {"vertices": vertices, "closed": True})], code=2)
    assert "of which shape" in review([task("labels", QUARTER)], code=2)
    export = task("rectanglelabels", QUARTER, id="r")
    export["annotations"][0]["result"].append({"id": "r", "type": "choices", "value": {"choices": ["hm"]}})
    assert review([export], "--ignore", "hm", kind="ignore").sum() == 384


def test_a_target_that_was_drawn_as_a_line_or_a_point_is_not_lost(review):
    export = labelme(("roof", [*corners(8, 4, 28, 20), [8, 5]]), kind="linestrip")
    assert "goes around an area" in review(export, "--positive", "roof", code=2)
    assert not review(export, "--positive", "pool").any()
    assert "only as lines or points" in review(geojson(({}, ROOF.centroid)), code=2)
    mixed = geojson(({"label": "roof"}, ROOF), ({"label": "roof"}, POOL))
    mixed["features"][1]["geometry"] = {"type": "LineString", "coordinates": list(POOL.exterior.coords)}
    assert "goes around an area" in review(mixed, code=2)


@pytest.mark.parametrize(
    ("label", "flag", "pixels"),
    [("Roofs", "--positive", 400), ("roof-2", "--positive", 400), ("unsure", "--ignore", 320)],
)
def test_a_label_that_is_no_other_class_does_not_become_background(review, label, flag, pixels):
    export = labelme(("roof", corners(8, 4, 28, 20)), (label, corners(30, 4, 40, 12)))
    assert f"{flag} {label}" in review(export, "--positive", "roof", code=2)
    assert review(export, "--positive", "roof", flag, label).sum() == pixels


@pytest.mark.parametrize(
    "fields",
    [
        {"segmentation": encoded(rectangle(0, 0, 0, 0))},
        {"segmentation": [[8, 4, 20, 16]]},
        {"segmentation": [[], []]},
        {"segmentation": [], "area": 200},
        {"segmentation": [], "area": 0, "keypoints": [0, 0, 0]},
    ],
)
def test_every_empty_segmentation_of_coco_is_asked_about(review, fields):
    export = coco([])
    export["annotations"][0] |= {"bbox": [8, 4, 20, 16], **fields}
    assert "has only a box" in review(export, "--repair", code=2)
    assert review(export, "--boxes", "fill").sum() == 320


def test_roboflows_project_name_is_no_class_and_no_flag_is_passed_over(review):
    export = coco([np.ravel(corners(8, 4, 28, 20)).tolist()], labels=("panel", "solar"))
    export["categories"][0]["supercategory"] = "solar"
    assert "only 'panel'" in review(export, "--positive", "solar", code=2)
    assert "--annotator: does not apply" in review(export, "--annotator", "ann", code=2)
    assert "--label-field: does not apply" in review(export, "--label-field", "kind", code=2)


def test_yolo_with_a_box_before_its_points_is_no_polygon(review, tmp_path):
    save(tmp_path / "labels/a.txt", "0 0.5 0.5 0.5 0.5 0.25 0.25 0.75 0.25 0.75 0.75 0.25 0.75")
    assert "a box and then points" in review("labels", "--repair", code=2)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("crop", ["wheat", "maize"]),
        ("area_type", ["roof", "pool"]),
        ("objectType", [4, 7]),
        ("fill", ["#ff0000", "#00ff00"]),
        ("art", [4, 7, 7]),
        ("name", ["roof", "pool", "tree", "car"]),
        ("id", [1, 2, 2, 2]),
    ],
)
def test_more_names_under_which_a_second_class_stands(review, name, values):
    features = [({name: value}, POOL if number else ROOF) for number, value in enumerate(values)]
    assert f"--label-field {name.lower()}" in review(geojson(*features), code=2)
    assert review(geojson(*features), "--label-field", name, "--positive", str(values[0])).sum() == 320


def test_a_part_within_another_may_be_a_hole(review):
    export = geojson(({}, shapely.MultiPolygon([ROOF, on_map(12, 8, 22, 16)])))
    assert "--nested hole" in review(export, code=2)
    assert review(export, "--nested", "hole").sum() == 240


def test_a_folders_files_keep_their_classes_and_their_images(counts, tmp_path):
    save(tmp_path / "one/a1.geojson", geojson(({}, ROOF)))
    assert "says nothing of 1 of 2 crops" in counts("one", code=2)
    save(tmp_path / "maps/roof/labels.geojson", geojson(({}, ROOF), ({}, FAR_ROOF)))
    save(tmp_path / "maps/pool/labels.geojson", geojson(({}, POOL)))
    assert "'pool', 'roof'" in counts("maps", code=2)
    assert counts("maps", "--positive", "roof") == (320, 100)


def test_one_file_in_another_crs_is_not_taken_to_lie_elsewhere(counts, tmp_path):
    to_degrees = Transformer.from_crs("EPSG:25832", "EPSG:4326", always_xy=True).transform
    in_degrees = shapely.transform(POOL, to_degrees, interleaved=False)
    swapped = shapely.transform(in_degrees, lambda points: points[:, ::-1])
    save(tmp_path / "maps/1.geojson", geojson(({"label": "roof"}, ROOF), ({"label": "roof"}, FAR_ROOF)))

    def second(shape):
        export = geojson(({"label": "roof"}, shape)) | {"crs": None}
        save(tmp_path / "maps/2.geojson", export)
        return export

    second(swapped)
    assert "latitude first" in counts("maps", code=2)
    second(in_degrees)
    assert "in its own CRS" in counts("maps", "--crs", "EPSG:25832", code=2)
    assert counts("maps") == (400, 100)
    export = second(POOL)
    assert "which is in degrees" in counts("maps", code=2)
    export["features"][0]["geometry"]["crs"] = geojson()["crs"]
    save(tmp_path / "maps/2.geojson", export)
    assert counts("maps") == (400, 100)


@pytest.mark.parametrize(("count", "bands"), [(2, "1,1,1"), (4, "1,2,3")])
def test_a_clear_collar_is_not_scored_where_bands_are_named(jobs, tmp_path, count, bands):
    pixels = noise((HEIGHT, WIDTH, count))
    pixels[OTHER] = 0
    save(tmp_path / "a.png", pixels)
    jobs.here("import", "images", "a.png", "--gsd", "1", "--bands", bands, "--out", "out")
    assert (flags_of(manifest_of(tmp_path / "out")["a"]["no_data_runs"], (WIDTH, HEIGHT)) == OTHER).all()


def test_images_are_neither_misplaced_nor_left_out_in_silence(jobs, tmp_path):
    save(tmp_path / "in/z18_y85_x140.png", noise((16, 16, 3)))
    save(tmp_path / "in/z18_y85_x141.bmp", noise((16, 16, 3)))
    command = "import", "images", "in", "--out", "out", "--xyz"
    assert "in the order z/y/x" in jobs.here(*command, "z/x/y", code=2).err
    assert "x141.bmp: is of a format" in jobs.here(*command, "z/y/x", "--split", "train", code=2).err
    assert "that is not read (1)" in jobs.here(*command, "z/y/x").out


def test_a_threshold_merges_no_classes(review, tmp_path):
    save(tmp_path / "jpeg/a.jpg", 255 * TARGET + 128 * OTHER)
    assert "several grey classes" in review("jpeg", "--mask-threshold", "100", "--ignore", "128", code=2)
    save(tmp_path / "void/a.png", 2 * TARGET + 255 * OTHER)
    assert "--ignore=255" in review("void", "--mask-threshold", "1", code=2)
    assert (review("void", "--mask-threshold", "1", "--ignore=255") == TARGET).all()


def test_a_clear_colour_or_a_large_code_is_not_guessed(review, tmp_path):
    save(tmp_path / "clear/a.png", np.where(TARGET[..., None], RED, WHITE), transparency=tuple(WHITE))
    assert "--background 255" in review("clear", "--positive", "#ff0000", code=2)
    assert not review("clear", "--positive", "#ff0000", "--background", "255", kind="ignore").any()
    write_raster(tmp_path / "code/a.tif", np.where(OTHER, 3.4e38, TARGET).astype(np.float32)[None])
    advice = re.search(r"--ignore=[^,]+", review("code", "--positive", "1", code=2))[0]
    assert (review("code", advice, kind="ignore") == OTHER).all()


def test_two_peoples_outlines_in_one_map_are_not_merged(review):
    export = geojson(({"annotator": "ann"}, ROOF), ({"annotator": "bob"}, on_map(10, 4, 30, 20)))
    assert "A review is one person's" in review(export, code=2)


def test_coordinates_of_another_convention_are_refused(review):
    assert "look like fractions" in review(labelme(("roof", corners(0.2, 0.2, 0.8, 0.8))), code=2)
    assert "no percentage" in review([task("polygonlabels", {"points": corners(9, 9, 400, 300)})], code=2)
    vertices = [{"x": x, "y": y} for x, y in corners(9, 9, 400, 300)]
    assert "no percentage" in review([task("vectorlabels", {"vertices": vertices, "closed": True})], code=2)
    export = coco([])
    export["annotations"][0] |= {"bbox": [8, 4, 28, 20], "area": 320}
    assert "two corners" in review(export, "--boxes", "fill", code=2)
    export["annotations"][0] |= {"bbox": [8, 4, 20, 16], "angle": 1.2}
    assert "a turned box" in review(export, code=2)


def test_jpeg_2000_that_would_be_misread_is_refused(jobs, review, tmp_path):
    save(tmp_path / "masks/a.jp2", 1 * TARGET, irreversible=True, quality_layers=[10])
    assert "again as PNG" in review("masks", code=2)
    save(tmp_path / "a.jp2", Image.fromarray(noise((16, 16, 3))).convert("YCbCr"))
    assert "in YCC" in jobs.here("import", "images", "a.jp2", "--gsd", "1", "--out", "out", code=2).err


def test_a_threshold_does_not_take_a_flat_grey_for_the_target(review, tmp_path):
    save(tmp_path / "masks/a.png", 255 * TARGET + 160 * OTHER)
    cut = "masks", "--mask-threshold", "128"
    assert "--background 160" in review(*cut, code=2)
    assert (review(*cut, "--background", "160") == TARGET).all()
    assert (review(*cut, "--positive", "160") == TARGET | OTHER).all()


def test_an_animated_mask_does_not_lose_its_later_frames(review, tmp_path):
    second = Image.fromarray(np.uint8(255) * OTHER)
    save(tmp_path / "masks/a.png", 255 * TARGET, save_all=True, append_images=[second])
    assert "an animation of 2 frames" in review("masks", code=2)


@pytest.mark.parametrize("name", ["name", "type"])
def test_a_class_beside_a_label_that_every_feature_has(review, name):
    export = geojson(({"label": "roof", name: "roof"}, ROOF), ({"label": "roof", name: "pool"}, POOL))
    assert f"--label-field {name}" in review(export, code=2)
    assert review(export, "--label-field", name, "--positive", "roof").sum() == 320
    assert review(export, "--label-field", "label").sum() == 400

    with_details = geojson(({"label": "roof", name: "flat"}, ROOF), ({"label": "roof", name: "gabled"}, POOL))
    assert review(with_details).sum() == 400
    assert f"--label-field {name}" in " ".join(review.err.split())
