"""`design.json`: a probability sample of a map's pixels or tiles, as the job `map-sample` publishes it.

It holds all that an estimate needs besides the labels: each stratum's size, each unit's place and chance of
being drawn, and what the map says of both. So it must be kept from those who label.
"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from jobs.formats.documents import parse_json, read_document
from jobs.formats.snapshot import Georeference
from services.bundles.folder import check_folder
from services.digests import Digest
from services.errors import InputError, MismatchError

DESIGN_FILE = "design.json"
FOR_LABELLERS = "for-labellers"  # the one folder of the bundle that tells nothing of the map
SQUARE_METRES_A_HECTARE = 10_000
OUTSIDE = 255  # in a tile's file: a pixel with no data, or outside the region

Count = Annotated[int, Field(ge=0)]
Area = Annotated[float, Field(ge=0)]  # in the design's `area_unit`


class Cover(BaseModel, frozen=True, allow_inf_nan=False):
    """Some of the map's pixels, and their true area on the ground."""

    pixels: Count
    area: Area


class MapClass(Cover, frozen=True):
    value: int  # that its pixels hold in the map


class Stratum(Cover, frozen=True):
    units: Annotated[int, Field(gt=0)]  # pixels or tiles, in the whole map
    drawn: Annotated[int, Field(gt=0)]
    map: dict[str, Cover]  # by class. A class that it lacks is left out


class Unit(Cover, frozen=True):
    """A drawn pixel or tile. Its `pixels` and `area` leave out what has no data or is outside the region."""

    id: str
    stratum: str
    inclusion_probability: Annotated[float, Field(gt=0, le=1)]
    # Its box, in the map's pixels. A tile at the right or the lower edge is smaller than the others.
    column: Count
    row: Count
    width: Annotated[int, Field(gt=0)]
    height: Annotated[int, Field(gt=0)]
    # Its centre, in the map's CRS. Without one, in pixels.
    x: float
    y: float
    map: dict[str, Cover]  # by class. A class that it lacks is left out

    @property
    def tile_file(self) -> str:
        """A tile's PNG in the bundle. A pixel holds its class's place in `classes`, from 0, or OUTSIDE."""
        return f"tiles/{self.id}.png"


class SampledMap(BaseModel, frozen=True):
    size: tuple[int, int]  # width and height, of the whole mosaic
    georeference: Georeference | None
    files: list[Digest]
    # If the job `map` made it: that bundle's id, and the hashes of the model and of the raster that it saw.
    bundle: Digest | None
    model: Digest | None
    imagery: Digest | None


class SampleDesign(BaseModel, frozen=True):
    format: Literal[1] = 1
    unit: Literal["pixel", "tile"]
    unit_side: Annotated[int, Field(gt=0)]  # in pixels
    seed: int
    allocation: str
    area_unit: Literal["m2", "pixels"]  # the second, for a map with no georeferencing
    map: SampledMap
    region: list[Digest]  # the files of its outline. With none, the population is the whole map
    population: Cover  # the pixels that hold data and lie in the region
    no_data: Cover  # in the region
    classes: dict[str, MapClass]  # the map's own count of the population
    strata: dict[str, Stratum]
    units: list[Unit]  # in the shuffled order of their ids

    @property
    def no_data_share(self) -> float:
        return self.no_data.area / (self.no_data.area + self.population.area)

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        drawn = Counter(unit.stratum for unit in self.units)
        if drawn != {name: stratum.drawn for name, stratum in self.strata.items()}:
            raise ValueError("its units are not those that its strata count")
        if len({unit.id for unit in self.units}) < len(self.units):
            raise ValueError("two of its units have one id")
        parts: list[Unit | Stratum] = [*self.units, *self.strata.values()]
        for part in parts:
            if not part.map or not part.map.keys() <= self.classes.keys():
                raise ValueError("a unit or a stratum has none of its classes, or another")
        return self


def parse_design(data: bytes, where: str) -> SampleDesign:
    return parse_json(data, SampleDesign, where)


def read_design(folder: Path) -> tuple[SampleDesign, str]:
    """The design in a bundle on the user's disk, and that bundle's id. Its files' hashes are checked."""
    path = folder / DESIGN_FILE
    if not path.is_file():
        raise InputError(f"{folder}: has no {DESIGN_FILE}. Give the folder that `submit map-sample` wrote.")
    check = check_folder(folder)
    # People label the files where they find them, and no estimate reads those from the bundle.
    faults = [fault for fault in check.faults if not fault.startswith(f"{FOR_LABELLERS}/")]
    if faults or check.bundle is None:
        raise MismatchError(
            f"{folder}: is not as it was published. {faults[0]} Keep your own files outside it. To get it "
            "back, move it away and run the same `submit map-sample` again."
        )
    return parse_design(read_document(path), str(path)), check.bundle
