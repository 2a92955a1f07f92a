"""The true area on the ground of each pixel of a map, in any CRS.

It is measured on the ellipsoid at a lattice of pixels, and interpolated between them. A pixel of a map in
degrees, or in Web Mercator, can have several times the area of another.
"""

import math
from functools import cache

import numpy as np
import pyproj
from pyproj.crs import GeographicCRS

from jobs.formats import ground
from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.stats.arrays import Floats
from services.errors import InputError

NODES = 129  # across and down, at most. On a map of the whole Earth, interpolating errs by under 0.01%
METRES_BETWEEN_NODES = 5000  # unless that would make too many
STEP_METRES = 50  # each way from a node. A pixel of a centimetre is too short to measure exactly
METRES_A_RADIAN = 6_371_000


def _metres_a_unit(crs: pyproj.CRS) -> float:
    """Roughly, since it only sets the lengths of steps."""
    return crs.axis_info[0].unit_conversion_factor * (METRES_A_RADIAN if crs.is_geographic else 1)


def _nodes(length: int, pixel_metres: float) -> Floats:
    count = min(math.ceil(length * pixel_metres / METRES_BETWEEN_NODES) + 1, NODES, length)
    return np.linspace(0, max(length - 1, 1), max(count, 2))


@cache
def _to_own_degrees(name: str) -> pyproj.Transformer:
    """On the CRS's own datum, since a shift between datums may jump from one place to the next."""
    crs = ground.parse_crs(name)
    assert crs.geodetic_crs, "a CRS that is not tied to the Earth is refused at submission"
    return pyproj.Transformer.from_crs(crs, GeographicCRS(datum=crs.geodetic_crs.datum), always_xy=True)


def _measure(georeference: Georeference, columns: Floats, rows: Floats) -> Floats:
    """The square metres of these pixels. NaN for one that is not on the Earth."""
    crs = ground.parse_crs(georeference.crs)
    to_degrees = _to_own_degrees(georeference.crs)
    ellipsoid = crs.get_geod()
    if ellipsoid is None or ellipsoid.sphere:  # such as MODIS's, whose latitudes are those of WGS 84
        ellipsoid = pyproj.Geod(ellps="WGS84")

    step = STEP_METRES / _metres_a_unit(crs)
    a, b, c, d, e, f = georeference.transform
    x = a * (columns + 0.5) + b * (rows + 0.5) + c
    y = d * (columns + 0.5) + e * (rows + 0.5) + f
    centre = to_degrees.transform(x, y)

    def offset(east: float, north: float) -> np.ndarray:
        """Where a step leads on the ground, as a complex number of metres."""
        azimuths, _, metres = ellipsoid.inv(*centre, *to_degrees.transform(x + east, y + north))
        return np.asarray(metres * np.exp(1j * np.radians(azimuths)))

    across = offset(step, 0) - offset(-step, 0)
    up = offset(0, step) - offset(0, -step)
    spanned = np.abs((across.conj() * up).imag)
    return np.asarray(spanned / (2 * step) ** 2 * abs(a * e - b * d))


def _between(nodes: Floats, places: Floats) -> tuple[np.ndarray, Floats]:
    """For each place, the node before it, and how far it lies towards the next."""
    steps = places / nodes[1]
    before = np.minimum(steps.astype(np.intp), len(nodes) - 2)
    return before, steps - before


class PixelAreas:
    """In square metres. A map with no georeferencing has pixels of area 1."""

    def __init__(self, georeference: Georeference | None, size: tuple[int, int]) -> None:
        pixel_metres = 0.0
        if georeference:
            a, b, _, d, e, _ = georeference.transform
            longer_side = max(math.hypot(a, d), math.hypot(b, e))
            pixel_metres = longer_side * _metres_a_unit(ground.parse_crs(georeference.crs))
        self._columns, self._rows = (_nodes(length, pixel_metres) for length in size)
        columns, rows = np.meshgrid(self._columns, self._rows)
        if georeference is None:
            self._areas = np.ones(columns.shape)
            return
        with np.errstate(invalid="ignore"):
            self._areas = _measure(georeference, columns, rows)
        is_off_earth = ~(self._areas > 0)
        if is_off_earth.all():
            raise InputError(f"The map lies nowhere on Earth in {georeference.crs[:80]}. Mend its CRS.")
        if is_off_earth.any():  # as the corners of a world map may be
            from scipy.ndimage import distance_transform_edt

            nearest = distance_transform_edt(is_off_earth, return_distances=False, return_indices=True)
            self._areas = self._areas[tuple(nearest)]

    def at(self, columns: Floats, rows: Floats) -> Floats:
        """A table with a row for each of `rows`, and a column for each of `columns`."""
        left, across = _between(self._columns, columns)
        down_columns = self._areas[:, left] * (1 - across) + self._areas[:, left + 1] * across
        above, down = _between(self._rows, rows)
        down = down[:, np.newaxis]
        return np.asarray(down_columns[above] * (1 - down) + down_columns[above + 1] * down)

    def of(self, box: Box) -> Floats:
        columns = np.arange(box.left, box.right, dtype=float)
        return self.at(columns, np.arange(box.top, box.bottom, dtype=float))
