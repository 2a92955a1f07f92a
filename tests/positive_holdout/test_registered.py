"""From imported files through `register` to a report, with ONNX and declared predictions."""

import csv
import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image

from jobs.formats.documents import parse_json
from jobs.positive_holdout.protocol.schema import Protocol
from tests.support.imported import CROPS, PLAIN, REGISTER, image, imported_study, said_by, save_onnx
from tests.support.program import WITH_TEST_HOOKS, Program, clean_environment, result_files
from tests.support.studies import Study, noise, pixels_of, write_raster


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return imported_study(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def published(prepared, tmp_path_factory):
    folder = shutil.copytree(prepared, tmp_path_factory.mktemp("published") / "study")
    jobs = Program(folder, clean_environment(PYTHONPATH=WITH_TEST_HOOKS, TEST_OPEN_LOG=folder / "opened"))
    models = "--model=reference=elsewhere", "--model=candidate=red.onnx", "--model=third=sigmoid.onnx"
    jobs.here(*REGISTER, *models, *PLAIN, "--target", "red <roofs>")
    jobs("submit", "positive-holdout", "--out", "out", "--workers", "1")
    return folder


@pytest.fixture
def copy(prepared, tmp_path):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)


def test_complete_labels_give_the_figures_of_a_plain_count(published):
    truth, predicted = [], []
    for crop in CROPS:
        agreed = said_by(crop, "a") == said_by(crop, "b")
        truth += said_by(crop, "a")[agreed].tolist()
        predicted += (image(crop)[0] > 127)[agreed].tolist()
    hits, either = np.logical_and(truth, predicted).sum(), np.logical_or(truth, predicted).sum()
    expected = {
        "pixel_precision": hits / sum(predicted),
        "pixel_iou": hits / either,
        "pixel_dice": 2 * hits / (sum(truth) + sum(predicted)),
    }
    report = json.loads((published / "out/positive-evaluation-report.json").read_text())
    assert report["samples"] == 6 and report["ignored_coverage"] == pytest.approx(
        1 - len(truth) / (6 * 32 * 32)
    )
    for role in ("candidate", "third"):
        for rate, value in expected.items():
            interval = report["intervals"]["results"][role][rate]
            assert report["results"][role]["totals"][rate] == interval["estimate"] == pytest.approx(value)
            assert interval["ci"][0] < value < interval["ci"][1]
    groups = list(csv.DictReader((published / "out/groups.csv").read_text().splitlines()))
    assert len(groups) == 9
    assert sum(int(row["true_positive_pixels"]) for row in groups if row["model"] == "candidate") == hits


def test_declared_predictions_are_marked_and_nothing_loads_torch(published):
    report = json.loads((published / "out/positive-evaluation-report.json").read_text())
    assert [each["run_here"] for each in report["results"].values()] == [False, True, True]
    page, opened = (published / "out/report.html").read_text(), (published / "opened").read_text()
    assert page.index("were not run here") < page.index('class="cards"') and "red &lt;roofs&gt;" in page
    assert "/onnxruntime/" in opened and "/site-packages/torch/" not in opened
    name = "t1-0-r000-c000.png"
    assert (
        pixels_of(published / "out/predictions/reference" / name) * 255
        == pixels_of(published / "elsewhere" / name)
    ).all()


def test_a_prediction_lies_on_its_image(published):
    with (
        rasterio.open(published / "out/geotiffs/candidate/t1-0-r000-c000.tif") as prediction,
        rasterio.open(published / "in/t1/t1-0.tif") as original,
    ):
        assert (prediction.crs, prediction.transform) == (original.crs, original.transform)
        assert (prediction.read(1) == (original.read(1) > 127)).all()


def test_the_registration_is_in_the_ledger_and_a_stranger_can_recompute(jobs, published):
    protocol = hashlib.sha256((published / "protocol.json").read_bytes()).hexdigest()
    assert (published / f".jobs/ledger/registration-{protocol}").exists()
    jobs.here("verify", published / "out", "--recompute")


def test_celery_workers_run_onnx_and_read_declared_predictions_alike(cluster, published, tmp_path):
    cluster("submit", "positive-holdout", "--config", published / "jobs.toml", "--out", "remote")
    assert result_files(tmp_path / "remote") == result_files(published / "out")


def test_a_single_reviewer_must_be_registered_and_is_said_first(jobs, copy, tmp_path):
    jobs.here(*REGISTER, "--model=m=elsewhere", "--out", "two")
    one = "submit", "positive-holdout", "--review", "review-a.json", "--workers", "1"
    assert "--single-reviewer" in jobs.here(*one, "--config", "two/jobs.toml", code=2).err
    jobs.here(*REGISTER, "--model=m=elsewhere", "--single-reviewer")
    assert jobs.here(*one, "--out", "out").out.strip().startswith("The labels come from a single reviewer")
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("a single reviewer") < page.index('class="cards"')


def test_probabilities_are_recognised_and_a_model_that_marks_everything_is_said_to(jobs, copy, tmp_path):
    save_onnx(tmp_path / "rounded.onnx", ["Sigmoid", "Round"])
    save_onnx(tmp_path / "hidden.onnx", ["Sigmoid", "Abs"])
    for path in tmp_path.glob("elsewhere/t[01]*"):
        Image.new("L", (32, 32)).save(path)
    models = "--model=rounded=rounded.onnx", "--model=hidden=hidden.onnx", "--model=sparse=elsewhere"
    assert (
        "rounded: ONNX, giving probabilities"
        in jobs.here(*REGISTER, *models, *PLAIN, "--onnx-output=hidden=logits").out
    )
    summary = jobs.here("submit", "positive-holdout", "--out", "out", "--workers", "1").out
    assert "The other intervals have warnings of their own" in summary  # one town has sparse's precision
    published = (tmp_path / "out" / name for name in ("report.html", "positive-evaluation-report.json"))
    for text in (summary, *map(Path.read_text, published)):
        assert re.findall(r"The model (\w+) marks every pixel", text) == ["hidden"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("training/provenance/samples.jsonl", b"50.7", b"60.7", "samples.jsonl: its SHA-256"),
        ("elsewhere/t0-1-r000-c000.png", b"IEND", b"IENd", "the hash of these m predictions"),
    ],
)
def test_what_changes_after_registration_exits_3(jobs, copy, tmp_path, name, old, new, message):
    jobs.here(*REGISTER, "--model=m=elsewhere")
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(old, new))
    assert message in jobs.here("submit", "positive-holdout", code=3).err


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--model=m=absent", "--minimum-reference-distance-m=30000"], 4, "training-1: lies 17,"),
        (["--model=m=red.onnx", "--exclude=in"], 2, "import images` makes one"),
        (["--model=m=red.onnx", "--review=a.json", "--review=a.json"], 2, "name two or more"),
        (["--model=m=sigmoid.onnx", "--onnx-output=logits"], 2, "ends in Sigmoid"),
        (["--model=m=a"], 2, "has 0 files for t0-0-r000-c000"),
        (["--model=m=elsewhere", "--prediction-values=mask-1"], 2, "is 255, not 0 or 1"),
        (["--model=m=bare.safetensors"], 2, "--architecture"),
        (["--model=m=red.onnx", "--mean=n=0,0,0"], 2, "no --model has the role 'n'"),
        (["--model=m=red.onnx", "--mean=124,116,104"], 2, "Divide it, and --std, by 255"),
        (["--model=m=red.onnx", "--minimum-positive-pixels=5"], 2, "every crop counts"),
        (["--model=m=red.onnx", "--threshold=50"], 2, "threshold: input should be less than 1"),
    ],
)
def test_what_could_not_run_is_not_registered(jobs, copy, tmp_path, flags, code, message):
    (tmp_path / "bare.safetensors").write_bytes(b"weights")
    assert message in jobs.here(*REGISTER, *flags, code=code).err
    assert not any((tmp_path / name).exists() for name in ("protocol.json", "jobs.toml", "store/ledger"))


def test_a_georeferenced_prediction_must_lie_on_its_image(jobs, copy, tmp_path):
    for index, crop in enumerate(CROPS[:2]):
        (tmp_path / f"elsewhere/{crop}-r000-c000.png").unlink()
        path, empty = tmp_path / f"elsewhere/{crop}-r000-c000.tif", np.zeros((1, 32, 32), np.uint8)
        write_raster(path, empty, east=420_000 + 100 * index, north=5_600_000 + index)
    error = jobs.here(*REGISTER, "--model=m=elsewhere", code=2).err
    assert "t0-1-r000-c000.tif: its georeferencing puts a corner 10 pixels" in error


def test_registering_twice_is_harmless_and_replaces_nothing(jobs, copy, tmp_path):
    assert (
        "10 clusters or more to be trusted, and this has 3" in jobs.here(*REGISTER, "--model=m=red.onnx").err
    )
    jobs.here(*REGISTER, "--model=m=red.onnx")
    assert (
        "protocol.json: already exists" in jobs.here(*REGISTER, "--model=m=red.onnx", "--seed=1", code=2).err
    )
    assert len(list((tmp_path / "store/ledger").iterdir())) == 1


def test_a_new_protocol_names_the_better_interval_and_one_that_names_none_keeps_its_own(published):
    document = json.loads((published / "protocol.json").read_text())
    assert document["bootstrap"].pop("method") == "korn-graubard"
    assert parse_json(json.dumps(document).encode(), Protocol, "p").bootstrap.settings.method == "rao-wu"


def test_crops_of_unlike_resolution_are_pooled_only_on_request(jobs, copy, tmp_path):
    write_raster(tmp_path / "in/t3/coarse.tif", noise((3, 32, 32), 9), 2e5, crs="EPSG:25833", pixel=0.11)
    jobs.here("import", "images", "in", "--tile", "32", "--out", "mixed")
    assert "--gsd-tolerance 0.05" in jobs.here("register", "mixed", "--model=m=red.onnx", code=2).err
    jobs.here("register", "mixed", "--model=m=red.onnx", "--gsd-tolerance", "0.05")
    assert json.loads((tmp_path / "protocol.json").read_text())["crs"] == ["EPSG:25832", "EPSG:25833"]


def test_limits_grow_with_the_crops_only_in_schema_2(published):
    def vertices(version, crops):
        document = json.loads((published / "protocol.json").read_text())
        document["annotation_schema"]["review_schema_version"] = version
        ids = list(map(str, range(crops)))
        document |= {"selected_ids": ids, "selected_image_sha256": dict.fromkeys(ids, "0" * 64)}
        return parse_json(json.dumps(document).encode(), Protocol, "p").limits_of_a_review.vertices

    assert (
        vertices("1.0", 1000) == vertices("1.0", 1) == 8192 < vertices("2.0", 1) < vertices("2.0", 1000) / 50
    )


def test_a_bare_checkpoint_is_described_by_flags(jobs, tmp_path):
    study = Study(tmp_path / "study", trained=True)
    options = '{"encoder_depth": 3, "decoder_channels": [24, 16, 8]}'
    command = (
        "register",
        "study/candidates",
        "--model=m=study/models/candidate.safetensors",
        "--architecture=Unet",
    )
    assert "do not fit" in jobs.here(*command, "--encoder=tu-mobilenetv3_small_050", code=2).err
    jobs.here(*command, "--encoder=m=tu-mobilenetv3_small_050", "--model-options", options)
    written, expected = (
        json.loads((each / "protocol.json").read_text()) for each in (tmp_path, study.folder)
    )
    assert written["models"]["m"]["options"] == expected["models"]["candidate"]["options"]
    assert written["checkpoint_sha256"]["m"] == expected["checkpoint_sha256"]["candidate"]
