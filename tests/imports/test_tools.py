"""What is particular to YOLO, Label Studio and Roboflow."""

import json

import numpy as np
import pytest

from tests.support.exports import HEIGHT, WIDTH, coco, corners, rectangle, save, task
from tests.support.studies import import_review, noise

BOX = "0.375 0.5 0.25 0.5"  # columns 12 to 24, rows 8 to 24
POLYGON = "0 0 0.25 0 0.25 0.25 0 0.25"
QUARTER = {"x": 0, "y": 0, "width": 50, "height": 50}
HASH = "0123456789abcdef" * 2


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("data.yaml", "names: [no, roof]"),
        ("data.yaml", "path: .\nnames:\n  1: roof\n  0: pool\n"),
        ("classes.txt", "\ufeffpool\r\nroof\r\n\r\n"),
        ("labels/val/classes.txt", "pool\nroof"),
    ],
)
def test_yolo_has_boxes_polygons_and_names(review, tmp_path, file, text):
    save(tmp_path / "set" / file, text)
    save(tmp_path / "set/labels/val/a.txt", f"1 {BOX}\r\n\n1 {POLYGON}\n0 0.9 0.9 0.1 0.1\n")
    save(tmp_path / "set/images/val/a.png", noise((HEIGHT, WIDTH, 3)))
    save(tmp_path / "set/notes.json", {"categories": []})
    save(tmp_path / "set/train.txt", "images/val/a.png")
    for source in ("set", "set/labels/val", "set/labels/val/a.txt"):
        marked = review(source, "--positive", "roof")
        assert (marked == rectangle(12, 8, 24, 24) | rectangle(0, 0, 12, 8)).all()
    assert "filled whole: 1" in review.out and len(review.record["sha256"]) == 2


def test_yolo_without_names_has_numbers_and_an_empty_file_has_no_target(counts, tmp_path):
    save(tmp_path / "labels/a1.txt", "3 0.25 0 0.5 0.5 0.25 1 0 0.5\n")  # a rotated box
    assert "--missing empty" in counts("labels", code=2)
    save(tmp_path / "labels/b1.txt", "")
    assert counts("labels", "--positive", "3") == (384, 0)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (f"0 {BOX} 0.93", "a model's confidence"),
        (f"0 {POLYGON} 0.93", "a model's confidence"),
        ("0 18 16 12 16", "18 is no fraction"),
        ("0 0,5 0,5 0,1 0,1", "is not numbers"),
        ("0 nan 0.5 0.1 0.1", "nan is no fraction"),
        (f"2 {BOX}", "only 2 are named"),
    ],
)
def test_a_line_that_is_no_label_is_refused(review, tmp_path, line, fault):
    save(tmp_path / "labels/classes.txt", "roof\npool")
    save(tmp_path / "labels/a.txt", f"0 {BOX}\n{line}")
    error = review("labels", code=2)
    assert "a.txt, line 2" in error and fault in error


@pytest.mark.parametrize(
    ("file", "text", "fault"),
    [
        ("data.yaml", "names: [pool, roof]", "names the classes otherwise"),
        ("data.yaml", "names: [roof, pool]\nkpt_shape: [2, 2]", "key points"),
        ("data.yaml", "names: [roof", "not valid YAML"),
        ("data.yaml", "[" * 5000, "not valid YAML"),
        ("README.roboflow.txt", "* Resize to 640x640 (Fit (black edges))", "do not fit the originals"),
    ],
)
def test_what_lies_beside_yolos_labels_is_heeded(review, tmp_path, file, text, fault):
    save(tmp_path / "set/classes.txt", "roof\npool")
    save(tmp_path / "set/labels/a.txt", f"0 {BOX}")
    save(tmp_path / "set" / file, text)
    assert fault in review("set", code=2)


@pytest.mark.parametrize(
    "name", ["..\\media\\upload\\4\\0a1b2c3d-a.tif", "images/0a1b2c3d__a.tif", f"a_tif.rf.{HASH}.jpg"]
)
def test_a_tools_additions_to_a_file_name_are_seen_through(review, name):
    assert review(coco([np.ravel(corners(8, 4, 28, 20)).tolist()], name=name)).sum() == 320


def test_roboflow_respells_a_name_and_its_augmented_copies_are_refused(jobs, tmp_path):
    save(tmp_path / "in/Roof 1.5 (b).png", noise((HEIGHT, WIDTH, 3)))
    jobs.here("import", "images", "in", "--gsd", "1", "--out", "holdout")
    save(tmp_path / f"labels/Roof-1-5-b-_png.rf.{HASH}.txt", f"0 {BOX}")
    assert "192 target pixels" in import_review(jobs, "labels").out
    save(tmp_path / f"labels/Roof-1-5-b-_png.rf.{HASH[::-1]}.txt", f"0 {POLYGON}")
    assert "Keep one" in import_review(jobs, "labels", out="other.json", code=2).err


def pair(data, *targets):
    """One task, with a rectangle of a quarter of the image for each of `targets`."""
    tasks = [task("rectanglelabels", QUARTER, **target) for target in targets]
    results = [each["annotations"][0]["result"][0] for each in tasks]
    return [{"data": data, "annotations": [{"result": results}]}]


def test_a_shape_lands_on_the_image_that_its_to_name_says(counts):
    data = {"before": "/data/upload/1/0badf00d-a1.tif", "after": "s3://bucket/b1.tif?key=1"}
    export = pair(data, {"to_name": "after"})
    assert "says nothing of 1 of 2 crops, such as a1" in counts(export, code=2)
    assert counts(export, "--missing", "empty") == (0, 384)
    assert counts(pair(data, {"to_name": "after"}, {"to_name": "before"})) == (384, 384)


def test_a_shape_on_an_image_outside_the_snapshot_lands_nowhere(counts):
    export = pair({"left": "a1.tif", "right": "c1.tif"}, {"to_name": "right"})
    assert "no image of the export has the name" in counts(export, "--missing", "empty", code=2)


def test_a_to_name_that_is_no_field_is_not_guessed(counts):
    export = pair({"image1": "a1.tif", "image2": "b1.tif"}, {"to_name": "img-right"})
    assert "--image-field img-right=FIELD" in counts(export, code=2)
    assert counts(export, "--image-field", "img-right=image2", "--missing", "empty") == (0, 384)


@pytest.mark.parametrize(
    "data", [{"image1": "a1.tif", "image2": "/files/b1"}, {"filename1": "a1.tif", "filename2": "b1.tif"}]
)
def test_a_second_image_is_noticed_under_any_field(counts, data):
    assert "--image-field" in counts(pair(data, {"to_name": "right"}), code=2)


def test_a_list_of_images_goes_by_item_index(counts):
    export = pair({"pages": ["a1.tif", "b1.tif"]}, {"to_name": "pages", "item_index": 1})
    assert counts(export) == (0, 384)


def test_a_task_with_one_image_may_describe_it_further(counts):
    export = pair({"image": "/files/8f3a.jpg", "original_name": "b1.tif"}, {"to_name": "img"})
    assert counts(export, "--missing", "empty") == (0, 384)


@pytest.mark.parametrize("has_shapes", [True, False])
@pytest.mark.parametrize("parent", ["parent_annotation", "parent_prediction"])
def test_an_annotation_that_began_as_another_is_not_blind(review, parent, has_shapes):
    export = task("rectanglelabels", QUARTER)
    original = export["annotations"][0]
    copy = {"completed_by": 2, parent: 7, "result": original["result"] * has_shapes}
    export["annotations"].append(copy)
    assert "no blind label" in review([export], "--annotator", "2", code=2)
    assert review([export], "--annotator", "1").sum() == 384


def test_a_named_yaml_file_may_rename_the_classes_but_not_reorder_them(review, tmp_path):
    save(tmp_path / "set/labels/a.txt", f"1 {BOX}\n0 {POLYGON}")
    save(tmp_path / "set/labels/classes.txt", "Becken\nroof\n")
    save(tmp_path / "set/roofs.yaml", "names: [roof, pool]")
    assert "has 'roof' as the class 1" in review("set/roofs.yaml", "--positive", "roof", code=2)
    save(tmp_path / "set/roofs.yaml", "names: [pool, roof]")
    assert review("set/roofs.yaml", "--positive", "roof").sum() == 192


def test_a_named_yaml_file_gives_the_names_and_a_number_still_works(review, tmp_path):
    save(tmp_path / "set/roofs.yaml", "names: [pool, roof]")
    save(tmp_path / "set/labels/a.txt", f"1 {BOX}\n0 {POLYGON}")
    assert review("set/roofs.yaml", "--positive", "roof").sum() == 192
    assert review("set/roofs.yaml", "--ignore", "0", kind="ignore").sum() == 96


@pytest.mark.parametrize(("kind", "answer"), [("choices", str), ("taxonomy", lambda name: ["things", name])])
def test_a_plain_shape_takes_its_regions_choice_as_its_label(review, kind, answer):
    export = task("rectangle", QUARTER)
    results = []
    for name, left in (("roof", 0), ("tree", 50)):
        value = QUARTER | {"x": left}
        shape = {"id": name, "original_width": WIDTH, "original_height": HEIGHT}
        results.append(shape | {"type": "rectangle", "value": value})
        results.append(shape | {"type": kind, "value": value | {kind: [answer(name)]}})
    export["annotations"][0]["result"] = results
    assert "'roof', 'tree'" in review([export], code=2)
    assert (review([export], "--positive", "roof") == rectangle(0, 0, 24, 16)).all()
    assert (review([export], "--positive", "(no label)") == rectangle(0, 0, 48, 16)).all()


def test_a_coco_object_that_is_flagged_is_ignored_and_a_score_is_pointed_out(review):
    export = coco([[0, 0, 8, 0, 8, 8, 0, 8]], [[16, 0, 24, 0, 24, 8, 16, 8]])
    export["annotations"][0] |= {"ignore": 0, "score": 0.9}
    export["annotations"][1]["ignore"] = 1
    assert (review(export) == rectangle(0, 0, 8, 8)).all()
    assert (review(export, kind="ignore") == rectangle(16, 0, 24, 8)).all()
    assert "a score on 1 object," in review.out + review.err


def test_a_coco_outline_with_no_corner_is_not_repaired_away(review):
    document = coco([[]])
    document["annotations"][0].update(bbox=[8, 4, 20, 16], area=100)
    assert "its segmentation is empty" in review(document, "--repair", code=2)


def test_kml_is_refused_by_name(review, tmp_path):
    save(tmp_path / "roofs.kml", "<kml/>")
    assert "save it as GeoPackage" in review("roofs.kml", code=2)


def test_coco_in_fractions_of_the_image_is_refused(review):
    assert "look like fractions" in review(coco([[0.25, 0.25, 0.75, 0.25, 0.75, 1, 0.25, 1]]), code=2)


@pytest.mark.parametrize(
    ("split", "step", "code"),
    [
        ("test", "Static Crop: 0-75% Horizontal Region", 2),
        ("train", "50% probability of horizontal flip", 2),
        ("test", "50% probability of horizontal flip", 0),
        ("train", "Random brightness adjustment", 0),
    ],
)
def test_roboflows_coco_is_refused_where_its_images_were_moved(review, tmp_path, split, step, code):
    save(tmp_path / f"set/{split}/labels.json", json.dumps(coco([np.ravel(corners(8, 4, 28, 20)).tolist()])))
    save(tmp_path / "set/README.roboflow.txt", f"* {step}")
    found = review(f"set/{split}/labels.json", code=code)
    assert step in found if code else found.sum() == 320


def test_a_box_that_detectron_gives_by_its_corners_is_read_so(review):
    export = coco([])
    export["annotations"][0] |= {"bbox": [4, 4, 20, 12], "bbox_mode": 0, "area": 128}
    assert review(export).sum() == 128


@pytest.mark.parametrize(
    "image", [f"set/images/val/a_tif.rf.{HASH}.jpg", f"set/labels/val/a_tif.rf.{HASH}.jpg"]
)
def test_yolos_labels_fit_a_stretched_copy_and_not_a_padded_one(review, tmp_path, image):
    save(tmp_path / f"set/labels/val/a_tif.rf.{HASH}.txt", f"0 {BOX}")
    bar = (WIDTH - HEIGHT) // 2
    save(tmp_path / image, np.pad(noise((HEIGHT, WIDTH, 3)), ((bar, bar), (0, 0), (0, 0))))
    assert "Export without padding" in review("set", code=2)
    for height in (HEIGHT, WIDTH):
        save(tmp_path / image, noise((height, WIDTH, 3)))
        assert (review("set") == rectangle(12, 8, 24, 24)).all()
