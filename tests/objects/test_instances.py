"""`import review` keeps apart what was drawn apart, in every format."""

import json

import numpy as np
import pytest
import shapely

from jobs.positive_holdout.labels.crop_labels import Opinion
from jobs.positive_holdout.labels.schemas import ExactReview
from jobs.positive_holdout.objects.labelled import drawn_objects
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
from tests.support.studies import import_review, noise, write_raster

# The first two touch. They have 32, 48 and 16 pixels.
BOXES = [(0, 0, 8, 4), (8, 0, 20, 4), (24, 16, 28, 20)]
FIRST, SECOND, THIRD = (rectangle(*each) for each in BOXES)
RINGS = [corners(*each) for each in BOXES]
FLAT = [np.ravel(ring).tolist() for ring in RINGS]
ALL_APART = [16, 32, 48]
LAST_TWO_AS_ONE = [32, 64]


def with_groups(*groups):
    document = labelme(*(("roof", ring) for ring in RINGS))
    for shape, group in zip(document["shapes"], groups, strict=True):
        shape["group_id"] = group
    return document


def with_keys(document, **keys):
    return document | {"annotations": [each | keys for each in document["annotations"]]}


def label_studio():
    tasks = [
        task("polygonlabels", {"points": (np.array(ring) / (WIDTH, HEIGHT) * 100).tolist()}) for ring in RINGS
    ]
    results = [each["annotations"][0]["result"][0] for each in tasks]
    tasks[0]["annotations"][0]["result"] = results
    return tasks[:1]


def brush(flags):
    """Label Studio's stream of bits, with a run for each pixel's four equal bytes."""
    bits = f"{4 * flags.size:032b}{7:05b}" + "0011" * 4
    for is_painted in flags.ravel():
        bits += f"100{3:04b}{255 * int(is_painted):08b}"
    return task("brushlabels", {"rle": np.packbits([int(bit) for bit in bits]).tolist()})


def brushes():
    first, second = brush(FIRST), brush(SECOND | THIRD)
    first["annotations"][0]["result"] += second["annotations"][0]["result"]
    return [first]


def yolo():
    lines = [" ".join(["0", *map(str, (np.array(ring) / (WIDTH, HEIGHT)).ravel())]) for ring in RINGS]
    return {"e/a.txt": "\n".join(lines), "e/classes.txt": "roof"}


def on_a_map():
    first, *others = (on_map(*each) for each in BOXES)
    return geojson(({}, first), ({}, shapely.MultiPolygon(others)))


# The export's files, the sizes of its objects, and whether the review must list instances.
EXPORTS = {
    "coco polygons": ({"e.json": coco(*([ring] for ring in FLAT))}, ALL_APART, False),
    "coco parts": ({"e.json": with_keys(coco(FLAT[:1], FLAT[1:]), id=7)}, LAST_TWO_AS_ONE, True),
    "coco masks": ({"e.json": coco(encoded(FIRST), encoded(SECOND | THIRD))}, LAST_TWO_AS_ONE, True),
    "coco crowd": (
        {"e.json": with_keys(coco(encoded(FIRST), encoded(SECOND | THIRD)), iscrowd=1)},
        ALL_APART,
        True,
    ),
    "labelme": ({"a.json": with_groups(None, None, None)}, ALL_APART, False),
    "labelme groups": ({"a.json": with_groups(1, 0, 0)}, LAST_TWO_AS_ONE, True),
    "label studio": ({"e.json": label_studio()}, ALL_APART, False),
    "brushes": ({"e.json": brushes()}, ALL_APART, True),
    "yolo": (yolo(), ALL_APART, False),
    "geojson": ({"e.geojson": on_a_map()}, LAST_TWO_AS_ONE, True),
    "one mask": ({"e/a.png": FIRST | SECOND | THIRD}, [16, 80], False),
    "several masks": ({"e/a/1.png": FIRST, "e/a/2.png": SECOND | THIRD}, ALL_APART, True),
}


@pytest.fixture
def imported(jobs):
    write_raster(jobs.folder / "in/a.tif", noise((3, HEIGHT, WIDTH)))
    jobs("import", "images", "in", "--out", "holdout")

    def review_of(files, *flags):
        for name, content in files.items():
            save(jobs.folder / name, content)
        import_review(jobs, name.split("/")[0], *flags)
        return ExactReview.model_validate_json((jobs.folder / "review-a.json").read_text())

    return review_of


def sizes(review, class_name=None):
    opinion = Opinion(review="r", reviewer="ann", sample=review.samples[0])
    objects = drawn_objects(opinion, class_name, (WIDTH, HEIGHT), np.ones((HEIGHT, WIDTH), bool))
    return sorted(len(pixels) for pixels in objects)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_import_keeps_each_object_as_it_was_drawn(imported, name):
    files, expected, needs_instances = EXPORTS[name]
    review = imported(files)
    assert sizes(review) == expected
    assert review.review_schema_version == ("2.1" if needs_instances else "2.0")


def test_objects_stay_apart_when_the_background_cuts_one_in_two(imported):
    shapes = ("roof", RINGS[0]), ("roof", RINGS[1]), ("gap", corners(12, 0, 14, 8))
    flags = "--positive=roof", "--background=gap", "--overlap=background"
    assert sizes(imported({"a.json": labelme(*shapes)}, *flags)) == [32, 40]


def test_each_class_keeps_its_own_objects(imported):
    shapes = ("roof", RINGS[0]), ("roof", RINGS[1]), ("panel", corners(12, 0, 14, 4))
    classes = "--class=background=0", "--class=roof=1", "--class=panel=2"
    review = imported({"a.json": labelme(*shapes)}, *classes, "--overlap=order")
    assert (sizes(review, "roof"), sizes(review, "panel")) == ([32, 40], [8])


def test_a_review_of_schema_2_0_cannot_hold_instances(imported):
    review = imported(EXPORTS["coco masks"][0])
    older = json.loads(review.model_dump_json()) | {"review_schema_version": "2.0"}
    with pytest.raises(ValueError, match="has no instances"):
        ExactReview.model_validate(older)
