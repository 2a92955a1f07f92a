"""Object counts and COCO predictions, from `import` to `verify`, on synthetic images."""

import csv
import json
import shutil

import numpy as np
import pytest

from jobs.stats import BootstrapSettings, Sample, difference, estimate
from tests.support.exports import HEIGHT, WIDTH, corners, encoded, rectangle, save
from tests.support.program import Program, clean_environment, result_files
from tests.support.studies import import_review, noise, write_raster

NAMES = ["a", "b", "c", "d"]
LEFT, RIGHT, APART, STRAY = (2, 2, 10, 8), (10, 2, 18, 8), (20, 20, 30, 26), (36, 2, 40, 6)
LABELLED = {"a": [LEFT, RIGHT, APART], "b": [LEFT, APART], "c": [APART], "d": []}
# Each is an image, a box and a score.
DETECTED = [
    ("a", LEFT, 0.9),
    ("a", RIGHT, 0.5),
    ("a", (3, 2, 10, 8), 0.7),  # the first once more
    ("a", APART, 0.49),
    ("b", LEFT, 0.8),
    ("b", STRAY, 0.8),
    ("c", APART, 0.6),
]
COUNTS = "true_positives", "false_positives", "false_negatives"
REGISTER = "register", "holdout", "--single-reviewer", "--resamples=50", "--cluster=id"
CATALOGUE = {
    "images": [
        {"id": number, "file_name": f"val/{name}.jpg", "width": WIDTH, "height": HEIGHT}
        for number, name in enumerate(NAMES)
    ],
    "categories": [{"id": 1, "name": "roof"}],
}


def annotation(image, box, as_mask=True, **more):
    shape = encoded(rectangle(*box)) if as_mask else [np.ravel(corners(*box)).tolist()]
    return {"image_id": NAMES.index(image), "category_id": 1, "segmentation": shape} | more


def results(as_mask=True):
    return [annotation(image, box, as_mask, score=score) for image, box, score in DETECTED]


def labels(as_mask=True):
    drawn = [annotation(image, box, as_mask) for image in NAMES for box in LABELLED[image]]
    return CATALOGUE | {"annotations": drawn}


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    jobs = Program(folder, clean_environment())
    for index, name in enumerate(NAMES):
        write_raster(folder / f"in/{name}.tif", noise((3, HEIGHT, WIDTH), index), east=420_000 + 900 * index)
        painted = [rectangle(*box) for box in [*LABELLED[name], (0, 0, 0, 0)]]
        save(folder / f"masks/{name}.png", np.any(painted, axis=0))
    save(folder / "labels.json", labels())
    save(folder / "whole.json", CATALOGUE | {"annotations": results()})
    jobs("import", "images", "in", "--out", "holdout")
    import_review(jobs, "labels.json")
    return folder


@pytest.fixture
def study(jobs, imported):
    shutil.copytree(imported, jobs.folder, dirs_exist_ok=True)
    return jobs


def evaluate(jobs, *flags):
    jobs(*REGISTER, *flags)
    jobs("submit", "positive-holdout", "--out", "out")
    return json.loads((jobs.folder / "out/positive-evaluation-report.json").read_text())


def counts(figures):
    return [figures[name] for name in COUNTS]


def test_two_models_get_counts_intervals_and_paired_differences_that_recompute(study):
    models = "--model=reference=masks", "--model=candidate=whole.json"
    report = evaluate(study, *models, "--objects", "--complete-labels", "--method=rao-wu")
    objects = report["results"]["candidate"]["objects"]
    assert counts(objects) == counts(objects["by_size"]["small"]) == [4, 2, 2]
    assert counts(report["results"]["reference"]["objects"]) == [4, 1, 2]  # a mask joins two roofs
    assert [objects[name] for name in ("precision", "recall", "f1")] == [4 / 6] * 3
    assert objects["by_size"]["large"]["undefined_codes"]["recall"]["code"] == "no-labelled-object"
    assert counts(report["delta"]["objects"]) == [0, 1, 0]
    assert report["delta"]["objects"]["precision"] == 4 / 6 - 4 / 5

    pixels = report["results"]["candidate"]["totals"]
    assert [pixels[f"{name[:-1]}_pixels"] for name in COUNTS] == [3 * 48 + 60, 16, 2 * 60]

    crops = Sample.of(NAMES).where([True, True, True, False])
    candidate = crops.ratio([2, 1, 1, 0], [3, 2, 1, 0], unit=1)
    reference = crops.ratio([1, 2, 1, 0], [2, 2, 1, 0], unit=1)
    estimands = {"results": candidate, "differences": difference(candidate, reference)}
    expected = estimate(crops.design, estimands, BootstrapSettings(resamples=50, method="rao-wu"))
    for kind, figure in expected.items():
        intervals = report["intervals"][kind]["candidate"]["objects"]
        assert (
            intervals["precision"]["ci"]
            == intervals["by_size"]["small"]["precision"]["ci"]
            == list(figure.ci)
        )
        assert all(intervals[name]["ci"] for name in (*COUNTS, "recall", "f1"))

    page = (study.folder / "out/report.html").read_text()
    assert "Objects, candidate: 4 of 6 found, 2 false." in page
    assert ")†" in page.partition("Whole objects</h2>")[2].partition("</table>")[0], "there are few clusters"
    study("verify", "out", "--recompute")

    # In two steps, with no stored shard.
    study("submit", "freeze-positive-holdout", "--out", "frozen")
    elsewhere = study.using(JOBS_STORE=study.folder / "other-store")
    elsewhere("submit", "evaluate-positive-holdout", "frozen", "--out", "again")
    assert (
        result_files(study.folder / "again")["objects.csv"] == (study.folder / "out/objects.csv").read_bytes()
    )


def test_two_reviewers_objects_are_the_same_bytes_on_celery(study, cluster):
    joined = [annotation("a", (2, 2, 18, 8)), *labels()["annotations"][2:]]  # two roofs as one
    save(study.folder / "second.json", CATALOGUE | {"annotations": joined})
    import_review(study, "second.json", reviewer="bo", out="review-b.json")
    reviews = "--review=review-a.json", "--review=review-b.json"
    report = evaluate(study, "--model=m=whole.json", "--objects", "--complete-labels", *reviews)
    assert counts(report["results"]["m"]["objects"]) == [2, 1, 2]
    assert (
        report["results"]["m"]["objects"]["left_out"]["unscored"]
        == report["objects"]["labelled"]["disputed"]
        == 3
    )

    cluster.using(study.folder)("submit", "positive-holdout", "--out", "remote")
    assert result_files(study.folder / "remote") == result_files(study.folder / "out")


def test_without_complete_labels_only_recall_is_defined(study):
    report = evaluate(study, "--model=m=whole.json", "--objects", "--minimum-positive-pixels=1")
    objects = report["results"]["m"]["objects"]
    assert counts(objects) == [4, None, 2]
    assert (objects["recall"], objects["precision"], objects["f1"]) == (4 / 6, None, None)
    reasons = {name: reason["code"] for name, reason in objects["undefined_codes"].items()}
    assert reasons == dict.fromkeys(["false_positives", "precision", "f1"], "objects-need-complete-labels")
    with (study.folder / "out/objects.csv").open() as stream:
        assert {row["false_positives"] for row in csv.DictReader(stream)} == {""}
    assert "The labels are not complete" in (study.folder / "out/report.html").read_text()


def test_a_list_of_results_needs_the_file_that_its_ids_come_from(study):
    as_floats = [each | {"image_id": float(each["image_id"])} for each in results(as_mask=False)]
    save(study.folder / "list.json", as_floats)
    named = [each | {"image_id": NAMES[each["image_id"]]} for each in results()]
    save(study.folder / "named.json", named)
    flags = "--model=m=list.json", "--model=n=named.json", "--objects", "--complete-labels", "--threshold=0.4"
    assert "Give --prediction-images FILE" in study(*REGISTER, *flags, code=2).err

    report = evaluate(study, *flags, "--prediction-images=m=labels.json")
    assert counts(report["results"]["m"]["objects"]) == counts(report["results"]["n"]["objects"]) == [5, 2, 1]
    assert report["results"]["m"]["totals"] == report["results"]["n"]["totals"]


@pytest.mark.parametrize("as_mask", [True, False])
def test_predictions_on_whole_images_are_cut_as_their_tiles_were(study, as_mask):
    shutil.rmtree(study.folder / "holdout")
    (study.folder / "review-a.json").unlink()
    study("import", "images", "in", "--tile=24", "--out", "holdout")
    save(study.folder / "labels.json", labels(as_mask))
    import_review(study, "labels.json")
    report = evaluate(study, "--model=m=labels.json", "--objects", "--complete-labels")
    assert counts(report["results"]["m"]["objects"]) == [
        3 + 3 * 4,
        0,
        0,
    ]  # three roofs lie on four tiles each
    assert report["objects"]["labelled"]["at_crop_edge"] == 12
    assert report["results"]["m"]["totals"]["pixel_iou"] == 1


def test_with_classes_a_match_needs_the_same_class(study):
    catalogue = CATALOGUE | {"categories": [{"id": 1, "name": "roof"}, {"id": 2, "name": "Shed"}]}
    drawn = [annotation("a", LEFT), annotation("a", RIGHT), annotation("b", APART, category_id=2)]
    detected = [
        annotation("a", LEFT, score=0.9),
        annotation("a", LEFT, score=0.4, category_id=2),  # its pixels go to the surer roof
        annotation("a", RIGHT, score=0.9, category_id=2),
        annotation("b", APART, score=0.9, category_id=2),
    ]
    save(study.folder / "labels.json", catalogue | {"annotations": drawn})
    save(study.folder / "whole.json", catalogue | {"annotations": detected})
    classes = "--class=background=5", "--class=roof=0", "--class=shed=1"
    (study.folder / "review-a.json").unlink()
    import_review(study, "labels.json", *classes)

    report = evaluate(study, "--model=m=whole.json", "--objects", *classes, "--threshold=0.3")
    objects = report["results"]["m"]["objects"]
    assert {name: counts(each) for name, each in objects["classes"].items()} == {
        "roof": [1, 0, 1],
        "shed": [1, 2, 0],
    }
    assert counts(objects) == [2, 2, 1]
    assert report["results"]["m"]["classes"]["roof"]["pixel_iou"] == 0.5
    assert report["intervals"]["results"]["m"]["objects"]["classes"]["shed"]["precision"]["estimate"] == 1 / 3
    assert report["threshold"] == 0.3
    study("verify", "out", "--recompute")


def test_one_of_several_categories_is_the_target_and_gives_pixel_figures_alone(study):
    categories = [{"id": 1, "name": "roof"}, {"id": 2, "name": "car"}]
    detected = [*results(), annotation("d", APART, category_id=2, score=1)]
    save(study.folder / "whole.json", CATALOGUE | {"categories": categories, "annotations": detected})
    flags = "--model=m=whole.json", "--complete-labels"
    assert (
        "roof (1), car (2). Name the target's with --prediction-category"
        in study(*REGISTER, *flags, code=2).err
    )
    result = evaluate(study, *flags, "--prediction-category=Roof")["results"]["m"]
    assert result["totals"]["false_positive_pixels"] == 16
    assert "objects" not in result


def as_the_first_release_imported(path):
    review = json.loads(path.read_text())
    del review["imported_from"]["instances_kept"]
    for sample in review["samples"]:
        sample.get("positive", {}).pop("instances", None)
    save(path, review | {"review_schema_version": "2.0"})


def test_a_review_that_lost_its_instances_is_refused_and_one_of_polygons_gets_a_caveat(study):
    flags = "--model=m=whole.json", "--objects", "--complete-labels"
    review = study.folder / "review-a.json"
    as_the_first_release_imported(review)
    assert "joined its shapes into one mask" in study(*REGISTER, *flags, code=2).err
    lost = review.rename(study.folder / "lost.json")

    save(study.folder / "labels.json", labels(as_mask=False))
    import_review(study, "labels.json")
    as_the_first_release_imported(review)
    report = evaluate(study, *flags)
    assert counts(report["results"]["m"]["objects"]) == [4, 2, 2]
    assert "review-without-instances" in [note["code"] for note in report["limitation_codes"]]

    lost.replace(review)
    assert (
        "joined its shapes into one mask" in study("submit", "positive-holdout", "--out", "late", code=2).err
    )


def changed(**keys):
    first, *others = results()
    return CATALOGUE | {"annotations": [first | keys, *others]}


def test_bad_predictions_and_flags_are_refused_at_register_by_name(study):
    boxes = [{"image_id": 0, "category_id": 1, "bbox": [1, 1, 4, 4], "score": 1}]
    files = {
        "neither a COCO file": {"model_type": "segformer"},
        "annotations[0]: has no segmentation": CATALOGUE | {"annotations": boxes},
        "annotations[0], score: is 87": changed(score=87),
        "annotations[0]: has no score": changed(score=None),
        "its image_id 9 is not among": changed(image_id=9),
        "its category_id 0 is not among": changed(category_id=0),
        "its mask's size is [4, 4]": changed(segmentation={"size": [4, 4], "counts": [16]}),
        "its runs add up to 16": changed(segmentation={"size": [HEIGHT, WIDTH], "counts": [16]}),
        "make no pairs": changed(segmentation=[[1, 2, 3]]),
        "has no image for 1 crop, such as d": changed() | {"images": CATALOGUE["images"][:3]},
        "is 96×32 pixels": changed() | {"images": [each | {"width": 96} for each in CATALOGUE["images"]]},
        "has no image for 3 crops": [annotation("a", LEFT) | {"image_id": name} for name in ("a", "bb")],
    }
    for message, content in files.items():
        save(study.folder / "bad.json", content)
        error = study(*REGISTER, "--model=m=bad.json", code=2).err
        assert "bad.json" in error and message in " ".join(error.split())

    flags = {
        "--match-iou: is a rule for counting objects": ["--match-iou=0.3"],
        "--match-iou 50: give a share": ["--objects", "--match-iou=50"],
        "a whole crop has 1,536": ["--objects", "--minimum-object-pixels=2000"],
        "--object-class: chooses among": ["--objects", "--object-class=roof"],
        "has only roof (1)": ["--prediction-category=car"],
    }
    for message, words in flags.items():
        assert message in study(*REGISTER, "--model=m=whole.json", *words, code=2).err
    assert not (study.folder / "protocol.json").exists()


def test_changed_predictions_and_a_protocol_of_schema_1_are_refused(study):
    study(*REGISTER, "--model=m=whole.json", "--objects", "--complete-labels")
    save(study.folder / "whole.json", changed(score=0.1))
    assert "but the protocol pins" in study("submit", "positive-holdout", "--out", "out", code=3).err

    protocol = json.loads((study.folder / "protocol.json").read_text())
    save(study.folder / "protocol.json", protocol | {"schema_version": "1.0"})
    assert (
        "has no models.m.format, objects" in study("submit", "positive-holdout", "--out", "out", code=2).err
    )
