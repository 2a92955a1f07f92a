"""Places and distances on the ground, in metres, whatever the units and the distortion of a map."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyproj
from numpy.typing import NDArray

from jobs.formats.snapshot import Georeference
from jobs.formats.without_grids import Transformer, without_grids
from services.errors import InputError

Floats = NDArray[np.float64]

# UTM is within 0.1% inside its zone. National grids stretch a zone to about twice that.
TRUE_TO_SCALE = 0.0025
NEIGHBOURS = 8
SCALE_STEPS = ((10, 0), (0, 10), (10, 10))  # in a map's units: east, north and across
DEGREES = "EPSG:4326"

_ELLIPSOID = pyproj.Geod(ellps="WGS84")
pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Place:
    longitude: float
    latitude: float
    plane: str | None = None  # a CRS in which metres here are metres on the ground
    with_grids: bool = False  # it was found with this machine's datum grids, so distances must be too


@cache
def parse_crs(crs: str) -> pyproj.CRS:
    unknown = InputError(f"{crs[:80]!r} is not a known CRS. Write it like 'EPSG:25832'.")
    # GDAL writes Web Mercator with the null grid, which is built into PROJ and is no file.
    without_null_grid = crs.replace("+nadgrids=@null ", "")
    names_a_file = "+init" in crs or "grids" in without_null_grid or "PARAMETERFILE" in crs.upper()
    if names_a_file:  # which PROJ would open
        raise unknown
    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise unknown from None


@cache
def to_degrees(crs: str) -> Transformer:
    """The same on every machine, whatever datum grids it has. `between` uses them."""
    try:
        usual = pyproj.Transformer.from_crs(parse_crs(crs), DEGREES, always_xy=True)
        return without_grids(usual, parse_crs(crs), DEGREES)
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


def wrapped(longitude: float) -> float:
    """The same meridian, from -180 to 180."""
    return (longitude + 180) % 360 - 180


def metres_between(first: tuple[float, float], second: tuple[float, float]) -> float:
    """On the ellipsoid, between two points given as longitude and latitude."""
    _, _, metres = _ELLIPSOID.inv(*first, *second)
    return float(metres)


def _pixel_degrees(georeference: Georeference, column: float, row: float) -> tuple[float, float]:
    x, y = georeference.locate(column, row)
    return _degrees(georeference.crs, x, y)


def centre_degrees(georeference: Georeference, width: int, height: int) -> tuple[float, float]:
    return _pixel_degrees(georeference, width / 2, height / 2)


def pixel_metres(georeference: Georeference, width: int, height: int) -> tuple[float, float]:
    """The width and the height on the ground of the pixel at a crop's centre."""
    column = width / 2
    row = height / 2
    centre = _pixel_degrees(georeference, column, row)
    right = _pixel_degrees(georeference, column + 1, row)
    below = _pixel_degrees(georeference, column, row + 1)
    return metres_between(centre, right), metres_between(centre, below)


def _is_true_to_scale(crs: str, x: float, y: float) -> bool:
    """Whether a unit of the map is a metre on the ground here. A CRS's name does not tell, so measure."""
    if not parse_crs(crs).is_projected:
        return False
    start = _degrees(crs, x, y)
    for east, north in SCALE_STEPS:
        end = _degrees(crs, x + east, y + north)
        scale = metres_between(start, end) / math.hypot(east, north)
        if not abs(scale - 1) <= TRUE_TO_SCALE:
            return False
    return True


def place_of(georeference: Georeference, width: int, height: int) -> Place:
    """A crop's centre."""
    crs = georeference.crs
    x, y = georeference.locate(width / 2, height / 2)
    longitude, latitude = _degrees(crs, x, y)
    plane = crs if _is_true_to_scale(crs, x, y) else None
    return Place(longitude, latitude, plane)


def _in_space(degrees: Floats) -> Floats:
    """Earth-centred coordinates, in which an index knows no date line and no pole."""
    longitude, latitude = np.radians(degrees).T
    sine = np.sin(latitude)
    radius = _ELLIPSOID.a / np.sqrt(1 - _ELLIPSOID.es * sine**2)
    from_axis = radius * np.cos(latitude)
    x = from_axis * np.cos(longitude)
    y = from_axis * np.sin(longitude)
    z = radius * (1 - _ELLIPSOID.es) * sine
    return np.column_stack([x, y, z])


def _distances(place: Place, others: Floats) -> Floats:
    longitudes, latitudes = others.T.tolist()
    count = len(others)
    _, _, metres = _ELLIPSOID.inv([place.longitude] * count, [place.latitude] * count, longitudes, latitudes)
    curved = np.array(metres)
    if place.plane is None:
        return curved

    transformer = between(place.plane, DEGREES) if place.with_grids else to_degrees(place.plane)
    own_x, own_y = transformer.transform(place.longitude, place.latitude, direction="INVERSE")
    xs, ys = transformer.transform(longitudes, latitudes, direction="INVERSE")
    flat = np.hypot(np.array(xs) - own_x, np.array(ys) - own_y)
    # Far from the crop the plane is no longer true to scale.
    is_true = np.abs(flat - curved) <= 2 * TRUE_TO_SCALE * curved
    return np.where(is_true, flat, curved)


def nearest(places: Sequence[Place], others: Floats) -> list[tuple[int, float]]:
    """For each place, the row of the nearest of `others` (longitude, latitude) and the metres to it."""
    from scipy.spatial import KDTree

    index = KDTree(_in_space(others), balanced_tree=False)
    degrees = np.array([(place.longitude, place.latitude) for place in places]).reshape(-1, 2)
    # The index measures chords, which can order near ties differently, so several are measured properly.
    count = min(NEIGHBOURS, len(others))
    ranks = list(range(1, count + 1))
    _, close = index.query(_in_space(degrees), k=ranks)
    found = []
    for place, rows in zip(places, close, strict=True):
        distances = _distances(place, others[rows])
        metres, row = min(zip(distances.tolist(), rows.tolist(), strict=True))
        found.append((row, metres))
    return found
