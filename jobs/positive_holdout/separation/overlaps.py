"""A held-out crop that lies inside a reference's larger image, where neither hashes nor centres show it."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import shapely
from pydantic import BaseModel

from jobs.formats import ground
from jobs.formats.snapshot import Record


class Cut(BaseModel, frozen=True):
    """The part of a file that a record shows."""

    sha256: str
    box: tuple[int, int, int, int]  # its first column and row, then its last


def _file_of(record: Record) -> str:
    return record.imported_from.sha256 if record.imported_from else record.image_sha256


def cut_of(record: Record) -> Cut:
    left, top = record.imported_from.at if record.imported_from else (0, 0)
    return Cut(sha256=_file_of(record), box=(left, top, left + record.width - 1, top + record.height - 1))


class SharedPixels:
    """Finds the crops that were cut from the same part of the same file as a record."""

    def __init__(self, cuts: Mapping[str, Cut]) -> None:
        self._crops: dict[str, list[str]] = {}
        for crop, cut in cuts.items():
            self._crops.setdefault(cut.sha256, []).append(crop)
        self._indexes = {
            sha256: shapely.STRtree([shapely.box(*cuts[crop].box) for crop in crops])
            for sha256, crops in self._crops.items()
        }

    def crops_in(self, record: Record) -> Iterator[str]:
        if (sha256 := _file_of(record)) in self._indexes:
            for row in sorted(self._indexes[sha256].query(shapely.box(*cut_of(record).box))):
                yield self._crops[sha256][row]


class SharedGround:
    """Finds the crops whose centres lie on a record's image, if that can reach beyond the buffer."""

    def __init__(self, places: Mapping[str, ground.Place], buffer_metres: float) -> None:
        self._crops, self._places, self._buffer_metres = list(places), list(places.values()), buffer_metres
        self._indexes: dict[str, shapely.STRtree] = {}

    def _index(self, crs: str) -> shapely.STRtree:
        if crs not in self._indexes:
            degrees = [each.longitude for each in self._places], [each.latitude for each in self._places]
            points = np.column_stack(ground.to_degrees(crs).transform(*degrees, direction="INVERSE"))
            self._indexes[crs] = shapely.STRtree(
                [shapely.Point(point) if np.isfinite(point).all() else shapely.Point() for point in points]
            )
        return self._indexes[crs]

    def crops_in(self, record: Record) -> Iterator[str]:
        """A buffer of 0 allows the same place, as a holdout of a later year needs."""
        width, height, placed = record.width, record.height, record.georeference
        if placed and 0 < self._buffer_metres < record.gsd_m * math.hypot(width, height):
            corners = (0, 0), (width, 0), (width, height), (0, height)
            outline = shapely.Polygon([placed.locate(*corner) for corner in corners])
            for row in sorted(self._index(placed.crs).query(outline, "intersects")):
                yield self._crops[row]
