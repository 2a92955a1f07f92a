"""A saved prediction's pixel is the target, background or unscored, and only as its file or user says."""

import json
import re

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

from jobs.inference.saved.rasters import read_raster
from tests.support.imported import (
    CROPS,
    PLAIN,
    REGISTER,
    evaluate,
    marked_by_red,
    plain_count,
    published_count,
)
from tests.support.studies import pixels_of, write_raster

GAP = np.zeros((32, 32), bool)
GAP[26:] = True
LOWEST = float(np.finfo(np.float32).min)


def save(study, dtype, target, background=0, gap=None, kind="tif", tag=None):
    """Red's predictions, in the folder `saved`. `gap` is the value in the last rows, if they have none."""
    (study / "saved").mkdir()
    for index, crop in enumerate(CROPS):
        values = np.where(marked_by_red(crop), target, background).astype(dtype)
        if gap is not None:
            values[GAP] = gap
        path = study / f"saved/{crop}-r000-c000.{kind.removeprefix('masked-')}"
        if kind == "npy":
            np.save(path, values)
        elif kind == "png":
            Image.fromarray(values).save(path, **({} if tag is None else {"transparency": tag}))
        else:
            write_raster(path, values[None], east=420_000 + 100 * index, nodata=tag)
        if kind == "masked-tif":
            with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as dataset:
                dataset.write_mask(~GAP)


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"dtype": "uint8", "target": 1, "gap": 255, "tag": 255}, []),
        ({"dtype": "uint8", "target": 1, "gap": 255, "tag": 255, "kind": "png"}, []),
        ({"dtype": "uint8", "target": 255, "gap": 0, "kind": "masked-tif"}, []),
        (
            {"dtype": "uint8", "target": 255, "gap": 0, "tag": 255, "kind": "masked-tif"},
            ["--prediction-nodata=none"],
        ),
        ({"dtype": "int16", "target": 1, "gap": -9999, "tag": -9999}, []),
        ({"dtype": "float32", "target": 0.9, "background": 0.1, "gap": np.nan, "tag": np.nan}, []),
        (
            {"dtype": "uint8", "target": 200, "background": 9, "gap": 255, "tag": 255},
            ["--prediction-values=probabilities"],
        ),
    ],
)
def test_what_a_file_marks_as_nodata_is_not_scored(jobs, study, files, flags):
    save(study, **files)
    report = evaluate(jobs, "--model=m=saved", *flags)
    assert published_count(report) == plain_count(marked_by_red, unscored=GAP)


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"dtype": "uint8", "target": 255, "tag": 0}, []),
        ({"dtype": "float32", "target": 0.9, "tag": 0}, []),
        (
            {"dtype": "uint8", "target": 255, "background": 9, "tag": 255},
            ["--prediction-values=probabilities", "--prediction-nodata=none"],
        ),
    ],
)
def test_a_nodata_of_zero_is_background_and_a_tag_can_be_overruled(jobs, study, files, flags):
    save(study, **files)
    report = evaluate(jobs, "--model=m=saved", *flags)
    assert published_count(report) == plain_count(marked_by_red)
    assert report["unpredicted"] == {"positive_pixels": 0, "background_pixels": 0}


def test_a_prediction_may_lie_half_a_pixel_from_its_crop_but_not_a_whole_one(jobs, study):
    def move(columns, rows):
        for path in (study / "saved").iterdir():
            with rasterio.open(path, "r+") as dataset:
                dataset.transform = dataset.transform @ rasterio.Affine.translation(columns, rows)

    save(study, "uint8", 255)
    move(1, 0)
    error = " ".join(jobs.here(*REGISTER, "--model=m=saved", code=2).err.split())
    assert "puts a corner 1 pixel from" in error and "Only if its pixels already match" in error
    move(-0.5, 0.5)
    assert published_count(evaluate(jobs, "--model=m=saved")) == plain_count(marked_by_red)


def test_a_gap_in_one_model_is_scored_for_none_and_is_counted_and_said(jobs, study):
    save(study, "uint8", 1, gap=255, tag=255)
    report = evaluate(jobs, "--model=reference=red.onnx", "--model=m=saved", *PLAIN)

    whole, rest = plain_count(marked_by_red), plain_count(marked_by_red, unscored=GAP)
    assert published_count(report, "reference") == published_count(report, "m") == rest
    assert report["delta"]["pixel_iou"] == 0
    lost = {
        "positive_pixels": sum(whole[:2]) - sum(rest[:2]),
        "background_pixels": sum(whole[2:]) - sum(rest[2:]),
    }
    assert report["unpredicted"] == report["results"]["m"]["unpredicted"] == lost
    assert not any(report["results"]["reference"]["unpredicted"].values())
    assert {"code": "predictions-without-data", "values": {"role": "m", **lost}} in report["limitation_codes"]

    page = (study / "out/report.html").read_text()
    assert page.index("have no data on") < page.index('class="cards"')
    assert (pixels_of(study / "out/predictions/m/t1-0-r000-c000.png")[GAP] == 255).all()
    with rasterio.open(study / "out/geotiffs/m/t1-0-r000-c000.tif") as prediction:
        assert (prediction.read(1, masked=True).mask == GAP).all()
    jobs.here("verify", "out", "--recompute")


def test_a_prediction_with_no_data_at_all_has_no_figures(jobs, study):
    save(study, "int16", -1, background=-1, tag=-1)
    report = evaluate(jobs, "--model=m=saved")
    assert published_count(report) == [0, 0, 0, 0]
    assert report["results"]["m"]["totals"]["pixel_recall_on_consensus_pv"] is None


AS_PROBABILITIES = ["--prediction-values=probabilities"]
PERCENT = np.arange(51, 101).repeat(21)[:1024].reshape(32, 32)
GREYS = np.arange(100).repeat(11)[:1024].reshape(32, 32)


@pytest.mark.parametrize(
    ("files", "flags", "what_is_true"),
    [
        ({"dtype": "uint8", "target": 1, "gap": 255, "kind": "png"}, [], ["255 marks no data"]),
        ({"dtype": "uint8", "target": 255, "gap": 128, "kind": "png"}, [], ["128 marks no data"]),
        ({"dtype": "int16", "target": 1, "gap": -9999}, [], ["-9999 marks no data"]),
        ({"dtype": "float32", "target": 0.9, "gap": np.nan, "kind": "npy"}, [], ["nan marks no data"]),
        ({"dtype": "float32", "target": 0.9, "gap": LOWEST}, [], ["marks no data"]),
        ({"dtype": "uint8", "target": 255, "tag": 255}, [], ["it is the target"]),
        ({"dtype": "uint8", "target": 1, "tag": 1}, [], ["it is the target"]),
        ({"dtype": "uint8", "target": 255}, ["--prediction-values=mask-1"], ["it is the target"]),
        ({"dtype": "uint8", "target": 1}, AS_PROBABILITIES, ["1 is the target"]),
        ({"dtype": "uint16", "target": 1}, AS_PROBABILITIES, ["1 is the target"]),
        ({"dtype": "uint8", "target": 1, "gap": 255, "tag": 255}, AS_PROBABILITIES, ["1 is the target"]),
        ({"dtype": "uint8", "target": 1, "gap": 255}, AS_PROBABILITIES, ["1 is the target", "marks no data"]),
        ({"dtype": "uint8", "target": PERCENT, "background": 3}, [], ["they are percentages"]),
        ({"dtype": "uint8", "target": PERCENT, "background": 3}, AS_PROBABILITIES, ["they are percentages"]),
        ({"dtype": "uint8", "target": 100}, [], ["they are percentages"]),
        ({"dtype": "float32", "target": PERCENT, "background": 3}, [], ["they are percentages"]),
        ({"dtype": "uint8", "target": 150 + GREYS, "background": GREYS}, [], ["they are probabilities"]),
        ({"dtype": "uint16", "target": 150 + GREYS, "background": GREYS}, [], ["255 stands for 1"]),
    ],
)
def test_each_refusals_advice_leads_to_the_right_figure(jobs, study, files, flags, what_is_true):
    save(study, **files)
    refusal = " ".join(jobs.here(*REGISTER, "--model=m=saved", *flags, code=2).err.split())
    assert not (study / "protocol.json").exists()

    advised = []
    for fact in what_is_true:
        advice = re.search(rf"{fact}[^.]*?(--[a-z-]+)[ =](\S+)\.(?: |$)", refusal)
        assert advice, refusal
        advised += [f"{advice[1]}={advice[2]}"]
    report = evaluate(jobs, "--model=m=saved", *advised)
    assert published_count(report) == plain_count(marked_by_red, unscored=GAP if "gap" in files else False)


def test_an_empty_prediction_with_tagged_nodata_is_asked_about(jobs, study):
    save(study, "uint8", 0, gap=255, tag=255)
    assert "--prediction-nodata m=255" in jobs.here(*REGISTER, "--model=m=saved", code=2).err
    report = evaluate(jobs, "--model=m=saved", "--prediction-nodata=m=255")
    assert published_count(report) == plain_count(lambda crop: np.zeros_like(GAP), unscored=GAP)


def test_a_map_of_classes_is_never_advised_to_be_probabilities(jobs, study):
    save(study, "uint8", 1, gap=2)
    assert "=probabilities" not in jobs.here(*REGISTER, "--model=m=saved", code=2).err
    assert "reach only 2" in jobs.here(*REGISTER, "--model=m=saved", *AS_PROBABILITIES, code=2).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model=other=elsewhere", "--prediction-nodata=255"], "has no target left"),
        (["--prediction-nodata=0"], "0 is background"),
        (["--prediction-nodata=void"], "give one finite number"),
        (["--prediction-nodata=255", "--prediction-values=mask-255"], "both the target and no data"),
    ],
)
def test_a_nodata_value_that_cannot_be_meant_is_refused(jobs, study, flags, message):
    assert message in jobs.here(*REGISTER, "--model=m=elsewhere", *flags, code=2).err


def test_nodata_in_a_sidecar_is_asked_about_and_then_not_scored(jobs, study):
    save(study, "uint8", target=200, background=9, gap=255)
    band = '<PAMRasterBand band="1"><NoDataValue>2.55E+02</NoDataValue></PAMRasterBand>'
    for path in list((study / "saved").iterdir()):
        path.with_suffix(".tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    flags = "--model=m=saved", "--prediction-values=probabilities"
    assert "give --prediction-nodata m=255." in jobs(*REGISTER, *flags, code=2).err
    report = evaluate(jobs, *flags, "--prediction-nodata", "m=255")
    assert published_count(report) == plain_count(marked_by_red, unscored=GAP)


def test_a_mask_file_beside_a_prediction_is_refused(jobs, study):
    save(study, "uint8", target=1, gap=0)
    path = next((study / "saved").iterdir())
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as dataset:
        dataset.write_mask(~GAP)
    assert ".msk marks pixels as nodata" in jobs(*REGISTER, "--model=m=saved", code=2).err


def test_probabilities_with_another_scale_in_their_tags_are_refused(jobs, study):
    save(study, "uint8", target=110, background=30)
    path = next((study / "saved").iterdir())
    with rasterio.open(path, "r+") as dataset:
        dataset.scales = [0.005]
    error = jobs(*REGISTER, "--model=m=saved", "--prediction-values=probabilities", code=2).err
    assert "a scale of 0.005" in error


@pytest.mark.parametrize("white_is_target", [False, True])
def test_min_is_white_predictions_are_not_inverted_unasked(jobs, study, white_is_target):
    def write(**options):
        for crop in CROPS:
            stored = marked_by_red(crop) != white_is_target
            tifffile.imwrite(study / f"saved/{crop}-r000-c000.tif", stored, **options)

    (study / "saved").mkdir()
    write()
    assert "is min-is-white" in jobs(*REGISTER, "--model=m=saved", code=2).err
    flags = ["--prediction-values", "m=mask-255"] if white_is_target else []
    if not white_is_target:
        write(photometric="minisblack")
    assert published_count(evaluate(jobs, "--model=m=saved", *flags)) == plain_count(marked_by_red)


@pytest.mark.parametrize("suffix", [".pgw", ".wld"])
def test_a_world_file_must_put_a_png_on_its_crop(jobs, study, suffix):
    save(study, "uint8", target=255, kind="png")
    world_file = study / f"saved/{CROPS[0]}-r000-c000{suffix}"
    world_file.write_text("0.1\n0\n0\n-0.1\n420000.55\n5599999.95\n")
    assert "puts a corner 5 pixels" in jobs(*REGISTER, "--model=m=saved", code=2).err
    world_file.write_text("0.1\n0\n0\n-0.1\n420000.05\n5599999.95\n")
    assert published_count(evaluate(jobs, "--model=m=saved")) == plain_count(marked_by_red)


def test_a_submission_asks_about_a_sidecar_until_the_protocol_settles_it(jobs, study):
    save(study, "uint8", target=200, background=9, gap=255)
    jobs(*REGISTER, "--resamples=20", "--model=m=saved", "--prediction-values=probabilities")
    band = '<PAMRasterBand band="1"><NoDataValue>255</NoDataValue></PAMRasterBand>'
    for path in list((study / "saved").iterdir()):
        path.with_suffix(".tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    submit = "submit", "positive-holdout", "--out", "out"
    assert """put "nodata": 255 in the protocol's models.m.""" in jobs(*submit, code=2).err

    protocol = json.loads((study / "protocol.json").read_text())
    protocol["models"]["m"]["nodata"] = 255
    (study / "protocol.json").write_text(json.dumps(protocol))
    jobs(*submit)
    report = json.loads((study / "out/positive-evaluation-report.json").read_text())
    assert published_count(report) == plain_count(marked_by_red, unscored=GAP)


def test_an_evaluation_of_an_earlier_freeze_heeds_a_world_file(jobs, study):
    save(study, "uint8", target=255, kind="png")
    evaluate(jobs, "--model=m=saved")
    (study / f"saved/{CROPS[1]}-r000-c000.pgw").write_text("0.1\n0\n0\n-0.1\n420000.05\n5599999.95\n")
    again = "submit", "evaluate-positive-holdout", "out", "--model=m=saved", "--out", "again"
    assert "puts a corner 1,000 pixels" in jobs(*again, code=2).err


def test_percentages_with_untagged_nodata_are_advised_as_such(jobs, study):
    save(study, "uint8", PERCENT, background=3, gap=255)
    flags = "--prediction-values m=probabilities-100 --prediction-nodata m=255"
    assert flags in " ".join(jobs.here(*REGISTER, "--model=m=saved", code=2).err.split())
    report = evaluate(jobs, "--model=m=saved", *flags.split())
    assert published_count(report) == plain_count(marked_by_red, unscored=GAP)


def paletted(path, indices, palette):
    image = Image.fromarray(np.uint8(indices))
    image.putpalette(palette)
    image.save(path)
    return path


def test_a_palette_that_may_mark_either_colour_is_asked_about(jobs, study):
    (study / "saved").mkdir()
    for crop in CROPS:
        paletted(study / f"saved/{crop}-r000-c000.png", marked_by_red(crop), [255, 0, 0, 0, 0, 0])
    assert "If index 1 is the target" in " ".join(jobs.here(*REGISTER, "--model=m=saved", code=2).err.split())
    report = evaluate(jobs, "--model=m=saved", "--prediction-values=m=mask-1")
    assert published_count(report) == plain_count(marked_by_red)


def test_a_palette_means_the_same_in_a_crop_that_shows_no_colour(tmp_path):
    empty = paletted(tmp_path / "empty.png", np.zeros_like(GAP), [255, 255, 255, 255, 0, 0])
    assert not read_raster(empty, "empty", (32, 32), None).values.any()
    roads = paletted(tmp_path / "roads.png", GAP, [0, 0, 0, 255, 255, 255, 255, 0, 0])
    assert (read_raster(roads, "roads", (32, 32), None, of_classes=True).values == GAP).all()


def test_white_masks_are_not_taken_for_classes_without_data(jobs, study):
    classes = "--model=m=elsewhere", "--class=background=0", "--class=roof=1"
    assert "holds only 0 and 255" in jobs.here(*REGISTER, *classes, code=2).err
    jobs.here(*REGISTER, *classes, "--prediction-nodata=m=255", "--single-reviewer", "--review=later.json")


def test_masks_of_1_beside_masks_of_255_are_never_advised_to_be_probabilities(jobs, study):
    save(study, "uint8", 1, kind="png")
    first = min((study / "saved").iterdir())
    mask = np.array(Image.open(first))
    Image.fromarray(mask * 255).save(first)
    refusal = " ".join(jobs.here(*REGISTER, "--model=m=saved", code=2).err.split())
    assert "=probabilities" not in refusal and "save masks of 0 and 1" in refusal
    Image.fromarray(mask).save(first)
    assert published_count(evaluate(jobs, "--model=m=saved")) == plain_count(marked_by_red, unscored=False)
