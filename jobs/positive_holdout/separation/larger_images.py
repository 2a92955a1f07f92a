"""Finds held-out crops that lie inside a reference's larger image. Neither hashes nor centres show those."""

import math
from collections.abc import Mapping

import shapely
from pydantic import BaseModel

from jobs.formats import ground
from jobs.formats.snapshot import Record
from jobs.positive_holdout.separation.footprints import diagonal_metres


class Cut(BaseModel, frozen=True):
    """The part of a file that a record shows."""

    sha256: str
    box: tuple[int, int, int, int]  # its first column and row, then its last


def _file_of(record: Record) -> str:
    if record.imported_from:
        return record.imported_from.sha256
    return record.image_sha256


def cut_of(record: Record) -> Cut:
    left, top = 0, 0
    if record.imported_from:
        left, top = record.imported_from.at
    right = left + record.width - 1
    bottom = top + record.height - 1
    return Cut(sha256=_file_of(record), box=(left, top, right, bottom))


def _with_own_file(cut: Cut, image_sha256: str) -> set[Cut]:
    """An image is a part of its source, and the whole of its own file, which may have been cut again."""
    left, top, right, bottom = cut.box
    return {cut, Cut(sha256=image_sha256, box=(0, 0, right - left, bottom - top))}


class SharedPixels:
    """Finds the crops that were cut from the same part of the same file as a record."""

    def __init__(self, cuts: Mapping[str, Cut], image_hashes: Mapping[str, str]) -> None:
        """Both are by crop."""
        self._crops_by_file: dict[str, list[str]] = {}
        boxes_by_file: dict[str, list[shapely.Polygon]] = {}
        for crop, of_source in cuts.items():
            for cut in _with_own_file(of_source, image_hashes[crop]):
                self._crops_by_file.setdefault(cut.sha256, []).append(crop)
                boxes_by_file.setdefault(cut.sha256, []).append(shapely.box(*cut.box))
        self._index_by_file = {file: shapely.STRtree(boxes) for file, boxes in boxes_by_file.items()}

    def crops_in(self, record: Record) -> list[str]:
        if self._index_by_file.keys().isdisjoint([_file_of(record), record.image_sha256]):
            return []
        found = []
        for cut in _with_own_file(cut_of(record), record.image_sha256):
            if cut.sha256 in self._index_by_file:
                rows = self._index_by_file[cut.sha256].query(shapely.box(*cut.box))
                found += [self._crops_by_file[cut.sha256][row] for row in rows]
        return sorted(found)


class SharedGround:
    """Finds the crops whose centres lie on a record's image, if that image can reach beyond the buffer."""

    def __init__(self, places: Mapping[str, ground.Place], buffer_metres: float) -> None:
        self._crops = list(places)
        self._longitudes = [place.longitude for place in places.values()]
        self._latitudes = [place.latitude for place in places.values()]
        self._buffer_metres = buffer_metres
        self._index_by_crs: dict[str, shapely.STRtree] = {}

    def crops_in(self, record: Record) -> list[str]:
        georeference = record.georeference
        # A buffer of 0 allows the same place, as a holdout of a later year needs.
        if georeference is None or self._buffer_metres == 0:
            return []
        if diagonal_metres(record) <= self._buffer_metres:
            return []
        outline = shapely.Polygon(georeference.corners(record.size))
        rows = self._index(georeference.crs).query(outline, "intersects")
        return [self._crops[row] for row in sorted(rows)]

    def _index(self, crs: str) -> shapely.STRtree:
        """The crops' centres in this CRS. One that the CRS cannot show is an empty point."""
        if crs not in self._index_by_crs:
            xs, ys = ground.to_degrees(crs).transform(self._longitudes, self._latitudes, direction="INVERSE")
            points = []
            for x, y in zip(xs, ys, strict=True):
                is_on_map = math.isfinite(x) and math.isfinite(y)
                points.append(shapely.Point(x, y) if is_on_map else shapely.Point())
            self._index_by_crs[crs] = shapely.STRtree(points)
        return self._index_by_crs[crs]
