"""The parameters of a map, and the names of its inputs."""

from typing import Annotated

from pydantic import BaseModel, Field

from jobs.formats.bands import KeptBands
from jobs.formats.classes import Classes
from jobs.formats.imagery.conversion import PixelRules
from jobs.inference.model import Model
from jobs.inference.spec import DeviceChoice
from jobs.inference.windows import Window

RASTER = "raster"
PROTOCOL = "protocol.json"

MAX_SIDE = 1_000_000

Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]


class Raster(BaseModel, frozen=True):
    """How the raster is read, and what its header says.

    A plan is replayed many times, and must not fetch the raster. The stage `cut` holds it to these facts.
    """

    rules: PixelRules
    crs: str | None  # for a file that has coordinates and names no CRS
    size: tuple[Side, Side]
    bands: KeptBands | None  # None if it is read as 8-bit RGB

    @property
    def band_count(self) -> int:
        return self.bands.count if self.bands else 3

    @property
    def value_type(self) -> str:
        return self.bands.type if self.bands else "uint8"


class FrozenModel(BaseModel, frozen=True):
    model: Model
    classes: Classes
    assumes_logits: bool

    @property
    def window(self) -> Window:
        assert self.model.window, "a map is always made in windows"
        return self.model.window


class Parameters(BaseModel, frozen=True):
    raster: Raster
    role: str
    frozen: FrozenModel
    device: DeviceChoice
