"""The parameters of a map's sample, and the names of its inputs."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.runtime import Inputs
from services.digests import Digest
from services.errors import MismatchError

MAP = "map"  # the folders among the run's inputs
STRATA = "strata"
REGION = "region"

MAX_CLASSES = 255  # and strata
MAX_UNITS = 100_000
MAX_TILES = 10_000
MAX_TILE_SIDE = 4096
MAX_BUFFER = 256
MAX_SIDE = 1_000_000
MAX_PIXELS = 10**11
CELL_SIDE = 512  # never change it: the draw numbers a stratum's units cell by cell

Allocation = Literal["proportional", "equal", "neyman", "given"]
Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]


class Piece(BaseModel, frozen=True):
    """One file of a mosaic."""

    name: str  # among the run's inputs
    digest: Digest
    box: Box  # where it lies, in the pixels of the whole map


def check_pieces(inputs: Inputs, pieces: list[Piece]) -> None:
    for piece in pieces:
        if inputs.digest(piece.name) != piece.digest:
            raise MismatchError(f"{piece.name}: is not the raster that the run's parameters name.")


class Frame(BaseModel, frozen=True):
    """All that decides which units there are, and in which stratum each lies."""

    size: tuple[Side, Side]
    georeference: Georeference | None
    pieces: list[Piece]
    strata_pieces: list[Piece]  # of a second raster
    region: dict[str, Digest]  # a GIS file's parts, by suffix
    nodata: list[int]  # besides what the map's files declare
    unit_side: Annotated[int, Field(ge=1, le=MAX_TILE_SIDE)]  # 1 for pixels
    target: int | None  # a class's value
    buffer: Annotated[int, Field(ge=0, le=MAX_BUFFER)]

    @property
    def has_tiles(self) -> bool:
        return self.unit_side > 1

    @property
    def cell_side(self) -> int:
        """The map is counted in square cells, which hold whole tiles."""
        return self.unit_side * math.ceil(CELL_SIDE / self.unit_side)

    @property
    def cells(self) -> tuple[int, int]:
        """How many there are across and down."""
        width, height = self.size
        return math.ceil(width / self.cell_side), math.ceil(height / self.cell_side)

    def cell(self, column: int, row: int) -> Box:
        side = self.cell_side
        return Box(column * side, row * side, side, side).shared_with(Box(0, 0, *self.size))


class Sizes(BaseModel, frozen=True):
    """How many units are drawn from each stratum."""

    allocation: Allocation
    total: Annotated[int, Field(gt=0, le=MAX_UNITS)]
    least: Annotated[int, Field(gt=0)]
    given: dict[str, int]  # by stratum
    expected: dict[str, float]  # by stratum, for Neyman's allocation


class Parameters(BaseModel, frozen=True):
    frame: Frame
    classes: dict[str, int]  # empty, if each class is called by its value
    strata: dict[str, int]  # the same, for the values of a second raster
    sizes: Sizes
    seed: int
    crs_definition: str | None  # as WKT, for the GeoPackage. Its wording depends on PROJ's version
