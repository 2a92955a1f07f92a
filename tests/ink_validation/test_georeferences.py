"""A map that says it lies elsewhere than the labels is not scored as if it lay on them."""

import numpy as np
import pytest
import rasterio
from rasterio.warp import reproject

from services.errors import InputError
from tests.ink_validation.files import BITS, EVERYWHERE, WHITE
from tests.support.studies import write_raster

EAST = 420_000


def placed(values, pixels_east=0, **options):
    return lambda path: write_raster(path, values[None], east=EAST + 0.1 * pixels_east, **options)


@pytest.mark.parametrize("name", ["prediction", "mask", "controls", "training_mask"])
def test_any_map_that_is_half_a_pixel_off_is_refused(validate, name):
    maps = {"prediction": WHITE, "labels": placed(BITS), "mask": EVERYWHERE}
    moved = placed(WHITE, 0.5)
    maps[name] = {"shifted": moved} if name == "controls" else moved
    with pytest.raises(InputError, match=r"puts a corner 0\.5 pixels from that of .*labels"):
        validate(**maps)


@pytest.mark.parametrize("place", [{"pixel": 0.2}, {"crs": "EPSG:25833"}, {"crs": None, "north": 0}])
def test_another_grid_is_refused_until_the_pixels_are_said_to_correspond(validate, place):
    maps = placed(WHITE, **place), placed(BITS), EVERYWHERE
    with pytest.raises(InputError, match="pass --ignore-georeference"):
        validate(*maps)
    assert validate(*maps, ignore_georeference=True)["evaluation"]["roc_auc"] == 1


@pytest.mark.parametrize(
    "place", [{"pixels_east": 0.4}, {"crs": None}, {"crs": None, "pixel": 1, "pixels_east": -10 * EAST}]
)
def test_a_map_that_is_placed_nowhere_else_is_scored(validate, place):
    assert validate(placed(WHITE, **place), placed(BITS), EVERYWHERE)["evaluation"]["roc_auc"] == 1


def test_a_shifted_map_is_perfect_once_it_is_warped_as_advised(validate, tmp_path):
    placed(np.roll(WHITE, -4, axis=1), 4)(tmp_path / "shifted.tif")
    with pytest.raises(InputError, match=r"4\.0 pixels .* Warp it"):
        validate(tmp_path / "shifted.tif", placed(BITS), EVERYWHERE)

    placed(WHITE * 0, nodata=7)(tmp_path / "warped.tif")
    with rasterio.open(tmp_path / "shifted.tif") as old, rasterio.open(tmp_path / "warped.tif", "r+") as new:
        reproject(rasterio.band(old, 1), rasterio.band(new, 1))
    assert validate(tmp_path / "warped.tif", placed(BITS), EVERYWHERE)["evaluation"]["roc_auc"] == 1
