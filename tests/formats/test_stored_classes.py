"""One way of storing a raster means the same to every command that reads it."""

import json

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
import tifffile
from PIL import Image
from rasterio.enums import ColorInterp
from rasterio.windows import Window

from jobs.formats.annotations.mask_pixels import read_mask
from jobs.formats.annotations.options import Reading
from jobs.formats.imagery.conversion import PixelRules, reader_of
from jobs.formats.imagery.rasters import open_raster
from jobs.inference.saved.rasters import read_raster
from jobs.inference.saved.side_facts import Advice, ClassMaps, check_side_facts
from services.errors import InputError
from tests.map_accuracy.maps import GRID, design_of

CLASSES = np.digitize(np.add.outer(np.arange(32), np.arange(32)), [20, 45]).astype(np.uint8)
GAP = np.zeros((32, 32), bool)
GAP[:8] = True
SAMPLE = "submit", "map-sample", "--size=9", "--out=out"


def save(path, bands, kinds=None, mask=None, **profile):
    shape = {"count": len(bands), "height": 32, "width": 32, "dtype": bands.dtype}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(path, "w", crs="EPSG:32632", transform=GRID, **shape, **profile) as dataset,
    ):
        if kinds:
            dataset.colorinterp = kinds
        dataset.write(bands)
        if mask is not None:
            dataset.write_mask(mask)
    return path


def save_with_palette(path, indices, colours):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.array(colours, np.uint8).tobytes())
    image.save(path, "PNG")
    return path


def counted(jobs, *arguments):
    jobs.here(*SAMPLE, *arguments)
    return [each["pixels"] for each in design_of(jobs.folder / "out")["classes"].values()]


@pytest.mark.parametrize(("dtype", "nodata"), [("int16", None), ("float32", None), ("uint8", 255)])
def test_a_maps_clear_pixels_are_no_class(jobs, dtype, nodata):
    save(jobs.folder / "map.tif", np.array([CLASSES * ~GAP, 255 * ~GAP], dtype), alpha="YES", nodata=nodata)
    assert counted(jobs, "map.tif") == np.bincount(CLASSES[~GAP]).tolist()


def test_a_palette_of_dark_greys_holds_the_class_numbers(jobs):
    greys = np.array([2, 0, 1])
    path = save_with_palette(jobs.folder / "map.png", np.argsort(greys)[CLASSES], greys.repeat(3))
    assert counted(jobs, "map.png") == np.bincount(CLASSES.ravel()).tolist()
    assert (read_mask(path, Reading(positive=["1"])).values == CLASSES).all()
    assert (read_raster(path, "map.png", (32, 32), None, of_classes=True).values == CLASSES).all()


@pytest.mark.parametrize("colours", [[(9, 9, 9), (255, 255, 255)], [(0, 0, 0), (0, 0, 0)]])
def test_other_grey_palettes_are_read_by_index(tmp_path, colours):
    path = save_with_palette(tmp_path / "mask.png", GAP, colours)
    assert (read_mask(path, Reading(positive=["1"])).values == GAP).all()


@pytest.mark.parametrize(
    "profile",
    [{"compress": "jpeg"}, {"driver": "JP2OpenJPEG"}, {"compress": "lerc", "max_z_error": 1}],
    ids=["JPEG", "JPEG 2000", "LERC"],
)
def test_a_map_that_lost_its_classes_to_compression_is_refused(jobs, profile):
    name = "map.jp2" if "driver" in profile else "map.tif"
    save(jobs.folder / name, CLASSES[None], **profile)
    assert f"{name}: was saved as lossy" in jobs.here(*SAMPLE, name, code=2).err


@pytest.mark.parametrize(
    "profile", [{"compress": "lerc"}, {"driver": "JP2OpenJPEG", "quality": 100, "reversible": True}]
)
def test_the_same_compression_without_loss_is_read(jobs, profile):
    name = "map.jp2" if "driver" in profile else "map.tif"
    save(jobs.folder / name, CLASSES[None], **profile)
    assert counted(jobs, name) == np.bincount(CLASSES.ravel()).tolist()


def test_zeros_and_ones_in_jpeg_are_no_mask_labels_or_prediction(jobs):
    path = save(jobs.folder / "lossy.tif", (CLASSES[None] > 0).astype(np.uint8), compress="jpeg")
    np.save(jobs.folder / "plain.npy", CLASSES > 0)
    ink = "--prediction=plain.npy", "--labels=lossy.tif", "--validation-mask=plain.npy", "--out=out"
    assert "lossy JPEG" in jobs.here("submit", "ink-validation", *ink, code=2).err
    with pytest.raises(InputError, match="lossy JPEG"):
        read_mask(path, Reading())
    raster = read_raster(path, path.name, (32, 32), None)
    for stated in None, "mask-1", "classes":
        with pytest.raises(InputError, match="lossy JPEG"):
            check_side_facts(path, raster, stated, None, Advice("m"))
    check_side_facts(path, raster, "probabilities", None, Advice("m"))  # as of a crop with no target


def test_a_map_that_a_viewer_shows_inverted_is_refused_unless_a_gis_made_it(jobs):
    Image.fromarray(GAP).save(jobs.folder / "edited.tif", tiffinfo={262: 0})
    assert "min-is-white" in jobs.here(*SAMPLE, "edited.tif", code=2).err
    save(jobs.folder / "map.tif", GAP[None].astype(np.uint8), photometric="miniswhite")
    assert counted(jobs, "map.tif") == [24 * 32, 8 * 32]


def test_pages_that_gdal_does_not_report_are_refused(jobs):
    stack = jobs.folder / "stack.tif"
    tifffile.imwrite(stack, np.array([CLASSES, CLASSES]), truncate=True, photometric="minisblack")
    Image.fromarray(CLASSES).save(
        jobs.folder / "film.png", save_all=True, append_images=[Image.new("L", (32, 32))]
    )
    for name in "stack.tif", "film.png":
        assert "a stack of 2 pages" in jobs.here(*SAMPLE, name, code=2).err
    with pytest.raises(InputError, match="a stack of 2"):
        read_mask(stack, Reading())


@pytest.mark.parametrize("has_stated_nodata", [False, True])
def test_predictions_of_classes_must_number_their_colours_alike(tmp_path, has_stated_nodata):
    black, red, green = (0, 0, 0), (255, 0, 0), (0, 255, 0)
    folder = ClassMaps(has_stated_nodata)

    def add_and_check(name, indices, colours):
        path = save_with_palette(tmp_path / name, indices, colours)
        folder.add(read_raster(path, name, (32, 32), None, of_classes=True))
        folder.check("saved", Advice("m"))

    add_and_check("a.png", CLASSES, [black, red, green, red])
    add_and_check("b.png", 3 * GAP, [black, red, green, red])
    with pytest.raises(InputError, match=r"c\.png: has #00ff00 as the value 1, and a\.png as 2"):
        add_and_check("c.png", CLASSES, [black, green, red])


def filled(count, dtype, gap, last=None):
    bands = np.array([np.where(GAP, gap, CLASSES.astype(int) + 7)] * count, dtype)
    if last is not None:
        bands[-1] = last
    return bands


AS_RGB = PixelRules(bands=(1, 2, 3), value_range=(0, 9))
KEPT = PixelRules(keep=(1, 2, 3))
FIFTH_IS_ALPHA = [ColorInterp.gray, *[ColorInterp.undefined] * 3, ColorInterp.alpha]
IMAGERY = {
    "a rounded tag on doubles": (filled(3, "f8", np.finfo("f4").min), {"nodata": -3.40282e38}),
    "a tag beside a mask band": (filled(3, "i2", -9999), {"nodata": -9999, "mask": np.ones_like(GAP)}),
    "a gap in one band": (filled(3, "i2", -9999, last=5), {"nodata": -9999}),
    "alpha after four bands": (filled(5, "u2", 0, last=255 * ~GAP), {"kinds": FIFTH_IS_ALPHA}),
    "alpha of floats": (filled(4, "f4", 0, last=255 * ~GAP), {"photometric": "rgb", "alpha": "YES"}),
    "alpha beside a tag": (filled(4, "u1", 0, last=255 * ~GAP), {"nodata": 255}),
}


@pytest.mark.parametrize("rules", [AS_RGB, KEPT], ids=["as RGB", "kept"])
@pytest.mark.parametrize("case", IMAGERY)
def test_every_mark_of_no_data_in_imagery_counts(tmp_path, case, rules):
    bands, profile = IMAGERY[case]
    with open_raster(save(tmp_path / "image.tif", bands, **profile)) as dataset:
        _, no_data = reader_of(dataset, rules).read(Window(0, 0, 32, 32))
    assert (no_data == GAP).all()


OUTLINE = shapely.box(500_000, 5_599_680, 500_320, 5_600_000)
WITHIN = OUTLINE.buffer(-100)


@pytest.mark.parametrize(
    ("shape", "properties", "message"),
    [
        (shapely.MultiPolygon([OUTLINE, WITHIN]), {}, "one polygon within another"),
        (WITHIN.centroid, {"radius": 500}, "is a circle"),
    ],
)
def test_a_region_that_a_gis_shows_otherwise_is_refused(jobs, shape, properties, message):
    save(jobs.folder / "map.tif", CLASSES[None])
    features = [{"geometry": each.__geo_interface__, "properties": properties} for each in (WITHIN, shape)]
    region = {"type": "FeatureCollection", "crs": {"properties": {"code": 32632}}, "features": features}
    (jobs.folder / "region.geojson").write_text(json.dumps(region))
    assert message in jobs.here(*SAMPLE, "map.tif", "--region=region.geojson", code=2).err


def test_a_labelled_unit_counts_even_if_it_has_no_geometry(jobs):
    points = np.array([shapely.Point(0, 0).wkb] * 6 + [None] * 3, object)
    mapped = np.array([*"abababab", None], object)
    found = np.array([*"abababba", None], object)
    fields = ["stratum", "map", "reference"]
    path = jobs.folder / "sample.gpkg"
    pyogrio.raw.write(path, points, [mapped, mapped, found], fields, geometry_type="Point", crs="EPSG:4326")
    (jobs.folder / "sizes.csv").write_text("stratum,pixels\na,100\nb,100\n")
    jobs.here("submit", "map-accuracy", "sample.gpkg", "--strata-sizes=sizes.csv", "--out=out")
    results = json.loads((jobs.folder / "out/results.json").read_text())
    assert results["overall_accuracy"]["estimate"] == pytest.approx(6 / 8)


def test_an_extra_class_that_the_labels_tag_as_nodata_is_refused(jobs):
    save(jobs.folder / "map.tif", CLASSES[None])
    save(jobs.folder / "labels.tif", np.where(GAP, 9, CLASSES)[None], nodata=9)
    jobs.here(*SAMPLE, "map.tif")
    flags = "--labels=labels.tif", "--extra-class=ice=9", "--out=area"
    assert "which is the class 'ice'" in jobs.here("submit", "map-accuracy", "out", *flags, code=2).err
