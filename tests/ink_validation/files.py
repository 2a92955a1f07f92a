"""Small maps, saved as users' tools save them. Each function returns one that writes a file."""

import io

import numpy as np
import rasterio
from PIL import Image

RANDOM = np.random.default_rng(7)
INK = (RANDOM.random((6, 8)) < 0.3).repeat(8, axis=0).repeat(8, axis=1)
BITS = INK.astype(np.uint8)
WHITE = 255 * BITS
SCORES = (RANDOM.integers(2, 180, INK.shape) + 70 * INK).astype(np.uint8)
NOISE = RANDOM.integers(2, 250, INK.shape, np.uint8)
EVERYWHERE = np.ones_like(INK)
HOLE = np.zeros_like(INK)
HOLE[8:32, 16:40] = True


def image(values, kind="PNG", palette=None, orientation=None, **options):
    def write(path):
        picture = Image.fromarray(values)
        if palette:
            picture.putpalette(palette)
        if orientation:
            options["exif"] = Image.Exif()
            options["exif"][274] = orientation
        picture.save(path, kind, **options)

    return write


def geotiff(values, valid=None, scale=1, **options):
    def write(path):
        height, width = values.shape
        place = rasterio.Affine(2, 0, 0, 0, -2, 0)
        with (
            rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
            rasterio.open(path, "w", "GTiff", width, height, 1, None, place, values.dtype, **options) as file,
        ):
            file.write(values, 1)
            if scale != 1:
                file.scales = [scale]
            if valid is not None:
                file.write_mask(valid)

    return write


def holed(values, nodata, dtype=None):
    filled = values.astype(dtype or values.dtype)
    filled[HOLE] = nodata
    return filled


def through_jpeg(values):
    stream = io.BytesIO()
    # Shifted, since edges on JPEG's own 8×8 grid would not ring.
    Image.fromarray(np.pad(values, 3, mode="edge")).save(stream, "JPEG", quality=75)
    return np.array(Image.open(stream))[3:-3, 3:-3]


def resized(values, shape, resample=Image.Resampling.NEAREST):
    return np.array(Image.fromarray(values).resize(shape[::-1], resample))


def blurred(values):
    larger = resized(values, (144, 192), Image.Resampling.BILINEAR)
    return resized(larger, values.shape, Image.Resampling.BILINEAR)


def layer(colour, opacity):
    """Paint of one colour on a transparent layer."""
    return np.dstack([*(np.full_like(opacity, each) for each in colour), opacity])
