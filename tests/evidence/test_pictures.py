"""Forged pictures, which a viewer would show otherwise, against honest ones from other encoders."""

import io
import struct
import warnings
import zlib

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, PngImagePlugin
from rasterio.control import GroundControlPoint
from scipy.ndimage import gaussian_filter

from jobs.evidence.pictures import same_picture
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.snapshot import Georeference

MASK = np.tri(64, dtype=np.uint8)


def saved(image, kind="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def overlay(**options):
    image = Image.fromarray(MASK)
    image.putpalette([0, 0, 0, 0, 255, 90, 0, 215], "RGBA")
    return saved(image, **options)


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def before(name, extra, data):
    at = data.index(name) - 4
    return data[:at] + extra + data[at:]


TRANSPARENCY = chunk(b"tRNS", bytes([0, 215]))
NO_TRANSPARENCY = overlay().replace(TRANSPARENCY, b"")
TURNED = Image.Exif()
TURNED[ExifTags.Base.Orientation] = 3

FORGED_PNGS = {
    "a first tRNS that hides the misses": before(b"tRNS", chunk(b"tRNS", bytes(2)), overlay()),
    "tRNS after the pixels": before(b"IEND", TRANSPARENCY, NO_TRANSPARENCY),
    "tRNS before the palette": before(b"PLTE", TRANSPARENCY, NO_TRANSPARENCY),
    "tRNS longer than the palette": before(b"IDAT", chunk(b"tRNS", bytes([0, 215, 9])), NO_TRANSPARENCY),
    "tRNS with a wrong checksum": overlay().replace(TRANSPARENCY, TRANSPARENCY[:-1] + b"x"),
    "a first palette of other colours": before(b"PLTE", chunk(b"PLTE", bytes(6)), overlay()),
    "other colour primaries": before(b"PLTE", chunk(b"cICP", bytes([9, 16, 0, 1])), overlay()),
    "another gamma": before(b"PLTE", chunk(b"gAMA", struct.pack(">I", 1000)), overlay()),
    "a backdrop": before(b"IDAT", chunk(b"bKGD", bytes([1])), overlay()),
    "stretched pixels": overlay(dpi=(72, 720)),
    "turned": overlay(exif=TURNED),
    "another file after its end": overlay() + overlay(),
}


@pytest.mark.parametrize("forgery", FORGED_PNGS)
def test_a_png_that_a_viewer_would_show_otherwise_is_another_picture(forgery):
    assert FORGED_PNGS[forgery] != overlay()
    assert not same_picture(FORGED_PNGS[forgery], overlay())


def through_gdal(data, driver, **options):
    with rasterio.MemoryFile(data) as source, rasterio.MemoryFile() as target:
        rasterio.shutil.copy(source.name, target.name, driver=driver, **options)
        return target.read()


def test_a_png_from_another_encoder_is_the_same_picture():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", "another encoder")
    notes.add(b"sRGB", bytes(1))
    notes.add(b"gAMA", struct.pack(">I", 45455))
    for other in (
        overlay(compress_level=0),
        overlay(bits=8, dpi=(96, 96), pnginfo=notes),
        through_gdal(overlay(), "PNG"),
    ):
        assert other != overlay()
        assert same_picture(other, overlay())


@pytest.mark.parametrize(("across", "is_same"), [(0, True), (2, False)])
def test_ffmpegs_unknown_pixel_shape_is_square_and_a_stretch_is_not(across, is_same):
    chunk = b"pHYs" + struct.pack(">IIB", across, 1, 0)
    whole_chunk = struct.pack(">I", 9) + chunk + struct.pack(">I", zlib.crc32(chunk))
    header, rest = overlay()[:33], overlay()[33:]
    assert same_picture(header + whole_chunk + rest, overlay()) == is_same


@given(st.integers(0, len(overlay()) - 1), st.integers(1, 255))
def test_a_png_with_any_byte_changed_is_another_picture(place, change):
    changed = bytearray(overlay())
    changed[place] ^= change
    assert not same_picture(bytes(changed), overlay())


@pytest.fixture(scope="module")
def geotiff():
    return encode_geotiff(MASK, Georeference(crs="EPSG:25832", transform=(0.1, 0, 6e5, 0, -0.1, 5e6)))


FORGED_GEOTIFFS = {
    "overviews": lambda raster: raster.build_overviews([2]),
    "a mask band": lambda raster: raster.write_mask(MASK == 0),
    "a colour table": lambda raster: raster.write_colormap(1, {0: (9, 9, 9), 1: (9, 9, 9)}),
    "statistics": lambda raster: raster.update_tags(1, STATISTICS_MINIMUM=5, STATISTICS_MAXIMUM=9),
    "a scale": lambda raster: setattr(raster, "scales", (0,)),
    "a caption": lambda raster: raster.set_band_description(1, "Audited"),
    "nodata": lambda raster: setattr(raster, "nodata", 1),
}


@pytest.mark.parametrize("forgery", FORGED_GEOTIFFS)
def test_a_geotiff_that_a_gis_would_show_otherwise_is_another_picture(geotiff, forgery, tmp_path):
    path = tmp_path / "forged.tif"
    path.write_bytes(geotiff)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as raster:
        FORGED_GEOTIFFS[forgery](raster)
    with rasterio.open(path) as raster:
        assert np.array_equal(raster.read(1), MASK)
    assert not same_picture(path.read_bytes(), geotiff)


@pytest.mark.parametrize(
    "options",
    [{}, {"compress": "lzw", "predictor": 2}, {"tiled": "yes"}, {"bigtiff": "yes"}, {"endianness": "big"}],
)
def test_a_geotiff_from_another_encoder_is_the_same_picture(geotiff, options):
    other = through_gdal(geotiff, "GTiff", **options)
    assert other != geotiff
    assert same_picture(other, geotiff)


@pytest.fixture(scope="module")
def scene():
    """A synthetic photograph, with soft colours and a fine grain."""
    random = np.random.default_rng(0)
    colours = gaussian_filter(random.normal(0, 200, (96, 96, 3)), (3, 3, 0))
    grain = random.normal(0, 8, (96, 96, 1))
    return np.clip(110 + colours + grain, 0, 200).astype(np.uint8)


def photograph(pixels, **options):
    return saved(Image.fromarray(pixels), "JPEG", quality=85, **options)


@pytest.mark.parametrize(
    ("side", "paint"), [(2, 40), (4, 40), (12, 40), (8, 6), (8, (30, 0, 0)), (16, (0, 0, 20)), (96, 2)]
)
def test_a_photograph_with_a_painted_patch_is_another_picture(scene, side, paint):
    painted = scene.copy()
    start = 0 if side == 96 else 21
    painted[start : start + side, start : start + side] += np.array(paint, np.uint8)
    assert not same_picture(photograph(painted), photograph(scene))


def test_a_photograph_that_a_browser_would_turn_is_another_picture(scene):
    assert not same_picture(photograph(scene, exif=TURNED), photograph(scene))


def test_a_photograph_from_another_encoder_is_the_same_picture(scene):
    for other in (
        photograph(scene, progressive=True),
        photograph(scene, subsampling=0),
        through_gdal(saved(Image.fromarray(scene)), "JPEG", quality=85),
    ):
        assert other != photograph(scene)
        assert same_picture(other, photograph(scene))


def handmade_png(width, height, depth, kind, rows, *, extra=b"", methods=bytes(3)):
    header = struct.pack(">IIBB", width, height, depth, kind) + methods
    body = chunk(b"IHDR", header) + extra + chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + body + chunk(b"IEND", b"")


GREYS = Image.fromarray(np.array([[0, 85, 170, 255], [0, 0, 0, 0]], np.uint8))
GREY_ROWS = bytes([0, 0, 85, 170, 255, 0, 0, 0, 0, 0])


def test_a_png_that_shows_the_same_in_another_colour_type_is_the_same_picture():
    for other in (
        saved(GREYS.convert("RGB").quantize(4)),
        saved(GREYS.convert("LA")),
        saved(GREYS.convert("RGB")),
        handmade_png(4, 2, 2, 0, bytes([0, 0b00011011, 0, 0])),
        handmade_png(4, 2, 8, 0, GREY_ROWS, extra=chunk(b"sBIT", bytes([8]))),
        handmade_png(4, 2, 8, 0, bytes([0, 0, 0, 170, 0, 85, 255, 0, 0, 0, 0, 0]), methods=bytes([0, 0, 1])),
    ):
        assert same_picture(other, saved(GREYS))
    white_where_clear = Image.fromarray(MASK)
    white_where_clear.putpalette([255, 255, 255, 0, 255, 90, 0, 215], "RGBA")
    assert same_picture(saved(white_where_clear), overlay())


@pytest.mark.parametrize(
    "forged",
    [
        handmade_png(4, 2, 8, 0, GREY_ROWS[:5]),
        handmade_png(4, 2, 8, 0, GREY_ROWS, methods=bytes([1, 0, 0])),
        handmade_png(4, 2, 8, 0, GREY_ROWS, methods=bytes(4)),
        handmade_png(4, 2, 2, 0, bytes([0, 0b00011011, 0, 0]), extra=chunk(b"tRNS", bytes([0, 1]))),
        handmade_png(4, 2, 8, 0, GREY_ROWS, extra=chunk(b"tRNS", bytes([1, 85]))),
    ],
    ids=["a row short", "unknown compression", "long header", "a key of 2 bits", "a key out of range"],
)
def test_a_png_that_only_pillow_shows_alike_is_another_picture(forged):
    assert not same_picture(forged, saved(GREYS))


def with_first_tag(data, tag, kind, value):
    """The same TIFF, with one more entry at the head of its list of tags."""
    (start,) = struct.unpack_from("<I", data, 4)
    (count,) = struct.unpack_from("<H", data, start)
    entries = struct.pack("<HHHII", count + 1, tag, kind, 1, value) + data[start + 2 : start + 6 + 12 * count]
    return data[:4] + struct.pack("<I", len(data)) + data[8:] + entries


def test_a_geotiff_with_a_tag_that_readers_disagree_on_is_another_picture(geotiff):
    upright = with_first_tag(geotiff, 274, 3, 1)
    assert same_picture(upright, geotiff)
    assert not same_picture(with_first_tag(upright, 274, 3, 3), geotiff)  # libtiff takes the first
    assert not same_picture(with_first_tag(geotiff, 274, 99, 3), geotiff)


def test_a_geotiff_of_fewer_bits_is_another_picture_and_one_of_another_byte_order_is_not(geotiff):
    assert not same_picture(through_gdal(geotiff, "GTiff", nbits=1), geotiff)
    assert same_picture(through_gdal(geotiff, "GTiff", bigtiff="yes", endianness="big"), geotiff)


def placed(**place):
    with warnings.catch_warnings(action="ignore"), rasterio.MemoryFile() as file:
        with file.open(driver="GTiff", width=64, height=64, count=1, dtype="uint8", **place) as raster:
            raster.write(MASK, 1)
        return file.read()


def test_a_geotiff_that_a_gis_would_place_elsewhere_is_another_picture():
    grid = rasterio.Affine(0.1, 0, 6e5, 0, -0.1, 5e6)
    honest = placed(crs="EPSG:25832", transform=grid)
    wkt = rasterio.CRS.from_epsg(25832).to_wkt().replace(',AUTHORITY["EPSG","25832"]', "")
    assert same_picture(placed(crs=wkt, transform=grid), honest)
    shifted = "+proj=utm +zone=32 +ellps=GRS80 +towgs84=900,0,0 +units=m"
    assert not same_picture(placed(crs=shifted, transform=grid), honest)

    points = [GroundControlPoint(row, column, column, -row) for row, column in ((0, 0), (0, 9), (9, 0))]
    assert not same_picture(placed(gcps=points, crs="EPSG:4326"), placed())


def test_a_photograph_that_a_browser_cannot_decode_is_another_picture():
    flat = photograph(np.full((8, 8, 3), 128, np.uint8))
    scan = flat.index(b"\xff\xda") + 14
    arithmetic = flat[:scan].replace(b"\xff\xc0", b"\xff\xc9") + b"\xff\xd9"
    assert not same_picture(arithmetic, flat)
