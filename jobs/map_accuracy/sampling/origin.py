"""What a sample takes from the bundle of the job `map`: the classes' names, and what made the map."""

from dataclasses import dataclass

from pydantic import BaseModel

from jobs.formats.documents import MAX_DOCUMENT_BYTES, parse_json
from jobs.map_accuracy.pinning import pin_bundle
from jobs.map_accuracy.sampling.spec import MAP
from jobs.runtime import Inputs
from services.digests import Digest

REPORT_FILE = "map.json"
RASTER_FILE = "map.tif"


class _Class(BaseModel, frozen=True):
    value: int


class _Raster(BaseModel, frozen=True):
    sha256: Digest


class _Model(BaseModel, frozen=True):
    checkpoint: Digest


class _MapReport(BaseModel, frozen=True):
    classes: dict[str, _Class]
    raster: _Raster
    model: _Model


@dataclass(frozen=True)
class Origin:
    bundle: str
    classes: dict[str, int]
    model: str
    imagery: str
    raster: str = f"{MAP}/{RASTER_FILE}"  # among the inputs


def read_origin(inputs: Inputs) -> Origin | None:
    """None, if the map was given as plain rasters."""
    name = f"{MAP}/{REPORT_FILE}"
    if not inputs.has(name):
        return None
    bundle = pin_bundle(inputs, MAP, [REPORT_FILE, RASTER_FILE])
    report = parse_json(inputs.read(name, MAX_DOCUMENT_BYTES), _MapReport, inputs.where(name))
    classes = {name: each.value for name, each in report.classes.items()}
    return Origin(bundle, classes, report.model.checkpoint, report.raster.sha256)
