"""Flattens a crop's marks into one area for each class, and one that is ignored.

Where two classes overlap, `--overlap` says which wins. What is ignored wins over every class.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from jobs.formats.annotations.layering import Area, area_of
from jobs.formats.annotations.options import Overlap
from jobs.formats.annotations.placing import Mark
from jobs.formats.annotations.repair import valid_polygons
from jobs.formats.annotations.shapes import Outline, Shape
from jobs.formats.crops import Size
from jobs.formats.regions import Flags, fill, flags_of, runs_of
from services.errors import InputError


@dataclass
class ClassLayers:
    classes: dict[str, Area]  # by name, for those that the crop has
    ignore: Area

    def unlabelled(self) -> Flags:
        covered = self.ignore.pixels.copy()
        for area in self.classes.values():
            covered |= area.pixels
        return ~covered

    def add(self, name: str, pixels: Flags) -> None:
        if name in self.classes:
            pixels = pixels | self.classes[name].pixels
        self.classes[name] = _area(pixels)


def _area(pixels: Flags) -> Area:
    return Area(pixels, runs=runs_of(pixels))


class ClassLayering:
    """`class_of_label` gives the name of each label's class."""

    def __init__(self, class_of_label: Mapping[str, str], overlap: Overlap, where: str) -> None:
        self._class_of_label = class_of_label
        self._overlap = overlap
        self._where = where
        self._sizes: dict[Shape, float] = {}
        self.lost: Counter[str] = Counter()  # by class: its pixels that another class won

    def flatten(self, marks: Sequence[Mark], size: Size, crop: str) -> ClassLayers:
        ignored = [mark for mark in marks if mark.kind == "ignore"]
        of_classes = [mark for mark in marks if mark.kind == "positive"]
        by_class: dict[str, list[Mark]] = {}
        for mark in of_classes:
            by_class.setdefault(self._class_of(mark), []).append(mark)

        layers = ClassLayers({}, area_of(ignored, size))
        covered = flags_of(None, size)
        shared = flags_of(None, size)
        for name, own_marks in by_class.items():
            area = area_of(own_marks, size)
            layers.classes[name] = area
            shared |= covered & area.pixels
            covered |= area.pixels
        shared &= ~layers.ignore.pixels
        if not shared.any():
            return layers

        if self._overlap == "ignore":
            layers.ignore = _area(layers.ignore.pixels | shared)
        elif self._overlap in ("order", "smaller"):
            self._keep_the_top(layers, of_classes, shared, size)
        else:
            raise _refusal(layers, shared, f"{self._where}, crop {crop}")
        return layers

    def _class_of(self, mark: Mark) -> str:
        return self._class_of_label[mark.shape.label]

    def _size_of(self, shape: Shape) -> float:
        """Of the whole shape, so that the same one wins on every crop that two shapes share."""
        if shape not in self._sizes:
            if isinstance(shape, Outline):
                polygons, _ = valid_polygons(shape, repair=True)
                self._sizes[shape] = sum(polygon.area for polygon in polygons)
            else:
                self._sizes[shape] = int(np.count_nonzero(shape.decode()))
        return self._sizes[shape]

    def _keep_the_top(self, layers: ClassLayers, marks: Sequence[Mark], shared: Flags, size: Size) -> None:
        names = list(layers.classes)
        if self._overlap == "smaller":
            # The sort is stable, so of two shapes of one size the later wins.
            marks = sorted(marks, key=lambda mark: -self._size_of(mark.shape))
        on_top = np.full(shared.shape, -1)
        for mark in marks:
            on_top[fill(mark.polygons, mark.runs, size)] = names.index(self._class_of(mark))

        for index, name in enumerate(names):
            pixels = layers.classes[name].pixels
            lost = pixels & shared & (on_top != index)
            if lost.any():
                self.lost[name] += int(np.count_nonzero(lost))
                layers.classes[name] = _area(pixels & ~lost)


def _refusal(layers: ClassLayers, shared: Flags, place: str) -> InputError:
    y, x = np.argwhere(shared)[0]
    first, second, *_ = [name for name, area in layers.classes.items() if area.pixels[y, x]]
    return InputError(
        f"{place}: {np.count_nonzero(shared):,} pixels have two classes, such as {first!r} and {second!r} "
        f"at [{x}, {y}]. Redraw them, or give --overlap order if the later shape wins, --overlap smaller if "
        "the smaller one does, or --overlap ignore."
    )
