"""Flattens a crop's marks into its target, its background and what is ignored.

Where target and background overlap, `--overlap` says which wins. What is ignored wins over both.
"""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from jobs.formats.annotations.labels import may_be_a_hole, names_nothing
from jobs.formats.annotations.options import Kind, Overlap
from jobs.formats.annotations.placing import Mark
from jobs.formats.annotations.shapes import Shape
from jobs.formats.crops import Size
from jobs.formats.regions import Flags, Rings, fill, flags_of, runs_of
from services.errors import InputError


@dataclass(frozen=True)
class Area:
    """The union of some polygons and a mask."""

    pixels: Flags
    polygons: list[Rings] = field(default_factory=list)
    runs: list[int] | None = None


@dataclass
class Layers:
    """What one crop's marks come to."""

    positive: Area
    background: Area
    ignore: Area

    def scored_target(self) -> Flags:
        return self.positive.pixels & ~self.ignore.pixels


def area_of(marks: Sequence[Mark], size: Size) -> Area:
    polygons = []
    masked = flags_of(None, size)
    for mark in marks:
        polygons += mark.polygons
        if mark.runs:
            masked |= flags_of(mark.runs, size)
    runs = runs_of(masked)
    return Area(fill(polygons, runs, size), polygons, runs)


def _area_of_kind(marks: Sequence[Mark], kind: Kind, size: Size) -> Area:
    of_kind = [mark for mark in marks if mark.kind == kind]
    return area_of(of_kind, size)


def _without(area: Area, lost: Flags) -> Area:
    """An area that loses nothing keeps its polygons."""
    if not (area.pixels & lost).any():
        return area
    pixels = area.pixels & ~lost
    return Area(pixels, runs=runs_of(pixels))


def _pixels(mark: Mark, size: Size) -> Flags:
    return fill(mark.polygons, mark.runs, size)


def _target_drawn_last(marks: Sequence[Mark], size: Size) -> Flags:
    is_target = flags_of(None, size)
    for mark in marks:
        if mark.kind in ("positive", "background"):
            is_target[_pixels(mark, size)] = mark.kind == "positive"
    return is_target


class Layering:
    """Flattens one crop after another, and keeps count of what the user should hear of."""

    def __init__(self, overlap: Overlap, where: str) -> None:
        self._overlap = overlap
        self._where = where
        self._erased: dict[Shape, None] = {}  # target shapes that the background covers wholly, on some crop
        self._surviving: set[Shape] = set()
        self.target_under: Counter[str] = Counter()  # pixels of the target, by the unmapped label over them

    def flatten(self, marks: Sequence[Mark], size: Size, crop: str) -> Layers:
        place = f"{self._where}, crop {crop}"
        layers = Layers(
            positive=_area_of_kind(marks, "positive", size),
            background=_area_of_kind(marks, "background", size),
            ignore=_area_of_kind(marks, "ignore", size),
        )
        both = layers.scored_target() & layers.background.pixels
        if both.any():
            self._settle(layers, both, marks, size, place)
        if self._overlap == "background":
            self._note_erased(marks, layers.background.pixels, size)

        target = layers.scored_target()
        if target.any():
            self._check_unmapped(marks, target, size, place)
        return layers

    def _settle(self, layers: Layers, both: Flags, marks: Sequence[Mark], size: Size, place: str) -> None:
        if self._overlap == "refuse":
            y, x = np.argwhere(both)[0]
            raise InputError(
                f"{place}: {np.count_nonzero(both):,} pixels, from [{x}, {y}], are both target and "
                "background. Redraw them, or give --overlap background if the background cuts holes, "
                "--overlap positive if the target lies on top, --overlap order if the later shape wins, "
                "or --overlap ignore."
            )
        if self._overlap == "ignore":
            ignored = layers.ignore.pixels | both
            layers.ignore = Area(ignored, runs=runs_of(ignored))
            return
        target = layers.positive.pixels
        if self._overlap == "background":
            target = target & ~layers.background.pixels
        elif self._overlap == "order":
            target = _target_drawn_last(marks, size)
        layers.positive = _without(layers.positive, ~target)
        layers.background = _without(layers.background, target)

    def _note_erased(self, marks: Sequence[Mark], background: Flags, size: Size) -> None:
        for mark in marks:
            if mark.kind != "positive":
                continue
            pixels = _pixels(mark, size)
            if (pixels & ~background).any():
                self._surviving.add(mark.shape)
            elif pixels.any():
                self._erased[mark.shape] = None

    def check_nothing_erased(self) -> None:
        """Call it after the last crop. A hole leaves some of its shape, so this background is no hole."""
        for shape in self._erased:
            if shape not in self._surviving:
                raise InputError(
                    f"{shape.place}: lies wholly within the background, so --overlap background would erase "
                    "it. Give --overlap order if the later shape wins, or --overlap positive."
                )

    def _check_unmapped(self, marks: Sequence[Mark], target: Flags, size: Size, place: str) -> None:
        by_label: dict[str, list[Mark]] = {}
        for mark in marks:
            if mark.kind is None:
                by_label.setdefault(mark.shape.label, []).append(mark)
        for label, unmapped in by_label.items():
            covered = area_of(unmapped, size).pixels & target
            if not covered.any():
                continue
            is_nameless_hole = names_nothing(label) and _any_lies_within(unmapped, target, size)
            if may_be_a_hole(label) or is_nameless_hole:
                _check_no_hole(label, marks, target, size, place)
            else:
                self.target_under[label] += int(np.count_nonzero(covered))


def _any_lies_within(marks: Sequence[Mark], area: Flags, size: Size) -> bool:
    for mark in marks:
        pixels = _pixels(mark, size)
        if pixels.any() and area[pixels].all():
            return True
    return False


def _has_island(label: str, marks: Sequence[Mark], size: Size) -> bool:
    """Whether a shape of the target lies wholly within those of this label."""
    labelled = [mark for mark in marks if mark.shape.label == label]
    outside = ~area_of(labelled, size).pixels
    for mark in marks:
        if mark.kind == "positive":
            pixels = _pixels(mark, size)
            if pixels.any() and not pixels[outside].any():
                return True
    return False


def _check_no_hole(label: str, marks: Sequence[Mark], target: Flags, size: Size, place: str) -> None:
    """A background that was drawn first, with the target on top of it, is no hole."""
    on_top = flags_of(None, size)
    inside = flags_of(None, size)
    for mark in marks:
        if mark.kind == "positive":
            on_top &= ~_pixels(mark, size)
        elif mark.shape.label == label:
            pixels = _pixels(mark, size)
            on_top |= pixels
            if not (pixels & ~target).any():
                inside |= pixels
    holes = (on_top | inside) & target
    if not holes.any():
        return
    separator = "=" if label.startswith("-") else " "
    flag = f"--background{separator}{shlex.quote(label)}"
    rule = "order" if _has_island(label, marks, size) else "background"
    raise InputError(
        f"{place}: shapes labelled {label!r} cover {np.count_nonzero(holes):,} pixels of the target, and "
        f"nobody mapped that label. If they are holes, give {flag} --overlap {rule}. If the target lies on "
        f"top of them, give {flag} --overlap positive."
    )
