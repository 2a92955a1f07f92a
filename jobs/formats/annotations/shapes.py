"""What every format is read into: an export has sheets, and a sheet has labelled shapes."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from jobs.formats.crops import Size
from jobs.formats.imagery.grids import StatedGrid
from jobs.formats.regions import Flags
from services.errors import InputError

Point = tuple[float, float]
Ring = Sequence[Point]

MAX_MASK_PIXELS = 1 << 30
SECOND_VERSION_IOU = 0.3  # from which two people's shapes are of the same objects

# Labels that no file spells out.
UNLABELLED = "(no label)"
NO_DATA = "(no data)"
UNPAINTED = "0"  # in a mask

# What is skipped because it has no area.
LINES = "lines"
POINTS = "points"

_ELLIPSE_ERROR = 0.01  # pixels between an ellipse and the polygon that stands for it
_GAP_OF_A_LOOP = 0.05  # as a share of its length
_FEWEST_CORNERS = 16
_MOST_CORNERS = 4096


class Exported(BaseModel, frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True):
    """Part of another program's file, whose other keys are no concern of ours."""


@dataclass(eq=False)
class Outline:
    """A polygon."""

    label: str
    place: str  # for messages
    rings: Sequence[Ring]  # the outline, then any holes
    is_box: bool = False  # an object's bounding box, in a format that could have given its outline
    doubt: str | None = None  # why the box may stand for an outline that was lost
    part_of: str | None = None  # the same for all of a sheet's shapes that make one object


@dataclass(eq=False)
class Patch:
    """A set of pixels."""

    label: str
    place: str
    decode: Callable[[], Flags]  # called late, so that few masks are in memory at once
    at: tuple[int, int] = (0, 0)  # the column and the row of its first pixel
    part_of: str | None = None  # as for an outline
    may_hold_several: bool = False  # its connected parts are the objects


Shape = Outline | Patch


@dataclass(frozen=True)
class Trace:
    """A line or a point, which marks nothing."""

    label: str
    place: str
    is_around_an_area: bool = False


@dataclass(eq=False)
class Sheet:
    """The shapes on one image or one layer of a map, in the order in which they were drawn."""

    names: list[str]  # what the export calls the image, likeliest first
    place: str
    size: Size | None = None
    shapes: list[Shape] = field(default_factory=list)
    grid: StatedGrid | None = None  # of a mask that is a GeoTIFF, or has a world file
    crs: str | None = None  # of a map's coordinates
    in_fractions: bool = False  # its coordinates run from 0 to 1 across the image
    image: Path | None = None  # the export's own copy of that image, if it has one
    has_rival_names: bool = False  # its two names should be of one image
    own_crs: str | None = None  # the file's own, where --crs took its place

    @property
    def name(self) -> str:
        """Of a sheet that is a file of its own."""
        return self.names[0]


@dataclass
class Export:
    format: str
    sheets: list[Sheet] = field(default_factory=list)
    declared_labels: set[str] = field(default_factory=set)  # whether or not a shape has them
    skipped: Counter[str] = field(default_factory=Counter)
    is_folder: bool = False
    traces: list[Trace] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # what the user should check

    @property
    def is_map(self) -> bool:
        return any(sheet.crs for sheet in self.sheets)

    @property
    def is_masks(self) -> bool:
        return self.format == "masks"

    def shapes(self) -> Iterator[Shape]:
        for sheet in self.sheets:
            yield from sheet.shapes


def outlines_among(shapes: Iterable[Shape]) -> list[Outline]:
    return [shape for shape in shapes if isinstance(shape, Outline)]


def check_mask_size(size: Size, place: str) -> None:
    width, height = size
    if width * height > MAX_MASK_PIXELS:
        raise InputError(f"{place}: {width:,}×{height:,} is over a mask's limit of 2^30 pixels. Cut it.")


def is_loop(line: Ring) -> bool:
    """Whether it ends about where it began, as an outline does that was drawn with the tool for lines."""
    if len(line) < 4:
        return False
    length = sum(map(math.dist, line, line[1:]))
    return math.dist(line[0], line[-1]) < _GAP_OF_A_LOOP * length


def paired(numbers: Sequence[float]) -> list[Point]:
    """The points of a flat list: x, y, x, y and so on."""
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def box(left: float, top: float, right: float, bottom: float) -> list[Point]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def ellipse(centre: Point, across: float, down: float) -> list[Point]:
    """A polygon that stands for the ellipse with these two radii."""
    radius = abs(max(across, down))
    needed = math.pi * math.sqrt(radius / 2 / _ELLIPSE_ERROR)
    corners = math.ceil(min(needed, _MOST_CORNERS))
    corners = max(corners, _FEWEST_CORNERS)
    centre_x, centre_y = centre
    ring = []
    for corner in range(corners):
        angle = math.tau * corner / corners
        x = centre_x + across * math.cos(angle)
        y = centre_y + down * math.sin(angle)
        ring.append((x, y))
    return ring


def turned(ring: Ring, degrees: float, pivot: Point) -> Ring:
    """Clockwise on the screen, where y runs down."""
    if not degrees:
        return ring
    angle = math.radians(degrees)
    rotation = complex(math.cos(angle), math.sin(angle))
    centre = complex(*pivot)
    moved = []
    for point in ring:
        offset = complex(*point) - centre
        position = centre + offset * rotation
        moved.append((position.real, position.imag))
    return moved
