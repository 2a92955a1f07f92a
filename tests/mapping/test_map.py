"""`submit map`, against one plain pass of the sliding window over the whole raster."""

import json
import shutil

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.special import softmax

from jobs import InputError, submit
from jobs.inference.windows import Window
from jobs.mapping import cutting, parts, pyramid
from tests.support.forgery import forge
from tests.support.linear import UTM, convolve, save_bands, save_convolution
from tests.support.program import Program, clean_environment, result_files
from tests.support.studies import import_review

# Small whole numbers, so that every sum is exact in float32 and no pixel is near a tie by rounding.
KERNEL = np.random.default_rng(0).integers(-4, 5, (3, 2, 3, 3))
VALUES = np.array([0, 7, 200])
UNITS = "--mean", "10,20", "--std", "1,2"
CLASSES = "--class", "rock=0", "--class", "<ice>=200", "--class", "water=7"
MAP = "submit", "map", "scene.tif", "--model", "m=m.onnx"
FLAGS = "--bands", "all", *UNITS, *CLASSES, "--window", "16", "--stride", "6", "--batch-size", "16"


def scene(height=45, width=530):
    values = np.random.default_rng(1).integers(1, 40, (2, height, width)).astype("int16")
    values[:, :, 180:400] = -9999  # which leaves one part with no data at all
    values[1, 3, 5] = -9999
    return values


def one_pass(normalised, kernel, size, stride):
    _, height, width = normalised.shape
    sums = np.zeros((len(kernel), height, width))
    counts = np.zeros((height, width))
    for top in [*range(0, height - size, stride), height - size]:
        for left in [*range(0, width - size, stride), width - size]:
            window = np.s_[..., top : top + size, left : left + size]
            sums[window] += convolve(kernel, normalised[window])
            counts[window] += 1
    return sums / counts


def logits_of(values, size=16, stride=6):
    no_data = (values == -9999).any(axis=0)
    normalised = np.where(no_data, 0, (values - [[[10]], [[20]]]) / [[[1]], [[2]]])
    return one_pass(normalised, KERNEL, size, stride), no_data


def classes_of(values, size=16, stride=6):
    logits, no_data = logits_of(values, size, stride)
    return np.where(no_data, 255, VALUES[logits.argmax(axis=0)])


def read(path, **options):
    with rasterio.open(path, **options) as raster:
        return raster.read(1)


def write_inputs(folder, values=None, **profile):
    save_bands(folder / "scene.tif", scene() if values is None else values, nodata=-9999, **profile)
    save_convolution(folder / "m.onnx", KERNEL)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("map")
    write_inputs(folder)
    Program(folder, clean_environment(JOBS_STORE=folder / "store"))(*MAP, *FLAGS, "--out", "out")
    return folder


@pytest.fixture
def bundle(made, tmp_path):
    return shutil.copytree(made / "out", tmp_path / "bundle")


def test_the_map_is_one_pass_over_the_whole_raster_in_a_cloud_optimized_geotiff(made):
    expected = classes_of(scene())
    with rasterio.open(made / "out/map.tif") as raster:
        assert np.array_equal(raster.read(1), expected)
        assert (raster.crs, raster.transform, raster.nodata) == (*UTM.values(), 255)
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
    assert np.array_equal(read(made / "out/map.tif", overview_level=0), expected[::2, ::2])
    assert sorted(path.name for path in made.glob("out/parts/*")) == ["x0-y0.png", "x384-y0.png"]

    report = json.loads((made / "out/map.json").read_text())
    counted = {name: row["pixels"] for name, row in report["classes"].items()}
    assert counted == dict(zip(["rock", "water", "<ice>"], np.bincount(expected.flat)[VALUES], strict=True))
    assert report["no_data_pixels"] == 45 * 220 + 1
    page = (made / "out/report.html").read_text()
    assert "no estimate of area" in page
    assert "<ice>" not in page


@pytest.mark.parametrize("layout", [{"blockysize": 3}, {"tiled": True, "blockxsize": 16, "blockysize": 16}])
def test_no_cut_into_parts_slabs_or_shards_leaves_a_seam(jobs, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(parts, "MAX_STRIDES", 3)
    monkeypatch.setattr(cutting, "VALUES_A_SLAB", 1)
    monkeypatch.setattr(cutting, "BYTES_A_SHARD", 5000)
    monkeypatch.setattr(pyramid.Pyramid, "SMALLEST_SIDE", 8)
    values = scene(47, 53)
    write_inputs(tmp_path, values, **layout)
    jobs(*MAP, *FLAGS, "--stride", "7", "--out", "out")
    expected = classes_of(values, stride=7)
    assert np.array_equal(read(tmp_path / "out/map.tif"), expected)
    assert np.array_equal(read(tmp_path / "out/map.tif", overview_level=2), expected[::8, ::8])


@given(st.integers(1, 300), st.integers(1, 40), st.integers(1, 40))
def test_parts_cover_a_side_once_and_each_context_holds_its_windows(side, size, stride):
    window = Window(size=size, stride=min(size, stride))
    [row] = parts.rows_of_parts((side, 1), window, 2**15)
    assert [column for part in row for column in range(part.box.left, part.box.right)] == list(range(side))
    for box, context in row:
        for start in window.starts(side):
            if start < box.right and start + size > box.left:
                assert context.left <= start
                assert min(start + size, side) <= context.right <= side


def test_an_rgb_picture_smaller_than_a_window_with_two_channels(jobs, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (9, 20, 3), dtype="uint8")
    Image.fromarray(pixels).save(tmp_path / "a.png")
    save_convolution(tmp_path / "m.onnx", np.reshape([[0, 0, 0], [1, 0, 0]], (2, 3, 1, 1)))
    units = "--mean", "0.5,0,0", "--std", "1,1,1"
    done = jobs("submit", "map", "a.png", "--model", "m=m.onnx", *units, "--window=32", "--out=out", "--json")
    assert done.json()["classes"]["target"]["pixels"] == np.count_nonzero(pixels[..., 0] > 127)
    jobs("verify", "out", "--recompute")


def test_a_protocol_gives_the_bands_the_model_and_its_settings(jobs, tmp_path):
    values = scene(32, 70)
    three_bands = np.stack([values[1], np.ones_like(values[0]), values[0]])
    write_inputs(tmp_path, three_bands)
    save_bands(tmp_path / "labels/scene.tif", np.ones((1, 32, 70), "uint8"))
    jobs("import", "images", "scene.tif", "--keep-bands", "3,1", "--out", "holdout")
    import_review(jobs, "labels", "--positive", "1")
    settings = *UNITS, "--output-channel=2", "--threshold=0.7", "--window=16", "--stride=6", "--target=ice"
    jobs("register", "holdout", "--model", "m=m.onnx", "--single-reviewer", *settings)
    registered = *MAP, "--protocol", "protocol.json"

    report = jobs(*registered, "--out", "out", "--json").json()
    logits, no_data = logits_of(values)
    is_ice = softmax(logits, axis=0)[2] >= 0.7
    assert np.array_equal(read(tmp_path / "out/map.tif"), np.where(no_data, 255, is_ice))
    assert (list(report["classes"]), report["warnings"]) == (["background", "ice"], [])
    jobs("verify", "out", "--recompute")

    assert "--threshold: the protocol settles this" in jobs(*registered, "--threshold=0.5", code=2).err
    write_inputs(tmp_path, values, transform=rasterio.Affine(20, 0, 420_000, 0, -20, 5_600_000))
    assert "with --keep-bands" in jobs(*registered, code=2).err
    report = jobs(*registered, "--keep-bands=1,2", "--stride=16", "--out", "other", "--json").json()
    codes = [each["code"] for each in report["warning_codes"]]
    assert codes == ["map-other-resolution", "map-other-window", "map-other-bands"]
    save_convolution(tmp_path / "m.onnx", KERNEL + 1)
    assert "is pinned" in jobs(*registered, "--keep-bands=1,2", code=3).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give --bands all"),
        (["--bands", "all"], "Give --mean and --std"),
        (["--bands", "all", *UNITS], "nothing says which is the target"),
        (["--keep-bands", "1", "--mean", "0", "--std", "1"], "takes 2 bands"),
        ([*FLAGS, "--stride", "17"], "would leave pixels between windows"),
        ([*FLAGS, "--threshold", "0.2"], "the highest channel wins"),
    ],
)
def test_bad_settings_are_refused_by_name(jobs, tmp_path, flags, message):
    write_inputs(tmp_path, scene(20, 20))
    assert message in jobs(*MAP, *flags, "--out", "out", code=2).err
    assert not (tmp_path / "out").exists()


def test_a_raster_with_no_data_or_cut_short_is_named(jobs, tmp_path):
    write_inputs(tmp_path, np.full((2, 20, 20), -9999, "int16"))
    assert "no pixel holds data" in jobs(*MAP, *FLAGS, code=2).err
    write_inputs(tmp_path)
    path = tmp_path / "scene.tif"
    path.write_bytes(path.read_bytes()[:50_000])
    assert "scene.tif: the image is truncated" in jobs(*MAP, *FLAGS, code=2).err


def test_a_world_file_is_not_lost_in_silence(jobs, tmp_path):
    write_inputs(tmp_path)
    Image.new("RGB", (20, 20)).save(tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text("10\n0\n0\n-10\n420005\n5599995\n")
    assert "from a.pgw" in jobs("submit", "map", "a.png", "--model", "m=m.onnx", code=2).err


def test_values_in_zero_to_one_are_not_assumed_to_be_logits(jobs, tmp_path):
    Image.new("RGB", (20, 20), (51, 0, 0)).save(tmp_path / "a.png")
    save_convolution(tmp_path / "m.onnx", np.reshape([1, 0, 0], (1, 3, 1, 1)))
    command = "submit", "map", "a.png", "--model", "m=m.onnx", "--mean=0,0,0", "--std=1,1,1", "--window=20"
    assert "--onnx-output probabilities" in jobs(*command, code=2).err
    assert jobs(*command, "--onnx-output=probabilities", "--json").json()["classes"]["target"]["pixels"] == 0


def test_python_takes_a_list_for_each_band_and_a_dict_of_classes(made, tmp_path):
    options = {"raster": made / "scene.tif", "model": {"m": made / "m.onnx"}, "store": tmp_path / "store"}
    options |= {"keep_bands": [1, 2], "mean": [10, 20], "std": [1, 2], "config": False, "broker": False}
    options |= {"window": 16, "stride": 6, "batch_size": 16}
    classes = {"rock": 0, "<ice>": 200, "water": 7}
    with pytest.raises(InputError, match="Did you mean 'class_'"):
        submit("map", classes=classes, **options)
    done = submit("map", class_=classes, **options)
    assert done.report["classes"] == json.loads((made / "out/map.json").read_text())["classes"]


def test_a_map_resumes_from_the_parts_that_are_stored(jobs, made, tmp_path):
    write_inputs(tmp_path)
    for folder in ("store/blobs", "store/results/cut-raster", "store/results/classify-onnx"):
        shutil.copytree(made / folder, tmp_path / folder)
    lost, kept = sorted((tmp_path / "store/results/classify-onnx").iterdir())
    lost.unlink()
    written = kept.stat().st_mtime_ns
    jobs(*MAP, *FLAGS, "--out", "again")
    assert lost.exists()
    assert kept.stat().st_mtime_ns == written
    assert result_files(tmp_path / "again") == result_files(made / "out")


def test_celery_gives_the_same_bytes(cluster, made, tmp_path):
    write_inputs(tmp_path)
    cluster(*MAP, *FLAGS, "--out", "out")
    assert result_files(tmp_path / "out") == result_files(made / "out")


def encode_again(bundle, change=lambda folder: None):
    """As another GDAL might: with other blocks, another compression, and a remark on its overviews."""
    folder = bundle.parent / "levels"
    folder.mkdir()
    with rasterio.open(bundle / "map.tif") as raster:
        colours = {value: colour[:3] for value, colour in raster.colormap(1).items()}
        levels = pyramid.Pyramid((raster.width, raster.height), folder)
        with levels.writing():
            levels.add(parts.Box(0, 0, raster.width, raster.height), raster.read(1))
    place = cutting.Georeference(crs=UTM["crs"], transform=tuple(UTM["transform"])[:6])
    levels.save(folder / "same.tif", place, colours)
    change(folder)
    other = {"driver": "COG", "blocksize": 128, "compress": "lzw", "bigtiff": "yes"}
    rasterio.shutil.copy(
        folder / "pyramid.vrt", folder / "other.tif", overviews="force_use_existing", **other
    )
    assert (folder / "other.tif").read_bytes() != (bundle / "map.tif").read_bytes()
    forge(bundle, "map.tif", (folder / "other.tif").read_bytes())


def paint(level):
    def change(folder):
        with pytest.warns(match="geotransform"), rasterio.open(folder / level, "r+") as raster:
            raster.write(np.uint8([[99]]), 1, window=((20, 21), (260, 261)))

    return change


def rewrite(old, new):
    def change(folder):
        path = folder / "pyramid.vrt"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    return change


def test_the_same_map_from_another_encoder_passes(jobs, bundle):
    encode_again(bundle)
    jobs("verify", bundle, "--recompute")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (paint("level-1.tif"), "differs in its pixels"),
        (paint("level-2.tif"), "differs in its overview 1"),
        (rewrite("420000.0", "420010.0"), "differs in its place"),
        (rewrite('c1="225"', 'c1="0"'), "differs in its tags"),
        (rewrite("<NoDataValue>255", "<NoDataValue>7"), "differs in its nodata"),
        (rewrite("Overview>", "Other>"), "differs in its overviews"),
    ],
)
def test_a_map_that_shows_anything_else_is_named(jobs, bundle, change, message):
    encode_again(bundle, change)
    assert f"map.tif: {message}" in jobs("verify", bundle, "--recompute", code=3).err


@pytest.mark.parametrize(
    ("pixel", "depth", "message"),
    [
        ((3, 5), "--recompute", "without data are not those"),
        ((9, 9), "--rerun", "1 pixels of the prediction"),
    ],
)
def test_a_forged_part_is_named(jobs, made, bundle, tmp_path, pixel, depth, message):
    name = "parts/x0-y0.png"
    classes = np.array(Image.open(bundle / name))
    classes[pixel] = VALUES[logits_of(scene())[0][:, *pixel].argmin()]
    Image.fromarray(classes).save(tmp_path / "forged.png")
    forge(bundle, name, (tmp_path / "forged.png").read_bytes())
    assert message in jobs("verify", bundle, depth, "--inputs", made, code=3).err


def test_a_rerun_repeats_every_part(jobs, made, bundle):
    assert jobs("verify", bundle, "--rerun", "--inputs", made, "--json").json()["pixels_differing"] == 0
