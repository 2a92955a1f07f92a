"""The ground that an image shows, and where that lies on a map in any CRS."""

import math

from pydantic import BaseModel

from jobs.formats import ground
from jobs.formats.crops import Size
from jobs.formats.snapshot import Georeference, Record

_SMALL_STEP_DEGREES = 1e-5


class Footprint(BaseModel, frozen=True):
    """The ground that an image shows."""

    georeference: Georeference
    size: Size
    diagonal_metres: float


def diagonal_metres(record: Record) -> float:
    return record.gsd_m * math.hypot(record.width, record.height)


def footprint_of(record: Record, centre: tuple[float, float]) -> Footprint:
    """An image that is known only by its centre, in degrees, is taken to have north at its top."""
    georeference = record.georeference or _north_up(record, *centre)
    return Footprint(georeference=georeference, size=record.size, diagonal_metres=diagonal_metres(record))


def _north_up(record: Record, longitude: float, latitude: float) -> Georeference:
    centre = longitude, latitude
    step = _SMALL_STEP_DEGREES
    nearer_equator = latitude - math.copysign(step, latitude)
    step_metres_east = ground.metres_between((longitude, nearer_equator), (longitude + step, nearer_equator))
    step_metres_north = ground.metres_between(centre, (longitude, nearer_equator))
    pixel_width = step * record.gsd_m / step_metres_east
    pixel_height = step * record.gsd_m / step_metres_north
    west = longitude - pixel_width * record.width / 2
    north = latitude + pixel_height * record.height / 2
    return Georeference(crs=ground.DEGREES, transform=(pixel_width, 0, west, 0, -pixel_height, north))


def georeferences_in(crs: str, footprint: Footprint) -> list[Georeference]:
    """Where the crop lies in this CRS. That may be nowhere, and a map in degrees repeats every 360."""
    georeference = _reprojected(footprint, crs)
    if georeference is None:
        return []
    if not ground.parse_crs(crs).is_geographic:
        return [georeference]
    a, b, x, d, e, y = georeference.transform
    return [Georeference(crs=crs, transform=(a, b, x + turn, d, e, y)) for turn in (0, 360, -360)]


def _reprojected(footprint: Footprint, crs: str) -> Georeference | None:
    """A crop is small, so the steps of one pixel from its centre give its transform in any other CRS."""
    own = footprint.georeference
    if own.crs == crs:
        return own
    column = footprint.size[0] / 2
    row = footprint.size[1] / 2

    def located(column: float, row: float) -> tuple[float, float]:
        degrees = ground.to_degrees(own.crs).transform(*own.locate(column, row))
        x, y = ground.to_degrees(crs).transform(*degrees, direction="INVERSE")
        return x, y

    x, y = located(column, row)
    right_x, right_y = located(column + 1, row)
    below_x, below_y = located(column, row + 1)
    transform = right_x - x, below_x - x, x, right_y - y, below_y - y, y
    if not all(map(math.isfinite, transform)):  # the CRS does not reach this far
        return None
    from_centre = Georeference(crs=crs, transform=transform)
    return from_centre.moved(-column, -row)
