"""Snapshots that keep a raster's own bands, from `import images` to the page."""

import json
import math
import tomllib

import numpy as np
import pyproj
import pytest
import rasterio

from jobs.formats.bands import KeptBands, decode_crop
from jobs.formats.false_colour import picture_of
from services.errors import InputError
from tests.support.imported import published_count
from tests.support.linear import convolve, save_bands, save_convolution
from tests.support.program import result_files
from tests.support.studies import import_review

REGISTER = "register", "holdout", "--complete-labels", "--single-reviewer", "--resamples=20"
AT_60_NORTH = {"crs": "EPSG:4326", "transform": rasterio.Affine(1e-3, 0, 10, 0, -1e-3, 60.016)}


def values_of(bands, dtype="int16", shape=(32, 32)):
    return np.random.default_rng(0).integers(1, 120, (bands, *shape)).astype(dtype)


def records(folder):
    return [json.loads(line) for line in (folder / "holdout/manifest.jsonl").read_text().splitlines()]


def declared(folder):
    return tomllib.loads((folder / "holdout/dataset.toml").read_text())


def gaps(folder, bands):
    [record] = records(folder)
    data = (folder / "holdout" / record["image"]).read_bytes()
    return np.argwhere(np.isnan(decode_crop(data, "a", (32, 32), bands)[..., 0])).tolist()


def submitted(jobs):
    jobs("submit", "positive-holdout", "--out", "out")
    return json.loads((jobs.folder / "out/positive-evaluation-report.json").read_text())


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int32", "float32", "float64"])
def test_kept_bands_have_their_own_type_and_the_order_asked_for(jobs, tmp_path, dtype):
    values = values_of(13, dtype)
    save_bands(tmp_path / "in/a.tif", values)
    jobs("import", "images", "in", "--keep-bands", "8,2,3,4", "--out", "holdout")
    with rasterio.open(tmp_path / "holdout/images/a.tif") as crop:
        assert crop.dtypes[0] == dtype
        assert np.array_equal(crop.read(), values[[7, 1, 2, 3]])
    assert gaps(tmp_path, 4) == []
    assert declared(tmp_path)["schema_version"] == "2.0"
    assert declared(tmp_path)["bands"] == {"kept": [8, 2, 3, 4], "of": 13, "type": dtype, "shown": [4, 3, 2]}


@pytest.mark.parametrize(
    ("dtype", "nodata", "mark", "flags", "expected"),
    [
        ("int16", -9999, -9999, [], [[0, 0], [5, 6]]),
        ("int16", 0, 0, [], [[0, 0]]),  # one dark band is a measurement
        ("int16", -9999, -9999, ["--nodata", "keep"], []),
        ("float32", None, np.nan, ["--nodata", "keep"], [[0, 0], [5, 6]]),
        ("float32", None, -np.inf, [], [[0, 0], [5, 6]]),
        ("uint8", None, 0, [], []),  # GDAL takes its near infrared for alpha
    ],
)
def test_which_pixels_hold_no_data(jobs, tmp_path, dtype, nodata, mark, flags, expected):
    values = values_of(4, dtype)
    values[:, 0, 0] = values[3, 5, 6] = mark
    save_bands(tmp_path / "in/a.tif", values, nodata=nodata)
    jobs("import", "images", "in", "--bands", "all", *flags, "--out", "holdout")
    assert gaps(tmp_path, 4) == expected
    assert ("no_data_runs" in records(tmp_path)[0]) == bool(expected)


@pytest.mark.parametrize(
    ("flags", "other", "message"),
    [
        (["--keep-bands", "1,9"], None, "has 4 bands, and --keep-bands asks for band 9"),
        (["--keep-bands", "0,1"], None, "counted from 1"),
        (["--bands", "1,2,3,4"], None, "give --keep-bands or --bands all"),
        (["--bands", "all", "--range", "0,9"], None, "stay in their own units"),
        (["--bands", "all", "--keep-bands", "1"], None, "Give one"),
        (["--bands", "all"], (values_of(5), None), "gives all 5 band(s), as int16, and"),
        (["--bands", "all"], (values_of(4, "float32"), None), "as float32, and"),
        (["--bands", "all"], (values_of(4), tuple("bacd")), "its band 1 is 'b'"),
    ],
)
def test_bands_that_no_one_model_could_take_are_refused(jobs, tmp_path, flags, other, message):
    save_bands(tmp_path / "in/a.tif", values_of(4), tuple("abcd"))
    if other:
        save_bands(tmp_path / "in/b.tif", *other)
    assert message in jobs("import", "images", "in", *flags, "--out", "holdout", code=2).err
    assert not (tmp_path / "holdout").exists()


def test_radar_tiles_with_gaps_in_degrees_score_as_a_plain_loop_does(jobs, tmp_path):
    values = -values_of(2, "float32", (32, 50)) / 4
    values[1, 3:6, 7] = np.nan
    truth = values[:1] > -15
    kernel = np.random.default_rng(1).normal(size=(1, 2, 3, 3))
    save_bands(tmp_path / "in/a.tif", values, **AT_60_NORTH)
    save_bands(tmp_path / "labels/a.tif", truth.astype("uint8"), **AT_60_NORTH)
    save_convolution(tmp_path / "m.onnx", kernel)
    jobs("import", "images", "in", "--bands", "all", "--tile", "32", "--out", "holdout")
    import_review(jobs, "labels", "--positive", "1")

    model = *REGISTER, "--model", "m=m.onnx"
    assert "Give --mean and --std" in jobs(*model, "--mean", "-15,-14", code=2).err
    assert "has 3 values" in jobs(*model, "--mean", "1,2,3", "--std", "8,9", code=2).err
    jobs(*model, "--mean", "-15,-14", "--std", "8,9")
    report = submitted(jobs)

    has_data = np.isfinite(values).all(axis=0)
    normalised = np.where(has_data, (values - [[[-15]], [[-14]]]) / [[[8]], [[9]]], 0)
    marked = np.hstack([convolve(kernel, tile)[0] >= 0 for tile in np.split(normalised, [32], axis=2)])
    kinds = truth & marked, truth & ~marked, ~truth & marked, ~truth & ~marked
    assert published_count(report) == [np.count_nonzero(kind & has_data) for kind in kinds]
    assert "Bands 1, 2, 1 are shown as red, green and blue" in (tmp_path / "out/report.html").read_text()
    jobs("verify", "out", "--rerun", "--inputs", ".")

    # A pixel is half as wide as high, and neither its area nor the buffer takes it for a square.
    protocol = json.loads((tmp_path / "protocol.json").read_text())
    earth = pyproj.Geod(ellps="WGS84")
    area, _ = earth.polygon_area_perimeter([10, 10.001, 10.001, 10], [59.9995, 59.9995, 60.0005, 60.0005])
    assert protocol["gsd_m"] == pytest.approx(math.sqrt(area), rel=1e-3)
    _, _, diagonal = earth.inv(10, 60.016, 10.032, 59.984)
    assert protocol["minimum_reference_distance_m"] == pytest.approx(5000 + diagonal, abs=2)
    with rasterio.open(min(tmp_path.glob("out/*/m/*.tif"))) as prediction:
        assert (prediction.crs, prediction.transform) == tuple(AT_60_NORTH.values())


def test_three_kept_bytes_are_never_taken_for_rgb(jobs, tmp_path):
    values = values_of(3, "uint8")
    save_bands(tmp_path / "in/a.tif", values)
    save_bands(tmp_path / "labels/a.tif", (values[:1] >= 61).astype("uint8"))
    save_convolution(tmp_path / "m.onnx", np.reshape([1, 0, 0], (1, 3, 1, 1)))
    save_convolution(tmp_path / "four.onnx", np.ones((1, 4, 1, 1)))
    jobs("import", "images", "in", "--bands", "all", "--out", "holdout")
    import_review(jobs, "labels", "--positive", "1")
    units = "--mean", "60.5,0,0", "--std", "1,1,1"
    assert "takes 4 bands" in jobs(*REGISTER, "--model", "m=four.onnx", *units, code=2).err
    jobs(*REGISTER, "--model", "m=m.onnx", *units)
    assert submitted(jobs)["results"]["m"]["totals"]["pixel_iou"] == 1

    protocol = json.loads((tmp_path / "protocol.json").read_text())
    del protocol["bands"]
    (tmp_path / "protocol.json").write_text(json.dumps(protocol))
    assert "the protocol is for 8-bit RGB" in jobs("submit", "positive-holdout", "--out", "x", code=2).err


def test_celery_gives_the_same_bytes(jobs, cluster, tmp_path):
    values = values_of(5, "float32")
    values[2, 0, 0] = np.nan
    save_bands(tmp_path / "in/a.tif", values)
    save_bands(tmp_path / "labels/a.tif", (values[:1] > 60).astype("uint8"))
    save_convolution(tmp_path / "m.onnx", np.ones((1, 5, 3, 3)))
    jobs("import", "images", "in", "--bands", "all", "--out", "holdout")
    import_review(jobs, "labels", "--positive", "1")
    jobs(*REGISTER, "--model", "m=m.onnx", "--mean", "60,60,60,60,60", "--std", "9,9,9,9,9")
    submitted(jobs)
    cluster("submit", "positive-holdout", "--out", "on-celery")
    assert result_files(tmp_path / "on-celery") == result_files(tmp_path / "out")


def test_a_picture_is_stretched_by_rank_so_that_outliers_do_not_darken_it():
    band = np.float32([-1e30, *range(1, 99), 1e30, np.nan])
    bands = KeptBands(kept=(7,), of=7, type="float32", shown=(7, 7, 7))
    [row] = picture_of(band.reshape(1, -1, 1), bands)
    assert row[[0, 2, 21, 97, 99, 100], 0].tolist() == [0, 0, 51, 255, 255, 0]


@pytest.mark.parametrize("keep", [0, 4, 600])
def test_a_damaged_crop_is_named(tmp_path, keep):
    save_bands(tmp_path / "a.tif", values_of(4))
    with pytest.raises(InputError, match=r"a\.tif: "):
        decode_crop((tmp_path / "a.tif").read_bytes()[:keep], "a.tif", (32, 32), 4)


@pytest.mark.parametrize(
    ("case", "flags"), [("whole", []), ("window 256, stride 192", ["--window", "256", "--stride", "192"])]
)
def test_real_sentinel_2_gives_the_counts_of_plain_pytorch_and_monai(jobs, shared_data, case, flags):
    flood = shared_data / "flood"
    expected = json.loads((flood / "expected.json").read_text())
    jobs("import", "images", flood / "optical", "--bands", "all", "--out", "holdout")
    import_review(jobs, flood / "labels", "--positive", "1", "--ignore", "-1")
    units = "--mean", str(expected["mean"]), "--std", str(expected["std"])
    jobs(*REGISTER, "--model", f"m={flood / 'model'}", *units, *flags)
    totals = submitted(jobs)["results"]["m"]["totals"]
    for name, count in expected[case].items():
        if name.startswith(("true", "false", "ignored")):
            assert totals[name] == pytest.approx(count, abs=expected[case]["borderline_pixels"])
    jobs("verify", "out", "--recompute")
