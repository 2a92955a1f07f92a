import struct
import zlib
from contextlib import suppress
from unittest import mock

import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from rasterio.env import get_gdal_config, set_gdal_config

from jobs.formats.maps import base, open_map, strips
from services.errors import InputError

GREY = np.random.default_rng(0).integers(0, 256, (37, 41), np.uint8)
DEEP = np.random.default_rng(0).integers(0, 65536, (37, 41), np.uint16)
OPAQUE = np.full_like(GREY, 255)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("maps") / "no suffix! #1?"


def read(path, **options):
    with open_map(path, "map", **options) as opened:
        parts = [opened.read(top, min(top + 7, opened.height)) for top in range(0, opened.height, 7)]
        assert parts[0].dtype == opened.dtype
        return np.concatenate(parts), "; ".join(opened.conversions)


def npy(values):
    def write(path):
        with path.open("wb") as stream:
            np.save(stream, values)

    return write


def png(values, palette=None, **options):
    def write(path):
        image = Image.fromarray(values)
        if palette:
            image.putpalette(palette)
        image.save(path, "PNG", **options)

    return write


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def jpeg_2000(values, **options):
    return lambda path: Image.fromarray(values).save(path, "JPEG2000", **options)


def geotiff(values, mask=None, **options):
    def write(path):
        height, width = values.shape
        place = {"crs": "EPSG:25832", "transform": rasterio.Affine(2, 0, 0, 0, -2, 0)}
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
            rasterio.MemoryFile() as file,
        ):
            with file.open("GTiff", width, height, 1, dtype=values.dtype, **place, **options) as dataset:
                dataset.write(values, 1)
                if mask is not None:
                    dataset.write_mask(mask)
            path.write_bytes(file.read())

    return write


def raw_png(height, width, depth, colour_type, rows):
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, depth, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)),
        b"IEND",
    )
    body = b"".join(
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return lambda path: path.write_bytes(b"\x89PNG\r\n\x1a\n" + body)


READABLE = {
    "grey PNG": (png(GREY), GREY, ""),
    "16-bit PNG": (png(DEEP), DEEP, ""),
    "1-bit PNG": (png(GREY > 99), (GREY > 99) * np.uint8(255), "1-bit"),
    "2-bit PNG": (raw_png(1, 4, 2, 0, [np.uint8(0b00011011)]), np.uint8([[0, 85, 170, 255]]), "2-bit"),
    "4-bit PNG": (raw_png(1, 2, 4, 0, [np.uint8(0x1F)]), np.uint8([[17, 255]]), "4-bit"),
    "opaque alpha": (png(np.dstack([GREY, OPAQUE])), GREY, "alpha"),
    "equal RGBA": (png(np.dstack([GREY] * 3 + [OPAQUE])), GREY, "equal channels"),
    "16-bit RGB": (raw_png(37, 41, 16, 2, np.dstack([DEEP] * 3).astype(">u2")), DEEP, "equal channels"),
    "upright Exif": (png(GREY, exif=exif(1)), GREY, ""),
    "damaged Exif": (png(GREY, exif=b"MM\0*\0\0\1\0"), GREY, ""),
    "unused transparency": (png(GREY // 2, transparency=255), GREY // 2, ""),
    "grey palette with an unused colour": (
        png(GREY % 2, [200] * 3 + [9] * 3 + [255, 0, 0]),
        np.uint8([200, 9])[GREY % 2],
        "grey palette",
    ),
    "tiled BigTIFF": (tiff(DEEP, tile=(16, 16), compression="zlib", bigtiff=True, byteorder=">"), DEEP, ""),
    "ImageJ's TIFF": (tiff(GREY, imagej=True), GREY, ""),
    "float16 TIFF": (tiff(GREY.astype("f2")), GREY.astype("f4"), ""),
    "min-is-white": (tiff(GREY, photometric="miniswhite"), 255 - GREY, "inverted"),
    "16-bit min-is-white": (tiff(DEEP, photometric="miniswhite"), 65535 - DEEP, "inverted"),
    "1-bit TIFF": (tiff(GREY > 99, photometric="minisblack"), (GREY > 99) * np.uint8(255), "1-bit"),
    "planar RGB": (tiff(np.stack([DEEP] * 3), photometric="rgb", planarconfig="separate"), DEEP, "equal"),
    "no-data tag": (tiff(GREY, extratags=[(42113, "s", 0, "0")]), GREY, ""),
    "JPEG 2000": (jpeg_2000(GREY, tile_size=(32, 32)), GREY, ""),
    "16-bit JPEG 2000": (jpeg_2000(DEEP), DEEP, ""),
    "JPEG 2000 codestream in RGB": (jpeg_2000(np.dstack([GREY] * 3), no_jp2=True), GREY, "equal channels"),
    "NPY by columns": (npy(np.asfortranarray(DEEP.astype(">u2"))), DEEP, ""),
    "NPY with a batch axis": (npy(np.asfortranarray(GREY[None, :, :, None])), GREY, "axes of length 1"),
}
REFUSED = {
    "true colour": (
        png(np.dstack([GREY, GREY, 255 - GREY])),
        r"row 0, column 0: \(.*\) is true colour.*grey",
    ),
    "alpha": (png(np.dstack([GREY, GREY])), "transparent.*Flatten"),
    "colour key": (png(GREY, transparency=int(GREY[30, 3])), "marks as transparent.*Flatten"),
    "transparent palette": (png(GREY % 2, [0] * 3 + [9] * 3, transparency=1), "entry 1 is transparent"),
    "colour palette": (png(GREY % 2, [0, 0, 0, 128, 0, 0]), "colour palette holds no scores"),
    "deep palette": (tiff(DEEP, colormap=np.tile(np.arange(65536, dtype="u2"), (3, 1))), "16-bit scores"),
    "animation": (png(GREY, save_all=True, append_images=[Image.fromarray(OPAQUE)]), "stack of 2 pages"),
    "pages": (tiff(np.stack([GREY] * 5)), "stack of 5 pages"),
    "pages that only ImageJ sees": (tiff(np.stack([GREY] * 5), imagej=True, truncate=True), "stack of 5"),
    "pages that only tifffile sees": (tiff(np.stack([GREY] * 5), truncate=True), "stack of 5"),
    "a volume in one page": (tiff(np.stack([GREY] * 5), volumetric=True, byteorder=">"), "stack of 5"),
    "many channels": (
        tiff(np.dstack([GREY] * 5), photometric="minisblack", planarconfig="contig"),
        "5 channels",
    ),
    "a channel a class": (
        tiff(np.dstack([GREY] * 2), photometric="minisblack", extrasamples=[0]),
        "2 channels",
    ),
    "mirrored": (tiff(GREY, extratags=[(274, "H", 1, 4)]), "orientation tag 4"),
    "mirrored BigTIFF": (tiff(GREY, extratags=[(274, "H", 1, 3)], bigtiff=True, byteorder=">"), "tag 3"),
    "turned PNG": (png(GREY, exif=exif(6)), "orientation tag 6"),
    "complex": (tiff(GREY.astype("c8")), "complex64 values"),
    "pickle": (npy(np.array([[None]])), "object values"),
    "volume": (npy(np.zeros((2, 3, 4))), r"shape \(2, 3, 4\)"),
    "no pixels": (npy(np.zeros((0, 4))), "is empty"),
    "JPEG": (lambda path: Image.fromarray(GREY).save(path, "JPEG"), "not a PNG, TIFF or NPY"),
    "VRT": (lambda path: path.write_text('<VRTDataset rasterXSize="1" rasterYSize="1"/>'), "not a PNG"),
    "nothing": (lambda path: path.write_bytes(b""), "the file is empty"),
}


@pytest.mark.parametrize("kind", READABLE)
def test_a_map_is_read_as_a_viewer_shows_it(path, kind):
    write, expected, conversion = READABLE[kind]
    write(path)
    with mock.patch.object(base, "STRIP_PIXELS", 200):
        values, conversions = read(path)
    np.testing.assert_array_equal(values, expected, strict=True)
    assert conversion in conversions if conversion else not conversions


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_not_one_map_is_refused_with_the_reason(path, kind):
    write, message = REFUSED[kind]
    write(path)
    with pytest.raises(InputError, match=message):
        read(path)


def test_a_colour_palette_gives_its_indices_to_labels(path):
    REFUSED["colour palette"][0](path)
    values, conversions = read(path, categorical=True)
    assert (values == GREY % 2).all() and "indices" in conversions


HOLE = GREY < 60
BITS = GREY % 2
NOWHERE = np.zeros_like(HOLE)
FLOAT_MIN = float(np.finfo("f4").min)
WITH_NODATA = {
    "255": (geotiff(np.where(HOLE, 255, BITS), nodata=255), HOLE),
    "-9999": (geotiff(np.where(HOLE, -9999, BITS.astype("i2")), nodata=-9999), HOLE),
    "NaN": (geotiff(np.where(HOLE, np.nan, BITS.astype("f4")), nodata=np.nan), HOLE),
    "lowest float": (geotiff(np.where(HOLE, FLOAT_MIN, BITS.astype("f4")), nodata=FLOAT_MIN), HOLE),
    "lowest float, rounded in the tag": (
        tiff(np.where(HOLE, FLOAT_MIN, BITS.astype("f4")), extratags=[(42113, "s", 0, "-3.40282e+38")]),
        HOLE,
    ),
    "inexact float": (geotiff(np.where(HOLE, -99.9, BITS.astype("f4")), nodata=-99.9), HOLE),
    "0": (geotiff(BITS, nodata=0), NOWHERE),
    "a tag that its type cannot hold": (tiff(BITS, extratags=[(42113, "s", 0, "-9999")]), NOWHERE),
    "no tag": (geotiff(BITS), NOWHERE),
    "mask band": (geotiff(BITS, mask=~HOLE), HOLE),
    "mask band and tag": (
        geotiff(np.where(GREY > 200, 255, BITS), mask=~HOLE, nodata=255),
        HOLE | (GREY > 200),
    ),
    "PNG key": (png(np.where(HOLE, 255, BITS), transparency=255), HOLE),
    "PNG key of 0": (png(BITS, transparency=0), NOWHERE),
    "coloured PNG key": (
        png(np.where(HOLE[..., None], np.uint8([0, 255, 0]), BITS[..., None]), transparency=(0, 255, 0)),
        HOLE,
    ),
    "clear entry": (
        png(np.where(HOLE, 2, BITS), [0, 0, 0, 255, 0, 0, 9, 9, 9], transparency=2),
        HOLE,
    ),
    "clear entry 0": (png(BITS, [9, 9, 9, 255, 0, 0], transparency=0), NOWHERE),
    "NPY": (npy(BITS), NOWHERE),
}


@pytest.mark.parametrize("kind", WITH_NODATA)
def test_a_map_says_which_pixels_its_file_marks_as_nodata(path, kind, caplog):
    write, expected = WITH_NODATA[kind]
    write(path)
    with (
        mock.patch.object(base, "STRIP_PIXELS", 200),
        open_map(path, "map", categorical=True, transparency="key-is-nodata") as opened,
    ):
        np.testing.assert_array_equal(opened.missing(0, opened.height), expected)
        np.testing.assert_array_equal(opened.read(0, opened.height)[~expected], BITS[~expected])
        assert opened.has_nodata or not expected.any()
    assert not [each for each in caplog.records if each.name == "tifffile"]


def test_alpha_is_nodata_only_on_request_and_never_in_part(path):
    png(np.dstack([GREY, OPAQUE * ~HOLE]))(path)
    with open_map(path, "map", transparency="nodata") as opened:
        np.testing.assert_array_equal(opened.missing(0, opened.height), HOLE)
    with pytest.raises(InputError, match=r"partly so\. Do this"):
        read(path, transparency="key-is-nodata", transparency_advice="Do this.")
    png(np.dstack([GREY, GREY]))(path)
    with pytest.raises(InputError, match="transparent, or partly so"):
        read(path, transparency="nodata")


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (png(np.dstack([OPAQUE, 0 * GREY, 0 * GREY, GREY])), GREY),
        (png(np.dstack([0 * GREY, GREY])), GREY),
        (png(BITS, [255] * 3 + [0] * 3, transparency=0), 255 * BITS),
        (png(255 - 255 * BITS, transparency=255), 255 * BITS),
    ],
)
def test_paint_is_the_opacity_whatever_the_colour(path, write, expected):
    write(path)
    values, conversions = read(path, transparency="paint")
    np.testing.assert_array_equal(values, expected, strict=True)
    assert "opacity" in conversions


@pytest.mark.parametrize("tag", range(2, 9))
@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_turned_image_is_read_as_shown_or_as_stored_on_request(path, kind, tag):
    png(GREY, exif=exif(tag), transparency=7)(path)
    with Image.open(path) as image:
        shown = np.asarray(ImageOps.exif_transpose(image))
    if kind == "TIFF":
        tiff(GREY, extratags=[(274, "H", 1, tag), (42113, "s", 0, "7")])(path)
    for orientation, expected in (("shown", shown), ("stored", GREY)):
        with open_map(path, "map", transparency="key-is-nodata", orientation=orientation) as opened:
            assert (opened.shape, opened.orientation) == (expected.shape, tag)
            np.testing.assert_array_equal(opened.read(3, opened.height), expected[3:])
            np.testing.assert_array_equal(opened.missing(0, opened.height), expected == 7)
            assert f"orientation tag {tag}" in opened.conversions[0]


def test_reading_a_map_leaves_the_size_of_the_block_cache_as_it_was(path):
    png(GREY)(path)
    before = get_gdal_config("GDAL_CACHEMAX")
    set_gdal_config("GDAL_CACHEMAX", 99 << 20)
    try:
        read(path)
        assert get_gdal_config("GDAL_CACHEMAX") == 99 << 20
    finally:
        set_gdal_config("GDAL_CACHEMAX", before)


def test_a_sidecar_changes_nothing(tmp_path):
    png(GREY)(tmp_path / "map.png")
    band = f'<PAMRasterBand band="1"><NoDataValue>{GREY[0, 0]}</NoDataValue></PAMRasterBand>'
    (tmp_path / "map.png.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert (read(tmp_path / "map.png")[0] == GREY).all()


@pytest.mark.parametrize(
    ("shape", "dtype", "limit"),
    [
        ((65536, 65536), "u2", None),
        ((65537, 65536), "u1", "4,294,967,296"),
        ((16384, 32768), "f4", None),
        ((16385, 32768), "f4", "536,870,912"),
        ((1, 1_000_001), "u1", "1,000,000 a side"),
    ],
)
def test_limits_are_checked_from_the_header_alone(path, shape, dtype, limit):
    tile = (4096, 4096)
    absent = iter([b""] * (-(-shape[0] // 4096) * -(-shape[1] // 4096)))
    tifffile.imwrite(path, absent, shape=shape, dtype=dtype, tile=tile, compression="zlib")
    if limit:
        with pytest.raises(InputError, match=f"limit of {limit}"), open_map(path, "map"):
            pass
    else:
        with open_map(path, "map") as opened:
            assert opened.shape == shape


@given(kind=st.sampled_from(list(READABLE)), kept=st.floats(0, 1))
def test_a_file_that_was_cut_short_is_refused_or_read_whole(path, kind, kept):
    write, expected, _ = READABLE[kind]
    write(path)
    data = path.read_bytes()
    path.write_bytes(data[: int(kept * len(data))])
    try:
        values, _ = read(path)
    except InputError as error:
        assert str(error).startswith("map")
    else:
        np.testing.assert_array_equal(values, expected)


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_a_flipped_bit_in_a_png_never_changes_a_value(path, place, bit):
    png(GREY)(path)
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= 1 << bit
    path.write_bytes(data)
    with suppress(InputError):
        np.testing.assert_array_equal(read(path)[0], GREY)


def test_a_tiff_whose_next_page_is_lost_is_refused(path):
    tiff(GREY)(path)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 10 + 12 * data[8], 2 * len(data))
    path.write_bytes(data)
    with pytest.raises(InputError, match="cannot be decoded"):
        read(path)


@given(top=st.integers(0, 50), rows=st.integers(0, 50), width=st.integers(1, 2**22))
def test_strips_cover_their_rows_once(top, rows, width):
    assert [row for each in strips(top, top + rows, width) for row in range(*each)] == [
        *range(top, top + rows)
    ]


def expected_refusal(name):
    """PngSuite's names give the colour type in their fifth character, and start with t where transparent."""
    if name.endswith(".png"):
        by_type = {"2": "true colour", "3": "colour palette", "4": "transparent", "6": "transparent"}
        return "transparent" if name.startswith("t") else by_type.get(name[4])
    reasons = {
        "Motorola": "true colour",
        "rgb": "true colour",
        "alpha": "transparent",
        "multipage": "stack",
        "palette": "colour palette",
    }
    return next((reason for word, reason in reasons.items() if word in name), None)


def test_each_public_sample_is_read_as_another_decoder_shows_it_or_refused(shared_data):
    files = [
        each for each in (shared_data / "formats").glob("*/*") if each.suffix in (".png", ".tif", ".tiff")
    ]
    assert len(files) > 50
    for file in files:
        if reason := expected_refusal(file.name):
            with pytest.raises(InputError, match=reason):
                read(file)
            continue
        values, _ = read(file)
        if file.name == "random-fp16-pred3.tiff":  # Pillow has no float16, and its twin has no predictor
            file = file.with_name("random-fp16.tiff")
        if "fp16" in file.name:
            expected = tifffile.imread(file)
        else:
            with Image.open(file) as image:
                expected = np.asarray(image.convert("L") if image.mode == "1" else image)
        np.testing.assert_array_equal(values, expected, err_msg=file.name)
