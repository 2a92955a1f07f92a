"""Finds the objects that a reviewer drew apart, which the union of a crop's marks would join."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.formats.annotations.layering import Area, area_of
from jobs.formats.annotations.placing import Mark
from jobs.formats.annotations.shapes import Patch
from jobs.formats.crops import Size
from jobs.formats.objects import connected_parts, runs_of_object
from jobs.formats.regions import Rings


@dataclass(frozen=True)
class Instance:
    """One object as it was drawn: polygons, a mask, or both."""

    polygons: list[Rings]
    runs: list[int] | None


def instances_of(marks: Sequence[Mark], area: Area, size: Size) -> list[Instance]:
    """`area` is what the marks came to.

    It says enough by itself where each of its polygons is one object, or where it is one mask whose
    connected parts are the objects. Then there are no instances to list.
    """
    drawings = _drawings(marks)
    if len(drawings) == 1 and _may_hold_several(drawings[0]):
        return []
    if area.runs is None and all(_is_one_polygon(drawing) for drawing in drawings):
        return []

    instances = []
    for drawing in drawings:
        if _may_hold_several(drawing):
            painted = area_of(drawing, size).pixels
            for part in connected_parts(painted):
                instances.append(Instance([], runs_of_object(part, size)))
        else:
            instances.append(_joined(drawing, size))
    return instances


def _drawings(marks: Sequence[Mark]) -> list[list[Mark]]:
    """The marks, grouped by the object or the mask that they are parts of."""
    groups: dict[object, list[Mark]] = {}
    for mark in marks:
        if not mark.polygons and not mark.runs:  # it lies beside the crop
            continue
        key = mark.sheet, mark.shape.part_of or mark.shape
        groups.setdefault(key, []).append(mark)
    return list(groups.values())


def _may_hold_several(drawing: Sequence[Mark]) -> bool:
    shape = drawing[0].shape
    return isinstance(shape, Patch) and shape.may_hold_several


def _is_one_polygon(drawing: Sequence[Mark]) -> bool:
    return len(drawing) == 1 and len(drawing[0].polygons) == 1


def _joined(drawing: Sequence[Mark], size: Size) -> Instance:
    if len(drawing) == 1:
        return Instance(drawing[0].polygons, drawing[0].runs)
    area = area_of(drawing, size)
    return Instance(area.polygons, area.runs)
