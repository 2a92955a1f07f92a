"""Places and distances on the ground, in metres, whatever the units and the distortion of a map."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyproj
from numpy.typing import NDArray

from jobs.formats.snapshot import Georeference
from services.errors import InputError

Floats = NDArray[np.float64]

# UTM is within 0.1% inside its zone. National grids stretch a zone to about twice that.
TRUE_TO_SCALE = 0.0025
NEIGHBOURS = 8
DEGREES = "EPSG:4326"

_ELLIPSOID = pyproj.Geod(ellps="WGS84")
pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Place:
    longitude: float
    latitude: float
    plane: str | None = None  # a CRS in which metres here are metres on the ground


@cache
def parse_crs(crs: str) -> pyproj.CRS:
    try:
        if "+init" in crs or "grids" in crs or "PARAMETERFILE" in crs.upper():  # these name files to open
            raise pyproj.exceptions.CRSError(crs)
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise InputError(f"{crs[:80]!r} is not a known CRS. Write it like 'EPSG:25832'.") from None


@cache
def to_degrees(crs: str) -> pyproj.Transformer:
    try:
        return pyproj.Transformer.from_crs(parse_crs(crs), "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(f"The CRS {crs[:80]!r} is not tied to the Earth.") from None


@cache
def between(source: str, target: str) -> pyproj.Transformer:
    try:
        return pyproj.Transformer.from_crs(parse_crs(source), parse_crs(target), always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"No transformation leads from the CRS {source[:80]!r} to {target[:80]!r}."
        ) from None


def _degrees(crs: str, x: float, y: float) -> tuple[float, float]:
    longitude, latitude = to_degrees(crs).transform(x, y)
    if not (abs(longitude) <= 360 and abs(latitude) <= 90):
        raise InputError(f"The point ({x:g}, {y:g}) is nowhere on Earth in {crs[:80]}.")
    return longitude, latitude


def metres_between(first: tuple[float, float], second: tuple[float, float]) -> float:
    """On the ellipsoid, between two points given as longitude and latitude."""
    return float(_ELLIPSOID.inv(*first, *second)[2])


def centre_degrees(georeference: Georeference, width: int, height: int) -> tuple[float, float]:
    return _degrees(georeference.crs, *georeference.locate(width / 2, height / 2))


def pixel_metres(georeference: Georeference, width: int, height: int) -> tuple[float, float]:
    """The width and the height on the ground of the pixel at a crop's centre."""
    centre = centre_degrees(georeference, width, height)
    right = _degrees(georeference.crs, *georeference.locate(width / 2 + 1, height / 2))
    below = _degrees(georeference.crs, *georeference.locate(width / 2, height / 2 + 1))
    return metres_between(centre, right), metres_between(centre, below)


def place_of(georeference: Georeference, width: int, height: int) -> Place:
    """A crop's centre. The map's scale is measured there, since a CRS's name does not tell it."""
    crs, (x, y) = georeference.crs, georeference.locate(width / 2, height / 2)
    centre = _degrees(crs, x, y)
    is_true = parse_crs(crs).is_projected and all(
        abs(metres_between(centre, _degrees(crs, x + dx, y + dy)) / math.hypot(dx, dy) - 1) <= TRUE_TO_SCALE
        for dx, dy in ((10, 0), (0, 10), (10, 10))
    )
    return Place(*centre, plane=crs if is_true else None)


def _in_space(degrees: Floats) -> Floats:
    """Earth-centred coordinates, in which an index knows no date line and no pole."""
    longitude, latitude = np.radians(degrees).T
    radius = _ELLIPSOID.a / np.sqrt(1 - _ELLIPSOID.es * np.sin(latitude) ** 2)
    across, up = radius * np.cos(latitude), radius * (1 - _ELLIPSOID.es) * np.sin(latitude)
    return np.column_stack([across * np.cos(longitude), across * np.sin(longitude), up])


def _distances(place: Place, others: Floats) -> Floats:
    longitudes, latitudes = others.T.tolist()
    count = len(others)
    curved = np.array(
        _ELLIPSOID.inv([place.longitude] * count, [place.latitude] * count, longitudes, latitudes)[2]
    )
    if place.plane is None:
        return curved
    xs, ys = to_degrees(place.plane).transform(
        [place.longitude, *longitudes], [place.latitude, *latitudes], direction="INVERSE"
    )
    flat = np.hypot(np.array(xs[1:]) - xs[0], np.array(ys[1:]) - ys[0])
    # Far from the crop the plane is no longer true to scale.
    return np.where(np.abs(flat - curved) <= 2 * TRUE_TO_SCALE * curved, flat, curved)


def nearest(places: Sequence[Place], others: Floats) -> list[tuple[int, float]]:
    """For each place, the row of the nearest of `others` (longitude, latitude) and the metres to it."""
    from scipy.spatial import KDTree

    index = KDTree(_in_space(others), balanced_tree=False)
    degrees = np.array([(place.longitude, place.latitude) for place in places]).reshape(-1, 2)
    # The index measures chords, which can order near ties differently, so several are measured properly.
    _, close = index.query(_in_space(degrees), k=list(range(1, min(NEIGHBOURS, len(others)) + 1)))
    found = []
    for place, rows in zip(places, close, strict=True):
        metres, row = min(zip(_distances(place, others[rows]).tolist(), rows.tolist(), strict=True))
        found.append((row, metres))
    return found
