"""What every format is read into: sheets of labelled shapes."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from jobs.formats.crops import Size
from jobs.formats.regions import Flags
from jobs.formats.snapshot import Georeference
from services.errors import InputError

Point = tuple[float, float]
Ring = Sequence[Point]

MAX_MASK_PIXELS = 1 << 30
LINES, POINTS = "lines", "points"
_ELLIPSE_ERROR = 0.01  # pixels between an ellipse and the polygon that stands for it


class Exported(BaseModel, frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True):
    """Part of another program's file, whose other keys are no concern of ours."""


@dataclass(frozen=True)
class Outline:
    label: str
    place: str  # for messages
    rings: Sequence[Ring]  # the outline, then any holes


@dataclass(frozen=True)
class Patch:
    label: str
    decode: Callable[[], Flags]  # called late, so that few masks are in memory at once
    at: tuple[int, int] = (0, 0)


@dataclass
class Sheet:
    """The shapes on one image, in its pixels; or all of them, on a map."""

    names: list[str]  # what the export calls the image, likeliest first
    place: str
    size: Size | None = None
    shapes: list[Outline | Patch] = field(default_factory=list)
    grid: Georeference | None = None  # of a mask that is a GeoTIFF


@dataclass
class Export:
    format: str
    sheets: list[Sheet] = field(default_factory=list)
    crs: str | None = None  # of a map's sheet
    declared_labels: set[str] = field(default_factory=set)
    skipped: Counter[str] = field(default_factory=Counter)


def check_mask_size(size: Size, place: str) -> None:
    if size[0] * size[1] > MAX_MASK_PIXELS:
        raise InputError(f"{place}: {size[0]:,}×{size[1]:,} is over a mask's limit of 2^30 pixels. Cut it.")


def box(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def ellipse(centre: Point, across: float, down: float) -> list[Point]:
    corners = min(4096, max(16, math.ceil(math.pi * math.sqrt(abs(max(across, down)) / 2 / _ELLIPSE_ERROR))))
    angles = (math.tau * corner / corners for corner in range(corners))
    return [(centre[0] + across * math.cos(angle), centre[1] + down * math.sin(angle)) for angle in angles]


def turned(ring: Ring, degrees: float, pivot: Point) -> Ring:
    """Clockwise on the screen, where y runs down."""
    if not degrees:
        return ring
    rotation, about = (
        complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees))),
        complex(*pivot),
    )
    moved = (about + (complex(*point) - about) * rotation for point in ring)
    return [(point.real, point.imag) for point in moved]
