"""`import review --class`: each export gives the right class to each pixel, or is refused by name."""

import json

import numpy as np
import pytest

from jobs.formats.documents import validate
from jobs.positive_holdout.labels.consensus import class_marks_of
from jobs.positive_holdout.labels.schemas import ExactReview
from services.errors import InputError
from tests.support.exports import coco, corners, encoded, geojson, labelme, on_map, rectangle, save

FLAGS = "--class=panel=0", "--class=roof=3", "--class=background=8"
ROOF, PANEL, APART = (4, 4, 30, 28), (10, 10, 20, 20), (34, 4, 44, 14)


def painted(*layers, ground=8):
    """Each layer is a value and the bounds of its rectangle."""
    mask = np.full(rectangle(*ROOF).shape, ground)
    for value, bounds in layers:
        mask[rectangle(*bounds)] = value
    return mask


SIDE_BY_SIDE = painted((3, ROOF), (0, APART))


@pytest.fixture
def classes(review, tmp_path):
    """Imports an export, and gives the whole image's mask of values."""

    def run(export, *flags):
        review(export, *flags)
        made = ExactReview.model_validate_json((tmp_path / "review-a.json").read_text())
        assert made.review_schema_version == "2.1"
        tiles = [class_marks_of(sample, (16, 16), "review", made.classes).votes for sample in made.samples]
        return np.block([tiles[:3], tiles[3:]])

    return run


@pytest.mark.parametrize(
    "export",
    [
        labelme(("Roof", corners(*ROOF)), ("panel", corners(*APART))),
        coco(encoded(rectangle(*ROOF)), encoded(rectangle(*APART)), labels=("roof", "panel")),
        geojson(({"class": "roof"}, on_map(*ROOF)), ({"class": "panel"}, on_map(*APART))),
        geojson(({"class": 3}, on_map(*ROOF)), ({"class": 0}, on_map(*APART))),
    ],
)
def test_shapes_go_by_name_and_the_rest_is_the_background_that_nobody_drew(classes, review, export):
    assert np.array_equal(classes(export, *FLAGS), SIDE_BY_SIDE)
    assert "so they are background" in review.out


def test_yolos_numbers_are_not_taken_for_values(classes, tmp_path):
    lines = []
    for number, bounds in enumerate([ROOF, APART]):
        fractions = np.divide(corners(*bounds), (48, 32)).ravel()
        lines.append(" ".join(map(str, [number, *fractions])))
    save(tmp_path / "yolo/a.txt", "\n".join(lines))
    save(tmp_path / "yolo/classes.txt", "roof\npanel\n")
    assert np.array_equal(classes("yolo", *FLAGS), SIDE_BY_SIDE)


def test_a_mask_goes_by_value_and_255_is_unscored(classes, tmp_path):
    mask = painted((3, ROOF), (0, PANEL), (255, APART))
    save(tmp_path / "masks/a.png", mask)
    assert np.array_equal(classes("masks", *FLAGS), mask)
    assert np.array_equal(classes("masks", *FLAGS, "--as-class=255=panel"), np.where(mask == 255, 0, mask))


def test_a_value_that_no_class_has_is_refused_and_each_advice_works(classes, review, tmp_path):
    save(tmp_path / "masks/a.png", painted((3, ROOF), (5, APART)))
    error = review("masks", *FLAGS, code=2)
    assert "a.png: has the value 5, which no class has" in error
    for advice, flag, value in [
        ("--class NAME=5", "--class=tree=5", 5),
        ("--as-class=5=NAME", "--as-class=5=roof", 3),
        ("--ignore=5", "--ignore=5", 255),
    ]:
        assert advice in error
        assert np.array_equal(classes("masks", *FLAGS, flag), painted((3, ROOF), (value, APART)))


def test_black_is_not_the_class_with_the_value_0_in_a_mask_of_colours(classes, review, tmp_path):
    save(tmp_path / "masks/a.png", 255 * np.dstack([value == SIDE_BY_SIDE for value in (3, 0, 99)]))
    colours = "--as-class=#ff0000=roof", "--as-class=#00ff00=panel"
    assert "has the value 0" in review("masks", *FLAGS, *colours, code=2)
    assert np.array_equal(classes("masks", *FLAGS, *colours, "--as-class=0=background"), SIDE_BY_SIDE)


def test_one_mask_for_each_class_goes_by_its_name(classes, tmp_path):
    save(tmp_path / "masks/roof/a.png", 255 * rectangle(*ROOF))
    save(tmp_path / "masks/panel/a.png", 255 * rectangle(*APART))
    assert np.array_equal(classes("masks", *FLAGS), SIDE_BY_SIDE)


def test_a_label_that_is_no_class_is_refused(classes, review):
    export = labelme(("roof", corners(*ROOF)), ("pannel", corners(*APART)))
    assert "'pannel', which is no class. Did you mean 'panel'?" in review(export, *FLAGS, code=2)
    assert np.array_equal(classes(export, *FLAGS, "--as-class=pannel=panel"), SIDE_BY_SIDE)


def test_an_overlap_is_refused_until_a_rule_settles_it(classes, review):
    export = labelme(("panel", corners(*PANEL)), ("roof", corners(*ROOF)))
    assert "have two classes, such as 'panel' and 'roof'" in review(export, *FLAGS, code=2)
    for rule, value in [("order", 3), ("smaller", 0), ("ignore", 255)]:
        assert np.array_equal(
            classes(export, *FLAGS, f"--overlap={rule}"), painted((3, ROOF), (value, PANEL))
        )


def test_unlabelled_pixels_are_refused_where_their_class_is_in_doubt(classes, review):
    export = labelme(("roof", corners(*ROOF)), ("background", corners(*APART)))
    assert "gives no class to 812 pixels" in review(export, *FLAGS, code=2)
    assert np.array_equal(classes(export, *FLAGS, "--unlabelled=background"), painted((3, ROOF)))
    assert np.array_equal(
        classes(export, *FLAGS, "--unlabelled=ignore"), painted((3, ROOF), (8, APART), ground=255)
    )
    assert "No pixel has these classes" in review.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*FLAGS, "--positive=roof"], "are for one target"),
        ([*FLAGS, "--overlap=positive"], "is for one target"),
        ([*FLAGS, "--unlabelled=rooof"], "Did you mean 'roof'?"),
        ([*FLAGS, "--as-class=x=tree"], "with the name of a --class"),
        ([*FLAGS, "--as-class=x=roof", "--as-class=X=panel"], "is given twice"),
        (["--unlabelled=roof"], "are for classes"),
        (["--overlap=smaller"], "is for classes"),
    ],
)
def test_flags_that_do_not_fit_are_refused(review, flags, message):
    assert message in review(labelme(("roof", corners(*ROOF))), *flags, code=2)


def test_a_written_review_cannot_give_a_pixel_two_classes_or_an_unknown_one(review, tmp_path):
    review(labelme(("roof", corners(*ROOF))), *FLAGS)
    document = json.loads((tmp_path / "review-a.json").read_text())
    regions = document["samples"][0]["classes"]
    regions["panel"] = regions["roof"]
    made = validate(document, ExactReview, "review")
    with pytest.raises(InputError, match="'panel' overlaps 'roof'"):
        class_marks_of(made.samples[0], (16, 16), "review", made.classes)

    regions["tree"] = regions.pop("panel")
    with pytest.raises(InputError, match="has the class 'tree', which classes lacks"):
        validate(document, ExactReview, "review")
