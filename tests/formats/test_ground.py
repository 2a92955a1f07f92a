import math

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.formats import ground
from jobs.formats.snapshot import Georeference

GEOD = pyproj.Geod(ellps="WGS84")


def place_at(crs, x, y):
    return ground.place_of(Georeference(crs=crs, transform=(1, 0, x - 1, 0, -1, y + 1)), 2, 2)


def degrees(crs, x, y):
    return np.array([pyproj.Transformer.from_crs(crs, 4326, always_xy=True).transform(x, y)])


@given(st.floats(-180, 180), st.floats(-89, 89), st.integers(0, 1000))
def test_the_index_finds_what_measuring_every_pair_finds(longitude, latitude, seed):
    random = np.random.default_rng(seed)
    lons, lats, _ = GEOD.fwd(
        [longitude] * 50, [latitude] * 50, random.uniform(0, 360, 50), random.uniform(0, 2e4, 50)
    )
    every = [GEOD.inv(longitude, latitude, *other)[2] for other in zip(lons, lats, strict=True)]
    ((row, metres),) = ground.nearest([ground.Place(longitude, latitude)], np.column_stack([lons, lats]))
    assert (row, metres) == (np.argmin(every), pytest.approx(min(every)))


@given(st.floats(350_000, 650_000), st.floats(-9000, 9000), st.floats(-9000, 9000))
def test_distances_in_utm_are_planar(east, dx, dy):
    other = degrees("EPSG:25832", east + dx, 5_500_000 + dy)
    ((_, metres),) = ground.nearest([place_at("EPSG:25832", east, 5_500_000)], other)
    assert metres == pytest.approx(math.hypot(dx, dy), abs=1e-4)


@pytest.mark.parametrize(
    ("crs", "x", "y"),
    [("EPSG:3857", 1_250_000, 5_850_000), ("EPSG:3857", 0, 0), ("EPSG:2263", 1_000_000, 200_000)],
)
def test_a_map_that_is_stretched_or_in_feet_gives_metres_on_the_ground(crs, x, y):
    place, other = place_at(crs, x, y), degrees(crs, x, y + 7000)
    ((_, metres),) = ground.nearest([place], other)
    assert metres == pytest.approx(GEOD.inv(place.longitude, place.latitude, *other[0])[2])
    assert metres < 6990


def test_a_reference_on_another_continent_is_not_measured_in_the_crops_plane():
    place = place_at("EPSG:25832", 500_000, 5_500_000)
    ((_, metres),) = ground.nearest([place], np.array([[99.0, 1.0]]))
    assert metres == pytest.approx(GEOD.inv(place.longitude, place.latitude, 99, 1)[2])
