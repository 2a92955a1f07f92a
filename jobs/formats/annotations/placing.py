"""Puts an export's shapes on the crops that they touch, in those crops' own pixels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from jobs.formats.annotations.frames import Frame, image_frame
from jobs.formats.annotations.options import Boxes, Kind
from jobs.formats.annotations.pictures import Picture
from jobs.formats.annotations.repair import polygons_in, rings_of, valid_polygons
from jobs.formats.annotations.shapes import Outline, Patch, Shape, Sheet
from jobs.formats.regions import Flags, Rings, runs_of
from jobs.formats.snapshot import Record
from services.errors import InputError, Problems


@dataclass(frozen=True)
class Mark:
    """The part of one shape that lies on one crop."""

    shape: Shape
    sheet: Sheet
    kind: Kind | None  # None, if nobody mapped its label
    polygons: list[Rings] = field(default_factory=list)
    runs: list[int] | None = None


def _on_crop(polygon: shapely.Polygon, record: Record) -> list[Rings]:
    """Vertices stay as they are, unless the polygon is so large that every tile would repeat it."""
    width, height = record.width, record.height
    neighbourhood = shapely.box(-width, -height, 2 * width, 2 * height)
    just_around = shapely.box(-1, -1, width + 1, height + 1)
    pieces = []
    for part in polygons_in(shapely.make_valid(polygon)):  # moving it can make two edges touch
        if neighbourhood.covers(part):
            pieces.append(part)
        else:
            pieces += polygons_in(part.intersection(just_around))
    return [rings_of(piece) for piece in pieces]


def _shared_span(start: int, length: int, crop_length: int) -> tuple[slice, slice]:
    """Along one axis, what a patch that begins at `start` has in common with the crop, as each counts it."""
    first = max(start, 0)
    end = min(start + length, crop_length)
    end = max(end, first)
    return slice(first - start, end - start), slice(first, end)


def _runs_on_crop(flags: Flags, left: int, top: int, record: Record) -> list[int] | None:
    """`left` and `top` say where the first pixel of `flags` lies on the crop, and may be outside it."""
    height, width = flags.shape
    rows, crop_rows = _shared_span(top, height, record.height)
    columns, crop_columns = _shared_span(left, width, record.width)
    part = flags[rows, columns]
    if not part.any():
        return None
    marked = np.zeros((record.height, record.width), dtype=bool)
    marked[crop_rows, crop_columns] = part
    return runs_of(marked)


class Placer:
    """Gathers each crop's marks, in the order in which they were drawn.

    Shapes whose label nobody mapped are placed too, to see whether they lie on the target. Their faults
    are no concern of the review's.
    """

    def __init__(self, kinds: Mapping[str, Kind], *, repair: bool, boxes: Boxes | None) -> None:
        self._kinds = kinds
        self._repair = repair
        self._boxes = boxes
        self.marks: dict[str, list[Mark]] = defaultdict(list)
        self.problems = Problems()
        self.placed: set[Shape] = set()  # the shapes that touch a crop
        self.repaired: list[str] = []
        self.filled_boxes: list[str] = []
        self.skipped_boxes = 0

    def add_image(self, sheet: Sheet, picture: Picture, *, with_unmapped: bool) -> None:
        frame = image_frame(picture, in_fractions=sheet.in_fractions)
        for shape in sheet.shapes:
            if shape.label not in self._kinds and not with_unmapped:
                continue
            if isinstance(shape, Outline):
                self._add_outline(shape, sheet, [frame])
            else:
                self._add_patch(shape, sheet, picture)

    def add_map(self, sheet: Sheet, frames: Sequence[Frame]) -> None:
        for shape in sheet.shapes:
            if isinstance(shape, Outline):
                self._add_outline(shape, sheet, frames)

    def _add_patch(self, patch: Patch, sheet: Sheet, picture: Picture) -> None:
        kind = self._kinds.get(patch.label)
        try:
            flags = patch.decode()
        except InputError:
            if kind is None:
                return
            raise
        left, top = patch.at
        for record, (crop_left, crop_top) in picture.crops:
            runs = _runs_on_crop(flags, left - crop_left, top - crop_top, record)
            if runs:
                self.placed.add(patch)
                mark = Mark(patch, sheet, kind, runs=runs)
                self.marks[record.id].append(mark)

    def _add_outline(self, outline: Outline, sheet: Sheet, frames: Sequence[Frame]) -> None:
        near = [(frame, frame.crops_near(outline)) for frame in frames]
        touches_a_crop = any(crops for _, crops in near)
        # An outline with no corner at all shows no sign of having been meant to lie outside the snapshot.
        if outline.rings[0] and not touches_a_crop:
            return
        self.placed.add(outline)
        kind = self._kinds.get(outline.label)
        if kind and outline.is_box:
            kind = self._kind_of_box(outline, kind)
            if kind is None:
                return

        valid = self._polygons(outline, is_mapped=kind is not None)
        for frame, crops in near:
            if not crops:
                continue
            in_plane = np.array([frame.in_plane(polygon) for polygon in valid], dtype=object)
            for record, to_pixels in crops:
                mark = Mark(outline, sheet, kind)
                for polygon in shapely.transform(in_plane, to_pixels):
                    mark.polygons.extend(_on_crop(polygon, record))
                self.marks[record.id].append(mark)

    def _kind_of_box(self, outline: Outline, kind: Kind) -> Kind | None:
        """None for a box that is left out."""
        if self._boxes == "skip":
            self.skipped_boxes += 1
            return None
        if self._boxes == "ignore":
            return "ignore"
        if self._boxes is None and outline.doubt:
            fix = "Give --boxes skip to leave it out, --boxes ignore not to score it, or --boxes fill."
            self.problems.add(InputError(f"{outline.place}: has only a box: {outline.doubt}. {fix}"))
            return None
        self.filled_boxes.append(outline.place)
        return kind

    def _polygons(self, outline: Outline, *, is_mapped: bool) -> list[shapely.Polygon]:
        try:
            polygons, was_repaired = valid_polygons(outline, repair=self._repair or not is_mapped)
        except InputError as error:
            if is_mapped:
                self.problems.add(error)
            return []
        if was_repaired and is_mapped:
            self.repaired.append(outline.place)
        return polygons
