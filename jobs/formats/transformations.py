"""Records how labels were moved from one CRS to another, and how far off that may have put them.

Between some datums, the accurate way needs a grid file that PROJ does not ship. PROJ then falls back on
a coarser way without a word. From WGS 84 to the British National Grid, that is metres off.

An imported review keeps its transformations under `imported_from.transformations`, so that a report can
repeat the warning from the bundle alone, whatever grids the reader's machine has.
"""

import math
import re
import warnings
from collections.abc import Iterable

import pyproj
from pydantic import BaseModel
from pyproj.transformer import AreaOfInterest, TransformerGroup

from jobs.formats import ground
from jobs.formats.documents import validate
from jobs.formats.snapshot import Record
from jobs.formats.without_grids import Transformer, WithoutGrids
from jobs.notes import Note, Wording

# A stated accuracy is a typical error. On Scilly, one that is stated as 2 m is off by 4.7 m.
WORST_OVER_STATED_ERROR = 3
SAME_ELLIPSOID_M = 1

GRID_MISSING = Wording(
    "datum-grid-missing",
    "The labels were moved from {source} to {target} without the datum grid {grids:join, }, so they may lie "
    "more than a pixel ({pixel_m:.3g} m) off. The stated accuracy is {accuracy}.",
)
SHIFT_UNKNOWN = Wording(
    "datum-shift-unknown",
    "The labels were moved from {source} to {target} with no datum shift, since none is known between "
    "them. They may lie more than a pixel ({pixel_m:.3g} m) off.",
)


class Transformation(BaseModel, frozen=True, allow_inf_nan=False):
    source: str
    target: str
    operation: str  # PROJ's name for the steps that it took
    accuracy_m: float | None  # as PROJ states it; None where it does not know
    missing_grids: tuple[str, ...]  # the files that the most accurate operation needs, and PROJ lacks
    pixel_m: float  # the finest pixel of the crops that it served
    may_pass_a_pixel: bool  # true where it earns a warning

    def warning(self) -> Note | None:
        if not self.may_pass_a_pixel:
            return None
        values = {"source": self.source[:80], "target": self.target[:80], "pixel_m": self.pixel_m}
        if not self.missing_grids:
            return SHIFT_UNKNOWN(**values)
        accuracy = "unknown" if self.accuracy_m is None else f"{self.accuracy_m:g} m"
        return GRID_MISSING(**values, grids=self.missing_grids, accuracy=accuracy)


class _ImportRecord(BaseModel, frozen=True):
    transformations: list[Transformation] = []


def warnings_of_import(imported_from: object, where: str) -> list[Note]:
    """The warnings that a review's `imported_from` calls for. Any review is welcome, imported or not."""
    if not isinstance(imported_from, dict):
        return []
    record = validate(imported_from, _ImportRecord, f"{where}, imported_from")
    notes = [each.warning() for each in record.transformations]
    return list(dict.fromkeys(note for note in notes if note))


def _operation_at(
    transformer: Transformer, source: str, longitude: float, latitude: float
) -> pyproj.Transformer:
    """PROJ chooses an operation for each point, so move one from there and ask which it took."""
    point = ground.to_degrees(source).transform(longitude, latitude, direction="INVERSE")
    if isinstance(transformer, WithoutGrids):
        return transformer.operation_at(*point)
    transformer.transform(*point)
    try:
        return transformer.get_last_used_operation()
    except pyproj.exceptions.ProjError:  # it had nothing to compute
        return transformer


def _missing_grids(
    source: str, target: str, longitude: float, latitude: float, accuracy_m: float | None
) -> tuple[str, ...]:
    """The grids that would give a better accuracy than `accuracy_m` at this place."""
    if accuracy_m == 0:
        return ()
    source_crs = ground.parse_crs(source)
    target_crs = ground.parse_crs(target)
    area = AreaOfInterest(longitude, latitude, longitude, latitude)
    with warnings.catch_warnings(action="ignore"):  # pyproj warns of the very thing that is asked here
        group = TransformerGroup(source_crs, target_crs, area_of_interest=area)
    better = []
    for operation in group.unavailable_operations:
        is_known = operation.accuracy >= 0
        if is_known and (accuracy_m is None or operation.accuracy < accuracy_m):
            better.append(operation)
    if not better:
        return ()
    best = min(better, key=lambda operation: operation.accuracy)
    return tuple(grid.short_name for grid in best.grids if not grid.available)


def grids_passed_over(crs: str, longitude: float, latitude: float, pixel_m: float) -> list[str]:
    """The grids without which `ground.to_degrees` may be a pixel off here, installed or not."""
    used_m = _operation_at(ground.to_degrees(crs), crs, longitude, latitude).accuracy
    if used_m < 0:  # unknown
        used_m = math.inf
    if used_m * WORST_OVER_STATED_ERROR <= pixel_m:
        return []
    area = AreaOfInterest(longitude, latitude, longitude, latitude)
    with warnings.catch_warnings(action="ignore"):  # pyproj warns of each grid that is missing
        group = TransformerGroup(ground.parse_crs(crs), ground.DEGREES, area_of_interest=area)
    ways = [(each.accuracy, each.definition) for each in group.transformers]
    ways += [(each.accuracy, each.to_proj4() or "") for each in group.unavailable_operations]
    better = []
    for accuracy_m, steps in ways:
        grids = re.findall(r"grids=(\S+)", steps)
        if grids and 0 <= accuracy_m < used_m:
            better.append((accuracy_m, grids))
    return min(better)[1] if better else []


def _ellipsoids_differ(source: str, target: str) -> bool:
    first = ground.parse_crs(source).ellipsoid
    second = ground.parse_crs(target).ellipsoid
    if first is None or second is None:
        return True
    return abs(first.semi_major_metre - second.semi_major_metre) > SAME_ELLIPSOID_M


def _describe(
    transformer: Transformer, source: str, target: str, longitude: float, latitude: float, pixel_m: float
) -> Transformation:
    operation = _operation_at(transformer, source, longitude, latitude)
    accuracy_m = operation.accuracy if operation.accuracy >= 0 else None
    grids = _missing_grids(source, target, longitude, latitude, accuracy_m)
    if accuracy_m is None:
        may_pass_a_pixel = bool(grids) or _ellipsoids_differ(source, target)
    else:
        may_pass_a_pixel = bool(grids) and accuracy_m * WORST_OVER_STATED_ERROR > pixel_m
    return Transformation(
        source=source,
        target=target,
        operation=operation.description,
        accuracy_m=accuracy_m,
        missing_grids=grids,
        pixel_m=pixel_m,
        may_pass_a_pixel=may_pass_a_pixel,
    )


class Places:
    """Where crops lie. One crop stands for each square of half a degree, since asking PROJ is slow."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self._centres: dict[tuple[str, int, int], tuple[float, float]] = {}
        self._finest_pixel_m: dict[str, float] = {}
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if record.georeference is None:
            return
        crs = record.georeference.crs
        longitude, latitude = ground.centre_degrees(record.georeference, record.width, record.height)
        self.add_centre(crs, longitude, latitude, record.gsd_m)

    def add_centre(self, crs: str, longitude: float, latitude: float, pixel_m: float) -> None:
        """A place that was given in `crs`, and has been moved to degrees."""
        longitude = ground.wrapped(longitude)
        square = crs, round(2 * longitude), round(2 * latitude)
        self._centres.setdefault(square, (longitude, latitude))
        self._finest_pixel_m[crs] = min(pixel_m, self._finest_pixel_m.get(crs, pixel_m))

    def transformations_from(self, source: str) -> list[Transformation]:
        """Each different way that leads from `source` to the crops."""
        source_crs = ground.parse_crs(source)
        found = []
        for (crs, _, _), centre in self._centres.items():
            if source_crs.equals(ground.parse_crs(crs), ignore_axis_order=True):
                continue
            pixel_m = self._finest_pixel_m[crs]
            transformer = ground.between(source, crs)
            found.append(_describe(transformer, source, crs, *centre, pixel_m))
        return list(dict.fromkeys(found))

    def transformations_of_centres(self) -> list[Transformation]:
        """Each way that led from the crops to their centres in degrees. No pixel moves, so none warns."""
        found: dict[tuple[str, str], Transformation] = {}
        for (crs, _, _), centre in self._centres.items():
            transformer = ground.to_degrees(crs)
            operation = _operation_at(transformer, crs, *centre)
            key = crs, operation.description
            if crs == ground.DEGREES or key in found:
                continue
            pixel_m = self._finest_pixel_m[crs]
            described = _describe(transformer, crs, ground.DEGREES, *centre, pixel_m)
            found[key] = described.model_copy(update={"may_pass_a_pixel": False})
        return list(found.values())
