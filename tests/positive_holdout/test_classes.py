"""A synthetic study with classes, from `import` to `verify`, against scikit-learn."""

import csv
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix, jaccard_score

from jobs.reports.colours import colours_of
from tests.support.linear import save_convolution
from tests.support.pages import check_page
from tests.support.program import Program, clean_environment, result_files
from tests.support.studies import import_review, noise, pixels_of, write_raster

HOSTILE = "=<b>a.b/c"
CLASSES = {"roof": 0, HOSTILE: 2, "background": 7, "pond": 9}  # nobody labels a pond
VALUES = np.uint8(list(CLASSES.values()))
FLAGS = [f"--class={name}={value}" for name, value in reversed(CLASSES.items())]
CROPS = [f"t{town}-{number}" for town in range(3) for number in range(2)]
REVIEWS = [f"--review={name}.json" for name in "abc"]
MODELS = "--model=reference=saved", "--model=candidate=brightest.onnx", "--mean=0,0,0", "--std=1,1,1"
REPORT = "positive-evaluation-report.json"


def image(crop):
    return noise((3, 16, 16), CROPS.index(crop))


def brightest(crop):
    """What the network predicts: the class of the highest band."""
    return VALUES[image(crop).argmax(axis=0)]


def spoiled(crop, seed, values):
    random = np.random.default_rng([CROPS.index(crop), seed])
    return np.where(random.random((16, 16)) < 0.4, random.choice(values, (16, 16)), brightest(crop)).astype(
        "u1"
    )


def said_by(crop, reviewer):
    return spoiled(crop, ord(reviewer), [0, 2, 7, 255])


def saved(crop):
    return spoiled(crop, 0, VALUES)


def majority(crop):
    a, b, c = (said_by(crop, reviewer) for reviewer in "abc")
    return np.where((a == b) | (a == c), a, np.where(b == c, b, 255))


def scored(predict):
    truth = np.ravel([majority(crop) for crop in CROPS])
    predicted = np.ravel([predict(crop) for crop in CROPS])
    return truth[truth != 255], predicted[truth != 255]


def save(path, pixels):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    jobs = Program(folder, clean_environment())
    for index, crop in enumerate(CROPS):
        write_raster(folder / f"in/{crop[:2]}/{crop}.tif", image(crop), east=420_000 + 100 * index)
        save(folder / f"saved/{crop}.png", saved(crop))
        for reviewer in "abc":
            save(folder / f"{reviewer}/{crop}.png", said_by(crop, reviewer))
    jobs.here("import", "images", "in", "--out", "holdout")
    for reviewer in "abc":
        import_review(jobs, reviewer, *FLAGS, reviewer=reviewer, out=f"{reviewer}.json")
    save_convolution(folder / "brightest.onnx", np.eye(4, 3).reshape(4, 3, 1, 1))
    return folder


@pytest.fixture(scope="module")
def published(imported, tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    shutil.copytree(imported, folder, dirs_exist_ok=True)
    jobs = Program(folder, clean_environment(JOBS_STORE=folder / "store"))
    jobs("register", "holdout", *FLAGS, *MODELS, *REVIEWS, "--consensus=majority", "--resamples=20")
    jobs("submit", "positive-holdout", "--out=out")
    return jobs


@pytest.fixture
def report(published):
    return json.loads((published.folder / "out" / REPORT).read_text())


@pytest.fixture
def register(jobs, imported, tmp_path):
    shutil.copytree(imported, tmp_path, dirs_exist_ok=True)

    def run(*flags, code=0):
        done = jobs("register", "holdout", "--resamples=20", *flags, code=code)
        assert (tmp_path / "protocol.json").exists() == (code == 0)
        return done

    return run


@pytest.mark.parametrize(("role", "predict"), [("reference", saved), ("candidate", brightest)])
def test_the_matrix_and_the_ious_are_scikit_learns(report, role, predict):
    truth, predicted = scored(predict)
    result = report["results"][role]
    assert result["confusion_matrix"] == confusion_matrix(truth, predicted, labels=VALUES).tolist()
    ious = [figures["pixel_iou"] for figures in result["classes"].values()]
    assert ious[:3] == pytest.approx(jaccard_score(truth, predicted, labels=VALUES[:3], average=None))
    assert result["totals"]["mean_iou"] == pytest.approx(jaccard_score(truth, predicted, average="macro"))
    interval = report["intervals"]["results"][role]["mean_iou"]
    assert interval["estimate"] == pytest.approx(result["totals"]["mean_iou"])
    assert interval["ci"][0] < interval["estimate"] < interval["ci"][1]


def test_a_class_that_is_neither_labelled_nor_predicted_is_left_out_of_the_mean(report):
    candidate, reference = report["results"]["candidate"], report["results"]["reference"]
    assert candidate["classes"]["pond"]["pixel_iou"] is None
    assert (
        candidate["classes"]["pond"]["undefined_codes"]["pixel_iou"]["code"] == "no-target-or-predicted-pixel"
    )
    assert reference["classes"]["pond"]["pixel_iou"] == 0
    assert [each["totals"]["classes_in_mean_iou"] for each in (candidate, reference)] == [3, 4]
    assert "classes-only-predicted" in [note["code"] for note in report["limitation_codes"]]


def test_differences_are_paired_and_have_intervals(report):
    candidate, reference = report["results"]["candidate"], report["results"]["reference"]
    intervals = report["intervals"]["delta"]
    gain = candidate["totals"]["mean_iou"] - reference["totals"]["mean_iou"]
    assert report["delta"]["mean_iou"] == gain == pytest.approx(intervals["mean_iou"]["estimate"])
    gain = candidate["classes"]["roof"]["pixel_iou"] - reference["classes"]["roof"]["pixel_iou"]
    low, high = intervals["classes"]["roof"]["pixel_iou"]["ci"]
    assert low < report["delta"]["classes"]["roof"]["pixel_iou"] == gain < high


def test_published_masks_hold_the_classes_values(published):
    out = published.folder / "out"
    crop = CROPS[1]
    assert np.array_equal(pixels_of(out / f"frozen/masks/{crop}.png"), majority(crop))
    assert np.array_equal(pixels_of(out / f"predictions/candidate/{crop}.png"), brightest(crop))
    assert np.array_equal(pixels_of(out / f"geotiffs/reference/{crop}.tif"), saved(crop))


def test_a_class_has_the_colour_that_it_has_on_a_map(published):
    page = (published.folder / "out/report.html").read_text()
    classes = json.loads((published.folder / "protocol.json").read_text())["classes"]
    for red, green, blue in colours_of(sorted(classes.values())).values():
        assert re.search(rf"rgba?\({red},? {green},? {blue}\b", page)


def test_the_first_screen_counts_only_the_classes_in_the_mean(published):
    assert "the mean IoU over 3 of 4 classes is 87.5%" in (published.folder / "out/report.html").read_text()


def test_each_dagger_has_its_reason_written_below_its_table(published):
    page = (published.folder / "out/report.html").read_text(encoding="utf-8")
    table, _, below = page.partition("Each class</h2>")[2].partition("</table>")
    reasons = re.findall("<li>(.+?)</li>", below.partition("</ol>")[0])
    numbers = re.findall(r"†<sup> (\d+)</sup>", table)
    assert len(numbers) == table.count("†") > 0
    assert max(map(int, numbers)) <= len(reasons)
    assert "cluster" in reasons[int(numbers[0]) - 1]


def test_its_page_can_be_read_everywhere_with_a_long_name(published, browser, axe, tmp_path):
    page = (published.folder / "out/report.html").read_text(encoding="utf-8")
    long_name = "unet_resnet50_imagenet_finetuned_2026_03_14_epoch_120"
    (tmp_path / "page.html").write_text(page.replace("candidate", long_name), encoding="utf-8")
    check_page(browser, axe, tmp_path / "page.html")


def test_a_classs_name_stays_text(published):
    page = (published.folder / "out/report.html").read_text()
    assert HOSTILE not in page
    assert "=&lt;b&gt;a.b/c" in page
    with (published.folder / "out/groups.csv").open() as table:
        assert f"'{HOSTILE}" in {row["class"] for row in csv.DictReader(table)}


def test_it_recomputes_and_the_two_steps_give_the_same_figures(published, report):
    published("verify", "out", "--recompute")
    published("submit", "freeze-positive-holdout", "--out=frozen")
    assert "Pixels with a class" in (published.folder / "frozen/report.html").read_text()
    published("submit", "evaluate-positive-holdout", "frozen", "--out=later")
    assert json.loads((published.folder / "later" / REPORT).read_text()) == report


def test_celery_gives_the_same_bytes(published, cluster):
    cluster.using(published.folder)("submit", "positive-holdout", "--out=celery")
    assert result_files(published.folder / "celery") == result_files(published.folder / "out")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([*FLAGS, "--class=tree=11"], "a.json: does not map the class 'tree'"),
        (
            [*FLAGS[:3], "--class=roof=1", "--prediction-nodata=0"],
            "'roof' has the value 0, and in the protocol 1",
        ),
        (FLAGS[1:], "is 9, which no class has. If it is a class, give --class NAME=9."),
        ([*FLAGS[1:], "--prediction-nodata=9"], "has the class 'pond', which the protocol lacks"),
        ([*FLAGS, "--prediction-nodata=7"], "7 cannot be both 'background' and no data"),
        ([*FLAGS, "--prediction-values=mask-1"], "a pixel must hold its class's value"),
        (["--prediction-values=classes"], "Name each with --class"),
        ([*FLAGS, "--class=Roof=1"], "are one name"),
        ([*FLAGS, "--class=tree=2"], "both have the value 2"),
        ([*FLAGS, "--class=void=255"], "255 is unscored"),
        ([*FLAGS, "--class=tree"], "write it as NAME=VALUE"),
        (FLAGS[:1], "two classes or more"),
        ([*FLAGS, "--threshold=0.3"], "the highest wins"),
        ([*FLAGS, "--review-schema=1.0"], "cannot hold classes"),
        ([*FLAGS, "--minimum-positive-pixels=5"], "with classes every crop counts"),
    ],
)
def test_register_refuses_by_name(register, flags, message):
    assert message in register("--model=m=saved", *REVIEWS, *flags, code=2).err


def test_register_refuses_one_target_beside_a_review_of_classes(register, tmp_path):
    network = *MODELS[1:], "--output-channel=1", "--single-reviewer"
    assert "a.json: has classes, and the protocol has one" in register(*network, REVIEWS[0], code=2).err
    (tmp_path / "unfinished.json").write_text("{")
    register(*network, "--review=unfinished.json")


def test_a_review_that_is_made_after_the_registration_is_checked_by_the_freeze(register, jobs):
    done = register("--model=m=saved", *FLAGS, "--class=tree=11", "--single-reviewer")
    assert "--class tree=11" in done.out
    error = jobs("submit", "positive-holdout", "--review=a.json", code=2).err
    assert "does not map the class 'tree'" in error


def test_a_prediction_without_data_is_unscored_and_a_tagged_class_is_that_class(register, jobs, tmp_path):
    for index, crop in enumerate(CROPS):
        pixels = np.where(saved(crop) == 9, 255, saved(crop)).astype("u1")
        write_raster(tmp_path / f"tagged/{crop}.tif", pixels[None], east=420_000 + 100 * index, nodata=2)
    register("--model=m=tagged", *FLAGS, *REVIEWS, "--consensus=majority")
    done = jobs("submit", "positive-holdout", "--out=out")
    truth, predicted = scored(saved)
    result = json.loads((tmp_path / "out" / REPORT).read_text())["results"]["m"]
    has_data = predicted != 9
    wanted = confusion_matrix(truth[has_data], predicted[has_data], labels=VALUES)
    assert result["confusion_matrix"] == wanted.tolist()
    assert result["unpredicted"] == {"pixels": (~has_data).sum()}
    assert "have no data, or the value 255" in done.out
