"""Slices by a column of the crops, from the user's table to the bundle."""

import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from jobs.positive_holdout.protocol.slices import Slice, check_slice_figures, check_slices
from jobs.positive_holdout.register.slicing import slices_of
from services.errors import InputError
from tests.support.imported import (
    CROPS,
    PLAIN,
    REGISTER,
    evaluate,
    imported_study,
    marked_by_red,
    plain_count,
)
from tests.support.pages import check_page

IDS = [f"{crop}-r000-c000" for crop in CROPS]
MASKS = "--model", "reference=elsewhere"
ROOFS = ["<b>flat", "=tiled", "<B>Flat ", "=tiled", "NA", "=tiled"]


@pytest.fixture
def study(jobs, tmp_path_factory):
    shutil.copytree(imported_study(tmp_path_factory.getbasetemp()), jobs.folder, dirs_exist_ok=True)
    return jobs


def sliced(cells, flag="x"):
    by_crop = {str(index): cell for index, cell in enumerate(cells)}
    tables = SimpleNamespace(has=lambda name: name == "x", column=lambda name, where: (name, by_crop))
    return {each.value: len(each.ids) for each in slices_of([flag], tables)["x"]}


def test_few_numbers_stay_apart_and_many_become_ranges():
    assert sliced([10.0, 2.0, None, 2.0]) == {"2": 2, "10": 1, None: 1}
    many = [float(number) for number in range(20)]
    assert sliced(many) == {"under 5": 5, "5 to under 10": 5, "10 to under 15": 5, "15 or more": 5}
    assert sliced([0.0] * 80 + many) == {"under 1": 81, "1 or more": 19}
    assert sliced(many, "x=2.5,3,4") == {"under 2.5": 3, "3 to under 4": 1, "4 or more": 16}


@pytest.mark.parametrize(
    ("cells", "flag", "message"),
    [
        ([f"v{number}" for number in range(51)], "x", "has 51 values, such as 'v0', and the limit is 50"),
        (["a", "b"], "x=1", "not every value is a number"),
        ([1.0], "x=2,1", "rising numbers"),
        ([1.0], "x=nan", "rising numbers"),
        ([1.0], "x=", "rising numbers"),
        (["a" * 501], "x", "over 500 characters"),
    ],
)
def test_a_column_that_cannot_be_sliced_is_refused(cells, flag, message):
    with pytest.raises(InputError, match=message):
        sliced(cells, flag)


@pytest.mark.parametrize(
    ("listed", "message"),
    [("a", "'b' 0 times"), ("abb", "'b' 2 times"), ("abc", "'c', which selected_ids lacks")],
)
def test_a_protocol_must_put_every_crop_in_one_slice(listed, message):
    with pytest.raises(ValueError, match=message):
        check_slices({"x": [Slice(value="v", ids=list(listed))]}, ["a", "b"])


def test_too_many_figures_are_refused_before_any_inference():
    with pytest.raises(ValueError, match="fewer --slice columns"):
        check_slice_figures({"x": [Slice(value="v", ids=["a"])] * 50}, 2, None, 100_000)


def test_a_rounded_group_and_a_code_in_a_column_that_is_cut_are_pointed_out(study):
    shutil.rmtree(study.folder / "holdout")
    groups = [f"{crop}.tif,1.23457E+17" for crop in CROPS]
    (study.folder / "table.csv").write_text("\n".join(["file,group", *groups]))
    study.here("import", "images", "in", "--tile", "32", "--table", "table.csv", "--out", "holdout")
    rows = [f"{crop},{cloud}" for crop, cloud in zip(IDS, [-999, 0.1, 0.2, 0.4, 0.5, 0.6], strict=True)]
    (study.folder / "select.csv").write_text("\n".join(["id,cloud", *rows]))
    done = study.here(*REGISTER, *MASKS, *PLAIN, "--select", "select.csv", "--slice", "cloud=0.3")
    assert "column cloud holds -999 in 1 of the rows" in done.err
    assert "'1.23457E+17' looks like a long id" in done.err


def test_columns_of_every_table_are_pinned_and_scored(study, browser, axe):
    folder = study.folder
    fingerprinted = (folder / "holdout/manifest.jsonl").read_bytes()
    shutil.rmtree(folder / "holdout")
    rows = [f"{crop}.tif;{crop[:2]};{roof};Mrs Private" for crop, roof in zip(CROPS, ROOFS, strict=True)]
    (folder / "table.csv").write_text("\n".join(["file;group;Roof Type;owner", *rows]))
    study.here("import", "images", "in", "--tile", "32", "--table", "table.csv", "--out", "holdout")
    assert (folder / "holdout/manifest.jsonl").read_bytes() == fingerprinted

    rows = [f"{crop.upper()};0,{index}5" for index, crop in enumerate(IDS)]
    (folder / "select.csv").write_text("\n".join(["id;cloud", *rows]))
    flags = "--select", "select.csv", "--slice", "roof_type", "--slice", "cloud=0.3", "--slice", "source_id"
    study.here(*REGISTER, *MASKS, "--model", "m=red.onnx", *PLAIN, "--resamples=20", *flags)
    (folder / "select.csv").unlink()
    (folder / "holdout/columns.jsonl").write_text("changed after registration")
    study.here("submit", "positive-holdout", "--out", "out")

    columns = json.loads((folder / "out/slices.json").read_text())["columns"]
    sizes = {name: [(each["value"], each["crops"]) for each in slices] for name, slices in columns.items()}
    assert sizes["Roof Type"] == [("<b>flat", 2), ("=tiled", 3), (None, 1)]
    assert sizes["cloud"] == [("under 0.3", 3), ("0.3 or more", 3)]

    with (folder / "out/crops.csv").open() as stream:
        crops = [row for row in csv.DictReader(stream) if row["model"] == "m"]
    kinds = "true_positive", "false_negative", "false_positive", "true_negative"
    counts = np.array([[int(row[f"{kind}_pixels"]) for kind in kinds] for row in crops])
    assert counts.sum(axis=0).tolist() == plain_count(marked_by_red)
    assert [row["slice_Roof Type"] for row in crops[:2]] == ["<b>flat", "'=tiled"]
    tp, fn, fp, _ = counts[1::2].sum(axis=0)
    _, tiled, without_value = columns["Roof Type"]
    iou = tiled["results"]["m"]["pixel_iou"]
    assert (iou["estimate"], iou["clusters"]) == (pytest.approx(tp / (tp + fn + fp)), 3)
    gain = iou["estimate"] - tiled["results"]["reference"]["pixel_iou"]["estimate"]
    low, high = tiled["differences"]["m"]["pixel_iou"]["ci"]
    assert low < gain < high
    assert without_value["results"]["m"]["pixel_iou"]["warning_codes"][0]["code"] == "no-interval-one-cluster"

    intervals = json.loads((folder / "out/positive-evaluation-report.json").read_text())["intervals"]
    [everything] = columns["source_id"]
    assert everything["results"] == intervals["results"]
    assert everything["differences"] == intervals["differences"]

    page = (folder / "out/report.html").read_text()
    assert "&lt;b&gt;flat" in page
    assert "<b>flat" not in page
    check_page(browser, axe, folder / "out/report.html")
    assert not [path for path in (folder / "out").rglob("*.*") if b"Private" in path.read_bytes()]
    study.here("verify", "out", "--recompute")


def test_an_unknown_or_doubtful_column_is_refused_by_name(study):
    def refusal(*flags):
        return study.here(*REGISTER, *MASKS, *flags, code=2).err

    assert "no column 'season'. They have id," in refusal("--slice", "season")
    assert "spatial_group" in refusal("--slice", "spatial_grup")
    assert "no selected crop has a value" in refusal("--slice", "capture_date")
    assert "given twice" in refusal("--slice", "id", "--slice", "ID")
    select = study.folder / "select.csv"
    select.write_text(f"id,width,season\n{IDS[1]},5,May\n{IDS[1]},5,June\n")
    assert "another name" in refusal("--select", select, "--slice", "width")
    assert "row 3: gives" in refusal("--select", select, "--slice", "season")
    assert not (study.folder / "protocol.json").exists()

    select.write_text("id,season\n" + "".join(f"{crop},May\n" for crop in IDS))
    report = evaluate(study, *MASKS, "--select", select, "--slice", "season")
    with (study.folder / "out/slices.csv").open() as stream:
        figures = {row["figure"]: float(row["estimate"]) for row in csv.DictReader(stream)}
    assert figures["pixel_iou"] == report["results"]["reference"]["totals"]["pixel_iou"]
