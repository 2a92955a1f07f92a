"""What a labeller marked as not judged is neither target nor background until the user says so."""

import numpy as np
import pytest
from PIL import Image

from tests.support.exports import coco, corners, geojson, labelme, on_map, rectangle, save, task

TARGET, OTHER = rectangle(8, 4, 28, 20), rectangle(30, 4, 40, 12)


@pytest.mark.parametrize("flag", ["ignore", "Not sure"])
def test_a_labelme_shape_that_is_ticked_as_doubtful(review, flag):
    export = labelme(("roof", corners(8, 4, 28, 20)), ("roof", corners(30, 4, 40, 12)))
    export["shapes"][0]["flags"] = {flag: False, "occluded": True}
    export["shapes"][1]["flags"] = {flag: True}
    label = f"roof ({flag})"
    assert f"--ignore '{label}'" in review(export, code=2)
    assert f"--ignore '{label}'" in review(export, "--positive", "roof", code=2)
    assert (review(export, "--ignore", label) == TARGET).all()
    assert (review(export, "--ignore", label, kind="ignore") == OTHER).all()
    assert (review(export, "--positive", "roof", "--positive", label) == TARGET | OTHER).all()


@pytest.mark.parametrize("mode", ["P", "RGB"])
def test_the_void_of_pascal_voc_when_the_target_is_named_by_colour(review, tmp_path, mode):
    mask = Image.fromarray((TARGET + 255 * OTHER).astype(np.uint8))
    mask.putpalette([0, 0, 0] + [128, 0, 0] * 254 + [224, 224, 192])
    save(tmp_path / "masks/a.png", mask.convert(mode))
    assert "--ignore '#e0e0c0'" in review("masks", "--positive", "#800000", code=2)
    flags = "--positive", "#800000", "--ignore", "#e0e0c0"
    assert (review("masks", *flags) == TARGET).all()
    assert (review("masks", *flags, kind="ignore") == OTHER).all()


@pytest.mark.parametrize(
    ("colour", "advice"),
    [([0, 0, 255], ["--ignore", "#0000ff"]), ([0, 0, 0], ["--ignore", "255"])],
)
def test_index_255_of_any_colour(review, tmp_path, colour, advice):
    mask = Image.fromarray((TARGET + 255 * OTHER).astype(np.uint8))
    mask.putpalette([0, 0, 0] + [128, 0, 0] * 254 + colour)
    save(tmp_path / "masks/a.png", mask)
    assert " ".join(advice) in review("masks", "--positive", "#800000", code=2).replace("'", "")
    target = "#800000" if any(colour) else "1"
    assert (review("masks", "--positive", target, *advice) == TARGET).all()
    assert (review("masks", "--positive", target, *advice, kind="ignore") == OTHER).all()


@pytest.mark.parametrize(("off", "on"), [(False, True), ("false", "true")])
def test_a_cvat_object_that_is_ticked_as_doubtful(review, off, on):
    export = coco([[8, 4, 28, 4, 28, 20, 8, 20]], [[30, 4, 40, 4, 40, 12, 30, 12]])
    export["annotations"][0]["attributes"] = {"ignore": off, "occluded": on}
    export["annotations"][1]["attributes"] = {"ignore": on}
    assert "--ignore 'roof (ignore)'" in review(export, "--positive", "roof", code=2)
    flags = "--positive", "roof", "--ignore", "roof (ignore)"
    assert (review(export, *flags) == TARGET).all()
    assert (review(export, *flags, kind="ignore") == OTHER).all()


@pytest.mark.parametrize("clear", [(255, 0, 255), (0, 255, 0)])
def test_the_colour_that_a_png_calls_clear(review, tmp_path, clear):
    pixels = np.zeros((*TARGET.shape, 3), np.uint8)
    pixels[TARGET] = 255
    pixels[OTHER] = clear
    save(tmp_path / "masks/a.png", pixels, transparency=clear)
    assert (review("masks", "--positive", "255") == TARGET).all()
    assert (review("masks", "--positive", "255", kind="ignore") == OTHER).all()

    pixels[~TARGET] = clear
    save(tmp_path / "masks/a.png", pixels, transparency=clear)
    colour = f"#{bytes(clear).hex()}"
    assert f"--background '{colour}'" in review("masks", "--positive", "255", code=2)
    assert (review("masks", "--positive", "255", "--background", colour) == TARGET).all()


def test_a_label_studio_region_whose_choice_is_unsure(review):
    export = [task("rectanglelabels", {"x": 0, "y": 0, "width": 50, "height": 50})]
    results = export[0]["annotations"][0]["result"]
    results[0]["id"] = "first"
    results.append(results[0] | {"type": "choices", "value": {"choices": ["unsure"]}})
    sure = task("rectanglelabels", {"x": 50, "y": 50, "width": 50, "height": 50})
    results += sure["annotations"][0]["result"]
    assert "--ignore 'roof (unsure)'" in review(export, "--positive", "roof", code=2)
    for label in ("roof (unsure)", "unsure"):
        ignored = review(export, "--positive", "roof", "--ignore", label, kind="ignore")
        assert (ignored == rectangle(0, 0, 24, 16)).all()


@pytest.mark.parametrize(("field", "off", "on"), [("ignore", False, True), ("is_unsure", None, "Y")])
def test_a_feature_of_a_map_that_is_marked_as_doubtful(review, field, off, on):
    export = geojson(
        ({"label": "roof", field: off, "nodata": -9999}, on_map(8, 4, 28, 20)),
        ({"label": "roof", field: on, "nodata": -9999}, on_map(30, 4, 40, 12)),
    )
    label = f"roof ({field})"
    assert f"--ignore '{label}'" in review(export, code=2)
    assert f"--ignore '{label}'" in review(export, "--positive", "roof", code=2)
    assert (review(export, "--ignore", label) == TARGET).all()
    assert (review(export, "--ignore", label, kind="ignore") == OTHER).all()
