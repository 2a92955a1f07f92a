"""The stage `declared`: turns one saved prediction into a mask like those that a model gives here."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from jobs.formats.crops import Size, encode_png
from jobs.formats.schema_2 import needs_schema_2
from jobs.inference.saved.classes import to_class_mask
from jobs.inference.saved.rasters import read_raster, to_mask
from jobs.inference.saved.scales import Levels, check_scale
from jobs.inference.scores import levels_of
from jobs.inference.spec import NoData, PredictionValues
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest


class DeclaredCrop(BaseModel, frozen=True):
    name: str  # for messages
    role: str  # for their advice
    raster: Digest
    size: Size
    values: PredictionValues
    nodata: NoData
    threshold: float
    class_values: tuple[int, ...] | None = needs_schema_2(None)
    keeps_scores: bool = needs_schema_2(False)


class DeclaredMask(BaseModel, frozen=True):
    mask: Digest  # a PNG of 0 and 1, or of the classes' values, with 255 for no data
    levels: Levels | None  # of whole numbers that were read as probabilities with white as 1
    scores: Digest | None = needs_schema_2(None)  # a PNG, as jobs/inference/scores.py describes it


def read_declared(shard: DeclaredCrop, blobs: Blobs) -> DeclaredMask:
    raster = read_raster(
        blobs.path(shard.raster), shard.name, shard.size, shard.nodata, bool(shard.class_values)
    )
    if shard.class_values:
        mask = to_class_mask(raster, shard.class_values, shard.role)
    else:
        mask = to_mask(raster, shard.values, shard.threshold, shard.role)
    levels = Levels.of(raster) if shard.values == "probabilities" else None
    scores = None
    if shard.keeps_scores:
        probabilities = raster.probabilities(shard.values)
        scores = blobs.put(encode_png(levels_of(probabilities, shard.threshold)))
    return DeclaredMask(mask=blobs.put(encode_png(mask)), levels=levels, scores=scores)


READ_DECLARED = Stage(
    name="declared",
    version=2,
    arguments=DeclaredCrop,
    result=DeclaredMask,
    compute=read_declared,
    label=lambda shard: shard.name,
    checks_input=True,
)


@dataclass(frozen=True)
class SavedFolder:
    """One model's saved predictions, with a shard for each crop."""

    role: str
    shards: list[DeclaredCrop]
    threshold: float

    def check(self, results: Sequence[DeclaredMask], where: str) -> None:
        """The check that needs every file's result."""
        check_scale([result.levels for result in results], self.threshold, where, self.role)
