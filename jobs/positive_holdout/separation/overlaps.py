"""Measures how much of each held-out crop's ground other images show too.

The buffer is a distance between centres. So a buffer of 0, a small one, or a large image lets overlaps pass.
That may be meant, as for a holdout of a later year, but a reader must be told.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import shapely
from pydantic import BaseModel
from shapely.affinity import affine_transform, translate
from shapely.geometry.base import BaseGeometry

from jobs.formats.crops import Size
from jobs.formats.snapshot import Georeference, Record
from jobs.notes import Note
from jobs.positive_holdout import wordings
from jobs.positive_holdout.separation.footprints import Footprint, diagonal_metres, georeferences_in

SHARE_DECIMALS = 6


class Overlap(BaseModel, frozen=True):
    id: str  # of the held-out crop
    share: float  # of the crop's area, which any of the snapshot's images show
    reference_id: str  # of the record that shows the most of it


def overlap_note(overlaps: Sequence[Overlap]) -> Note:
    """One sentence for them all, which names the largest."""
    largest = max(overlaps, key=lambda overlap: overlap.share)
    crops = {overlap.id for overlap in overlaps}
    return wordings.OVERLAPS_REFERENCE(
        crops=len(crops), crop=largest.id, share=largest.share, record=largest.reference_id
    )


@dataclass(frozen=True)
class _Map:
    """The crops as they lie in one CRS. The lists have one row for each outline in the index."""

    crops: list[str]
    outlines: list[shapely.Polygon]
    georeferences: list[Georeference]
    index: shapely.STRtree


class HeldOutGround:
    """The crops' footprints. Offer it images one by one, and then ask for the overlaps."""

    def __init__(self, footprints: Mapping[str, Footprint]) -> None:
        self._footprints = footprints
        self._maps: dict[str, _Map] = {}
        # By crop and then by image: the part of the crop that the image shows, in the crop's pixels.
        self._parts: dict[str, dict[str, BaseGeometry]] = {}
        diagonals = [footprint.diagonal_metres for footprint in footprints.values()]
        self._largest_diagonal = max(diagonals, default=0.0)

    def is_within_reach(self, record: Record, metres_between_centres: float) -> bool:
        """Could the record overlap a crop from so far? Half of each diagonal would do for square pixels."""
        return metres_between_centres < diagonal_metres(record) + self._largest_diagonal

    def offer(self, name: str, image: Footprint) -> None:
        crops = self._map(image.georeference.crs)
        outline = shapely.Polygon(image.georeference.corners(image.size))
        for row in crops.index.query(outline, "intersects"):
            crop = crops.crops[row]
            georeference = crops.georeferences[row]
            whole_crop = shapely.Polygon(georeference.corners(self._footprints[crop].size))
            part = outline.intersection(whole_crop)
            if part.area > 0:
                self._parts.setdefault(crop, {})[name] = _in_pixels(part, georeference)

    def overlaps(self) -> list[Overlap]:
        """In the order of the crops."""
        overlaps = []
        for crop, footprint in self._footprints.items():
            parts = self._parts.get(crop)
            if not parts:
                continue
            pixels = math.prod(footprint.size)
            # Rounded, so that the last bits of a projection decide neither the figure nor a tie.
            shares = {name: round(part.area / pixels, SHARE_DECIMALS) for name, part in parts.items()}
            together = shapely.union_all(list(parts.values()))
            overlap = Overlap(
                id=crop,
                share=round(together.area / pixels, SHARE_DECIMALS),
                reference_id=max(shares, key=shares.__getitem__),
            )
            overlaps.append(overlap)
        return overlaps

    def _map(self, crs: str) -> _Map:
        if crs not in self._maps:
            self._maps[crs] = _map_of(self._footprints, crs)
        return self._maps[crs]


def crops_that_overlap_another(footprints: Mapping[str, Footprint]) -> list[str]:
    found = set()
    for crs in {footprint.georeference.crs for footprint in footprints.values()}:
        crops = _map_of(footprints, crs)
        rows, other_rows = crops.index.query(crops.outlines, "intersects")
        for row, other_row in zip(rows, other_rows, strict=True):
            crop = crops.crops[row]
            is_on_its_own_map = footprints[crop].georeference.crs == crs
            if is_on_its_own_map and crop != crops.crops[other_row]:
                found.add(crop)
    return [crop for crop in footprints if crop in found]


def _map_of(footprints: Mapping[str, Footprint], crs: str) -> _Map:
    crops = []
    outlines = []
    georeferences = []
    for crop, footprint in footprints.items():
        for georeference in georeferences_in(crs, footprint):
            crops.append(crop)
            outlines.append(_through_outer_pixels(georeference, footprint.size))
            georeferences.append(georeference)
    return _Map(crops, outlines, georeferences, shapely.STRtree(outlines))


def _through_outer_pixels(georeference: Georeference, size: Size) -> shapely.Polygon:
    """The outline through the outermost pixels' centres, which an image that only adjoins never meets."""
    width, height = size
    inner_size = width - 1, height - 1
    return shapely.Polygon(georeference.moved(0.5, 0.5).corners(inner_size))


def _in_pixels(part: BaseGeometry, georeference: Georeference) -> BaseGeometry:
    """Undoes `Georeference.locate`."""
    a, b, x, d, e, y = georeference.transform
    determinant = a * e - b * d
    inverse = [value / determinant for value in (e, -b, -d, a)]
    from_first_corner = translate(part, -x, -y)
    return affine_transform(from_first_corner, [*inverse, 0, 0])
