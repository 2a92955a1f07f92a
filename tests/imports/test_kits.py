"""Blind kits: each tool's export of a kit is read with no flag, and gives the pixels that were drawn."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
import yaml

from tests.support.exports import corners, save
from tests.support.imported import CROPS as IMAGES
from tests.support.imported import PLAIN, REGISTER, imported_study
from tests.support.program import snapshot_of
from tests.support.studies import manifest_of, marked, noise, pixels_of, write_raster

TOOLS = ["label-studio", "cvat", "labelme", "qgis"]
CROPS = [f"{image}-r000-c000" for image in IMAGES]
SIDE = 32
ODD = 'Dächer & "<b>"'


@pytest.fixture
def study(jobs, tmp_path_factory):
    shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), jobs.folder, dirs_exist_ok=True)
    return jobs


def export(jobs, tool, *flags, code=0):
    return jobs(
        "export", "tasks", "holdout", "--tool", tool, "--reviewer", "ann", "--out", "kits", *flags, code=code
    )


def take_back(jobs, *flags, source="kits/ann", code=0):
    return jobs(
        "import",
        "review",
        source,
        "--dataset",
        "holdout",
        "--attest-blind",
        "--out",
        "r.json",
        *flags,
        code=code,
    )


def images_by_crop(jobs):
    """A kit's names say nothing, so its images are told apart by their pixels."""
    found = {}
    for crop, record in manifest_of(jobs.folder / "holdout").items():
        original = pixels_of(jobs.folder / "holdout" / record["image"])
        [found[crop]] = [
            path
            for path in (jobs.folder / "kits/ann/images").iterdir()
            if (pixels_of(path) == original).all()
        ]
    return found


def draw_in_label_studio(kit, drawings):
    interface = ElementTree.parse(kit / "interface.xml").find("PolygonLabels")
    tasks = []
    for image, shapes in drawings.items():
        results = []
        for label, box in shapes:
            assert label in [each.get("value") for each in interface]
            value = {"points": (np.array(corners(*box)) * 100 / SIDE).tolist(), "polygonlabels": [label]}
            size = {"original_width": SIDE, "original_height": SIDE}
            results.append(
                {"type": "polygonlabels", "to_name": interface.get("toName"), "value": value, **size}
            )
        annotations = [{"completed_by": 1, "result": results}]
        tasks.append({"data": {"image": f"/data/upload/3/0badf00d-{image.name}"}, "annotations": annotations})
    save(kit / "labels/project-3.json", tasks)


def draw_in_cvat(kit, drawings):
    names = [label["name"] for label in json.loads((kit / "cvat-labels.json").read_text())]
    images, objects = [], []
    for number, (image, shapes) in enumerate(drawings.items()):
        images.append({"id": number, "file_name": image.name, "width": SIDE, "height": SIDE})
        for label, box in shapes:
            outline = np.ravel(corners(*box)).tolist()
            objects.append({"image_id": number, "category_id": names.index(label), "segmentation": [outline]})
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    coco = {"images": images, "categories": categories, "annotations": objects}
    save(kit / "labels/annotations/instances_default.json", coco)


def draw_in_labelme(kit, drawings):
    offered = yaml.safe_load((kit / "labelme.yaml").read_text())["labels"]
    for image, shapes in drawings.items():
        listed = [{"label": offered[offered.index(label)], "points": corners(*box)} for label, box in shapes]
        document = {"flags": {"inspected": True}, "imagePath": f"../images/{image.name}", "shapes": listed}
        save(kit / f"labels/{image.stem}.json", document)


def draw_in_qgis(kit, drawings):
    offered = [each.get("value") for each in ElementTree.parse(kit / "project.qgs").iter("category")]
    labels, polygons = [], []
    for image, shapes in drawings.items():
        with rasterio.open(image) as raster:
            for label, box in shapes:
                labels.append(offered[offered.index(label)])
                ring = [raster.xy(row, column, offset="ul") for column, row in corners(*box)]
                polygons.append(shapely.MultiPolygon([shapely.Polygon(ring)]))
    path = kit / "labels/labels.gpkg"
    layer = {"layer": "labels", "geometry_type": "MultiPolygon", "crs": pyogrio.read_info(path)["crs"]}
    pyogrio.raw.write(
        path, shapely.to_wkb(polygons), [np.array(labels, object)], ["label"], append=True, **layer
    )


DRAW = dict(zip(TOOLS, [draw_in_label_studio, draw_in_cvat, draw_in_labelme, draw_in_qgis], strict=True))


def draw(jobs, tool, shapes, unseen=()):
    """The shapes go on the second crop, and the others are left empty."""
    images = images_by_crop(jobs)
    drawings = {images[crop]: shapes if crop == CROPS[1] else [] for crop in CROPS if crop not in unseen}
    DRAW[tool](jobs.folder / "kits/ann", drawings)


def box(left, top, right, bottom):
    flags = np.zeros((SIDE, SIDE), bool)
    flags[top:bottom, left:right] = True
    return flags


@pytest.mark.parametrize("tool", TOOLS)
def test_a_target_with_a_hole_and_an_ignored_part_comes_back_with_no_flag(study, tool):
    study(*REGISTER, *PLAIN, "--model", "m=red.onnx", "--target", ODD)
    export(study, tool)
    draw(study, tool, [("background", (8, 8, 12, 12)), (ODD, (4, 4, 20, 16)), ("__ignore__", (24, 0, 32, 8))])
    take_back(study)

    targets = marked(study.folder, review="r.json")
    assert (targets.pop(CROPS[1]) == box(4, 4, 20, 16) & ~box(8, 8, 12, 12)).all()
    assert len(targets) == len(CROPS) - 1
    assert not np.any(list(targets.values()))
    assert (marked(study.folder, "ignore", "r.json")[CROPS[1]] == box(24, 0, 32, 8)).all()
    review = json.loads((study.folder / "r.json").read_text())
    assert (review["reviewer"], review["reviewer_type"]) == ("ann", "human")
    assert {sample["decision"] for sample in review["samples"]} == {"approve-positive"}


@pytest.mark.parametrize("tool", TOOLS)
def test_classes_come_back_with_their_values_whatever_the_order_of_their_shapes(study, tool):
    export(study, tool, "--class", "background=0", f"{ODD}=7", "pool=2", "never drawn=9")
    draw(study, tool, [("pool", (8, 8, 12, 12)), (ODD, (4, 4, 20, 16)), ("__ignore__", (24, 0, 32, 8))])
    said = take_back(study).out
    review = json.loads((study.folder / "r.json").read_text())
    assert review["classes"] == {"background": 0, "pool": 2, ODD: 7, "never drawn": 9}
    assert f"Class {ODD} (7): {16 * 12 - 16} pixels" in said
    assert "Class pool (2): 16 pixels" in said
    assert f"Class background (0): {5 * 32 * 32 + 32 * 20 - 16 * 12 - 64:,} pixels" in said


@pytest.mark.parametrize("tool", TOOLS)
def test_a_kit_holds_no_id_group_or_other_name(study, tool):
    export(study, tool, "--target", "roof", "--reviewer", "Bo / Zoë")
    for path, data in snapshot_of(study.folder / "kits/ann").items():
        for withheld in [*IMAGES, "Zoë", str(study.folder)]:
            assert withheld not in path.name
            assert withheld.encode() not in data
    names = [path.name for path in images_by_crop(study).values()]
    assert names != sorted(names)
    assert len(list((study.folder / "kits").iterdir())) == 2


@pytest.mark.parametrize("tool", ["label-studio", "labelme"])
def test_a_crop_that_the_reviewer_never_saved_does_not_pass_for_empty(study, tool):
    export(study, tool, "--target", "roof")
    draw(study, tool, [("roof", (4, 4, 20, 16))], unseen=[CROPS[3]])
    assert f"1 of 6 crops, such as {CROPS[3]}" in take_back(study, code=2).err


def test_an_export_is_read_away_from_its_kit_and_a_slip_in_a_label_is_refused(study):
    export(study, "cvat", "--target", "roof")
    assert "holds nothing yet" in take_back(study, code=2).err
    draw(study, "cvat", [("roof", (4, 4, 20, 16))])
    text = (study.folder / "kits/ann/labels/annotations/instances_default.json").read_text()
    save(study.folder / "sent.json", text)
    save(study.folder / "slip.json", text.replace('"roof"', '"house"').replace('"background"', '"roof"'))

    assert "lacks: 'house'" in take_back(study, "--kit", "kits/ann", source="slip.json", code=2).err
    assert "--reviewer" in take_back(study, source="sent.json", code=2).err
    for flags in (["--kit", "kits/ann"], ["--reviewer", "ann", "--reviewer-type", "human"]):
        assert "192 target pixels" in take_back(study, *flags, source="sent.json").out
        (study.folder / "r.json").unlink()


def test_a_kit_has_only_the_selected_crops_and_fits_no_other_images(study):
    save(study.folder / "some.csv", f"id\n{CROPS[1]}\n{CROPS[2]}\n")
    study(*REGISTER, *PLAIN, "--model", "m=red.onnx", "--select", "some.csv")
    export(study, "qgis")
    assert "on 0 of 2 crops" in take_back(study).out

    write_raster(study.folder / f"again/{CROPS[1]}.tif", noise((3, SIDE, SIDE), 99))
    shutil.rmtree(study.folder / "holdout")
    study("import", "images", "again", "--out", "holdout")
    assert "2 of its 2 images are not in --dataset" in take_back(study, code=2).err
    assert "its fingerprint" in export(study, "cvat", code=3).err


def test_kept_bands_are_shown_as_three_of_them(jobs):
    bands = noise((5, SIDE, SIDE), dtype="uint16", high=9000)
    write_raster(jobs.folder / "in/a.tif", bands)
    jobs("import", "images", "in", "--bands", "all", "--out", "holdout")
    export(jobs, "labelme", "--target", "water")
    [image] = (jobs.folder / "kits/ann/images").iterdir()
    assert np.corrcoef(pixels_of(image)[..., 1].ravel(), bands[1].ravel())[0, 1] > 0.99
    assert "bands 1, 2, 3" in (jobs.folder / "kits/ann/README.txt").read_text()


@pytest.mark.parametrize(
    ("tool", "flags", "message"),
    [
        ("cvat", [], "Give --protocol FILE, or else --target"),
        ("cvat", ["--target", "Background"], "cannot name the target"),
        ("cvat", ["--target", "x" * 65], "limit of 64"),
        ("label-studio", ["--target", "$image"], "begins a variable"),
        ("labelme", ["--target", "roof", "--reviewer", "ANN"], "a name of their own"),
        ("labelme", ["--class", "a=0", "b=1", "--unlabelled", "c"], "neither a class"),
    ],
)
def test_a_kit_that_could_not_come_back_right_is_not_written(study, tool, flags, message):
    assert message in export(study, tool, *flags, code=2).err
    assert not (study.folder / "kits").exists()
