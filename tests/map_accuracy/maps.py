"""A small synthetic map with its truth. It is wider than one cell, and no multiple of a tile."""

import json

import numpy as np
import rasterio
from scipy.ndimage import gaussian_filter

from tests.support.linear import save_bands

NAMES = ["soil", "forest", "water"]
CLASSES = "--class", "soil=0", "forest=1", "water=2"
NO_DATA = 255
GRID = rasterio.Affine(10, 0, 500_000, 0, -10, 5_600_000)
PIXEL_AREA = 100 / 0.9996**2  # on UTM's central meridian

_heights = gaussian_filter(np.random.default_rng(0).normal(size=(43, 545)), 5)
MAPPED = np.digitize(_heights, np.quantile(_heights, [0.5, 0.9])).astype(np.uint8)
TRUTH = np.digitize(_heights, np.quantile(_heights, [0.6, 0.8])).astype(np.uint8)
MAPPED[:12, :25] = NO_DATA


def save(path, values, left=0, top=0, **profile):
    place = {
        "crs": "EPSG:32632",
        "transform": rasterio.Affine(10, 0, GRID.c + 10 * left, 0, -10, GRID.f - 10 * top),
    }
    save_bands(path, values[np.newaxis], **place | {"nodata": NO_DATA} | profile)


def design_of(bundle):
    return json.loads((bundle / "design.json").read_text())


def window_of(unit):
    return np.s_[unit["row"] : unit["row"] + unit["height"], unit["column"] : unit["column"] + unit["width"]]


def true_labels(bundle):
    return {unit["id"]: NAMES[TRUTH[unit["row"], unit["column"]]] for unit in design_of(bundle)["units"]}


def write_rows(path, *rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
